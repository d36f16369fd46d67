"""Outcomes and surrogates, however they were typed, stored or exported."""

import io

import numpy as np
import pandas as pd
import pytest
from statsmodels.imputation import mice

from statsmodels_surrogate import SurrogateLogit, datasets

from .inputs import BINARY_FORMS, assert_same_fit, both_ways, by_formula, refused, spelt, words


@both_ways
@pytest.mark.parametrize("form", BINARY_FORMS)
def test_every_spelling_of_outcome_and_flag_gives_the_same_model(cohort, build, form):
    cohort["flag"] = cohort["flag"].mask(cohort.index % 11 == 0)
    model = build(cohort.assign(**{c: BINARY_FORMS[form](cohort[c]) for c in ("y", "flag")}))
    np.testing.assert_array_equal(model.endog, cohort["y"])
    np.testing.assert_array_equal(model._study.surrogates.given, [cohort["flag"]])


@both_ways
def test_words_fit_as_numbers_do(cohort, build):
    typed = cohort.assign(y=words(cohort["y"]), flag=words(cohort["flag"]))
    assert_same_fit(build(typed), by_formula(cohort))


@pytest.mark.parametrize(
    "convert", [list, np.array, np.ma.masked_invalid, lambda c: c.to_frame(), lambda c: c.array]
)
def test_outcome_containers(cohort, convert):
    model = SurrogateLogit(convert(cohort["y"]), cohort[["x1"]].to_numpy(), list(cohort["flag"]))
    np.testing.assert_array_equal(model.endog, cohort["y"])


@pytest.mark.parametrize(
    "left", ['I(dx == "case")', "I(level > 6.5)", "np.where(level > 6.5, 1, 0)", "C(y)", 'Q("y")']
)
def test_an_outcome_expression_keeps_unreviewed_rows_unreviewed(cohort, left):
    data = cohort.assign(dx=spelt(cohort["y"], ["case"], ["control"], [None, " "]))
    data["level"] = 6 + data["y"]
    model = SurrogateLogit.from_formula(f"{left} ~ x1", data, "flag")
    np.testing.assert_array_equal(model.endog, cohort["y"])
    assert model.endog_names == left


def test_a_written_gap_is_not_compared_as_a_verdict(cohort):
    data = cohort.assign(dx=spelt(cohort["y"], ["case"], ["control"], ["NA"]))
    with refused("'dx'", "'NA'", "na_values"):
        SurrogateLogit.from_formula('I(dx == "case") ~ x1', data, "flag")


def test_part_of_a_derived_outcome_may_be_a_covariate(cohort):
    data = cohort.assign(measured=cohort["x1"] + 2 * cohort["y"] - 1)
    model = SurrogateLogit.from_formula("I(measured > x1) ~ x1 + x2", data, "flag")
    assert_same_fit(model, by_formula(cohort))


@both_ways
@pytest.mark.parametrize("column", ["y", "flag"])
@pytest.mark.parametrize(
    ("yes", "no", "shown"),
    [
        ([2], [1], ["1, 2", "<the value for yes>: 1"]),
        ([1], [0, 0, -9], ["-9", "{0: 0, 1: 1}"]),
        ([1], [2, 2, 9], ["1, 2, 9"]),
        (["yes"], ["no", "undecided"], ["'undecided'", "{'no': 0, 'yes': 1}"]),
    ],
)
def test_other_codes_are_listed_with_the_fix(cohort, build, column, yes, no, shown):
    cohort[column] = spelt(cohort[column], yes, no, [np.nan]).infer_objects()
    with refused(repr(column), ".map(", *shown):
        build(cohort)


@both_ways
def test_an_outcome_that_is_a_probability_is_refused(cohort, build):
    with refused("'y'", "must be 0/1"):
        build(cohort.assign(y=0.9 * cohort["y"]))


@both_ways
@pytest.mark.parametrize(("cases", "others"), [(9, 10), (4, 100), (100, 4), (0, 0)])
def test_too_few_reviews_stop_the_fit_but_not_the_plan(cohort, build, cases, others):
    kept = cohort.groupby("y").cumcount() < cohort["y"].map({1: cases, 0: others})
    model = build(cohort.assign(y=cohort["y"].where(kept)))
    with refused("'y'", f"{cases} cases", "plan_review"):
        model.fit()
    assert len(model.plan_review(50, sensitivity=0.8, specificity=0.8, seed=0).selected) > 0


@both_ways
def test_a_missing_surrogate_costs_no_row(cohort, build):
    results = build(cohort.assign(flag=cohort["flag"].mask(cohort.index % 4 == 0))).fit()
    assert (results.nobs, results.nobs_reviewed) == (3000, 300)


@both_ways
def test_a_surrogate_may_match_every_chart(cohort, build):
    results = build(cohort.assign(flag=cohort["y"].fillna(cohort["flag"]))).fit()
    assert np.all(np.isfinite(results.tvalues) & (results.bse > 0.01))


@both_ways
@pytest.mark.parametrize("dtype", ["Float64", "double[pyarrow]", object, "string"])
def test_a_score_in_any_dtype(cohort, build, dtype):
    cohort["score"] = (cohort["flag"] + cohort["x3"] / 4).mask(cohort.index % 9 == 0)
    model = build(cohort.astype({"score": dtype}), surrogate="score")
    np.testing.assert_allclose(model._study.surrogates.given, [cohort["score"]])


@both_ways
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_categorical_surrogate_is_its_dummies(cohort, build, dtype):
    grade = spelt(cohort["flag"], ["likely", "possible"], ["absent"], [None])
    dummies = cohort.assign(a=grade == "likely", b=grade == "possible")
    model = build(cohort.assign(grade=grade.astype(dtype)), surrogate="grade")
    assert_same_fit(model, by_formula(dummies, surrogate="a + b"))


def test_a_small_count_is_a_score(cohort):
    cohort["codes"] = cohort["flag"] + cohort["exposed"]
    np.testing.assert_array_equal(
        by_formula(cohort, surrogate="codes")._study.surrogates.given, [cohort["codes"]]
    )


def test_a_text_flag_can_also_be_compared_as_text(cohort):
    cohort["said"] = cohort["flag"].map({0: "no", 1: "yes"})
    model = by_formula(cohort, surrogate='said + I((said == "yes") * x3)')
    np.testing.assert_allclose(model._study.surrogates.given[1], cohort["flag"] * cohort["x3"])


@both_ways
@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (0, "same value"),
        (np.nan, "same value"),
        (np.r_[np.inf, np.arange(2999.0)], "infinite"),
        (pd.date_range("2020", periods=3000), "date"),
        ([f"P{i}" for i in range(3000)], "identifier"),
    ],
)
def test_unusable_surrogates(cohort, build, values, cause):
    with refused("flag", cause):
        build(cohort.assign(flag=values))


# Outcome expressions


def outcome(left, data):
    return SurrogateLogit.from_formula(f"{left} ~ x1", data, "flag").endog


@pytest.mark.parametrize(
    ("left", "yes", "no", "gap"),
    [
        *(("I(v == 1)", 1, 0, gap) for gap in [-9, -1, 2, 9, 999, "-9", "?"]),
        *(("I(v == 'yes')", "yes", "no", gap) for gap in ["Not reviewed", "pending", "later"]),
        ("I(v == 1)", 1, 2, 9),
        ("I(v >= 6.5)", 7.2, 5.4, -99),
        ("I(v >= 6.5)", 7.2, 5.4, 999),
        ("I(v < -2.5)", -3.1, -0.4, -99),
        ("v.isin(['definite', 'probable'])", "definite", "absent", "not_abstracted"),
        ("I(v.str.lower() == 'case')", "Case", "Control", "UNKNOWN"),
        ("np.where(v == 1, 1, 0)", 1, 0, -9),
    ],
)
def test_a_code_for_no_verdict_is_not_a_verdict(cohort, left, yes, no, gap):
    data = cohort.assign(v=spelt(cohort["y"], [yes], [no], [gap]).infer_objects())
    with refused("'v'", str(gap), "not reviewed"):
        outcome(left, data)


def test_a_few_undecided_charts_are_not_non_cases(cohort):
    with refused("'v'", "-9"):
        outcome("I(v == 1)", cohort.assign(v=spelt(cohort["y"], [1], [0, 0, -9], [None])))


@pytest.mark.parametrize(
    ("left", "yes", "no", "gap"),
    [
        ("v.map({1: 1, 0: 0})", [1], [0], [-9]),
        ("I(v.replace(-9, np.nan) == 1)", [1], [0], [-9]),
        ("v.where(v >= 0).isin([1])", [1], [0], [-9]),
        ("I(pd.to_numeric(v, errors='coerce') > 6.5)", ["7.2"], ["5.1"], ["not done"]),
        ("v.map({1: 1, 0: 0, 9: 0})", [1], [0, 9], [None]),
        ("I(v == 1)", [1], [-1], [None]),
        ("I(v > 0)", [1, 2], [-2, -1, 0], [None]),
        ("I(v < -2.5)", [-3, -5, -9], [-2, -1, 0, 1, 2], [None]),
        ("I(v >= 7)", [7, 8, 9, 9, 9], [0, 3, 5, 6], [None]),
        ("I(v == 'definite')", ["definite"], ["possible", "none", "not confirmed"], [None]),
        ("v", [b"Y"], [b"N", "N"], [b"", b" "]),
        ("I(v == b'Y')", [b"Y"], [b"N"], [b""]),
        ("I(v == 'Y')", [b"Y"], [b"N"], [b""]),
        ("I(v.str.decode('ascii') == 'Y')", [b"Y"], [b"N"], [b""]),
    ],
)
def test_outcome_expressions_that_give_the_verdicts(cohort, left, yes, no, gap):
    data = cohort.assign(v=spelt(cohort["y"], yes, no, gap).infer_objects())
    np.testing.assert_array_equal(outcome(left, data), cohort["y"])


@pytest.mark.parametrize("dtype", [float, "Int64", "category"])
@pytest.mark.parametrize(
    "left",
    [
        *["I((a == 1) | (b == 1))", "I(~((a == 0) & (b == 0)))", "np.where(a == 1, 1, b)"],
        *["I(a.isin([1]) | b.isin([1]))", "I((a == 1) | (b.fillna(0) == 1))"],
    ],
)
def test_a_criterion_that_was_skipped_loses_no_case(cohort, left, dtype):
    a = cohort["y"].mask((cohort["y"] == 1) & (cohort.index % 2 == 0), 0)
    data = cohort.assign(a=a.astype(dtype), b=cohort["y"].mask(a == 1).astype(dtype))
    np.testing.assert_array_equal(outcome(left, data), cohort["y"])


@pytest.mark.parametrize("seed", range(5))
def test_blanks_follow_pandas_three_valued_logic(cohort, seed):
    rng, unreviewed = np.random.default_rng(seed), cohort["y"].isna()
    for name in "abc":
        cohort[name] = pd.Series(rng.normal(6, 1, 3000)).mask(
            unreviewed | (rng.random(3000) < 0.02)
        )
    code = "((a > 6.5) | (b < 5)) & ~(c > 7)"
    expected = eval(code, dict(cohort[["a", "b", "c"]].astype("Float64")))
    np.testing.assert_array_equal(outcome(f"I({code})", cohort), expected.astype(float))


def test_a_sum_of_subtypes_is_unreviewed_where_one_is_blank(cohort):
    a = cohort["y"] * (cohort.index % 2)
    data = cohort.assign(a=a, b=(cohort["y"] - a).mask(cohort.index % 5 == 0))
    np.testing.assert_array_equal(outcome("I(a + b)", data), data["a"] + data["b"])


def test_a_column_that_everyone_has_reviews_no_row(cohort):
    expected = (cohort["y"] * cohort["exposed"]).to_numpy()
    np.testing.assert_array_equal(outcome("I((y == 1) & (exposed == 1))", cohort), expected)


def test_blanks_that_leave_many_charts_undecided_are_refused(cohort):
    data = cohort.assign(second=(0 * cohort["y"]).mask(cohort.index % 2 == 0))
    with refused("'second'", "second.fillna(0)"):
        outcome("I((y == 1) | (second == 1))", data)


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        *[("Case", "Control"), ("Confirmed", "Not confirmed"), ("Confirmed", "Unconfirmed")],
        *[("case", "non-case"), ("POSITIVE", "negative"), ("Stroke", "No stroke")],
    ],
)
def test_a_suggested_map_points_the_right_way(cohort, yes, no):
    with refused(f"{yes!r}: 1", f"{no!r}: 0"):
        by_formula(cohort.assign(y=cohort["y"].map({1: yes, 0: no})))


@pytest.mark.parametrize("values", [("Dead", "Alive"), ("Healthy", "Not healthy"), (1, 2), (5, 1)])
def test_no_map_is_suggested_in_doubt(cohort, values):
    with refused("<the value for yes>"):
        by_formula(cohort.assign(y=cohort["y"].map(dict(enumerate(values)))))


@pytest.mark.parametrize("digits", [0, 2])
def test_an_amount_is_sent_to_the_model_for_amounts(cohort, digits):
    with pytest.raises(ValueError, match="SurrogateGLM") as caught:
        by_formula(cohort.assign(y=(cohort["y"] + 5 * cohort["x1"].abs()).round(digits)))
    assert ".map(" not in str(caught.value)


@pytest.mark.filterwarnings("ignore")
def test_mice_is_refused_by_name(cohort):
    imputed = mice.MICEData(cohort.loc[:500, ["y", "x1", "flag"]].copy())
    runs = mice.MICE("y ~ x1", SurrogateLogit, imputed, 0, init_kwds={"surrogate": "flag"})
    with refused("MICE", "pool()"):
        runs.fit(1, 2)


# CSV exports

COLUMNS = ["obese", "says_obese", "age", "race", "income_ratio", "insured", "education"]


@pytest.fixture(scope="module")
def export():
    data = datasets.load_nhanes(reviewed=400)[COLUMNS].astype({"race": object, "education": object})
    return data, everything(data).fit()


def everything(data, formula="obese ~ ."):
    return SurrogateLogit.from_formula(formula, data, "says_obese")


def read_back(data, edit=str, write=None, **read):
    text = edit(data.to_csv(**{"index": False} | (write or {})))
    return pd.read_csv(io.BytesIO(text.encode()), **read)


def yes_no(data):
    return data.assign(**{c: data[c].map({1: "Yes", 0: "No"}) for c in ("obese", "says_obese")})


def pad_cells(text):
    header, rows = text.split("\n", 1)
    return header + "\n" + rows.replace(",", " , ")


EUROPEAN = {"sep": ";", "decimal": ","}
EMPTY_ROWS = ",,,,,,\n" * 40
SAME = {
    "plain": lambda d: read_back(d),
    "blanks kept": lambda d: read_back(d, keep_default_na=False),
    "text": lambda d: read_back(d, dtype=str),
    "text with blanks": lambda d: read_back(d, dtype=str, keep_default_na=False),
    "nullable": lambda d: read_back(d, dtype_backend="numpy_nullable"),
    "arrow": lambda d: read_back(d, dtype_backend="pyarrow"),
    "arrow engine": lambda d: read_back(d, engine="pyarrow", dtype_backend="pyarrow"),
    "european": lambda d: read_back(d, write=EUROPEAN, **EUROPEAN),
    "byte order mark": lambda d: read_back(d, lambda text: "\ufeff" + text),
    "index": lambda d: read_back(d, write={"index": True}, index_col=0),
    "padded cells": lambda d: read_back(d, pad_cells),
    "yes and no": lambda d: read_back(yes_no(d)),
    "shuffled": lambda d: read_back(d.sample(frac=1, random_state=0)),
    "empty rows": lambda d: read_back(d, lambda text: text + EMPTY_ROWS),
    "empty text rows": lambda d: read_back(d, lambda text: text + EMPTY_ROWS, na_filter=False),
    "NA": lambda d: read_back(d, write={"na_rep": "NA"}),
}
EXPLAINED = {
    "decimal commas": (
        lambda d: read_back(d.convert_dtypes(), write=EUROPEAN, sep=";"),
        ["'income_ratio'", "decimal="],
    ),
    "wrong separator": (lambda d: read_back(d, write={"sep": ";"}), ["one column", "sep=';'"]),
    "index column": (lambda d: read_back(d, write={"index": True}), ["Unnamed: 0", "identifier"]),
    "padded headers": (
        lambda d: read_back(d, lambda t: t.replace(",", ", ", 6)),
        ["' says_obese'"],
    ),
    "NA kept as a level": (
        lambda d: read_back(d.fillna({"education": "NA"}), keep_default_na=False),
        ["'education'", "na_values"],
    ),
    "dots": (lambda d: read_back(d, write={"na_rep": "."}), ["'income_ratio'", "na_values"]),
    "trailing commas": (
        lambda d: read_back(d, lambda text: text.replace("\n", ",\n")),
        ["'Unnamed: 7'", "every row"],
    ),
    "repeated header": (lambda d: read_back(d, lambda text: text * 2), ["'obese'", "must be 0/1"]),
}


@pytest.mark.parametrize("variation", SAME)
def test_csv_variations_that_give_the_same_result(export, variation):
    data, expected = export
    results = everything(SAME[variation](data)).fit()
    assert (results.nobs, results.nobs_reviewed) == (expected.nobs, expected.nobs_reviewed)
    np.testing.assert_allclose(results.tvalues, expected.tvalues, atol=1e-3)


@pytest.mark.parametrize("variation", EXPLAINED)
def test_csv_variations_that_are_explained(export, variation):
    read, phrases = EXPLAINED[variation]
    data = read(export[0])
    with refused(*phrases):
        everything(data)


def test_the_advice_on_an_index_column_works(export):
    data = read_back(export[0], write={"index": True})
    with refused('y ~ . - Q("Unnamed: 0")'):
        everything(data)
    params = everything(data, 'obese ~ . - Q("Unnamed: 0")').fit().params
    np.testing.assert_allclose(params, export[1].params)
