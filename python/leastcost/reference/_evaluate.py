"""What decisions cost."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import _faults
from .._arrays import Doubles, open_probability
from .._labels import Label, encode_by_lookup
from .._matrix import CostMatrix
from .._outcomes import (
    check_comparable,
    comparison,
    curve_from_hull,
    exact_sum,
    per_row,
    positive_rows,
    sample_weights,
    savings_score,
    score_column,
    skill_score,
    warn_if_falling,
)
from .._results import BestThreshold, Comparison, CostCurve
from .._roles import positive_cell
from ._outcomes import CheckedOutcomes
from ._rows import TIED, checked_weights, finite_costs, refuse_first


def total_cost(
    y_true: Any, y_pred: Any, costs: CostMatrix, *, amounts: Any = None, sample_weight: Any = None
) -> float:
    """The twin of `leastcost.total_cost`."""
    rows = CheckedOutcomes(y_true, costs, amounts, sample_weight)
    return rows.total(rows.cost(rows.decisions(y_pred)))


def mean_cost(
    y_true: Any, y_pred: Any, costs: CostMatrix, *, amounts: Any = None, sample_weight: Any = None
) -> float:
    """The twin of `leastcost.mean_cost`."""
    rows = CheckedOutcomes(y_true, costs, amounts, sample_weight)
    return per_row(rows.total(rows.cost(rows.decisions(y_pred))), rows.total_weight())


def _base(rows: CheckedOutcomes, baseline: Any) -> float:
    candidates = range(len(rows.costs.actions)) if baseline is None else rows.baselines(baseline)
    return min(rows.total(rows.cost(decisions)) for decisions in candidates)


def savings(
    y_true: Any,
    y_pred: Any,
    costs: CostMatrix,
    *,
    baseline: Any = None,
    amounts: Any = None,
    sample_weight: Any = None,
) -> float:
    """The twin of `leastcost.savings`."""
    rows = CheckedOutcomes(y_true, costs, amounts, sample_weight)
    cost = rows.total(rows.cost(rows.decisions(y_pred)))
    return savings_score(_base(rows, baseline), cost)


def cost_skill(
    y_true: Any,
    y_pred: Any,
    costs: CostMatrix,
    *,
    baseline: Any = None,
    amounts: Any = None,
    sample_weight: Any = None,
) -> float:
    """The twin of `leastcost.cost_skill`."""
    rows = CheckedOutcomes(y_true, costs, amounts, sample_weight)
    cost = rows.total(rows.cost(rows.decisions(y_pred)))
    perfect = rows.total(np.min([rows.cost(action) for action in range(len(costs.actions))], axis=0))
    return skill_score(_base(rows, baseline), cost, perfect)


def _checked_scores(scores: Any, rows: int) -> Doubles:
    values = score_column(scores, rows).astype(np.float64) + 0.0
    refuse_first([(~np.isfinite(values), lambda row: _faults.score(row, float(values[row])))])
    return values


def _ranking_z(worth: Doubles, others: Doubles) -> float:
    """The Mann-Whitney statistic of two sorted sets of scores, in standard errors above chance."""
    above, below = (
        np.searchsorted(others, worth, "left"),
        len(others) - np.searchsorted(others, worth, "right"),
    )
    spread = math.sqrt(len(worth) * len(others) * (len(worth) + len(others) + 1) / 3)
    return int(above.sum() - below.sum()) / max(spread, 1.0)


def best_threshold(
    y_true: Any, scores: Any, costs: CostMatrix, *, amounts: Any = None, sample_weight: Any = None
) -> BestThreshold:
    """The twin of `leastcost.best_threshold`."""
    rows = CheckedOutcomes(y_true, costs, amounts, sample_weight)
    _, action = positive_cell(costs, "a threshold")
    values = _checked_scores(scores, rows.rows)
    order = np.argsort(values, kind="stable")
    with np.errstate(all="ignore"):
        saving = finite_costs(rows.weight * (rows.cost(1 - action) - rows.cost(action)))[order]
    missed_below = np.append(0.0, np.cumsum(np.maximum(saving, 0)))
    wasted_above = np.append(np.cumsum(np.maximum(-saving, 0)[::-1])[::-1], 0.0)
    thresholds, places = np.unique(np.append(values[order], np.inf), return_index=True)
    regrets = (missed_below + wasted_above)[places]
    threshold = float(thresholds[np.argmax(regrets <= regrets.min() * TIED)])
    warn_if_falling(_ranking_z(values[order][saving > 0], values[order][saving < 0]), costs)
    total = rows.total(rows.cost(np.where(values >= threshold, action, 1 - action)))
    return BestThreshold(threshold, per_row(total, rows.total_weight()))


def cost_curve(y_true: Any, scores: Any, *, positive: Label, sample_weight: Any = None) -> CostCurve:
    """The twin of `leastcost.cost_curve`."""
    is_positive = positive_rows(encode_by_lookup, y_true, positive)
    given = sample_weights(sample_weight, len(is_positive))
    weights = np.ones(len(is_positive)) if given is None else checked_weights(given)
    values = _checked_scores(scores, len(is_positive))
    order = np.argsort(values, kind="stable")[::-1]
    values, weights, is_positive = values[order], weights[order] / (weights.max() or 1.0), is_positive[order]
    run_ends = np.append(values[1:] != values[:-1], True)
    roc = np.stack([values, np.cumsum(weights * (1 - is_positive)), np.cumsum(weights * is_positive)], axis=1)
    hull = [(math.inf, 0.0, 0.0)]
    for threshold, x, y in roc[run_ends].tolist():
        while len(hull) >= 2:
            (_, x0, y0), (_, x1, y1) = hull[-2:]
            if (y1 - y0) * (x - x1) > (y - y1) * (x1 - x0):
                break
            hull.pop()
        hull.append((threshold, x, y))
    return curve_from_hull(hull)


def compare(
    y_true: Any,
    pred_a: Any,
    pred_b: Any,
    costs: CostMatrix,
    *,
    confidence: float = 0.95,
    amounts: Any = None,
    sample_weight: Any = None,
) -> Comparison:
    """The twin of `leastcost.compare`."""
    confidence = open_probability(confidence, "confidence")
    rows = CheckedOutcomes(y_true, costs, amounts, sample_weight)
    difference = rows.cost(rows.decisions(pred_a, "pred_a")) - rows.cost(rows.decisions(pred_b, "pred_b"))
    check_comparable(rows)
    mean = per_row(rows.total(difference), rows.total_weight())
    deviation = rows.weight / rows.total_weight() * (difference - mean)
    # Squares are taken relative to the mean size, so that they cannot overflow.
    size = exact_sum(np.abs(deviation))
    squares = exact_sum(np.square(deviation / size)) if size else 0.0
    return comparison(mean, size * math.sqrt(squares * rows.rows / (rows.rows - 1)), confidence)
