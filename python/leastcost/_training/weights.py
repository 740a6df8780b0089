"""Training weights from costs."""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _leastcost, _messages
from .._costs.matrix import CostMatrix, table_of
from .._costs.roles import right_actions
from .._costs.table import Table
from .._errors import LeastCostError
from .._evaluate.outcomes import Outcomes
from .._options import check_choice, open_probability
from .._types import Doubles, Label, Named

# Costs of mistakes that differ by less than this share count as the same.
_SAME = 1e-9
# "mean" accepts weights for a matrix that they cannot express.
Approximation: TypeAlias = Literal["mean"] | None


def negative_factor(threshold: float, *, base_threshold: float = 0.5) -> float:
    """By what to multiply the negative rows, to move a learner's cut.

    This is the first theorem of Elkan (2001): `p* / (1 - p*) * (1 - p0) / p0`.

    Parameters
    ----------
    threshold : float
        The cut that is wanted, p*.
    base_threshold : float
        The learner's own, p0.

    Returns
    -------
    float

    Examples
    --------
    >>> import leastcost as lc
    >>> round(lc.negative_factor(lc.CostMatrix.binary(fp=1, fn=5).threshold()), 12)
    0.2
    """
    target = open_probability(threshold, "threshold")
    base = open_probability(base_threshold, "base_threshold")
    return target / (1 - target) * (1 - base) / base


def class_weights(
    costs: CostMatrix, *, y: ArrayLike | None = None, method: Literal["mean", "consistent"] | None = None
) -> dict[Label, float]:
    """A training weight for each class: what a wrong prediction costs over the right one.

    Parameters
    ----------
    costs : CostMatrix
        With no amounts.
    y : array of shape (n,), optional
        The training labels, over which the weights then have a mean of 1.
    method : "mean" or "consistent", optional
        Needed where mistakes on one class cost different amounts, which no weight expresses: their mean, or
        the rescaling of Zhou and Liu (2010), in which `w[i] / w[j]` is the cost of mistaking i for j over
        that of mistaking j for i.

    Returns
    -------
    dict of class to float

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.class_weights(lc.CostMatrix.binary(fp=2, fn=6), y=[0, 1])
    {0: 0.5, 1: 1.5}
    """
    check_choice("method", method, ["mean", "consistent", None])
    weights = raw_weights(table_of(costs), method)
    if y is not None:
        counts, weights = class_counts(Outcomes(y, costs, None, None, "y")), weights / weights.max()
        if (total := float(np.sum(weights * np.array(counts)))) == 0:
            raise LeastCostError(_messages.UNWEIGHTED_ROWS)
        weights = weights * (sum(counts) / total)
    found = dict(zip(costs.classes, weights.tolist(), strict=True))
    _messages.warn_of_unweighted([label for label in found if not found[label]])
    return found


def example_weights(
    y: ArrayLike,
    costs: CostMatrix,
    *,
    amounts: Named | None = None,
    sample_weight: ArrayLike | None = None,
    method: Approximation = None,
) -> Doubles:
    """A training weight for each row: what a wrong prediction costs over the right one, times
    `sample_weight`.

    A row whose wrong prediction is the cheaper one gets 0, with a warning.

    Parameters
    ----------
    y : array of shape (n,)
        Each row's true class.
    costs : CostMatrix
    amounts : mapping or frame, optional
        For each amount in the costs, one number or an array of shape (n,).
    sample_weight : array of shape (n,), optional
        How much each row counts.
    method : "mean", optional
        Accepts the mean, where mistakes on one class cost different amounts. That is otherwise refused.

    Returns
    -------
    array of shape (n,)
        Scaled to the total of `sample_weight`, or to n.

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.example_weights([0, 1], lc.CostMatrix.binary(fp=2, fn=6)).tolist()
    [0.5, 1.5]
    """
    outcomes = Outcomes(y, costs, amounts, sample_weight, "y")
    mistakes = row_weights(outcomes, method)
    if mistakes.paying:
        _messages.warn_of_paying(mistakes.paying, outcomes.rows)
    else:
        triples = zip(costs.classes, class_counts(outcomes), mistakes.sums, strict=True)
        _messages.warn_of_unweighted([label for label, count, total in triples if count and not total])
    return mistakes.weights


def row_weights(outcomes: Outcomes, method: str | None) -> "_leastcost.Mistakes":
    mistakes = mistake_costs(outcomes)
    _leastcost.example_weights(outcomes, mistakes.weights)
    check_expressible(outcomes.costs, method)
    return mistakes


def class_counts(outcomes: Outcomes) -> list[int]:
    return _leastcost.count_classes(outcomes.classes, len(outcomes.costs.classes))


def mistake_costs(outcomes: Outcomes) -> "_leastcost.Mistakes":
    return _leastcost.mistake_costs(outcomes, right_actions(outcomes.costs), np.empty(outcomes.rows))


def raw_weights(costs: Table, method: str | None) -> Doubles:
    excess = _excess(costs.values("a weight for each class"), costs)
    weights: Doubles = np.maximum(np.cumsum(excess, axis=0)[-1] / (len(excess) - 1), 0.0)
    if not weights.any():
        raise LeastCostError(_messages.FREE_MISTAKES)
    if method == "consistent":
        relative = _consistent(costs, excess)
        return relative * float(weights.mean() / relative.mean())
    check_expressible(costs, method)
    return weights


def _excess(values: Doubles, costs: Table) -> Doubles:
    """At [i, j], what predicting class i costs over the right prediction for a row of class j."""
    predictions = values[right_actions(costs)]
    excess: Doubles = predictions - np.diagonal(predictions)
    return excess


def _consistent(costs: Table, excess: Doubles) -> Doubles:
    """Zhou and Liu's weights: w[j] / w[i] = excess[i, j] / excess[j, i] for every pair."""
    weights, queue = np.zeros(len(excess)), [0]
    weights[0] = 1.0
    with np.errstate(all="ignore"):
        for known in queue:
            linked = np.flatnonzero((weights == 0) & (excess[known] > 0) & (excess[:, known] > 0))
            ratios = excess[known, linked] / excess[linked, known]
            weights[linked] = np.maximum(weights[known] * ratios, 5e-324)
            queue.extend(linked.tolist())
        weights /= weights.max()
        crossed = excess * weights[:, np.newaxis]
        broken = ~np.isclose(crossed, crossed.T, rtol=_SAME, atol=0) | (excess < 0) | (weights == 0)
    np.fill_diagonal(broken, False)
    if broken.any():
        raise _messages.inconsistent(*(costs.classes[at] for at in np.argwhere(broken)[0]))
    return weights


def check_expressible(costs: Table, method: str | None) -> None:
    check_choice("method", method, ["mean", None])
    if len(costs.classes) == 2 or method == "mean":
        return
    right = np.array(right_actions(costs))
    for column, label in enumerate(costs.classes):
        layers = costs.layers(column)
        excess = np.delete(layers[:, right] - layers[:, [right[column]]], column, axis=1)
        if (np.abs(excess - (one := excess[:, [column - 1]])) > _SAME * np.abs(one)).any():
            raise _messages.uneven(label)
