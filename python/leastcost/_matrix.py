"""The cost matrix."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Literal, TypeAlias

import numpy as np

from ._amount import Amount
from ._arrays import Doubles, real_number
from ._cells import Cells, check_size, parse_matrix, parse_rows
from ._diagnose import Finding, findings
from ._errors import LeastCostError, check_choice, listed, warn
from ._labels import Label, Labels, as_label, as_labels, position, positions
from ._roles import resolve_positive

Cell: TypeAlias = Amount | float
Rows: TypeAlias = Literal["predicted", "actual"]
Check: TypeAlias = Literal["warn", "raise", "ignore"]

_ROWS_NEEDED = """say what the rows of the cost matrix are, since a transposed matrix cannot be detected:
  rows="predicted": [[tn, fn], [fp, tp]], a row for each action (Elkan, mlr3)
  rows="actual":    [[tn, fp], [fn, tp]], a row for each true class (scikit-learn, Weka, MATLAB)"""


class CostMatrix:
    """The cost of each action on each class. It is immutable, and compares by value.

    Parameters
    ----------
    values : 2-D table of numbers or `Amount`
    rows : "predicted" or "actual"
        Whether a row of `values` is an action or a true class. Required.
    classes, actions : labels, optional
        Classes default to 0..k-1. Actions default to the classes if the table is square, else to
        0..m-1. Actions that are the classes in another order are put in class order.
    positive : label, optional
        One of two classes. The labels 0/1, -1/1 and False/True imply it.
    check : "warn", "raise" or "ignore"
        What to do with the findings of `diagnose`.

    >>> CostMatrix([[0, 1], [5, 0]], rows="actual", classes=["good", "bad"], positive="bad")
    CostMatrix: 2 actions, 2 classes, positive 'bad'
    action \\ class  good  bad
    good               0    5
    bad                1    0
    """

    __module__ = "leastcost"
    __slots__ = ("_actions", "_cells", "_classes", "_positive")

    _cells: Cells
    _classes: Labels
    _actions: Labels
    _positive: Label | None

    def __new__(
        cls,
        values: Any,
        *,
        rows: Rows | None = None,
        classes: Iterable[Label] | None = None,
        actions: Iterable[Label] | None = None,
        positive: Label | None = None,
        check: Check = "warn",
    ) -> CostMatrix:
        _check_rows(rows)
        cells = parse_matrix(values)
        if rows == "actual":
            cells = cells.map(np.transpose)
        count, width = cells.shape
        classes = _axis(classes, tuple(range(width)), "classes", rows)
        if actions is None and count != width and check != "ignore":
            _warn_of_default_actions(classes, count)
        actions = _axis(actions, classes if count == width else tuple(range(count)), "actions", rows)
        return cls._of(cells, classes, actions, resolve_positive(positive, classes))._checked(check)

    @classmethod
    def _of(cls, cells: Cells, classes: Labels, actions: Labels, positive: Label | None) -> CostMatrix:
        if actions != classes and set(actions) == set(classes):
            order = positions(classes, actions, "classes", "actions")
            cells, actions = cells.map(lambda table: table[order]), tuple(actions[at] for at in order)
        costs = object.__new__(cls)
        costs._cells, costs._classes, costs._actions, costs._positive = cells, classes, actions, positive
        return costs

    def _with_cells(self, cells: Cells) -> CostMatrix:
        return self._of(cells, self._classes, self._actions, self._positive)

    def _checked(self, check: Check, known: Sequence[Finding] = ()) -> CostMatrix:
        check_choice("check", check, ["warn", "raise", "ignore"])
        found = [] if check == "ignore" else [finding for finding in self.diagnose() if finding not in known]
        if found and check == "raise":
            raise LeastCostError("\n".join(map(str, found)))
        for finding in found:
            warn(str(finding))
        return self

    @classmethod
    def from_benefits(
        cls,
        values: Any,
        *,
        rows: Rows | None = None,
        classes: Iterable[Label] | None = None,
        actions: Iterable[Label] | None = None,
        positive: Label | None = None,
        check: Check = "warn",
    ) -> CostMatrix:
        """The costs of a table in which more is better: its negation."""
        gains = cls(values, rows=rows, classes=classes, actions=actions, positive=positive, check="ignore")
        return gains._with_cells(gains._cells.map(np.negative))._checked(check)

    @classmethod
    def from_frame(
        cls, frame: Any, *, rows: Rows | None = None, positive: Label | None = None, check: Check = "warn"
    ) -> CostMatrix:
        """Costs from a pandas or Polars frame, whose row labels are its index or its first column.

        Spaces around labels, empty rows and numbers stored as text are cleaned up.
        """
        from ._frame import read_frame

        _check_rows(rows)
        down, across, cells = read_frame(frame)
        classes, actions = (down, across) if rows == "actual" else (across, down)
        return cls(cells, rows=rows, classes=classes, actions=actions, positive=positive, check=check)

    @classmethod
    def binary(
        cls,
        *,
        fp: Cell,
        fn: Cell,
        tp: Cell = 0,
        tn: Cell = 0,
        negative: Label = 0,
        positive: Label = 1,
        check: Check = "warn",
    ) -> CostMatrix:
        """Two classes, from the costs of a false positive, a false negative and the right answers."""
        classes = [negative, positive]
        return cls([[tn, fn], [fp, tp]], rows="predicted", classes=classes, positive=positive, check=check)

    @classmethod
    def zero_one(cls, classes: Iterable[Label]) -> CostMatrix:
        """Every mistake costs 1, so the least-cost decision is the likeliest class."""
        labels = as_labels(classes, "classes")
        check_size(len(labels))
        return cls(~np.eye(len(labels), dtype=bool), rows="predicted", classes=labels, check="ignore")

    @classmethod
    def ordinal(cls, classes: Iterable[Label], *, power: float = 1) -> CostMatrix:
        """Costs `|i - j| ** power`, where i and j are positions in `classes`."""
        labels = as_labels(classes, "classes")
        check_size(len(labels))
        if not 0 < real_number(power, "power") <= 64:
            raise LeastCostError(f"power is {power}; it must be above 0 and at most 64.")
        steps = np.arange(len(labels), dtype=np.float64)
        return cls(
            np.abs(steps[:, None] - steps) ** float(power), rows="predicted", classes=labels, check="ignore"
        )

    @property
    def values(self) -> Doubles:
        """The costs as read-only float64, of shape (actions, classes)."""
        return self._constant("values").view()

    @property
    def classes(self) -> Labels:
        """What a row can truly be."""
        return self._classes

    @property
    def actions(self) -> Labels:
        """What can be done about a row."""
        return self._actions

    @property
    def positive(self) -> Label | None:
        """The positive one of two classes, if it is known."""
        return self._positive

    @property
    def amounts(self) -> tuple[str, ...]:
        """The names of the amounts that the costs depend on, sorted."""
        return tuple(self._cells.factors)

    def _constant(self, purpose: str) -> Doubles:
        if self._cells.factors:
            raise LeastCostError(
                f"{purpose} needs costs that are the same for every row, but these depend on the amounts "
                f"{listed(self.amounts)}. Use Policy.expected_costs or example_weights, which take amounts=."
            )
        return self._cells.constant

    def with_action(
        self, name: Label, cost: Cell | Iterable[Cell] | Mapping[Label, Cell], *, check: Check = "warn"
    ) -> CostMatrix:
        """One more action. `cost` is one cell, or one for each class: in class order, or by label."""
        actions = as_labels([*self._actions, as_label(name, "name")], "actions")
        if hasattr(type(cost), "keys"):
            by_label: Any = cost
            positions(as_labels(list(by_label.keys()), "cost"), self._classes, "cost", "classes")
            cells = [by_label[label] for label in self._classes if label in by_label]
        elif isinstance(cost, Iterable) and not isinstance(cost, str | Set) and getattr(cost, "ndim", 1) != 0:
            cells = list(cost)
        else:
            cells = [cost] * len(self._classes)
        if len(cells) != len(self._classes):
            raise LeastCostError(
                f"cost has {len(cells)} entries; pass one number, or one for each of the classes "
                f"{listed(self._classes)}. For a cost that differs by row, use an Amount."
            )
        larger = self._of(self._cells.stacked(parse_rows([cells])), self._classes, actions, self._positive)
        return larger._checked(check, known=() if check == "ignore" else self.diagnose())

    def threshold(self, *, amounts: Any = None) -> Any:
        """Elkan's p* = (fp - tn) / (fp - tn + fn - tp): take the positive action when p >= p*.

        It is 0 where that action always wins, and infinity where it never does. The result is a
        float, or an array with one value for each row if an amount is a column.

        >>> CostMatrix.binary(fp=1, fn=9).threshold()
        0.1
        """
        from ._threshold import threshold  # Keeps this module free of the extension, for the reference.

        return threshold(self, amounts)

    def normalized(self) -> CostMatrix:
        """The regrets, scaled so that the largest is 1. They give the same decisions."""
        values = self._constant("normalized()")
        regrets = values - values.min(axis=0)
        return self._with_cells(Cells(regrets / (regrets.max() or 1.0), {}, {}))

    def rebased(self, status_quo: Label) -> CostMatrix:
        """The costs less those of the action `status_quo`: the same decisions, and true totals."""
        base = position(status_quo, self._actions, "status_quo", "actions")
        return self._with_cells(self._cells.map(lambda table: table - table[base]))

    def diagnose(self, *, status_quo: Label | None = None) -> list[Finding]:
        """Signs of a slip, at most one for each code. With amounts, only what holds for all values.

        The codes are `unreasonable`, `never_chosen`, `always_chosen` and, if `status_quo` names an
        action whose outcome cannot depend on the class, `mixed_baseline`.
        """
        base = None if status_quo is None else position(status_quo, self._actions, "status_quo", "actions")
        return list(findings(self, base))

    def _names(self) -> tuple[object, ...]:
        return self._classes, self._actions, self._positive

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CostMatrix):
            return NotImplemented
        return self._names() == other._names() and self._cells.same_as(other._cells)

    def __hash__(self) -> int:
        return hash((self._names(), self._cells.constant.tobytes()))

    def __repr__(self) -> str:
        from ._display import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from ._display import as_html

        return as_html(self)

    def __deepcopy__(self, memo: object) -> CostMatrix:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        from ._policy_file import dump_costs

        return type(self)._from_json, (dump_costs(self),)

    @classmethod
    def _from_json(cls, text: str) -> CostMatrix:
        # Stored pickles name this method: it must keep its name.
        from ._policy_file import load_costs

        return load_costs(text, cls)


def _warn_of_default_actions(classes: Labels, count: int) -> None:
    if classes != tuple(range(len(classes))) and not set(classes).isdisjoint(range(count)):
        warn(
            f"the actions default to 0..{count - 1}, which would pass for predictions of the classes "
            f"{listed(classes)} but are only positions. Name them with actions=."
        )


def _check_rows(rows: object) -> None:
    if rows is None:
        raise TypeError(_ROWS_NEEDED)
    if not (isinstance(rows, str) and rows in ("predicted", "actual")):
        raise LeastCostError(f"rows is {rows!r}; {_ROWS_NEEDED}")


def _axis(given: Iterable[Label] | None, default: Labels, kind: str, rows: Rows | None) -> Labels:
    labels = default if given is None else as_labels(given, kind)
    if len(labels) != len(default):
        axis = "rows" if (kind == "classes") == (rows == "actual") else "columns"
        raise LeastCostError(
            f"{kind} has {len(labels)} labels, but with rows={rows!r} the {kind} are the table's "
            f"{len(default)} {axis}. Check the labels, and rows=."
        )
    return labels


def require_matrix(costs: object, what: str = "costs") -> CostMatrix:
    if not isinstance(costs, CostMatrix):
        raise TypeError(
            f"{what} must be a CostMatrix, not {type(costs).__name__}. "
            'Wrap the table and say what its rows are: CostMatrix(table, rows="actual") or rows="predicted".'
        )
    return costs
