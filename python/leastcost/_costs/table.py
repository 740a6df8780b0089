"""Cells with their labels: the plain data behind a `CostMatrix`, and all that other packages ask of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Self

import numpy as np

from .._errors import LeastCostError, listed
from .._inputs.labels import positions
from .._leastcost import Formula, Prepared, Variable, row_costs
from .._types import AmountValues, Doubles, Label, Labels, Positions
from .cells import Cells, Extra, packed
from .terms import Terms


@dataclass(frozen=True, eq=False)
class Table:
    cells: Cells
    classes: Labels
    actions: Labels
    positive: Label | None

    @property
    def amounts(self) -> tuple[str, ...]:
        return self.cells.amounts

    @property
    def variables(self) -> tuple[Variable, ...]:
        """What the cells are linear in."""
        return self.cells.variables

    def cell(self, action: int, column: int) -> Formula:
        return self.prepared.cell(action, column)

    def text(self, action: int, column: int) -> str:
        return self.cell(action, column).rounded()

    @property
    def constant(self) -> Doubles:
        return self.cells.constant

    def factors(self) -> Iterator[Doubles]:
        """For each variable, what it is multiplied by in each cell. A cell adds its terms in this order."""
        for at in range(len(self.variables)):
            terms, table = self.cells.terms.where(self.cells.terms.amount == at), np.zeros(self.cells.shape)
            table[terms.action, terms.column] = terms.factor
            yield table

    def runs(self) -> Iterator[tuple[int, Variable, Doubles]]:
        """Each class, a variable in its cells, and each action's factor, in the order of adding."""
        for run in self.cells.terms.runs():
            factors = np.zeros(len(self.actions))
            factors[run.action] = run.factor
            yield int(run.column[0]), self.variables[run.amount[0]], factors

    @cached_property
    def prepared(self) -> Prepared:
        """The costs as the core takes them."""
        positive = None if self.positive is None else self.classes.index(self.positive)
        return Prepared(self.constant, self.variables, self.cells.terms, self.classes, self.actions, positive)

    def row_costs(self, actions: Positions, classes: Positions, amounts: AmountValues) -> Doubles:
        rows = SimpleNamespace(prepared=self.prepared, classes=classes, amounts=amounts, weights=None)
        row_costs(rows, actions, out := np.empty(len(classes)))
        return out

    def values(self, purpose: str) -> Doubles:
        if self.amounts:
            raise LeastCostError(
                f"{purpose} needs costs that are the same for every row, but these depend on the amounts "
                f"{listed(self.amounts)}. Use Policy.expected_costs or example_weights, which take amounts=."
            )
        return self.cells.constant

    def layers(self, column: int) -> Doubles:
        """Rows of a number for each action. One action costs at most what another does on this class, for
        all amounts, just when it has at most its number in each. If it has less in the first, it costs less.
        """
        return np.array([self.constant[:, column], *self._layers(self.cells.terms.in_column(column).runs())])

    def profiles(self) -> Doubles:
        """A row for each action, which is never dearer than another just when it is at most that in each."""
        runs = {
            (*run.amount[:1], run.action.tobytes(), run.factor.tobytes()): run
            for run in self.cells.terms.runs()
        }
        return np.column_stack([self.constant, *self._layers(runs.values())]) if runs else self.constant

    @cached_property
    def may_be_negative(self) -> bool:
        return bool(self.profiles().min() < 0)

    def _layers(self, runs: Iterable[Terms]) -> Iterator[Doubles]:
        for run in runs:
            layer = np.zeros(len(self.actions))
            layer[run.action] = run.factor
            yield from (layer, -layer) if self.variables[run.amount[0]].signed else (layer,)

    def reordered(self, classes: Labels, actions: Labels) -> Self:
        rows = positions(actions, self.actions, "actions", "actions")
        cells = self.cells.permuted(rows, positions(classes, self.classes, "classes", "classes"))
        return replace(self, cells=cells, classes=classes, actions=tuple(self.actions[at] for at in rows))

    def plus(self, extras: Sequence[Extra]) -> Self:
        return replace(self, cells=self.cells.plus(extras)) if extras else self

    def zeroed(self) -> Self:
        return replace(self, cells=Cells(np.zeros(self.cells.shape)))

    def with_cell(self, action: int, column: int, value: float) -> Self:
        constant, terms = self.constant.copy(), self.cells.terms
        constant[action, column] = value
        others = terms.where((terms.action != action) | (terms.column != column))
        return replace(self, cells=Cells(constant, others, self.variables))

    def constant_cell(self, action: int, column: int) -> float | None:
        return None if self.cell(action, column).terms else float(self.constant[action, column])

    def _names(self) -> object:
        return self.classes, self.actions, self.positive, self.variables

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, Table) and self._names() == other._names()):
            return False
        same_terms = map(np.array_equal, self.cells.terms, other.cells.terms)  # type: ignore[arg-type]
        return np.array_equal(self.constant, other.constant) and all(same_terms)

    def __hash__(self) -> int:
        return hash((self.classes, self.actions, packed(self.constant)))
