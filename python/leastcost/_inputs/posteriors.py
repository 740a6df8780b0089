"""Posteriors and scores, and which class each of their columns belongs to."""

import math
import os
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from .._errors import LeastCostError, listed, warn
from .._options import whole_number
from .._types import Floats, Label, Labels
from .alignment import Alignment
from .arrays import as_floats, one_dimension
from .containers import (
    column_names,
    columns_of,
    computed,
    converts_whole,
    fields_of,
    is_missing,
    is_polars_struct,
    only_column,
    plain,
    unzipped,
)
from .labels import is_sorted, spelled
from .tensors import is_tensor

FLATTEN = (
    "If it is the positive class's probability, flatten it with .ravel(). A model fitted on one class also "
    "returns one column."
)


class _Hints(list[Any]):
    """Names that were often chosen for no class, as a struct's "field_0". Those only warn."""


def named_floats(posteriors: Any, rows: Alignment | None = None) -> tuple[Floats, list[Any] | None]:
    """The values, and the names of the columns if there are any."""
    if type(posteriors) is np.ndarray and posteriors.dtype.kind == "f":
        return as_floats(posteriors, "posteriors", half=True), None
    posteriors, rows = computed(posteriors), rows or Alignment()
    rows.compare_index(posteriors, "posteriors")
    if (names := column_names(posteriors)) is not None:
        if converts_whole(posteriors) and len(names) != 1:
            return as_floats(posteriors, "posteriors", half=True), names
        return _side_by_side(
            _Hints(names) if is_polars_struct(posteriors) else names, columns_of(posteriors), rows
        )
    if isinstance(posteriors, Mapping):
        return _side_by_side(list(posteriors), list(posteriors.values()), rows)
    if hasattr(type(posteriors), "coords") and posteriors.ndim == 2:  # xarray
        return as_floats(posteriors, "posteriors", half=True), _Hints(
            posteriors[posteriors.dims[1]].values.tolist()
        )
    entries = _entries(posteriors)
    if (columns := unzipped(entries, "posteriors")) is not None:
        kind = list if isinstance(entries[0], Mapping) else _Hints
        return _side_by_side(kind(columns), list(columns.values()), rows)
    return as_floats(entries, "posteriors", half=True), None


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


def named_row(row: Any) -> tuple[Floats, list[Any] | None]:
    """As `named_floats`, where a Series or a record is one row."""
    if (fields := fields_of(row)) is None or getattr(row, "ndim", 1) > 1:
        return named_floats(row)
    kind = _Hints if isinstance(row, tuple) else list
    return as_floats([value for _, value in fields.items()], "the row"), kind(fields.keys())


def _entries(values: Any) -> Any:
    """A column whose entries are lists or records becomes a list of them."""
    if isinstance(values, list | tuple) or is_tensor(values) or not hasattr(type(values), "__array__"):
        return values
    array = plain(values)
    first = (
        next((row for row in array if not is_missing(row)), None)
        if array.dtype == object and array.ndim == 1
        else None
    )
    if not isinstance(first, Sized) or isinstance(first, str):
        return array
    blank = dict.fromkeys(first) if isinstance(first, Mapping) else np.full(len(first), np.nan)
    return [blank if is_missing(row) else row for row in array]


def _side_by_side(names: list[Any], columns: list[Any], rows: Alignment) -> tuple[Floats, list[Any] | None]:
    if len(columns) == 1:
        array, inner_names = named_floats(columns[0])
        return (array, inner_names) if array.ndim > 1 else (array[..., np.newaxis], names)
    arrays = [as_floats(column, "posteriors") for column in columns]
    if len({array.shape for array in arrays}) != 1:
        raise LeastCostError(
            "posteriors has no columns, or some of different lengths; pass one for each class."
        )
    for name, column in zip(names, columns, strict=True):
        rows.compare_index(column, f"the column {name!r}")
    return np.stack(arrays).T, names


def score_column(scores: Any, rows: Alignment, other: Label | None = None) -> Floats:
    """`other` is the class that the scores are not for."""
    scores = only_column(scores)
    array = as_floats(scores, "scores")
    if array.ndim == 2 and array.shape[1] == 2 and rows.shape is None:
        raise LeastCostError("scores has two columns; pass the positive class's column alone.")
    if other is not None and _is_named(scores, other):
        warn(
            f"the scores are named {scores.name!r}, but must be those of the positive class. Check the "
            "column."
        )
    return (
        one_dimension(scores, array, "scores", rows)
        if rows.shape is None
        else rows.spread(array, "scores", whole=True)
    )


def _is_named(column: Any, label: Label) -> bool:
    """The integer 0 says nothing: it is what pandas calls any first column."""
    return isinstance(name := getattr(column, "name", None), str) and spelled(name) == spelled(label)


def column_order(
    names: list[Any] | None, labels: Labels, *, declared: bool, by_position: bool = False, others: Labels = ()
) -> list[int]:
    """The column of each of `labels`, among columns that may have `names`.

    `declared` says that the user passed `labels` as `classes=`. With `by_position`, names may confirm
    or contradict the order, but not change it. No column may be named after one of `others`.
    """
    places = list(range(len(labels)))
    unnamed = names is None or names == list(range(len(names)))
    order = None if names is None or (unnamed and by_position) else _order_by_name(names, labels)
    if names is not None and not unnamed and (order is None or by_position):
        if not (declared or by_position):
            unknown = (
                f"the columns are named {listed(names)}, not after the classes {listed(labels)}. "
                "Rename them, or say which class each one is with classes=[...]."
            )
            if not isinstance(names, _Hints):
                raise LeastCostError(unknown)
            warn(unknown)
        _check_positions(names, labels, others)
    if order is None and not (declared or is_sorted(labels)):
        raise LeastCostError(
            f"the classes {listed(labels)} are not in sorted order, but libraries sort the columns of "
            "predict_proba, so these columns may be in either order. Say which with classes=model.classes_."
        )
    if order not in (None, places) and declared and unnamed:
        raise LeastCostError(
            f"the columns are numbered {listed(places)}, which may be positions or classes, and "
            f"classes={listed(labels)} gives another order. Pass an array, or leave classes= out."
        )
    return order or places


def _check_positions(names: list[Any], labels: Labels, others: Labels) -> None:
    """Names that are classes in other places are refused. Those like "p_bad" only warn."""
    given, wanted = list(map(spelled, names)), list(map(spelled, labels))
    known = {*wanted, *map(spelled, others)}
    is_refused = any(name != label and name in known for name, label in zip(given, wanted, strict=False))
    given, wanted = _stems(given), _stems(wanted)
    positions = list(map(str, range(len(given))))  # As in "column_0".
    if is_refused or (given not in (wanted, positions) and sorted(given) == sorted(wanted)):
        message = (
            f"the columns are named {listed(names)}, which contradicts the classes that they are taken "
            f"for by position, {listed(labels)}. Make the two agree."
        )
        if is_refused:
            raise LeastCostError(message)
        warn(message)


def _stems(texts: list[str]) -> list[str]:
    """Without what they all begin and end with."""
    for _ in range(2):
        shared = len(os.path.commonprefix(texts))  # noqa: RUF071, since these are no paths
        texts = [text[shared:][::-1] for text in texts]
    return texts


def _order_by_name(names: list[Any], labels: Labels) -> list[int] | None:
    """The column of each label, if the names are just those labels, or their spelling as text."""
    for spell in (lambda label: label, str):
        place = {spell(name): at for at, name in enumerate(names)}
        if len(place) == len(names) == len(labels) and place.keys() == set(map(spell, labels)):
            return [place[spell(label)] for label in labels]
    return None


def check_single_column(posteriors: Any, label: Label, other: Label) -> None:
    """Refuses a Series whose text says that it is not the probability of `label` for each row."""
    if _is_named(posteriors, other) and not _is_named(posteriors, label):
        misnamed = (
            f"1-D posteriors are the probability of {label!r}, but these are named {posteriors.name!r}. "
            "Pass both columns."
        )
        if isinstance(other, str):
            raise LeastCostError(misnamed)
        warn(misnamed)  # A file whose only column had no name calls it "0" too.
    is_pair = (
        isinstance(other, str)
        and hasattr(getattr(posteriors, "index", None), "tolist")
        and len(posteriors) == 2
    )
    if is_pair and set(posteriors.index) == {label, other}:
        raise LeastCostError(
            "this Series is indexed by class, so it is one row. Use decide_one, or pass a frame."
        )
