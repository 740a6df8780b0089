"""What decisions cost."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from . import _leastcost
from ._amount_values import amount_values
from ._arrays import open_probability
from ._encode import encode
from ._labels import Label, Positions
from ._matrix import CostMatrix
from ._outcomes import (
    Outcomes,
    check_comparable,
    comparison,
    curve_from_hull,
    exact_sum,
    per_row,
    positive_rows,
    sample_weights,
    savings_score,
    score_column,
    skill_score,
    warn_if_falling,
)
from ._policy import Policy
from ._results import BestThreshold, Comparison, CostCurve, Sensitivity
from ._roles import positive_cell
from ._what_if import aligned_alternative


def _totals(outcomes: Outcomes, decisions: Sequence[Positions | int | None]) -> tuple[list[float], float]:
    parts, weight = _leastcost.totals(outcomes.for_core(), decisions)
    return [exact_sum(total) for total in parts], weight


def total_cost(
    y_true: Any, y_pred: Any, costs: CostMatrix, *, amounts: Any = None, sample_weight: Any = None
) -> float:
    """The sum over rows of weight times cost, added exactly and rounded once.

    `y_true` holds classes and `y_pred` actions, both of shape (n,).

    >>> total_cost([0, 1, 1], [1, 0, 1], CostMatrix.binary(fp=1, fn=5))
    6.0
    """
    outcomes = Outcomes(encode, y_true, costs, amounts, sample_weight)
    return _totals(outcomes, [outcomes.decisions(y_pred)])[0][0]


def mean_cost(
    y_true: Any, y_pred: Any, costs: CostMatrix, *, amounts: Any = None, sample_weight: Any = None
) -> float:
    """`total_cost` over the number of rows, or over the total weight.

    >>> mean_cost([0, 1, 1], [1, 0, 1], CostMatrix.binary(fp=1, fn=5))
    2.0
    """
    outcomes = Outcomes(encode, y_true, costs, amounts, sample_weight)
    (total,), weight = _totals(outcomes, [outcomes.decisions(y_pred)])
    return per_row(total, weight)


def savings(
    y_true: Any,
    y_pred: Any,
    costs: CostMatrix,
    *,
    baseline: Any = None,
    amounts: Any = None,
    sample_weight: Any = None,
) -> float:
    """`(base - cost) / |base|`: the share of the baseline's cost that the decisions save.

    `baseline` is an action or an array of decisions; by default, the best action for all rows alike.

    >>> savings([0, 0, 0, 0, 1], [0, 0, 0, 1, 1], CostMatrix.binary(fp=1, fn=5))
    0.75
    """
    outcomes = Outcomes(encode, y_true, costs, amounts, sample_weight)
    (cost, *bases), _ = _totals(outcomes, [outcomes.decisions(y_pred), *outcomes.baselines(baseline)])
    return savings_score(min(bases), cost)


def cost_skill(
    y_true: Any,
    y_pred: Any,
    costs: CostMatrix,
    *,
    baseline: Any = None,
    amounts: Any = None,
    sample_weight: Any = None,
) -> float:
    """`(base - cost) / (base - perfect)`: 0 at the baseline, 1 when perfect, unmoved by shifts of the costs.

    `baseline` is as for `savings`.

    >>> cost_skill([0, 0, 0, 0, 1], [0, 0, 0, 1, 1], CostMatrix.binary(fp=11, fn=15, tp=10, tn=10))
    0.75
    """
    outcomes = Outcomes(encode, y_true, costs, amounts, sample_weight)
    (cost, perfect, *bases), _ = _totals(
        outcomes, [outcomes.decisions(y_pred), None, *outcomes.baselines(baseline)]
    )
    return skill_score(min(bases), cost, perfect)


def best_threshold(
    y_true: Any, scores: Any, costs: CostMatrix, *, amounts: Any = None, sample_weight: Any = None
) -> BestThreshold:
    """The cheapest rule `scores >= threshold` for the positive action, over every distinct score.

    Of equally cheap thresholds it is the lowest. Infinity means that acting on nobody is cheapest.

    >>> best_threshold([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.9], CostMatrix.binary(fp=1, fn=5))
    BestThreshold(scores >= 0.3, mean cost 0)
    """
    outcomes = Outcomes(encode, y_true, costs, amounts, sample_weight)
    _, action = positive_cell(costs, "a threshold")
    column = score_column(scores, outcomes.rows)
    threshold, total, weight, ranking_z = _leastcost.best_threshold(outcomes.for_core(), column, action)
    warn_if_falling(ranking_z, costs)
    return BestThreshold(threshold, per_row(exact_sum([total]), weight))


def cost_curve(y_true: Any, scores: Any, *, positive: Label, sample_weight: Any = None) -> CostCurve:
    """Drummond and Holte's cost curve: the least cost that any threshold reaches, for every cost ratio.

    With a share `p` of positives, its x is `p * fn / (p * fn + (1 - p) * fp)`, and its y is the mean
    cost over that same denominator.

    >>> cost_curve([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.9], positive=1)
    CostCurve(2 segments, area 0.125)
    """
    is_positive = positive_rows(encode, y_true, positive)
    rows = len(is_positive)
    hull = _leastcost.roc_hull(is_positive, score_column(scores, rows), sample_weights(sample_weight, rows))
    return curve_from_hull(hull)


def compare(
    y_true: Any,
    pred_a: Any,
    pred_b: Any,
    costs: CostMatrix,
    *,
    confidence: float = 0.95,
    amounts: Any = None,
    sample_weight: Any = None,
) -> Comparison:
    """The mean cost of `pred_a` less that of `pred_b` on the same rows, with a paired normal interval.

    The interval assumes independent rows, and a few dozen of them on which the two differ.

    >>> compare([0, 1] * 50, [1, 1] * 50, [0, 0] * 50, CostMatrix.binary(fp=1, fn=5))
    Comparison(a - b = -2 per row, 95% interval -2.591 to -1.409: a is cheaper)
    """
    confidence = open_probability(confidence, "confidence")
    outcomes = Outcomes(encode, y_true, costs, amounts, sample_weight)
    a, b = outcomes.decisions(pred_a, "pred_a"), outcomes.decisions(pred_b, "pred_b")
    check_comparable(outcomes)
    return comparison(*_leastcost.difference(outcomes.for_core(), a, b), confidence)


def sensitivity(
    posteriors: Any,
    costs: CostMatrix,
    alternative: CostMatrix,
    *,
    amounts: Any = None,
    classes: Iterable[Label] | None = None,
) -> Sensitivity:
    """What happens if `alternative` holds the true costs, but decisions follow `costs`.

    The regret is the mean expected cost, by `alternative`, over that of its own decisions.

    >>> sensitivity([0.05, 0.15, 0.5, 0.9], CostMatrix.binary(fp=1, fn=4), CostMatrix.binary(fp=1, fn=9))
    Sensitivity(25.00% of decisions flip, regret 0.125 per row)
    """
    policy = Policy(costs, classes=classes)
    other = Policy(aligned_alternative(costs, alternative), classes=policy.classes)
    array, values = policy._admit(posteriors, amounts)
    other_values = amount_values(alternative.amounts, amounts, len(array))
    flipped, regret = _leastcost.sensitivity(array, policy, values, other, other_values)
    return Sensitivity(per_row(flipped, len(array)), per_row(exact_sum([regret]), len(array)))
