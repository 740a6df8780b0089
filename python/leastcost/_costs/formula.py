"""What a cell is linear in: given columns, and steps that are not linear. Each has one spelling."""

import keyword
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from .._errors import LeastCostError

MAX_LENGTH = 4000
MAX_DEPTH = 32
NAME = re.compile(r"[^\W\d]\w*")
FUNCTIONS = ("min", "max", "signed")


def needs_backticks(name: str) -> bool:
    is_word = keyword.iskeyword(name) or name.lower() in (*FUNCTIONS, "inf", "infinity", "nan")
    return is_word or not NAME.fullmatch(name)


class Column(NamedTuple):
    name: str
    signed: bool

    @property
    def text(self) -> str:
        name = "`{}`".format(self.name.replace("`", "``")) if needs_backticks(self.name) else self.name
        return f"signed({name})" if self.signed else name

    @property
    def columns(self) -> dict[str, bool]:
        return {self.name: self.signed}


@dataclass(frozen=True)
class Step:
    """`operation` is "*", "/", "min" or "max". It is `signed` unless it is sure not to be negative."""

    text: str
    operation: str = field(compare=False)
    left: "Linear" = field(compare=False)
    right: "Linear" = field(compare=False)
    signed: bool = field(compare=False)
    depth: int = field(compare=False)
    columns: dict[str, bool] = field(compare=False)

    @property
    def name(self) -> str:
        return self.text


Variable: TypeAlias = Column | Step


def in_order(variables: Iterable[Variable]) -> list[Variable]:
    """The order in which terms are added, on which stored policies rely."""
    return sorted(variables, key=lambda one: (isinstance(one, Step), one.name))


def in_full(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")


def _is_product(variable: Variable) -> bool:
    return isinstance(variable, Step) and variable.operation in "*/"


class Linear(NamedTuple):
    constant: float
    terms: tuple[tuple[Variable, float], ...]

    @classmethod
    def of(cls, constant: float, factors: Mapping[Variable, float]) -> "Linear":
        return cls(constant + 0.0, tuple((one, factors[one]) for one in in_order(factors) if factors[one]))

    @property
    def signed(self) -> bool:
        return self.constant < 0 or any(one.signed or factor < 0 for one, factor in self.terms)

    def text(self, spell: Callable[[float], str] = in_full) -> str:
        text = spell(self.constant) if self.constant or not self.terms else ""
        for variable, factor in self.terms:
            # Without brackets, a leading factor or sign would belong to the product's first operand.
            is_led = abs(factor) != 1 or (factor < 0 and not text)
            body = f"({variable.text})" if is_led and _is_product(variable) else variable.text
            text += (" - " if factor < 0 else " + ") if text else "-" * (factor < 0)
            text += body if abs(factor) == 1 else f"{spell(abs(factor))}*{body}"
        return text


def _operand(linear: Linear, *, is_first: bool) -> str:
    if not linear.terms:
        is_bare = linear.constant >= 0
    else:
        (variable, factor), *others = linear.terms
        is_single = not (linear.constant or others)
        is_bare = is_single and (factor > 0 if is_first else factor == 1 and not _is_product(variable))
    return linear.text() if is_bare else f"({linear.text()})"


def step(operation: str, left: Linear, right: Linear) -> Step:
    if operation in FUNCTIONS:
        text = f"{operation}({left.text()}, {right.text()})"
    else:
        text = _operand(left, is_first=True) + operation + _operand(right, is_first=False)
    terms = left.terms + right.terms
    if not all(map(math.isfinite, (left.constant, right.constant, *(factor for _, factor in terms)))):
        raise LeastCostError(f"the numbers in {text:.200} must be finite.")
    depth = 1 + max((one.depth for one, _ in terms if isinstance(one, Step)), default=0)
    if depth > MAX_DEPTH or len(text) > MAX_LENGTH:
        raise LeastCostError(
            f"a formula has at most {MAX_DEPTH} products, ratios, minima and maxima inside one another, and "
            f"{MAX_LENGTH:,} characters. Work out a part of it as a column of its own."
        )
    signed = (all if operation == "max" else any)((left.signed, right.signed))
    return Step(text, operation, left, right, signed, depth, merge_signs(one.columns for one, _ in terms))


def merge_signs(parts: Iterable[Mapping[str, bool]]) -> dict[str, bool]:
    merged: dict[str, bool] = {}
    for part in parts:
        for name, signed in part.items():
            if merged.setdefault(name, signed) != signed:
                raise LeastCostError(
                    f"the amount {name!r} is declared both with and without signed=True. Make one Amount, "
                    "and use it in every cell; in text, write signed(name) each time."
                )
    return merged
