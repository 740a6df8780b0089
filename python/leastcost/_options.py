"""Checks on options that are one number or one word."""

import numbers
from collections.abc import Sequence

from ._errors import LeastCostError, listed


def check_choice(name: str, value: object, choices: Sequence[str | None]) -> None:
    if not (isinstance(value, str | None) and value in choices):
        raise LeastCostError(f"{name} is {value!r}; use one of {listed(choices)}.")


def real_number(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    try:
        return float(value)
    except OverflowError:
        raise LeastCostError(f"{name} is beyond the range of a float; pass a smaller number.") from None


def whole_number(value: object, name: str, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    if int(value) < least:
        raise LeastCostError(f"{name} is {value}; it must be {least} or more.")
    return int(value)


def open_probability(value: object, name: str) -> float:
    number = real_number(value, name)
    if not 0 < number < 1:
        raise LeastCostError(f"{name} is {number:g}; it must lie strictly between 0 and 1.")
    return number
