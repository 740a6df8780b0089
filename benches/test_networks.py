"""Deciding from logits, and the cheapest few."""

import importlib.util
from functools import partial

import cases
import leastcost as lc
import numpy as np
import pytest
import real_data
from race import OURS, Race, heats, run_race
from workloads import CALLS, repeated

ENTRIES = 8_000_000
TORCH = ["torch"] if importlib.util.find_spec("torch") else []


def calls_for(z, values, axis=1):
    policy, table = lc.Policy(cases.matrix(values), logits=True), values.astype("f4")
    exact = np.moveaxis(z, axis, -1).reshape(-1, z.shape[axis]).astype("f8")
    expected = cases.softmax(exact) @ values.T
    found = policy.argmin(z, axis=axis).ravel()
    np.testing.assert_allclose(expected[np.arange(len(found)), found], expected.min(axis=1), rtol=1e-11)

    def plain():
        wide = z.astype("f4", copy=False)
        return (np.moveaxis(np.exp(wide - wide.max(axis, keepdims=True)), axis, -1) @ table.T).argmin(-1)

    calls = {OURS: lambda: policy.argmin(z, axis=axis), "numpy": plain}
    if TORCH:
        torch = importlib.import_module("torch")
        torch.set_num_threads(1)
        tensor, costs = torch.from_numpy(z), torch.from_numpy(table)
        calls["torch"] = lambda: (
            tensor.softmax(axis, dtype=torch.float32).movedim(axis, -1) @ costs.T
        ).argmin(-1)
    return calls


def prepare(k, dtype, shape=None):
    rng = np.random.default_rng(k)
    values, z = cases.random_costs(rng, k), rng.normal(0, 3, shape or (ENTRIES // k, k)).astype(dtype)
    plain, rows = lc.Policy(cases.matrix(values)), cases.flat(rng, z.size // k, k).astype(dtype)
    return calls_for(z, values) | {"ours on probabilities": lambda: plain.argmin(rows)}


def real(costs):
    if not real_data.DATA.exists():
        pytest.skip(real_data.ABSENT)
    values = (
        real_data.imagenet_heights(real_data.DATA)
        if costs == "tree"
        else cases.random_costs(np.random.default_rng(0), 1000)
    )
    return np.tile(real_data.resnet_logits(real_data.DATA), (6, 1)), values


def prepare_top(rows, values):
    policy, table = lc.Policy(cases.matrix(values)), values.astype("f4")
    np.testing.assert_allclose(
        policy.top(rows, 5).costs, np.sort(rows.astype("f8") @ values.T)[:, :5], rtol=1e-11
    )
    return {
        OURS: lambda: policy.top(rows, 5),
        "numpy": lambda: np.argpartition(rows @ table.T, 4, axis=1)[:, :5],
    }


def prepare_real_top(costs):
    z, values = real(costs)
    return prepare_top(cases.softmax(z), values)


def prepare_generated_top(k):
    rng = np.random.default_rng(k)
    return prepare_top(cases.long_tailed(rng, ENTRIES // 4 // k, k).astype("f4"), cases.random_costs(rng, k))


def prepare_one(k):
    rng = np.random.default_rng(k)
    values, z = cases.random_costs(rng, k).astype("f4"), rng.normal(0, 3, k).astype("f4")
    policy = lc.Policy(cases.matrix(values), logits=True)
    assert policy.decide_one(z) == (values @ np.exp(z)).argmin()
    return {
        OURS: repeated("policy.decide_one(z)", policy=policy, z=z),
        "numpy": repeated("(C @ exp(z - z.max())).argmin()", C=values, z=z, exp=np.exp),
    }


RIVALS = (OURS, "numpy", *TORCH)
RACES = [
    *[
        Race("logits", f"k={k} {dtype}", partial(prepare, k, dtype), (*RIVALS, "ours on probabilities"))
        for k in (2, 3, 9, 19)
        for dtype in ("float32", "float16")
    ],
    Race("logits", "(4, 19, 256, 256)", partial(prepare, 19, "float32", (4, 19, 256, 256)), RIVALS),
    *[
        Race("logits", f"resnet, {costs} costs", lambda costs=costs: calls_for(*real(costs)), RIVALS)
        for costs in ("tree", "random")
    ],
    *[
        Race("top 5", f"resnet, {costs} costs", partial(prepare_real_top, costs))
        for costs in ("tree", "random")
    ],
    *[Race("top 5", f"k={k}, random costs", partial(prepare_generated_top, k)) for k in (10, 100)],
    *[
        Race("decide_one on logits", f"k={k}", partial(prepare_one, k), calls_per_round=CALLS)
        for k in (2, 5, 10)
    ],
]


@heats(RACES)
def test_networks(benchmark, race):
    run_race(benchmark, race)
