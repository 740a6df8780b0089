"""Deciding by least expected cost on a model's probabilities."""

import numbers
import warnings
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import check_cv
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter

from .._costs.matrix import CostMatrix
from .._decide.calibrate import affine, fit
from .._decide.labelled import Labelled
from .._decide.policy import Policy
from .._decide.settings import Settings, settings_of
from .._decide.surcharges import check_kept
from .._errors import LeastCostError, listed
from .._inputs.alignment import Alignment
from .._inputs.amounts import amount_values, amounts_of_rows
from .._inputs.label_columns import encode, label_column
from .._inputs.labels import is_sorted
from .._options import check_choice
from .._types import AmountValues, Doubles, Floats, Indices
from ._base import CostClassifier, Training, route_to_splitter
from ._inner import all_or_nothing, fit_model, fresh, is_frozen, last_step, routing_enabled, with_weights
from ._outputs import margins, probabilities
from ._tables import amounts_in, take_rows
from ._tilt import is_by_heart, is_off, setting_that_tilts
from ._types import Dropped, Features, Folds, Model

# Fewer rows cannot measure a frozen model's tilt.
_FEWEST_ROWS = 50
Splits: TypeAlias = list[tuple[Indices, Indices]]


class MinimumCostClassifier(CostClassifier):
    """Fits a model as it is, and predicts the action of least expected cost.

    Parameters
    ----------
    estimator : classifier
        It needs `predict_proba`, unless it is calibrated. A `FrozenEstimator` is never refitted.
    costs : CostMatrix or Policy, optional
        Any number of classes and actions. By default, 0-1 costs with ties to the first class. A policy's
        prices, conditions and other settings hold in `predict`. One with a guarantee needs the frozen model
        that it was shown for. Neither that nor a calibrated one is calibrated again.
    calibration : "auto", "affine", "sigmoid", "isotonic" or None
        "affine" runs `leastcost.calibrate` on out-of-fold scores, and puts the result in `policy_`, which
        then reads the inner model's probabilities, or its margins; for two classes, as `[0, margin]`.
        "auto" does that only for a model that is tilted, as by class weights or a sampler, or whose mean
        probabilities are measurably off; a frozen one then gets just a bias. None trusts the model.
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
        Decides on the scores of `estimator_`. Those of `predict_proba` are calibrated already.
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

    # Of the rows that it was calibrated on, for the export to ONNX.
    _least_score = 0.0

    def __init__(
        self,
        estimator: Model,
        costs: CostMatrix | Policy | None = None,
        *,
        calibration: Literal["auto", "affine", "sigmoid", "isotonic"] | None = "auto",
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
        """Fits the model, calibrates it if need be, and sets `policy_`.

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
        check_choice("calibration", self.calibration, ["auto", "affine", "sigmoid", "isotonic", None])
        reads_margins = getattr(self.costs, "logits", False) and hasattr(self.estimator, "decision_function")
        self._check_policy(reads_margins)
        if self.calibration in ("auto", None) and not (
            reads_margins or hasattr(self.estimator, "predict_proba")
        ):
            raise LeastCostError(
                f"{type(last_step(self.estimator)).__name__} has no predict_proba. "
                "Set calibration='affine', or use TunedThresholdClassifier."
            )
        training, model = self._start_fit(X, y, sample_weight), fresh(self.estimator)
        params = self._for_inner(params, model)
        if self.calibration in ("sigmoid", "isotonic"):
            self.estimator_ = self._calibrated(model, training, params)
        else:
            params, split_params = self._parted(model, training, params)
            self.estimator_ = fit_model(fresh(model), training.X, training.y, params)
        self.classes_ = np.asarray(self.estimator_.classes_)
        logits = not hasattr(self.estimator_, "predict_proba") or (
            reads_margins and hasattr(self.estimator_, "decision_function")
        )
        given = Settings(self.costs_, ties="first") if self.costs is None else settings_of(self.costs)
        self.policy_ = Policy._of(given.replace(classes=self.classes_, logits=logits))
        self._check_margins(model)
        self._least_score = 0.0
        if self.policy_.guarantees:
            check_kept(self.policy_, *self._held_out(model, training, params, None))
        if len(self.classes_) > 1 and self.calibration == "affine":
            rows, amounts = self._held_out(
                model, training, params, self._folds(model, training, split_params)
            )
            self.policy_ = fit(self.policy_, rows, amounts, must_rise=True)
        elif len(self.classes_) > 1 and self.calibration == "auto" and self.costs is not None:
            self._mend_tilt(model, training, params, split_params)
        return self

    def _money(self, costs: Any) -> CostMatrix:
        return settings_of(costs).costs

    def _check_policy(self, reads_margins: bool) -> None:
        if isinstance(self.costs, Policy):
            check_free = self.costs._settings.steering.check_free
            if not is_frozen(self.estimator):
                check_free("fitting a model that is not in a FrozenEstimator")
            if self.costs.logits and not reads_margins:
                check_free("reading probabilities in place of logits")
            if self.calibration not in ("auto", None):
                _check_uncalibrated(self.costs, f"calibration={self.calibration!r}")

    def _parted(self, model: Any, training: Training, params: dict[str, Any]) -> list[dict[str, Any]]:
        """The parameters of the model's `fit`, and those of the folds."""
        if routing_enabled():
            return self._routed_with_folds(params, training.weights)
        # Unless folds are asked for, groups are for a search inside.
        is_asked = self.calibration not in ("auto", None) or not isinstance(self.cv, numbers.Integral)
        groups = (
            {"groups": params.pop("groups")} if is_asked and self.calibration and "groups" in params else {}
        )
        return [with_weights(model, None if is_frozen(model) else training.weights, params), groups]

    def _mend_tilt(
        self, model: Any, training: Training, params: dict[str, Any], split_params: dict[str, Any]
    ) -> None:
        """A model that learns its rows by heart shows no tilt on them, so its settings count too."""
        cause, counts = setting_that_tilts(model), np.unique(training.y, return_counts=True)[1]
        has_folds = not (is_frozen(model) or get_tags(model).input_tags.pairwise) and counts.min() > 1
        are_few = is_frozen(model) and (len(counts) < len(self.classes_) or len(training.y) < _FEWEST_ROWS)

        def seems_off(fitted: Any) -> bool:
            return not are_few and bool(is_off(fitted, training.X, training.y, training.weights))

        if self.policy_.guarantees or self.policy_._settings.is_calibrated:
            # The policy's own calibration may have mended it.
            if (cause or seems_off(self.estimator_)) and (
                not self.policy_._settings.is_calibrated or seems_off(self)
            ):
                _check_uncalibrated(self.policy_, "the model is tilted, and mending that")
        elif are_few:
            if cause:
                raise LeastCostError(
                    f"the frozen model {cause}, so the costs would count twice, and these rows are too few "
                    f"to measure that. Fit on {_FEWEST_ROWS} or more, of every class; or to trust the model, "
                    "set calibration=None."
                )
        elif cause or seems_off(self.estimator_):
            # On the rows that trained it, a temperature would only reward what was learnt by heart.
            folds = self._folds(model, training, split_params) if has_folds else None
            rows, amounts = self._held_out(model, training, params, folds)
            if has_folds:
                self.policy_ = fit(self.policy_, rows, amounts)
            elif not is_by_heart(self.policy_, rows):
                self.policy_ = affine(self.policy_, rows, bias_only=True)
            elif cause:
                raise LeastCostError(
                    f"the model {cause}, so the costs would count twice, and it knows these rows too well "
                    "for that to be measured. Fit on rows that it has not seen; or to trust it, set "
                    "calibration=None."
                )

    def _check_margins(self, model: Any) -> None:
        is_by_pair = getattr(last_step(model), "decision_function_shape", "") == "ovo"
        if self.policy_.logits and len(self.classes_) > 2 and is_by_pair:
            raise LeastCostError("margins between pairs are no logits; set decision_function_shape='ovr'.")

    def _held_out(
        self, model: Any, training: Training, params: dict[str, Any], folds: Splits | None
    ) -> tuple[Labelled, AmountValues]:
        """The rows that the folds hold out, with their amounts. With no folds, all rows, by `estimator_`."""
        if folds is None:
            rows, scores = np.arange(len(training.y)), [self._scores(self.estimator_, training.X)]
        else:
            self._require_features()
            rows, scores = np.concatenate([test for _, test in folds]), []
            for train, test in folds:
                fitted = training.fit(fresh(model), params, train)
                scores.append(self._scores(fitted, take_rows(training.X, test)))
        truth = encode(label_column(training.y[rows], "y"), self.costs_.classes, "y", "classes")
        amounts = amounts_of_rows(amount_values(self.policy_.amounts, training.amounts, Alignment()), rows)
        weights = None if training.weights is None else training.weights[rows]
        self._least_score = float(min(part.min() for part in scores))
        return Labelled(np.concatenate(scores), truth, weights), amounts

    def _scores(self, model: Any, features: Any) -> Floats:
        """What `policy_` reads: probabilities, or the margins of a model that has none."""
        if not self.policy_.logits:
            return probabilities(model, features, self.classes_)
        found = margins(model, features, self.classes_)
        return found if found.ndim == 2 else np.stack([np.zeros_like(found), found], axis=1)

    def _calibrated(self, model: Any, training: Training, params: dict[str, Any]) -> Any:
        order = model.classes_ if is_frozen(model) else last_step(model).get_params().get("class_names")
        if order is not None and len(order) == 2 and not is_sorted(order):
            raise LeastCostError(
                "scikit-learn cannot calibrate a model whose two classes are not in sorted order, "
                f"{listed(list(order))}. Train it with sorted class_names, or leave calibration out."
            )
        own, split_params = self._parted(model, training, dict(params))
        # With routing on, CalibratedClassifierCV routes them itself.
        params = (
            {name: one for name, one in params.items() if name not in split_params}
            if routing_enabled()
            else own
        )
        if training.weights is not None:
            params["sample_weight"] = training.weights
        folds: Any = self._folds(model, training, split_params) or [(np.arange(len(training.y)),) * 2]
        self._check_classes(training, [test for _, test in folds], "holds out")
        if isinstance(self.cv, numbers.Integral) and not is_frozen(model):
            folds = len(folds)  # The same folds, without their rows in every pickle.
        with warnings.catch_warnings():
            # A Pipeline does get the weights, under the name of its last step.
            warnings.filterwarnings("ignore", "Since .* does not appear to accept sample_weight")
            calibrated = CalibratedClassifierCV(model, method=self.calibration, cv=folds)
            if is_frozen(model):
                return calibrated.fit(training.X, training.y, **params)
            return fit_model(calibrated, training.X, training.y, params)

    def _folds(self, model: Any, training: Training, split_params: dict[str, Any]) -> Splits | None:
        """The folds for calibration. A frozen model has none."""
        labels, counts = np.unique(training.y, return_counts=True)
        if is_frozen(model):
            if set(labels.tolist()) != set(model.classes_.tolist()):
                raise LeastCostError(
                    f"calibration needs rows of each of the frozen model's classes, "
                    f"{listed(model.classes_.tolist())}, "
                    f"but y has {listed(labels.tolist())}. Add rows, or leave calibration out."
                )
            return None
        if counts.min() < 2:
            raise LeastCostError(
                f"the class {labels.tolist()[counts.argmin()]!r} has 1 sample, which is too few. "
                "Add rows, or leave calibration out."
            )
        cv = min(int(self.cv), int(counts.min())) if isinstance(self.cv, numbers.Integral) else self.cv
        folds = list(check_cv(cv, training.y, classifier=True).split(training.X, training.y, **split_params))
        self._check_classes(training, [train for train, _ in folds], "trains on")
        return folds

    def _check_classes(self, training: Training, parts: list[Indices], use: str) -> None:
        labels = np.unique(training.y)
        for absent in (absent for rows in parts if len(absent := np.setdiff1d(labels, training.y[rows]))):
            raise LeastCostError(
                f"a fold {use} no rows of the classes {listed(absent.tolist())}, so calibration would be "
                "wrong. Use stratified folds, such as cv=5 or StratifiedGroupKFold, or set calibration=None."
            )

    def predict_proba(self, X: Features) -> Floats:
        """The model's probabilities, as `policy_` calibrates them. Costs play no part.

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
        return self.policy_.probabilities(scores) if self.policy_._settings.checked.has_softmax else scores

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
        return self.policy_.decide(posteriors, amounts=amounts_in(X, self.policy_))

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
        return self.policy_.expected_costs(posteriors, amounts=amounts_in(X, self.policy_))

    def get_metadata_routing(self) -> MetadataRouter:
        """The routing of `fit`'s metadata to the inner model, and to the folds for calibration."""
        router = super().get_metadata_routing()
        return router if self.calibration is None else route_to_splitter(router, self.cv)


def _check_uncalibrated(policy: Policy, change: str) -> None:
    policy._settings.steering.check_free(f"{change} (which calibration=None leaves out)")
    if policy._settings.is_calibrated:
        raise LeastCostError(
            f"{change} would replace or repeat the policy's own calibration. To keep that, set "
            "calibration=None; to fit it afresh, pass the policy as it was before calibrate."
        )
