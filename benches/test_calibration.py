"""Calibration, class shares and the report."""

from functools import partial

import cases
import leastcost as lc
import numpy as np
import pytest
from race import OURS, Race, heats, run_race
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

MILLION = 1_000_000
FIVE = lc.CostMatrix.binary(fp=1, fn=5)


class Given(ClassifierMixin, BaseEstimator):
    """A model that costs nothing: its margins are its input."""

    classes_ = np.array([0, 1])

    def __sklearn_is_fitted__(self):
        return True

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, 0] > 0

    def decision_function(self, X):
        return X[:, 0]


def scored(n):
    rng = np.random.default_rng(0)
    odds = rng.normal(-2, 1.5, n)
    return (rng.random(n) < expit(odds)).astype(np.intp), 2 * odds + 1


def prepare_two_classes():
    (y, z), policy = scored(MILLION), lc.Policy(FIVE, logits=True)
    one_split = [(np.arange(0), np.arange(MILLION))]
    calls = {
        OURS: lambda: lc.calibrate(y, z, policy),
        "scikit-learn": lambda: CalibratedClassifierCV(
            FrozenEstimator(Given()), cv=one_split, ensemble=True
        ).fit(z[:, None], y),
    }
    theirs = calls["scikit-learn"]().predict_proba(z[:1000, None])
    np.testing.assert_allclose(calls[OURS]().probabilities(z[:1000]), theirs, atol=1e-3)
    return calls


def prepare_many_classes():
    rng = np.random.default_rng(0)
    z = 3 * rng.standard_normal((50_000, 1000), np.float32)
    y = (z / 1.5 + rng.gumbel(size=z.shape)).argmax(axis=1)
    policy = lc.Policy(lc.CostMatrix.zero_one(range(1000)), logits=True)
    assert lc.calibrate(y, z, policy).temperature == pytest.approx(1.5, rel=0.03)
    return {OURS: lambda: lc.calibrate(y, z, policy)}


def prepare_shares(k, n):
    rng, shares = np.random.default_rng(0), np.arange(1, k + 1) / (k * (k + 1) / 2)
    y, later = rng.integers(k, size=20_000), rng.choice(k, n, p=shares)
    before, now = (
        cases.softmax(1.5 * (rng.normal(size=(len(c), k)) + 1.5 * np.eye(k)[c])) for c in (y, later)
    )
    old = np.bincount(y) / len(y)

    def loop():
        """Two products for each step, and no temporary of the rows' size."""
        last, new = 0, old
        while np.abs(new - last).max() >= 1e-8:
            last, new = new, (1 / (now @ (new / old))) @ now * (new / old) / n
        return new

    calls = {OURS: lambda: lc.estimate_priors(now, reference=before, y_reference=y), "numpy": loop}
    np.testing.assert_allclose(list(calls[OURS]().new.values()), loop(), atol=1e-6)
    return calls


def prepare_report(n):
    y, z = scored(n)
    p, segments = expit(z), np.arange(n) % 10
    assert lc.report(y, p, FIVE, by=segments).total == lc.total_cost(y, lc.decide(p, FIVE), FIVE)
    return {OURS: lambda: lc.report(y, p, FIVE, by=segments)}


RACES = [
    Race("calibrate", "1M rows, k=2", prepare_two_classes, (OURS, "scikit-learn")),
    Race("calibrate", "50,000 rows, k=1000", prepare_many_classes, (OURS,)),
    *[Race("estimate_priors", f"1M rows, k={k}", partial(prepare_shares, k, MILLION)) for k in (2, 10)],
    *[Race("report", f"{n:,} rows", partial(prepare_report, n), (OURS,)) for n in (MILLION // 10, MILLION)],
]


@heats(RACES)
def test_calibration(benchmark, race):
    run_race(benchmark, race)
