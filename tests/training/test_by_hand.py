"""Samplers and weights on cases that are small enough to work out by hand."""

import cases
import leastcost as lc
import numpy as np
import pytest


@pytest.mark.parametrize(
    ("method", "size", "share"),
    [
        ("stratified", 6, 2),
        ("stratified", 7, 3),
        ("without_replacement", 6, 2),
        ("without_replacement", 8, 2),
    ],
)
def test_an_epoch_is_rounded_up_to_the_ranks_or_down_without_replacement(method, size, share):
    sampler = lc.EpochSampler(np.ones(9), size=size, method=method, rank=2, world_size=3)
    assert len(sampler) == len(list(sampler)) == share


def test_a_new_sampler_is_at_epoch_0():
    first = list(sampler := lc.EpochSampler(np.ones(20)))
    sampler.set_epoch(0)
    assert list(sampler) == first


def test_class_weights_need_one_row_that_has_some():
    assert lc.class_weights(lc.CostMatrix.binary(fp=1, fn=2), y=[0, 0]) == {0: 1, 1: 2}
    with pytest.raises(lc.LeastCostError):
        lc.class_weights(lc.CostMatrix.binary(fp=0, fn=2, check="ignore"), y=[0, 0])


def test_whether_mistakes_cost_the_same_does_not_depend_on_the_currency():
    even, uneven = (cases.matrix([[0, 1, 1], [one, 0, 1], [1, 1, 0]]).values for one in (1 + 1e-14, 2))
    for unit in (1e-9, 1, 1e9):
        assert lc.example_weights([0, 1, 2], cases.matrix(even * unit)) == pytest.approx(1)
        with pytest.raises(lc.LeastCostError, match="mean"):
            lc.example_weights([0, 1, 2], cases.matrix(uneven * unit))


def test_a_negative_row_whose_miss_is_free_has_no_factor_however_cheap_its_alarm():
    costs = lc.CostMatrix.binary(fp=0.5, fn=lc.Amount("x"))
    with pytest.raises(lc.RowError) as refusal:
        lc.rebalance([1, 0, 0], costs, strategy="negatives", amounts={"x": [1, 1, 0]})
    assert refusal.value.row == 2
