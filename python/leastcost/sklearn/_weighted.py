"""Training with each row weighted by the cost of a mistake on it."""

from typing import Any, Self

from numpy.typing import ArrayLike, NDArray
from sklearn.utils.metaestimators import available_if

from .._costs.matrix import CostMatrix
from .._training.weights import Approximation
from .._types import Floats
from ._base import CostClassifier, inner_has
from ._inner import all_or_nothing, fit_model, fresh, with_weights
from ._outputs import margins, predicted, probabilities
from ._types import Dropped, Features, Model


class CostWeightedClassifier(CostClassifier):
    """Trains a model with `example_weights`, so that its own predictions are the cheap ones.

    Parameters
    ----------
    estimator : classifier
        It must take `sample_weight`, or be a Pipeline whose last step does.
    costs : CostMatrix, optional
        One action for each class. By default, 0-1 costs.
    drop_amounts : bool or list of names
        Keep those columns of X, or all the amounts', from the inner model.
        `predict` does not need them, but where X has them it takes no action that they rule out.
    method : "mean", optional
        Accepts the mean, where mistakes on one class cost different amounts. That is otherwise refused.

    Attributes
    ----------
    estimator_ : classifier
        The fitted model.
    classes_ : array of shape (k,)
    costs_ : CostMatrix

    Examples
    --------
    >>> import leastcost as lc
    >>> from leastcost.sklearn import CostWeightedClassifier
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[0]] * 50 + [[1]] * 50, [0] * 48 + [1] * 2 + [0] * 35 + [1] * 15
    >>> model = CostWeightedClassifier(LogisticRegression(), lc.CostMatrix.binary(fp=1, fn=5))
    >>> model.fit(X, y).predict([[0], [1]]).tolist()  # 4% and 30% are positive
    [0, 1]
    """

    def __init__(
        self,
        estimator: Model,
        costs: CostMatrix | None = None,
        *,
        drop_amounts: Dropped = False,
        method: Approximation = None,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.drop_amounts = drop_amounts
        self.method = method

    @all_or_nothing
    def fit(
        self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: object
    ) -> Self:
        """Fits the model with the cost weights times `sample_weight`.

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
        self._require_training(on_subsets=False)
        training, model = self._start_fit(X, y, sample_weight), fresh(self.estimator)
        self._answers = self._answers_for(self.classes_)
        weights = self._cost_weights(training.y, training.amounts, training.weights)
        params = with_weights(model, weights, self._weighted_for_inner(self._routed(params), model))
        self.estimator_ = fit_model(model, training.X, training.y, params)
        self._check_tilt(self.estimator_, training, weights)
        return self

    def predict(self, X: Features) -> NDArray[Any]:
        """The right action for the class that the model predicts.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            The features. Amounts are read from its columns, by name.

        Returns
        -------
        array of shape (n,)
        """
        features = self._features(X)
        return self._actions(X, self._answers[predicted(self.estimator_, features, self.classes_)])

    @available_if(inner_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Features) -> Floats:
        """Probabilities tilted by the weights, not true ones. See `leastcost.unweight`.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            The features. Amounts are read from its columns, by name.

        Returns
        -------
        array of shape (n, k)
        """
        features = self._features(X)
        return probabilities(self.estimator_, features, self.classes_)

    @available_if(inner_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Features) -> Floats:
        """The weighted model's scores.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            The features. Amounts are read from its columns, by name.

        Returns
        -------
        array of shape (n, k), or (n,) for two classes
        """
        features = self._features(X)
        return margins(self.estimator_, features, self.classes_)
