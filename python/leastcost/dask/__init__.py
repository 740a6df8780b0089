"""Decisions, totals and rejection samples on Dask arrays and frames.

Results are lazy, and equal those of the single call under any partitioning. Arguments are matched by
position. A bad row is reported by its place in the whole, though not always the first of several.
"""

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import ArrayLike

from .. import _leastcost, _messages
from .._costs.matrix import CostMatrix, table_of
from .._costs.table import Table
from .._decide.policy import Policy, check_policy
from .._errors import LeastCostError
from .._evaluate.metrics import exact_sum
from .._evaluate.outcomes import Outcomes
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_source
from .._inputs.arrays import float_column
from .._inputs.labels import label_array
from .._inputs.posteriors import named_column, named_floats
from .._inputs.seeds import seed_of
from .._training.resample import Draw, Method
from .._training.resample import resample as resample_part
from .._types import Label, Named, Scores, Seed
from ._partitions import (
    Lazy,
    Partitions,
    delayed,
    for_every_part,
    indexed,
    is_frame,
    is_lazy,
    is_lazy_number,
    placed,
    shares_graph,
)

__all__ = ["decide", "resample", "total_cost"]

_from_delayed: Callable[..., da.Array] = da.from_delayed
_concatenate: Callable[..., da.Array] = da.concatenate


def _columns(costs: Table | Policy, amounts: Any) -> dict[str, Any]:
    sources = zip(costs.amounts, amount_source(costs.amounts, amounts), strict=True)
    return {name: values.compute() if is_lazy_number(values) else values for name, values in sources}


def _is_column(values: Any) -> bool:
    return hasattr(values, "__len__") and getattr(values, "ndim", 1) > 0 and not isinstance(values, str)


def _cut(values: Any, what: str, like: Partitions) -> list[Any]:
    """One piece for each part of `like`; a single number, or None, serves them all."""
    if not _is_column(values):
        return [values] * len(like.parts)
    return Partitions(values, what).cut_like(like)


def _cut_by_name(columns: Mapping[Any, Any], what: str, like: Partitions) -> list[dict[str, Any]]:
    cut = {name: _cut(values, f"{what} {name!r}", like) for name, values in columns.items()}
    return [{name: parts[at] for name, parts in cut.items()} for at in range(len(like.parts))]


def decide(policy: Policy, posteriors: Scores, *, amounts: Named | None = None) -> Lazy:
    """`Policy.decide`, part by part.

    Parameters
    ----------
    policy : Policy
    posteriors : Dask array or frame of shape (n, k), or (n,)
    amounts : mapping or frame, optional
        For each amount in the costs, one number or an array of shape (n,).

    Returns
    -------
    Dask array or Series of shape (n,)
        For a frame, a Series that can be assigned to it.

    Examples
    --------
    >>> import leastcost as lc
    >>> import dask.array as da
    >>> import leastcost.dask
    >>> policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=9))
    >>> lc.dask.decide(policy, da.from_array([0.05, 0.2], chunks=1)).compute().tolist()
    [0, 1]
    """
    check_policy(policy)
    columns, dtype = _columns(policy, amounts), label_array(policy.costs.actions).dtype
    key = None
    if isinstance(posteriors, Mapping) and len(posteriors) == 1:
        posteriors, key = named_column(posteriors)
    decide_part = functools.partial(_decide_part, policy, key)
    if is_frame(posteriors):
        return _decide_frame(decide_part, dtype, posteriors, columns)  # type: ignore[no-any-return]
    if isinstance(posteriors, Mapping) and any(map(is_lazy, posteriors.values())):
        rows = Partitions(next(filter(is_lazy, posteriors.values())), "posteriors")
        parts = _cut_by_name(posteriors, "the column", rows)
    else:
        rows = Partitions(posteriors, "posteriors", lambda values: len(named_floats(values)[0]))
        parts = rows.parts
    pieces = zip(rows.starts, rows.lengths, parts, _cut_by_name(columns, "the amount", rows), strict=True)
    return _concatenate(
        [
            _from_delayed(
                delayed(placed)(start, decide_part, start, sum(rows.lengths), part, own), (length,), dtype
            )
            for start, length, part, own in pieces
        ]
    )


def _decide_part(policy: Policy, key: str | None, start: int, total: int, part: Any, amounts: Any) -> Any:
    posteriors = part if key is None else {key: part}
    return policy._labelled(policy._positions(posteriors, amounts, Alignment(start=start, total=total)))


def _decide_frame(decide_part: Any, dtype: Any, posteriors: Any, columns: dict[str, Any]) -> Any:
    """The result stays in the frame's graph. Dask would align any other by its index, which may repeat."""
    rows = functools.cache(lambda: Partitions(posteriors, "posteriors"))
    beside, whole = {}, {}
    for name, values in columns.items():
        if not _is_column(values):
            whole[name] = values
            continue
        (own := Partitions(values, f"the amount {name!r}")).check_length(rows())
        if shares_graph(values, posteriors) and own.lengths == rows().lengths:
            beside[name] = values
        else:
            whole[name] = for_every_part(delayed(_joined)(own.parts, name))
    ends = posteriors.map_partitions(_ones, meta=("ones", "int64")).cumsum()
    return posteriors.map_partitions(
        _decide_partition,
        ends,
        *beside.values(),
        *whole.values(),
        decide_part=decide_part,
        beside=list(beside),
        whole=list(whole),
        total=sum(rows().lengths) if any(map(_is_column, columns.values())) else 0,
        meta=_series(np.zeros(1, dtype)).iloc[:0].set_axis(posteriors._meta.index),
    )


def _joined(parts: list[Any], name: str) -> Any:
    return indexed(np.concatenate([float_column(part, f"the amount {name!r}") for part in parts]), parts)


def _series(values: Any, index: Any = None) -> Any:
    import pandas as pd

    return pd.Series(values, index=index, name="decision")


def _ones(part: Any) -> Any:
    return _series(np.ones(len(part), np.int64), part.index).rename("ones")


def _decide_partition(
    part: Any, ends: Any, *columns: Any, decide_part: Any, beside: list[str], whole: list[str], total: int
) -> Any:
    start = int(ends.iloc[0]) - 1 if len(ends) else 0
    amounts = dict(zip(beside + whole, columns, strict=True))
    for name in whole:
        if np.ndim(amounts[name]):
            amounts[name] = getattr(amounts[name], "iloc", amounts[name])[start : start + len(part)]
    return _series(placed(start, decide_part, start, total, part, amounts), part.index)


def total_cost(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    costs: CostMatrix,
    *,
    amounts: Named | None = None,
    sample_weight: ArrayLike | None = None,
    ignore: Label | None = None,
) -> da.Array:
    """`leastcost.total_cost` on Dask arrays or Series, to the last bit.

    Parameters
    ----------
    y_true : array of shape (n,)
        Each row's true class.
    y_pred : array of shape (n,), or a label
        Each row's action, or one action for all.
    costs : CostMatrix
    amounts : mapping or frame, optional
        For each amount in the costs, one number or an array of shape (n,).
    sample_weight : array of shape (n,), optional
        How much each row counts.
    ignore : label, optional
        Rows with this `y_true`, such as padding, are left out.

    Returns
    -------
    Dask array with no dimensions

    Examples
    --------
    >>> import leastcost as lc
    >>> import dask.array as da
    >>> import leastcost.dask
    >>> y = da.from_array([0, 1, 1], chunks=2)
    >>> float(lc.dask.total_cost(y, 0, lc.CostMatrix.binary(fp=1, fn=5)).compute())
    10.0
    """
    columns, rows = _columns(table_of(costs), amounts), Partitions(y_true, "y_true")
    others = (
        _cut(y_pred, "y_pred", rows),
        _cut_by_name(columns, "the amount", rows),
        _cut(sample_weight, "sample_weight", rows),
    )
    parts = [
        delayed(placed)(start, _unrounded_total, costs, ignore, start, sum(rows.lengths), *pieces)
        for start, *pieces in zip(rows.starts, rows.parts, *others, strict=True)
    ]
    return _from_delayed(delayed(_rounded_total)(parts), (), np.float64)


def _unrounded_total(
    costs: CostMatrix,
    ignore: Label | None,
    start: int,
    total: int,
    y_true: Any,
    y_pred: Any,
    amounts: Any,
    weights: Any,
) -> list[float]:
    outcomes = Outcomes(
        y_true, costs, amounts, weights, ignore=ignore, rows=Alignment(start=start, total=total)
    )
    (parts,) = _leastcost.totals(outcomes, [outcomes.decisions(y_pred)]).parts
    return parts


def _rounded_total(parts: list[list[float]]) -> np.float64:
    return np.float64(exact_sum(itertools.chain.from_iterable(parts)))


def resample(
    weights: ArrayLike,
    *,
    method: Method = "rejection",
    size: int | None = None,
    rng: Seed = None,
    max_weight: float | None = None,
    start: int = 0,
) -> da.Array:
    """`leastcost.resample` by rejection, with the same rows for the same seed.

    Parameters
    ----------
    weights : Dask array or Series of shape (n,)
    method, size
        Only rejection works in parts, and it takes no size.
    rng : int or generator, optional
        What `numpy.random.default_rng` takes. An integer gives the same rows on any machine.
    max_weight : float, optional
        The largest weight. Without it, a first pass finds it.
    start : int
        The number of the first row.

    Returns
    -------
    Dask array of row numbers

    Examples
    --------
    >>> import leastcost as lc
    >>> import dask.array as da
    >>> import leastcost.dask
    >>> lc.dask.resample(da.from_array([2, 0, 2], chunks=2), rng=0).compute().tolist()
    [0, 2]
    """
    if method != "rejection":
        raise LeastCostError(
            f"method={method!r} needs all the weights in one place. Use 'rejection', "
            "or leastcost.resample(weights.compute())."
        )
    rows, seed = Partitions(weights, "weights"), seed_of(rng)
    draw = Draw(method, size, max_weight, start, sum(rows.lengths))
    max_weight, start = draw.max_weight, draw.start
    pieces = list(zip(rows.starts, rows.parts, strict=True))
    if max_weight is None:
        max_weight = delayed(max)(
            [delayed(placed)(first, _largest, part) for first, part in pieces]
        ).compute()
        if max_weight == 0:
            raise _messages.no_weight()
    parts = [
        delayed(placed)(first, resample_part, part, rng=seed, max_weight=max_weight, start=start + first)
        for first, part in pieces
    ]
    return _concatenate([_from_delayed(part, (np.nan,), np.intp) for part in parts])


def _largest(weights: Any) -> float:
    column = float_column(weights, "weights")
    if (bad := np.flatnonzero(~np.isfinite(column) | (column < 0))).size:
        raise _messages.weight(int(bad[0]), float(column[bad[0]]))
    return float(column.max(initial=0))
