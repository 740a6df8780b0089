"""Posteriors and scores, and which class each of their columns belongs to."""

from typing import Any

import numpy as np

from .._errors import LeastCostError, listed
from .._types import Floats, Label, Labels
from .arrays import as_floats, column_names, one_dimension
from .labels import is_sorted, spelled


def named_floats(posteriors: Any) -> tuple[Floats, list[Any] | None]:
    """The values, and the names of the columns if there are any."""
    names = column_names(posteriors)
    if names is not None and isinstance(posteriors, np.ndarray):
        posteriors = np.stack([posteriors[name] for name in names], axis=-1)
    return as_floats(posteriors, "posteriors"), names


def score_column(scores: Any, rows: int) -> Floats:
    array = as_floats(scores, "scores")
    if array.ndim == 2 and array.shape[1] == 2:
        raise LeastCostError("scores has two columns; pass the positive class's column alone.")
    return one_dimension(array, "scores", rows)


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
            raise LeastCostError(
                f"the columns are named {listed(names)}, not after the classes {listed(labels)}. "
                "Rename them, or say which class each one is with classes=[...]."
            )
        known = set(map(spelled, labels + others))
        pairs = zip(map(spelled, names), map(spelled, labels), strict=False)
        if any(name != label and name in known for name, label in pairs):
            raise LeastCostError(
                f"the columns are named {listed(names)}, which contradicts the classes that they are taken "
                f"for by position, {listed(labels)}. Make the two agree."
            )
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


def _order_by_name(names: list[Any], labels: Labels) -> list[int] | None:
    """The column of each label, if the names are just those labels, or their spelling as text."""
    for spell in (lambda label: label, str):
        place = {spell(name): at for at, name in enumerate(names)}
        if len(place) == len(names) == len(labels) and place.keys() == set(map(spell, labels)):
            return [place[spell(label)] for label in labels]
    return None


def check_single_column(posteriors: Any, label: Label, other: Label) -> None:
    """Refuses a Series whose text says that it is not the probability of `label` for each row."""
    name, index = getattr(posteriors, "name", None), getattr(posteriors, "index", None)
    if isinstance(other, str) and isinstance(name, str) and spelled(name) == spelled(other) != spelled(label):
        raise LeastCostError(
            f"1-D posteriors are the probability of {label!r}, but these are named {name!r}. "
            "Pass both columns."
        )
    is_pair = isinstance(other, str) and hasattr(index, "tolist") and len(posteriors) == 2
    if is_pair and set(posteriors.index) == {label, other}:
        raise LeastCostError(
            "this Series is indexed by class, so it is one row. Use decide_one, or pass a frame."
        )
