"""A policy's checked settings, which the core and the reference both start from."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

from ._arrays import Floats, as_floats, real_number
from ._columns import aligned, check_single_column, named_floats, unsorted_order
from ._errors import LeastCostError, check_choice, listed
from ._labels import Label, Labels, as_labels, is_sorted, positions
from ._matrix import CostMatrix, require_matrix
from ._roles import positive_class

Ties: TypeAlias = Literal["first", "last"] | None
DEFAULT_TOLERANCE = 0.025


class Rule:
    __slots__ = ("classes", "columns", "costs", "labels", "order_known", "ties", "tolerance")

    def __init__(
        self,
        costs: CostMatrix,
        classes: Iterable[Label] | None = None,
        ties: Ties = None,
        tolerance: float = DEFAULT_TOLERANCE,
    ) -> None:
        self.costs = require_matrix(costs)
        check_choice("ties", ties, ["first", "last", None])
        self.ties = ties
        self.tolerance = real_number(tolerance, "tolerance")
        if not self.tolerance >= 0:
            raise LeastCostError(f"tolerance is {tolerance}; it must be 0 or more.")
        given = costs.classes if classes is None else as_labels(classes, "classes")
        if not given:
            raise LeastCostError("classes is empty; name the class of each column.")
        # The position and the label of the class in each column.
        self.columns = positions(given, costs.classes, "classes", "classes")
        self.labels: Labels = tuple(costs.classes[at] for at in self.columns)
        self.classes = None if classes is None else self.labels
        self.order_known = classes is not None or is_sorted(given)

    def tie_break(self) -> tuple[int | None, list[int]]:
        """The class whose cheapest action wins a tie, if any, and the order of preference after that."""
        costs, order = self.costs, list(range(len(self.costs.actions)))
        if self.ties is not None or costs.positive is None:
            return None, order[::-1] if self.ties == "last" else order
        column = costs.classes.index(costs.positive)
        if set(costs.classes) <= set(costs.actions):
            # The negative class's action goes first, so that the order of the classes cannot matter.
            negative, positive = (costs.actions.index(costs.classes[at]) for at in (1 - column, column))
            order[min(negative, positive)], order[max(negative, positive)] = negative, positive
        return column, order

    def single_column(self) -> int:
        """The column that 1-D posteriors stand for, where they are allowed at all."""
        return int(self.labels[0] != self.costs.positive)

    def admit(self, posteriors: Any) -> Floats:
        """Rows with their columns in this rule's order, or the positive class's column alone."""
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
        if hasattr(type(row), "keys") and getattr(row, "ndim", 1) == 1:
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
        array, named = aligned(array, names, self.labels, declared=self.classes is not None)
        if not (named or self.order_known):
            raise unsorted_order(self.labels)
        return array

    def _check_single_column(self, posteriors: Any, length: int) -> None:
        if len(self.costs.classes) > 2:
            raise LeastCostError(
                f"posteriors is 1-D, of length {length}, but there are {len(self.costs.classes)} classes. "
                "Pass an (n, k) array, or use decide_one for one row."
            )
        column = positive_class(self.costs, "a 1-D array of probabilities")
        check_single_column(posteriors, self.costs.classes[column], self.costs.classes[1 - column])
        if self.classes is not None and self.classes[1:] != (self.costs.positive,):
            raise LeastCostError(
                f"a 1-D array is the probability of the positive class {self.costs.positive!r}, but the "
                f"columns are {listed(self.classes)}, so predict_proba(X)[:, 1] is not that. "
                "Pass both columns."
            )
