"""The rule as SQL: a query in named steps, or the same steps written into one expression."""

import itertools
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from .._decide.settings import Settings
from .._errors import LeastCostError, listed
from .._inputs.names import owner
from ._dialects import Dialect, dialect_named
from ._steps import Steps, check_size, exported_labels
from ._terms import Term, Terms

# Engines take about 127 arguments in a call, 1,000 nested operations, and 1,000 columns in a step.
_MOST_LABELS, _MOST_CELLS, _MOST_PARTS, _MOST_COLUMNS = 100, 20_000, 400, 900
# Up to so many values, writing the steps out again costs a planner less than keeping them apart.
_FEW_VALUES = 100
# With more parts than this, a query is long.
_MANY_PARTS = 2000
# A term gets a name if that saves more values than this.
_WORTH_A_NAME = 4
_LARGEST = repr(sys.float_info.max)
_SIGNS = {"or": ("OR", 0), "and": ("AND", 1), "<": ("<", 3), "<=": ("<=", 3), "==": ("=", 3)}
_SIGNS |= {"+": ("+", 4), "-": ("-", 4), "*": ("*", 5), "/": ("/", 5)}


def query(settings: Settings, columns: Any, source: Any, keep: Any, dialect: str, amounts: Any) -> str:
    sql = _Sql(settings, columns, dialect_named(dialect), amounts)
    kept = [_parts(one, "each of keep") for one in ([keep] if isinstance(keep, str) else keep or [])]
    if ("*",) in kept:
        raise LeastCostError(
            "keep takes the columns' names, and '*' is none. List them, or keep a key and join."
        )
    _check_distinct([*(parts[-1] for parts in kept), "action"], "the query's columns")
    steps = sql.staged(sql.quoted(_parts(source, "source")), kept, _parts(source, "source")[-1])
    named = ",\n".join(f"{name} AS (\n{text}\n)" for name, text in steps[:-1])
    text = f"WITH {named}\n{steps[-1][1]}"
    if len(text) > sql.dialect.most_characters:
        raise LeastCostError(
            f"the query would pass the limit of {sql.dialect.most_characters:,} characters in {dialect}. "
            "Use to_onnx."
        )
    return text


def expression(settings: Settings, columns: Any, dialect: str, amounts: Any) -> str:
    sql = _Sql(settings, columns, dialect_named(dialect), amounts)
    if sql.size <= sql.dialect.most_values and len(text := sql.decision({})) < sql.dialect.most_characters:
        return text
    if not sql.dialect.nests:
        raise LeastCostError(
            f"as one expression this policy has {sql.size:,} values, and is so long that {dialect} would "
            "fail or stall. Use to_query, which names each step once."
        )
    (name, text), *later = sql.staged("", [], "")
    for following, own in later:
        head, _, tail = own.rpartition(f"FROM {name}")
        name, text = following, f"{head}FROM ({text}) {name}{tail}"
    return f"({text})"


def _parts(name: Any, what: str) -> tuple[str, ...]:
    parts = name if isinstance(name, tuple) else (name,)
    if not parts or not all(isinstance(part, str) and part for part in parts):
        raise TypeError(f"{what} must be a name, as text, or a tuple for a qualified one; not {name!r:.200}.")
    return parts


def _check_distinct(names: list[Any], what: str) -> None:
    if len({str(name).lower() for name in names}) < len(names):
        raise LeastCostError(
            f"two of {what} {listed(names)} are the same or differ only by case, which most engines ignore. "
            "Rename one."
        )


class _Sql:
    def __init__(self, settings: Settings, columns: Any, dialect: Dialect, amounts: Any) -> None:
        self.settings, self.dialect, self.labels = settings, dialect, exported_labels(settings.table.actions)
        if isinstance(columns, tuple) and len(columns) == len(settings.labels) == 2:
            if isinstance(columns[0], str) and owner(columns[0], settings.labels) is None:
                raise LeastCostError(
                    f"columns={columns!r} could be two columns or one qualified name. Pass a list: "
                    f"{list(columns)!r} or {[columns]!r}."
                )
        elif isinstance(columns, str) or (
            isinstance(columns, tuple) and len(columns) != len(settings.labels)
        ):
            columns = [columns]
        given, name = settings.listed_columns(columns, lambda one: _parts(one, "each of columns")[-1])
        names = [_parts(one, "each of columns") for one in given]
        if is_single := len(names) == 1 and len(settings.labels) == 2:
            settings.check_single_column(name)
        elif not len(set(names)) == len(names) == len(settings.labels):
            raise LeastCostError(
                f"columns is {listed(given)}; name another one for each of {listed(settings.labels)}, in "
                "that order."
            )
        sources = self._sources({} if amounts is None else amounts)
        _check_distinct(
            [".".join(parts) for parts in dict.fromkeys([*names, *sources.values()])], "the columns"
        )
        self.taken = {parts[-1].lower() for parts in (*names, *sources.values())} | {"action"}
        if len(self.labels) > _MOST_LABELS:
            raise LeastCostError(
                f"this policy is too large for SQL, where the limit is {_MOST_LABELS} actions. Use to_onnx."
            )
        check_size(settings, "SQL", _MOST_LABELS, _MOST_CELLS)
        self.steps = Steps(settings, is_single=is_single, tiny=dialect.tiny)
        self.terms = Terms(
            self.steps,
            list(map(self.quoted, names)),
            {one: self.quoted(parts) for one, parts in sources.items()},
            checks_text=bool(dialect.readable),
        )
        # Columns that are compared with 0 or 1, which may hold booleans.
        compared = (
            term.parts for term in self.terms.all if term.operation == "==" and {0, 1} & {*term.parts}
        )
        self.flags = {part.parts for parts in compared for part in parts if isinstance(part, Term)}
        self.roots = [self.terms.valid, *(self.terms.wins[at] for at in self.steps.order[:-1])]
        self.size = sum(root.size for root in self.roots if isinstance(root, Term))
        if len(sources) > _MOST_LABELS or any(
            len(term.parts) > _MOST_PARTS + 200 * (term.operation == "and") for term in self.terms.all
        ):
            raise LeastCostError(
                f"this policy is too large for SQL, where the limits are {_MOST_LABELS} amounts, and "
                f"{_MOST_PARTS} knots or terms in a sum. Use to_onnx."
            )

    def _sources(self, amounts: Any) -> dict[str, tuple[str, ...]]:
        names = self.settings.amounts
        if not isinstance(amounts, Mapping):
            raise TypeError("amounts must map each amount's name to its column, as in {'loss': 'LOSS_EUR'}.")
        if unknown := [name for name in amounts if name not in names]:
            raise LeastCostError(
                f"amounts has {listed(unknown)}, but the policy reads {listed(names)}. Map an amount's name "
                "to its column."
            )
        return {name: _parts(amounts.get(name, name), "each column in amounts") for name in names}

    def quoted(self, parts: Iterable[str]) -> str:
        return ".".join(map(self.dialect.identifier, parts))

    def _fresh(self, wish: str) -> str:
        """A name that needs no quotes: no reserved word starts as a wish does."""
        stem = "_".join(re.findall("[a-z0-9]+", wish.lower().replace("<", " lt ").replace(">", " gt ")))[:40]
        names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        name = next(name for name in names if name not in self.taken)
        self.taken.add(name)
        return name

    def text(self, term: Any, names: dict[Term, str], rank: int = 0) -> str:
        """In brackets if it binds more loosely than `rank`."""
        dialect = self.dialect
        if not isinstance(term, Term):
            return str(term).upper() if isinstance(term, bool) else dialect.number(term)
        if term in names:
            return names[term]
        operation, parts = term.operation, term.parts
        if operation in _SIGNS:
            sign, own = _SIGNS[operation]
            texts = [self.text(part, names, own + (at > 0 or own == 3)) for at, part in enumerate(parts)]
            if operation == "/" and isinstance(parts[1], Term):
                texts[1] = f"NULLIF({texts[1]}, 0)"
            found = f" {sign} ".join(texts)
        elif operation == "bounded":
            found, own = f"{self.text(parts[0], names, 4)} <= {_LARGEST}", 3
        elif operation == "not":
            found, own = f"NOT {self.text(parts[0], names, 9)}", 2
        elif operation == "readable":
            found, own = " AND ".join(map(dialect.readable.format, parts)), 1
        else:
            return self._call(operation, parts, names)
        return f"({found})" if own < rank else found

    def _call(self, operation: str, parts: tuple[Any, ...], names: dict[Term, str]) -> str:
        dialect = self.dialect
        if operation == "column":
            return (dialect.flag if parts in self.flags and dialect.flag else dialect.cast).format(*parts)
        if operation == "where":
            holds, then, otherwise = (
                self.text(one, names) if isinstance(one, Term) else dialect.number(one, is_alone=True)
                for one in parts
            )
            return f"CASE WHEN {holds} THEN {then} ELSE {otherwise} END"
        form = {
            "min": dialect.least,
            "max": dialect.greatest,
            "abs": "ABS({})",
            "exp": dialect.exp,
            "ln": dialect.ln,
        }
        return form[operation].format(", ".join(self.text(part, names) for part in parts))

    def decision(self, names: dict[Term, str], gap: str = " ") -> str:
        *contenders, last = (self.dialect.label(self.labels[at]) for at in self.steps.order)
        valid, *wins = (self.text(root, names) for root in self.roots)
        valid = self.dialect.eager.format(valid=valid, wins=wins[0])
        fallback = self.settings.fallback_action
        cases = "".join(
            f"{gap}WHEN {holds} THEN {label}" for holds, label in zip(wins, contenders, strict=True)
        )
        bad = self.dialect.label(None if fallback is None else self.labels[fallback])
        return f"CASE WHEN {valid} THEN CASE{cases}{gap}ELSE {last} END{gap}ELSE {bad} END"

    def _levels(self) -> tuple[dict[Term, int], dict[Term, int]]:
        """For each term that gets a name, the step that makes it and the last that reads it."""
        uses, reached = Counter[Any](self.roots), []
        for term in reversed(self.terms.all):
            if uses[term]:
                reached.append(term)
                uses.update(term.parts)
        made, sizes, needs = dict[Term, int](), dict[Term, int](), dict[Term, set[Term]]()

        def named_in(*parts: Any) -> set[Term]:
            terms = (part for part in parts if isinstance(part, Term))
            return {one for term in terms for one in ({term} if term in made else needs[term])}

        def earliest(*parts: Any) -> int:
            return 1 + max(map(made.__getitem__, named_in(*parts)), default=0)

        for term in reversed(reached):
            inner = [part for part in term.parts if isinstance(part, Term)]
            needs[term] = named_in(*inner)
            sizes[term] = len(term.parts) + sum(sizes[part] - 1 for part in inner if part not in made)
            is_own = term.name.startswith("regret_") and sizes[term] >= _WORTH_A_NAME
            is_worth = sizes[term] > 2 and sizes[term] * (uses[term] - 1) > _WORTH_A_NAME
            is_worth &= bool(term.name) or term.step != "ranked"  # CASE seldom reaches most comparisons.
            if term.operation in ("column", "readable") or is_own or is_worth:
                made[term] = earliest(*inner)

        # Each check moves to the first step that could make it, so that its inputs are not carried on.
        valid, end, checks = self.roots[0], 1 + max(made.values()), defaultdict[int, list[Term]](list)
        for check in valid.parts if valid.operation == "and" else [valid]:
            checks[earliest(check)].append(check)
        so_far: list[Term] = []
        for level in sorted({*checks, end}):
            term = Term("and", (*so_far, *checks[level]), 0, "checks", "is_valid")
            needs[term], so_far, self.roots[0] = named_in(*term.parts), [term], term
            made |= {term: level} if level < end else {}

        last = dict.fromkeys(made, 0) | dict.fromkeys(named_in(*self.roots), end)
        for term, level in made.items():
            last.update({one: max(last[one], level) for one in needs[term]})
        return made, last

    def staged(self, source: str, kept: list[tuple[str, ...]], table: str) -> list[tuple[str, str]]:
        """Each step's name and its SELECT. The last gives the action."""
        self.taken |= {parts[-1].lower() for parts in kept} | {table.lower()}
        (made, last), names, steps = self._levels(), dict[Term, str](), []
        passed = [self.dialect.identifier(parts[-1]) for parts in kept]
        lines, fence = list(map(self.quoted, kept)), self.dialect.fence * (self.size > _FEW_VALUES)
        apart = self.dialect.apart if sum(len(term.parts) for term in self.terms.all) > _MANY_PARTS else "{}"
        for level in range(1, max(made.values()) + 1):
            own = [term for term, at in made.items() if at == level]
            carried = [
                *(lines if level == 1 else passed),
                *(name for term, name in names.items() if last[term] > level),
            ]
            if len(carried) + len(own) > _MOST_COLUMNS:
                raise LeastCostError(
                    f"a step of this query would have over {_MOST_COLUMNS} columns. Use to_onnx."
                )
            fresh = {term: self._fresh(term.name or term.step) for term in own}
            values = [self.text(term, names) for term in own]
            values[-1] = apart.format(values[-1])
            texts = [", ".join(carried)] * bool(carried) + list(
                map("{} AS {}".format, values, fresh.values())
            )
            origin = f"\n  FROM {source}" * bool(source)
            phase = next(term.step for term in reversed(own) if term.step != "checks")
            source, names = self._fresh(f"step {level} {phase}"), names | fresh
            steps.append((source, "  SELECT\n    " + ",\n    ".join(texts) + origin + fence * (level > 1)))
        decision = self.decision(names, "\n  ")
        return [*steps, ("", f"SELECT {', '.join([*passed, decision])} AS action\nFROM {source}")]
