"""Deciding by least expected cost on a model's probabilities."""

import numbers
import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, process_routing

from .._costs.matrix import CostMatrix
from .._decide.calibrate import calibrate
from .._decide.policy import Policy
from .._errors import LeastCostError, listed
from .._inputs.labels import is_sorted
from .._options import check_choice
from .._types import Doubles, Floats, Indices
from ._base import CostClassifier, Training, route_to_splitter
from ._inner import all_or_nothing, fit_model, is_frozen, last_step, routing_enabled, with_weights
from ._outputs import margins, probabilities
from ._tables import amounts_in, take_params, take_rows
from ._types import Dropped, Features, Folds, Model


class MinimumCostClassifier(CostClassifier):
    """Fits a model as it is, and predicts the action of least expected cost.

    Parameters
    ----------
    estimator : classifier
        It needs `predict_proba`, unless it is calibrated. A `FrozenEstimator` is never refitted.
    costs : CostMatrix, optional
        Any number of classes and actions. By default, 0-1 costs with ties to the first class.
    calibration : "affine", "sigmoid" or "isotonic", optional
        "affine" runs `leastcost.calibrate` on out-of-fold scores, and puts the result in `policy_`, which
        then reads the inner model's probabilities, or its margins; for two classes, as `[0, margin]`.
        The others use `CalibratedClassifierCV`.
    cv : int or splitter
        The folds for calibration; fewer if a class has fewer rows. A frozen model needs none.
    drop_amounts : bool or list of names
        Keep those columns of X, or all the amounts', from the inner model.

    Attributes
    ----------
    estimator_ : classifier
        The fitted model, inside `CalibratedClassifierCV` for "sigmoid" and "isotonic".
    policy_ : Policy
        Decides on the scores of `estimator_`. Under "affine", `predict_proba` is calibrated already.
    classes_ : array of shape (k,)
        The columns of `predict_proba`.
    costs_ : CostMatrix

    Examples
    --------
    >>> import leastcost as lc
    >>> from leastcost.sklearn import MinimumCostClassifier
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[0]] * 50 + [[1]] * 50, [0] * 48 + [1] * 2 + [0] * 35 + [1] * 15
    >>> model = MinimumCostClassifier(LogisticRegression(), lc.CostMatrix.binary(fp=1, fn=5))
    >>> model.fit(X, y).predict([[0], [1]]).tolist()  # 4% and 30% are positive
    [0, 1]
    """

    def __init__(
        self,
        estimator: Model,
        costs: CostMatrix | None = None,
        *,
        calibration: Literal["affine", "sigmoid", "isotonic"] | None = None,
        cv: Folds = 5,
        drop_amounts: Dropped = False,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.calibration = calibration
        self.cv = cv
        self.drop_amounts = drop_amounts

    @all_or_nothing
    def fit(
        self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: object
    ) -> Self:
        """Fits the model, calibrates it if asked, and sets `policy_`.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            The features. Amounts are read from its columns, by name.
        y : array of shape (n,)
            Each row's true class.
        sample_weight : array of shape (n,), optional
            How much each row counts.
        **params
            Passed to the inner model's `fit`.

        Returns
        -------
        self
        """
        check_choice("calibration", self.calibration, ["affine", "sigmoid", "isotonic", None])
        if self.calibration is None and not hasattr(self.estimator, "predict_proba"):
            raise LeastCostError(
                f"{type(last_step(self.estimator)).__name__} has no predict_proba. "
                "Set calibration='affine', or use TunedThresholdClassifier."
            )
        training, model = self._start_fit(X, y, sample_weight), clone(self.estimator)
        params = self._for_inner(params, model)
        if self.calibration == "affine":
            return self._fit_affine(model, training, params)
        if self.calibration is not None:
            self.estimator_ = self._calibrated(model, training, params)
        elif routing_enabled():
            weighted = params if training.weights is None else {**params, "sample_weight": training.weights}
            self.estimator_ = fit_model(model, training.X, training.y, self._routed(weighted))
        else:
            self.estimator_ = fit_model(model, training.X, training.y, _unrouted(model, training, params))
        training.check_tilt(self.estimator_, training.weights)
        self.classes_ = np.asarray(self.estimator_.classes_)
        self.policy_ = Policy(
            self.costs_, classes=self.classes_, ties="first" if self.costs is None else None
        )
        return self

    def _fit_affine(self, model: Any, training: Training, params: dict[str, Any]) -> Self:
        folds, split_params = [] if is_frozen(model) else self._folds(model, training, params), {}
        if routing_enabled():
            weighted = params if training.weights is None else {**params, "sample_weight": training.weights}
            routed = process_routing(self, "fit", **weighted)
            split_params, params = routed["splitter"]["split"], dict(routed["estimator"]["fit"])
        else:
            params = _unrouted(model, training, params)
        self.estimator_ = fit_model(clone(model), training.X, training.y, params)
        self.classes_ = np.asarray(self.estimator_.classes_)
        logits, ties = not hasattr(self.estimator_, "predict_proba"), "first" if self.costs is None else None
        self.policy_ = Policy(self.costs_, classes=self.classes_, logits=logits).replace(ties=ties)
        if len(self.classes_) == 1:
            return self
        if (
            logits
            and len(self.classes_) > 2
            and getattr(last_step(model), "decision_function_shape", "") == "ovo"
        ):
            raise LeastCostError("margins between pairs are no logits; set decision_function_shape='ovr'.")
        if is_frozen(model):
            held, scores = np.arange(len(training.y)), self._scores(model, training.X)
        else:
            splits = check_cv(folds, training.y, classifier=True).split(
                training.X, training.y, **split_params
            )
            held, scores = self._out_of_fold(model, training, params, list(splits))
        weights = None if training.weights is None else training.weights[held]
        self.policy_ = calibrate(training.y[held], scores, self.policy_, sample_weight=weights)
        return self

    def _out_of_fold(
        self, model: Any, training: Training, params: dict[str, Any], splits: list[tuple[Indices, Indices]]
    ) -> tuple[Indices, Floats]:
        """The rows that the folds hold out, and their scores."""
        self._require_features()
        scores = []
        for train, test in splits:
            own = take_params(params, train, len(training.y))
            fitted = fit_model(clone(model), take_rows(training.X, train), training.y[train], own)
            if self.policy_.logits and len(fitted.classes_) < len(self.classes_):
                raise LeastCostError("a fold lacks a class to train on; use stratified folds, or more rows.")
            scores.append(self._scores(fitted, take_rows(training.X, test)))
        return np.concatenate([test for _, test in splits]), np.concatenate(scores)

    def _scores(self, model: Any, features: Any) -> Floats:
        """What `policy_` reads: probabilities, or the margins of a model that has none."""
        if not self.policy_.logits:
            return probabilities(model, features, self.classes_)
        found = margins(model, features, self.classes_)
        return found if found.ndim == 2 else np.stack([np.zeros_like(found), found], axis=1)

    def _undoes_tilt(self) -> bool:
        return self.calibration is not None

    def _calibrated(self, model: Any, training: Training, params: dict[str, Any]) -> Any:
        order = model.classes_ if is_frozen(model) else last_step(model).get_params().get("class_names")
        if order is not None and len(order) == 2 and not is_sorted(order):
            raise LeastCostError(
                "scikit-learn cannot calibrate a model whose two classes are not in sorted order, "
                f"{listed(list(order))}. Train it with sorted class_names, or leave calibration out."
            )
        folds = self._folds(model, training, params)
        params = dict(params) if routing_enabled() else _unrouted(model, training, params)
        if training.weights is not None:
            params["sample_weight"] = training.weights
        with warnings.catch_warnings():
            # A Pipeline does get the weights, under the name of its last step.
            warnings.filterwarnings("ignore", "Since .* does not appear to accept sample_weight")
            calibrated = CalibratedClassifierCV(model, method=self.calibration, cv=folds)
            if is_frozen(model):
                return calibrated.fit(training.X, training.y, **params)
            return fit_model(calibrated, training.X, training.y, params)

    def _folds(self, model: Any, training: Training, params: dict[str, Any]) -> Any:
        """The folds for calibration. Takes `groups` out of `params`, unless it is routed."""
        if is_frozen(model):
            if set(self.classes_.tolist()) != set(model.classes_.tolist()):
                raise LeastCostError(
                    f"calibration needs rows of each of the frozen model's classes, "
                    f"{listed(model.classes_.tolist())}, "
                    f"but y has {listed(self.classes_.tolist())}. Add rows, or leave calibration out."
                )
            return [(np.arange(len(training.y)),) * 2]
        if "groups" in params and not routing_enabled():
            return list(
                check_cv(self.cv, training.y, classifier=True).split(
                    training.X, training.y, params.pop("groups")
                )
            )
        if not isinstance(self.cv, numbers.Integral):
            return self.cv
        counts = np.unique(training.y, return_counts=True)[1]
        if counts.min() < 2:
            raise LeastCostError(
                f"the class {self.classes_.tolist()[counts.argmin()]!r} has 1 sample, which is too few. "
                "Add rows, or leave calibration out."
            )
        return min(int(self.cv), int(counts.min()))

    def predict_proba(self, X: Features) -> Floats:
        """The model's probabilities, calibrated if asked for. Costs play no part.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            The features. Amounts are read from its columns, by name.

        Returns
        -------
        array of shape (n, k)
        """
        features = self._features(X)
        scores = self._scores(self.estimator_, features)
        return self.policy_.probabilities(scores) if self.calibration == "affine" else scores

    def predict(self, X: Features) -> NDArray[Any]:
        """Each row's action of least expected cost.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            The features. Amounts are read from its columns, by name.

        Returns
        -------
        array of shape (n,)
        """
        features = self._features(X)
        posteriors = self._scores(self.estimator_, features)
        return self.policy_.decide(posteriors, amounts=amounts_in(X, self.costs_))

    def expected_costs(self, X: Features) -> Doubles:
        """Each row's expected cost of every action in `costs_.actions`.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            The features. Amounts are read from its columns, by name.

        Returns
        -------
        array of shape (n, m)
        """
        features = self._features(X)
        posteriors = self._scores(self.estimator_, features)
        return self.policy_.expected_costs(posteriors, amounts=amounts_in(X, self.costs_))

    def get_metadata_routing(self) -> MetadataRouter:
        """The routing of `fit`'s metadata to the inner model, and to the folds for calibration."""
        router = super().get_metadata_routing()
        return router if self.calibration is None else route_to_splitter(router, self.cv)


def _unrouted(model: Any, training: Training, params: dict[str, Any]) -> dict[str, Any]:
    return with_weights(model, None if is_frozen(model) else training.weights, params)
