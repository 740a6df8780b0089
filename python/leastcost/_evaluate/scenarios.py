"""What a score is worth when the costs are uncertain."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import _leastcost, _messages
from .._costs.matrix import CostMatrix, table_of
from .._costs.roles import positive_cell
from .._decide.policy import Policy
from .._errors import LeastCostError, RowError
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_values
from .._inputs.arrays import double_column
from .._inputs.label_columns import encode, label_column
from .._inputs.posteriors import score_column
from .._types import Doubles, Named, Scores
from .outcomes import sample_weights


@dataclass(frozen=True)
class ExpectedBestCost:
    """Means over the scenarios, each at its best threshold, from `expected_best_cost`.

    Attributes
    ----------
    cost : float
        The cost per row.
    rate : float
        The share of rows acted on.

    Examples
    --------
    >>> import leastcost as lc
    >>> costs = lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss"))
    >>> lc.expected_best_cost([0, 1], [0.2, 0.7], costs, scenarios={"loss": [1, 9]}).rate
    0.5
    """

    cost: float
    rate: float


def expected_best_cost(
    y_true: ArrayLike,
    scores: Scores,
    costs: CostMatrix,
    *,
    scenarios: Named,
    scenario_weights: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> ExpectedBestCost:
    """What scores are worth if the costs are uncertain: the mean over scenarios of the best threshold's cost.

    This is the form of the expected maximum profit (Verbraken, Verbeke and Baesens, 2013) and of the
    H-measure (Hand, 2009).

    Parameters
    ----------
    y_true : array of shape (n,)
        Each row's true class.
    scores : array of shape (n,)
        Any scores that rise with the positive class.
    costs : CostMatrix
        2 x 2, with a positive class.
    scenarios : mapping or frame
        For each amount, an array of shape (s,): its value in each scenario, the same for all rows.
    scenario_weights : array of shape (s,), optional
        How likely each scenario is.
    sample_weight : array of shape (n,), optional
        How much each row counts.

    Returns
    -------
    ExpectedBestCost

    Examples
    --------
    >>> import leastcost as lc
    >>> costs, losses = lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss")), {"loss": [0.5, 4]}
    >>> lc.expected_best_cost([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.9], costs, scenarios=losses)
    ExpectedBestCost(cost=0.1875, rate=0.5)
    """
    action, column = positive_cell(table_of(costs), "a threshold")
    positive, negative, rows = costs.classes[column], costs.classes[1 - column], Alignment()
    truth = encode(label_column(y_true, "y_true", rows), (negative, positive), "y_true", "classes")
    hull = _leastcost.roc_hull(
        truth, score_column(scores, rows, positive, negative), sample_weights(sample_weight, rows)
    )
    _messages.check_rising(hull.ranking_z, positive)
    if not (total := hull.negatives[-1] + hull.positives[-1]):
        raise _messages.no_weight()
    negatives, positives = hull.negatives / total, hull.positives / total

    cells, weights = _scenarios(costs, scenarios, scenario_weights)
    (tn, fp), (fn, tp) = (cells[at][:, [1 - action, action]].T for at in (1 - column, column))
    if (reversed_ := np.flatnonzero((fp < tn) & (fn < tp))).size:
        raise _about_scenarios(_messages.reversed_rule(int(reversed_[0])))
    # Along the hull each step takes fewer positives for each negative, so those that pay come first.
    with np.errstate(all="ignore"):
        purities = np.diff(positives) / (np.diff(positives) + np.diff(negatives))
        needed = np.select(
            [(fn <= tp) & (fp >= tn), fp <= tn], [np.inf, 0.0], (fp - tn) / (fp - tn + fn - tp)
        )
    best = np.searchsorted(-purities, -needed * (1 - 1e-12), side="right")
    taken = negatives[best], positives[best]
    each = taken[0] * fp + (negatives[-1] - taken[0]) * tn + taken[1] * tp + (positives[-1] - taken[1]) * fn
    return ExpectedBestCost(float(weights @ each), float(weights @ (taken[0] + taken[1])))


def _scenarios(costs: CostMatrix, scenarios: Named, given: ArrayLike | None) -> tuple[list[Doubles], Doubles]:
    """For each class, every scenario's cost of each action; and the scenarios' shares."""
    amounts = dict(
        zip(costs.amounts, amount_values(costs.amounts, scenarios, rows := Alignment()), strict=True)
    )
    weights = (
        np.ones(1 if rows.count is None else rows.count)
        if given is None
        else double_column(given, "scenario_weights", rows)
    )
    if not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
        raise LeastCostError(
            "there must be some scenarios, and their weights must be finite, not negative, and not all 0."
        )
    policy = Policy(costs, classes=costs.classes)
    try:
        cells = [
            policy.expected_costs(np.tile(certain, (len(weights), 1)), amounts=amounts)
            for certain in np.eye(2)
        ]
    except RowError as error:
        raise _about_scenarios(error) from None
    return cells, weights / weights.sum()


def _about_scenarios(error: LeastCostError) -> LeastCostError:
    error.args = (f"among the scenarios, {error}",)
    return error
