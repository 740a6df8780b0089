"""One weight for each class, from costs that are the same for every row."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ._arrays import Doubles, open_probability
from ._errors import LeastCostError, check_choice, listed, warn
from ._labels import Label
from ._matrix import CostMatrix, require_matrix
from ._roles import right_actions

_SAME = 1e-9


def negative_factor(threshold: float, *, base_threshold: float = 0.5) -> float:
    """By what to multiply the negatives, for a learner that cuts at `base_threshold` to cut at `threshold`.

    This is Elkan's (2001) first theorem: `p* / (1 - p*) * (1 - p0) / p0`.

    >>> round(negative_factor(CostMatrix.binary(fp=1, fn=5).threshold()), 12)
    0.2
    """
    target, base = (
        open_probability(threshold, "threshold"),
        open_probability(base_threshold, "base_threshold"),
    )
    return target / (1 - target) * (1 - base) / base


def _mistakes(layers: Doubles, right: Sequence[int]) -> Doubles:
    """At [..., i, j], what predicting class i costs over the right prediction for a row of class j."""
    predictions = layers[..., right, :]
    excess: Doubles = predictions - np.diagonal(predictions, axis1=-2, axis2=-1)[..., np.newaxis, :]
    return excess


def warn_if_inexpressible(costs: CostMatrix, right: Sequence[int]) -> None:
    count = len(right)
    if count == 2:
        return
    excess = _mistakes(costs._cells.layers(), right)
    next_mistake = excess[:, np.roll(np.arange(count), 1), np.arange(count)][:, np.newaxis]
    uneven = (np.abs(excess - next_mistake) > _SAME * np.abs(next_mistake)).any(axis=0) & ~np.eye(
        count, dtype=bool
    )
    if uneven.any():
        label = costs.classes[int(uneven.any(axis=0).argmax())]
        warn(
            f"weights cannot express this matrix: mistakes on class {label!r} cost different amounts, and "
            "a weight can only carry their mean. "
            "For the least cost, fit without weights and decide with Policy."
        )


def warn_of_vanishing(labels: Sequence[Label], cause: str) -> None:
    if labels:
        warn(
            f"the classes {listed(labels)} vanish from training, because {cause}. "
            "Check the costs, or decide with Policy."
        )


def raw_weights(costs: CostMatrix, method: str) -> Doubles:
    check_choice("method", method, ["mean", "consistent"])
    values, right = require_matrix(costs)._constant("a weight for each class"), right_actions(costs)
    excess = _mistakes(values, right)
    weights: Doubles = np.maximum(np.cumsum(excess, axis=0)[-1] / (len(right) - 1), 0.0)
    if not weights.any():
        raise LeastCostError(
            "no mistake costs more than the right prediction, so all weights are zero. "
            "If these are benefits, use CostMatrix.from_benefits."
        )
    if method == "consistent":
        relative = _consistent(costs, excess)
        scaled: Doubles = relative * (weights.mean() / relative.mean())
        return scaled
    warn_if_inexpressible(costs, right)
    return weights


def _consistent(costs: CostMatrix, excess: Doubles) -> Doubles:
    """Zhou and Liu's weights: w[j] / w[i] = excess[i, j] / excess[j, i] for every pair."""
    weights, queue = np.zeros(len(excess)), [0]
    weights[0] = 1.0
    with np.errstate(all="ignore"):
        for known in queue:
            linked = np.flatnonzero((weights == 0) & (excess[known] > 0) & (excess[:, known] > 0))
            weights[linked] = np.maximum(
                weights[known] * (excess[known, linked] / excess[linked, known]), 5e-324
            )
            queue.extend(linked.tolist())
        weights /= weights.max()
        crossed = excess * weights[:, np.newaxis]
        broken = ~np.isclose(crossed, crossed.T, rtol=_SAME, atol=0) | (excess < 0) | (weights == 0)
    np.fill_diagonal(broken, False)
    if broken.any():
        first, second = (costs.classes[at] for at in np.argwhere(broken)[0])
        raise LeastCostError(
            f"no consistent weights exist: the costs of confusing {first!r} and {second!r} do not fit "
            "those of the other pairs. Use method='mean', or decide with Policy."
        )
    return weights


def by_label(costs: CostMatrix, weights: Doubles, counts: Sequence[int] | None) -> dict[Label, float]:
    """The weights; given the rows in each class, scaled to a mean of 1 over those."""
    if counts is not None:
        weights = weights / weights.max()
        total = float(np.sum(weights * np.array(counts)))
        if total == 0:
            raise LeastCostError("y has no rows of a class with any weight, so no mean of 1 can be reached.")
        weights = weights * (sum(counts) / total)
    unweighted = [label for label, weight in zip(costs.classes, weights, strict=True) if weight == 0]
    warn_of_vanishing(unweighted, "a mistake on them costs no more than the right prediction")
    return dict(zip(costs.classes, weights.tolist(), strict=True))


def warn_of_row_weights(
    costs: CostMatrix, negatives: int, counts: Sequence[int], sums: Sequence[float]
) -> None:
    """One warning at most, for rows that get weight 0 from their costs."""
    if negatives:
        warn(
            f"{negatives:,} of {sum(counts):,} rows get weight 0, because a wrong prediction is cheaper than "
            "the right one for them. If that is not meant, check the costs and the amounts."
        )
    else:
        unweighted = [
            label
            for label, count, total in zip(costs.classes, counts, sums, strict=True)
            if count and not total
        ]
        warn_of_vanishing(unweighted, "a mistake on them costs no more than the right prediction")
