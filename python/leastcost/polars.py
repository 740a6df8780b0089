"""Decisions inside Polars queries, eager, lazy or streaming."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ._decide.policy import Policy, check_policy
from ._errors import LeastCostError, RowError
from ._inputs.alignment import Alignment
from ._inputs.arrays import float_column
from ._inputs.labels import label_array
from ._types import Label

__all__ = ["decide"]


def decide(
    policy: Policy, columns: str | pl.Expr | Sequence[str | pl.Expr] | Mapping[Label, str | pl.Expr]
) -> pl.Expr:
    """An expression with each row's cheapest action. Amounts are read from the columns of their names.

    Parameters
    ----------
    policy : Policy
    columns : name, expression, a list of k, or a mapping of class to one
        The posteriors, by class or in the order of the policy's `classes=`; the positive class's column
        alone, as `{class: column}` where its name does not say so; or one column of structs, arrays or lists.

    Returns
    -------
    polars.Expr
        Named "decision". If the actions mix text and numbers, it is text.

    Examples
    --------
    >>> import leastcost as lc
    >>> import polars as pl
    >>> import leastcost.polars
    >>> policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss")))
    >>> loans = pl.DataFrame({"p": [0.1, 0.1], "loss": [5, 50]})
    >>> loans.select(lc.polars.decide(policy, "p"))["decision"].to_list()
    [0, 1]
    """
    check_policy(policy)
    columns = [columns] if isinstance(columns, str | pl.Expr) else columns
    listing, name = policy._settings.listed_columns(columns, _name)
    given = list(map(_expression, listing))
    if len(given) == len(policy._settings.labels) and not policy._settings.order_known:
        policy = policy.replace(classes=policy._settings.labels)
    labels = label_array(policy.costs.actions)
    actions = pl.Series("decision", labels.astype(str) if labels.dtype == object else labels)
    inputs = [*given, *map(pl.col, policy.amounts)]
    chosen = pl.map_batches(
        inputs, partial(_argmin, policy, name), return_dtype=pl.UInt16, is_elementwise=True
    )
    # Polars takes a Python function never to fail, so it would run this one on rows that a join or a filter
    # removes, and on Parquet statistics. A strict, narrowing cast marks the expression as one that can.
    guarded = chosen.cast(pl.Int16, strict=True)
    labelled = guarded.map_batches(partial(_label, actions), return_dtype=actions.dtype, is_elementwise=True)
    return labelled.alias("decision")


def _expression(column: str | pl.Expr) -> pl.Expr:
    expression = pl.col(column) if isinstance(column, str) else column
    if expression.meta.has_multiple_outputs():
        raise LeastCostError(
            "an expression stands for several columns; list them one by one, in the policy's order."
        )
    return expression


def _name(column: str | pl.Expr) -> str:
    """Polars names arithmetic after its first operand, which says nothing of the result."""
    meta = _expression(column).meta
    return meta.output_name() if meta.is_column_selection(allow_aliasing=True) else ""


def _label(actions: pl.Series, chosen: pl.Series) -> pl.Series:
    return actions.gather(chosen)


def _argmin(policy: Policy, name: str | None, inputs: Sequence[pl.Series]) -> pl.Series:
    # A literal comes with length 1. Only now is it known whether a lone column holds whole rows.
    length = next((len(column) for column in inputs if len(column) != 1), 1)
    columns = [(one if len(one) == length else one.new_from_index(0, length)).alias("") for one in inputs]
    count = len(columns) - len(policy.amounts)
    posteriors: Any = columns[0].alias(name or "")
    if count > 1 or (len(policy._settings.labels) == 1 and not posteriors.dtype.is_nested()):
        posteriors = np.stack([float_column(column, "posteriors") for column in columns[:count]]).T
    amounts = dict(zip(policy.amounts, columns[count:], strict=True))
    try:
        return pl.Series(
            policy._positions(posteriors, amounts, Alignment(start=0), out=np.empty(length, np.uint16))
        )
    except RowError as error:
        for column in inputs:
            if column[error.row % len(column)] is None:
                raise LeastCostError(
                    f"the column {column.name!r} has nulls. Use fill_null or drop_nulls first, or give the "
                    "policy a fallback."
                ) from None
        # Polars does not say where a batch starts, so the values identify the row.
        raise type(error)(f"{error} (Rows count from the start of a Polars batch.)", error.row) from None
