"""Standardised risks by a stated time."""

import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import ndtri

from .inputs import refused
from .survival import Cohort
from .test_cox import COLUMNS, in_full, small


def breslow_risks(data, weights, coef, time):
    """The g-formula from Breslow's estimator, after one Newton step from ``coef``."""
    x, exit_time = data[COLUMNS].to_numpy(float), data["true_time"].to_numpy()
    strata, entry = data["strata"].to_numpy(), data["entry"].to_numpy()
    cases = np.flatnonzero(data["true_event"])
    at = exit_time[cases, None]
    in_set = (entry <= at) & (exit_time >= at) & (strata == strata[cases, None])
    risk = in_set * weights * np.exp(x @ coef)
    risk /= risk.sum(axis=1, keepdims=True)
    means = risk @ x
    information = (weights[cases] @ risk * x.T) @ x - (weights[cases] * means.T) @ means
    coef = coef + np.linalg.solve(information, weights[cases] @ (x[cases] - means))
    steps = weights[cases] * (at[:, 0] <= time) / (in_set @ (weights * np.exp(x @ coef)))
    hazard = np.bincount(strata[cases], steps)[strata] * np.exp(x[:, 1:] @ coef[1:])
    return np.array([np.mean(1 - np.exp(-hazard * np.exp(coef[0] * drug))) for drug in (0, 1)])


def test_a_full_review_gives_breslows_risks_and_their_jackknife():
    cohort = small(0, rows=250, charts=40, sites=3, late=True, rate=0.2)
    results = in_full(cohort)
    frame = results.standardize("drug", time=3).summary_frame().loc["risk"]

    def links(weights):
        risks = breslow_risks(cohort.data, weights, results.params.to_numpy(), 3)
        return np.log(-np.log1p(-risks))

    centre = links(np.ones(250))
    influence = np.array([links(1 + 1e-4 * row) - centre for row in np.eye(250)]) / 1e-4
    arm = ndtri(0.975) * np.linalg.norm(influence, axis=0)
    found = np.log(-np.log1p(-frame[["estimate", "ci_lower", "ci_upper"]].to_numpy().T))
    assert_allclose(found, [centre, centre - arm, centre + arm], atol=1e-3)


@pytest.fixture(scope="module")
def large():
    cohort = Cohort.draw(np.random.default_rng(1), 30_000, 2, 5000, misfire=2)
    return cohort, cohort.model().fit()


@pytest.mark.parametrize("time", [0.5, 2, 5])
def test_the_charts_correct_the_baseline_hazard_at_every_time(large, time):
    cohort, results = large
    frame = results.standardize("drug", time=time, alpha=0.01).summary_frame().loc["risk"]
    assert np.all(
        (frame["ci_lower"] < cohort.risks(time)) & (cohort.risks(time) < frame["ci_upper"])
    )
    assert np.all(frame["ci_upper"] < 1.6 * frame["ci_lower"])


def test_a_lone_exposure_has_the_p_value_of_its_hazard_ratio():
    results = small(2).model(formula="time ~ drug").fit()
    frame = results.standardize("drug", time=2).summary_frame()
    assert_allclose(frame.loc[("ratio", 1), "pvalue"], results.pvalues["drug"], rtol=1e-3)


def test_groups_are_the_same_as_masks_and_have_their_own_baselines():
    cohort = small(3, rows=2000, charts=400, sites=3)
    results = cohort.model().fit()
    by_site = results.standardize("drug", time=4, by="strata").summary_frame()
    alone = results.standardize("drug", time=4, over=cohort.data["strata"] == 2).summary_frame()
    assert_allclose(by_site.loc[2], alone, rtol=0.01)
    for site, hazard in cohort.data.assign(h=cohort.untreated).groupby("strata")["h"]:
        _, lower, upper, _ = by_site.loc[(site, "risk", 0)]
        assert lower < np.mean(1 - np.exp(-4 * hazard)) < upper < lower + 0.25


def test_the_curve_ends_at_the_table_and_is_saved_without_rows():
    risks = small(4, rows=3000).model().fit().standardize("drug", time=4)
    saved = pickle.dumps(risks)
    assert len(saved) < 8 * 3000
    curve = pickle.loads(saved).incidence_frame()
    assert_allclose(curve.xs(4, level="time"), risks.summary_frame().loc["risk"].iloc[:, :3])
    ax = Figure().subplots()
    risks.plot(ax=ax, labels={"time": "Years"})
    assert_allclose([line.get_ydata() for line in ax.lines], curve["estimate"].unstack())
    assert len(ax.collections) == 2
    assert ax.get_xlabel() == "Years"


@pytest.mark.parametrize(
    ("time", "phrase"),
    [(6, "end of follow-up"), (0.001, "at least 5"), ("5", "one number"), ([1, 2], "one number")],
)
def test_a_time_that_the_data_cannot_speak_for_is_refused(time, phrase):
    with refused(phrase):
        small(5).model().fit().standardize("drug", time=time)


def test_a_stratum_that_ends_early_is_not_extrapolated():
    cohort = small(6, rows=1500, sites=2, dates=False)
    data = cohort.data
    results = cohort.model(data[(data["strata"] == 0) | (data["time"] < 3)]).fit()
    with refused("strata", "over="):
        results.standardize("drug", time=5)


def test_a_rare_exposure_has_the_lopsided_limits_of_its_hazard_ratio():
    results = small(7, rows=4000, charts=300, share=0.04, rate=0.01, misfire=2).model().fit()
    ratio = results.standardize("drug", time=5).summary_frame().loc[("ratio", 1)]
    assert results._curves.thinness[0] > 0.5
    assert_allclose(ratio["pvalue"], results.pvalues["drug"], rtol=0.1)
    assert_allclose(ratio["ci_lower"], np.exp(results.conf_int().loc["drug", 0]), rtol=0.1)
