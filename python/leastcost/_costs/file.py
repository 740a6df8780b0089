"""Files and pickles, which the core reads and writes. docs/serving.md describes them."""

import json
from typing import Any

from .._errors import LeastCostError
from .._leastcost import Checked, Prepared, read_file
from .cells import Cells, packed
from .table import Table
from .terms import Terms


def state(writer: Prepared | Checked, costs: Table) -> dict[str, Any]:
    """For a pickle: the file, with the constants beside it as bytes."""
    return {"file": writer.write(True), "costs": packed(costs.constant)}


def is_state(value: object) -> bool:
    return type(value) is dict and isinstance(value.get("costs"), bytes)


def load(stored: Any, *, is_policy: bool) -> tuple[Table, dict[str, Any]]:
    """The costs in a file's text or a pickle's state, and the other arguments of its policy."""
    found = read_file(*(_of_state(stored) if is_state(stored) else (_text(stored), [])), is_policy)
    constant = found.constant.reshape(len(found.actions), len(found.classes))
    cells = Cells(constant, Terms.of(*found.terms), found.variables)
    positive = None if found.positive is None else found.classes[found.positive]
    return Table(cells, found.classes, found.actions, positive), found.options


def _text(given: object) -> str:
    if not isinstance(given, str | bytes | bytearray):
        raise TypeError(
            f"from_json takes the file's text, such as path.read_bytes(), not {type(given).__name__}."
        )
    try:
        text = given if isinstance(given, str) else given.decode(json.detect_encoding(given), "surrogatepass")
    except UnicodeDecodeError as error:
        raise LeastCostError(f"the policy file is not valid JSON ({error}). Save it as UTF-8.") from None
    # An unpaired surrogate becomes its escape in JSON.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _of_state(fields: dict[str, Any]) -> tuple[str, list[bytes]]:
    attachments = [fields["costs"]]
    if "file" in fields:
        return fields["file"], attachments

    def attach(table: bytes) -> int:
        attachments.append(table)
        return len(attachments) - 1

    # In version 2 the state is the file's fields, with bytes for its tables.
    return json.dumps(fields | {"costs": [None] * len(fields["actions"])}, default=attach), attachments
