"""The names of classes and actions, and columns of them."""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arrays import is_masked, is_missing, one_dimension
from ._errors import LeastCostError, RowError, listed

Label: TypeAlias = str | int | float | bool
Labels: TypeAlias = tuple[Label, ...]
Positions: TypeAlias = NDArray[np.uint16]
# Takes a column, the labels, the column's name and what the labels are ("classes" or "actions").
Encoder: TypeAlias = Callable[[NDArray[Any], Labels, str, str], Positions]

MAX_LABELS = 16_384
UNKNOWN = 0xFFFF


def as_label(value: object, what: str) -> Label:
    """The plain Python value, so that labels compare, print and save alike whatever their source."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if is_missing(value) or (isinstance(value, float) and math.isinf(value)):
        raise LeastCostError(f"{what} has {value!r} where a label is needed; give each one a name.")
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    raise TypeError(f"{what} has {value!r}; a label is text, an integer, a float or a boolean.")


def as_labels(values: Any, what: str) -> Labels:
    if isinstance(values, str | bytes | Set | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{what} must be a sequence of labels in order, such as ['a', 'b'], not {values!r}.")
    labels = tuple(as_label(value, what) for value in itertools.islice(values, MAX_LABELS + 1))
    if len(labels) > MAX_LABELS:
        raise LeastCostError(f"{what} has more than {MAX_LABELS:,} labels, which is the limit.")
    if len(set(labels)) < len(labels):
        repeated = [label for label, count in Counter(labels).items() if count > 1]
        raise LeastCostError(f"{what} has {listed(repeated)} repeated; each label must appear once.")
    return labels


def position(value: object, labels: Labels, what: str, kind: str) -> int:
    label = as_label(value, what)
    if label not in labels:
        raise LeastCostError(f"{what} names {label!r}, {_not_among(label, labels, kind)}")
    return labels.index(label)


def positions(wanted: Labels, labels: Labels, what: str, kind: str) -> list[int]:
    known = {label: at for at, label in enumerate(labels)}
    return [known[label] if label in known else position(label, labels, what, kind) for label in wanted]


def spelled(label: object) -> str:
    """Equal for labels that differ only in type, case or surrounding spaces."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", str(label).strip().casefold())


def _not_among(value: object, labels: Labels, kind: str) -> str:

    alike = [label for label in labels if spelled(label) == spelled(value)]
    if alike:
        cure = f"It differs from {alike[0]!r} only in type, case or spaces: make the two the same."
    elif labels == tuple(range(len(labels))):
        cure = f"Those are the default labels: give the cost matrix yours, with {kind}=[...]."
    else:
        cure = "Use the same labels in both."
    return f"which is not among the {kind} {listed(labels)}. {cure}"


def is_sorted(labels: Sequence[Any]) -> bool:
    try:
        return all(a < b for a, b in itertools.pairwise(labels))
    except TypeError:
        return False


def label_array(labels: Labels) -> NDArray[Any]:
    """The labels in their natural dtype, or as objects if no dtype holds them all unchanged."""
    if len(set(map(type, labels))) == 1:
        array = np.array(labels)
        if tuple(array.tolist()) == labels and type(array.tolist()[0]) is type(labels[0]):
            return array
    return np.array(labels, dtype=object)


def label_column(values: Any, what: str, rows: int | None = None) -> NDArray[Any]:
    if is_masked(values):
        values = values.tolist()
    # NumPy would turn a list that mixes numbers and text into all text.
    try:
        array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    except ValueError:
        raise LeastCostError(f"{what} holds arrays; pass one label for each row.") from None
    return one_dimension(array, what, rows)


def encode_by_lookup(column: NDArray[Any], labels: Labels, what: str, kind: str) -> Positions:
    """Each row's position in `labels`, for a column of any dtype."""
    known: dict[Any, int] = {label: at for at, label in enumerate(labels)}
    texts = sorted(label for label in labels if isinstance(label, str))
    if column.dtype.kind == "U" and texts:
        ordered = np.array(texts)
        nearest = np.searchsorted(ordered[:-1], column)
        found = np.array([known[text] for text in texts], dtype=np.uint16)[nearest]
        found[ordered[nearest] != column] = UNKNOWN
    else:
        try:
            found = np.fromiter(map(known.get, column.tolist(), itertools.repeat(UNKNOWN)), np.uint16)
        except TypeError:
            raise TypeError(f"{what} must hold one label for each row, not lists or arrays.") from None
    if len(found) and found.max() == UNKNOWN:
        raise unknown_label(column, int(found.argmax()), labels, what, kind)
    return found


def unknown_label(column: NDArray[Any], row: int, labels: Labels, what: str, kind: str) -> RowError:
    value = column[row : row + 1].tolist()[0]
    if is_missing(value):
        return RowError(f"row {row} of {what} has a missing label. Fill in or drop such rows.", row)
    if isinstance(value, float) and 0 < value < 1:
        return RowError(
            f"row {row} of {what} is {value!r}, which looks like a probability. "
            f"Pass labels from the {kind} {listed(labels)}; Policy.decide makes them from probabilities.",
            row,
        )
    return RowError(f"row {row} of {what} is {value!r}, {_not_among(value, labels, kind)}", row)
