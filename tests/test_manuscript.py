"""The table of effects for a paper, and the files that it saves."""

import csv
import re
import sys

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit

from statsmodels_surrogate import SurrogateGLM, SurrogateLogit, SurrogatePHReg, datasets, pool
from statsmodels_surrogate._report import phrases
from statsmodels_surrogate._report.manuscript import Line, ManuscriptTable
from statsmodels_surrogate.exceptions import DataRemovedError, InputError

TIMES = "\N{MULTIPLICATION SIGN}"
DATA = datasets.simulate_drug_study(5000, 500, seed=3).data


def fit(right, data=DATA, **options):
    return SurrogateLogit.from_formula(f"stroke ~ {right}", data, "code", **options).fit()


def numbers(cell):
    return [float(number) for number in re.findall(r"-?\d+\.?\d*", cell)]


def names(table):
    return [": ".join(filter(None, row)) for row in table.to_frame().index]


@pytest.fixture(scope="module")
def study():
    return fit("drug + C(smoking, Treatment('Former')) + age")


@pytest.mark.parametrize(
    ("values", "is_ratio", "printed"),
    [
        ((1.6412, 1.0111, 2.668), True, "1.64 (1.01 to 2.67)"),
        ((1.0031, 1.0012, 1.005), True, "1.0031 (1.0012 to 1.0050)"),
        ((1.64, 1.003, 2.67), True, "1.64 (1.003 to 2.67)"),
        ((0.04, 0.0031, 0.5), True, "0.040 (0.0031 to 0.50)"),
        ((25.12, 3.2, 1961.2), True, "25.1 (3.20 to 1,961)"),
        ((5.2, 1.3, np.inf), True, "5.20 (1.30 or more)"),
        ((0.2, 0, 0.9), True, "0.20 (0.90 or less)"),
        ((-0.00019, -0.00029, -0.00008), False, "-0.00019 (-0.00029 to -0.00008)"),
        ((1520.4, -310.2, 3351.0), False, "1,520 (-310 to 3,351)"),
        ((-2, -np.inf, 0.5), False, "-2.00 (0.50 or less)"),
    ],
)
def test_cells(values, is_ratio, printed):
    assert phrases.interval(*values, is_ratio) == printed


@settings(derandomize=True, max_examples=200, database=None)
@given(st.floats(-3, 3), st.floats(-11, 0))
def test_a_cell_keeps_its_interval_open_and_accurate(coef, log_arm):
    values = np.exp(coef + np.exp(log_arm) * np.array([0, -1, 1])).tolist()
    printed = numbers(phrases.interval(*values, True))
    assert printed[1] < printed[0] < printed[2]
    np.testing.assert_allclose(printed, values, atol=0.05 * (values[2] - values[1]))


def test_rows_follow_the_formula_with_the_reference_in_its_place(study):
    labels = {"smoking": "Smoking", ("smoking", "Never"): "Never smoked", "unused": "x"}
    table = study.table(labels=labels, alpha=0.1)
    frame = table.to_frame()
    assert names(table) == [
        "drug", "Smoking: Never smoked", "Smoking: Former", "Smoking: Current", "age",
    ]  # fmt: skip
    assert list(frame) == ["Odds ratio (90% CI)", "P value"]
    assert frame.iloc[2].tolist() == ["Reference", ""]
    expected = study.summary_frame(0.1)[["odds_ratio", "or_lower", "or_upper"]].iloc[[3, 1, 2, 4]]
    np.testing.assert_allclose([numbers(c) for c in frame.iloc[[0, 1, 3, 4], 0]], expected, 0.02)
    assert "\nSmoking\n  Never smoked " in str(table)
    assert "5,000 records analysed, 500 had" in " ".join(table.notes)


def test_terms_choose_and_order_the_rows_and_the_rest_are_named(study):
    table = study.table(["age", "drug"])
    assert names(table) == ["age", "drug"]
    assert "the other variables shown and smoking" in table.notes[0]


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("I(age / 10) + np.log(years)", ["Age, per 10", "log(years)"]),
        ("I(age > 70) + standardize(egfr)", ["Age > 70", "egfr, per SD"]),
        ("age + I(age ** 2)", ["Age", "Age²"]),
        ("female + C(diabetes)", ["female: Men", "female: Women", "diabetes: 0", "diabetes: 1"]),
        ("pd.cut(age, [0, 65, 99])", ["Age: (0, 65]", "Age: (65, 99]"]),
        ("1", ["Intercept"]),
        ("Q('daily dose')", ["Dose"]),
        ("C(smoking, Poly)", ["smoking: Linear", "smoking: Quadratic"]),
        ("0 + smoking", ["smoking: Never", "smoking: Former", "smoking: Current"]),
        ("drug * age", ["drug", "Age", f"drug {TIMES} Age"]),
    ],
)
def test_terms_in_plain_words(right, expected):
    labels = {"age": "Age", "female": {0: "Men", 1.0: "Women"}, "daily dose": "Dose"}
    table = fit(right, DATA.assign(**{"daily dose": DATA["dose"]})).table(labels=labels)
    assert names(table) == expected
    uncoded = "not odds ratios against a reference" in " ".join(table.notes)
    assert uncoded == ("smoking" in right)


def test_splines_and_interactions_get_their_joint_tests():
    results = fit("bs(age, df=3) + C(female) * smoking")
    frame, tests = results.table().to_frame(), results.wald_test_terms().table["pvalue"]
    assert frame.iloc[0].tolist() == ["Nonlinear", phrases.pvalue(tests["bs(age, df=3)"])]
    product = frame.iloc[-3:].droplevel(0)
    assert list(product.index) == ["", "1, Former", "1, Current"]
    assert product.iloc[0, 1] == phrases.pvalue(tests["C(female):smoking"])
    ratio = np.exp(results.params["C(female)[T.1]:smoking[T.Current]"])
    assert numbers(product.iloc[2, 0])[0] == pytest.approx(ratio, abs=0.006)


def test_effects_within_levels_do_not_pass_for_a_test_of_interaction():
    table = fit("smoking + drug:smoking").table("drug:smoking")
    assert list(table.to_frame().index.unique(1)) == ["Never", "Former", "Current"]
    assert "effects within levels" in " ".join(table.notes)


def test_pooled_results():
    table = pool(
        [fit("drug + smoking", DATA.assign(drug=DATA["dose"] > c)) for c in (0, 6)]
    ).table()
    assert names(table)[:2] == ["drug", "smoking: Never"]
    assert "Rubin" in table.notes[-1]


def test_what_the_charts_cannot_bound_is_said_in_words():
    data = DATA.assign(rare=0)
    data.loc[data.index[data["stroke"].isna() & (data["code"] == 0)][:4], "rare"] = 1
    table = fit("drug + rare", data).table()
    assert table.to_frame().iloc[1].tolist() == ["not estimable", ""]
    assert any(note.startswith("Not estimable") for note in table.notes)


def test_crude_estimates_are_those_of_a_model_with_one_term():
    prob = np.where(DATA["code"], 0.4, 0.06)
    results = fit("drug * female + smoking + age", sampling_prob=prob)
    crude = results.table(crude=True).to_frame()["Crude OR (95% CI)"].tolist()
    for term, rows in [("drug", crude[:1]), ("smoking", crude[2:5]), ("age", crude[5:6])]:
        assert fit(term, sampling_prob=prob).table().to_frame().iloc[:, 0].tolist() == rows
    assert crude[-1] == ""


def test_a_crude_estimate_survives_a_review_that_followed_another_covariate():
    rng = np.random.default_rng(0)
    drug, old = rng.random((2, 40_000)) < 0.5
    y = 1.0 * (rng.random(40_000) < expit(-2 + 2.5 * drug * old))
    read = rng.random(40_000) < np.where(old, 0.2, 0.02)
    columns = {"drug": 1 * drug, "old": 1 * old, "code": 1 * (rng.random(40_000) < 0.2 + 0.2 * y)}
    data = pd.DataFrame(columns | {"stroke": np.where(read, y, np.nan)})
    truth = np.exp(sm.Logit(y, sm.add_constant(1.0 * drug)).fit(disp=False).params[1])
    cell = fit("drug + old", data).table("drug", crude=True).to_frame().iloc[0, 0]
    assert numbers(cell)[1] < truth < numbers(cell)[2]
    assert truth < numbers(fit("drug", data).table().to_frame().iloc[0, 0])[1]


def test_the_three_analyses_side_by_side(study):
    row = study.table("drug", compare=True).to_frame().iloc[0]
    frames = study.compare().summary_frame().loc["drug"]
    expected = [frames[key, "odds_ratio"] for key in ("surrogate", "charts", "augmented")]
    assert [numbers(cell)[0] for cell in row.iloc[:3]] == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("storage", [lambda x: x, np.asarray, sparse.csr_array])
def test_models_from_arrays(storage):
    exog = patsy.dmatrix("C(smoking) + age", DATA, return_type="dataframe")
    results = SurrogateLogit(DATA["stroke"], storage(exog), DATA["code"]).fit()
    table = results.table(labels={"x3": "age"}, crude=True)
    named = storage(exog) is exog
    assert names(table) == [
        *(["smoking: Former", "smoking: Current"] if named else ["x1", "x2"]),
        "age",
    ]
    expected = fit("smoking + age").table(crude=True).to_frame()
    assert table.to_frame().iloc[-1].tolist() == expected.iloc[-1].tolist()
    assert len(results.characteristics().to_frame()) == 4


def test_other_effects():
    linear = SurrogateGLM.from_formula("stroke ~ drug", DATA, "code").fit()
    assert linear.table().title == "Risk differences for stroke"
    cell = linear.table().to_frame().loc["drug", "Risk difference (95% CI)"].item()
    assert numbers(cell)[0] == pytest.approx(linear.params["drug"], abs=6e-4)
    cox = SurrogatePHReg.from_formula("years ~ drug + smoking", DATA, "code", status="stroke").fit()
    table = cox.table(crude=True, compare=True)
    assert table.title == "Hazard ratios for stroke"
    assert names(table) == ["drug", "smoking: Never", "smoking: Former", "smoking: Current"]
    assert numbers(table.to_frame().iloc[0, 3])[0] == pytest.approx(
        np.exp(cox.params["drug"]), 0.01
    )
    assert names(cox.characteristics())[-1] == "code"


def test_the_footnote_gives_what_was_assumed(study):
    data = DATA.assign(stroke=DATA["stroke"].where(DATA["code"] == 1), iptw=1 + DATA["female"])
    results = fit("drug + age", data, sensitivity=0.85, weights="iptw")
    assert len(results.table(crude=True, compare=True).to_frame().columns) == 5
    results.remove_data()
    for phrase in "85% of true cases, in every group", "analysis weights (iptw)":
        assert phrase in " ".join(results.table().notes)
        assert phrase not in " ".join(study.table().notes)


def test_results_without_rows():
    results = fit("drug + smoking")
    before = str(results.table())
    results.remove_data()
    assert str(results.table()) == before
    with pytest.raises(DataRemovedError):
        results.table(crude=True)


def test_bad_arguments_are_refused(study, tmp_path):
    with pytest.raises(InputError, match="labels must map"):
        study.table(labels=["Drug", "Age"])
    with pytest.raises(InputError, match=r"\.docx, \.xlsx"):
        study.table().save(tmp_path / "table.doc")
    assert not list(tmp_path.iterdir())


TEXTS = ["=1+1", "@a", "-b", "<i>&amp;</i>", r"50% $x_1$ \end", "nul\x00\x1b\ufffe\ud800", "糖 é"]
SHOWN = [*TEXTS[:5], r"nul\x00\x1b\ufffe\ud800", TEXTS[6]]


@pytest.fixture
def awkward():
    lines = [Line("Variable A", text, ["-0.5 (-0.9 to -0.1)"]) for text in TEXTS]
    return ManuscriptTable("=title\x07", ["Effect"], lines, TEXTS)


def test_word(awkward, tmp_path):
    docx = pytest.importorskip("docx")
    awkward.save(tmp_path / "table.DOCX")
    document = docx.Document(tmp_path / "table.DOCX")
    column = document.tables[0].columns[0].cells
    assert [cell.text for cell in column] == ["Variable", "Variable A", *SHOWN]
    indents = [bool(cell.paragraphs[0].paragraph_format.left_indent) for cell in column]
    assert indents == [False, False] + [True] * len(TEXTS)
    assert [paragraph.text for paragraph in document.paragraphs] == [r"=title\x07", *SHOWN]


def test_excel(awkward, tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    awkward.save(str(tmp_path / "table.xlsx"))
    sheet = openpyxl.load_workbook(tmp_path / "table.xlsx").active
    assert [c.value for c in sheet["A"]] == [
        r"=title\x07",
        "Variable",
        "Variable A",
        *SHOWN,
        *SHOWN,
    ]
    assert {cell.data_type for row in sheet.rows for cell in row if cell.value} == {"s"}
    assert sheet["A4"].alignment.indent == 1


def test_text_formats(awkward, tmp_path):
    def saved(ending):
        awkward.save(tmp_path / f"table.{ending}")
        return (tmp_path / f"table.{ending}").read_text(encoding="utf-8-sig")

    rows = [row for row in csv.reader(saved("csv").splitlines()) if row]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)
    assert rows[3][1].startswith("\N{MINUS SIGN}0.5")
    page = saved("html")
    assert "<i>" not in page
    assert 'charset="utf-8"' in page
    assert r"50\% \$x\_1\$ $\backslash$end" in saved("tex").replace(r"\allowbreak{}", "")


@pytest.mark.parametrize(("module", "name"), [("docx", "t.docx"), ("openpyxl", "t.xlsx")])
def test_a_missing_extra_is_named_and_no_file_is_lost(awkward, tmp_path, monkeypatch, module, name):
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / name).write_text("earlier")
    with pytest.raises(ImportError, match=r"\[office\]"):
        awkward.save(tmp_path / name)
    assert (tmp_path / name).read_text() == "earlier"
