"""Guarantees on how often a class gets an action."""

import math

import cases
import leastcost as lc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta, binom

LOANS = cases.matrix([[0, 2], [1, 0]], classes=["a", "bad"], actions=["approve", "refuse"], positive="bad")
RECALL = {"action": "approve", "true_class": "bad", "at_most": 0.05}


def approved(risks, **options):
    policy = lc.constrain(["bad"] * len(risks), risks, LOANS, **RECALL | options)
    return np.sum(policy.decide(risks) == "approve")


def test_the_counts_that_the_binomial_tail_allows():
    assert [approved(np.linspace(0.01, 0.3, n)) for n in (100, 59)] == [1, 0]
    with pytest.raises(lc.LeastCostError, match="58 rows of class 'bad', but 59 are needed"):
        approved(np.full(58, 0.9))
    assert approved([0.1, 0.2], at_most=0.5, confidence=0.75) == 0
    for n, share, confidence in [(1000, 0.01, 0.9), (300_000, 0.3, 0.999), (7, 0.9, 0.5)]:
        allowed = np.sum(binom.cdf(np.arange(n), n, share) <= 1 - confidence) - 1
        assert approved(np.linspace(0.01, 0.3, n), at_most=share, confidence=confidence) == allowed


@given(st.integers(0, 2**32), st.sampled_from([cases.flat, cases.votes]), st.booleans())
def test_the_surcharge_is_the_least_that_complies(seed, build, logits):
    rng = np.random.default_rng(seed)
    k, m = rng.integers(2, 5, size=2)
    values = rng.integers(9, size=(m, k)).astype(object)
    values[0, 1] += lc.Amount("x")
    rows, amounts = 0.01 + (1 - 0.01 * k) * build(rng, 400, k), {"x": rng.integers(5, size=400)}
    y, order = rng.integers(k, size=400), rng.permutation(k)
    given = lc.Policy(cases.matrix(values), classes=order, logits=logits, notes={"kept": "yes"})
    rows = np.log(rows) if logits else rows
    action = np.bincount(given.decide(rows, amounts=amounts)).argmax()
    found = lc.constrain(y, rows, given, action=action, true_class=1, at_most=0.3, amounts=amounts)

    def keeping(policy):
        return np.sum(policy.decide(rows, amounts=amounts)[y == 1] == action)

    allowed = np.sum(binom.cdf(np.arange(400), np.sum(y == 1), 0.3) <= 0.05) - 1
    assert keeping(found) <= allowed
    surcharge = found.guarantees[0].surcharge
    assert (found.replace(guarantees=()), surcharge == 0) == (given, keeping(given) <= allowed)
    if surcharge:
        assert keeping(given.replace(prices={action: {1: max(surcharge - 1e-8, 0)}})) > allowed


def test_new_rows_break_the_limit_no_more_often_than_the_confidence_allows():
    rng, broken = np.random.default_rng(0), []
    for _ in range(1500):
        policy = lc.constrain(["bad"] * 300, rng.beta(2, 3, 300), LOANS, **RECALL | {"confidence": 0.9})
        broken.append(beta.cdf(1 / (3 + policy.guarantees[0].surcharge), 2, 3) > 0.05)
    assert 0.04 < np.mean(broken) <= 0.1


def test_what_no_surcharge_can_reach_is_refused():
    risks, y = np.linspace(0, 0.3, 100), ["bad"] * 100
    assert approved(risks) == 1
    with pytest.raises(
        lc.LeastCostError, match="2 rows of class 'bad' get 'approve' with a probability of 0"
    ):
        approved([0, *risks[:-1]])
    with pytest.raises(lc.LeastCostError, match="probability of 0"):
        lc.constrain(y, np.ones((100, 1)), LOANS, classes=["a"], **RECALL)
    with pytest.raises(lc.PosteriorError, match="row 100"):
        lc.constrain([*y, "a"], [*risks, math.nan], lc.Policy(LOANS, fallback="refuse"), **RECALL)
    with pytest.raises(lc.LeastCostError, match="no guarantee could cover them"):
        lc.constrain(y, risks, lc.Policy(LOANS, fallback="approve"), **RECALL)
    with pytest.raises(lc.LeastCostError, match="at_most is 5"):
        approved(risks, at_most=5)


def test_the_surcharge_is_the_least_even_where_expected_costs_hide_it():
    costs = cases.matrix([[2, 8], [2, 0], [6, 4]])
    policy = lc.constrain([1] * 100, [1e-17] * 100, costs, action=1, true_class=1, at_most=0.05)
    assert policy.guarantees[0].surcharge == pytest.approx(8)


def test_sensitivity_keeps_a_guarantee_on_several_actions():
    p = cases.flat(rng := np.random.default_rng(0), 3000, 3)
    y, costs = (rng.random((3000, 1)) > p.cumsum(axis=1)).sum(axis=1), lc.CostMatrix.zero_one(range(3))
    costs = costs.with_action("ask", 0.6)
    policy = lc.constrain(y, p, costs, action=[0, 1, 2], true_class=None, at_most=0.2, among="action")
    assert policy.guarantees[0].surcharge > 0
    assert lc.sensitivity(p, policy, costs).flipped == 0
    fewer = cases.matrix(costs.values[1:], actions=costs.actions[1:])
    assert lc.sensitivity(p, policy, fewer).flipped == np.mean(policy.argmin(p) == 0)
