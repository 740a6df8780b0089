"""Logits, temperatures, biases, fallbacks, axes and the cheapest few, against the reference."""

import math

import cases
import leastcost as lc
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from leastcost import reference
from test_decide_properties import KINDS, SHAPES_OF_AMOUNTS, cost_values, posterior_rows, rngs
from twins import assert_twins, outcome

DTYPES = [ml_dtypes.bfloat16, "f2", "f4", "f4", "f8", "f8"]


def top(rows, policy, count, **options):
    return policy.top(rows, count, **options)


def probabilities(rows, policy, **options):
    return policy.probabilities(rows, **options)


def expected_costs(rows, policy, **options):
    return policy.expected_costs(rows, **options)


@st.composite
def problems(draw, sizes=(2, 2, 2, 3, 5, 9, 19, 40, 100, 165)):
    """Rows that the policy's softmax takes to near its boundaries."""
    rng, k = draw(rngs), draw(st.sampled_from(sizes))
    values = cost_values(rng, draw(st.sampled_from(KINDS)), k, draw(st.sampled_from([k, k, k + 1, 2])))
    costs, amounts = cases.matrix(values), None
    if k <= 40 and draw(st.integers(0, 3)) == 0:
        shape = SHAPES_OF_AMOUNTS[draw(st.sampled_from(list(SHAPES_OF_AMOUNTS)))]
        costs, amounts = (
            cases.matrix(shape(values, lc.Amount("x"), lc.Amount("y", signed=True))),
            {"x": 2.5, "y": -1},
        )
        values = reference.expected_costs(np.eye(k), costs, amounts=amounts).T
    temperature, logits = (
        draw(st.sampled_from([1, 1, 0.3, 2.5, 1e-5])),
        draw(st.sampled_from([True, True, False])),
    )
    bias, order = rng.normal(0, draw(st.sampled_from([0, 1, 8])), k), rng.permutation(k)
    with np.errstate(all="ignore"):
        z = (
            np.log(posterior_rows(rng, values, draw(st.sampled_from([1, 7, 90, 1100 if k < 6 else 150]))))
            - bias
        ) * temperature
        rows = z + draw(st.sampled_from([0, 7, -800, 1e9])) if logits else cases.softmax(z)
        if draw(st.integers(0, 5)) == 0:
            bias[rng.integers(k)] = -math.inf
        classes = order if draw(st.booleans()) else np.arange(k)
        rows = np.array(rows[:, classes], draw(st.sampled_from(DTYPES)), order=draw(st.sampled_from("CF")))
    options = {
        "logits": logits,
        "temperature": temperature,
        "bias": dict(enumerate(bias)),
        "classes": classes,
    }
    return rows, lc.Policy(costs, ties=draw(st.sampled_from([None, "last"])), **options), amounts


@given(problems())
def test_decisions_equal_the_reference(problem):
    rows, policy, amounts = problem
    found = assert_twins(lc.decide, rows, policy, amounts=amounts)
    if not isinstance(found, tuple):
        assert [policy.decide_one(row, amounts) for row in rows[:20]] == found[:20].tolist()


@given(problems())
def test_probabilities_and_expected_costs_equal_the_reference(problem):
    rows, policy, amounts = problem
    assert_twins(probabilities, rows, policy)
    assert_twins(expected_costs, rows, policy, amounts=amounts)


@given(problems(sizes=[2]))
def test_log_odds_equal_the_reference(problem):
    rows, policy, amounts = problem
    with np.errstate(all="ignore"):
        odds = np.diff(rows.astype("f8")[:, np.argsort(policy.classes)]).clip(None, 50).astype(rows.dtype)
    policy = policy.replace(classes=None, logits=True)
    for shaped in (odds, odds[:, 0]):
        assert_twins(lc.decide, shaped, policy, amounts=amounts)
    assert_twins(probabilities, odds, policy)


@given(problems(), st.booleans(), st.integers(1, 6))
def test_the_cheapest_few_equal_the_reference(problem, is_plain, count):
    rows, policy, amounts = problem
    if is_plain:
        rows = np.nan_to_num(outcome(probabilities, rows, policy.replace(fallback=0))[0], nan=0.5)
        policy = lc.Policy(policy.costs, classes=policy.classes, ties=policy.ties, tolerance=math.inf)
    found = assert_twins(top, rows, policy, min(count, len(policy.costs.actions)), amounts=amounts)
    if not isinstance(found, tuple):
        np.testing.assert_array_equal(found.actions[:, 0], policy.decide(rows, amounts=amounts))


@given(problems(), rngs, st.booleans(), st.sampled_from([None, 1, 1, 1]))
def test_bad_rows_fall_back_or_are_refused_as_by_the_reference(problem, rng, is_plain, fallback):
    rows, policy, amounts = problem
    if is_plain:
        rows, policy = cases.flat(rng, *rows.shape).astype(rows.dtype), lc.Policy(policy.costs)
    policy, share = policy.replace(fallback=fallback), rng.choice([0.01, 0.3, 0.9])
    for row in np.flatnonzero(rng.random(len(rows)) < share):
        rows[row, rng.choice([slice(None), rng.integers(rows.shape[1])])] = rng.choice(
            [np.nan, np.inf, -np.inf, -1, 0]
        )
    amounts = amounts and amounts | {
        "x": np.where(rng.random(len(rows)) < share / 3, rng.choice([np.nan, -1]), 2.5)
    }
    for function in (lc.decide, expected_costs):
        assert_twins(function, rows, policy, amounts=amounts)
    assert_twins(top, rows, policy, 2, amounts=amounts)
    assert_twins(probabilities, rows, policy)
    likelihood = {label: [0.2, 0.8] if label % 2 else [0.7, 0.3] for label in policy.costs.classes}
    assert_twins(lc.value_of_information, rows, policy, likelihood, amounts=amounts)


@given(
    problems(sizes=(2, 3, 19, 100)),
    st.sampled_from([(2, 45), (3, 5, 6), (45, 2), (1, 90), (90, 1)]),
    st.data(),
)
def test_any_axis_equals_the_flat_rows(problem, shape, data):
    rows, policy, amounts = problem
    rows, axis = rows[np.arange(90) % len(rows)], data.draw(st.integers(0, len(shape)))
    policy = policy.replace(fallback=0)
    arranged = np.moveaxis(rows.reshape(*shape, -1), -1, axis)
    arranged = arranged.copy() if data.draw(st.booleans()) else arranged
    varied = amounts and amounts | {"x": np.arange(shape[0]).reshape(-1, *[1] * (len(shape) - 1))}
    flat = amounts and amounts | {"x": np.broadcast_to(varied["x"], shape).ravel()}
    found = assert_twins(
        lc.decide,
        arranged,
        policy,
        amounts=varied,
        axis=axis - data.draw(st.sampled_from([0, arranged.ndim])),
    )
    np.testing.assert_array_equal(found, assert_twins(lc.decide, rows, policy, amounts=flat).reshape(shape))
    costs = assert_twins(expected_costs, arranged, policy, amounts=varied, axis=axis)
    assert np.moveaxis(costs, axis, -1).shape == (*shape, len(policy.costs.actions))
    assert_twins(top, arranged, policy, 2, amounts=varied, axis=axis)
    assert_twins(probabilities, arranged, policy, axis=axis)


@pytest.mark.parametrize(("k", "kind"), [(2, "uniform"), (3, "uniform"), (19, "uniform"), (120, "tree")])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_rows_bisected_on_to_a_boundary(k, kind, dtype):
    rng = np.random.default_rng(k)
    policy = lc.Policy(cases.matrix(cost_values(rng, kind, k, k)), logits=True, temperature=1.7)
    low, high = rng.normal(0, 6, (2, 1500, k)).astype(dtype)
    for _ in range(60):
        middle = low / 2 + high / 2
        stays = (policy.decide(middle) == policy.decide(low))[:, np.newaxis]
        low, high = np.where(stays, middle, low), np.where(stays, high, middle)
    rows = np.vstack([low, high])
    found = assert_twins(lc.decide, rows, policy)
    assert np.mean(found[:1500] != found[1500:]) > 0.3
    np.testing.assert_array_equal(policy.decide(np.asfortranarray(rows)), found)
    assert [policy.decide_one(row) for row in rows[::20]] == found[::20].tolist()


def test_the_fixed_softmax_is_accurate():
    rng, costs = np.random.default_rng(0), lc.CostMatrix.zero_one(range(6))
    z = rng.normal(0, 1, (5000, 6)) * rng.choice([1, 10, 100], (5000, 1))
    np.testing.assert_allclose(
        lc.Policy(costs, logits=True).probabilities(z), p := cases.softmax(z), rtol=2e-15, atol=1e-300
    )
    roots = np.sqrt(p) / np.sqrt(p).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(lc.Policy(costs, temperature=2).probabilities(p), roots, rtol=2e-13)


@pytest.mark.parametrize("k", [3, 6, 20])
@pytest.mark.parametrize("logits", [True, False])
def test_rows_whose_softmax_is_coarse_in_float32(k, logits):
    rng, temperature = np.random.default_rng(k), 1 if logits else 0.02
    values = cases.random_costs(rng, k)
    beliefs = cases.near_boundaries(rng, cases.flat(rng, 20_000, k), values, np.geomspace(1e-7, 1e-4, 20))
    with np.errstate(divide="ignore"):
        z = np.log(beliefs) * temperature
    policy = lc.Policy(cases.matrix(values), logits=logits, temperature=temperature)
    assert len(assert_twins(lc.decide, z + 68 if logits else cases.softmax(z), policy)) == len(z)
