"""Costs that differ by row, and evaluation."""

from functools import partial

import cases
import leastcost as lc
import numpy as np
import pytest
import workloads
from leastcost import reference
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


def prepare_formulas(n):
    rng = np.random.default_rng(0)
    p, ead, lgd, term = rng.beta(1, 6, n), rng.lognormal(8, 1, n), rng.random(n), rng.uniform(6, 60, n)
    policy, amounts = lc.Policy(cases.BANK), {"ead": ead, "lgd": lgd, "term": term}
    calls = {
        OURS: lambda: policy.decide(p, amounts=amounts),
        "one-liner": lambda: p * np.minimum(ead * lgd, 5000) >= (1 - p) * (20 + (ead / term).clip(50, 400)),
    }
    np.testing.assert_array_equal(calls[OURS](), calls["one-liner"]())
    return calls


RACES = [
    *[Race("labels", name, partial(workloads.totalling, MILLION, name)) for name in workloads.LABELS],
    *[
        Race(table, f"{n // MILLION}M rows", partial(prepare, n), (OURS, *rivals))
        for table, prepare, rivals in [
            ("amounts", prepare_amounts, ["einsum", "one-liner"]),
            ("amounts, both columns", partial(prepare_amounts, both_columns=True), ["einsum", "one-liner"]),
            ("formulas", prepare_formulas, ["one-liner"]),
            ("total_cost", prepare_total, ["numpy"]),
            ("best_threshold", prepare_sweep, ["argsort and cumsum"]),
        ]
        for n in (MILLION, 10 * MILLION)
    ],
]


@heats(RACES)
def test_money(benchmark, race):
    run_race(benchmark, race)
