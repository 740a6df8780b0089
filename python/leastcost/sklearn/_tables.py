"""Rows and columns of X, whatever its type."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .._costs.matrix import CostMatrix, table_of
from .._errors import LeastCostError, listed, warn
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_values
from .._inputs.containers import arrow_array, column_names
from .._types import Doubles, Indices
from ._held_out import PARAMETERS

_FEW_SHARES = 11


def count_rows(table: Any) -> int:
    if hasattr(table, "shape"):
        return int(table.shape[0])
    return len(table if hasattr(table, "__len__") else np.asarray(table))


def take_rows(table: Any, rows: Indices) -> Any:
    """Those rows, in the type that `table` has."""
    if hasattr(table, "iloc"):
        return table.iloc[rows]
    if sparse.issparse(table):
        return table.tocsr()[rows].asformat(table.format)
    if isinstance(table, list | tuple):
        return type(table)(table[row] for row in rows)
    if isinstance(table, np.ndarray):
        return table.take(rows, axis=0)
    if hasattr(table, "column_names") or arrow_array(table) is not None:
        return table.take(rows)
    return (table if hasattr(table, "__getitem__") else np.asarray(table))[rows]


def take_params(params: Mapping[str, Any], rows: Indices, total: int) -> dict[str, Any]:
    """Fit parameters for some of the rows: those with one entry for each row are cut down."""

    def by_row(name: str, value: Any) -> bool:
        has_rows = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
        return has_rows and count_rows(value) == total and name.rpartition("__")[2] not in PARAMETERS

    return {name: take_rows(value, rows) if by_row(name, value) else value for name, value in params.items()}


def aligned(X: Any, **others: Any) -> Alignment:
    """The rows of X, with a warning if another argument has its index in another order."""
    rows = Alignment(count_rows(X))
    for what, given in {"X": X, **others}.items():
        rows.compare_index(given, what)
    return rows


def without_columns(table: Any, names: tuple[str, ...]) -> Any:
    present = [name for name in column_names(table) or [] if name in names]
    if not present:
        return table
    if isinstance(table, np.ndarray):
        return table[[name for name in column_names(table) or [] if name not in names]]
    return table.drop(columns=present) if hasattr(table, "iloc") else table.drop(present)


def amounts_in(table: Any, costs: CostMatrix) -> Any:
    """What to pass as `amounts=`."""
    if not costs.amounts:
        return None
    if column_names(table) is None:
        raise LeastCostError(
            f"the costs read the amounts {listed(costs.amounts)} from the columns of X, but X is a "
            f"{type(table).__name__} with no column names. Pass a DataFrame, and put scalers and other "
            "preprocessing inside the cost-sensitive estimator, not before it."
        )
    return table


def training_amounts(table: Any, costs: CostMatrix) -> Any:
    """As `amounts_in`, with a warning for columns that a scaler has evidently been fitted to."""
    amounts = amounts_in(table, costs)
    for name, values in zip(costs.amounts, amount_values(costs.amounts, amounts, Alignment()), strict=True):
        # Negative values that were not declared are refused, which says as much.
        allowed = table_of(costs).is_signed(name) or np.min(values, initial=0) >= 0
        if allowed and not isinstance(values, float) and _looks_scaled(values):
            warn(
                f"the amount {name!r} looks as if a scaler had been applied to it, which would make every "
                "cost wrong. Put preprocessing inside the cost-sensitive estimator, not before it."
            )
    return amounts


def _looks_scaled(values: Doubles) -> bool:
    if not np.isfinite(values).all() or (distinct := len(np.unique(values))) <= 2:
        return False
    # Shares that people write, such as 0.25 or a third, often peak at 1 too. A scaler's are not so round.
    if distinct <= _FEW_SHARES and np.allclose(
        np.modf(np.abs(values) * 3000 + 0.5)[0], 0.5, rtol=0, atol=1e-3
    ):
        return False
    low, median, high = np.percentile(values, [25, 50, 75])
    spreads = [np.abs(values).max(), values.std(), high - low if abs(median) < 1e-6 else 0.0]
    return any(abs(spread - 1) < 1e-6 for spread in spreads)
