"""The stored form of cost matrices, on which that of policies builds. docs/serving.md describes it.

Every released version must stay readable: a change of format adds a version and a migration here,
and a fixture in tests/fixtures.
"""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._errors import LeastCostError, listed
from .._inputs.labels import as_labels
from .._types import Doubles
from .amount import step_of
from .cells import Cells, packed, parse_matrix
from .formula import Column, Step, Variable
from .roles import resolve_positive
from .table import Table
from .terms import Terms

VERSION = 2
COSTS, POLICY = "leastcost.costs", "leastcost.policy"
# The fields that each version adds.
_FIELDS = [["format", "version", "classes", "actions", "positive", "costs", "amounts"], ["formulas"]]
_ENTRY = np.dtype([("action", "<u4"), ("column", "<u4"), ("factor", "<f8")])


def dump(costs: Table, kind: str, version: int = 1, **settings: object) -> str:
    factors = (table.tolist() for table in costs.factors())
    return _layout(_fields(costs, kind, version, costs.constant.tolist(), factors) | settings)


def state(costs: Table, kind: str, version: int = 1, **settings: object) -> dict[str, Any]:
    """The file's fields for a pickle, with bytes for the costs and for the factors that are not 0."""
    terms = costs.cells.terms
    entries = np.empty(len(terms.factor), _ENTRY)
    entries["action"], entries["column"], entries["factor"] = terms[1:]
    factors = np.split(
        entries[np.argsort(terms.amount, kind="stable")], np.cumsum(np.bincount(terms.amount))
    )[:-1]
    return (
        _fields(costs, kind, version, packed(costs.constant), [part.tobytes() for part in factors]) | settings
    )


def is_state(value: object) -> bool:
    return type(value) is dict and isinstance(value.get("costs"), bytes)


def _fields(
    costs: Table, kind: str, version: int, constant: object, factors: Iterable[object]
) -> dict[str, Any]:
    pairs, version = list(zip(costs.variables, factors, strict=True)), 2 if costs.has_formulas else version
    amounts = {
        one.name: {"signed": one.signed, "factors": own} for one, own in pairs if isinstance(one, Column)
    }
    formulas = {one.text: own for one, own in pairs if isinstance(one, Step)}
    values = [kind, version, costs.classes, costs.actions, costs.positive, constant, amounts, formulas]
    return dict(zip(itertools.chain(*_FIELDS[:version]), values, strict=False))


def _layout(value: Any, indent: str = "") -> str:
    """JSON with a line for each field and for each row of a table."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines, brackets = [f"{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items()], "{}"
    elif isinstance(value, list):
        lines, brackets = [json.dumps(row) for row in value], "[]"
    else:
        return json.dumps(value)
    return f"{brackets[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{brackets[1]}"


def load(stored: Any, kind: str, *settings: Sequence[str]) -> tuple[Table, dict[str, Any]]:
    """From a file's text or a pickle's state: the costs and the fields. `settings` are those that each
    version adds.
    """
    fields = stored if is_state(stored) else _parse(stored)
    version = _version(fields, kind)
    with malformed():
        _check_fields(fields, [*itertools.chain(*_FIELDS[:version], *settings[:version])], "it")
        return _costs(fields), fields


@contextmanager
def malformed() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (LeastCostError, TypeError) as error:
        raise LeastCostError(f"the policy file is malformed: {error}") from None


def _parse(text: str | bytes) -> Any:
    if not isinstance(text, str | bytes | bytearray):
        raise TypeError(
            f"from_json takes the file's text, such as path.read_bytes(), not {type(text).__name__}."
        )
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise LeastCostError(
            f"the policy file is truncated or is not valid JSON ({error}). "
            "Pass the whole text that to_json wrote, not the file's name."
        ) from None


def _version(fields: Any, kind: str) -> int:
    if (found := fields.get("format") if isinstance(fields, dict) else None) != kind:
        if found in (COSTS, POLICY):
            cure = (
                "CostMatrix.from_json"
                if found == COSTS
                else "Policy.from_json, which has the matrix as .costs"
            )
            raise LeastCostError(f'the file has "format": "{found}"; read it with {cure}.')
        raise LeastCostError(
            f'this is not a policy file: it lacks "format": "{kind}". Write one with to_json.'
        )
    version = fields.get("version")
    if type(version) is int and version > VERSION:
        raise LeastCostError(
            f"the policy file has format version {version}, which is newer than this leastcost reads "
            f"({VERSION}). Upgrade leastcost."
        )
    with malformed():
        if type(version) is not int or version < 1:
            raise LeastCostError(f'"version" is {version!r}; it must be a whole number from 1.')
    return version


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"the field {name!r} is repeated")
        fields[name] = value
    return fields


def _check_fields(fields: object, names: list[str], what: str) -> None:
    found = list(fields) if isinstance(fields, dict) else []
    missing = [name for name in names if name not in found]
    unknown = [name for name in found if name not in names]
    if missing or unknown:
        lacks, has = f"lacks the fields {listed(missing)}", f"has the unknown fields {listed(unknown)}"
        raise LeastCostError(f"{what} {' and '.join([lacks] * bool(missing) + [has] * bool(unknown))}.")


def _costs(fields: dict[str, Any]) -> Table:
    classes, actions = as_labels(fields["classes"], '"classes"'), as_labels(fields["actions"], '"actions"')

    def table(rows: Any, what: str) -> Doubles:
        if isinstance(rows, bytes) and len(rows) == 8 * len(actions) * len(classes):
            return np.frombuffer(rows, "<f8").astype(float, copy=False).reshape(len(actions), len(classes))
        values = parse_matrix(rows).constant
        if values.shape != (len(actions), len(classes)) or any(bool in map(type, row) for row in rows):
            raise LeastCostError(f"{what} must have a row for each action, with a number for each class.")
        return values

    if not isinstance(fields["amounts"], dict):
        raise LeastCostError('"amounts" must map names to their "signed" and "factors".')
    if not isinstance(formulas := fields.get("formulas", {}), dict):
        raise LeastCostError('"formulas" must map each formula to its factors.')
    stored: list[tuple[Variable, Any]] = []
    for name, amount in fields["amounts"].items():
        _check_fields(amount, ["signed", "factors"], f"the amount {name!r}")
        if not isinstance(amount["signed"], bool):
            raise LeastCostError(f'"signed" of the amount {name!r} must be true or false.')
        stored.append((Column(name, amount["signed"]), amount["factors"]))
    stored += [(step_of(text), factors) for text, factors in formulas.items()]
    terms: list[Terms] = []
    for variable, rows in stored:
        if isinstance(rows, bytes):
            action, column, factor = map(np.frombuffer(rows, _ENTRY).__getitem__, _ENTRY.names or ())
        else:
            factors = table(rows, f'"factors" of {variable.name!r}')
            (action, column), factor = factors.nonzero(), factors[factors != 0]
        terms.append(Terms.of(np.full(len(factor), len(terms)), action, column, factor))
    cells = Cells(table(fields["costs"], '"costs"'), Terms.joined(*terms), [one for one, _ in stored])
    return Table(cells, classes, actions, resolve_positive(fields["positive"], classes))
