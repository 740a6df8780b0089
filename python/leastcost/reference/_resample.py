"""The samplers. Seeded results are pinned, so none of this arithmetic may change."""

import math
from typing import Any, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _messages
from .._costs.matrix import CostMatrix
from .._costs.roles import positive_class
from .._errors import LeastCostError
from .._inputs.arrays import float_column
from .._inputs.seeds import bit_generator
from .._options import check_choice, open_probability, whole_number
from .._training.rebalance import Rebalanced, Strategy
from .._training.resample import Draw, Method, check_fits
from .._training.weights import Approximation
from .._types import Doubles, Indices, Named, Seed
from ._outcomes import CheckedOutcomes
from ._rows import checked_weights, refuse_first
from ._weights import check_even, mean_mistakes, row_mistakes

_HALF = 2**63
_Stream: TypeAlias = "np.random.PCG64DXSM"


def _uniforms(stream: _Stream, count: int) -> Doubles:
    """The top 52 bits of each number, as a fraction."""
    return (stream.random_raw(count) >> np.uint64(12)).astype(np.float64) * 2.0**-52


def _exponentials(stream: _Stream, count: int) -> Doubles:
    """`-ln(u)` from a series, since platforms' logarithms differ in the last bit."""
    m, exponent = np.frexp(_uniforms(stream, count) + 2.0**-53)
    small = m < math.sqrt(0.5)
    m, exponent = np.where(small, 2 * m, m), exponent - small
    s = (m - 1) / (m + 1)
    series = np.full(count, 2 / 15)
    for odd in (13, 11, 9, 7, 5, 3, 1):
        series = series * (s * s) + 2 / odd
    exponentials: Doubles = exponent * -0.6931471805599453 - s * series
    return exponentials


def _integers(weights: Doubles) -> tuple[NDArray[Any], int]:
    """Python integers `floor(w * 2**exponent)`, of which the largest has 80 bits, and that exponent."""
    exponent = 80 - math.frexp(weights.max())[1]
    return np.asarray(np.frompyfunc(int, 1, 1)(np.ldexp(weights, exponent))), exponent


def _systematic(weights: Doubles, size: int, offset: int) -> Indices:
    """`offset` is a fraction of 2**64."""
    prefixes = np.cumsum(_integers(weights)[0])
    points = (prefixes * size + (prefixes[-1] * offset >> 64)) // prefixes[-1]
    return np.repeat(np.arange(len(weights)), np.diff(points.astype(np.intp), prepend=0))


def _ends(weights: Doubles) -> NDArray[np.int64]:
    """The running sum of the weights, as integers whose total has 62 bits."""
    fine, exponent = _integers(weights)
    return np.cumsum(np.ldexp(weights, exponent + 62 - int(fine.sum()).bit_length()).astype(np.int64))


def _stratified(weights: Doubles, size: int, stream: _Stream) -> Indices:
    ends = _ends(weights)
    total, fractions = int(ends[-1]), stream.random_raw(size).tolist()
    points = [((draw << 64) + fraction) * total // (size << 64) for draw, fraction in enumerate(fractions)]
    return np.asarray(np.searchsorted(ends, np.array(points, np.int64), side="right"))


def _multinomial(weights: Doubles, size: int, stream: _Stream) -> Indices:
    """Sorted uniforms, from running sums of exponentials, looked up in the running sum of the weights."""
    ends = _ends(weights)
    unit = 2.0 ** min(56 - (size + 1).bit_length(), 45)
    sums = np.cumsum(np.rint(_exponentials(stream, size + 1) * unit).astype(np.int64))
    places: Indices = (sums[:-1] * (float(ends[-1]) / float(sums[-1] + 1))).astype(np.int64)
    return np.asarray(np.searchsorted(ends, np.minimum(places, ends[-1] - 1), side="right"))


def _without_replacement(weights: Doubles, size: int, stream: _Stream) -> Indices:
    """The rows with the least `exponential / weight`, compared as exponent and fraction to avoid overflow."""
    rows = np.flatnonzero(weights)
    if size > len(rows):
        raise _messages.too_few_rows(size, len(rows))
    fraction, exponent = np.frexp(weights[rows])
    key_fraction, key_exponent = np.frexp(_exponentials(stream, len(weights))[rows] / fraction)
    return np.sort(rows[np.lexsort((key_fraction, key_exponent - exponent))[:size]])


def resample(
    weights: ArrayLike,
    *,
    method: Method = "rejection",
    size: int | None = None,
    rng: Seed = None,
    max_weight: float | None = None,
    start: int = 0,
) -> Indices:
    """The twin of `leastcost.resample`."""
    column = float_column(weights, "weights")
    draw = Draw(method, size, max_weight, start, len(column))
    size, max_weight, start = draw.size, draw.max_weight, draw.start
    stream = bit_generator(0 if method == "deterministic" else rng)
    values = checked_weights(column, max_weight or math.inf)
    if max_weight is None and not values.any():
        raise _messages.no_weight()
    if method == "rejection":
        stream.advance(start)
        with np.errstate(over="ignore"):  # NumPy 1.26 reports one falsely when it divides by a subnormal.
            kept = values / (max_weight or values.max())
        return start + np.flatnonzero(_uniforms(stream, len(values)) < kept)
    if method == "multinomial":
        return _multinomial(values, size, stream)
    if method == "without_replacement":
        return _without_replacement(values, size, stream)
    if method == "stratified":
        return _stratified(values, size, stream)
    return _systematic(values, size, _HALF if method == "deterministic" else int(stream.random_raw()))


def rebalance(
    y: ArrayLike,
    costs: CostMatrix,
    *,
    strategy: Strategy = "under",
    deterministic: bool = False,
    base_threshold: float = 0.5,
    size: int | None = None,
    amounts: Named | None = None,
    rng: Seed = None,
    method: Approximation = None,
) -> Rebalanced:
    """The twin of `leastcost.rebalance`."""
    rows = CheckedOutcomes(y, costs, amounts, None, "y")
    check_choice("strategy", strategy, get_args(Strategy))
    check_even(rows.costs, method)
    base = open_probability(base_threshold, "base_threshold")
    shares, own = _shares(rows, strategy, base, sized=size is not None)
    counts, targets = rows.counts(), _targets(shares, size, strategy if costs.amounts else "nearest")
    classes = [entry for entry in zip(costs.classes, counts, shares, targets, strict=True) if entry[1]]
    lost, most = [label for label, *_, target in classes if not target], 10**6 if own is None else 0
    _messages.check_sample(
        lost, sum(targets), rows.rows, sized=size is not None, most=max(most, 10 * rows.rows)
    )
    numbers = None if deterministic else bit_generator(rng).random_raw(rows.rows + len(costs.classes))
    parts = [np.empty(0, dtype=np.intp)]
    for column in np.flatnonzero(targets):
        members, target = np.flatnonzero(rows.classes == column), targets[column]
        if numbers is not None and own is None:
            whole, extra = divmod(target, len(members))
            parts += [np.repeat(members, whole), members[np.argsort(numbers[members], kind="stable")[:extra]]]
        else:
            if numbers is not None:  # In sixteen random lots, so that no period in the rows is left.
                members = members[np.argsort(numbers[members] >> np.uint64(60), kind="stable")]
            weights = np.ones(len(members)) if own is None else own[members]
            offset = _HALF if numbers is None else int(numbers[rows.rows + column])
            parts.append(members[_systematic(weights, target, offset)])
    rates = {label: target / count for label, count, _, target in classes}
    return Rebalanced(np.sort(np.concatenate(parts)), rates if own is None else None)


@np.errstate(all="ignore")
def _shares(rows: CheckedOutcomes, strategy: str, base: float, sized: bool) -> tuple[Doubles, Doubles | None]:
    """Each class's rows in the sample, before rounding, and with amounts each row's own weight."""
    costs, own, count = rows.costs, None, len(rows.costs.classes)
    positive = positive_class(costs, "base_threshold") if base != 0.5 else None
    tilt = np.array([1.0 if positive in (None, at) else (1 - base) / base for at in range(count)])
    if costs.amounts:
        own = np.maximum(mistakes := row_mistakes(rows, rows.classes), 0.0)
        if strategy == "negatives":
            positive = positive_class(costs, "strategy='negatives'")
            misses = row_mistakes(rows, positive)
            refuse_first([((rows.classes != positive) & (misses <= 0) & (own > 0), _messages.endless_factor)])
            own = np.select([rows.classes == positive, misses > 0], [1.0, own / misses], 0.0)
        weights = own * tilt[rows.classes]
    else:
        by_class = mean_mistakes(costs) * tilt
        weights = by_class[rows.classes]
    if not weights.any():
        raise _messages.no_weight()
    # The weight of a row that appears once.
    unit = weights[weights > 0].min() if strategy == "over" and not sized else weights.max()
    if own is not None:
        if mistakes.min() < 0:
            _messages.warn_of_paying(int((mistakes < 0).sum()), rows.rows)
        return np.bincount(rows.classes, own, count) * tilt / (1 if strategy == "negatives" else unit), own
    if strategy == "negatives" and (unit := by_class[positive_class(costs, "strategy='negatives'")]) == 0:
        raise LeastCostError(_messages.FREE_MISSES)
    return np.where(rows.counts(), by_class / unit * rows.counts(), 0.0), None


def _targets(shares: Doubles, size: int | None, rounding: str) -> list[int]:
    check_fits(float(shares.sum()) if size is None else whole_number(size, "size"))
    if size is None:
        rounded = {"under": np.floor(shares + 1e-6), "over": np.ceil(shares - 1e-6)}
        return [int(count) for count in rounded.get(rounding, np.floor(shares + 0.5))]
    if not math.isfinite(total := np.cumsum(shares)[-1]):
        raise LeastCostError(_messages.WEIGHTS_OVERFLOW)
    return [
        int(count) for count in np.diff([0, *(int(end / total * size + 0.5) for end in np.cumsum(shares))])
    ]
