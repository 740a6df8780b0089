"""Rows with known classes: the arguments that weights and scores share, and the scores' last step."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from . import _faults
from ._amount_values import amount_values
from ._arrays import Doubles, Floats, as_floats, double_column, one_dimension
from ._errors import LeastCostError, RowError, listed, warn
from ._labels import Encoder, Label, Positions, as_label, label_column, position
from ._matrix import CostMatrix, require_matrix
from ._results import Comparison, CostCurve

# Scores that rank this many standard errors below chance clearly fall with the positive class.
_CLEARLY_FALLING = -3.0


class Outcomes:
    def __init__(
        self,
        encode: Encoder,
        y: Any,
        costs: CostMatrix,
        amounts: Any,
        sample_weight: Any,
        what: str = "y_true",
    ) -> None:
        self.costs, self._encode = require_matrix(costs), encode
        self.classes = encode(label_column(y, what), costs.classes, what, "classes")
        self.rows = len(self.classes)
        self.amounts = amount_values(costs.amounts, amounts, self.rows)
        self.weights = sample_weights(sample_weight, self.rows)

    def for_core(self) -> tuple[Any, Positions, Any, Doubles | None]:
        return self.costs._cells.for_core(), self.classes, self.amounts, self.weights

    def all_of(self, column: int) -> Self:
        """The same rows, as if all were of one class."""
        other = copy.copy(self)
        other.classes = np.full_like(self.classes, column)
        return other

    def decisions(self, y_pred: Any, what: str = "y_pred") -> Positions:
        return self._encode(label_column(y_pred, what, self.rows), self.costs.actions, what, "actions")

    def baselines(self, baseline: Any) -> Sequence[Positions | int]:
        """The decisions of which the cheapest is the baseline."""
        if baseline is None:
            return self._promising_actions()
        if isinstance(baseline, str) or not isinstance(baseline, Iterable):
            return [position(baseline, self.costs.actions, "baseline", "actions")]
        return [self.decisions(baseline, "baseline")]

    def _promising_actions(self) -> list[int]:
        """The actions that a rough total cannot rule out as the best for all rows."""
        everything = list(range(len(self.costs.actions)))
        if self.costs.amounts or len(everything) <= 4:
            return everything
        with np.errstate(all="ignore"):
            shares = np.bincount(self.classes, self.weights, minlength=len(self.costs.classes))
            totals, errors = self.costs.values @ shares, 1e-6 * (np.abs(self.costs.values) @ np.abs(shares))
            return [int(action) for action in np.flatnonzero(~(totals - errors > np.min(totals + errors)))]


def sample_weights(sample_weight: Any, rows: int) -> Doubles | None:
    return None if sample_weight is None else double_column(sample_weight, "sample_weight", rows)


def score_column(scores: Any, rows: int) -> Floats:
    array = as_floats(scores, "scores")
    if array.ndim == 2 and array.shape[1] == 2:
        raise LeastCostError("scores has two columns; pass the positive class's column alone.")
    return one_dimension(array, "scores", rows)


def exact_sum(terms: Iterable[float]) -> float:
    try:
        total = math.fsum(terms)
    except (OverflowError, ValueError):
        total = math.inf
    if not math.isfinite(total):
        raise LeastCostError("the total cost overflows. Scale the costs, amounts or weights down.")
    return total


def per_row(total: float, weight: float) -> float:
    if weight == 0:
        raise _faults.no_weight()
    return total / exact_sum([weight])


def savings_score(base: float, cost: float) -> float:
    if base == 0:
        raise LeastCostError(
            "the baseline costs 0 in total, so savings are undefined. Use cost_skill or total_cost."
        )
    return (base - cost) / abs(base)


def skill_score(base: float, cost: float, perfect: float) -> float:
    if base == perfect:
        raise LeastCostError(
            "the baseline is already perfect on these rows, as when they hold one class, "
            "so cost_skill is undefined. Use mean_cost or total_cost."
        )
    return (base - cost) / (base - perfect)


def warn_if_falling(ranking_z: float, costs: CostMatrix) -> None:
    if ranking_z < _CLEARLY_FALLING:
        warn(
            f"the scores clearly fall with the positive class {costs.positive!r}. They may be the other "
            "class's column: predict_proba follows model.classes_."
        )


def check_comparable(outcomes: Outcomes) -> None:
    rows = outcomes.rows if outcomes.weights is None else np.count_nonzero(outcomes.weights)
    if rows < 2:
        raise LeastCostError(f"an interval needs at least 2 rows that have some weight; got {rows}.")


def comparison(mean: float, standard_error: float, confidence: float) -> Comparison:
    from statistics import NormalDist

    margin = -NormalDist().inv_cdf((1 - confidence) / 2) * standard_error
    return Comparison(mean, mean - margin, mean + margin, confidence)


def positive_rows(encode: Encoder, y_true: Any, positive: Label) -> Positions:
    """1 for the positive rows and 0 for the others, which must all be of one class."""
    column, positive = label_column(y_true, "y_true"), as_label(positive, "positive")
    try:
        encode(column, (positive,), "y_true", "classes")
    except RowError as first_other:
        other = as_label(column[first_other.row], f"row {first_other.row} of y_true")
    else:
        raise LeastCostError(
            f"y_true has no rows but those of {positive!r}; a cost curve needs both classes."
        )
    try:
        return encode(column, (other, positive), "y_true", "classes")
    except RowError as third:
        found = [other, as_label(column[third.row], f"row {third.row} of y_true")]
        raise LeastCostError(
            f"y_true has {listed(found)}, and neither is positive={positive!r}. A cost curve needs two "
            "classes: check positive=, or pass y_true == positive with positive=True."
        ) from None


def curve_from_hull(hull: Sequence[tuple[float, float, float]]) -> CostCurve:
    """Each ROC corner is the line `fpr * (1 - x) + (1 - tpr) * x`; the curve is their lower envelope."""
    thresholds, negatives, positives = np.array(hull).T
    if not (negatives[-1] > 0 and positives[-1] > 0):
        raise LeastCostError("a cost curve needs rows of both classes with some weight. Check positive=.")
    fpr, tpr = negatives / negatives[-1], positives / positives[-1]
    crossings = np.diff(fpr) / (np.diff(fpr) + np.diff(tpr))
    starts, ends = np.concatenate([[0.0], crossings]), np.concatenate([crossings, [1.0]])
    used = ends > starts
    heights = fpr * (1 - ends) + (1 - tpr) * ends
    return CostCurve(np.append(0.0, ends[used]), np.append(0.0, heights[used]), thresholds[used])
