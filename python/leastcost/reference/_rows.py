"""Each row's cells, the checks on rows, and sums over them."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _messages
from .._costs.table import Table
from .._errors import LeastCostError
from .._inputs.wiring import as_rows
from .._leastcost import LOWEST_ENTRY, SUM_SLACK, Variable
from .._types import AmountValues, Doubles, Floats

_OPERATIONS: dict[str, np.ufunc] = {"*": np.multiply, "/": np.divide, "min": np.minimum, "max": np.maximum}

# The rows that fail, and the error for one of them.
Check: TypeAlias = tuple[NDArray[np.bool_], Callable[[int], Exception]]


def refuse_first(checks: Sequence[Check]) -> None:
    """Raise for the first bad row; within a row, for the first check that it fails."""
    failures = [(int(bad.argmax()), rank) for rank, (bad, _) in enumerate(checks) if bad.any()]
    if failures:
        row, rank = min(failures)
        raise checks[rank][1](row)


@np.errstate(all="ignore")
def _value(variable: Variable, given: dict[str, Any]) -> Any:
    """A column, or a step of a formula; NaN where that step or one inside it is not finite."""
    if variable.step is None:
        return given[variable.name]
    (sign, formulas), operands = variable.step, []
    for formula in formulas:
        total = formula.constant
        for inner, factor in formula.terms:
            total = total + factor * _value(inner, given)
        operands.append(np.where(np.isfinite(total), total, np.nan))
    result = _OPERATIONS[sign](*operands)
    return np.where(np.isfinite(result), result, np.nan)


def _values(costs: Table, amounts: AmountValues) -> list[Any]:
    return [_value(one, dict(zip(costs.amounts, amounts, strict=True))) for one in costs.variables]


def cell(costs: Table, action: Any, column: Any, amounts: AmountValues) -> Doubles:
    """The constant plus its terms in order. Positions and amounts broadcast."""
    value: Doubles = costs.constant[action, column]
    for factors, amount in zip(costs.factors(), _values(costs, amounts), strict=True):
        value = value + factors[action, column] * amount
    return value


def amount_checks(costs: Table, amounts: AmountValues, rows: int) -> list[Check]:
    def check(name: str, values: Doubles) -> Check:
        bad = ~np.isfinite(values) | ((values < 0) & (not costs.is_signed(name)))
        return bad, lambda row: _messages.amount(row, name, float(values[row]))

    given, derived = zip(costs.amounts, amounts, strict=True), _values(costs, amounts)
    return [check(name, np.broadcast_to(values, rows)) for name, values in given] + [
        (np.broadcast_to(np.isnan(values), rows), partial(_messages.formula, text=one.name))
        for one, values in zip(costs.variables, derived, strict=True)
        if one.step
    ]


def checked_weights(weights: Floats, limit: float = math.inf) -> Doubles:
    values = weights.astype(np.float64)
    refuse_first(
        [
            (~np.isfinite(values) | (values < 0), lambda row: _messages.weight(row, float(values[row]))),
            (values > limit, lambda row: _messages.weight_above_max(row, float(values[row]), limit)),
        ]
    )
    return values


def finite_costs(values: Doubles) -> Doubles:
    refuse_first([(~np.isfinite(values), _messages.overflow)])
    return values


def rounded_sum(values: Iterable[float]) -> float:
    try:
        return math.fsum(values)
    except OverflowError:
        raise LeastCostError(_messages.TOTAL_OVERFLOWS) from None


def mean(total: float, weight: float) -> float:
    if not weight:
        raise _messages.no_weight()
    return total / weight


def both_columns(posteriors: Floats, single: int, *, log_odds: bool = False) -> Doubles:
    """1-D posteriors are column `single` of two."""
    given = as_rows(posteriors)
    other = np.zeros_like(given) if log_odds else 1 - given
    return given if posteriors.ndim > 1 else np.hstack([other, given] if single else [given, other])


def ordered_sum(table: Doubles) -> Doubles:
    """Each row's sum from left to right, which `numpy.sum` does not promise."""
    total = np.zeros(len(table))
    for column in table.T:
        total += column
    return total


def posterior_check(given: Doubles, fault: Callable[[int, list[float]], Exception], bad: Any) -> Check:
    return bad, lambda row: fault(row, given[row].tolist())


def posterior_checks(shown: Doubles, given: Doubles, p: Doubles, tolerance: float) -> list[Check]:
    """`given` is `shown` with all its columns. `p` is that in class order, and not below 0."""
    total = ordered_sum(p)
    return [
        posterior_check(shown, _messages.not_finite, ~np.isfinite(given).all(axis=1)),
        posterior_check(shown, _messages.negative, (given < LOWEST_ENTRY).any(axis=1)),
        posterior_check(shown, _messages.all_zero, total == 0),
        posterior_check(shown, _messages.too_large, np.isinf(total)),
        posterior_check(shown, _messages.wrong_sum, np.abs(total - 1) > tolerance + SUM_SLACK),
    ]
