"""Times as users really keep them."""

import numpy as np
import pandas as pd
import pytest

from statsmodels_surrogate import SurrogatePHReg

from .inputs import assert_same_fit, refused
from .survival import Cohort


@pytest.fixture
def cohort():
    return Cohort.draw(np.random.default_rng(0), 800, 2, 160, rate=0.12, late=True, sites=3)


def first(data, query):
    return data.query(query).index[0]


@pytest.mark.parametrize(
    ("column", "where", "value", "phrase"),
    [
        ("time", "event == 1", -1, "negative"),
        ("flag_time", "flag == 0", -9, "negative"),
        ("flag_time", "flag == 0", np.inf, "infinite"),
        ("entry", "flag == 0", -1, "negative"),
        ("entry", "flag == 0", 6, "later than"),
        ("time", "event == 1 and entry > 1", 0.5, "later than"),
        ("time", "event == 1", np.nan, "blank for a reviewed event"),
        ("time", "event == 0 and flag == 1", np.nan, "after a false code"),
        ("flag_time", "flag == 0", np.nan, "end of follow-up"),
        ("entry", "flag == 0", np.nan, "no value"),
        ("strata", "flag == 0", np.nan, "missing"),
        ("event", "event == 1", 2, "status"),
    ],
)
def test_a_bad_cell_is_refused_by_its_column(cohort, column, where, value, phrase):
    data = cohort.data.astype(float)
    data.loc[first(data, where), column] = value
    with refused(repr(column), phrase):
        cohort.model(data)


@pytest.mark.parametrize("column", ["time", "flag_time", "entry"])
@pytest.mark.parametrize(
    "written",
    [
        lambda dates: dates,
        lambda dates: dates.dt.date,
        lambda dates: dates.dt.strftime("%d/%m/%Y"),
        lambda dates: dates.dt.strftime("%Y%m%d").astype(float),
    ],
)
def test_dates_are_refused(cohort, column, written):
    dates = pd.Timestamp("2015-01-01") + pd.to_timedelta((365 * cohort.data[column]).round(), "D")
    with refused(repr(column), "durations"):
        cohort.model(cohort.data.assign(**{column: written(dates)}))


def test_differences_of_dates_are_days(cohort):
    days = (365 * cohort.data[["time", "flag_time", "entry"]]).round()
    spans = {name: pd.to_timedelta(column, "D") for name, column in days.items()}
    expected = cohort.model(cohort.data.assign(**days))
    assert_same_fit(cohort.model(cohort.data.assign(**spans)), expected)


def test_times_that_the_review_did_not_need_may_be_blank_or_filled(cohort):
    data = cohort.data
    time = data["time"].fillna(data["flag_time"]).mask((data["event"] == 0) & (data["flag"] == 0))
    assert_same_fit(cohort.model(data.assign(time=time)), cohort.model())


def test_a_time_from_the_review_needs_a_surrogate_time(cohort):
    with refused("'time'", "surrogate_time="):
        cohort.model(surrogate_time=None)


def test_too_few_reviewed_events_are_refused(cohort):
    event = cohort.data["event"]
    with refused("'event'", "4 cases"):
        cohort.model(
            cohort.data.assign(event=event.mask((event == 1) & (event.cumsum() > 4)))
        ).fit()


def test_other_ways_to_write_the_same_model(cohort):
    data = cohort.data
    expected = cohort.model()
    words = data["event"].map({1: "Yes ", 0: "no"}).fillna("")
    needed = data.drop(columns=["true_time", "true_event"])[["drug", *data.columns[:2], "time"]]
    needed = needed.join(data[["event", "flag", "flag_time", "entry", "strata"]])
    for model in (
        cohort.model(status=words),
        cohort.model(status=data["event"].to_numpy(), strata=data["strata"].map("site {}".format)),
        cohort.model(data.convert_dtypes()),
        cohort.model(formula="time ~ 0 + drug + x0 + x1"),
        cohort.model(needed, "time ~ ."),
        cohort.model(needed.assign(time=8 * data["time"]), "I(time / 8) ~ ."),
    ):
        assert_same_fit(model, expected)


def test_a_factor_has_a_reference_level_even_without_an_intercept(cohort):
    results = cohort.model(formula="time ~ C(strata) + drug - 1", strata=None).fit()
    assert list(results.params.index) == ["C(strata)[T.1]", "C(strata)[T.2]", "drug"]
    assert list(results.summary_frame(terms="strata").index) == list(results.params.index[:2])


def test_rows_left_out_are_not_checked(cohort):
    data = cohort.data.copy()
    data.loc[:9, "flag_time"] = -1
    data.loc[:4, "x0"] = np.nan
    model = cohort.model(data, subset=~data.index.isin(range(5, 10)))
    assert_same_fit(model, cohort.model(data[10:]))


@pytest.mark.parametrize(
    ("options", "phrases"),
    [
        ({"formula": "time ~ 1"}, ["no covariates"]),
        ({"formula": "time ~ drug + strata"}, ["'strata' does not vary within"]),
        ({"formula": "time ~ x0 + I(x0 + strata)"}, ["'I(x0 + strata)' does not vary within"]),
        ({"formula": "time ~ drug + I(1 - drug)"}, ["collinear"]),
        ({"formula": "time ~ drug + flag_time"}, ["'flag_time'", "covariates"]),
        ({"formula": "Surv(time, event) ~ drug"}, ["status="]),
        ({"formula": "tme ~ drug"}, ["Did you mean 'time'"]),
        ({"formula": "event ~ drug"}, ["'event'", "left side"]),
        ({"status": "evnt"}, ["Did you mean 'event'"]),
        ({"status": None}, ["status"]),
        ({"strata": ["strata", "drug"]}, ["one column"]),
        ({"strata": np.arange(800) // 4}, ["about 4 rows", "groups="]),
        ({"ties": "efron"}, ["Breslow"]),
        ({"sensitivity": 0.8}, ["unflagged"]),
    ],
)
def test_a_model_that_cannot_be_fitted_says_why(cohort, options, phrases):
    with refused(*phrases):
        cohort.model(**options)


def test_matched_sets_are_clusters_too(cohort):
    data = cohort.data.assign(time=cohort.data["true_time"], strata=np.arange(800) // 4)
    expected = cohort.model(data, surrogate_time=None, groups="strata")
    assert_same_fit(cohort.model(data, surrogate_time=None), expected)


def test_a_constant_in_a_matrix_is_refused(cohort):
    data = cohort.data.assign(const=1.0)
    with refused("'const'", "no intercept"):
        SurrogatePHReg(data["true_time"], data[["const", "x0"]], data["flag"], status=data["event"])
