"""The rows on which boosting libraries stop early, which come among the parameters of `fit`."""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from sklearn.utils.validation import has_fit_parameter

from .._errors import LeastCostError
from ._inner import is_catboost, last_step, routing_enabled

# For each parameter that holds such rows, those that may hold their weights.
_WEIGHTS = {
    "eval_set": ("sample_weight_eval_set", "eval_sample_weight"),
    "eval_X": ("eval_sample_weight",),
    "X_val": ("sample_weight_val",),
}
_LABELS = {"eval_X": "eval_y", "X_val": "y_val"}
PARAMETERS = {*_WEIGHTS, *_LABELS.values(), *(name for names in _WEIGHTS.values() for name in names)}


class HeldOut(NamedTuple):
    """`y` is None if `X` is a library's own data set, which is passed on as it is."""

    X: Any
    y: Any
    weights: Any

    def has_weights(self) -> bool:
        own = self.X.get_weight() if self.y is None and hasattr(self.X, "get_weight") else ()
        return self.weights is not None or len(set(own)) > 1


def _find(params: Mapping[str, Any]) -> tuple[str, str]:
    """The prefix of a Pipeline's step, and the name of the parameter; empty if there is none."""
    for key, value in params.items():
        if (name := key.rpartition("__")[2]) in _WEIGHTS and value is not None:
            return key.removesuffix(name), name
    return "", ""


def held_out(params: Mapping[str, Any]) -> list[HeldOut]:
    prefix, name = _find(params)
    if not name:
        return []
    given = params[prefix + name]
    weights = next(
        (params[key] for one in _WEIGHTS[name] if params.get(key := prefix + one) is not None), None
    )
    if name == "eval_set":
        several = isinstance(given, list) or (isinstance(given, tuple) and isinstance(given[0], tuple))
        pairs = [
            pair if isinstance(pair, tuple | list) else (pair, None)
            for pair in (given if several else [given])
        ]
    else:
        labels = params.get(prefix + _LABELS[name])
        pairs = list(zip(given, labels, strict=True)) if isinstance(given, tuple) else [(given, labels)]  # type: ignore[arg-type]
    if isinstance(weights, Mapping):  # LightGBM also takes them by each set's number.
        weights = [weights.get(at) for at in range(len(pairs))]
    weights = [weights] if name == "X_val" else [*(weights or ()), *[None] * len(pairs)]
    return [HeldOut(X, y, own) for (X, y), own in zip(pairs, weights, strict=False)]


def with_held_out(params: Mapping[str, Any], sets: list[HeldOut], estimator: Any) -> dict[str, Any]:
    """`params` with `sets` in place of its own. `estimator` must be a clone."""
    if not sets:
        return dict(params)
    (prefix, name), model, weights = _find(params), last_step(estimator), [one.weights for one in sets]
    changed: dict[str, Any]
    if name == "eval_set":
        changed = {name: [one.X if one.y is None else (one.X, one.y) for one in sets]}
    elif name == "eval_X":
        changed = {name: tuple(one.X for one in sets), "eval_y": tuple(one.y for one in sets)}
    else:
        changed, weights = {name: sets[0].X, "y_val": sets[0].y}, weights[0]
    if any(one.weights is not old.weights for one, old in zip(sets, held_out(params), strict=True)):
        if key := next((key for key in _WEIGHTS[name] if has_fit_parameter(model, key)), None):
            changed[key] = weights
            if routing_enabled() and model is not estimator:
                model.set_fit_request(**{key: True})
        elif is_catboost(model):
            changed[name] = [
                _pool(one, model, {key.removeprefix(prefix): value for key, value in params.items()})
                for one in sets
            ]
        else:
            raise LeastCostError(
                f"{type(model).__name__} takes no weights for {name} here, so it would stop early without "
                f"regard to the costs. Leave {name} out, or use MinimumCostClassifier."
            )
    return {**params, **{prefix + key: value for key, value in changed.items()}}


def _pool(rows: HeldOut, model: Any, params: Mapping[str, Any]) -> Any:
    """CatBoost takes their weights only inside its own data set."""
    kinds = {
        kind: params.get(kind, model.get_params().get(kind))
        for kind in ("cat_features", "text_features", "embedding_features")
    }
    return (
        rows.X
        if rows.y is None
        else sys.modules["catboost"].Pool(rows.X, rows.y, weight=rows.weights, **kinds)
    )
