"""Columns of labels to positions; numeric ones in the core."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _leastcost
from ._arrays import readable
from ._labels import Label, Labels, Positions, encode_by_lookup, unknown_label


def encode(column: NDArray[Any], labels: Labels, what: str, kind: str) -> Positions:
    if column.dtype.char not in "?bBhHiIlLqQfd":
        return encode_by_lookup(column, labels, what, kind)
    dtype = np.dtype(np.uint8 if column.dtype.kind == "b" else column.dtype.newbyteorder("="))
    values = readable(column.view(np.uint8) if column.dtype.kind == "b" else column, dtype)
    held = [at for at, label in enumerate(labels) if _holds(dtype, label)]
    found = np.empty(len(values), dtype=np.uint16)
    bad_row = _leastcost.encode_labels(values, np.array([labels[at] for at in held], dtype), held, found)
    if bad_row is not None:
        raise unknown_label(column, bad_row, labels, what, kind)
    return found


def _holds(dtype: np.dtype[Any], label: Label) -> bool:
    if isinstance(label, str):
        return False
    if dtype.kind == "f":
        return abs(label) <= float(np.finfo(dtype).max) and float(dtype.type(label)) == label
    return label == int(label) and np.iinfo(dtype).min <= label <= np.iinfo(dtype).max
