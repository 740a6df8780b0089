"""Reading a labelled cost table out of a pandas or Polars frame."""

import math
import re
from collections.abc import Sequence
from typing import Any

from .._errors import LeastCostError, listed
from .._inputs.arrays import column_names, is_missing
from .._inputs.labels import MAX_LABELS
from .amount import Amount

# What pandas and Polars call a column whose header is empty.
_NO_HEADER = re.compile(r"Unnamed: \d+|_duplicated_\d+|")
_MARGINS = {"total", "totals", "sum", "grandtotal", "all"}


def read_frame(frame: Any) -> tuple[list[Any], list[Any], list[list[Any]]]:
    """The labels of the rows, those of the columns, and the cells."""
    names = column_names(frame)
    if names is None or not (hasattr(frame, "iloc") or hasattr(frame, "get_columns")):
        raise TypeError(f"from_frame takes a pandas or Polars DataFrame, not {type(frame).__name__}.")
    if len(names) > MAX_LABELS + 1 or len(frame) > 4 * MAX_LABELS:
        raise LeastCostError(f"a cost table has at most {MAX_LABELS:,} rows and columns; got {frame.shape}.")
    if len(frame) == 0:
        raise LeastCostError(f"the table has a header, {listed(names)}, but no rows; add the costs below it.")
    is_pandas = hasattr(frame, "iloc")
    series = [frame.iloc[:, at] for at in range(len(names))] if is_pandas else frame.get_columns()
    columns = [
        (_tidy(name), [_tidy(cell) for cell in cells.to_list()])
        for name, cells in zip(names, series, strict=True)
    ]
    columns = [(name, cells) for name, cells in columns if not (_is_unnamed(name) and _is_empty(cells))]
    index = [_tidy(label) for label in frame.index] if is_pandas else list(range(len(frame)))
    if columns and _starts_with_labels(columns, index):
        index = columns.pop(0)[1]
    elif _counts_rows(index) and not _same_labels(index, [name for name, _ in columns]):
        _check_numbers_are_labels(frame, [name for name, _ in columns])
    if not columns:
        raise LeastCostError(
            f"the table has no columns of costs, only {listed(names)}. "
            "If the file uses semicolons or tabs, read it with that separator."
        )
    rows = [(label, [cells[at] for _, cells in columns]) for at, label in enumerate(index)]
    rows = [(label, cells) for label, cells in rows if not (label is None and _is_empty(cells))]
    row_labels, column_labels = _reconcile([label for label, _ in rows], [name for name, _ in columns])
    costs = [
        [_cost(cell, label, name) for cell, name in zip(cells, column_labels, strict=True)]
        for label, cells in rows
    ]
    _check_no_totals(row_labels, column_labels, costs)
    _check_no_totals(column_labels, row_labels, list(zip(*costs, strict=True)))
    return row_labels, column_labels, costs


def _tidy(value: Any) -> Any:
    if isinstance(value, str):
        return value.strip() or None
    return None if is_missing(value) else value


def _is_empty(cells: list[Any]) -> bool:
    return all(cell is None for cell in cells)


def _is_unnamed(name: Any) -> bool:
    return name is None or (isinstance(name, str) and _NO_HEADER.fullmatch(name) is not None)


def _as_number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _key(label: Any) -> Any:
    """Equal for a label and its spelling in a header, where everything is text."""
    if isinstance(label, str) and label.lower() in ("true", "false"):
        return float(label.lower() == "true")
    number = _as_number(label)
    return label if number is None else number


def _same_labels(first: list[Any], second: list[Any]) -> bool:
    """Whether one list's labels are all in the other."""
    a, b = ({_key(label) for label in labels if label is not None} for labels in (first, second))
    return min(len(a), len(b)) >= 2 and (a <= b or b <= a)


def _counts_rows(index: list[Any]) -> bool:
    return all(type(label) is int for label in index)


def _starts_with_labels(columns: list[tuple[Any, list[Any]]], index: list[Any]) -> bool:
    (name, cells), others = columns[0], [name for name, _ in columns[1:]]
    if not (_counts_rows(index) or _is_empty(index)):
        return False
    if _is_unnamed(name):
        return True
    # A column of numbers with a stray word in it is costs with a slip, unless the header has its entries.
    is_text = [isinstance(cell, str) and _as_number(cell) is None for cell in cells if cell is not None]
    return bool(is_text) and (all(is_text) or (_as_number(name) is None and _same_labels(cells, others)))


def _check_numbers_are_labels(frame: Any, names: list[Any]) -> None:
    """An index of integers with no name may be row numbers, in any order after a sort or a filter."""
    if getattr(getattr(frame, "index", None), "name", None) is None:
        raise LeastCostError(
            f"the table's columns are {listed(names)}, but its rows have no labels. Put them in a first "
            "column of text. If they are numbers, make them a named pandas index, with set_index."
        )


def _spells_integer(label: Any) -> bool:
    return isinstance(label, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) is not None


def _check_no_totals(labels: list[Any], others: list[Any], lines: Sequence[Sequence[Any]]) -> None:
    """Such a name on both axes can be a class, as in a total loss, unless the figures add up too."""
    for at, label in enumerate(labels):
        if _visible(label).rstrip(":") in _MARGINS:
            sums = [(cells[at], sum(cells) - cells[at]) for cells in zip(*lines, strict=True)]
            adds_up = all(isinstance(rest, float) and math.isclose(own, rest) for own, rest in sums)
            if adds_up or (label not in others and _visible(label) != "all"):
                raise LeastCostError(
                    f"{label!r} looks like a row or a column of totals; drop it, or rename it."
                )


def _visible(label: Any) -> str:
    return "".join(char for char in str(label).casefold() if char.isprintable() and not char.isspace())


def _reconcile(rows: list[Any], columns: list[Any]) -> tuple[list[Any], list[Any]]:
    """The labels, with a header's text given the type that the same label has in the rows."""
    if any(map(_is_unnamed, columns)) or None in rows:
        raise LeastCostError(
            f"a row or a column has costs but no label: the rows are {listed(rows)} and the columns "
            f"{listed(columns)}. Label it; or, if a title stands above the header, skip it when reading."
        )
    if all(isinstance(label, float) and label.is_integer() for label in rows):
        rows = [int(label) for label in rows]  # An empty row turns a column of integers into floats.
    typed = {_key(label): label for label in rows}
    columns = [label if label in rows else typed.get(_key(label), label) for label in columns]
    if all(map(_spells_integer, columns)) and not all(map(_spells_integer, rows)):
        # Named actions beside numbered classes leave no cell in which pandas could see a number.
        rows, columns = (
            [int(label) if _spells_integer(label) else label for label in axis] for axis in (rows, columns)
        )
    spelled = {_visible(label): label for label in rows}
    for label in columns:
        other = spelled.get(_visible(label), label)
        if label not in rows and other != label:
            raise LeastCostError(
                f"the row {other!r} and the column {label!r} differ only in case, spaces or unseen "
                "characters; spell them alike."
            )
        copy = re.fullmatch(r"(.+?)(\.\d+|_duplicated_\d+)", label) if isinstance(label, str) else None
        if copy and label not in rows and copy[1] in columns:
            raise LeastCostError(f"the column {copy[1]!r} is repeated; each label must appear once.")

    return rows, columns


def _cost(cell: Any, row: Any, column: Any) -> Amount | float:
    number = cell if isinstance(cell, Amount) else _as_number(cell)
    if number is None:
        raise LeastCostError(
            f"the cost in row {row!r}, column {column!r} is {'empty' if cell is None else repr(cell)}. "
            "Write a plain number, with a decimal point and no units or thousands separators; "
            "pandas.read_csv has decimal= and thousands= for those."
        )
    return number
