"""A policy's checked settings, which the core and the reference both start from."""

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

from .._costs.matrix import CostMatrix, table_of
from .._costs.roles import positive_class
from .._errors import LeastCostError, listed
from .._inputs.alignment import Alignment
from .._inputs.labels import as_labels, is_sorted, positions
from .._inputs.posteriors import FLATTEN, check_single_column, column_order, named_floats, named_row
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

    def admit(self, posteriors: Any, rows: Alignment) -> Floats:
        """Rows with their columns in this policy's order, or the positive class's column alone."""
        array, names = named_floats(posteriors, rows)
        rows.count = len(array) if array.ndim else None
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
        array, names = named_row(row)
        if array.ndim == 0 or array.size != array.shape[-1] or array.ndim > 2:
            raise LeastCostError(
                f"the row has shape {array.shape}; decide_one takes one probability for each of "
                f"{listed(self.labels)}. For several rows, or the positive class's column alone, use decide."
            )
        return self._in_order(array.reshape(1, -1), names, one_row=True)

    def _in_order(self, array: Floats, names: list[Any] | None, *, one_row: bool = False) -> Floats:
        if array.shape[1] != len(self.labels):
            cure = "Pass a column for each, or name the columns that there are with classes=model.classes_."
            if array.shape[1] == 1 and len(self.labels) == 2 and not one_row:
                cure = FLATTEN
            elif array.shape[0] == len(self.labels):
                cure += " If each column is a case, transpose the array."
            raise LeastCostError(
                f"posteriors has {array.shape[1]} columns, but there are {len(self.labels)} classes, "
                f"{listed(self.labels)}. {cure}"
            )
        order = column_order(names, self.labels, declared=self.classes is not None, others=self.costs.classes)
        return array if order == sorted(order) else _taken(array, order)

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


def _taken(array: Floats, columns: list[int]) -> Floats:
    """The columns, copied in the layout that the array has."""
    return array.take(columns, axis=1) if array.flags.c_contiguous else array.T.take(columns, axis=0).T
