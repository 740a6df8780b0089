"""Reading a labelled cost table out of a pandas or Polars frame."""

import itertools
import re
import unicodedata
from typing import Any, NamedTuple

from .._errors import LeastCostError, listed
from .._inputs.containers import column_names, columns_of, is_missing
from .._inputs.labels import as_labels
from . import doubts
from .amount import Amount
from .cells import MAX_ACTIONS

# What pandas and Polars call a column whose header is empty.
_NO_HEADER = re.compile(r"Unnamed: \d+|_duplicated_\d+|")
_NO_ARITHMETIC = re.compile(r"\([\d. ]+\)|[\d. ]+-[\d. ]+|\d+([-/]\d+){2}")
_READ_AS_MISSING = {"NA", "N/A", "n/a", "NaN", "nan", "None", "null", "NULL"}
_LONG = (
    "the table is in long form, with a row for each cell. Give it a row and a column for each label, "
    "as with frame.pivot(index='truth', columns='estimate', values='cost'); Polars calls columns= on=."
)


class Sheet(NamedTuple):
    down: list[Any]
    across: list[Any]
    cells: list[list[Amount | float]]
    doubts: list[str]


class _Column(NamedTuple):
    name: Any
    cells: list[Any]


def read_frame(frame: Any, rows: str, *, formulas: bool) -> Sheet:
    index, columns = _columns(frame)
    every = columns if index.name is None and _counts_rows(index.cells) else [index, *columns]
    if (
        len(every) == 3
        and {doubts.axis_kind(one.name) for one in every} == {"actual", "predicted", None}
        and any(doubts.letters(one.name) in ("cost", "costs") for one in every)
    ):
        raise LeastCostError(_LONG)
    try:
        return _read(frame, rows, index, columns, formulas)
    except LeastCostError:
        _check_shape(every, [] if formulas else columns)
        raise


def _columns(frame: Any) -> tuple[_Column, list[_Column]]:
    """The index, and the columns that are not blank."""
    names, is_pandas = column_names(frame), hasattr(frame, "iloc")
    if names is None or not (hasattr(frame, "columns") and (is_pandas or hasattr(frame, "get_columns"))):
        raise TypeError(f"from_frame takes a pandas or Polars DataFrame, not {type(frame).__name__}.")
    if len(names) > MAX_ACTIONS + 1 or len(frame) > 4 * MAX_ACTIONS:
        raise LeastCostError(f"a cost table has at most {MAX_ACTIONS:,} rows and columns; got {frame.shape}.")
    if len(frame) == 0:
        raise LeastCostError(f"the table has a header, {listed(names)}, but no rows; add the costs below it.")
    if is_pandas and frame.columns.nlevels > 1:
        raise LeastCostError(
            f"the header has {frame.columns.nlevels} levels, as in {names[-1]!r}. Keep the one with the "
            "labels: frame.droplevel(0, axis=1), or pass pivot one name as values=, not a list."
        )
    if is_pandas and frame.index.nlevels > 1:
        raise LeastCostError(
            f"the index has {frame.index.nlevels} levels, as in {frame.index[0]!r}. If the table is in long "
            "form, pivot it with frame['cost'].unstack(); otherwise keep the level with the labels, with "
            "frame.droplevel(0)."
        )
    columns = [
        _Column(_tidy(name), list(map(_tidy, cells.to_list())))
        for name, cells in zip(names, columns_of(frame), strict=True)
    ]
    index = (
        _Column(frame.index.name, list(map(_tidy, frame.index)))
        if is_pandas
        else _Column(None, list(range(len(frame))))
    )
    return index, [column for column in columns if not (_is_unnamed(column.name) and _is_empty(column.cells))]


def _read(frame: Any, orientation: str, index: _Column, columns: list[_Column], formulas: bool) -> Sheet:
    # A first column of formulas is all text too.
    names = [name for name, _ in columns]
    is_labelled = formulas and (
        {*map(_key, index.cells)} == {*map(_key, names)}
        or (index.name is not None and columns and not _same_labels(columns[0].cells, names[1:]))
    )
    if columns and not is_labelled and _starts_with_labels(columns, index.cells):
        index, *columns = columns
    elif _counts_rows(index.cells) and index.name is None and not _same_labels(index.cells, names):
        # Integers with no name may be row numbers, in any order after a sort or a filter.
        raise LeastCostError(
            f"the table's columns are {listed(names)}, but its rows have no labels. Put them in a first "
            "column of text. If they are numbers, make them a named pandas index, with set_index."
        )
    if not columns:
        raise LeastCostError(
            f"the table has no columns of costs, only {listed(list(frame.columns))}. "
            "If the file uses semicolons or tabs, read it with that separator."
        )
    rows = [(label, [cells[at] for _, cells in columns]) for at, label in enumerate(index.cells)]
    rows = [(label, cells) for label, cells in rows if not (label is None and _is_empty(cells))]
    down, across = _reconcile([label for label, _ in rows], [name for name, _ in columns])
    found = list(doubts.about_copies(across, down))
    costs = [
        [_cost(cell, label, name, formulas) for cell, name in zip(cells, across, strict=True)]
        for label, cells in rows
    ]
    as_labels(down, "the table's first column")
    found += _about_words([cell for _, cells in rows for cell in cells], [*down, *across]) if formulas else ()
    found += doubts.about_summaries(down, across, costs)
    found += doubts.about_summaries(across, down, list(zip(*costs, strict=True)))
    found += doubts.about_titles(index.name, getattr(frame.columns, "name", None), orientation)
    return Sheet(down, across, costs, found)


def _check_shape(every: list[_Column], columns: list[_Column]) -> None:
    """Names the cause, if a table could not be read for its shape. `every` includes the index."""
    for first, second in itertools.pairwise(every if len(every) == 3 else []):
        labels = [set(map(str, one.cells)) for one in (first, second)]
        pairs = set(zip(map(str, first.cells), map(str, second.cells), strict=True))
        is_grid = all(2 <= len(one) < len(pairs) for one in labels) and len(pairs) == len(first.cells)
        is_text = all(_is_text(cell) for cell in first.cells + second.cells)
        if (is_grid and len(pairs) > 3) or (is_text and labels[0] == labels[1]):
            raise LeastCostError(_LONG) from None
    if len(columns) > 1 and all(
        _is_text(one.cells[0]) and not all(map(_is_text, one.cells)) for one in columns[-2:]
    ):
        raise LeastCostError(
            f"the first row holds text, {listed([one.cells[0] for one in columns])}, as if the header had "
            "two levels or a title stands above it. Skip the upper line, with header=1 in pandas or "
            "skip_rows=1 in Polars. If they are formulas, pass formulas=True."
        ) from None


def _is_text(cell: Any) -> bool:
    return isinstance(cell, str) and _as_number(cell) is None and not re.search(r"\d[,.]\d", cell)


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


def _starts_with_labels(columns: list[_Column], index: list[Any]) -> bool:
    (name, cells), others = columns[0], [name for name, _ in columns[1:]]
    if not (_counts_rows(index) or _is_empty(index)):
        return False
    if _is_unnamed(name):
        return True
    # A column of numbers with a stray word in it is costs with a slip, unless the header has its entries.
    is_text = [isinstance(cell, str) and _as_number(cell) is None for cell in cells if cell is not None]
    return bool(is_text) and (all(is_text) or (_as_number(name) is None and _same_labels(cells, others)))


def _spells_integer(label: Any) -> bool:
    return isinstance(label, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) is not None


def _visible(label: Any) -> str:
    return "".join(
        char
        for char in unicodedata.normalize("NFKC", str(label)).casefold()
        if char.isprintable() and not char.isspace()
    )


def _composed(labels: list[Any], others: list[Any]) -> list[Any]:
    """A label that the two axes encode differently takes its composed form, which is what keyboards give."""
    forms = {unicodedata.normalize("NFC", other): other for other in others if isinstance(other, str)}
    composed = [unicodedata.normalize("NFC", one) if isinstance(one, str) else one for one in labels]
    return [one if forms.get(form, one) == one else form for one, form in zip(labels, composed, strict=True)]


def _reconcile(rows: list[Any], columns: list[Any]) -> tuple[list[Any], list[Any]]:
    """The labels, with a header's text given the type that the same label has in the rows."""
    if None in rows and (lost := _READ_AS_MISSING.intersection(columns)):
        raise LeastCostError(
            f"a row has no label, probably because pandas reads {min(lost)!r} as a missing value. "
            "Read the file with keep_default_na=False."
        )
    if any(map(_is_unnamed, columns)) or None in rows:
        raise LeastCostError(
            f"a row or a column has costs but no label: the rows are {listed(rows)} and the columns "
            f"{listed(columns)}. Label it; or, if a title stands above the header, skip it when reading. "
            "pandas reads labels such as 'NA' and 'None' as missing, unless keep_default_na=False."
        )
    rows, columns = _composed(rows, columns), _composed(columns, rows)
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
    return rows, columns


def _about_words(cells: list[Any], labels: list[Any]) -> list[str]:
    doubtful = {*map(str.casefold, _READ_AS_MISSING), "tbd", *(str(label).casefold() for label in labels)}
    words = [
        cell for cell in cells if isinstance(cell, str) and _is_text(cell) and cell.casefold() in doubtful
    ]
    return [
        f"the cell {word!r} was read as a formula, but looks like a blank or a label. If it is a column's "
        "name, put it in backticks."
        for word in words[:1]
    ]


def _cost(cell: Any, row: Any, column: Any, formulas: bool) -> Amount | float:
    number = cell if isinstance(cell, Amount) else _as_number(cell)
    if number is None and formulas and isinstance(cell, str):
        if _NO_ARITHMETIC.fullmatch(cell):
            raise LeastCostError(
                f"the cost in row {row!r}, column {column!r} is {cell!r}, which may be a negative number, a "
                "range or a date. Write a plain number, or put = before it if it is arithmetic."
            )
        try:
            return Amount.parse(cell)
        except LeastCostError as error:
            raise LeastCostError(f"the cost in row {row!r}, column {column!r} is refused: {error}") from None
    if number is None:
        raise LeastCostError(
            f"the cost in row {row!r}, column {column!r} is {'empty' if cell is None else repr(cell)}. "
            "Write a plain number, with a decimal point and no units or thousands separators; "
            "pandas.read_csv has decimal= and thousands= for those."
            + " If it is a formula, pass formulas=True."
            * isinstance(cell, str)
        )
    return number
