"""Behaviour inside someone else's process."""

import multiprocessing
import os
import platform
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import cases
import joblib
import leastcost as lc
import numpy as np
import pytest
from twins import machine, outcome

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, /proc or CPU affinity")
RNG = np.random.default_rng(0)
POLICY, ROWS = lc.Policy(cases.matrix(cases.random_costs(RNG, 10))), cases.flat(RNG, 400_000, 10)
PRELUDE = """
import os, sys, time
import numpy as np
import leastcost as lc
def status(field):
    return int(open("/proc/self/status").read().split(field + ":")[1].split()[0])
"""


def run(code, prelude=PRELUDE, **variables):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("LEASTCOST_", "OMP_"))
    }
    command = [sys.executable, "-c", prelude + textwrap.dedent(code)]
    done = subprocess.run(
        command, env=inherited | variables, capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@linux_only
def test_large_calls_work_in_a_forked_child_and_grandchild():
    code = """
    lc.set_num_threads(4)
    policy, rows = lc.Policy(lc.CostMatrix.binary(fp=1, fn=9)), np.linspace(0, 1, 4_000_001)
    for generation in range(3):
        print(policy.argmin(rows).sum(), flush=True)
        if generation < 2 and (child := os.fork()):
            sys.exit(os.waitpid(child, 0)[1] != 0)
    """
    assert run(code) == ["3600001"] * 3


def test_spawned_processes_and_joblib():
    parts, expected = np.array_split(ROWS, 2), POLICY.decide(ROWS)
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        np.testing.assert_array_equal(np.concatenate(pool.map(POLICY.decide, parts)), expected)
        with pytest.raises(lc.PosteriorError, match="row 0"):
            pool.apply(POLICY.decide_one, [[0] * 10])
    found = joblib.Parallel(n_jobs=2)(joblib.delayed(POLICY.decide)(part) for part in parts)
    np.testing.assert_array_equal(np.concatenate(found), expected)


def test_eight_threads_share_a_policy():
    def work(offset):
        return POLICY.decide(ROWS[offset:]).tolist()[::97], [
            POLICY.decide_one(row) for row in ROWS[offset::500]
        ]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(16))) == [work(offset) for offset in range(16)]


@pytest.mark.parametrize("k", [2, 3, 20, 100])
def test_input_overwritten_during_a_call_gives_no_position_out_of_range(k):
    rng = np.random.default_rng(k)
    policy, rows = lc.Policy(cases.matrix(cases.random_costs(rng, k))), cases.peaked(rng, 2_000_000 // k, k)
    clean, stop = rows.copy(), threading.Event()

    def overwrite():
        while not stop.is_set():
            rows[:] = clean[::-1]
            rows[rng.integers(len(rows))] = rng.choice([np.nan, -1, 1e300])
            rows[:] = clean

    writer = threading.Thread(target=overwrite)
    writer.start()
    try:
        with machine(threads=2):
            results = [(outcome(policy.argmin, rows)[0], k) for _ in range(15)]
            for method in ("rejection", "systematic", "multinomial"):
                results += [
                    (outcome(lc.resample, rows.ravel(), method=method)[0], rows.size) for _ in range(3)
                ]
    finally:
        stop.set()
        writer.join()
    for found, end in results:
        assert isinstance(found, tuple) or 0 <= found.min(initial=0) <= found.max(initial=0) < end


@linux_only
def test_importing_starts_no_threads_and_loads_nothing_optional():
    code = """
    import os, sys, numpy
    threads, modules = len(os.listdir("/proc/self/task")), set(sys.modules)
    import leastcost.reference
    leastcost.decide(numpy.full(4_000_000, 0.5), leastcost.CostMatrix.binary(fp=1, fn=2))
    __import__("time").sleep(0.2)
    print(len(os.listdir("/proc/self/task")) - threads)
    print(*{name.split(".")[0] for name in set(sys.modules) - modules} - sys.stdlib_module_names - {"numpy"})
    """
    assert sorted(run(code, prelude="")) == ["0", "leastcost", "threadpoolctl"]


def test_importing_adds_no_import_hook_and_needs_no_threadpoolctl():
    code = """
    import sys
    sys.modules["threadpoolctl"], hooks = None, list(sys.meta_path)
    import leastcost
    print(sys.meta_path == hooks, leastcost.decide([0.4], leastcost.CostMatrix.binary(fp=1, fn=2))[0])
    """
    assert run(code, prelude="") == ["True", "1"]


@linux_only
def test_where_the_number_of_threads_comes_from():
    show = "print(lc.get_num_threads())"
    assert run(show, LEASTCOST_NUM_THREADS="5", OMP_NUM_THREADS="3") == ["5"]
    assert run(show, OMP_NUM_THREADS="3,2") == ["3"]
    assert run(f"os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); {show}") == ["1"]


@pytest.mark.parametrize("imports", ["threadpoolctl, leastcost", "leastcost, threadpoolctl"])
def test_threadpoolctl_limits_apply_in_either_import_order(imports):
    code = f"""
    import {imports}
    with threadpoolctl.threadpool_limits(1):
        print(leastcost.get_num_threads())
    print(leastcost.get_num_threads())
    """
    assert run(code, prelude="", LEASTCOST_NUM_THREADS="4") == ["1", "4"]


@linux_only
@pytest.mark.parametrize("limits", ["1", "1, user_api='blas'"])
def test_leaving_a_threadpoolctl_block_keeps_the_default_free_to_change(limits):
    code = f"""
    import threadpoolctl
    with threadpoolctl.threadpool_limits({limits}):
        pass
    if child := os.fork():
        sys.exit(os.waitpid(child, 0)[1] != 0)
    os.environ["LEASTCOST_NUM_THREADS"] = "3"
    print(lc.get_num_threads())
    """
    assert run(code, LEASTCOST_NUM_THREADS="4") == ["3"]


def test_the_fallback_can_be_forced_and_a_misspelt_setting_warns():
    assert " simd: scalar " in " ".join(run("lc.show_config()", LEASTCOST_SIMD="scalar"))
    code = """
    import warnings
    with warnings.catch_warnings(record=True) as caught:
        import leastcost
    print(caught[0].message)
    """
    assert run(code, prelude="", LEASTCOST_SIMD="scaler")[:3] == ["LEASTCOST_SIMD='scaler'", "is", "ignored;"]


@linux_only
@pytest.mark.parametrize("threads", ["1", "2"])
def test_ctrl_c_ends_a_long_call_and_the_policy_still_works(threads):
    # The call would take many seconds. What it had left undone shows that it was cut short.
    code = """
    import signal, threading
    rng = np.random.default_rng(0)
    policy = lc.Policy(lc.CostMatrix(rng.random((16_000, 64)), rows="predicted", check="ignore"))
    rows, out = np.tile(rng.dirichlet(np.ones(64), 100).astype("f4"), (10_000, 1)), np.full(1_000_000, -1)
    def interrupt():
        while out[0] < 0:
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)
    threading.Thread(target=interrupt).start()
    try:
        policy.argmin(rows, out=out)
    except KeyboardInterrupt:
        print((out < 0).mean() > 0.8, (policy.argmin(rows[:16]) == out[:16]).all())
    """
    assert run(code, LEASTCOST_NUM_THREADS=threads) == ["True", "True"]


@linux_only
def test_a_signal_handler_reads_a_pacer_as_it_was_before_the_batch_and_cannot_change_it():
    code = """
    import pickle, signal
    p = np.random.default_rng(0).random(10_000_000)
    pacer = lc.Pacer(lc.CostMatrix.binary(fp=1, fn=9), capacity={1: 1000}, rows=len(p))
    def handle(*_):
        try:
            pacer.decide_one([1.0, 0.0])
            signal.setitimer(signal.ITIMER_REAL, 0.01)
        except RuntimeError:
            print(pacer.left, pickle.loads(pickle.dumps(pacer)).left)
    signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    print(pacer.decide(p).sum() == 1000 - pacer.left)
    """
    assert run(code) == ["1000", "1000", "True"]


@linux_only
def test_a_sample_that_cannot_fit_is_refused_at_once():
    code = """
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (1024 * status("VmSize") + 10**9, -1))
    for module in (lc, lc.reference):
        try:
            module.resample([1, 2], method="systematic", size=4 * 10**9)
        except lc.LeastCostError as error:
            print(*str(error).split()[3:5])
    """
    assert run(code) == ["32", "GB"] * 2


@linux_only
@pytest.mark.parametrize(
    "call",
    [
        "lc.Policy(lc.CostMatrix.zero_one(range(850)))",
        "lc.Policy(dense).decide(np.eye(700)[:70])",
        "lc.decide(P, B)",
        "lc.decide(np.broadcast_to(4 * P[:200_000].T, (32, 2, 200_000)).astype('f2'), LOSS, "
        "logits=True, axis=1, amounts={'x': p[None, :200_000]})",
        "lc.Policy(B).expected_costs(P)",
        "lc.allocate(p[:250_000], B.with_action('a', 0.3), capacity={1: 0.1, 'a': 0.1})",
        "lc.best_threshold(y, p, B, sample_weight=p)",
        "lc.cost_curve(y, p, positive=1)",
        "lc.rebalance(y, B, strategy='over')",
        "lc.rebalance(y, LOSS, amounts={'x': p})",
        "[lc.resample(p, method=m, size=len(p)) for m in ('multinomial', 'without_replacement', "
        "'systematic')]",
    ],
)
def test_running_out_of_memory_at_any_point_raises_memory_error(call):
    code = f"""
    import resource
    rng, B = np.random.default_rng(0), lc.CostMatrix.binary(fp=1, fn=5)
    LOSS = lc.CostMatrix.binary(fp=1, fn=lc.Amount("x"))
    p = rng.random(1_000_000)
    P, y = np.stack([1 - p, p], axis=1), p > rng.random(len(p))
    dense = lc.CostMatrix(rng.random((700, 700)), rows="actual", check="ignore")
    for room in range(1, 200):
        resource.setrlimit(resource.RLIMIT_AS, (1024 * status("VmSize") + room * 10**6, -1))
        try:
            {call}
            break
        except MemoryError:
            pass
        finally:
            resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
    print(1 < room < 199)
    """
    # The threshold makes the allocator give freed memory back, so that each round starts alike.
    assert run(code, OMP_NUM_THREADS="1", MALLOC_MMAP_THRESHOLD_="65536") == ["True"]


@linux_only
@pytest.mark.parametrize("factors", ["np.ones", "np.random.default_rng(0).random"])
def test_many_short_buffers_cannot_use_up_the_last_memory(factors):
    code = f"""
    import resource
    costs = lc.CostMatrix({factors}((280, 280)) * [lc.Amount("x")], rows="actual", check="ignore")
    lc.Policy(lc.CostMatrix.binary(fp=1, fn=lc.Amount("x")))
    ends = []
    while 0 not in ends:
        if not (child := os.fork()):
            resource.setrlimit(resource.RLIMIT_AS, (1024 * status("VmSize") + len(ends) * 50_000, -1))
            try:
                lc.Policy(costs)
            except MemoryError:
                os._exit(7)
            os._exit(0)
        ends.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    print(*sorted(set(ends)))
    """
    assert run(code, OMP_NUM_THREADS="1", MALLOC_MMAP_THRESHOLD_="65536") == ["0", "7"]


@linux_only
def test_a_million_calls_leak_nothing():
    code = """
    policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=lc.Amount("x"), negative="no", positive="yes"))
    good, bad, amounts = np.array([0.5, 0.5]), np.array([2.0, -1.0]), {"x": 2.5}
    def calls(rounds):
        for _ in range(rounds):
            for _ in range(4):
                policy.decide_one(good, amounts), policy.decide_one([0.5, 0.5], amounts)
            for row, given in ((bad, amounts), (good, None)):
                try:
                    policy.decide_one(row, given)
                except lc.LeastCostError:
                    pass
    def counts():
        watched = policy, good, bad, amounts, amounts["x"], policy.costs.actions[1]
        return list(map(sys.getrefcount, watched))
    calls(1000)
    memory, references = status("VmRSS"), counts()
    calls(100_000)
    print(status("VmRSS") - memory, counts() == references)
    """
    kilobytes, same_references = run(code)
    assert (int(kilobytes) < 500, same_references) == (True, "True")


@linux_only
@pytest.mark.parametrize(("k", "order"), [(2, "C"), (10, "F"), (300, "C")])
def test_memory_mapped_files_need_no_memory_of_their_size(tmp_path, k, order):
    # A limit on private memory leaves files out, and makes any copy of the 128 MB fail.
    code = f"""
    import resource
    k = {k}
    rows = np.memmap({str(tmp_path / "rows")!r}, "f4", "w+", shape=(32_000_000 // k, k), order={order!r})
    rows[:] = np.arange(1, k + 1) / (k * (k + 1) / 2)
    rows = np.memmap(rows.filename, "f4", "r", shape=rows.shape, order={order!r})
    out = np.memmap({str(tmp_path / "out")!r}, "i2", "w+", shape=len(rows))
    costs = (1 - np.eye(k)) * (1 + np.random.default_rng(0).random((k, k)) / 1e6)
    policy = lc.Policy(lc.CostMatrix(costs, rows="actual"))
    resource.setrlimit(resource.RLIMIT_DATA, (1024 * status("VmData") + 16_000_000, -1))
    policy.argmin(rows, out=out)
    print(out.min(), out.max())
    """
    assert run(code, LEASTCOST_NUM_THREADS="2") == [str(k - 1)] * 2


def test_the_products_for_early_avx512_follow_the_rule():
    code = """
    rng, equal = np.random.default_rng(0), []
    for k, dearest in [(101, 1), (403, 1), (101, 1e9), (403, 1e9)]:
        values = np.where(rng.random((k, k)) < 0.02, dearest, rng.random((k, k)))
        rows, costs = rng.dirichlet(np.ones(k), 99), lc.CostMatrix(values, rows="actual", check="ignore")
        equal.append((lc.Policy(costs).decide(rows) == lc.reference.decide(rows, costs)).all())
    print(all(equal))
    """
    assert run(code, LEASTCOST_SIMD="avx512bw") == ["True"]


@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="it sets MXCSR through glibc"
)
def test_a_process_that_treats_subnormals_as_zero_gets_the_same_decisions():
    code = """
    import ctypes
    library, state = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    library.fegetenv(state)
    state[7] |= 0x8040
    library.fesetenv(state)
    for k in (2, 3, 5, 20, 64):
        steps, classes = np.arange(k), np.arange(512) % k
        costs = lc.CostMatrix(np.minimum(abs(steps[:, None] - steps), 5), rows="predicted")
        print((lc.Policy(costs).decide(np.eye(k)[classes]) == classes).all())
    """
    assert run(code) == ["True"] * 5
