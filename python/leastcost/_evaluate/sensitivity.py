"""What is lost if other costs are the true ones."""

from dataclasses import dataclass, replace

from numpy.typing import ArrayLike

from .. import _leastcost
from .._costs.matrix import CostMatrix, matrix_of, table_of
from .._decide.policy import Policy, policy_of
from .._decide.settings import Columns
from .._errors import LeastCostError, listed
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_values
from .._types import Named
from .metrics import exact_sum, per_row


@dataclass(frozen=True, repr=False)
class Sensitivity:
    """The share of decisions that other costs would flip, and the mean cost of not flipping them."""

    flipped: float
    regret: float

    def __repr__(self) -> str:
        return f"Sensitivity({self.flipped:.2%} of decisions flip, regret {self.regret:.4g} per row)"


def sensitivity(
    posteriors: ArrayLike,
    costs: CostMatrix | Policy,
    alternative: CostMatrix,
    *,
    amounts: Named | None = None,
    classes: Columns = None,
) -> Sensitivity:
    """What happens if `alternative` holds the true costs, but decisions follow `costs`.

    The regret is the mean expected cost, by `alternative`, over that of its own decisions.

    >>> sensitivity([0.05, 0.15, 0.5, 0.9], CostMatrix.binary(fp=1, fn=4), CostMatrix.binary(fp=1, fn=9))
    Sensitivity(25.00% of decisions flip, regret 0.125 per row)
    """
    policy = policy_of(costs, classes=classes)
    other = policy.replace(costs=aligned_alternative(policy.costs, alternative))
    array, values = policy._admit(posteriors, amounts, rows := Alignment())
    other_values = amount_values(alternative.amounts, amounts, rows)
    found = _leastcost.sensitivity(array, policy, values, other, other_values)
    return Sensitivity(per_row(found.flipped, len(array)), per_row(exact_sum([found.regret]), len(array)))


def aligned_alternative(costs: CostMatrix, alternative: CostMatrix) -> CostMatrix:
    """`alternative` with its classes and actions in the order of `costs`."""
    table = table_of(alternative, "alternative")
    if set(alternative.classes) != set(costs.classes) or set(alternative.actions) != set(costs.actions):
        raise LeastCostError(
            f"the alternative has the classes {listed(alternative.classes)} and the actions "
            f"{listed(alternative.actions)}; give it those of the costs, {listed(costs.classes)} "
            f"and {listed(costs.actions)}."
        )
    return matrix_of(replace(table.reordered(costs.classes, costs.actions), positive=costs.positive))
