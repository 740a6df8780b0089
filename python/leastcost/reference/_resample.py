"""The samplers. Seeded results are pinned, so none of this arithmetic may change."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _faults
from .._arrays import Doubles, Indices, float_column
from .._matrix import CostMatrix
from .._results import Rebalanced
from .._sample_size import Method, Plan, Strategy, sample_options
from .._stream import bit_generator
from ._outcomes import CheckedOutcomes
from ._rows import checked_weights
from ._weights import mistake_costs

_HALF = 2**63


def _uniforms(stream: np.random.PCG64DXSM, count: int) -> Doubles:
    """The top 52 bits of each number, as a fraction."""
    return (stream.random_raw(count) >> np.uint64(12)).astype(np.float64) * 2.0**-52


def _exponentials(stream: np.random.PCG64DXSM, count: int) -> Doubles:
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


def _multinomial(weights: Doubles, size: int, stream: np.random.PCG64DXSM) -> Indices:
    """Sorted uniforms, from running sums of exponentials, looked up in the running sum of the weights."""
    fine, exponent = _integers(weights)
    ends = np.cumsum(np.ldexp(weights, exponent + 62 - int(fine.sum()).bit_length()).astype(np.int64))
    unit = 2.0 ** min(56 - (size + 1).bit_length(), 45)
    sums = np.cumsum(np.rint(_exponentials(stream, size + 1) * unit).astype(np.int64))
    places: Indices = (sums[:-1] * (float(ends[-1]) / float(sums[-1] + 1))).astype(np.int64)
    return np.asarray(np.searchsorted(ends, np.minimum(places, ends[-1] - 1), side="right"))


def _without_replacement(weights: Doubles, size: int, stream: np.random.PCG64DXSM) -> Indices:
    """The rows with the least `exponential / weight`, compared as exponent and fraction to avoid overflow."""
    rows = np.flatnonzero(weights)
    if size > len(rows):
        raise _faults.too_few_rows(size, len(rows))
    fraction, exponent = np.frexp(weights[rows])
    key_fraction, key_exponent = np.frexp(_exponentials(stream, len(weights))[rows] / fraction)
    return np.sort(rows[np.lexsort((key_fraction, key_exponent - exponent))[:size]])


def resample(
    weights: Any,
    *,
    method: Method = "rejection",
    size: int | None = None,
    rng: Any = None,
    max_weight: float | None = None,
    start: int = 0,
) -> Indices:
    """The twin of `leastcost.resample`."""
    column = float_column(weights, "weights")
    size, max_weight, start = sample_options(method, size, max_weight, start, len(column))
    stream = bit_generator(0 if method == "deterministic" else rng)
    values = checked_weights(column, max_weight or math.inf)
    if max_weight is None and not values.any():
        raise _faults.no_weight()
    if method == "rejection":
        stream.advance(start)
        with np.errstate(over="ignore"):  # NumPy 1.26 reports one falsely when it divides by a subnormal.
            kept = values / (max_weight or values.max())
        return start + np.flatnonzero(_uniforms(stream, len(values)) < kept)
    if method == "multinomial":
        return _multinomial(values, size, stream)
    if method == "without_replacement":
        return _without_replacement(values, size, stream)
    return _systematic(values, size, _HALF if method == "deterministic" else int(stream.random_raw()))


def rebalance(
    y: Any,
    costs: CostMatrix,
    *,
    strategy: Strategy = "under",
    deterministic: bool = False,
    base_threshold: float = 0.5,
    size: int | None = None,
    amounts: Any = None,
    rng: Any = None,
) -> Rebalanced:
    """The twin of `leastcost.rebalance`."""
    rows = CheckedOutcomes(y, costs, amounts, None, "y")
    plan = Plan(rows, rows.counts(), mistake_costs, strategy, base_threshold, size)
    numbers = None if deterministic else bit_generator(rng).random_raw(max(rows.rows, len(costs.classes)))
    parts = [np.empty(0, dtype=np.intp)]
    for column in np.flatnonzero(plan.targets):
        members, target = np.flatnonzero(rows.classes == column), plan.targets[column]
        if numbers is not None and plan.weights is None:
            whole, extra = divmod(target, len(members))
            parts += [np.repeat(members, whole), members[np.argsort(numbers[members], kind="stable")[:extra]]]
        else:
            weights = np.ones(len(members)) if plan.weights is None else plan.weights[members]
            parts.append(
                members[_systematic(weights, target, _HALF if numbers is None else int(numbers[column]))]
            )
    return plan.result(np.sort(np.concatenate(parts)))
