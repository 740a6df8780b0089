"""Signs that a cost matrix is not what its author meant."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._errors import listed
from .._types import Doubles, Indices
from .table import Table

_MOST_NAMED = 4


@dataclass(frozen=True)
class Finding:
    """One doubt about a cost matrix: a stable `code`, and a `message` with the cells and the cure."""

    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def findings(costs: Table, status_quo: int | None) -> Iterator[Finding]:
    layers = costs.layers()
    if cases := _unreasonable(costs, layers):
        yield Finding(
            "unreasonable",
            f"a wrong prediction is cheaper than the right one: {_some(cases)}. If these are benefits, "
            "use CostMatrix.from_benefits, or from_frame with benefits=True; otherwise check rows= and the "
            "order of the labels.",
        )
    # One row for each action: it is never dearer than another just when it is in every entry.
    profiles = layers.transpose(1, 0, 2).reshape(len(costs.actions), -1)
    is_least = profiles == profiles.min(axis=0)
    if cases := _never_chosen(costs, profiles, is_least):
        yield Finding("never_chosen", f"{_some(cases)}. Check those costs, or drop the action.")
    if (always := np.flatnonzero(is_least.all(axis=1))).size:
        yield Finding(
            "always_chosen",
            f"{_row(costs, always[0])} is the cheapest action whatever the class, so the posteriors do "
            "not matter. Check the signs, and that every cost is measured from the same baseline.",
        )
    if status_quo is not None and (layers[:, status_quo] != layers[:, status_quo, :1]).any():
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
    cells = [costs.cells.text(action, column) for column in range(min(len(costs.classes), 6))]
    return f"{costs.actions[action]!r} (costs {', '.join(cells)}{', ...' if len(costs.classes) > 6 else ''})"


def _unreasonable(costs: Table, layers: Doubles) -> list[str]:
    place = {label: at for at, label in enumerate(costs.actions)}
    columns = [at for at, label in enumerate(costs.classes) if label in place]
    right = [place[costs.classes[column]] for column in columns]
    own = np.full((len(layers), 1, len(costs.classes)), -np.inf)
    own[:, 0, columns] = layers[:, right, columns]
    cheaper = (layers <= own).all(axis=0) & (layers[0] < own[0])
    cheaper[np.setdiff1d(np.arange(len(place)), right)] = False
    cases = []
    for column in np.flatnonzero(cheaper.any(axis=0)).tolist():
        wrong, label, text = int(cheaper[:, column].argmax()), costs.classes[column], costs.cells.text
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
    mean, spread = profiles.mean(axis=0), np.ptp(profiles, axis=0) + 1e-300
    cases = []
    for action in suspects.tolist():
        rival = _dominating(profiles, action, np.argsort((profiles[action] - mean) / spread)[:16])
        if rival is not None:
            cases.append(f"{_row(costs, action)} is nowhere better than {_row(costs, rival)}")
    return cases


def _dominating(profiles: Doubles, action: int, strengths: Indices) -> int | None:
    """An action that is never dearer. Of identical actions, the first dominates the rest."""
    own, rivals = profiles[action], np.arange(len(profiles))
    # The entries in which the action is at its best rule out most rivals cheaply.
    for entry in strengths:
        rivals = rivals[profiles[rivals, entry] <= own[entry]]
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
