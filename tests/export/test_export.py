"""Policies in SQLite, DuckDB and onnxruntime. Other engines are in frameworks/."""

import math
import sqlite3
import subprocess
import sys

import cases
import duckdb
import leastcost as lc
import numpy as np
import onnx
import pyarrow as pa
import pytest
import sqlglot
from exports import (
    AWKWARD,
    both_ways,
    check_decimals,
    check_sql,
    check_text_and_types,
    core,
    hard_rows,
    large_policies,
    on_sqlite,
    policies,
)
from hypothesis import given, settings
from leastcost.export import to_onnx, to_query, to_sql
from onnx import helper
from onnxruntime import InferenceSession

FIVE = lc.CostMatrix.binary(fp=1, fn=5)
DUCKDB = duckdb.connect()


def on_duckdb(queries, table):
    DUCKDB.register("t", pa.table(table))
    return [DUCKDB.execute(query).fetchall() for query in queries]


def on_onnxruntime(model, **inputs):
    onnx.checker.check_model(model, full_check=True)
    return InferenceSession(model.SerializeToString()).run(["action", "label"], inputs)


ENGINES = {"sqlite": on_sqlite, "duckdb": on_duckdb}


def check_everywhere(policy, rows, amounts, dialects=ENGINES):
    for dialect in dialects:
        check_sql(ENGINES[dialect], dialect, policy, rows, amounts)
    if rows.ndim == 2:
        action, label = on_onnxruntime(to_onnx(policy), posteriors=rows, **amounts)
        assert action.tolist() == core(policy, rows, amounts).tolist()
        assert label[action >= 0].tolist() == [policy.costs.actions[at] for at in action[action >= 0]]


@settings(max_examples=settings().max_examples // 2)
@given(policies())
def test_every_engine_gives_exactly_the_policys_decisions(drawn):
    policy, rng = drawn
    check_everywhere(policy, *hard_rows(policy, rng))


@settings(max_examples=settings().max_examples // 3)
@given(policies(softmax=True))
def test_with_a_softmax_they_differ_only_at_a_boundary(drawn):
    policy, rng = drawn
    check_everywhere(policy, *hard_rows(policy, rng, gap=1e-9))


@pytest.mark.parametrize("actions", [2, 4, 5, 7])
def test_ties_that_an_amount_breaks_row_by_row(actions):
    # On these rows every action costs 6; the least on class 1 is the first's or the last's, by the amount.
    on_one = np.arange(actions) * [lc.Amount("x") - 1] + 6
    policy = lc.Policy(cases.matrix(np.stack([12 - on_one, on_one], axis=1), positive=1))
    rows, amounts = np.full((3, 2), 0.5), {"x": np.array([0.5, 1, 2])}
    assert policy.argmin(rows, amounts=amounts)[[0, 2]].tolist() == [actions - 1, 0]
    check_everywhere(policy, rows, amounts)


@pytest.mark.parametrize("options", [{}, {"logits": True}, {"temperature": 2, "bias": {0: 1}}])
def test_the_positive_classs_column_alone(options):
    p = np.array(
        [*np.linspace(-3, 3, 201), *np.linspace(0, 1, 401), 1 / 6, 1.00009, math.inf, -math.inf, math.nan]
    )
    check_everywhere(lc.Policy(FIVE, **options), p, {})
    check_everywhere(lc.Policy(cases.matrix(FIVE.values, positive=0), classes=[1, 0], **options), p, {})


def test_huge_logits_keep_their_floor_and_a_row_of_masks_alone_is_bad():
    policy = lc.Policy(cases.matrix([[0, 2], [1, 0]]), logits=True, floor=0.01)
    check_everywhere(policy, np.array([[1e17, 0], [0, 1e17], [-1e17, -3e38], [1e300, -math.inf]]), {})
    masked = np.array([[-1e300, -math.inf], [-1e300, -2e300]])
    assert on_onnxruntime(to_onnx(policy), posteriors=masked)[0].tolist() == [-1, -1]


def test_constants_that_an_optimiser_takes_for_nothing_and_steps_that_overflow():
    a, b, rng = lc.Amount("a"), lc.Amount("b"), np.random.default_rng(0)
    for cell in [(1 + 1e-9) * a * b, (1 + 1e-9) / a * b, (a * 1e-60 + 1e-60) / b * 1e60, (a * b).clip(1, 2)]:
        policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=cell))
        rows, amounts = hard_rows(policy, rng)
        amounts["a"][:3] = amounts["b"][:3] = 1e200
        check_everywhere(policy, rows, amounts)


@pytest.mark.parametrize(("name", "length"), [("credit", 4500), ("by team", 60_000), ("any", 200_000)])
def test_a_querys_length_grows_with_the_cells_that_matter(name, length):
    policy = large_policies()[name]
    check_everywhere(policy, *hard_rows(policy, np.random.default_rng(0), 20, gap=1e-9))
    columns = [f"x{at}" for at in range(len(policy.costs.classes))]
    assert len(to_query(policy, columns, source="t", keep=[], dialect="trino")) < length
    with pytest.raises(lc.LeastCostError, match="Use to_query"):
        to_sql(policy, columns, dialect="trino")


def test_a_query_keeps_columns_of_any_name_from_a_qualified_table():
    policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss")), temperature=2)
    query = to_query(
        policy,
        ("s", "step_1_inputs", "p"),
        source=("s", "step_1_inputs"),
        keep=["loss_", "given_1", ("step_1_inputs", "p")],
        dialect="duckdb",
        amounts={"loss": "Loss EUR"},
    )
    with duckdb.connect() as database:
        database.execute(
            "CREATE SCHEMA s; CREATE TABLE s.step_1_inputs AS "
            'SELECT 1 AS loss_, 2 AS given_1, 0.5::DOUBLE AS p, 9 AS "Loss EUR"'
        )
        assert database.sql(query).to_arrow_table().to_pylist() == [
            {"loss_": 1, "given_1": 2, "p": 0.5, "action": 1}
        ]


def test_the_graph_has_the_policys_file_and_can_give_the_expected_costs():
    policy, (scores, amounts) = large_policies()["credit"], cases.applicants(np.random.default_rng(0), 50)
    rows, model = (
        np.column_stack([1 - scores["default"], scores["default"]]),
        to_onnx(policy, expected_costs=True),
    )
    rows[0], amounts["limit"][::2] = np.nan, 2
    session = InferenceSession(model.SerializeToString())
    (found,) = session.run(
        ["expected_costs"], {"posteriors": rows} | {name: amounts[name] for name in policy.amounts}
    )
    np.testing.assert_allclose(
        found, policy.replace(fallback="decline").expected_costs(rows, amounts=amounts)
    )
    assert lc.Policy.from_json(session.get_modelmeta().custom_metadata_map["leastcost.policy"]) == policy


def test_a_graph_grows_with_the_amounts():
    def nodes(count):
        cells = [[lc.Amount(f"x{at}") for at in range(count)], [1] * count]
        return len(to_onnx(lc.Policy(cases.matrix(cells))).graph.node)

    assert nodes(600) < 10.5 * nodes(60)


def test_the_largest_matrices_run_and_larger_ones_are_refused():
    rng = np.random.default_rng(0)
    for k, m in [(100, 3), (3, 100)]:
        policy = lc.Policy(cases.matrix(rng.random((m, k))))
        check_everywhere(policy, *hard_rows(policy, rng, 20))
    for k in (101, 3000):
        with pytest.raises(lc.LeastCostError, match="too large for SQL"):
            to_query(
                lc.Policy(lc.CostMatrix.ordinal(range(k))),
                [f"p{at}" for at in range(k)],
                source="t",
                keep=[],
                dialect="spark",
            )
    policy = lc.Policy(cases.matrix(cases.random_costs(rng, 300)))
    rows, _ = hard_rows(policy, rng, 20)
    assert on_onnxruntime(to_onnx(policy), posteriors=rows)[0].tolist() == core(policy, rows, {}).tolist()
    with pytest.raises(lc.LeastCostError, match="too large for ONNX"):
        to_onnx(lc.Policy(cases.matrix(np.eye(2, 5000))))


@pytest.mark.parametrize("dialect", ENGINES)
def test_labels_and_names_stay_text_and_integers_divide_exactly(dialect):
    check_text_and_types(ENGINES[dialect], dialect)


def test_duckdb_rounds_long_decimals_correctly():
    check_decimals(ENGINES["duckdb"], "duckdb")


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "redshift", "databricks"])
def test_dialects_that_are_not_run_read_back_with_the_same_text(dialect):
    policy = lc.Policy(cases.matrix(1 - np.eye(9, 2), actions=AWKWARD))
    read = sqlglot.parse_one(to_sql(policy, AWKWARD[:2], dialect=dialect), dialect)
    assert {one.this for one in read.find_all(sqlglot.exp.Literal) if one.is_string} - {"NaN"} == set(AWKWARD)
    assert {one.name for one in read.find_all(sqlglot.exp.Column)} == set(AWKWARD[:2])
    query = to_query(large_policies()["credit"], ["x", "y"], source=("a", "b"), keep=["id"], dialect=dialect)
    assert sqlglot.parse_one(query, dialect).named_selects == ["id", "action"]


def test_sqlite_reads_every_number_exactly_and_no_text_as_one():
    numbers = np.random.default_rng(0).integers(0x7FE << 52, size=64).view(np.float64).clip(0, 1e300)
    for labels in np.split(np.append(np.unique(numbers)[:28], [0.1, 1e-9, 123.456, 2.0**70]), 16):
        policy = lc.Policy(cases.matrix(1 - np.eye(2), actions=labels))
        assert both_ways(on_sqlite, "sqlite", policy, "p", {"p": [0, 1]}) == [labels.tolist()] * 2
    assert both_ways(on_sqlite, "sqlite", lc.Policy(FIVE), "p", {"p": ["NaN", b"0"]}) == [[None, None]] * 2
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        both_ways(on_sqlite, "sqlite", lc.Policy(FIVE), "p", {"q": [0.5]})


def test_narrow_and_decimal_columns_are_widened_first():
    p, policy = np.arange(1, 100) / 100, lc.Policy(lc.CostMatrix.binary(fp=1, fn=9))
    for column, read in ((p.astype("f4"), p.astype("f4")), (pa.array(p).cast(pa.decimal128(3, 2)), p)):
        assert (
            both_ways(on_duckdb, "duckdb", policy, "p", {"p": column}) == [policy.decide(read).tolist()] * 2
        )


NAMED = lc.Policy(lc.CostMatrix.binary(fp=1, fn=5, negative="good", positive="bad"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: to_sql(FIVE, "p", dialect="duckdb"), "pass Policy"),
        (lambda: to_sql(NAMED, "p_bad", dialect="postgresql"), "not among those"),
        (lambda: to_sql(NAMED, "p_bad", dialect="oracle"), "not among those"),
        (lambda: to_sql(NAMED, "p_bad", dialect="duckdb", amounts={"loss": "x"}), "the policy reads"),
        (
            lambda: to_query(NAMED, "p_bad", source="t", keep=["Action"], dialect="duckdb"),
            "differ only by case",
        ),
        (lambda: to_query(NAMED, "p_bad", source=["s", "t"], keep=[], dialect="duckdb"), "a tuple"),
        (lambda: to_sql(NAMED, ["bad", "good"], dialect="duckdb"), "contradicts"),
        (lambda: to_sql(lc.Policy(FIVE), ("t", "p"), dialect="duckdb"), "Pass a list"),
        (lambda: to_query(NAMED, "p_bad", source="t", keep=["*"], dialect="duckdb"), "List them"),
        (lambda: to_sql(NAMED, "good", dialect="duckdb"), "contradicts"),
        (lambda: to_sql(NAMED, ["p", "q"], dialect="duckdb"), "classes=model.classes_"),
        (lambda: to_sql(NAMED, {"good": "p", "bad": "p"}, dialect="duckdb"), "another one for each"),
        (lambda: to_sql(NAMED, ["p", "q", "p"], dialect="duckdb"), "another one for each"),
        (lambda: to_sql(NAMED, {"bad": 1}, dialect="duckdb"), "as text"),
        (lambda: to_sql(NAMED, {"bad": "p\0"}, dialect="duckdb"), "NUL"),
        (lambda: to_sql(NAMED, {"bad": "${p}"}, dialect="spark"), "as a variable"),
        (lambda: to_sql(NAMED.replace(classes=["bad", "good"]), "p", dialect="duckdb"), "Pass both columns"),
        (lambda: to_sql(NAMED, "risk", dialect="duckdb"), "{'bad': column}"),
        (lambda: to_onnx(NAMED, model=network([None])), "{'bad': column}"),
        (lambda: to_onnx(NAMED), "classes=model.classes_"),
        (lambda: to_onnx(lc.Policy(FIVE), output="p"), "pass that too"),
        (lambda: to_onnx(lc.Policy(FIVE), model="model.onnx"), "onnx.load"),
        (lambda: to_onnx(lc.Policy(FIVE.with_action(2, lc.Amount("label")))), "name of an output"),
        (lambda: to_onnx(lc.Policy(FIVE), model=network([None, 3])), r"takes \(n, 2\)"),
        (lambda: to_onnx(NAMED, model=network([None, 1]), output={"good": "label"}), "contradicts"),
        (lambda: to_onnx(lc.Policy(FIVE), model=network([None, 2]), output="y"), r"\['label'\]"),
    ],
)
def test_what_could_go_wrong_in_silence_is_refused(call, message):
    with pytest.raises((lc.LeastCostError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    ("actions", "bad"),
    [
        (["a", "b"], ""),
        (["", "?"], "??"),
        ([-1, 1], -2),
        ([False, True], -1),
        ([0.5, 2.0], math.nan),
        ([1, "b"], ""),
    ],
)
def test_a_bad_rows_label_is_no_action(actions, bad):
    model = to_onnx(lc.Policy(cases.matrix(FIVE.values, actions=actions)))
    action, label = on_onnxruntime(model, posteriors=np.array([[1, 0], [0, 1], [2, 2.0]]))
    assert action.tolist() == [0, 1, -1]
    np.testing.assert_array_equal(label, [*map(type(bad), actions), bad])
    assert on_onnxruntime(model, posteriors=np.zeros((0, 2)))[0].shape == (0,)


def network(shape, opset=13):
    """It doubles its input, and calls the result by a name that the policy needs."""
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name in ("x", "label"))
    graph = helper.make_graph([helper.make_node("Add", ["x", "x"], ["label"])], "network", [x], [y])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)


@pytest.mark.parametrize("opset", [9, 13, 18])
@pytest.mark.parametrize("shape", [[None, 2], [None, 1], [None], [1, 2]])
def test_a_policy_is_appended_to_a_model(shape, opset):
    rng, n = np.random.default_rng(0), shape[0] or 500
    x, loss = rng.normal(size=[n, *shape[1:]]).astype("f4"), rng.lognormal(size=n)
    policy, model = (
        lc.Policy(lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss")), logits=True),
        network(shape, opset),
    )
    action, _ = on_onnxruntime(to_onnx(policy, model=model), x=x, loss=loss)
    np.testing.assert_array_equal(action, policy.decide(2 * x, amounts={"loss": loss}))
    assert model == network(shape, opset)


def test_a_graph_that_ends_in_one_sigmoid():
    x = np.linspace(0, 0.5, 50, dtype="f4")[:, None]
    for policy, output in ((lc.Policy(FIVE), None), (NAMED, {"bad": "label"})):
        action, _ = on_onnxruntime(to_onnx(policy, model=network([None, 1]), output=output), x=x)
        np.testing.assert_array_equal(action, lc.decide(2 * x[:, 0], FIVE))


def test_a_missing_extra_is_named():
    code = """
import sys; sys.modules.update(sqlglot=None, onnx=None, skl2onnx=None)
import leastcost as lc, leastcost.export as export
for call in (lambda p: export.to_sql(p, "p", dialect="duckdb"), export.to_onnx):
    try: call(lc.Policy(lc.CostMatrix.binary(fp=1, fn=5)))
    except ImportError as error: print(error)
"""
    first, second = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert ("leastcost[sql]" in first, "leastcost[onnx]" in second) == (True, True)


def test_names_that_an_engine_could_not_tell_apart_are_refused():
    cased = lc.Policy(lc.CostMatrix.binary(fp=lc.Amount("Loss"), fn=lc.Amount("loss")))
    with pytest.raises(lc.LeastCostError, match="differ only by case"):
        to_sql(cased, "p", dialect="duckdb")
    alike = lc.Policy(lc.CostMatrix.binary(fp=1, fn=4).with_action("1", 0.3, check="ignore"))
    for export in (to_onnx, lambda policy: to_sql(policy, "p", dialect="duckdb")):
        with pytest.raises(lc.LeastCostError, match="the same as text"):
            export(alike)


def test_columns_go_by_class_and_names_that_mention_another_order_are_refused():
    policy = lc.Policy(lc.CostMatrix.ordinal(["ok", "worn", "broken"]), classes=["broken", "ok", "worn"])
    by_class = {"ok": "p_ok", "worn": "p_worn", "broken": "p_broken"}
    assert to_sql(policy, by_class, dialect="sqlite") == to_sql(
        policy, ["p_broken", "p_ok", "p_worn"], dialect="sqlite"
    )
    with pytest.raises(lc.LeastCostError, match="contradicts"):
        to_sql(policy, list(by_class.values()), dialect="sqlite")
    with pytest.raises(lc.LeastCostError, match="lacks the classes"):
        to_sql(policy, {"ok": "p_ok"}, dialect="sqlite")
