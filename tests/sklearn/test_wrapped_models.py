"""What the wrappers must not assume of the model inside them."""

import warnings

import leastcost as lc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
import skops.io
from catboost import CatBoostClassifier
from estimators import COSTS, FRAME, KINDS, LOSS, NUMBERS, X, Y, build, each_kind
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from leastcost.sklearn import (
    CostingClassifier,
    CostSampler,
    CostWeightedClassifier,
    MetaCostClassifier,
    MinimumCostClassifier,
    TunedThresholdClassifier,
    cost_scorer,
)
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier


def catboost(**options):
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return CatBoostClassifier(**{"iterations": 15, "learning_rate": 0.5, "depth": 2, **quiet, **options})


@each_kind
@pytest.mark.parametrize(
    ("labels", "names"),
    [([0, 1, 2], None), ([*"abc"], [*"cab"]), (["bad", "good"], ["good", "bad"]), ([False, True], None)],
)
def test_catboost_in_any_shape_and_order(kind, labels, names):
    if kind is TunedThresholdClassifier and len(labels) > 2:
        return
    x, y = np.tile(np.arange(len(labels)), 40)[:, np.newaxis], np.tile(labels, 40)
    costs = lc.CostMatrix(
        1 - np.eye(len(labels)), rows="actual", classes=labels, positive=None if labels[2:] else labels[0]
    )
    options = [{}, {"calibration": "sigmoid"}] if kind is MinimumCostClassifier else [{}]
    for option in options:
        model = build(kind, catboost(class_names=names and tuple(names)), costs, **option)
        if option and names == ["good", "bad"]:
            with pytest.raises(lc.LeastCostError, match="not in sorted order"):
                model.fit(x, y)
            continue
        model.fit(x, y)
        np.testing.assert_array_equal(model.predict(x), y, strict=True)
        np.testing.assert_array_equal(model.classes_[model.predict_proba(x).argmax(axis=1)], y)


class Tilted(LogisticRegression):
    """No parameter gives it away."""

    def fit(self, X, y, sample_weight=None):
        weights = np.where(np.isin(y, ["bad"]), 6, 1) * (1 if sample_weight is None else sample_weight)
        return super().fit(X, y, weights)


TILTED = {
    "class_weight": make_pipeline(LogisticRegression(class_weight="balanced")),
    "scale_pos_weight": XGBClassifier(scale_pos_weight=5, n_estimators=5),
    "wrapped": CostWeightedClassifier(LogisticRegression(), COSTS),
    "sampled": make_sampling_pipeline(CostSampler(COSTS, random_state=0), LogisticRegression()),
    "smote": make_sampling_pipeline(SMOTE(random_state=0), LogisticRegression()),
    "under-sampled": make_sampling_pipeline(RandomUnderSampler(random_state=0), LogisticRegression()),
    "catboost": catboost(auto_class_weights="Balanced"),
    "lightgbm": LGBMClassifier(unbalance=True, n_estimators=5, verbose=-1),
    "priors": GaussianNB(priors=[0.5, 0.5]),
    "by its effect": Tilted(),
}


@pytest.mark.parametrize("inner", TILTED.values(), ids=TILTED)
def test_a_tilt_is_mended_or_refused(inner):
    for kind in set(KINDS) - {TunedThresholdClassifier, MinimumCostClassifier}:
        with pytest.raises(lc.LeastCostError, match="count twice"):
            build(kind, inner, COSTS).fit(X, Y)
    trusting, share = MinimumCostClassifier(inner, COSTS, calibration=None).fit(X, Y), np.mean(Y == "bad")
    assert abs(trusting.predict_proba(X)[:, 0].mean() - share) > 0.04
    for model in (inner, FrozenEstimator(trusting.estimator_)):
        mended = MinimumCostClassifier(model, COSTS).fit(X, Y)
        assert mended.predict_proba(X)[:, 0].mean() == pytest.approx(share, abs=0.02)
        assert (mended.policy_.decide(mended.estimator_.predict_proba(X)) == mended.predict(X)).all()
    TunedThresholdClassifier(inner, COSTS).fit(X, Y)
    MinimumCostClassifier(inner, COSTS, calibration="sigmoid").fit(X, Y)
    MinimumCostClassifier(CalibratedClassifierCV(inner), COSTS).fit(X, Y)


@each_kind
def test_only_the_listed_amounts_are_dropped(kind):
    costs = lc.CostMatrix.binary(fp=lc.Amount("fee"), fn=lc.Amount("loss"), negative="good", positive="bad")
    frame = FRAME.assign(fee=2.0)
    model = build(kind, LogisticRegression(), costs, drop_amounts=["fee"]).fit(frame, Y)
    inner = model.estimators_[0] if kind is CostingClassifier else model.estimator_
    assert inner.feature_names_in_.tolist() == [*"abcde", "loss"]
    with pytest.raises(lc.LeastCostError, match=r"drop_amounts lists \['fees'\]"):
        build(kind, LogisticRegression(), costs, drop_amounts=["fees"]).fit(frame, Y)


BOOSTERS = {
    "xgboost": (XGBClassifier(n_estimators=4, max_depth=2), lambda model: model.evals_result()),
    "lightgbm": (LGBMClassifier(n_estimators=4, verbose=-1), lambda model: model.evals_result_),
    "catboost": (catboost(iterations=4, use_best_model=False), lambda model: model.get_evals_result()),
}


@pytest.mark.filterwarnings("ignore:.*eval_set.*deprecated")
@pytest.mark.parametrize(("booster", "history"), BOOSTERS.values(), ids=BOOSTERS)
def test_held_out_rows_are_treated_as_the_training_rows_are(booster, history):
    costs = lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss"))
    (train, y), (held, y_held) = (FRAME[:400], NUMBERS[:400]), (FRAME[400:], NUMBERS[400:])
    for kind in KINDS:
        model = build(kind, booster, costs, drop_amounts=True).fit(train, y, eval_set=[(held, y_held)])
        if kind in (MinimumCostClassifier, CostWeightedClassifier):
            weights = (
                lc.example_weights(y_held, costs, amounts=held) if kind is CostWeightedClassifier else None
            )
            (losses,) = list(history(model.estimator_).values())[-1].values()
            expected = sklearn.metrics.log_loss(y_held, model.predict_proba(held), sample_weight=weights)
            assert losses[-1] == pytest.approx(expected, rel=1e-4)


@each_kind
def test_a_failed_fit_leaves_the_old_model(kind):
    model = build(kind, LogisticRegression()).fit(X, Y)
    before, broken = model.predict(X), np.vstack([X[1:, :3], [np.nan] * 3])
    broken[::2] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.fit(broken, np.array(["x", "y"])[NUMBERS])
    np.testing.assert_array_equal(model.predict(X), before)
    assert (model.classes_.tolist(), model.n_features_in_) == (["bad", "good"], 5)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "inner",
    [
        VotingClassifier(
            [("a", LogisticRegression()), ("b", DecisionTreeClassifier(max_depth=2))], voting="soft"
        ),
        RandomForestClassifier(5, max_depth=3, random_state=0),
    ],
    ids=["voting", "forest"],
)
def test_ensembles_get_the_weights(inner, routing):
    expected = sklearn.clone(inner).fit(X, Y, sample_weight=lc.example_weights(Y, COSTS)).predict_proba(X)
    with sklearn.config_context(enable_metadata_routing=routing):
        np.testing.assert_allclose(CostWeightedClassifier(inner, COSTS).fit(X, Y).predict_proba(X), expected)


def through_skops(value):
    stored = skops.io.dumps(value)
    return skops.io.loads(stored, trusted=skops.io.get_untrusted_types(data=stored))


def test_skops_round_trips():
    for value in (COSTS, LOSS, lc.Policy(LOSS, classes=["bad", "good"], ties="last"), 2 * lc.Amount("x")):
        assert through_skops(value) == value
    for kind in KINDS:
        model = build(kind, LogisticRegression(), LOSS, drop_amounts=True).fit(FRAME, Y)
        np.testing.assert_array_equal(through_skops(model).predict(FRAME), model.predict(FRAME), strict=True)
    assert through_skops(CostSampler(LOSS)).costs == LOSS
    assert through_skops(cost_scorer(LOSS))(model, FRAME, Y) == model.score(FRAME, Y)


def test_round_shares_do_not_pass_for_a_scalers_work():
    frame = FRAME.assign(loss=np.resize([0.25, 0.5, 1], len(Y)))
    assert len(MinimumCostClassifier(LogisticRegression(), LOSS).fit(frame, Y).predict(frame)) == len(Y)


@pytest.mark.parametrize("inner", [LogisticRegression(), catboost()], ids=["sklearn", "catboost"])
def test_scoring_a_model_that_never_saw_the_amounts(inner):
    features = FRAME.drop(columns="loss")
    model = sklearn.clone(inner).fit(features, Y)
    expected = -lc.mean_cost(Y, model.predict(features), LOSS, amounts=FRAME)
    assert cost_scorer(LOSS)(model, FRAME, Y) == expected


@each_kind
def test_a_reordered_index_of_y_is_refused(kind):
    with pytest.raises(lc.LeastCostError, match="y has another index than X"):
        build(kind, LogisticRegression(), COSTS).fit(FRAME, pd.Series(Y).iloc[::-1])


@pytest.mark.parametrize("outer", [OneVsRestClassifier, BaggingClassifier])
def test_ensembles_around_a_wrapper_discard_the_costs_as_the_manual_says(outer):
    inner = MinimumCostClassifier(LogisticRegression(), lc.CostMatrix.binary(fp=1, fn=20))
    assert (
        outer(inner).fit(X, NUMBERS).predict(X).mean() < 0.3 < 0.7 < inner.fit(X, NUMBERS).predict(X).mean()
    )


def test_a_tree_that_learns_its_sample_by_heart_is_not_tilted():
    model = CostingClassifier(DecisionTreeClassifier(), COSTS, n_estimators=10, random_state=0).fit(X, Y)
    assert len(model.estimators_) == 10


def test_amounts_that_passed_a_scaler_do_not_weight_the_held_out_rows():
    scaler, costs = (
        StandardScaler().set_output(transform="pandas"),
        lc.CostMatrix.binary(fp=1, fn=lc.Amount("loss")),
    )
    model = CostWeightedClassifier(make_pipeline(scaler, XGBClassifier(n_estimators=2)), costs)
    held = {"xgbclassifier__eval_set": [(scaler.fit_transform(FRAME), NUMBERS)]}
    with pytest.raises(lc.LeastCostError, match="held-out rows are unknown"):
        model.fit(FRAME, NUMBERS, **held)
    weights = lc.example_weights(NUMBERS, costs, amounts=FRAME)
    model.fit(FRAME, NUMBERS, **held, xgbclassifier__sample_weight_eval_set=[weights])
    loss = sklearn.metrics.log_loss(NUMBERS, model.predict_proba(FRAME), sample_weight=weights)
    assert model.estimator_[-1].evals_result()["validation_0"]["logloss"][-1] == pytest.approx(loss, rel=1e-4)


@pytest.mark.filterwarnings("ignore:.*eval_set.*deprecated")
def test_lightgbms_own_ways_with_names_and_weights():
    frame, booster = FRAME.rename(columns={"loss": "loan amount"}), LGBMClassifier(n_estimators=3, verbose=-1)
    costs = lc.CostMatrix.binary(fp=1, fn=lc.Amount("loan amount"))
    expected = -lc.mean_cost(NUMBERS, booster.fit(frame, NUMBERS).predict(frame), costs, amounts=frame)
    assert cost_scorer(costs)(booster, frame, NUMBERS) == expected
    histories = [
        CostWeightedClassifier(booster, costs)
        .fit(frame, NUMBERS, eval_set=[(frame, NUMBERS)], eval_sample_weight=weights)
        .estimator_.evals_result_
        for weights in ([NUMBERS + 1], {0: NUMBERS + 1})
    ]
    assert histories[0] == histories[1]


def test_shares_pass_for_a_scalers_work_only_in_pairs_and_unless_they_are_clipped():
    shares = np.arange(len(Y)) % 101 / 100
    MinimumCostClassifier(LogisticRegression(), LOSS).fit(FRAME.assign(loss=shares), Y)
    frame = FRAME.assign(loss=shares, used=shares[::-1])
    for fit in (MinimumCostClassifier(LogisticRegression(), LOSS).fit, CostSampler(LOSS).fit):
        with pytest.raises(lc.LeastCostError, match=r"'loss' and the column 'used'.*clip\(0, 1\)"):
            fit(frame, Y)
    clipped = lc.CostMatrix.binary(fp=1, fn=9 * lc.Amount("loss").clip(0, 1), negative="good", positive="bad")
    assert MinimumCostClassifier(LogisticRegression(), clipped).fit(frame, Y).score(frame, Y) > -0.6


@each_kind
def test_a_null_in_a_table_of_labels_is_refused(kind):
    labels = pa.table({"y": pa.array([Y[0], None, *Y[2:]]).dictionary_encode()})
    with pytest.raises(lc.RowError, match="row 1 of y has a missing label"):
        build(kind, LogisticRegression(), COSTS).fit(X, labels)


class Counting(LogisticRegression):
    fits = 0

    def fit(self, X, y, sample_weight=None):
        Counting.fits += 1
        return super().fit(X, y, sample_weight)


def test_only_a_tilted_model_is_fitted_again():
    for weight, fits in ((None, 1), ("balanced", 6)):
        Counting.fits = 0
        MinimumCostClassifier(Counting(class_weight=weight), COSTS).fit(X, Y)
        assert Counting.fits == fits


def test_a_tilt_that_the_training_rows_cannot_show_is_measured_out_of_fold():
    inner = make_sampling_pipeline(SMOTE(random_state=0), RandomForestClassifier(30, random_state=0))
    X, y = sklearn.datasets.make_classification(4000, weights=[0.9], flip_y=0.2, random_state=0)
    raw, mended = (
        MinimumCostClassifier(inner, lc.CostMatrix.binary(fp=1, fn=5), calibration=how).fit(
            X[:1500], y[:1500]
        )
        for how in (None, "auto")
    )
    assert raw.predict_proba(X[1500:])[:, 1].mean() > y.mean() + 0.08
    assert mended.predict_proba(X[1500:])[:, 1].mean() == pytest.approx(y.mean(), abs=0.03)


def test_a_frozen_model_with_class_weights_needs_rows_to_measure_them():
    frozen = FrozenEstimator(LogisticRegression(class_weight="balanced").fit(X, Y))
    with pytest.raises(lc.LeastCostError, match=r"too few to measure.*calibration=None"):
        MinimumCostClassifier(frozen, COSTS).fit(X[:10], Y[:10])
    assert MinimumCostClassifier(frozen, COSTS).fit(X[:60], Y[:60]).policy_.bias["bad"] < -0.2


@each_kind
@pytest.mark.parametrize("inner", [GaussianNB(), AdaBoostClassifier(n_estimators=10, random_state=0)])
def test_models_that_are_too_sure_or_too_timid_are_not_refused(kind, inner):
    rows = np.exp(np.repeat(X, 3, axis=1))
    assert build(kind, inner, COSTS).fit(rows, Y).score(rows, Y) > -1.3


@each_kind
def test_no_payment_smaller_than_the_fee_is_reviewed(kind):
    costs = lc.CostMatrix.binary(tp=3, fp=3, fn=8 * lc.Amount("loss") - 16, negative="good", positive="bad")
    model = build(kind, LogisticRegression(), costs, drop_amounts=True).fit(FRAME, Y)
    is_small = 8 * FRAME["loss"] - 16 <= 3
    for table in (FRAME, pl.DataFrame(FRAME.to_dict("list"))):
        assert (model.predict(table)[is_small] == "good").all()
    if kind is not MinimumCostClassifier:
        blind = model.predict(FRAME.drop(columns="loss"))
        assert (blind[is_small] == "bad").any()
        np.testing.assert_array_equal(model.predict(FRAME), np.where(is_small, "good", blind))
        np.testing.assert_array_equal(model.predict(FRAME.assign(loss=np.nan)), blind)


def test_training_that_cannot_follow_the_costs_is_refused():
    grades = np.digitize(X[:, 0], [-1, 0, 1])
    for make in (
        lambda **method: CostWeightedClassifier(
            LogisticRegression(), lc.CostMatrix.ordinal(range(4)), **method
        ),
        lambda **method: build(
            CostingClassifier, LogisticRegression(), lc.CostMatrix.ordinal(range(4)), **method
        ),
        lambda **method: CostSampler(lc.CostMatrix.ordinal(range(4)), **method),
    ):
        with pytest.raises(lc.LeastCostError, match="method='mean'"):
            make().fit(X, grades)
        assert make(method="mean").fit(X, grades).n_features_in_ == 5
    for costs, fault in (
        (lc.CostMatrix.binary(fp=1, fn=5000), "would vanish"),
        (lc.CostMatrix.binary(fp=10, fn=lc.Amount("loss") * lc.Amount("loss") * lc.Amount("loss")), "only"),
    ):
        with pytest.raises(lc.LeastCostError, match=fault):
            build(CostingClassifier, LogisticRegression(), costs).fit(FRAME, NUMBERS)


def test_folds_that_lack_a_class_are_refused():
    y = np.repeat([0, 1], [40, 20])
    for model in (
        *(
            MinimumCostClassifier(LogisticRegression(), calibration=how, cv=KFold(3))
            for how in ("affine", "sigmoid", "isotonic")
        ),
        MinimumCostClassifier(LogisticRegression(), calibration="sigmoid", cv=KFold(6)),
        TunedThresholdClassifier(LogisticRegression(), cv=KFold(3)),
    ):
        with pytest.raises(lc.LeastCostError, match="stratified folds"):
            model.fit(y[:, np.newaxis], y)


@each_kind
@pytest.mark.parametrize("routing", [False, True])
def test_catboost_with_lists_in_its_constructor_and_at_the_end_of_a_pipeline(kind, routing):
    table, weights = FRAME.assign(kind=np.where(X[:, 0] > 0, "x", "y")), np.where(NUMBERS, 0.01, 1)
    inner = make_pipeline(FunctionTransformer(), catboost(cat_features=["kind"], iterations=4))
    with sklearn.config_context(enable_metadata_routing=routing):
        model = sklearn.clone(build(kind, inner, COSTS))
        plain = np.mean(model.fit(table, Y).predict(table) == "bad")
        if kind is not CostingClassifier:
            with warnings.catch_warnings(action="ignore", category=lc.CostWarning):
                assert np.mean(model.fit(table, Y, sample_weight=weights).predict(table) == "bad") < plain / 2
    assert plain > 0.2
    assert inner[-1].get_params()["cat_features"] == ["kind"]


def test_a_search_inside_must_score_by_the_routed_weights():
    def fitted(asks):
        model = LogisticRegression().set_score_request(sample_weight=asks)
        return CostWeightedClassifier(GridSearchCV(model, {"C": [1e-4, 1]}), COSTS).fit(X, Y)

    with sklearn.config_context(enable_metadata_routing=True):
        assert fitted(True).estimator_.best_params_ == {"C": 1}
        with pytest.raises(lc.LeastCostError, match="set_score_request"):
            fitted(False)


def test_a_frozen_forest_is_not_measured_on_the_rows_that_trained_it():
    forest = RandomForestClassifier(30, class_weight="balanced", random_state=0).fit(X, Y)
    with pytest.raises(lc.LeastCostError, match="rows that it has not seen"):
        MinimumCostClassifier(FrozenEstimator(forest), COSTS).fit(X, Y)


def test_weights_that_tilt_no_prediction_are_not_refused():
    selecting = SelectFromModel(LogisticRegression(class_weight="balanced"))
    even = LogisticRegression(class_weight=dict.fromkeys(np.unique(Y).tolist(), 1))
    for inner in (make_pipeline(selecting, LogisticRegression()), even):
        assert len(set(CostWeightedClassifier(inner, COSTS).fit(X, Y).predict(X))) == 2


def test_metacost_mends_probabilities_that_are_too_timid_to_cross_the_boundary():
    costs, labels = lc.CostMatrix.binary(fp=1, fn=20), (X[:, 0] > 0.5).astype(int)
    model = MetaCostClassifier(AdaBoostClassifier(n_estimators=5), costs, n_estimators=3, random_state=0)
    assert model.fit(X, labels).score(X, labels) > -0.1


def test_xgboost_with_text_labels_is_not_searched_by_a_scorer_that_names_them():
    search = GridSearchCV(XGBClassifier(n_estimators=5), {"min_child_weight": [1000, 1]}, cv=2)
    assert MinimumCostClassifier(search, COSTS).fit(X, Y).estimator_.best_params_ == {"min_child_weight": 1}
    assert MinimumCostClassifier(search.estimator, COSTS).fit(X, Y, eval_set=None).predict(X)[0] in Y
    for scoring in (cost_scorer(COSTS), "recall", "average_precision"):
        with pytest.raises(lc.LeastCostError, match="Put the search outside"):
            MinimumCostClassifier(search.set_params(scoring=scoring), COSTS).fit(X, Y)
    signs = lc.CostMatrix.binary(fp=1, fn=5, negative=-1)
    for scoring, costs, y in ("f1_macro", COSTS, Y), ("roc_auc", COSTS, Y), ("f1", signs, 2 * NUMBERS - 1):
        found = MinimumCostClassifier(search.set_params(scoring=scoring), costs).fit(X, y).estimator_
        assert found.best_params_ == {"min_child_weight": 1}


def test_metacost_learns_actions_that_are_fractions():
    def predicted(actions):
        costs = lc.CostMatrix([[0, 5], [1, 2], [3, 0]], rows="predicted", classes=[0, 1], actions=actions)
        return MetaCostClassifier(LogisticRegression(), costs, random_state=0).fit(X, NUMBERS).predict(X)

    assert (predicted([0.25, 0.0, 0.1]) == np.take([0.25, 0.0, 0.1], predicted([0, 1, 2]))).all()


def test_a_frozen_model_with_a_calibrated_policy_needs_no_rows_of_every_class():
    y = np.arange(len(Y)) % 3
    frozen = FrozenEstimator(LogisticRegression().fit(X, y))
    policy = lc.Policy(lc.CostMatrix.zero_one(range(3)), temperature=1.2)
    model = MinimumCostClassifier(frozen, policy).fit(X[y < 2], y[y < 2])
    assert (model.predict(X) == policy.decide(frozen.predict_proba(X))).all()


@pytest.mark.parametrize("kind", [MinimumCostClassifier, TunedThresholdClassifier])
def test_routing_drops_no_weights_for_a_model_that_cannot_ask_for_them(kind):
    class Asking(LogisticRegression):
        __metadata_request__fit = {"sample_weight": True}  # noqa: RUF012

        def fit(self, X, y, **params):
            self.weight_ = params["sample_weight"].sum()
            return super().fit(X, y, **params)

    with sklearn.config_context(enable_metadata_routing=True):
        scaled = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), KNeighborsClassifier())
        for model in (KNeighborsClassifier(), OneVsRestClassifier(scaled)):
            with pytest.raises(ValueError, match="never dropped"):
                kind(model, COSTS).fit(X, Y, sample_weight=NUMBERS + 1.0)
        assert kind(Asking(), COSTS).fit(X, Y, sample_weight=NUMBERS + 1.0).estimator_.weight_ > len(Y)
