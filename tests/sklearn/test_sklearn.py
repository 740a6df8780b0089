import pickle

import leastcost as lc
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from cases import matrix
from estimators import COSTS, FRAME, KINDS, LOSS, NUMBERS, WEIGHTS, X, Y, build, each_kind
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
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
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from xgboost import XGBClassifier


def inherent_failures(estimator):
    repeats = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
    sampled = dict.fromkeys(
        repeats, "a random sample of repeated rows is another sample than one of weighted rows"
    )
    if isinstance(estimator, CostingClassifier):
        return sampled
    if isinstance(estimator, MetaCostClassifier):
        return sampled | {
            "check_estimators_nan_inf": "relabelling leaves one class here, and a constant reads no X"
        }
    if isinstance(estimator, TunedThresholdClassifier):
        tuned = {
            "check_classifiers_train": "predict follows the tuned threshold, not the arg-max of the scores"
        }
        if sklearn.__version__.startswith("1.6."):
            tuned |= dict.fromkeys(
                repeats, "this version's check gives a two-class model different labels in its two fits"
            )
        return tuned
    return {}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        *(build(kind, LogisticRegression(tol=1e-10)) for kind in KINDS),
        MinimumCostClassifier(LogisticRegression(tol=1e-10), calibration="sigmoid", cv=2),
    ],
    expected_failed_checks=inherent_failures,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@each_kind
@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        RandomForestClassifier(15, min_samples_leaf=15, random_state=0),
        HistGradientBoostingClassifier(max_iter=15, max_depth=2),
        XGBClassifier(n_estimators=8, max_depth=2, n_jobs=1),
        LGBMClassifier(n_estimators=15, max_depth=2, n_jobs=1, verbose=-1),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_each_estimator_makes_each_model_cheaper(kind, model):
    costs = lc.CostMatrix.binary(fp=1, fn=5)
    plain = -lc.mean_cost(NUMBERS, clone(model).fit(X, NUMBERS).predict(X), costs)
    fitted = build(kind, model, costs).fit(X, NUMBERS)
    assert fitted.score(X, NUMBERS) > plain
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), fitted.predict(X))


@each_kind
def test_labels_are_aligned_by_name(kind):
    reversed_costs = matrix([[0, 1], [5, 0]], classes=["bad", "good"], positive="bad")
    one, other = (
        build(kind, LogisticRegression(), costs).fit(X, Y).predict(X) for costs in (COSTS, reversed_costs)
    )
    np.testing.assert_array_equal(one, other)
    assert np.mean(one == "bad") > np.mean(Y == "bad")
    named = matrix(COSTS.values[::-1], classes=COSTS.classes, actions=["refuse", "lend"], positive="bad")
    np.testing.assert_array_equal(
        build(kind, LogisticRegression(), named).fit(X, Y).predict(X) == "refuse", one == "bad"
    )
    with pytest.raises(lc.LeastCostError, match="default labels"):
        build(kind, LogisticRegression(), lc.CostMatrix.binary(fp=1, fn=5)).fit(X, Y)


@each_kind
@pytest.mark.parametrize(("y", "costs"), [(Y, COSTS), (NUMBERS, lc.CostMatrix.binary(fp=1, fn=5))])
def test_an_extra_action_is_chosen_or_refused(kind, y, costs):
    estimator = build(kind, LogisticRegression(), costs.with_action("review", 0.6))
    if kind in (MinimumCostClassifier, MetaCostClassifier):
        assert set(estimator.fit(X, y).predict(X)) == {*costs.classes, "review"}
    else:
        with pytest.raises(lc.LeastCostError, match="MinimumCostClassifier"):
            estimator.fit(X, y)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind is not TunedThresholdClassifier])
@pytest.mark.parametrize(
    "model", [LogisticRegression(), XGBClassifier(n_estimators=3, n_jobs=1)], ids=["linear", "xgboost"]
)
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_class_missing_from_a_fold_or_a_bag(kind, model):
    y = 2 * NUMBERS
    y[0] = 1
    costs = matrix((1 - np.eye(3)) * [1, 2, 3])
    assert (cross_val_score(build(kind, model, costs), X, y, cv=3, error_score="raise") > -0.8).all()


@each_kind
def test_x_reaches_the_inner_model_untouched(kind):
    table = FRAME.assign(note=np.where(NUMBERS, "late again", "fine"), a=FRAME["a"].where(FRAME["b"] > 0))
    columns = make_column_transformer((CountVectorizer(), "note"), (SimpleImputer(), ["a"]))
    assert (
        build(kind, make_pipeline(columns, LogisticRegression()), LOSS).fit(table, Y).score(table, Y) > -0.05
    )
    dense, thin = (
        build(kind, LogisticRegression(tol=1e-9), COSTS).fit(x, Y).predict(x)
        for x in (X, sparse.coo_matrix(X))
    )
    np.testing.assert_array_equal(dense, thin)


@each_kind
@pytest.mark.parametrize("table", [FRAME, pl.DataFrame(FRAME.to_dict("list"))], ids=["pandas", "polars"])
def test_amounts_can_be_kept_from_the_model(kind, table):
    fitted = build(kind, LogisticRegression(), LOSS, drop_amounts=True).fit(table, Y)
    inner = fitted.estimators_[0] if kind is CostingClassifier else fitted.estimator_
    assert list(inner.feature_names_in_) == [*"abcde"]
    if kind is not MinimumCostClassifier:
        np.testing.assert_array_equal(fitted.predict(table[[*"abcde"]]), fitted.predict(table))


@each_kind
def test_a_scaler_before_the_wrapper_does_not_pass_unnoticed(kind):
    def fit(scaler, costs=LOSS):
        make_pipeline(scaler, build(kind, LogisticRegression(), costs)).fit(FRAME, Y)

    with pytest.raises(lc.LeastCostError, match="no column names"):
        fit(StandardScaler())
    for scaler in (StandardScaler(), RobustScaler()):
        with pytest.raises(lc.LeastCostError, match="scaler upstream"):
            fit(scaler.set_output(transform="pandas"))
    for scaler in (MinMaxScaler(), StandardScaler(with_mean=False)):
        with pytest.raises(lc.LeastCostError, match="as after a scaler"):
            fit(scaler.set_output(transform="pandas"))


def test_amounts_in_cross_validation_equal_the_rule_by_hand():
    folds = StratifiedKFold(4, shuffle=True, random_state=0)
    found = cross_val_score(
        MinimumCostClassifier(LogisticRegression(), LOSS, drop_amounts=True),
        FRAME,
        Y,
        cv=folds,
        scoring=cost_scorer(LOSS),
    )
    for score, (train, test) in zip(found, folds.split(X, Y), strict=True):
        p, loss = (
            LogisticRegression().fit(X[train], Y[train]).predict_proba(X[test])[:, 0],
            FRAME["loss"].to_numpy()[test],
        )
        refuse, bad = p * loss >= 1 - p, Y[test] == "bad"
        assert score == pytest.approx(-np.mean((refuse & ~bad) + (~refuse & bad) * loss), rel=1e-12)


def test_a_frozen_model_is_never_refitted_and_keeps_its_probabilities():
    model = LogisticRegression().fit(X, Y)
    estimator = MinimumCostClassifier(FrozenEstimator(model), COSTS).fit(X[:1], Y[:1])
    np.testing.assert_array_equal(estimator.predict_proba(X), model.predict_proba(X))
    np.testing.assert_allclose(estimator.expected_costs(X), model.predict_proba(X) * [5, 1])
    np.testing.assert_array_equal(
        estimator.set_params(costs=None).fit(X[:1], Y[:1]).predict(X), model.predict(X)
    )
    tuned = TunedThresholdClassifier(FrozenEstimator(model), COSTS).fit(X, Y)
    assert tuned.best_threshold_ == lc.best_threshold(Y, model.predict_proba(X)[:, 0], COSTS).threshold
    for kind in (CostWeightedClassifier, CostingClassifier, MetaCostClassifier):
        with pytest.raises(lc.LeastCostError, match="never trained"):
            kind(FrozenEstimator(model), COSTS).fit(X, Y)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_calibration_with_weights_through_a_pipeline(method):
    found = MinimumCostClassifier(make_pipeline(LinearSVC()), COSTS, calibration=method).fit(
        X, Y, sample_weight=WEIGHTS
    )
    expected = CalibratedClassifierCV(LinearSVC(), method=method).fit(X, Y, sample_weight=WEIGHTS)
    np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X))
    with pytest.raises(lc.LeastCostError, match="no predict_proba"):
        MinimumCostClassifier(LinearSVC(), COSTS).fit(X, Y)


def test_the_tuned_threshold_is_the_best_on_out_of_fold_margins():
    groups = np.arange(len(X)) % 7
    margins = -cross_val_predict(
        LinearSVC(), X, Y, groups=groups, cv=GroupKFold(3), method="decision_function"
    )
    for routing in (False, True):
        with sklearn.config_context(enable_metadata_routing=routing):
            tuned = TunedThresholdClassifier(LinearSVC(), COSTS, cv=GroupKFold(3)).fit(X, Y, groups=groups)
        assert lc.BestThreshold(tuned.best_threshold_, tuned.best_cost_) == lc.best_threshold(
            Y, margins, COSTS
        )
        np.testing.assert_array_equal(
            tuned.predict(X) == "bad", -tuned.decision_function(X) >= tuned.best_threshold_
        )


@pytest.mark.parametrize("routing", [False, True])
def test_cost_weights_reach_the_last_step_or_raise(routing):
    weights = lc.example_weights(Y, COSTS, sample_weight=WEIGHTS)
    expected = LogisticRegression().fit(StandardScaler().fit_transform(X), Y, sample_weight=weights)
    with sklearn.config_context(enable_metadata_routing=routing):
        nested = make_pipeline(StandardScaler(), make_pipeline(LogisticRegression()))
        found = CostWeightedClassifier(nested, COSTS).fit(X, Y, sample_weight=WEIGHTS)
        np.testing.assert_allclose(found.estimator_[-1][-1].coef_, expected.coef_)
        for model in (
            KNeighborsClassifier(),
            make_pipeline(KNeighborsClassifier()),
            CalibratedClassifierCV(KNeighborsClassifier()),
        ):
            with pytest.raises(lc.LeastCostError, match="never dropped"):
                CostWeightedClassifier(model, COSTS).fit(X, Y)


@each_kind
def test_routed_weights_give_what_passed_weights_give(kind):
    folds = list(StratifiedKFold(2).split(X, Y))
    expected = [
        build(kind, LogisticRegression(), COSTS)
        .fit(X[train], Y[train], WEIGHTS[train])
        .score(X[test], Y[test], WEIGHTS[test])
        for train, test in folds
    ]
    with sklearn.config_context(enable_metadata_routing=True):
        estimator = build(kind, LogisticRegression().set_fit_request(sample_weight=True), COSTS)
        found = cross_val_score(
            estimator, X, Y, cv=folds, scoring=cost_scorer(COSTS), params={"sample_weight": WEIGHTS}
        )
    np.testing.assert_allclose(found, expected)


@each_kind
def test_a_grid_over_cost_matrices_and_nested_parameters(kind):
    even = lc.CostMatrix.binary(fp=1, fn=1, negative="good", positive="bad")
    grid = {"costs": [even, COSTS], "estimator__C": [1, 10]}
    search = GridSearchCV(
        build(kind, LogisticRegression()), grid, scoring=cost_scorer(COSTS), cv=2, error_score="raise"
    )
    assert search.fit(X, Y).best_params_["costs"] == COSTS


@pytest.mark.parametrize("kind", [CostingClassifier, MetaCostClassifier])
def test_ensembles_are_the_same_at_any_n_jobs_and_show_progress(kind, capsys):
    model = make_pipeline(DecisionTreeClassifier(max_features=1, max_depth=4))
    serial, parallel = (build(kind, model, COSTS, n_jobs=jobs, verbose=jobs - 1).fit(X, Y) for jobs in (1, 2))
    np.testing.assert_array_equal(serial.predict_proba(X), parallel.predict_proba(X))
    assert (
        serial.predict_proba(X) != build(kind, model, COSTS, random_state=1).fit(X, Y).predict_proba(X)
    ).any()
    assert capsys.readouterr().out.count("fitted 5 of 5 models") == 1


def test_metacosts_options():
    def relabelled(**options):
        model = KNeighborsClassifier(1)
        return build(MetaCostClassifier, model, **options).fit(X, Y).relabelled_

    # One nearest neighbour knows the rows in its bag, and only those.
    assert np.mean(relabelled(n_estimators=25) == Y) > 0.95
    assert np.mean(relabelled(n_estimators=25, oob=True) == Y) < 0.85
    assert np.mean(relabelled(n_estimators=25, max_samples=0.1) == Y) < 0.9
    np.testing.assert_array_equal(relabelled(n_estimators=1, oob=True), relabelled(n_estimators=1))
    np.testing.assert_array_equal(relabelled(max_samples=60), relabelled(max_samples=0.1, use_proba=False))
    assert build(MetaCostClassifier, LinearSVC(), COSTS, use_proba=False).fit(X, Y).score(X, Y) > -1
    with pytest.warns(lc.CostWarning, match="every row the action 'bad'"):
        constant = build(MetaCostClassifier, DummyClassifier(), COSTS).fit(X, Y)
    assert (constant.predict(X[:1]).tolist(), constant.predict_proba(X[:1]).tolist()) == (["bad"], [[1, 0]])


def test_the_sampler_keeps_types_and_values():
    columns = {
        "big": [2**53 + 1] * 4,
        "gap": [np.nan, 1, 2, 3],
        "text": [*"wxyz"],
        "day": np.arange(4).astype("M8[D]").astype("M8[ms]"),
    }
    y, rows = ["bad", "good", "good", "good"], [0, 0, 0, 0, 0, 1, 2, 3]
    sampler = CostSampler(COSTS, strategy="over")
    frame = pd.DataFrame(columns).astype({"text": "category"})
    sampled, labels = sampler.fit_resample(frame, pd.Series(y))
    pd.testing.assert_frame_equal(sampled, frame.iloc[rows])
    pd.testing.assert_series_equal(labels, pd.Series(y).iloc[rows])
    assert (sampler.sample_indices_.tolist(), sampler.rates_) == (rows, {"good": 1, "bad": 5})
    assert sampler.fit_resample(pl.DataFrame(columns), pl.Series(y))[0].equals(pl.DataFrame(columns)[rows])
    for form in (sparse.csc_array, sparse.coo_matrix):
        sampled, labels = sampler.fit_resample(form(np.eye(4, dtype="i1")), y)
        assert (type(sampled), sampled.dtype, sampled.toarray().argmax(1).tolist(), type(labels)) == (
            form,
            "i1",
            rows,
            list,
        )
    assert not hasattr(sampler.set_params(costs=LOSS, size=100).fit(FRAME, Y), "rates_")


def test_the_sampler_in_a_pipeline_and_each_metric():
    model = make_sampling_pipeline(CostSampler(LOSS, size=600, random_state=0), LogisticRegression()).fit(
        FRAME, Y
    )
    for metric, function in [("savings", lc.savings), ("skill", lc.cost_skill)]:
        scorer = pickle.loads(pickle.dumps(cost_scorer(LOSS, metric=metric)))
        assert scorer(model, FRAME, Y) == function(Y, model.predict(FRAME), LOSS, amounts=FRAME) > 0.1


def test_a_frozen_model_is_calibrated_only_on_its_own_classes():
    frozen, few = (
        FrozenEstimator(LogisticRegression().fit(X, Y)),
        [*np.flatnonzero(NUMBERS)[:2], *np.flatnonzero(1 - NUMBERS)[:3]],
    )
    assert (
        MinimumCostClassifier(frozen, COSTS, calibration="sigmoid").fit(X[few], Y[few]).predict_proba(X).std()
        > 0.05
    )
    with pytest.raises(lc.LeastCostError, match="each of the frozen model's classes"):
        MinimumCostClassifier(frozen, COSTS, calibration="sigmoid").fit(X[Y == "good"], Y[Y == "good"])
    numbered = FrozenEstimator(XGBClassifier(n_estimators=2).fit(X, NUMBERS))
    for estimator in (
        MinimumCostClassifier(numbered, COSTS, calibration="isotonic"),
        TunedThresholdClassifier(numbered, COSTS),
    ):
        with pytest.raises(lc.LeastCostError, match="the frozen model names 0"):
            estimator.fit(X, Y)


def test_calibration_with_groups_and_with_a_rare_class():
    grouped = MinimumCostClassifier(LogisticRegression(), COSTS, calibration="sigmoid", cv=GroupKFold(3))
    assert len(grouped.fit(X, Y, groups=np.arange(len(X)) % 7).estimator_.calibrated_classifiers_) == 3
    rare = MinimumCostClassifier(LogisticRegression(), calibration="sigmoid").fit(
        X, np.where(np.arange(len(X)) < 2, 2, NUMBERS)
    )
    assert rare.predict_proba(X).shape == (len(X), 3)


def test_xgboost_stops_early_alike_under_any_labels():
    def fitted(y):
        model = MinimumCostClassifier(
            XGBClassifier(n_estimators=50, early_stopping_rounds=2, max_depth=1, n_jobs=1)
        )
        return model.fit(X[:400], y[:400], eval_set=[(X[400:], y[400:])], verbose=False).estimator_

    assert fitted(NUMBERS + 1).best_iteration == fitted(NUMBERS).best_iteration > 3


def test_a_search_inside_the_weighted_classifier_does_not_lose_the_weights_silently():
    for search in (
        GridSearchCV(make_pipeline(LogisticRegression()), {}),
        GridSearchCV(LogisticRegression(), {}, scoring=lambda model, X, y: 0),
    ):
        with pytest.raises(lc.LeastCostError, match="search outside"):
            CostWeightedClassifier(search, COSTS).fit(X, Y)
    if not sklearn.__version__.startswith("1.6."):  # Later ones hand the weights to the scorer.
        found = CostWeightedClassifier(GridSearchCV(DummyClassifier(), {}), COSTS).fit(X, Y).estimator_
        assert found.best_score_ == pytest.approx(
            lc.example_weights(Y, COSTS)[Y == "bad"].sum() / 600, abs=0.01
        )
    with sklearn.config_context(enable_metadata_routing=True):
        deaf = LogisticRegression().set_fit_request(sample_weight=False).set_score_request(sample_weight=True)
        with pytest.raises(lc.LeastCostError, match="never dropped"):
            CostWeightedClassifier(GridSearchCV(deaf, {}), COSTS).fit(X, Y)


def test_several_scorers_with_weights_and_tools_that_renumber_labels():
    model, scorers = (
        MinimumCostClassifier(LogisticRegression(), COSTS),
        {"cost": cost_scorer(COSTS), "accuracy": "accuracy"},
    )
    assert (
        -1
        < GridSearchCV(model, {}, scoring=scorers, refit="cost").fit(X, Y, sample_weight=WEIGHTS).best_score_
        < 0
    )
    with pytest.raises(lc.LeastCostError, match="cross_val_predict"):
        cross_val_predict(model, X, Y, method="predict_proba")
