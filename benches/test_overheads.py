"""What leastcost adds to a process: import time, memory, and a wrapper's latency."""

import signal
import subprocess
import sys
import time
import timeit

import leastcost as lc
import numpy as np
import pytest
from leastcost.sklearn import MinimumCostClassifier
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits


def measured(code):
    return float(subprocess.check_output([sys.executable, "-c", code]))


def test_import(report, monkeypatch, tmp_path):
    # As when installed, the modules are compiled already: the first run does that.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path))
    code = "import time, numpy; t = time.perf_counter(); import leastcost; print(time.perf_counter() - t)"
    report.append(f"import after NumPy: {1e3 * np.median([measured(code) for _ in range(9)]):.1f} ms")


PEAK = """
import numpy as np, leastcost as lc
def status(field):
    return int(open("/proc/self/status").read().split(field + ":")[1].split()[0])
rng = np.random.default_rng(0)
{setup}
before = status("VmRSS")
open("/proc/self/clear_refs", "w").write("5")
result = {call}
print((status("VmHWM") - before) * 1024 / 1e6 - getattr(result, "nbytes", 0) / 1e6)
"""
DECIDE = (
    "rows = rng.dirichlet(np.ones({k}), {n}); "
    "policy = lc.Policy(lc.CostMatrix(rng.random(({k}, {k})), rows='actual', check='ignore'))"
)
SWEEP = "s = rng.random({n}); y = rng.random({n}) < s; costs = lc.CostMatrix.binary(fp=1, fn=5)"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("name", "setup", "call", "sizes"),
    [
        *[
            (f"argmin, k={k}", DECIDE.replace("{k}", str(k)), "policy.argmin(rows)", (10**7 // k, 10**8 // k))
            for k in (2, 1000)
        ],
        *[
            (
                method,
                "w = rng.lognormal(size={n})",
                f"lc.resample(w, method={method!r}{size})",
                (5 * 10**6, 5 * 10**7),
            )
            for method, size in [
                ("rejection", ""),
                ("systematic", ""),
                ("multinomial", ""),
                ("without_replacement", ", size=len(w) // 10"),
            ]
        ],
        (
            "logits of shape (any, 19, 50,000) in float16",
            "z = np.ones(({n} // 50_000, 19, 50_000), 'f2'); z[:, 3] = 5; policy = "
            "lc.Policy(lc.CostMatrix.ordinal(range(19)), logits=True)",
            "policy.argmin(z, axis=1)",
            (10**6, 10**7),
        ),
        ("total_cost", SWEEP, "lc.total_cost(y, y, costs)", (10**6, 10**7)),
        ("best_threshold", SWEEP, "lc.best_threshold(y, s, costs)", (10**6, 10**7)),
    ],
)
def test_memory(report, name, setup, call, sizes):
    peaks = [
        f"{measured(PEAK.format(setup=setup.format(n=n), call=call)):.0f} MB at {n:,} rows" for n in sizes
    ]
    report.append(f"memory beyond input and output, {name}: {', '.join(peaks)}")


@pytest.mark.parametrize("model", [LogisticRegression(), HistGradientBoostingClassifier()], ids=str)
def test_wrapper_latency(report, model):
    X, y = make_classification(2000, random_state=0)
    wrapped = MinimumCostClassifier(model, lc.CostMatrix.binary(fp=1, fn=5)).fit(X, y)
    inner, row = wrapped.estimator_, X[:1]
    np.testing.assert_array_equal(wrapped.predict(X), inner.predict_proba(X)[:, 1] >= 1 / 6)
    calls = [lambda: wrapped.predict(row), lambda: inner.predict_proba(row)]
    with threadpool_limits(1):
        ours, theirs = (
            np.min([[timeit.timeit(call, number=20) for call in calls] for _ in range(60)], axis=0) / 20
        )
    report.append(
        f"MinimumCostClassifier adds {ours / theirs - 1:.1%} to {model}'s {theirs * 1e6:.0f} us for one row"
    )


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
def test_interrupt_latency(report):
    rng, costs = np.random.default_rng(0), lc.CostMatrix.binary(fp=1, fn=5)
    scores, rows = rng.random(50_000_000), rng.dirichlet(np.ones(2000), 20_000)
    y, wide = scores > 0.5, lc.Policy(lc.CostMatrix(rng.random((2000, 2000)), rows="actual", check="ignore"))
    review = costs.with_action("review", 0.3)
    calls = {
        "argmin": lambda: wide.argmin(rows),
        "best_threshold": lambda: lc.best_threshold(y, scores, costs),
        "multinomial": lambda: lc.resample(scores, method="multinomial", size=10**8),
        "allocate": lambda: lc.allocate(scores, review, capacity={"review": 0.1, 1: 0.1}),
    }
    previous, delays = signal.signal(signal.SIGALRM, signal.default_int_handler), []
    for name, call in calls.items():
        with threadpool_limits(1):
            start = time.perf_counter()
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            with pytest.raises(KeyboardInterrupt):
                call()
        delays.append(f"{name} {1e3 * (time.perf_counter() - start - 0.3):.0f} ms")
    signal.signal(signal.SIGALRM, previous)
    report.append(f"from a signal to the end of a long call: {', '.join(delays)}")
