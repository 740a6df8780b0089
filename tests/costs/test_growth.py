"""Large matrices take memory in proportion to what they hold."""

import pickle

import cases
import leastcost as lc
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from memory import peak_bytes
from twins import assert_twins


def test_an_amount_for_each_class_takes_no_table_of_its_own():
    k, amounts = 200, [lc.Amount(f"loss {at}") for at in range(200)]
    cells = [[0 if at == row else amount for at, amount in enumerate(amounts)] for row in range(k)]

    def use():
        costs = pickle.loads(pickle.dumps(lc.CostMatrix(cells, rows="predicted")))
        given = {name: float(name.split()[1]) for name in costs.amounts}
        assert lc.decide(np.full((9, k), 1 / k), costs, amounts=given).tolist() == [k - 1] * 9
        assert lc.example_weights([1, 3], costs, amounts=given).tolist() == [0.5, 1.5]

    assert peak_bytes(use) < 8 * k**3 / 5


def test_totals_and_pickles_do_not_multiply_a_large_matrix():
    costs = lc.CostMatrix.zero_one(range(2000))
    assert peak_bytes(lambda: lc.savings([0, 1, 1], [0, 1, 1], costs)) < costs.values.nbytes / 10
    assert peak_bytes(lambda: pickle.dumps(costs)) < 2 * costs.values.nbytes


@given(st.integers(0, 2**32), st.integers(5, 12), st.sampled_from([0.1, 1]))
def test_totals_with_many_terms_equal_the_reference(seed, k, density):
    rng, x, y = np.random.default_rng(seed), lc.Amount("x"), lc.Amount("y", signed=True)
    parts = rng.integers(0, 3, (k, k, 3)) * (rng.random((k, k, 3)) < density)
    costs = cases.matrix([[a + b * x + c * y for a, b, c in row] for row in parts.tolist()])
    options = {
        "amounts": {"x": rng.integers(3, size=40), "y": rng.integers(-2, 3, 40)},
        "sample_weight": rng.integers(3, size=40),
    }
    truth, predicted = rng.integers(k, size=(2, 40))
    for function in (lc.savings, lc.cost_skill):
        assert_twins(function, truth, predicted, costs, **options)
    assert_twins(lc.example_weights, truth, costs, method="mean", **options)


@given(st.integers(0, 2**32), st.sampled_from([0.05, 0.5, 0.95]))
def test_dominated_actions_are_found_in_tables_of_zeros_and_ones(seed, density):
    values = 1.0 * (np.random.default_rng(seed).random((30, 20)) < density)
    at_most = (values[:, None] <= values).all(axis=2)
    dominated = (at_most & (~at_most.T | np.triu(np.ones((30, 30), bool), 1))).any(axis=0).sum()
    message = "".join(one.message for one in cases.matrix(values).diagnose() if one.code == "never_chosen")
    assert message.count("nowhere better") == min(dominated, 4)
    assert (f"and {dominated - 4} more" in message) == (dominated > 4)
