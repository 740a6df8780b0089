"""The policy file: the stored costs, and the settings beside them."""

import math

from .._costs import file
from .._costs.matrix import matrix_of
from .settings import Settings

_POLICY = "leastcost.policy"


def dump(settings: Settings) -> str:
    tolerance = "inf" if math.isinf(settings.tolerance) else settings.tolerance
    fields = {"columns": settings.classes, "ties": settings.ties, "tolerance": tolerance}
    return file.dump(settings.table, _POLICY, **fields) + "\n"


def load(text: str | bytes) -> Settings:
    table, (columns, ties, tolerance) = file.load(text, _POLICY, "columns", "ties", "tolerance")
    with file.malformed():
        return Settings(matrix_of(table), columns, ties, math.inf if tolerance == "inf" else tolerance)
