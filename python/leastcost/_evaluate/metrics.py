"""What decisions cost, in total and against a baseline."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from .. import _leastcost, _messages
from .._costs.matrix import CostMatrix
from .._errors import LeastCostError
from .._inputs.amounts import amounts_of_rows
from .._types import Doubles, Indices, Label, Named, Positions
from .outcomes import Outcomes

# Up to this many actions, totalling each is quicker than ruling some out.
_FEW_ACTIONS = 4


def exact_sum(terms: Iterable[float]) -> float:
    try:
        total = math.fsum(terms)
    except (OverflowError, ValueError):
        total = math.inf
    if not math.isfinite(total):
        raise LeastCostError(_messages.TOTAL_OVERFLOWS)
    return total


def per_row(total: float, weight: float) -> float:
    if weight == 0:
        raise _messages.no_weight()
    return total / exact_sum([weight])


def _totals(outcomes: Outcomes, *decisions: Positions | int | None) -> list[float]:
    return [exact_sum(parts) for parts in _leastcost.totals(outcomes, decisions).parts]


def _baselines(outcomes: Outcomes, baseline: ArrayLike | None) -> Iterable[Positions | int]:
    """Decisions, of which the cheapest is the baseline: by default, all that a rough total leaves in."""
    if baseline is not None:
        return [outcomes.baseline(baseline)]
    actions = len(outcomes.costs.actions)
    return range(actions) if actions <= _FEW_ACTIONS else _leastcost.contenders(outcomes)


def best_single_action(outcomes: Outcomes, among: list[int]) -> int:
    is_any = len(among) == len(outcomes.costs.actions)
    actions = _leastcost.contenders(outcomes) if is_any else among
    return actions[int(np.argmin(_totals(outcomes, *actions)))]


def costs_by_row(outcomes: Outcomes, decisions: Positions) -> Doubles:
    _leastcost.row_costs(outcomes, decisions, out := np.empty(outcomes.rows))
    return out


def costs_of(outcomes: Outcomes, rows: Indices | slice, actions: Positions, classes: Positions) -> Doubles:
    """What some rows would cost, with these actions and classes."""
    return outcomes.costs.row_costs(actions, classes, amounts_of_rows(outcomes.amounts, rows))


def row_costs(
    y_true: ArrayLike, y_pred: ArrayLike, costs: CostMatrix, *, amounts: Named | None = None
) -> Doubles:
    """What each row's action costs on its true class.

    Parameters
    ----------
    y_true : array of shape (n,)
        Each row's true class.
    y_pred : array of shape (n,), or a label
        Each row's action, or one action for all.
    costs : CostMatrix
    amounts : mapping or frame, optional
        For each amount in the costs, one number or an array of shape (n,).

    Returns
    -------
    array of shape (n,)

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.row_costs([0, 1, 1], [1, 0, 1], lc.CostMatrix.binary(fp=1, fn=5)).tolist()
    [1.0, 5.0, 0.0]
    """
    outcomes = Outcomes(y_true, costs, amounts, None)
    return outcomes.alignment.shaped(costs_by_row(outcomes, outcomes.decisions(y_pred)))


def total_cost(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    costs: CostMatrix,
    *,
    amounts: Named | None = None,
    sample_weight: ArrayLike | None = None,
    ignore: Label | None = None,
) -> float:
    """What the decisions cost: the sum over rows of weight times cost, added exactly and rounded once.

    Here and in the other metrics, the rows may also have several dimensions.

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
    float

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.total_cost([0, 1, 1], [1, 0, 1], lc.CostMatrix.binary(fp=1, fn=5))
    6.0
    """
    outcomes = Outcomes(y_true, costs, amounts, sample_weight, ignore=ignore)
    (total,) = _totals(outcomes, outcomes.decisions(y_pred))
    return total


def mean_cost(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    costs: CostMatrix,
    *,
    amounts: Named | None = None,
    sample_weight: ArrayLike | None = None,
    ignore: Label | None = None,
) -> float:
    """`total_cost` over the number of rows, or over the total weight.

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
    float

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.mean_cost([0, 1, 1], [1, 0, 1], lc.CostMatrix.binary(fp=1, fn=5))
    2.0
    """
    outcomes = Outcomes(y_true, costs, amounts, sample_weight, ignore=ignore)
    found = _leastcost.totals(outcomes, [outcomes.decisions(y_pred)])
    return per_row(exact_sum(*found.parts), found.weight)


def savings(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    costs: CostMatrix,
    *,
    baseline: ArrayLike | None = None,
    amounts: Named | None = None,
    sample_weight: ArrayLike | None = None,
    ignore: Label | None = None,
) -> float:
    """The share of a baseline's cost that the decisions save: `(base - cost) / |base|`.

    The default baseline is that of Correa Bahnsen, Aouada and Ottersten (2014).

    Parameters
    ----------
    y_true : array of shape (n,)
        Each row's true class.
    y_pred : array of shape (n,), or a label
        Each row's action, or one action for all.
    costs : CostMatrix
    baseline : label or array of shape (n,), optional
        An action, or other decisions. By default, the best action for all rows alike.
    amounts : mapping or frame, optional
        For each amount in the costs, one number or an array of shape (n,).
    sample_weight : array of shape (n,), optional
        How much each row counts.
    ignore : label, optional
        Rows with this `y_true`, such as padding, are left out.

    Returns
    -------
    float

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.savings([0, 0, 0, 0, 1], [0, 0, 0, 1, 1], lc.CostMatrix.binary(fp=1, fn=5))
    0.75
    """
    outcomes = Outcomes(y_true, costs, amounts, sample_weight, ignore=ignore)
    cost, *bases = _totals(outcomes, outcomes.decisions(y_pred), *_baselines(outcomes, baseline))
    if (base := min(bases)) == 0:
        raise LeastCostError(_messages.FREE_BASELINE)
    return (base - cost) / abs(base)


def cost_skill(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    costs: CostMatrix,
    *,
    baseline: ArrayLike | None = None,
    amounts: Named | None = None,
    sample_weight: ArrayLike | None = None,
    ignore: Label | None = None,
) -> float:
    """`(base - cost) / (base - perfect)`: 0 at the baseline, 1 when perfect, and unmoved by shifts of the
    costs.

    Parameters
    ----------
    y_true : array of shape (n,)
        Each row's true class.
    y_pred : array of shape (n,), or a label
        Each row's action, or one action for all.
    costs : CostMatrix
    baseline : label or array of shape (n,), optional
        An action, or other decisions. By default, the best action for all rows alike.
    amounts : mapping or frame, optional
        For each amount in the costs, one number or an array of shape (n,).
    sample_weight : array of shape (n,), optional
        How much each row counts.
    ignore : label, optional
        Rows with this `y_true`, such as padding, are left out.

    Returns
    -------
    float

    Examples
    --------
    >>> import leastcost as lc
    >>> lc.cost_skill([0, 0, 0, 0, 1], [0, 0, 0, 1, 1], lc.CostMatrix.binary(fp=11, fn=15, tp=10, tn=10))
    0.75
    """
    outcomes = Outcomes(y_true, costs, amounts, sample_weight, ignore=ignore)
    cost, perfect, *bases = _totals(
        outcomes, outcomes.decisions(y_pred), None, *_baselines(outcomes, baseline)
    )
    if (base := min(bases)) == perfect:
        raise LeastCostError(_messages.PERFECT_BASELINE)
    return (base - cost) / (base - perfect)
