"""Reading an inner model's output, with nothing assumed of its shape or its order of classes."""

from typing import Any

import numpy as np

from .._errors import LeastCostError, listed
from .._inputs.arrays import as_floats
from .._inputs.label_columns import encode, label_column
from .._inputs.labels import as_labels
from .._inputs.names import column_order
from .._inputs.posteriors import named_floats
from .._types import Floats, Positions
from ._inner import last_step


def _places(labels: Any, classes: Any, what: str) -> Positions:
    column, known = label_column(labels, what), as_labels(classes, "classes_")
    if len(column) and isinstance(column.at(0), str):
        known = tuple(map(str, known))  # CatBoost gives booleans back as text.
    return encode(column, known, what, "classes")


def _columns(model: Any, classes: Any) -> list[int]:
    """For each of the model's own classes, its position in `classes`."""
    own = getattr(model, "classes_", classes)
    return (
        list(range(len(own)))
        if np.array_equal(own, classes)
        else _places(own, classes, "the model's classes_").tolist()
    )


def predicted(model: Any, X: Any, classes: Any) -> Positions:
    """The position in `classes` of each row's predicted class."""
    return _places(model.predict(X), classes, f"the predictions of {type(last_step(model)).__name__}")


def probabilities(model: Any, X: Any, classes: Any) -> Floats:
    """A column for each of `classes`, with 0 for those that the model has not seen."""
    (given, names), columns = named_floats(model.predict_proba(X)), _columns(model, classes)
    if given.ndim == 1 and len(columns) == 2:
        given = np.stack([1 - given, given], axis=1)
    if given.shape[1:] != (len(columns),):
        raise LeastCostError(
            f"predict_proba of {type(last_step(model)).__name__} gave shape {given.shape}; it must have a "
            f"column for each of the classes {listed(np.take(classes, columns).tolist())}."
        )
    if names is not None:
        given = given[:, column_order(names, as_labels(np.take(classes, columns), "classes_"), declared=True)]
    if columns == list(range(len(classes))):
        return given
    spread: Floats = np.zeros((len(given), len(classes)), given.dtype)
    spread[:, columns] = given
    return spread


def margins(model: Any, X: Any, classes: Any) -> Floats:
    """`decision_function` in the order of `classes`. With two, it is the second's, of shape (n,)."""
    given, columns = as_floats(model.decision_function(X), "decision_function"), _columns(model, classes)
    if given.shape[1:] == (len(columns),):
        given = given[:, np.argsort(columns)]
        return given[:, 1] - given[:, 0] if len(columns) == 2 else given
    if len(columns) == 2:
        return given.reshape(len(given)) * (1 if columns[1] else -1)
    return given
