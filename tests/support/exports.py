"""Policies and rows on which an export could go wrong, and the checks that every engine must pass."""

import copy
import itertools
import math
import re
import sqlite3

import cases
import leastcost as lc
import leastcost.reference
import numpy as np
from formulas import A, columns, conditions, formulas, tiers
from hypothesis import strategies as st
from leastcost.export import to_query, to_sql

BAD = [math.nan, math.inf, -math.inf, -1.0, -5e-5, 7.0, 0.0, 5e-324]
AWKWARD = ["it's", 'say "no"', "back\\slash\\", "two words", "select", "`tick`", "--;", "é\n%s?", "a.b"]


@st.composite
def policies(draw, softmax=False):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    k, m = rng.choice([2, 2, 3, 4]), rng.integers(2, 4 if softmax else 7)
    values = [rng.integers(4, size=(m, k)), rng.uniform(-3, 9, (m, k)), rng.integers(9, size=(m, k)) / 10]
    values, cells = values[rng.integers(3)].astype(object), draw(st.lists(formulas() | tiers(), max_size=2))
    values.flat[rng.permutation(m * k)[: len(cells)]] += cells
    options = {
        "classes": rng.permutation(k)[: k - (k > 2 and rng.random() < 0.3)],
        "ties": [None, None, "first", "last"][rng.integers(4)],
        "tolerance": rng.choice([0.025, 0.025, 1e-12, math.inf]),
        "fallback": [None, 1][rng.integers(2)],
    }
    if rng.random() < 0.4:
        options["prices"] = {0: [0.5, 0.1 * A, {1: 2}][rng.integers(3)]}
    if rng.random() < 0.4:
        ruled = [at for at in range(m) if at != options["fallback"]]
        options["allowed"] = draw(st.dictionaries(st.sampled_from(ruled), conditions(), min_size=1))
    if softmax and rng.random() < 0.3:
        options["floor"] = rng.choice([0.1, 1e-15])
    elif softmax and k == 2 and rng.random() < 0.7:
        options["curve"] = np.sort(rng.normal(0, 3, (rng.integers(2, 7), 2)), axis=0)
    if softmax:
        options |= {"logits": rng.random() < 0.6, "temperature": rng.choice([1, 1, 1 + 1e-9, 0.3, 100])}
        options["bias"] = {0: rng.choice([0.5, 1e-50, -math.inf]), 1: rng.normal()}
    return lc.Policy(cases.matrix(values), **options), rng


def core(policy, rows, amounts):
    """Each row's position, or -1 where the policy refuses it."""
    chosen = lc.reference._decide._Batch(_lenient(policy), rows, amounts)
    fallback = -1 if policy.fallback is None else policy.costs.actions.index(policy.fallback)
    return np.where(chosen.bad, fallback, chosen.argmin())


def _lenient(policy):
    """The reference then marks bad rows, even if no action could be the fallback."""
    settings = copy.copy(policy._settings)
    settings.fallback, settings.check_fallen = 0, lambda *_: None
    return settings


def hard_rows(policy, rng, n=60, *, gap=0.0):
    """Votes, two decimals, rows bisected to within `gap` of each side of a boundary, and some bad ones."""
    k, amounts = len(policy._settings.labels), columns(rng, n)
    amounts = {name: amounts.get(name, rng.lognormal(0, 1, n)) for name in policy.amounts}
    with np.errstate(divide="ignore"):
        form = np.log if policy.logits else np.asarray
        low, high = (form(cases.flat(rng, n, k) ** 3) for _ in range(2))
        low, high = (one if policy.logits else one / one.sum(axis=1, keepdims=True) for one in (low, high))
        coarse = [form(cases.votes(rng, n, k)), form(cases.flat(rng, n, k).round(2))]
    start, way = core(policy, low, amounts), high - low
    for _ in range(40 if gap else 62):
        stays = (core(policy, middle := (low + high) / 2, amounts) == start)[:, np.newaxis]
        low, high = np.where(stays, middle, low), np.where(stays, high, middle)
    rows = np.vstack([low - gap * way, high + gap * way, *coarse, *coarse])
    amounts = {name: np.tile(column, 6) for name, column in amounts.items()}
    for column in [*rows.T, *amounts.values()]:
        bad = BAD[:-1] if column.base is not rows else BAD
        column[rng.integers(4 * n, 6 * n, len(bad))] = bad
    return rows, amounts


def both_ways(run, dialect, policy, columns, table, **options):
    """The actions by the query, and by the expression unless that is refused as too long.

    `run` takes a query on the table t, and that table as a dict of columns, in which None is NULL.
    """
    table = table | {"id": list(range(len(next(iter(table.values())))))}
    queries = [to_query(policy, columns, source="t", keep=["id"], dialect=dialect, **options)]
    try:
        queries.append(f"SELECT id, {to_sql(policy, columns, dialect=dialect, **options)} FROM t")
    except lc.LeastCostError as error:
        if "Use to_query" not in str(error):
            raise
    return [[action for _, action in sorted(rows)] for rows in run(queries, table)]


def check_sql(run, dialect, policy, rows, amounts):
    rows = np.where(np.abs(rows) < 1e-280, 0, rows) if dialect == "postgres" else rows
    names = [f"p {at}" for at in range(rows.shape[1])] if rows.ndim == 2 else ["p"]
    table = dict(zip(names, np.atleast_2d(rows.T).tolist(), strict=True)) | {
        name: column.tolist() for name, column in amounts.items()
    }
    expected = [(*policy.costs.actions, None)[at] for at in core(policy, rows, amounts)]
    for column in table.values():
        column[::2] = [None if value != value else value for value in column[::2]]
    # MySQL has no such values.
    kept = [
        dialect != "mysql" or all(one is None or math.isfinite(one) for one in row)
        for row in zip(*table.values(), strict=True)
    ]
    table = {name: list(itertools.compress(column, kept)) for name, column in table.items()}
    for found in both_ways(run, dialect, policy, names, table):
        assert found == list(itertools.compress(expected, kept))


def check_text_and_types(run, dialect):
    def check(policy, columns, table, expected, **options):
        assert {*map(tuple, both_ways(run, dialect, policy, columns, table, **options))} == {tuple(expected)}

    costs = cases.matrix(
        1 - np.eye(9) + np.eye(9) * [lc.Amount(AWKWARD[0]) / 9], actions=[*AWKWARD[:-1], "${env:HOME}"]
    )
    table = dict(zip(AWKWARD[1:], np.eye(8).tolist(), strict=True)) | {AWKWARD[0]: [0.0] * 8}
    check(lc.Policy(costs, classes=range(1, 9), ties="first"), AWKWARD[1:], table, costs.actions[1:])
    # Integers would divide without a remainder.
    for labels in ([False, True], [-2, 2**40], [0.1, -1e-300], ["it's", "no"]):
        policy = lc.Policy(cases.matrix([[0, lc.Amount("A") / lc.Amount("b")], [1, 0]], actions=labels))
        table = {"p": [0.5, 0.5, 0.5], "x": [3, 2, 1], "b": [2, 3, 0]}
        check(policy, "p", table, [labels[1], labels[0], None], amounts={"A": ("t", "x")})
    if dialect != "postgres":  # It stops the query.
        table = {"p": ["0.5", "0.01", "n/a", "", "50%", "0.5x"]}
        check(lc.Policy(lc.CostMatrix.binary(fp=1, fn=5)), "p", table, [1, 0, None, None, None, None])


def equal_in_a_rule(run, dialect, value, table, other):
    """For each row, whether a rule finds the SQL `value` equal to `other`; None for a bad row."""
    policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=5), allowed={1: lc.Amount("v") == other})
    query = to_query(policy, "p", source="t", keep=["n"], dialect=dialect)
    query = re.sub("FROM .t.", f"FROM (SELECT t.*, {value} AS v FROM t) typed", query, count=1)
    rows = range(len(table["x"]))
    found = run([query], table | {"n": list(rows), "p": [0.5] * len(rows)})[0]
    return [None if action is None else action == 1 for _, action in sorted(found)]


def check_decimals(run, dialect):
    rng = np.random.default_rng(0)
    texts = [f"{value:.{digits}f}" for digits in (2, 6, 18) for value in rng.lognormal(5, 4, 1000)]
    table = {"x": texts, "nearest": list(map(float, texts))}
    assert all(equal_in_a_rule(run, dialect, "CAST(x AS DECIMAL(38, 18))", table, lc.Amount("nearest")))


def large_policies():
    """The tutorial's, with a rule; and 77 classes of logits, with a table by team and with any."""
    rng, team = np.random.default_rng(0), np.arange(77) // 7
    by_team = np.vstack([np.where(team == team[:, None], 1, 4) * (1 - np.eye(77)), np.full(77, 0.6)])
    credit = lc.Policy(cases.CREDIT, classes=cases.CREDIT.classes, allowed={"approve": cases.LIMIT <= 3})
    return {
        "credit": credit.replace(temperature=1.3, bias={"paid": 1}, prices={"review": 16 * (10 + cases.AGE)}),
        "by team": lc.Policy(cases.matrix(by_team), logits=True, temperature=0.7),
        "any": lc.Policy(cases.matrix(cases.random_costs(rng, 77).round(2)), logits=True),
    }


def quoted(name):
    return '"{}"'.format(name.replace('"', '""'))


def on_sqlite(queries, table):
    with sqlite3.connect(":memory:") as database:
        database.execute(f"CREATE TABLE t ({', '.join(map(quoted, table))})")
        database.executemany(
            f"INSERT INTO t VALUES ({', '.join('?' * len(table))})", zip(*table.values(), strict=True)
        )
        found = [database.execute(query).fetchall() for query in queries]
    database.close()
    return found
