"""The rows that the arguments of one call share. They are matched by position."""

import contextlib
import copy
import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import LeastCostError


class Alignment:
    """Checks each argument against those before it: the same length, and no other pandas index.

    `start` is given for a part of a larger table, as Polars and Dask hand over: the number of its first row.
    `total` is that table's length, if it is known.
    """

    def __init__(self, count: int | None = None, *, start: int | None = None, total: int = 0) -> None:
        self.count, self.start, self._total = count, start, total
        # The shape of the rows, if they were given in other than one dimension, and where the class axis was.
        self.shape: tuple[int, ...] | None = None
        self.axis, self.repeats = -1, False
        self._indexes: dict[str, Any] = {}

    def add(self, given: object, length: int, what: str) -> None:
        if self.count is None:
            self.count = length
        elif length != self.count:
            raise LeastCostError(
                f"{what} has length {length}, but there are {self.count} rows. "
                "Pass one value for each row, in the same order."
            )
        self.compare_index(given, what)

    def arrange(self, shape: tuple[int, ...], axis: int = -1) -> None:
        self.count, self.shape, self.axis = math.prod(shape), None if len(shape) == 1 else shape, axis
        self.repeats = True

    def spread(self, array: NDArray[Any], what: str, *, whole: bool = False) -> NDArray[Any]:
        """A value for each row, in C order. Unless it must be `whole`, a length of 1 stands for any."""
        shape = self.shape or ()
        lengths = zip(array.shape, shape, strict=False)
        if array.ndim != len(shape) or any(own != full and (whole or own != 1) for own, full in lengths):
            cure = "Pass that shape." if whole else "Pass as many dimensions, each of that length or of 1."
            raise LeastCostError(f"{what} has shape {array.shape}, but the rows have shape {shape}. {cure}")
        return (array if array.shape == shape else np.broadcast_to(array, shape)).ravel()

    def period(self, arrays: list[NDArray[Any]]) -> "Alignment":
        """These rows, cut to a length of 1 along the first axes in which all the arrays have that length."""
        shape, shapes = list(self.shape or ()), [array.shape for array in arrays if array.ndim]
        with contextlib.suppress(ValueError):  # Shapes that do not fit are left for `spread` to refuse.
            if (
                self.count
                and np.broadcast_shapes(shape, *shapes) == self.shape
                and {*map(len, shapes)} == {len(shape)}
            ):
                for at in itertools.takewhile(
                    lambda at: all(own[at] == 1 for own in shapes), range(len(shape))
                ):
                    shape[at] = 1
        part = copy.copy(self)
        part.shape = tuple(shape)
        return part

    def shaped(self, result: NDArray[Any]) -> NDArray[Any]:
        """A result for each row in the rows' shape, with its columns, if any, where the class axis was."""
        if self.shape is not None:
            result = result.reshape(self.shape + result.shape[1:])
        has_columns = result.ndim > (1 if self.shape is None else len(self.shape))
        return np.moveaxis(result, -1, self.axis) if has_columns and self.axis != -1 else result

    def compare_index(self, given: object, what: str) -> None:
        index: Any = getattr(given, "index", None)
        if not hasattr(index, "equals"):
            return
        for other, known in self._indexes.items():
            if len(index) != len(known) or index.equals(known):
                return
            if not (self._says_nothing(index, known) or self._says_nothing(known, index)):
                raise LeastCostError(
                    f"{what} has another index than {other}, or the same in another order, but rows are "
                    "matched by position. To match them by index, use .loc or .reindex first. If position "
                    "is right, pass .to_numpy()."
                )
        self._indexes[what] = index

    def _says_nothing(self, index: Any, other: Any) -> bool:
        """Whether `index` only counts the rows, and `other` is not those numbers in another order."""
        first = index[0]
        if index.dtype.kind not in "iu" or index.hasnans or first not in (0, self.start or 0):
            return False
        counted = range(first, first + len(index))
        if getattr(index, "step", 0) != 1 and not np.array_equal(index, counted):
            return False
        # In a part, numbers that fall show a shuffle, unless they start again from 0 as the next file's do.
        is_part = self._total > len(index) and other.dtype.kind in "iu"
        if is_part and ((other[1:] < other[:-1]) & (other[1:] != 0)).any():
            return not (other.min() >= 0 and other.max() < self._total and other.is_unique)
        # One number out of that range settles it, and most such indexes end with one.
        ends = [other[0], other[-1]]
        if not all(isinstance(end, int | float | np.number) and first <= end < counted.stop for end in ends):
            return True
        return not (other.isin(index).all() and other.is_unique)
