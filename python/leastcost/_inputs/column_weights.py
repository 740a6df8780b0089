"""The arguments of `reweight`, `unweight` and `adjust_priors`: posteriors and a weight for each column."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._errors import LeastCostError, listed
from .._types import Doubles, Label, Labels
from .arrays import as_floats
from .labels import MAX_LABELS, as_labels, by_label, has_labels, in_order, in_sorted_order, is_sorted
from .names import are_positions, column_order, owner
from .posteriors import FLATTEN, named_floats


class ColumnWeights:
    """`given` are the weights or priors that are to be read. A single column counts as the second of two."""

    def __init__(self, posteriors: Any, classes: Iterable[Label] | None, *given: Any) -> None:
        classes = None if classes is None else as_labels(classes, "classes")
        keys = next((tuple(by_label(one, "the weights")) for one in given if has_labels(one)), None)
        array, names = named_floats(posteriors, labels=classes)
        # Weights with no labels go in sorted order, whatever order another argument has.
        pair = classes or in_sorted_order(keys or (0, 1))
        name = names[0] if names else getattr(posteriors, "name", None)
        own = owner(name, pair) if len(pair) == 2 and array.shape[1:] in ((), (1,)) else None
        needs_no_label = isinstance(posteriors, Mapping) and all(map(_is_number, given))
        if array.shape[1:] == (1,) and (own is not None or needs_no_label):
            array, names = array[:, 0], None
        self.posteriors, shape = as_floats(array, "posteriors"), array.shape
        self._count = shape[1] if len(shape) == 2 else 2
        if len(shape) not in (1, 2) or not 1 <= self._count <= MAX_LABELS:
            raise LeastCostError(f"posteriors has shape {shape}; pass (n, k), or the second of two columns.")
        if self._count == 1 and classes is None and (self.posteriors < 0.5).any():
            raise LeastCostError(f"posteriors has one column. {FLATTEN}")
        if classes or keys:
            self._check_count(len(pair), "classes" if classes else "the mapping")
        # What the columns are called, as far as any argument says.
        self._labels: Labels | None = pair if own is not None else self._column_labels(names, classes, keys)
        self._step = -1 if own == pair[0] else 1

    def _column_labels(self, names: Any, classes: Labels | None, keys: Labels | None) -> Labels | None:
        if classes is not None:
            column_order(names, classes, declared=True, by_position=True)
            return classes
        labels = None if are_positions(names) else tuple(names)
        if keys is not None:
            order = column_order(names, keys, declared=False)
            labels = tuple(label for _, label in sorted(zip(order, keys, strict=True)))
        if labels is not None and not is_sorted(labels):
            raise LeastCostError(
                f"the result would be an array whose columns are {listed(labels)}, with no names to show "
                "that this is not sorted order. Sort the columns, or pass that order as classes=, here and "
                "to whatever reads the result."
            )
        if labels is not None and self.posteriors.ndim == 1 and isinstance(labels[1], str):
            raise LeastCostError(
                f"one unnamed column may be the probability of {labels[0]!r} or of {labels[1]!r}. Say which, "
                f"as in {{{labels[0]!r}: column}}, or pass both columns."
            )
        return labels

    def _check_count(self, count: int, what: str) -> None:
        if self._count == 1 < count:
            raise LeastCostError(f"{what} has {count} entries, but posteriors has one column. {FLATTEN}")
        if count != self._count:
            raise LeastCostError(
                f"{what} has {count} entries, but the posteriors have {self._count} columns. "
                "Pass one for each column, or pass them by label with classes=model.classes_."
            )

    def read(self, values: Any, what: str, *, zero_allowed: bool) -> Doubles:
        labels = self._labels or tuple(range(self._count))
        if has_labels(values):
            values = in_order(by_label(values, what), labels, what)
        array = as_floats(values, what).astype(np.float64, copy=False)
        self._check_count(array.size if array.ndim <= 1 else len(array) * self._count, what)
        for label, value in zip(labels, array.ravel().tolist(), strict=False):
            if not 0 <= value < math.inf or (value == 0 and not zero_allowed):
                limit = (
                    "not negative" if zero_allowed else "above 0, since a removed class cannot be restored"
                )
                raise LeastCostError(f"{what} has {value:g} for {label!r}; each must be finite and {limit}.")
        if not np.count_nonzero(array):
            raise LeastCostError(f"{what} is all zeros; at least one must be positive.")
        return array.ravel()[:: self._step]

    def priors(self, old: Any, new: Any) -> tuple[Doubles, Doubles]:
        """The class shares before and after."""
        return self._shares(old, "old", zero_allowed=False), self._shares(new, "new", zero_allowed=True)

    def _shares(self, priors: Any, what: str, *, zero_allowed: bool) -> Doubles:
        if self._count == 2 and _is_number(priors):
            first, second = self._labels or (0, 1)
            if self.posteriors.ndim == 2 and not owner(second, (False, True)):
                raise LeastCostError(
                    f"{what} is one number, which may be the share of {first!r} or of {second!r}. Pass the "
                    f"shares by label: {{{first!r}: ..., {second!r}: ...}}."
                )
            if not 0 <= (rate := float(as_floats(priors, what))) <= 1:
                raise LeastCostError(
                    f"{what} is {rate:g}; one number is the second class's share, from 0 to 1."
                )
            priors = [1 - rate, rate][:: self._step]
        return self.read(priors, what, zero_allowed=zero_allowed)


def _is_number(priors: Any) -> bool:
    return not has_labels(priors) and not as_floats(priors, "a prior").ndim
