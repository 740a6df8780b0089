"""Training weights from costs, and posteriors under other weights."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from . import _leastcost
from ._arrays import Doubles, Floats
from ._class_weights import by_label, raw_weights, warn_if_inexpressible, warn_of_row_weights
from ._column_weights import ColumnWeights
from ._encode import encode
from ._labels import Label
from ._matrix import CostMatrix
from ._outcomes import Outcomes
from ._roles import right_actions


def class_counts(outcomes: Outcomes) -> list[int]:
    return _leastcost.count_classes(outcomes.classes, len(outcomes.costs.classes))


def class_weights(
    costs: CostMatrix, *, y: Any = None, method: Literal["mean", "consistent"] = "mean"
) -> dict[Label, float]:
    """For each class, what a wrong prediction costs over the right one, averaged over the wrong ones.

    With `y`, the weights have a mean of 1 over its rows. `method="consistent"` is Zhou and Liu's
    rescaling, in which `w[i] / w[j]` is the cost of mistaking i for j over that of mistaking j for i.

    >>> class_weights(CostMatrix.binary(fp=2, fn=6), y=[0, 1])
    {0: 0.5, 1: 1.5}
    """
    weights = raw_weights(costs, method)
    return by_label(
        costs, weights, None if y is None else class_counts(Outcomes(encode, y, costs, None, None, "y"))
    )


def mistake_costs(outcomes: Outcomes) -> tuple[Doubles, int, list[float]]:
    """Each row's unscaled weight, the number of rows whose weight was negative, and each class's sum."""
    out = np.empty(outcomes.rows)
    negatives, sums = _leastcost.mistake_costs(outcomes.for_core(), right_actions(outcomes.costs), out)
    return out, negatives, sums


def example_weights(y: Any, costs: CostMatrix, *, amounts: Any = None, sample_weight: Any = None) -> Doubles:
    """Each row's cost of a mistake, times `sample_weight`, scaled to the total of that or to n.

    A row whose wrong prediction is the cheaper one gets 0, with a warning.

    >>> example_weights([0, 1], CostMatrix.binary(fp=2, fn=6)).tolist()
    [0.5, 1.5]
    """
    outcomes = Outcomes(encode, y, costs, amounts, sample_weight, "y")
    weights, negatives, sums = mistake_costs(outcomes)
    _leastcost.example_weights(outcomes.for_core(), weights)
    warn_if_inexpressible(costs, right_actions(costs))
    warn_of_row_weights(costs, negatives, class_counts(outcomes), sums)
    return weights


def _reweighted(posteriors: Floats, weights: Doubles) -> Floats:
    out = np.empty(posteriors.shape, dtype=posteriors.dtype)
    _leastcost.reweight(posteriors, weights.tolist(), out)
    return out


def reweight(posteriors: Any, weights: Any, *, classes: Iterable[Label] | None = None) -> Floats:
    """`p[j] * w[j]`, renormalised: the posteriors of a model trained with those class weights.

    `weights` are by label or in column order. 1-D posteriors are the second of two columns. The
    result has the shape of the input, and is float32 if that is.

    >>> reweight([[0.5, 0.5]], {0: 1, 1: 3}).tolist()
    [[0.25, 0.75]]
    """
    columns = ColumnWeights(posteriors, classes)
    return _reweighted(columns.posteriors, columns.forward(weights))


def unweight(posteriors: Any, weights: Any, *, classes: Iterable[Label] | None = None) -> Floats:
    """The inverse of `reweight`: true probabilities from a model trained with class weights or rates.

    >>> unweight([[0.25, 0.75]], {0: 1, 1: 3}).tolist()
    [[0.5, 0.5]]
    """
    columns = ColumnWeights(posteriors, classes)
    return _reweighted(columns.posteriors, columns.backward(weights))


def adjust_priors(posteriors: Any, *, old: Any, new: Any, classes: Iterable[Label] | None = None) -> Floats:
    """The posteriors for other class shares: `p[j] * new[j] / old[j]`, renormalised (Elkan, 2001).

    Shares or counts are by label or in column order. With two classes, one number is the second's share.

    >>> adjust_priors([0.8], old=0.5, new=0.1).round(4).tolist()
    [0.3077]
    """
    columns = ColumnWeights(posteriors, classes)
    return _reweighted(columns.posteriors, columns.between(old, new))
