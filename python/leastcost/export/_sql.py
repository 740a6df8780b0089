"""The rule as one SQL expression.

Three nested CASEs check the inputs, check what is worked out from them, and decide. An engine may evaluate
the parts of an AND in any order, but those of a CASE in turn. A NULL fails a check as NaN does.
PostgreSQL raises an error where a product or a ratio rounds to 0, so tiny scores are guarded there.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from .._errors import LeastCostError, listed
from .._leastcost import LOWEST_ENTRY, LOWEST_POWER, TIED
from .._types import Program
from ._rule import LARGEST, Rule
from ._sql_text import Term, Value, Writer, chained

_MOST_ACTIONS, _MOST_CLASSES, _MOST_VALUES = 32, 100, 50_000


def expression(rule: Rule, columns: Any, dialect: str) -> str:
    names, name = rule.settings.listed_columns([columns] if isinstance(columns, str) else columns, str)
    if not all(isinstance(name, str) and name for name in names):
        raise TypeError(f"columns must be names, as text, not {listed(names)}.")
    settings, actions, classes = rule.settings, len(rule.table.actions), len(rule.table.classes)
    is_single = len(names) == 1 and len(settings.labels) == 2
    if not (is_single or len(set(names)) == len(names) == len(settings.labels)):
        raise LeastCostError(
            f"columns is {listed(names)}; name another one for each of {listed(settings.labels)}, in that "
            f"order."
        )
    read = {*names, *rule.table.amounts}
    if len({name.lower() for name in read}) < len(read):
        raise LeastCostError(
            f"two of the columns {listed(sorted(read))} differ only by case, which most engines ignore. "
            "Rename one."
        )
    if is_single:
        settings.check_single_column(name)
    writer = Writer(dialect)
    if actions <= _MOST_ACTIONS and classes <= _MOST_CLASSES:
        decision = _Builder(rule, writer).decision(names)
        if decision.size <= _MOST_VALUES:
            return writer.text(decision)
    raise LeastCostError(
        f"this policy, of {actions:,} actions and {classes:,} classes, is too large for one SQL expression. "
        f"The limits are {_MOST_ACTIONS} actions, {_MOST_CLASSES} classes and {_MOST_VALUES:,} values in the "
        "text, which amounts and a softmax multiply. Use to_onnx, or leastcost.polars or leastcost.dask."
    )


def _times(value: Value, factor: float) -> Value:
    return value if factor == 1 else chained("*", value, factor)


class _Builder:
    def __init__(self, rule: Rule, writer: Writer) -> None:
        self.rule, self.writer = rule, writer
        self.of_inputs: list[Value] = []
        self.of_results: list[Value] = []

    def decision(self, names: list[str]) -> Term:
        rule, table = self.rule, self.rule.table
        amounts = [self._column(name, -LARGEST * table.is_signed(name), LARGEST) for name in table.amounts]
        variables = [self._worked_out(program, amounts) for program in table.prepared.programs()]
        p = self._probabilities(names)
        cells = self._cells(dict(zip(table.variables, variables, strict=True)))
        expected = self._expected(p, cells)
        if rule.may_overflow:
            self.of_results += [Term("<=", one, LARGEST) for one in expected if isinstance(one, Term)]
        fallback = rule.settings.fallback_action
        found, bad = self._choice(expected, cells), None if fallback is None else self._label(fallback)
        for checks in filter(None, (self.of_results, self.of_inputs)):
            found = Term("case", chained("and", *checks), found, bad)
        return found

    def _label(self, action: int) -> Term:
        return Term("label", self.rule.labels[action])

    def _column(self, name: str, lowest: float | None, highest: float) -> Value:
        value = Term("double", column := Term("column", name))
        if self.writer.is_sqlite:  # It would cast a blank or a word to 0. They sort above every number.
            self.of_inputs.append(Term("<=", column, Term("double", highest)))
        self.of_inputs.append(
            Term("<=", value, highest) if lowest is None else Term("between", value, lowest + 0.0, highest)
        )
        return value

    def _worked_out(self, program: Program, amounts: Sequence[Value]) -> Value:
        if not isinstance(program, tuple):
            return amounts[program] if isinstance(program, int) else program
        value, steps = self._worked_out(program[0], amounts), program[1]
        for (operation, inner), (following, _) in itertools.pairwise([*steps, ("end", 0.0)]):
            operand = self._worked_out(inner, amounts)
            if operation == "/" and isinstance(operand, Term):
                operand = Term("nullif", operand, 0.0)
            value = chained(operation, value, operand)
            # Further arithmetic would keep what is not finite, but a minimum or a divisor could hide it.
            if operation in "+*/" and following not in "+*/":
                self.of_results.append(Term("<=", Term("abs", value), LARGEST))
        return value

    def _probabilities(self, names: list[str]) -> dict[int, Value]:
        """By class, for those that can have any. After a softmax they are in proportion only."""
        rule, settings = self.rule, self.rule.settings
        lowest, highest = (
            (None, LARGEST) if settings.logits else (LOWEST_ENTRY, min(2 + 2 * rule.slack, LARGEST))
        )
        is_single = len(names) < len(settings.labels)
        given = [self._column(name, lowest, highest) for name in names]
        if is_single:
            given.insert(
                1 - settings.checked.single_column,
                other := 0.0 if settings.logits else Term("-", 1.0, *given),
            )
            self.of_results += [] if settings.logits else [Term("<=", LOWEST_ENTRY, other)]
        p = {at: given[column] for at, column in sorted(rule.column_of.items())}
        if not settings.logits:
            p = {at: Term("max", value, 0.0) for at, value in p.items()}
            total = chained("+", *p.values())
            self.of_results += [
                Term("<", 0.0, total),
                Term("<=", Term("abs", Term("-", total, 1.0)), rule.slack),
            ]
        return self._softmax(p) if rule.has_softmax else p

    def _softmax(self, given: dict[int, Value]) -> dict[int, Value]:
        settings, z = self.rule.settings, dict[int, Value]()
        for at, value in given.items():
            scaled = value if settings.logits else Term("ln", value)
            if settings.temperature != 1 and isinstance(scaled, Term):
                if self.writer.is_postgres and settings.logits and settings.temperature > 1:
                    scaled = Term("case", Term("<", Term("abs", scaled), 1e-200), 0.0, scaled)
                scaled = Term("/", scaled, settings.temperature)
            if (bias := self.rule.bias[at]) != -math.inf:
                scaled = chained("+", scaled, bias) if bias else scaled
                z[at] = scaled if settings.logits else Term("case", Term("<", 0.0, value), scaled, -LARGEST)
            elif settings.logits and settings.temperature < 1:
                self.of_results.append(Term("<=", scaled, LARGEST))
        top = chained("max", *z.values())
        self.of_results.append(
            Term("between", top, -LARGEST, LARGEST) if settings.logits else Term("<", -LARGEST, top)
        )
        powers = {at: Term("-", value, top) for at, value in z.items()}
        return {
            at: Term("case", Term("<=", LOWEST_POWER, power), Term("exp", power), 0.0)
            for at, power in powers.items()
        }

    def _cells(self, variables: dict[Any, Value]) -> list[list[Value]]:
        """By class, and then by action."""

        def cell(action: int, column: int) -> Value:
            formula = self.rule.table.cell(action, column)
            constant, terms = formula.constant, formula.terms
            parts = [_times(variables[variable], factor) for variable, factor in terms]
            return chained("+", *([constant] if constant or not parts else []), *parts)

        table = self.rule.table
        return [
            [cell(action, at) for action in range(len(table.actions))] for at in range(len(table.classes))
        ]

    def _expected(self, p: dict[int, Value], cells: list[list[Value]]) -> list[Value]:
        terms: list[list[Value]] = [[] for _ in cells[0]]
        for at, column in enumerate(cells):
            fixed = [cell for cell in column if isinstance(cell, float)]
            least = chained(
                "min", *[min(fixed)] if fixed else [], *(c for c in column if isinstance(c, Term))
            )
            for own, cell in zip(terms, column, strict=True):
                if isinstance(cell, float) and isinstance(least, float):
                    own += [self._product(p[at], cell - least)] if cell > least and at in p else []
                else:
                    own.append(self._product(p.get(at, 0.0), Term("-", cell, least)))
        return [chained("+", *own or [0.0]) for own in terms]

    def _product(self, p: Value, regret: Value) -> Value:
        if isinstance(regret, float) and (regret >= 1 or not self.writer.is_postgres):
            return _times(p, regret)
        if not self.writer.is_postgres:
            return Term("*", p, regret)
        scaled = Term("*", Term("min", p, 1.0), 2.0**1000, Term("min", regret, 1.0))
        return Term("case", Term("<=", scaled, 2.0**-75), 0.0, Term("*", p, regret))

    def _choice(self, expected: list[Value], cells: list[list[Value]]) -> Term:
        order, pairs = self.rule.order, list[Value]()
        if self.rule.tie_class is None:
            # An action that has failed is not the least, so the later ones alone are compared.
            for place, action in enumerate(order[:-1], 1):
                limit = Term("*", chained("min", *(expected[other] for other in order[place:])), TIED)
                pairs += [Term("<=", expected[action], limit), self._label(action)]
            return Term("case", *pairs, self._label(order[-1]))
        limit, costs = Term("*", Term("min", *expected), TIED), cells[self.rule.tie_class]
        keys = [Term("case", Term("<=", expected[at], limit), costs[at], LARGEST) for at in order]
        for action, key in zip(order[:-1], keys, strict=False):
            pairs += [key, self._label(action)]
        return Term("match", Term("min", *keys), *pairs, self._label(order[-1]))
