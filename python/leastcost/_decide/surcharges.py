"""The least surcharge at which some labelled rows show a guarantee."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from .._errors import LeastCostError
from .._inputs.amounts import amounts_of_rows
from .._types import AmountValues, Doubles, Indices, Positions
from .binomial import fewest_rows, most_allowed
from .labelled import Labelled
from .policy import Policy
from .steering import Guarantee, Shown

_LARGEST_SURCHARGE = 1e299
# Surcharges that differ by this share count as the same.
_ROUNDING = 1e-9
# Each test in the sequence keeps so many times the rows of the one before.
_GROWTH = 1.015
# The share of the risk that enters the sequence at its main start. The rest enters at each doubling of rows.
_MAIN = 0.6
_CHUNK = 1 << 20


class Trial:
    """A policy that refuses bad rows, and a guarantee that it should keep on `rows`."""

    def __init__(self, policy: Policy, wanted: Guarantee, rows: Labelled, amounts: AmountValues) -> None:
        self.policy, self.wanted, self.rows, self.amounts = policy, wanted, rows, amounts
        self.shown, self.risk = Shown(wanted, policy._settings.table), 1 - wanted.confidence
        self.free = self.decisions(0.0)

    def decisions(self, surcharge: float) -> Positions:
        policy, one = self.policy, replace(self.wanted, surcharge=surcharge)
        if surcharge:
            policy = Policy._of(policy._settings.replace(guarantees=(*policy.guarantees, one)), is_kept=False)
        return policy._chosen(self.rows.posteriors, self.amounts)

    def _count(self, surcharge: float) -> tuple[int, int]:
        return self.shown.count(self.decisions(surcharge), self.rows.truth)

    def _leaving(self, rows: Indices) -> tuple[Doubles, Doubles]:
        """For rows that get the actions: the surcharge at which each leaves them, and its chance to be
        counted.
        """
        policy, actions, parts = self.policy, self.shown.actions, [np.empty((2, 0))]
        priced = policy._counting(policy._settings.priced).replace(allowed=policy.allowed)
        cells = self.shown.cells[np.ix_(actions, policy._settings.column_classes)].astype(np.float64)
        for start in range(0, len(rows), step := _CHUNK // max(self.shown.cells.shape) + 1):
            array = np.ascontiguousarray(self.rows.posteriors[some := rows[start : start + step]])
            amounts = priced._among(policy, amounts_of_rows(self.amounts, some))
            priced._expected_costs(array, amounts, costs := np.empty((len(some), len(self.shown.cells))))
            policy._probabilities(array, believed := np.empty((len(some), cells.shape[1])))
            own, chances = costs[:, actions], believed @ cells.T
            lead = np.delete(costs, actions, axis=1).min(axis=1, initial=np.inf, keepdims=True) - own
            with np.errstate(all="ignore"):
                leaving = np.where(lead >= 0, np.where(chances > 0, lead / chances, np.inf), 0)
            parts.append(
                np.array([leaving.max(axis=1), chances[np.arange(len(some)), leaving.argmax(axis=1)]])
            )
        leaving, chances = np.hstack(parts)
        return leaving, chances

    def by_order(self) -> float:
        """Where the share can only fall as the surcharge grows."""
        at_most, (count, whole) = self.wanted.at_most, self.shown.count(self.free, self.rows.truth)
        named = "other classes" if self.wanted.true_class is None else f"class {self.wanted.true_class!r}"
        if (allowed := most_allowed(whole, at_most, self.risk)) < 0:
            raise LeastCostError(
                f"y_true has {whole:,} rows of {named}, but {fewest_rows(at_most, self.risk):,} are needed "
                f"to show a share of at most {at_most:g} with confidence {self.wanted.confidence:g}. Label "
                "more rows, or ease at_most or confidence."
            )
        if count <= allowed:
            return 0.0
        leaving = self._leaving(np.flatnonzero(self.shown.cells[self.free, self.rows.truth]))[0]
        least = float(np.partition(leaving, -allowed - 1)[-allowed - 1])
        size = (
            float(np.abs(self.policy._settings.priced.constant[self.shown.cells]).max())
            or min(least, 1.0)
            or 1e-3
        )
        if (
            found := _least_that(lambda surcharge: self._count(surcharge)[0] <= allowed, least, size)
        ) is None:
            raise LeastCostError(
                f"no surcharge reaches the limit: {np.sum(leaving > _LARGEST_SURCHARGE):,} rows of {named} "
                f"get {self.wanted.action!r} with a probability of 0 for that class, or can get nothing "
                f"else, and only {allowed:,} may. Use a model that rules no class out, such as one that "
                "gives logits, or ease at_most."
            )
        return found

    def by_tests(self) -> float:
        """From strict to mild. A test that passes hands its risk on, and one that fails loses it (Wiens,
        2003).

        Neither the surcharges nor the starts depend on the labels.
        """
        count, risk, found = cache(self._count), 0.0, None
        surcharges, shares = self._sequence()
        for surcharge, share in zip(surcharges, shares, strict=True):
            if risk := risk + self.risk * share:
                wrong, whole = count(surcharge)
                passes = wrong <= most_allowed(whole, self.wanted.at_most, risk)
                risk, found = risk * passes, surcharge if passes else found
        if found is None:
            raise self._shortfall([count(one) for one in surcharges[:: -max(len(surcharges) // 30, 1)]])
        return found

    def _sequence(self) -> tuple[list[float], list[float]]:
        """With the share of the risk that enters at each. The main start is where the probabilities promise
        the strongest test.
        """
        leaving, chances = self._leaving(np.flatnonzero(np.isin(self.free, self.shown.actions)))
        order, at_most = np.argsort(-leaving, kind="stable"), self.wanted.at_most
        leaving, expected = np.append(leaving[order], 0.0), np.append(0.0, chances[order].cumsum())
        sizes = np.unique(len(order) / _GROWTH ** np.arange(math.log(len(order) + 1, _GROWTH)) // 1).astype(
            np.intp
        )
        # Rows that tie leave together.
        kept = np.unique(np.searchsorted(-leaving, -leaving[sizes[sizes < len(order)]]))
        kept = np.append(kept[(kept > 0) & (leaving[kept] < _LARGEST_SURCHARGE)], len(order))
        between = np.minimum(leaving[kept] + leaving[kept - 1], 4 * leaving[kept] + 1e-3) / 2
        surcharges = [*np.maximum(between, leaving[kept])[:-1].tolist(), 0.0]
        if self.wanted.among == "class":
            whole = np.full(len(kept), len(self.free))
            promise = -np.abs(expected[kept] - at_most * whole / 3)
        else:
            whole, promise = kept, (at_most * kept - expected[kept]) / np.sqrt(np.maximum(kept, 1))
        first = min(int(np.searchsorted(whole, 1.5 * fewest_rows(at_most, self.risk * _MAIN))), len(kept) - 1)
        doublings = np.arange(int(math.log2(max(kept[-1], 1) / max(kept[first], 1))) + 1)
        starts, shares = np.unique(np.searchsorted(kept, kept[-1] / 2.0**doublings)), np.zeros(len(kept))
        shares[starts] = (1 - _MAIN) / len(starts)
        # Probabilities that promise no test at all are too timid, and say only which rows are the surest.
        if self.wanted.among == "class" or promise[first:].max() > 0:
            shares[first + promise[first:].argmax()] += _MAIN
        else:
            np.add.at(shares, starts.take([len(starts) - 3, len(starts) - 2], mode="clip"), _MAIN / 2)
        return surcharges, shares.tolist()

    def _shortfall(self, counts: list[tuple[int, int]]) -> LeastCostError:
        at_most, rows = self.wanted.at_most, len(self.free)
        needs = [
            rows * fewest_rows(at_most, self.risk * _MAIN, (wrong + 1) / (whole + 1)) / whole
            for wrong, whole in counts
            if whole >= min(10, counts[0][1]) and wrong + 1 < at_most * (whole + 1)
        ]
        # Few rows with no mistake among them leave the share unknown.
        needs = needs or [
            rows * 4 * fewest_rows(at_most, self.risk * _MAIN) / whole
            for wrong, whole in counts
            if wrong < at_most * whole
        ]
        if needs:
            about = float(f"{max(min(needs), 1.5 * rows):.2g}")
            cure = f"About {about:,.0f} rows like these would; label more, or ease at_most or confidence."
        else:
            cure = (
                f"It is {counts[0][0]:,} of {counts[0][1]:,} rows now, and no surcharge brings it under the "
                "limit, so more rows are unlikely to help. Ease at_most, improve the model, or add an "
                "action that hands rows on."
            )
        return LeastCostError(f"these {rows:,} rows cannot show that {self.wanted}. {cure}")


def _least_that(complies: Callable[[float], bool], estimate: float, size: float) -> float | None:
    """The rule itself has the last word, since the estimate is rounded and its row ties there."""
    if estimate > _LARGEST_SURCHARGE:
        return None
    low, step = estimate * (1 - _ROUNDING / 2), 1e-13 * (estimate + size)
    low = 0.0 if low and complies(low) else low
    while not complies(high := estimate + step):
        low, step = high, 4 * step
        if step > _LARGEST_SURCHARGE:
            return None
    while high - low > _ROUNDING * max(high, 1e-3 * size):
        low, high = (low, middle) if complies(middle := (low + high) / 2) else (middle, high)
    return high


def check_kept(policy: Policy, rows: Labelled, amounts: AmountValues) -> None:
    """Refuses rows on which a guarantee clearly fails, as it does for another model's scores."""
    decisions = policy._chosen(rows.posteriors, amounts)
    for one, shown in zip(policy.guarantees, policy._settings.steering.shown, strict=True):
        count, whole = shown.count(decisions, rows.truth)
        if whole - count <= most_allowed(whole, 1 - one.at_most, 1e-4):
            raise LeastCostError(
                f"the policy guarantees that {one}, but with this model it is {count:,} of {whole:,} rows. A "
                "guarantee holds only for the model and the kind of rows that it was shown on. Drop it with "
                "policy.replace(guarantees=()), and call constrain again."
            )
