"""A sample in proportion to the costs, with a set number of rows from each class."""

import copy
import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from .. import _leastcost, _messages
from .._costs.matrix import CostMatrix
from .._costs.roles import positive_class
from .._errors import LeastCostError
from .._evaluate.outcomes import Outcomes
from .._inputs.seeds import bit_generator
from .._options import check_choice, open_probability, whole_number
from .._types import Doubles, Indices, Label, Named, Seed
from .resample import check_fits
from .weights import Approximation, check_expressible, class_counts, mistake_costs, raw_weights

Strategy: TypeAlias = Literal["under", "over", "negatives"]


@dataclass(frozen=True, eq=False, repr=False)
class Rebalanced:
    """A sample, from `rebalance`.

    Attributes
    ----------
    indices : array of shape (size,)
        Its row numbers, sorted, with repeats.

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.rebalance([0, 0, 1], lc.CostMatrix.binary(fp=1, fn=2), strategy="over", rng=0).indices.tolist()
    [0, 1, 2, 2]
    """

    indices: Indices
    _rates: dict[Label, float] | None

    @property
    def rates(self) -> dict[Label, float]:
        """For each class present, its rows in the sample over its rows before. `unweight` takes this."""
        if self._rates is None:
            raise LeastCostError(
                "a sample drawn with amounts has no rates, because no factor for each class undoes it. "
                "For true probabilities, fit on all rows and decide with Policy."
            )
        return dict(self._rates)

    def __repr__(self) -> str:
        rates = ", ".join(f"{label!r}: {rate:.4g}" for label, rate in (self._rates or {}).items())
        return f"Rebalanced({len(self.indices):,} rows{f', rates {{{rates}}}' if rates else ''})"


def rebalance(
    y: ArrayLike,
    costs: CostMatrix,
    *,
    strategy: Strategy = "under",
    deterministic: bool = False,
    base_threshold: float = 0.5,
    size: int | None = None,
    amounts: Named | None = None,
    rng: Seed = None,
    method: Approximation = None,
) -> Rebalanced:
    """A training sample in which each row counts in proportion to the cost of a mistake on it (Elkan, 2001).

    Parameters
    ----------
    y : array of shape (n,)
        Each row's true class.
    costs : CostMatrix
    strategy : "under", "over" or "negatives"
        Drop rows, repeat them, or multiply only the negatives by `negative_factor`. Each class gets its
        target to within one row.
    deterministic : bool
        Take evenly spaced rows of each class, not random ones.
    base_threshold : float
        The probability at which the learner cuts, for two classes.
    size : int, optional
        The total number of rows, in place of what the strategy gives.
    amounts : mapping or frame, optional
        For each amount in the costs, one number or an array of shape (n,).
    rng : int or generator, optional
        What `numpy.random.default_rng` takes. An integer gives the same rows on any machine.
    method : "mean", optional
        Accepts the mean, where mistakes on one class cost different amounts. That is otherwise refused.

    Returns
    -------
    Rebalanced

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.rebalance([0, 0, 0, 0, 1], lc.CostMatrix.binary(fp=1, fn=2), deterministic=True)
    Rebalanced(3 rows, rates {0: 0.5, 1: 1})
    """
    outcomes = Outcomes(y, costs, amounts, None, "y")
    counts, by_row = class_counts(outcomes), bool(costs.amounts)
    check_choice("strategy", strategy, get_args(Strategy))
    check_expressible(outcomes.costs, method)
    # By class, a factor that moves the learner's own cut to one half.
    tilt = np.ones(len(counts))
    if (base := open_probability(base_threshold, "base_threshold")) != 0.5:
        tilt[1 - positive_class(outcomes.costs, "base_threshold")] = (1 - base) / base
    # With a size, only proportions matter, and those of "under" cannot overflow.
    scale = "under" if strategy == "over" and size is not None else strategy
    with np.errstate(over="ignore", invalid="ignore"):
        expected, weights = (
            _by_row(outcomes, scale, tilt) if by_row else (_by_class(outcomes, counts, scale, tilt), None)
        )
    targets = (
        _rounded(expected, strategy if by_row else None) if size is None else _apportioned(expected, size)
    )

    present = [at for at, count in enumerate(counts) if count]
    lost = [costs.classes[at] for at in present if not targets[at]]
    most = max(10 * outcomes.rows, 0 if by_row else 10**6)
    _messages.check_sample(lost, sum(targets), outcomes.rows, sized=size is not None, most=most)
    stream = None if deterministic else bit_generator(rng).state["state"]
    rates = None if by_row else {costs.classes[at]: targets[at] / counts[at] for at in present}
    return Rebalanced(_leastcost.rebalance(outcomes.classes, targets, weights, stream), rates)


def _by_class(outcomes: Outcomes, counts: list[int], strategy: str, tilt: Doubles) -> Doubles:
    """Each class's rows in the sample, before rounding."""
    weights = raw_weights(outcomes.costs, "mean") * tilt
    present = np.where(counts, weights, 0.0)
    if not present.any():
        raise _messages.no_weight()
    unit = _unit(present, strategy)
    if strategy == "negatives" and not (
        unit := weights[positive_class(outcomes.costs, "strategy='negatives'")]
    ):
        raise LeastCostError(_messages.FREE_MISSES)
    return np.multiply(counts, present / unit)


def _by_row(outcomes: Outcomes, strategy: str, tilt: Doubles) -> tuple[Doubles, Doubles]:
    """The same where the costs have amounts, and each row's weight within its class."""
    mistakes = mistake_costs(outcomes)
    weights, sums = mistakes.weights, mistakes.sums
    if strategy == "negatives":
        # Elkan's factor, row by row: a negative counts by its own ratio of the two mistakes.
        positive, as_positives = positive_class(outcomes.costs, "strategy='negatives'"), copy.copy(outcomes)
        as_positives.classes = np.full_like(outcomes.classes, positive)
        misses, is_negative = mistake_costs(as_positives).weights, outcomes.classes != positive
        if (endless := np.flatnonzero(is_negative & (misses == 0) & (weights > 0))).size:
            raise _messages.endless_factor(int(endless[0]))
        weights = np.where(is_negative, weights / np.where(misses > 0, misses, 1.0), 1.0)
        sums = np.bincount(outcomes.classes, weights, minlength=2).tolist()
    if not weights.any():
        raise _messages.no_weight()
    if mistakes.paying:
        _messages.warn_of_paying(mistakes.paying, outcomes.rows)
    tilted = weights if (tilt == 1).all() else weights * tilt[outcomes.classes]
    return np.array(sums) * tilt / (1.0 if strategy == "negatives" else _unit(tilted, strategy)), weights


def _unit(weights: Doubles, strategy: str) -> float:
    """The weight of a row that appears once."""
    return float(weights.min(where=weights > 0, initial=math.inf) if strategy == "over" else weights.max())


def _rounded(expected: Doubles, towards: str | None) -> list[int]:
    """Rows with weights of their own round one way, so that "under" repeats none and "over" drops none."""
    check_fits(float(expected.sum()))
    if towards == "over":
        return [math.ceil(count - 1e-6) for count in expected]
    return [math.floor(count + (1e-6 if towards == "under" else 0.5)) for count in expected]


def _apportioned(expected: Doubles, size: int) -> list[int]:
    """Whole numbers that sum to `size`, each within 1 of its share."""
    check_fits(whole_number(size, "size"))
    running = np.cumsum(expected)
    if not np.isfinite(running[-1]):
        raise LeastCostError(_messages.WEIGHTS_OVERFLOW)
    return [int(count) for count in np.diff(np.floor(running / running[-1] * size + 0.5), prepend=0)]
