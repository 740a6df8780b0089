"""Which class each column of some posteriors belongs to."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._arrays import Floats, as_floats, column_names
from ._errors import LeastCostError, listed
from ._labels import Label, Labels, spelled


def unsorted_order(labels: Labels) -> LeastCostError:
    return LeastCostError(
        f"the classes {listed(labels)} are not in sorted order, but libraries sort the columns of "
        "predict_proba, so these columns may be in either order. Say which with classes=model.classes_."
    )


def named_floats(posteriors: Any) -> tuple[Floats, list[Any] | None]:
    """The values, and the names of the columns if there are any."""
    names = column_names(posteriors)
    if names is not None and isinstance(posteriors, np.ndarray):
        posteriors = np.stack([posteriors[name] for name in names], axis=-1)
    return as_floats(posteriors, "posteriors"), names


def order_by_name(names: list[Any], labels: Labels) -> list[int] | None:
    """The column of each label, if the names are just those labels, or their spelling as text."""
    for spell in (lambda label: label, str):
        place = {spell(name): at for at, name in enumerate(names)}
        if len(place) == len(names) == len(labels) and place.keys() == set(map(spell, labels)):
            return [place[spell(label)] for label in labels]
    return None


def contradicts(names: list[Any], labels: Labels, others: Labels = ()) -> bool:
    """Whether some column is named after one of the labels or the others, but stands in another's place."""
    known = set(map(spelled, labels + others))
    return any(
        spelled(name) in known and spelled(name) != spelled(label)
        for name, label in zip(names, labels, strict=False)
    )


def check_single_column(posteriors: Any, label: Label, other: Label) -> None:
    """Refuses a Series whose text says that it is not the probability of `label` for each row."""
    name, index = getattr(posteriors, "name", None), getattr(posteriors, "index", None)
    if isinstance(other, str) and isinstance(name, str) and spelled(name) == spelled(other) != spelled(label):
        raise LeastCostError(
            f"1-D posteriors are the probability of {label!r}, but these are named {name!r}. "
            "Pass both columns."
        )
    if (
        isinstance(other, str)
        and hasattr(index, "tolist")
        and len(posteriors) == 2
        and set(posteriors.index) == {label, other}
    ):
        raise LeastCostError(
            "this Series is indexed by class, so it is one row. Use decide_one, or pass a frame."
        )


def aligned(array: Floats, names: list[Any] | None, labels: Labels, declared: bool) -> tuple[Floats, bool]:
    """`array` with named columns in the order of `labels`, and whether the names settled that order.

    `declared` says that the user passed `labels` as `classes=`.
    """
    if names is None:
        return array, False
    order = order_by_name(names, labels)
    numbered = names == list(range(len(names)))
    if order is None:
        if not declared and not numbered:
            raise LeastCostError(
                f"the columns are named {listed(names)}, not after the classes {listed(labels)}. "
                "Rename them, or say which class each one is with classes=[...]."
            )
        if not numbered and contradicts(names, labels):
            raise LeastCostError(
                f"the columns are named {listed(names)}, which contradicts classes={listed(labels)}. "
                "Make the two agree."
            )
        return array, False
    if order == sorted(order):
        return array, True
    if declared and numbered:
        raise LeastCostError(
            f"the columns are numbered {listed(names)}, which may be positions or classes, and "
            f"classes={listed(labels)} gives another order. Pass an array, or leave classes= out."
        )
    return np.take(array, order, axis=-1), True
