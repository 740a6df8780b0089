"""The exceptions and the warning."""

import os
import sys
import warnings
from collections.abc import Sequence
from types import FrameType
from typing import Self

_PACKAGE = os.path.dirname(__file__) + os.sep


class LeastCostError(ValueError):
    """Input that leastcost refuses. The message names the cause and the cure."""


class RowError(LeastCostError):
    """A refusal that is due to one row. `row` is the position of the first such row."""

    _fault: str

    # Polars raises an error anew from its message alone, which leaves `row` as None.
    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row: int = row  # type: ignore[assignment]

    @classmethod
    def _at(cls, row: int, fault: str) -> Self:
        error = cls(f"row {row} {fault}", row)
        error._fault = fault
        return error

    def _moved(self, offset: int) -> Self:
        """The same refusal, for rows that start at `offset` in a larger table."""
        return self._at(self.row + offset, self._fault)


class PosteriorError(RowError):
    """A row that is not a set of probabilities."""


class OutOfMemoryError(LeastCostError, MemoryError):
    """Callers may catch it as either."""


class CostWarning(UserWarning):
    """Input that is valid, but probably not what was meant."""


def warn(message: str) -> None:
    """Issue a `CostWarning` that points at the first caller outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CostWarning, stacklevel=level)


def listed(items: Sequence[object], most: int = 8) -> str:
    shown = ", ".join(map(repr, items[:most]))
    return f"[{shown}]" if len(items) <= most else f"[{shown}, ... {len(items) - most} more]"
