"""Rows with known classes: the arguments that weights and scores share."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._costs.matrix import CostMatrix, table_of
from .._errors import LeastCostError
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_values
from .._inputs.arrays import double_column
from .._inputs.label_columns import Encoder, encode, label_column
from .._inputs.labels import position
from .._inputs.posteriors import score_column
from .._types import Doubles, Floats, Positions


class Outcomes:
    """The bindings read `prepared`, `classes`, `amounts` and `weights`."""

    def __init__(
        self,
        y: Any,
        costs: CostMatrix,
        amounts: Any,
        weights: Any,
        what: str = "y_true",
        by: Encoder = encode,
    ) -> None:
        self.costs, self._encode, self.alignment = table_of(costs), by, Alignment()
        self.prepared = self.costs.prepared
        self.classes = by(label_column(y, what, self.alignment), costs.classes, what, "classes")
        self.rows = len(self.classes)
        self.amounts = amount_values(costs.amounts, amounts, self.alignment)
        self.weights = sample_weights(weights, self.alignment)

    def decisions(self, y_pred: Any, what: str = "y_pred") -> Positions:
        return self._encode(label_column(y_pred, what, self.alignment), self.costs.actions, what, "actions")

    def baseline(self, baseline: Any) -> Positions | int:
        """One action, or one for each row."""
        if isinstance(baseline, str) or not (isinstance(baseline, Iterable) or hasattr(baseline, "columns")):
            return position(baseline, self.costs.actions, "baseline", "actions")
        return self.decisions(baseline, "baseline")

    def scores(self, scores: Any) -> Floats:
        negative = next(label for label in self.costs.classes if label != self.costs.positive)
        return score_column(scores, self.alignment, negative)

    def check_comparable(self) -> None:
        rows = self.rows if self.weights is None else np.count_nonzero(self.weights)
        if rows < 2:
            raise LeastCostError(f"an interval needs at least 2 rows that have some weight; got {rows}.")


def sample_weights(sample_weight: Any, rows: Alignment) -> Doubles | None:
    return None if sample_weight is None else double_column(sample_weight, "sample_weight", rows)
