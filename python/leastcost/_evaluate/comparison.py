"""Whether one set of decisions is really cheaper than another."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._costs.matrix import CostMatrix
from .._errors import RowError
from .._inputs.arrays import double_column
from .._options import open_probability
from .._types import Doubles, Indices, Label, Named, Positions
from .intervals import Jumps, deviations_of, margins
from .metrics import costs_of, exact_sum
from .outcomes import Outcomes

# Chances from counts say less than a model does about which of the large jumps are likely.
_TRUST = 0.4
# The size of the jumps is measured on about so many cells.
_MOST_CELLS = 1 << 18


@dataclass(frozen=True, repr=False)
class Comparison:
    """Two sets of decisions on the same rows, from `compare`.

    Attributes
    ----------
    difference : float
        The mean cost of a less that of b. Below 0, a is the cheaper.
    low, high : float
        The ends of its interval.
    confidence : float
        That interval's level.
    total : float
        The cost of a less that of b, over all the rows.
    swaps : dict
        For each pair of different actions, a's and b's: its rows, and their part of `total`.

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.compare([0, 1] * 50, 1, 0, lc.CostMatrix.binary(fp=1, fn=5)).swaps
    {(1, 0): (100, -200.0)}
    """

    difference: float
    low: float
    high: float
    confidence: float
    # Stored pickles may lack these.
    total: float = None  # type: ignore[assignment]
    swaps: dict[tuple[Label, Label], tuple[int, float]] = field(default=None, hash=False)  # type: ignore[arg-type]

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
    chance_seen: ArrayLike | None = None,
) -> Comparison:
    """Whether one set of decisions is really cheaper: the mean difference on the same rows, with an interval.

    The rows must be independent. The interval allows for dear outcomes that the rows on which the two differ
    could have had, so it need not be even about the mean.

    Parameters
    ----------
    y_true : array of shape (n,)
        Each row's true class.
    pred_a, pred_b : arrays of shape (n,), or labels
        Each row's action, or one action for all.
    costs : CostMatrix
    confidence : float
        The interval's level.
    amounts : mapping or frame, optional
        For each amount in the costs, one number or an array of shape (n,).
    sample_weight : array of shape (n,), optional
        How much each row counts.
    ignore : label, optional
        Rows with this `y_true`, such as padding, are left out.
    chance_seen : array of shape (n,), optional
        Each row's chance that its outcome would be seen. Labels may then be missing, and a row that was seen
        counts 1 / chance (Horvitz and Thompson, 1952). It must be above 0 where the decisions differ.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.compare([0, 1] * 50, [1, 1] * 50, [0, 0] * 50, lc.CostMatrix.binary(fp=1, fn=5))
    Comparison(a - b = -2 per row, 95% interval ...: a is cheaper)
    """
    outcomes = Outcomes(
        y_true, costs, amounts, sample_weight, ignore=ignore, may_miss=chance_seen is not None
    )
    return comparison(outcomes, (pred_a, pred_b), confidence, chance_seen, costs_of)


@np.errstate(all="ignore")
def comparison(
    outcomes: Outcomes,
    decisions: tuple[Any, Any],
    confidence: float,
    chance_seen: Any,
    cost: Callable[[Any, Indices, Positions, Positions], Doubles],
) -> Comparison:
    """`cost` is as `costs_of`."""
    from statistics import NormalDist  # Slow to import, and only needed here.

    confidence, labels, count = (
        open_probability(confidence, "confidence"),
        outcomes.costs.actions,
        len(outcomes.costs.classes),
    )
    a, b = outcomes.decisions(decisions[0], "pred_a"), outcomes.decisions(decisions[1], "pred_b")
    outcomes.check()
    outcomes.check_comparable()
    weights = np.ones(outcomes.rows) if outcomes.weights is None else outcomes.weights
    rows = np.flatnonzero((a != b) & (weights > 0))
    a, b, truth, weight = a[rows], b[rows], outcomes.classes[rows], weights.sum()
    is_seen, chances = ~outcomes.missing[rows], _chances(outcomes, chance_seen, rows)
    differences = np.zeros(outcomes.rows)
    differences[rows] = is_seen / chances * (cost(outcomes, rows, a, truth) - cost(outcomes, rows, b, truth))
    total = exact_sum((money := weights[rows] * differences[rows]).tolist())

    pairs, kinds = np.unique(a * np.intp(len(labels)) + b, return_inverse=True)
    sums = np.bincount(kinds).tolist(), np.bincount(kinds, money).tolist()
    swaps = {
        (labels[pair // len(labels)], labels[pair % len(labels)]): (size, own)
        for pair, size, own in zip(pairs.tolist(), *sums, strict=True)
    }

    some = np.arange(0, len(rows), len(rows) * count // _MOST_CELLS | 1)
    present, groups = np.unique(kinds[some], return_inverse=True)
    seen = (
        np.bincount(groups * count + truth[some], is_seen[some], len(present) * count).reshape(-1, count)
        + 1 / count
    )
    could = [
        cost(outcomes, rows[some], a[some], each := np.full(len(groups), at, np.uint16))
        - cost(outcomes, rows[some], b[some], each)
        for at in range(count)
    ]
    # Going unseen is one more outcome, which counts 0.
    shares = (seen / seen.sum(axis=1, keepdims=True)).T[:, groups] * chances[some]
    jumps = Jumps.of(
        np.vstack([could, np.zeros(len(groups))]), np.vstack([shares, 1 - chances[some]]), truth[some]
    )
    spread, scales = -NormalDist().inv_cdf((1 - confidence) / 2), (weights[rows] / weight / chances)[some]
    below, above = margins(deviations_of(differences, weights), jumps, scales, groups, spread, trust=_TRUST)
    mean = total / exact_sum([weight])
    return Comparison(mean, mean - below, mean + above, confidence, total, swaps)


def _chances(outcomes: Outcomes, chance_seen: Any, rows: Indices) -> Doubles:
    """Those of the `rows` on which the decisions differ."""
    if chance_seen is None:
        return np.ones(len(rows))
    given = (
        np.full(outcomes.alignment.shape or outcomes.rows, chance_seen)
        if np.isscalar(chance_seen)
        else chance_seen
    )
    chances, differs = double_column(given, "chance_seen", outcomes.alignment), np.zeros(outcomes.rows, bool)
    differs[rows] = True
    faults = {
        "A chance is from 0 to 1.": ~((chances >= 0) & (chances <= 1)),
        "The decisions differ there, so nothing shows what the difference costs. Let a few such rows "
        "through at random, or compare on other rows.": differs & (chances == 0),
        "Yet its label is missing. Give the real chance, or leave out rows whose outcome is still to "
        "come.": differs & outcomes.missing & (chances == 1),
    }
    for fault, is_bad in faults.items():
        for row in np.flatnonzero(is_bad)[:1].tolist():
            raise RowError._at(row, f"of chance_seen is {chances[row]:g}. {fault}")
    return chances[rows]
