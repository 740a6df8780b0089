"""Rows a second for the same two policies in each engine, on one thread. Answers are checked first.

Usage: make bench-engines
"""

import sqlite3
import tempfile
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import cases
import duckdb
import leastcost as lc
import numpy as np
import onnxruntime
import pyarrow as pa
import pyarrow.parquet as pq
from leastcost.export import to_onnx, to_sql
from servers import postgres_server, spark_session

ROWS = 1_000_000
RNG = np.random.default_rng(0)
P = RNG.beta(1, 6, ROWS)
AMOUNTS = {"ead": RNG.lognormal(8, 1, ROWS), "lgd": RNG.random(ROWS), "term": RNG.uniform(6, 60, ROWS)}
TABLE = {"p": P} | AMOUNTS
POLICIES = {
    "Fixed costs": lc.Policy(lc.CostMatrix.binary(fp=1, fn=5)),
    "Formulas and a review": lc.Policy(cases.BANK.with_action(2, 60)),
}
# Takes a policy, and gives a call that returns the sum of its decisions.
Engine = Callable[[lc.Policy], Callable[[], Any]]


def querying(dialect: str, run: Callable[[str], Any]) -> Engine:
    def prepare(policy: lc.Policy) -> Callable[[], Any]:
        query = f"SELECT SUM({to_sql(policy, 'p', dialect=dialect)}) FROM t"
        return lambda: run(query)[0]

    return prepare


def in_onnxruntime(policy: lc.Policy) -> Callable[[], Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(to_onnx(policy).SerializeToString(), options)
    inputs = {"posteriors": np.column_stack([1 - P, P])} | {
        name: AMOUNTS[name] for name in policy.costs.amounts
    }
    return lambda: session.run(["action"], inputs)[0].sum()


def engines() -> Iterator[tuple[str, Engine]]:
    lc.set_num_threads(1)
    yield "leastcost", lambda policy: lambda: policy.decide(P, amounts=AMOUNTS).sum()
    yield f"onnxruntime {onnxruntime.__version__}", in_onnxruntime
    duck, rows = duckdb.connect(config={"threads": 1}), np.column_stack([*TABLE.values()]).tolist()
    duck.from_arrow(pa.table(TABLE)).create("t")
    yield f"DuckDB {duckdb.__version__}", querying("duckdb", lambda query: duck.execute(query).fetchone())
    create = f"CREATE TABLE t ({', '.join(f'{name} float8' for name in TABLE)})"
    lite = sqlite3.connect(":memory:")
    lite.execute(create).executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)
    yield f"SQLite {sqlite3.sqlite_version}", querying("sqlite", lambda query: lite.execute(query).fetchone())
    with postgres_server() as server:
        with server.execute(create).copy("COPY t FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        name = f"PostgreSQL {server.info.server_version // 10_000}"
        yield name, querying("postgres", lambda query: server.execute(query).fetchone())
    with spark_session() as spark, tempfile.TemporaryDirectory() as folder:
        pq.write_table(pa.table(TABLE), f"{folder}/t.parquet")
        spark.read.parquet(f"{folder}/t.parquet").createTempView("t")
        yield f"Spark {spark.version}, on Parquet", querying("spark", lambda query: spark.sql(query).first())


def main() -> None:
    print(f"| Million rows a second | {' | '.join(POLICIES)} |\n|---|---|---|")
    for name, engine in engines():
        rates = []
        for policy in POLICIES.values():
            call = engine(policy)
            assert call() == lc.reference.decide(P, policy, amounts=AMOUNTS).sum()
            rates.append(f"{ROWS / 1e6 / min(timeit.repeat(call, number=1, repeat=3)):.3g}")
        print(f"| {name} | {' | '.join(rates)} |", flush=True)


if __name__ == "__main__":
    main()
