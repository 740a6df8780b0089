"""Turning what users pass into arrays that the core can read. Clean arrays are not copied."""

import math
import numbers
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import LeastCostError
from .._types import Doubles, Floats


def is_missing(value: object) -> bool:
    """None, NaN, NaT or pandas.NA."""
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(value, float | np.floating) and math.isnan(value)


def is_masked(values: object) -> bool:
    # Naming numpy.ma would import it.
    masked_arrays = sys.modules.get("numpy.ma")
    return masked_arrays is not None and isinstance(values, masked_arrays.MaskedArray)


def column_names(table: Any) -> list[Any] | None:
    """The names of the columns of a pandas, Polars or Arrow table, or of a structured array."""
    if isinstance(table, np.ndarray | np.void):
        return None if table.dtype.names is None else list(table.dtype.names)
    for attribute in ("column_names", "columns"):
        if hasattr(type(table), attribute):
            return list(getattr(table, attribute))
    return None


def readable(array: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """`array` as native, aligned `dtype` in C or Fortran order."""
    flags = array.flags
    if array.dtype == dtype and flags.aligned and (flags.c_contiguous or flags.f_contiguous):
        return array
    with np.errstate(over="ignore"):
        return np.array(array, dtype=dtype, order="K")


def as_floats(values: Any, what: str) -> Floats:
    """float32 or float64. Missing values become NaN, for the row checks to report."""
    if hasattr(type(values), "toarray"):
        raise TypeError(f"{what} is a sparse matrix; pass a dense one, from .toarray().")
    if is_masked(values):
        values = values.astype(np.float64).filled(np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise LeastCostError(f"{what} has rows of different lengths; make them all the same.") from None
    kind = array.dtype.kind
    if kind in "OUT" and (array.ndim > 0 or isinstance(values, numbers.Number | str | None)):
        return _parse(array, what)
    if kind not in "biuf":
        found = type(values).__name__ if kind == "O" else f"dtype {array.dtype}"
        raise TypeError(f"{what} must be real numbers in an array, a list or a frame, not {found}.")
    return readable(array, np.float32 if kind == "f" and array.itemsize <= 4 else np.float64)


def _parse(array: NDArray[Any], what: str) -> Doubles:
    parsed = np.empty(array.shape)
    try:
        parsed[...] = array
    except (TypeError, ValueError, OverflowError):
        for place, value in np.ndenumerate(array.astype(object)):
            try:
                parsed[place] = math.nan if is_missing(value) else float(value)
            except (TypeError, ValueError, OverflowError):
                where = f" in row {place[0]}" if place else ""
                raise LeastCostError(f"{what} has {value!r}{where}, where a number is needed.") from None
    return parsed


def one_dimension(array: NDArray[Any], what: str, rows: int | None) -> NDArray[Any]:
    """One value for each row. A table of one column counts as that."""
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise LeastCostError(f"{what} has shape {array.shape}; pass one value for each row.")
    if rows is not None and len(array) != rows:
        raise LeastCostError(
            f"{what} has length {len(array)}, but there are {rows} rows. "
            "Pass one value for each row, in the same order."
        )
    return array


def float_column(values: Any, what: str, rows: int | None = None) -> Floats:
    return one_dimension(as_floats(values, what), what, rows)


def double_column(values: Any, what: str, rows: int | None = None) -> Doubles:
    return readable(float_column(values, what, rows), np.float64)
