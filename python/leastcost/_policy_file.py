"""The stored form of policies and cost matrices. docs/serving.md describes the format.

Every released version must stay readable: a change of format adds a version and a migration here,
and a fixture in tests/fixtures.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ._arrays import Doubles
from ._cells import Cells, parse_matrix
from ._errors import LeastCostError, listed
from ._labels import as_labels
from ._matrix import CostMatrix
from ._roles import resolve_positive
from ._rule import Rule

VERSION = 1
_POLICY, _COSTS = "leastcost.policy", "leastcost.costs"
_COST_FIELDS = ["format", "version", "classes", "actions", "positive", "costs", "amounts"]
_POLICY_FIELDS = [*_COST_FIELDS, "columns", "ties", "tolerance"]


def dump_costs(costs: CostMatrix) -> str:
    return _layout(_cost_fields(costs, _COSTS))


def dump_policy(rule: Rule) -> str:
    tolerance = "inf" if math.isinf(rule.tolerance) else rule.tolerance
    settings = {"columns": rule.classes, "ties": rule.ties, "tolerance": tolerance}
    return _layout(_cost_fields(rule.costs, _POLICY) | settings) + "\n"


def _cost_fields(costs: CostMatrix, kind: str) -> dict[str, Any]:
    cells = costs._cells
    return {
        "format": kind,
        "version": VERSION,
        "classes": costs.classes,
        "actions": costs.actions,
        "positive": costs.positive,
        "costs": cells.constant.tolist(),
        "amounts": {
            name: {"signed": cells.signed[name], "factors": table.tolist()}
            for name, table in cells.factors.items()
        },
    }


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


def load_costs(text: str, cls: type[CostMatrix]) -> CostMatrix:
    fields = _parse(text, _COSTS, _COST_FIELDS)
    with _malformed():
        return _costs(fields, cls)


def load_policy(text: str | bytes) -> Rule:
    fields = _parse(text, _POLICY, _POLICY_FIELDS)
    with _malformed():
        tolerance = math.inf if fields["tolerance"] == "inf" else fields["tolerance"]
        return Rule(_costs(fields, CostMatrix), fields["columns"], fields["ties"], tolerance)


@contextmanager
def _malformed() -> Iterator[None]:
    try:
        yield
    except (LeastCostError, TypeError) as error:
        raise LeastCostError(f"the policy file is malformed: {error}") from None


def _parse(text: str | bytes, kind: str, names: list[str]) -> dict[str, Any]:
    if not isinstance(text, str | bytes | bytearray):
        raise TypeError(
            f"from_json takes the file's text, such as path.read_bytes(), not {type(text).__name__}."
        )
    try:
        fields = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise LeastCostError(
            f"the policy file is truncated or is not valid JSON ({error}). "
            "Pass the whole text that to_json wrote, not the file's name."
        ) from None
    if not isinstance(fields, dict) or fields.get("format") != kind:
        raise LeastCostError(
            f'this is not a policy file: it lacks "format": "{kind}". Write one with to_json.'
        )
    version = fields.get("version")
    if type(version) is int and version > VERSION:
        raise LeastCostError(
            f"the policy file has format version {version}, which is newer than this leastcost reads "
            f"({VERSION}). Upgrade leastcost."
        )
    with _malformed():
        if type(version) is not int or version < 1:
            raise LeastCostError(f'"version" is {version!r}; it must be a whole number from 1.')
        _check_fields(fields, names, "it")
    return fields


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"the field {name!r} is repeated")
        fields[name] = value
    return fields


def _check_fields(fields: object, names: list[str], what: str) -> None:
    found = list(fields) if isinstance(fields, dict) else []
    missing, unknown = (
        [name for name in names if name not in found],
        [name for name in found if name not in names],
    )
    if missing or unknown:
        lacks, has = f"lacks the fields {listed(missing)}", f"has the unknown fields {listed(unknown)}"
        raise LeastCostError(f"{what} {' and '.join([lacks] * bool(missing) + [has] * bool(unknown))}.")


def _costs(fields: dict[str, Any], cls: type[CostMatrix]) -> CostMatrix:
    classes, actions = as_labels(fields["classes"], '"classes"'), as_labels(fields["actions"], '"actions"')

    def table(rows: Any, what: str) -> Doubles:
        values = parse_matrix(rows).constant
        if values.shape != (len(actions), len(classes)) or any(bool in map(type, row) for row in rows):
            raise LeastCostError(f"{what} must have a row for each action, with a number for each class.")
        return values

    if not isinstance(fields["amounts"], dict):
        raise LeastCostError('"amounts" must map names to their "signed" and "factors".')
    factors, signed = {}, {}
    for name, amount in fields["amounts"].items():
        _check_fields(amount, ["signed", "factors"], f"the amount {name!r}")
        if not isinstance(amount["signed"], bool):
            raise LeastCostError(f'"signed" of the amount {name!r} must be true or false.')
        factors[name], signed[name] = table(amount["factors"], f'"factors" of {name!r}'), amount["signed"]
    cells = Cells(table(fields["costs"], '"costs"'), factors, signed)
    return cls._of(cells, classes, actions, resolve_positive(fields["positive"], classes))
