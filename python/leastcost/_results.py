"""What the functions that return several values return."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Doubles, Indices
from ._errors import LeastCostError
from ._labels import Label

if TYPE_CHECKING:
    from ._policy import Policy


@dataclass(frozen=True, eq=False, repr=False)
class Rebalanced:
    """A sample from `rebalance`. `indices` are its row numbers, sorted, with repeats."""

    __module__ = "leastcost"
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


@dataclass(frozen=True, repr=False)
class BestThreshold:
    """Take the positive action where `scores >= threshold`; the mean cost is then `cost`."""

    __module__ = "leastcost"
    threshold: float
    cost: float

    def __repr__(self) -> str:
        who = "nobody" if self.threshold == np.inf else f"scores >= {self.threshold:.6g}"
        return f"BestThreshold({who}, mean cost {self.cost:.6g})"


@dataclass(frozen=True, eq=False, repr=False)
class CostCurve:
    """The corners of a cost curve, from left to right, and the best threshold between each two."""

    __module__ = "leastcost"
    probability_cost: Doubles
    expected_cost: Doubles
    thresholds: Doubles

    @property
    def area(self) -> float:
        """The area under the curve: 0 for perfect scores, and 0.25 for useless ones."""
        heights = (self.expected_cost[1:] + self.expected_cost[:-1]) / 2
        return float(np.sum(heights * np.diff(self.probability_cost)))

    def __repr__(self) -> str:
        return f"CostCurve({len(self.thresholds)} segments, area {self.area:.4g})"


@dataclass(frozen=True, repr=False)
class Comparison:
    """The mean cost of a less that of b, and its confidence interval. Below 0, a is the cheaper."""

    __module__ = "leastcost"
    difference: float
    low: float
    high: float
    confidence: float

    def __repr__(self) -> str:
        verdict = (
            "a is cheaper" if self.high < 0 else "b is cheaper" if self.low > 0 else "no clear difference"
        )
        return (
            f"Comparison(a - b = {self.difference:.4g} per row, "
            f"{100 * self.confidence:g}% interval {self.low:.4g} to {self.high:.4g}: {verdict})"
        )


@dataclass(frozen=True, repr=False)
class Sensitivity:
    """The share of decisions that other costs would flip, and the mean cost of not flipping them."""

    __module__ = "leastcost"
    flipped: float
    regret: float

    def __repr__(self) -> str:
        return f"Sensitivity({self.flipped:.2%} of decisions flip, regret {self.regret:.4g} per row)"


@dataclass(frozen=True, eq=False, repr=False)
class Allocation:
    """The outcome of `allocate`.

    `decisions` are the action labels. `prices` holds what one more place on each limited action would
    save. `policy` has those prices added to its costs, and differs from `decisions` on `tied` rows.
    """

    __module__ = "leastcost"
    decisions: NDArray[Any]
    prices: dict[Label, float]
    policy: Policy
    tied: int

    def __repr__(self) -> str:
        prices = ", ".join(f"{action!r}: {price:.4g}" for action, price in self.prices.items())
        return f"Allocation({len(self.decisions):,} rows, prices {{{prices}}}, {self.tied:,} tied)"
