"""The rule's steps as single values, with stacks taken apart and all that cannot matter left out."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from ._steps import Node, Steps

_FOLDS: dict[str, Any] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "min": min,
    "max": max,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
}
_REDUCTIONS = {"least": "min", "greatest": "max", "total": "+", "all": "and"}
_NEUTRAL = {"+": 0.0, "*": 1.0, "and": True, "or": False}
# From so many classes, a softmax's sums leave out what most actions share, if the costs span no more.
_MANY_CLASSES, _WIDEST_SPAN = 8, 1e4


@dataclass(eq=False)
class Term:
    """An operation on terms, floats and truths; or a "column", or some being "readable", with its text.
    `size` counts its values in full.
    """

    operation: str
    parts: tuple[Any, ...]
    size: int
    step: str
    name: str = ""


class Terms:
    """`all` lists each term once, after its parts. `columns` and `amounts` are SQL text."""

    def __init__(
        self, steps: Steps, columns: Sequence[str], amounts: dict[str, str], *, checks_text: bool
    ) -> None:
        self._steps, self._columns, self._amounts, self._checks_text = steps, columns, amounts, checks_text
        self._known: dict[tuple[Any, ...], Term] = {}
        values: dict[Node, Any] = {}
        for node in steps.needed_for(steps.valid, steps.wins):
            self._step = node.step
            parts = [values[part] if isinstance(part, Node) else part for part in node.parts]
            values[node] = found = self._value(node.operation, parts)
            for term, label in zip(found, node.labels, strict=False) if node.labels else [(found, None)]:
                if isinstance(term, Term) and not term.name:
                    term.name = node.name if label is None else node.name.replace("{}", str(label), 1)
        self.valid, self.wins, self.all = values[steps.valid], values[steps.wins], list(self._known.values())

    def _value(self, operation: str, parts: list[Any]) -> Any:
        if operation == "posteriors":
            return [self._term("column", name) for name in self._columns]
        if operation == "amount":
            return self._term("column", self._amounts[parts[0]])
        if operation == "stack":
            return parts
        if operation == "weigh":
            return self._weigh(*parts)
        parts = [part.tolist() if isinstance(part, np.ndarray) else part for part in parts]
        if operation == "take":
            return [parts[0][at] for at in parts[1]] if isinstance(parts[1], list) else parts[0][parts[1]]
        if operation in _REDUCTIONS:
            return self._simple(_REDUCTIONS[operation], *parts[0])
        if not (sizes := [len(part) for part in parts if isinstance(part, list)]):
            return self._simple(operation, *parts)
        stacks = (part if isinstance(part, list) else [part] * sizes[0] for part in parts)
        return [self._simple(operation, *own) for own in zip(*stacks, strict=True)]

    def _weigh(self, p: list[Any], table: Any, places: list[int], *varying: list[Any]) -> list[Any]:
        def weighed(costs: list[Any], *first: Any) -> Any:
            return self._simple(
                "+", *first, *(self._simple("*", *pair) for pair in zip(p, costs, strict=True))
            )

        table, shared = table.copy(), []
        table[:, places] = 0
        is_narrow = table.max() < _WIDEST_SPAN * table.min(where=table > 0, initial=np.inf)
        if self._steps.settings.checked.has_softmax and len(p) >= _MANY_CLASSES and is_narrow:
            counted = (np.unique(column, return_counts=True) for column in table.T)
            usual = [
                float(values[counts.argmax()] * (2 * counts.max() > len(table))) for values, counts in counted
            ]
            table, shared = table - usual, [weighed(usual)] * any(usual)
            for term in shared:
                term.name = "shared"
        rows = table.tolist()
        for place, costs in zip(places, varying, strict=True):
            for row, cost in zip(rows, costs, strict=True):
                row[place] = cost
        return [self._simple("max", weighed(row, *shared), *[0.0] * len(shared)) for row in rows]

    def _simple(self, operation: str, *given: Any) -> Any:
        numbers = [part for part in given if not isinstance(part, Term)]
        if operation in _FOLDS and len(numbers) == len(given):
            return reduce(_FOLDS[operation], given)
        if operation == "readable":
            return self._term("readable", *given[0].parts, step="inputs") if self._checks_text else True
        if operation in ("bounded", "abs") and numbers:
            return abs(given[0]) if operation == "abs" else True
        if operation == "where" and not isinstance(given[0], Term):
            return given[1] if given[0] else given[2]
        if operation == "*" and 0 in numbers:
            return 0.0
        if operation == "or" and any(numbers):
            return True
        parts = self._joined(given) if operation == "and" else list(given)
        if operation in _NEUTRAL:
            parts = [part for part in parts if part != _NEUTRAL[operation]] or [_NEUTRAL[operation]]
        elif operation in ("min", "max"):
            parts = [
                *dict.fromkeys(part for part in given if isinstance(part, Term)),
                *([reduce(_FOLDS[operation], numbers)] if numbers else []),
            ]
        elif operation == "-" and given[1] == 0:
            return given[0]
        is_alone = len(parts) == 1 and (operation in _FOLDS or operation in _NEUTRAL)
        return parts[0] if is_alone else self._term(operation, *parts)

    def _joined(self, truths: Sequence[Any]) -> list[Any]:
        """The parts of one "and", each once, with the checks for text as one."""
        inner = (one.parts if _is(one, "and") and not one.name else [one] for one in truths)
        parts = list(dict.fromkeys(part for own in inner for part in own))
        if len(read := [part for part in parts if _is(part, "readable")]) < 2:
            return parts
        together = self._term("readable", *(column for part in read for column in part.parts), step="inputs")
        return [together, *(part for part in parts if part not in read)]

    def _term(self, operation: str, *parts: Any, step: str = "") -> Term:
        if (key := (operation, *parts)) not in self._known:
            size = sum(part.size if isinstance(part, Term) else 1 for part in parts)
            self._known[key] = Term(
                operation, parts, size, step or self._step, "are_numbers" * (operation == "readable")
            )
        return self._known[key]


def _is(value: Any, operation: str) -> bool:
    return isinstance(value, Term) and value.operation == operation
