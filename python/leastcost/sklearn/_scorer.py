"""Scoring in money, for searches and cross-validation."""

from collections.abc import Callable
from typing import Any, Literal, Self

from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import MetadataRequest

from .._costs.matrix import CostMatrix, table_of
from .._evaluate.metrics import cost_skill, mean_cost, savings
from .._inputs.containers import column_names
from .._options import check_choice
from ._tables import aligned, amounts_in, without_columns
from ._types import Features

_METRICS: dict[str, tuple[int, Callable[..., float]]] = {
    "cost": (-1, mean_cost),
    "savings": (1, savings),
    "skill": (1, cost_skill),
}


class CostScorer:
    def __init__(self, costs: CostMatrix, metric: str) -> None:
        self._costs, self._metric = costs, metric
        self._weight_request: bool | str | None = True

    def __call__(self, estimator: Any, X: Features, y: ArrayLike, sample_weight: Any = None) -> float:
        sign, metric = _METRICS[self._metric]
        amounts = amounts_in(X, self._costs)
        aligned(X, y=y)
        predicted = estimator.predict(without_columns(X, _unseen(estimator, X, self._costs.amounts)))
        return sign * metric(y, predicted, self._costs, amounts=amounts, sample_weight=sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether, or under which name, routed weights reach the score. By default they do."""
        self._weight_request = sample_weight
        return self

    def _accept_sample_weight(self) -> bool:
        # A search with several scorers asks each one this, when metadata routing is off.
        return True

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    def __repr__(self) -> str:
        return f"cost_scorer(metric={self._metric!r})"


def _unseen(estimator: Any, X: Any, amounts: tuple[str, ...]) -> tuple[str, ...]:
    """The amounts that the model was trained without."""
    seen = getattr(estimator, "feature_names_in_", None)
    unseen = tuple(name for name in amounts if seen is None or name not in seen)
    # Names alone could mislead: LightGBM writes spaces as underscores.
    width = getattr(estimator, "n_features_in_", None) if seen is None else len(seen)
    return unseen if unseen and width == len(column_names(X) or ()) - len(unseen) else ()


def cost_scorer(costs: CostMatrix, *, metric: Literal["cost", "savings", "skill"] = "cost") -> CostScorer:
    """A scorer in money for `GridSearchCV` and `cross_val_score`. Greater is better.

    Amounts are taken from the columns of X. A model that was trained without those is not given them.

    Parameters
    ----------
    costs : CostMatrix
    metric : "cost", "savings" or "skill"
        Minus `mean_cost`, `savings` or `cost_skill`.

    Returns
    -------
    callable
        It takes `(estimator, X, y)`.

    Examples
    --------
    >>> import leastcost as lc
    >>> from leastcost.sklearn import cost_scorer
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0]] * 4, [0, 0, 0, 1]
    >>> cost_scorer(lc.CostMatrix.binary(fp=1, fn=5))(DummyClassifier().fit(X, y), X, y)
    -1.25
    """
    check_choice("metric", metric, list(_METRICS))
    table_of(costs)
    return CostScorer(costs, metric)
