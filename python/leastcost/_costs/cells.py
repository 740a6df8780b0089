"""The numbers of a cost matrix, without their labels."""

import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._errors import LeastCostError, warn
from .._inputs.containers import column_names, is_masked, is_missing
from .._inputs.labels import MAX_LABELS, has_labels
from .._types import Doubles
from .amount import ARRAY_IN_CELL, Amount, linear_text, merge_signs

MAX_COST = 1e300


class Cells:
    """A table of constants, plus a table of factors for each amount, in the order of their names."""

    __slots__ = ("constant", "factors", "signed")

    def __init__(self, constant: Doubles, factors: Mapping[str, Doubles], signed: Mapping[str, bool]) -> None:
        self.constant = _sealed(constant)
        self.factors = {name: _sealed(factors[name]) for name in sorted(factors) if factors[name].any()}
        self.signed = {name: signed[name] for name in self.factors}

    @property
    def shape(self) -> tuple[int, ...]:
        return self.constant.shape

    def map(self, linear: Callable[[Doubles], Doubles]) -> "Cells":
        factors = {name: linear(table) for name, table in self.factors.items()}
        return Cells(linear(self.constant), factors, self.signed)

    def stacked(self, below: "Cells") -> "Cells":
        signed = merge_signs(self.signed, below.signed)
        factors = {
            name: np.vstack([part.factors.get(name, np.zeros(part.shape)) for part in (self, below)])
            for name in signed
        }
        return Cells(np.vstack([self.constant, below.constant]), factors, signed)

    def text(self, row: int, column: int) -> str:
        factors = {name: float(table[row, column]) for name, table in self.factors.items()}
        return linear_text(float(self.constant[row, column]), factors)


def _sealed(table: Doubles) -> Doubles:
    """A copy on immutable bytes, so that not even `setflags` can change it."""
    if not max(table.max(), -table.min()) <= MAX_COST:
        row, column = np.argwhere(~(np.abs(table) <= MAX_COST))[0]
        value = table[row, column]
        cure = (
            "Fill it in." if math.isnan(value) else "To forbid an action, a large cost such as 1e12 will do."
        )
        raise LeastCostError(
            f"the cost in row {row}, column {column} is {'NaN or missing' if math.isnan(value) else value}; "
            f"costs are numbers up to 1e300 in size. {cure}"
        )
    return np.ndarray(table.shape, np.float64, (table + 0.0).tobytes())


def packed(table: Doubles) -> bytes:
    """A sealed table as little-endian floats, which on most machines are the bytes that it rests on."""
    return table.base if sys.byteorder == "little" else table.astype("<f8").tobytes()  # type: ignore[return-value]


def check_size(count: int) -> None:
    if not 2 <= count <= MAX_LABELS:
        raise LeastCostError(
            f"a cost matrix has from 2 to {MAX_LABELS:,} classes and as many actions at most; got {count:,}."
        )


def parse_matrix(values: Any) -> Cells:
    if column_names(values) is not None:
        raise TypeError(
            "the costs are a frame, whose labels would be lost; use CostMatrix.from_frame, with "
            "benefits=True if more is better."
        )
    if is_masked(values):
        values = values.tolist()
    if not isinstance(values, list | tuple):
        values = np.asarray(values)
        if values.ndim > 2:
            raise LeastCostError(ARRAY_IN_CELL)
    if not (isinstance(values, list | tuple) or values.ndim) or not all(map(_is_row, values)):
        raise LeastCostError("the costs must be a table, one list for each row, such as [[0, 1], [5, 0]].")
    check_size(len(values))
    if isinstance(values, list | tuple) and any(map(has_labels, values)):
        lost = "the rows have labels, which would be lost; use CostMatrix.from_frame."
        if not all(isinstance(row, tuple) for row in values):
            raise TypeError(lost)
        warn(lost)
    lengths = sorted({len(row) for row in values})
    if len(lengths) > 1:
        raise LeastCostError(f"the costs are ragged, with rows of lengths {lengths}; make them all the same.")
    check_size(lengths[0])
    return parse_rows(values)


def _is_row(row: object) -> bool:
    return isinstance(row, list | tuple | range) or (hasattr(row, "__array__") and np.ndim(row) > 0)


def parse_rows(rows: Any) -> Cells:
    """Rows of equal length whose cells are numbers or amounts."""
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "biuf":
        return Cells(rows.astype(np.float64, copy=False), {}, {})
    constant = np.zeros((len(rows), len(rows[0])))
    factors: dict[str, Doubles] = {}
    signed: dict[str, bool] = {}
    for row, cells in enumerate(rows):
        if set(map(type, cells)) <= {float, np.float64}:
            constant[row] = cells
            continue
        for column, cell in enumerate(cells):
            if not isinstance(cell, Amount):
                constant[row, column] = _number(cell, row, column)
                continue
            constant[row, column] = cell._constant
            signed = merge_signs(signed, cell._signed)
            for name, factor in cell._factors.items():
                if name not in factors:
                    factors[name] = np.zeros(constant.shape)
                factors[name][row, column] = factor
    return Cells(constant, factors, signed)


def _number(cell: Any, row: int, column: int) -> float:
    if isinstance(cell, int | float):
        return float(cell) if not abs(cell) > 10**308 else math.inf
    if is_missing(cell):
        return math.nan
    if _is_row(cell):
        raise LeastCostError(ARRAY_IN_CELL)
    try:
        if not isinstance(cell, np.complexfloating):
            return float(cell)
    except (TypeError, ValueError):
        pass
    raise LeastCostError(f"the cost in row {row}, column {column} is {cell!r}; use a number or an Amount.")
