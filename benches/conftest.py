"""Prints the ratios of one run, a table for each kind of race."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import pytest
from leastcost import _leastcost
from race import FLOOR
from threadpoolctl import threadpool_info

_LINES = pytest.StashKey[list[str]]()


def pytest_configure(config: pytest.Config) -> None:
    if _leastcost.DEBUG_BUILD:
        raise pytest.UsageError("this is a debug build; run `make bench`")
    config.stash[_LINES] = []


def pytest_report_header() -> list[str]:
    blas = [
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture')})"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    ]
    return [f"leastcost simd: {_leastcost.simd_level()}; BLAS: {', '.join(blas)}"]


@pytest.fixture
def report(request: pytest.FixtureRequest) -> list[str]:
    """Lines to print after the tables."""
    return request.config.stash[_LINES]


def _duration(seconds: float) -> str:
    return f"{seconds * 1e3:.1f} ms" if seconds > 1e-4 else f"{seconds * 1e9:.0f} ns"


def _cell(runner: str, seconds: float | None, ours: float) -> str:
    if seconds is None:
        return ""
    if runner == FLOOR:
        return f"{_duration(seconds)} (we take {ours / seconds:.2f}x)"
    return f"{_duration(seconds)} ({seconds / ours:.{1 if seconds > 0.8 * ours else 2}f}x)"


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter: Any, config: Any) -> None:
    tables: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for run in config._benchmarksession.benchmarks:
        info = run.extra_info
        for threads, times in info.get("seconds", {}).items():
            tables[f"{info['table']}, {threads} thread{'s' * (threads > 1)}"][info["case"]] = times
    for title, cases in tables.items():
        first, *rivals = dict.fromkeys(runner for times in cases.values() for runner in times)
        rows = [["case", first, *rivals]]
        for case, times in cases.items():
            rows.append(
                [
                    case,
                    _duration(times[first]),
                    *(_cell(name, times.get(name), times[first]) for name in rivals),
                ]
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        terminalreporter.section(title)
        for row in rows:
            terminalreporter.write_line(f"| {' | '.join(map(str.ljust, row, widths))} |")
    if config.stash[_LINES]:
        terminalreporter.section("latency and memory")
        terminalreporter.write_line("\n".join(config.stash[_LINES]))
