"""`rebalance` as a step of imbalanced-learn's Pipeline."""

from typing import Any, Self

import numpy as np  # noqa: F401  For the text of `Seed`.
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._costs.matrix import CostMatrix, table_of
from .._inputs.label_columns import label_column
from .._training.rebalance import Strategy, rebalance
from .._training.weights import Approximation
from .._types import Label, Seed
from ._inner import all_or_nothing
from ._tables import aligned, take_rows, training_amounts
from ._types import Features


class CostSampler(BaseEstimator):  # type: ignore[misc]
    """Resamples the training rows in proportion to the costs, leaving their types and values untouched.

    The model after it is cost-sensitive already, so do not wrap that in `MinimumCostClassifier`.

    Parameters
    ----------
    costs : CostMatrix
    strategy, deterministic, size, method
        As for `leastcost.rebalance`.
    random_state : int or generator, optional
        Seeds the draws.

    Attributes
    ----------
    sample_indices_ : array of int
        The row of X for each row of the sample.
    rates_ : dict
        Each class's achieved factor. Absent if the costs have amounts.

    Examples
    --------
    >>> import leastcost as lc
    >>> from leastcost.sklearn import CostSampler
    >>> sampler = CostSampler(lc.CostMatrix.binary(fp=1, fn=2), strategy="over", random_state=0)
    >>> sampler.fit_resample([[10], [20], [30]], [0, 0, 1])
    ([[10], [20], [30], [30]], [0, 0, 1, 1])
    """

    rates_: dict[Label, float]
    # Also the default of samplers that were pickled without it.
    method: Approximation = None

    def __init__(
        self,
        costs: CostMatrix,
        *,
        strategy: Strategy = "under",
        deterministic: bool = False,
        size: int | None = None,
        method: Approximation = None,
        random_state: Seed = None,
    ) -> None:
        self.costs = costs
        self.strategy = strategy
        self.deterministic = deterministic
        self.size = size
        self.method = method
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Features, y: ArrayLike) -> Self:
        """Draws the sample, without taking its rows.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            The features. Amounts are read from its columns, by name.
        y : array of shape (n,)
            Each row's true class.

        Returns
        -------
        self
        """
        costs = table_of(self.costs)
        sample = rebalance(
            label_column(y, "y", aligned(X)).array,
            self.costs,
            strategy=self.strategy,
            deterministic=self.deterministic,
            size=self.size,
            amounts=training_amounts(X, self.costs),
            rng=self.random_state,
            method=self.method,
        )
        validate_data(self, X, skip_check_array=True)
        self.sample_indices_ = sample.indices
        if hasattr(self, "rates_"):
            del self.rates_
        if not costs.amounts:
            self.rates_ = sample.rates
        return self

    def fit_resample(self, X: Features, y: ArrayLike) -> tuple[Features, ArrayLike]:
        """Draws the sample, and takes its rows.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            The features. Amounts are read from its columns, by name.
        y : array of shape (n,)
            Each row's true class.

        Returns
        -------
        X, y
            Each in the type that it came in.
        """
        rows = self.fit(X, y).sample_indices_
        return take_rows(X, rows), take_rows(y, rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.no_validation = True
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
