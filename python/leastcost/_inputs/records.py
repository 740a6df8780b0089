"""Rows that list their classes: {label, score} or {label, prob} records, or {labels, scores}."""

import itertools
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from .._errors import LeastCostError, RowError
from .._types import Doubles, Labels
from .arrays import double_column
from .containers import as_list, is_missing
from .labels import as_labels, in_sorted_order, not_among

_KEYS = [("label", "score"), ("label", "prob"), ("labels", "scores")]


def record_keys(names: Any) -> tuple[str, str] | None:
    """Which of these fields hold the labels and their probabilities, if they are those of such records."""
    return next((pair for pair in _KEYS if pair[0] in names and pair[1] in names), None)


def _is_list(entry: object) -> bool:
    return isinstance(entry, Sized) and not isinstance(entry, str | Mapping) and getattr(entry, "ndim", 1) > 0


def key_pair(rows: Any) -> tuple[str, str] | None:
    """As `record_keys`, for rows that are each a list of records."""
    rows = rows if isinstance(rows, list | tuple) else ()
    first = next((row for row in rows if not is_missing(row) and (not _is_list(row) or len(row))), None)
    is_nested = isinstance(first, list | tuple | np.ndarray) and isinstance(first[0], Mapping)
    return record_keys(first[0]) if is_nested else None  # type: ignore[index]


def listed_records(rows: Any) -> dict[str, list[Any]] | None:
    """The labels and the scores of each row, if each is a list of records; else None."""
    if (keys := key_pair(rows)) is None:
        return None
    try:
        return {
            name: [None if is_missing(row) else [one and one[key] for one in row] for row in rows]
            for name, key in zip(("labels", "scores"), keys, strict=True)
        }
    except (KeyError, TypeError, IndexError):
        raise LeastCostError(
            f"some rows of posteriors are not lists of records with the keys {keys}, as the first is. "
            "Give every row the same form."
        ) from None


def spread(
    named: Any, scored: Any, labels: Labels | None, *, may_be_flat: bool, logits: bool
) -> tuple[Doubles, Labels]:
    """A column for each of `labels`, or else for those that occur, sorted. A null makes its row NaN."""
    named, scored = as_list(named), as_list(scored)
    if not any(map(_is_list, named)) and not all(map(is_missing, named)):
        if not may_be_flat:
            raise LeastCostError("these labels and scores are one row. Use decide_one, or put it in a list.")
        named, scored = [[label] for label in named], [[score] for score in scored]
    for row, (own, scores) in enumerate(zip(named, scored, strict=True)):
        if is_missing(own) or is_missing(scores):
            named[row], scored[row] = [None], [None]
        elif not (_is_list(own) and _is_list(scores) and len(own) == len(scores)):
            raise RowError._at(row, "of posteriors does not have one score for each label. Give it those.")
    rows = np.repeat(np.arange(len(named)), list(map(len, named)))
    flat = list(itertools.chain.from_iterable(named))
    seen = as_labels([label for label in dict.fromkeys(flat) if not is_missing(label)], "posteriors")
    labels = labels or in_sorted_order(seen)
    places = {key: at for keys in (map(str, labels), labels) for at, key in enumerate(keys)}
    for label in (label for label in seen if label not in places):
        fault = f"of posteriors has the label {label!r:.200}, {not_among(label, labels, 'classes')}"
        raise RowError._at(int(rows[flat.index(label)]), fault)
    columns = np.fromiter(map(places.get, flat, itertools.repeat(-1)), np.intp, len(flat))
    known, table = columns >= 0, np.zeros((len(named), len(labels)))
    counts = np.bincount((rows * len(labels) + columns)[known], minlength=table.size).reshape(table.shape)
    table[rows, columns] = double_column(list(itertools.chain.from_iterable(scored)), "posteriors")
    table[rows[~known]] = np.nan
    for row in np.flatnonzero((counts > 1).any(axis=1))[:1]:
        raise RowError._at(int(row), "of posteriors lists a label twice. Give each class one score.")
    for row in np.flatnonzero(logits & (counts == 0).any(axis=1) & ~np.isnan(table[:, 0]))[:1]:
        cure = "Pass every class, as with top_k=None, with -inf for any that is ruled out."
        raise RowError._at(int(row), f"of posteriors is a top-k list, which will not do for logits. {cure}")
    return table, labels
