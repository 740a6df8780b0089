"""What a policy's decisions cost, beside what it expected and what it could have saved."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _messages
from .._costs.matrix import CostMatrix
from .._decide.calibrate import fit
from .._decide.labelled import Labelled
from .._decide.policy import Policy, policy_of
from .._decide.settings import Columns
from .._errors import LeastCostError
from .._inputs.label_columns import groups
from .._page import as_html, as_text
from .._types import Doubles, Indices, Label, Named, Positions, Scores
from . import report_page
from .decided import Decided
from .intervals import Jumps, deviations_of, margins
from .metrics import costs_by_row, exact_sum

_FOLDS = 5
_MOST_EMPTY_CELLS = 144
_FEWEST_TO_CALIBRATE = 50
# The normal quantile for an interval of 95%.
_SPREAD = 1.959963984540054


@dataclass(frozen=True, repr=False)
class Report:
    """The outcome of `report`. It prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    rows, fell_back : int
        The number of rows, and of those that got the policy's fallback.
    total, mean, low, high : float
        The cost in all and per row, and the 95% interval of that mean.
    baseline : str
        What the decisions are compared with.
    baseline_total, savings : float
        Its cost on these rows, and the share of that which is saved; NaN if it costs 0.
    counts, money : dict
        By action and then by class, the rows and their cost. Beyond 144 cells, empty ones are left out.
    expected, realised : float
        The mean cost that the policy expected and the one that came, on the rows that did not fall back.
    calibration_loss : float
        The mean cost that `calibrate` would save, cross-fitted. It is NaN for fewer than 50 rows. It is
        worked out when it is first read, from a copy of the rows.
    segments : dict
        With `by`, each segment's report, against the same baseline.

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.report([0, 0, 1, 1], [0.1, 0.3, 0.6, 0.2], lc.CostMatrix.binary(fp=1, fn=5)).savings
    0.5
    """

    rows: int
    fell_back: int
    total: float
    mean: float
    low: float
    high: float
    baseline: str
    baseline_total: float
    savings: float
    counts: dict[Label, dict[Label, int]]
    money: dict[Label, dict[Label, float]]
    expected: float
    realised: float
    calibration_loss: float
    segments: dict[Label, "Report"]

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> float:
            if name != "calibration_loss" or "_pending" not in vars(self):
                raise AttributeError(f"'Report' object has no attribute {name!r}")
            vars(self)[name] = vars(self)["_pending"]()
            del vars(self)["_pending"]
            return vars(self)[name]

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def to_dict(self) -> dict[str, object]:
        """The same as plain dicts, numbers and text.

        Returns
        -------
        dict

        Examples
        --------
        >>> import leastcost as lc
        >>> lc.report([0, 1], [0.3, 0.6], lc.CostMatrix.binary(fp=1, fn=5)).to_dict()["total"]
        1.0
        """
        plain = self.__getstate__()
        tables = {
            name: {action: dict(row) for action, row in plain[name].items()} for name in ("counts", "money")
        }
        return plain | tables | {"segments": {label: one.to_dict() for label, one in self.segments.items()}}

    def __repr__(self) -> str:
        return as_text(report_page.grids(self))

    def _repr_html_(self) -> str:
        return as_html(report_page.grids(self))


def report(
    y_true: ArrayLike,
    posteriors: Scores,
    costs: CostMatrix | Policy,
    *,
    amounts: Named | None = None,
    by: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
    paid: CostMatrix | None = None,
    classes: Columns = None,
    sample_weight: ArrayLike | None = None,
) -> Report:
    """Decides the rows, and says what that cost, what was expected, and what calibration would save.

    Parameters
    ----------
    y_true : array of shape (n,)
        Each row's true class.
    posteriors : array of shape (n, k), or (n,)
        Each row's probability of every class, or of the positive class alone.
    costs : CostMatrix or Policy
        A policy brings all its settings.
    amounts : mapping or frame, optional
        For each amount in the costs, one number or an array of shape (n,).
    by : array of shape (n,), optional
        Each row's segment. All segments share one baseline.
    baseline : label or array of shape (n,), optional
        An action, or other decisions. By default, the best single action that has no price and no condition.
    paid : CostMatrix, optional
        Another matrix to count the money in. By default it is the policy's own, without its prices.
    classes : sequence of labels, optional
        The class in each column of `posteriors`, such as `model.classes_`.
    sample_weight : array of shape (n,), optional
        How much each row counts.

    Returns
    -------
    Report

    Examples
    --------
    >>> import leastcost as lc
    >>> found = lc.report([0, 0, 1, 1], [0.1, 0.3, 0.6, 0.05], lc.CostMatrix.binary(fp=1, fn=5))
    >>> found.total, found.baseline, found.counts
    (6.0, 'always 1', {0: {0: 1, 1: 1}, 1: {0: 1, 1: 1}})
    """
    decided = Decided(y_true, posteriors, policy_of(costs, classes=classes), amounts, paid, sample_weight)
    outcomes, actions = decided.outcomes, decided.policy.costs.actions
    base = decided.default_baseline() if baseline is None else outcomes.baseline(baseline)
    name = f"always {actions[base]!r}" if isinstance(base, int) else "the given decisions"
    came = costs_by_row(outcomes, decided.actions)
    ledger = _Ledger(
        decided.actions * np.intp(len(outcomes.costs.classes)) + outcomes.classes,
        decided.weights.copy(),
        came,
        costs_by_row(outcomes, np.full(outcomes.rows, base, np.uint16) if isinstance(base, int) else base),
        decided.expected(decided.actions),
        decided.actions,
        np.arange(outcomes.rows),
    )
    if not ledger.weights.any():
        raise _messages.no_weight()
    jumps, savings = decided.jumps(), cache(partial(_calibration_savings, decided.kept(), came))
    segments = {}
    if by is not None:
        labels, places, sizes = groups(by, outcomes.alignment)
        order = np.argsort(places.astype(np.min_scalar_type(len(labels))), kind="stable")
        members = np.split(order, np.cumsum(sizes)[:-1])
        segments = {
            label: ledger.of(rows).report(
                decided, Jumps._make(one[:, rows] for one in jumps), savings, name, {}
            )
            for label, rows in zip(labels, members, strict=True)
        }
    return ledger.report(decided, jumps, savings, name, segments)


class _Ledger(NamedTuple):
    """An entry of each for each row. `expected` is NaN for those that fell back."""

    cells: Indices
    weights: Doubles
    came: Doubles
    base: Doubles
    expected: Doubles
    actions: Positions
    rows: Indices

    def of(self, rows: Indices) -> "_Ledger":
        return _Ledger._make(np.take(column, rows) for column in self)

    @np.errstate(all="ignore")
    def report(
        self,
        decided: Decided,
        jumps: Jumps,
        savings: Callable[[], Doubles],
        baseline: str,
        segments: dict[Label, Report],
    ) -> Report:
        money, weight, counted = self.weights * self.came, self.weights.sum(), np.count_nonzero(self.weights)
        total, base = exact_sum(money.tolist()), exact_sum((self.weights * self.base).tolist())
        below, above = math.nan, math.nan
        if counted > 1:
            deviations = deviations_of(self.came, self.weights)
            below, above = margins(deviations, jumps, self.weights / weight, self.actions, _SPREAD, trust=1)
            below = below if decided.outcomes.costs.may_be_negative else min(below, total / weight)
        believed = np.where(fell := np.isnan(self.expected), 0.0, self.weights)
        counts, sums = _tables(decided.policy.costs, self.cells, money)
        found = Report(
            rows=len(money),
            fell_back=int(fell.sum()),
            total=total,
            mean=float(total / weight),
            low=float(total / weight - below),
            high=float(total / weight + above),
            baseline=baseline,
            baseline_total=base,
            savings=(base - total) / abs(base) if base else math.nan,
            counts=counts,
            money=sums,
            expected=float(believed @ np.where(fell, 0, self.expected) / believed.sum()),
            realised=float(believed @ self.came / believed.sum()),
            calibration_loss=math.nan,
            segments=segments,
        )
        rows, weights = self.rows, self.weights
        del vars(found)["calibration_loss"]
        vars(found)["_pending"] = lambda: float(weights @ savings()[rows] / (weight or math.nan))
        return found


def _tables(costs: CostMatrix, cells: Indices, money: Doubles) -> tuple[dict[Label, dict[Label, Any]], ...]:
    if (count := len(costs.actions) * len(costs.classes)) <= max(len(cells), _MOST_EMPTY_CELLS):
        known = np.arange(count)
    else:
        known, cells = np.unique(cells, return_inverse=True)
    counts: dict[Label, dict[Label, Any]] = {}
    sums: dict[Label, dict[Label, Any]] = {}
    sizes, totals = (np.bincount(cells, weights, len(known)).tolist() for weights in (None, money))
    for cell, rows, cost in zip(known.tolist(), sizes, totals, strict=True):
        if rows or count <= _MOST_EMPTY_CELLS:
            action = costs.actions[cell // len(costs.classes)]
            label = costs.classes[cell % len(costs.classes)]
            counts.setdefault(action, {})[label], sums.setdefault(action, {})[label] = rows, cost
    return counts, sums


def _calibration_savings(decided: Decided, came: Doubles) -> Doubles:
    """What each row would save under the policy as calibrated on the other folds."""
    outcomes, usable = decided.outcomes, np.flatnonzero(~decided.fell_back & (decided.weights > 0))
    if len(usable) < _FEWEST_TO_CALIBRATE:
        return np.full(outcomes.rows, np.nan)
    folds, actions = np.random.default_rng(0).permutation(len(usable)) % _FOLDS, decided.actions.copy()
    for fold in range(_FOLDS):
        train, test = usable[folds != fold], usable[folds == fold]
        array, amounts = decided.take(train)
        try:
            policy = fit(
                decided.policy, Labelled(array, outcomes.classes[train], decided.weights[train]), amounts
            )
        except LeastCostError:  # It did not converge.
            return np.full(outcomes.rows, np.nan)
        actions[test] = policy._chosen(*decided.take(test))
    return came - costs_by_row(outcomes, actions)
