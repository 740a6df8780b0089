"""What the cost-sensitive classifiers share."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d, validate_data

from .. import _leastcost, _messages
from .._costs.matrix import CostMatrix, table_of
from .._costs.roles import right_actions
from .._decide.policy import Policy
from .._errors import LeastCostError, listed
from .._evaluate.metrics import mean_cost
from .._evaluate.outcomes import Outcomes
from .._inputs.containers import arrow_array, column_names, is_masked, only_column, plain
from .._inputs.labels import as_labels, label_array, positions
from .._training.weights import Approximation, row_weights
from .._types import Doubles, Indices
from ._dominance import undominated
from ._held_out import PARAMETERS, HeldOut, held_out, with_held_out
from ._inner import (
    check_could_request_weights,
    fit_model,
    fresh,
    frozen_classes,
    is_catboost,
    is_frozen,
    routing_enabled,
    within,
)
from ._tables import aligned, amounts_in, count_rows, take_rows, training_amounts, without_columns
from ._tilt import refuse_tilt, setting_that_tilts
from ._types import Dropped, Features, Model


@dataclass(frozen=True)
class Training:
    """The checked arguments of `fit`. `X` is what the inner model sees."""

    X: Any
    y: NDArray[Any]
    amounts: Any
    weights: Doubles | None

    def fit(self, model: Any, params: dict[str, Any], rows: Indices) -> Any:
        """Fits a clone that the caller made, on some rows. Parameters that go by row are cut down too."""
        own = dict(params)
        for name, value in params.items():
            has_rows = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
            if has_rows and count_rows(value) == len(self.y) and name.rpartition("__")[2] not in PARAMETERS:
                own[name] = take_rows(value, rows)
        return fit_model(model, take_rows(self.X, rows), self.y[rows], own)


def inner_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class CostClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    __metadata_request__fit: ClassVar = {"sample_weight": True}

    estimator: Model
    costs: CostMatrix | Policy | None
    drop_amounts: Dropped
    # Also the default of estimators that were pickled without it.
    method: Approximation = None
    # The action for each class of the inner model.
    _answers: NDArray[Any]

    def _start_fit(self, X: Any, y: Any, sample_weight: Any) -> Training:
        """Sets `classes_`, `costs_` and the attributes that describe X."""
        if y is None:
            raise LeastCostError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        aligned(X, y=y, sample_weight=sample_weight)
        y = only_column(y)
        y = column_or_1d(plain(y) if is_masked(y) or arrow_array(y) is not None else y, warn=True)
        if self.costs is None:
            assert_all_finite(y, input_name="y")
            check_classification_targets(y)
        costs = self._default_costs(y) if self.costs is None else self.costs
        given, costs = costs, self._money(costs)
        if count_rows(X) != len(y):
            raise LeastCostError(
                f"X has {count_rows(X)} rows and y has {len(y)}; pass one label for each row."
            )
        if is_frozen(self.estimator):
            positions(frozen_classes(self.estimator), costs.classes, "the frozen model", "classes")
        if y.dtype.kind in "iu" and all(isinstance(label, str) for label in costs.classes):
            raise LeastCostError(
                f"y holds numbers, but the classes are {listed(costs.classes)}. Use the same labels in both. "
                "Voting, stacking and cross_val_predict's probabilities replace labels by 0..k-1 in sorted "
                "order, so with those, number the labels and the costs that way yourself."
            )
        amounts = training_amounts(X, given)
        outcomes = Outcomes(y, costs, amounts, sample_weight, "y")
        if _leastcost.totals(outcomes, []).weight == 0:
            raise _messages.no_weight()
        validate_data(self, X, skip_check_array=True)
        self.classes_, self.costs_ = np.unique(y), costs
        self._dropped = self._amounts_to_drop(X, given.amounts)
        return Training(without_columns(X, self._dropped), y, amounts, outcomes.weights)

    def _money(self, costs: Any) -> CostMatrix:
        table_of(costs)
        return cast(CostMatrix, costs)

    def _default_costs(self, y: NDArray[Any]) -> CostMatrix:
        classes = (
            frozen_classes(self.estimator) if is_frozen(self.estimator) else as_labels(np.unique(y), "y")
        )
        if len(classes) < 2:
            raise LeastCostError(f"y has {len(classes)} class; a classifier needs at least two.")
        positive = classes[1] if len(classes) == 2 else None
        return CostMatrix(
            ~np.eye(len(classes), dtype=bool), rows="actual", classes=classes, positive=positive
        )

    def _amounts_to_drop(self, X: Any, amounts: tuple[str, ...]) -> tuple[str, ...]:
        if not isinstance(self.drop_amounts, Iterable):
            return amounts if self.drop_amounts else ()
        names = (self.drop_amounts,) if isinstance(self.drop_amounts, str) else tuple(self.drop_amounts)
        if unknown := [name for name in names if name not in (column_names(X) or ())]:
            raise LeastCostError(
                f"drop_amounts lists {listed(unknown)}, which X does not have. List columns of X, or pass "
                f"True for all the amounts, {listed(amounts)}."
            )
        return names

    def _check_tilt(self, model: Any, training: Training, weights: Doubles | None) -> None:
        """For methods that work by training, and so cannot mend a tilt. `weights` are those it had."""
        if self.costs is not None:
            refuse_tilt(model, training.X, training.y, weights)

    def _cost_weights(self, y: Any, amounts: Any, weights: Any) -> Doubles:
        return row_weights(Outcomes(y, self.costs_, amounts, weights, "y"), self.method).weights

    def _actions(self, X: Any, answers: NDArray[Any]) -> NDArray[Any]:
        """A model that was only trained on the costs may answer with an action that the amounts rule out."""
        has_amounts = self.costs_.amounts and set(self.costs_.amounts) <= set(column_names(X) or ())
        return undominated(answers, self.costs_, X) if has_amounts else answers

    def _for_inner(
        self, params: dict[str, Any], model: Any, sets: list[HeldOut] | None = None
    ) -> dict[str, Any]:
        """`params`, in which the held-out rows, or `sets` in their place, lack the columns that X lacks."""
        sets = (held_out(params) if self._dropped else []) if sets is None else sets
        return with_held_out(
            params, [one._replace(X=without_columns(one.X, self._dropped)) for one in sets], model
        )

    def _has_costs(self, rows: HeldOut, model: Any) -> bool:
        # Held-out rows skip a Pipeline's earlier steps, so their amounts come already transformed.
        are_transformed = len(getattr(model, "steps", ())) > 1 and not getattr(model, "transform_input", None)
        known = () if are_transformed else column_names(rows.X) or ()
        if rows.y is not None and set(self.costs_.amounts) <= set(known):
            return True
        if rows.has_weights():
            return False
        raise LeastCostError(
            "the costs of the held-out rows are unknown, so the model would stop early without regard to "
            "them. Pass eval_set as pairs (X, y), with the same columns as the X of fit. Behind other steps "
            "of a Pipeline their amounts cannot be read: pass weights for them, from example_weights."
        )

    def _weighted_for_inner(self, params: dict[str, Any], model: Any) -> dict[str, Any]:
        """As `_for_inner`, with the held-out rows weighted as the training rows are."""
        sets = held_out(params)
        for at, rows in enumerate(sets):
            if self.costs is not None and self._has_costs(rows, model):
                sets[at] = rows._replace(weights=self._cost_weights(rows.y, rows.X, rows.weights))
        return self._for_inner(params, model, sets)

    def _require_training(self, *, on_subsets: bool) -> None:
        if is_frozen(self.estimator):
            raise LeastCostError(
                f"{type(self).__name__} works by training, and a FrozenEstimator is never trained. "
                "Use MinimumCostClassifier for a model that is already fitted."
            )
        if self.costs is not None and (cause := setting_that_tilts(self.estimator)):
            raise LeastCostError(
                f"the inner model {cause}, so the costs would count twice. Remove that, and put any further "
                "weight in the costs or in sample_weight. MinimumCostClassifier mends such a model."
            )
        if on_subsets:
            self._require_features()

    def _require_features(self) -> None:
        if get_tags(self.estimator).input_tags.pairwise:
            raise LeastCostError(
                f"{type(self).__name__} takes subsets of the rows; pass features, not a precomputed kernel."
            )

    def _answers_for(self, classes: NDArray[Any]) -> NDArray[Any]:
        """The right action for each of `classes`, for methods that can only predict a class."""
        costs, right = self.costs_, right_actions(table_of(self.costs_))
        if extra := [action for at, action in enumerate(costs.actions) if at not in right]:
            raise LeastCostError(
                f"{type(self).__name__} can only predict classes, so it would never choose {listed(extra)}. "
                "Use MinimumCostClassifier or MetaCostClassifier, which take extra actions."
            )
        columns = positions(as_labels(classes, "y"), costs.classes, "y", "classes")
        return label_array(costs.actions)[[right[column] for column in columns]]

    def _routed(self, params: dict[str, Any]) -> dict[str, Any]:
        """The fit parameters that the inner model is to get."""
        return self._routed_with_folds(params, None)[0] if routing_enabled() else params

    def _routed_with_folds(self, params: dict[str, Any], weights: Doubles | None) -> list[dict[str, Any]]:
        """With routing on, the parameters of the inner model's `fit`, and those of the folds."""
        if weights is not None:
            check_could_request_weights(self.estimator)
            params = {**params, "sample_weight": weights}
        routed = process_routing(self, "fit", **params)
        return [dict(routed["estimator"]["fit"]), dict(routed.get("splitter", {}).get("split", {}))]

    def _features(self, X: Any) -> Any:
        # Not check_is_fitted, which takes a tenth as long as a linear model's whole prediction.
        if "_dropped" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")
        return without_columns(X, self._dropped) if self._dropped else X

    def score(self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Minus the mean cost of the predictions, so that a search picks the cheapest model.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            The features. Amounts are read from its columns, by name.
        y : array of shape (n,)
            Each row's true class.
        sample_weight : array of shape (n,), optional
            How much each row counts.

        Returns
        -------
        float
        """
        predicted = self.predict(X)
        aligned(X, y=y)
        return -mean_cost(
            y, predicted, self.costs_, amounts=amounts_in(X, self.costs_), sample_weight=sample_weight
        )

    def get_metadata_routing(self) -> MetadataRouter:
        """The routing of `fit`'s metadata to the inner model."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(
            estimator=self.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit")
        )

    def __sklearn_clone__(self) -> Any:
        twin = copy.copy(self)
        if any(map(is_catboost, within(self.estimator))):
            twin.estimator = fresh(self.estimator)
        return BaseEstimator.__sklearn_clone__(twin)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        tags.input_tags, tags.non_deterministic = inner.input_tags, inner.non_deterministic
        if inner.classifier_tags is not None:
            tags.classifier_tags.multi_class = inner.classifier_tags.multi_class
            tags.classifier_tags.poor_score = inner.classifier_tags.poor_score
        return tags


def route_to_splitter(router: Any, cv: Any) -> Any:
    return router.add(splitter=cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
