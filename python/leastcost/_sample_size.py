"""How many rows a sample has: the checks on `resample`'s options, and `rebalance`'s targets."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from . import _faults
from ._arrays import Doubles, Indices, open_probability, real_number, whole_number
from ._class_weights import raw_weights, warn_if_inexpressible, warn_of_row_weights, warn_of_vanishing
from ._errors import LeastCostError, RowError, check_choice, warn
from ._outcomes import Outcomes
from ._results import Rebalanced
from ._roles import positive_class, right_actions

Method: TypeAlias = Literal["rejection", "multinomial", "systematic", "deterministic", "without_replacement"]
Strategy: TypeAlias = Literal["under", "over", "negatives"]
# Gives each row's unscaled weight, how many were negative, and the sum for each class.
MistakeCosts: TypeAlias = Callable[[Outcomes], tuple[Doubles, int, Sequence[float]]]

MAX_SIZE = 2**32 - 1


def check_fits(size: float) -> None:
    if not size <= MAX_SIZE:
        raise LeastCostError(
            f"the sample would have {min(size, 1e308):.3g} rows, too many for memory; the limit is "
            f"{MAX_SIZE:,}. Ask for fewer with size=."
        )
    # The system may grant memory that it does not have, and kill the process once that is used.
    if size > 2**25 and 8 * size > _available_bytes():
        raise _faults.memory(int(8 * size))


def _available_bytes() -> float:
    def read(path: str) -> list[str]:
        try:
            with open(path, encoding="ascii") as file:
                return file.read().split()
        except OSError:
            return []

    words = read("/proc/meminfo")
    free = [
        1024 * int(words[at + 1]) for at, word in enumerate(words) if word in ("MemAvailable:", "SwapFree:")
    ]
    container = [int(word) for word in read("/sys/fs/cgroup/memory.max") if word.isdecimal()]
    return min([sum(free) or math.inf, *container])


def sample_options(
    method: str, size: Any, max_weight: Any, start: Any, rows: int
) -> tuple[int, float | None, int]:
    """The checked size, maximum weight and start."""
    check_choice("method", method, get_args(Method))
    start = whole_number(start, "start")
    if method != "rejection":
        if max_weight is not None or start:
            raise LeastCostError(
                f"max_weight and start are for method='rejection', not {method!r}; leave them out."
            )
        if size is None and method == "without_replacement":
            raise LeastCostError("method='without_replacement' needs size=, the number of rows to draw.")
        size = rows if size is None else whole_number(size, "size")
        if method != "without_replacement" or size > MAX_SIZE:
            check_fits(size)
        return size, None, 0
    if size is not None:
        raise LeastCostError(
            "the size of a rejection sample follows from the weights. For an exact size, use "
            "method='systematic', 'multinomial' or 'without_replacement'."
        )
    if max_weight is None and start:
        raise LeastCostError(
            "start needs max_weight, the largest weight of the whole table, so that all parts agree."
        )
    if max_weight is not None and not 0 < (max_weight := real_number(max_weight, "max_weight")) < math.inf:
        raise LeastCostError(f"max_weight is {max_weight:g}; it must be positive and finite.")
    if start + rows >= 2**63:
        raise LeastCostError(f"start is {start}; row numbers must stay below 2**63.")
    return 0, max_weight, start


class Plan:
    """`targets` holds each class's rows in the sample; `weights`, with amounts, each row's weight."""

    def __init__(
        self,
        outcomes: Outcomes,
        counts: Sequence[int],
        mistake_costs: MistakeCosts,
        strategy: str,
        base_threshold: float,
        size: int | None,
    ) -> None:
        check_choice("strategy", strategy, get_args(Strategy))
        self._costs, self._counts = outcomes.costs, np.array(counts)
        self.weights: Doubles | None = None
        base = open_probability(base_threshold, "base_threshold")
        # By class, a factor that moves the learner's own cut to one half.
        tilt = np.ones(len(counts))
        if base != 0.5:
            tilt[1 - positive_class(self._costs, "base_threshold")] = (1 - base) / base
        with np.errstate(over="ignore", invalid="ignore"):
            if self._costs.amounts:
                expected = self._by_row(outcomes, mistake_costs, strategy, tilt, size is None)
            else:
                expected = self._by_class(strategy, tilt, size is None)
        self.targets = self._rounded(expected, strategy) if size is None else _apportioned(expected, size)
        present = zip(self._costs.classes, expected, self.targets, counts, strict=True)
        lost = [
            label
            for label, share, target, count in present
            if count and not target and (share or self.weights is None)
        ]
        warn_of_vanishing(lost, "their costs or their rows come to less than one row of the sample")
        if size is None:
            self._warn_of_size(outcomes.rows, sum(self.targets))

    def _by_class(self, strategy: str, tilt: Doubles, absolute: bool) -> Doubles:
        weights = raw_weights(self._costs, "mean") * tilt
        present = np.where(self._counts > 0, weights, 0.0)
        if not present.any():
            raise _faults.no_weight()
        unit = _unit(present, strategy if absolute else "under")
        if strategy == "negatives":
            unit = weights[positive_class(self._costs, "strategy='negatives'")]
            if unit == 0:
                raise LeastCostError(
                    "a missed positive costs nothing, so no number of negatives is enough. Check the costs."
                )
        expected: Doubles = self._counts * (present / unit)
        return expected

    def _by_row(
        self, outcomes: Outcomes, mistake_costs: MistakeCosts, strategy: str, tilt: Doubles, absolute: bool
    ) -> Doubles:
        weights, negatives, sums = mistake_costs(outcomes)
        if strategy == "negatives":
            # Elkan's factor, row by row: a negative counts by its own ratio of the two mistakes.
            positive = positive_class(self._costs, "strategy='negatives'")
            misses, is_negative = mistake_costs(outcomes.all_of(positive))[0], outcomes.classes != positive
            if (endless := np.flatnonzero(is_negative & (misses == 0) & (weights > 0))).size:
                raise RowError(
                    f"row {endless[0]} is a negative that would cost nothing to miss if it were positive, "
                    "so its factor is infinite. Use strategy='under' or 'over'.",
                    int(endless[0]),
                )
            weights = np.where(is_negative, weights / np.where(misses > 0, misses, 1.0), 1.0)
            sums = np.bincount(outcomes.classes, weights, minlength=2).tolist()
        if not weights.any():
            raise _faults.no_weight()
        warn_if_inexpressible(self._costs, right_actions(self._costs))
        warn_of_row_weights(self._costs, negatives, self._counts.tolist(), sums)
        self.weights = weights
        tilted = weights if (tilt == 1).all() else weights * tilt[outcomes.classes]
        unit = 1.0 if strategy == "negatives" else _unit(tilted, strategy if absolute else "under")
        expected: Doubles = np.array(sums) * tilt / unit
        return expected

    def _rounded(self, expected: Doubles, strategy: str) -> list[int]:
        check_fits(float(expected.sum()))
        if self.weights is None or strategy == "negatives":
            return [math.floor(count + 0.5) for count in expected]
        # Rounding the other way could repeat a row under "under", or drop one under "over".
        return [
            math.floor(count + 1e-6) if strategy == "under" else math.ceil(count - 1e-6) for count in expected
        ]

    def _warn_of_size(self, rows: int, size: int) -> None:
        extreme = (
            not rows / 20 <= size <= 10 * rows if self.weights is not None else size > max(10 * rows, 10**6)
        )
        if extreme:
            warn(
                f"rebalancing turns {rows:,} rows into {size:,}, because the weights are far apart. "
                "Set the total with size=, or train with example_weights."
            )

    def result(self, indices: Indices) -> Rebalanced:
        triples = zip(self._costs.classes, self.targets, self._counts.tolist(), strict=True)
        rates = {label: target / count for label, target, count in triples if count}
        return Rebalanced(indices, rates if self.weights is None else None)


def _unit(weights: Doubles, strategy: str) -> float:
    """The weight of a row that appears once."""
    return float(weights.min(where=weights > 0, initial=math.inf) if strategy == "over" else weights.max())


def _apportioned(expected: Doubles, size: int) -> list[int]:
    """Whole numbers that sum to `size`, each within 1 of its share."""
    check_fits(whole_number(size, "size"))
    running = np.cumsum(expected)
    if not np.isfinite(running[-1]):
        raise LeastCostError("the sum of the weights overflows. Scale the costs or the amounts down.")
    return [int(count) for count in np.diff(np.floor(running / running[-1] * size + 0.5), prepend=0)]
