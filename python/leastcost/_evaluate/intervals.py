"""The interval of a mean cost, where a sample may hold few of the dear outcomes, or none.

It is a score interval. If the true mean is above the sample's by d, the variance is greater too, by d times
the size of the jumps that make up the difference; and so below. A large sample shows that size by its own
skew. A small one takes it from the jumps that its rows could have made, away from their likeliest outcomes.
"""

import math
from typing import NamedTuple

import numpy as np

from .._types import Doubles, Indices, Positions

# The jumps that could have come count as so many that did, beside the sample's own.
_UNSEEN = 6.0
# The side away from the skew shrinks by just this share of what the formula says, which covered better.
_SHRINKING = 0.5


class Jumps(NamedTuple):
    """Each is of shape (2, n), for down and up: a jump's expected size and square, and the one that came."""

    size: Doubles
    square: Doubles
    came: Doubles

    @classmethod
    def of(cls, outcomes: Doubles, chances: Doubles, truth: Positions) -> "Jumps":
        """From each row's cost on every class and the chances of those, both of shape (k, n)."""
        rows = np.arange(len(truth))
        jumps, chances = outcomes - outcomes[chances.argmax(axis=0), rows], chances + 1e-12
        sides = []
        for side in (np.maximum(-jumps, 0), np.maximum(jumps, 0)):
            weighted = chances * side
            sides.append([weighted.sum(axis=0), np.einsum("kn,kn->n", weighted, side), side[truth, rows]])
        return cls._make(np.swapaxes(sides, 0, 1))


@np.errstate(all="ignore")
def margins(
    deviations: Doubles,
    jumps: Jumps,
    scales: Doubles,
    groups: Indices | Positions,
    spread: float,
    *,
    trust: float,
) -> tuple[float, float]:
    """How far the interval reaches below and above a sum of independent terms with these `deviations`.

    `scales` takes each row's jumps to those terms. Rows in one of the `groups` are taken to jump alike.
    The jumps that came may be smaller than their chances imply; `trust` is the share of that lack which is
    added to the variance.
    """
    unit = float(np.abs(deviations).max(initial=0) or (scales * np.sqrt(jumps.square)).max(initial=0) or 1)
    deviations, scales = deviations / unit, scales / unit
    variance, skew, found = deviations @ deviations, deviations**2 @ deviations, []
    for side, (size, square, came) in zip((-1, 1), zip(*jumps, strict=True), strict=True):
        jump = np.nan_to_num(np.bincount(groups, square * scales**2) / np.bincount(groups, size * scales))
        share = np.bincount(groups, (size > 0) * 1.0) * jump**2
        typical = share @ jump / share.sum() if share.any() else 0.0
        growth = (side * skew + _UNSEEN * typical**3) / ((variance + _UNSEEN * typical**2) or 1)
        lean = spread**2 / 2 * growth * (_SHRINKING if growth < 0 else 1)
        lacking = max(jump[groups] @ (came * scales) - np.sum((came * scales) ** 2), 0) * trust
        found.append(unit * float(lean + math.sqrt(lean**2 + spread**2 * (variance + lacking))))
    return found[0], found[1]


def deviations_of(values: Doubles, weights: Doubles) -> Doubles:
    """Of the terms of a weighted mean. Weights say how much a row matters, not how often it was seen."""
    shares, counted = weights / weights.sum(), np.count_nonzero(weights)
    return np.asarray(shares * (values - shares @ values) * math.sqrt(counted / (counted - 1)))
