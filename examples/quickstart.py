"""Least-cost decisions on real data: what they save, and how fast they are."""

import timeit
from typing import Any

import leastcost as lc
import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def model() -> Any:
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def compare_with_arg_max(title: str, X: np.ndarray, y: np.ndarray, costs: lc.CostMatrix) -> None:
    classes = np.unique(y)
    posteriors = cross_val_predict(model(), X, y, cv=FOLDS, method="predict_proba")
    policy = lc.Policy(costs, classes=classes)
    print(f"\n{title}\n  cross-validated cost per row")
    print(f"    arg-max:            {lc.mean_cost(y, classes[posteriors.argmax(axis=1)], costs):.3f}")
    print(f"    least cost:         {lc.mean_cost(y, policy.decide(posteriors), costs):.3f}")
    if len(classes) == 2:
        print(f"    rebalanced learner: {lc.mean_cost(y, rebalanced_predictions(X, y, costs), costs):.3f}")

    many = posteriors[np.random.default_rng(0).integers(len(y), size=1_000_000)]
    values = costs.values[:, [costs.classes.index(label) for label in classes]]
    ours = min(timeit.repeat(lambda: policy.argmin(many), number=1, repeat=5))
    numpys = min(timeit.repeat(lambda: (many @ values.T).argmin(axis=1), number=1, repeat=5))
    print(
        f"  a million rows: {ours * 1e3:.1f} ms, against NumPy's {numpys * 1e3:.1f} ms ({numpys / ours:.1f}x)"
    )


def rebalanced_predictions(X: np.ndarray, y: np.ndarray, costs: lc.CostMatrix) -> np.ndarray:
    """The plain predictions of a learner that was trained on a cost-proportional sample."""
    predictions = np.empty_like(y)
    for train, test in FOLDS.split(X, y):
        rows = train[lc.rebalance(y[train], costs, strategy="over", rng=0).indices]
        predictions[test] = model().fit(X[rows], y[rows]).predict(X[test])
    return predictions


def main() -> None:
    lc.show_config()
    cancer = load_breast_cancer()
    costs = lc.CostMatrix.binary(fp=1, fn=20, negative="benign", positive="malignant")
    title = "Breast cancer: a missed tumour costs 20 false alarms"
    compare_with_arg_max(title, cancer.data, cancer.target_names[cancer.target], costs)

    read, written = np.indices((10, 10))
    costs = lc.CostMatrix(np.where(read > written, 10, 1) * np.abs(read - written), rows="predicted")
    title = "Digits on a cheque: paying too much costs ten times as much as paying too little"
    compare_with_arg_max(title, *load_digits(return_X_y=True), costs)


if __name__ == "__main__":
    print("These tables are small, so this demo limits itself to one thread.")
    with threadpool_limits(1):
        main()
