"""A quick sweep for input on which we are slow. It prints the worst ratios to the obvious line.

Usage: make cliffs [ARGS="text that a case's name must contain"]
"""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cases
import numpy as np
import real_data
import workloads
from race import OURS
from threadpoolctl import threadpool_limits

SHOWN, LOWEST_ALLOWED = 10, 0.8
SIZES, TEMPERATURES = (2, 3, 5, 10, 13, 32, 64, 100, 300, 1000), (0.5, 1, 2, 4)
MATRICES: dict[str, Callable[[Any, int], Any]] = {
    "random": cases.random_costs,
    "0-1": lambda _, k: 1 - np.eye(k),
    "ordinal": lambda _, k: cases.ordinal_costs(k),
    "tree": cases.tree_costs,
    "whole numbers": lambda rng, k: rng.integers(1, 4, (k, k)) * (1 - np.eye(k)),
    "forbidden cells": lambda rng, k: np.where(rng.random((k, k)) < 0.02, 1e9, cases.random_costs(rng, k)),
    "three actions": lambda rng, k: rng.uniform(0, 10, (3, k)),
    "plane": cases.plane_costs,
    **cases.WRITTEN,
}


def posteriors(k: int, temperature: float | None) -> Any:
    """A network's rows if there are some for this k, or rows like them. No temperature gives votes."""
    rng, n = np.random.default_rng(k), max(500_000 // k, 1440)
    if temperature is None:
        return cases.votes(rng, n, k)
    if k == 1000 and real_data.DATA.exists():
        return cases.softmax(np.tile(real_data.resnet_logits(real_data.DATA), (2, 1)) / temperature)
    return cases.softmax(np.log(cases.long_tailed(rng, n, k)) / temperature)


def sweep() -> Iterator[tuple[str, Callable[[], workloads.Calls]]]:
    for k in SIZES:
        matrices = {name: build(np.random.default_rng(k), k) for name, build in MATRICES.items()}
        for temperature in (*TEMPERATURES, None):
            rows = posteriors(k, temperature).astype("f4")
            name = f"k={k}, {f'temperature {temperature}' if temperature else 'votes'}"
            for kind, values in matrices.items():
                yield f"{name}, {kind}", partial(workloads.deciding, rows, values)
            for kind in ("random", "0-1") if temperature in (1, 4) else ():
                yield f"{name}, {kind}, a review", partial(workloads.reviewing, rows, matrices[kind])
            if temperature in (1, 4) and k <= 300:
                yield f"{name}, an amount in every cell", partial(workloads.scaling, rows, matrices["random"])
        rows = cases.nearly_uniform(np.random.default_rng(k), len(rows), k).astype("f4")
        for kind, values in matrices.items():
            yield f"k={k}, nearly uniform, {kind}", partial(workloads.deciding, rows, values)
        if k <= 300:
            yield f"k={k}, one row", partial(workloads.one_row, k, "float64")
            yield f"k={k}, one row in a list", partial(workloads.one_row, k, "float64", listed=True)
            for count in (1, 8, 16, 64):
                yield f"k={k}, {count} rows of logits", partial(workloads.few_logits, count, k)
        rows = posteriors(k, 2).astype("f8")
        for dtype, kind in itertools.product(("float16", "float64"), ("random", "tree")):
            yield f"k={k}, {dtype}, {kind}", partial(workloads.deciding, rows.astype(dtype), matrices[kind])
        for container, hold in workloads.FRAMES.items() if k in (2, 10, 100) else ():
            yield f"k={k}, {container}", partial(workloads.deciding, rows, matrices["random"], hold)
        if k <= 100:
            yield f"k={k}, expected_costs", partial(workloads.expecting, rows, matrices["random"])
    yield "48 labels a row", partial(workloads.tagging, 10_000)
    yield "approve, review or decline", partial(workloads.lending, 200_000)
    for container in workloads.LABELS:
        yield f"total_cost, {container}", partial(workloads.totalling, 200_000, container)


def ratio(calls: workloads.Calls) -> float:
    """Of the best times. The runners take more turns where the race is close, since those get printed."""
    best, rounds = dict.fromkeys(calls, np.inf), 0
    while rounds < 3 or (rounds < 25 and best["numpy"] < 1.3 * best[OURS]):
        for runner, call in calls.items():
            start = time.perf_counter()
            call()
            best[runner] = min(best[runner], time.perf_counter() - start)
        rounds += 1
    return best["numpy"] / best[OURS]


def main(wanted: str = "") -> int:
    with threadpool_limits(1):
        found = [(ratio(prepare()), name, prepare) for name, prepare in sweep() if wanted in name]
        # A slow spell of the machine can outlast a case, so the worst get the median of three timings.
        found.sort(key=lambda case: case[0])
        again = [[ratio(prepare()) for _, _, prepare in found[:SHOWN]] for _ in range(2)]
    speeds = [
        *np.median([[case[0] for case in found[:SHOWN]], *again], axis=0),
        *(case[0] for case in found[SHOWN:]),
    ]
    ratios = sorted(zip(speeds, (case[1] for case in found), strict=True))
    print(f"The worst of {len(ratios)} cases; the median is {ratios[len(ratios) // 2][0]:.1f}x.")
    for speed, name in ratios[:SHOWN]:
        print(f"{speed:6.2f}x  {name}")
    return int(ratios[0][0] < LOWEST_ALLOWED)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
