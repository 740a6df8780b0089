import io

import leastcost as lc
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from leastcost import plot

COSTS = lc.CostMatrix.binary(fp=1, fn=4)
SCORES = np.random.default_rng(0).random(200)
Y = (np.random.default_rng(1).random(200) < SCORES).astype(int)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_cost_by_threshold_draws_true_costs_and_marks_both_thresholds():
    given = plt.subplots()[1]
    assert plot.cost_by_threshold(Y, SCORES, COSTS, ax=given) is given
    curve, best, elkan = given.lines
    for threshold, cost in curve.get_xydata():
        assert cost == pytest.approx(lc.mean_cost(Y, threshold <= SCORES, COSTS))
    assert lc.BestThreshold(*best.get_xydata()[0]) == lc.best_threshold(Y, SCORES, COSTS)
    assert elkan.get_xdata()[0] == 0.2
    assert len(plot.cost_by_threshold(Y, 10 * SCORES, COSTS).lines) == 2


def test_cost_curves_of_several_models():
    ax = plot.cost_curves(Y, {"perfect": Y, "_useless": np.zeros(200)}, positive=1)
    assert legend(ax) == ["perfect (area 0.000)", "_useless (area 0.250)", "no model"]


def test_regions_of_two_classes_meet_where_the_decision_changes():
    ax = plot.decision_regions(
        lc.CostMatrix.binary(fp=1, fn=lc.Amount("x")).with_action("review", 0.4), amounts={"x": 4}
    )
    spans = [patch.get_window_extent().transformed(ax.transData.inverted()).intervalx for patch in ax.patches]
    np.testing.assert_allclose(spans, [[0, 0.1], [0.6, 1], [0.1, 0.6]], atol=1e-9)


def test_regions_on_the_triangle_hold_the_rows_of_their_action():
    costs = lc.CostMatrix([[0, 1, 10], [1, 0, 1], [10, 1, 0]], rows="predicted")
    rows = np.random.default_rng(0).dirichlet([0.4] * 3, 300)
    points = rows @ [[0, 0], [1, 0], [0.5, 0.75**0.5]]
    for action, patch in enumerate(plot.decision_regions(costs).patches):
        np.testing.assert_array_equal(
            patch.get_path().contains_points(points), lc.decide(rows, costs) == action
        )
    with pytest.raises(lc.LeastCostError, match="2 or 3 classes"):
        plot.decision_regions(lc.CostMatrix.zero_one(range(4)))


def test_regret_is_zero_at_the_assumed_cost():
    ax = plot.regret_by_cost(SCORES, COSTS, action=0, true_class=1, values=[9, 4])
    assert ax.lines[0].get_ydata().tolist() == [
        0,
        lc.sensitivity(SCORES, COSTS, lc.CostMatrix.binary(fp=1, fn=9)).regret,
    ]


def test_labels_stay_text():
    labels = [r"$\nosuch$", "_hidden", "$5 to $10"]
    y, two = np.array(labels)[1 - Y], lc.CostMatrix.binary(fp=1, fn=4, negative=labels[1], positive=labels[0])
    triangle = plot.decision_regions(lc.CostMatrix.zero_one(labels))
    assert legend(triangle) == labels
    for ax in (
        triangle,
        plot.decision_regions(two),
        plot.cost_by_threshold(y, SCORES, two),
        plot.cost_curves(y, {labels[0]: SCORES}, positive=labels[0]),
        plot.regret_by_cost({labels[0]: SCORES}, two, action=labels[1], true_class=labels[0], values=[1, 2]),
    ):
        ax.figure.savefig(
            io.BytesIO(), format="png"
        )  # Fails on the first label if that is read as mathematics.


def test_plots_refuse_rows_in_another_order_and_the_other_classs_column():
    shuffled = pd.Series(SCORES).sample(frac=1, random_state=0)
    with pytest.raises(lc.LeastCostError, match="another index"):
        plot.reliability(pd.Series(Y), {0: 1 - shuffled, 1: shuffled}, COSTS)
    with pytest.raises(lc.LeastCostError, match="p_0"):
        plot.cost_curves(Y, pd.Series(SCORES, name="p_0"), positive=1)
