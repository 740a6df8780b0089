"""Calibration: the fits, the choice of form, and the fields that hold it."""

import math
import pickle

import cases
import leastcost as lc
import numpy as np
import pytest
from estimators import COSTS, X, Y
from hypothesis import given, settings
from hypothesis import strategies as st
from leastcost._decide.calibrate import affine
from leastcost._decide.labelled import Labelled
from leastcost.sklearn import MinimumCostClassifier
from miscalibrated import GENERATED, REAL, drawn
from scipy.optimize import minimize
from scipy.special import expit, logit, logsumexp
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC, LinearSVC
from twins import SETTINGS, assert_twins, machine

FIVE = lc.CostMatrix.binary(fp=1, fn=5)
CURVE = [(-6.0, -2.9), (-1.0, -1.6), (4.0, 0.8)]
# The long profile has 25 times as many.
REPEATS = max(settings().max_examples // 8, 10)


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
            rows = np.ascontiguousarray((z if logits else cases.softmax(z))[:, order])
            policies.add(affine(given, Labelled(rows, y.astype(np.uint16), weights.astype(float))))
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


@pytest.mark.parametrize("name", GENERATED)
def test_on_average_it_is_never_much_dearer_and_mends_what_is_far_off(name):
    scored = GENERATED[name]()
    repeats = max(REPEATS, 60 * ("threshold" in name))  # A rare split costs those a lot.
    (raw, hundred), (_, thousand) = scored.costs(100, repeats), scored.costs(1000, repeats // 3)
    best = np.mean(np.min(scored.truth @ scored.policy.costs.values.T, axis=1))
    # Those that are right by luck at the threshold alone are a known limit: 1,000 rows hold 7 positives.
    assert hundred < (1.15 if "threshold" in name else 1.03) * raw
    if "threshold" in name:
        assert thousand < 1.15 * raw
    elif name.endswith(("votes", "hard")):  # These have lost some of the truth.
        assert thousand < (1.01 if "classes" in name else 0.75) * raw
    else:
        assert thousand < (1.25 if "saturated" in name else 1.05) * best


@pytest.mark.parametrize(
    ("name", "rows", "share"),
    [
        ("77 intents, the dear model", 300, 1.02),
        ("77 intents, the cheap model", 300, 0.75),
        ("taiwan, naive Bayes", 5000, 0.87),
        ("taiwan, logistic regression", 5000, 0.95),
        ("bank, a forest", 5000, 0.84),
        ("nsl, naive Bayes", 5000, 0.5),
    ],
)
def test_real_models(data, name, rows, share):
    raw, calibrated = REAL[name]().costs(rows, 3)
    assert calibrated < share * raw


def test_true_probabilities_are_left_alone_on_few_rows_and_where_no_row_is_positive():
    scored = GENERATED["true"]()
    kept = [
        lc.calibrate(*scored.take(seen)[:2], scored.policy) is scored.policy
        for seen, _ in scored.splits(20, 50)
    ]
    assert np.mean(kept) > 0.9
    rare = lc.Policy(lc.CostMatrix.binary(fp=1, fn=500))
    assert lc.calibrate(np.zeros(500, int), expit(np.random.default_rng(0).normal(-8, 2, 500)), rare) is rare


def test_a_form_that_costs_more_money_is_rejected():
    # The scores are too high, but here the rows that mending them would let through are the dear ones.
    rng, costs = np.random.default_rng(0), lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss"))
    p = rng.uniform(0.2, 0.4, 2000)
    y = rng.random(2000) < p / 2
    assert lc.calibrate(y, p, costs).bias[1] == pytest.approx(-0.9, abs=0.3)
    assert lc.calibrate(y, p, costs, amounts={"loss": 4}) != lc.Policy(costs)
    assert lc.calibrate(y, p, costs, amounts={"loss": np.where(y, 4, 1)}) == lc.Policy(costs)


def test_a_fitted_curve_rises_strictly_and_the_same_call_gives_the_same_policy():
    for name in ("votes", "saturated float32", "hard"):
        scored = GENERATED[name]()
        found = set()
        for setting in SETTINGS:
            with machine(*setting):
                found.add(lc.calibrate(*scored.take(slice(3000))[:2], scored.policy))
        (policy,) = found
        odds = logit(policy.probabilities(np.unique(scored.scores[:3000]))[:, 1])
        assert (policy.curve is not None, np.diff(odds).min() > 0) == (True, True)


def test_rows_whose_class_had_no_chance_count():
    rows, y = (
        np.eye(3)[np.arange(300) % 3],
        np.where(np.arange(300) < 60, np.arange(300) + 1, np.arange(300)) % 3,
    )
    policy = lc.calibrate(y, rows, lc.CostMatrix.zero_one(range(3)))
    np.testing.assert_allclose(policy.probabilities(rows[:1]), [[0.8, 0.1, 0.1]], atol=0.01)


@pytest.mark.parametrize("name", ["bold", "5 classes, tilted"])
def test_weights_padding_and_an_axis(name):
    scored, weights = GENERATED[name](), np.random.default_rng(0).integers(4, size=1200)
    y, p, _ = scored.take(slice(1200))
    p = p if p.ndim == 2 else np.column_stack([1 - p, p])

    def believed(*rows, **options):
        return lc.calibrate(*rows, scored.policy, **options).probabilities(p)

    repeated = believed(y.repeat(weights), p.repeat(weights, axis=0))
    np.testing.assert_allclose(believed(y, p, sample_weight=weights), repeated, atol=0.05)
    kept = believed(y[weights > 0], p[weights > 0])
    np.testing.assert_allclose(believed(y, p, sample_weight=(weights > 0) / 64), kept)
    padded, planes = np.where(weights > 0, y, -100), np.where(weights[:, None] > 0, p, np.nan)
    planes = np.ascontiguousarray(planes.reshape(4, 300, -1).transpose(0, 2, 1))
    np.testing.assert_allclose(believed(padded.reshape(4, 300), planes, axis=1, ignore=-100), kept)


def test_padding_in_one_column_is_not_read():
    y, p, _ = (scored := GENERATED["bold"]()).take(slice(800))
    is_padding = np.arange(800) % 8 == 3
    padded = lc.calibrate(
        np.where(is_padding, -100, y), np.where(is_padding, np.nan, p), scored.policy, ignore=-100
    )
    assert padded == lc.calibrate(y[~is_padding], p[~is_padding], scored.policy)


def test_what_calibration_cannot_do_is_refused(monkeypatch):
    y, p = np.arange(100) % 2, np.resize([0.2, 0.7, 0.6, 0.4, 0.1, 0.9], 100)
    with pytest.raises(lc.LeastCostError, match="at least 2 rows"):
        lc.calibrate([1], [0.5], FIVE)
    with pytest.raises(lc.PosteriorError, match="row 100"):
        lc.calibrate([*y, 1], [*p - 1, math.nan], lc.Policy(FIVE, logits=True, fallback=1))
    monkeypatch.setattr("leastcost._decide.forms._MOST_STEPS", 1)
    with pytest.raises(lc.LeastCostError, match="did not converge"):
        lc.calibrate(y, p, FIVE)


def test_a_curve_and_a_floor_by_hand():
    policy = lc.Policy(FIVE, curve=CURVE, temperature=2, bias={1: 1})
    found = logit(policy.probabilities([0, expit(-3.5), expit(-1), 1])[:, 1])
    np.testing.assert_allclose(found, np.array([-2.9, -2.25, -1.6, 0.8]) / 2 + 1)
    first = lc.Policy(cases.matrix(FIVE.values, positive=0), curve=CURVE)
    assert first.explain([1, 0]).probabilities[0] == pytest.approx(expit(0.8))
    floored = lc.Policy(lc.CostMatrix.zero_one(range(4)), classes=[0, 1, 3], floor=0.1)
    for one, row in ((floored, [0.8, 0.2, 0]), (floored.replace(logits=True), [9, 9 - math.log(4), -np.inf])):
        np.testing.assert_allclose(one.probabilities([row]), [np.array([0.8, 0.2, 0.1]) / 1.1])
        assert one.expected_costs([row])[0, 2] == pytest.approx(1)
    for one in (policy, floored):
        assert lc.Policy.from_json(one.to_json()) == pickle.loads(pickle.dumps(one)) == one


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"curve": [(0, 1), (1, 0)]}, "never fall"),
        ({"curve": [(0, 0), (0, 1)]}, "must rise"),
        ({"curve": [(0, 0), (np.inf, 1)]}, "finite"),
        ({"curve": [(0, 0)]}, "2 to 1000 knots"),
        ({"curve": [0, 1]}, "pairs of log-odds"),
        ({"curve": CURVE, "floor": 0.1}, "leave floor at 0"),
        ({"curve": CURVE, "costs": lc.CostMatrix.zero_one(range(3))}, "two classes"),
        ({"floor": 0.5}, "under 1 / 2"),
        ({"floor": np.nan}, "0 or more"),
    ],
)
def test_bad_curves_and_floors_are_refused(options, message):
    with pytest.raises((lc.LeastCostError, TypeError), match=message):
        lc.Policy(FIVE).replace(**options)


@given(st.integers(0, 2**32), st.sampled_from([2, 2, 2, 3, 9, 40]), st.booleans())
def test_curves_and_floors_equal_the_reference_on_each_side_of_a_boundary(seed, k, logits):
    rng, n = np.random.default_rng(seed), 300
    values, amounts = (
        cases.random_costs(rng, k, rng.choice([k, k, k + 1, 7])).astype(object),
        {"x": rng.lognormal(0, 2, n)},
    )
    values[0, 1] += [0, lc.Amount("x")][rng.integers(2)]
    options = {
        "temperature": rng.choice([1, 0.3, 2.5]),
        "bias": {1: rng.normal()},
        "classes": rng.permutation(k),
    }
    if k > 2 or rng.random() < 0.2:
        options["floor"] = rng.choice([0.5 / k, 1e-4, 1e-15, 1e-300])
    elif rng.random() < 0.8:
        knots = np.sort(rng.normal(0, [rng.choice([3, 3, 200]), 4], (rng.integers(2, 9), 2)), axis=0)
        options["curve"] = knots
    costs = cases.matrix(values, positive=int(rng.integers(2)) if k == 2 else None)
    policy = lc.Policy(costs, logits=logits, fallback=0, **options)
    near, far = (rng.normal(0, rng.choice([2, 8, 60]), (n, k)) for _ in range(2))
    form, batches = np.asarray if logits else cases.softmax, []
    own = policy.argmin(form(near), amounts=amounts)
    for step in range(45):
        is_same = (policy.argmin(form(middle := (near + far) / 2), amounts=amounts) == own)[:, None]
        near, far = np.where(is_same, middle, near), np.where(is_same, far, middle)
        batches.append(form(near if step % 2 else far))
    rows = np.vstack([form(rng.normal(0, 3, (4 * n, k))), *batches[::4]]).astype(rng.choice(["f4", "f8"]))
    order, column = rng.permutation(len(rows)), np.tile(amounts["x"], len(rows) // n)
    rows[-9:, 0] = [np.nan, np.inf, -np.inf, 0, 1, -1e-5, -1, 1e-44, 1e30]
    order = np.concatenate([order[order < len(rows) - 9], np.arange(len(rows) - 9, len(rows))])
    rows, column = rows[order], column[order]
    expected = assert_twins(lc.decide, rows, policy, amounts={"x": column})
    assert [
        policy.decide_one(row, {"x": x}) for row, x in zip(rows[-40:], column[-40:], strict=True)
    ] == expected[-40:].tolist()
    np.testing.assert_array_equal(policy.probabilities(rows), lc.reference.probabilities(rows, policy))
    if k == 2:
        assert_twins(lc.decide, {costs.positive: rows[:, 0]}, policy, amounts={"x": column})


def test_the_estimators_policy_carries_its_calibration():
    tilted = LogisticRegression(class_weight="balanced")
    model = MinimumCostClassifier(tilted, COSTS, calibration="affine").fit(X, Y)
    held_out = cross_val_predict(tilted, X, Y, method="predict_proba")
    expected = lc.calibrate(Y, held_out, COSTS, classes=model.classes_)
    np.testing.assert_allclose(
        model.policy_.probabilities(held_out), expected.probabilities(held_out), atol=0.03
    )
    saved = lc.Policy.from_json(model.policy_.to_json())
    np.testing.assert_array_equal(saved.decide(model.estimator_.predict_proba(X)), model.predict(X))
    for inner in (tilted, FrozenEstimator(model.estimator_), LinearSVC()):
        believed = MinimumCostClassifier(inner, COSTS, calibration="affine").fit(X, Y).predict_proba(X)
        assert believed[:, 0].mean() == pytest.approx(np.mean(Y == "bad"), abs=0.02)


def test_margins_between_pairs_are_not_taken_for_logits():
    with pytest.raises(lc.LeastCostError, match="ovr"):
        MinimumCostClassifier(SVC(decision_function_shape="ovo"), calibration="affine").fit(
            X, np.arange(len(Y)) % 3
        )


def test_a_low_temperature_magnifies_the_rounding_of_a_floor():
    values = 1 - np.eye(9)
    values[0, 1:], values[2:] = 1e3, 1e6
    policy = lc.Policy(cases.matrix(values), logits=True, floor=0.999 / 9, temperature=0.001)
    near = np.random.default_rng(0).normal(0, 0.001, (1000, 9))
    far, own = near + 3 * np.eye(9)[0], policy.argmin(near)
    for _ in range(30):
        expected = lc.reference.decide(middle := (near + far) / 2, policy)
        assert (policy.argmin(middle) == expected).all()
        near, far = np.where((expected == own)[:, None], [middle, far], [near, middle])
