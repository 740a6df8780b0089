"""The names of classes and actions, and values that are given by name."""

import datetime
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import LeastCostError, listed
from .._types import Label, Labels
from .containers import column_names, columns_of, computed, fields_of, is_missing, plain
from .tensors import is_tensor

MAX_LABELS = 2**20
_WORD = re.compile(r"(?<![^\W_])-?\d+(?:\.\d+)?(?![^\W_])|[^\W_]+|[<>+]=?")


def as_label(value: object, what: str) -> Label:
    """The plain Python value, so that labels compare, print and save alike whatever their source."""
    if type(value) is str or type(value) is int:
        return value
    if is_tensor(value) and not value.ndim:  # type: ignore[attr-defined]
        value = plain(value)[()]
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    elif hasattr(value, "as_py"):
        value = value.as_py()
    if is_missing(value) or (isinstance(value, float) and math.isinf(value)):
        raise LeastCostError(f"{what} has {value!r} where a label is needed; give each one a name.")
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    raise TypeError(f"{what} has {value!r}; a label is text, an integer, a float or a boolean.")


def as_group(value: object, what: str) -> Label:
    """As `as_label`, where a date or a time becomes its ISO text, whichever library it comes from."""
    if type(value) is str or type(value) is int:
        return value
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if isinstance(value, datetime.date) and not is_missing(value):
        return value.isoformat().removesuffix("T00:00:00")
    return as_label(str(value) if type(value).__name__ in ("Period", "Interval") else value, what)


def as_labels(values: Any, what: str) -> Labels:
    if isinstance(values, str | bytes | Set | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{what} must be a sequence of labels in order, such as ['a', 'b'], not {values!r}.")
    labels = tuple(as_label(value, what) for value in itertools.islice(values, MAX_LABELS + 1))
    if len(labels) > MAX_LABELS:
        raise LeastCostError(f"{what} has more than {MAX_LABELS:,} labels, which is the limit.")
    if len(set(labels)) < len(labels):
        repeated = [label for label, count in Counter(labels).items() if count > 1]
        raise LeastCostError(f"{what} has {listed(repeated)} repeated; each label must appear once.")
    return labels


def column_labels(classes: Any) -> Labels:
    """From labels in order, or from `{column: label}`, whose numbers are text if it came from JSON."""
    if not isinstance(classes, Mapping):
        return as_labels(classes, "classes")
    by_column = {str(column): label for column, label in classes.items()}
    if by_column.keys() != set(map(str, range(len(classes)))):
        raise LeastCostError(
            f"classes maps {listed(list(classes))}, but must map each column from 0 to {len(classes) - 1} to "
            f"its label. Pass id2label, not label2id."
        )
    return as_labels([by_column[str(column)] for column in range(len(classes))], "classes")


def position(value: object, labels: Labels, what: str, kind: str) -> int:
    label = as_label(value, what)
    if label not in labels:
        raise LeastCostError(f"{what} names {label!r}, {not_among(label, labels, kind)}")
    return labels.index(label)


def positions(wanted: Labels, labels: Labels, what: str, kind: str) -> list[int]:
    known = {label: at for at, label in enumerate(labels)}
    return [known[label] if label in known else position(label, labels, what, kind) for label in wanted]


def spelled(label: object) -> str:
    """Equal for labels that differ only in type, case, spaces, unseen characters or Unicode composition."""
    text = "".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
    text = text if text.isprintable() else "".join(filter(str.isprintable, text))
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text) if text.endswith("0") else text


def words(label: object) -> tuple[str, ...]:
    """Its words and numbers, spelled. Capitals part words too, and signs such as that of ">50K" count."""
    return tuple(map(spelled, _WORD.findall(re.sub("(?<=[a-z])(?=[A-Z])", " ", str(label)))))


def not_among(value: object, labels: Labels, kind: str) -> str:
    alike = [label for label in labels if spelled(label) == spelled(value)]
    if alike:
        cure = (
            f"It differs from {alike[0]!r} only in type, case or spaces, or in how an accent is encoded: "
            "make the two the same."
        )
    elif labels == tuple(range(len(labels))):
        cure = f"Those are the default labels: give the cost matrix yours, with {kind}=[...]."
    else:
        cure = "Use the same labels in both."
    return f"which is not among the {kind} {listed(labels)}. {cure}"


def is_sorted(labels: Sequence[Any]) -> bool:
    try:
        return all(a < b for a, b in itertools.pairwise(labels))
    except TypeError:
        return False


def in_sorted_order(labels: Iterable[Label]) -> Labels:
    """Numbers come before text."""
    return tuple(sorted(labels, key=lambda label: (isinstance(label, str), label)))


def label_array(labels: Labels) -> NDArray[Any]:
    """The labels in their natural dtype, or as objects if no dtype holds them all unchanged."""
    if len(set(map(type, labels))) == 1:
        array = np.array(labels)
        if tuple(array.tolist()) == labels and type(array.tolist()[0]) is type(labels[0]):
            return array
    return np.array(labels, dtype=object)


def has_labels(values: object) -> bool:
    if type(values) in (dict, list):
        return type(values) is dict
    return fields_of(values) is not None or column_names(values) is not None


def by_label(values: Any, what: str, *, groups: bool = False) -> dict[Label, Any]:
    """The entries of a dict, a Series or a record; or a table's columns, or their cells if it has one row."""
    values = computed(values)
    if (
        type(values) is not dict
        and getattr(values, "ndim", 1) != 0
        and (keys := column_names(values)) is not None
    ):
        entries = [column if len(values) != 1 else plain(column)[0] for column in columns_of(values)]
    else:
        fields = {} if (found := fields_of(values)) is None else found
        keys, entries = list(fields.keys()), [one for _, one in fields.items()]
    keys = [as_group(key, what) for key in keys] if groups else keys
    return dict(zip(as_labels(keys, what), entries, strict=True))


def in_order(values: dict[Label, Any], classes: Labels, what: str) -> list[Any]:
    if missing := [label for label in classes if label not in values]:
        raise LeastCostError(f"{what} lacks the classes {listed(missing)}; give one entry for each class.")
    return [values[label] for label in classes]
