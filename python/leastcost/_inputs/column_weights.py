"""The arguments of `reweight`, `unweight` and `adjust_priors`: posteriors and a weight for each column."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._errors import LeastCostError, listed, warn
from .._types import Doubles, Label, Labels
from .arrays import as_floats
from .labels import MAX_LABELS, as_labels, by_label, has_labels, in_order, is_sorted, spelled
from .posteriors import FLATTEN, check_single_column, column_order, named_floats


class ColumnWeights:
    def __init__(self, posteriors: Any, classes: Iterable[Label] | None) -> None:
        array, self._names = named_floats(posteriors)
        self.posteriors = as_floats(array, "posteriors")
        self._given, shape = posteriors, self.posteriors.shape
        self._count = shape[1] if len(shape) == 2 else 2
        if len(shape) not in (1, 2) or not 1 <= self._count <= MAX_LABELS:
            raise LeastCostError(f"posteriors has shape {shape}; pass (n, k), or the second of two columns.")
        if self._count == 1 and classes is None and (self.posteriors < 0.5).any():
            raise LeastCostError(f"posteriors has one column. {FLATTEN}")
        self._classes = None if classes is None else as_labels(classes, "classes")
        # What the columns are called, as far as any argument says.
        self._labels = self._classes or self._names
        if self._classes is not None:
            self._check_count(len(self._classes), "classes")
            column_order(self._names, self._classes, declared=True, by_position=True)
        elif self._names is not None and not is_sorted(self._names):
            warn(
                f"the result is an array whose columns are {listed(self._names)}, which is not sorted order. "
                "Pass that order as classes=, here and to whatever reads the result."
            )

    def _check_count(self, count: int, what: str) -> None:
        if self._count == 1 < count:
            raise LeastCostError(f"{what} has {count} entries, but posteriors has one column. {FLATTEN}")
        if count != self._count:
            raise LeastCostError(
                f"{what} has {count} entries, but the posteriors have {self._count} columns. "
                "Pass one for each column, or pass them by label with classes=model.classes_."
            )

    def _column_labels(self, keys: Labels, what: str) -> Labels:
        if self._classes is not None:
            return self._classes
        self._check_count(len(keys), what)
        order = column_order(self._names, keys, declared=False)
        return tuple(label for _, label in sorted(zip(order, keys, strict=True)))

    def _check_single_column(self, first: Label, second: Label) -> None:
        check_single_column(self._given, second, first)
        if self._classes is None and isinstance(second, str):
            self._classes = first, second
            warn(
                f"1-D posteriors are taken as the probability of {second!r}, the second in sorted order, "
                "which need not be the positive one. Confirm that with classes=, or pass both columns."
            )

    def read(self, values: Any, what: str, *, zero_allowed: bool) -> Doubles:
        labels: Iterable[object] = range(self._count)
        if has_labels(values):
            known = by_label(values, what)
            labels = self._labels = ordered = self._column_labels(tuple(known), what)
            values = in_order(known, ordered, what)
            if self.posteriors.ndim == 1:
                self._check_single_column(*ordered)
        array = as_floats(values, what).astype(np.float64)
        self._check_count(array.size if array.ndim <= 1 else len(array) * self._count, what)
        for label, value in zip(labels, array.ravel().tolist(), strict=False):
            if not 0 <= value < math.inf or (value == 0 and not zero_allowed):
                limit = (
                    "not negative" if zero_allowed else "above 0, since a removed class cannot be restored"
                )
                raise LeastCostError(f"{what} has {value:g} for {label!r}; each must be finite and {limit}.")
        if not array.any():
            raise LeastCostError(f"{what} is all zeros; at least one must be positive.")
        return array.ravel()

    def priors(self, old: Any, new: Any) -> tuple[Doubles, Doubles]:
        """The class shares before and after."""
        shares = self._shares(old, "old", zero_allowed=False), self._shares(new, "new", zero_allowed=True)
        labels = self._labels or (0, 1)
        if (self._is_rate(old) or self._is_rate(new)) and spelled(labels[1]) not in ("1", "true"):
            warn(
                f"a prior that is one number is the share of the second column, {labels[1]!r}, which need "
                "not be the positive class. Pass the shares by label: "
                f"{{{labels[0]!r}: ..., {labels[1]!r}: ...}}."
            )
        return shares

    def _is_rate(self, priors: Any) -> bool:
        return self._count == 2 and not has_labels(priors) and not as_floats(priors, "a prior").ndim

    def _shares(self, priors: Any, what: str, *, zero_allowed: bool) -> Doubles:
        if self._is_rate(priors):
            rate = as_floats(priors, what)
            if not 0 <= rate <= 1:
                raise LeastCostError(
                    f"{what} is {rate:g}; one number is the second class's share, from 0 to 1."
                )
            priors = [1 - float(rate), float(rate)]
        return self.read(priors, what, zero_allowed=zero_allowed)
