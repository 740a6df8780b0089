"""Pictures of costs and decisions. Each function draws on `ax`, or on a new figure, and returns the axes."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from . import _leastcost
from ._costs.matrix import CostMatrix, matrix_of, table_of
from ._costs.roles import positive_cell, positive_class, right_actions
from ._costs.table import Table
from ._decide.policy import Policy, policy_of
from ._decide.settings import Columns, Settings, settings_of
from ._errors import LeastCostError
from ._evaluate.curves import best_threshold, cost_curve
from ._evaluate.decided import Decided
from ._evaluate.metrics import costs_by_row
from ._evaluate.outcomes import Outcomes
from ._evaluate.sensitivity import sensitivity
from ._inputs.alignment import Alignment
from ._inputs.amounts import amount_values
from ._inputs.arrays import double_column
from ._inputs.containers import column_names, columns_of
from ._inputs.labels import position
from ._options import whole_number
from ._types import Doubles, Label, Named, Scores

__all__ = [
    "cost_by_threshold",
    "cost_curves",
    "decision_regions",
    "profit_curve",
    "regret_by_cost",
    "reliability",
]

# Labels are the user's text: "$5 to $10" is not mathematics.
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
_TRIANGLE = np.array([[0.0, 0.0], [1.0, 0.0], [0.5, np.sqrt(0.75)]])


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def _legend(ax: Axes, entries: Sequence[tuple[Artist, object]], **options: Any) -> None:
    # The texts are set afterwards, because matplotlib drops labels that start with an underscore.
    legend = ax.legend([artist for artist, _ in entries], ["label"] * len(entries), **options)
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=str(label), **_PLAIN)


def cost_by_threshold(
    y_true: ArrayLike,
    scores: Scores,
    costs: CostMatrix,
    *,
    amounts: Named | None = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The mean cost of every threshold, with the best one marked.

    Elkan's p* is marked too, if the scores are probabilities and the costs have no amounts.

    Parameters
    ----------
    y_true : array of shape (n,)
        Each row's true class.
    scores : array of shape (n,)
        Any scores that rise with the positive class.
    costs : CostMatrix
    amounts : mapping or frame, optional
        For each amount in the costs, one number or an array of shape (n,).
    sample_weight : array of shape (n,), optional
        How much each row counts.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import leastcost as lc
    >>> from leastcost import plot
    >>> y, risk = [0, 0, 1, 0, 1, 1], [0.05, 0.1, 0.2, 0.4, 0.7, 0.9]
    >>> ax = plot.cost_by_threshold(y, risk, lc.CostMatrix.binary(fp=1, fn=5))
    """
    best = best_threshold(y_true, scores, costs, amounts=amounts, sample_weight=sample_weight)
    outcomes = Outcomes(y_true, costs, amounts, sample_weight)
    column = outcomes.scores(scores)
    cuts = _leastcost.threshold_curve(outcomes, column, positive_cell(outcomes.costs, "a threshold").action)
    thresholds = cuts.thresholds
    # "Nobody" is drawn just beyond the highest score.
    thresholds[-1] = thresholds[-2] + 0.02 * ((thresholds[-2] - thresholds[0]) or 1.0)
    ax = _axes(ax)
    ax.step(thresholds, cuts.totals / cuts.weight, where="pre")
    (marker,) = ax.plot(min(best.threshold, thresholds[-1]), best.cost, "o", color="C3")
    name = "nobody" if best.threshold == np.inf else f"{best.threshold:.3g}"
    entries: list[tuple[Artist, object]] = [(marker, f"best: {name}, costing {best.cost:.3g}")]
    if (
        not costs.amounts
        and 0 <= column.min() <= column.max() <= 1
        and (elkan := float(costs.threshold())) <= 1
    ):
        entries.append((ax.axvline(elkan, color="0.4", linestyle="--"), f"p* = {elkan:.3g}"))
    ax.set_xlabel(f"threshold on the score of {costs.positive}", **_PLAIN)
    ax.set_ylabel("mean cost")
    _legend(ax, entries)
    return ax


def cost_curves(
    y_true: ArrayLike,
    scores: Named | ArrayLike,
    *,
    positive: Label,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Several models' curves from `leastcost.cost_curve`. The lowest is the best at that ratio of costs.

    Parameters
    ----------
    y_true : array of shape (n,)
        Each row's true class.
    scores : array of shape (n,), or mapping or frame of those
        Each model's scores, by name.
    positive : label
        The class that the scores are for.
    sample_weight : array of shape (n,), optional
        How much each row counts.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from leastcost import plot
    >>> y, risk = [0, 0, 1, 0, 1, 1], [0.05, 0.1, 0.2, 0.4, 0.7, 0.9]
    >>> ax = plot.cost_curves(y, {"model": risk}, positive=1)
    """
    columns: list[Any] = [scores]
    if (names := column_names(scores)) is not None:
        columns = columns_of(scores)
    elif isinstance(scores, Mapping):
        names, columns = list(scores), list(scores.values())
    # The other names are those of models, but a lone column's may say whose probability it is.
    names, is_lone = names or ["model"], names is None
    curves = [
        cost_curve(
            y_true,
            column if isinstance(column, Mapping) or is_lone else {positive: column},
            positive=positive,
            sample_weight=sample_weight,
        )
        for column in columns
    ]
    ax = _axes(ax)
    entries: list[tuple[Artist, object]] = [
        (ax.plot(curve.probability_cost, curve.expected_cost)[0], f"{name} (area {curve.area:.3f})")
        for name, curve in zip(names, curves, strict=True)
    ]
    entries.append((ax.plot([0, 0.5, 1], [0, 0.5, 0], color="0.6", linestyle=":")[0], "no model"))
    ax.set_xlabel(f"share of the cost at stake that is on {positive}", **_PLAIN)
    ax.set(ylabel="normalised expected cost", xlim=(0, 1), ylim=(0, 0.55))
    _legend(ax, entries, loc="upper right", fontsize="small")
    return ax


def decision_regions(
    costs: CostMatrix | Policy, *, amounts: Named | None = None, ax: Axes | None = None
) -> Axes:
    """Where each action is the cheapest: along a line for two classes, on a triangle for three.

    Parameters
    ----------
    costs : CostMatrix or Policy
        A policy's prices and conditions shape the regions. The lines are money.
    amounts : mapping, optional
        One number for each amount.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import leastcost as lc
    >>> from leastcost import plot
    >>> ax = plot.decision_regions(lc.CostMatrix.binary(fp=1, fn=5).with_action("review", 0.5))
    """
    settings = settings_of(costs)
    count = len(settings.costs.classes)
    if count > 3:
        raise LeastCostError(f"decision regions can be drawn for 2 or 3 classes, but the costs have {count}.")
    money, priced = (_cells(table, settings, amounts) for table in (settings.table, settings.priced))
    ax = _axes(ax)
    if count == 2:
        _draw_line(ax, settings.costs, money, priced)
    else:
        _draw_triangle(ax, settings.costs, priced)
    return ax


def _cells(table: Table, settings: Settings, amounts: Named | None) -> Doubles:
    """Of shape (actions, classes), at one value of each amount. Those of forbidden actions are infinite."""
    policy = Policy(matrix_of(table), classes=table.classes, allowed=settings.steering.allowed)
    return np.vstack(
        [policy.expected_costs([sure], amounts=amounts) for sure in np.eye(len(table.classes))]
    ).T


def _region(values: Doubles, action: int) -> Doubles:
    """The corners, as posteriors, of the convex region in which `action` is the cheapest."""
    if values[action, 0] == np.inf:
        return np.zeros((0, values.shape[1]))
    corners = np.eye(values.shape[1])
    for rival in values[values[:, 0] < np.inf]:
        lead, kept = corners @ (rival - values[action]), []
        for here, there in zip(range(len(lead)), np.roll(range(len(lead)), -1), strict=True):
            if lead[here] >= 0:
                kept.append(corners[here])
            if np.sign(lead[here]) * np.sign(lead[there]) < 0:
                share = lead[here] / (lead[here] - lead[there])
                kept.append(corners[here] + share * (corners[there] - corners[here]))
        corners = np.reshape(kept, (-1, values.shape[1]))
    return corners


def _draw_line(ax: Axes, costs: CostMatrix, money: Doubles, priced: Doubles) -> None:
    column = 1 if costs.positive is None else costs.classes.index(costs.positive)
    entries: list[tuple[Artist, object]] = []
    for action, label in enumerate(costs.actions):
        if money[action, 0] < np.inf:
            entries.append(
                (ax.plot([0, 1], money[action, [1 - column, column]], color=f"C{action}")[0], label)
            )
        if len(span := _region(priced, action)[:, column]):
            ax.axvspan(span.min(), span.max(), color=f"C{action}", alpha=0.15, linewidth=0)
    ax.set_xlabel(f"probability of {costs.classes[column]}", **_PLAIN)
    ax.set(ylabel="expected cost", xlim=(0, 1))
    _legend(ax, entries, title="action")


def _draw_triangle(ax: Axes, costs: CostMatrix, values: Doubles) -> None:
    entries: list[tuple[Artist, object]] = []
    for action, label in enumerate(costs.actions):
        if len(corners := _region(values, action)) >= 3:
            entries.append(
                (ax.fill(*(corners @ _TRIANGLE).T, color=f"C{action}", alpha=0.6, linewidth=0)[0], label)
            )
    for (x, y), label in zip(_TRIANGLE, costs.classes, strict=True):
        ax.text(x, y + (0.04 if y else -0.05), f"surely {label}", ha="center", va="center", **_PLAIN)
    ax.set(aspect="equal", xlim=(-0.15, 1.15), ylim=(-0.1, 0.96))
    ax.set_axis_off()
    _legend(ax, entries, title="action", loc="upper right")


def regret_by_cost(
    posteriors: Scores,
    costs: CostMatrix | Policy,
    *,
    action: Label,
    true_class: Label,
    values: Iterable[float],
    amounts: Named | None = None,
    classes: Columns = None,
    ax: Axes | None = None,
) -> Axes:
    """What deciding by `costs` loses per row, if one cell is really something else.

    Parameters
    ----------
    posteriors : array of shape (n, k), or (n,)
        Each row's probability of every class, or of the positive class alone.
    costs : CostMatrix or Policy
        A policy brings all its settings.
    action, true_class : labels
        That cell.
    values : sequence of floats
        What it may really be.
    amounts : mapping or frame, optional
        For each amount in the costs, one number or an array of shape (n,).
    classes : sequence of labels, optional
        The class in each column of `posteriors`, such as `model.classes_`.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import leastcost as lc
    >>> from leastcost import plot
    >>> costs = lc.CostMatrix.binary(fp=1, fn=5)
    >>> ax = plot.regret_by_cost([0.1, 0.2, 0.4], costs, action=0, true_class=1, values=range(1, 20))
    """
    policy = policy_of(costs, classes=classes)
    table = table_of(costs := policy.costs)
    row = position(action, costs.actions, "action", "actions")
    column = position(true_class, costs.classes, "true_class", "classes")
    guesses = np.sort(double_column(list(values), "values"))
    alternatives = (matrix_of(table.with_cell(row, column, value)) for value in guesses)
    regrets = [sensitivity(posteriors, policy, other, amounts=amounts).regret for other in alternatives]
    ax = _axes(ax)
    ax.plot(guesses, regrets)
    if (assumed := table.constant_cell(row, column)) is not None:
        _legend(ax, [(ax.axvline(assumed, color="0.4", linestyle="--"), f"assumed: {assumed:g}")])
    ax.set_xlabel(f"true cost of action {action} on class {true_class}", **_PLAIN)
    ax.set_ylabel("mean regret")
    return ax


def _check(outcomes: Outcomes) -> None:
    outcomes.check()
    outcomes.check_comparable()


def reliability(
    y_true: ArrayLike,
    posteriors: Scores,
    costs: CostMatrix | Policy,
    *,
    amounts: Named | None = None,
    classes: Columns = None,
    sample_weight: ArrayLike | None = None,
    bins: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """For two classes, the share of positives against their probability, in bins of equal size.

    The decision boundaries are marked, since that is where an error in the probabilities costs money. With
    amounts they are those of a row whose amounts are the medians.

    Parameters
    ----------
    y_true : array of shape (n,)
        Each row's true class.
    posteriors : array of shape (n, k), or (n,)
        Each row's probability of every class, or of the positive class alone.
    costs : CostMatrix or Policy
        A policy brings all its settings.
    amounts : mapping or frame, optional
        For each amount in the costs, one number or an array of shape (n,).
    classes : sequence of labels, optional
        The class in each column of `posteriors`, such as `model.classes_`.
    sample_weight : array of shape (n,), optional
        How much each row counts.
    bins : int
        How many.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import leastcost as lc
    >>> from leastcost import plot
    >>> y, risk = [0, 0, 1, 0, 1, 1], [0.05, 0.1, 0.2, 0.4, 0.7, 0.9]
    >>> ax = plot.reliability(y, risk, lc.CostMatrix.binary(fp=1, fn=5), bins=3)
    """
    policy = policy_of(costs, classes=classes)
    costs, column = policy.costs, positive_class(table_of(policy.costs), "a reliability plot")
    is_positive = [label == costs.positive for label in policy._settings.labels]
    believed = policy._believed(posteriors, rows := Alignment()) @ is_positive
    _check(outcomes := Outcomes(y_true, costs, amounts, sample_weight, rows=rows))
    truth, values = outcomes.classes == column, amount_values(policy.amounts, amounts, rows)
    weights = np.ones(len(truth)) if outcomes.weights is None else outcomes.weights
    if not (known := ~np.isnan(believed)).any():
        raise LeastCostError("every row is bad, and fell back; see why with policy.replace(fallback=None).")
    edges = np.quantile(believed[known], np.linspace(0, 1, whole_number(bins, "bins", least=1) + 1)[1:-1])
    places = np.searchsorted(edges, believed[known])
    sizes, x, y = (np.bincount(places, (weights * one)[known]) for one in (1, believed, truth))

    typical = {
        name: float(np.nanquantile(one, 0.5, method="lower"))
        for name, one in zip(policy.amounts, values, strict=True)
    }
    cells = _cells(policy._settings.priced, policy._settings, typical)
    ends = {round(end, 6) for action in range(len(cells)) for end in _region(cells, action)[:, column]}
    ax = _axes(ax)
    (curve,) = ax.plot(x[sizes > 0] / sizes[sizes > 0], y[sizes > 0] / sizes[sizes > 0], "o-")
    entries: list[tuple[Artist, object]] = [
        (curve, "observed"),
        (ax.plot([0, 1], [0, 1], color="0.7", zorder=1)[0], "perfect calibration"),
    ]
    marks = [ax.axvline(end, color="0.4", linestyle="--") for end in sorted(ends - {0, 1})]
    entries += [(mark, "decision boundary" + ", at the median amounts" * bool(typical)) for mark in marks[:1]]
    ax.set_xlabel(f"probability of {costs.positive}", **_PLAIN)
    ax.set_ylabel(f"share that was {costs.positive}", **_PLAIN)
    _legend(ax, entries, framealpha=1)
    return ax


def profit_curve(
    y_true: ArrayLike,
    posteriors: Scores,
    costs: CostMatrix | Policy,
    *,
    baseline: Label | None = None,
    amounts: Named | None = None,
    classes: Columns = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The money saved against the share of rows acted on, taken in order of expected gain.

    To act is to take a row's best action other than `baseline`. The policy stops where the expected gain
    ends.

    Parameters
    ----------
    y_true : array of shape (n,)
        Each row's true class.
    posteriors : array of shape (n, k), or (n,)
        Each row's probability of every class, or of the positive class alone.
    costs : CostMatrix or Policy
        A policy brings all its settings.
    baseline : label, optional
        By default the negative class's action, if it has no price or condition, or else that of `report`.
    amounts : mapping or frame, optional
        For each amount in the costs, one number or an array of shape (n,).
    classes : sequence of labels, optional
        The class in each column of `posteriors`, such as `model.classes_`.
    sample_weight : array of shape (n,), optional
        How much each row counts.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import leastcost as lc
    >>> from leastcost import plot
    >>> y, risk = [0, 0, 1, 0, 1, 1], [0.05, 0.1, 0.2, 0.4, 0.7, 0.9]
    >>> ax = plot.profit_curve(y, risk, lc.CostMatrix.binary(fp=1, fn=5))
    """
    policy = policy_of(costs, classes=classes)
    decided, table = Decided(y_true, posteriors, policy, amounts, None, sample_weight), table_of(policy.costs)
    outcomes, negatives = decided.outcomes, [label for label in table.classes if label != table.positive]
    _check(outcomes)
    if baseline is None and len(negatives) == 1:
        with contextlib.suppress(LeastCostError):  # The negative class may have no action of its own.
            baseline = table.actions[right_actions(table)[table.classes.index(negatives[0])]]
        baseline = None if baseline in {*(policy.allowed or ()), *(policy.prices or ())} else baseline
    base = (
        decided.default_baseline()
        if baseline is None
        else position(baseline, table.actions, "baseline", "actions")
    )
    best, passive = np.empty((outcomes.rows, 2), np.uint16), np.full(outcomes.rows, base, np.uint16)
    policy._top(*decided.take(slice(None)), 2, best, two := np.empty(best.shape))
    active = np.where((best[:, 0] == base) & (two[:, 1] != np.inf), best[:, 1], best[:, 0])
    hoped = np.nan_to_num(decided.expected(passive) - decided.expected(active))
    came = costs_by_row(outcomes, passive) - costs_by_row(outcomes, active)
    order = np.lexsort((-hoped, decided.actions == base))
    share, expected, realised = (
        np.append(0, np.cumsum((decided.weights * one)[order])) for one in (1, hoped, came)
    )
    share, stop = share / share[-1], int(np.sum(decided.actions != base))
    ax = _axes(ax)
    entries: list[tuple[Artist, object]] = [
        (ax.plot(share, realised)[0], "saved"),
        (ax.plot(share, expected, color="0.4", linestyle="--")[0], "expected"),
        (ax.plot(share[stop], realised[stop], "o", color="C3")[0], f"the policy: {share[stop]:.0%} of rows"),
    ]
    ax.set_xlabel("share of rows acted on")
    ax.set_ylabel(f"money saved against always {table.actions[base]}", **_PLAIN)
    _legend(ax, entries)
    return ax
