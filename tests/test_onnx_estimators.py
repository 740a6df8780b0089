"""The estimators through skl2onnx."""

import leastcost as lc
import numpy as np
import pandas as pd
import pytest
import skl2onnx
from leastcost.export import to_onnx
from leastcost.sklearn import CostWeightedClassifier, MinimumCostClassifier, TunedThresholdClassifier
from onnxruntime import InferenceSession
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {"a": RNG.normal(size=900), "loss": RNG.lognormal(0, 1, 900), "b": RNG.normal(size=900)}
).astype("f4")
Y = np.where(FRAME.a + RNG.logistic(size=900) > 1, "bad", "good")
LABELS = {"negative": "good", "positive": "bad"}
VOTES, LOSS = (
    lc.CostMatrix.binary(fp=4, fn=6, **LABELS),
    lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss"), **LABELS),
)


def run(model, X):
    session = InferenceSession(model.SerializeToString())
    inputs = [one.name for one in session.get_inputs()]
    return session.run(
        None,
        {inputs[0]: np.asarray(X)} if len(inputs) == 1 else {name: X[[name]].to_numpy() for name in inputs},
    )


def assert_converts(estimator, X, **options):
    label, *probabilities = run(skl2onnx.to_onnx(estimator, X[:1], **options), X)
    expected = estimator.predict(pd.DataFrame(X, columns=FRAME.columns) if isinstance(X, np.ndarray) else X)
    assert label.tolist() == expected.tolist()
    assert len(set(expected)) > 1
    for found in probabilities:
        np.testing.assert_allclose(
            found, estimator.predict_proba(X if hasattr(X, "iloc") else FRAME), atol=1e-5
        )


MODELS = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "tied votes": RandomForestClassifier(10, random_state=0, max_samples=200),
    "frozen": FrozenEstimator(LogisticRegression().fit(FRAME, Y)),
    "margins": LinearSVC(),
}


@pytest.mark.filterwarnings("ignore:.*left out of the calibration")
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("costs", [VOTES, LOSS])
def test_the_first_output_is_predicts(name, costs):
    options = {"drop_amounts": name != "frozen"}
    estimators = [
        TunedThresholdClassifier(MODELS[name], costs, **options),
        MinimumCostClassifier(
            MODELS[name],
            costs.with_action("ask", 1.5 if costs is VOTES else 0.5),
            calibration="affine",
            **options,
        ),
        MinimumCostClassifier(
            MODELS[name], costs, calibration="sigmoid" if name == "margins" else None, **options
        ),
    ]
    for estimator in estimators:
        assert_converts(estimator.fit(FRAME, Y), FRAME)
        assert_converts(estimator, FRAME.to_numpy(), target_opset=15, options={"zipmap": False})


def test_named_columns_three_classes_and_a_pipeline_around():
    X, y = (
        FRAME.assign(kind=RNG.choice(["u", "v"], 900)),
        np.digitize(FRAME.a + RNG.normal(size=900), [-1, 1]),
    )
    columns = make_column_transformer((StandardScaler(), ["a", "b"]), (OneHotEncoder(), ["kind"]))
    costs = lc.CostMatrix.ordinal(range(3)).with_action(3, 0.1 * lc.Amount("loss"))
    assert_converts(MinimumCostClassifier(make_pipeline(columns, LogisticRegression()), costs).fit(X, y), X)
    assert_converts(MinimumCostClassifier(LinearSVC(), costs, calibration="affine").fit(FRAME, y), FRAME)
    around = make_pipeline(StandardScaler(), TunedThresholdClassifier(LogisticRegression(), VOTES))
    assert_converts(around.fit(FRAME, Y), FRAME.to_numpy())


@pytest.mark.parametrize("zipmap", [True, False])
def test_a_policy_is_appended_to_a_converted_model(zipmap):
    model = LogisticRegression().fit(X := FRAME.to_numpy(), Y)
    policy = lc.Policy(VOTES, classes=None if zipmap else model.classes_)
    _, label = run(to_onnx(policy, model=skl2onnx.to_onnx(model, X[:1], options={"zipmap": zipmap})), X)
    assert label.tolist() == lc.decide(model.predict_proba(X), VOTES, classes=model.classes_).tolist()


@pytest.mark.parametrize(
    ("estimator", "X", "message"),
    [
        (TunedThresholdClassifier(RidgeClassifier(), VOTES), FRAME, "has no predict_proba"),
        (MinimumCostClassifier(LogisticRegression(), LOSS), FRAME.iloc[:, ::-1], "in that order"),
        (CostWeightedClassifier(LogisticRegression(), VOTES), FRAME, "CostWeightedClassifier"),
    ],
)
def test_what_cannot_be_converted_is_refused(estimator, X, message):
    with pytest.raises((lc.LeastCostError, RuntimeError), match=message):
        skl2onnx.to_onnx(estimator.fit(FRAME, Y), X[:1])
