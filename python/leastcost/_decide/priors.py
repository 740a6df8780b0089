"""The class shares of rows that have no labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _leastcost
from .._costs.matrix import CostMatrix
from .._errors import LeastCostError, listed, warn
from .._inputs.alignment import Alignment
from .._inputs.containers import column_names, columns_of
from .._inputs.label_columns import distinct, encode, label_column
from .._inputs.labels import column_labels, is_sorted
from .._inputs.posteriors import named_floats
from .._types import Doubles, Label, Labels, Named, Positions
from .policy import Policy
from .settings import Columns

_FEWEST_ROWS = 10
_MOST_ROUNDS = 500
_SETTLED = 1e-8
_BINS = 5
# The posteriors of so many of the commonest classes are checked.
_MOST_CHECKED = 10
# The total variation that is allowed beyond what chance explains.
_ALLOWED = 0.03
_ROWS_FOR_EDGES = 20_000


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
    posteriors: ArrayLike,
    *,
    reference: ArrayLike,
    y_reference: ArrayLike,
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
    reader = Policy(
        CostMatrix(np.eye(2, len(labels)), rows="predicted", classes=labels, check="ignore"),
        classes=None if classes is None else labels,
    )
    before, now = (
        _read(reader, rows, what) for rows, what in ((reference, "reference"), (posteriors, "posteriors"))
    )
    known.add(reference, len(before), "reference")

    old = counts / counts.sum()
    new = _shares(now, old)
    checked = np.argsort(-counts, kind="stable")[: 1 if len(labels) == 2 else _MOST_CHECKED]
    columns = [(f"the probability of {labels[at]!r}", before[:, at], now[:, at]) for at in checked]
    histograms = [_histogram(*one, truth, counts) for one in [*columns, *_watched(watch, known, len(now))]]
    misfit = _check_mixture(histograms, len(columns), counts, new)
    return Priors(
        dict(zip(labels, old.tolist(), strict=True)), dict(zip(labels, new.tolist(), strict=True)), misfit
    )


def _sorted_labels(labels: Labels) -> Labels:
    if not is_sorted(labels):
        raise LeastCostError("y_reference mixes text and numbers; give the columns' order with classes=.")
    return labels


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
    return rows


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


def _watched(watch: Any, known: Alignment, rows: int) -> Iterator[tuple[str, NDArray[Any], NDArray[Any]]]:
    if watch is None:
        return
    if not (isinstance(watch, tuple | list) and len(watch) == 2):
        raise TypeError("watch must be a pair: the reference's columns, and the same columns of the batch.")
    before, now = map(_by_name, watch)
    if before.keys() != now.keys():
        raise LeastCostError(
            f"watch has the columns {listed([*before])} and {listed([*now])}; pass the same in both."
        )
    for name in before:
        what = f"the watched column {name!r}"
        yield (
            what,
            label_column(before[name], what, known).array,
            label_column(now[name], what, Alignment(rows)).array,
        )


def _by_name(columns: Any) -> dict[Any, Any]:
    if (names := column_names(columns)) is not None:
        return dict(zip(names, columns_of(columns), strict=True))
    if isinstance(columns, dict):
        return columns
    return dict(enumerate(np.transpose(columns))) if np.ndim(columns) == 2 else {0: columns}


class _Histogram(NamedTuple):
    """The shares of one column's bins: in each class of the reference, and in the batch of so many rows."""

    what: str
    by_class: Doubles
    batch: Doubles
    rows: int


def _histogram(
    what: str, before: NDArray[Any], now: NDArray[Any], truth: Positions, counts: NDArray[Any]
) -> _Histogram:
    try:
        old, new = (np.asarray(column, np.float64) for column in (before, now))
    except (TypeError, ValueError):  # Text: each of the commonest values has a bin, and the others share one.
        values, frequencies = np.unique(before.astype(str), return_counts=True)
        common = values[np.argsort(-frequencies, kind="stable")[: _BINS + 1]]
        old_bins, new_bins = (
            sum((column.astype(str) == one) * (at + 1) for at, one in enumerate(common))
            for column in (before, now)
        )
    else:
        some = np.sort(old[:: len(old) // _ROWS_FOR_EDGES + 1])
        edges = some[np.arange(1, _BINS) * len(some) // _BINS]
        # Missing values have a bin of their own.
        old_bins, new_bins = (
            sum(((column > edge).view(np.uint8) for edge in edges), np.isnan(column) * np.uint8(_BINS))
            for column in (old, new)
        )
    width = _BINS + 2
    cells = np.bincount(truth * np.intp(width) + old_bins, minlength=len(counts) * width).reshape(-1, width)
    return _Histogram(
        what, cells / counts[:, np.newaxis], np.bincount(new_bins, minlength=width) / len(now), len(now)
    )


def _check_mixture(
    histograms: list[_Histogram], fitted_on: int, counts: NDArray[Any], estimate: Doubles
) -> float:
    """The largest misfit of the mixture that best fits the first so many histograms."""
    by_class = np.hstack([one.by_class for one in histograms[:fitted_on]])
    batch, mix = np.concatenate([one.batch for one in histograms[:fitted_on]]), estimate + 1e-3 / len(counts)
    for _ in range(100):
        mix = mix * (by_class @ (batch / np.maximum(mix @ by_class, 1e-300)))
        mix /= mix.sum() or 1
    misfits, excesses = [], []
    for one in histograms:
        expected = mix @ one.by_class
        variances = expected * (1 - expected) / one.rows + (mix**2 / counts) @ (
            one.by_class * (1 - one.by_class)
        )
        misfits.append(float(np.abs(one.batch - expected).sum() / 2))
        # By chance alone, a misfit averages 0.4 times this sum of standard errors.
        excesses.append(misfits[-1] - _ALLOWED - np.sqrt(np.abs(variances)).sum())
    if excesses[worst := int(np.argmax(excesses))] > 0:
        warn(
            f"the batch is not a mixture of the reference's classes: {histograms[worst].what} has a misfit "
            f"of {misfits[worst]:.2f}. More than the class shares has moved, so the estimate may be far off. "
            "Label some of the batch, and use calibrate."
        )
    return max(misfits)
