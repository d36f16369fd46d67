"""A review of flagged patients alone, with an assumed sensitivity."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from statsmodels_surrogate import SurrogateGLM, SurrogateLogit

from . import cohorts
from .inputs import both_ways, by_formula, refused


@pytest.fixture
def truth():
    return cohorts.exposure(np.random.default_rng(3), 0.3, 0.5, misfire=1.0)


@pytest.fixture
def rows(truth):
    return (truth.flag == 1) & (np.random.default_rng(4).random(8000) < 0.25)


@pytest.fixture
def data(cohort):
    return cohort.assign(y=cohort["y"].where(cohort["flag"] == 1), se=0.9)


def test_with_every_flagged_chart_read_it_is_a_glm_of_the_scaled_cases(truth):
    se = np.where(truth.x[:, 1], 0.9, 0.7)
    model = SurrogateGLM(truth.seen(truth.flag == 1), truth.x, truth.flag, sensitivity=se)
    expected = sm.OLS(truth.y * truth.flag / se, truth.x).fit(cov_type="HC0")
    fit = model.fit()
    assert np.all(np.abs(fit.params - expected.params) < 0.1 * expected.bse)
    assert_allclose(fit.bse, expected.bse, rtol=0.1)


def test_a_risk_ratio_does_not_depend_on_a_constant_sensitivity(truth, rows):
    arrays = truth.seen(rows), truth.x, truth.flag
    high, low = (SurrogateGLM(*arrays, family="poisson", sensitivity=s).fit() for s in (1, 0.5))
    assert_allclose(low.params - high.params, np.log(2) * np.eye(9)[0], atol=0.01)


def test_review_is_modelled_among_the_flagged(truth):
    exposed, flagged = truth.x[:, 1] == 1, truth.flag == 1
    rows = flagged & (np.random.default_rng(0).random(8000) < np.where(exposed, 0.5, 0.1))
    review = truth.model(rows, sensitivity=0.85)._review
    assert (review.picking.terms, review.picking.added) == ([], ["x1"])
    assert np.all(review.prob[~flagged] == 1)
    assert_allclose(review.prob[flagged & exposed], rows[flagged & exposed].mean())


@both_ways
@pytest.mark.parametrize("elsewhere", [0, np.nan, 0.5])
def test_unflagged_rows_need_no_probability(data, build, elsewhere):
    share = data["y"].count() / data["flag"].sum()
    data["p"] = np.where(data["flag"], share, elsewhere)
    fit = build(data, sensitivity=0.9, sampling_prob="p").fit()
    assert_allclose(fit.params, build(data, sensitivity=0.9).fit().params, atol=1e-6)
    data.loc[data["flag"].idxmax(), "p"] = 0
    with refused("sampling_prob", "among the flagged", "1 rows"):
        build(data, sensitivity=0.9, sampling_prob="p")


def test_a_number_a_name_and_values_agree(data):
    data = data[["y", "flag", "x1", "se"]]
    expected = SurrogateLogit.from_formula("y ~ x1", data, "flag", sensitivity=0.9).fit().params
    for given in "se", data["se"].where(data["flag"] == 1):
        model = SurrogateLogit.from_formula("y ~ .", data, "flag", sensitivity=given)
        assert_allclose(model.fit().params, expected)


def test_a_blank_sensitivity_on_unflagged_rows_leaves_the_plans_alone(data):
    def powers(sensitivity):
        model = by_formula(data, sensitivity=sensitivity)
        return [model.power("x1", 1.3, 100, ppv=0.7), model.fit().power("x1", 1.3, 100)]

    assert_allclose(powers(data["se"].where(data["flag"] == 1)), powers(0.9))


def test_lost_charts_and_declared_strata(data):
    asked = data["y"].notna() | (data.index % 20 == 0)
    review = by_formula(data, sensitivity=0.9, selected=asked, sampling="flag * site")._review
    assert not review.picked[data["flag"] == 0].any()
    assert (1 / review.prob)[data["y"].notna()].sum() == pytest.approx(data["flag"].sum(), 0.02)


def test_a_flag_with_few_false_alarms_is_fitted(data):
    confirmed = data["y"].notna().cumsum() > 2
    fit = by_formula(data.assign(y=0 * data["y"] + confirmed), sensitivity=1).fit()
    naive = sm.Logit(data["flag"].to_numpy(), fit.model.exog).fit(disp=0)
    assert np.all(np.abs(fit.params - naive.params) < 2 * fit.bse)
    with refused("0 non-cases", "a false flag"):
        by_formula(data.assign(y=0 * data["y"] + 1), sensitivity=1).fit()


def test_the_refusal_of_a_flagged_only_review_points_here(data):
    with refused("flag is false", "sensitivity=0.8"):
        by_formula(data).fit()


def test_unflagged_charts_are_not_ignored(cohort):
    count = cohort["y"][cohort["flag"] == 0].count()
    with refused(f"{count} unflagged rows", "leave out sensitivity="):
        by_formula(cohort, sensitivity=0.9)


@pytest.mark.parametrize("value", [0, -1, 80, np.nan])
def test_a_sensitivity_is_a_share(data, value):
    with refused("sensitivity must be above 0 and at most 1"):
        by_formula(data, sensitivity=value)


def test_it_needs_a_complete_flag_and_a_binary_outcome(data):
    with refused("'flag' is missing on 1", "fill it with 0"):
        by_formula(data.assign(flag=data["flag"].mask(data.index == 0)), sensitivity=0.9)
    with refused("0/1 flag", "'x4'"):
        SurrogateLogit.from_formula("y ~ x1", data, "x4 + flag", sensitivity=0.9)
    with refused("yes/no outcome"):
        SurrogateGLM.from_formula("I(y + x2) ~ x1", data, "flag", sensitivity=0.9)


def test_a_sensitivity_that_implies_risks_above_1_is_refused(data):
    confirmed = data["flag"].mean() * data["y"].mean()
    with refused("too low", "111% in the cohort"):
        by_formula(data, ["x1"], sensitivity=0.9 * confirmed).fit()
    with refused("too low", "where exposed is true"):
        by_formula(data, ["exposed"], sensitivity=np.where(data["exposed"], 0.2, 1)).fit()
