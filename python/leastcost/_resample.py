"""Sampling rows in proportion to their weights or costs."""

from __future__ import annotations

from typing import Any

from . import _leastcost
from ._arrays import Indices, float_column
from ._encode import encode
from ._matrix import CostMatrix
from ._outcomes import Outcomes
from ._results import Rebalanced
from ._sample_size import Method, Plan, Strategy, sample_options
from ._stream import stream_state
from ._weights import class_counts, mistake_costs


def resample(
    weights: Any,
    *,
    method: Method = "rejection",
    size: int | None = None,
    rng: Any = None,
    max_weight: float | None = None,
    start: int = 0,
) -> Indices:
    """Sorted row numbers, drawn in proportion to `weights`, shape (n,).

    Parameters
    ----------
    method
        "rejection" keeps each row with probability `w / max_weight`. "multinomial" makes `size`
        independent draws. "systematic" gives each row its expected count, rounded down or up at
        random, and "deterministic" does so with no randomness. "without_replacement" makes `size`
        successive draws of different rows.
    size : int, optional
        The number of rows; n by default. Required without replacement, and refused for rejection.
    rng
        What `numpy.random.default_rng` takes. An integer gives the same rows on any machine.
    max_weight, start
        For rejection over the parts of a table: the whole's largest weight, and this part's first row.

    >>> resample([1, 0, 3], method="deterministic", size=4).tolist()
    [0, 2, 2, 2]
    """
    column = float_column(weights, "weights")
    size, max_weight, start = sample_options(method, size, max_weight, start, len(column))
    stream = (0, 0) if method == "deterministic" else stream_state(rng)
    return _leastcost.resample(column, method, size, stream, max_weight, start)


def rebalance(
    y: Any,
    costs: CostMatrix,
    *,
    strategy: Strategy = "under",
    deterministic: bool = False,
    base_threshold: float = 0.5,
    size: int | None = None,
    amounts: Any = None,
    rng: Any = None,
) -> Rebalanced:
    """A sample in which each row counts in proportion to the cost of a mistake on it.

    Parameters
    ----------
    strategy
        "under" drops rows, "over" repeats them, and "negatives" multiplies only the negatives by
        Elkan's factor. Each class gets its target to within one row.
    deterministic : bool
        Take evenly spaced rows of each class, not random ones.
    base_threshold : float
        The probability at which the learner cuts, for two classes.
    size : int, optional
        The total number of rows, in place of what the strategy gives.

    >>> rebalance([0, 0, 0, 0, 1], CostMatrix.binary(fp=1, fn=2), deterministic=True)
    Rebalanced(3 rows, rates {0: 0.5, 1: 1})
    """
    outcomes = Outcomes(encode, y, costs, amounts, None, "y")
    plan = Plan(outcomes, class_counts(outcomes), mistake_costs, strategy, base_threshold, size)
    stream = None if deterministic else stream_state(rng)
    return plan.result(_leastcost.rebalance(outcomes.classes, plan.targets, plan.weights, stream))
