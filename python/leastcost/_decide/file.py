"""The policy file: the stored costs, and the settings beside them."""

import math
from typing import Any

from .._costs import file
from .._costs.matrix import matrix_of
from .settings import Settings

_POLICY = "leastcost.policy"


def _fields(settings: Settings) -> dict[str, Any]:
    tolerance = "inf" if math.isinf(settings.tolerance) else settings.tolerance
    return {"columns": settings.classes, "ties": settings.ties, "tolerance": tolerance}


def dump(settings: Settings) -> str:
    return file.dump(settings.table, _POLICY, **_fields(settings)) + "\n"


def state(settings: Settings) -> dict[str, Any]:
    return file.state(settings.table, _POLICY, **_fields(settings))


def load(stored: Any) -> Settings:
    table, (columns, ties, tolerance) = file.load(stored, _POLICY, "columns", "ties", "tolerance")
    with file.malformed():
        return Settings(matrix_of(table), columns, ties, math.inf if tolerance == "inf" else tolerance)
