"""Decisions within capacities and budgets."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _leastcost, _messages
from .._costs.matrix import CostMatrix
from .._errors import LeastCostError
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_values, amounts_of_rows
from .._inputs.labels import as_group
from .._leastcost import Variable
from .._types import AmountValues, ByLabel, Floats, Indices, Label, Labels, Named, Positions, Scores
from .limits import Budget, Limits, bad_use
from .policy import Policy, policy_of
from .settings import Columns

# The priced policy may miss a limit by this share, or by one row for each limit.
_NEAR_ENOUGH = 0.02


class _Withheld(LeastCostError, AttributeError):
    """Tools that list attributes pass over it."""


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Allocation:
    """The outcome of `allocate`.

    Attributes
    ----------
    decisions : array of shape (n,)
        The action labels. They never break a limit or the budget.
    prices : dict
        For each limited action, what one more place would save.
    policy : Policy
        The policy with those prices, and the budget's, for use row by row. It is refused where so many rows
        tie at the price that it would miss a limit by over 2%.
    unchecked_policy : Policy
        The same, even then.
    tied : int
        The rows on which `policy` differs from `decisions`.
    spent, budget_price : float
        What the decisions use of the budget, and what one more unit of it would save.
    gap : float
        The decisions' total expected cost, less the optimum of the linear relaxation. No decisions within
        the limits could save more than this.
    groups : mapping of group to Allocation, or None
        With `by`, each group's own. The whole then has just `decisions`, and the sums `spent` and `gap`.

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.allocate([0.2, 0.9, 0.5], lc.CostMatrix.binary(fp=1, fn=9), capacity={1: 1})
    Allocation(3 rows, prices {1: 4}, 1 tied)
    """

    decisions: NDArray[Any]
    spent: float = 0.0
    gap: float = 0.0
    # Any lets a caller who passed `by=` index it with no check.
    groups: Mapping[Label, "Allocation"] | Any = None

    def __init__(
        self,
        decisions: NDArray[Any],
        prices: dict[Label, float],
        policy: Policy,
        tied: int,
        spent: float = 0.0,
        budget_price: float = 0.0,
        gap: float = 0.0,
        groups: Mapping[Label, "Allocation"] | None = None,
    ) -> None:
        vars(self).update(decisions=decisions, prices=prices, policy=policy, tied=tied)
        vars(self).update(spent=spent, budget_price=budget_price, gap=gap, groups=groups)

    def _of_one_group(self, name: str, default: Any = None) -> Any:
        if self.groups is not None:
            raise _Withheld(
                f"with by=, each group has its own prices, so there is no single .{name}. "
                f"Use .groups[group].{name}."
            )
        return vars(self).get(name, default)

    @property
    def prices(self) -> dict[Label, float]:
        """For each limited action, what one more place would save."""
        return cast(dict[Label, float], self._of_one_group("prices"))

    @property
    def budget_price(self) -> float:
        """What one more unit of the budget would save."""
        return cast(float, self._of_one_group("budget_price", 0.0))

    @property
    def tied(self) -> int:
        """The rows on which the priced policy differs from `decisions`."""
        return cast(int, self._of_one_group("tied"))

    @property
    def unchecked_policy(self) -> Policy:
        """The priced policy, even if it misses a limit."""
        return cast(Policy, self._of_one_group("policy"))

    @property
    def policy(self) -> Policy:
        """The priced policy, if it keeps to the limits on these rows."""
        if miss := vars(self).get("_miss"):
            raise _Withheld(
                f"{miss}. Use .decisions, or finer scores. To have it all the same, use .unchecked_policy."
            )
        return self.unchecked_policy

    def __repr__(self) -> str:
        parts = [f"{len(self.decisions):,} rows"]
        if self.groups is not None:
            parts.append(f"{len(self.groups):,} groups")
        else:
            prices = ", ".join(f"{action!r}: {price:.4g}" for action, price in self.prices.items())
            parts += [f"prices {{{prices}}}", f"{self.tied:,} tied"]
            parts += [f"budget price {self.budget_price:.4g}"] * bool(self.budget_price)
        parts += [f"spent {self.spent:.10g}, gap {self.gap:.3g}"] * bool(self.spent or self.gap)
        return f"Allocation({', '.join(parts)})"


def allocate(
    posteriors: Scores,
    costs: CostMatrix | Policy,
    *,
    capacity: ByLabel | None = None,
    budget: Budget | None = None,
    by: ArrayLike | None = None,
    amounts: Named | None = None,
    classes: Columns = None,
) -> Allocation:
    """The decisions of least total expected cost within some limits.

    Capacities alone are met at the optimum. A budget makes this a knapsack, which is solved to within `.gap`.
    A policy's conditions hold. Its prices of the limited actions are replaced; its other prices count, and
    stay.

    Parameters
    ----------
    posteriors : array of shape (n, k), or (n,) for the positive class
    costs : CostMatrix or Policy
    capacity : mapping of action to limit, optional
        The most rows on each action. An integer is a count, and a float is a share of the rows, rounded
        down. With `by`, a limit may be `{group: limit}`.
    budget : Budget, optional
        A total that the actions draw on.
    by : array of shape (n,), optional
        Each row's group. The limits then apply to each group alone. Dates count as their ISO text.
    amounts : mapping or frame, optional
        The columns that the costs and the budget name.
    classes : labels, optional
        The class in each column of `posteriors`.

    Returns
    -------
    Allocation

    Examples
    --------
    >>> import leastcost as lc
    >>> found = lc.allocate([0.2, 0.9, 0.5], lc.CostMatrix.binary(fp=1, fn=9), capacity={1: 1})
    >>> found.decisions.tolist(), found.prices
    ([0, 1, 0], {1: 4.0})
    >>> limits = {"budget": lc.Budget(30, {1: lc.Amount("minutes")}), "amounts": {"minutes": [10, 40, 15]}}
    >>> found = lc.allocate([0.2, 0.9, 0.5], lc.CostMatrix.binary(fp=1, fn=9), **limits)
    >>> found.decisions.tolist(), found.spent
    ([1, 0, 1], 25.0)
    """
    policy = policy_of(costs, classes=classes)
    policy._settings.steering.check_free("allocating")
    array = policy._settings.admit(posteriors, rows := Alignment())
    limits = Limits(policy.costs, rows, capacity, budget, by, amounts)
    if policy.prices:
        limited = [policy.costs.actions[at] for at in limits.limited()]
        policy = policy.replace(prices={key: one for key, one in policy.prices.items() if key not in limited})
    solved = _Solved(policy, array, amount_values(policy.amounts, amounts, rows), limits)
    if limits.labels is None:
        return solved.of(0, slice(None))
    none: Any = None
    decisions = policy._labelled(solved.chosen.astype(np.intp))
    groups = _Groups(solved.kept(), limits.labels)
    try:
        spent, gap = math.fsum(solved.spent), math.fsum(solved.gaps)
    except OverflowError:
        raise LeastCostError(
            "the groups' totals overflow when added; scale the uses or costs down."
        ) from None
    return Allocation(decisions, none, none, none, spent, none, gap, groups)


class _Solved:
    """The core's answer for all the groups, and the rows that it is about."""

    def __init__(self, policy: Policy, array: Floats, values: AmountValues, limits: Limits) -> None:
        self.policy, self.array, self.limits = policy, array, limits
        self.amounts = dict(zip(policy.amounts, values, strict=True))
        if limits.budget is not None:
            self.amounts |= zip(limits.budget.names, limits.budget.amounts, strict=True)
            Variable.columns_of([*policy._settings.variables, *limits.budget.variables])  # Signs must agree.
        try:
            found = _leastcost.allocate(policy, array, values, limits)
        except _messages.BadUse as error:
            raise bad_use(error, policy.costs.actions) from None
        except _messages.NoRoom as error:
            raise _no_room(policy, limits, *error.args) from None
        except _messages.OverBudget as error:
            group, least = error.args
            within = " that are allowed" * bool(policy.allowed) + " within the capacities" * bool(
                limits.actions
            )
            raise LeastCostError(
                f"no decisions{within} meet the budget{limits.about(group)}: the least that they can use is "
                f"{repr(least).removesuffix('.0')}. Raise the total, or allow an action that uses less."
            ) from None
        self.chosen, self.prices = found.decisions, found.prices.reshape(limits.places.shape)
        self.spent, self.budget_prices, self.gaps = found.spent, found.budget_prices, found.gaps

    def kept(self) -> "_Solved":
        """With rows of its own, since the caller may reuse the arrays before asking for a group."""
        self.array = self.array.copy()
        self.amounts = {
            name: one if isinstance(one, float) else one.copy() for name, one in self.amounts.items()
        }
        return self

    def of(self, group: int, rows: Indices | slice) -> Allocation:
        limits, costs, chosen = self.limits, self.policy.costs, self.chosen[rows]
        prices = dict(zip(limits.actions, self.prices[group].tolist(), strict=True))
        added: dict[int, Any] = dict(prices)
        spending = (0.0, 0.0, 0.0)
        if limits.budget is not None:
            spending = (self.spent[group], self.budget_prices[group], self.gaps[group])
            added |= {
                at: added.get(at, 0.0) + spending[1] * use for at, use in limits.budget.by_action.items()
            }
        if spending[1] > 1e250:
            raise LeastCostError("the budget's price overflows. Round tiny uses to 0, or scale the uses up.")
        priced = self.policy.replace(
            prices=(self.policy.prices or {}) | {costs.actions[at]: one for at, one in added.items()}
        )
        array = self.array if isinstance(rows, slice) else np.ascontiguousarray(self.array[rows])
        online = priced._chosen(array, self._values(priced.amounts, rows))
        differs = np.flatnonzero(online != chosen)
        by_action = {costs.actions[at]: price for at, price in prices.items()}
        decisions = self.policy._labelled(chosen.astype(np.intp))
        found = Allocation(decisions, by_action, priced, len(differs), *spending)
        for miss in self._misses(
            group, differs if isinstance(rows, slice) else rows[differs], online[differs]
        ):
            fault = f"{len(differs):,} rows{limits.about(group)} tie at the margin, so .policy {miss}"
            vars(found).setdefault("_miss", fault)
        return found

    def _values(self, names: tuple[str, ...], rows: Indices | slice) -> AmountValues:
        return amounts_of_rows([self.amounts[name] for name in names], rows)

    def _misses(self, group: int, rows: Indices, online: Positions) -> Iterator[str]:
        """The priced policy gives `online` to the `rows` on which it differs."""
        limits, actions, chosen = self.limits, self.policy.costs.actions, self.chosen[rows]
        count = len(limits.actions) + (limits.budget is not None)
        surplus = np.bincount(online, minlength=len(actions)) - np.bincount(chosen, minlength=len(actions))
        for action, limit in zip(limits.actions, limits.places[group].tolist(), strict=True):
            if abs(surplus[action]) > max(count, _NEAR_ENOUGH * limit):
                yield (
                    f"gives {actions[action]!r} to {abs(surplus[action]):,} "
                    f"{'more' if surplus[action] > 0 else 'fewer'} rows than .decisions does, against a "
                    f"limit of {limit:,}"
                )
        if (budget := limits.budget) is not None and len(rows):
            classes, amounts = np.zeros(len(rows), np.uint16), self._values(budget.names, rows)
            uses = np.array([budget.table.row_costs(one, classes, amounts) for one in (online, chosen)])
            more, total = uses[0].sum() - uses[1].sum(), budget.totals[group]
            # What is left over of one row's use is spread over smaller ones.
            if abs(more) > max((count + 1) * uses.max(), _NEAR_ENOUGH * total):
                yield (
                    f"uses {abs(more):,.6g} {'more' if more > 0 else 'less'} than .decisions does, against a "
                    f"budget of {total:,.6g}"
                )


def _no_room(policy: Policy, limits: Limits, group: int, which: list[int], rows: int) -> LeastCostError:
    actions = " and ".join(repr(policy.costs.actions[limits.actions[at]]) for at in which)
    return LeastCostError(
        f"the limit on {actions} cannot be met{limits.about(group)}: {rows:,} rows are allowed no other "
        f"action, and there is room for {limits.places[group, which].sum():,}. Raise the capacity, or ease a "
        "condition in allowed."
    )


class _Groups(Mapping[Label, Allocation]):
    """Each group's allocation, made when it is first asked for."""

    def __init__(self, solved: _Solved, labels: Labels) -> None:
        self._solved, self._labels = solved, labels
        self._made: dict[int, Allocation] = {}

    @cached_property
    def _places(self) -> dict[Label, int]:
        return {label: at for at, label in enumerate(self._labels)}

    @cached_property
    def _members(self) -> list[Indices]:
        limits = self._solved.limits
        return np.split(np.argsort(limits.group_of, kind="stable"), np.cumsum(limits.sizes)[:-1])

    def __getitem__(self, group: object) -> Allocation:
        if (at := self._places[as_group(group, "the group")]) not in self._made:
            self._made[at] = self._solved.of(at, self._members[at])
        return self._made[at]

    def __iter__(self) -> Iterator[Label]:
        return iter(self._labels)

    def __len__(self) -> int:
        return len(self._labels)

    def __repr__(self) -> str:
        return f"<the allocations of {len(self):,} groups>"

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
