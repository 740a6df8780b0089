"""Actions that a row's amounts rule out, such as a review that costs more than the payment."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._costs.matrix import CostMatrix
from .._decide.policy import Policy
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_values, amounts_of_rows
from .._inputs.label_columns import LabelColumn, encode
from .._inputs.labels import label_array


def undominated(answers: NDArray[Any], costs: CostMatrix, table: Any) -> NDArray[Any]:
    """`answers`, unless another action is never dearer on that row, and cheaper on some class."""
    chosen = encode(LabelColumn(answers), costs.actions, "the predictions", "actions")
    values = amount_values(costs.amounts, table, Alignment(len(chosen)))
    # The fallback gives NaN for a missing amount, which rules nothing out.
    policy = Policy(costs, classes=costs.classes, fallback=costs.actions[0])
    rows, gains = np.arange(len(chosen)), np.zeros((len(chosen), len(costs.actions)))
    for sure in np.eye(len(costs.classes)):
        policy._expected_costs(
            np.tile(sure, (len(rows), 1)), amounts_of_rows(values, rows), cells := gains.copy()
        )
        leads = cells[np.arange(len(rows)), chosen[rows], np.newaxis] - cells
        gains = np.where(leads >= 0, gains + leads, -np.inf)
        has_rivals = np.count_nonzero(gains >= 0, axis=1) > 1
        rows, gains = rows[has_rivals], gains[has_rivals]
    if not (beaten := gains.max(axis=1) > 0).any():
        return answers
    chosen[rows[beaten]] = gains[beaten].argmax(axis=1)
    return label_array(costs.actions).take(chosen)
