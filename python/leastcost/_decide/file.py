"""The policy file: the stored costs, and the settings beside them."""

import math
from typing import Any

from .._costs import file
from .._costs.matrix import matrix_of
from .._errors import LeastCostError
from .settings import Settings

# The fields that each version adds.
_FIRST = ["columns", "ties", "tolerance"]
_SECOND: dict[str, Any] = {"logits": False, "temperature": 1.0, "bias": None, "fallback": None, "notes": None}


def _fields(settings: Settings) -> dict[str, Any]:
    """The lowest version that holds the policy, so that older releases read what they can."""
    tolerance = "inf" if math.isinf(settings.tolerance) else settings.tolerance
    first = {"columns": settings.classes, "ties": settings.ties, "tolerance": tolerance}
    bias = tuple("-inf" if math.isinf(one) else one for one in settings.class_bias or ()) or None
    second = {name: getattr(settings, name) for name in _SECOND} | {"bias": bias}
    is_first = second == _SECOND and not settings.table.has_formulas
    return first if is_first else {"version": 2, **first, **second}


def dump(settings: Settings) -> str:
    return file.dump(settings.table, file.POLICY, **_fields(settings)) + "\n"


def state(settings: Settings) -> dict[str, Any]:
    return file.state(settings.table, file.POLICY, **_fields(settings))


def load(stored: Any) -> Settings:
    table, fields = file.load(stored, file.POLICY, _FIRST, list(_SECOND))
    second = {name: fields.get(name, default) for name, default in _SECOND.items()}
    with file.malformed():
        if (bias := second["bias"]) is not None:
            if not isinstance(bias, list | tuple) or len(bias) != len(table.classes):
                raise LeastCostError('"bias" must be null, or have a number for each class.')
            second["bias"] = dict(
                zip(table.classes, [-math.inf if one == "-inf" else one for one in bias], strict=True)
            )
        if isinstance(fields["columns"], dict):
            raise LeastCostError('"columns" must be null, or list the class of each column.')
        tolerance = math.inf if fields["tolerance"] == "inf" else fields["tolerance"]
        return Settings(matrix_of(table), fields["columns"], fields["ties"], tolerance, **second)
