"""What people with networks hold: logits, tensors, axes, padding, trees and epochs."""

import ctypes
import functools
import math
import pickle

import cases
import dask.array as da
import leastcost as lc
import leastcost.dask
import leastcost.polars
import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from leastcost import reference
from leastcost._inputs.alignment import Alignment
from memory import peak_bytes
from twins import assert_twins

NINE = lc.CostMatrix.binary(fp=1, fn=9)
LOGITS = lc.Policy(NINE, logits=True)
PETS = {"pug": "dog", "lab": "dog", "dog": "pet", "cat": "pet"}


def test_the_right_values():
    assert LOGITS.decide([[0, -math.inf], [6, 1], [-800, -801]]).tolist() == [0, 0, 1]
    for odds in ([-2.1, -2.3], [[-2.1], [-2.3]], pd.DataFrame({"logit": [-2.1, -2.3]})):
        assert LOGITS.decide(odds).tolist() == [1, 0]
    assert (LOGITS.decide_one([-2.1]), LOGITS.decide_one(-2.3), LOGITS.decide_one([6, 1])) == (1, 0, 0)
    believed = lc.Policy(NINE, classes=[1, 0], temperature=2, bias={1: math.log(3)}).probabilities(
        [[0.1, 0.9]]
    )
    np.testing.assert_allclose(believed, [[0.5, 0.5]])


@pytest.mark.parametrize(
    "rows", [[[6, 1]], [[2.3, -1.3]], [-2.0, 3.0], [3.0], [[0, -math.inf]], [[-0.1, -2.4]]]
)
def test_logits_refused_as_probabilities_point_to_the_option(rows):
    with pytest.raises(lc.PosteriorError, match="logits=True") as refusal:
        lc.decide(rows, NINE)
    assert np.ndim(rows) == 2 or str(refusal.value).startswith(f"row 0 is {rows[0]:g}, ")


@pytest.mark.parametrize("row", [[math.nan, 0], [math.inf, 0], [-math.inf, -math.inf]])
def test_bad_logits_are_refused_or_fall_back(row):
    with pytest.raises(lc.PosteriorError, match="row 1") as refusal:
        LOGITS.decide([[0, 0], row])
    assert refusal.value.row == 1
    policy = lc.Policy(NINE.with_action("ask", 5, check="ignore"), logits=True, fallback="ask")
    assert policy.decide([[0, 0], row]).tolist() == [1, "ask"]
    assert policy.decide_one(row) == "ask"
    assert np.isnan(policy.expected_costs([row])).all()
    assert np.isnan(policy.probabilities([row])).all()
    assert policy.top([row], 3).actions.tolist() == [["ask", 0, 1]]
    with pytest.raises(lc.PosteriorError):
        lc.allocate([[0, 0], row], policy, capacity={1: 1})


def test_a_fallback_hides_no_wrong_shape_and_no_logits():
    policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss")), fallback=1)
    assert policy.decide([0.01, 0.01], amounts={"loss": [1, None]}).tolist() == [0, 1]
    for rows, amounts in (([[0.2, 0.3, 0.5]], {"loss": 1}), ([0.5], {"other": 1})):
        with pytest.raises(lc.LeastCostError):
            policy.decide(rows, amounts=amounts)
    with pytest.raises(lc.LeastCostError, match=r"50 of 50 rows.*logits=True"):
        policy.decide(np.full((50, 2), -3.0), amounts={"loss": 1})


def test_text_classes_need_their_order_stated():
    costs = lc.CostMatrix.zero_one(["B", "I", "O"])
    with pytest.raises(lc.LeastCostError, match="id2label"):
        lc.Policy(costs, logits=True).decide(np.array([[5.0, 0, 0]]))
    for classes in ({0: "O", 1: "B", 2: "I"}, {"2": "I", "0": "O", "1": "B"}):
        assert lc.Policy(costs, logits=True, classes=classes).decide_one([5, 0, 0]) == "O"
    with pytest.raises(lc.LeastCostError, match="not label2id"):
        lc.Policy(costs, classes={"O": 0, "B": 1, "I": 2})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"temperature": 0}, "positive"),
        ({"temperature": math.nan}, "positive"),
        ({"bias": [0, 1]}, "by label"),
        ({"bias": {2: 1}}, "not among the classes"),
        ({"bias": {1: math.inf}}, "finite"),
        ({"bias": {0: -math.inf, 1: -math.inf}}, "every class"),
        ({"fallback": "ask"}, "not among the actions"),
        ({"notes": {"a": 1}}, "text"),
        ({"logits": "no"}, "True or False"),
        ({"logit": True}, "no setting 'logit'"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises((lc.LeastCostError, TypeError), match=message):
        LOGITS.replace(**options)


def test_every_function_and_engine_honours_the_settings():
    z = np.random.default_rng(0).normal(0, 3, (200, 2))
    policy = LOGITS.replace(temperature=2, bias={1: -1})
    p, test, other = policy.probabilities(z), {0: [0.9, 0.1], 1: [0.2, 0.8]}, lc.CostMatrix.binary(fp=1, fn=2)
    expected = lc.decide(p, NINE)
    np.testing.assert_array_equal(lc.decide(z, policy), expected)
    np.testing.assert_array_equal(
        leastcost.dask.decide(policy, da.from_array(z, chunks=(64, 2))).compute(), expected
    )
    frame = pl.DataFrame({"a": [*z[:, 0], None], "b": [*z[:, 1], 0.0]})
    assert frame.select(leastcost.polars.decide(policy.replace(fallback=1), ["a", "b"]))[
        "decision"
    ].to_list() == [*expected, 1]
    np.testing.assert_array_equal(
        lc.value_of_information(z, policy, test), lc.value_of_information(p, NINE, test)
    )
    assert assert_twins(lc.sensitivity, z, policy, other) == lc.sensitivity(p, NINE, other)
    found = lc.allocate(z, policy, capacity={1: 20})
    np.testing.assert_array_equal(found.decisions, lc.allocate(p, NINE, capacity={1: 20}).decisions)
    assert found.policy.replace(prices=None) == policy
    with pytest.raises(lc.LeastCostError, match="classes= goes only with a CostMatrix"):
        lc.decide(z, policy, classes=[0, 1])


def test_each_setting_is_stored():
    plain = lc.Policy(NINE, bias={0: 0}, notes={}, temperature=1)
    assert plain.to_json() == lc.Policy(NINE).to_json()
    for setting in (
        {"logits": True},
        {"temperature": 0.1},
        {"bias": {0: -math.inf}},
        {"fallback": 0},
        {"notes": {"é": "\n"}},
    ):
        policy = plain.replace(**setting)
        assert lc.Policy.from_json(policy.to_json()) == pickle.loads(pickle.dumps(policy)) == policy != plain
        with pytest.raises(lc.LeastCostError, match="unknown fields"):
            lc.Policy.from_json(policy.to_json().replace('"version": 3', '"version": 1'))


class Tensor:
    """Offers DLPack and nothing else. uint16 stands for bfloat16."""

    def __init__(self, array, device=1, requires_grad=False):
        self.array, self.device, self.requires_grad = array, device, requires_grad

    def detach(self):
        return Tensor(self.array)

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self):
        if self.requires_grad:
            raise BufferError("requires gradients")
        capsule = self.array.__dlpack__()
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        if self.array.dtype == np.uint16:
            ctypes.c_uint8.from_address(pointer(capsule, b"dltensor") + 20).value = 4
        return capsule


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ml_dtypes.bfloat16])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 1, 2)], ids=["planes", "channels last"])
def test_tensors_are_read_in_place(dtype, order):
    shape = np.array([4, 5, 64, 64])[np.argsort(order)]
    z = np.random.default_rng(0).normal(0, 3, shape).astype(dtype).transpose(order)
    policy, out = lc.Policy(lc.CostMatrix.ordinal(range(5)), logits=True), np.empty((4, 64, 64), np.uint8)
    expected = reference.decide(z.astype("f8"), policy, axis=1)
    for held in (z, Tensor(z.view(np.uint16) if dtype is ml_dtypes.bfloat16 else z, requires_grad=True)):
        # A copy would show in every call, unlike a first import or another thread's work.
        call = functools.partial(policy.argmin, held, axis=1, out=out)
        assert min(peak_bytes(call) for _ in range(3)) < z.nbytes / 4
        np.testing.assert_array_equal(out, expected)


def test_tensors_in_other_roles_and_on_a_gpu():
    assert (
        lc.total_cost(
            Tensor(np.array([0, 1])), [1, 0], NINE, sample_weight=np.array([2, 1], ml_dtypes.bfloat16)
        )
        == 11
    )
    with pytest.raises(lc.LeastCostError, match=r"\.cpu\(\)"):
        LOGITS.decide(Tensor(np.zeros((1, 2)), device=2))


def test_axes_are_never_guessed_and_errors_count_in_c_order():
    z = np.zeros((2, 2, 30))
    with pytest.raises(lc.LeastCostError, match="which axis"):
        LOGITS.decide(z)
    policy = LOGITS.replace(costs=lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss")))
    with pytest.raises(lc.LeastCostError, match="as many dimensions"):
        policy.decide(z, axis=1, amounts={"loss": np.ones(30)})
    assert policy.decide(z.tolist(), axis=1, amounts={"loss": [[0.5], [2]]}).tolist() == [[0] * 30, [1] * 30]
    assert LOGITS.decide(np.full((2, 1, 3), -2.1), axis=1).tolist() == [[1] * 3] * 2
    assert LOGITS.decide(np.zeros((0, 4, 2)), axis=-1).shape == (0, 4)
    z[1, 0, 7] = math.nan
    with pytest.raises(lc.PosteriorError, match="row 37"):
        LOGITS.decide(z, axis=1)


@pytest.mark.parametrize("metric", [lc.total_cost, lc.mean_cost, lc.savings, lc.cost_skill])
def test_padding_leaves_every_denominator(metric):
    costs = lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss"))
    y, predicted, loss = [[0, 1, -100], [1, 0, 0]], [[1, 1, 77], [0, 0, 0]], [[2, 3, math.nan], [4, 5, 6]]
    expected = metric([0, 1, 1, 0, 0], [1, 1, 0, 0, 0], costs, amounts={"loss": [2, 3, 4, 5, 6]})
    assert assert_twins(metric, y, predicted, costs, amounts={"loss": loss}, ignore=-100) == expected
    with pytest.raises(lc.RowError, match="row 4 of y_pred"):
        metric(y, [[1, 1, 77], [0, 9, 0]], costs, amounts={"loss": loss}, ignore=-100)
    with pytest.raises(lc.LeastCostError, match=r"shape \(3, 2\)"):
        metric(y, np.transpose(predicted), costs, amounts={"loss": 1}, ignore=-100)


def test_two_actions_on_a_vocabulary():
    rng, k = np.random.default_rng(0), 70_001
    values = np.stack([rng.random(k) < 0.1, np.full(k, 0.1)])
    z, policy = rng.normal(0, 4, (20, k)).astype("f4"), lc.Policy(cases.matrix(values), logits=True)
    np.testing.assert_array_equal(policy.decide(z), (cases.softmax(z.astype("f8")) @ values.T).argmin(1))
    assert lc.total_cost([50_256], [1], cases.matrix(values[:, :50_257])) == 0.1
    with pytest.raises(lc.LeastCostError, match="cells"):
        lc.CostMatrix.zero_one(range(50_257))


def test_trees():
    costs = lc.CostMatrix.from_tree(PETS, classes=["cat", "lab", "pug"], cost="distance", inner=True)
    assert costs.actions == ("cat", "lab", "pug", "dog", "pet")
    assert costs.values.tolist() == [[0, 3, 3], [3, 0, 2], [3, 2, 0], [2, 1, 1], [1, 2, 2]]
    assert lc.decide([[0.1, 0.2, 0.7], [0.4, 0.3, 0.3]], costs).tolist() == ["pug", "dog"]
    parents = cases.random_tree(np.random.default_rng(0), 40)
    leaves = range(len(parents) - 40, len(parents))
    found = lc.CostMatrix.from_tree(dict(list(enumerate(parents))[1:]), classes=leaves)
    every_leaf = [node for node in range(len(parents)) if node not in parents]
    np.testing.assert_array_equal(found.values, cases.tree_heights(parents, every_leaf)[-40:, -40:])


@pytest.mark.parametrize(
    ("parents", "options", "message"),
    [
        (PETS | {"pet": "pug"}, {}, "circle"),
        (PETS | {"a": "b", "b": "a"}, {}, "circle"),
        (PETS | {"oak": "tree"}, {}, "several roots"),
        (PETS, {"classes": ["cat", "eel"]}, "not in the tree"),
        (PETS, {"classes": ["cat", "dog"]}, "have children"),
        (PETS, {"inner": True}, "needs cost='distance'"),
    ],
)
def test_bad_trees(parents, options, message):
    with pytest.raises(lc.LeastCostError, match=message):
        lc.CostMatrix.from_tree(parents, **{"classes": ["cat", "pug"]} | options)


def test_stratified_samples_do_not_lock_on_to_a_period():
    weights = np.tile([1, 3], 20_000)
    shares = [
        np.mean(lc.resample(weights, method=method, size=20_000, rng=0) % 2)
        for method in ("systematic", "stratified")
    ]
    assert shares[0] in (0, 1)
    assert shares[1] == pytest.approx(0.75, abs=0.01)


def test_ranks_share_one_shuffled_sample_for_each_epoch():
    weights = np.arange(100.0)
    whole, *ranks = [
        lc.EpochSampler(weights, size=102),
        *(lc.EpochSampler(weights, rank=at, world_size=3) for at in range(3)),
    ]
    before = list(whole)
    for sampler in (whole, *ranks):
        sampler.set_epoch(5)
    assert [len(rank) for rank in ranks] == [len(list(rank)) for rank in ranks] == [34] * 3
    assert sorted(row for rank in ranks for row in rank) == sorted(whole) != list(whole) != before
    assert list(pickle.loads(pickle.dumps(whole))) == list(whole)
    with pytest.raises(lc.RowError, match="row 1"):
        lc.EpochSampler([1, -1])


def test_a_head_with_one_logit_is_never_a_softmax_of_one():
    with pytest.raises(lc.LeastCostError, match="log-odds"):
        lc.Policy(NINE, classes={0: 1}, logits=True)


def test_other_ways_in_which_tensors_and_their_settings_come():
    frozen = np.array([[0.5, 0.5]])
    frozen.flags.writeable = False
    assert lc.decide(pa.Tensor.from_numpy(frozen), NINE).tolist() == [1]
    assert LOGITS.replace(temperature=Tensor(np.array([1.5]))).temperature == 1.5
    rows = pd.Series([None, [5.0, 0], [0, 5.0]])
    assert LOGITS.replace(fallback=1).decide(rows).tolist() == [1, 0, 1]
    policy = LOGITS.replace(costs=lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss")))
    assert policy.decide(np.zeros((3, 2)), axis=-1, amounts={"loss": [2]}).tolist() == [1] * 3
    with pytest.raises(lc.LeastCostError, match="one value for each row"):
        lc.mean_cost(pd.DataFrame({"a": [0, 1], "b": [1, 0]}), pd.DataFrame({"b": [1, 0], "a": [0, 1]}), NINE)


def test_a_transposed_view_is_not_copied():
    z = np.random.default_rng(0).normal(size=(2, 2, 50, 60))
    assert np.shares_memory(LOGITS._settings.admit(z.transpose(0, 2, 3, 1), Alignment(), -1), z)
    np.testing.assert_array_equal(LOGITS.decide(z.transpose(0, 2, 3, 1), axis=-1), LOGITS.decide(z, axis=1))


def test_planes_that_begin_like_probabilities_are_not_copied():
    z, policy = np.ones((4, 19, 50_000), "f2"), lc.Policy(lc.CostMatrix.ordinal(range(19)), logits=True)
    assert peak_bytes(lambda: policy.argmin(z, axis=1)) < z.nbytes / 2


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("rows", "labels"), [(8, 48), (200, 5), (64, 48), (40, 700)])
def test_labels_with_their_own_costs_on_each_side_of_their_thresholds(rows, labels, dtype):
    rng = np.random.default_rng(0)
    fp, fn = rng.uniform(1, 20, (2, 1, labels))
    gaps = rng.choice([-1, 1], (rows, labels)) * 10 ** rng.uniform(-9, 0, (rows, labels))
    z = (np.log(fp / fn) + gaps).astype(dtype)
    policy = lc.Policy(lc.CostMatrix.binary(fp=lc.Amount("fp"), fn=lc.Amount("fn")), logits=True)
    found = policy.argmin(z[..., None], axis=-1, amounts={"fp": fp, "fn": fn})
    np.testing.assert_array_equal(found, z > np.log(fp / fn))
