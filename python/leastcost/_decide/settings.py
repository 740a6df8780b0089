"""A policy's checked settings, which the core and the reference both start from."""

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

import numpy as np

from .._costs.matrix import CostMatrix, table_of
from .._costs.roles import positive_class
from .._errors import LeastCostError, listed
from .._inputs.arrays import as_floats
from .._inputs.labels import as_labels, has_labels, is_sorted, positions
from .._inputs.posteriors import check_single_column, column_order, named_floats
from .._options import check_choice, real_number
from .._types import Floats, Label, Labels

Ties: TypeAlias = Literal["first", "last"] | None
DEFAULT_TOLERANCE = 0.025


class Settings:
    def __init__(
        self,
        costs: CostMatrix,
        classes: Iterable[Label] | None = None,
        ties: Ties = None,
        tolerance: float = DEFAULT_TOLERANCE,
    ) -> None:
        self.costs, self.table = costs, table_of(costs)
        check_choice("ties", ties, ["first", "last", None])
        self.ties = ties
        self.tolerance = real_number(tolerance, "tolerance")
        if not self.tolerance >= 0:
            raise LeastCostError(f"tolerance is {tolerance}; it must be 0 or more.")
        given = costs.classes if classes is None else as_labels(classes, "classes")
        if not given:
            raise LeastCostError("classes is empty; name the class of each column.")
        # The position and the label of the class in each column.
        self.column_classes = positions(given, costs.classes, "classes", "classes")
        self.labels: Labels = tuple(costs.classes[at] for at in self.column_classes)
        self.classes = None if classes is None else self.labels
        self.order_known = classes is not None or is_sorted(given)
        # The column that 1-D posteriors stand for, where they are allowed at all.
        self.single_column = int(self.labels[0] != costs.positive)

    def admit(self, posteriors: Any) -> Floats:
        """Rows with their columns in this policy's order, or the positive class's column alone."""
        array, names = named_floats(posteriors)
        if array.shape == (0,):
            return array.reshape(0, len(self.labels))
        if array.ndim == 1 and names is None:
            self._check_single_column(posteriors, len(array))
            return array
        if array.ndim != 2:
            raise LeastCostError(
                f"posteriors has shape {array.shape}; pass one row for each case, as (n, k)."
            )
        return self._in_order(array, names)

    def admit_row(self, row: Any) -> Floats:
        """One row, of shape (1, k)."""
        names: list[Any] | None
        if has_labels(row) and getattr(row, "ndim", 1) == 1:
            names = list(row.keys())
            array = as_floats([value for _, value in row.items()], "the row")
        else:
            array, names = named_floats(row)
        if array.ndim == 0 or array.size != array.shape[-1] or array.ndim > 2:
            raise LeastCostError(
                f"the row has shape {array.shape}; decide_one takes one probability for each of "
                f"{listed(self.labels)}. For several rows, or the positive class's column alone, use decide."
            )
        return self._in_order(array.reshape(1, -1), names)

    def _in_order(self, array: Floats, names: list[Any] | None) -> Floats:
        if array.shape[1] != len(self.labels):
            cure = "Pass a column for each, or name the columns that there are with classes=model.classes_."
            if array.shape[0] == len(self.labels):
                cure += " If each column is a case, transpose the array."
            raise LeastCostError(
                f"posteriors has {array.shape[1]} columns, but there are {len(self.labels)} classes, "
                f"{listed(self.labels)}. {cure}"
            )
        order = column_order(names, self.labels, declared=self.classes is not None)
        return array if order == sorted(order) else np.take(array, order, axis=-1)

    def _check_single_column(self, posteriors: Any, length: int) -> None:
        if len(self.costs.classes) > 2:
            raise LeastCostError(
                f"posteriors is 1-D, of length {length}, but there are {len(self.costs.classes)} classes. "
                "Pass an (n, k) array, or use decide_one for one row."
            )
        column = positive_class(self.table, "a 1-D array of probabilities")
        check_single_column(posteriors, self.costs.classes[column], self.costs.classes[1 - column])
        if self.classes is not None and self.classes[1:] != (self.costs.positive,):
            raise LeastCostError(
                f"a 1-D array is the probability of the positive class {self.costs.positive!r}, but the "
                f"columns are {listed(self.classes)}, so predict_proba(X)[:, 1] is not that. "
                "Pass both columns."
            )
