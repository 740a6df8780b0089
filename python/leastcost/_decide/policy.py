"""Least-cost decisions."""

import math
from collections.abc import Mapping
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._costs import file
from .._costs.made import Check
from .._costs.matrix import CostMatrix, matrix_of
from .._costs.table import Table
from .._errors import LeastCostError, listed
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_values
from .._inputs.containers import plain
from .._inputs.labels import label_array
from .._inputs.out import check_out
from .._inputs.tensors import is_tensor
from .._leastcost import Engine
from .._types import AmountValues, ByLabel, Doubles, Floats, Label, Named, Positions, Scores
from .explanation import Explanation
from .fields import Changes, Fields
from .settings import DEFAULT_TOLERANCE, DEFAULTS, Columns, Knots, Settings, Ties, log_shares, settings_of
from .steering import Guarantee
from .top import Top, top_count


class Policy(Fields):
    """Takes the action of least expected cost.

    An action's expected cost is the sum, over the classes, of the class's probability times the action's cost
    on it (Elkan, 2001). A policy is immutable, threads may share it, and its arguments are also attributes.

    Parameters
    ----------
    costs : CostMatrix
    classes : labels or `{column: label}`, optional
        The class in each column of the posteriors, such as `model.classes_`. A class left out has
        probability 0. It is needed unless the matrix's classes are sorted or the columns are named.
    ties : "first" or "last", optional
        Which of several equally cheap actions to take. By default, the one cheapest on the positive
        class if there is one, else the first.
    tolerance : float
        How far from 1 a row may sum. `math.inf` admits scores that are not normalised.
    logits : bool
        Whether rows are logits or log-probabilities. One column of them is the positive class's log-odds.
    curve : pairs of numbers, optional
        For two classes, knots that map the log-odds of the positive class, or else of the second. The map is
        linear between them, never falls, and is flat beyond its ends.
    floor : float
        What lesser probabilities are raised to. This or the curve comes before the temperature.
    temperature : float
        What the logits are divided by. Above 1, the probabilities become less sure.
    bias : mapping of class to number, optional
        With these or `logits`, a row first becomes `softmax(z / temperature + bias)`, where z is the logits
        or the logarithm of the probabilities. A class left out has a bias of 0.
    fallback : label, optional
        The action for rows with bad posteriors or amounts, which are otherwise refused.
    prices : mapping of action to number, Amount or `{class: price}`, optional
        Added to the costs for deciding, though nobody pays them. Expected costs and totals leave them out.
    allowed : mapping of action to condition, optional
        A row gets that action only if its amounts meet the condition, such as `Amount("age") >= 18`.
    notes : dict of text, optional
        Saved with the policy, and otherwise unused.

    Examples
    --------
    >>> import leastcost as lc
    >>> policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=9))
    >>> policy.decide([[0.95, 0.05], [0.8, 0.2]]).tolist()
    [0, 1]
    >>> policy.decide_one([0.9, 0.1])
    1
    """

    __slots__ = ("__weakref__", "_labels")

    # None if each action's label is its position.
    _labels: NDArray[Any] | None

    def __new__(
        cls,
        costs: CostMatrix,
        *,
        classes: Columns = None,
        ties: Ties = None,
        tolerance: float = DEFAULT_TOLERANCE,
        logits: bool = False,
        curve: Knots | None = None,
        floor: float = 0.0,
        temperature: float = 1.0,
        bias: ByLabel | None = None,
        fallback: Label | None = None,
        prices: ByLabel | None = None,
        allowed: ByLabel | None = None,
        notes: Mapping[str, str] | None = None,
    ) -> Self:
        if file.is_state(costs):
            return cls.from_json(costs)  # type: ignore[arg-type]
        return cls._of(
            Settings(
                costs,
                classes,
                ties,
                tolerance,
                logits,
                curve,
                floor,
                temperature,
                bias,
                fallback,
                notes,
                prices,
                allowed,
            )
        )

    @classmethod
    def _of(cls, settings: Settings, *, is_kept: bool = True) -> Self:
        costs = settings.costs
        policy = Engine.__new__(cls, settings.checked, settings.order_known, costs.actions)
        if is_kept:
            policy._plan()
        numbered = all(type(label) is int and label == at for at, label in enumerate(costs.actions))
        policy._settings, policy._labels = settings, None if numbered else label_array(costs.actions)
        return policy

    def replace(self, **settings: Unpack[Changes]) -> Self:
        """A policy with some arguments of the constructor changed.

        Parameters
        ----------
        **settings
            Any of them, `costs` too. `guarantees=()` drops those, with their surcharges.

        Returns
        -------
        Policy

        Examples
        --------
        >>> import leastcost as lc
        >>> lc.Policy(lc.CostMatrix.binary(fp=1, fn=9)).replace(logits=True).decide([-2.1, -2.3]).tolist()
        [1, 0]
        """
        if unknown := settings.keys() - {"costs", *DEFAULTS}:
            raise TypeError(
                f"a policy has no setting {min(unknown)!r}; it has {', '.join(['costs', *DEFAULTS])}."
            )
        if (kept := settings.pop("guarantees", self.guarantees) or ()) not in ((), self.guarantees):
            raise LeastCostError("only constrain can give a guarantee, and guarantees=() drops them all.")
        changed = self._settings.replace(**settings, guarantees=())
        if kept:
            before, after = (one.values() | {"classes": one.labels} for one in (self._settings, changed))
            # Naming the order of the columns changes nothing where none was in force.
            is_named = not self._settings.order_known and len(changed.labels) == len(self.costs.classes)
            for name in sorted(settings.keys() - {"notes", "classes" * is_named}):
                if before[name] != after[name]:
                    self._settings.steering.check_free(f"changing {name}")
        return self._of(changed.replace(guarantees=kept) if kept else changed)

    def with_priors(self, *, old: ByLabel, new: ByLabel) -> Self:
        """The policy for rows with other class shares.

        It adds `log(new / old)` to the bias, so two calls compound.

        Parameters
        ----------
        old : mapping of class to number
            The shares or counts for which its probabilities hold.
        new : mapping of class to number
            Those of the rows to come.

        Returns
        -------
        Policy

        Examples
        --------
        >>> import leastcost as lc
        >>> policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=9))
        >>> policy.with_priors(old={0: 50, 1: 50}, new={0: 90, 1: 10}).probabilities([0.5]).round(2).tolist()
        [[0.9, 0.1]]
        """
        before, after = log_shares(old, self._settings, "old"), log_shares(new, self._settings, "new")
        if impossible := [label for label, value in before.items() if value == -math.inf]:
            raise LeastCostError(
                f"old is 0 for {listed(impossible)}; a class that never occurred cannot be scaled."
            )
        bias = self.bias or {}
        return self.replace(
            bias=bias | {label: bias.get(label, 0) + (after[label] - before[label]) for label in after}
        )

    def explain(self, row: ArrayLike | Named, amounts: Named | None = None) -> Explanation:
        """Why one row gets its action.

        Parameters
        ----------
        row : array of shape (k,), or mapping of class to number
            One row's posteriors.
        amounts : mapping, optional
            One number for each amount.

        Returns
        -------
        Explanation

        Examples
        --------
        >>> import leastcost as lc
        >>> lc.Policy(lc.CostMatrix.binary(fp=1, fn=9)).explain([0.75, 0.25])
        Explanation: 1, ahead of 0 by 1.5
          action  money
          1        0.75
          0        2.25
        Probabilities
          0  0.75
          1  0.25
        """
        settings, actions = self._settings, self.costs.actions
        array, values = settings.admit_row(row), amount_values(self.amounts, amounts, Alignment(1))
        best, believed = np.empty(2, np.uint16), np.empty(len(settings.labels))
        costs, prices = np.zeros((2, len(actions)))
        self._top(array, values, 2, best, np.empty(2))
        self._expected_costs(array, values, costs)
        self._probabilities(array, believed)
        if settings.priced is not settings.table:
            charges = self._counting(settings.steering.added_to(settings.table.zeroed()))
            charges._expected_costs(array, charges._among(self, values), prices)
        first, second = (costs + prices)[best]
        return Explanation(
            action=actions[best[0]],
            costs=dict(zip(actions, costs.tolist(), strict=True)),
            runner_up=actions[best[1]],
            margin=float(np.maximum(second - first, 0)),
            probabilities=dict(zip(settings.labels, believed.tolist(), strict=True)),
            prices=dict(zip(actions, prices.tolist(), strict=True)),
            forbidden={
                actions[at]: str(rule) for at, rule in settings.steering.conditions if costs[at] == np.inf
            },
        )

    def decide(
        self, posteriors: Scores, *, amounts: Named | None = None, axis: int | None = None
    ) -> NDArray[Any]:
        """Each row's cheapest action.

        Parameters
        ----------
        posteriors : array of shape (n, k), or (n,)
            Each row's probability of every class, or of the positive class alone.
        amounts : mapping or frame, optional
            For each amount that is read, one number or an array of shape (n,).
        axis : int, optional
            The axis of the classes. It is required beyond two dimensions; the rows are then the other axes.

        Returns
        -------
        array of shape (n,)
            Labels; objects if their types are mixed.

        Examples
        --------
        >>> import leastcost as lc
        >>> policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss")))
        >>> policy.decide([0.1, 0.1], amounts={"loss": [5, 50]}).tolist()
        [0, 1]
        """
        found = self._try_argmin(posteriors) if axis is None else None
        return self._labelled(self.argmin(posteriors, amounts=amounts, axis=axis) if found is None else found)

    def argmin(
        self,
        posteriors: Scores,
        *,
        amounts: Named | None = None,
        out: NDArray[Any] | None = None,
        axis: int | None = None,
    ) -> NDArray[Any]:
        """As `decide`, with positions in `costs.actions` in place of labels, which is faster for text.

        Parameters
        ----------
        posteriors : array of shape (n, k), or (n,)
            Each row's probability of every class, or of the positive class alone.
        amounts : mapping or frame, optional
            For each amount that is read, one number or an array of shape (n,).
        out : integer array of shape (n,), optional
            Where to write them. If a row is refused, it may already hold the decisions of others.
        axis : int, optional
            The axis of the classes. It is required beyond two dimensions; the rows are then the other axes.

        Returns
        -------
        array of shape (n,)

        Examples
        --------
        >>> import leastcost as lc
        >>> policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=9, negative="fine", positive="ill"))
        >>> policy.argmin([0.05, 0.2]).tolist()
        [0, 1]
        """
        if out is None and axis is None and (found := self._try_argmin(posteriors)) is not None:
            return found
        return self._positions(posteriors, amounts, Alignment(), axis, out)

    def _positions(
        self, posteriors: Any, amounts: Any, rows: Alignment, axis: int | None = None, out: Any = None
    ) -> NDArray[Any]:
        array = self._settings.admit(posteriors, rows, axis)
        values = amount_values(self.amounts, amounts, rows, may_repeat=True)
        shape = (len(array),) if rows.shape is None else rows.shape
        if out is None:
            out = np.empty(shape, dtype=np.intp)
        else:
            check_out(out, shape, len(self.costs.actions), [posteriors, array, *values])
        direct = out.flags.c_contiguous and out.flags.aligned and out.dtype.isnative
        target = out if direct else np.empty(shape, dtype=np.uint16)
        if fallen := self._argmin(array, values, target.reshape(-1).view(f"u{target.itemsize}")):
            self._settings.check_fallen(array, fallen, rows)
        if not direct:
            out[...] = target
        return out  # type: ignore[no-any-return]

    def expected_costs(
        self, posteriors: Scores, *, amounts: Named | None = None, axis: int | None = None
    ) -> Doubles:
        """Each row's expected cost of every action, in money. It is infinite where the action is forbidden.

        Parameters
        ----------
        posteriors : array of shape (n, k), or (n,)
            Each row's probability of every class, or of the positive class alone.
        amounts : mapping or frame, optional
            For each amount that is read, one number or an array of shape (n,).
        axis : int, optional
            The axis of the classes. It is required beyond two dimensions; the rows are then the other axes.

        Returns
        -------
        array of shape (n, m)
            With `axis`, the actions take the place of the classes.

        Examples
        --------
        >>> import leastcost as lc
        >>> policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=9))
        >>> policy.expected_costs([[0.75, 0.25]]).tolist()
        [[2.25, 0.75]]
        """
        array, values = self._admit(posteriors, amounts, rows := Alignment(), axis)
        out = np.empty((rows.count or 0, len(self.costs.actions)))
        self._expected_costs(array, values, out)
        return rows.shaped(self._checked(array, out, rows))

    def probabilities(self, posteriors: Scores, *, axis: int | None = None) -> Doubles:
        """What the policy believes of each row, after its softmax if it has one.

        Parameters
        ----------
        posteriors : array of shape (n, k), or (n,)
            Each row's probability of every class, or of the positive class alone.
        axis : int, optional
            The axis of the classes. It is required beyond two dimensions; the rows are then the other axes.

        Returns
        -------
        array of shape (n, k)
            In the order of the columns.

        Examples
        --------
        >>> import leastcost as lc
        >>> lc.Policy(lc.CostMatrix.binary(fp=1, fn=9), logits=True).probabilities([0.0]).tolist()
        [[0.5, 0.5]]
        """
        return self._believed(posteriors, Alignment(), axis)

    def _believed(self, posteriors: Any, rows: Alignment, axis: int | None = None) -> Doubles:
        array = self._settings.admit(posteriors, rows, axis)
        out = np.empty((rows.count or 0, len(self._settings.labels)))
        self._probabilities(array, out)
        return rows.shaped(self._checked(array, out, rows))

    def top(
        self, posteriors: Scores, count: int, *, amounts: Named | None = None, axis: int | None = None
    ) -> Top:
        """Each row's cheapest few actions.

        The rule is repeated on those that remain, so the first is `decide`'s.

        Parameters
        ----------
        posteriors : array of shape (n, k), or (n,)
            Each row's probability of every class, or of the positive class alone.
        count : int
            How many.
        amounts : mapping or frame, optional
            For each amount that is read, one number or an array of shape (n,).
        axis : int, optional
            The axis of the classes. It is required beyond two dimensions; the rows are then the other axes.

        Returns
        -------
        Top

        Examples
        --------
        >>> import leastcost as lc
        >>> policy = lc.Policy(lc.CostMatrix.ordinal([1, 2, 3]))
        >>> policy.top([[0.25, 0.125, 0.625]], 2).actions.tolist()
        [[3, 2]]
        """
        count = top_count(count, self.costs)
        array, values = self._admit(posteriors, amounts, rows := Alignment(), axis)
        actions, costs = np.empty((rows.count or 0, count), np.uint16), np.empty((rows.count or 0, count))
        self._top(array, values, count, actions, costs)
        self._checked(array, costs, rows)
        return Top(rows.shaped(self._labelled(actions.astype(np.intp))), rows.shaped(costs))

    def _chosen(self, array: Floats, amounts: AmountValues) -> Positions:
        """Each admitted row's action."""
        self._argmin(array, amounts, out := np.empty(len(array), np.uint16))
        return out

    def _counting(self, costs: Table) -> "Policy":
        """One that believes the same, and counts in other cells with no steering."""
        return Policy._of(self._settings.counting(costs), is_kept=False)

    def _among(self, other: "Policy", values: AmountValues) -> AmountValues:
        """This policy's amounts, among those of another."""
        return [values[other.amounts.index(name)] for name in self.amounts]

    def _labelled(self, positions: NDArray[Any]) -> NDArray[Any]:
        if self._labels is None:
            return positions
        return self._labels.take(positions) if positions.ndim else self._labels[[positions]].reshape(())

    def _checked(self, array: Floats, results: Doubles, rows: Alignment) -> Doubles:
        """`results` has NaN for the rows that fell back."""
        if self.fallback is not None:
            self._settings.check_fallen(array, int(np.isnan(results[:, 0]).sum()), rows)
        return results

    def _check_fallen(self, array: Floats, fallen: int) -> None:
        """What `_try_argmin` calls if some rows fell back."""
        self._settings.check_fallen(array, fallen, Alignment(len(array)))

    def _admit(
        self, posteriors: Any, amounts: Any, rows: Alignment | None = None, axis: int | None = None
    ) -> tuple[Floats, AmountValues]:
        rows = rows or Alignment()
        return self._settings.admit(posteriors, rows, axis), amount_values(self.amounts, amounts, rows)

    def _decide_any_row(self, row: Any, amounts: Any) -> Any:
        """What `decide_one` calls for input that it cannot read by itself."""
        if is_tensor(row) and (array := plain(row)).dtype.kind == "f":
            return self.decide_one(array, amounts)
        (found,) = self._chosen(
            self._settings.admit_row(row), amount_values(self.amounts, amounts, Alignment(1))
        )
        return self.costs.actions[int(found)]

    @classmethod
    def from_json(cls, text: str | bytes, *, check: Check = "ignore") -> Self:
        """The policy that `to_json` wrote, in this release or an earlier one. Loading runs no code.

        Parameters
        ----------
        text : str or bytes
            The file's contents.
        check : "ignore", "warn" or "raise"
            What to do with the findings of `CostMatrix.diagnose`, for a file that people may edit.

        Returns
        -------
        Policy

        Examples
        --------
        >>> import leastcost as lc
        >>> text = lc.Policy(lc.CostMatrix.binary(fp=1, fn=9)).to_json()
        >>> lc.Policy.from_json(text, check="raise").decide_one([0.8, 0.2])
        1
        """
        table, options = file.load(text, is_policy=True)
        options["guarantees"] = tuple(Guarantee(*fields) for fields in options["guarantees"])
        return cls._of(Settings(matrix_of(table)._checked(check), **options))

    def __reduce__(self) -> tuple[Any, ...]:
        # skops, which asks this method, loads only by calling the class itself.
        return type(self), (file.state(self._settings.checked, self._settings.table),)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return type(self).from_json, self.__reduce__()[1]


def check_policy(policy: object) -> None:
    if not isinstance(policy, Policy):
        raise TypeError(f"policy must be a Policy, not {type(policy).__name__}; pass Policy(costs).")


def policy_of(costs: CostMatrix | Policy, **options: Any) -> Policy:
    """A policy as it is, or that of a cost matrix with `options`."""
    settings = settings_of(costs, **options)
    return costs if isinstance(costs, Policy) else Policy._of(settings, is_kept=False)


def decide(
    posteriors: Scores,
    costs: CostMatrix | Policy,
    *,
    amounts: Named | None = None,
    classes: Columns = None,
    ties: Ties = None,
    tolerance: float = DEFAULT_TOLERANCE,
    logits: bool = False,
    axis: int | None = None,
) -> NDArray[Any]:
    """The label of each row's cheapest action. To decide more than once, keep a `Policy`.

    Parameters
    ----------
    posteriors : array of shape (n, k), or (n,)
        Each row's probability of every class, or of the positive class alone.
    costs : CostMatrix or Policy
        A policy brings all its settings.
    amounts : mapping or frame, optional
        For each amount that is read, one number or an array of shape (n,).
    classes : sequence of labels, optional
        The class in each column of `posteriors`, such as `model.classes_`.
    ties, tolerance, logits
        As for `Policy`.
    axis : int, optional
        The axis of the classes. It is required beyond two dimensions; the rows are then the other axes.

    Returns
    -------
    array of shape (n,)

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.decide([[0.95, 0.05], [0.8, 0.2]], lc.CostMatrix.binary(fp=1, fn=9)).tolist()
    [0, 1]
    """
    policy = policy_of(costs, classes=classes, ties=ties, tolerance=tolerance, logits=logits)
    return policy.decide(posteriors, amounts=amounts, axis=axis)
