"""Tables as people write them, on a real network's rows cut to k of its classes."""

from functools import cache, partial

import cases
import numpy as np
import pytest
import real_data
import workloads
from race import Race, heats, run_race

SIZES, TEMPERATURES = (20, 100, 1000), (1, 2)


@cache
def table(kind, k):
    if kind == "weighted tree" and k == 1000:
        return cases.weighted_tree_costs(
            np.random.default_rng(k), k, real_data.imagenet_heights(real_data.DATA)
        )
    return (cases.WRITTEN | {"plane": cases.plane_costs})[kind](np.random.default_rng(k), k)


def logits(k, temperature):
    whole = real_data.resnet_logits(real_data.DATA)
    cut = whole[:, np.sort(np.random.default_rng(0).permutation(1000)[:k])] / np.float32(temperature)
    return np.ascontiguousarray(np.tile(cut, (16_000_000 // cut.size + 1, 1)), np.float32)


def on_real_rows(workload, kind, k, temperature):
    z = logits(k, temperature)
    return workload(z if workload is workloads.from_logits else cases.softmax(z), table(kind, k))


def on_uniform_rows(kind):
    return workloads.deciding(
        cases.nearly_uniform(np.random.default_rng(0), 8000, 1000).astype("f4"), table(kind, 1000)
    )


CASES = [
    *[("written tables", workloads.deciding, kind, SIZES) for kind in cases.WRITTEN],
    ("written tables, from logits", workloads.from_logits, "weighted tree", SIZES),
    ("written tables, with a review", workloads.reviewing, "weighted tree", SIZES[1:]),
    ("written tables", workloads.deciding, "plane", SIZES[2:]),
]
RACES = [
    *[
        Race(title, f"{kind}, k={k}, temperature {heat}", partial(on_real_rows, workload, kind, k, heat))
        for title, workload, kind, sizes in CASES
        for k in sizes
        for heat in TEMPERATURES
    ],
    *[
        Race("written tables, nearly uniform rows", f"{kind}, k=1000", partial(on_uniform_rows, kind))
        for kind in cases.WRITTEN
    ],
]


@pytest.mark.skipif(not real_data.DATA.exists(), reason=real_data.ABSENT)
@heats(RACES)
def test_written(benchmark, race):
    run_race(benchmark, race)
