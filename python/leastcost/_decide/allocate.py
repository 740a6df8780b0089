"""Decisions under limited capacity."""

import math
import numbers
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _leastcost
from .._costs.matrix import CostMatrix, matrix_of, table_of
from .._errors import LeastCostError, warn
from .._inputs.labels import by_label, has_labels, position
from .._types import ByLabel, Label, Named, Positions
from .policy import Policy, policy_of
from .settings import Columns

# The priced policy may miss a limit by this share, or by one row for each limit, without a warning.
_QUIET_SHARE = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class Allocation:
    """The outcome of `allocate`.

    `decisions` are the action labels. `prices` holds what one more place on each limited action would
    save. `policy` has those prices added to its costs, and differs from `decisions` on `tied` rows.
    """

    decisions: NDArray[Any]
    prices: dict[Label, float]
    policy: Policy
    tied: int

    def __repr__(self) -> str:
        prices = ", ".join(f"{action!r}: {price:.4g}" for action, price in self.prices.items())
        return f"Allocation({len(self.decisions):,} rows, prices {{{prices}}}, {self.tied:,} tied)"


class _Limit(NamedTuple):
    action: int
    rows: int


def allocate(
    posteriors: ArrayLike,
    costs: CostMatrix | Policy,
    *,
    capacity: ByLabel,
    amounts: Named | None = None,
    classes: Columns = None,
) -> Allocation:
    """The decisions of least total expected cost with at most so many rows on each limited action.

    In `capacity`, an integer is a number of rows and a float is a share of them, rounded down.

    >>> found = allocate([0.2, 0.9, 0.5], CostMatrix.binary(fp=1, fn=9), capacity={1: 1})
    >>> found.decisions.tolist(), found.prices
    ([0, 1, 0], {1: 4.0})
    """
    policy = policy_of(costs, classes=classes)
    costs = policy.costs
    array, values = policy._admit(posteriors, amounts)
    limits = _limits(capacity, costs, len(array))
    found = _leastcost.allocate(policy, array, values, limits)
    chosen, prices = found.decisions, found.prices

    surcharge = np.zeros((len(costs.actions), 1))
    surcharge[[limit.action for limit in limits], 0] = prices
    priced = policy.replace(costs=matrix_of(table_of(costs).plus(surcharge)))
    online = np.empty_like(chosen)
    priced._argmin(array, values, online)
    differs = np.flatnonzero(online != chosen)
    _warn_of_ties(costs, limits, chosen[differs], online[differs])

    decisions = chosen.astype(np.intp) if policy._labels is None else policy._labels.take(chosen)
    by_action = {costs.actions[action]: price for (action, _), price in zip(limits, prices, strict=True)}
    return Allocation(decisions, by_action, priced, len(differs))


def _limits(capacity: Any, costs: CostMatrix, rows: int) -> list[_Limit]:
    if not has_labels(capacity):
        raise TypeError(f"capacity must map actions to limits, as in {{{costs.actions[-1]!r}: 200}}.")
    limits = [
        _Limit(
            position(action, costs.actions, "capacity", "actions"), min(_places(action, limit, rows), rows)
        )
        for action, limit in by_label(capacity, "capacity").items()
    ]
    places = sum(limit for _, limit in limits)
    if len(limits) == len(costs.actions) and places < rows:
        raise LeastCostError(
            f"every action is limited, and the limits hold {places:,} of the {rows:,} rows. "
            "Raise a limit, or leave one action without."
        )
    return sorted(limits)


def _places(action: Label, limit: Any, rows: int) -> int:
    from fractions import Fraction  # Slow to import, and only needed here.

    if isinstance(limit, bool) or not isinstance(limit, numbers.Real):
        raise TypeError(f"the limit on {action!r} must be a count or a share, not {limit!r}.")
    if limit < 0:
        raise LeastCostError(f"the limit on {action!r} is {limit}; it must not be negative.")
    if isinstance(limit, numbers.Integral):
        return int(limit)
    if not limit <= 1:
        raise LeastCostError(
            f"the limit on {action!r} is {limit}. "
            "A float is a share from 0 to 1; write a count as an integer, and leave out an action "
            "that has no limit. A blank in a column of counts turns them all into floats."
        )
    if limit == 1:
        warn(
            f"the limit on {action!r} is the float 1.0, a share, which means every row. For one row, write "
            "the integer 1; for no limit, leave the action out. A blank in a column of counts turns them "
            "all into floats."
        )
    # As on paper: in floats, 0.29 * 100 is just under 29.
    return math.floor(Fraction(str(limit)).limit_denominator(10**12) * rows)


def _warn_of_ties(costs: CostMatrix, limits: list[_Limit], chosen: Positions, online: Positions) -> None:
    """`chosen` and `online` are the two decisions for the rows on which they differ."""
    actions = len(costs.actions)
    surplus = np.bincount(online, minlength=actions) - np.bincount(chosen, minlength=actions)
    for action, limit in limits:
        if abs(surplus[action]) > max(len(limits), _QUIET_SHARE * limit):
            warn(
                f"{len(chosen):,} rows tie at the margin, so .policy gives {costs.actions[action]!r} to "
                f"{abs(surplus[action]):,} {'more' if surplus[action] > 0 else 'fewer'} rows than .decisions "
                f"does, against a limit of {limit:,}. Use .decisions, or finer scores, or count as you go."
            )
            return
