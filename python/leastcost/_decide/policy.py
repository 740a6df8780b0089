"""Least-cost decisions."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._costs.file import is_state
from .._costs.matrix import Check, CostMatrix
from .._errors import LeastCostError
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_values
from .._inputs.labels import label_array
from .._leastcost import Engine
from .._types import AmountValues, Doubles, Floats, Label, Labels, Named
from . import file
from .settings import DEFAULT_TOLERANCE, Settings, Ties


class Policy(Engine):
    """Takes the action of least expected cost. It is immutable, and threads may share it.

    Parameters
    ----------
    costs : CostMatrix
    classes : labels, optional
        The class in each column of the posteriors, such as `model.classes_`. A class left out has
        probability 0. It is needed unless the matrix's classes are sorted or the columns are named.
    ties : "first" or "last", optional
        Which of several equally cheap actions to take. By default, the one cheapest on the positive
        class if there is one, else the first.
    tolerance : float
        How far from 1 a row may sum. `math.inf` admits scores that are not normalised.

    >>> policy = Policy(CostMatrix.binary(fp=1, fn=9))
    >>> policy.decide([[0.95, 0.05], [0.8, 0.2]]).tolist()
    [0, 1]
    >>> policy.decide_one([0.9, 0.1])
    1
    """

    __slots__ = ("__weakref__", "_labels", "_settings")

    _settings: Settings
    # None if each action's label is its position.
    _labels: NDArray[Any] | None

    def __new__(
        cls,
        costs: CostMatrix,
        *,
        classes: Iterable[Label] | None = None,
        ties: Ties = None,
        tolerance: float = DEFAULT_TOLERANCE,
    ) -> Self:
        settings = file.load(costs) if is_state(costs) else Settings(costs, classes, ties, tolerance)
        costs = settings.costs
        policy = super().__new__(cls, settings.table.prepared, settings, _tie_break(settings), costs.actions)
        numbered = all(type(label) is int and label == at for at, label in enumerate(costs.actions))
        policy._settings, policy._labels = settings, None if numbered else label_array(costs.actions)
        return policy

    @property
    def costs(self) -> CostMatrix:
        """The cost matrix."""
        return self._settings.costs

    @property
    def classes(self) -> Labels | None:
        """The class in each column, if it was given."""
        return self._settings.classes

    @property
    def ties(self) -> Ties:
        """The tie rule, if it was given."""
        return self._settings.ties

    @property
    def tolerance(self) -> float:
        """How far from 1 a row may sum."""
        return self._settings.tolerance

    def decide(self, posteriors: ArrayLike, *, amounts: Named | None = None) -> NDArray[Any]:
        """The label of each row's cheapest action, shape (n,).

        `posteriors` has shape (n, k), or is 1-D and holds the positive class's probability.
        `amounts` is a dict, a frame or a structured array with the amounts that the costs name.
        """
        found = self._try_argmin(posteriors)
        if found is None:
            found = self.argmin(posteriors, amounts=amounts)
        return found if self._labels is None else self._labels.take(found)

    def argmin(
        self, posteriors: ArrayLike, *, amounts: Named | None = None, out: NDArray[Any] | None = None
    ) -> NDArray[Any]:
        """The position of each row's cheapest action in `costs.actions`, shape (n,).

        The result is `intp`, or is written to `out`, which may have any integer dtype that is wide
        enough. If a row is refused, `out` may already hold the decisions of others.
        """
        if out is None and (found := self._try_argmin(posteriors)) is not None:
            return found
        array, values = self._admit(posteriors, amounts)
        if out is None:
            out = np.empty(len(array), dtype=np.intp)
        else:
            _check_out(out, len(array), len(self.costs.actions), [posteriors, array, *values])
        direct = out.flags.c_contiguous and out.flags.aligned and out.dtype.isnative
        target = out if direct else np.empty(len(out), dtype=np.uint16)
        self._argmin(array, values, target.view(f"u{target.itemsize}"))
        if not direct:
            out[...] = target
        return out

    def expected_costs(self, posteriors: ArrayLike, *, amounts: Named | None = None) -> Doubles:
        """Each row's expected cost of every action, by the costs as given, shape (n, m)."""
        array, values = self._admit(posteriors, amounts)
        out = np.empty((len(array), len(self.costs.actions)))
        self._expected_costs(array, values, out)
        return out

    def _admit(
        self, posteriors: Any, amounts: Any, rows: Alignment | None = None
    ) -> tuple[Floats, AmountValues]:
        rows = rows or Alignment()
        return self._settings.admit(posteriors, rows), amount_values(self.costs.amounts, amounts, rows)

    def _decide_any_row(self, row: Any, amounts: Any) -> Label:
        """What `decide_one` calls for input that it cannot read by itself."""
        array, out = self._settings.admit_row(row), np.empty(1, dtype=np.uint16)
        self._argmin(array, amount_values(self.costs.amounts, amounts, Alignment(1)), out)
        return self.costs.actions[int(out[0])]

    def to_json(self) -> str:
        """The policy as versioned, readable JSON. Loaded again, it decides exactly as this one does."""
        return file.dump(self._settings)

    @classmethod
    def from_json(cls, text: str | bytes, *, check: Check = "ignore") -> Self:
        """The policy that `to_json` wrote. Loading runs no code.

        For a file that may have been edited, `check="warn"` or `"raise"` runs the checks of `CostMatrix`.
        """
        read = file.load(text)
        return cls(read.costs._checked(check), classes=read.classes, ties=read.ties, tolerance=read.tolerance)

    def __reduce__(self) -> tuple[Any, ...]:
        # skops, which asks this method, loads only by calling the class itself.
        return type(self), (file.state(self._settings),)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return type(self).from_json, self.__reduce__()[1]

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _value(self) -> tuple[object, ...]:
        return self.costs, self.classes, self.ties, self.tolerance

    def __eq__(self, other: object) -> bool:
        return self._value() == other._value() if isinstance(other, Policy) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._value())

    def __repr__(self) -> str:
        return (
            f"Policy(classes={self.classes}, ties={self.ties!r}, tolerance={self.tolerance}) on {self.costs}"
        )


class _TieBreak(NamedTuple):
    """The class whose cheapest action wins a tie, if any, and the order of preference after that."""

    cheapest_on: int | None
    order: list[int]


def _tie_break(settings: Settings) -> _TieBreak:
    costs, order = settings.table, list(range(len(settings.table.actions)))
    if settings.ties is not None or costs.positive is None:
        return _TieBreak(None, order[::-1] if settings.ties == "last" else order)
    column = costs.classes.index(costs.positive)
    if set(costs.classes) <= set(costs.actions):
        # The negative class's action goes first, so that the order of the classes cannot matter.
        negative, positive = (costs.actions.index(costs.classes[at]) for at in (1 - column, column))
        order[min(negative, positive)], order[max(negative, positive)] = negative, positive
    return _TieBreak(column, order)


def _check_out(out: object, rows: int, actions: int, inputs: list[Any]) -> None:
    if not isinstance(out, np.ndarray) or out.dtype.kind not in "iu":
        found = f"dtype {out.dtype}" if isinstance(out, np.ndarray) else type(out).__name__
        raise TypeError(f"out must be a NumPy array of integers, not {found}.")
    if out.shape != (rows,):
        raise LeastCostError(f"out has shape {out.shape}; it needs one entry for each row, ({rows},).")
    if not out.flags.writeable:
        raise LeastCostError("out is read-only; pass an array that can be written.")
    if np.iinfo(out.dtype).max < actions - 1:
        raise LeastCostError(
            f"out has dtype {out.dtype}, too narrow for {actions} actions; use int16 or wider."
        )
    if any(isinstance(other, np.ndarray) and np.shares_memory(out, other) for other in inputs):
        raise LeastCostError("out overlaps an input, which it would overwrite; pass a separate array.")


def decide(
    posteriors: ArrayLike,
    costs: CostMatrix,
    *,
    amounts: Named | None = None,
    classes: Iterable[Label] | None = None,
    ties: Ties = None,
    tolerance: float = DEFAULT_TOLERANCE,
) -> NDArray[Any]:
    """The label of each row's cheapest action. To decide more than once, keep a `Policy`.

    >>> decide([[0.95, 0.05], [0.8, 0.2]], CostMatrix.binary(fp=1, fn=9)).tolist()
    [0, 1]
    """
    return Policy(costs, classes=classes, ties=ties, tolerance=tolerance).decide(posteriors, amounts=amounts)
