"""Looking into, and fitting, the user's estimator."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ParamSpec, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import check_scoring, get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest, MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._errors import LeastCostError
from .._inputs.label_columns import encode, label_column
from .._inputs.labels import as_labels
from .._types import Doubles, Labels
from ._scorer import CostScorer

# Under this name, routed weights reach the last step of a Pipeline and no other.
_ALIAS = "leastcost_sample_weight"

Arguments = ParamSpec("Arguments")
Fitted = TypeVar("Fitted")


def routing_enabled() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def last_step(estimator: Any) -> Any:
    return last_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def is_frozen(estimator: Any) -> bool:
    return isinstance(last_step(estimator), FrozenEstimator)


def frozen_classes(estimator: Any) -> Labels:
    return as_labels(estimator.classes_, "the frozen model's classes_")


def members(estimator: Any) -> Iterator[Any]:
    """The estimators among its own parameters, such as the steps of a Pipeline."""
    for value in estimator.get_params(deep=False).values():
        for entry in value if isinstance(value, list | tuple) else [value]:
            for part in entry if isinstance(entry, list | tuple) else [entry]:
                if hasattr(part, "get_params") and not isinstance(part, type):
                    yield part


def within(estimator: Any) -> Iterator[Any]:
    """It and all the estimators that it would fit."""
    yield estimator
    is_whole = isinstance(estimator, FrozenEstimator) or not hasattr(estimator, "get_params")
    for member in () if is_whole else members(estimator):
        yield from within(member)


def is_catboost(model: Any) -> bool:
    return any(base.__module__.startswith("catboost") for base in type(model).__mro__)


def fresh(estimator: Any) -> Any:
    """As `clone`, which refuses CatBoost if it holds a list, as of `cat_features`, but not a tuple."""
    twins = {
        id(model): type(model)(
            **{
                name: tuple(value) if isinstance(value, list | np.ndarray) else value
                for name, value in model.get_params().items()
            }
        )
        for model in within(estimator)
        if is_catboost(model)
    }
    return copy.deepcopy(estimator, twins) if twins else clone(estimator)


def all_or_nothing(fit: Callable[Arguments, Fitted]) -> Callable[Arguments, Fitted]:
    """A `fit` that fails leaves the estimator as it was. A model that predates routing is fitted without."""

    @functools.wraps(fit)
    def guarded(*args: Arguments.args, **params: Arguments.kwargs) -> Fitted:
        before = dict(attributes := vars(args[0]))
        can_route = hasattr(last_step(attributes.get("estimator", args[0])), "get_metadata_routing")
        try:
            with config_context(enable_metadata_routing=can_route and routing_enabled()):
                return fit(*args, **params)
        except BaseException:
            attributes.clear()
            attributes.update(before)
            raise

    return guarded


def with_weights(estimator: Any, weights: Doubles | None, params: Mapping[str, Any]) -> dict[str, Any]:
    """`params`, plus what takes `weights` to the last step of `estimator`, which must be a clone."""
    if weights is None:
        return dict(params)
    key, last = _weight_key(estimator), last_step(estimator)
    if key in params or "sample_weight" in params:
        raise LeastCostError(
            f"{key} would replace the weights that are passed on; pass yours as sample_weight=."
        )
    if routing_enabled():
        key = "sample_weight"
        _request_weights(last)
        if last is not estimator and has_fit_parameter(last, key):
            last.set_fit_request(sample_weight=_ALIAS)
            key = _ALIAS
    return {**params, key: weights}


def _request_weights(estimator: Any) -> None:
    """Makes each model inside a clone ask for routed weights, unless the user has said otherwise."""
    if not isinstance(get_routing_for_object(estimator), MetadataRouter):
        return
    for model in (last_step(member) for member in members(estimator) if hasattr(member, "predict")):
        request = get_routing_for_object(model)
        if (
            has_fit_parameter(model, "sample_weight")
            and isinstance(request, MetadataRequest)
            and request.fit.requests.get("sample_weight") is None
        ):
            model.set_fit_request(sample_weight=True)
        _request_weights(model)
        # A search accepts routed weights even if only its scorer wants them. Bagging draws rows by them.
        draws = isinstance(estimator, BaggingClassifier)
        if not (draws or get_routing_for_object(model).consumes("fit", ["sample_weight"])):
            raise LeastCostError(
                f"{type(model).__name__} does not request sample_weight, and weights are never dropped. "
                "Call set_fit_request(sample_weight=True) on it."
            )


def _weight_key(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, step = estimator.steps[-1]
        return f"{name}__{_weight_key(step)}"
    inner = getattr(estimator, "estimator", None)
    # These pass weights on under that very name. The first would calibrate with them alone otherwise.
    if isinstance(estimator, CalibratedClassifierCV | VotingClassifier | StackingClassifier):
        if all(_weight_key(member) == "sample_weight" or routing_enabled() for member in members(estimator)):
            return "sample_weight"
    elif has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    elif inner is not None and inspect.getfullargspec(inspect.unwrap(estimator.fit)).varkw:
        key = _weight_key(inner)
        if hasattr(estimator, "scoring") and not _scores_by_weight(estimator, key):
            raise LeastCostError(
                f"{type(estimator).__name__} would score its candidates without the weights, and so pick the "
                "wrong one. Put the search outside the cost-sensitive estimator; or turn metadata routing "
                "on, and call set_score_request(sample_weight=True) on its scorer or its model."
            )
        return key
    raise _takes_no_weights(estimator)


def _takes_no_weights(estimator: Any) -> LeastCostError:
    return LeastCostError(
        f"{type(estimator).__name__} cannot take sample_weight here, and weights are never dropped. "
        "Use an estimator that takes it, or CostingClassifier or CostSampler, which resample instead."
    )


def check_could_request_weights(estimator: Any) -> None:
    """Routing passes in silence over a model that has no way to ask for them."""
    model = last_step(estimator)
    routing, inner = get_routing_for_object(model), [one for one in members(model) if hasattr(one, "predict")]
    if is_frozen(model) or isinstance(model, BaggingClassifier):
        return
    if inner and isinstance(routing, MetadataRouter):
        for member in inner:
            check_could_request_weights(member)
    elif not (has_fit_parameter(model, "sample_weight") or routing.consumes("fit", ["sample_weight"])):
        raise _takes_no_weights(model)


def _scores_by_weight(search: Any, key: str) -> bool:
    """From scikit-learn 1.7, a search hands weights of that very name to scorers that say they take them."""
    scorer = check_scoring(search.estimator, search.scoring)
    if routing_enabled():
        return bool(get_routing_for_object(scorer).consumes("score", ["sample_weight"]))
    forwards = key == "sample_weight" and hasattr(search, "_check_scorers_accept_sample_weight")
    asked = getattr(scorer, "_accept_sample_weight", lambda: key in inspect.signature(scorer).parameters)
    return forwards and bool(asked())


def seeded(estimator: Any, seed: int) -> Any:
    """A clone with every `random_state`, at any depth, set to `seed`."""
    names = [name for name in estimator.get_params() if name.split("__")[-1] == "random_state"]
    return fresh(estimator).set_params(**dict.fromkeys(names, seed))


def fit_model(estimator: Any, X: Any, y: NDArray[Any], params: Mapping[str, Any]) -> Any:
    """Fits a clone that the caller made. A model fitted on one class always predicts that class."""
    if is_frozen(estimator):
        return estimator.fit(X, y, **params)
    classes = np.unique(y)
    if len(classes) == 1:
        return DummyClassifier().fit(np.zeros((len(y), 1)), y)
    has_xgboost = any(type(model).__module__.startswith("xgboost") for model in within(estimator))
    if has_xgboost and classes.tolist() != list(range(len(classes))):
        estimator = Numbered(estimator)
    estimator.fit(X, y, **params)
    return estimator


def _scores_by_label(search: Any, classes: NDArray[Any]) -> bool:
    """Whether its scorer names a class, if only as the default `pos_label=1`, that numbering would move."""
    scoring = getattr(search, "scoring", None)
    scoring = list(scoring.values()) if isinstance(scoring, dict) else scoring
    for given in scoring if isinstance(scoring, list | tuple | set) else [scoring]:
        scorer = get_scorer(given) if isinstance(given, str) else given
        options = getattr(scorer, "_kwargs", {})
        positive = getattr(scorer, "_get_pos_label", lambda: None)()
        is_moved = positive is not None and not positive == classes[1] == 1
        if isinstance(scorer, CostScorer) or "labels" in options:
            return True
        if is_moved and options.get("average", "binary") == "binary":
            return True
    return False


class Numbered(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gives XGBoost the labels 0..k-1 that it insists on, as when a sample misses a class."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        self.classes_, numbers = np.unique(y, return_inverse=True)
        for search in (one for one in within(self.estimator) if _scores_by_label(one, self.classes_)):
            raise LeastCostError(
                f"XGBoost needs the labels as 0, 1, ..., which the scorer of {type(search).__name__} would "
                "not know. Put the search outside the cost-sensitive estimator."
            )
        for name, sets in params.items():
            if name.split("__")[-1] == "eval_set" and sets is not None:
                params[name] = [(rows, self._numbers(labels)) for rows, labels in sets]
        self.estimator.fit(X, numbers, **params)
        return self

    def _numbers(self, labels: Any) -> Any:
        return encode(label_column(labels, "eval_set"), as_labels(self.classes_, "y"), "eval_set", "classes")

    def __getattr__(self, name: str) -> Any:
        """The model's fitted attributes, such as `feature_importances_`."""
        if name.startswith("_") or name == "estimator":
            raise AttributeError(name)
        return getattr(self.estimator, name)

    def predict(self, X: Any) -> Any:
        return self.classes_[self.estimator.predict(X)]

    def predict_proba(self, X: Any) -> Any:
        return self.estimator.predict_proba(X)
