"""Which class is the positive one, and which action is right for a class."""

from typing import NamedTuple

import numpy as np

from .. import _leastcost
from .._errors import LeastCostError, listed
from .._inputs.labels import position
from .._types import Label, Labels
from .table import Table


class Place(NamedTuple):
    action: int
    column: int


def resolve_positive(positive: object, classes: Labels) -> Label | None:
    given = None if positive is None else position(positive, classes, "positive", "classes")
    found = _leastcost.positive_class(classes, given)
    return None if found is None else classes[found]


def positive_class(costs: Table, purpose: str) -> int:
    if len(costs.classes) != 2:
        raise LeastCostError(f"{purpose} needs two classes, but the costs have {len(costs.classes)}.")
    if costs.positive is None:
        raise LeastCostError(
            f"{purpose} needs to know which of {listed(costs.classes)} is the positive class. "
            "Say so in the cost matrix, with positive=."
        )
    return costs.classes.index(costs.positive)


def positive_cell(costs: Table, purpose: str) -> Place:
    """The positive action on the positive class, in a 2 x 2 matrix."""
    if (len(costs.actions), len(costs.classes)) != (2, 2):
        raise LeastCostError(
            f"{purpose} needs 2 actions and 2 classes, but the costs have {len(costs.actions)} and "
            f"{len(costs.classes)}. Decide with Policy or MinimumCostClassifier, which take any number."
        )
    column = positive_class(costs, purpose)
    if costs.positive in costs.actions:
        return Place(costs.actions.index(costs.positive), column)
    cheapest = _always_cheapest(costs, column)
    if len(cheapest) != 1:
        raise LeastCostError(
            f"{purpose} needs a positive action, but neither of {listed(costs.actions)} is always the "
            f"cheaper on class {costs.positive!r}. Name the actions after the classes."
        )
    return Place(cheapest[0], column)


def _always_cheapest(costs: Table, column: int) -> list[int]:
    cells = costs.layers(column)
    return [int(at) for at in np.flatnonzero((cells == cells.min(axis=1, keepdims=True)).all(axis=0))]


def right_actions(costs: Table) -> list[int]:
    """For each class, the action with its label, or else a cheapest one that no other class has."""
    place = {label: at for at, label in enumerate(costs.actions)}
    options = [
        [place[label]] if label in place else _always_cheapest(costs, at)
        for at, label in enumerate(costs.classes)
    ]
    claims = np.bincount([action for actions in options for action in actions], minlength=len(place))
    right = []
    for label, actions in zip(costs.classes, options, strict=True):
        own = [action for action in actions if claims[action] == 1 or label in place]
        if not own:
            raise LeastCostError(
                f"weights need a right action for each class, but class {label!r} has neither an action "
                f"of its name nor a cheapest action of its own among {listed(costs.actions)}. "
                "Name the actions after the classes, or decide with Policy."
            )
        right.append(own[0])
    return right
