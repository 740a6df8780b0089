"""Formulas as the core and the exports work them out: a first value, and steps in order."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from .formula import Column, Linear, Variable


class Given(NamedTuple):
    """The amount at this position among those that a call passes."""

    position: int


class Chain(NamedTuple):
    """Each of "+", "*", "/", "min" and "max" takes the value so far, and the next operand."""

    operands: list["Program"]
    operations: list[str]


Program: TypeAlias = Given | Chain | float


def program(variable: Variable, places: Mapping[str, int]) -> Program:
    if isinstance(variable, Column):
        return Given(places[variable.name])
    return _then(_linear(variable.left, places), variable.operation, _linear(variable.right, places))


def _linear(linear: Linear, places: Mapping[str, int]) -> Program:
    parts = [
        program(variable, places) if factor == 1 else _then(program(variable, places), "*", factor)
        for variable, factor in linear.terms
    ]
    if linear.constant or not parts:
        parts.insert(1, linear.constant)  # The first two of a sum may change places.
    for part in parts[1:]:
        parts[0] = _then(parts[0], "+", part)
    return parts[0]


def _then(so_far: Program, operation: str, operand: Program) -> Chain:
    operands, operations = so_far if isinstance(so_far, Chain) else ([so_far], [])
    return Chain([*operands, operand], [*operations, operation])
