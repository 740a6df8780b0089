"""Time at ten times the size: of the rows, or of the cells."""

import pickle
import timeit
from functools import partial

import cases
import leastcost as lc
import numpy as np
import pytest
from threadpoolctl import threadpool_limits


def with_amount(function, k=100, n=500_000):
    rng, x = np.random.default_rng(0), lc.Amount("x")
    costs = cases.matrix([[cell * x for cell in row] for row in cases.class_costs(rng, k).tolist()])
    labels = rng.integers(k, size=(2 if function in (lc.savings, lc.cost_skill) else 1, n))
    return partial(function, *labels, costs, amounts={"x": rng.uniform(1, 2, n)})


def few_rows(k):
    return partial(lc.total_cost, np.arange(100), np.arange(100), lc.CostMatrix.zero_one(range(k)))


def checks(k):
    return cases.matrix(np.random.default_rng(0).random((k, k)) < 0.02).diagnose


def amount_for_each_class(k):
    amounts = [lc.Amount(f"loss {at}") for at in range(k)]
    cells = [[0 if at == row else amount for at, amount in enumerate(amounts)] for row in range(k)]
    return lambda: lc.Policy(lc.CostMatrix(cells, rows="predicted"))


def pickling(k):
    return partial(pickle.dumps, lc.CostMatrix.zero_one(range(k)))


JOBS = {
    **{
        f"{function.__name__} with an amount in every cell, 500,000 rows": (
            partial(with_amount, function),
            30,
            300,
        )
        for function in (lc.savings, lc.cost_skill, lc.example_weights, lc.rebalance)
    },
    "total_cost on 100 rows": (few_rows, 1000, 10_000),
    "the checks on a sparse 0/1 table": (checks, 506, 1600),
    "a matrix and a policy with an amount for each class": (amount_for_each_class, 158, 500),
    "pickling": (pickling, 3162, 10_000),
}


@pytest.mark.parametrize("name", JOBS)
def test_growth(report, name):
    build, *sizes = JOBS[name]
    with threadpool_limits(1):
        times = [f"{1e3 * min(timeit.repeat(build(k), number=1, repeat=3)):.3g} ms at k={k}" for k in sizes]
    report.append(f"growth, {name}: {', '.join(times)}")
