"""MetaCost: relabel the training rows by least expected cost, and train on the new labels."""

import numbers
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.metaestimators import available_if

from .._costs.matrix import CostMatrix
from .._decide.calibrate import affine
from .._decide.labelled import Labelled
from .._decide.policy import Policy
from .._errors import LeastCostError, warn
from .._inputs.label_columns import encode, label_column
from .._inputs.labels import label_array
from .._options import real_number, whole_number
from .._training.resample import resample
from .._types import Doubles, Floats, Indices
from ._base import Training
from ._ensemble import Ensemble, fit_on_rows, votes
from ._held_out import held_out
from ._inner import all_or_nothing, fit_model, last_step, seeded, with_weights
from ._outputs import predicted, probabilities
from ._tables import count_rows
from ._types import Dropped, Features, Model


def _actions_are_classes(self: "MetaCostClassifier") -> bool:
    same = not isinstance(self.costs, CostMatrix) or self.costs.actions == self.costs.classes
    return same and hasattr(self.estimator, "predict_proba")


class MetaCostClassifier(Ensemble):
    """MetaCost (Domingos, 1999): one ordinary model whose own predictions are the cheap ones.

    Bagged models estimate each training row's probabilities, the row is relabelled with its cheapest
    action, and the model is fitted once more. A bag that misses a class gives it probability 0. If
    relabelling leaves one action even with calibrated probabilities, that action is always predicted,
    with a warning.

    Parameters
    ----------
    estimator : classifier
    costs : CostMatrix, optional
        Any number of classes and actions. By default, 0-1 costs with ties to the first class.
    n_estimators : int
        The number of bags.
    max_samples : float or int
        The rows drawn for each bag, with replacement: a share of all rows, or a count.
    use_proba : bool
        Average the models' probabilities, or else their votes.
    oob : bool
        Average only the models that did not see the row. A row that is in every bag gets all models.
    drop_amounts : bool or list of names
        Keep those columns of X, or all the amounts', from the inner model.
        `predict` does not need them, but where X has them it takes no action that they rule out.
    n_jobs : int, optional
        How many models to fit at once, as in scikit-learn.
    random_state : int or RandomState, optional
        Seeds the bags, and each model's own `random_state`.
    verbose : int
        1 reports progress ten times, and 2 after every model.

    Attributes
    ----------
    estimator_ : classifier
        The final model. If the actions mix text and numbers, its labels are their positions.
    relabelled_ : array of shape (n,)
        The action of each training row.
    classes_ : array of shape (k,)
    costs_ : CostMatrix

    Examples
    --------
    >>> import leastcost as lc
    >>> from leastcost.sklearn import MetaCostClassifier
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[0]] * 50 + [[1]] * 50, [0] * 48 + [1] * 2 + [0] * 35 + [1] * 15
    >>> model = MetaCostClassifier(LogisticRegression(), lc.CostMatrix.binary(fp=1, fn=5), random_state=0)
    >>> model.fit(X, y).predict([[0], [1]]).tolist()  # 4% and 30% are positive
    [0, 1]
    """

    def __init__(
        self,
        estimator: Model,
        costs: CostMatrix | None = None,
        *,
        n_estimators: int = 50,
        max_samples: float = 1.0,
        use_proba: bool = True,
        oob: bool = False,
        drop_amounts: Dropped = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.use_proba = use_proba
        self.oob = oob
        self.drop_amounts = drop_amounts
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @all_or_nothing
    def fit(
        self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: object
    ) -> Self:
        """Fits the bags, relabels the rows and fits the final model. Bags are drawn by `sample_weight`.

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
        if self.use_proba and not hasattr(self.estimator, "predict_proba"):
            raise LeastCostError(
                f"{type(last_step(self.estimator)).__name__} has no predict_proba; set use_proba=False."
            )
        training, params = self._start_fit(X, y, sample_weight), self._routed(params)
        *seeds, final_seed = self._seeds(extra=1)
        final = seeded(self.estimator, final_seed)
        with_weights(final, training.weights, params)  # A refusal should come before the bags are fitted.

        sets = held_out(params)
        known = [
            at for at, rows in enumerate(sets) if self.costs is not None and self._has_costs(rows, final)
        ]
        tables = [self._features(sets[at].X) for at in known]
        own, *others = self._posteriors(training, self._for_inner(params, final), seeds, tables)
        policy = Policy(self.costs_, classes=self.classes_, ties="first" if self.costs is None else None)
        chosen = policy.argmin(own, amounts=training.amounts)
        if len(self.classes_) > 1 and np.ptp(chosen) == 0:
            # Timid probabilities, such as AdaBoost's, can all lie on one side of a boundary.
            truth = encode(label_column(training.y, "y"), self.costs_.classes, "y", "classes")
            policy = affine(policy, Labelled(own, truth, training.weights))
            chosen = policy.argmin(own, amounts=training.amounts)
        actions, used = label_array(self.costs_.actions), np.unique(chosen)
        self.relabelled_ = actions[chosen]
        if len(used) == 1:
            warn(
                f"relabelling gave every row the action {self.costs_.actions[used[0]]!r}, so that is always "
                "predicted. The model may be too weak to beat it at these costs."
            )
        # Classifiers refuse fractions as labels, and mixed types.
        are_refused = actions.dtype == object or (actions.dtype.kind == "f" and (actions % 1).any())
        labels = np.arange(len(actions)) if are_refused else actions
        for at, posteriors in zip(known, others, strict=True):
            # The final model can only be judged on the actions that it learns.
            cheapest = policy.expected_costs(posteriors, amounts=sets[at].X)[:, used].argmin(axis=1)
            sets[at] = sets[at]._replace(y=labels[used[cheapest]])
        params = with_weights(final, training.weights, self._for_inner(params, final, sets))
        self.estimator_ = fit_model(final, training.X, labels[chosen], params)
        self._answers = actions[used[np.argsort(labels[used])]]
        if self.costs_.actions == self.costs_.classes:
            # A class that no row has can still be the cheapest compromise.
            self.classes_ = np.union1d(self.classes_, self._answers)
        return self

    def _posteriors(
        self, training: Training, params: dict[str, Any], seeds: list[int], tables: list[Any]
    ) -> list[Doubles]:
        """The bagged models' mean estimates for the training rows, and then for each of `tables`."""
        rows, tables = len(training.y), [training.X, *tables]
        bag = partial(_bag, self.estimator, training, params, self._bag_size(rows), self.use_proba, tables)
        sums = [np.zeros((count_rows(table), len(self.classes_))) for table in tables]
        outsiders, times_out = np.zeros_like(sums[0]), np.zeros((rows, 1))
        for done, (model, estimates, drawn) in enumerate(self._each(bag, seeds)):
            if not done:
                self._check_tilt(model, training, drawn.astype(float))
            left_out = drawn == 0
            for total, estimate in zip(sums, estimates, strict=True):
                total += estimate
            outsiders[left_out] += estimates[0][left_out]
            times_out[left_out] += 1
        own, *others = (total / len(seeds) for total in sums)
        return [
            np.where(bool(self.oob) & (times_out > 0), outsiders / np.maximum(times_out, 1), own),
            *others,
        ]

    def _bag_size(self, rows: int) -> int:
        if isinstance(self.max_samples, numbers.Integral):
            return whole_number(self.max_samples, "max_samples", least=1)
        if not 0 < real_number(self.max_samples, "max_samples") <= 1:
            raise LeastCostError(
                f"max_samples is {self.max_samples}; pass a share above 0 and up to 1, or a count."
            )
        return max(1, round(self.max_samples * rows))

    def predict(self, X: Features) -> NDArray[Any]:
        """The final model's action for each row.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            The features. Amounts are read from its columns, by name.

        Returns
        -------
        array of shape (n,)
        """
        features, learnt = self._features(X), np.sort(getattr(self.estimator_, "classes_", self._answers))
        return self._actions(X, self._answers[predicted(self.estimator_, features, learnt)])

    @available_if(_actions_are_classes)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Features) -> Doubles:
        """How likely each class is to be the cheapest prediction, not to be true.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            The features. Amounts are read from its columns, by name.

        Returns
        -------
        array of shape (n, k)
        """
        features = self._features(X)
        return probabilities(self.estimator_, features, self.classes_).astype(np.float64)


def _bag(
    estimator: Any,
    training: Training,
    params: dict[str, Any],
    size: int,
    use_proba: bool,
    tables: list[Any],
    seed: int,
) -> tuple[Any, list[Floats], Indices]:
    """One bagged model, its estimates for each of `tables`, and how often it saw each training row."""
    rows, classes = len(training.y), np.unique(training.y)
    weights = np.ones(rows) if training.weights is None else training.weights
    drawn = resample(weights, method="multinomial", size=size, rng=seed)
    model = fit_on_rows(estimator, training, params, drawn, seed)
    estimate = probabilities if use_proba else votes
    return (
        model,
        [estimate(model, table, classes) for table in tables],
        np.bincount(drawn, minlength=rows),
    )
