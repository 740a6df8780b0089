"""Each row's cells, and the checks on rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _faults
from .._amount_values import AmountValues
from .._arrays import Doubles, Floats
from .._matrix import CostMatrix

TIED = 1 + 1e-12

# The rows that fail, and the error for one of them.
Check: TypeAlias = tuple[NDArray[np.bool_], Callable[[int], Exception]]


def refuse_first(checks: Sequence[Check]) -> None:
    """Raise for the first bad row; within a row, for the first check that it fails."""
    failures = [(int(bad.argmax()), rank) for rank, (bad, _) in enumerate(checks) if bad.any()]
    if failures:
        row, rank = min(failures)
        raise checks[rank][1](row)


def cell(costs: CostMatrix, action: Any, column: Any, amounts: AmountValues) -> Doubles:
    """The constant plus its terms in name order. Positions and amounts broadcast."""
    value: Doubles = costs._cells.constant[action, column]
    for factors, amount in zip(costs._cells.factors.values(), amounts, strict=True):
        value = value + factors[action, column] * amount
    return value


def amount_checks(costs: CostMatrix, amounts: AmountValues, rows: int) -> list[Check]:
    def check(name: str, values: Doubles) -> Check:
        bad = ~np.isfinite(values) | ((values < 0) & (not costs._cells.signed[name]))
        return bad, lambda row: _faults.amount(row, name, float(values[row]))

    return [
        check(name, np.broadcast_to(values, rows))
        for name, values in zip(costs.amounts, amounts, strict=True)
    ]


def checked_weights(weights: Floats, limit: float = math.inf) -> Doubles:
    values = weights.astype(np.float64)
    refuse_first(
        [
            (~np.isfinite(values) | (values < 0), lambda row: _faults.weight(row, float(values[row]))),
            (values > limit, lambda row: _faults.weight_above_max(row, float(values[row]), limit)),
        ]
    )
    return values


def finite_costs(values: Doubles) -> Doubles:
    refuse_first([(~np.isfinite(values), _faults.overflow)])
    return values


def both_columns(posteriors: Floats, single: int) -> Doubles:
    """float64 rows. 1-D posteriors are column `single` of two."""
    given = posteriors.astype(np.float64)
    return (
        given if given.ndim == 2 else np.stack([1 - given, given] if single else [given, 1 - given], axis=1)
    )


def ordered_sum(table: Doubles) -> Doubles:
    """Each row's sum from left to right, which `numpy.sum` does not promise."""
    total = np.zeros(len(table))
    for column in table.T:
        total += column
    return total


def posterior_check(given: Doubles, fault: str, bad: Any) -> Check:
    return bad, lambda row: _faults.posterior(row, fault, given[row].tolist())


def posterior_checks(given: Doubles, p: Doubles, tolerance: float) -> list[Check]:
    """`p` is `given` in class order, with entries just under 0 raised to it."""
    total = ordered_sum(p)
    return [
        posterior_check(given, "NotFinite", ~np.isfinite(given).all(axis=1)),
        posterior_check(given, "Negative", (given < _faults.LOWEST_ENTRY).any(axis=1)),
        posterior_check(given, "AllZero", total == 0),
        posterior_check(given, "Overflow", np.isinf(total)),
        posterior_check(given, "Sum", np.abs(total - 1) > tolerance + 1e-9),
    ]
