"""Posteriors and scores, and which class each of their columns belongs to."""

import math
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from .._errors import LeastCostError, RowError
from .._leastcost import DEFAULT_TOLERANCE
from .._options import whole_number
from .._types import Floats, Label, Labels
from .alignment import Alignment
from .arrays import as_floats, one_dimension
from .containers import (
    as_list,
    column_names,
    columns_of,
    computed,
    converts_whole,
    fields_of,
    is_missing,
    is_polars_list_of_structs,
    plain,
    unzipped,
)
from .names import check_owner
from .records import key_pair, listed_records, record_keys, spread
from .tensors import is_tensor

FLATTEN = (
    "If it is one class's probability, say whose, as in {label: column}, or flatten it with .ravel(). A "
    "model fitted on one class also returns one column."
)


def named_floats(
    posteriors: Any, rows: Alignment | None = None, labels: Labels | None = None, *, logits: bool = False
) -> tuple[Floats, list[Any] | None]:
    """The values, and the names of the columns if there are any. Records get a column for each label."""
    if type(posteriors) is np.ndarray and posteriors.dtype.kind == "f":
        return as_floats(posteriors, "posteriors", half=True), None
    posteriors, rows = computed(posteriors), rows or Alignment()
    rows.compare_index(posteriors, "posteriors")
    if (names := column_names(posteriors)) is not None:
        if converts_whole(posteriors) and len(names) != 1 and not record_keys(names):
            try:
                return as_floats(posteriors, "posteriors", half=True), names
            except (LeastCostError, TypeError):
                if key_pair(cells := plain(posteriors).tolist()) is None:
                    raise
                return named_floats(cells, rows, labels, logits=logits)
        columns = columns_of(posteriors)
    elif hasattr(type(posteriors), "coords") and posteriors.ndim == 2:  # xarray
        return as_floats(posteriors, "posteriors", half=True), posteriors[posteriors.dims[1]].values.tolist()
    else:
        if not isinstance(table := posteriors, Mapping):
            entries = _entries(posteriors)
            if (table := listed_records(entries) or unzipped(entries, "posteriors")) is None:
                return as_floats(entries, "posteriors", half=True), None
        # As text, a lone key of 0 is a class, and no position.
        names, columns = list(map(str, table) if len(table) == 1 else table), list(table.values())
    if (keys := record_keys(names)) and keys[0] not in (labels or ()):
        named, scored = (columns[names.index(key)] for key in keys)
        whole, labels = spread(named, scored, labels, may_be_flat=keys[0] == "label", logits=logits)
        return whole, list(labels)
    if len(columns) == 1:
        array, inner = named_floats(columns[0], rows, labels, logits=logits)
        if inner is not None or array.shape[1:] not in ((), (1,)):
            return array, inner
        return array if array.ndim == 2 else array[..., np.newaxis], names
    return _side_by_side(names, columns, rows), names


def along_axis(array: Floats, axis: object, rows: Alignment) -> Floats:
    """Rows of shape (n, k), or planes of shape (any, k, any) where that spares a transposed copy."""
    if axis is None:
        raise LeastCostError(
            f"posteriors has shape {array.shape}; say which axis holds the classes, such as axis=-1 for "
            "(batch, tokens, k) or axis=1 for (batch, k, height, width). Where there is no axis=, reshape it "
            "to (n, k)."
        )
    place = whole_number(axis, "axis", least=-array.ndim)
    if place >= array.ndim:
        raise LeastCostError(f"axis is {axis}, but posteriors has shape {array.shape}; name one of its axes.")
    moved = np.moveaxis(array, place, -1)
    rows.arrange(moved.shape[:-1], place)
    if moved.ndim == 2:
        return moved
    for at in range(moved.ndim - 1) if not moved.flags.c_contiguous else ():
        if (stored := np.moveaxis(moved, -1, at)).flags.c_contiguous:
            return stored.reshape(math.prod(stored.shape[:at]), stored.shape[at], -1)
    return np.ascontiguousarray(moved).reshape(rows.count or 0, moved.shape[-1])


def named_row(row: Any, labels: Labels, *, logits: bool) -> tuple[Floats, list[Any] | None]:
    """As `named_floats`, where a Series, a record or a list of records is one row."""
    fields = fields_of(row) if getattr(row, "ndim", 1) <= 1 else None
    if fields is not None and not (record_keys(fields.keys()) and "label" not in labels):
        names = list(map(str, fields.keys()) if len(fields) == 1 else fields.keys())
        return as_floats([value for _, value in fields.items()], "the row"), names
    is_one_record = fields is not None or key_pair([row]) is not None
    return named_floats([row] if is_one_record else row, labels=labels, logits=logits)


def _entries(values: Any) -> Any:
    """A column whose entries are lists or records becomes a list of them."""
    if is_polars_list_of_structs(values):
        return as_list(values)
    if isinstance(values, list | tuple):
        first = next((row for row in values if row is not None), None)
        return (
            [dict.fromkeys(first) if row is None else row for row in values]
            if type(first) is dict
            else values
        )
    if is_tensor(values) or not hasattr(type(values), "__array__"):
        return values
    if (array := plain(values)).dtype != object or array.ndim not in (1, 2):
        return array
    first = next((entry for entry in array.flat if not is_missing(entry)), None)
    if not isinstance(first, Sized) or isinstance(first, str):
        return array
    if key_pair(entries := array.tolist()) is not None or array.ndim == 2:
        return entries
    blank = dict.fromkeys(first) if isinstance(first, Mapping) else np.full(len(first), np.nan)
    return [blank if is_missing(row) else row for row in entries]


def _side_by_side(names: list[Any], columns: list[Any], rows: Alignment) -> Floats:
    arrays = [as_floats(column, "posteriors") for column in columns]
    if len({array.shape for array in arrays}) != 1:
        raise LeastCostError(
            "posteriors has no columns, or some of different lengths; pass one for each class."
        )
    for name, column in zip(names, columns, strict=True):
        rows.compare_index(column, f"the column {name!r}")
    return np.stack(arrays).T


def named_column(values: Any) -> tuple[Any, Any]:
    """The column of a dict or a table that has just one, or else `values`; and its name, if it has one."""
    values = computed(values)
    if isinstance(values, Mapping) and len(values) == 1:
        ((key, column),) = values.items()
        return column, str(key)
    if len(names := column_names(values) or []) == 1:
        return columns_of(values)[0], names[0]
    return values, None if names else getattr(values, "name", None)


def score_column(scores: Any, rows: Alignment, positive: Label, negative: Label) -> Floats:
    scores, name = named_column(scores)
    if isinstance(scores, list) and (key_pair(scores[:1]) or key_pair([scores[:1]])):
        other, scores = named_floats(scores, labels=(negative, positive))[0].T
        is_bad = (np.abs(other + scores - 1) > DEFAULT_TOLERANCE) & other.any()
        for row in np.flatnonzero(is_bad)[:1].tolist():
            raise RowError._at(
                row,
                "of scores lacks a class, or is no pair of probabilities. Pass both classes' records, as "
                f"with top_k=None; or one score for each row, which rises with {positive!r}.",
            )
    check_owner(name, positive, negative)
    array = as_floats(scores, "scores")
    if array.ndim == 2 and array.shape[1] == 2 and rows.shape is None:
        raise LeastCostError("scores has two columns; pass the positive class's column alone.")
    if rows.shape is None:
        return one_dimension(scores, array, "scores", rows)
    return rows.spread(array, "scores", whole=True)
