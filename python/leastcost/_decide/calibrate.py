"""Mending a policy's probabilities, in the form that does best on rows that it did not see."""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .. import _leastcost
from .._costs.matrix import CostMatrix
from .._errors import LeastCostError, RowError
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_values, amounts_of_rows
from .._inputs.arrays import double_column
from .._inputs.label_columns import encode, label_column
from .._inputs.labels import as_label
from .._types import AmountValues, Doubles, Label, Named, Positions, Scores
from .forms import PULL, Folds, Form
from .forms_of_many import FormsOfMany, own_columns, scaled, scaling
from .forms_of_two import FormsOfTwo
from .labelled import Labelled, check_rising
from .policy import Policy, policy_of
from .settings import UNCALIBRATED, Columns

# A form is rejected if it costs so many standard errors more than no change, or than another form.
_DEARER_THAN_NONE, _DEARER_THAN_OTHER = 0.6, 1.2


def calibrate(
    y_true: ArrayLike,
    posteriors: Scores,
    costs: CostMatrix | Policy,
    *,
    classes: Columns = None,
    sample_weight: ArrayLike | None = None,
    amounts: Named | None = None,
    axis: int | None = None,
    ignore: Label | None = None,
) -> Policy:
    """Mends a model's probabilities, or leaves them alone if no change is clearly better.

    It tries a temperature and a bias (Alexandari, Kundaje and Shrikumar, 2020), more or less shrunk; for two
    classes a rising curve; and for more, a floor. Five folds choose among them by log loss, and a form that
    costs more money is rejected. The rows must not have trained the model.

    Parameters
    ----------
    y_true : array of shape (n,)
        Each row's true class.
    posteriors : array of shape (n, k), or (n,)
        Each row's probability of every class, or of the positive class alone.
    costs : CostMatrix or Policy
        A policy brings all its settings. A form that is chosen replaces its own calibration.
    classes : sequence of labels, optional
        The class in each column of `posteriors`, such as `model.classes_`.
    sample_weight : array of shape (n,), optional
        Whole weights count as so many rows. Others only say how much each row matters.
    amounts : mapping or frame, optional
        For each amount that is read, one number or an array of shape (n,). Without them, log loss alone
        decides.
    axis : int, optional
        The axis of the classes. It is required beyond two dimensions; `y_true` then has the other axes.
    ignore : label, optional
        Rows with this `y_true`, such as padding, are left out.

    Returns
    -------
    Policy

    Examples
    --------
    >>> import leastcost as lc
    >>> y, sure = [0, 0, 0, 1] * 25 + [1, 1, 1, 0] * 25, [0.01] * 100 + [0.99] * 100
    >>> policy = lc.calibrate(y, sure, lc.CostMatrix.binary(fp=1, fn=5))
    >>> policy.probabilities([0.01, 0.99])[:, 1].round(2).tolist()
    [0.25, 0.75]
    """
    policy = policy_of(costs, classes=classes)
    policy._settings.steering.check_free("calibrating")
    array = policy._settings.admit(posteriors, rows := Alignment(), axis)
    ignored = [] if ignore is None else [as_label(ignore, "ignore")]
    known = tuple(dict.fromkeys([*policy.costs.classes, *ignored]))
    truth = encode(label_column(y_true, "y_true", rows), known, "y_true", "classes")
    weights = None if sample_weight is None else double_column(sample_weight, "sample_weight", rows)
    if ignored:
        counts = truth != known.index(ignored[0])
        truth, weights = truth * counts, np.where(counts, 1.0 if weights is None else weights, 0.0)
    values = None if amounts is None and policy.amounts else amount_values(policy.amounts, amounts, rows)
    return fit(policy, Labelled(array, truth, weights), values, must_rise=True)


def affine(policy: Policy, rows: Labelled, *, bias_only: bool = False) -> Policy:
    """A temperature and a bias, fitted with no choice of form."""
    search = scaling(policy._settings, math.inf if bias_only else PULL)
    rows = rows._replace(weights=None if rows.weights is None else _as_counts(rows.weights))
    return policy.replace(
        **scaled(policy._settings, search.run(partial(_leastcost.fit_softmax, policy, rows))[0])
    )


def fit(policy: Policy, rows: Labelled, amounts: AmountValues | None, *, must_rise: bool = False) -> Policy:
    """Money is counted unless `amounts` is None."""
    settings = policy._settings.replace(fallback=None) if policy.fallback is not None else policy._settings
    _leastcost.fit_softmax(policy, rows, scaling(settings))  # It refuses bad rows and weights.
    if must_rise:
        check_rising(policy, rows)
    weights = np.ones(len(rows.truth)) if rows.weights is None else rows.weights
    if np.count_nonzero(weights) < 2:
        raise LeastCostError(
            "calibration needs at least 2 rows that have some weight, and 100 or more to be of use; got "
            f"{np.count_nonzero(weights)}."
        )
    # No form can help a class that the policy itself rules out.
    is_live = np.zeros(len(settings.costs.classes), bool)
    is_live[settings.column_classes] = True
    is_live &= np.isfinite(settings.class_bias or 0.0)
    kept = np.flatnonzero((weights > 0) & is_live[rows.truth])
    if len(kept) < 2 or is_live.sum() < 2:
        return policy
    array = rows.posteriors
    array = np.moveaxis(array, 1, -1).reshape(-1, array.shape[1]) if array.ndim > 2 else array
    if len(kept) < len(weights):
        array, weights, amounts = array[kept], weights[kept], amounts and amounts_of_rows(amounts, kept)
    rows = Labelled(array, rows.truth[kept], None)
    as_logits = {"classes": settings.costs.classes, "logits": True, "bias": settings.bias}
    reader = Policy._of(settings.replace(**UNCALIBRATED | as_logits), is_kept=False)
    weights = _as_counts(weights)
    family = (
        FormsOfTwo(settings, rows, weights)
        if len(is_live) == 2
        else FormsOfMany(settings, rows, weights, reader)
    )
    strict = policy if settings is policy._settings else Policy._of(settings, is_kept=False)
    unchanged = _log_loss(strict, rows, family.folds)
    forms = sorted((form for form in family.forms() if form.loss < unchanged), key=lambda form: form.loss)
    try:
        form = _Trial(strict, reader, rows, family.counted, amounts).best(forms)
    except RowError as error:
        raise error._moved(int(kept[family.counted.rows[error.row]]) - error.row) from None
    return policy if form is None else Policy._of(policy._settings.replace(**UNCALIBRATED | form.settings()))


def _as_counts(weights: Doubles) -> Doubles:
    """Weights that are not whole are scaled to the number of equal rows that would say as much."""
    if weights.max() < 2**40 and (weights == np.rint(weights)).all():
        return weights
    weights = weights / weights.max()
    return np.asarray(weights * (weights.sum() / (weights @ weights)))


def _log_loss(policy: Policy, rows: Labelled, folds: Folds) -> float:
    array, columns = np.ascontiguousarray(rows.posteriors[folds.rows]), len(policy._settings.labels)
    policy._probabilities(array, believed := np.empty((len(array), columns)))
    own = believed[np.arange(len(array)), own_columns(policy._settings, rows.truth[folds.rows])]
    with np.errstate(divide="ignore"):
        return float(-folds.weights @ np.log(own / (believed @ np.ones(columns))))


class _Trial:
    """The rows on which forms are judged, against the policy as it is."""

    def __init__(
        self, policy: Policy, reader: Policy, rows: Labelled, folds: Folds, amounts: AmountValues | None
    ) -> None:
        self.policy, self.reader, self.weights = policy, reader, folds.weights
        self.array, self.truth = np.ascontiguousarray(rows.posteriors[folds.rows]), rows.truth[folds.rows]
        self.amounts = amounts and amounts_of_rows(amounts, folds.rows)

    def best(self, forms: list[Form]) -> Form | None:
        """The first that is not dearer."""
        if self.amounts is None:
            return next(iter(forms), None)
        unchanged = self.policy._chosen(self.array, self.amounts)
        chosen = [self.reader._chosen(form.logits(), self.amounts) for form in forms]
        before, *costs = (self._costs(actions, self.truth) for actions in (unchanged, *chosen))
        for form, actions, own in zip(forms, chosen, costs, strict=True):
            if not (
                any(self._is_dearer(own - other, _DEARER_THAN_OTHER) for other in costs)
                or self._is_dearer(own - before, _DEARER_THAN_NONE, self._unseen(actions, unchanged))
            ):
                return form
        return None

    def _unseen(self, actions: Positions, unchanged: Positions) -> float:
        """A change can look cheap by one row of the rare class too few, or half a one too many."""
        counts = np.bincount(self.truth, self.weights, len(self.policy.costs.classes))
        rare = np.full(len(actions), counts.argmin(), np.uint16)
        more = self._costs(actions, rare) - self._costs(unchanged, rare)
        return float(np.maximum(more, -more / 2).sum() / max(np.count_nonzero(more), 1))

    def _is_dearer(self, more: Doubles, errors: float, unseen: float = 0.0) -> bool:
        unit = np.abs(more).max() or 1
        more = more / unit
        return bool(self.weights @ more + unseen / unit > errors * math.sqrt(self.weights @ more**2))

    def _costs(self, actions: Positions, truth: Positions) -> Doubles:
        """With the prices, since those are what the decisions aim at."""
        policy, amounts, priced = self.policy, self.amounts or [], self.policy._settings.priced
        own = [amounts[policy.amounts.index(name)] for name in priced.amounts]
        return priced.row_costs(actions, truth, own)
