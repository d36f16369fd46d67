"""Covariates: what is accepted, what is refused, and what must not be refused."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import patsy
import pytest
from scipy import sparse

from statsmodels_surrogate import SurrogateLogit, datasets
from statsmodels_surrogate._inputs.identifiers import is_personal

from .inputs import assert_same_fit, both_ways, by_arrays, by_formula, refused, spelt

N = 3000
ROW = np.arange(N)
DAYS = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(ROW % 200, "D"))


def with_v(build, cohort, values):
    return build(cohort.assign(v=values), ["x1", "v"])


@both_ways
@pytest.mark.parametrize(
    "convert",
    [
        *(
            lambda c, dtype=dtype: c.astype(dtype)
            for dtype in ["float32", "Float64", "Int16", "double[pyarrow]", object, "string"]
        ),
        lambda c: c.astype("Int64").astype("int32[pyarrow]"),
        lambda c: c.astype("string").fillna(" ").astype(object),
        lambda c: c.map(Decimal, na_action="ignore"),
        lambda c: c.astype(pd.SparseDtype(float)),
    ],
)
def test_numbers_in_any_dtype(cohort, build, convert):
    age = (50 + 10 * cohort["x2"]).round().mask(ROW % 7 == 0)
    model = with_v(build, cohort, convert(age))
    exog = model.exog.toarray() if sparse.issparse(model.exog) else model.exog
    np.testing.assert_array_equal(exog[:, 2], age.dropna())
    np.testing.assert_array_equal(model.endog, cohort["y"][age.notna()])


@both_ways
@pytest.mark.parametrize("dtype", ["boolean", "bool[pyarrow]", object])
def test_booleans_with_gaps(cohort, build, dtype):
    exposed = cohort["exposed"].mask(ROW % 7 == 0)
    model = with_v(build, cohort, exposed.astype("boolean").astype(dtype))
    column = [name[0] for name in model.exog_names].index("v")
    np.testing.assert_array_equal(model.exog[:, column], exposed.dropna())


@pytest.mark.parametrize("dtype", [object, "string", "large_string[pyarrow]", "category"])
@pytest.mark.parametrize("term", ["v", "C(v)"])
@pytest.mark.parametrize("gap", [None, " "])
def test_text_in_any_dtype(cohort, dtype, term, gap):
    site = cohort["site"].astype(object).mask(ROW % 7 == 0, gap)
    model = by_formula(cohort.assign(v=site.astype(dtype)), [term])
    assert model.exog_names == ["Intercept", f"{term}[T.north]", f"{term}[T.west]"]
    np.testing.assert_array_equal(model.exog[:, 2], site[ROW % 7 > 0] == "west")


def test_categories_keep_their_order_and_lose_empty_levels(cohort):
    cohort["site"] = pd.Categorical(cohort["site"], ["south", "west", "north", "east"])
    cohort["x1"] = cohort["x1"].mask(cohort["site"] == "north")
    assert by_formula(cohort, ["site", "x1"]).exog_names == ["Intercept", "site[T.east]", "x1"]


@pytest.mark.parametrize(
    "term", ["C(v)", "C(v, Treatment(2))", 'I((v == 1) | (site == "east"))', "np.log(v)"]
)
def test_digits_read_as_text_mean_the_same_in_expressions(cohort, term):
    numbers = cohort.assign(v=1 + ROW % 12)
    model, expected = by_formula(numbers.astype({"v": str}), [term]), by_formula(numbers, [term])
    assert model.exog_names == expected.exog_names
    np.testing.assert_array_equal(model.exog, expected.exog)


@pytest.mark.parametrize("term", ['I(v == "250")', "v.isin(wanted)", 'v.str.startswith("25")'])
def test_codes_that_meet_text_stay_text(cohort, term):
    wanted = ["250"]
    cohort["v"] = np.where(cohort["exposed"], wanted[0], "401")
    model = SurrogateLogit.from_formula(f"y ~ {term}", cohort, "flag")
    np.testing.assert_array_equal(model.exog[:, 1], cohort["exposed"])


@pytest.mark.parametrize("codes", [["01", "1", "2"], ["250.0", "250.00", "401.9"]])
def test_codes_that_are_equal_as_numbers_stay_apart(cohort, codes):
    model = by_formula(cohort.assign(v=np.resize(codes, N)), ["C(v)"])
    assert model.exog_names[1:] == [f"C(v)[T.{code}]" for code in codes[1:]]


@both_ways
def test_rows_with_gaps_are_dropped_and_counted(cohort, build):
    cohort.loc[ROW % 10 == 0, "x1"] = np.nan
    cohort.loc[ROW % 15 == 0, "x2"] = np.nan
    model = build(cohort)
    assert_same_fit(model, build(cohort.dropna(subset=["x1", "x2"])))
    assert model._labels.missing == {"x1": 300, "x2": 200}
    assert "400" in str(model.fit().summary())


def test_gaps_can_be_refused(cohort):
    cohort.loc[5, "x2"] = np.nan
    with refused("'x2'", "missing='drop'"):
        by_formula(cohort, missing="raise")
    with refused("'x2'", "missing='drop'"):
        SurrogateLogit(cohort["y"], cohort[["x1", "x2"]], cohort["flag"])


@both_ways
@pytest.mark.parametrize("reviewed", [300, N])
def test_empty_rows_are_not_a_lost_cohort(build, reviewed):
    data = datasets.simulate(N, 2, reviewed, seed=0).data
    assert_same_fit(build(data.reindex(range(10 * N))), build(data))


REFUSED = {
    "infinity": (np.r_[np.inf, ROW[1:] % 9], "infinite"),
    "minus infinity": (np.r_[-np.inf, ROW[1:] % 9], "infinite"),
    "infinity and a gap": (np.r_[np.inf, np.nan, ROW[2:] % 9], "infinite"),
    "decimal comma": ([f"{i % 7},5" for i in ROW], "'1,5'"),
    "thousands": ([f"{i * 7:,}" for i in ROW], "text"),
    "below detection": (["<5", *(str(i % 90) for i in ROW[1:])], "'<5'"),
    "row number": (ROW, "identifier"),
    "gappy row number": (np.cumsum(1 + ROW % 9), "identifier"),
    "record number": (10**8 + np.random.default_rng(0).choice(9 * 10**8, N), "identifier"),
    "datetime": (DAYS, "date"),
    "zoned datetime": (DAYS.dt.tz_localize("UTC"), "date"),
    "arrow date": (DAYS.astype("date32[pyarrow]"), "date"),
    "duration": (DAYS - DAYS[0], "duration"),
    "date as a number": (DAYS.dt.strftime("%Y%m%d").astype(int), "date"),
    "lists": ([["E11", "I10"]] * N, "lists"),
    "constant": (3.0, "same value"),
    "zeros": (0, "same value"),
    "empty": (np.nan, "every row"),
}
REFUSED_TEXT = {
    "text identifier": ([f"P{i}" for i in ROW], "identifier"),
    "date objects": (DAYS.dt.date, "date"),
    "periods": (DAYS.dt.to_period("D"), "date"),
    **{f: (DAYS.dt.strftime(f), "date") for f in ["%F %T", "%m/%d/%Y", "%d%b%Y", "%B %d, %Y"]},
    "case": (np.resize(["Male", "male", "Female"], N), "case or spaces"),
    "spaces": (np.resize(["Male", "Male ", "Female"], N), "case or spaces"),
    "zero width": (np.resize(["Male", "Male\u200b", "Female"], N), "case or spaces"),
    "full stop": (np.resize(["Male", "Male.", "Female"], N), ".replace({'Male.': 'Male'})"),
    "written gap": (np.resize(["Male", "nan", "Female"], N), "na_values"),
    "digit levels": (np.resize(["1", "2", "3"], N), "C(v)"),
    "zip codes": ([f"{i % 50:05}" for i in ROW], "C(v)"),
    "diagnosis codes": (np.resize(["250.0", "401.9", "428.0", "272.4"], N), "C(v)"),
    "two codes": (np.resize(["250.0", "401.9"], N), "C(v)"),
    "many codes and blanks": (
        np.resize(["", *(f"{c}.{c % 7}" for c in range(140, 999, 9))], N),
        "C(v)",
    ),
    "a value label": (
        pd.Categorical(np.resize([*range(30, 90), None], N)).add_categories("90+").fillna("90+"),
        "convert_categoricals",
    ),
    "an unused value label": (pd.Categorical(30 + ROW % 60, ordered=True), "convert_categoricals"),
    "one level": ("Male", "one level"),
}


@both_ways
@pytest.mark.parametrize("case", REFUSED)
def test_refused_columns(cohort, build, case):
    values, cause = REFUSED[case]
    with refused("'v'", cause):
        with_v(build, cohort, values)


@pytest.mark.parametrize("case", REFUSED_TEXT)
def test_refused_text(cohort, case):
    values, cause = REFUSED_TEXT[case]
    with refused("'v'", cause):
        with_v(by_formula, cohort, values)


def test_text_in_a_design_matrix_is_sent_to_the_formula(cohort):
    with refused("'site'", "'east'", "formula"):
        by_arrays(cohort, ["x1", "site"])


@pytest.mark.parametrize("term", ["center(v)", "bs(v, df=4)", "v:site", "np.log(exposed)"])
def test_infinity_inside_a_term(cohort, term):
    with refused("infinite", "exposed" if "exposed" in term else "v"):
        by_formula(cohort.assign(v=cohort["x1"].mask(ROW == 3, np.inf)), [term])


@both_ways
@pytest.mark.parametrize("name", ["patient_id", "MRN", "PatientID", "index"])
def test_a_repeated_identifier_is_known_by_its_name(cohort, build, name):
    with refused(repr(name), "identifier", "groups="):
        build(cohort.assign(**{name: ROW // 3}), ["x1", name])


AMOUNTS = {
    "income": lambda rng, n: rng.lognormal(10.8, 0.8, n).round(),
    "cost": lambda rng, n: rng.lognormal(9, 2, n).round(),
    "platelets": lambda rng, n: rng.normal(280_000, 45_000, n).round(),
    "house_price": lambda rng, n: rng.lognormal(12.8, 0.3, n).round(),
    "budget": lambda rng, n: rng.normal(2e7, 1e6, n).round(),
    "population": lambda rng, n: rng.integers(500, 90_000, n),
    "birth_weight": lambda rng, n: rng.normal(3400, 500, n).round(),
    "year": lambda rng, n: rng.integers(1930, 2020, n),
    "days": lambda rng, n: rng.integers(0, 3650, n),
    "lipid": lambda rng, n: rng.integers(100, 300, n),
    "frailty_index": lambda rng, n: rng.integers(0, 100, n),
    "Medicaid": lambda rng, n: rng.integers(0, 100, n),
}


@pytest.mark.parametrize("n", [120, 400, N])
def test_amounts_are_not_taken_for_identifiers_or_dates(cohort, n):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        data = cohort[:n].assign(**{name: draw(rng, n) for name, draw in AMOUNTS.items()})
        assert by_formula(data, AMOUNTS).exog_names[1:] == list(AMOUNTS)


@pytest.mark.parametrize(
    "levels",
    [
        ["18-39", "40-64", "65+"],
        ["0", "1", "2+"],
        ["2020-01", "2020-02", "2021-01"],
        ["Light", "None", "Unknown"],
        ["E11.9", "I10", "J45.909"],
        ["1-day-old", "2-day-old", "3-day-old"],
    ],
)
def test_ordinary_levels_are_not_refused(cohort, levels):
    model = by_formula(cohort.assign(v=np.resize(levels, N)), ["v"])
    assert model.exog_names[1:] == [f"v[T.{level}]" for level in levels[1:]]


def test_the_ways_round_a_refusal_work(cohort):
    data = cohort.assign(row=ROW, day=DAYS, start=DAYS[0], sex=np.resize(["M", "m", "F"], N))
    data["region"] = pd.Categorical(np.resize(["EU", "NA"], N))
    terms = ["region", "sex.str.lower()", "I(row)", "I((day - start).dt.days)"]
    names = by_formula(data, terms).exog_names
    assert names[1:] == ["region[T.NA]", "sex.str.lower()[T.m]", *terms[2:]]


@both_ways
def test_collinear_columns_are_named(cohort, build):
    with refused("'v' is collinear with 'x1', 'x2':"):
        build(cohort.assign(v=1e6 * cohort["x1"] - cohort["x2"] * 1e5), ["x1", "x2", "x3", "v"])
    with refused("'v' is collinear with 'exposed'"):
        build(cohort.assign(v=1 - cohort["exposed"]), ["x1", "exposed", "v"])


def test_a_year_and_its_square_are_not_collinear(cohort):
    cohort["year"] = 2000 + ROW % 20
    raw = by_formula(cohort, ["year", "I(year ** 2)"]).fit()
    centred = by_formula(cohort, ["year", "I((year - 2010) ** 2)"]).fit()
    assert raw.tvalues.iloc[2] == pytest.approx(centred.tvalues.iloc[2], abs=0.2)


@both_ways
def test_the_outcome_or_a_surrogate_among_the_covariates(cohort, build):
    with refused("'y'"):
        build(cohort, ["x1", "y"])
    with refused("outcome 'y'", "'v'"):
        with_v(build, cohort, cohort["y"].fillna(0))
    with refused("surrogate 'flag'", "'flag'", "leave it out"):
        build(cohort, ["x1", "flag"])
    with refused("surrogate 'flag'", "'v'"):
        with_v(build, cohort, 1 - cohort["flag"])
    with refused("surrogate 'x3'", "'v'"):
        build(cohort.assign(v=2 * cohort["x3"]), ["x1", "v"], surrogate="x3")


@both_ways
@pytest.mark.parametrize("stray", [0, 30])
def test_a_covariate_from_the_charts_would_discard_the_cohort(cohort, build, stray):
    with refused("'v'", "only on reviewed rows", "y ~ . - v"):
        with_v(build, cohort, cohort["x2"].where(cohort["y"].notna() | (stray > ROW)))


def test_the_dot_does_not_take_in_a_reviewer_s_column(cohort):
    cohort["reviewer"] = spelt(cohort["y"], ["A", "B"], ["A", "B"], [""])
    with refused("'reviewer'", "only on reviewed rows"):
        by_formula(cohort, ["."])


@both_ways
def test_a_covariate_missing_on_every_chart_is_named(cohort, build):
    with refused("'v'", "only on unreviewed rows"):
        with_v(build, cohort, cohort["x2"].where(cohort["y"].isna()))


@both_ways
def test_a_mostly_missing_covariate_is_allowed(cohort, build):
    assert with_v(build, cohort, cohort["x2"].where(ROW % 6 == 0)).fit().nobs == 500


@both_ways
@pytest.mark.parametrize("holders", ["y != y", "y == 1"])
def test_rare_codes_that_the_review_missed_or_saw_only_in_cases(cohort, build, holders):
    results = with_v(build, cohort, cohort.index.isin(cohort.query(holders).index[:8]) * 1).fit()
    assert np.isfinite(results.params["v"])
    assert results.bse["v"] > 0.5


@pytest.mark.parametrize("right", ["1", "0 + x1", "site - 1"])
def test_intercept_only_and_no_intercept(cohort, right):
    results = by_formula(cohort, [right]).fit()
    exog = patsy.dmatrix(right, cohort)
    arrays = SurrogateLogit(cohort["y"], exog, cohort["flag"]).fit()
    pd.testing.assert_series_equal(arrays.params, results.params)
    assert np.all(results.bse < 0.3)


@both_ways
def test_row_order_and_units_move_no_z(cohort, build):
    changed = cohort.assign(x1=cohort["x1"] * 1e7, x2=cohort["x2"] * 1e-7)
    z = build(changed.sample(frac=1, random_state=0)).fit().tvalues
    np.testing.assert_allclose(z, build(cohort).fit().tvalues, atol=0.02)


def test_size_limits_come_before_any_large_allocation(cohort):
    cohort = cohort.assign(a=ROW % 150, b=ROW // 20)
    wide = np.broadcast_to(np.float32(1), (60_000, 10_001))
    tracemalloc.start()
    try:
        with refused("10,001 columns", "10,000"):
            SurrogateLogit(wide[:, 0], wide, wide[:, 0])
        with refused("40,000 usable rows", "9,000 columns"):
            SurrogateLogit(wide[:40_000, 0], wide[:40_000, :9000], wide[:40_000, 0])
        with refused("'C(a):C(b)' alone", "10,000"):
            by_formula(cohort, ["C(a) * C(b)"])
        with refused("too few", "'C(a):C(b % 9)' alone"):
            by_formula(cohort, ["C(a) * C(b % 9)"])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 5e6


def test_a_clean_matrix_is_not_copied(cohort):
    exog = np.column_stack([cohort["x1"], np.ones(N), cohort["x2"]])
    model = SurrogateLogit(cohort["y"].to_numpy(), exog, cohort["flag"].to_numpy())
    assert np.shares_memory(model.exog, exog)
    assert model.exog_names == ["x1", "const", "x2"]


def test_repeated_column_names(cohort):
    twice = pd.concat([cohort, cohort[["x2"]] ** 2], axis=1)
    for build in by_formula, by_arrays:
        with refused("two columns named 'x2'"):
            build(twice)
    with refused("two columns named 'Intercept'"):
        by_formula(cohort.rename(columns={"x1": "Intercept"}), ["."])
    assert by_formula(twice, ["x1"]).exog_names == ["Intercept", "x1"]


@pytest.mark.parametrize(
    "term", ["v", "C(v, Treatment('east'))", "I(v == 'west')", "I(v == b'west')"]
)
def test_bytes_are_text(cohort, term):
    site = cohort["site"].astype(object).mask(ROW % 7 == 0, "")
    model = by_formula(cohort.assign(v=site.map(str.encode)), [term])
    np.testing.assert_array_equal(model.exog[:, -1], site[ROW % 7 > 0] == "west")
    assert "[T.b'" not in model.exog_names[-1]


@pytest.mark.parametrize(
    ("mean", "sd", "digits"), [(7, 1, 1), (180, 30, 1), (2, 1, 5), (140, 3, 0)]
)
def test_measurements_stored_as_text_are_amounts(cohort, mean, sd, digits):
    values = (mean + sd * cohort["x2"]).round(digits)
    np.testing.assert_allclose(with_v(by_formula, cohort, values.astype(str)).exog[:, 2], values)


def staged(cohort, present):
    codes = np.resize(present, N)
    return cohort.assign(v=pd.Categorical.from_codes(codes, list("ABCDE"))), codes


@pytest.mark.parametrize(
    ("contrast", "clean"),
    [
        *[("Treatment(2)", "Treatment('C')"), ("Treatment(-3)", "Treatment('C')")],
        *[("Sum(2)", "Sum('C')"), ("Sum", "Sum"), ("Poly", "Poly([1, 2, 4])")],
        ("Poly([0, 1, 5, 6, 20])", "Poly([1, 5, 20])"),
        ("[[0], [1], [2], [3], [7]]", "[[1], [2], [7]]"),
    ],
)
def test_empty_levels_leave_a_contrast_its_meaning(cohort, contrast, clean):
    data, _ = staged(cohort, [1, 2, 4])
    expected = patsy.dmatrix(f"C(v, {clean})", data.astype({"v": object}))
    np.testing.assert_allclose(by_formula(data, [f"C(v, {contrast})"]).exog, expected)
    listed = f"C(v, {contrast}, levels=list('ABCDE'))"
    np.testing.assert_allclose(by_formula(data.astype({"v": object}), [listed]).exog, expected)


@pytest.mark.parametrize(
    "contrast", ["Treatment(0)", "Treatment('D')", "Sum(3)", "Helmert", "Diff", "np.eye(5)[:, 1:]"]
)
def test_a_contrast_that_needs_an_empty_level_is_refused(cohort, contrast):
    with refused("no rows at 'A', 'D'"):
        by_formula(staged(cohort, [1, 2, 4])[0], [f"C(v, {contrast})"])


def test_an_empty_numbered_reference_is_not_taken_for_a_position(cohort):
    with refused("no rows at 1"):
        by_formula(cohort.assign(v=2 + ROW % 3), ["C(v, Treatment(1), [1, 2, 3, 4])"])


def test_a_cubic_in_calendar_year_is_to_be_centred(cohort):
    cohort["year"] = 2005 + ROW % 15
    with refused("'I(year ** 3)'", "center("):
        by_formula(cohort, ["year", "I(year ** 2)", "I(year ** 3)"])
    assert by_formula(cohort, [f"I(center(year) ** {k})" for k in (1, 2, 3)]).exog.shape[1] == 4
    with refused("exact combination"):
        by_formula(cohort.assign(age=ROW % 71), ["year", "age", "I(year - age)"])
    with refused("exact combination"):
        by_formula(cohort, ["year", "I(year + 1)"])


@both_ways
@pytest.mark.parametrize("unknown", [0, 60])
def test_a_covariate_from_a_second_phase_is_refused(cohort, build, unknown):
    cohort["y"] = (cohort["x1"] + cohort["x3"] > 1.5).astype(float).mask(unknown > ROW)
    with refused("'v'", "Errors in covariates are not handled"):
        with_v(build, cohort, cohort["exposed"].where((cohort["y"] == 1) | (ROW % 6 == 0)))
    ordinary = with_v(build, cohort, cohort["exposed"].where(ROW % 10 >= 3))
    assert len(ordinary.endog) == 2100


@both_ways
@pytest.mark.parametrize("rows", [[0], [1234], [5, 6, 2999]])
@pytest.mark.parametrize("wild", [1e7, -99_999])
@pytest.mark.parametrize("ordinary", ["age", "exposed"])
def test_wild_values_are_named(cohort, build, rows, wild, ordinary):
    values = cohort.assign(age=(60 + 12 * cohort["x2"]).round())[ordinary].astype(float)
    values[rows] = wild
    with refused("'v'", f"{wild:g} on {len(rows)} of"):
        with_v(build, cohort, values)


def test_a_wild_value_in_a_sparse_matrix(cohort):
    exog = cohort[["x1", "x2"]].to_numpy(copy=True)
    exog[7, 1] = 1e7
    with refused("'x2'", "1e+07"):
        SurrogateLogit(cohort["y"], sparse.csr_array(exog), cohort["flag"])


def test_a_far_value_that_ends_a_tail_is_not_wild(cohort):
    """One tail climbs without a gap. The other has one, but is ordinary on the log scale."""
    steps = 60 + 12 * cohort["x2"].to_numpy()
    steps[:2] = 700, 50_000
    cost = np.exp(3 * cohort["x2"].to_numpy())
    cost[0] = 150 * cost.max()
    for values in steps, cost:
        assert values.max() > 1000 * np.sort(values)[:-1].std()
        assert with_v(by_arrays, cohort, values).exog.shape == (N, 3)


def test_hundreds_of_diagnoses_do_not_single_out_patients():
    patients = pd.Series(ROW % 300, name="key_of")
    assert is_personal(patients)
    assert not is_personal(patients.where(ROW > 200, 0))  # one diagnosis is common


@pytest.mark.parametrize("n", [150, N])
def test_long_tails_are_not_wild(cohort, n):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        columns = {
            "cost": rng.lognormal(7, 3, n),
            "spend": rng.lognormal(7, 2.5, n) * (rng.random(n) < 0.3),
            "code": np.arange(n) == seed,
            "visits": np.r_[400, 1, 1, np.zeros(n - 3)],
            "in_order": np.sort(rng.exponential(size=n)) ** 3,
        }
        assert by_arrays(cohort[:n].assign(**columns), columns).exog.shape == (n, 6)
