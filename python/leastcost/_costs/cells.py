"""The numbers of a cost matrix, without their labels."""

import math
import re
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .._errors import LeastCostError
from .._inputs.containers import column_names, is_masked, is_missing, plain
from .._inputs.labels import MAX_LABELS, has_labels
from .._inputs.tensors import widened
from .._leastcost import Variable
from .._types import Doubles, Indices
from .amount import ARRAY_IN_CELL, Amount
from .terms import NO_TERMS, Terms

MAX_COST = 1e300
MAX_ACTIONS = 16_384
_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_POINT_FOR_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")

# An action; a class, some classes, or None for all of them; and what is added there.
Extra: TypeAlias = tuple[int, int | Indices | None, Amount | float]


class Cells:
    """A table of constants, and terms, which number the `variables`."""

    __slots__ = ("amounts", "constant", "terms", "variables")

    def __init__(
        self, constant: Doubles, terms: Terms = NO_TERMS, variables: Sequence[Variable] = ()
    ) -> None:
        """Here `variables` may be in any order, repeated, or in no term."""
        self.constant, self.terms = _sealed(constant), terms
        self.variables = tuple(sorted({variables[at] for at in set(terms.amount.tolist())}))
        self.amounts = tuple(one.name for one in Variable.columns_of(self.variables))
        if variables:
            place = {one: at for at, one in enumerate(self.variables)}
            amount = np.array([place.get(one, 0) for one in variables], np.uint32)[terms.amount]
            self.terms = terms = Terms.of(amount, *terms[1:])
            for at in np.flatnonzero(~(np.abs(terms.factor) <= MAX_COST))[:1]:
                raise _beyond_range(terms.action[at], terms.column[at], terms.factor[at])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.constant.shape

    def transposed(self) -> "Cells":
        terms = self.terms._replace(action=self.terms.column, column=self.terms.action)
        return Cells(self.constant.T, terms, self.variables)

    def negated(self) -> "Cells":
        return Cells(-self.constant, self.terms._replace(factor=-self.terms.factor), self.variables)

    def permuted(self, rows: list[int], columns: list[int]) -> "Cells":
        amount, action, column, factor = self.terms
        terms = Terms.of(amount, np.argsort(rows)[action], np.argsort(columns)[column], factor)
        return Cells(self.constant[np.ix_(rows, columns)], terms, self.variables)

    def less_row(self, row: int) -> "Cells":
        count, (amount, _, column, factor) = len(self.constant), self.terms.where(self.terms.action == row)
        everywhere = np.tile(np.arange(count), len(factor))
        less = Terms.of(amount.repeat(count), everywhere, column.repeat(count), -factor.repeat(count))
        return Cells(self.constant - self.constant[row], Terms.joined(self.terms, less), self.variables)

    def plus(self, extras: Sequence[Extra]) -> "Cells":
        """With each added in turn."""
        constant, own = (
            self.constant.copy(),
            parse_rows([[value for _, _, value in extras]] if extras else [[0]]),
        )
        spans = [
            np.arange(self.shape[1]) if column is None else np.atleast_1d(column) for _, column, _ in extras
        ]
        for (action, _, _), span, number in zip(extras, spans, own.constant[0], strict=False):
            constant[action, span] += number
        terms = (
            Terms.of(*np.broadcast_arrays(amount, extras[at][0], spans[at], factor))
            for amount, _, at, factor in zip(*own.terms, strict=True)
        )
        return self._joined(constant, Terms.joined(*terms), own)

    def stacked(self, below: "Cells") -> "Cells":
        check_size(len(self.constant) + len(below.constant), self.shape[1])
        terms = below.terms._replace(action=below.terms.action + len(self.constant))
        return self._joined(np.vstack([self.constant, below.constant]), terms, below)

    def _joined(self, constant: Doubles, terms: Terms, other: "Cells") -> "Cells":
        """With the `terms` as well, which number the variables of `other`."""
        place = {one: at for at, one in enumerate(dict.fromkeys(self.variables + other.variables))}
        amount = np.array([place[one] for one in other.variables], np.uint32)[terms.amount]
        return Cells(constant, Terms.joined(self.terms, terms._replace(amount=amount)), list(place))


def _beyond_range(row: object, column: object, value: float) -> LeastCostError:
    cure = "Fill it in." if math.isnan(value) else "To forbid an action, use a policy's allowed."
    return LeastCostError(
        f"the cost in row {row}, column {column} is {'NaN or missing' if math.isnan(value) else value}; "
        f"costs are numbers up to 1e300 in size. {cure}"
    )


def _sealed(table: Doubles) -> Doubles:
    """The table on immutable bytes, so that not even `setflags` can change it."""
    if not max(table.max(), -table.min()) <= MAX_COST:
        row, column = np.argwhere(~(np.abs(table) <= MAX_COST))[0]
        raise _beyond_range(row, column, table[row, column])
    has_negative_zero = table.view(np.int64).min() == -(2**63)
    return np.ndarray(table.shape, np.float64, (table + 0.0 if has_negative_zero else table).tobytes())


def packed(table: Doubles) -> bytes:
    """A sealed table as little-endian floats, which on most machines are the bytes that it rests on."""
    return table.base if sys.byteorder == "little" else table.astype("<f8").tobytes()  # type: ignore[return-value]


def check_size(actions: int, classes: int) -> None:
    if not (
        2 <= actions <= MAX_ACTIONS and 2 <= classes <= MAX_LABELS and actions * classes <= MAX_ACTIONS**2
    ):
        raise LeastCostError(
            f"a cost matrix has from 2 to {MAX_ACTIONS:,} actions, from 2 to {MAX_LABELS:,} classes and at "
            f"most {MAX_ACTIONS**2:,} cells; got {actions:,} by {classes:,}."
        )


def parse_matrix(values: Any, *, transposed: bool = False) -> Cells:
    if column_names(values) is not None:
        raise TypeError(
            "the costs are a frame, whose labels would be lost; use CostMatrix.from_frame, with "
            "benefits=True if more is better."
        )
    if is_masked(values):
        values = values.tolist()
    if not isinstance(values, list | tuple):
        values = widened(plain(values))
        if values.ndim > 2:
            raise LeastCostError(ARRAY_IN_CELL)
    if not (isinstance(values, list | tuple) or values.ndim) or not all(map(_is_row, values)):
        raise LeastCostError("the costs must be a table, one list for each row, such as [[0, 1], [5, 0]].")
    shape = (len(values), len(values[0]) if len(values) else 0)
    if isinstance(values, list | tuple) and any(map(has_labels, values)):
        raise TypeError(
            "the rows have labels, which would be lost; use CostMatrix.from_frame, or make each row a list."
        )
    lengths = sorted({len(row) for row in values})
    if len(lengths) > 1:
        raise LeastCostError(f"the costs are ragged, with rows of lengths {lengths}; make them all the same.")
    check_size(*(shape[::-1] if transposed else shape))
    return parse_rows(values).transposed() if transposed else parse_rows(values)


def _is_row(row: object) -> bool:
    return isinstance(row, list | tuple | range) or (hasattr(row, "__array__") and np.ndim(row) > 0)


def parse_rows(rows: Any) -> Cells:
    """Rows of equal length whose cells are numbers or amounts."""
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "biuf":
        return Cells(rows.astype(np.float64, copy=False))
    constant = np.zeros((len(rows), len(rows[0])))
    terms: list[tuple[int, int, int, float]] = []
    place, last, own = dict[Variable, int](), None, list[tuple[int, float]]()
    for row, cells in enumerate(rows):
        if (kinds := set(map(type, cells))) <= {float, np.float64} or (
            kinds <= {float, int} and max(map(abs, cells)) <= MAX_COST
        ):
            constant[row] = cells
            continue
        for column, cell in enumerate(cells):
            if not isinstance(cell, Amount):
                constant[row, column] = _number(cell, row, column)
                continue
            constant[row, column] = cell._formula.constant
            if (formula := cell._formula) is not last:
                last, own = formula, [(place.setdefault(one, len(place)), by) for one, by in formula.terms]
            terms += [(at, row, column, factor) for at, factor in own]
    return Cells(constant, Terms.of(*zip(*terms, strict=True)), list(place)) if terms else Cells(constant)


def number_in(cell: Any, place: str | None = None) -> float | None:
    """The number that a cell is or spells. Given its `place`, text with two readings is refused."""
    if isinstance(cell, str):
        if place and _POINT_FOR_THOUSANDS.fullmatch(text := cell.strip()):
            raise LeastCostError(
                f"{place} is the text {text!r}, whose point may part thousands or decimals. Write "
                f"{text.replace('.', '')} or {text}0, or read the file with thousands= or decimal=."
            )
        return float(cell) if _NUMBER.fullmatch(cell.strip()) else None
    if isinstance(cell, int | float):
        return float(cell) if not abs(cell) > 10**308 else math.inf
    try:
        return None if isinstance(cell, np.complexfloating | bytes) else float(cell)
    except (TypeError, ValueError):
        return None


def _number(cell: Any, row: int, column: int) -> float:
    if _is_row(cell):
        raise LeastCostError(ARRAY_IN_CELL)
    place = f"the cost in row {row}, column {column}"
    if (number := math.nan if is_missing(cell) else number_in(cell, place)) is None:
        raise LeastCostError(f"{place} is {cell!r}; use a number or an Amount. Amount.parse reads a formula.")
    return number
