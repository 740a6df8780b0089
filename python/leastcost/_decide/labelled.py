"""Posteriors with their true classes, which show whether the columns are the right way round."""

from typing import NamedTuple

import numpy as np

from .. import _leastcost, _messages
from .._types import Doubles, Floats, Positions
from .policy import Policy

# About so many rows of each class are looked at.
_SAMPLE = 512
_MOST_CLASSES = 8


class Labelled(NamedTuple):
    """Admitted rows. `truth` is each one's position among the classes."""

    posteriors: Floats
    truth: Positions
    weights: Doubles | None


def check_rising(policy: Policy, rows: Labelled) -> None:
    """Refuses probabilities that clearly fall with their class, on a sample of the commonest classes."""
    counts = np.array(_leastcost.count_classes(rows.truth, len(policy.costs.classes)))
    columns = policy._settings.column_classes
    classes = [
        at for at in np.argsort(-counts, kind="stable")[:_MOST_CLASSES] if counts[at] and at in columns
    ]
    if len(classes) < 2:
        return
    steps = ((at, counts[at] // _SAMPLE | 1) for at in classes)
    sample = np.concatenate([step * np.flatnonzero(rows.truth[::step] == at) for at, step in steps])
    sample = sample if rows.weights is None else sample[rows.weights[sample] > 0]
    believed = np.empty((len(sample), len(columns)))
    policy._probabilities(np.ascontiguousarray(rows.posteriors[sample]), believed)
    truth, believed = (one[~np.isnan(believed[:, 0])] for one in (rows.truth[sample], believed))
    for at in classes[len(columns) == 2 :]:
        scores = np.ascontiguousarray(believed[:, columns.index(at)])
        hull = _leastcost.roc_hull((truth == at).astype(np.uint16), scores, None)
        _messages.check_rising(hull.ranking_z, policy.costs.classes[at])
