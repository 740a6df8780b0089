"""Comparisons of amounts, in code and as people type them."""

import io
import pickle

import cases
import leastcost as lc
import numpy as np
import pandas as pd
import pytest
from cases import AGE, LIMIT, PHONE
from formulas import A, B, columns, conditions, tiers
from hypothesis import given
from twins import assert_twins


def values(formula, **amounts):
    count = max(map(np.size, amounts.values()))
    return lc.row_costs([1] * count, 0, cases.matrix([[0, formula], [1, 0]]), amounts=amounts).tolist()


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (AGE < 18, [1, 0, 0]),
        (AGE <= 18, [1, 1, 0]),
        (AGE > 18, [0, 0, 1]),
        (np.float32(18) <= AGE, [0, 1, 1]),
        (AGE != 18, [1, 0, 1]),
        (1e9 * (PHONE == 0), [0, 1e9, 0]),
        ((AGE >= 18) & (PHONE == 1), [0, 0, 1]),
        ((AGE > 18) | ~(PHONE == 1), [0, 1, 1]),
        (lc.where(AGE > 18, 1500, lc.where(PHONE == 1, 600, AGE)), [600, 18, 1500]),
        (lc.where(PHONE > 0, AGE / PHONE, -1), [17, -1, 40]),
    ],
    ids=str,
)
def test_values_worked_by_hand(formula, expected):
    assert values(formula, age=[17, 18, 40], has_phone=np.array([True, False, True])) == expected


def test_a_comparison_with_a_missing_amount_is_a_bad_row_but_an_unchosen_branch_is_not():
    assert values(lc.where(PHONE == 1, AGE, 5), age=[30, np.nan], has_phone=[1, 0]) == [30, 5]
    for formula in (AGE >= 18, AGE != 18, (PHONE == 0) | (AGE < 18), lc.where(PHONE == 0, AGE, 5)):
        with pytest.raises(lc.RowError, match="'age'") as refusal:
            values(formula, age=[30, np.nan], has_phone=[1, 0])
        assert refusal.value.row == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("=IF(limit > 200000, 1500, 600) + 3% * limit", lc.where(LIMIT > 200_000, 1500, 600) + 0.03 * LIMIT),
        ("AND(limit<=300000, age>=18)", (LIMIT <= 300_000) & (AGE >= 18)),
        ("limit <= 300000 and age >= 18", (LIMIT <= 300_000) & (AGE >= 18)),
        ("=or(has_phone=1, NOT(age<>18))", (PHONE == 1) | ~(AGE != 18)),
        ("(age < 18) | ~(has_phone == TRUE)", (AGE < 18) | ~(PHONE == 1)),
        ("IF(has_phone, 1, 2)", lc.where(PHONE != 0, 1, 2)),
    ],
)
def test_conditions_as_people_type_them(text, expected):
    assert lc.Amount.parse(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "18 <= age < 65",
        "IF(age > 18, 1)",
        "NOT(age > 1, age > 2)",
        "age => 18",
        "not(age) < 18",
        "age > 'x'",
    ],
)
def test_what_could_be_misread_is_refused(text):
    with pytest.raises(lc.LeastCostError):
        lc.Amount.parse(text)


@given(conditions() | tiers())
def test_a_condition_reads_back_and_has_the_references_value(formula):
    assert lc.Amount.parse(repr(formula)) == pickle.loads(pickle.dumps(formula)) == formula
    rng, costs = np.random.default_rng(0), cases.matrix([[0, formula], [1, 0]])
    assert lc.CostMatrix.from_json(costs.to_json()) == costs
    assert_twins(lc.row_costs, np.ones(300, int), 0, costs, amounts=columns(rng, 300))


def test_only_sameness_has_a_truth_value():
    assert (bool(lc.Amount("a") == A), bool(A == B), bool(A != B)) == (True, False, True)
    for slip in (lambda: 18 <= AGE < 65, lambda: bool(AGE == 18), lambda: min(AGE, 5), lambda: AGE or 1):
        with pytest.raises(TypeError, match="neither true nor false"):
            slip()
    with pytest.raises(TypeError, match="text 'DE'"):
        _ = lc.Amount("country") == "DE"
    with pytest.raises(TypeError, match="in brackets"):
        _ = LIMIT <= 300_000 & AGE >= 18


def test_a_fee_by_tier_is_one_cell_of_a_spreadsheet():
    saved = 'action,good,bad\napprove,0,75%*limit\nreview,"=IF(limit>200000,1500,600)",1500\n'
    found = lc.CostMatrix.from_frame(pd.read_csv(io.StringIO(saved)), rows="predicted", formulas=True)
    cells = [[0, 0.75 * LIMIT], [lc.where(LIMIT > 200_000, 1500, 600), 1500]]
    assert found == cases.matrix(cells, classes=["good", "bad"], actions=["approve", "review"])


def test_a_tree_with_a_cost_for_each_level():
    parents = {"pug": "dog", "lab": "dog", "dog": "pet", "cat": "pet", "pet": "thing", "car": "thing"}
    found = lc.CostMatrix.from_tree(parents, classes=["pug", "lab", "cat", "car"], cost=[1, 5, 40])
    assert found.values.tolist() == [[0, 1, 5, 40], [1, 0, 5, 40], [5, 5, 0, 40], [40, 40, 40, 0]]
    with pytest.raises(lc.LeastCostError, match="3"):
        lc.CostMatrix.from_tree(parents, classes=["pug", "lab", "cat", "car"], cost=[1, 5])


@pytest.mark.parametrize(
    "text",
    [
        "(a - b)/12 {} 1000",
        "(a - b - 12000)/7 {} 0",
        "0.35*(a - b) {} 4200",
        "a/100 {} 120 + b/100",
        "min(a/3, 1e9) - b/3 {} 4000",
        "(a + signed(c))/3 {} 4000",
        "max(a/10 - b/10 - 1200, -5) {} 0",
        "-2*min(b/10 - a/10 + 1200, 5) {} 0",
        "IF(b > 0, a/10 - b/10 - 1200, 1) {} 0",
        "(a/10 - b/10 - 1200)/b {} 0",
        "signed(c)*(1200 + b/10 - a/10) {} 0",
        "max((a - b)/12, 0)/b {} 1000/b",
        "-300/((a - b)/12) {} -0.3",
        "min(a/10 - b/10 - 1200, 1e300) + min(1e17*b, 0.1) {} 0.1",
    ],
)
def test_arithmetic_in_a_comparison_is_as_on_paper(text):
    b = np.arange(1.0, 3000) * 997
    for step, signs in ((0, ["<=", ">=", "="]), (1e-6, [">", ">=", "<>"]), (-1e-6, ["<", "<=", "<>"])):
        for sign in ("<", "<=", ">", ">=", "=", "<>"):
            assert set(values(lc.Amount.parse(text.format(sign)), a=b + 12_000 + step, b=b, c=-b)) == {
                sign in signs
            }


def test_not_is_a_function_only_with_no_space_before_its_bracket():
    for text, expected in {
        "not (a) >= 1": [1, 1, 0],
        "not (a + a) > 3": [1, 1, 0],
        "NOT(a)*5": [5, 0, 0],
        "a + (NOT (TRUE))": [0, 0.5, 2],
    }.items():
        assert list(values(lc.Amount.parse(text), a=np.array([0, 0.5, 2]))) == expected


def test_conditions_as_spreadsheets_combine_them():
    amounts = {"age": [17, 30, 30, 70], "limit": [1, 1, 6, 6]}
    for text, expected in {
        "IF(age > 65, limit < 7, limit < 5)": [0, 0, 1, 0],
        "(age >= 18)*(limit < 5)": [1, 0, 1, 1],
        "IF((age >= 18)*(limit < 5), FALSE(), TRUE())": [0, 1, 0, 0],
    }.items():
        policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=1), allowed={0: lc.Amount.parse(text)})
        assert lc.Policy.from_json(policy.to_json()).decide([0.1] * 4, amounts=amounts).tolist() == expected
    sheet = pd.DataFrame(
        {"good": [0, "IF(limit>300.000,1500,600)"], "bad": ["1.035*limit", 0]}, ["good", "bad"]
    )
    with pytest.raises(lc.LeastCostError, match="may part thousands"):
        lc.CostMatrix.from_frame(sheet, rows="predicted", formulas=True)
