"""Signs that a cost matrix is not what its author meant."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._errors import LeastCostError, listed
from .._inputs.labels import spelled
from .._types import Doubles, Indices, Labels
from .table import Table

_MOST_NAMED = 4
# So many entries of each action are tried, before two actions are compared in full.
_TELLING = 16


@dataclass(frozen=True)
class Finding:
    """One doubt about a cost matrix, from `CostMatrix.diagnose`.

    Attributes
    ----------
    code : str
        A name that does not change between releases.
    message : str
        The cells at fault, and the cure.

    Examples
    --------
    >>> import leastcost as lc
    >>> costs = lc.CostMatrix.binary(fp=1, fn=5).with_action("ask", 2, check="ignore")
    >>> costs.diagnose()[0].code
    'never_chosen'
    """

    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def check_spelling(classes: Labels, actions: Labels) -> None:
    """Refuses an action that was meant to bear another's name. Classes such as "a" and "A" are fine."""
    in_both = set(classes) & set(actions)
    if in_both.issuperset(classes) and in_both.issuperset(actions):
        return
    if not any(isinstance(label, str) for label in (*actions, *classes)):
        return
    spellings = {spelled(action): action for action in sorted(actions, key=in_both.__contains__)}
    for label in (label for label in (*classes, *actions) if label not in in_both):
        if (action := spellings.get(spelled(label), label)) != label:
            raise LeastCostError(
                f"the labels {label!a} and {action!a} differ only in case, spaces, type or unseen "
                "characters; spell them alike. If they are meant to differ, pass check='ignore'."
            )


def check_signs(costs: Table) -> None:
    """Refuses a table in which no class has its right action cheapest."""
    named = set(costs.classes) & set(costs.actions)
    if len(named) > 1 and len(cases := _unreasonable(costs)) == len(named):
        raise LeastCostError(
            f"on every class a wrong prediction is cheaper than the right one: {_some(cases)}. For gains, "
            "use CostMatrix.from_benefits, or from_frame with benefits=True, and for costs do not. Otherwise "
            "check the order of the labels. If it is meant, pass check='ignore'."
        )


def findings(costs: Table, status_quo: int | None) -> Iterator[Finding]:
    if cases := _unreasonable(costs):
        yield Finding(
            "unreasonable",
            f"a wrong prediction is cheaper than the right one: {_some(cases)}. If these are benefits, "
            "use CostMatrix.from_benefits, or from_frame with benefits=True; otherwise check rows= and the "
            "order of the labels.",
        )
    profiles = costs.profiles()
    is_least = profiles == profiles.min(axis=0)
    if cases := _never_chosen(costs, profiles, is_least):
        yield Finding("never_chosen", f"{_some(cases)}. Check those costs, or drop the action.")
    if (always := np.flatnonzero(is_least.all(axis=1))).size:
        yield Finding(
            "always_chosen",
            f"{_row(costs, always[0])} is the cheapest action whatever the class, so the posteriors do "
            "not matter. Check the signs, and that every cost is measured from the same baseline.",
        )
    if status_quo is not None and _depends_on_class(costs, status_quo):
        yield Finding(
            "mixed_baseline",
            f"the status quo {_row(costs, status_quo)} has costs that depend on the class, so the matrix "
            "mixes money paid with opportunities missed. If nothing is counted twice, "
            f"rebased({costs.actions[status_quo]!r}) gives the same decisions and true totals.",
        )


def _some(cases: Sequence[str]) -> str:
    more = len(cases) - _MOST_NAMED
    return "; ".join(cases[:_MOST_NAMED]) + (f"; and {more} more" if more > 0 else "")


def _row(costs: Table, action: int) -> str:
    cells = [costs.text(action, column) for column in range(min(len(costs.classes), 6))]
    return f"{costs.actions[action]!r} (costs {', '.join(cells)}{', ...' if len(costs.classes) > 6 else ''})"


def _depends_on_class(costs: Table, action: int) -> bool:
    return len({str(costs.cell(action, at)) for at in range(len(costs.classes))}) > 1


def _unreasonable(costs: Table) -> list[str]:
    place = {label: at for at, label in enumerate(costs.actions)}
    columns = [at for at, label in enumerate(costs.classes) if label in place]
    right = [place[costs.classes[column]] for column in columns]
    own = np.full(len(costs.classes), -np.inf)
    own[columns] = costs.constant[right, columns]
    # With amounts, equal constants leave it to the factors.
    cheaper = (np.less_equal if costs.amounts else np.less)(costs.constant, own)
    cheaper[right, columns] = cheaper[sorted(set(range(len(place))) - set(right))] = False
    cases = []
    for column in np.flatnonzero(cheaper.any(axis=0)).tolist():
        label, layers, text = costs.classes[column], costs.layers(column), costs.text
        leads = layers[:, [place[label]]] - layers
        if not (always := cheaper[:, column] & (leads >= 0).all(axis=0) & leads.any(axis=0)).any():
            continue
        wrong = int(always.argmax())
        cases.append(
            f"on class {label!r}, predicting {costs.actions[wrong]!r} costs {text(wrong, column)} "
            f"and predicting {label!r} costs {text(place[label], column)}"
        )
    return cases


def _never_chosen(costs: Table, profiles: Doubles, is_least: NDArray[np.bool_]) -> list[str]:
    if profiles.shape[1] == 2:
        envelope = _lower_envelope(profiles)
        others = listed([costs.actions[action] for action in sorted(envelope)])
        idle = sorted(set(range(len(profiles))) - set(envelope))
        return [f"{_row(costs, action)} is nowhere better than the best of {others}" for action in idle]
    alone_least = (is_least & (is_least.sum(axis=0) == 1)).any(axis=1)
    suspects = np.flatnonzero(~alone_least)
    if not suspects.size:
        return []
    standing = (profiles - profiles.mean(axis=0)) / (np.ptp(profiles, axis=0) + 1e-300)
    ranked = np.argsort(standing, axis=1, kind="stable")
    weaknesses = ranked[:, : -_TELLING - 1 : -1].T.copy()
    at_worst, cases = np.take_along_axis(profiles.T, weaknesses, axis=0), []
    for action in suspects.tolist():
        # Most rivals are dearer where they are at their worst, or where the action is at its best.
        rivals = np.flatnonzero(at_worst[0] <= profiles[action, weaknesses[0]])
        for strength, weak, worst in zip(ranked[action], weaknesses, at_worst, strict=False):
            if len(rivals) > 1:
                rivals = rivals[worst[rivals] <= profiles[action, weak[rivals]]]
                rivals = rivals[profiles[rivals, strength] <= profiles[action, strength]]
        rival = _dominating(profiles, action, rivals)
        if rival is not None:
            cases.append(f"{_row(costs, action)} is nowhere better than {_row(costs, rival)}")
    return cases


def _dominating(profiles: Doubles, action: int, rivals: Indices) -> int | None:
    """An action that is never dearer. Of identical actions, the first dominates the rest."""
    own = profiles[action]
    for rival in rivals:
        if (profiles[rival] <= own).all() and (rival < action or (profiles[rival] < own).any()):
            return int(rival)
    return None


def _lower_envelope(points: Doubles) -> list[int]:
    """With two classes, the actions that are strictly the best for some probability."""
    from fractions import Fraction  # Slow to import, and only needed here.

    hull: list[tuple[int, Fraction, Fraction]] = []
    for action in np.lexsort((points[:, 1], points[:, 0])).tolist():
        x, y = map(Fraction, points[action].tolist())
        if hull and y >= hull[-1][2]:
            continue
        while len(hull) >= 2:
            (_, x0, y0), (_, x1, y1) = hull[-2:]
            if (y1 - y0) * (x - x0) < (y - y0) * (x1 - x0):
                break
            hull.pop()
        hull.append((action, x, y))
    return [action for action, _, _ in hull]
