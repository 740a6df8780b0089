"""The exceptions and the warning."""

from __future__ import annotations

import os
import re
import sys
import warnings
from collections.abc import Sequence
from types import FrameType
from typing import Any, Self

_PACKAGE = os.path.dirname(__file__) + os.sep


class LeastCostError(ValueError):
    """Input that leastcost refuses. The message names the cause and the cure."""

    __module__ = "leastcost"


class RowError(LeastCostError):
    """A refusal that is due to one row."""

    # Polars raises an error anew from its message alone, which leaves `row` as None.
    def __init__(self, message: str, row: Any = None) -> None:
        super().__init__(message)
        self.row: int = row

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.row), self.__dict__

    def _moved(self, offset: int) -> Self:
        """The same refusal, for rows that start at `offset` in a larger table."""
        message = re.sub(rf"\brow {self.row}\b", f"row {self.row + offset}", str(self), count=1)
        return type(self)(message, self.row + offset)


class PosteriorError(RowError):
    """A row that is not a set of probabilities. `row` is the position of the first such row."""

    __module__ = "leastcost"


class CostWarning(UserWarning):
    """Input that is valid, but probably not what was meant."""

    __module__ = "leastcost"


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


def check_choice(name: str, value: object, choices: Sequence[str | None]) -> None:
    if not (isinstance(value, str | None) and value in choices):
        raise LeastCostError(f"{name} is {value!r}; use one of {listed(choices)}.")
