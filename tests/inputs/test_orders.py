"""Each value stays with its row and its class. The twin shares this layer, so it is no judge of it."""

import cases
import leastcost as lc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

CELLS = [[1, 2, 4], [8, 16, 32]]
COSTS = cases.matrix(CELLS, classes=list("abc"), actions=["p", "q"])
BY_AMOUNT = cases.matrix(np.array(CELLS) * [lc.Amount("x")], classes=list("abc"), actions=["p", "q"])
# In a cycle of the classes, which is not its own inverse.
COLUMNS = {"b": [0.25, 0.0], "c": [0.625, 0.25], "a": [0.125, 0.75]}
RECORDS = [{name: column[row] for name, column in COLUMNS.items()} for row in range(2)]
ARRAY, EXPECTED = np.column_stack(list(COLUMNS.values())), [[3.125, 25], [1.75, 14]]


def stored(array, rng):
    """The same values, with the axes in any order in memory, and perhaps backwards."""
    order, step = rng.permutation(array.ndim), rng.choice([1, 1, -1])
    return array.transpose(order)[::step].copy()[::step].transpose(np.argsort(order))


@pytest.mark.parametrize(
    "posteriors",
    [
        COLUMNS,
        RECORDS,
        pd.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS),
        pa.table(COLUMNS),
        pd.DataFrame(COLUMNS).to_records(index=False),
        [[{"label": name, "score": p} for name, p in row.items()] for row in RECORDS],
    ],
)
def test_named_columns_in_a_cycle_go_to_their_classes(posteriors):
    assert lc.Policy(COSTS).expected_costs(posteriors).tolist() == EXPECTED


@pytest.mark.parametrize("classes", [list("bca"), {2: "a", 0: "b", 1: "c"}, {"1": "c", "2": "a", "0": "b"}])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, np.ndarray.tolist])
def test_declared_columns_in_a_cycle_go_to_their_classes(classes, layout):
    assert lc.Policy(COSTS, classes=classes).expected_costs(layout(ARRAY)).tolist() == EXPECTED


def test_weights_by_label_go_to_their_columns():
    found = lc.reweight([[0.5, 0.25, 0.25]], {"a": 8, "b": 1, "c": 6}, classes=list("bca"))
    np.testing.assert_allclose(found, [[0.125, 0.375, 0.5]])


def test_labels_in_fortran_order_stay_with_their_rows():
    y, actions = np.array([list("abc"), list("cab")]), np.array([list("ppq"), list("qqp")])
    for pair in [(np.asfortranarray(y), actions), (y, np.asfortranarray(actions))]:
        assert lc.row_costs(*pair, COSTS).tolist() == [[1, 2, 32], [32, 8, 2]]


@given(st.integers(0, 2**32), st.sampled_from([(2, 3), (4, 2), (2, 3, 4)]))
def test_labels_amounts_and_weights_meet_by_position_in_any_layout(seed, shape):
    rng = np.random.default_rng(seed)
    y, actions, weights = rng.integers(3, size=shape), rng.integers(2, size=shape), rng.integers(1, 5, shape)
    x = rng.integers(1, 9, np.where(rng.random(len(shape)) < 0.3, 1, shape))
    labels = stored(np.array(list("abc"))[y], rng), stored(np.array(list("pq"))[actions], rng)
    expected, amounts = np.array(CELLS)[actions, y] * x, {"x": stored(x, rng)}
    assert lc.row_costs(*labels, BY_AMOUNT, amounts=amounts).tolist() == expected.tolist()
    total = lc.total_cost(*labels, BY_AMOUNT, amounts=amounts, sample_weight=stored(weights, rng))
    assert total == np.sum(expected * weights)


@given(st.integers(0, 2**32), st.sampled_from([(5,), (2, 4), (4, 2, 5)]))
def test_the_class_axis_may_be_anywhere_in_any_layout(seed, shape):
    rng = np.random.default_rng(seed)
    p, x = rng.multinomial(8, [1 / 3] * 3, shape) / 8, rng.integers(1, 9, shape)
    order, axis = rng.permutation(3), int(rng.integers(len(shape) + 1))
    found = lc.Policy(BY_AMOUNT, classes=["abc"[at] for at in order]).expected_costs(
        stored(np.moveaxis(p[..., order], -1, axis), rng), amounts={"x": stored(x, rng)}, axis=axis
    )
    assert np.moveaxis(found, axis, -1).tolist() == (p @ np.transpose(CELLS) * x[..., np.newaxis]).tolist()


@pytest.mark.parametrize(
    ("by", "labels"),
    [
        (list("vwuvvw"), "uvw"),
        (pd.Categorical(list("vwuvvw"), categories=["v", "unused", "w", "u"]), "uvw"),
        (np.array([0, 100, -100, 0, 0, 100], np.int8), [-100, 0, 100]),
        (np.array([5, 10**6, 2, 5, 5, 10**6]), [2, 5, 10**6]),
    ],
)
def test_groups_that_first_appear_in_a_cycle_keep_their_rows(by, labels):
    costs = lc.CostMatrix.binary(fp=lc.Amount("x"), fn=1)
    found = lc.report([0] * 6, [1.0] * 6, costs, amounts={"x": [1, 2, 4, 8, 16, 32]}, by=by).segments
    assert list(found) == list(labels)
    assert [(one.rows, one.total) for one in found.values()] == [(1, 4), (3, 25), (2, 34)]


@pytest.mark.parametrize("hold", [np.array, pd.Categorical, pl.Series, pa.array])
@pytest.mark.parametrize("classes", [list("bca"), [1, 2, 0], [0.5, 2.5, -1.5]])
def test_labels_find_classes_that_are_a_cycle_of_sorted_order(classes, hold):
    y = hold([classes[at] for at in (2, 0, 1, 0)])
    costs = cases.matrix(CELLS, classes=classes, actions=["p", "q"])
    assert lc.row_costs(y, list("ppqq"), costs).tolist() == [4, 1, 16, 8]


def test_labels_keep_their_values_where_a_dtype_would_change_them():
    for actions in (["a", "a\0"], [-1, 2**63 + 1]):
        assert lc.decide([0.0, 1.0], cases.matrix(1 - np.eye(2), actions=actions)).tolist() == actions


def test_text_among_the_classes_matches_no_number():
    costs = cases.matrix(CELLS, classes=["7", 7, "other"], actions=["p", "q"])
    assert lc.row_costs(np.array([7, 7]), ["p", "q"], costs).tolist() == [2, 16]


def test_one_value_in_a_list_is_not_spread_over_flat_rows():
    with pytest.raises(lc.LeastCostError, match="has length 1, but there are 2 rows"):
        lc.total_cost(["a", "b"], ["p", "q"], BY_AMOUNT, amounts={"x": [3]})


def test_a_lone_column_is_taken_for_the_second_of_two_only_under_a_name():
    with pytest.raises(lc.LeastCostError, match="one column"):
        lc.adjust_priors(np.array([[0.25], [0.75]]), old=0.5, new=0.2)


def test_records_serve_as_scores_only_if_they_hold_the_positive_classs_probability():
    p, y, costs = [0.1, 0.3, 0.4, 0.8], [0, 0, 1, 1], lc.CostMatrix.binary(fp=1, fn=9)
    both = [[{"label": 0, "score": 1 - one}, {"label": 1, "score": one}] for one in p]
    for records in (both, [row[1] for row in both]):
        assert lc.best_threshold(y, records, costs).threshold == 0.4
    likeliest = [max(row, key=lambda one: one["score"]) for row in both]
    logits = [[one | {"score": np.log(one["score"]) + at} for one in row] for at, row in enumerate(both)]
    for records in (likeliest, logits):
        with pytest.raises(lc.RowError, match="row 0 of scores lacks a class, or is no pair"):
            lc.best_threshold(y, records, costs)


@pytest.mark.parametrize("old", [{0: 0.5, 1: 0.5}, {1: 0.5, 0: 0.5}])
def test_a_list_of_priors_is_in_sorted_order_beside_a_mapping_in_any(old):
    assert lc.adjust_priors(pd.Series([0.8], name="p_1"), old=old, new=[0.9, 0.1]) == pytest.approx([4 / 13])
    assert lc.adjust_priors(pd.Series([0.2], name="p_0"), old=old, new=[0.9, 0.1]) == pytest.approx([9 / 13])
