"""What the names of columns say about their classes. docs/decisions.md states these tests."""

import re
from functools import lru_cache
from typing import Any

from .._errors import LeastCostError, listed
from .._types import Label, Labels
from .labels import is_sorted, spelled, words

_BEFORE_A_NUMBER = ("p", "prob", "proba", "probability", "pred", "class")
_JOINED_NUMBER = re.compile(rf"(?<![^\W_])({'|'.join(_BEFORE_A_NUMBER)})(?=\d)", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
# A longer name counts only if it is a label.
_LONGEST_NAME = 200


def _words(text: str) -> tuple[str, ...]:
    return words(_JOINED_NUMBER.sub(r"\1 ", text)) if len(text) <= _LONGEST_NAME else ()


@lru_cache(maxsize=8)
def _mentions(names: tuple[str, ...], classes: tuple[str, ...]) -> list[set[int]]:
    """For each name, the positions of the longest labels that stand in it as whole words."""
    phrases: dict[tuple[str, ...], set[int]] = {}
    for at, label in enumerate(classes):
        for text in {label, {"False": "0", "True": "1"}.get(label, label)}:
            phrases.setdefault(_words(text), set()).add(at)
    for at, label in enumerate(classes if len(classes) == 2 else ()):
        for negation in ("not", "non", "no"):
            phrases.setdefault((negation, *_words(label)), {1 - at})
    exact, lengths = {label: at for at, label in enumerate(classes)}, {*map(len, phrases)} - {0}

    def mentioned(name: tuple[str, ...]) -> set[int]:
        found = [
            phrase
            for length in lengths
            for at in range(len(name) - length + 1)
            if (phrase := name[at : at + length]) in phrases
            and (not _NUMBER.fullmatch(" ".join(phrase)) or phrase == name or name[at - 1 : at] in before)
        ]
        longest = max((len(" ".join(phrase)) for phrase in found), default=0)
        return {at for phrase in found if len(" ".join(phrase)) == longest for at in phrases[phrase]}

    before = {(word,) for word in _BEFORE_A_NUMBER}
    return [{exact[name]} if name in exact else mentioned(_words(name)) for name in names]


def owner(name: Any, classes: Labels) -> Label | None:
    """The class that a lone column's name mentions. The integer 0 is what pandas calls any first column."""
    if name is None or (type(name) is int and name == 0):
        return None
    (found,) = _mentions((str(name),), tuple(map(str, classes)))
    return classes[min(found)] if len(found) == 1 else None


def check_owner(name: Any, positive: Label, negative: Label) -> bool:
    """Whether a lone column is named after the positive class. One named after the other is refused."""
    if (found := owner(name, (negative, positive))) == negative:
        raise LeastCostError(
            f"the column is named {name!r}, which contradicts the class that one column is taken for by "
            f"position, the positive one, {positive!r}. Pass that class's column. If this is it, say so: "
            f"{{{positive!r}: column}}."
        )
    return found is not None


@lru_cache(maxsize=8)
def _are_positions(names: tuple[str, ...]) -> bool:
    stem = names[0].removesuffix("0")
    return all(spelled(name) == spelled(f"{stem}{at}") for at, name in enumerate(names))


def are_positions(names: list[Any] | None) -> bool:
    """Whether there are no names, or only such as 0, 1, 2 and column_0, column_1."""
    return not names or _are_positions(tuple(map(str, names)))


def column_order(
    names: list[Any] | None, labels: Labels, *, declared: bool, by_position: bool = False, others: Labels = ()
) -> list[int]:
    """The column of each of `labels`, among columns that may have `names`.

    `declared` says that the user passed `labels` as `classes=`. With `by_position`, names may confirm
    or contradict the order, but not change it. No column may be named after one of `others`.
    """
    places = list(range(len(labels)))
    order = None if names is None or (by_position and names == places) else _order_by_name(names, labels)
    if order not in (None, places) and declared and names == places:
        raise LeastCostError(
            f"the columns are numbered {listed(places)}, which may be positions or classes, and "
            f"classes={listed(labels)} gives another order. Pass an array, or leave classes= out."
        )
    if order is not None and (order == places or not by_position):
        return order
    if names is not None and (order is not None or not are_positions(names)):
        if _confirm(names, labels, others):
            return places
        if not (declared or by_position):
            raise LeastCostError(
                f"the columns are named {listed(names)}, not after the classes {listed(labels)}. "
                "Rename them, or say which class each one is with classes=[...]."
            )
    if not (declared or is_sorted(labels)):
        raise LeastCostError(
            f"the classes {listed(labels)} are not in sorted order, but libraries sort the columns of "
            "predict_proba, so these columns may be in either order. Say which with classes=model.classes_."
        )
    return places


def _confirm(names: list[Any], labels: Labels, others: Labels) -> bool:
    """Whether each name mentions the class of its place. A class mentioned only elsewhere is refused."""
    texts, classes = tuple(map(str, names)), tuple(map(str, dict.fromkeys([*labels, *others])))
    found = _mentions(texts, classes)
    for at, own in enumerate(found):
        # A word that stands in every name, as in fraud_model_a and fraud_model_b, is at its own place too.
        is_common = any(other < len(found) and other in found[other] for other in own)
        if own and at not in own and (not is_common or texts[at] in classes):
            raise LeastCostError(
                f"the columns are named {listed(names)}, which contradicts the classes that they are taken "
                f"for by position, {listed(labels)}. Give their true order as classes=. If the names "
                "mislead, rename the columns, or pass an array."
            )
    return all(own == {at} for at, own in enumerate(found))


def _order_by_name(names: list[Any], labels: Labels) -> list[int] | None:
    """The column of each label, if the names are just those labels, or their spelling as text."""
    for spell in (lambda label: label, str):
        place = {spell(name): at for at, name in enumerate(names)}
        if len(place) == len(names) == len(labels) and place.keys() == set(map(spell, labels)):
            return [place[spell(label)] for label in labels]
    return None
