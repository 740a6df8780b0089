"""The rule, step by step, for the writers of SQL, ONNX and torch. A policy's new field is added here alone.

A node has a value for each row, or a *stack* of them: one for each class, action or piece of a curve.
Numbers, and arrays as constant stacks, may stand among its parts. Every step must be harmless on a bad row.

- "posteriors" and "amount" are the inputs, and "readable" says that one of those was no text.
- "+", "-", "*", "/", "min", "max", "<", "<=", "==", "and" and "or" join their parts in order, entry by entry;
  so do "abs", "exp", "ln", "not", "where" and "bounded", which holds below infinity.
- "stack" makes a stack and "take" picks from one. "least", "greatest", "total" and "all" reduce one.
- "weigh" sums probabilities times costs in class order: a table's columns, or stacks that stand in for some.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._costs.table import Table
from .._decide.policy import Policy, check_policy
from .._decide.settings import Settings
from .._errors import LeastCostError, listed
from .._leastcost import LOWEST_ENTRY, LOWEST_POWER, SUM_SLACK, TIED, Formula, Variable
from .._types import Labels

# These stand for minus infinity among scores and infinity among costs, which SQL cannot write.
_NEVER, _FORBIDDEN = -1e290, 1e308
# Biases within this of each other are applied as factors, with no logarithm.
_MILD_BIAS = 20.0
# Up to so many actions are compared in pairs, which saves a query two steps.
_FEW_ACTIONS = 4


@dataclass(eq=False)
class Node:
    """`step` and `name` are for people. A stack's name has a `{}` for each of its `labels`."""

    operation: str
    parts: tuple[Any, ...]
    step: str
    name: str = ""
    labels: Sequence[object] = ()


def settings_to_export(policy: Policy) -> Settings:
    check_policy(policy)
    return policy._settings


def exported_labels(actions: Labels) -> Labels:
    """A column has one type, so labels of several become text."""
    labels = tuple(map(str, actions)) if len(set(map(type, actions))) > 1 else actions
    if len(set(labels)) < len(labels):
        raise LeastCostError(f"two of the actions {listed(actions)} are the same as text; rename one.")
    return labels


class Steps:
    """A row that is `valid` gets the first action in `order` that `wins`.

    If `is_single`, the posteriors are the positive class's alone. Scores under `tiny` in size count as 0.
    """

    def __init__(
        self, settings: Settings, *, is_single: bool = False, margin: float = TIED, tiny: float = 0.0
    ) -> None:
        self.settings, self.nodes, self._tiny, self._step = settings, list[Node](), tiny, "inputs"
        self._checks, self._known = list[Any](), dict[Variable, tuple[Any, Any]]()
        # The classes that have a column, in order.
        self._classes = sorted(settings.column_classes)
        self._labels = [settings.table.classes[at] for at in self._classes]
        self.order, tie_class = settings.checked.tie_order()
        self._weights = self._read(is_single)
        self._step = "formulas"
        self._checks += [self._variable(one)[1] for one in settings.variables]
        cells, actions = self._cells(settings.priced), settings.table.actions
        self._step = "costs"
        least: dict[int, Any] = {
            at: self._add("least", one, name=f"least_on_{settings.table.classes[at]}")
            for at, one in cells.items()
        }
        least |= self._least_cells(settings.priced)
        regrets = {at: self._add("-", one, least[at]) for at, one in cells.items()}
        self._step = "expected"
        constant = settings.priced.constant
        expected = self._weigh(self._weights, constant - constant.min(axis=0), regrets, "regret_{}")
        if cells or settings.tolerance > 1e6:
            self._checks.append(self._add("all", self._add("bounded", expected)))
        expected = self._allowed(expected, _FORBIDDEN)
        self._step = "ranked"
        on_tie = None if tie_class is None else cells.get(tie_class, constant[:, tie_class])
        rank = self._rank_in_pairs if len(actions) <= _FEW_ACTIONS else self._rank
        self.wins, self.valid = rank(expected, margin, on_tie), self._add("and", *self._checks)

    def _limit(self, expected: Node, margin: float) -> Node:
        return self._add("*", self._add("least", expected), margin, name="tied_up_to")

    def _rank(self, expected: Node, margin: float, on_tie: Any) -> Node:
        """Whether each action is among the least, and of those among the least in `on_tie`."""
        add, actions = self._add, self.settings.table.actions
        tied = add("<=", expected, self._limit(expected, margin))
        if on_tie is None:
            return tied
        own = add("where", tied, on_tie, _FORBIDDEN, name="tie_{}", labels=actions)
        return add("<=", own, add("least", own, name="least_tie"))

    def _rank_in_pairs(self, expected: Node, margin: float, on_tie: Any) -> Node:
        """The same first winner in fewer steps: an action is asked only when all before it have lost."""
        add, wins = self._add, dict[int, Any]({self.order[-1]: True})
        tied = add("<=", expected, self._limit(expected, margin))
        for place, at in enumerate(self.order[:-1], 1):
            later = self.order[place:]
            if on_tie is None:
                wins[at] = add(
                    "<=", add("take", expected, at), self._limit(add("take", expected, later), margin)
                )
            else:
                yields = add("or", add("not", tied), add("<=", add("take", on_tie, at), on_tie))
                wins[at] = add("and", add("take", tied, at), add("all", add("take", yields, later)))
        return add("stack", *(wins[at] for at in sorted(wins)))

    def _add(self, operation: str, *parts: Any, name: str = "", labels: Sequence[object] = ()) -> Node:
        self.nodes.append(node := Node(operation, parts, self._step, name, labels))
        return node

    def needed_for(self, *results: Node) -> list[Node]:
        """Each comes after its parts."""
        needed = set(results)
        for node in reversed(self.nodes):
            if node in needed:
                needed.update(part for part in node.parts if isinstance(part, Node))
        return [node for node in self.nodes if node in needed]

    @cached_property
    def position(self) -> Node:
        """Each row's action as a float: for a bad row the fallback's, or -1."""
        add, count, fallback = self._add, len(self.order), self.settings.fallback_action
        ranks = np.argsort(self.order).astype(np.float64)
        is_first = add("==", add("least", add("where", self.wins, ranks, float(count))), ranks)
        first = add("greatest", add("where", is_first, np.arange(count, dtype=np.float64), -1.0))
        return add("where", self.valid, first, -1.0 if fallback is None else float(fallback))

    @cached_property
    def _probabilities(self) -> Node:
        is_scaled = self.settings.checked.has_softmax
        return (
            self._add("/", self._weights, self._add("total", self._weights)) if is_scaled else self._weights
        )

    @cached_property
    def believed(self) -> Node:
        """The probabilities, by column."""
        return self._add(
            "take", self._probabilities, list(map(self._classes.index, self.settings.column_classes))
        )

    @cached_property
    def money(self) -> Node:
        """As `Policy.expected_costs`, with NaN for a bad row."""
        table = self.settings.table
        costs = self._weigh(self._probabilities, table.constant, self._cells(table), "cost_{}")
        return self._add("where", self.valid, self._allowed(costs, math.inf), math.nan)

    def _read(self, is_single: bool) -> Node:
        """For `_classes`, numbers in proportion to their probabilities."""
        settings, add = self.settings, self._add
        kind = "logit_{}" if settings.logits else "given_{}"
        given = add(
            "posteriors", name=kind, labels=[settings.costs.positive] if is_single else settings.labels
        )
        self._checks.append(add("all", add("readable", given)))
        if is_single:
            own = add("take", given, 0)
            other = 0.0 if settings.logits else add("-", 1.0, own)
            given = add("stack", *[other, own][:: 1 if settings.checked.single_column else -1])
        given = add("take", given, list(map(settings.column_classes.index, self._classes)))
        self._step = "scores"
        if settings.logits:
            self._checks += [add("all", add("bounded", given)), add("<", _NEVER, add("greatest", given))]
            given = add("where", add("<", add("abs", given), self._tiny), 0.0, given) if self._tiny else given
            return self._softmax(add("max", given, _NEVER, name="score_{}", labels=self._labels))
        p = add("where", add("<", given, self._tiny), 0.0, given, name="p_{}", labels=self._labels)
        total, slack = add("total", p, name="p_total"), settings.tolerance + SUM_SLACK
        is_near = (
            add("<=", add("abs", add("-", total, 1.0)), slack) if slack < math.inf else add("bounded", total)
        )
        self._checks += [
            add("all", add("<=", LOWEST_ENTRY, given)),
            is_near,
            *[add("<", 0.0, total)] * (slack >= 1),
        ]
        if not settings.checked.has_softmax:
            return p
        if settings.floor:
            p = add("max", p, add("*", total, settings.floor), name="raised_{}", labels=self._labels)
        if not settings.curve and settings.temperature == 1 and np.ptp(self._bias.clip(_NEVER)) < _MILD_BIAS:
            return add("*", p, np.exp(self._bias - self._bias.max()), name="weight_{}", labels=self._labels)
        p = p if settings.floor else given  # The same logarithms, a step sooner.
        logs = add("where", add("<", self._tiny, p), add("ln", p), _NEVER, name="log_{}", labels=self._labels)
        return self._softmax(logs)

    @cached_property
    def _bias(self) -> Any:
        return np.take(self.settings.class_bias or [0.0] * len(self.settings.table.classes), self._classes)

    def _powers(self, z: Node, name: str) -> tuple[Node, Node]:
        """The greatest score, and the exponential of each less that."""
        add, lowest = self._add, math.log(self._tiny) if self._tiny else LOWEST_POWER
        top, is_pair = add("greatest", z, name=f"top_{name}"), len(self._classes) == 2
        gap = add("-", z, add("take", z, [1, 0]) if is_pair else top, name="gap_{}", labels=self._labels)
        power = add("where", add("<=", lowest, gap), add("exp", gap), 0.0)
        # Of two, only the lesser needs an exponential.
        power = add("where", add("<", gap, 0.0), power, 1.0) if is_pair else power
        power.name, power.labels = name + "_{}", self._labels
        return top, power

    def _softmax(self, z: Node) -> Node:
        settings, add = self.settings, self._add
        self._step = "calibrated"
        if settings.curve:
            upper, (xs, ys) = (
                int(settings.table.classes[0] != settings.table.positive),
                np.transpose(settings.curve),
            )
            odds = add("-", add("take", z, upper), add("take", z, 1 - upper), name="log_odds")
            within = add("-", add("min", add("max", odds, xs[:-1]), xs[1:]), xs[:-1])
            bent = add(
                "+", add("total", add("*", within, np.diff(ys) / np.diff(xs))), float(ys[0]), name="curve"
            )
            z = add("*", bent, np.eye(2)[upper])
        elif settings.floor and settings.logits:
            top, powers = self._powers(z, "odds")
            lowest = add("+", add("ln", add("total", powers)), math.log(settings.floor), name="z_floor")
            z = add("max", add("-", z, top), lowest)
        if (is_out := self._bias == -math.inf).any():
            z = add("where", is_out, _NEVER, z)
            self._checks.append(add("<", _NEVER, add("greatest", z)))
        z = add("/", z, settings.temperature) if settings.temperature != 1 else z
        z = add("+", z, np.where(is_out, 0.0, self._bias), name="z_{}", labels=self._labels)
        self._step = "weights"
        top, powers = self._powers(z, "weight")
        self._checks += [add("bounded", top)] * (settings.logits and settings.temperature < 1)
        return powers

    def _variable(self, variable: Variable) -> tuple[Any, Any]:
        """Its value, which is true or false for a comparison, and whether that is sound."""
        if variable not in self._known:
            self._known[variable] = (
                self._column(variable) if variable.step is None else self._worked_out(*variable.step)
            )
            self._known[variable][0].name = f"amount_{variable.name}"
        return self._known[variable]

    def _column(self, variable: Variable) -> tuple[Node, Node]:
        add, value = self._add, self._add("amount", variable.name)
        value.step = "inputs"
        checks = (
            [add("bounded", add("abs", value))]
            if variable.signed
            else [add("<=", 0.0, value), add("bounded", value)]
        )
        return value, add("and", add("readable", value), *checks)

    def _number(self, variable: Variable) -> Any:
        value = self._variable(variable)[0]
        return self._add("where", value, 1.0, 0.0) if _is_truth(value) else value

    def _sum(self, formula: Formula) -> tuple[Any, list[Any]]:
        parts = [
            self._number(one) if by == 1 else self._add("*", self._number(one), by)
            for one, by in formula.terms
        ]
        parts = [formula.constant] * (bool(formula.constant) or not parts) + parts
        value, checks = (
            parts[0] if len(parts) == 1 else self._add("+", *parts),
            [self._variable(one)[1] for one, _ in formula.terms],
        )
        may_overflow = len(parts) > 1 or any(abs(by) > 1 for _, by in formula.terms)
        return value, checks + [self._add("bounded", self._add("abs", value))] * may_overflow

    def _truth(self, condition: Formula) -> Node:
        value = self._variable(condition.terms[0][0])[0]
        return value if _is_truth(value) else self._add("<", 0.0, value)

    def _worked_out(self, sign: str, formulas: list[Formula]) -> tuple[Node, Node]:
        add, (values, checks) = self._add, zip(*map(self._sum, formulas), strict=True)
        if sign == "where":
            holds = self._truth(formulas[0])
            branches = add("and", holds, *checks[1]), add("and", add("not", holds), *checks[2])
            return add("where", holds, *values[1:]), add("and", *checks[0], add("or", *branches))
        if sign in ("and", "or", "not"):
            value = add(sign, *map(self._truth, formulas))
        elif sign in (">", ">="):
            value = add(sign.replace(">", "<"), *values[::-1])
        else:
            value = add("not", add("==", *values)) if sign == "!=" else add(sign, *values)
        finite = [add("bounded", add("abs", value))] if sign in ("*", "/") else []
        return value, add("and", *(one for own in checks for one in own), *finite)

    def _cells(self, table: Table) -> dict[int, Node]:
        """For each class that has terms, each action's cost."""
        terms: dict[int, list[Node]] = {}
        self._step = "costs"
        for column, variable, factors in table.runs():
            terms.setdefault(column, []).append(self._add("*", self._number(variable), factors))
        return {
            at: self._add(
                "+",
                table.constant[:, at],
                *own,
                name=f"cost_{{}}_on_{table.classes[at]}",
                labels=table.actions,
            )
            for at, own in terms.items()
        }

    @staticmethod
    def _least_cells(table: Table) -> dict[int, float]:
        """For each class whose least cost no amount can change, that cost."""
        has_terms, may_fall = np.zeros(table.constant.shape, bool), set[int]()
        for column, variable, factors in table.runs():
            has_terms[:, column] |= factors != 0
            may_fall |= {column} if variable.signed or factors.min() < 0 else set()
        least = table.constant.min(axis=0)
        is_fixed = ((table.constant == least) & ~has_terms).any(axis=0)
        return {at: float(least[at]) for at in np.flatnonzero(is_fixed).tolist() if at not in may_fall}

    def _weigh(self, p: Node, table: Any, varying: dict[int, Node], name: str) -> Node:
        places = [place for place, at in enumerate(self._classes) if at in varying]
        parts = (varying[self._classes[place]] for place in places)
        return self._add(
            "weigh", p, table[:, self._classes], places, *parts, name=name, labels=self.settings.table.actions
        )

    def _allowed(self, costs: Node, forbidden: float) -> Node:
        conditions, count = self.settings.steering.conditions, len(self.order)
        if len(conditions) == count:
            self._checks.append(self._add("or", *(self._truth(condition) for _, condition in conditions)))
        if not conditions:
            return costs
        places = np.full(count, len(conditions))
        places[[action for action, _ in conditions]] = range(len(conditions))
        holds = self._add("stack", *(self._truth(condition) for _, condition in conditions), True)
        is_allowed = self._add("take", holds, places.tolist())
        return self._add(
            "where", is_allowed, costs, forbidden, name="allowed_{}", labels=self.settings.table.actions
        )


def _is_truth(node: Node) -> bool:
    return node.operation in ("<", "<=", "==", "and", "or", "not")


def check_size(settings: Settings, target: str, most_classes: int, most_cells: int) -> None:
    """Before any step is made. A class's cells count once, and once more for each amount in them."""
    table = settings.priced
    runs = len(table.classes) + sum(1 for _ in table.runs())
    if len(table.classes) > most_classes or len(table.actions) * runs > most_cells:
        raise LeastCostError(
            f"this policy is too large for {target}, where the limits are {most_classes:,} classes and "
            f"{most_cells:,} cells, with those of a class counted again for each amount in them. Decide it "
            "with Policy, leastcost.polars or leastcost.dask."
        )
