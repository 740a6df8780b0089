"""Signs that an inner model is tilted towards some class already, so that the costs would count twice."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.calibration import CalibratedClassifierCV

from .._errors import warn
from .._types import Doubles
from ._inner import members
from ._outputs import probabilities
from ._tables import take_rows

# Parameters that tilt a model's training, and their values that do not.
_TILTING: dict[str, list[Any]] = {
    "class_weight": [None],
    "class_weights": [None],
    "priors": [None],
    "class_prior": [None],
    "fit_prior": [True],
    "auto_class_weights": [None, "None"],
    "scale_pos_weight": [None, 1],
    **{name: [None, False] for name in ("is_unbalance", "unbalance", "unbalanced_sets")},
}
# These are far from the class shares with no tilt at all, so their effect shows nothing.
_UNCALIBRATED = ("sklearn.naive_bayes", "sklearn.discriminant_analysis", "sklearn.ensemble._weight_boosting")
_MOST_ROWS = 5000
_FEWEST_OF_A_CLASS = 10
# A tilt must change a class's odds by this factor, and its share by this many standard errors.
_ODDS, _ERRORS = 1.5, 5.0


def settings_that_tilt(model: Any, ours: tuple[type, ...]) -> Iterator[str]:
    """`ours` are the cost-sensitive estimators. Whatever is calibrated afterwards is passed over."""
    if isinstance(model, CalibratedClassifierCV):
        return
    params = model.get_params(deep=False)
    if isinstance(model, ours) and params["costs"] is not None:
        yield f"is cost-sensitive already, through {type(model).__name__}"
    # imbalanced-learn's cleaning methods drop only a few rows.
    if "sampling_strategy" in params and getattr(model, "_sampling_type", "") != "clean-sampling":
        yield f"resamples the classes, through {type(model).__name__}"
    for name in _TILTING.keys() & params.keys():
        if not any(params[name] is plain or np.array_equal(params[name], plain) for plain in _TILTING[name]):
            yield f"has {name}={params[name]!r}"
    for member in members(model):
        yield from settings_that_tilt(member, ours)


def _is_uncalibrated(model: Any) -> bool:
    own = type(model).__module__.startswith(_UNCALIBRATED)
    return not isinstance(model, CalibratedClassifierCV) and (
        own or any(map(_is_uncalibrated, members(model)))
    )


def check_effect(model: Any, X: Any, y: NDArray[Any], weights: Doubles | None) -> None:
    """Warns if the model's mean probabilities are far from the shares in the rows that trained it."""
    if _is_uncalibrated(model):
        return
    used = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    rows = np.sort(np.random.default_rng(0).permutation(used)[:_MOST_ROWS])
    classes, weights = np.unique(y), np.ones(len(rows)) if weights is None else weights[rows]
    try:
        believed = probabilities(model, take_rows(X, rows), classes)
    except Exception:  # This is only advice: a model that cannot answer here may still be fitted.
        return
    truth = y[rows, np.newaxis] == classes
    with np.errstate(all="ignore"):
        weights = weights / weights.sum()
        mean, share = weights @ believed, weights @ truth
        error = np.sqrt(weights**2 @ (believed - truth - (mean - share)) ** 2)
        odds = mean * (1 - share) / (share * (1 - mean))
    enough = np.minimum(count := truth.sum(axis=0), len(rows) - count) >= _FEWEST_OF_A_CLASS
    if (tilted := np.flatnonzero(enough & (odds > _ODDS) & (mean - share > _ERRORS * error))).size:
        at = tilted[(mean - share)[tilted].argmax()]
        warn(
            f"the inner model's probabilities of {classes.tolist()[at]!r} average {mean[at]:.3g}, where its "
            f"share of the training weight is {share[at]:.3g}. If resampling or class weights tilt it, the "
            "costs count twice. Remove the tilt, or use MinimumCostClassifier with calibration=."
        )
