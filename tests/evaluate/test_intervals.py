"""The intervals of `report` and `compare` cover, where mistakes are rare and dear too."""

import copy
import pickle

import cases
import leastcost as lc
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from miscalibrated import drawn
from scipy.special import expit

# The long profile has 25 times as many.
REPEATS = max(5 * settings().max_examples // 2, 300)
LOSS = lc.Amount("loss")
BY_LOSS = lc.CostMatrix.binary(fp=1, fn=LOSS)


def population(mean, spread, fn, tail=0.0, boldness=1.0):
    rng = np.random.default_rng(0)
    odds, loss = rng.normal(mean, spread, 300_000), fn * rng.lognormal(-(tail**2) / 2, tail, 300_000)
    return (rng.random(len(odds)) < expit(odds)).astype(int), expit(boldness * odds), loss, BY_LOSS


def simulated(y, p, loss, costs, rows):
    """For `report` and `compare`: the coverage, and the width over that of the plain normal interval."""
    rng, amounts, found = np.random.default_rng(1), {"loss": loss}, []
    a, b = lc.decide(p, costs, amounts=amounts), lc.decide(p, costs, amounts={"loss": loss / 5})
    own = lc.row_costs(y, a, costs, amounts=amounts)
    values = np.array([own, own - lc.row_costs(y, b, costs, amounts=amounts)])
    for _ in range(REPEATS):
        at = rng.integers(len(y), size=rows)
        both = (
            lc.report(y[at], p[at], costs, amounts={"loss": loss[at]}),
            lc.compare(y[at], a[at], b[at], costs, amounts={"loss": loss[at]}),
        )
        found.append(
            [[one.low for one in both], [one.high for one in both], 3.92 * values[:, at].std(axis=1, ddof=1)]
        )
    (low, high, plain), truth = np.moveaxis(found, 1, 0), values.mean(axis=1)
    covered, width = (
        np.mean((low <= truth) & (truth <= high), axis=0),
        np.mean(high - low, axis=0) * rows**0.5,
    )
    print("covers", covered, "at", width / plain.mean(axis=0), "and", width / 3.92 / values.std(axis=1))
    return covered, width / plain.mean(axis=0)


@pytest.mark.parametrize(
    ("shape", "rows"),
    [
        ((-8, 2.5, 200), 2000),
        ((-6, 2, 100), 500),
        ((-7, 2.5, 100, 1.2), 2000),
        ((-7, 2.5, 100, 1.2, 1.5), 2000),
    ],
)
def test_rare_dear_mistakes_are_covered(shape, rows):
    assert (simulated(*population(*shape), rows)[0] >= 0.92).all()


@pytest.mark.parametrize(
    "shape", [(-1.5, 1.5, 5), (-1.5, 1.5, 5, 1), (-1.5, 1.5, 5, 0, 0.5), (-1.5, 1.5, 5, 0, 2)]
)
def test_common_mistakes_keep_a_narrow_interval(shape):
    covered, width = simulated(*population(*shape), 1000)
    assert ((covered >= 0.92) & (width < 1.15)).all()


def test_a_comparison_covers_where_the_amounts_have_a_long_tail():
    (y, p, loss, costs), rng = population(-1.5, 1.5, 5, 1.5), np.random.default_rng(1)
    truth = lc.compare(y, p > 0.2, p > 0.5, costs, amounts={"loss": loss}).difference
    found = (
        lc.compare(y[at], p[at] > 0.2, p[at] > 0.5, costs, amounts={"loss": loss[at]})
        for at in rng.integers(len(y), size=(500, 500))
    )
    assert np.mean([one.low <= truth <= one.high for one in found]) >= 0.93


def test_samples_of_card_fraud_are_covered(data):
    table, costs = pd.read_csv(data / "card_fraud_scores.csv.gz"), lc.CostMatrix.binary(tp=10, fp=10, fn=LOSS)
    columns = (table[name].to_numpy() for name in ("fraud", "p_fraud", "amount"))
    assert (simulated(*columns, costs, 10_000)[0] >= 0.92).all()


def test_a_sample_that_lacks_the_dear_mistake_is_not_certain():
    costs, rows = lc.CostMatrix.binary(fp=1, fn=1000), np.zeros(300, int)
    # Wilson's bound on a share, after none in 300.
    assert lc.report(rows, np.zeros(300), costs).high == pytest.approx(1000 * 1.96**2 / 300, rel=1e-3)
    assert repr(lc.compare(rows, 0, 1, costs)).endswith("no clear difference)")


def test_the_total_and_the_swaps():
    costs = lc.CostMatrix.binary(fp=1, fn=5, negative="n", positive="p")
    found = lc.compare([*"nnppp"], [*"npnnp"], [*"nnppp"], costs, sample_weight=[1, 1, 1, 2, 1])
    assert (found.total, found.swaps) == (16, {("p", "n"): (1, 1), ("n", "p"): (2, 15)})
    assert hash(pickle.loads(pickle.dumps(found))) == hash(found)


def test_outcomes_that_are_seen_by_chance():
    (y, p, loss, costs), rng, found = population(-1.5, 1.5, 5, 0.5), np.random.default_rng(0), []
    old, new = p > 0.05, lc.decide(p, costs, amounts={"loss": loss})
    truth = lc.compare(y, new, old, costs, amounts={"loss": loss}).difference
    # Of those that the old policy declined, a few got through at random, unless the new one declines too.
    chance = np.where(old, np.where(new, 0, 0.05), 1)
    for _ in range(REPEATS):
        at = rng.integers(len(y), size=2000)
        seen = np.where(rng.random(2000) < chance[at], y[at], np.nan)
        one = lc.compare(seen, new[at], old[at], costs, amounts={"loss": loss[at]}, chance_seen=chance[at])
        found.append([one.difference, one.low <= truth <= one.high])
    mean, covered = np.mean(found, axis=0)
    assert (mean, covered >= 0.92) == (pytest.approx(truth, abs=0.01), True)


@pytest.mark.parametrize(
    "column", [list, pd.Series, pd.Categorical, lambda values: pd.array(values, "string")]
)
def test_missing_labels_need_their_chances(column):
    costs, y = lc.CostMatrix.binary(fp=1, fn=5, negative="n", positive="p"), column(["p", None, None, "n"])
    pair = [*"nnpp"], [*"pppp"]
    with pytest.raises(lc.RowError, match=r"row 1 .* misleads: use compare with chance_seen="):
        lc.compare(y, *pair, costs)
    assert lc.compare(y, *pair, costs, chance_seen=[0.25, 0.5, 0, 1]).total == 20
    for chances, message in (
        ([1, 0, 0, 1], "differ there"),
        ([1, 1, 0, 1], "label is missing"),
        ([1, 2, 0, 1], "0 to 1"),
    ):
        with pytest.raises(lc.RowError, match=f"row 1 of chance_seen .*{message}"):
            lc.compare(y, *pair, costs, chance_seen=chances)


def test_one_chance_serves_labels_of_any_shape():
    y, costs = np.array([[1, np.nan], [0, 1]]), lc.CostMatrix.binary(fp=1, fn=5)
    assert lc.compare(y, np.zeros((2, 2)), np.ones((2, 2)), costs, chance_seen=0.5).total == 18


def test_a_report_on_many_classes_is_short_and_calibrates_only_when_asked(monkeypatch):
    rng, values = np.random.default_rng(0), 1 - np.eye(77)
    y, values[3, 5] = drawn(rng, p := cases.peaked(rng, 2000, 77)), 1000
    p[0], y[0], bold = np.eye(77)[3], 5, cases.softmax(3 * np.log(p))
    bold[0] = p[0]
    expected = lc.report(y, bold, cases.matrix(values)).calibration_loss
    with monkeypatch.context() as patch:
        patch.delattr("leastcost._evaluate.report.fit")
        lines = repr(found := lc.report(y, bold, cases.matrix(values))).splitlines()
    assert (len(lines), lines[12].split()[:2]) == (30, ["3", "5"])
    bold[:] = 0
    assert copy.copy(found).calibration_loss == found.to_dict()["calibration_loss"] == expected
