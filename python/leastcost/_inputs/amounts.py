"""Taking the amounts that some costs need out of a mapping or a frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import LeastCostError, listed
from .._types import AmountValues
from .arrays import as_floats, column_names, one_dimension, readable


def amount_source(names: Sequence[str], amounts: Any) -> list[Any]:
    """Whatever `amounts` holds under each name."""
    if not names:
        return []
    if amounts is None:
        raise LeastCostError(
            f"these costs depend on the amounts {listed(names)}. "
            f"Pass amounts={{{names[0]!r}: values}}, or a frame with those columns."
        )
    if hasattr(type(amounts), "keys"):
        available = amounts.keys()
    elif (available := column_names(amounts)) is None:
        raise TypeError(
            f"amounts must be a dict, a frame or a structured array, not {type(amounts).__name__}. "
            f"Pass amounts={{{names[0]!r}: values}}."
        )
    for name in names:
        if name not in available:
            raise LeastCostError(
                f"the amount {name!r} is missing from {listed(list(available))}. "
                "Pass a mapping or a frame that has a column of that name."
            )
    return [amounts[name] for name in names]


def amount_values(names: Sequence[str], amounts: Any, rows: int | None) -> AmountValues:
    """A column or a number for each name. If `rows` is None, the first column sets it.

    Their values are checked later, row by row.
    """
    values: AmountValues = []
    for name, source in zip(names, amount_source(names, amounts), strict=True):
        what = f"the amount {name!r}"
        array = as_floats(source, what)
        if array.ndim == 0:
            values.append(float(array))
        else:
            values.append(readable(one_dimension(array, what, rows), np.float64))
            rows = len(array)
    return values


def row_count(values: AmountValues) -> int | None:
    return next((len(value) for value in values if not isinstance(value, float)), None)
