"""The SQL export on servers that are started here."""

import re
from pathlib import Path

import leastcost as lc
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from exports import (
    check_decimals,
    check_sql,
    check_text_and_types,
    equal_in_a_rule,
    hard_rows,
    large_policies,
    policies,
)
from hypothesis import Phase, given, settings
from servers import ENGINES, spark_session

# Shrinking a failure would take a server hours.
briefly = settings(max_examples=25, phases=[Phase.generate])


@pytest.fixture(scope="module", params=["postgres", "mysql", "clickhouse", "spark", "trino"])
def engine(request):
    def run(queries, table):
        load(pa.table(table))
        return list(map(ask, queries))

    with ENGINES[request.param]() as (load, ask):
        yield run, request.param


@briefly
@given(policies())
def test_exactly_the_policys_decisions(engine, drawn):
    policy, rng = drawn
    check_sql(*engine, policy, *hard_rows(policy, rng))


@briefly
@given(policies(softmax=True))
def test_with_a_softmax_they_differ_only_at_a_boundary(engine, drawn):
    policy, rng = drawn
    check_sql(*engine, policy, *hard_rows(policy, rng, gap=1e-9))


@pytest.mark.parametrize("name", large_policies())
def test_large_policies(engine, name):
    policy = large_policies()[name]
    check_sql(*engine, policy, *hard_rows(policy, np.random.default_rng(0), 20, gap=1e-9))


@pytest.mark.parametrize("logits", [False, True])
def test_the_positive_classs_column_alone(engine, logits):
    p = np.array([*np.linspace(-3, 3, 201), *np.linspace(0, 1, 401), 5e-324, -800, np.inf, -np.inf, np.nan])
    check_sql(*engine, lc.Policy(lc.CostMatrix.binary(fp=0.1, fn=0.3), logits=logits), p, {})


def test_labels_and_names_stay_text_and_text_is_no_number(engine):
    check_text_and_types(*engine)


def test_booleans_in_a_rule(engine):
    assert equal_in_a_rule(*engine, "x > 0", {"x": [0, 3]}, 1) == [False, True]


def test_long_decimals_are_rounded_correctly(engine):
    check_decimals(*engine)


def test_enums_and_bytes_are_read_as_their_text(engine):
    (run, dialect), table = engine, {"x": ["7", "1", "n/a"]}
    if dialect == "mysql":
        run(["CREATE TABLE kinds (x ENUM('7', '1', 'n/a')) AS SELECT x FROM t"], table)
        values = ["(SELECT x FROM kinds WHERE kinds.x = t.x)", "CAST(x AS BINARY)"]
    elif dialect == "clickhouse":
        values = ["CAST(assumeNotNull(x) AS Enum('7' = 1, '1' = 2, 'n/a' = 3))", "toLowCardinality(x)"]
    else:
        pytest.skip("Only these two would make up a number.")
    for value in values:
        assert equal_in_a_rule(run, dialect, value, table, 1) == [False, True, None]


def test_the_manuals_spark_example(tmp_path, monkeypatch):
    page, names = (Path(__file__).parents[2] / "docs" / "export.md").read_text(), {}
    monkeypatch.chdir(tmp_path)
    pq.write_table(pa.table({"risk": [0.1, 0.1, None], "loss": [5, 50, 5]}), "loans.parquet")
    with spark_session():
        for code in re.findall(r"^```py(?:thon)?\n(.*?)^```", page.partition("## ONNX")[0], re.M | re.S):
            exec(
                code.replace('"loans.', f'"{tmp_path}/loans.').replace('"decided.', f'"{tmp_path}/decided.'),
                names,
            )
    assert pq.read_table("decided.parquet")["action"].to_pylist() == ["good", "bad", None]
