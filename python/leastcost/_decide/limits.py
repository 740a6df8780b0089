"""Capacities, budgets and groups, admitted for `allocate`."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from .._costs.amount import Amount
from .._costs.matrix import CostMatrix, table_of
from .._errors import LeastCostError, RowError, listed
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_values
from .._inputs.label_columns import groups
from .._inputs.labels import by_label, has_labels, position, spelled
from .._messages import BadUse
from .._options import real_number
from .._types import AmountValues, ByLabel, Indices, Labels


@dataclass(frozen=True, eq=False)
class Budget:
    """A total, such as money or minutes, that the actions draw on. Pass it to `allocate` or `Pacer`.

    Parameters
    ----------
    total : float, or mapping of group to float
        The most that may be used. With `by=`, one number applies to each group.
    use : mapping of action to float or Amount
        What one row uses if it gets that action. An action that is left out uses nothing.

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.Budget(480, {"review": 5 + 2 * lc.Amount("documents")})
    Budget(total=480.0, use={'review': 5 + 2*documents})
    """

    total: float | ByLabel
    use: ByLabel

    def __post_init__(self) -> None:
        if not has_labels(self.use):
            raise TypeError("use must map actions to what each uses, as in Budget(480, {'review': 5}).")
        total: Any = self.total
        if has_labels(total):
            given = by_label(total, "total", groups=True).items()
            total = {group: _size(one, f"the total of group {group!r}") for group, one in given}
        object.__setattr__(self, "total", total if isinstance(total, dict) else _size(total, "the total"))
        use = {
            action: one if isinstance(one, Amount) else _size(one, f"the use of {action!r}", most=1e300)
            for action, one in by_label(self.use, "use").items()
        }
        object.__setattr__(self, "use", use)

    def _value(self) -> object:
        return self.total, {action: repr(one) for action, one in self.use.items()}

    def __eq__(self, other: object) -> bool:
        return self._value() == other._value() if isinstance(other, Budget) else NotImplemented

    __hash__ = None  # type: ignore[assignment]


def _size(value: Any, what: str, most: float = math.inf) -> float:
    number = float(value) if type(value) is float else real_number(value, what)
    if not 0 <= number <= most:
        raise LeastCostError(f"{what} is {number:g}; it must be a number, 0 or more.")
    return number


class Uses:
    """What each action uses, as the first column of a table. The bindings read `prepared`."""

    def __init__(self, use: ByLabel, actions: Labels) -> None:
        given = {position(action, actions, "use", "actions"): one for action, one in use.items()}
        self.by_action: dict[int, Any] = {
            at: one for at, one in given.items() if isinstance(one, Amount) or one
        }
        cells = [[self.by_action.get(at, 0.0), 0] for at in range(len(actions))]
        self.table = table = table_of(CostMatrix(cells, rows="predicted", check="ignore"))
        self.names, self.variables, self.prepared = table.amounts, table.variables, table.prepared

    def values(self, amounts: Any, rows: Alignment) -> AmountValues:
        return amount_values(self.names, amounts, rows, "the budget's uses")


class _Spending(Uses):
    """The bindings read `amounts` and `totals` too."""

    def __init__(
        self, use: ByLabel, totals: list[float], actions: Labels, amounts: Any, rows: Alignment
    ) -> None:
        super().__init__(use, actions)
        self.amounts, self.totals = self.values(amounts, rows), np.array(totals, np.float64)


def bad_use(error: BadUse, actions: Labels) -> RowError:
    row, action, use = error.args
    fault = f"would use {use:g} of the budget on {actions[action]!r}."
    return RowError._at(row, f"{fault} A use is finite and not negative; bound it with .clip.")


class Limits:
    """The bindings read `actions`, `places`, `budget`, `groups` and `group_of`."""

    def __init__(
        self, costs: CostMatrix, rows: Alignment, capacity: Any, budget: Any, by: Any, amounts: Any
    ) -> None:
        if capacity is None and budget is None:
            raise TypeError("allocate needs capacity=, budget= or both. With no limits, use decide.")
        self.labels: Labels | None = None
        self.group_of = np.zeros(0, np.uintp)
        self.sizes: Indices = np.array([rows.count])
        if by is not None:
            self.labels, group_of, self.sizes = groups(by, rows)
            self.group_of = group_of.view(np.uintp)
        self.groups = len(self.sizes)
        self._limit(costs.actions, {} if capacity is None else capacity)
        self.budget = None
        if budget is not None:
            if not isinstance(budget, Budget):
                raise TypeError(f"budget must be a Budget(total, use), not {type(budget).__name__}.")
            totals = self._by_group(budget.total, "the budget")
            self.budget = _Spending(budget.use, totals, costs.actions, amounts, rows)

    def limited(self) -> list[int]:
        """The actions that have a capacity, or draw on the budget."""
        return sorted({*self.actions, *(self.budget.by_action if self.budget else ())})

    def about(self, group: int) -> str:
        return "" if self.labels is None else f" in group {self.labels[group]!r}"

    def _by_group(self, limit: Any, what: str) -> list[Any]:
        if not has_labels(limit):
            return [limit] * self.groups
        if self.labels is None:
            raise TypeError(f"{what} is given by group; pass each row's group as by=, or give one number.")
        given = by_label(limit, what, groups=True)
        if missing := [label for label in self.labels if label not in given]:
            alike = [label for label in given if spelled(label) == spelled(missing[0])]
            hint = f" It has {alike[0]!r}, which differs only in type, case or spaces." if alike else ""
            raise LeastCostError(f"{what} lacks the groups {listed(missing)}; list every group in by.{hint}")
        return [given[label] for label in self.labels]

    def _limit(self, actions: Labels, capacity: Any) -> None:
        if not has_labels(capacity):
            raise TypeError(f"capacity must map actions to limits, as in {{{actions[-1]!r}: 200}}.")
        # A pandas frame's index names the groups, even if there is just one.
        by_index = self.labels is not None and hasattr(capacity, "iloc")
        given = by_label(dict(capacity.items()) if by_index else capacity, "capacity")
        columns = {}
        for action, limit in given.items():
            what = f"the limit on {action!r}"
            count, sizes = counter(what, self.about), self.sizes.tolist()
            if has_labels(limit):
                places = map(count, self._by_group(limit, what), sizes, range(self.groups))
            else:
                places = map({size: count(limit, size, None) for size in {0, *sizes}}.__getitem__, sizes)
            columns[position(action, actions, "capacity", "actions")] = list(places)
        self.actions = sorted(columns)
        by_action = np.array([columns[at] for at in self.actions], np.uintp)
        self.places = by_action.reshape(len(columns), self.groups).T.copy()
        held = self.places.sum(axis=1)
        for group in np.flatnonzero(held < self.sizes)[: int(len(columns) == len(actions))]:
            raise LeastCostError(
                f"every action is limited, and the limits hold {held[group]:,} of the {self.sizes[group]:,} "
                f"rows{self.about(group)}. Raise a limit, or leave one action without."
            )


def counter(what: str, about: Callable[[int], str]) -> Callable[[Any, int, int | None], int]:
    """Gives the places that a limit, of one group or of all, makes among so many rows."""

    def named(group: int | None) -> str:
        return what if group is None else what + about(group)

    @cache
    def share(text: str) -> tuple[int, int]:
        from fractions import Fraction  # Slow to import, and only needed here.

        # As on paper: in floats, 0.29 * 100 is just under 29.
        return Fraction(text).limit_denominator(10**12).as_integer_ratio()

    def count(limit: Any, rows: int, group: int | None) -> int:
        is_count = type(limit) is int or (type(limit) is not float and isinstance(limit, numbers.Integral))
        if type(limit) not in (int, float) and (
            isinstance(limit, bool) or not isinstance(limit, numbers.Real)
        ):
            raise TypeError(f"{named(group)} must be a count or a share, not {limit!r}.")
        if limit < 0:
            raise LeastCostError(f"{named(group)} is {limit}; it must not be negative.")
        if is_count:
            return min(int(limit), rows)
        if not limit < 1:
            raise LeastCostError(
                f"{named(group)} is {limit}. A float is a share from 0 to 1, short of every row; write a "
                "count as an integer. A blank in a column of counts turns them all into floats, which "
                ".astype(int) undoes. For no limit, leave the action out, or give a count as large as the "
                "rows."
            )
        above, below = share(str(limit))
        return above * rows // below

    return count
