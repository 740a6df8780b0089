"""A report's figures as text and as HTML."""

import html
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

_MOST_LABELS = 12
_MOST_SEGMENTS = 30


class _Grid(NamedTuple):
    title: str
    lines: list[list[str]]
    has_header: bool = True


def _money(value: float) -> str:
    return "n/a" if math.isnan(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value + 0.0:.4g}"


def _percent(share: float) -> str:
    return "n/a" if math.isnan(share) else f"{share:.1%}"


def _crossed(title: str, report: dict[str, Any], name: str, show: Callable[[Any], str]) -> _Grid:
    actions = list(report["counts"])
    classes = list(dict.fromkeys(label for row in report["counts"].values() for label in row))
    if max(len(actions), len(classes)) > _MOST_LABELS:
        title += f" (the first {_MOST_LABELS} of each; to_dict has all)"
    actions, classes = actions[:_MOST_LABELS], classes[:_MOST_LABELS]
    lines = [
        [str(action), *(show(report[name][action].get(label, 0)) for label in classes)] for action in actions
    ]
    return _Grid(title, [["action \\ class", *map(str, classes)], *lines])


def _grids(report: dict[str, Any]) -> Iterator[_Grid]:
    summary = [
        ["total cost", _money(report["total"])],
        ["mean cost", _money(report["mean"])],
        ["its 95% interval", f"{_money(report['low'])} to {_money(report['high'])}"],
        [f"baseline: {report['baseline']}", _money(report["baseline_total"])],
        ["savings against it", _percent(report["savings"])],
        ["mean cost expected", _money(report["expected"])],
        ["mean cost realised", _money(report["realised"])],
        ["calibration would save, per row", _money(report["calibration_loss"])],
        ["rows that fell back", f"{report['fell_back']:,}"],
    ]
    yield _Grid(f"Report on {report['rows']:,} rows", summary, has_header=False)
    yield _crossed("Counts", report, "counts", "{:,}".format)
    yield _crossed("Money", report, "money", _money)
    if segments := report["segments"]:
        largest = set(sorted(segments, key=lambda label: -segments[label]["rows"])[:_MOST_SEGMENTS])
        lines = [
            [
                str(label),
                f"{one['rows']:,}",
                *(_money(one[name]) for name in ("total", "mean", "low", "high", "expected")),
                _percent(one["savings"]),
                _money(one["calibration_loss"]),
                f"{one['fell_back']:,}",
            ]
            for label, one in segments.items()
            if label in largest
        ]
        header = [
            "segment",
            "rows",
            "total",
            "mean",
            "low",
            "high",
            "expected",
            "savings",
            "calibration",
            "fell back",
        ]
        some = f" (the largest {len(lines)} of {len(segments):,})" if len(lines) < len(segments) else ""
        yield _Grid(f"Segments{some}, against the same baseline", [header, *lines])


def as_text(report: dict[str, Any]) -> str:
    parts = []
    for title, lines, _ in _grids(report):
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        parts.append(
            "\n".join(
                [
                    title,
                    *(
                        "  ".join(["", label.ljust(first), *map(str.rjust, cells, widths)])
                        for label, *cells in lines
                    ),
                ]
            )
        )
    return "\n".join(parts)


def as_html(report: dict[str, Any]) -> str:
    tables, cell = [], "<{0}>{1}</{0}>".format
    for title, lines, has_header in _grids(report):
        rows = (
            "".join(
                cell("td" if at and (row or not has_header) else "th", html.escape(text))
                for at, text in enumerate(line)
            )
            for row, line in enumerate(lines)
        )
        body = "".join(cell("tr", row) for row in rows)
        tables.append(cell("table", cell("caption", html.escape(title)) + body))
    # The classes tell MathJax to leave labels such as "$5 to $10" as text.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(tables)}</div>'
