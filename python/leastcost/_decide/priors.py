"""The class shares of rows that have no labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _leastcost
from .._costs.matrix import CostMatrix
from .._errors import LeastCostError, listed, warn
from .._inputs.alignment import Alignment
from .._inputs.label_columns import distinct, encode, label_column
from .._inputs.labels import column_labels
from .._inputs.names import owner
from .._inputs.posteriors import named_column, named_floats
from .._types import Doubles, Label, Labels, Named, Scores
from .labelled import Labelled, check_rising
from .mixture import check_mixture, histogram, watched
from .policy import Policy
from .settings import Columns

_FEWEST_ROWS, _FEW_ROWS = 10, 50
_MOST_ROUNDS = 500
_SETTLED = 1e-8
# The posteriors of so many of the commonest classes are checked.
_MOST_CHECKED = 10
# So many standard errors are no accident.
_CLEAR = 4
# The error in a share that is let pass, if the reference is clearly miscalibrated, and if that may be chance.
_HARMLESS, _BEARABLE = 0.03, 0.1


@dataclass(frozen=True)
class Priors:
    """Class shares, from `estimate_priors`. Pass `old` and `new` to `Policy.with_priors`.

    Attributes
    ----------
    old, new : dict of class to float
        The shares in the reference rows, and as estimated for the batch.
    misfit : float
        The largest total variation, from 0 to 1, between a column of the batch and the same in a mixture of
        the reference's classes. It is near 0 if only the shares moved.

    Examples
    --------
    >>> import leastcost as lc
    >>> shares = lc.Priors(old={0: 0.5, 1: 0.5}, new={0: 0.9, 1: 0.1}, misfit=0.0)
    >>> policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=5))
    >>> policy.with_priors(old=shares.old, new=shares.new).decide([0.5]).tolist()
    [0]
    """

    old: dict[Label, float]
    new: dict[Label, float]
    misfit: float


def estimate_priors(
    posteriors: Scores,
    *,
    reference: Scores,
    y_reference: Scores,
    classes: Columns = None,
    watch: tuple[Named | ArrayLike, Named | ArrayLike] | None = None,
) -> Priors:
    """The class shares of a batch with no labels, by EM (Saerens, Latinne and Decaestecker, 2002).

    Each step scales the probabilities by `new / old`, normalises the rows, and takes their mean as `new`. It
    assumes that only the shares have moved, and warns if the batch is not a mixture of the reference's
    classes.

    Parameters
    ----------
    posteriors : array of shape (n, k), or (n,)
        The batch's calibrated probabilities, such as `policy.probabilities(...)`.
    reference : array of shape (r, k), or (r,)
        The same for labelled rows on which they are calibrated.
    y_reference : array of shape (r,)
        Those rows' true classes.
    classes : sequence of labels, optional
        The class in each column. By default, those of `y_reference` in sorted order.
    watch : pair of frames or arrays, optional
        More columns for the check, such as the amounts: the reference's, and the batch's.

    Returns
    -------
    Priors

    Examples
    --------
    >>> import leastcost as lc
    >>> reference, y = [0.2] * 50 + [0.8] * 50, [0] * 40 + [1] * 50 + [0] * 10
    >>> found = lc.estimate_priors([0.2] * 35 + [0.8] * 65, reference=reference, y_reference=y)
    >>> found.old[1], round(found.new[1], 3)
    (0.5, 0.75)
    """
    column = label_column(y_reference, "y_reference", known := Alignment())
    labels = (
        _sorted_labels(distinct(column, "y_reference").labels) if classes is None else column_labels(classes)
    )
    truth = encode(column, labels, "y_reference", "classes")
    counts = np.array(_leastcost.count_classes(truth, len(labels)))
    if absent := [label for label, count in zip(labels, counts, strict=True) if not count]:
        raise LeastCostError(
            f"y_reference has no rows of the classes {listed(absent)}; give it some of every class."
        )
    if len(labels) < 2:
        raise LeastCostError(
            f"y_reference has only the classes {listed(labels)}; give it rows of every class."
        )
    # One column is the second class's, unless a name says otherwise.
    owners = (owner(named_column(one)[1], labels) for one in (reference, posteriors))
    positive = next((one for one in owners if one is not None), labels[1]) if len(labels) == 2 else None
    reader = Policy(
        CostMatrix(
            np.eye(2, len(labels)), rows="predicted", classes=labels, positive=positive, check="ignore"
        ),
        classes=None if classes is None else labels,
    )
    before, now = (
        _read(reader, rows, what) for rows, what in ((reference, "reference"), (posteriors, "posteriors"))
    )
    known.add(named_column(reference)[0], len(before), "reference")

    old = counts / counts.sum()
    check_rising(reader, Labelled(before, truth, None))
    _check_reference(before, old, labels)
    new = _shares(now, old)
    checked = np.argsort(-counts, kind="stable")[: 1 if len(labels) == 2 else _MOST_CHECKED]
    columns = [(f"the probability of {labels[at]!r}", before[:, at], now[:, at]) for at in checked]
    histograms = [histogram(*one, truth, counts) for one in [*columns, *watched(watch, known, len(now))]]
    misfit = check_mixture(histograms, len(columns), counts, new)
    return Priors(
        dict(zip(labels, old.tolist(), strict=True)), dict(zip(labels, new.tolist(), strict=True)), misfit
    )


def _sorted_labels(labels: Labels) -> Labels:
    if len({isinstance(label, str) for label in labels}) > 1:
        raise LeastCostError("y_reference mixes text and numbers; give the columns' order with classes=.")
    return tuple(sorted(labels))


def _read(reader: Policy, posteriors: Any, what: str) -> Doubles:
    shape, labels = named_floats(posteriors)[0].shape, reader.costs.classes
    if reader.classes is None and len(shape) == 2 and shape[1] > len(labels):
        raise LeastCostError(
            f"{what} has {shape[1]} columns, but y_reference has only the classes {listed(labels)}. "
            "Give it some rows of every class."
        )
    try:
        rows = reader.probabilities(posteriors)
    except LeastCostError as error:
        error.add_note(f"This is about {what}.")
        raise
    if len(rows) < _FEWEST_ROWS:
        raise LeastCostError(f"{what} has {len(rows)} rows, too few for class shares. Pass some hundreds.")
    if len(rows) < _FEW_ROWS:
        warn(f"{what} has only {len(rows)} rows, so the class shares are very rough. Pass some hundreds.")
    return rows


def _check_reference(rows: Doubles, shares: Doubles, labels: Labels) -> None:
    """EM magnifies any error in the mean probabilities, the more so the less they say."""
    count = len(rows)
    means, squares = np.ones(count) @ rows / count, np.einsum("ij,ij->j", rows, rows) / count
    errors = np.abs(means - shares)
    drifts = errors * shares * (1 - shares) / np.maximum(squares - 2 * shares * means + shares**2, 1e-12)
    is_clear = errors > _CLEAR * np.sqrt(np.maximum(means - squares, 0) / count)
    for at in np.flatnonzero(drifts > np.where(is_clear, _HARMLESS, _BEARABLE))[:1]:
        warn(
            f"the reference gives {labels[at]!r} a mean probability of {means[at]:.3g}, but its share is "
            f"{shares[at]:.3g}. That alone can put the estimate far off. Calibrate on those rows first, and "
            "pass that policy's probabilities."
        )


def _shares(rows: Doubles, old: Doubles) -> Doubles:
    """EM, with the extrapolation of Varadhan and Roland's SQUAREM."""

    def step(shares: Doubles) -> Doubles:
        return np.array(_leastcost.mixture_shares(rows, (shares / old).tolist()))

    shares = old
    for _ in range(_MOST_ROUNDS):
        once = step(shares)
        if np.abs(once - shares).max() < _SETTLED:
            return once
        twice = step(once)
        first, second = once - shares, twice - 2 * once + shares
        stride = max(float(np.linalg.norm(first) / (np.linalg.norm(second) + 1e-300)), 1.0)
        # A share that reached 0 could never leave it.
        while stride > 1.01 and ((shares + 2 * stride * first + stride**2 * second) < twice / 10).any():
            stride = (stride + 1) / 2
        shares = shares + 2 * stride * first + stride**2 * second if stride > 1.01 else twice
    warn(
        f"the class shares did not converge in {_MOST_ROUNDS} rounds, as when the probabilities say little "
        "about the classes. Do not rely on them."
    )
    return shares
