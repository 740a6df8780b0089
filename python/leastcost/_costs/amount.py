"""Named quantities that differ by row, and the arithmetic on them."""

import math
import numbers
from collections.abc import Mapping
from typing import Any, NoReturn, Self, overload

import numpy as np

from .._errors import LeastCostError
from .formula import Column, Linear, Step, Variable, merge_signs, step
from .parser import Parser

ARRAY_IN_CELL = (
    "a cost cell must be one number, not an array. For costs that differ by row, name the column: "
    "CostMatrix.binary(fp=1, fn=lc.Amount('loss')), then policy.decide(P, amounts={'loss': values})."
)


class Amount:
    """A quantity that differs by row, for use in the cells of a `CostMatrix`.

    Amounts add, subtract, multiply and divide, with each other and with numbers, and are bounded by `.clip`,
    `lc.minimum` and `lc.maximum`. They compare by value, and print as text that `Amount.parse` reads.

    Parameters
    ----------
    name : str
        The column of the `amounts=` argument that will hold its values.
    signed : bool
        Whether those may be negative. They are otherwise refused, since their usual cause is a scaler.

    Examples
    --------
    >>> import leastcost as lc
    >>> 20 + 0.02 * lc.Amount("principal")
    20 + 0.02*principal
    >>> lc.minimum(lc.Amount("exposure") * lc.Amount("severity"), 5000)
    min(exposure*severity, 5000)
    """

    __slots__ = ("_constant", "_factors", "_signed")
    # Makes NumPy scalars and arrays defer to the methods below.
    __array_ufunc__ = None

    def __init__(self, name: str, *, signed: bool = False) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f"an amount's name is the name of a column, as text; got {type(name).__name__}.")
        self._constant = 0.0
        self._factors: Mapping[Variable, float] = {Column(str(name), bool(signed)): 1.0}
        self._signed: Mapping[str, bool] = {str(name): bool(signed)}

    @classmethod
    def _of(cls, constant: float, factors: Mapping[Variable, float], signed: Mapping[str, bool]) -> Self:
        amount = object.__new__(cls)
        amount._constant, amount._factors, amount._signed = constant, factors, signed
        return amount

    @classmethod
    def parse(cls, text: str) -> Self:
        """The amount that a formula describes. No code is run.

        Parameters
        ----------
        text : str
            Numbers, names, `+ - * /`, brackets, `min`, `max` and `signed(name)`. A name with spaces or other
            signs goes in backticks. A leading "=" and functions in capitals are fine. It has at most 4,000
            characters, and 32 products, ratios, minima and maxima inside one another.

        Returns
        -------
        Amount

        Examples
        --------
        >>> import leastcost as lc
        >>> lc.Amount.parse("=0.75 * MIN(`credit limit`, 50000) + 20")
        20 + 0.75*min(`credit limit`, 50000)
        """
        value = Parser(text, lambda name, signed: cls(name, signed=signed), _extreme).value()
        return value if isinstance(value, cls) else cls._of(value, {}, {})

    def clip(self, low: "Amount | float | None" = None, high: "Amount | float | None" = None) -> "Amount":
        """The amount held between two bounds: `minimum(maximum(self, low), high)`.

        Parameters
        ----------
        low, high : Amount or float, optional
            The least and the greatest value.

        Returns
        -------
        Amount

        Examples
        --------
        >>> import leastcost as lc
        >>> (lc.Amount("balance") / lc.Amount("term")).clip(50, 400)
        min(max(balance/term, 50), 400)
        """
        low, high = -math.inf if low is None else low, math.inf if high is None else high
        if not (isinstance(low, Amount) or isinstance(high, Amount)) and _number(low) > _number(high):
            raise LeastCostError(f"clip has the lower bound {low} above the upper, {high}; swap them.")
        return minimum(maximum(self, low), high)

    def _linear(self) -> Linear:
        return Linear.of(self._constant, self._factors)

    def _is_number(self) -> bool:
        return not any(self._factors.values())

    def _is_finite(self) -> bool:
        return all(map(math.isfinite, (self._constant, *self._factors.values())))

    def __add__(self, other: Self | float) -> Self:
        if not isinstance(other, Amount):
            return self._of(self._constant + _number(other), self._factors, self._signed)
        sums = {one: self._factors.get(one, 0.0) + factor for one, factor in other._factors.items()}
        signed = merge_signs([self._signed, other._signed])
        return self._of(self._constant + other._constant, {**self._factors, **sums}, signed)

    def __mul__(self, other: Self | float) -> Self:
        if isinstance(other, Amount) and not other._is_number():
            return other * self._constant if self._is_number() else self._step("*", self, other)
        scale = _number(other)
        factors = {one: factor * scale for one, factor in self._factors.items()}
        return self._of(self._constant * scale, factors, self._signed)

    def __truediv__(self, other: Self | float) -> Self:
        if isinstance(other, Amount) and not other._is_number():
            return self._step("/", self, other)
        if (divisor := _number(other)) == 0:
            raise LeastCostError("an amount cannot be divided by zero.")
        factors = {one: factor / divisor for one, factor in self._factors.items()}
        return self._of(self._constant / divisor, factors, self._signed)

    def __rtruediv__(self, other: float) -> Self:
        return self._of(_number(other), {}, {}) / self

    @classmethod
    def _step(cls, operation: str, left: "Amount", right: "Amount") -> Self:
        taken = step(operation, left._linear(), right._linear())
        return cls._of(0.0, {taken: 1.0}, taken.columns)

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

    def __lt__(self, other: object) -> NoReturn:
        raise TypeError("amounts have no values yet to compare. Use lc.minimum, lc.maximum or .clip.")

    __le__ = __gt__ = __ge__ = __lt__

    def __eq__(self, other: object) -> bool:
        return self._linear() == other._linear() if isinstance(other, Amount) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._linear())

    # Stored pickles have these names. Steps are stored as text, so that no private class is named.
    def __getstate__(self) -> object:
        columns, steps = (
            {one.name: factor for one, factor in self._factors.items() if isinstance(one, kind)}
            for kind in (Column, Step)
        )
        state = {"_constant": self._constant, "_factors": columns, "_signed": dict(self._signed)}
        return None, state | ({"_formulas": steps} if steps else {})

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        fields = state[1]
        self._constant, self._signed = fields["_constant"], fields["_signed"]
        self._factors = {
            **{Column(name, self._signed[name]): factor for name, factor in fields["_factors"].items()},
            **{step_of(text): factor for text, factor in fields.get("_formulas", {}).items()},
        }

    def __repr__(self) -> str:
        return self._linear().text()


def step_of(text: str) -> Step:
    match Amount.parse(text)._linear():
        case (0, [(Step() as only, 1)]):
            return only
    raise LeastCostError(
        f"the formula {text!r:.200} must be one product, ratio, min or max. Put what is added to it, and "
        f"what it is multiplied by, in the tables."
    )


def _number(value: Any) -> float:
    if isinstance(value, Amount):
        return value._constant
    if not isinstance(value, numbers.Number):
        raise TypeError(ARRAY_IN_CELL if np.ndim(value) else f"amounts combine with numbers, not {value!r}.")
    if abs(value) > 10**308 and not isinstance(value, float):  # type: ignore[arg-type]
        return math.inf if value > 0 else -math.inf  # type: ignore[operator]
    return float(value)  # type: ignore[arg-type]


def _extreme(operation: str, a: Amount | float, b: Amount | float) -> Amount | float:
    left, right = (one if isinstance(one, Amount) else Amount._of(_number(one), {}, {}) for one in (a, b))
    if left._is_number() and right._is_number():
        value = float((np.minimum if operation == "min" else np.maximum)(left._constant, right._constant))
        return Amount._of(value, {}, {}) if left is a or right is b else value
    unbounded = Linear(math.inf if operation == "min" else -math.inf, ())
    if unbounded in (left._linear(), right._linear()):
        return right if left._is_number() else left
    return Amount._step(operation, left, right)


@overload
def minimum(a: Amount, b: Amount | float) -> Amount: ...
@overload
def minimum(a: float, b: Amount) -> Amount: ...
@overload
def minimum(a: float, b: float) -> float: ...
def minimum(a: Amount | float, b: Amount | float) -> Amount | float:
    """The smaller of two amounts or numbers, row by row: a cap.

    Parameters
    ----------
    a, b : Amount or float

    Returns
    -------
    Amount, or a float if both are numbers

    Examples
    --------
    >>> import leastcost as lc
    >>> 0.75 * lc.minimum(lc.Amount("limit"), 50_000)
    0.75*min(limit, 50000)
    """
    return _extreme("min", a, b)


@overload
def maximum(a: Amount, b: Amount | float) -> Amount: ...
@overload
def maximum(a: float, b: Amount) -> Amount: ...
@overload
def maximum(a: float, b: float) -> float: ...
def maximum(a: Amount | float, b: Amount | float) -> Amount | float:
    """The larger of two amounts or numbers, row by row: a floor.

    Parameters
    ----------
    a, b : Amount or float

    Returns
    -------
    Amount, or a float if both are numbers

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.maximum(lc.Amount("claim") - 500, 0)
    max(-500 + claim, 0)
    """
    return _extreme("max", a, b)
