"""A cost matrix as a labelled table."""

import html

from .table import Table

_MOST_SHOWN = 12


def _shown(count: int) -> list[int | None]:
    return [*range(count)] if count <= _MOST_SHOWN else [*range(_MOST_SHOWN - 3), None, count - 2, count - 1]


def _grid(costs: Table) -> list[list[str]]:
    columns = _shown(len(costs.classes))
    grid = [["action \\ class", *("..." if at is None else str(costs.classes[at]) for at in columns)]]
    for row in _shown(len(costs.actions)):
        cells = ["..." if row is None or at is None else costs.text(row, at) for at in columns]
        grid.append(["..." if row is None else str(costs.actions[row]), *cells])
    return grid


def _title(costs: Table) -> str:
    positive = "" if costs.positive is None else f", positive {costs.positive!r}"
    return f"CostMatrix: {len(costs.actions)} actions, {len(costs.classes)} classes{positive}"


def as_text(costs: Table) -> str:
    grid = _grid(costs)
    first, *widths = (max(map(len, column)) for column in zip(*grid, strict=True))
    lines = ["  ".join([label.ljust(first), *map(str.rjust, cells, widths)]) for label, *cells in grid]
    return "\n".join([_title(costs), *lines])


def as_html(costs: Table) -> str:
    # The classes tell MathJax to leave labels such as "$5 to $10" as text.
    header, *rows = ([html.escape(text) for text in row] for row in _grid(costs))
    head = "".join(f"<th>{text}</th>" for text in header)
    body = "".join(
        f"<tr><th>{label}</th>{''.join(f'<td>{text}</td>' for text in cells)}</tr>" for label, *cells in rows
    )
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{html.escape(_title(costs))}</caption>'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )
