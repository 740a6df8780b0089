"""Turning what users pass into arrays of numbers that the core can read. Clean arrays are not copied."""

import itertools
import math
import numbers
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import LeastCostError, RowError
from .._types import Doubles, Floats
from .alignment import Alignment
from .containers import computed, is_missing, only_column, plain
from .tensors import BFLOAT16, is_bfloat16, is_tensor, widened


def readable(array: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """`array` as native, aligned `dtype`; with up to two dimensions, in C or Fortran order."""
    flags = array.flags
    if (
        array.dtype == dtype
        and flags.aligned
        and (flags.c_contiguous or flags.f_contiguous or array.ndim > 2)
    ):
        return array
    with np.errstate(over="ignore"):
        return np.array(array, dtype=dtype, order="K")


def as_floats(values: Any, what: str, *, half: bool = False) -> Floats:
    """float32 or float64; with `half`, 16-bit floats too. Missing values become NaN."""
    array = values if type(values) is np.ndarray else _as_array(computed(values), what)
    if is_bfloat16(array.dtype):
        return (
            readable(array.view(np.uint16), np.uint16).view(BFLOAT16)
            if half
            else as_floats(widened(array), what)
        )
    kind = array.dtype.kind
    if kind in "OUT" and (array.ndim > 0 or isinstance(values, numbers.Number | str | None)):
        return _parse(array, what)
    if kind not in "biuf":
        found = type(values).__name__ if kind == "O" else f"dtype {array.dtype}"
        raise TypeError(f"{what} must be real numbers in an array, a list or a frame, not {found}.")
    if kind == "f" and array.itemsize <= 4:
        return readable(array, np.float16 if half and array.itemsize == 2 else np.float32)
    return readable(array, np.float64)


def _as_array(values: Any, what: str) -> NDArray[Any]:
    if hasattr(type(values), "toarray"):
        raise TypeError(f"{what} is a sparse matrix; pass a dense one, from .toarray().")
    if is_tensor(values):
        return plain(values)
    try:
        return _from_list(values) if isinstance(values, list | tuple) else plain(values)
    except ValueError:
        raise LeastCostError(f"{what} has rows of different lengths; make them all the same.") from None


def _from_list(values: Sequence[Any]) -> NDArray[Any]:
    """NumPy would drop the masks of rows, and give every entry the width of the longest text."""
    kinds, shape, entries = set(map(type, values)), [len(values)], iter(values)
    if kinds and kinds <= {list, tuple}:
        (width,) = set(map(len, values))
        if width and isinstance(values[0][0], list | tuple):
            return np.stack([_from_list(row) for row in values])
        shape, entries = [len(values), width], itertools.chain.from_iterable(values)
    elif not kinds <= {float, int}:
        if any(issubclass(kind, str | bytes | list | tuple) for kind in kinds):
            return np.array(values, dtype=object)
        has_rows = any(hasattr(kind, "__len__") for kind in kinds - {np.ndarray})
        return np.asarray([widened(plain(row)) for row in values] if has_rows else values)
    try:
        return np.fromiter(entries, np.float64, math.prod(shape)).reshape(shape)
    except (TypeError, ValueError, OverflowError):
        return np.array(values, dtype=object)


def _parse(array: NDArray[Any], what: str) -> Doubles:
    parsed = np.empty(array.shape)
    try:
        parsed[...] = array
    except (TypeError, ValueError, OverflowError):
        for place, value in np.ndenumerate(array.astype(object)):
            try:
                parsed[place] = math.nan if is_missing(value) else float(value)
            except (TypeError, ValueError, OverflowError):
                fault = f"has {reprlib.repr(value)}, where a number is needed."
                raise (
                    RowError._at(place[0], f"of {what} {fault}")
                    if place
                    else LeastCostError(f"{what} {fault}")
                ) from None
    return parsed


def one_dimension(given: Any, array: NDArray[Any], what: str, rows: Alignment | None) -> NDArray[Any]:
    """`array`, which was made from `given`, as one value for each row. Shape (n, 1) counts as that."""
    if rows is not None and rows.shape is not None:
        return rows.spread(array, what)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        cure = f", such as frame[{given!r}]" if isinstance(given, str) else ""
        raise LeastCostError(f"{what} has shape {array.shape}; pass one value for each row{cure}.")
    if rows is not None and rows.repeats and len(array) == 1:
        return np.repeat(array, rows.count or 0)
    if rows is not None:
        rows.add(given, len(array), what)
    return array


def float_column(values: Any, what: str, rows: Alignment | None = None) -> Floats:
    values = only_column(values)
    return one_dimension(values, as_floats(values, what), what, rows)


def double_column(values: Any, what: str, rows: Alignment | None = None) -> Doubles:
    return readable(float_column(values, what, rows), np.float64)
