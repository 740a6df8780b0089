"""`Policy.argmin` on 16 million entries, with validation on."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cases
import leastcost as lc
import loops
import numpy as np
import pytest
import real_data
import workloads
from leastcost import reference
from race import ALL_THREADS, FLOOR, OURS, Race, heats, run_race

ENTRIES = 16_000_000
POOL = ThreadPoolExecutor(ALL_THREADS)


def floor(rows):
    """Reads the posteriors once and writes a new output once, on as many threads as we may use."""
    out, threads = np.empty(len(rows), np.intp), lc.get_num_threads()

    def touch(entries, part):
        entries.max()
        part.fill(1)

    parts = np.array_split(rows.ravel("K"), threads), np.array_split(out, threads)
    list((POOL.map if threads > 1 else map)(touch, *parts))


def generated(k, dtype, posteriors=cases.flat, costs=cases.random_costs, order="C", entries=ENTRIES):
    rng = np.random.default_rng(k)
    values = costs(rng, k)
    return np.array(posteriors(rng, entries // k, k), dtype=dtype, order=order), values


def prepare(k, dtype, workload=workloads.deciding, **options):
    rows, values = generated(k, dtype, **options)
    return workload(rows, values) | {FLOOR: lambda: floor(rows)}


def prepare_real(temperature, costs):
    if not real_data.DATA.exists():
        pytest.skip(real_data.ABSENT)
    rows = np.tile(cases.softmax(real_data.resnet_logits(real_data.DATA) / np.float32(temperature)), (11, 1))
    values = {
        "random": lambda: cases.random_costs(np.random.default_rng(0), 1000),
        "tree": lambda: real_data.imagenet_heights(real_data.DATA),
        "0-1": lambda: 1 - np.eye(1000),
    }
    return workloads.deciding(rows, values[costs]())


def prepare_reused(k, dtype):
    rows, values = generated(k, dtype)
    policy, loop, table = (
        lc.Policy(cases.matrix(values)),
        loops.compiled(values.astype(dtype)),
        values.astype(dtype),
    )
    out, flat, products = np.zeros(len(rows), np.intp), rows.ravel(), np.zeros((len(rows), k), dtype)
    assert np.mean(loop(flat, out) == policy.argmin(rows)) > 0.9999
    return {
        OURS: lambda: policy.argmin(rows, out=out),
        "numpy": lambda: np.matmul(rows, table.T, out=products).argmin(1, out=out),
        "numba": lambda: loop(flat, out),
    }


def prepare_half(k, **options):
    rows, values = generated(k, "float16", **options)
    policy, wide = lc.Policy(cases.matrix(values)), rows.astype("f4")
    return workloads.deciding(rows, values) | {"ours on float32": lambda: policy.argmin(wide)}


def prepare_reference():
    rows, values = generated(10, "float64", entries=ENTRIES // 10)
    return workloads.deciding(rows, values) | {
        "reference": lambda: reference.decide(rows, cases.matrix(values))
    }


def prepare_text(k, dtype):
    (rows, values), labels = generated(k, dtype), np.array([f"act{at}" for at in range(k)])
    policy = lc.Policy(cases.matrix(values, classes=labels))
    np.testing.assert_array_equal(policy.decide(rows), labels[lc.decide(rows, cases.matrix(values))])
    values = values.astype(dtype)
    return {OURS: lambda: policy.decide(rows), "numpy": lambda: labels.take((rows @ values.T).argmin(1))}


def races(table, name, sizes, threads=(1,), dtypes=("float32", "float64"), **options):
    return [
        Race(
            table,
            f"{name}k={k} {dtype}",
            partial(prepare, k, dtype, **options),
            (OURS, "numpy", FLOOR),
            threads,
        )
        for k in sizes
        for dtype in dtypes
    ]


def zero_one(_, k):
    return 1 - np.eye(k)


def forbidding(rng, k):
    return np.where(rng.random((k, k)) < 0.02, 1e9, cases.random_costs(rng, k))


single = partial(races, dtypes=["float32"])
RACES = [
    *[
        Race("resnet", f"{costs} costs, temperature {temperature}", partial(prepare_real, temperature, costs))
        for costs in ("random", "tree", "0-1")
        for temperature in (1, 2)
    ],
    *races("flat", "", [2, 3, 4, 5, 8, 10, 16, 32, 100, 1000], (1, ALL_THREADS)),
    *[
        Race("reused out", f"k={k} {dtype}", partial(prepare_reused, k, dtype), (OURS, "numpy", "numba"))
        for k in (2, 3, 4, 5, 10)
        for dtype in ("float32", "float64")
    ],
    *single("structure", "peaked ", [100, 1000], posteriors=cases.peaked),
    *single("structure", "long-tailed ", [100, 1000], posteriors=cases.long_tailed),
    *single("structure", "0-1 nearly uniform ", [1000], posteriors=cases.nearly_uniform, costs=zero_one),
    *single("structure", "by class ", [1000], costs=cases.class_costs),
    *single("structure", "ordinal ", [1000], costs=lambda _, k: cases.ordinal_costs(k)),
    *single("structure", "tree ", [100, 1000], costs=cases.tree_costs),
    *single("structure", "votes ", [2, 3, 10, 100], posteriors=cases.votes, costs=zero_one),
    *single("structure", "forbidden cells ", [100], costs=forbidding),
    *single("shapes", "Fortran ", [2, 10, 100, 1000], order="F"),
    *single("shapes", "", [7, 13, 17, 33]),
    *single("shapes", "one more action ", [2, 10], costs=lambda rng, k: cases.random_costs(rng, k, k + 1)),
    *single("with amounts", "a review, ", [10, 100, 1000], workload=workloads.reviewing),
    *single("with amounts", "in every cell, ", [10, 100], workload=workloads.scaling),
    Race("with amounts", "approve, review or decline", partial(workloads.lending, 1_000_000)),
    *races("expected_costs", "", [2, 3, 5, 10, 32, 100], dtypes=["float64"], workload=workloads.expecting),
    *[
        Race("float16", f"k={k}", partial(prepare_half, k), (OURS, "ours on float32"))
        for k in (2, 3, 10, 32, 100)
    ],
    Race(
        "float16",
        "tree k=1000",
        partial(prepare_half, 1000, costs=cases.tree_costs),
        (OURS, "ours on float32"),
    ),
    *[Race("text labels", f"k={k}", partial(prepare_text, k, "float32")) for k in (2, 10)],
    Race("reference", "k=10 float64", prepare_reference, (OURS, "reference")),
]


@heats(RACES)
def test_decide(benchmark, race):
    run_race(benchmark, race)
