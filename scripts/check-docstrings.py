"""Fails unless `help` is enough to use each public name, and its type hints resolve."""

import inspect
import sys
import typing
from collections.abc import Iterator
from typing import Any

from released import public_objects


def hint_faults(value: Any) -> Iterator[str]:
    members = [value.__new__, value.__init__] if inspect.isclass(value) else [getattr(value, "fget", value)]
    for annotated in [value] * inspect.isclass(value) + list(filter(inspect.isfunction, members)):
        hints = typing.get_type_hints(annotated)
        yield from (f"{key} is a bare Any" for key, hint in hints.items() if hint is Any and key[0] != "_")


def text_faults(name: str, value: Any) -> Iterator[str]:
    text, is_estimators = (
        inspect.getdoc(value) or "",
        name.startswith("leastcost.sklearn.") and name.count(".") == 3,
    )
    if "Examples\n" not in text and not is_estimators:
        yield "it has no example"
    if inspect.isclass(value) and issubclass(value, Exception):
        return
    described = {
        word.strip("*") for line in text.splitlines() for word in line.partition(" : ")[0].split(", ")
    }
    for parameter in inspect.signature(value).parameters.keys() - {"self", "_rates"} - described:
        yield f"{parameter} is not described"
    returns = inspect.isfunction(value) and typing.get_type_hints(value)["return"] is not type(None)
    if returns and "Returns\n" not in text and not name.endswith("get_metadata_routing"):
        yield "its result is not described"


faults = [
    f"{name}: {fault}"
    for name, value in public_objects()
    for fault in [*hint_faults(value), *(text_faults(name, value) if callable(value) else ())]
]
sys.exit("\n".join(faults) or None)
