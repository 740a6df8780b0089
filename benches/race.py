"""A race: our function and its rivals on the same input, with the answers checked first."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pytest
from threadpoolctl import ThreadpoolController

ALL_THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
OURS = "leastcost"
FLOOR = "floor"


@dataclass(frozen=True)
class Race:
    """`prepare` builds the input, checks the answers, and returns a call for each of `runners`.

    Ratios are to the first of `runners`. Those in `slow` are timed once. The others take turns, so
    that a slow spell of the machine falls on them all.
    """

    table: str
    name: str
    prepare: Callable[[], dict[str, Callable[[], Any]]] = field(repr=False)
    runners: Sequence[str] = (OURS, "numpy")
    threads: Sequence[int] = (1,)
    slow: Sequence[str] = ()
    calls_per_round: int = 1


def heats(races: Sequence[Race]) -> Any:
    return pytest.mark.parametrize(
        "race", races, ids=lambda race: f"{race.table}/{race.name}".replace(" ", "_")
    )


def run_race(benchmark: Any, race: Race) -> None:
    """Puts each runner's best time, for each number of threads, into the benchmark's `extra_info`."""
    calls, pools = race.prepare(), ThreadpoolController()
    best: dict[int, dict[str, float]] = {threads: {} for threads in race.threads}

    def lap(runner: str, threads: int) -> None:
        with pools.limit(limits=threads):  # Limits leastcost and the BLAS alike.
            start = time.perf_counter()
            result = calls[runner]()
            seconds = (time.perf_counter() - start) / race.calls_per_round
        del result  # Freeing the output is not timed, for any runner.
        best[threads][runner] = min(seconds, best[threads].get(runner, seconds))
        if threads > 1 and runner == "numpy":
            time.sleep(0.15)  # The BLAS's threads spin for a while, and would slow the next runner.

    def everyone() -> None:
        for threads in best:
            for runner in race.runners:
                if runner not in race.slow and (threads == 1 or runner in (OURS, "numpy", FLOOR)):
                    lap(runner, threads)

    start, rounds = time.perf_counter(), 0
    while rounds < 3 or (rounds < 40 and time.perf_counter() - start < 0.8 * len(best)):
        everyone()
        rounds += 1
    with pools.limit(limits=1):
        benchmark.pedantic(calls[OURS], rounds=2)
    for runner in set(race.slow) & set(race.runners):
        lap(runner, 1)
    benchmark.extra_info.update(table=race.table, case=race.name, seconds=best)
