"""The decision rule, and what is built on it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _messages
from .._costs.matrix import CostMatrix, table_of
from .._costs.roles import positive_cell
from .._decide.information import likelihood_table
from .._decide.settings import DEFAULT_TOLERANCE, Settings, Ties
from .._evaluate.sensitivity import Sensitivity, aligned_alternative
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_values
from .._inputs.labels import label_array
from .._types import ByLabel, Doubles, Indices, Label, Named
from . import _rows
from ._rows import TIED, amount_checks, both_columns, cell, mean, refuse_first, rounded_sum


class _Batch:
    """Checked rows `p`, of shape (n, k) in class order, and their `expected` costs, (n, m)."""

    @np.errstate(all="ignore")
    def __init__(self, rule: Settings, posteriors: Any, amounts: Any, *, regrets: bool = True) -> None:
        given = both_columns(rule.admit(posteriors, rows := Alignment()), rule.single_column)
        self.rule, self.regrets = rule, regrets
        self.amounts = amount_values(rule.table.amounts, amounts, rows)
        self.p = np.zeros((len(given), len(rule.table.classes)))
        self.p[:, rule.column_classes] = np.maximum(given, 0)
        self.expected = self.average(self.p)
        refuse_first(
            [
                *amount_checks(rule.table, self.amounts, len(given)),
                *_rows.posterior_checks(given, self.p, rule.tolerance),
                _rows.posterior_check(given, _messages.too_large, ~np.isfinite(self.expected).all(axis=1)),
            ]
        )

    def cells(self, column: int) -> Doubles:
        """Each action's cost on one class, of shape (m,) or (n, m)."""
        return cell(
            self.rule.table, slice(None), column, [np.reshape(value, (-1, 1)) for value in self.amounts]
        )

    def average(self, p: Doubles) -> Doubles:
        expected = np.zeros((len(p), len(self.rule.table.actions)))
        for column in range(p.shape[1]):
            cells = self.cells(column)
            expected += p[:, [column]] * (
                cells - cells.min(axis=-1, keepdims=True) if self.regrets else cells
            )
        return expected

    @np.errstate(over="ignore")
    def argmin(self) -> Indices:
        tied = self.expected <= self.expected.min(axis=1, keepdims=True) * TIED
        costs, rank = self.rule.table, np.arange(tied.shape[1])
        if self.rule.ties is None and costs.positive is not None:
            on_positive = np.where(tied, self.cells(costs.classes.index(costs.positive)), np.inf)
            tied &= on_positive == on_positive.min(axis=1, keepdims=True)
            if all(label in costs.actions for label in costs.classes):
                negative_first = sorted(costs.classes, key=lambda label: label == costs.positive)
                named = [costs.actions.index(label) for label in negative_first]
                rank[named] = sorted(named)
        chosen: Indices = np.where(tied, -rank if self.rule.ties == "last" else rank, np.inf).argmin(axis=1)
        return chosen


def decide(
    posteriors: ArrayLike,
    costs: CostMatrix,
    *,
    amounts: Named | None = None,
    classes: Iterable[Label] | None = None,
    ties: Ties = None,
    tolerance: float = DEFAULT_TOLERANCE,
) -> NDArray[Any]:
    """The twin of `leastcost.decide`."""
    rule = Settings(costs, classes, ties, tolerance)
    return label_array(costs.actions)[_Batch(rule, posteriors, amounts).argmin()]


def expected_costs(
    posteriors: ArrayLike,
    costs: CostMatrix,
    *,
    amounts: Named | None = None,
    classes: Iterable[Label] | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
) -> Doubles:
    """The twin of `Policy.expected_costs`."""
    rule = Settings(costs, classes, None, tolerance)
    return _Batch(rule, posteriors, amounts, regrets=False).expected


@np.errstate(all="ignore")
def threshold(costs: CostMatrix, *, amounts: Named | None = None) -> Doubles | float:
    """The twin of `CostMatrix.threshold`."""
    table = table_of(costs)
    action, column = positive_cell(table, "a threshold")
    values = amount_values(costs.amounts, amounts, rows := Alignment())
    false_alarm, miss = (
        np.atleast_1d(cell(table, wrong, true, values) - cell(table, 1 - wrong, true, values))
        for wrong, true in ((action, 1 - column), (1 - action, column))
    )
    refuse_first(amount_checks(table, values, len(miss)))
    refuse_first(
        [
            (~np.isfinite(false_alarm + miss), _messages.overflow),
            ((false_alarm < 0) & (miss < 0), lambda row: _messages.reversed_rule(row if values else None)),
        ]
    )
    never, always = (false_alarm >= 0) & (miss <= 0), false_alarm <= 0
    found = np.select([never, always], [np.inf, 0.0], false_alarm / (false_alarm + miss))
    return float(found[0]) if rows.count is None else found


def sensitivity(
    posteriors: ArrayLike,
    costs: CostMatrix,
    alternative: CostMatrix,
    *,
    amounts: Named | None = None,
    classes: Iterable[Label] | None = None,
) -> Sensitivity:
    """The twin of `leastcost.sensitivity`."""
    rule = Settings(costs, classes)
    other_rule = Settings(aligned_alternative(costs, alternative), rule.classes)
    kept, other = _Batch(rule, posteriors, amounts).argmin(), _Batch(other_rule, posteriors, amounts)
    flipped = kept != other.argmin()
    regrets = other.expected[np.arange(len(kept)), kept] - other.expected.min(axis=1)
    return Sensitivity(mean(int(flipped.sum()), len(kept)), mean(rounded_sum(regrets[flipped]), len(kept)))


def value_of_information(
    posteriors: ArrayLike,
    costs: CostMatrix,
    likelihood: ByLabel,
    *,
    amounts: Named | None = None,
    classes: Iterable[Label] | None = None,
) -> Doubles:
    """The twin of `leastcost.value_of_information`."""
    rule = Settings(costs, classes)
    table = likelihood_table(likelihood, costs)
    batch = _Batch(rule, posteriors, amounts)
    untested, value = batch.argmin(), np.zeros(len(batch.p))
    for given_class in table:
        expected = batch.average(batch.p * given_class)
        kept, least = expected[np.arange(len(value)), untested], expected.min(axis=1)
        value += np.where(kept > least * TIED, kept - least, 0.0)
    return value
