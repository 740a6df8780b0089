"""What is lost if other costs are the true ones."""

from dataclasses import dataclass, field, replace

import numpy as np

from .. import _leastcost
from .._costs.matrix import CostMatrix, matrix_of, table_of
from .._decide.policy import Policy, policy_of
from .._decide.settings import Columns, Settings
from .._errors import LeastCostError, listed
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_values
from .._types import Indices, Named, Scores
from .metrics import exact_sum, per_row


@dataclass(frozen=True, repr=False)
class Sensitivity:
    """What other costs would change, from `sensitivity`.

    Attributes
    ----------
    flipped : float
        The share of decisions that they would flip.
    regret : float
        The mean expected cost of not flipping them.
    rows : array of shape (f,)
        The numbers of those rows.

    Examples
    --------
    >>> import leastcost as lc
    >>> assumed, true = lc.CostMatrix.binary(fp=1, fn=4), lc.CostMatrix.binary(fp=1, fn=9)
    >>> lc.sensitivity([0.05, 0.15, 0.5], assumed, true).rows.tolist()
    [1]
    """

    flipped: float
    regret: float
    rows: Indices | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"Sensitivity({self.flipped:.2%} of decisions flip, regret {self.regret:.4g} per row)"


def sensitivity(
    posteriors: Scores,
    costs: CostMatrix | Policy,
    alternative: CostMatrix,
    *,
    amounts: Named | None = None,
    classes: Columns = None,
) -> Sensitivity:
    """What happens if `alternative` holds the true costs, but decisions follow `costs`. It needs no labels.

    The regret is the mean expected cost, by `alternative`, over that of its own decisions. A policy's prices,
    conditions and surcharges steer both, and the regret counts money alone, so with prices it may be
    negative.

    Parameters
    ----------
    posteriors : array of shape (n, k), or (n,)
        Each row's probability of every class, or of the positive class alone.
    costs : CostMatrix or Policy
        A policy brings all its settings.
    alternative : CostMatrix
        With the same classes. If it lacks an action that `costs` took, the regret is NaN.
    amounts : mapping or frame, optional
        For each amount in the costs, one number or an array of shape (n,).
    classes : sequence of labels, optional
        The class in each column of `posteriors`, such as `model.classes_`.

    Returns
    -------
    Sensitivity

    Examples
    --------
    >>> import leastcost as lc
    >>> assumed, true = lc.CostMatrix.binary(fp=1, fn=4), lc.CostMatrix.binary(fp=1, fn=9)
    >>> lc.sensitivity([0.05, 0.15, 0.5, 0.9], assumed, true)
    Sensitivity(25.00% of decisions flip, regret 0.125 per row)
    """
    policy = policy_of(costs, classes=classes)
    other = Policy._of(with_alternative(policy._settings, alternative))
    array, values = policy._admit(posteriors, amounts, rows := Alignment())
    other_values = amount_values(other.amounts, amounts, rows)
    kept, flipped = np.empty(len(array), np.uint16), np.empty(len(array), bool)
    policy._settings.check_fallen(array, policy._argmin(array, values, kept), rows)
    places = {action: at for at, action in enumerate(other.costs.actions)}
    in_other = np.array([places.get(action, len(places)) for action in policy.costs.actions], np.uint16)
    regret = _leastcost.flips(other, array, other_values, in_other.take(kept), flipped)
    found, regret = np.flatnonzero(flipped), regret if np.isnan(regret) else exact_sum([regret])
    return Sensitivity(per_row(len(found), len(array)), per_row(regret, len(array)), found)


def with_alternative(settings: Settings, alternative: CostMatrix) -> Settings:
    """Rows that fall back never flip, so any action will do for a fallback that the alternative lacks."""
    costs, fallback = aligned_alternative(settings.costs, alternative), settings.fallback
    actions, steering = set(costs.actions), settings.steering
    allowed = {action: rule for action, rule in steering.allowed.items() if action in actions}
    spare = next((action for action in costs.actions if action not in allowed), None)
    surcharged = [
        tuple(label for at in shown.actions if (label := settings.costs.actions[at]) in actions)
        for shown in steering.shown
    ]
    return settings.replace(
        costs=costs,
        fallback=fallback if fallback in (None, *actions) else spare,
        prices={action: price for action, price in steering.prices.items() if action in actions},
        allowed=allowed,
        guarantees=tuple(
            replace(one, action=own) for one, own in zip(steering.guarantees, surcharged, strict=True) if own
        ),
    )


def aligned_alternative(costs: CostMatrix, alternative: CostMatrix, what: str = "alternative") -> CostMatrix:
    """`alternative` with its classes in the order of `costs`, and its actions too if they are the same."""
    table = table_of(alternative, what)
    if set(alternative.classes) != set(costs.classes):
        raise LeastCostError(
            f"{what} has the classes {listed(alternative.classes)}; give it those of the costs, "
            f"{listed(costs.classes)}."
        )
    actions = costs.actions if set(costs.actions) == set(table.actions) else table.actions
    return matrix_of(replace(table.reordered(costs.classes, actions), positive=costs.positive))
