"""The report, and what it stands on."""

import json
import math
import pickle

import cases
import leastcost as lc
import numpy as np
import pandas as pd
import pytest
from leastcost import plot
from matplotlib.figure import Figure
from scipy.special import expit, logit
from twins import assert_twins, outcome

RNG = np.random.default_rng(0)
P, LOSS, REGION = RNG.beta(1, 3, 20_000), RNG.lognormal(1, 1, 20_000), RNG.choice(["<b>n</b>", "s"], 20_000)
Y = (RNG.random(len(P)) < P).astype(int)
FIVE, BY_LOSS = lc.CostMatrix.binary(fp=1, fn=5), lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss"))


@pytest.mark.parametrize("weights", [None, RNG.integers(3, size=len(P))])
def test_the_figures_are_those_of_the_metrics(weights):
    options = {"amounts": {"loss": LOSS}, "sample_weight": weights}
    found, decisions = (
        lc.report(Y, P, BY_LOSS, by=REGION, **options),
        lc.decide(P, BY_LOSS, amounts={"loss": LOSS}),
    )
    assert (found.total, found.savings) == (
        lc.total_cost(Y, decisions, BY_LOSS, **options),
        lc.savings(Y, decisions, BY_LOSS, **options),
    )
    interval = lc.compare(Y, decisions, Y, BY_LOSS, **options)
    assert (found.mean, found.low, found.high) == pytest.approx(
        (interval.difference, interval.low, interval.high), abs=0.1 * (found.high - found.low)
    )
    assert found.expected == pytest.approx(np.average(np.minimum(P * LOSS, 1 - P), weights=weights))
    assert found.counts[0][1] == np.sum((decisions == 0) & (Y == 1))
    assert found.money[0][1] + found.money[1][0] == pytest.approx(found.total)
    assert abs(found.calibration_loss) < 0.01 * found.mean
    assert sum(one.total for one in found.segments.values()) == pytest.approx(found.total)
    assert json.loads(json.dumps(found.to_dict()))["segments"]["s"]["rows"] == np.sum(REGION == "s")
    assert "<b>n</b>" in repr(found)
    assert "&lt;b&gt;n" in found._repr_html_()
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_segment_with_no_weight_has_no_mean():
    found = lc.report(Y, P, FIVE, by=REGION, sample_weight=(REGION == "s") * 1.0)
    empty = found.segments["<b>n</b>"]
    assert (empty.total, found.segments["s"].mean) == (0, pytest.approx(found.mean))
    assert np.isnan([empty.mean, empty.low, empty.high, empty.calibration_loss]).all()


def test_the_interval_stops_at_zero_unless_a_cell_can_be_negative():
    y, p, loss = [1] + [0] * 9, [0.01] * 10, {"loss": [50] * 10}
    assert lc.report(y, p, BY_LOSS, amounts=loss).low >= 0
    assert lc.report([0] * 10, [0.5] + [0.01] * 9, FIVE).low == 0
    assert lc.report([0] * 10, [0.5] + [0.01] * 9, lc.CostMatrix.binary(fp=1, fn=5, tp=-1)).low < 0
    assert lc.report([0] * 10, [0.01] * 10, FIVE, paid=lc.CostMatrix.binary(fp=1, fn=5, tn=-1)).low <= -1


def test_segments_share_one_baseline():
    found = lc.report(Y, P, FIVE, by=(is_safe := P < 0.1))
    assert found.baseline == found.segments[True].baseline == "always 1"
    assert (
        found.segments[True].savings
        == lc.savings(Y[is_safe], 0, FIVE, baseline=1)
        > lc.savings(Y[is_safe], 0, FIVE)
    )
    assert lc.report(Y, P, FIVE, baseline=Y * 0).baseline_total == lc.total_cost(Y, 0, FIVE) == 5 * Y.sum()
    assert lc.compare(Y, 0, 1, FIVE) == lc.compare(Y, Y * 0, Y * 0 + 1, FIVE)


def test_the_loss_from_miscalibration_and_the_rows_that_fell_back():
    timid = expit(logit(P) - 2)
    found = lc.report([*Y, 1], [*timid, math.nan], lc.Policy(FIVE, fallback=0))
    recoverable = lc.mean_cost(Y, lc.decide(timid, FIVE), FIVE) - lc.mean_cost(Y, lc.decide(P, FIVE), FIVE)
    assert found.calibration_loss == pytest.approx(recoverable, rel=0.03)
    assert (found.fell_back, found.expected < found.realised / 2) == (1, True)
    assert math.isnan(lc.report(Y[:20], P[:20], FIVE).calibration_loss)


def test_prices_that_nobody_pays_are_not_counted():
    limited = lc.allocate(P, FIVE, capacity={1: 0.1})
    found = lc.report(Y, P, limited.policy)
    assert found.total == lc.total_cost(Y, limited.policy.decide(P), FIVE)
    assert lc.report(Y, P, limited.policy, paid=lc.CostMatrix.binary(fp=2, fn=9)).total == lc.total_cost(
        Y, limited.policy.decide(P), lc.CostMatrix.binary(fp=2, fn=9)
    )
    assert found.expected == pytest.approx(found.mean, rel=0.03)
    with pytest.raises(lc.LeastCostError, match="paid has the actions"):
        lc.report(Y, P, FIVE, paid=FIVE.with_action("ask", 0.5))
    with pytest.raises(lc.LeastCostError, match="posteriors has length 5"):
        lc.report(Y, P[:5], FIVE)


def test_row_costs_and_explanations():
    found = assert_twins(
        lc.row_costs, [[0, 1], [1, 1]], [[1, 0], [1, 0]], BY_LOSS, amounts={"loss": [[2], [3]]}
    )
    assert found.tolist() == [[1, 2], [0, 3]]
    why = lc.Policy(BY_LOSS.with_action("ask", 0.5)).explain({0: 0.75, 1: 0.25}, {"loss": 8})
    assert why == lc.Explanation(
        "ask", {0: 2, 1: 0.75, "ask": 0.5}, 1, 0.25, {0: 0.75, 1: 0.25}, {0: 0, 1: 0, "ask": 0}, {}
    )


def test_sensitivity_to_other_actions():
    rows, asking = [0.01, 0.2, 0.9], FIVE.with_action("ask", 0.5)
    found = assert_twins(lc.sensitivity, rows, FIVE, asking)
    assert (found.rows.tolist(), found.regret) == ([1], pytest.approx(0.1))
    assert hash(found) == hash(without_rows := lc.Sensitivity(found.flipped, found.regret))
    assert found == without_rows
    for module in (lc, lc.reference):
        lacking = module.sensitivity(rows, asking, FIVE)
        assert (lacking.rows.tolist(), math.isnan(lacking.regret)) == ([1], True)


@pytest.mark.parametrize("seed", range(20))
def test_the_expected_best_cost_is_the_mean_of_each_scenarios_best(seed):
    rng, a, b = np.random.default_rng(seed), lc.Amount("a"), lc.Amount("b", signed=True)
    costs = cases.matrix(
        [[1, a], [b, 0]][:: (step := rng.choice([1, -1]))], actions=["wait", "act"][::step], positive=1
    )
    costs = costs if seed % 2 else lc.CostMatrix.binary(tn=1, fn=a + 1, fp=b, check="ignore")
    y, scores, weights = Y[:80], P[:80].round(1), rng.integers(3, size=80)
    scenarios, shares = {"a": rng.integers(1, 9, 6), "b": rng.integers(-1, 5, 6)}, rng.random(6)
    best = [
        outcome(lc.best_threshold, y, scores, costs, amounts={"a": one, "b": other}, sample_weight=weights)[0]
        for one, other in zip(*scenarios.values(), strict=True)
    ]
    found = lc.expected_best_cost(
        y, scores, costs, scenarios=scenarios, scenario_weights=shares, sample_weight=weights
    )
    assert found.cost == pytest.approx(np.average([one.cost for one in best], weights=shares))
    assert found.rate == pytest.approx(
        np.average([np.average(scores >= one.threshold, weights=weights) for one in best], weights=shares)
    )


def test_the_plots_of_reliability_and_profit():
    observed, _, *boundaries = plot.reliability(
        Y, P, FIVE.with_action("ask", 0.5), ax=Figure().subplots()
    ).lines
    np.testing.assert_allclose(observed.get_xdata(), observed.get_ydata(), atol=0.03)
    assert [line.get_xdata()[0] for line in boundaries] == pytest.approx([0.1, 0.5])
    saved, expected, stop = plot.profit_curve(
        Y, P, BY_LOSS, amounts={"loss": LOSS}, ax=Figure().subplots()
    ).lines
    decisions = lc.decide(P, BY_LOSS, amounts={"loss": LOSS})
    totals = [lc.total_cost(Y, one, BY_LOSS, amounts={"loss": LOSS}) for one in (0, decisions, 1)]
    assert stop.get_xydata()[0] == pytest.approx([decisions.mean(), totals[0] - totals[1]])
    assert saved.get_ydata()[-1] == pytest.approx(totals[0] - totals[2])
    assert expected.get_ydata().argmax() == decisions.sum()


def test_scores_of_the_other_class_are_noticed():
    with pytest.raises(lc.LeastCostError, match="clearly fall"):
        lc.report(Y, 1 - P, FIVE)
    with pytest.raises(lc.LeastCostError, match="clearly fall"):
        lc.expected_best_cost(Y, 1 - P, BY_LOSS, scenarios={"loss": [2, 5]})


def test_a_weak_fall_is_noticed_though_the_first_rows_rise():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=20_000)
    p = 1 / (1 + np.exp(0.7 * y - rng.normal(size=len(y))))
    p[:50] = 0.25 + 0.5 * y[:50]
    with pytest.raises(lc.LeastCostError, match="clearly fall"):
        lc.calibrate(y, p, FIVE)
    assert lc.report(y, 1 - p, FIVE).rows == len(y)


def test_tables_and_bands_keep_their_order():
    assert repr(lc.report([1, 0, 1], [0.1, 0.9, 0.9], FIVE).counts) == "{0: {0: 0, 1: 1}, 1: {0: 1, 1: 1}}"
    assert list(lc.report(Y, P, FIVE, by=pd.qcut(LOSS, 2, ["low", "high"])).segments) == ["low", "high"]
    assert list(lc.report(Y, P, FIVE, by=pd.cut(LOSS, [0, 2, 10, 1000])).segments)[1] == "(2, 10]"


def test_an_alternative_may_lack_the_fallback_and_named_actions_have_a_passive_one():
    policy = lc.Policy(FIVE.with_action("ask", 0.5), fallback="ask")
    for module in (lc, lc.reference):
        assert module.sensitivity([0.01, math.nan, 0.2], policy, FIVE).rows.tolist() == [2]
    named = cases.matrix(FIVE.values, actions=["approve", "decline"])
    assert plot.profit_curve(Y, P, named, ax=Figure().subplots()).get_ylabel().endswith("always approve")


def test_a_policy_for_a_matrix_and_a_name_for_a_column_are_told_their_cures():
    policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=5))
    with pytest.raises(TypeError, match=r"Pass policy\.costs"):
        lc.total_cost([0], [1], policy)
    with pytest.raises(lc.LeastCostError, match=r"such as frame\['site'\]"):
        lc.report([0, 1], [0.1, 0.9], policy, by="site")
