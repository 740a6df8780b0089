"""What decisions cost, in total and against others."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import _leastcost, _messages
from .._costs.matrix import CostMatrix
from .._errors import LeastCostError
from .._options import open_probability
from .._types import Doubles, Label, Named, Positions
from .outcomes import Outcomes

# Up to this many actions, totalling each is quicker than ruling some out.
_FEW_ACTIONS = 4


def exact_sum(terms: Iterable[float]) -> float:
    try:
        total = math.fsum(terms)
    except (OverflowError, ValueError):
        total = math.inf
    if not math.isfinite(total):
        raise LeastCostError(_messages.TOTAL_OVERFLOWS)
    return total


def per_row(total: float, weight: float) -> float:
    if weight == 0:
        raise _messages.no_weight()
    return total / exact_sum([weight])


def _totals(outcomes: Outcomes, *decisions: Positions | int | None) -> list[float]:
    return [exact_sum(parts) for parts in _leastcost.totals(outcomes, decisions).parts]


def _baselines(outcomes: Outcomes, baseline: ArrayLike | None) -> Iterable[Positions | int]:
    """Decisions, of which the cheapest is the baseline: by default, all that a rough total leaves in."""
    if baseline is not None:
        return [outcomes.baseline(baseline)]
    actions = len(outcomes.costs.actions)
    return range(actions) if actions <= _FEW_ACTIONS else _leastcost.contenders(outcomes)


def best_single_action(outcomes: Outcomes) -> int:
    actions = _leastcost.contenders(outcomes)
    return actions[int(np.argmin(_totals(outcomes, *actions)))]


def costs_by_row(outcomes: Outcomes, decisions: Positions) -> Doubles:
    _leastcost.row_costs(outcomes, decisions, out := np.empty(outcomes.rows))
    return out


def row_costs(
    y_true: ArrayLike, y_pred: ArrayLike, costs: CostMatrix, *, amounts: Named | None = None
) -> Doubles:
    """What each row's action costs on its true class, in the shape of `y_true`.

    >>> row_costs([0, 1, 1], [1, 0, 1], CostMatrix.binary(fp=1, fn=5)).tolist()
    [1.0, 5.0, 0.0]
    """
    outcomes = Outcomes(y_true, costs, amounts, None)
    return outcomes.alignment.shaped(costs_by_row(outcomes, outcomes.decisions(y_pred)))


def total_cost(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    costs: CostMatrix,
    *,
    amounts: Named | None = None,
    sample_weight: ArrayLike | None = None,
    ignore: Label | None = None,
) -> float:
    """The sum over rows of weight times cost, added exactly and rounded once.

    `y_true` holds classes, in any shape, and `y_pred` as many actions or one for all. Rows whose `y_true` is
    `ignore`, such as padding, are left out, whatever else they hold.

    >>> total_cost([0, 1, 1], [1, 0, 1], CostMatrix.binary(fp=1, fn=5))
    6.0
    """
    outcomes = Outcomes(y_true, costs, amounts, sample_weight, ignore=ignore)
    (total,) = _totals(outcomes, outcomes.decisions(y_pred))
    return total


def mean_cost(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    costs: CostMatrix,
    *,
    amounts: Named | None = None,
    sample_weight: ArrayLike | None = None,
    ignore: Label | None = None,
) -> float:
    """`total_cost` over the number of rows, or over the total weight.

    >>> mean_cost([0, 1, 1], [1, 0, 1], CostMatrix.binary(fp=1, fn=5))
    2.0
    """
    outcomes = Outcomes(y_true, costs, amounts, sample_weight, ignore=ignore)
    found = _leastcost.totals(outcomes, [outcomes.decisions(y_pred)])
    return per_row(exact_sum(*found.parts), found.weight)


def savings(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    costs: CostMatrix,
    *,
    baseline: ArrayLike | None = None,
    amounts: Named | None = None,
    sample_weight: ArrayLike | None = None,
    ignore: Label | None = None,
) -> float:
    """`(base - cost) / |base|`: the share of the baseline's cost that the decisions save.

    `baseline` is an action or an array of decisions; by default, the best action for all rows alike.

    >>> savings([0, 0, 0, 0, 1], [0, 0, 0, 1, 1], CostMatrix.binary(fp=1, fn=5))
    0.75
    """
    outcomes = Outcomes(y_true, costs, amounts, sample_weight, ignore=ignore)
    cost, *bases = _totals(outcomes, outcomes.decisions(y_pred), *_baselines(outcomes, baseline))
    if (base := min(bases)) == 0:
        raise LeastCostError(_messages.FREE_BASELINE)
    return (base - cost) / abs(base)


def cost_skill(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    costs: CostMatrix,
    *,
    baseline: ArrayLike | None = None,
    amounts: Named | None = None,
    sample_weight: ArrayLike | None = None,
    ignore: Label | None = None,
) -> float:
    """`(base - cost) / (base - perfect)`: 0 at the baseline, 1 when perfect, unmoved by shifts of the costs.

    `baseline` is as for `savings`.

    >>> cost_skill([0, 0, 0, 0, 1], [0, 0, 0, 1, 1], CostMatrix.binary(fp=11, fn=15, tp=10, tn=10))
    0.75
    """
    outcomes = Outcomes(y_true, costs, amounts, sample_weight, ignore=ignore)
    cost, perfect, *bases = _totals(
        outcomes, outcomes.decisions(y_pred), None, *_baselines(outcomes, baseline)
    )
    if (base := min(bases)) == perfect:
        raise LeastCostError(_messages.PERFECT_BASELINE)
    return (base - cost) / (base - perfect)


@dataclass(frozen=True, repr=False)
class Comparison:
    """The mean cost of a less that of b, and its confidence interval. Below 0, a is the cheaper."""

    difference: float
    low: float
    high: float
    confidence: float

    def __repr__(self) -> str:
        verdict = (
            "a is cheaper" if self.high < 0 else "b is cheaper" if self.low > 0 else "no clear difference"
        )
        return (
            f"Comparison(a - b = {self.difference:.4g} per row, "
            f"{100 * self.confidence:g}% interval {self.low:.4g} to {self.high:.4g}: {verdict})"
        )


def compare(
    y_true: ArrayLike,
    pred_a: ArrayLike,
    pred_b: ArrayLike,
    costs: CostMatrix,
    *,
    confidence: float = 0.95,
    amounts: Named | None = None,
    sample_weight: ArrayLike | None = None,
    ignore: Label | None = None,
) -> Comparison:
    """The mean cost of `pred_a` less that of `pred_b` on the same rows, with a paired normal interval.

    The interval assumes independent rows, and a few dozen of them on which the two differ.

    >>> compare([0, 1] * 50, [1, 1] * 50, [0, 0] * 50, CostMatrix.binary(fp=1, fn=5))
    Comparison(a - b = -2 per row, 95% interval -2.591 to -1.409: a is cheaper)
    """
    from statistics import NormalDist  # Slow to import, and only needed here.

    confidence = open_probability(confidence, "confidence")
    outcomes = Outcomes(y_true, costs, amounts, sample_weight, ignore=ignore)
    a, b = outcomes.decisions(pred_a, "pred_a"), outcomes.decisions(pred_b, "pred_b")
    outcomes.check_comparable()
    found = _leastcost.difference(outcomes, a, b)
    margin = -NormalDist().inv_cdf((1 - confidence) / 2) * found.standard_error
    return Comparison(found.mean, found.mean - margin, found.mean + margin, confidence)
