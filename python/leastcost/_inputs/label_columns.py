"""Columns of labels, and each row's position among some known labels."""

import itertools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _leastcost
from .._errors import LeastCostError, RowError, listed
from .._types import Label, Labels, Positions
from .alignment import Alignment
from .arrays import one_dimension, readable
from .containers import is_missing, only_column, plain
from .labels import as_label, not_among

# Takes a column, the labels, the column's name and what the labels are ("classes" or "actions").
Encoder: TypeAlias = Callable[[NDArray[Any], Labels, str, str], Positions]
_UNKNOWN = 0xFFFF


def label_column(values: Any, what: str, rows: Alignment | None = None) -> NDArray[Any]:
    values = only_column(values)
    # NumPy would turn a list that mixes numbers and text into all text.
    try:
        array = np.array(values, dtype=object) if isinstance(values, list | tuple) else plain(values)
    except ValueError:
        raise LeastCostError(f"{what} holds arrays; pass one label for each row.") from None
    return one_dimension(values, array, what, rows)


def encode(column: NDArray[Any], labels: Labels, what: str, kind: str) -> Positions:
    if column.dtype.char not in "?bBhHiIlLqQfd":
        return encode_by_lookup(column, labels, what, kind)
    dtype = np.dtype(np.uint8 if column.dtype.kind == "b" else column.dtype.newbyteorder("="))
    values = readable(column.view(np.uint8) if column.dtype.kind == "b" else column, dtype)
    held = [at for at, label in enumerate(labels) if _holds(dtype, label)]
    found = np.empty(len(values), dtype=np.uint16)
    bad_row = _leastcost.encode_labels(values, np.array([labels[at] for at in held], dtype), held, found)
    if bad_row is not None:
        raise _unknown_label(column, bad_row, labels, what, kind)
    return found


def _holds(dtype: np.dtype[Any], label: Label) -> bool:
    if isinstance(label, str):
        return False
    if dtype.kind == "f":
        return abs(label) <= float(np.finfo(dtype).max) and float(dtype.type(label)) == label
    return label == int(label) and np.iinfo(dtype).min <= label <= np.iinfo(dtype).max


def encode_by_lookup(column: NDArray[Any], labels: Labels, what: str, kind: str) -> Positions:
    """Each row's position in `labels`, for a column of any dtype."""
    known: dict[Any, int] = {label: at for at, label in enumerate(labels)}
    texts = sorted(label for label in labels if isinstance(label, str))
    if column.dtype.kind == "U" and texts:
        ordered = np.array(texts)
        nearest = np.searchsorted(ordered[:-1], column)
        found = np.array([known[text] for text in texts], dtype=np.uint16)[nearest]
        found[ordered[nearest] != column] = _UNKNOWN
    else:
        try:
            found = np.fromiter(map(known.get, column.tolist(), itertools.repeat(_UNKNOWN)), np.uint16)
        except TypeError:
            raise TypeError(f"{what} must hold one label for each row, not lists or arrays.") from None
    if len(found) and found.max() == _UNKNOWN:
        raise _unknown_label(column, int(found.argmax()), labels, what, kind)
    return found


def _unknown_label(column: NDArray[Any], row: int, labels: Labels, what: str, kind: str) -> RowError:
    value = column[row : row + 1].tolist()[0]
    if is_missing(value):
        return RowError._at(row, f"of {what} has a missing label. Fill in or drop such rows.")
    if isinstance(value, float) and 0 < value < 1:
        cure = f"Pass labels from the {kind} {listed(labels)}; Policy.decide makes them from probabilities."
        return RowError._at(row, f"of {what} is {value!r}, which looks like a probability. {cure}")
    return RowError._at(row, f"of {what} is {value!r:.200}, {not_among(value, labels, kind)}")


def positive_rows(encode: Encoder, y_true: Any, positive: Label, rows: Alignment) -> Positions:
    """1 for the positive rows and 0 for the others, which must all be of one class."""
    column, positive = label_column(y_true, "y_true", rows), as_label(positive, "positive")
    try:
        encode(column, (positive,), "y_true", "classes")
    except RowError as first_other:
        other = _label_at(column, first_other)
    else:
        raise LeastCostError(
            f"y_true has no rows but those of {positive!r}; a cost curve needs both classes."
        )
    try:
        return encode(column, (other, positive), "y_true", "classes")
    except RowError as third:
        found = [other, _label_at(column, third)]
        raise LeastCostError(
            f"y_true has {listed(found)}, and neither is positive={positive!r}. A cost curve needs two "
            "classes: check positive=, or pass y_true == positive with positive=True."
        ) from None


def _label_at(column: NDArray[Any], refusal: RowError) -> Label:
    if is_missing(column[refusal.row]):
        raise refusal
    return as_label(column[refusal.row], f"row {refusal.row} of y_true")
