"""A hard limit, one row at a time."""

import numbers
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._costs.amount import formula_of
from .._costs.matrix import CostMatrix
from .._errors import LeastCostError
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_values
from .._inputs.labels import by_label, has_labels, position
from .._leastcost import Pacing, Variable
from .._messages import BadUse
from .._options import whole_number
from .._types import ByLabel, Floats, Named, Positions, Scores
from .limits import Budget, Uses, bad_use, counter
from .policy import Policy, policy_of


class Pacer(Pacing):
    """Decides rows as they arrive, and never passes a limit for the period.

    Its price is that at which recent rows would have used up what is left, over the rows still to come. It
    starts from the policy's price, as `allocate` sets it. Threads may share a pacer, and it pickles with its
    state. That state is one process's, so give each worker a pacer with its own part of the limit.

    Parameters
    ----------
    policy : Policy or CostMatrix
        Its rules hold, and so do its prices on other actions.
    capacity : mapping of one action to a limit, optional
        The most rows on it in a period. An integer is a count, and a float is a share of `rows`.
    budget : Budget, optional
        In place of that, a total for each period that the actions draw on.
    rows : int
        How many rows are expected in a period.

    Examples
    --------
    >>> import leastcost as lc
    >>> policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=9), prices={1: 5})
    >>> pacer = lc.Pacer(policy, capacity={1: 1}, rows=4)
    >>> pacer.decide([0.2, 0.9, 0.3, 0.95]).tolist(), pacer.left
    ([0, 1, 0, 0], 0)
    """

    _policy: Policy
    # The same, with no prices on the limited actions.
    _free: Policy
    _uses: Uses
    _limit: dict[str, Any]
    _rows: int

    def __new__(
        cls,
        policy: Policy | CostMatrix,
        *,
        capacity: ByLabel | None = None,
        budget: Budget | None = None,
        rows: int,
    ) -> Self:
        policy, rows = policy_of(policy), whole_number(rows, "rows", least=1)
        policy._settings.steering.check_free("pacing", "Keep the limit on average, with a fixed price")
        limit = _one_limit(capacity, budget, policy.costs)
        uses = Uses(budget.use if budget else dict.fromkeys(limit["capacity"], 1.0), policy.costs.actions)
        Variable.columns_of([*policy._settings.variables, *uses.variables])  # Signs must agree.
        limited = {policy.costs.actions[at]: use for at, use in uses.by_action.items()}
        prices = policy.prices or {}
        free = policy.replace(prices={action: one for action, one in prices.items() if action not in limited})
        first = next(
            (_per_unit(prices[action], use) for action, use in limited.items() if action in prices), 0.0
        )
        pacer = Pacing.__new__(cls, free, uses.prepared, _total(limit, rows), rows, first)
        pacer._policy, pacer._free, pacer._uses, pacer._limit, pacer._rows = policy, free, uses, limit, rows
        return pacer

    @property
    def policy(self) -> Policy:
        """The policy that it was given."""
        return self._policy

    @property
    def left(self) -> float:
        """What remains of this period's limit. For a capacity it is an integer."""
        return int(self._standing()[0]) if "capacity" in self._limit else self._standing()[0]

    @property
    def price(self) -> float:
        """What one place, or one unit of the budget, must gain now. It is infinite once all is spent.

        Each row moves it before it is decided. So with no first price, the first rows may pass unserved.
        """
        return self._standing()[1]

    def decide(self, posteriors: Scores, *, amounts: Named | None = None) -> NDArray[Any]:
        """As `decide_one` on each row in turn. If one is refused, none of them counts.

        Parameters
        ----------
        posteriors : array of shape (n, k), or (n,)
            Each row's probability of every class, or of the positive class alone, in order of arrival.
        amounts : mapping or frame, optional
            For each amount that is read, one number or an array of shape (n,).

        Returns
        -------
        array of shape (n,)

        Examples
        --------
        >>> import leastcost as lc
        >>> lc.Pacer(lc.CostMatrix.binary(fp=1, fn=9), capacity={1: 2}, rows=2).decide([0.9] * 3).tolist()
        [1, 1, 0]
        """
        settings = self._free._settings
        array = settings.admit(posteriors, rows := Alignment())
        if settings.fallback is not None:
            settings.check_fallen(array, len(array), rows)
        return self._free._labelled(self._positions(array, amounts, rows).astype(np.intp))

    def _decide_any_row(self, row: Any, amounts: Any) -> Any:
        """What `decide_one` calls for input that it cannot read by itself, or that is refused."""
        (found,) = self._positions(self._free._settings.admit_row(row), amounts, Alignment(1))
        return self._free.costs.actions[int(found)]

    def _positions(self, array: Floats, amounts: Any, rows: Alignment) -> Positions:
        own, uses = amount_values(self._free.amounts, amounts, rows), self._uses.values(amounts, rows)
        try:
            self._decide(array, own, uses, out := np.empty(len(array), np.uint16))
        except BadUse as error:
            raise bad_use(error, self._free.costs.actions) from None
        return out

    def restart(self, rows: int | None = None) -> None:
        """Begins a new period, with the whole limit. What it has learnt of the rows stays.

        Parameters
        ----------
        rows : int, optional
            How many are expected from now on, if that has changed.

        Examples
        --------
        >>> import leastcost as lc
        >>> pacer = lc.Pacer(lc.CostMatrix.binary(fp=1, fn=9), capacity={1: 0.1}, rows=200)
        >>> pacer.restart(500)
        >>> pacer.left
        50
        """
        rows = self._rows if rows is None else whole_number(rows, "rows", least=1)
        self._restart(_total(self._limit, rows), rows)
        self._rows = rows

    def __getnewargs_ex__(self) -> tuple[tuple[Policy], dict[str, Any]]:
        return (self._policy,), self._limit | {"rows": self._rows}

    def __getstate__(self) -> dict[str, Any]:
        return {"pace": self._stored()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._restore(state["pace"])

    def __repr__(self) -> str:
        total = _total(self._limit, self._rows)
        return (
            f"Pacer({self.left:,.10g} of {total:,.10g} left, for {self._rows:,} rows; price {self.price:.4g})"
        )


def _one_limit(capacity: Any, budget: Any, costs: CostMatrix) -> dict[str, Any]:
    if (capacity is None) == (budget is None):
        raise TypeError("a pacer needs capacity= or budget=, and not both.")
    if budget is not None:
        if not isinstance(budget, Budget) or has_labels(budget.total):
            raise TypeError("budget must be a Budget with one total. For groups, give each its own pacer.")
        return {"budget": budget}
    if not has_labels(capacity):
        raise TypeError(f"capacity must map an action to its limit, as in {{{costs.actions[-1]!r}: 200}}.")
    if len(given := by_label(capacity, "capacity")) != 1:
        raise LeastCostError(
            f"a pacer limits one action, and capacity has {len(given)}. For a joint cap, pass a Budget in "
            "which each uses 1."
        )
    ((action, limit),) = given.items()
    return {"capacity": {costs.actions[position(action, costs.actions, "capacity", "actions")]: limit}}


def _total(limit: dict[str, Any], rows: int) -> float:
    if "budget" in limit:
        return float(limit["budget"].total)
    ((action, most),) = limit["capacity"].items()
    # More rows than expected may come, so a count is not cut down to those.
    return counter(f"the limit on {action!r}", str)(
        most, 2**53 if isinstance(most, numbers.Integral) else rows, None
    )


def _per_unit(price: Any, use: Any) -> float:
    """The price of one unit, by the first part of the use. One that goes by class says nothing of that."""
    if isinstance(price, dict):
        return 0.0
    parts = [{None: one.constant, **dict(one.terms)} for one in (formula_of(price), formula_of(use))]
    return max(next((parts[0].get(key, 0.0) / by for key, by in reversed(parts[1].items()) if by), 0.0), 0.0)
