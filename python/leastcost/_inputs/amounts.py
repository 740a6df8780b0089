"""Taking the amounts that some costs need out of a mapping or a frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import LeastCostError, listed
from .._types import AmountValues, Indices
from .alignment import Alignment
from .arrays import as_floats, one_dimension, readable
from .containers import column_names, columns_of, fields_of, only_column, unzipped

_COSTS = "these costs"


def amount_source(names: Sequence[str], amounts: Any, needed_by: str = _COSTS) -> list[Any]:
    """Whatever `amounts` holds under each name."""
    if not names:
        return []
    if amounts is None:
        raise LeastCostError(
            f"{needed_by} depend on the amounts {listed(names)}. "
            f"Pass amounts={{{names[0]!r}: values}}, or a frame with those columns."
        )
    if (columns := _by_name(amounts)) is None:
        raise TypeError(
            f"amounts must be a dict, a frame or a structured array, not {type(amounts).__name__}. "
            f"Pass amounts={{{names[0]!r}: values}}."
        )
    available = columns.keys() if hasattr(type(columns), "keys") else column_names(columns) or []
    for name in names:
        if name not in available:
            raise LeastCostError(
                f"the amount {name!r} is missing from {listed(list(available))}. "
                "Pass a mapping or a frame that has a column of that name."
            )
    return [columns[name] for name in names]


def _by_name(amounts: Any) -> Any:
    """Something that gives each amount when indexed by its name, or None."""
    if isinstance(amounts, dict) or hasattr(type(amounts), "columns"):
        return amounts
    if (names := column_names(amounts)) is not None:
        return dict(zip(names, columns_of(amounts), strict=True))
    return unzipped(amounts, "amounts") if (fields := fields_of(amounts)) is None else fields


def amount_values(
    names: Sequence[str], amounts: Any, rows: Alignment, needed_by: str = _COSTS, *, may_repeat: bool = False
) -> AmountValues:
    """A column or a number for each name. Their values are checked later, row by row.

    If they `may_repeat`, and none differs along the rows' first axes, the columns cover just the other axes.
    """
    sources = list(map(only_column, amount_source(names, amounts, needed_by)))
    whats = [f"the amount {name!r}" for name in names]
    arrays = list(map(as_floats, sources, whats))
    rows = rows.period(arrays) if may_repeat and rows.shape else rows
    values: AmountValues = []
    for source, array, what in zip(sources, arrays, whats, strict=True):
        values.append(
            readable(one_dimension(source, array, what, rows), np.float64) if array.ndim else float(array)
        )
    return values


def amounts_of_rows(values: AmountValues, rows: Indices | slice) -> AmountValues:
    return [one if isinstance(one, float) else one[rows] for one in values]
