"""Tables that would be read, but not as they were meant; and why others cannot be read."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import LeastCostError
from .._inputs.labels import words
from .._types import Doubles, Labels
from .cells import number_in, parse_rows

_AXES = {
    **dict.fromkeys(["actual", "true", "truth", "observed", "reference"], "actual"),
    **dict.fromkeys(
        ["predicted", "prediction", "predict", "pred", "estimate", "action", "decision"], "predicted"
    ),
}
_FILLERS = {"class", "classes", "label", "labels", "value", "y", "ground", "outcome"}
_LONG = (
    "the table is in long form, with a row for each cell. Give it a row and a column for each label, "
    "as with frame.pivot(index='truth', columns='estimate', values='cost'); Polars calls columns= on=."
)
_MEANT = "If the table is right as it is, pass check='ignore'."


def _axis(title: object) -> str | None:
    """ "actual" or "predicted", for a title that is just such a word."""
    telling = [word for word in words(title) if word not in _FILLERS] if isinstance(title, str) else []
    return _AXES.get(telling[0], _AXES.get(telling[0].removesuffix("s"))) if len(telling) == 1 else None


def check_titles(corner: object, top: object, down: list[Any], across: list[Any], rows: str) -> None:
    """A corner such as "actual \\ predicted" names both axes, and so may a prefix of every label."""
    side, *others = re.split(r"(?i)[\\/|]| vs\.? ", corner) if isinstance(corner, str) else [None]
    for kind, titles, labels in ("rows", [side], down), ("columns", [top, *others[:1]], across):
        prefixes = {words(label)[0] if len(words(label)) > 1 else None for label in labels}
        for title in [*titles, *(prefixes if len(prefixes) == 1 else ())]:
            if (axis := _axis(title)) is not None and (axis == rows) != (kind == "rows"):
                other = "actual" if rows == "predicted" else "predicted"
                raise LeastCostError(
                    f"the table's {kind} are headed {title!r}, so with rows={rows!r} it would be read "
                    f"transposed. Pass rows={other!r}. {_MEANT}"
                )


def check_header(corner: object, down: list[Any], across: list[Any], picked: Labels | None) -> None:
    """pandas renames the second "a" in a header "a.1", and Polars "a_duplicated_0"."""
    if _axis(corner) and len(across) == 2 and {_axis(name) for name in across} - {_axis(corner), None}:
        raise LeastCostError(_LONG)
    texts, meant = set(map(str, across)), set(map(str, [*down, *(picked or ())]))
    for name in texts - meant:
        copy = re.fullmatch(r"(.+)(\.1|_duplicated_0)", name)
        if copy and copy[1] in texts and (picked is None or copy[1] in map(str, picked)):
            raise LeastCostError(
                f"the column {copy[1]!r} is repeated, and the second came as {name!r}; each label must "
                "appear once. If that is a label of its own, name it in classes= or actions=."
            )


def check_totals(
    down: list[Any], across: list[Any], cells: list[list[Any]], picked: Sequence[Labels | None], rows: str
) -> None:
    """A line that is the sum of the others, as far as the rounding of the cells can tell."""
    table, options = _at_one_point(cells), ["classes", "actions"][:: 1 if rows == "actual" else -1]
    for lines, labels, named, option in zip((table, table.T), (down, across), picked, options, strict=True):
        if named is None and np.count_nonzero(lines.any(axis=1)) > 2:
            for at in _totals(lines):
                raise LeastCostError(
                    f"{labels[at]!r} is the sum of the other {option}, so it looks like totals. Name the "
                    f"{option} with {option}=[...], without it, or with it if it is one of them."
                )


def _at_one_point(cells: list[list[Any]]) -> Doubles:
    """The cells, with an arbitrary value for each amount, at which only true sums add up."""
    table = parse_rows(cells)
    values, (amount, action, column, factor) = table.constant.copy(), table.terms
    np.add.at(values, (action, column), factor * 1e6 * np.sin(1.0 + amount))
    return values


@np.errstate(all="ignore")
def _totals(lines: Doubles) -> list[int]:
    errors, sizes = np.abs(lines.sum(axis=0) - 2 * lines), np.abs(lines).sum(axis=0) - np.abs(lines)
    # Small whole numbers are exact, though they could pass for rounded ones.
    reach = 0.05 * sizes + 0.5 * (lines != lines.round()).any() * (lines != 0)
    near, found = np.flatnonzero((errors <= reach).all(axis=1)), []
    for at in near[:8].tolist():
        others = np.delete(lines, at, axis=0)
        own = _last_digits(lines[at])
        rounding = (own + np.count_nonzero(others, axis=0) * min(_last_digits(others).min(), own.min())) / 2
        found += [at] * bool((errors[at] < rounding * (1 - 1e-9) + 1e-12 * sizes[at]).all())
    return found


def _last_digits(values: Doubles) -> Doubles:
    return np.select([values.round(places) == values for places in range(9)], list(0.1 ** np.arange(9)), 1e-9)


def first_rows(columns: Sequence[Any]) -> str:
    lines = [[name for name, _ in columns], *zip(*(cells[:3] for _, cells in columns), strict=True)]
    texts = ([f"{'' if cell is None else cell!s:.40}" for cell in line[:8]] for line in lines)
    return "\n".join("  " + " | ".join(line) for line in texts)


def _is_word(cell: Any) -> bool:
    return (
        isinstance(cell, str) and number_in(cell) is None and not re.search(r"^(\W*|[A-Z]{3} )\d|^\W+$", cell)
    )


def layout_fault(columns: Sequence[Any], *, formulas: bool) -> str | None:
    """The fault that lies behind a table's refusal, if that is its layout."""
    for sign, name in (";", "semicolons"), ("\t", "tabs"):
        if any(sign in str(header) for header, _ in columns):
            return f"the header has {name}. Read the file with sep={sign!r}, or separator= in Polars."
    if not (columns and columns[0][1]):
        return None
    if len(columns) == 3:
        pairs = [pair for pair in zip(columns[0][1], columns[1][1], strict=True) if None not in pair]
        first, second = ({str(pair[at]) for pair in pairs} for at in (0, 1))
        repeat = len(first) < len(pairs) > len(second) or (first == second and _is_word(columns[1][1][0]))
        if repeat and min(len(first), len(second)) > 1:
            return _LONG
    # Below a title, the true header is a row of words with numbers under it.
    last = columns[-1][1]
    below = [cells for _, cells in columns[-2:] if not isinstance(cells[0], tuple)]
    is_titled = all(
        _is_word(next((cell for cell in cells if cell is not None), None)) for cells in below
    ) and not all(cell is None or _is_word(cell) for cell in last)
    unnamed = [name is None or bool(re.match("Unnamed|_duplicated|$", str(name))) for name, _ in columns]
    if (is_titled and (not formulas or any(unnamed[1:]))) or (len(columns) > 2 and all(unnamed[1:])):
        return (
            "it looks as if a title stands above the header, or the header has two levels. "
            "Skip the upper lines, with skiprows= in pandas or skip_rows= in Polars. If the cells are "
            "formulas, pass formulas=True."
        )
    return None
