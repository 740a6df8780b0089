"""Polars and Dask give the results of the single call."""

import cases
import dask.array as da
import dask.dataframe as dd
import leastcost as lc
import leastcost.dask
import leastcost.polars
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster

N = 1000
RNG = np.random.default_rng(0)
ROWS, LOSS = cases.flat(RNG, N, 2), RNG.lognormal(0, 3, N)
COSTS = lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss"), negative="good", positive="bad").with_action(
    "review", 0.3
)
POLICY = lc.Policy(COSTS, classes=["bad", "good"])
EXPECTED = POLICY.decide(ROWS, amounts={"loss": LOSS})
TABLE = pd.DataFrame({"bad": ROWS[:, 0], "good": ROWS[:, 1], "loss": LOSS})
CHUNKS = [(N,), (1, 0, 332, 667), (100,) * 10]


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_polars_queries(engine, tmp_path):
    pl.DataFrame(TABLE.to_dict("list")).write_parquet(tmp_path / "rows.parquet", row_group_size=64)
    query, decision = (
        pl.scan_parquet(tmp_path / "rows.parquet"),
        leastcost.polars.decide(POLICY, ["bad", "good"]),
    )
    assert query.select(decision).collect_schema() == {"decision": pl.String}
    assert query.with_columns(decision).collect(engine=engine)["decision"].to_list() == EXPECTED.tolist()
    assert query.filter(decision == "review").collect(engine=engine).height == (EXPECTED == "review").sum()
    assert query.head(0).select(decision).collect(engine=engine).height == 0
    alone = leastcost.polars.decide(lc.Policy(COSTS), {"bad": 1 - pl.col("good")})
    assert query.select(alone).collect(engine=engine)["decision"].to_list() == EXPECTED.tolist()


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"loss": [1, None]}, "'loss' has nulls"),
        ({"good": [None, 0.5]}, "'good' has nulls"),
        ({"bad": [0.5, -3]}, "logits"),
    ],
)
def test_polars_refusals(engine, change, message):
    frame = pl.LazyFrame({"bad": [0.5, 0.5], "good": [0.5, 0.5], "loss": [1, 2]} | change)
    with pytest.raises(lc.LeastCostError, match=message):
        frame.select(leastcost.polars.decide(POLICY, ["bad", "good"])).collect(engine=engine)


@pytest.mark.parametrize("columns", [["good", "bad"], [pl.col("good"), pl.col("bad")], "good"])
def test_polars_columns_named_in_another_order_are_refused(columns):
    with pytest.raises(lc.LeastCostError, match="by position"):
        leastcost.polars.decide(POLICY, columns)


def test_dask_columns_stay_together_through_a_shuffle_on_disk():
    table = TABLE.assign(key=RNG.permutation(N), y=np.where(ROWS[:, 0] > 0.6, "bad", "good"))
    left, right = (
        dd.from_pandas(table.drop(columns="loss"), npartitions=7),
        dd.from_pandas(table[["key", "loss"]], npartitions=5),
    )
    merged = left.merge(right, on="key", shuffle_method="disk")
    decisions = leastcost.dask.decide(POLICY, merged[["bad", "good"]], amounts=merged)
    total = leastcost.dask.total_cost(merged["y"], decisions, COSTS, amounts=merged)
    for _ in range(3):
        assert total.compute(scheduler="threads") == lc.total_cost(table["y"], EXPECTED, COSTS, amounts=table)
    largest = leastcost.dask.decide(POLICY, merged[["bad", "good"]], amounts={"loss": right["loss"].max()})
    assert sorted(largest.compute(scheduler="threads")) == sorted(
        POLICY.decide(ROWS, amounts={"loss": LOSS.max()})
    )


@pytest.fixture(scope="module")
def _cluster():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(processes=True, **options) as cluster, Client(cluster):
        yield


on_cluster = pytest.mark.usefixtures("_cluster")


def frame_in(chunks, table=TABLE):
    """Each partition's index starts from 0, as after read_csv."""
    edges = np.cumsum([0, *chunks])
    return dd.from_map(
        lambda at: table.iloc[edges[at] : edges[at + 1]].reset_index(drop=True),
        range(len(chunks)),
        meta=table.iloc[:0],
    )


@pytest.mark.parametrize(
    ("chunks", "is_remote"), [*((chunks, False) for chunks in CHUNKS), (CHUNKS[1], True)]
)
def test_dask_decisions(chunks, is_remote, request):
    if is_remote:  # Whether each kind of graph travels to other processes does not depend on the chunks.
        request.getfixturevalue("_cluster")
    rows, frame = da.from_array(ROWS, (chunks, 1)), frame_in(chunks)
    for amounts in ({"loss": da.from_array(LOSS, 77)}, TABLE, frame, frame_in((500, 0, 500))):
        np.testing.assert_array_equal(
            leastcost.dask.decide(POLICY, rows, amounts=amounts).compute(), EXPECTED, strict=True
        )
        assert (
            leastcost.dask.decide(POLICY, frame[["good", "bad"]], amounts=amounts).compute().tolist()
            == EXPECTED.tolist()
        )
    assigned = frame.assign(decision=leastcost.dask.decide(POLICY, frame[["bad", "good"]], amounts=frame))
    assert assigned.compute()["decision"].tolist() == EXPECTED.tolist()
    assert (
        leastcost.dask.decide(POLICY, rows, amounts={"loss": 2}).compute()
        == POLICY.decide(ROWS, amounts={"loss": 2})
    ).all()


@on_cluster
def test_dask_decisions_on_parquet_files(tmp_path):
    dd.from_pandas(TABLE.assign(**{f"other{at}": 0.0 for at in range(20)}), npartitions=8).to_parquet(
        tmp_path
    )
    frame = dd.read_parquet(tmp_path)
    assert (
        leastcost.dask.decide(POLICY, frame[["bad", "good"]], amounts=frame).compute().tolist()
        == EXPECTED.tolist()
    )


@on_cluster
@pytest.mark.parametrize("chunks", CHUNKS)
def test_dask_totals_and_samples(chunks):
    y, weights = np.where(ROWS[:, 0] > 0.6, "bad", "good"), ROWS[:, 1]
    frame = frame_in(chunks, TABLE.assign(y=y))
    total = leastcost.dask.total_cost(
        frame["y"], da.from_array(EXPECTED, 123), COSTS, amounts=frame, sample_weight=weights
    )
    assert total.compute() == lc.total_cost(y, EXPECTED, COSTS, amounts=TABLE, sample_weight=weights)
    for lazy in (da.from_array(weights, (chunks,)), frame["good"]):
        np.testing.assert_array_equal(
            leastcost.dask.resample(lazy, rng=3).compute(), lc.resample(weights, rng=3)
        )
    options = {"max_weight": 2, "start": 9}
    sample = leastcost.dask.resample(frame["good"], rng=np.random.default_rng(1), **options)
    np.testing.assert_array_equal(
        sample.compute(), lc.resample(weights, rng=np.random.default_rng(1), **options)
    )


@on_cluster
@pytest.mark.parametrize("chunks", CHUNKS[1:])
def test_dask_reports_a_bad_row_by_its_place_in_the_whole(chunks):
    table = TABLE.copy()
    table.loc[777, "bad"] = -5
    frame, rows = frame_in(chunks, table), da.from_array(table[["bad", "good"]].to_numpy(), (chunks, 2))
    for call in (
        lambda: leastcost.dask.decide(POLICY, rows, amounts=frame),
        lambda: leastcost.dask.decide(POLICY, frame[["bad", "good"]], amounts=frame),
        lambda: leastcost.dask.total_cost(["bad"] * N, EXPECTED, COSTS, amounts={"loss": rows[:, 0]}),
        lambda: leastcost.dask.total_cost(
            da.from_array(np.full(N, "bad"), 90), EXPECTED, COSTS, amounts={"loss": rows[:, 0]}
        ),
        lambda: leastcost.dask.resample(frame["bad"]),
        lambda: leastcost.dask.resample(frame["bad"], max_weight=1),
    ):
        with pytest.raises(lc.LeastCostError, match="row 777 ") as caught:
            call().compute()
        assert caught.value.row == 777
    with pytest.raises(lc.LeastCostError, match="'loss' has length 999"):
        leastcost.dask.decide(POLICY, rows, amounts={"loss": LOSS[1:]})


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_polars_refuses_only_rows_that_reach_the_decision(engine, tmp_path):
    risks = [0.5, -3.0, None, 0.01, 0.9, 0.02]
    pl.DataFrame({"key": range(6), "p": risks}).write_parquet(tmp_path / "rows.parquet", row_group_size=2)
    rows, wanted = pl.scan_parquet(tmp_path / "rows.parquet"), pl.LazyFrame({"key": [0, 3, 4]})
    acts = leastcost.polars.decide(lc.Policy(lc.CostMatrix.binary(fp=1, fn=5)), "p") == 1
    for query in (
        rows.join(wanted, on="key"),
        rows.collect().lazy().join(wanted, on="key", how="semi"),
        rows.drop_nulls().filter(pl.col("p") >= 0),
    ):
        assert sorted(query.filter(acts).collect(engine=engine)["key"]) == [0, 4]
    with pytest.raises(lc.PosteriorError, match="-3"):
        rows.drop_nulls().filter(acts).collect(engine=engine)


def test_polars_structs_and_arrays():
    frame = pl.DataFrame(TABLE.to_dict("list"))
    for column in (pl.struct("good", "bad"), pl.concat_list("bad", "good"), pl.concat_arr("bad", "good")):
        assert (
            frame.select(leastcost.polars.decide(POLICY, column))["decision"].to_list() == EXPECTED.tolist()
        )
    constant = frame.select(leastcost.polars.decide(POLICY, [pl.lit(0.1), pl.lit(0.9)]))["decision"]
    assert constant.to_list() == POLICY.decide([[0.1, 0.9]] * N, amounts=TABLE).tolist()


@on_cluster
def test_dask_results_stay_in_the_graph_of_a_frame_from_several_files(tmp_path):
    costs = lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss")).with_action("review", 0.3)
    policy, table = lc.Policy(costs), pd.DataFrame({"p": ROWS[:, 0], "y": (ROWS[:, 0] > 0.6).astype(int)})
    for at in range(5):
        table[200 * at : 200 * at + 200].to_csv(tmp_path / f"{at}.csv", index=False)
    frame = dd.read_csv(tmp_path / "*.csv")
    for loss in (LOSS, da.from_array(LOSS, 77), frame_in((500, 500))["loss"]):
        decided = frame.assign(d=leastcost.dask.decide(policy, frame.p, amounts={"loss": loss}))
        expected = policy.decide(table.p, amounts=TABLE)
        assert decided.compute().d.tolist() == expected.tolist()
        total = leastcost.dask.total_cost(decided.y, decided.d, costs, amounts={"loss": loss})
        assert total.compute() == lc.total_cost(table.y, expected, costs, amounts=TABLE)


def test_polars_columns_go_by_class_and_names_that_mention_another_order_are_refused():
    frame = pl.DataFrame(TABLE.to_dict("list")).rename({"good": "good_score", "bad": "bad_score"})
    by_class = leastcost.polars.decide(POLICY, {"good": "good_score", "bad": pl.col("bad_score")})
    assert frame.select(by_class)["decision"].to_list() == EXPECTED.tolist()
    with pytest.raises(lc.LeastCostError, match="contradicts"):
        leastcost.polars.decide(POLICY, ["good_score", "bad_score"])
    with pytest.raises(lc.LeastCostError, match="contradicts"):
        POLICY.decide(frame["good_score", "bad_score"], amounts=frame)


@pytest.mark.parametrize("parts", [1, 2, 3])
def test_dask_refuses_a_reordered_index_in_any_partitioning(parts):
    costs, column = lc.CostMatrix.binary(fp=1, fn=lc.Amount("x")), pd.Series(np.arange(60) % 2)
    straight = dd.from_pandas(column, npartitions=2)
    shuffled = dd.from_pandas(column.sample(frac=1, random_state=0), npartitions=parts, sort=False)
    for lazy in (
        leastcost.dask.total_cost(straight, shuffled, costs, amounts={"x": 1}),
        leastcost.dask.decide(lc.Policy(costs), straight / 2, amounts={"x": shuffled}),
    ):
        with pytest.raises(lc.LeastCostError, match="another index"):
            lazy.compute()


def test_dask_keeps_the_kind_of_index():
    table = TABLE.set_axis(pd.date_range("2020-01-01", periods=N, name="day"))
    found = lc.dask.decide(POLICY, dd.from_pandas(table, 3)[["bad", "good"]], amounts={"loss": 3})
    assert found.resample("2D").count().compute().tolist() == [2] * (N // 2)
    assert list(found.reset_index().columns) == ["day", "decision"]


def test_dask_columns_by_class_stay_lazy():
    def counted(part):
        seen.append(len(part))
        return part

    seen, bad = [], da.from_array(ROWS[:, 0], chunks=100).map_blocks(counted, meta=np.empty(0))
    columns = {"good": da.from_array(ROWS[:, 1], chunks=300), "bad": bad}
    found = lc.dask.decide(POLICY, columns, amounts={"loss": LOSS})
    assert (seen, found.numblocks) == ([], (4,))
    assert (found.compute() == EXPECTED).all()
