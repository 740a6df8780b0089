"""Training weights from costs, and posteriors under other weights."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from .. import _faults
from .._arrays import Doubles, Floats
from .._class_weights import by_label, raw_weights, warn_if_inexpressible, warn_of_row_weights
from .._column_weights import ColumnWeights
from .._labels import Label
from .._matrix import CostMatrix
from .._outcomes import Outcomes, exact_sum
from .._roles import right_actions
from .._rule import DEFAULT_TOLERANCE
from ._outcomes import CheckedOutcomes
from ._rows import both_columns, cell, finite_costs, ordered_sum, posterior_checks, refuse_first


def class_weights(
    costs: CostMatrix, *, y: Any = None, method: Literal["mean", "consistent"] = "mean"
) -> dict[Label, float]:
    """The twin of `leastcost.class_weights`."""
    weights = raw_weights(costs, method)
    return by_label(
        costs, weights, None if y is None else CheckedOutcomes(y, costs, None, None, "y").counts()
    )


@np.errstate(all="ignore")
def mistake_costs(rows: Outcomes) -> tuple[Doubles, int, list[float]]:
    right = np.array(right_actions(rows.costs))
    own, excess = cell(rows.costs, right[rows.classes], rows.classes, rows.amounts), np.zeros(rows.rows)
    for action in right:
        excess += cell(rows.costs, action, rows.classes, rows.amounts) - own
    excess = finite_costs(excess / (len(right) - 1))
    weights = np.maximum(excess, 0.0)
    return weights, int((excess < 0).sum()), np.bincount(rows.classes, weights, minlength=len(right)).tolist()


def example_weights(y: Any, costs: CostMatrix, *, amounts: Any = None, sample_weight: Any = None) -> Doubles:
    """The twin of `leastcost.example_weights`."""
    rows = CheckedOutcomes(y, costs, amounts, sample_weight, "y")
    weights, negatives, sums = mistake_costs(rows)
    weights = weights / (weights.max(initial=0.0) or 1.0) * rows.weight
    if not weights.any():
        raise _faults.no_weight()
    warn_if_inexpressible(costs, right_actions(costs))
    warn_of_row_weights(costs, negatives, rows.counts(), sums)
    return weights * (rows.total_weight() / exact_sum(weights))


@np.errstate(all="ignore")
def _reweighted(posteriors: Floats, weights: Doubles) -> Floats:
    given = both_columns(posteriors, single=1)
    p = np.maximum(given, 0)
    total = ordered_sum(p * weights)
    refuse_first([*posterior_checks(given, p, DEFAULT_TOLERANCE), (total == 0, _faults.vanished)])
    result: Floats = (p * weights / total[:, np.newaxis]).astype(posteriors.dtype)
    return result if posteriors.ndim == 2 else result[:, 1]


def reweight(posteriors: Any, weights: Any, *, classes: Iterable[Label] | None = None) -> Floats:
    """The twin of `leastcost.reweight`."""
    columns = ColumnWeights(posteriors, classes)
    return _reweighted(columns.posteriors, columns.forward(weights))


def unweight(posteriors: Any, weights: Any, *, classes: Iterable[Label] | None = None) -> Floats:
    """The twin of `leastcost.unweight`."""
    columns = ColumnWeights(posteriors, classes)
    return _reweighted(columns.posteriors, columns.backward(weights))


def adjust_priors(posteriors: Any, *, old: Any, new: Any, classes: Iterable[Label] | None = None) -> Floats:
    """The twin of `leastcost.adjust_priors`."""
    columns = ColumnWeights(posteriors, classes)
    return _reweighted(columns.posteriors, columns.between(old, new))
