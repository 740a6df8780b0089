"""One row and small batches."""

import time
from functools import partial

import cases
import leastcost as lc
import numpy as np
import pytest
from leastcost import reference
from race import OURS, Race, heats, run_race
from threadpoolctl import threadpool_limits
from workloads import CALLS, few_logits, one_row, repeated, tagging


def prepare_amount():
    plain, varying = (lc.Policy(lc.CostMatrix.binary(fp=1, fn=fn)) for fn in (9, lc.Amount("loss")))
    p, amounts = np.array([0.8, 0.2]), {"loss": 9.0}
    assert plain.decide_one(p) == varying.decide_one(p, amounts) == 1
    return {
        OURS: repeated("policy.decide_one(p, amounts)", policy=varying, p=p, amounts=amounts),
        "without the amount": repeated("policy.decide_one(p)", policy=plain, p=p),
    }


def prepare_formulas():
    plain, p = lc.Policy(lc.CostMatrix.binary(fp=1, fn=lc.Amount("ead"))), np.array([0.8, 0.2])
    names = {"p": p, "amounts": {"ead": 10_000.0, "lgd": 0.6, "term": 20.0}}
    assert lc.Policy(cases.BANK).decide_one(p, names["amounts"]) == 1
    return {
        OURS: repeated("policy.decide_one(p, amounts)", policy=lc.Policy(cases.BANK), **names),
        "one plain amount": repeated("policy.decide_one(p, amounts)", policy=plain, **names),
    }


RACES = [
    Race("decide_one", "k=77, a list", partial(one_row, 77, "float64", listed=True), calls_per_round=CALLS),
    *[
        Race("a few rows of 77 logits", str(rows), partial(few_logits, rows), calls_per_round=CALLS // 10)
        for rows in (1, 8, 16, 64)
    ],
    *[
        Race("48 labels a row", f"{rows:,} rows, {into}", partial(tagging, rows, into=into))
        for rows in (10_000, 100_000)
        for into in (None, "uint8")
    ],
    *[
        Race("100,000 labels a row", f"{rows} rows", partial(tagging, rows, 100_000, into="uint8"))
        for rows in (2, 8, 32, 128)
    ],
    Race("decide_one, formulas", "k=2", prepare_formulas, (OURS, "one plain amount"), calls_per_round=CALLS),
    *[
        Race("decide_one", f"k={k} {dtype}", partial(one_row, k, dtype), calls_per_round=CALLS)
        for k in (2, 5, 10, 32, 100)
        for dtype in ("float32", "float64")
    ],
    Race(
        "decide_one", "k=2, one amount", prepare_amount, (OURS, "without the amount"), calls_per_round=CALLS
    ),
]


@heats(RACES)
def test_decide_one(benchmark, race):
    run_race(benchmark, race)


def percentiles(call, inputs):
    """Each call is timed alone, on rows that change, so the figures include one reading of the clock."""
    clock, times = time.perf_counter_ns, []
    for rows in inputs * (100 if inputs[0].size > 50_000 else 300):
        start = clock()
        call(rows)
        times.append(clock() - start)
    return np.percentile(times, [50, 99, 99.9]) / 1000


@pytest.mark.parametrize("size", [1, 8, 64, 1024])
@pytest.mark.parametrize("k", [2, 10, 100])
def test_percentiles(report, k, size):
    rng = np.random.default_rng(k)
    costs = cases.matrix(cases.random_costs(rng, k))
    policy, values = lc.Policy(costs), costs.values
    batches = [cases.flat(rng, size, k) for _ in range(100)]
    np.testing.assert_array_equal(policy.decide(batches[0]), reference.decide(batches[0], costs))
    with threadpool_limits(1):
        if size == 1:
            rows = [batch[0] for batch in batches]
            ours, theirs = (
                percentiles(lambda p: policy.decide_one(p), rows),
                percentiles(lambda p: (values @ p).argmin(), rows),
            )
        else:
            ours = percentiles(lambda p: policy.decide(p), batches)
            theirs = percentiles(lambda p: (p @ values.T).argmin(1), batches)
    shown = [" / ".join(f"{value:.2f}" for value in times) for times in (ours, theirs)]
    report.append(
        f"| k={k}, {size} rows | {shown[0]} us | {shown[1]} us | {theirs[0] / ours[0]:.1f}x at p50 |"
    )
