"""The rows that the arguments of one call share. They are matched by position."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import LeastCostError, warn


class Alignment:
    """Checks each argument against those before it: the same length, and no sign of another order."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count
        # The shape of the rows, if they were given in other than one dimension, and where the class axis was.
        self.shape: tuple[int, ...] | None = None
        self.axis, self.repeats = -1, False
        self._indexes: dict[str, Any] = {}
        self._warned = False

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
        return np.broadcast_to(array, shape).ravel()

    def shaped(self, result: NDArray[Any]) -> NDArray[Any]:
        """A result for each row in the rows' shape, with its columns, if any, where the class axis was."""
        if self.shape is not None:
            result = result.reshape(self.shape + result.shape[1:])
        has_columns = result.ndim > (1 if self.shape is None else len(self.shape))
        return np.moveaxis(result, -1, self.axis) if has_columns and self.axis != -1 else result

    def compare_index(self, given: object, what: str) -> None:
        index = getattr(given, "index", None)
        if self._warned or not hasattr(index, "equals"):
            return
        for other, known in self._indexes.items():
            if _is_reordered(index, known):
                self._warned = True
                warn(
                    f"{what} has the same index as {other}, in another order, but rows are matched by "
                    "position. To match them by index, use .loc or .reindex first. If position is right, "
                    "pass .to_numpy()."
                )
                return
        self._indexes[what] = index


def _is_reordered(index: Any, other: Any) -> bool:
    if len(index) != len(other) or index.equals(other):
        return False
    if all(isinstance(one.dtype, np.dtype) and one.dtype.kind in "iu" for one in (index, other)):
        return bool(index.max() == other.max() and np.array_equal(np.sort(index), np.sort(other)))
    try:
        # A sum of hashes ignores order, and needs neither sortable nor distinct labels.
        hashed = sys.modules["pandas"].util.hash_pandas_object
        return bool(hashed(index).to_numpy().sum() == hashed(other).to_numpy().sum())
    except (TypeError, ValueError):  # Labels that pandas cannot hash. This is only for a warning.
        return False
