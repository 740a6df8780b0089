"""Named quantities that differ by row, and cost cells that are linear in them."""

import math
import numbers
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from .._errors import LeastCostError

ARRAY_IN_CELL = (
    "a cost cell must be one number, not an array. For costs that differ by row, name the column: "
    "CostMatrix.binary(fp=1, fn=lc.Amount('loss')), then policy.decide(P, amounts={'loss': values})."
)


class Amount:
    """A quantity that differs by row, for use in the cells of a `CostMatrix`.

    Amounts add, subtract, and scale by numbers. Their values come later, by name, from the
    `amounts=` argument. Negative values are refused unless `signed` is true, because their usual
    cause is a scaler upstream. Amounts compare by value.

    >>> 20 + 0.02 * Amount("principal")
    20 + 0.02*principal
    """

    __slots__ = ("_constant", "_factors", "_signed")
    # Makes NumPy scalars and arrays defer to the methods below.
    __array_ufunc__ = None

    def __init__(self, name: str, *, signed: bool = False) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f"an amount's name is the name of a column, as text; got {type(name).__name__}.")
        self._constant = 0.0
        self._factors: Mapping[str, float] = {str(name): 1.0}
        self._signed: Mapping[str, bool] = {str(name): bool(signed)}

    @classmethod
    def _of(cls, constant: float, factors: Mapping[str, float], signed: Mapping[str, bool]) -> Self:
        amount = object.__new__(cls)
        amount._constant, amount._factors, amount._signed = constant, factors, signed
        return amount

    def __add__(self, other: Self | float) -> Self:
        if not isinstance(other, Amount):
            return self._of(self._constant + _number(other), self._factors, self._signed)
        signed = merge_signs(self._signed, other._signed)
        factors = {name: self._factors.get(name, 0.0) + other._factors.get(name, 0.0) for name in signed}
        return self._of(self._constant + other._constant, factors, signed)

    def __mul__(self, other: float) -> Self:
        scale = _number(other)
        factors = {name: factor * scale for name, factor in self._factors.items()}
        return self._of(self._constant * scale, factors, self._signed)

    def __truediv__(self, other: float) -> Self:
        divisor = _number(other)
        if divisor == 0:
            raise LeastCostError("an amount cannot be divided by zero.")
        factors = {name: factor / divisor for name, factor in self._factors.items()}
        return self._of(self._constant / divisor, factors, self._signed)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Self:
        return self * -1

    def __pos__(self) -> Self:
        return self

    def __sub__(self, other: Self | float) -> Self:
        return self + (-other if isinstance(other, Amount) else -_number(other))

    def __rsub__(self, other: float) -> Self:
        return -self + other

    def _value(self) -> object:
        terms = ((name, factor, self._signed[name]) for name, factor in self._factors.items() if factor)
        return self._constant, frozenset(terms)

    def __eq__(self, other: object) -> bool:
        return self._value() == other._value() if isinstance(other, Amount) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._value())

    # These two do what pickle does unasked, and skops does not.
    def __getstate__(self) -> object:
        return None, {name: getattr(self, name) for name in self.__slots__}

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        for name, value in state[1].items():
            setattr(self, name, value)

    def __repr__(self) -> str:
        return linear_text(self._constant, self._factors)


def _number(value: Any) -> float:
    if isinstance(value, Amount):
        raise TypeError(
            "a cost must be linear in its amounts. Work out the product or the ratio as a column of "
            "its own, and name that."
        )
    if not isinstance(value, numbers.Number):
        raise TypeError(ARRAY_IN_CELL if np.ndim(value) else f"amounts combine with numbers, not {value!r}.")
    return math.inf if abs(value) > 10**308 else float(value)  # type: ignore[arg-type]


def merge_signs(first: Mapping[str, bool], second: Mapping[str, bool]) -> dict[str, bool]:
    for name, signed in second.items():
        if first.get(name, signed) != signed:
            raise LeastCostError(
                f"the amount {name!r} is declared both with and without signed=True. "
                "Make one Amount, and use it in every cell."
            )
    return {**first, **second}


def linear_text(constant: float, factors: Mapping[str, float]) -> str:
    terms = [
        {1: "", -1: "-"}.get(factor, f"{factor:.12g}*") + name  # type: ignore[call-overload]
        for name, factor in sorted(factors.items())
        if factor
    ]
    if constant or not terms:
        terms.insert(0, f"{constant + 0.0:.15g}")
    return " + ".join(terms).replace("+ -", "- ")
