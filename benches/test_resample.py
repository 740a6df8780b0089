"""Samplers on log-normal weights, against the best plain NumPy for the same job."""

from functools import partial

import leastcost as lc
import numpy as np
from imblearn.over_sampling import RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from leastcost import reference
from race import ALL_THREADS, OURS, Race, heats, run_race

ROWS = 5_000_000


def numpy_systematic(w, offset):
    points = np.cumsum(w)
    points *= len(w) / points[-1]
    points += offset
    return np.repeat(np.arange(len(w)), np.diff(points.astype(np.intp), prepend=0))


def numpy_stratified(w, rng):
    ends = np.cumsum(w)
    return np.searchsorted(ends, (np.arange(len(w)) + rng.random(len(w))) * (ends[-1] / len(w)))


def numpy_without_replacement(w, rng):
    keys = rng.standard_exponential(len(w))
    keys /= w
    return np.argpartition(keys, len(w) // 100)[: len(w) // 100]


BASELINES = {
    "rejection": lambda w, rng: np.flatnonzero(rng.random(len(w)) * w.max() < w),
    "systematic": lambda w, rng: numpy_systematic(w, rng.random()),
    "stratified": numpy_stratified,
    "deterministic": lambda w, _: numpy_systematic(w, 0.5),
    "multinomial": lambda w, rng: np.repeat(np.arange(len(w)), rng.multinomial(len(w), w / w.sum())),
    "without_replacement": numpy_without_replacement,
}


def prepare(method, rows):
    rng = np.random.default_rng(0)
    weights = rng.lognormal(0, 1, rows)

    def sample(module, w):
        return module.resample(
            w, method=method, rng=1, size=len(w) // 100 if method == "without_replacement" else None
        )

    np.testing.assert_array_equal(sample(lc, weights[:ROWS]), sample(reference, weights[:ROWS]))
    return {OURS: lambda: sample(lc, weights), "numpy": lambda: BASELINES[method](weights, rng)}


def prepare_rebalance(strategy, rival):
    rng = np.random.default_rng(0)
    x, y = rng.random((ROWS, 10)), (rng.random(ROWS) < 0.1).astype(np.intp)
    costs = lc.CostMatrix.binary(fp=1, fn=9)

    def ours():
        rows = lc.rebalance(y, costs, strategy=strategy, rng=0).indices
        return x.take(rows, axis=0), y.take(rows)

    counts = np.bincount(ours()[1])
    np.testing.assert_allclose(counts[1] / counts[0], 9 * y.mean() / (1 - y.mean()), rtol=1e-5)
    sampler = rival(sampling_strategy=dict(enumerate(counts)), random_state=0)
    return {OURS: ours, "imbalanced-learn": lambda: sampler.fit_resample(x, y)}


RACES = [
    *[
        Race("resample", method, partial(prepare, method, ROWS), threads=(1, ALL_THREADS))
        for method in BASELINES
    ],
    *[
        Race("resample", f"{method}, 50M rows", partial(prepare, method, 10 * ROWS), (OURS,))
        for method in BASELINES
    ],
    *[
        Race("rebalance", strategy, partial(prepare_rebalance, strategy, rival), (OURS, "imbalanced-learn"))
        for strategy, rival in [("under", RandomUnderSampler), ("over", RandomOverSampler)]
    ],
]


@heats(RACES)
def test_resample(benchmark, race):
    run_race(benchmark, race)
