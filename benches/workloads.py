"""Decisions and totals, each with the line that a user would write instead. Answers are checked first."""

import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import cases
import leastcost as lc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from leastcost import reference
from race import OURS

Calls = dict[str, Callable[[], Any]]
CALLS = 20_000


def check(rows: Any, costs: lc.CostMatrix, found: Any, expected: Any, amounts: Any = None) -> None:
    """Exactly the reference's on the first rows, and of least `expected` cost on all."""
    head = 2_000_000 // (len(costs.actions) * len(costs.classes)) + 20
    amounts = amounts and {name: column[:head] for name, column in amounts.items()}
    if len(costs.classes) < 200 or not amounts:
        np.testing.assert_array_equal(found[:head], reference.decide(rows[:head], costs, amounts=amounts))
    np.testing.assert_allclose(expected[np.arange(len(rows)), found], expected.min(axis=1), rtol=1e-11)


def deciding(rows: Any, values: Any, hold: Callable[[Any], Any] = np.asarray) -> Calls:
    """The product is in float32, or in float64 if the rows are."""
    costs, held = cases.matrix(values), hold(rows)
    policy, working = lc.Policy(costs), np.promote_types(rows.dtype, np.float32)
    check(rows, costs, policy.argmin(held), rows.astype("f8") @ values.T)
    table = values.astype(working)
    return {
        OURS: lambda: policy.argmin(held),
        "numpy": lambda: (np.asarray(held, working) @ table.T).argmin(1),
    }


def from_logits(z: Any, values: Any) -> Calls:
    policy, table = lc.Policy(costs := cases.matrix(values), logits=True), values.astype(z.dtype)
    head = 2_000_000 // values.size + 20
    np.testing.assert_array_equal(policy.argmin(z)[:head], reference.decide(z[:head], costs, logits=True))
    return {
        OURS: lambda: policy.argmin(z),
        "numpy": lambda: (np.exp(z - z.max(axis=1, keepdims=True)) @ table.T).argmin(1),
    }


def repeated(statement: str, calls: int = CALLS, **names: Any) -> Callable[[], Any]:
    """The statement in a bare loop, since a lambda around it would cost as much as the call."""
    return partial(timeit.Timer(statement, globals=names).timeit, calls)


def one_row(k: int, dtype: str, *, listed: bool = False) -> Calls:
    rng = np.random.default_rng(k)
    costs, p = cases.matrix(cases.random_costs(rng, k)), cases.flat(rng, 1, k)[0].astype(dtype)
    names = {
        "policy": lc.Policy(costs),
        "C": costs.values.astype(dtype),
        "p": p.tolist() if listed else p,
        "np": np,
    }
    assert names["policy"].decide_one(names["p"]) == (names["C"] @ p).argmin()
    return {
        OURS: repeated("policy.decide_one(p)", **names),
        "numpy": repeated(f"(C @ {'np.array(p)' if listed else 'p'}).argmin()", **names),
    }


def few_logits(rows: int, k: int = 77) -> Calls:
    rng = np.random.default_rng(rows)
    calls = from_logits(np.log(cases.long_tailed(rng, rows, k)).astype("f4"), cases.random_costs(rng, k))
    return {runner: repeated("call()", CALLS // 10, call=call) for runner, call in calls.items()}


def tagging(rows: int, labels: int = 48, *, into: str | None = None) -> Calls:
    """Several labels for each row, by the manual's recipe."""
    rng = np.random.default_rng(0)
    z, (fp, fn) = rng.normal(-2, 3, (rows, labels)).astype("f4"), rng.uniform(1, 20, (2, labels))
    policy = lc.Policy(lc.CostMatrix.binary(fp=lc.Amount("fp"), fn=lc.Amount("fn")), logits=True)
    options = {"axis": -1, "amounts": {"fp": fp[None], "fn": fn[None]}}
    calls = {
        OURS: lambda: policy.argmin(z[..., None], out=into and np.empty(z.shape, into), **options),
        "numpy": lambda: z >= np.log(fp / fn),
    }
    np.testing.assert_array_equal(calls[OURS](), calls["numpy"]())
    return calls


def expecting(rows: Any, values: Any) -> Calls:
    policy = lc.Policy(cases.matrix(values))
    np.testing.assert_allclose(policy.expected_costs(rows), rows @ values.T, rtol=1e-12)
    return {OURS: lambda: policy.expected_costs(rows), "numpy": lambda: rows @ values.T}


def reviewing(rows: Any, values: Any) -> Calls:
    """One more action, whose cost is an amount. It wins about half of the rows."""
    costs = cases.matrix([*values.tolist(), [lc.Amount("fee")] * values.shape[1]])
    expected = rows.astype("f8") @ values.T
    fee = expected.min(axis=1).mean() * np.random.default_rng(0).lognormal(0, 1, len(rows))
    policy, amounts = lc.Policy(costs), {"fee": fee}
    every = np.column_stack([expected, fee * rows.sum(axis=1, dtype="f8")])
    check(rows, costs, policy.argmin(rows, amounts=amounts), every, amounts)
    table = values.astype(np.promote_types(rows.dtype, np.float32))

    def plain() -> Any:
        expected = rows.astype(table.dtype, copy=False) @ table.T
        best = expected.argmin(1)
        return np.where(fee < expected[np.arange(len(best)), best], len(table), best)

    return {OURS: lambda: policy.argmin(rows, amounts=amounts), "numpy": plain}


def scaling(rows: Any, values: Any) -> Calls:
    """Each cell is a constant plus a multiple of one amount."""
    size, fixed = np.random.default_rng(0).lognormal(0, 1, len(rows)), values[::-1] / 10
    amount = lc.Amount("size")
    costs = cases.matrix([[a + b * amount for a, b in row] for row in np.dstack([fixed, values]).tolist()])
    policy, amounts = lc.Policy(costs), {"size": size}
    check(
        rows,
        costs,
        policy.argmin(rows, amounts=amounts),
        rows @ fixed.T + size[:, None] * (rows @ values.T),
        amounts,
    )
    working = np.promote_types(rows.dtype, np.float32)
    fixed, values, column = (part.astype(working) for part in (fixed, values, size[:, None]))
    return {
        OURS: lambda: policy.argmin(rows, amounts=amounts),
        "numpy": lambda: (
            (wide := rows.astype(working, copy=False)) @ fixed.T + column * (wide @ values.T)
        ).argmin(1),
    }


def lending(n: int) -> Calls:
    """Approve, review or decline, on 1-D posteriors."""
    rng, x = np.random.default_rng(0), lc.Amount("loan")
    p, loan = rng.beta(1, 6, n), rng.lognormal(7, 1, n)
    costs = cases.matrix([[0, 0.8 * x], [15, 15 + 0.1 * x], [0.1 * x, 0]])
    policy, amounts = lc.Policy(costs), {"loan": loan}

    def expected() -> Any:
        return np.stack([0.8 * loan * p, 15 + 0.1 * loan * p, 0.1 * loan * (1 - p)], axis=1)

    check(p, costs, policy.argmin(p, amounts=amounts), expected(), amounts)
    return {OURS: lambda: policy.argmin(p, amounts=amounts), "numpy": lambda: expected().argmin(1)}


FRAMES: dict[str, Callable[[Any], Any]] = {
    "Fortran order": np.asfortranarray,
    "strided": lambda rows: np.repeat(rows, 2, axis=0)[::2],
    "pandas": pd.DataFrame,
    "pandas nullable": lambda rows: pd.DataFrame(rows).astype("Float64"),
    "pandas Arrow": lambda rows: pd.DataFrame(rows).astype("float64[pyarrow]"),
    "Polars": lambda rows: pl.DataFrame(rows, [str(at) for at in range(rows.shape[1])], orient="row"),
    "pyarrow": lambda rows: pa.table({str(at): column for at, column in enumerate(rows.T)}),
}


def _by_comparing(column: Any) -> Any:
    return np.asarray(column == "bad").view(np.uint8)


# How to hold an array of "good" and "bad", and how a user would number it.
LABELS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "pandas categorical": (lambda y: pd.Series(pd.Categorical(y, ["good", "bad"])), lambda y: y.cat.codes),
    "pandas strings": (lambda y: pd.Series(y, dtype="str"), _by_comparing),
    "pandas objects": (lambda y: pd.Series(pd.Categorical(y)).astype(object), _by_comparing),
    "Polars strings": (pl.Series, _by_comparing),
    "Polars categorical": (lambda y: pl.Series(y).cast(pl.Categorical), _by_comparing),
    "Polars enum": (
        lambda y: pl.Series(y).cast(pl.Enum(["good", "bad"])),
        lambda y: y.to_physical().to_numpy(),
    ),
    "NumPy strings": (np.asarray, _by_comparing),
    "integers": (lambda y: (y == "bad").astype(np.intp), np.asarray),
    "pandas nullable integers": (lambda y: pd.Series(y == "bad").astype("Int64"), np.asarray),
    "pandas Arrow integers": (lambda y: pd.Series(y == "bad").astype("int64[pyarrow]"), np.asarray),
}


def totalling(n: int, container: str) -> Calls:
    (hold, number), rng = LABELS[container], np.random.default_rng(0)
    y, predicted = (hold(np.where(rng.random(n) < 0.3, "bad", "good")) for _ in range(2))
    values = np.array([[0.0, 5], [1, 0]])
    costs = cases.matrix(values, classes=[0, 1] if "integers" in container else ["good", "bad"])
    calls = {
        OURS: lambda: lc.total_cost(y, predicted, costs),
        "numpy": lambda: values[number(predicted), number(y)].sum(),
    }
    assert calls[OURS]() == calls["numpy"]()
    return calls
