"""The rule as ONNX nodes.

Rows lie along the last axis. Sums run one class at a time, since MatMul may add in any order, and so take
memory only for the rows times the actions.
"""

import itertools
import math
from collections.abc import Mapping
from functools import partial, reduce
from typing import Any

import numpy as np
import onnx

from .._errors import LeastCostError
from .._leastcost import LOWEST_ENTRY, LOWEST_POWER, TIED
from .._types import Labels, Program
from ._graph import DOUBLE, INTEGER, Graph
from ._rule import LARGEST, Rule

_MOST_CLASSES, _MOST_CELLS = 4096, 2**24
# Add would be optimised away for a constant that is 0 in float32, but Sum is not.
_OPERATORS = {"+": "Sum", "*": "Mul", "/": "Div", "min": "Min", "max": "Max"}


class Decision:
    """`action` is each row's position, or -1, and `believed` its probabilities by column, as (k, n).

    `posteriors` are doubles of shape (k, n), and each of `amounts` has shape (1, n).
    """

    def __init__(
        self, graph: Graph, rule: Rule, posteriors: str, amounts: Mapping[str, str], tied: float = TIED
    ) -> None:
        table = rule.table
        if (
            len(table.classes) > _MOST_CLASSES
            or table.constant.size * (1 + len(table.variables)) > _MOST_CELLS
        ):
            raise LeastCostError(
                f"this policy is too large for ONNX, where the limits are {_MOST_CLASSES:,} classes, and "
                f"{_MOST_CELLS:,} cells for the costs and all their amounts. Decide it with Policy."
            )
        self._graph, self._add, self._rule, self._checks = graph, graph.add, rule, list[str]()
        given = [self._within(amounts[name], -LARGEST * table.is_signed(name)) for name in table.amounts]
        self._variables = [self._worked_out(program, given) for program in table.prepared.programs()]
        self._factors = list(table.factors())
        self.believed = self._probabilities(posteriors)
        expected = reduce(
            lambda a, b: self._add("Sum", a, b), filter(None, map(self._term, range(len(table.classes))))
        )
        if rule.may_overflow:
            self._require_all(self._add("LessOrEqual", expected, LARGEST))
        valid = reduce(lambda a, b: self._add("And", a, b), self._checks)
        fallback = rule.settings.fallback_action
        chosen = self._add("Where", valid, self._choice(expected, tied), -1 if fallback is None else fallback)
        self.action = self._add("Reshape", chosen, [-1])

    def _within(self, value: str, lowest: float = -LARGEST) -> str:
        self._checks += [self._add("GreaterOrEqual", value, lowest), self._add("LessOrEqual", value, LARGEST)]
        return value

    def _require_all(self, holds: str) -> None:
        """For every class or action. NaN is not left to a reduction, which runtimes treat differently."""
        least = self._graph.over_rows("ReduceMin", self._add("Cast", holds, to=onnx.TensorProto.FLOAT))
        self._checks.append(self._add("Cast", least, to=onnx.TensorProto.BOOL))

    def _step(self, operation: str, left: str | float, right: str | float) -> str:
        """The optimiser drops or merges a scalar factor that is 1 in float32, so that is negated twice."""
        if operation in "*/" and any(isinstance(one, float) and abs(one - 1) < 1e-6 for one in (left, right)):
            flipped = (-one if isinstance(one, float) else one for one in (left, right))
            return self._add("Neg", self._add(_OPERATORS[operation], *flipped))
        return self._add(_OPERATORS[operation], left, right)

    def _worked_out(self, program: Program, amounts: list[str]) -> str | float:
        if not isinstance(program, tuple):
            return amounts[program] if isinstance(program, int) else program
        value, steps = self._worked_out(program[0], amounts), program[1]
        for operation, operand in steps:
            value = self._step(operation, value, self._worked_out(operand, amounts))
            value = self._within(value) if operation in "+*/" else value
        return value

    def _total(self, by_column: str) -> str:
        in_class_order = self._add(
            "Gather", by_column, [at for _, at in sorted(self._rule.column_of.items())]
        )
        return self._add("Gather", self._add("CumSum", in_class_order, 0), [-1])

    def _probabilities(self, p: str) -> str:
        rule, settings, add = self._rule, self._rule.settings, self._add
        if not settings.logits:
            self._require_all(add("GreaterOrEqual", p, LOWEST_ENTRY))
            total = self._total(p := add("Max", p, 0.0))
            self._checks += [
                add("Greater", total, 0.0),
                add("LessOrEqual", add("Abs", add("Sum", total, -1.0)), rule.slack),
            ]
        if not rule.has_softmax:
            return p
        z = p if settings.logits else add("Log", p)
        z = z if settings.temperature == 1 else self._step("/", z, settings.temperature)
        z = add("Sum", z, [[rule.bias[at]] for at in settings.column_classes])
        self._require_all(add("LessOrEqual", z, LARGEST))
        power = add("Sub", z, self._within(self._graph.over_rows("ReduceMax", z)))
        weights = add("Where", add("GreaterOrEqual", power, LOWEST_POWER), add("Exp", power), 0.0)
        return add("Div", weights, self._total(weights))

    def _cells(self, column: int) -> Any:
        """Each action's cost on one class: a constant of shape (m, 1), or a value of shape (m, n)."""
        cells: Any = self._rule.table.constant[:, [column]]
        for variable, factors in zip(self._variables, self._factors, strict=True):
            if factors[:, column].any():
                cells = self._add("Sum", cells, self._add("Mul", variable, factors[:, [column]]))
        return cells

    def _term(self, column: int) -> str | None:
        cells, at = self._cells(column), self._rule.column_of.get(column)
        if not isinstance(cells, str):
            return (
                None
                if at is None
                else self._add("Mul", self._add("Gather", self.believed, [at]), cells - cells.min())
            )
        regrets = self._add("Sub", cells, self._graph.over_rows("ReduceMin", cells))
        return self._add("Mul", 0.0 if at is None else self._add("Gather", self.believed, [at]), regrets)

    def _choice(self, expected: str, margin: float) -> str:
        rule, add, least = self._rule, self._add, partial(self._graph.over_rows, "ReduceMin")
        tied = add("LessOrEqual", expected, self._step("*", least(expected), margin))
        if rule.tie_class is not None:
            costs = add("Where", tied, self._cells(rule.tie_class), math.inf)
            tied = add("LessOrEqual", costs, least(costs))
        ranks = np.argsort(rule.order).astype(np.float32)[:, np.newaxis]
        first = add("Cast", least(add("Where", tied, ranks, ranks.max())), to=INTEGER)
        return add("Gather", rule.order, first)


def labelled(graph: Graph, labels: Labels, action: str) -> tuple[str, int, list[Any]]:
    """The output of labels. The position -1 gives a value that is none of them."""
    if isinstance(labels[0], float):
        return graph.add("Gather", [*labels, math.nan], action), DOUBLE, [None]
    if isinstance(labels[0], str):
        free = next(text for length in itertools.count() if (text := "?" * length) not in labels)
        return graph.add("Gather", np.array([*labels, free], object), action), onnx.TensorProto.STRING, [None]
    if not all(-(2**63) <= int(label) < 2**63 for label in labels):
        raise LeastCostError("an action's label is beyond 64 bits; write the labels as text.")
    unused = next(number for number in itertools.count(-1, -1) if number not in labels)
    return graph.add("Gather", np.array([*labels, unused], np.int64), action), INTEGER, [None]
