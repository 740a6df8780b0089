"""Cost tables as people keep them, read through pandas and Polars."""

import io
import unicodedata

import leastcost as lc
import pandas as pd
import polars as pl
import pytest

CREDIT = lc.CostMatrix([[0, 1], [5, 0]], rows="actual", classes=["good", "bad"], positive="bad")


def readers(text):
    yield pd.read_csv(io.StringIO(text))
    yield pd.read_csv(io.StringIO(text), index_col=0)
    yield pd.read_csv(io.StringIO(text), dtype=str)
    yield pl.read_csv(io.StringIO(text))


@pytest.mark.parametrize(
    "text",
    [
        ",good,bad\ngood,0,1\nbad,5,0\n",
        "true,bad,good\ngood,1,0\nbad,0,5\n",
        "true, good ,bad \n good,0, 1\nbad ,5 ,0\n",
        "true,good,bad\ngood,0,1\n,,\nbad,5,0\n,,\n",
        'true,good,bad,\ngood,"0"," 1.0",\nbad,"5e0","0",\n',
    ],
)
def test_spreadsheets_give_the_clean_result(text):
    for frame in readers(text):
        assert lc.CostMatrix.from_frame(frame, rows="actual", positive="bad") == CREDIT


@pytest.mark.parametrize("text", [",0,1\n0,0,1\n1,5,0\n", "true,1,0\n0,1,0\n,,\n1,0,5\n"])
def test_integer_labels_match_their_spelling_in_the_header(text):
    for frame in (*list(readers(text))[:2], pl.read_csv(io.StringIO(text))):
        costs = lc.CostMatrix.from_frame(frame, rows="actual")
        assert costs == lc.CostMatrix.binary(fp=1, fn=5)
        assert [type(label) for label in costs.actions] == [int, int]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('true,good,bad\ngood,0,1\nbad,"5,000",0\n', "row 'bad', column 'good' is '5,000'"),
        ("true,good,bad\ngood,,1\nbad,5,0\n", "row 'good', column 'good' is empty"),
        ("true,Good,Bad\ngood,0,1\nbad,5,0\n", "differ only in case"),
        ("true,good,bad\u200b\ngood,0,1\nbad,5,0\n", "unseen characters"),
        ("true,good,bad\n", "no rows"),
        ("true,good,bad,Total\ngood,0,1,1\nbad,5,0,5\nTotal,5,1,6\n", "totals"),
        ("true,good,bad\ngood,0,1\nbad,5,0\nAll,5,1\n", "totals"),
        ("true,good,good\ngood,0,1\nbad,5,0\n", "repeated"),
        ("true,good,bad\ngood,0,1\n,5,0\n", "no label"),
        ("Costs,,\ntrue,good,bad\ngood,0,1\nbad,5,0\n", "a title stands above"),
        ("true;good;bad\ngood;0;1\nbad;5;0\n", "semicolons"),
        ("true,good,bad\ngood,0,1\nbad,5,0\nTotal,5,1\n", "totals"),
    ],
)
def test_ambiguous_spreadsheets_name_the_cause(text, message):
    for frame in readers(text):
        with pytest.raises(lc.LeastCostError, match=message):
            lc.CostMatrix.from_frame(frame, rows="actual")


def test_rows_without_labels_are_refused_unless_the_columns_have_none_either():
    with pytest.raises(lc.LeastCostError, match="rows have no labels"):
        lc.CostMatrix.from_frame(pd.DataFrame({"good": [0, 5], "bad": [1, 0]}), rows="actual")
    assert lc.CostMatrix.from_frame(pd.DataFrame([[0, 1], [5, 0]]), rows="actual") == lc.CostMatrix.binary(
        fp=1, fn=5
    )


def test_a_stray_word_does_not_turn_costs_into_labels():
    frame = pd.read_csv(io.StringIO("true,0,1,2\n0,0,1,4\n1,about 2,0,1\n2,8,2,0\n"), index_col=0)
    with pytest.raises(lc.LeastCostError, match="row 1, column 0 is 'about 2'"):
        lc.CostMatrix.from_frame(frame, rows="actual")


def test_row_numbers_are_not_labels_in_any_order():
    frame = pd.read_csv(io.StringIO("truth,approve,refuse\n1,500,0\n0,-50,100\n")).sort_values("truth")
    with pytest.raises(lc.LeastCostError, match="set_index"):
        lc.CostMatrix.from_frame(frame, rows="actual")
    assert lc.CostMatrix.from_frame(frame.set_index("truth"), rows="actual").values.tolist() == [
        [-50, 500],
        [100, 0],
    ]


def test_numbered_classes_beside_named_actions_and_a_class_called_total():
    for frame in readers("action,0,1\n0,0,5\n1,1,0\nreview,0.3,0.3\n"):
        assert lc.CostMatrix.from_frame(frame, rows="predicted") == lc.CostMatrix.binary(
            fp=1, fn=5
        ).with_action("review", 0.3)
    for frame in readers("loss,partial,total\npartial,0,1\ntotal,5,0\n"):
        assert lc.CostMatrix.from_frame(frame, rows="actual").classes == ("partial", "total")


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("code,E11,E11.9\nE11,0,1\nE11.9,5,0\n", ("E11", "E11.9")),
        ("code,E11,E11.1\nE11,0,1\nE11.1,5,0\n", ("E11", "E11.1")),
        ("action,E11,E11.9\nwait,0,5\ntreat,1,0\n", ("E11", "E11.9")),
        ("action,partial,total\nrepair,1,9\nwrite off,5,5\n", ("partial", "total")),
        ("action,none,partial,total\nrepair,0,1,9\nwrite off,5,5,5\n", ("none", "partial", "total")),
    ],
)
def test_valid_tables_are_read_quietly(text, classes):
    for frame in readers(text):
        assert lc.CostMatrix.from_frame(frame, rows="predicted").classes == classes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("predicted,good,bad\ngood,0,1\nbad,5,0\n", "rows are headed 'predicted'.*rows='predicted'"),
        ("Predicted class,good,bad\ngood,0,1\nbad,5,0\n", "read transposed"),
        ("y_pred \\ y_true,good,bad\ngood,0,1\nbad,5,0\n", "read transposed"),
        (",actual good,actual bad\ngood,0,1\nbad,5,0\n", "columns are headed 'actual'"),
        (",good,bad\npred_good,0,1\npred_bad,5,0\n", "rows are headed 'pred'"),
        ("true,good,bad\ngood,0,1\nbad,5,0\nSumme,5,1\n", "'Summe' is the sum of the other classes"),
        ("t,a,b\nzusammen,0.67,12\nx,0.33,4.4\ny,0.33,7.7\n", "'zusammen' is the sum"),
        ("t,lend,refuse,both\ngood,0,20,20\nbad,500,1,501\n", "'both' is the sum of the other actions"),
        ("t,E11,E11.1\nE11,0,1\nrefer,5,0\n", "repeated"),
        ("t,good,bad\ngood,1,0\nbad,-5,3\n", "benefits=True"),
    ],
)
def test_slips_that_have_a_plain_reading_are_refused_unless_they_are_meant(text, message):
    for frame in readers(text):
        with pytest.raises(lc.LeastCostError, match=message):
            lc.CostMatrix.from_frame(frame, rows="actual")
        assert lc.CostMatrix.from_frame(frame, rows="actual", check="ignore").values.size in (4, 6)


@pytest.mark.parametrize(
    "text",
    [
        "real estate,a,b\na,0,1\nb,2,0\nc,3,2\n",
        "action taken before,a,b\na,0,20\nb,500,0\nc,501,20\n",
        "t,a,b\ntrue crime,0,1\nfiction,5,0\n",
    ],
)
def test_titles_and_rows_that_only_resemble_slips(text):
    for frame in readers(text):
        assert lc.CostMatrix.from_frame(frame, rows="actual").actions == ("a", "b")


def test_labels_are_picked_from_a_table_that_holds_more():
    text = "true,prior,bad,good,remark,\ngood,0.9,1,0,agreed,x\nbad,0.1,0,5,,\nboth,1,1,5,,\nas of May,,,,,\n"
    for frame in readers(text):
        picked = {"rows": "actual", "actions": ["good", "bad"]}
        assert lc.CostMatrix.from_frame(frame, classes=["good", "bad"], positive="bad", **picked) == CREDIT
        three = lc.CostMatrix.from_frame(frame, classes=["both", "good", "bad"], **picked)
        assert three.values.tolist() == [[5, 0, 5], [1, 1, 0]]
        with pytest.raises(lc.LeastCostError, match="must have one row 'ugly'"):
            lc.CostMatrix.from_frame(frame, classes=["good", "ugly"], **picked)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("true;good;bad\ngood;0,00;12,50\nbad;80,25;0,00\n", "semicolons"),
        ("true\tgood\tbad\ngood\t0\t1\nbad\t5\t0\n", "tabs"),
        ("Costs 2026\ntrue,good,bad\ngood,0,20\nbad,500,0\n", "a title"),
        ("true,good,bad\ngood,,20\nbad,500,\n", "diagonal"),
        ("true,good,bad\ngood,$0,$20\nbad,$500,$0\n", r"'\$0'.*currency sign"),
        ("true,good,bad\ngood,0%,2%\nbad,50%,0%\n", "'0%'.*or %"),
        ("true,good,bad\ngood,0,x\nbad,1.500,0\n", "'x'"),
    ],
)
def test_a_table_that_cannot_be_read_shows_its_true_cause_and_its_first_rows(text, cause):
    with pytest.raises(lc.LeastCostError, match=cause) as refusal:
        lc.CostMatrix.from_frame(pd.read_csv(io.StringIO(text)), rows="actual")
    assert "pivot" not in str(refusal.value)
    assert "good" in str(refusal.value).partition("The table begins:")[2]


def test_text_with_two_readings_is_no_number():
    frame = pd.DataFrame({"good": ["0", "1.500"], "bad": ["0.125", "0"]}, index=["good", "bad"])
    for call in (
        lambda: lc.CostMatrix.from_frame(frame, rows="actual"),
        lambda: lc.CostMatrix.from_frame(frame, rows="actual", formulas=True),
        lambda: lc.CostMatrix(frame.to_numpy().tolist(), rows="actual"),
    ):
        with pytest.raises(lc.LeastCostError, match=r"Write 1500 or 1\.5000"):
            call()
    assert lc.CostMatrix.from_frame(frame.replace("1.500", "1.5000"), rows="actual").values.max() == 1.5
    with pytest.raises(lc.LeastCostError, match="'1_0'"):
        lc.CostMatrix.from_frame(frame.replace("1.500", "1_0"), rows="actual")


def test_axes_that_are_named_against_rows_are_refused():
    frame = pd.DataFrame([[0, 1], [5, 0]]).rename_axis(index="truth", columns="predicted")
    assert lc.CostMatrix.from_frame(frame, rows="actual").threshold() == pytest.approx(1 / 6)
    for named in (frame, frame.rename_axis(index=None)):
        with pytest.raises(lc.LeastCostError, match="read transposed"):
            lc.CostMatrix.from_frame(named, rows="predicted")


def test_one_label_in_two_unicode_forms():
    composed, decomposed = (unicodedata.normalize(form, "sûr") for form in ("NFC", "NFD"))
    for frame in readers(f"t,{composed},bad\n{decomposed},0,1\nbad,5,0\n"):
        costs = lc.CostMatrix.from_frame(frame, rows="actual")
        assert costs.classes == costs.actions == (composed, "bad")
    with pytest.raises(lc.LeastCostError, match="spell them alike"):
        lc.CostMatrix([[0, 1], [5, 0]], rows="actual", classes=[composed, "b"], actions=[decomposed, "b"])
    with pytest.raises(lc.LeastCostError, match="how an accent is encoded"):
        lc.total_cost([decomposed], ["bad"], costs)


def test_a_table_of_benefits():
    for frame in readers("true,good,bad\ngood,0,-1\nbad,-5,0\n"):
        assert lc.CostMatrix.from_frame(frame, rows="actual", positive="bad", benefits=True) == CREDIT
        with pytest.raises(lc.LeastCostError, match="benefits=True"):
            lc.CostMatrix.from_frame(frame, rows="actual")
        with pytest.raises(TypeError, match="from_frame, with benefits=True"):
            lc.CostMatrix.from_benefits(frame, rows="actual")


@pytest.mark.parametrize(
    "text",
    [
        "truth,estimate,cost\ngood,good,0\ngood,bad,1\nbad,good,5\nbad,bad,0\n",
        "truth,estimate,cost\ngood,bad,1\nbad,good,5\n",
        "truth,estimate,cost\n0,0,0\n0,1,1\n1,0,5\n1,1,0\n",
        "a,b,eur\ngood,accept,0\ngood,refuse,1\nbad,accept,5\nbad,refuse,0\n",
    ],
)
def test_a_long_table_is_told_to_pivot(text):
    for frame in readers(text):
        with pytest.raises(lc.LeastCostError, match=r"long form.*pivot"):
            lc.CostMatrix.from_frame(frame, rows="actual")


def test_two_levels_of_header_and_a_class_called_na():
    text = ",predicted,predicted\ntrue,good,bad\ngood,0,1\nbad,5,0\n"
    for frame in (*readers(text), pd.read_csv(io.StringIO(text), header=[0, 1], index_col=0)):
        with pytest.raises(lc.LeastCostError, match=r"header ha. (2|two) levels"):
            lc.CostMatrix.from_frame(frame, rows="actual")
    text = "region,EU,NA\nEU,0,1\nNA,5,0\n"
    for frame in list(readers(text))[:3]:
        with pytest.raises(lc.LeastCostError, match=r"reads 'NA' as a missing.*keep_default_na=False"):
            lc.CostMatrix.from_frame(frame, rows="actual")
    cured = pd.read_csv(io.StringIO(text), keep_default_na=False)
    assert lc.CostMatrix.from_frame(cured, rows="actual").classes == ("EU", "NA")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("truth,good,bad/good,0,0.33/bad,1.67,0/Total,1.7,0.3", "looks like totals"),
        ("truth,good,bad/good,0,2.4/bad,12.6,0/Total,13,2", "looks like totals"),
        ("truth,good,bad/good,0,20/bad,loss,0/All,loss,20", "looks like totals"),
        ("predicted vs actual,good,bad/good,0,1/bad,5,0", "transposed"),
        ("predicted outcome,good,bad/good,0,1/bad,5,0", "transposed"),
        ("Costs 2026/truth,0,1/0,0,20/1,500,0", "skiprows"),
        ("Costs 2026,,/truth,0,1/0,0,20/1,500,0", "skiprows"),
        ("truth,good,bad/good,USD 0,USD 20/bad,USD 500,0", "currency"),
    ],
)
def test_totals_titles_and_currencies_are_named(text, cause):
    frame = pd.read_csv(io.StringIO(text.replace("/", "\n")))
    with pytest.raises(lc.LeastCostError, match=cause):
        lc.CostMatrix.from_frame(frame, rows="actual", formulas="loss" in text)


def test_a_reject_row_of_halves_is_no_total():
    sheet = pd.DataFrame({"a": [0, 1, 0.5], "b": [1, 0, 0.5]}, ["a", "b", "reject"])
    with pytest.warns(lc.CostWarning, match="never_chosen"):
        assert lc.CostMatrix.from_frame(sheet, rows="predicted").actions == ("a", "b", "reject")
