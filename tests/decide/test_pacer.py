"""A hard limit, one row at a time."""

import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import cases
import days
import leastcost as lc
import numpy as np
import pytest
from cases import AGE, CREDIT, CREDIT_RULES, LIMIT
from hypothesis import given
from hypothesis import strategies as st

NINE = lc.CostMatrix.binary(fp=1, fn=9)
RULED = lc.Policy(CREDIT, classes=CREDIT.classes, allowed=CREDIT_RULES)
MINUTES = lc.Budget(120, {1: lc.Amount("minutes")})
TEN, EVEN = {"capacity": {1: 10}}, [500] * 45


@pytest.mark.parametrize(
    ("step", "sizes", "limit", "share"),
    [
        (1, EVEN, TEN, 0.83),
        (-1, EVEN, TEN, 0.83),
        (1, [700] * 32, TEN, 0.8),
        (1, [300] * 75, TEN, 0.8),
        (1, EVEN, {"budget": MINUTES}, 0.78),
    ],
)
def test_the_share_of_hindsight_on_the_banks_calls(data, step, sizes, limit, share):
    past, later = days.bank()
    found = days.share_of_hindsight(days.CALLS, past, later[::step], sizes, 500, **limit)
    print(f"share {found:.1%}")
    assert share <= found < 1


def test_the_share_of_hindsight_where_a_days_volume_is_up_to_two_fifths_off(data):
    volumes = (500 * np.random.default_rng(0).uniform(0.6, 1.4, (8, 40))).astype(int)
    found = [days.share_of_hindsight(days.CALLS, *days.bank(), sizes, 500, **TEN) for sizes in volumes]
    print(f"share {np.mean(found):.1%}, from {min(found):.1%} to {max(found):.1%}")
    assert np.mean(found) >= 0.8


def test_the_share_of_hindsight_on_card_fraud(data):
    found = days.share_of_hindsight(days.REVIEWS, *days.fraud(), [20_000] * 6, 20_000, **TEN)
    print(f"share {found:.1%}")
    assert found >= 0.9


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_with_no_first_price_it_nears_hindsight_at_any_scale(scale):
    p = np.random.default_rng(0).beta(1, 6, 20_000)
    pacer = lc.Pacer(cases.matrix(NINE.values * scale), capacity={1: 200}, rows=len(p))
    assert (10 * p - 1) @ pacer.decide(p) > 0.97 * np.sort(10 * p - 1)[-200:].sum()


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    k, n = draw(st.sampled_from([2, 3, 20])), 200
    values = cases.random_costs(rng, k, max(k, 4)).round(draw(st.sampled_from([0, 9]))).astype(object)
    values[0, 1] += draw(st.sampled_from([0, 0.1 * AGE, lc.minimum(AGE, 30)]))
    policy = lc.Policy(
        cases.matrix(values),
        prices={1: draw(st.sampled_from([0, 0.5])), 3: 0.25},
        allowed=draw(st.sampled_from([None, {1: AGE > 30, 2: AGE < 60}])),
        fallback=draw(st.sampled_from([None, 0])),
    )
    rows, ages = draw(st.sampled_from([cases.flat, cases.votes]))(rng, n, k), rng.integers(16, 70, n) * 1.0
    rows[::50] = rows[::50] if policy.fallback is None else np.nan
    uses = draw(
        st.sampled_from([{1: 1}, {1: AGE / 10}, {1: 0.1, 2: 0.3}, {1: lc.where(AGE > 40, 2, 0), 2: 1}])
    )
    return policy, rows, ages, lc.Budget(draw(st.sampled_from([0, 0.3, 7, 40, np.inf])), uses)


@given(problems(), st.sampled_from([20, 200, 1000]))
def test_a_batch_equals_rows_alone_and_keeps_the_limit_the_rules_and_other_prices(problem, expected_rows):
    policy, rows, ages, budget = problem
    whole, alone = (lc.Pacer(policy, budget=budget, rows=expected_rows) for _ in range(2))
    found = whole.decide(rows, amounts={"age": ages})
    for at, (row, age) in enumerate(zip(rows, ages.tolist(), strict=True)):
        alone = pickle.loads(pickle.dumps(alone)) if at % 70 == 0 else alone
        assert alone.decide_one(row if at % 3 else dict(enumerate(row)), {"age": age}) == found[at]
    assert (alone.left, alone.price) == (whole.left, whole.price)

    uses = cases.matrix([[budget.use.get(action, 0), 0] for action in policy.costs.actions])
    used = lc.row_costs(np.zeros(len(rows), int), found, uses, amounts={"age": ages})
    assert whole.left == budget.total - math.fsum(used) >= 0
    free = policy.replace(prices={3: 0.25})
    if budget.total == np.inf:
        np.testing.assert_array_equal(found[used == 0], free.decide(rows, amounts={"age": ages})[used == 0])
    is_good, costs = ~np.isnan(rows[:, 0]), free.expected_costs(rows, amounts={"age": ages})
    costs[:, 3] += 0.25
    own, unlimited = (
        costs[np.arange(len(rows)), found],
        np.delete(costs, list(budget.use), axis=1).min(axis=1),
    )
    assert (own[is_good] <= unlimited[is_good] + 1e-9).all()
    assert (own[used > 0] < unlimited[used > 0]).all()


def test_four_threads_and_a_flood_of_ever_better_rows():
    pacer = lc.Pacer(lc.CostMatrix.binary(fp=1, fn=LIMIT), capacity={1: 500}, rows=1000)

    def work(start):
        alone = sum(pacer.decide_one([0.5, 0.5], {"limit": 1.001**at}) for at in range(start, 8000, 4))
        return alone + pacer.decide(np.full(20_000, 0.5), amounts={"limit": 1e9}).sum()

    with ThreadPoolExecutor(4) as pool:
        assert (sum(pool.map(work, range(4))), pacer.left, pacer.price) == (500, 0, np.inf)
    pacer.restart()
    assert (pacer.left, 1e8 < pacer.price < np.inf) == (500, True)


def test_it_starts_from_the_policys_price_and_takes_no_row_that_gains_nothing():
    assert lc.Pacer(RULED.replace(prices={"review": 35}), capacity={"review": 5}, rows=100).price == 35
    by_age = lc.Pacer(
        RULED.replace(prices={"review": 16 * (5 + AGE)}), budget=lc.Budget(60, {"review": 5 + AGE}), rows=9
    )
    assert by_age.price == 16
    pacer = lc.Pacer(NINE, capacity={1: 50}, rows=4)
    assert (pacer.decide([0.1, 0.05, 0.1001] * 20).tolist(), pacer.left) == ([0, 0, 1] * 20, 30)


def test_a_budget_that_every_action_draws_on_lasts_the_period():
    rng, pacer = np.random.default_rng(0), lc.Pacer(NINE, budget=lc.Budget(150, {0: 1, 1: 4}), rows=100)
    for _ in range(200):
        assert pacer.decide(rng.beta(1, 3, 100)).sum() >= 12
        pacer.restart()


def test_a_refused_row_or_batch_uses_nothing():
    pacer = lc.Pacer(NINE, budget=MINUTES, rows=10)
    pacer.decide([0.9, 0.5], amounts={"minutes": 20})
    before = pickle.dumps(pacer)
    for p, minutes in ([0.99, np.nan], [5, 5]), ([0.99, 0.99], [5, np.nan]), ([0.99, 0.99], [5, -1]):
        with pytest.raises(lc.RowError, match="row 1"):
            pacer.decide(p, amounts={"minutes": minutes})
        with pytest.raises(lc.RowError, match="row 0"):
            pacer.decide_one([1 - p[1], p[1]], {"minutes": minutes[1]})
    assert pickle.dumps(pacer) == before


def test_rows_that_fall_back_or_have_no_other_action_count_and_then_raise():
    must = lc.Policy(NINE, allowed={0: AGE < 60}, fallback=1)
    pacer = lc.Pacer(must, capacity={1: 2}, rows=100)
    assert (pacer.decide([0.01, np.nan, 0.01], amounts={"age": [70, 30, 30]}).tolist(), pacer.left) == (
        [1, 1, 0],
        0,
    )
    for row, age in ([0.5, 0.5], 70), ([np.nan, 0.5], 30):
        with pytest.raises(lc.RowError, match="too little of the limit is left"):
            pacer.decide_one(row, {"age": age})
    assert pacer.decide_one([0.1, 0.9], {"age": 30}) == 0


def test_memory_does_not_grow_and_a_copy_is_its_own():
    rng, pacer, sizes = np.random.default_rng(0), lc.Pacer(NINE, capacity={1: 0.02}, rows=10_000), []
    for day in range(100):
        pacer.decide(rng.beta(1, 6, 10_000))
        pacer.restart()
        sizes += [len(pickle.dumps(pacer))] * (day in (10, 99))
    assert sizes[1] < 1.3 * sizes[0] < 20_000
    other = copy.copy(pacer)
    assert (other.decide_one([0, 1.0]), other.left, pacer.left) == (1, 199, 200)
    assert repr(pacer).startswith("Pacer(200 of 200 left, for 10,000 rows; price ")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "capacity= or budget="),
        ({"capacity": {1: 5}, "budget": MINUTES}, "not both"),
        ({"capacity": {0: 5, 1: 5}}, "joint cap"),
        ({"capacity": {2: 5}}, "not among the actions"),
        ({"capacity": {1: 5.0}}, "write a count as an integer"),
        ({"capacity": {1: 5}, "rows": 0}, "rows"),
        ({"budget": lc.Budget({"mon": 5}, {1: 1})}, "one total"),
    ],
)
def test_bad_limits_are_refused(options, message):
    with pytest.raises((lc.LeastCostError, TypeError), match=message):
        lc.Pacer(NINE, **{"rows": 10} | options)


def test_a_budget_in_tenths_that_just_suffices_serves_every_row():
    pacer = lc.Pacer(lc.CostMatrix.binary(fp=1, fn=9), budget=lc.Budget(100, {1: 0.1}), rows=1000)
    assert pacer.decide(np.full(1001, 0.9)).tolist() == [1] * 1000 + [0]
