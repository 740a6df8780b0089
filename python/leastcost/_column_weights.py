"""The arguments of `reweight`, `unweight` and `adjust_priors`: posteriors and a weight for each column."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ._arrays import Doubles, Floats, as_floats
from ._columns import check_single_column, contradicts, named_floats, order_by_name, unsorted_order
from ._errors import LeastCostError, listed, warn
from ._labels import MAX_LABELS, Label, Labels, as_labels, is_sorted


class ColumnWeights:
    def __init__(self, posteriors: Any, classes: Iterable[Label] | None) -> None:
        self.posteriors: Floats
        self.posteriors, self._names = named_floats(posteriors)
        self._given, shape = posteriors, self.posteriors.shape
        self._count = shape[1] if len(shape) == 2 else 2
        if len(shape) not in (1, 2) or not 1 <= self._count <= MAX_LABELS:
            raise LeastCostError(f"posteriors has shape {shape}; pass (n, k), or the second of two columns.")
        self._classes = None if classes is None else as_labels(classes, "classes")
        if self._classes is not None:
            self._check_count(len(self._classes), "classes")
            if self._names not in (None, list(range(self._count))) and contradicts(
                self._names or [], self._classes
            ):
                raise LeastCostError(
                    f"the columns are named {listed(self._names or [])}, which contradicts "
                    f"classes={listed(self._classes)}. Make the two agree."
                )

        elif self._names is not None and not is_sorted(self._names):
            warn(
                f"the result is an array whose columns are {listed(self._names)}, which is not sorted order. "
                "Pass that order as classes=, here and to whatever reads the result."
            )

    def _check_count(self, count: int, what: str) -> None:
        if count != self._count:
            raise LeastCostError(
                f"{what} has {count} entries, but the posteriors have {self._count} columns. "
                "Pass one for each column, or pass them by label with classes=model.classes_."
            )

    def _column_labels(self, keys: Labels, what: str) -> Labels:
        if self._classes is not None:
            if missing := [label for label in self._classes if label not in keys]:
                raise LeastCostError(f"{what} lacks the classes {listed(missing)}; it has {listed(keys)}.")
            return self._classes
        self._check_count(len(keys), what)
        if self._names is not None and (order := order_by_name(self._names, keys)) is not None:
            return tuple(label for _, label in sorted(zip(order, keys, strict=True)))
        if self._names not in (None, list(range(self._count))):
            raise LeastCostError(
                f"the columns are named {listed(self._names or [])}, not {listed(keys)}. "
                "Say which class each one is with classes=[...]."
            )
        if not is_sorted(keys):
            raise unsorted_order(keys)
        return keys

    def _check_single_column(self, first: Label, second: Label) -> None:
        check_single_column(self._given, second, first)
        if self._classes is None and isinstance(second, str):
            self._classes = first, second
            warn(
                f"1-D posteriors are taken as the probability of {second!r}, the second in sorted order, "
                "which need not be the positive one. Confirm that with classes=, or pass both columns."
            )

    def _read(self, values: Any, what: str, *, zero_allowed: bool) -> Doubles:
        labels: Iterable[object] = range(self._count)
        if hasattr(type(values), "keys"):
            known = dict(
                zip(as_labels(list(values.keys()), what), (v for _, v in values.items()), strict=True)
            )
            labels = ordered = self._column_labels(tuple(known), what)
            values = [known[label] for label in ordered]
            if self.posteriors.ndim == 1:
                self._check_single_column(*ordered)
        array = as_floats(values, what).astype(np.float64)
        self._check_count(array.size if array.ndim <= 1 else len(array) * self._count, what)
        for label, value in zip(labels, array.ravel().tolist(), strict=False):
            if not 0 <= value < math.inf or (value == 0 and not zero_allowed):
                limit = (
                    "not negative"
                    if zero_allowed
                    else "above 0, since a class that was removed cannot be restored"
                )
                raise LeastCostError(f"{what} has {value:g} for {label!r}; each must be finite and {limit}.")
        if not array.any():
            raise LeastCostError(f"{what} is all zeros; at least one must be positive.")
        return array.ravel()

    def forward(self, weights: Any) -> Doubles:
        return _ratio(self._read(weights, "weights", zero_allowed=True), np.ones(self._count))

    def backward(self, weights: Any) -> Doubles:
        return _ratio(np.ones(self._count), self._read(weights, "weights", zero_allowed=False))

    def between(self, old: Any, new: Any) -> Doubles:
        before = self._read(self._priors(old, "old"), "old", zero_allowed=False)
        return _ratio(self._read(self._priors(new, "new"), "new", zero_allowed=True), before)

    def _priors(self, priors: Any, what: str) -> Any:
        if hasattr(type(priors), "keys") or self._count != 2 or (rate := as_floats(priors, what)).ndim:
            return priors
        if not 0 <= rate <= 1:
            raise LeastCostError(f"{what} is {rate:g}; one number is the second class's share, from 0 to 1.")
        return [1 - float(rate), float(rate)]


def _ratio(above: Doubles, below: Doubles) -> Doubles:
    """`above / below`, times a power of two that centres it in the range of a float."""
    (top, top_exponent), (bottom, bottom_exponent) = np.frexp(above), np.frexp(below)
    exponents = top_exponent - bottom_exponent
    used = exponents[above > 0]
    ratio: Doubles = np.ldexp(
        top / bottom, exponents - max((used.max() + used.min()) // 2, used.max() - 1000)
    )
    return ratio
