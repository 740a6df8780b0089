"""The rows, costs and estimators that the tests of the wrappers share."""

import leastcost as lc
import numpy as np
import pandas as pd
import pytest
from leastcost.sklearn import (
    CostingClassifier,
    CostWeightedClassifier,
    MetaCostClassifier,
    MinimumCostClassifier,
    TunedThresholdClassifier,
)
from sklearn.datasets import make_classification

X, NUMBERS = make_classification(600, 5, weights=[0.75], flip_y=0.15, class_sep=0.7, random_state=0)
Y = np.array(["good", "bad"])[NUMBERS]
FRAME = pd.DataFrame(X, columns=[*"abcde"]).assign(loss=np.random.default_rng(0).lognormal(1.3, 0.5, len(X)))
COSTS = lc.CostMatrix.binary(fp=1, fn=5, negative="good", positive="bad")
LOSS = lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss"), negative="good", positive="bad")
WEIGHTS = np.random.default_rng(1).uniform(0.5, 2, len(X))
KINDS = [
    MinimumCostClassifier,
    TunedThresholdClassifier,
    CostWeightedClassifier,
    CostingClassifier,
    MetaCostClassifier,
]
each_kind = pytest.mark.parametrize("kind", KINDS)


def build(kind, estimator, costs=None, **options):
    if kind in (CostingClassifier, MetaCostClassifier):
        options = {"n_estimators": 5, "random_state": 0, **options}
    return kind(estimator, costs, **options)
