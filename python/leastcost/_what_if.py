"""Checking the second argument of a what-if question: other costs, or a test's likelihoods."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._arrays import Doubles, double_column
from ._errors import LeastCostError, listed
from ._labels import as_labels, positions
from ._matrix import CostMatrix, require_matrix
from ._rule import DEFAULT_TOLERANCE


def aligned_alternative(costs: CostMatrix, alternative: CostMatrix) -> CostMatrix:
    """`alternative` with its classes and actions in the order of `costs`."""
    require_matrix(alternative, "alternative")
    if set(alternative.classes) != set(costs.classes) or set(alternative.actions) != set(costs.actions):
        raise LeastCostError(
            f"the alternative has the classes {listed(alternative.classes)} and the actions "
            f"{listed(alternative.actions)}; give it those of the costs, {listed(costs.classes)} "
            f"and {listed(costs.actions)}."
        )
    rows = positions(costs.actions, alternative.actions, "costs", "actions")
    columns = positions(costs.classes, alternative.classes, "costs", "classes")
    cells = alternative._cells.map(lambda table: table[np.ix_(rows, columns)])
    return costs._with_cells(cells)


def likelihood_table(likelihood: Any, costs: CostMatrix) -> Doubles:
    """P(result | class), of shape (results, classes)."""
    if not hasattr(type(likelihood), "keys"):
        raise TypeError(
            "likelihood must map each class to the probabilities of the test's results, "
            f"as in {{{costs.classes[0]!r}: [0.9, 0.1], ...}}; a bare table could be transposed."
        )
    given = as_labels(list(likelihood.keys()), "likelihood")
    positions(given, costs.classes, "likelihood", "classes")
    if missing := [label for label in costs.classes if label not in given]:
        raise LeastCostError(f"likelihood lacks the classes {listed(missing)}; give it all of them.")
    columns = [double_column(likelihood[label], f"the likelihood of {label!r}") for label in costs.classes]
    for label, column in zip(costs.classes, columns, strict=True):
        if len(column) != len(columns[0]):
            raise LeastCostError(
                f"the likelihood of {label!r} has {len(column)} results, but that of {costs.classes[0]!r} "
                f"has {len(columns[0])}. List the same results for each class."
            )
        if not (((column >= 0) & (column <= 1)).all() and abs(column.sum() - 1) <= DEFAULT_TOLERANCE):
            raise LeastCostError(
                f"the likelihood of {label!r} is {listed(column.tolist())}. It must hold P(result | class) "
                "for every result, so that its entries are from 0 to 1 and sum to 1."
            )
    return np.stack(columns, axis=1)
