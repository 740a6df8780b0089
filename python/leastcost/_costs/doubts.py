"""Signs of a slip in a table's labels. Each has a plain reading too, so they only warn."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._errors import LeastCostError, listed
from .._types import Labels

_TRUTH = {"actual", "true", "truth", "observed", "reference", "real", "outcome"}
_DECISION = {"predicted", "prediction", "predict", "pred", "estimate", "estimated", "action", "decision"}
_TOTALS = {"total", "totals", "sum", "grandtotal", "all"}
_SUMMARIES = _TOTALS | {
    "subtotal",
    "overall",
    "mean",
    "average",
    "avg",
    "median",
    "min",
    "minimum",
    "max",
    "maximum",
    "count",
    "std",
}
# Beyond this many labels on one axis alone, the axes plainly name different things.
_MOST_COMPARED = 50


def letters(label: object) -> str:
    """Equal for labels that differ only in case, spaces, punctuation or Unicode composition."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", str(label)).casefold()))


def axis_kind(title: object) -> str | None:
    """ "actual" or "predicted", by the first telling word of a title such as "true \\ predicted"."""
    for word in re.findall("[a-z]+", title.lower() if isinstance(title, str) else ""):
        if word in _TRUTH | _DECISION:
            return "actual" if word in _TRUTH else "predicted"
    return None


def about_titles(down: object, across: object, rows: str) -> Iterator[str]:
    if axis_kind(down) not in (None, rows):
        yield (
            f"the table's rows are headed {down!r}, but rows={rows!r}. Check that it is not read transposed."
        )
    elif axis_kind(across) == rows:
        yield (
            f"the table's columns are headed {across!r}, but rows={rows!r}. Check that it is not read "
            "transposed."
        )


def about_spelling(classes: Labels, actions: Labels) -> Iterator[str]:
    """An action that was meant to bear the name of a class."""
    in_both = set(classes) & set(actions)
    lone_classes, lone_actions = ([one for one in axis if one not in in_both] for axis in (classes, actions))
    if not (0 < len(lone_classes) <= _MOST_COMPARED and 0 < len(lone_actions) <= _MOST_COMPARED):
        return
    from difflib import get_close_matches  # Slow to import, and only needed here.

    spellings = {letters(action) or str(action): action for action in lone_actions}
    for label in lone_classes:
        # Where some labels match, the rest were probably meant to.
        for near in get_close_matches(letters(label) or str(label), spellings, 1, 0.5 if in_both else 1.0):
            if isinstance(label, str) or isinstance(spellings[near], str):
                yield (
                    f"the class {label!a} has no action of its name, but there is an action "
                    f"{spellings[near]!a}. If they are the same, spell them alike."
                )
                return


def about_copies(columns: list[Any], rows: list[Any]) -> Iterator[str]:
    """pandas renames the second "a" in a header "a.1", and Polars "a_duplicated_0"."""
    for label in columns:
        copy = re.fullmatch(r"(.+)(\.1|_duplicated_0)", label) if isinstance(label, str) else None
        if copy and label not in rows and copy[1] in map(str, columns):
            took_a_place = copy[1] in rows and any(row not in columns for row in rows)
            is_code = re.fullmatch(r"[A-Za-z]+\d+", copy[1])  # Such as E11, beside which E11.1 is plausible.
            if (took_a_place and not is_code) or copy[2] != ".1":
                raise LeastCostError(f"the column {copy[1]!r} is repeated; each label must appear once.")
            yield (
                f"the column {label!r} may be {copy[1]!r} repeated, which pandas renames so. Check the "
                "header."
            )


def about_summaries(labels: list[Any], others: list[Any], lines: Sequence[Sequence[Any]]) -> Iterator[str]:
    """A line that sums up the others. Its name alone can be a class's, as in a total loss."""
    if len(labels) < 3 or not all(isinstance(cell, float) for line in lines for cell in line):
        return
    figures, shared = np.array(lines), set(labels) & set(others)
    for at, label in enumerate(labels):
        name, odd_one_out = letters(label), label not in shared and len(shared) >= 2
        if name not in _SUMMARIES and not (odd_one_out and at == len(labels) - 1):
            continue
        own, rest = figures[at], np.delete(figures, at, axis=0)
        if name in _TOTALS and np.allclose(own, rest.sum(axis=0), rtol=1e-9, atol=0):
            raise LeastCostError(f"{label!r} looks like a row or a column of totals; drop it, or rename it.")
        summaries: list[Any] = [np.sum, np.mean, *([np.median, np.min, np.max] if name in _SUMMARIES else [])]
        matches = any(np.allclose(own, summary(rest, axis=0), rtol=0.02) for summary in summaries)
        if (matches and label not in shared) or (odd_one_out and name in _SUMMARIES):
            rest_labels = listed([other for other in labels if other != label])
            yield f"{label!r} looks like totals or another summary of {rest_labels}. If it is, drop it."
