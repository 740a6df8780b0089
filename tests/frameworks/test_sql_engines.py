"""The SQL export on a PostgreSQL server and on local Spark, both started here."""

import re
from pathlib import Path

import leastcost as lc
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from exports import check_sql, check_text_and_types, hard_rows, policies, quoted
from hypothesis import given, settings
from pyspark.sql import functions
from servers import postgres_server, spark_session

TYPES = {float: "float8", int: "integer"}


@pytest.fixture(scope="module")
def postgres():
    def run(expression, table):
        kinds = [TYPES[type(next(one for one in column if one is not None))] for column in table.values()]
        with database.transaction(force_rollback=True), database.cursor() as cursor:
            cursor.execute(f"CREATE TABLE t ({', '.join(map('{} {}'.format, map(quoted, table), kinds))})")
            with cursor.copy("COPY t FROM STDIN") as copy:
                for row in zip(*table.values(), strict=True):
                    copy.write_row(row)
            return [value for (value,) in cursor.execute(f"SELECT {expression} FROM t")]

    with postgres_server() as database:
        yield run, "postgres"


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    def run(expression, table):
        pq.write_table(pa.table(table), path := tmp_path_factory.mktemp("rows") / "rows.parquet")
        return [
            row[0] for row in session.read.parquet(str(path)).select(functions.expr(expression)).collect()
        ]

    with spark_session() as session:
        yield run, "spark"


@pytest.fixture(scope="module", params=["postgres", "spark"])
def engine(request):
    return request.getfixturevalue(request.param)


@settings(max_examples=60)
@given(policies())
def test_exactly_the_policys_decisions(engine, drawn):
    policy, rng = drawn
    check_sql(*engine, policy, *hard_rows(policy, rng))


@settings(max_examples=30)
@given(policies(softmax=True))
def test_with_a_softmax_they_differ_only_at_a_boundary(engine, drawn):
    policy, rng = drawn
    check_sql(*engine, policy, *hard_rows(policy, rng, gap=1e-9))


@pytest.mark.parametrize("logits", [False, True])
def test_the_positive_classs_column_alone(engine, logits):
    p = np.array([*np.linspace(-3, 3, 201), *np.linspace(0, 1, 401), 5e-324, -800, np.inf, -np.inf, np.nan])
    check_sql(*engine, lc.Policy(lc.CostMatrix.binary(fp=0.1, fn=0.3), logits=logits), p, {})


def test_labels_and_names_stay_text_and_integers_divide_exactly(engine):
    check_text_and_types(*engine)


def test_the_manuals_spark_example(spark, tmp_path, monkeypatch):
    page, names = (Path(__file__).parents[2] / "docs" / "export.md").read_text(), {}
    monkeypatch.chdir(tmp_path)
    pq.write_table(pa.table({"risk": [0.1, 0.1, None], "loss": [5, 50, 5]}), "loans.parquet")
    for code in re.findall(r"^```py(?:thon)?\n(.*?)^```", page, re.M | re.S)[:2]:
        exec(
            code.replace('"loans.', f'"{tmp_path}/loans.').replace('"decided.', f'"{tmp_path}/decided.'),
            names,
        )
    assert pq.read_table("decided.parquet")["action"].to_pylist() == ["good", "bad", None]
