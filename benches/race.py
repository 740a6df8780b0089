"""A race: our function and its rivals on the same input, with the answers checked first."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pytest
from threadpoolctl import threadpool_limits

ALL_THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
OURS = "leastcost"
FLOOR = "floor"


@dataclass(frozen=True)
class Race:
    """`prepare` builds the input, checks the answers, and returns a call for each of `runners`.

    Ratios are to the first of `runners`. Those in `slow` are timed once.
    """

    table: str
    name: str
    prepare: Callable[[], dict[str, Callable[[], Any]]] = field(repr=False)
    runners: Sequence[str] = (OURS, "numpy")
    threads: Sequence[int] = (1,)
    slow: Sequence[str] = ()
    calls_per_round: int = 1


@functools.lru_cache(maxsize=1)
def _calls(race: Race) -> dict[str, Callable[[], Any]]:
    return race.prepare()


def heats(races: Sequence[Race]) -> Any:
    """Parametrises a test with every runner of every race."""
    entries = [
        pytest.param(
            race, runner, threads, id=f"{race.table}/{race.name}/{runner}/{threads}".replace(" ", "_")
        )
        for race in races
        for threads in dict.fromkeys(race.threads)
        for runner in race.runners
        if threads == 1 or runner in (OURS, "numpy", FLOOR)
    ]
    return pytest.mark.parametrize(("race", "runner", "threads"), entries)


def time_runner(benchmark: Any, race: Race, runner: str, threads: int) -> None:
    call = _calls(race)[runner]
    benchmark.extra_info.update(table=race.table, case=race.name, runner=runner, threads=threads)
    with threadpool_limits(threads):  # Limits leastcost and the BLAS alike.
        if runner in race.slow:
            benchmark.pedantic(call, rounds=1)
        elif race.calls_per_round > 1:
            benchmark.extra_info["calls"] = race.calls_per_round
            benchmark.pedantic(call, rounds=15, warmup_rounds=1)
        else:
            benchmark(call)
