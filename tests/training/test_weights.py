import leastcost as lc
import numpy as np
import pandas as pd
import polars as pl
import pytest
from cases import KDD_COSTS, matrix
from leastcost import reference

both = pytest.mark.parametrize("module", [lc, reference])
binary = lc.CostMatrix.binary


@both
@pytest.mark.parametrize(
    ("method", "small", "large"),
    [
        ("rejection", [1, 3, 4, 5], (50_139, 2_504_749_081)),
        ("multinomial", [1, 4, 4, 5], (30_000, 1_503_578_821)),
        ("systematic", [1, 3, 4, 5], (30_000, 1_500_359_779)),
        ("deterministic", [1, 3, 4, 5], (30_000, 1_500_376_619)),
        ("without_replacement", [2, 3, 4, 5], (30_000, 1_506_067_670)),
    ],
)
def test_seeded_samples_never_change(module, method, small, large):
    def sample(weights, size):
        return module.resample(weights, method=method, rng=42, size=None if method == "rejection" else size)

    assert sample([1, 2, 3, 4, 5, 6], 4).tolist() == small
    rows = sample(np.arange(100_000) % 97 / 7, 30_000)
    assert (len(rows), rows.sum()) == large


@both
def test_a_seeded_rebalance_never_changes(module):
    assert module.rebalance([0] * 8 + [1] * 2, binary(fp=1, fn=2), rng=42).indices.tolist() == [
        1,
        3,
        4,
        5,
        8,
        9,
    ]


def test_elkans_factor():
    threshold = binary(fp=1, fn=5).threshold()
    assert lc.negative_factor(threshold) == pytest.approx(0.2)
    assert lc.negative_factor(threshold, base_threshold=0.25) == pytest.approx(0.6)
    sample = lc.rebalance([0] * 100 + [1] * 10, binary(fp=1, fn=5), strategy="negatives", base_threshold=0.25)
    assert sample.rates == {0: 0.6, 1: 1}


@both
@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize(
    ("y", "fn", "strategy", "counts"),
    [
        ([0] * 9900 + [1] * 100, 50, "under", [198, 100]),
        ([0] * 9900 + [1] * 100, 50, "negatives", [198, 100]),
        ([0] * 9900 + [1] * 100, 50, "over", [9900, 5000]),
        ([0] * 9900 + [1] * 100, 7, "over", [9900, 700]),
        ([0, 1] * 500, 2, "under", [250, 500]),
        ([0, 1] * 500, 1.5, "over", [500, 750]),
        ([0, 1] * 500, 0.5, "negatives", [1000, 500]),
    ],
)
def test_rebalanced_counts(module, deterministic, y, fn, strategy, counts):
    sample = module.rebalance(y, binary(fp=1, fn=fn), strategy=strategy, deterministic=deterministic, rng=0)
    assert np.bincount(np.take(y, sample.indices)).tolist() == counts
    assert list(sample.rates.values()) == (counts / np.bincount(y)).tolist()


def test_rebalancing_by_amounts():
    y, costs, amounts = [0, 1, 1, 0], binary(fp=1, fn=lc.Amount("x")), {"x": [2, 3, 5, 0.5]}

    def copies(**options):
        return np.bincount(
            lc.rebalance(y, costs, amounts=amounts, deterministic=True, **options).indices
        ).tolist()

    assert copies(strategy="over") == [1, 3, 5, 1]
    assert copies(size=20) == [2, 6, 10, 2]
    assert copies(strategy="negatives", size=9) == [1, 2, 2, 4]
    with pytest.raises(lc.LeastCostError, match="no rates"):
        _ = lc.rebalance(y, costs, amounts=amounts, size=9).rates
    with pytest.warns(lc.CostWarning, match="turns 4 rows into 1,005"):
        lc.rebalance(y, costs, amounts={"x": [1, 3, 1000, 1]}, strategy="over")


@both
@pytest.mark.parametrize(
    ("strategy", "rows"), [("negatives", [60, 10]), ("under", [60, 10]), ("over", [100, 17])]
)
def test_the_learners_own_cut_counts_with_amounts_too(module, strategy, rows):
    y, costs = np.array([0] * 100 + [1] * 10), binary(fp=1, fn=lc.Amount("x"))
    options = {"amounts": {"x": np.full(110, 5)}, "strategy": strategy, "base_threshold": 0.25}
    assert np.bincount(y[module.rebalance(y, costs, **options).indices]).tolist() == rows


@both
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_weights_by_label_follow_a_frames_columns(module, frame):
    given = frame({"good": [0.5], "bad": [0.5]}), {"bad": 3, "good": 1}
    with pytest.raises(lc.LeastCostError, match="not sorted order"):
        module.reweight(*given)
    assert module.reweight(*given, classes=["good", "bad"]).tolist() == [[0.25, 0.75]]


@both
def test_class_weights(module):
    assert module.class_weights(matrix([[0, 2], [6, 0]], rows="actual"), y=[0, 1]) == {0: 0.5, 1: 1.5}
    assert module.class_weights(matrix([[-1, 0], [5, 0]], rows="actual")) == {0: 1, 1: 5}
    consistent = module.class_weights(
        matrix([[0, 2, 4], [1, 0, 2], [1, 1, 0]], rows="actual"), method="consistent"
    )
    assert [weight / consistent[2] for weight in consistent.values()] == pytest.approx([4, 2, 1])
    with pytest.raises(lc.LeastCostError, match="no consistent weights"):
        module.class_weights(KDD_COSTS, method="consistent")
    assert module.class_weights(KDD_COSTS, method="mean")["r2l"] == 2.5


def test_weights_find_each_classes_right_action_and_pass_over_extra_ones():
    loans = matrix([[5, -1], [0, 0]], classes=["fraud", "legit"], actions=["approve", "refuse"])
    assert lc.class_weights(loans.with_action("review", [0.5, -0.8])) == {"fraud": 5, "legit": 1}
    with pytest.raises(lc.LeastCostError, match="right action for each class"):
        lc.class_weights(matrix([[0, 0], [1, 1]], actions=["a", "b"]))


@both
def test_rows_whose_mistakes_pay_get_no_weight_and_one_warning(module):
    with pytest.warns(lc.CostWarning, match="2 of 4 rows get weight 0") as caught:
        weights = module.example_weights(
            [0, 1, 1, 1], binary(fp=1, fn=lc.Amount("x"), tp=2), amounts={"x": [0, 1, 0, 5]}
        )
    assert (weights.tolist(), len(caught)) == ([1, 0, 0, 3], 1)


@both
def test_a_sample_that_loses_a_class_or_is_a_handful_is_refused(module):
    for options in ({}, {"size": 5}, {"strategy": "negatives"}):
        with pytest.raises(lc.LeastCostError, match=r"classes \[0\] would vanish"):
            module.rebalance([0, 0, 1], binary(fp=1, fn=50), **options)
    y = [0] * 1000 + [1] * 19
    with pytest.raises(lc.LeastCostError, match=r"only 29 of 1,019 rows.*size="):
        module.rebalance(y, binary(fp=1, fn=100))
    assert len(module.rebalance([*y, 1], binary(fp=1, fn=100)).indices) == 30
    assert len(module.rebalance(y, binary(fp=1, fn=100), size=29).indices) == 29


@both
@pytest.mark.parametrize("period", [2, 3, 16])
def test_rebalancing_by_amounts_locks_on_to_no_period(module, period):
    costs, is_dear = binary(fp=lc.Amount("x"), fn=lc.Amount("x")), np.arange(4800) % period == 0
    y, amounts = np.repeat([0, 1], 2400), {"x": np.where(is_dear, period - 1, 1)}
    for seed in range(5):
        rows = module.rebalance(y, costs, amounts=amounts, size=4800 // period, rng=seed).indices
        assert is_dear[rows].mean() == pytest.approx(0.5, abs=0.1)
        assert len(set(rows)) == len(rows)


def test_a_class_whose_mistakes_are_free_gets_no_weight():
    with pytest.warns(lc.CostWarning, match=r"classes \[0\] get weight 0"):
        lc.example_weights([0, 1], binary(fp=0, fn=1, check="ignore"))


@both
def test_the_way_back_to_true_probabilities(module):
    assert module.unweight([0.5], {0: 0.1, 1: 1})[0] == pytest.approx(1 / 11)
    assert module.adjust_priors([0.8], old=0.5, new=0.1)[0] == pytest.approx(4 / 13)
    rates = {"good": 0.1, "bad": 1}
    assert module.unweight([[0.5, 0.5]], rates, classes=["bad", "good"])[0, 0] == pytest.approx(1 / 11)
    with pytest.raises(lc.LeastCostError, match="of 'bad' or of 'good'"):
        module.unweight([0.5], {"bad": 1, "good": 0.1})
    with pytest.raises(lc.LeastCostError, match="not sorted order"):
        module.unweight(pd.DataFrame({"good": [0.5], "bad": [0.5]}), rates)
    assert module.unweight(pd.DataFrame({"bad": [0.5], "good": [0.5]}), rates)[0, 0] == pytest.approx(1 / 11)
    assert module.adjust_priors([[0.2, 0.8]], old=pd.Series([50, 50]), new=[9, 1])[0, 1] == pytest.approx(
        4 / 13
    )


@both
def test_weights_from_1e_minus_300_to_1e300(module):
    drawn = [
        module.resample([1e300, 1e-300, 2e-300], method="without_replacement", size=2, rng=seed)
        for seed in range(300)
    ]
    assert {first for first, _ in drawn} == {0}
    assert 170 < sum(second == 2 for _, second in drawn) < 230
    assert module.resample([1e308] * 3, method="systematic").tolist() == [0, 1, 2]
    assert module.reweight([[0, 0.5, 0.5]], [1e300, 1e-300, 3e-300])[0].tolist() == pytest.approx(
        [0, 0.25, 0.75]
    )


@pytest.mark.parametrize(
    "form",
    [
        list,
        pd.Categorical,
        pl.Series,
        lambda y: np.array(y)[:, None],
        lambda y: pd.Series(y).convert_dtypes(),
        lambda y: np.array(y * 2)[:3],
    ],
)
@pytest.mark.parametrize("classes", [["b", "a"], [False, True], [10**15, -4], [0.5, 2.0]])
def test_labels_of_any_kind(form, classes):
    y = form([classes[1], classes[0], classes[0]])
    assert lc.example_weights(y, matrix([[0, 4], [1, 0]], classes=classes)).tolist() == [2, 0.5, 0.5]


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", ">i4", "q", "u8", "f2", "f4", "f8", "O"])
def test_numeric_labels_of_any_dtype(dtype):
    costs = matrix(1 - np.eye(4), classes=[1, "text", 0, 2**70])
    assert lc.total_cost(np.array([0, 1, 1], dtype), [0, 1, "text"], costs) == 1


C = binary(fp=1, fn=5)


@both
@pytest.mark.parametrize(
    ("name", "args", "options", "message"),
    [
        ("resample", [[1, np.nan]], {}, "row 1 has the weight nan"),
        ("resample", [[1, -2]], {}, "row 1 has the weight -2"),
        ("resample", [[0, 0]], {}, "all weights are zero"),
        ("resample", [[]], {"method": "systematic"}, "no rows"),
        ("resample", [[1, 3]], {"max_weight": 2}, "row 1 .* above max_weight"),
        ("resample", [[1]], {"start": 5}, "needs max_weight"),
        ("resample", [[1]], {"size": 5}, "follows from the weights"),
        ("resample", [[1]], {"method": "bootstrap"}, "use one of"),
        ("resample", [[1]], {"method": "systematic", "size": 2.5}, "must be an integer"),
        ("resample", [[1]], {"method": "systematic", "max_weight": 2}, "for method='rejection'"),
        ("resample", [[1]], {"method": "without_replacement"}, "needs size"),
        ("resample", [[1, 0]], {"method": "without_replacement", "size": 2}, "only 1 have any weight"),
        ("resample", [[1]], {"method": "multinomial", "size": 10**13}, "too many for memory"),
        ("resample", [[1]], {"method": "systematic", "size": 10**400}, "too many for memory"),
        ("rebalance", [[0, 1], binary(fp=1e-300, fn=1e300)], {"strategy": "over"}, "too many for memory"),
        ("rebalance", [[0, 1, 2], C], {}, "row 2 of y is 2, which is not among"),
        ("rebalance", [["good", "bad"], C], {}, "default labels"),
        ("rebalance", [[0, None], C], {}, "row 1 of y has a missing label"),
        ("rebalance", [np.array([0, np.nan]), C], {}, "row 1 of y has a missing label"),
        ("rebalance", [pd.Series([0, None], dtype="Int64"), C], {}, "row 1 of y has a missing label"),
        ("rebalance", [[0, 1], lc.CostMatrix.zero_one([0, 1, 2])], {"strategy": "negatives"}, "two classes"),
        ("example_weights", [[0, 1], C], {"sample_weight": [1]}, "sample_weight has length 1"),
        ("resample", [[1]], {"method": "systematic", "size": 2**32}, "the limit is 4,294,967,295"),
        ("negative_factor", [0], {}, "strictly between"),
        ("unweight", [[0.5], {"good": 1, "bad": 2}], {}, "not in sorted order"),
        ("unweight", [[0.5], {0: 0, 1: 2}], {}, "cannot be restored"),
        ("reweight", [[0.5], [1, 2, 3]], {}, "3 entries"),
        ("reweight", [[0.5], {0: 1, 1: -1}], {}, "-1 for 1"),
        ("reweight", [[0.5, 1.0], [1, 0]], {}, "row 1 has all its probability"),
        ("adjust_priors", [[0.5]], {"old": 0.5, "new": 10}, "from 0 to 1"),
    ],
)
def test_refusals(module, name, args, options, message):
    with pytest.raises((lc.LeastCostError, TypeError), match=message):
        getattr(module, name)(*args, **options)
