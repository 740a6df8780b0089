"""Rows with known classes, checked."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arrays import Doubles
from .._labels import encode_by_lookup
from .._matrix import CostMatrix
from .._outcomes import Outcomes, exact_sum
from ._rows import amount_checks, cell, checked_weights, finite_costs, refuse_first


class CheckedOutcomes(Outcomes):
    def __init__(
        self, y: Any, costs: CostMatrix, amounts: Any, sample_weight: Any, what: str = "y_true"
    ) -> None:
        super().__init__(encode_by_lookup, y, costs, amounts, sample_weight, what)
        refuse_first(amount_checks(costs, self.amounts, self.rows))
        self.weight = np.ones(self.rows) if self.weights is None else checked_weights(self.weights)

    @np.errstate(all="ignore")
    def cost(self, actions: Any) -> Doubles:
        """Each row's cost under one action, or under one for each row."""
        return cell(self.costs, actions, self.classes, self.amounts)

    @np.errstate(all="ignore")
    def total(self, values: Doubles) -> float:
        return exact_sum(finite_costs(self.weight * values))

    def total_weight(self) -> float:
        return exact_sum(self.weight)

    def counts(self) -> list[int]:
        return [int(count) for count in np.bincount(self.classes, minlength=len(self.costs.classes))]
