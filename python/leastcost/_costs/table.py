"""Cells with their labels: the plain data behind a `CostMatrix`, and all that other packages ask of it."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from .._errors import LeastCostError, listed
from .._inputs.labels import positions
from .._types import Doubles, Label, Labels
from .cells import Cells


class Term(NamedTuple):
    name: str
    signed: bool
    factors: Doubles


class Linear(NamedTuple):
    """Costs written out for the core and the reference: a cell is its constant plus its terms, in order."""

    constant: Doubles
    terms: list[Term]


@dataclass(frozen=True, eq=False)
class Table:
    cells: Cells
    classes: Labels
    actions: Labels
    positive: Label | None

    @property
    def amounts(self) -> tuple[str, ...]:
        return tuple(self.cells.factors)

    def is_signed(self, amount: str) -> bool:
        return self.cells.signed[amount]

    def linear(self) -> Linear:
        terms = [Term(name, self.is_signed(name), factors) for name, factors in self.cells.factors.items()]
        return Linear(self.cells.constant, terms)

    def values(self, purpose: str) -> Doubles:
        if self.amounts:
            raise LeastCostError(
                f"{purpose} needs costs that are the same for every row, but these depend on the amounts "
                f"{listed(self.amounts)}. Use Policy.expected_costs or example_weights, which take amounts=."
            )
        return self.cells.constant

    def layers(self) -> Doubles:
        """Tables such that one cell is at most another for all amounts just when it is in every table.

        If it is also less in the first table, it is always less.
        """
        if not self.amounts:
            return self.cells.constant[np.newaxis]
        negated = [-factors for name, factors in self.cells.factors.items() if self.is_signed(name)]
        return np.stack([self.cells.constant, *self.cells.factors.values(), *negated])

    def reordered(self, classes: Labels, actions: Labels) -> Self:
        rows = positions(actions, self.actions, "actions", "actions")
        columns = positions(classes, self.classes, "classes", "classes")
        cells = self.cells.map(lambda part: part[np.ix_(rows, columns)])
        return replace(self, cells=cells, classes=classes, actions=tuple(self.actions[at] for at in rows))

    def plus(self, extra: Doubles) -> Self:
        """With constants added, which broadcast to (actions, classes)."""
        return replace(self, cells=Cells(self.cells.constant + extra, self.cells.factors, self.cells.signed))

    def with_cell(self, action: int, column: int, value: float) -> Self:
        chosen = np.zeros(self.cells.shape)
        chosen[action, column] = 1
        return replace(self, cells=self.cells.map(lambda part: part * (1 - chosen))).plus(value * chosen)

    def constant_cell(self, action: int, column: int) -> float | None:
        varies = any(factors[action, column] for factors in self.cells.factors.values())
        return None if varies else float(self.cells.constant[action, column])

    def _names(self) -> object:
        return self.classes, self.actions, self.positive, self.cells.signed

    def __eq__(self, other: object) -> bool:
        same_names = isinstance(other, Table) and self._names() == other._names()
        return same_names and np.array_equal(self.layers(), other.layers())  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash((self.classes, self.actions, self.cells.constant.tobytes()))
