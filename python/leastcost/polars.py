"""Decisions inside Polars queries, eager, lazy or streaming."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from ._costs.roles import positive_class
from ._decide.policy import Policy
from ._errors import LeastCostError, RowError
from ._inputs.labels import label_array
from ._inputs.posteriors import column_order

__all__ = ["decide"]


def decide(policy: Policy, columns: str | pl.Expr | Sequence[str | pl.Expr]) -> pl.Expr:
    """An expression, named "decision", with each row's cheapest action.

    `columns` are the posteriors in the policy's column order, or the positive class's column alone.
    Amounts are read from the columns that bear their names. If the actions mix text and numbers,
    the result is text.

    >>> import leastcost as lc
    >>> policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss")))
    >>> loans = pl.DataFrame({"p": [0.1, 0.1], "loss": [5, 50]})
    >>> loans.select(decide(policy, "p"))["decision"].to_list()
    [0, 1]
    """
    if not isinstance(policy, Policy):
        raise TypeError(f"policy must be a Policy, not {type(policy).__name__}; pass Policy(costs).")
    listing = [columns] if isinstance(columns, str | pl.Expr) else columns
    given = [pl.col(column) if isinstance(column, str) else column for column in listing]
    if any(column.meta.has_multiple_outputs() for column in given):
        raise LeastCostError(
            "an expression stands for several columns; list them one by one, in the policy's order."
        )
    names = [column.meta.output_name() if column.meta.is_column() else "" for column in given]
    costs, expected = policy._settings.table, policy._settings.labels
    if len(given) == 1 < len(expected):
        expected = (costs.classes[positive_class(costs, "a single column")],)
    column_order(names, expected, declared=policy.classes is not None, by_position=True, others=costs.classes)
    if len(expected) > 1 and not policy._settings.order_known:
        policy = Policy(policy.costs, classes=expected, ties=policy.ties, tolerance=policy.tolerance)
    labels = label_array(policy.costs.actions)
    actions = pl.Series("decision", labels.astype(str) if labels.dtype == object else labels)
    inputs = [*given, *map(pl.col, policy.costs.amounts)]
    batch = partial(_decide_batch, policy, actions)
    return pl.map_batches(inputs, batch, return_dtype=actions.dtype, is_elementwise=True).alias("decision")


def _decide_batch(policy: Policy, actions: pl.Series, inputs: Sequence[pl.Series]) -> pl.Series:
    for column in inputs:
        if column.has_nulls():
            raise LeastCostError(
                f"the column {column.name!r} has nulls. Use fill_null or drop_nulls first. "
                "To filter on the decision after that, add it with with_columns, "
                "since Polars merges adjacent filters."
            )
    arrays = np.broadcast_arrays(*(column.to_numpy() for column in inputs))
    count = len(arrays) - len(policy.costs.amounts)
    posteriors = arrays[0] if count == 1 and len(policy._settings.labels) > 1 else np.stack(arrays[:count]).T
    try:
        chosen = policy.argmin(
            posteriors, amounts=dict(zip(policy.costs.amounts, arrays[count:], strict=True))
        )
    except RowError as error:
        # Polars does not say where a batch starts, so the values identify the row.
        raise type(error)(f"{error} (Rows count from the start of a Polars batch.)", error.row) from None
    return actions.gather(chosen)
