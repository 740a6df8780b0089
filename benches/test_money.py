"""Costs that differ by row, evaluation and allocation."""

from functools import partial

import cases
import leastcost as lc
import numpy as np
import pytest
import workloads
from leastcost import reference
from linear_program import highs_optimum
from race import OURS, Race, heats, run_race

MILLION = 1_000_000


def prepare_amounts(n, both_columns=False):
    rng = np.random.default_rng(0)
    rows, (fp, fn) = cases.flat(rng, n, 2), rng.lognormal(0, 1, (2, n))
    p, amounts = rows[:, 1].copy(), {"fp": fp, "fn": fn}
    tensor = np.zeros((n, 2, 2))
    tensor[:, 0, 1], tensor[:, 1, 0] = fn, fp
    policy = lc.Policy(lc.CostMatrix.binary(fp=lc.Amount("fp"), fn=lc.Amount("fn")))
    given = rows if both_columns else p
    np.testing.assert_array_equal(policy.argmin(given, amounts=amounts), p * fn >= (1 - p) * fp)
    return {
        OURS: lambda: policy.argmin(given, amounts=amounts),
        "einsum": lambda: np.einsum("nij,nj->ni", tensor, rows).argmin(1),
        "one-liner": lambda: p * fn >= (1 - p) * fp,
    }


def prepare_total(n):
    rng = np.random.default_rng(0)
    values, (y, predicted) = cases.random_costs(rng, 5), rng.integers(5, size=(2, n))
    costs = cases.matrix(values)
    assert lc.total_cost(y, predicted, costs) == pytest.approx(values[predicted, y].sum(), rel=1e-12)
    return {OURS: lambda: lc.total_cost(y, predicted, costs), "numpy": lambda: values[predicted, y].sum()}


def prepare_sweep(n):
    rng = np.random.default_rng(0)
    scores = rng.beta(1, 4, n)
    y, costs = (rng.random(n) < scores).astype(np.intp), lc.CostMatrix.binary(fp=1, fn=5)
    assert lc.best_threshold(y, scores, costs) == reference.best_threshold(y, scores, costs)

    def by_sorting():
        order = np.argsort(scores)[::-1]
        return scores[order[np.cumsum(np.array([1.0, -5.0])[y[order]]).argmin()]]

    assert lc.mean_cost(y, scores >= by_sorting(), costs) == lc.best_threshold(y, scores, costs).cost
    return {OURS: lambda: lc.best_threshold(y, scores, costs), "argsort and cumsum": by_sorting}


def prepare_allocation(n, shares):
    rng = np.random.default_rng(0)
    costs = cases.matrix([[0, 30], [10, 0], [2, 2], [0.5, 12]][: 3 if len(shares) == 1 else 4])
    rows, policy = cases.flat(rng, n, 2), lc.Policy(costs)
    limits = {action: int(share * n) for action, share in shares.items()}
    found, expected = lc.allocate(rows, costs, capacity=limits), policy.expected_costs(rows)
    # The dual bound at the reported prices meets the total, which proves it optimal.
    prices = np.array([found.prices.get(action, 0) for action in costs.actions])
    bound = (expected + prices).min(axis=1).sum() - sum(
        prices[action] * limit for action, limit in limits.items()
    )
    assert expected[np.arange(n), found.decisions].sum() == pytest.approx(bound, rel=1e-11)
    assert all((found.decisions == action).sum() <= limit for action, limit in limits.items())
    return {
        OURS: lambda: lc.allocate(rows, costs, capacity=limits),
        "expected_costs": lambda: policy.expected_costs(rows),
        "HiGHS": lambda: highs_optimum(expected, limits),
    }


ONE, THREE = {2: 0.05}, {1: 0.1, 2: 0.05, 3: 0.2}
RACES = [
    *[Race("labels", name, partial(workloads.totalling, MILLION, name)) for name in workloads.LABELS],
    *[
        Race(table, f"{n // MILLION}M rows", partial(prepare, n), (OURS, *rivals))
        for table, prepare, rivals in [
            ("amounts", prepare_amounts, ["einsum", "one-liner"]),
            ("amounts, both columns", partial(prepare_amounts, both_columns=True), ["einsum", "one-liner"]),
            ("total_cost", prepare_total, ["numpy"]),
            ("best_threshold", prepare_sweep, ["argsort and cumsum"]),
        ]
        for n in (MILLION, 10 * MILLION)
    ],
    Race(
        "allocate", "one limit, 1M rows", partial(prepare_allocation, MILLION, ONE), (OURS, "expected_costs")
    ),
    Race(
        "allocate",
        "three limits, 20k rows",
        partial(prepare_allocation, 20_000, THREE),
        (OURS, "HiGHS"),
    ),
    *[
        Race(
            "allocate", f"three limits, {n / MILLION:g}M rows", partial(prepare_allocation, n, THREE), (OURS,)
        )
        for n in (MILLION // 10, MILLION, 10 * MILLION)
    ],
]


@heats(RACES)
def test_money(benchmark, race):
    run_race(benchmark, race)
