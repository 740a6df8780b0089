"""Training weights from costs, and posteriors under other weights."""

import itertools
import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _messages
from .._costs.matrix import CostMatrix, table_of
from .._costs.roles import right_actions
from .._costs.table import Table
from .._decide.settings import DEFAULT_TOLERANCE
from .._errors import LeastCostError
from .._inputs.column_weights import ColumnWeights
from .._inputs.wiring import as_rows
from .._options import check_choice, open_probability
from .._training.weights import Approximation
from .._types import ByLabel, Doubles, Floats, Label, Named, Positions, Scores
from ._outcomes import CheckedOutcomes
from ._rows import (
    both_columns,
    cell,
    finite_costs,
    ordered_sum,
    posterior_checks,
    refuse_first,
    rounded_sum,
)

_ONES = itertools.repeat(1.0)


def class_weights(
    costs: CostMatrix, *, y: ArrayLike | None = None, method: Literal["mean", "consistent"] | None = None
) -> dict[Label, float]:
    """The twin of `leastcost.class_weights`."""
    check_choice("method", method, ["mean", "consistent", None])
    weights = mean_mistakes(table := table_of(costs))
    if method != "consistent":
        check_even(table, method)
    else:
        relative = _consistent(table)
        weights = relative * (weights.mean() / relative.mean())
    if y is not None:
        counts, weights = CheckedOutcomes(y, costs, None, None, "y").counts(), weights / weights.max()
        if not (total := (weights * counts).sum()):
            raise LeastCostError(_messages.UNWEIGHTED_ROWS)
        weights *= sum(counts) / total
    _messages.warn_of_unweighted([*itertools.compress(costs.classes, weights == 0)])
    return dict(zip(costs.classes, weights.tolist(), strict=True))


def negative_factor(threshold: float, *, base_threshold: float = 0.5) -> float:
    """The twin of `leastcost.negative_factor`."""
    odds = open_probability(threshold, "threshold") / (1 - float(threshold))
    return odds * (1 - open_probability(base_threshold, "base_threshold")) / float(base_threshold)


def _mistakes(values: Doubles, costs: Table) -> Doubles:
    """At [j, i], what predicting class i costs over the right prediction, for a row of class j."""
    right = right_actions(costs)
    return np.array([values[right, true] - values[action, true] for true, action in enumerate(right)])


def mean_mistakes(costs: Table) -> Doubles:
    mistakes = _mistakes(costs.values("a weight for each class"), costs)
    weights: Doubles = np.maximum(ordered_sum(mistakes) / (len(mistakes) - 1), 0.0)
    if weights.max() == 0:
        raise LeastCostError(_messages.FREE_MISTAKES)
    return weights


@np.errstate(all="ignore")
def _consistent(costs: Table) -> Doubles:
    """Outwards from the first class, each weight follows from one that is known. Then all pairs must fit."""
    mistakes, found, order = _mistakes(costs.constant, costs), {0: 1.0}, [0]
    for known in order:
        for other in range(len(mistakes)):
            if other not in found and min(mistakes[known, other], mistakes[other, known]) > 0:
                found[other] = max(found[known] * (mistakes[other, known] / mistakes[known, other]), 5e-324)
                order.append(other)
    weights: Doubles = np.array([found.get(at, 0.0) for at in range(len(mistakes))]) / max(found.values())
    for i, j in itertools.permutations(range(len(weights)), 2):
        one, other = mistakes[j, i] * weights[i], mistakes[i, j] * weights[j]
        if mistakes[j, i] < 0 or not weights[j] or not math.isclose(one, other, rel_tol=1e-9):
            raise _messages.inconsistent(costs.classes[i], costs.classes[j])
    return weights


def check_even(costs: Table, method: str | None) -> None:
    check_choice("method", method, ["mean", None])
    if method == "mean" or len(costs.classes) == 2:
        return
    parts = np.array([_mistakes(part, costs) for part in (costs.constant, *costs.factors())])
    for true, label in enumerate(costs.classes):
        if not np.allclose(np.delete(parts[:, true], true, axis=1), parts[:, true, [true - 1]], 1e-9, 0):
            raise _messages.uneven(label)


@np.errstate(all="ignore")
def row_mistakes(rows: CheckedOutcomes, classes: Positions | int) -> Doubles:
    """What a wrong prediction would cost each row over the right one, on average, if it had that class."""
    right = np.array(right_actions(rows.costs))
    own, excess = cell(rows.costs, right.take(classes), classes, rows.amounts), np.zeros(rows.rows)
    for action in right:
        excess += cell(rows.costs, action, classes, rows.amounts) - own
    return finite_costs(excess / (len(right) - 1))


def example_weights(
    y: ArrayLike,
    costs: CostMatrix,
    *,
    amounts: Named | None = None,
    sample_weight: ArrayLike | None = None,
    method: Approximation = None,
) -> Doubles:
    """The twin of `leastcost.example_weights`."""
    rows = CheckedOutcomes(y, costs, amounts, sample_weight, "y")
    mistakes = row_mistakes(rows, rows.classes)
    weights = np.maximum(mistakes, 0.0) / (mistakes.max(initial=0.0) or 1.0) * rows.weight
    if not weights.any():
        raise _messages.no_weight()
    check_even(rows.costs, method)
    if mistakes.min() < 0:
        _messages.warn_of_paying(int((mistakes < 0).sum()), rows.rows)
    else:
        unweighted = np.setdiff1d(rows.classes, rows.classes[mistakes > 0])
        _messages.warn_of_unweighted([costs.classes[at] for at in unweighted])
    return weights * (rows.total_weight() / rounded_sum(weights))


@np.errstate(all="ignore")
def _reweighted(posteriors: Floats, above: Iterable[float], below: Iterable[float]) -> Floats:
    ratios = [Fraction(top) / Fraction(bottom) for top, bottom in zip(above, below, strict=False)]
    sizes = [ratio.numerator.bit_length() - ratio.denominator.bit_length() for ratio in ratios if ratio]
    centre = Fraction(2) ** max((min(sizes) + max(sizes)) // 2, max(sizes) - 1000)
    weights = np.array([float(ratio / centre) for ratio in ratios])
    given = both_columns(posteriors, single=1)
    p = np.maximum(given, 0)
    total = ordered_sum(p * weights)
    refuse_first(
        [
            *posterior_checks(as_rows(posteriors), given, p, DEFAULT_TOLERANCE),
            (total == 0, _messages.vanished),
        ]
    )
    result: Floats = (p * weights / total[:, np.newaxis]).astype(posteriors.dtype)
    return result if posteriors.ndim == 2 else result[:, 1]


def reweight(
    posteriors: Scores, weights: ByLabel | ArrayLike, *, classes: Iterable[Label] | None = None
) -> Floats:
    """The twin of `leastcost.reweight`."""
    columns = ColumnWeights(posteriors, classes, weights)
    return _reweighted(columns.posteriors, columns.read(weights, "weights", zero_allowed=True), _ONES)


def unweight(
    posteriors: Scores, weights: ByLabel | ArrayLike, *, classes: Iterable[Label] | None = None
) -> Floats:
    """The twin of `leastcost.unweight`."""
    columns = ColumnWeights(posteriors, classes, weights)
    return _reweighted(columns.posteriors, _ONES, columns.read(weights, "weights", zero_allowed=False))


def adjust_priors(
    posteriors: Scores,
    *,
    old: ByLabel | ArrayLike,
    new: ByLabel | ArrayLike,
    classes: Iterable[Label] | None = None,
) -> Floats:
    """The twin of `leastcost.adjust_priors`."""
    columns = ColumnWeights(posteriors, classes, old, new)
    before, after = columns.priors(old, new)
    return _reweighted(columns.posteriors, after, before)
