"""Calibration, and following a shift in the class shares."""

import math

import cases
import leastcost as lc
import numpy as np
import pandas as pd
import pytest
from estimators import COSTS, X, Y
from leastcost.sklearn import MinimumCostClassifier
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC, LinearSVC
from twins import SETTINGS, machine

FIVE = lc.CostMatrix.binary(fp=1, fn=5)


def drawn(rng, rows):
    return (rows.cumsum(axis=1) < rng.random((len(rows), 1))).sum(axis=1).clip(0, rows.shape[1] - 1)


@pytest.mark.parametrize("k", [2, 5, 40])
@pytest.mark.parametrize("logits", [True, False])
def test_the_fit_is_the_optimum_of_the_stated_loss(k, logits):
    rng = np.random.default_rng(k)
    z, weights = rng.normal(0, 3, (300, k)), rng.integers(0, 4, 300)
    y, start = drawn(rng, cases.softmax(z / 2)).clip(0, max(k - 2, 1)), np.append(1 / 1.5, rng.normal(size=k))

    def loss(settings):
        scores = settings[0] * z + settings[1:]
        return weights @ (logsumexp(scores, axis=1) - scores[np.arange(300), y]) + 0.05 * np.sum(
            (settings - start) ** 2
        )

    order = rng.permutation(k)
    given = lc.Policy(
        lc.CostMatrix.zero_one(range(k)),
        classes=order,
        logits=logits,
        temperature=1.5,
        bias=dict(enumerate(start[1:])),
    )
    policies = set()
    for setting in SETTINGS:
        with machine(*setting):
            policies.add(
                lc.calibrate(y, (z if logits else cases.softmax(z))[:, order], given, sample_weight=weights)
            )
    (policy,) = policies
    found = np.array([1 / policy.temperature, *policy.bias.values()])
    assert loss(found) == pytest.approx(minimize(loss, start).fun, rel=1e-7)


def test_a_temperature_and_a_bias_are_given_back():
    rng = np.random.default_rng(0)
    z, bias = rng.normal(0, 2, (20_000, 4)), np.array([2.0, 0, -1, 0])
    policy = lc.calibrate(
        drawn(rng, cases.softmax(z)), 2.5 * z + bias, lc.Policy(lc.CostMatrix.ordinal(range(4)), logits=True)
    )
    assert policy.temperature == pytest.approx(2.5, rel=0.03)
    np.testing.assert_allclose(policy.probabilities(2.5 * z + bias), cases.softmax(z), atol=0.03)


def test_the_pull_fades_so_that_a_weighted_model_of_a_rare_class_comes_back():
    rng = np.random.default_rng(0)
    odds = rng.normal(-7.7, 1.25, 1_000_000)
    y = rng.random(len(odds)) < expit(odds)
    believed = lc.calibrate(y, tilted := expit(odds + math.log(999)), FIVE).probabilities(tilted)[:, 1]
    assert believed.mean() == pytest.approx(y.mean(), rel=0.002)
    assert np.median(np.abs(believed / expit(odds) - 1)) < 0.1


def test_rows_that_no_setting_could_help_are_left_out():
    rng = np.random.default_rng(0)
    rows = cases.votes(rng, 400, 3)
    y, costs = drawn(rng, rows), lc.CostMatrix.zero_one(range(3))
    with pytest.warns(lc.CostWarning, match="2 rows are left out"):
        policy = lc.calibrate([*y, 0, 0], [*rows, [0, 1, 0], [0, 0.5, 0.5]], costs)
    assert policy.temperature == pytest.approx(lc.calibrate(y, rows, costs).temperature)


def test_what_calibration_cannot_do_is_said(monkeypatch):
    y, p = np.arange(100) % 2, np.resize([0.2, 0.7, 0.6, 0.4, 0.1, 0.9], 100)
    with pytest.raises(lc.LeastCostError, match="at least 2 rows"):
        lc.calibrate([1], [0.5], FIVE)
    with pytest.warns(lc.CostWarning, match="too few"):
        lc.calibrate(y[:6], p[:6], FIVE)
    with pytest.warns(lc.CostWarning, match="do not rise"):
        assert lc.calibrate(1 - y[:40], p[:40], FIVE).temperature > 100
    with pytest.raises(lc.PosteriorError, match="row 100"):
        lc.calibrate([*y, 1], [*p - 1, math.nan], lc.Policy(FIVE, logits=True, fallback=1))
    assert lc.calibrate(y, p, FIVE, sample_weight=np.full(100, 1e-6)).temperature == pytest.approx(
        lc.calibrate(y, p, FIVE).temperature
    )
    monkeypatch.setattr("leastcost._decide.calibrate._MOST_STEPS", 1)
    with pytest.warns(lc.CostWarning, match="did not converge"):
        lc.calibrate(y, p, FIVE)


def test_the_estimators_policy_carries_its_calibration():
    tilted = LogisticRegression(class_weight="balanced")
    model = MinimumCostClassifier(tilted, COSTS, calibration="affine").fit(X, Y)
    held_out = cross_val_predict(tilted, X, Y, method="predict_proba")
    assert model.policy_.temperature == pytest.approx(
        lc.calibrate(Y, held_out, COSTS, classes=model.classes_).temperature
    )
    saved = lc.Policy.from_json(model.policy_.to_json())
    np.testing.assert_array_equal(saved.decide(model.estimator_.predict_proba(X)), model.predict(X))
    for inner in (tilted, FrozenEstimator(model.estimator_), LinearSVC()):
        believed = MinimumCostClassifier(inner, COSTS, calibration="affine").fit(X, Y).predict_proba(X)
        assert believed[:, 0].mean() == pytest.approx(np.mean(Y == "bad"), abs=0.02)


def population(rng, n, shares, old):
    y = rng.choice(len(shares), n, p=shares)
    x = rng.normal(size=(n, len(shares))) + 1.5 * np.eye(len(shares))[y]
    return cases.softmax(1.5 * x + np.log(old)), y


@pytest.mark.parametrize(("old", "new"), [([0.8, 0.2], [0.5, 0.5]), ([0.5, 0.3, 0.2], [0.1, 0.9, 0.0])])
def test_the_shares_are_those_of_plain_em(old, new):
    rng = np.random.default_rng(0)
    (before, y), (now, _) = population(rng, 20_000, old, old), population(rng, 10_000, new, old)
    found = lc.estimate_priors(now, reference=before, y_reference=y)
    shares = counted = np.bincount(y) / len(y)
    for _ in range(2000):
        joint = now * (shares / counted)
        shares = (joint / joint.sum(axis=1, keepdims=True)).mean(axis=0)
    assert list(found.old.values()) == counted.tolist()
    np.testing.assert_allclose(list(found.new.values()), shares, atol=1e-5)
    np.testing.assert_allclose(shares, new, atol=0.03)
    assert found.misfit < 0.03


def test_a_batch_that_is_no_mixture_warns_and_a_small_one_does_not():
    rng, old = np.random.default_rng(0), [0.7, 0.3]
    before, y = population(rng, 5000, old, old)
    known = {"reference": before, "y_reference": np.array(["a", "b"])[y]}
    for _ in range(20):
        assert lc.estimate_priors(population(rng, 100, [0.5, 0.5], old)[0], **known).new["b"] > 0.2
    with pytest.warns(lc.CostWarning, match="not a mixture"):
        assert lc.estimate_priors(cases.softmax(np.log(before) / 3), **known).misfit > 0.2
    frame = pd.DataFrame({"loan": rng.lognormal(size=5000), "region": rng.choice(["n", "s"], 5000)})
    assert lc.estimate_priors(before, **known, watch=(frame, frame.iloc[:, ::-1])).misfit < 0.01
    for name, moved in (("loan", 2 * frame["loan"]), ("region", "n")):
        with pytest.warns(lc.CostWarning, match=f"watched column '{name}'"):
            lc.estimate_priors(before, **known, watch=(frame, frame.assign(**{name: moved})))


@pytest.mark.filterwarnings("ignore:.*Calibrate on those rows")
def test_what_an_estimate_of_shares_needs_is_said(monkeypatch):
    rows, y = population(np.random.default_rng(0), 300, [0.5, 0.5, 0], [0.4, 0.4, 0.2])
    with pytest.raises(lc.LeastCostError, match=r"no rows of the classes \[2\]"):
        lc.estimate_priors(rows, reference=rows, y_reference=y, classes=range(3))
    with pytest.raises(lc.LeastCostError, match="3 columns, but y_reference has"):
        lc.estimate_priors(rows, reference=rows, y_reference=y)
    y[:50] = 2
    with pytest.raises(lc.LeastCostError, match="too few"):
        lc.estimate_priors(rows[:3], reference=rows, y_reference=y)
    monkeypatch.setattr("leastcost._decide.priors._MOST_ROUNDS", 1)
    with pytest.warns(lc.CostWarning, match="did not converge"):
        lc.estimate_priors(rows, reference=rows, y_reference=y)


def test_new_shares_compound_and_can_rule_a_class_out():
    even, rare, rows = {0: 1, 1: 1}, {0: 0.9, 1: 0.1}, cases.flat(np.random.default_rng(0), 50, 2)
    policy = lc.Policy(FIVE).with_priors(old=even, new=rare)
    np.testing.assert_allclose(policy.probabilities(rows), lc.adjust_priors(rows, old=even, new=rare))
    assert policy.with_priors(old=rare, new=even) == lc.Policy(FIVE)
    assert policy.with_priors(old=even, new={0: 1, 1: 0}).bias[1] == -math.inf
    for old, message in (
        ({0: 1, 1: 0}, "never occurred"),
        ({0: 1}, "lacks"),
        ([0.5, 0.5], "by label"),
        ({0: -1, 1: 2}, "negative"),
        ({0: 0, 1: 0}, "not all 0"),
    ):
        with pytest.raises((lc.LeastCostError, TypeError), match=message):
            policy.with_priors(old=old, new=even)


def test_a_reference_that_would_mislead_is_named():
    rng = np.random.default_rng(0)
    risk = rng.beta(1, 4, 20_000)
    y, flags = np.where(rng.random(20_000) < risk, "bad", "good"), rng.random(20_000) < 0.9

    def estimate(rows, **options):
        return lc.estimate_priors(rows, reference=rows, y_reference=y, **options)

    for rows in (risk, np.column_stack([1 - risk, risk])):
        with pytest.raises(lc.LeastCostError, match="give their order with classes="):
            estimate(rows)
        assert estimate(rows, classes=["good", "bad"]).new["bad"] == pytest.approx(0.2, abs=0.03)
    for rows in (1.3 * risk / (1 + 0.3 * risk), np.full(20_000, 0.2)):
        with pytest.warns(lc.CostWarning, match="Calibrate on those rows first"):
            estimate(rows, classes=["good", "bad"])
    for watch in ((flags, ~flags), (~flags, flags), (0 * risk, 0 * risk - 5)):
        with pytest.warns(lc.CostWarning, match="not a mixture"):
            assert estimate(1 - risk, watch=watch).misfit > 0.7
    with pytest.warns(lc.CostWarning, match="only 12 rows"):
        lc.estimate_priors(1 - risk[:12], reference=1 - risk, y_reference=y)


def test_margins_between_pairs_are_not_taken_for_logits():
    with pytest.raises(lc.LeastCostError, match="ovr"):
        MinimumCostClassifier(SVC(decision_function_shape="ovo"), calibration="affine").fit(
            X, np.arange(len(Y)) % 3
        )
