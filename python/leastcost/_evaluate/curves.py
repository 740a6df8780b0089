"""What every threshold on a score costs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import _leastcost, _messages
from .._costs.matrix import CostMatrix
from .._costs.roles import positive_cell
from .._errors import LeastCostError
from .._inputs.alignment import Alignment
from .._inputs.label_columns import encode, positive_rows
from .._inputs.posteriors import score_column
from .._types import Doubles, Label, Named, Scores
from .metrics import exact_sum, per_row
from .outcomes import Outcomes, sample_weights


@dataclass(frozen=True, repr=False)
class BestThreshold:
    """The cheapest cut on a score, from `best_threshold`.

    Attributes
    ----------
    threshold : float
        Take the positive action where `scores >= threshold`. Infinity means nobody.
    cost : float
        The mean cost of that on the rows given, which is optimistic.

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.best_threshold([0, 1], [0.2, 0.7], lc.CostMatrix.binary(fp=1, fn=5)).threshold
    0.7
    """

    threshold: float
    cost: float

    def __repr__(self) -> str:
        who = "nobody" if self.threshold == np.inf else f"scores >= {self.threshold:.6g}"
        return f"BestThreshold({who}, mean cost {self.cost:.6g})"


def best_threshold(
    y_true: ArrayLike,
    scores: Scores,
    costs: CostMatrix,
    *,
    amounts: Named | None = None,
    sample_weight: ArrayLike | None = None,
    ignore: Label | None = None,
) -> BestThreshold:
    """The cheapest rule `scores >= threshold` for the positive action, over every distinct score.

    Of equally cheap thresholds it is the lowest.

    Parameters
    ----------
    y_true : array of shape (n,)
        Each row's true class.
    scores : array of shape (n,)
        Any scores that rise with the positive class.
    costs : CostMatrix
        2 x 2, with a positive class.
    amounts : mapping or frame, optional
        For each amount in the costs, one number or an array of shape (n,).
    sample_weight : array of shape (n,), optional
        How much each row counts.
    ignore : label, optional
        Rows with this `y_true`, such as padding, are left out.

    Returns
    -------
    BestThreshold

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.best_threshold([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.9], lc.CostMatrix.binary(fp=1, fn=5))
    BestThreshold(scores >= 0.3, mean cost 0)
    """
    outcomes = Outcomes(y_true, costs, amounts, sample_weight, ignore=ignore)
    action = positive_cell(outcomes.costs, "a threshold").action
    best = _leastcost.best_threshold(outcomes, outcomes.scores(scores), action)
    _messages.check_rising(best.ranking_z, costs.positive)
    return BestThreshold(best.threshold, per_row(exact_sum([best.total]), best.weight))


@dataclass(frozen=True, eq=False, repr=False)
class CostCurve:
    """The least cost for every ratio of costs, from `cost_curve`.

    Attributes
    ----------
    probability_cost, expected_cost : arrays of shape (c,)
        The x and y of its corners, from left to right.
    thresholds : array of shape (c - 1,)
        The best threshold between each two.

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.cost_curve([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.9], positive=1).thresholds.tolist()
    [0.9, 0.2]
    """

    probability_cost: Doubles
    expected_cost: Doubles
    thresholds: Doubles

    @property
    def area(self) -> float:
        """The area under the curve: 0 for perfect scores, and 0.25 for useless ones."""
        heights = (self.expected_cost[1:] + self.expected_cost[:-1]) / 2
        return float(np.sum(heights * np.diff(self.probability_cost)))

    def __repr__(self) -> str:
        return f"CostCurve({len(self.thresholds)} segments, area {self.area:.4g})"


def cost_curve(
    y_true: ArrayLike, scores: Scores, *, positive: Label, sample_weight: ArrayLike | None = None
) -> CostCurve:
    """The least cost that any threshold reaches, for every ratio of costs (Drummond and Holte, 2006).

    With a share `p` of positives, its x is `p * fn / (p * fn + (1 - p) * fp)`, and its y is the mean cost
    over that same denominator.

    Parameters
    ----------
    y_true : array of shape (n,)
        Each row's true class.
    scores : array of shape (n,)
        Any scores that rise with the positive class.
    positive : label
        The class that the scores are for.
    sample_weight : array of shape (n,), optional
        How much each row counts.

    Returns
    -------
    CostCurve

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.cost_curve([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.9], positive=1)
    CostCurve(2 segments, area 0.125)
    """
    is_positive, negative = positive_rows(encode, y_true, positive, rows := Alignment())
    column = score_column(scores, rows, positive, negative)
    hull = _leastcost.roc_hull(is_positive, column, sample_weights(sample_weight, rows))
    _messages.check_rising(hull.ranking_z, positive)
    if not (hull.negatives[-1] > 0 and hull.positives[-1] > 0):
        raise LeastCostError(_messages.ONE_CLASS_CURVE)
    # Each corner is the line fpr * (1 - x) + (1 - tpr) * x, and the curve is their lower envelope.
    fpr, tpr = hull.negatives / hull.negatives[-1], hull.positives / hull.positives[-1]
    crossings = np.diff(fpr) / (np.diff(fpr) + np.diff(tpr))
    starts, ends = np.concatenate([[0.0], crossings]), np.concatenate([crossings, [1.0]])
    used = ends > starts
    heights = fpr * (1 - ends) + (1 - tpr) * ends
    return CostCurve(np.append(0.0, ends[used]), np.append(0.0, heights[used]), hull.thresholds[used])
