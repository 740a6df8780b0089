"""Costing: a vote of models, each trained on a cost-proportional rejection sample."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _messages
from .._costs.matrix import CostMatrix
from .._training.resample import resample
from .._training.weights import Approximation
from .._types import Doubles
from ._base import Training
from ._ensemble import Ensemble, fit_on_rows, votes
from ._inner import all_or_nothing, fresh
from ._types import Dropped, Features, Model

_OTHER_METHODS = "Use CostWeightedClassifier or MinimumCostClassifier, which keep every row."


class CostingClassifier(Ensemble):
    """Costing (Zadrozny, Langford and Abe, 2003), for models that take no weights and give no scores.

    Each model sees each row with probability weight / largest weight. One whose sample has a single
    class always votes for it. A tied vote goes to the positive class, or else to the first.

    Parameters
    ----------
    estimator : classifier
    costs : CostMatrix, optional
        One action for each class. By default, 0-1 costs with ties to the first class.
    n_estimators : int
        How many models.
    drop_amounts : bool or list of names
        Keep those columns of X, or all the amounts', from the inner model.
        `predict` does not need them, but where X has them it takes no action that they rule out.
    method : "mean", optional
        Accepts the mean, where mistakes on one class cost different amounts. That is otherwise refused.
    n_jobs : int, optional
        How many models to fit at once, as in scikit-learn.
    random_state : int or RandomState, optional
        Seeds the samples, and each model's own `random_state`.
    verbose : int
        1 reports progress ten times, and 2 after every model.

    Attributes
    ----------
    estimators_ : list of fitted models
    classes_ : array of shape (k,)
    costs_ : CostMatrix

    Examples
    --------
    >>> import leastcost as lc
    >>> from leastcost.sklearn import CostingClassifier
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[0]] * 50 + [[1]] * 50, [0] * 48 + [1] * 2 + [0] * 35 + [1] * 15
    >>> model = CostingClassifier(LogisticRegression(), lc.CostMatrix.binary(fp=1, fn=5), random_state=0)
    >>> model.fit(X, y).predict([[0], [1]]).tolist()  # 4% and 30% are positive
    [0, 1]
    """

    def __init__(
        self,
        estimator: Model,
        costs: CostMatrix | None = None,
        *,
        n_estimators: int = 50,
        drop_amounts: Dropped = False,
        method: Approximation = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.n_estimators = n_estimators
        self.drop_amounts = drop_amounts
        self.method = method
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @all_or_nothing
    def fit(
        self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: object
    ) -> Self:
        """Fits each model on its sample. `sample_weight` multiplies the cost weights.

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
        self._require_training(on_subsets=True)
        training = self._start_fit(X, y, sample_weight)
        self._answers = self._answers_for(self.classes_)
        weights = self._cost_weights(training.y, training.amounts, training.weights)
        kept = np.array([weights[training.y == label].sum() for label in self.classes_]) / weights.max()
        lost = self.classes_[(kept > 0) & (kept < 0.5)].tolist() if self.costs is not None else []
        _messages.check_sample(lost, kept.sum(), len(weights), sized=False, cure=_OTHER_METHODS)
        model = fresh(self.estimator)
        member = partial(
            _fit_member, model, training, self._weighted_for_inner(self._routed(params), model), weights
        )
        self.estimators_ = list(self._each(member, seeds := self._seeds()))
        # On its own sample: a model that learns its rows by heart is off on the others with no tilt.
        kept_counts = np.bincount(resample(weights, rng=seeds[0]), minlength=len(weights))
        self._check_tilt(self.estimators_[0], training, kept_counts.astype(float))
        return self

    def predict_proba(self, X: Features) -> Doubles:
        """Each class's share of the votes, which is not its probability.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            The features. Amounts are read from its columns, by name.

        Returns
        -------
        array of shape (n, k)
        """
        features = self._features(X)
        counts: Doubles = sum(votes(model, features, self.classes_) for model in self.estimators_)  # type: ignore[assignment]
        return counts / len(self.estimators_)

    def predict(self, X: Features) -> NDArray[Any]:
        """The right action for the class with the most votes.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            The features. Amounts are read from its columns, by name.

        Returns
        -------
        array of shape (n,)
        """
        shares = self.predict_proba(X)
        last_wins_ties = self.costs is not None and self.classes_.tolist()[-1] == self.costs_.positive
        step = -1 if last_wins_ties else 1
        return self._actions(X, self._answers[::step][shares[:, ::step].argmax(axis=1)])


def _fit_member(
    estimator: Any, training: Training, params: dict[str, Any], weights: Doubles, seed: int
) -> Any:
    return fit_on_rows(estimator, training, params, resample(weights, rng=seed), seed)
