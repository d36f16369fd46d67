"""Predictions belong to the right rows, and use what the formula learnt from the cohort."""

import numpy as np
import pandas as pd
import patsy
import pytest
from scipy.special import expit

from statsmodels_surrogate import SurrogateLogit

from .inputs import by_arrays, by_formula, refused


def test_predictions_use_params(cohort, results):
    linear = results.model.exog @ results.params
    np.testing.assert_allclose(results.predict(), expit(linear))
    np.testing.assert_allclose(results.predict(cohort, which="linear"), linear)
    np.testing.assert_allclose(results.predict(results.model.exog, transform=False), expit(linear))
    np.testing.assert_allclose(results.model.predict(results.params), expit(linear))


def test_the_fitted_rows_keep_their_labels(cohort):
    cohort = cohort.assign(x1=cohort["x1"].mask(cohort.index < 10)).rename(index="P{}".format)
    assert by_formula(cohort).fit().predict().index.equals(cohort.index[10:])


@pytest.mark.parametrize("column", ["x1", "site", "exposed"])
def test_a_gap_gives_nan_on_its_own_row_despite_repeated_labels(cohort, results, column):
    new = cohort[:6].drop(columns=["y", "flag"]).iloc[:, ::-1].set_axis([0, 0, 1, 1, 0, 1])
    gap = np.arange(6) == 1
    predicted = results.predict(new.assign(**{column: new[column].mask(gap)}))
    assert predicted.index.equals(new.index)
    np.testing.assert_allclose(predicted, results.predict()[:6].mask(gap))


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d[:1],
        lambda d: d.iloc[0],
        lambda d: d.iloc[0].to_dict(),
        lambda d: d[:1].to_dict("list"),
        lambda d: d[:1].convert_dtypes(),
        lambda d: d[:1].convert_dtypes(dtype_backend="pyarrow"),
        lambda d: d[:1].astype(str),
        lambda d: d[:1].astype({"site": "category", "exposed": bool}),
    ],
)
def test_one_row_in_any_form(cohort, results, convert):
    np.testing.assert_allclose(results.predict(convert(cohort)), results.predict()[:1])


def test_no_rows(cohort, results):
    assert len(results.predict(cohort[:0])) == 0


@pytest.mark.parametrize(
    "term",
    [
        "bs(x1, df=4) * exposed",
        "cr(x1, df=3, constraints='center')",
        "standardize(x1) + C(site, Sum)",
        "I((x1 - x1.mean()) / np.std(x1))",
        "I(x1 > x1.median()) + C(exposed)",
        "x1.fillna(x1.mean())",
        "I(x1 / np.ptp(x1))",
        "np.digitize(x1, np.quantile(x1, [0.3, 0.6]))",
        "site.map({'east': 1, 'north': 2, 'west': 4})",
        "site.str[0]",
        "np.column_stack([x1, x2 ** 2])",
        "x1.apply(abs)",
    ],
)
def test_terms_keep_what_they_learnt_from_the_cohort(cohort, term):
    results = by_formula(cohort, [term]).fit()
    expected = expit(patsy.dmatrix(term, cohort) @ results.params.to_numpy())
    np.testing.assert_allclose(results.predict(cohort[5:8]), expected[5:8])
    np.testing.assert_allclose(results.predict(cohort[5:6]), expected[5:6])


def top_coded(values):
    return np.minimum(values, np.sort(values)[-min(3, len(values))])


def ward_mean(values, wards):
    return values.groupby(wards).transform("mean")


def imputed(values):
    return values.fillna(values.mean())


SCOPE = patsy.EvalEnvironment([globals()])
ACROSS_ROWS = [
    "age.isin(ward * 10)",
    *["x1.rank()", "x1.groupby(ward).transform('mean')", "ward_mean(x1, ward)", "np.cumsum(x1)"],
    *["x1.shift(fill_value=0)", "pd.cut(age, 4)", "pd.cut(age, 4, labels=False)", "pd.qcut(x1, 3)"],
    *["site.astype('category').cat.codes", "top_coded(x1)", "I(x1 - x1.iloc[0])", "np.roll(x1, 1)"],
    *[
        "imputed(gappy.where(gappy.notna()))",
        "I(x1 / max(x1.abs().tolist(), key=abs) > x2.values[::-1])",
    ],
]


@pytest.fixture
def wards(cohort):
    age, gappy = (60 + 15 * cohort["x2"]).round().clip(40, 80), cohort["x3"].drop([1234, 2345])
    return cohort.assign(ward=cohort.index // 500, age=age, gappy=gappy)


@pytest.mark.parametrize("term", ACROSS_ROWS)
def test_a_term_that_depends_on_other_rows_fits_but_cannot_predict(wards, term):
    results = by_formula(wards, [term], eval_env=SCOPE).fit()
    assert len(results.predict()) == 3000
    with refused("other rows", "compute the column first"):
        results.predict(wards[:5])


@pytest.mark.parametrize("term", ["ward_mean(x1, ward)", "pd.cut(age, 4, labels=False)"])
def test_such_a_term_is_refused_on_dask(wards, term):
    dd = pytest.importorskip("dask.dataframe")
    with refused(term, "partitions"):
        by_formula(dd.from_pandas(wards, npartitions=6), [term], eval_env=SCOPE)


@pytest.mark.parametrize("term", ["patsy.bs(x1, df=4)", "site.cat.codes", "I(site > 'north')"])
def test_knots_and_category_order_are_those_of_the_cohort(cohort, term):
    ordered = cohort.assign(site=pd.Categorical(cohort["site"], ["west", "north", "east"], True))
    results = by_formula(ordered, [term], eval_env=SCOPE).fit()
    np.testing.assert_allclose(results.model.exog, patsy.dmatrix(term, ordered))
    for new in cohort[:9], cohort[:9].astype({"site": "category"}), cohort[:1]:
        np.testing.assert_allclose(results.predict(new), results.predict()[: len(new)])


def test_a_row_with_nothing_for_a_spline_or_a_factor(cohort):
    results = by_formula(cohort, ["bs(x1, df=4)", "C(site)"]).fit()
    assert results.predict({"x1": np.nan, "site": None}).isna().tolist() == [True]


def test_an_intercept_only_model(cohort):
    results = by_formula(cohort, ["1"]).fit()
    np.testing.assert_allclose(results.predict(cohort[:3]), [expit(results.params.item())] * 3)


def test_faulty_new_data(cohort, results):
    with refused("'site'", "'south'", "'east', 'north', 'west'"):
        results.predict(cohort.assign(site="south"))
    with refused("'x2'", "the model needs it"):
        results.predict(cohort.drop(columns="x2"))
    with refused("'x2'", "'1,5'"):
        results.predict(cohort.assign(x2="1,5"))
    with refused("transform=False"):
        results.predict(results.model.exog)
    with refused("which", "'linear'"):
        results.predict(which="odds")


def test_a_model_from_a_frame_matches_columns_by_name(cohort):
    results = by_arrays(cohort).fit()
    new = cohort.assign(Intercept=1.0)
    np.testing.assert_allclose(results.predict(new[["x2", "x1", "Intercept"]]), results.predict())
    np.testing.assert_allclose(results.predict(new), results.predict())
    with refused("'Intercept'"):
        results.predict(cohort[["x1", "x2", "x3"]])


def test_a_model_from_arrays_matches_columns_by_position(cohort):
    exog = np.column_stack([np.ones(3000), cohort[["x1", "x2"]]])
    results = SurrogateLogit(cohort["y"].to_numpy(), exog, cohort["flag"].to_numpy()).fit()
    expected = results.predict()
    assert isinstance(expected, np.ndarray)
    for new in exog[:1], exog[0], exog[0].tolist(), pd.DataFrame(exog[:1]), pd.Series(exog[0]):
        np.testing.assert_allclose(results.predict(new), expected[:1])
    with refused("2 columns", "has 3"):
        results.predict(exog[:, 1:])
