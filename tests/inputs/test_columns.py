"""Which class a column is taken for, and calls whose rows are of the wrong kind."""

import sqlite3

import dask.array as da
import dask.dataframe as dd
import leastcost as lc
import leastcost.dask
import leastcost.polars
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from leastcost import reference
from leastcost.export import to_sql

NUMBERED = lc.CostMatrix.binary(fp=1, fn=5)
TEXT = lc.CostMatrix.binary(fp=1, fn=5, negative="good", positive="bad")
RISK = np.tile([0.05, 0.1, 0.3, 0.9], 25)
Y = np.tile(["good", "good", "good", "bad"] * 4 + ["bad", "bad", "bad", "good"], 5)
BOTH = {"good": 1 - RISK, "bad": RISK}
CALLS = {
    "decide": lambda p: lc.decide(p, TEXT).tolist(),
    "reference": lambda p: reference.decide(p, TEXT).tolist(),
    "expected_costs": lambda p: lc.Policy(TEXT).expected_costs(p).tolist(),
    "top": lambda p: lc.Policy(TEXT).top(p, 2).costs.tolist(),
    "allocate": lambda p: lc.allocate(p, TEXT, capacity={"bad": 25}).decisions.tolist(),
    "calibrate": lambda p: lc.calibrate(Y, p, TEXT),
    "constrain": lambda p: lc.constrain(Y, p, TEXT, action="good", true_class="bad", at_most=0.4),
    "report": lambda p: lc.report(Y, p, TEXT).total,
    "sensitivity": lambda p: lc.sensitivity(p, TEXT, TEXT.with_action("ask", 0.4)).flipped,
    "value_of_information": lambda p: lc.value_of_information(
        p, TEXT, {"good": [1, 0], "bad": [0, 1]}
    ).tolist(),
    "dask": lambda p: leastcost.dask.decide(lc.Policy(TEXT), p).compute(scheduler="sync").tolist(),
}
NAMED = {
    "key": lambda name: {name: RISK},
    "series": lambda name: pd.Series(RISK, name=name),
    "frame": lambda name: pd.DataFrame({name: RISK}),
    "polars": lambda name: pl.Series(name, RISK),
    "arrow": lambda name: pa.table({name: RISK}),
    "dicts": lambda name: [{name: risk} for risk in RISK],
    "dask": lambda name: dd.from_pandas(pd.Series(RISK, name=name), npartitions=3),
    "dask key": lambda name: {name: da.from_array(RISK, chunks=30)},
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_one_column_must_say_whose_it_is_where_the_positive_class_sorts_first(call):
    expected = call(BOTH)
    for hold in NAMED.values():
        assert call(hold("bad")) == call(hold("p_bad")) == expected
        for name in ("good", "probGood", "not_bad", "score"):
            with pytest.raises(lc.LeastCostError, match=r"\{('bad'|label): column\}"):
                call(hold(name))
    with pytest.raises(lc.LeastCostError, match=r"predict_proba\(X\)\[:, 1\] is not"):
        call(RISK)


def test_one_column_where_it_is_the_second():
    ill = lc.CostMatrix.binary(fp=1, fn=5, negative="fine", positive="ill")
    assert lc.decide([0.1, 0.2], ill).tolist() == ["fine", "ill"]
    assert lc.decide([0.1, 0.2], TEXT, classes=["good", "bad"]).tolist() == ["good", "bad"]
    assert lc.decide({"bad": [0.1, 0.2]}, TEXT, classes=["bad", "good"]).tolist() == ["good", "bad"]
    assert lc.decide([-2.0, -1.0], TEXT, logits=True).tolist() == ["good", "bad"]
    for name in (0, 1, "score", "model_0", "top 10", "p1", ".pred_1"):
        assert lc.decide(pd.Series([0.1, 0.2], name=name), NUMBERED).tolist() == [0, 1]
    for column in (
        {0: [0.1]},
        *(pd.Series([0.1], name=name) for name in ("0", "p0", ".pred_0", "class 0.0")),
    ):
        with pytest.raises(lc.LeastCostError, match="contradicts"):
            lc.decide(column, NUMBERED)
    policy = lc.Policy(TEXT)
    assert (policy.decide_one({"bad": 0.2}), policy.explain({"bad": 0.1}).action) == ("bad", "good")


def test_one_column_in_queries():
    frame, policy = pl.DataFrame({"risk": [0.1, 0.2], "p_bad": [0.1, 0.2]}), lc.Policy(TEXT)
    for column in ({"bad": "risk"}, "p_bad", pl.col("risk").alias("bad")):
        assert frame.select(leastcost.polars.decide(policy, column))["decision"].to_list() == ["good", "bad"]
    for column in ("risk", {"good": "risk"}, 1 - pl.col("p_bad")):
        with pytest.raises(lc.LeastCostError, match="'bad': column"):
            frame.select(leastcost.polars.decide(policy, column))
    action = to_sql(policy.replace(classes=["bad", "good"]), {"bad": "risk"}, dialect="sqlite")
    rows = sqlite3.connect(":memory:").execute(f"SELECT {action} FROM (SELECT 0.1 AS risk UNION SELECT 0.2)")
    assert rows.fetchall() == [("good",), ("bad",)]


def test_one_named_column_of_scores_priors_and_weights():
    assert lc.best_threshold(Y, {"bad": RISK}, TEXT) == lc.best_threshold(Y, RISK, TEXT)
    for call in (
        lambda scores: lc.best_threshold(Y, scores, TEXT),
        lambda scores: lc.cost_curve(Y, scores, positive="bad"),
    ):
        with pytest.raises(lc.LeastCostError, match="contradicts"):
            call(pd.Series(RISK, name="p_good"))
    for hold in NAMED.values():
        found = lc.reweight(hold("bad"), {"good": 1, "bad": 3})
        np.testing.assert_allclose(found, 3 * RISK / (1 + 2 * RISK))
        np.testing.assert_allclose(lc.reweight(hold("bad"), [3, 1], classes=["bad", "good"]), found)
        np.testing.assert_allclose(lc.adjust_priors(hold("bad"), old=0.5, new={"bad": 3, "good": 1}), found)
    np.testing.assert_allclose(lc.adjust_priors({"bad": RISK}, old=0.5, new=0.75), found)
    true = np.where(RISK > 0.5, 0.8, 0.2)
    shares = lc.estimate_priors({"bad": true[:-1]}, reference={"bad": true}, y_reference=Y)
    assert shares.new["bad"] == pytest.approx(0.35, abs=0.03)
    with pytest.raises(lc.LeastCostError, match="'bad': column"):
        lc.estimate_priors(true, reference={"bad": true}, y_reference=Y)


@pytest.mark.parametrize(
    ("classes", "names"),
    [
        (["bad", "good"], ["p_bad", "prob_good"]),
        (["not spam", "spam"], ["p_not_spam", "p_spam"]),
        (["ham", "spam"], ["p_not_spam", "p_spam"]),
        (["a", "b", "c"], ["ProbA", "ProbB", "ProbC"]),
        ([1, 2], ["class_1", "class_2"]),
        ([-1, 1], ["p_-1", "p_1"]),
        ([False, True], ["prob_false", "prob_true"]),
        (["<=50K", ">50K"], ["p <=50K", "p >50K"]),
    ],
)
def test_mentions_confirm_an_order_and_never_change_it(classes, names):
    costs, row = lc.CostMatrix.zero_one(classes), np.eye(len(classes))[:1]
    for hold in (pd.DataFrame, pl.DataFrame, lambda table: pl.DataFrame(table).to_struct()):
        assert lc.decide(hold(dict(zip(names, row.T, strict=True))), costs).tolist() == classes[:1]
        for options in ({}, {"classes": classes}):
            with pytest.raises(lc.LeastCostError, match="contradicts"):
                lc.decide(hold(dict(zip(names[::-1], row.T, strict=True))), costs, **options)


@pytest.mark.parametrize(
    ("classes", "names"),
    [
        ([1, 2], ["p_0", "p_1"]),
        ([1, 0], ["run_1_a", "run_0_b"][::-1]),
        (["fraud", "ok"], ["fraud_model_a", "fraud_model_b"]),
        (["bad", "good"], ["goodness", "badge"]),
    ],
)
def test_names_that_mention_nothing_go_by_position(classes, names):
    frame = pd.DataFrame([[0.9, 0.1]], columns=names)
    assert lc.decide(frame, lc.CostMatrix.zero_one(classes), classes=classes).tolist() == classes[:1]


def test_other_names_that_would_be_dropped_are_refused():
    with pytest.raises(lc.LeastCostError, match="names the results"):
        lc.value_of_information([0.5], NUMBERED, {0: {"low": 1, "high": 0}, 1: {"hi": 1, "lo": 0}})
    with pytest.raises(TypeError, match="labels, which would be lost"):
        lc.CostMatrix(list(pd.DataFrame({"b": [0, 1], "a": [5, 0]}).itertuples(index=False)), rows="actual")


ROWS = [[("b", 0.7), ("a", 0.2), ("c", 0.1)], [("c", 0.99)], [("a", 0.5), ("c", 0.49)]]
ABC = lc.CostMatrix.zero_one(["c", "a", "b"])
FORMS = {
    "score": lambda row: [{"label": label, "score": p} for label, p in row],
    "prob": lambda row: [{"prob": p, "label": label} for label, p in row],
    "lists": lambda row: {"sequence": "x", "labels": [one for one, _ in row], "scores": [p for _, p in row]},
}
HOLDERS = {
    "list": list,
    "pandas": pd.Series,
    "pandas frame": lambda rows: pd.DataFrame({"out": rows}),
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow to pandas": lambda rows: pa.array(rows).to_pandas(),
    "pandas arrow": lambda rows: pa.table({"out": rows}).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_records_in_any_order_and_container(form, hold):
    rows, policy = list(map(form, ROWS)), lc.Policy(ABC)
    assert policy.probabilities(hold(rows)).tolist() == [[0.1, 0.2, 0.7], [0.99, 0, 0], [0.49, 0.5, 0]]
    assert policy.replace(fallback="c").decide(hold([None, *rows])).tolist() == ["c", "b", "c", "a"]
    assert lc.reweight(hold(rows), {"c": 1, "b": 0, "a": 1})[0].tolist() == pytest.approx([2 / 3, 0, 1 / 3])
    assert policy.decide_one(rows[0]) == "b"
    for row, fault in (
        ([("a", 0.5)], "top-k list"),
        ([("a", 0.5), ("z", 0.5)], "the label 'z'"),
        ([("a", 0.5), ("a", 0.5)], "twice"),
        ([("a", 1.0), ("b", None)], "missing"),
    ):
        with pytest.raises(lc.RowError, match=rf"row 3 .*{fault}"):
            policy.decide(hold([*rows, form(row)]))
    with pytest.raises(lc.RowError, match=r"row 1 .*top-k list"):
        policy.replace(logits=True).decide(hold(rows))


def test_records_as_frames_and_in_polars_and_the_top_record_alone():
    rows, policy = list(map(FORMS["lists"], ROWS)), lc.Policy(ABC)
    for table in (pd.DataFrame(rows), pl.DataFrame(rows), pa.Table.from_pylist(rows)):
        assert policy.decide(table).tolist() == ["b", "c", "a"]
    for form in FORMS.values():
        frame = pl.DataFrame({"out": list(map(form, ROWS))})
        assert frame.select(leastcost.polars.decide(policy, "out"))["decision"].to_list() == ["b", "c", "a"]
    top = [{"label": "1", "score": 0.99}, {"label": "0", "score": 0.98}]
    assert lc.decide(top, NUMBERED).tolist() == lc.decide(pd.DataFrame(top), NUMBERED).tolist() == [1, 0]
    with pytest.raises(lc.LeastCostError, match="one row"):
        policy.decide(rows[0])
    named_so = lc.CostMatrix.zero_one(["label", "score"])
    assert lc.decide([{"label": 0.1, "score": 0.9}], named_so).tolist() == ["score"]


WIRED = [
    lambda policy, rows: policy.decide(rows),
    lambda policy, rows: policy.decide(rows.tolist()),
    lambda policy, rows: policy.expected_costs(rows),
    lambda policy, rows: policy.probabilities(rows),
    lambda policy, rows: policy.top(rows, 1),
    lambda policy, rows: reference.decide(rows, policy),
    lambda policy, rows: lc.sensitivity(rows, policy, NUMBERED),
    lambda policy, rows: lc.report(np.arange(len(rows)) % 2, rows, policy),
    lambda policy, rows: lc.value_of_information(rows, policy, {0: [1], 1: [1]}),
]


@pytest.mark.parametrize("call", WIRED)
def test_a_fallback_takes_missing_rows_but_no_miswired_call(call):
    policy, good = lc.Policy(NUMBERED, fallback=1), [[0.9, 0.1]]
    for bad in ([-0.1, -2.3], [90, 10], [0.5, 0.1], [0, -np.inf]):
        with pytest.raises(lc.LeastCostError, match="6 of 10 rows are no probabilities"):
            call(policy, np.array(good * 4 + [bad] * 6))
        call(policy, np.array(good * 5 + [bad] * 5))
        call(policy, np.array([bad] * 9, float))
    with pytest.raises(lc.LeastCostError, match="no probabilities"):
        call(policy, np.linspace(2, 90, 10))
    for missing in ([np.nan, np.nan], [0.5, np.nan], [0, 0]):
        call(policy, np.array(good + [missing] * 20))


@pytest.mark.parametrize("call", WIRED)
def test_probabilities_are_no_logits(call):
    policy, rows = lc.Policy(NUMBERED, logits=True, fallback=1), np.tile([0.9, 0.1], (4, 1))
    for probabilities in (rows, np.vstack([[np.nan, np.nan], rows]).astype("f2"), RISK):
        with pytest.raises(lc.LeastCostError, match="all probabilities"):
            call(policy, probabilities)
    late = np.vstack([np.tile(rows, (50, 1)), [0.5, 0.6]])
    for logits in (rows[:3], rows - 1, late, RISK[:99], np.column_stack([0 * RISK, RISK]), np.zeros(200)):
        call(policy, logits)


def test_one_row_of_many_probabilities_is_no_logits():
    policy = lc.Policy(lc.CostMatrix.zero_one(range(8)), logits=True)
    for row in (np.full(8, 0.125), [0.125] * 8, dict.fromkeys(range(8), 0.125)):
        with pytest.raises(lc.LeastCostError, match="all probabilities"):
            policy.decide_one(row)


def test_engines_that_see_parts_judge_no_whole():
    for policy, rows in (
        (lc.Policy(NUMBERED, logits=True), RISK),
        (lc.Policy(NUMBERED, fallback=1), RISK + 5),
    ):
        assert leastcost.dask.decide(policy, da.from_array(rows)).compute(scheduler="sync").all()
        assert pl.DataFrame({"z": rows}).select(leastcost.polars.decide(policy, "z"))["decision"].min() == 1
    y, other = pd.Series([0, 1, 1, 0], [7, 20, 30, 40]), pd.Series([1, 1, 1, 1])
    parts = (dd.from_pandas(one, npartitions=2) for one in (y, other))
    assert leastcost.dask.total_cost(*parts, NUMBERED).compute(scheduler="sync") == 2


def test_swapped_columns_are_refused_wherever_there_are_labels():
    rng = np.random.default_rng(0)
    risk = rng.beta(0.05, 10, 100_000)
    y = (rng.random(len(risk)) < risk).astype(int)
    for call in (
        lambda p: lc.calibrate(y, p, NUMBERED),
        lambda p: lc.report(y, p, NUMBERED),
        lambda p: lc.constrain(y, p, NUMBERED, action=1, true_class=0, at_most=0.5),
        lambda p: lc.estimate_priors(p, reference=p, y_reference=y),
    ):
        with pytest.raises(lc.LeastCostError, match="clearly fall"):
            call(np.column_stack([risk, 1 - risk]))
        call(risk)


@pytest.mark.parametrize(
    "form",
    [pd.Series, np.array, list, pl.Series, pa.array, lambda t: t.tz_localize("CET"), lambda t: t.astype(str)],
)
def test_raw_timestamps_are_no_groups(form):
    def calls(times):
        yield lambda: lc.allocate(RISK, NUMBERED, capacity={1: 1}, by=form(times)).groups
        yield lambda: lc.report(Y == "bad", RISK, NUMBERED, by=form(times)).segments

    minutes = pd.date_range("2026-01-05 08:00", periods=100, freq="min")
    for call in calls(minutes):
        with pytest.raises(lc.LeastCostError, match=r"timestamps.*floor"):
            call()
    for times, count in (
        (minutes.floor("15min"), 7),
        (pd.date_range("2026-01-05", periods=100, freq="h"), 100),
    ):
        assert [len(call()) for call in calls(times)] == [count, count]


def test_records_in_a_frames_cells_and_as_scores():
    costs = lc.CostMatrix.binary(fp=1, fn=5, negative="good", positive="bad")
    rows = [
        [{"label": "good", "score": 1 - p}, {"label": "bad", "score": p}][::step]
        for p, step in [(0.1, 1), (0.3, -1)]
    ]
    assert lc.decide(pd.DataFrame(rows), costs).tolist() == ["good", "bad"]
    assert lc.best_threshold(["good", "bad"], rows, costs).threshold == 0.3
