"""The decision rule, and what is built on it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _faults
from .._amount_values import amount_values, row_count
from .._arrays import Doubles, Floats, Indices
from .._labels import Label, label_array
from .._matrix import CostMatrix
from .._outcomes import exact_sum, per_row
from .._results import Sensitivity
from .._roles import positive_cell
from .._rule import DEFAULT_TOLERANCE, Rule, Ties
from .._what_if import aligned_alternative, likelihood_table
from ._rows import TIED, amount_checks, both_columns, cell, posterior_check, posterior_checks, refuse_first


class _Batch:
    """Checked rows `p`, of shape (n, k) in class order, and their `expected` costs, (n, m)."""

    @np.errstate(all="ignore")
    def __init__(self, rule: Rule, posteriors: Floats, amounts: Any, *, regrets: bool = True) -> None:
        given = both_columns(posteriors, rule.single_column())
        self.rule, self.regrets = rule, regrets
        self.amounts = amount_values(rule.costs.amounts, amounts, len(given))
        self.p = np.zeros((len(given), len(rule.costs.classes)))
        self.p[:, rule.columns] = np.maximum(given, 0)
        self.expected = self.average(self.p)
        refuse_first(
            [
                *amount_checks(rule.costs, self.amounts, len(given)),
                *posterior_checks(given, self.p, rule.tolerance),
                posterior_check(given, "Overflow", ~np.isfinite(self.expected).all(axis=1)),
            ]
        )

    def cells(self, column: int) -> Doubles:
        """Each action's cost on one class, of shape (m,) or (n, m)."""
        return cell(
            self.rule.costs, slice(None), column, [np.reshape(value, (-1, 1)) for value in self.amounts]
        )

    def average(self, p: Doubles) -> Doubles:
        expected = np.zeros((len(p), len(self.rule.costs.actions)))
        for column in range(p.shape[1]):
            cells = self.cells(column)
            expected += p[:, [column]] * (
                cells - cells.min(axis=-1, keepdims=True) if self.regrets else cells
            )
        return expected

    @np.errstate(over="ignore")
    def argmin(self) -> Indices:
        tied = self.expected <= self.expected.min(axis=1, keepdims=True) * TIED
        tie_class, order = self.rule.tie_break()
        preference = np.where(tied, 0.0 if tie_class is None else self.cells(tie_class), np.inf)
        chosen: Indices = np.array(order, dtype=np.intp)[preference[:, order].argmin(axis=1)]
        return chosen


def decide(
    posteriors: Any,
    costs: CostMatrix,
    *,
    amounts: Any = None,
    classes: Iterable[Label] | None = None,
    ties: Ties = None,
    tolerance: float = DEFAULT_TOLERANCE,
) -> NDArray[Any]:
    """The twin of `leastcost.decide`."""
    rule = Rule(costs, classes, ties, tolerance)
    return label_array(costs.actions)[_Batch(rule, rule.admit(posteriors), amounts).argmin()]


def expected_costs(
    posteriors: Any,
    costs: CostMatrix,
    *,
    amounts: Any = None,
    classes: Iterable[Label] | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
) -> Doubles:
    """The twin of `Policy.expected_costs`."""
    rule = Rule(costs, classes, None, tolerance)
    return _Batch(rule, rule.admit(posteriors), amounts, regrets=False).expected


@np.errstate(all="ignore")
def threshold(costs: CostMatrix, *, amounts: Any = None) -> Any:
    """The twin of `CostMatrix.threshold`."""
    column, action = positive_cell(costs, "a threshold")
    values = amount_values(costs.amounts, amounts, None)
    false_alarm = np.atleast_1d(
        cell(costs, action, 1 - column, values) - cell(costs, 1 - action, 1 - column, values)
    )
    miss = np.atleast_1d(cell(costs, 1 - action, column, values) - cell(costs, action, column, values))
    refuse_first(amount_checks(costs, values, len(miss)))
    refuse_first(
        [
            (~np.isfinite(false_alarm + miss), _faults.overflow),
            ((false_alarm < 0) & (miss < 0), lambda row: _faults.reversed_rule(row if values else None)),
        ]
    )
    never, always = (false_alarm >= 0) & (miss <= 0), false_alarm <= 0
    found = np.select([never, always], [np.inf, 0.0], false_alarm / (false_alarm + miss))
    return float(found[0]) if row_count(values) is None else found


def sensitivity(
    posteriors: Any,
    costs: CostMatrix,
    alternative: CostMatrix,
    *,
    amounts: Any = None,
    classes: Iterable[Label] | None = None,
) -> Sensitivity:
    """The twin of `leastcost.sensitivity`."""
    rule = Rule(costs, classes)
    other_rule, array = Rule(aligned_alternative(costs, alternative), rule.classes), rule.admit(posteriors)
    kept, other = _Batch(rule, array, amounts).argmin(), _Batch(other_rule, array, amounts)
    flipped = kept != other.argmin()
    regrets = other.expected[np.arange(len(kept)), kept] - other.expected.min(axis=1)
    return Sensitivity(
        per_row(int(flipped.sum()), len(kept)), per_row(exact_sum(regrets[flipped]), len(kept))
    )


def value_of_information(
    posteriors: Any,
    costs: CostMatrix,
    likelihood: Mapping[Any, Any],
    *,
    amounts: Any = None,
    classes: Iterable[Label] | None = None,
) -> Doubles:
    """The twin of `leastcost.value_of_information`."""
    rule = Rule(costs, classes)
    table = likelihood_table(likelihood, costs)
    batch = _Batch(rule, rule.admit(posteriors), amounts)
    untested, value = batch.argmin(), np.zeros(len(batch.p))
    for given_class in table:
        expected = batch.average(batch.p * given_class)
        kept, least = expected[np.arange(len(value)), untested], expected.min(axis=1)
        value += np.where(kept > least * TIED, kept - least, 0.0)
    return value
