"""Reading a formula's text. Python parses it, and evaluates nothing."""

import ast
import math
import operator
import re
from collections.abc import Callable
from typing import Any

from .._errors import LeastCostError
from .formula import FUNCTIONS, MAX_DEPTH, MAX_LENGTH, NAME, needs_backticks

_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>{NAME.pattern}|`(?:[^`]|``)+`)"
    r"|(?P<sign>[-+*/(),])|(?P<space>\s|^=)|.",
    re.DOTALL,
)
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
# A step prints as up to this many levels of brackets and signs.
_DEEPEST = 4 * (MAX_DEPTH + 1)
_ALLOWED = (
    "A formula has numbers, names, + - * /, brackets, min, max and signed; other names go in backticks."
)
_PLAIN_NUMBERS = "Write numbers with a decimal point and no separators, and put a space after each comma."


class Parser:
    """`column` makes a value of a name and whether it is signed, and `extreme` is "min" or "max" of two."""

    def __init__(
        self, text: str, column: Callable[[str, bool], Any], extreme: Callable[[str, Any, Any], Any]
    ) -> None:
        if not isinstance(text, str):
            raise TypeError(f"a formula is text, not {type(text).__name__}.")
        self._text, self._column, self._extreme = text, column, extreme
        # The part that Python sees, and where it starts. Names are masked there, and keep their places.
        self._masked, self._start = "", 0

    def value(self) -> Any:
        if len(self._text) > MAX_LENGTH:
            raise self._refusal(MAX_LENGTH, f"it passes the limit of {MAX_LENGTH:,} characters.")
        self._start = len(self._text) - len(self._text.lstrip())
        masked = "".join(map(self._mask, _TOKEN.finditer(self._text.lstrip())))
        self._masked, self._start = masked.strip(), len(self._text) - len(masked.lstrip())
        try:
            tree = ast.parse(self._masked, mode="eval")
        except (RecursionError, MemoryError):
            raise self._too_deep(0) from None
        except SyntaxError as error:
            at = error.offset - 1 if error.offset else len(self._masked)
            if "nested" in error.msg:
                raise self._too_deep(at) from None
            raise self._refusal(at, f"something is missing or out of place. {_ALLOWED}") from None
        return self._read(tree.body, 0)

    def _mask(self, token: re.Match[str]) -> str:
        if token.lastgroup is None:
            raise self._refusal(token.start(), f"{token[0]!r} cannot stand there. {_ALLOWED}")
        if token.lastgroup == "number" and re.match("0[0-9]", token[0]):
            raise self._refusal(token.start(), f"{token[0]} starts with a zero. {_PLAIN_NUMBERS}")
        return {"name": "_" * len(token[0]), "space": " "}.get(token.lastgroup, token[0])

    def _refusal(self, at: int, fault: str) -> LeastCostError:
        shown = repr(self._text[:200]) + "..." * (len(self._text) > 200)
        return LeastCostError(f"in the formula {shown}, at character {self._start + at + 1}: {fault}")

    def _too_deep(self, at: int) -> LeastCostError:
        return self._refusal(at, f"brackets and signs go over {_DEEPEST} deep. Write it more simply.")

    def _source(self, node: ast.expr) -> str:
        return self._text[self._start :][node.col_offset : node.end_col_offset]

    def _read(self, node: ast.expr, depth: int) -> Any:
        if depth > _DEEPEST:
            raise self._too_deep(node.col_offset)
        # A long sum leans to the left, and is no deeper for it.
        later = []
        while isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
            later.append((_OPERATORS[type(node.op)], node.right))
            node = node.left
        value = self._operand(node, depth)
        for apply, right in reversed(later):
            value = self._taken(right, apply, value, self._read(right, depth + 1))
        return value

    def _taken(self, node: ast.expr, step: Callable[..., Any], *operands: Any) -> Any:
        try:
            value = step(*operands)
        except ZeroDivisionError:
            raise self._refusal(node.col_offset, "this divides by zero.") from None
        except LeastCostError as error:
            raise self._refusal(node.col_offset, str(error)) from None
        if not (math.isfinite(value) if isinstance(value, float) else value._is_finite()):
            raise self._refusal(node.col_offset, "a number is too large for a float.")
        return value

    def _operand(self, node: ast.expr, depth: int) -> Any:
        match node:
            case ast.Constant() if (token := _TOKEN.fullmatch(self._source(node))) and token["number"]:
                return self._taken(node, float, token[0])
            case ast.Name():
                return self._column(self._name(node), False)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign):
                return (-1.0 if isinstance(sign, ast.USub) else 1.0) * self._read(node.operand, depth + 1)
            case ast.Call(func=ast.Name(), keywords=[]) if self._source(node.func).lower() in FUNCTIONS:
                return self._call(node, self._source(node.func).lower(), depth)
            case ast.Tuple(elts=[first, *_]):
                raise self._refusal(first.end_col_offset or 0, f"a comma is out of place. {_PLAIN_NUMBERS}")
        raise self._refusal(node.col_offset, f"{self._source(node)[:50]!r} is not allowed. {_ALLOWED}")

    def _name(self, node: ast.expr) -> str:
        token = _TOKEN.fullmatch(name := self._source(node))
        if not (token and token["name"]):
            raise self._refusal(node.col_offset, f"{name[:50]!r} is not one name. {_ALLOWED}")
        if name.startswith("`"):
            return name[1:-1].replace("``", "`")
        if needs_backticks(name):
            raise self._refusal(
                node.col_offset, f"{name!r} is a reserved word. For a column, write `{name}`."
            )
        return name

    def _call(self, node: ast.Call, function: str, depth: int) -> Any:
        if function == "signed":
            if len(node.args) != 1 or not isinstance(node.args[0], ast.Name):
                raise self._refusal(node.col_offset, "signed takes one name.")
            return self._column(self._name(node.args[0]), True)
        if len(node.args) < 2:
            raise self._refusal(node.col_offset, f"{function} takes two values or more.")
        for end in (argument.end_col_offset or 0 for argument in node.args if len(node.args) > 2):
            if re.fullmatch("[0-9],[0-9]", self._masked[end - 1 : end + 2]):
                raise self._refusal(end, f"this comma may be part of a number. {_PLAIN_NUMBERS}")
        value = self._read(node.args[0], depth + 1)
        for argument in node.args[1:]:
            value = self._taken(argument, self._extreme, function, value, self._read(argument, depth + 1))
        return value
