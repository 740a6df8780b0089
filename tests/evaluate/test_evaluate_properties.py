"""Evaluation: equal to the reference, and to brute force."""

import math
from fractions import Fraction

import cases
import leastcost as lc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from twins import assert_twins, outcome

rngs = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def scored_rows(draw, shapes=((2, 2), (2, 2), (3, 4), (6, 6), (70, 70)), lengths=(1, 2, 30, 500, 6000)):
    rng, (k, m), n = draw(rngs), draw(st.sampled_from(shapes)), draw(st.sampled_from(lengths))
    values = (rng.integers(-2, 7, (m, k)) * draw(st.sampled_from([1, 0.1, 1e290]))).astype(object)
    if draw(st.booleans()):
        values[0, 1] += lc.Amount("x") * 0.3
    options = {"amounts": {"x": rng.lognormal(0, 2, n)}}
    options["sample_weight"] = draw(st.sampled_from([None, rng.integers(0, 3, n), rng.lognormal(0, 9, n)]))
    return rng, rng.integers(k, size=n), cases.matrix(values), options


def score_column(rng, y, kind):
    noisy = y + rng.normal(size=len(y))
    return {
        "smooth": noisy,
        "single": (1 / (1 + np.exp(-3 * noisy))).astype("f4"),
        "coarse": np.round(noisy),
        "wild": np.sign(noisy) * 10.0 ** rng.uniform(-320, 300, len(y)),
        "clustered": np.where(noisy > 2, 0.0, 1 + 1e-13 * noisy),
        "falling": -noisy,
    }[kind]


score_kinds = st.sampled_from(["smooth", "single", "coarse", "wild", "clustered", "falling"])


@given(scored_rows())
def test_totals_equal_the_reference(rows):
    rng, y, costs, options = rows
    a, b = rng.integers(len(costs.actions), size=(2, len(y)))
    assert_twins(lc.total_cost, y, a, costs, **options)
    assert_twins(lc.mean_cost, y, a, costs, **options)
    assert_twins(lc.compare, y, a, b, costs, **options)
    for baseline in (None, 1, b):
        assert_twins(lc.savings, y, a, costs, baseline=baseline, **options)
        assert_twins(lc.cost_skill, y, a, costs, baseline=baseline, **options)


@given(scored_rows(shapes=[(2, 2)]), score_kinds)
def test_sweeps_equal_the_reference(rows, kind):
    rng, y, costs, options = rows
    scores = score_column(rng, y, kind)
    assert_twins(lc.best_threshold, y, scores, costs, **options)
    assert_twins(lc.cost_curve, y, scores, positive=1, sample_weight=options["sample_weight"])


def test_large_totals_and_sweeps_equal_the_reference_on_threads():
    rng, n = np.random.default_rng(0), 900_001
    y, a, b = rng.integers(2, size=(3, n))
    options = {"amounts": {"x": rng.lognormal(0, 8, n)}, "sample_weight": rng.random(n)}
    varying = lc.CostMatrix.binary(fp=0.1, fn=lc.Amount("x"), tn=-0.3)
    assert_twins(lc.total_cost, y, a, lc.CostMatrix.binary(fp=0.1, fn=0.7))
    assert_twins(lc.cost_skill, y, a, varying, **options)
    assert_twins(lc.compare, y, a, b, varying, **options)
    assert_twins(lc.best_threshold, y, score_column(rng, y, "single"), varying, **options)


def test_a_total_is_the_exact_sum_rounded_once():
    losses = np.array([1e18, 1.0, -1e18, 0.1] * 1000)
    costs, ones = cases.matrix([[0, lc.Amount("x", signed=True)], [1, 0]]), np.ones(len(losses), int)
    assert lc.total_cost(ones, 1 - ones, costs, amounts={"x": losses}) == float(sum(map(Fraction, losses)))


@given(scored_rows(shapes=[(2, 2)], lengths=(1, 5, 60)), score_kinds)
def test_the_best_threshold_is_the_best_of_all(rows, kind):
    rng, y, costs, options = rows
    scores = score_column(rng, y, kind)
    best, _ = outcome(lc.best_threshold, y, scores, costs, **options)
    if isinstance(best, lc.BestThreshold):
        by_threshold = {
            cut: lc.mean_cost(y, scores >= cut, costs, **options) for cut in [*scores.tolist(), math.inf]
        }
        assert by_threshold[best.threshold] == best.cost
        spread = max(map(abs, by_threshold.values()))
        assert best.cost == pytest.approx(min(by_threshold.values()), abs=1e-11 * spread)


@given(rngs, score_kinds, st.floats(0.01, 0.99))
def test_the_cost_curve_is_the_best_threshold_at_each_cost_ratio(rng, kind, x):
    y = rng.permutation(np.arange(80) % 4 == 0)
    scores = score_column(rng, y, kind)
    curve = lc.cost_curve(y, scores, positive=True)
    best, _ = outcome(lc.best_threshold, y, scores, lc.CostMatrix.binary(fp=(1 - x) / 0.75, fn=x / 0.25))
    assert np.interp(x, curve.probability_cost, curve.expected_cost) == pytest.approx(best.cost)


@given(
    scored_rows(shapes=[(2, 2), (3, 4), (9, 5)]),
    st.sampled_from([cases.flat, cases.votes]),
    st.integers(1, 4),
)
def test_what_if_questions_equal_the_reference(rows, build, results):
    rng, y, costs, options = rows
    k, m, amounts = len(costs.classes), len(costs.actions), options["amounts"]
    p = build(rng, len(y), k)
    assert_twins(lc.sensitivity, p, costs, cases.matrix(rng.integers(5, size=(m, k))), amounts=amounts)
    likelihood = dict(enumerate(cases.flat(rng, k, results)))
    assert (assert_twins(lc.value_of_information, p, costs, likelihood, amounts=amounts) >= 0).all()


@given(rngs, st.integers(2, 5), st.sampled_from([cases.flat, cases.votes]))
def test_useless_and_perfect_tests(rng, k, build):
    costs, p = cases.matrix(rng.integers(6, size=(k + 1, k))), build(rng, 100, k)
    assert not lc.value_of_information(p, costs, dict.fromkeys(range(k), (0.3, 0.1, 0.6))).any()
    regrets = costs.values - costs.values.min(axis=0)
    perfect = lc.value_of_information(p, costs, dict(enumerate(np.eye(k))))
    np.testing.assert_allclose(perfect, (p @ regrets.T).min(axis=1), atol=1e-12)
