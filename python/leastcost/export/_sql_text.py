"""Expressions that know their size before sqlglot writes them out, and each dialect's spelling."""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from typing import Any

from sqlglot import Dialect, exp
from sqlglot.dialects import DuckDB, Hive, Postgres, SQLite

from .._errors import LeastCostError
from .._types import Label

_BINARY: dict[str, tuple[Callable[..., Any], int]] = {
    "and": (exp.And, 0),
    "<": (exp.LT, 1),
    "<=": (exp.LTE, 1),
    "+": (exp.Add, 2),
    "-": (exp.Sub, 2),
    "*": (exp.Mul, 3),
    "/": (exp.Div, 3),
}


class Term:
    """An operation on terms and floats; or a leaf, which is a "column" or a "label" and its text or value.

    A term may be shared, but SQL repeats it, so `size` counts the values as they will be written.
    """

    def __init__(self, operation: str, *parts: Any) -> None:
        self.operation, self.parts = operation, parts
        self.size: int = sum(part.size if isinstance(part, Term) else 1 for part in parts)


Value = Term | float


def chained(operation: str, *parts: Value) -> Value:
    """From left to right. A long chain stays flat, so that writing it takes no deep recursion."""
    if len(parts) == 1:
        return parts[0]
    if isinstance(first := parts[0], Term) and first.operation == operation:
        parts = first.parts + parts[1:]
    return Term(operation, *parts)


class Writer:
    def __init__(self, dialect: str) -> None:
        try:
            self.dialect = Dialect.get_or_raise(dialect or "?")
        except ValueError as error:
            raise LeastCostError(f"{error} Use 'sqlite', 'duckdb', 'postgres', 'spark' or another.") from None
        self.is_sqlite, self.is_postgres = (isinstance(self.dialect, one) for one in (SQLite, Postgres))

    def text(self, value: Value) -> str:
        return self.dialect.generate(self._node(value), copy=False)

    def _node(self, value: Value | None) -> Any:
        if not isinstance(value, Term):
            return exp.Null() if value is None else self._number(value)
        name, parts = value.operation, value.parts
        if name == "column":
            return self._column(*parts)
        if name == "label":
            return self._label(*parts)
        nodes = [self._node(part) for part in parts]
        if name in _BINARY:
            kind, rank = _BINARY[name]
            for at, part in enumerate(parts):
                if isinstance(part, Term) and _BINARY.get(part.operation, (None, 9))[1] < rank + bool(at):
                    nodes[at] = exp.Paren(this=nodes[at])
            return reduce(lambda left, right: kind(this=left, expression=right), nodes)
        if name in ("case", "match"):
            subject, (*pairs, otherwise) = (nodes[0], nodes[1:]) if name == "match" else (None, nodes)
            ifs = [exp.If(this=when, true=then) for when, then in zip(pairs[::2], pairs[1::2], strict=True)]
            return exp.Case(this=subject, ifs=ifs, default=otherwise)
        if name == "double":
            return _double(*nodes)
        if name == "between":
            return exp.Between(this=nodes[0], low=nodes[1], high=nodes[2])
        if name in ("min", "max") and not self.is_sqlite:
            name = "least" if name == "min" else "greatest"
        # By name, since the rule is guarded against NULL, and needs none of sqlglot's care for it.
        return exp.Ln(this=nodes[0]) if name == "ln" else exp.Anonymous(this=name, expressions=nodes)

    def _number(self, value: float) -> Any:
        if math.copysign(1, value) < 0:
            return exp.Paren(this=exp.Neg(this=self._number(-value)))
        if self.is_sqlite and not (value.is_integer() and value < 2**53):
            return exp.Paren(this=_exact_ratio(value))
        # With an exponent it is a double, where 0.1 would be a decimal.
        literal = _literal(repr(value) if "e" in repr(value) else repr(value).removesuffix(".0") + "e0")
        return literal if isinstance(self.dialect, SQLite | DuckDB | Hive) else _double(literal)

    def _column(self, name: str) -> Any:
        self._check_text(name)
        if isinstance(self.dialect, Hive) and "${" in name:
            raise LeastCostError(f"Spark would read the column {name!r} as a variable; rename it.")
        # SQLite takes a name in double quotes for text, if there is no such column.
        if self.is_sqlite:
            return exp.Var(this="`{}`".format(name.replace("`", "``")))
        return exp.Column(this=exp.Identifier(this=name, quoted=True))

    def _label(self, label: Label) -> Any:
        if isinstance(label, bool):
            return exp.Boolean(this=label)
        if not isinstance(label, str):
            return self._number(label) if isinstance(label, float) else _literal(str(label))
        self._check_text(label)
        if isinstance(self.dialect, Hive) and "${" in label:  # Spark would put a variable's value there.
            pieces = [exp.Literal.string(piece) for piece in label.replace("${", "$\0{").split("\0")]
            return exp.Anonymous(this="concat", expressions=pieces)
        return exp.Literal.string(label)

    def _check_text(self, text: str) -> None:
        if "\0" in text:
            raise LeastCostError(f"SQL cannot hold the NUL character in {text!r}; rename it.")


def _literal(text: str) -> Any:
    return exp.Literal(this=text, is_string=False)


def _double(node: Any) -> Any:
    return exp.Cast(this=node, to=exp.DataType(this=exp.DataType.Type.DOUBLE))


def _exact_ratio(value: float) -> Any:
    """SQLite can misread the last digit of a decimal, but not an integer, and it divides correctly."""
    _, digits, exponent = Decimal(repr(value)).as_tuple()
    if len(digits) <= 15 and -15 <= int(exponent) < 0:
        return exp.Div(this=_literal("".join(map(str, digits))), expression=_literal(f"1e{-int(exponent)}"))
    fraction, power = math.frexp(value)
    node, power = _double(_literal(str(int(math.ldexp(fraction, 53))))), power - 53
    while step := min(abs(power), 62):
        node = (exp.Mul if power > 0 else exp.Div)(this=node, expression=_literal(str(2**step)))
        power -= step if power > 0 else -step
    return node
