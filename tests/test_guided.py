"""The false discovery rule that the cohort guides."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import sparse
from statsmodels.stats.multitest import multipletests

from statsmodels_surrogate import SurrogateLogit, SurrogateLogitResults
from statsmodels_surrogate._inference import multiplicity
from statsmodels_surrogate._inference.curves import two_sided
from statsmodels_surrogate._inference.multiplicity import Guide
from statsmodels_surrogate.exceptions import DataRemovedError, InputError

from . import cohorts
from .studies import screens

GUIDED = {"adjust": "fdr_guided"}
seeds = st.integers(0, 10**6)


def any_guide(rng, tests):
    size = rng.normal(0, 3, tests) * (rng.random(tests) < 0.3)
    return Guide(expected_z=size, evidence=4 * size + rng.standard_normal(tests))


@given(seeds, st.integers(1, 40), st.floats(0.01, 0.3))
def test_adjusted_values_match_the_step_up_written_out(seed, tests, level):
    rng = np.random.default_rng(seed)
    p, weight = rng.random(tests) ** 4, tests * rng.dirichlet(np.full(tests, 0.7))
    passing = [p <= level * np.minimum(weight * r / tests, 1) for r in range(tests + 1)]
    most = max(r for r in range(tests + 1) if passing[r].sum() >= r)
    assert list(multiplicity.weighted_step_up(p, weight) <= level) == list(passing[most])


@given(seeds, st.integers(1, 40))
def test_without_a_guess_it_is_the_plain_rule(seed, tests):
    z = np.random.default_rng(seed).normal(0, 2, tests)
    ours, weight = multiplicity.guided(z, Guide.none(tests))
    assert_allclose(ours, multipletests(two_sided(z), method="fdr_bh")[1])
    assert_allclose(weight, 1)


@given(seeds, st.integers(1, 40))
def test_the_budget_is_shared_and_nobody_is_left_out(seed, tests):
    rng = np.random.default_rng(seed)
    guide, z = any_guide(rng, tests), rng.normal(0, 2, tests)
    weight, tail = guide.weights(z)
    assert weight.mean() == pytest.approx(1)
    assert weight.min() >= 0.2 - 1e-12
    assert_allclose(tail + guide.weights(-z)[1], 1)
    assert np.all(multiplicity.guided(z, guide)[0] >= two_sided(z) / 1.8 - 1e-12)


def test_no_weight_makes_a_discovery_of_a_test_that_says_nothing():
    z, size = np.r_[0, np.full(30, 9)], np.r_[50, np.zeros(30)]
    adjusted, weight = multiplicity.guided(z, Guide(expected_z=size, evidence=size))
    assert weight[0] > 20
    assert adjusted[0] == 1


def test_a_guide_that_is_all_decoys_keeps_the_error_rate():
    rng = np.random.default_rng(0)
    guide = any_guide(rng, 12)
    false = [multiplicity.guided(z, guide)[0].min() <= 0.1 for z in rng.normal(size=(4000, 12))]
    assert 0.08 < np.mean(false) < 0.115


def test_one_flag_gives_its_regression_on_the_outcomes_scale():
    rng = np.random.default_rng(1)
    truth = cohorts.talk(rng, nobs=40_000, covariates=8, effects=[0.3, -0.2], differential=0.2)
    fit = truth.model(truth.random(rng, 1000)).fit(disp=0)
    flag = sm.OLS(truth.flag, truth.x).fit()
    assert_allclose(fit._guide.evidence[1:], flag.tvalues[1:], rtol=0.08, atol=0.4)
    youden, variance = 0.6, 0.25
    expected = flag.params / (youden * variance) / fit.bse
    assert_allclose(fit._guide.expected_z[1:], expected[1:], rtol=0.15, atol=0.1)


@pytest.mark.parametrize("kind", [kind for kind in screens.KINDS if kind != "half"])
def test_every_model_is_pointed_to_the_real_effect(kind):
    fit = screens.misled_model(np.random.default_rng(2), kind, effect=-0.6).fit(disp=0)
    weight = fit.summary_frame(**GUIDED)["weight"].dropna().to_numpy()
    assert len(weight) == 20
    assert weight[0] > 3 > 1 > np.median(weight)
    assert fit._guide.expected_z[-20] < -2


@pytest.mark.parametrize("kind", ["half", "sites"])
def test_the_guess_is_uncorrelated_with_the_test(kind):
    rng = np.random.default_rng(3)
    fits = [screens.misled_model(rng, kind, rows=2000).fit(disp=0) for _ in range(25)]
    guesses = np.ravel([fit._guide.evidence[6:11] for fit in fits])
    assert abs(np.corrcoef(guesses, np.ravel([fit.tvalues[6:11] for fit in fits]))[0, 1]) < 0.35


def test_it_finds_more_than_the_plain_rule():
    rng = np.random.default_rng(4)
    runs = [screens.screen(rng, 200, nobs=6000, **screens.FIVE) for _ in range(10)]
    assert np.mean([run["fdr_guided all"] - run["fdr_bh all"] for run in runs]) > 0.8


def test_weights_ignore_units_storage_and_the_flags_direction():
    rng = np.random.default_rng(5)
    truth = cohorts.talk(rng, nobs=4000, covariates=10, effects=[0.3, -0.2, 0.2])
    y, units = truth.seen(truth.random(rng, 300)), np.r_[1, np.geomspace(1e-3, 1e3, 10)]
    inputs = (truth.x, truth.flag), (sparse.csr_array(truth.x * units), 1 - truth.flag)
    frames = [SurrogateLogit(y, *pair).fit(disp=0).summary_frame(**GUIDED) for pair in inputs]
    assert frames[0]["weight"].max() > 2
    assert_allclose(frames[0]["weight"], frames[1]["weight"], rtol=0.05)


def test_a_flagged_only_review_is_guided_by_the_flag():
    rng = np.random.default_rng(6)
    truth = cohorts.exposure(rng, 0.4, 0.8)
    rows = rng.choice(np.flatnonzero(truth.flag), 200, replace=False)
    weight = truth.model(rows, sensitivity=0.85).fit(disp=0).summary_frame(**GUIDED)["weight"]
    assert weight.iloc[1:4].min() > 1 > weight.iloc[4:].max()


def test_the_family_is_the_terms_and_the_summary_shows_the_weights(results):
    assert "_guide" not in vars(results)  # a plain fit does not pay for it
    frame = results.summary_frame(adjust="FDR_guided", terms=["Intercept", "x1", "site"])
    assert frame.loc["Intercept", ["pvalue_adjusted", "weight"]].isna().all()
    assert frame["weight"].sum() == pytest.approx(3)
    text = str(results.summary(terms=["x1", "site"], **GUIDED))
    assert f" {frame.loc['x1', 'weight']:.2f} " in text
    assert "error budget" in text
    assert results.summary_frame(terms="Intercept", **GUIDED)["weight"].isna().all()
    with pytest.raises(InputError, match="Did you mean 'fdr_guided'"):
        results.summary(adjust="guided")


def test_it_is_taken_wherever_adjust_is(results):
    frame = results.summary_frame(**GUIDED)
    compared = results.compare().summary_frame(**GUIDED)
    assert_allclose(compared["augmented", "pvalue_adjusted"], frame["pvalue_adjusted"])
    assert_allclose(compared["charts", "weight"], frame["weight"])
    assert_allclose(compared["surrogate", "weight"].iloc[1:], 1)
    tests = results.decorrelated_score_test(["x2", "exposed"])
    ours = results.summary_frame(terms=["x2", "exposed"], **GUIDED)
    assert_allclose(tests.summary_frame(**GUIDED)["weight"], ours["weight"])
    assert "weight" in str(tests.summary(**GUIDED))
    ax = Figure().subplots()
    results.plot_volcano(ax=ax, **GUIDED)
    found = (frame["pvalue_adjusted"] <= 0.05).sum()
    assert f"Significant ({found})" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_guide_outlives_the_rows(results):
    with_rows = pickle.loads(pickle.dumps(results))
    fresh = results.model.fit()
    fresh.remove_data()
    for other in with_rows, fresh, pickle.loads(pickle.dumps(fresh)):
        assert_frame_equal(other.summary_frame(**GUIDED), results.summary_frame(**GUIDED))


def test_an_old_file_has_a_guide_only_with_its_rows():
    fixtures = Path(__file__).parent / "fixtures"
    with_rows = SurrogateLogitResults.load(fixtures / "format1_with_data.pickle")
    assert with_rows.summary_frame(**GUIDED)["weight"].mean() == pytest.approx(1)
    without = SurrogateLogitResults.load(fixtures / "format1_without_data.pickle")
    for old in without, pickle.loads(pickle.dumps(without)):
        with pytest.raises(DataRemovedError, match="fdr_bh"):
            old.summary(**GUIDED)
