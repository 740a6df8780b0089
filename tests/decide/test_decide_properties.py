"""The core equals the reference on every row, and the reference equals exact arithmetic."""

import itertools
import math
from fractions import Fraction
from functools import partial

import cases
import leastcost as lc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from leastcost import reference
from leastcost._decide.policy import policy_of
from twins import SETTINGS, assert_twins, machine, outcome

rngs = st.integers(0, 2**32).map(np.random.default_rng)
# From a few ulps of float64, through the margin for ties, to well outside every screen's bound.
GAPS = np.concatenate([[0, 1e-16, 4e-16, 0.99e-12, 1.01e-12], np.geomspace(1e-10, 1e-2, 25)])
BAD_ENTRIES = [np.nan, -np.nan, np.inf, -np.inf, -1e-4, -1.0001e-4, -0.99e-4, -1e-9, -0.0, 3e38, 1e-44, 0.5]


KINDS = [
    "uniform",
    "whole",
    "spread",
    "forbidding",
    "zero_one",
    "by_class",
    "ordinal",
    "tree",
    "distance",
    "almost a tree",
    "plane",
    "in float32",
    *cases.WRITTEN,
]


def cost_values(rng, kind, k, m):
    return {
        "uniform": lambda: cases.random_costs(rng, k, m),
        "whole": lambda: rng.integers(-2, 4, (m, k)).astype(float),
        "spread": lambda: 10.0 ** rng.uniform(-30, 30, (m, k)),
        "forbidding": lambda: np.where(rng.random((m, k)) < 0.02, 1e9, cases.random_costs(rng, k, m)),
        "zero_one": lambda: 1 - np.eye(k),
        "by_class": lambda: cases.class_costs(rng, k)[rng.permutation(k)],
        "ordinal": lambda: 0.1 * cases.ordinal_costs(k, rng.choice([1, 1.5, 2])),
        "tree": lambda: cases.tree_costs(rng, k) ** rng.choice([1, 0.7]),
        **{name: partial(build, rng, k) for name, build in cases.WRITTEN.items()},
        "plane": lambda: cases.plane_costs(rng, k),
        "in float32": lambda: cases.product_costs(rng, k).astype("f4").astype("f8"),
        "distance": lambda: cases.tree_distances(rng, k),
        "almost a tree": lambda: (
            cases.tree_costs(rng, k) + (rng.random((k, k)) < 2 / k**2) * 10 ** rng.uniform(-14, 0)
        ),
    }[kind]()


def posterior_rows(rng, values, n):
    k = values.shape[1]
    rows = np.vstack(
        [build(rng, n, k) for build in (cases.flat, cases.peaked, cases.long_tailed, cases.votes)]
    )
    rows = np.vstack([rows, cases.near_boundaries(rng, rows, values, GAPS)])
    return rows[rng.permutation(len(rows))[:n]]


@st.composite
def problems(draw, sizes):
    rng, k = draw(rngs), draw(sizes)
    m = draw(st.sampled_from([k, k, k + 1, 2, 7, 40]))
    kind = draw(st.sampled_from(KINDS))
    values = cost_values(rng, kind, k, m) * draw(st.sampled_from([1, 1, 1, 1e200, 1e-200, 1e-315]))
    rows = posterior_rows(rng, values, draw(st.sampled_from([1, 3, 8, 37, 200, 1100 if k < 20 else 300])))
    options = {"ties": draw(st.sampled_from([None, "first", "last"]))}
    if draw(st.booleans()):
        options["classes"] = rng.permutation(k)
        rows = rows[:, options["classes"]]
    with np.errstate(over="ignore"):
        rows = np.array(
            rows, dtype=draw(st.sampled_from(["f2", "f4", "f8"])), order=draw(st.sampled_from("CF"))
        )
    return rows, cases.matrix(values), options


small, large = st.integers(2, 20), st.sampled_from([31, 32, 33, 47, 64, 81, 100, 131, 165])


@given(problems(st.just(2)))
def test_two_classes_equal_the_reference(problem):
    rows, costs, options = problem
    assert len(assert_twins(lc.decide, rows, costs, **options)) == len(rows)
    assert_twins(lc.decide, rows[:, 1], costs, **options)


@given(problems(small))
def test_few_classes_equal_the_reference(problem):
    rows, costs, options = problem
    assert len(assert_twins(lc.decide, rows, costs, **options)) == len(rows)


@given(problems(large))
def test_many_classes_equal_the_reference(problem):
    rows, costs, options = problem
    assert len(assert_twins(lc.decide, rows, costs, **options)) == len(rows)


@pytest.mark.parametrize(("dtype", "order"), [("f2", "F"), ("f4", "C"), ("f4", "F"), ("f8", "C")])
@pytest.mark.parametrize(
    ("kernel", "kind", "k", "n"),
    [
        ("binary", "uniform", 2, 400_000),
        ("narrow", "uniform", 5, 150_000),
        ("medium", "zero_one", 10, 80_000),
        ("medium", "uniform", 23, 20_000),
        ("dense", "forbidding", 48, 6_000),
        ("peaked", "uniform", 170, 1_500),
        ("dense", "uniform", 100, 3_000),
        ("peaked", "uniform", 420, 200),
        ("peaked", "forbidding", 300, 400),  # The integer screen gives up, and the product takes two tiles.
        ("diagonal", "by_class", 100, 3_000),
        ("convex", "ordinal", 130, 2_000),
        ("smooth", "plane", 270, 600),
        ("recurrence", "tree", 150, 2_000),
        ("recurrence", "distance", 97, 2_000),
        *[("recurrence", kind, 110, 1_000) for kind in ("in float32", *cases.WRITTEN)],
    ],
)
def test_each_kernel_on_threads_with_rows_across_its_bound(kernel, kind, k, n, dtype, order):
    rng = np.random.default_rng(k)
    values = cases.ordinal_costs(k, 1.5) if kernel == "convex" else cost_values(rng, kind, k, k)
    costs = cases.matrix(values)
    assert kernel in lc.Policy(costs)._kernel()
    assert_twins(lc.decide, np.array(posterior_rows(rng, values, n), dtype=dtype, order=order), costs)


@given(
    problems(small | large), st.sampled_from([{}, {"logits": True}, {"temperature": 0.7, "bias": {1: 0.3}}])
)
def test_a_row_alone_is_decided_as_the_reference_does(problem, settings):
    rows, costs, options = problem
    policy = lc.Policy(costs, **options, **settings, fallback=1)
    with np.errstate(divide="ignore"):
        rows = np.ascontiguousarray(np.log(rows[:24]) - 1 if policy.logits else rows[:24])
    rows[-1, -1] = np.nan
    expected = lc.reference.decide(rows, policy).tolist()
    for setting in SETTINGS:
        with machine(*setting):
            assert [policy.decide_one(row) for row in rows] == expected
            assert [policy.decide_one(row.tolist()) for row in rows] == expected
            assert policy.decide(rows[:3]).tolist() == expected[:3]


def test_a_matrix_is_searched_for_structure_once_a_policy_is_kept_or_has_many_rows():
    costs, rows = cases.matrix(cases.ordinal_costs(99)), np.full((256, 99), 1 / 99)
    (passing := policy_of(costs)).decide(rows[1:])
    assert passing._kernel() == "dense"
    passing.decide(rows)
    assert passing._kernel() == lc.Policy(cases.matrix(costs.values))._kernel() == "recurrence, dense"


@given(rngs, st.sampled_from([(5, 3), (300, 48), (3, 700, 2), (2, 1500)]), st.booleans(), st.booleans())
def test_amounts_that_repeat_are_those_written_out(rng, shape, logits, is_spoilt):
    fp, fn = lc.Amount("fp"), lc.Amount("fn", signed=True)
    costs = lc.CostMatrix.binary(fp=fp, fn=fn if rng.random() < 0.7 else fn / fp)
    policy = lc.Policy(costs, logits=logits, temperature=rng.choice([1, 2]), fallback=rng.choice([None, 0]))
    own = (1,) * (len(shape) - 1) + shape[-1:]
    amounts = {"fp": rng.integers(1, 5, own) * 1.0, "fn": rng.integers(-1, 9, (1, *shape[1:])) * 1.0}
    odds = policy.temperature * np.log(amounts["fp"] / np.maximum(amounts["fn"], 1))
    z = odds + rng.choice(GAPS, shape) * rng.choice([-99, 99], shape)
    rows = (
        z[..., None] if logits else cases.softmax(np.stack([0 * z, z]).reshape(2, -1).T).reshape(*shape, 2)
    ).astype(rng.choice(["f4", "f8"]))
    if is_spoilt:
        spoilt = rows if rng.random() < 0.5 else amounts["fp"]
        spoilt.flat[rng.integers(spoilt.size)] = np.nan
    assert_twins(lc.decide, rows, policy, axis=-1, amounts=amounts)


@given(problems(small | large), rngs, st.sampled_from([0.025, 0, 1e-7, 2, math.inf]), st.data())
def test_refusals_equal_the_reference(problem, rng, tolerance, data):
    rows, costs, options = problem
    for row in rng.integers(len(rows), size=rng.choice([0, 0, 1, 2, 3])):
        if data.draw(st.booleans()):
            with np.errstate(all="ignore"):
                rows[row, rng.integers(rows.shape[1])] = data.draw(st.sampled_from(BAD_ENTRIES))
        else:
            edge = min(tolerance, 0.5) + 1e-9 + data.draw(st.sampled_from([0, 2e-16, -2e-16, 1e-7, -1e-7]))
            with np.errstate(all="ignore"):
                rows[row] *= data.draw(st.sampled_from([1 + edge, 1 - edge, 0, 100, 1e30, 1e-30, 1e200]))
    assert_twins(lc.decide, rows, costs, tolerance=tolerance, **options)
    assert_twins(expected_costs, rows, costs, tolerance=tolerance, classes=options.get("classes"))


@given(problems(small | large), rngs)
def test_classes_left_out_have_probability_zero(problem, rng):
    rows, costs, _ = problem
    kept = rng.permutation(rows.shape[1])[: rng.integers(1, rows.shape[1] + 1)]
    scores = rows[:, kept] + 1e-3
    padded = np.zeros_like(rows)
    padded[:, kept] = scores
    found = assert_twins(lc.decide, scores, costs, classes=kept, tolerance=math.inf)
    np.testing.assert_array_equal(found, lc.decide(padded, costs, tolerance=math.inf))


@given(problems(small | large))
def test_one_row_equals_its_batch(problem):
    rows, costs, options = problem
    policy = lc.Policy(costs, **options)
    batch = policy.decide(rows)[:40].tolist()
    assert [policy.decide_one(row) for row in rows[:40]] == batch
    assert [policy.decide_one(row) for row in rows[:40].tolist()] == batch


def expected_costs(rows, costs, amounts=None, **options):
    return lc.Policy(costs, **options).expected_costs(rows, amounts=amounts)


@given(problems(small | large))
def test_expected_costs_equal_the_reference(problem):
    rows, costs, options = problem
    assert_twins(expected_costs, rows, costs, classes=options.get("classes"))


@st.composite
def problems_with_amounts(draw):
    rng = draw(rngs)
    k, m = draw(st.sampled_from([(2, 2), (2, 2), (2, 3), (3, 2), (5, 5), (18, 3)]))
    n = draw(st.sampled_from([1, 5, 64, 203, 30_000]))
    amounts = [lc.Amount("b"), lc.Amount("a", signed=True), lc.Amount("c")][: draw(st.integers(1, 3))]
    step = draw(st.sampled_from([1, 0.1]))

    def cell():
        return sum(step * int(rng.integers(-1, 3)) * amount for amount in amounts) + int(rng.integers(3))

    costs = cases.matrix([[cell() for _ in range(k)] for _ in range(m)], classes=rng.permutation(k))
    values = {"a": rng.integers(-3, 4, n), "b": rng.integers(4, size=n) * step, "c": 2.5}
    rows = draw(st.sampled_from([cases.votes, cases.flat]))(rng, n, k)
    rows = np.array(rows, dtype=draw(st.sampled_from(["f4", "f8"])), order=draw(st.sampled_from("CF")))
    return rows, costs, values


@given(problems_with_amounts(), st.sampled_from([None, "first", "last"]))
def test_amounts_equal_the_reference(problem, ties):
    rows, costs, amounts = problem
    classes = sorted(costs.classes)
    found = assert_twins(lc.decide, rows, costs, amounts=amounts, classes=classes, ties=ties)
    assert_twins(expected_costs, rows, costs, amounts=amounts, classes=classes)
    policy = lc.Policy(costs, classes=classes, ties=ties)
    for row in range(min(len(rows), 20)):
        own = {"a": int(amounts["a"][row]), "b": amounts["b"][row], "c": 2.5}
        assert policy.decide_one(rows[row], own) == found[row]
    if len(classes) == 2:
        assert_twins(lc.decide, rows[:, 1], costs, amounts=amounts, ties=ties)
        assert_twins(lc.CostMatrix.threshold, costs, amounts=amounts)


SHAPES_OF_AMOUNTS = {
    "a review": lambda base, x, _: [*base.tolist(), [0.3 * x] * base.shape[1]],
    "every cell": lambda base, x, _: [[cell * x for cell in row] for row in base.tolist()],
    "on top": lambda base, x, y: [
        [a + b * x - y for a, b in zip(row, row[::-1], strict=True)] for row in base.tolist()
    ],
    "far from 0": lambda base, x, y: [[1e7 * y + cell * (x + 1) for cell in row] for row in base.tolist()],
    "some actions": lambda base, x, y: [
        [cell + [0, x, y][at % 3] for cell in row] for at, row in enumerate(base.tolist())
    ],
}


@given(
    rngs,
    st.sampled_from([2, 2, 3, 6, 15, 40, 97]),
    st.sampled_from(["uniform", "whole", "zero_one", "tree"]),
    st.sampled_from(list(SHAPES_OF_AMOUNTS)),
    st.sampled_from([1, 1, 1, 1e-12, 1e9, 1e20]),
    st.data(),
)
def test_screened_amounts_equal_the_reference_near_boundaries(rng, k, kind, shape, size, data):
    cells = SHAPES_OF_AMOUNTS[shape](
        cost_values(rng, kind, k, k + 1), lc.Amount("x"), lc.Amount("y", signed=True)
    )
    costs, each = cases.matrix(cells), data.draw(st.sampled_from([3, 50, 400 if k < 10 else 70]))
    points = [
        {"x": x * size, "y": y * size} for x, y in [(0, 0), (1, -1), *rng.uniform([0, -2], [9, 2], (2, 2))]
    ]
    tables = [reference.expected_costs(np.eye(k), costs, amounts=point).T for point in points]
    rows = np.vstack([posterior_rows(rng, table, each) for table in tables])
    rows = np.array(
        rows, data.draw(st.sampled_from(["f4", "f8", "f8"])), order=data.draw(st.sampled_from("CF"))
    )
    amounts = {name: np.repeat([point[name] for point in points], each) for name in "xy"}
    assert len(assert_twins(lc.decide, rows, costs, amounts=amounts)) == len(rows)
    assert lc.Policy(costs).decide_one(rows[-1], points[-1]) == lc.decide(rows, costs, amounts=amounts)[-1]


@pytest.mark.parametrize("k", range(2, 19))
def test_each_width_is_loaded_right_in_each_type_and_order(k):
    rng, x = np.random.default_rng(k), lc.Amount("x")
    rows, plain = cases.flat(rng, 300, k), cases.matrix(cases.random_costs(rng, k))
    for dtype, order in itertools.product(["f2", "f4", "f8"], "CF"):
        for costs in (plain, plain.with_action("review", x, check="ignore")):
            held = np.array(rows, dtype, order=order)
            assert_twins(lc.decide, held, costs, amounts={"x": 3}, tolerance=math.inf)


@pytest.mark.parametrize("k", [3, 4, 7, 13])
def test_expected_costs_check_the_last_entry_of_any_batch(k):
    costs = lc.CostMatrix.zero_one(range(k))
    for n, entry in itertools.product(range(1, 26), [-1e-9, -0.5]):
        rows = np.full((n, k), 1 / k)
        rows[-1, -2:] = 2 / k - entry, entry
        assert_twins(expected_costs, rows, costs)


def test_every_half_precision_number_is_read_exactly():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    rows = np.stack([valid := values[np.isfinite(values) & (values >= -9e-5)], np.ones_like(valid)], axis=1)
    found = assert_twins(expected_costs, rows, cases.matrix(np.eye(2)), tolerance=math.inf)
    np.testing.assert_array_equal(found[:, 0], np.maximum(valid, 0))


@pytest.mark.refusals
@given(problems_with_amounts(), rngs, st.sampled_from([np.nan, np.inf, -np.inf, -1e-300, 1.7e308]))
def test_bad_amounts_are_refused_as_by_the_reference(problem, rng, value):
    rows, costs, amounts = problem
    amounts = {name: np.broadcast_to(column, len(rows)).astype(float) for name, column in amounts.items()}
    amounts[rng.choice(["a", "b"])][rng.integers(len(rows))] = value
    if rng.random() < 0.5:
        rows[rng.integers(len(rows))] = 0
    assert_twins(lc.decide, rows, costs, amounts=amounts, classes=sorted(costs.classes))


@given(rngs, st.integers(2, 6), st.integers(2, 6), st.sampled_from(["uniform", "whole", "spread"]))
def test_the_reference_agrees_with_fractions(rng, k, m, kind):
    values = cost_values(rng, kind, k, m)
    rows = posterior_rows(rng, values, 30)
    exact = [[Fraction(cell) for cell in row] for row in values.tolist()]
    cheapest = [min(column) for column in zip(*exact, strict=True)]
    margin, rounding = Fraction(1, 10**12), Fraction(1, 10**14)
    for row, chosen in zip(
        rows.tolist(), reference.decide(rows, cases.matrix(values), ties="first"), strict=True
    ):
        expected = [
            sum(Fraction(p) * (c - low) for p, c, low in zip(row, cells, cheapest, strict=True))
            for cells in exact
        ]
        assert expected[chosen] <= min(expected) * (1 + margin + rounding)
        assert all(earlier > min(expected) * (1 + margin - rounding) for earlier in expected[:chosen])


@given(rngs, small, st.sampled_from([0.1, 3, 1e-150, 1e150]))
def test_scaling_shifting_and_permuting_change_nothing(rng, k, scale):
    values = rng.integers(0, 6, (k + 1, k)).astype(float)
    rows, order = cases.votes(rng, 300, k), rng.permutation(k)
    decisions = lc.decide(rows, cases.matrix(values))
    for same in (values * scale, values + rng.integers(-1000, 1000, k)):
        np.testing.assert_array_equal(lc.decide(rows, cases.matrix(same)), decisions)
    permuted = cases.matrix(values[:, order], classes=order)
    np.testing.assert_array_equal(lc.decide(rows, permuted, classes=range(k)), decisions)
    np.testing.assert_array_equal(lc.decide(rows, cases.matrix(values).normalized()), decisions)


@given(rngs, small | large, st.sampled_from([cases.flat, cases.peaked, cases.votes]))
def test_zero_one_costs_give_the_arg_max(rng, k, build):
    rows = build(rng, 200, k)
    found = lc.decide(rows, lc.CostMatrix.zero_one(range(k)), ties="first")
    np.testing.assert_array_equal(found, rows.argmax(axis=1))


@given(rngs, small)
def test_an_action_that_is_never_chosen_changes_nothing(rng, k):
    costs, rows = cases.matrix(rng.integers(0, 4, (k, k))), cases.votes(rng, 300, k)
    idle = costs.values[rng.integers(k)] + rng.integers(0, 2, k)
    larger = costs.with_action(k, idle, check="ignore")
    np.testing.assert_array_equal(lc.decide(rows, larger), lc.decide(rows, costs))


@given(st.lists(st.integers(0, 3), min_size=4, max_size=4))
def test_the_order_of_two_classes_changes_neither_threshold_nor_decision(cells):
    values, p = np.reshape(cells, (2, 2)), np.arange(13) / 12
    one = cases.matrix(values, classes=["no", "yes"], positive="yes")
    other = cases.matrix(values[::-1, ::-1], classes=["yes", "no"], positive="yes")
    assert outcome(one.threshold) == outcome(other.threshold)
    np.testing.assert_array_equal(lc.decide(p, one), lc.decide(p, other))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_two_amounts_with_a_few_rows_just_beside_their_thresholds(sign, dtype):
    """Few enough that the block stays with the screen."""
    rng, n = np.random.default_rng(0), 40_000
    fp, fn = (sign * lc.Amount(name, signed=sign < 0) for name in ("fp", "fn"))
    costs, sizes = lc.CostMatrix.binary(fp=1 + fp, fn=fn, check="ignore"), rng.lognormal(4, 3, (2, n))
    near = (1 + sizes[0]) / (1 + sizes.sum(axis=0)) * (1 - rng.normal(size=n) * 10 ** rng.uniform(-15, -6, n))
    p = np.where(np.arange(n) % 10, rng.random(n), near.clip(0, 1)).astype(dtype)
    amounts = {"fp": sign * sizes[0], "fn": sign * sizes[1]}
    assert len(assert_twins(lc.decide, p, costs, amounts=amounts)) == n


@pytest.mark.parametrize("k", [2, 3, 6, 20])
def test_a_vast_shared_amount_rounds_the_cells_as_in_the_reference(k):
    rng = np.random.default_rng(k)
    values = cases.random_costs(rng, k)
    rows = cases.near_boundaries(rng, cases.flat(rng, 20_000, k), values, np.geomspace(1e-6, 1e-2, 20))
    costs = cases.matrix([[cell + lc.Amount("shared") for cell in row] for row in values.tolist()])
    found = assert_twins(lc.decide, rows, costs, amounts={"shared": np.full(len(rows), 1e13)})
    assert (found != lc.decide(rows, cases.matrix(values))).any()
