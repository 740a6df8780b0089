"""Samplers: equal to the reference, rightly distributed, and lawful."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import cases
import leastcost as lc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from leastcost.reference._resample import _exponentials
from scipy import stats
from twins import assert_twins, outcome

METHODS = ["rejection", "multinomial", "stratified", "systematic", "deterministic", "without_replacement"]
seeds = st.integers(0, 2**64)


@st.composite
def weight_columns(draw, lengths=(1, 2, 7, 64, 100, 1023, 1025, 5000)):
    rng, n = np.random.default_rng(draw(seeds)), draw(st.sampled_from(lengths))
    weights = draw(
        st.sampled_from(
            [
                rng.lognormal(0, 1, n),
                rng.lognormal(0, 6, n),
                rng.integers(0, 4, n) * 0.1,
                np.full(n, 0.3),
                rng.lognormal(0, 1, n).astype("f4"),
                10.0 ** rng.uniform(-300, 300, n),
                rng.integers(0, 9, n) * 5e-324,
            ]
        )
    )
    weights[rng.random(n) < draw(st.sampled_from([0, 0.5]))] = 0
    weights[rng.integers(n)] = weights.max() or 1
    return weights


def sized(method, weights, share):
    if method == "rejection":
        return {"method": method}
    most = np.count_nonzero(weights) if method == "without_replacement" else 40 * len(weights)
    return {"method": method, "size": min(int(share * len(weights)), most)}


shares = st.sampled_from([0, 0.1, 0.5, 1, 2, 13.7])


@pytest.mark.parametrize("method", METHODS)
@given(weight_columns(), shares, seeds)
def test_samples_equal_the_reference_and_keep_the_laws(method, weights, share, seed):
    options = sized(method, weights, share)
    sample = assert_twins(lc.resample, weights, rng=seed, **options)
    assert len(sample) == options.get("size", len(sample))
    assert (np.diff(sample) >= (method in ("rejection", "without_replacement"))).all()
    assert (weights[sample] > 0).all()
    scaled = weights.astype("f8") * 2.0**20
    np.testing.assert_array_equal(lc.resample(scaled, rng=seed, **options), sample)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["lognormal", "equal", "one giant"])
def test_large_samples_equal_the_reference_on_threads(method, kind):
    # Only from 800,000 rows on is the scan of the weights split as well. Every method starts with it.
    count = 1_000_003 if method in ("rejection", "systematic") else 300_007
    weights = np.random.default_rng(0).lognormal(0, 1, count)
    if kind == "equal":
        weights[:] = 0.1
    elif kind == "one giant":
        weights[count * 7 // 10] = 1e7
    assert_twins(lc.resample, weights, rng=5, **sized(method, weights, 0.5))


@pytest.mark.refusals
@pytest.mark.parametrize("method", METHODS)
@given(weight_columns(), st.sampled_from([np.nan, np.inf, -1e-30, -np.inf]), st.data())
def test_bad_weights_are_refused_as_by_the_reference(method, weights, value, data):
    row = data.draw(st.integers(0, len(weights) - 1))
    weights = weights.copy()
    weights[row:] = value
    assert assert_twins(lc.resample, weights, rng=0, **sized(method, weights, 0))[2] == row


@pytest.mark.parametrize("method", ["systematic", "deterministic"])
@given(weight_columns(lengths=(1, 3, 7, 100, 1100)), shares, seeds)
def test_counts_are_the_floor_or_ceiling_for_rows_and_prefixes(method, weights, share, seed):
    size = int(share * len(weights))
    counts = np.bincount(lc.resample(weights, method=method, size=size, rng=seed), minlength=len(weights))
    exact = [Fraction(weight) for weight in weights.tolist()]
    per_weight = size / sum(exact)
    for found, parts in [(counts, exact), (counts.cumsum(), itertools.accumulate(exact))]:
        for count, part in zip(found.tolist(), parts, strict=True):
            assert math.floor(part * per_weight) <= count <= math.ceil(part * per_weight)


@given(weight_columns(), seeds, st.lists(st.floats(0, 1), max_size=4))
def test_rejection_over_parts_gives_the_whole(weights, seed, cuts):
    edges = [0, *sorted(int(cut * len(weights)) for cut in cuts), len(weights)]
    parts = [
        assert_twins(lc.resample, weights[start:end], rng=seed, max_weight=float(weights.max()), start=start)
        for start, end in itertools.pairwise(edges)
    ]
    np.testing.assert_array_equal(np.concatenate(parts), lc.resample(weights, rng=seed))


def assert_distributed(draws, probabilities):
    counts = Counter(draws)
    assert set(counts) <= set(probabilities)
    expected = np.array(list(probabilities.values())) * counts.total()
    assert stats.chisquare([counts[key] for key in probabilities], expected).pvalue > 1e-3


WEIGHTS = np.array([1.0, 2.0, 3.5, 0.0, 5.0])


def many_samples(**options):
    return [tuple(lc.resample(WEIGHTS, rng=seed, **options).tolist()) for seed in range(6000)]


def test_rejection_keeps_rows_independently():
    kept = WEIGHTS / 6
    exact = {
        rows: math.prod(kept[row] if row in rows else 1 - kept[row] for row in range(5))
        for size in range(5)
        for rows in itertools.combinations([0, 1, 2, 4], size)
    }
    assert_distributed(many_samples(max_weight=6), exact)


def test_multinomial_makes_independent_draws():
    law = stats.multinomial(3, WEIGHTS / WEIGHTS.sum())
    samples = itertools.combinations_with_replacement([0, 1, 2, 4], 3)
    exact = {rows: law.pmf(np.bincount(rows, minlength=5)) for rows in samples}
    assert_distributed(many_samples(method="multinomial", size=3), exact)


def test_a_large_multinomial_sample_has_the_right_spread():
    weights = np.random.default_rng(0).uniform(1, 3, 20_000)
    counts = np.bincount(lc.resample(weights, method="multinomial", size=2_000_000, rng=1))
    assert 1e-3 < stats.chisquare(counts, weights / weights.sum() * counts.sum()).pvalue < 1 - 1e-3


def test_systematic_has_a_uniform_offset():
    ends = np.cumsum(WEIGHTS) / WEIGHTS.sum() * 3
    edges = np.unique([0, 1, *ends % 1])
    exact = {
        tuple(np.searchsorted(ends, (low + high) / 2 + np.arange(3)).tolist()): high - low
        for low, high in itertools.pairwise(edges)
    }
    assert_distributed(many_samples(method="systematic", size=3), exact)


def test_without_replacement_makes_successive_draws():
    exact = Counter()
    for first, second in itertools.permutations([0, 1, 2, 4], 2):
        total = WEIGHTS.sum()
        exact[min(first, second), max(first, second)] += (
            WEIGHTS[first] / total * WEIGHTS[second] / (total - WEIGHTS[first])
        )
    samples = many_samples(method="without_replacement", size=2)
    assert_distributed(samples, exact)
    for row in [0, 1, 2, 4]:
        included = sum(probability for rows, probability in exact.items() if row in rows)
        assert_distributed([row in rows for rows in samples], {True: included, False: 1 - included})


def test_rebalance_takes_a_uniform_subset_of_a_class():
    y, costs = [0, 1, 0, 0, 0, 0], lc.CostMatrix.binary(fp=2, fn=5)
    exact = {tuple(sorted((1, *rows))): 0.1 for rows in itertools.combinations([0, 2, 3, 4, 5], 2)}
    assert_distributed(
        [tuple(lc.rebalance(y, costs, rng=seed).indices.tolist()) for seed in range(2000)], exact
    )


def test_the_series_is_a_logarithm():
    u = (np.random.PCG64DXSM(0).random_raw(100_000) >> np.uint64(12)) * 2.0**-52 + 2.0**-53
    np.testing.assert_allclose(_exponentials(np.random.PCG64DXSM(0), len(u)), -np.log(u), rtol=4e-14)


@st.composite
def labelled_rows(draw):
    rng, k = np.random.default_rng(draw(seeds)), draw(st.sampled_from([2, 2, 3, 6]))
    n = draw(st.sampled_from([1, 10, 333, 4000]))
    classes = draw(st.sampled_from([list(range(k)), [*"fedcba"][:k], [7, -3, 10**12, 0, 5, 6][:k]]))
    values = rng.integers(1, 9, (k, k)).astype(object) * (1 - np.eye(k, dtype=int))
    if draw(st.booleans()):
        values[0, 1] = lc.Amount("x") - draw(st.sampled_from([0, 0.2]))
    costs = cases.matrix(values, classes=classes, positive=classes[1] if k == 2 else None)
    return (
        np.array(classes)[rng.choice(k, n, p=cases.flat(rng, 1, k)[0])],
        costs,
        {"x": rng.lognormal(0, 1, n)},
    )


@given(
    labelled_rows(),
    st.sampled_from(["under", "over", "negatives"]),
    st.booleans(),
    st.sampled_from([None, None, 0, 57]),
    st.sampled_from([0.5, 0.5, 0.25]),
    seeds,
)
def test_rebalance_equals_the_reference(rows, strategy, deterministic, size, base, seed):
    y, costs, amounts = rows
    options = {"strategy": strategy, "deterministic": deterministic, "size": size, "base_threshold": base}
    found = assert_twins(lc.rebalance, y, costs, amounts=amounts, rng=seed, **options)
    if isinstance(found, lc.Rebalanced):
        counts = np.bincount(found.indices, minlength=len(y))
        assert size is None or counts.sum() == size
        assert size is not None or strategy != "under" or counts.max() <= 1
        assert size is not None or strategy != "over" or costs.amounts or counts.min() >= 1


@pytest.mark.parametrize("strategy", ["under", "over"])
def test_a_large_rebalance_equals_the_reference_on_threads(strategy):
    y = np.random.default_rng(0).choice(3, 700_001, p=[0.8, 0.15, 0.05])
    assert_twins(lc.rebalance, y, cases.matrix((1 - np.eye(3)) * [1, 2.7, 9.1]), strategy=strategy, rng=3)


@given(labelled_rows(), st.booleans())
def test_weights_equal_the_reference(rows, weighted):
    y, costs, amounts = rows
    given_weights = amounts["x"][::-1] if weighted else None
    weights = assert_twins(lc.example_weights, y, costs, amounts=amounts, sample_weight=given_weights)
    if isinstance(weights, np.ndarray):
        assert weights.sum() == pytest.approx(given_weights.sum() if weighted else len(y))
    for method in ("mean", "consistent"):
        assert_twins(lc.class_weights, costs, y=y, method=method)


@given(
    seeds,
    st.integers(2, 9),
    st.sampled_from(["f4", "f8"]),
    st.sampled_from("CF"),
    st.sampled_from([5, 40_000]),
)
def test_reweighting_equals_the_reference_and_unweight_undoes_it(seed, k, dtype, order, n):
    rng = np.random.default_rng(seed)
    rows, weights = np.array(cases.flat(rng, n, k), dtype=dtype, order=order), rng.lognormal(0, 2, k)
    moved = assert_twins(lc.reweight, rows, weights)
    np.testing.assert_allclose(assert_twins(lc.unweight, moved, weights), rows, rtol=8 * np.finfo(dtype).eps)
    assert_twins(lc.adjust_priors, rows[:, 0], old=weights[:2], new=0.3)
    rows[n // 2, 0] = -1
    assert assert_twins(lc.reweight, rows, weights)[2] == n // 2


def test_a_generator_moves_on_and_a_seed_does_not():
    weights, generator = np.ones(50), np.random.default_rng(0)
    draw = lambda rng: lc.resample(weights, method="multinomial", rng=rng).tolist()  # noqa: E731
    assert draw(generator) != draw(generator)
    assert draw(np.random.default_rng(0)) == draw(np.random.PCG64(0))
    assert draw(7) == draw(np.int32(7)) == draw(np.random.SeedSequence(7))
    assert draw(np.random.RandomState(1)) == draw(np.random.RandomState(1))
    assert draw(None) != draw(None)
    assert "rng is -1" in outcome(draw, -1)[0][1]


@pytest.mark.parametrize("size", [0, 1, 300, 20_000, 39_000])
@pytest.mark.parametrize("spread", [0, 1, 8, 150])
def test_a_limit_on_the_keys_changes_no_sample_without_replacement(size, spread):
    rng = np.random.default_rng(size)
    weights = np.exp(spread * rng.normal(size=40_000).clip(-4, 4)) * (rng.random(40_000) < 0.99)
    assert len(assert_twins(lc.resample, weights, method="without_replacement", size=size, rng=1)) == size


def test_a_limit_that_the_sample_of_weights_sets_too_low_is_raised():
    weights = np.ones(40_000)
    weights[(np.arange(2048) * 0.618_033_988_749_895 % 1 * 40_000).astype(int)] = 3e3
    for size in (30, 1500, 3000):
        assert_twins(lc.resample, weights, method="without_replacement", size=size, rng=2)
