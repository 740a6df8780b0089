"""`Policy.argmin` on 16 million entries, with validation on and the output allocated inside the timing."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cases
import leastcost as lc
import numba
import numpy as np
from leastcost import reference
from race import ALL_THREADS, FLOOR, OURS, Race, heats, run_race

ENTRIES = 16_000_000
POOL = ThreadPoolExecutor(ALL_THREADS)


@numba.njit
def numba_loop(rows, costs):
    out = np.empty(len(rows), np.intp)
    for row in range(len(rows)):
        best, least = 0, np.inf
        for action in range(len(costs)):
            expected = rows.dtype.type(0)
            for column in range(rows.shape[1]):
                expected += rows[row, column] * costs[action, column]
            if expected < least:
                best, least = action, expected
        out[row] = best
    return out


def floor(rows):
    """Reads the posteriors once and writes a new output once, on as many threads as we may use."""
    out, threads = np.empty(len(rows), np.intp), lc.get_num_threads()

    def touch(entries, part):
        entries.max()
        part.fill(1)

    parts = np.array_split(rows.ravel("K"), threads), np.array_split(out, threads)
    list((POOL.map if threads > 1 else map)(touch, *parts))


def check(rows, costs, found):
    """Exactly the reference's on the first rows, and of least cost on all."""
    head = rows[: 20_000_000 // costs.values.size + 200]
    np.testing.assert_array_equal(found[: len(head)], reference.decide(head, costs))
    expected = rows.astype("f8") @ costs.values.T
    np.testing.assert_allclose(expected[np.arange(len(rows)), found], expected.min(axis=1), rtol=1e-11)


def prepare(k, dtype, posteriors=cases.flat, costs=cases.random_costs, order="C"):
    rng = np.random.default_rng(k)
    matrix = cases.matrix(costs(rng, k))
    rows = np.array(posteriors(rng, ENTRIES // k, k), dtype=dtype, order=order)
    policy, values = lc.Policy(matrix), matrix.values.astype(dtype)
    check(rows, matrix, policy.argmin(rows))
    numba_loop(rows[:8].copy(order), values)
    return {
        OURS: lambda: policy.argmin(rows),
        "numpy": lambda: (rows @ values.T).argmin(1),
        FLOOR: lambda: floor(rows),
        "numba": lambda: numba_loop(rows, values),
        "reference": lambda: reference.decide(rows, matrix),
    }


def prepare_text(k, dtype):
    rng = np.random.default_rng(k)
    labels, values = np.array([f"act{at}" for at in range(k)]), cases.random_costs(rng, k)
    rows, policy = (
        cases.flat(rng, ENTRIES // k, k).astype(dtype),
        lc.Policy(cases.matrix(values, classes=labels)),
    )
    np.testing.assert_array_equal(policy.decide(rows), labels[lc.decide(rows, cases.matrix(values))])
    values = values.astype(dtype)
    return {OURS: lambda: policy.decide(rows), "numpy": lambda: labels.take((rows @ values.T).argmin(1))}


def races(table, name, sizes, rivals=(), threads=(1,), **options):
    return [
        Race(
            table,
            f"{name}k={k} {dtype}",
            partial(prepare, k, dtype, **options),
            (OURS, "numpy", FLOOR, *(rivals if k <= 100 else ())),
            threads,
            slow=("reference", "numba"),
        )
        for k in sizes
        for dtype in ("float32", "float64")
    ]


def zero_one(_, k):
    return 1 - np.eye(k)


def forbidding(rng, k):
    return np.where(rng.random((k, k)) < 0.02, 1e9, cases.random_costs(rng, k))


RACES = [
    *races("flat", "", [2, 3, 4, 5, 8, 10, 16, 32, 100, 1000], ("numba", "reference"), (1, ALL_THREADS)),
    *races("structure", "peaked ", [100, 1000], posteriors=cases.peaked),
    *races("structure", "long-tailed ", [100, 1000], posteriors=cases.long_tailed),
    *races("structure", "0-1 ", [1000], costs=zero_one),
    *races("structure", "by class ", [1000], costs=cases.class_costs),
    *races("structure", "ordinal ", [1000], costs=lambda _, k: cases.ordinal_costs(k)),
    *races("structure", "votes ", [2, 3, 5, 10], posteriors=cases.votes, costs=zero_one),
    *races("structure", "forbidden cells ", [100], costs=forbidding),
    *races("shapes", "Fortran ", [2, 3, 10, 32, 100, 1000], order="F"),
    *races("shapes", "Fortran peaked ", [1000], order="F", posteriors=cases.peaked),
    *races("shapes", "", [7, 11, 13, 17, 33, 101]),
    *races(
        "shapes", "one more action ", [2, 3, 10, 32], costs=lambda rng, k: cases.random_costs(rng, k, k + 1)
    ),
    *[
        Race("text labels", f"k={k} {dtype}", partial(prepare_text, k, dtype))
        for k in (2, 10)
        for dtype in ("float32", "float64")
    ],
]


@heats(RACES)
def test_decide(benchmark, race):
    run_race(benchmark, race)
