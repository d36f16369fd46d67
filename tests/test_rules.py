"""One direct test for each safeguard of the estimator. Each fails if its rule is switched off."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit

from statsmodels_surrogate import SurrogateLogit
from statsmodels_surrogate._equations.families import BINOMIAL
from statsmodels_surrogate._estimation.folds import assign_folds
from statsmodels_surrogate._estimation.imputation import impute
from statsmodels_surrogate._numerics import newton, quasi_newton
from statsmodels_surrogate.exceptions import (
    ConvergenceWarning,
    PredictionWarning,
    SeparationWarning,
)

from . import cohorts


def drawn(seed, share=None, charts=400, **design):
    rng = np.random.default_rng(seed)
    truth = cohorts.exposure(rng, share, **{"rows": 4000, "intercept": -1} | design)
    return truth, truth.random(rng, charts), rng


def slope_in_imputation(model, truth, column):
    m = model._fit.nuisance.imputation.mean
    return sm.OLS(logit(m), np.column_stack([truth.x, truth.flag])).fit().params[column]


def test_a_covariate_that_the_imputation_adds_is_barely_shrunk():
    """The flag misfires with x1, so the right imputation has a strong slope against it."""
    truth, rows, _ = drawn(0, misfire=1.5, others=30, charts=500)
    model = truth.model(rows)
    assert model._fit.nuisance.imputation.chosen[1] == 1
    x = np.column_stack([truth.x[:, :4], truth.flag])
    unshrunk = sm.Logit(truth.y[rows], x[rows]).fit(disp=0).params[1]
    assert slope_in_imputation(model, truth, 1) == pytest.approx(unshrunk, rel=0.2)


def test_the_index_brings_in_effects_too_small_for_the_charts_to_find():
    rng = np.random.default_rng(1)
    truth = cohorts.talk(rng, nobs=8000, covariates=60, effects=[0.25, -0.25] * 30, rho=0)
    m = truth.model(truth.random(rng, 150))._fit.nuisance.imputation.mean
    flagged = truth.flag == 1
    assert np.corrcoef(logit(m[flagged]), (truth.x @ truth.beta)[flagged])[0, 1] > 0.8


def test_no_chart_predicts_itself():
    """In sample, the residuals of a logistic regression with a constant would add up to zero."""
    truth, rows, _ = drawn(2, others=60, charts=100)
    model = truth.model(rows)
    study, folds = model._study, assign_folds(model._study)
    m = impute(study, model._review.prob, BINOMIAL).mean[study.rows]
    index = sm.Logit(truth.flag, truth.x).fit(disp=0).fittedvalues
    x = np.column_stack([np.ones(4000), truth.flag, index])[study.rows]
    for k in range(5):  # within a fold, one model made every prediction
        inside = folds.of_chart == k
        own = sm.Logit(study.verdicts[~inside], x[~inside]).fit(disp=0).predict(x[inside])
        if np.abs(m[inside] - own).max() < 0.04:
            return
    pytest.fail("no fold's predictions are those of a model fitted without it")


def test_folds_share_out_the_cases_and_a_rare_level():
    truth, rows, _ = drawn(3, 0.05, others=2)
    study = truth.model(rows)._study
    fold = assign_folds(study).of_chart
    assert np.ptp(np.bincount(fold, study.verdicts)) <= 1
    cells = 4 * truth.x[study.rows, 1] + 2 * study.verdicts + truth.flag[study.rows]
    assert all(np.ptp(np.bincount(fold[cells == c], minlength=5)) <= 1 for c in range(4, 8))


def test_the_imputation_stays_near_its_range_on_the_charts():
    truth, rows, _ = drawn(4, 0.01)
    rows = rows[truth.x[rows, 1] == 0]
    decided = replace(truth, flag=np.maximum(truth.flag, truth.x[:, 1]))
    eta = logit(decided.model(rows)._fit.nuisance.imputation.mean)
    assert eta.max() < eta[rows].max() + 1


def test_the_noise_of_the_imputation_is_added():
    truth, rows, _ = drawn(5, others=60, charts=60)
    model = truth.model(rows)
    parts = model._fit.covariance.variances()
    assert parts.imputation.min() > 0
    excess = model.fit()._curves.se ** 2 - parts.imputation
    lowest, highest = np.sort([parts.sandwich, parts.model], axis=0)
    assert np.all((lowest <= excess * (1 + 1e-9)) & (excess <= highest * (1 + 1e-9)))


def test_few_clusters_widen_intervals_to_students():
    truth, _, _ = drawn(6)
    groups = np.arange(4000) % 20
    clustered = truth.model(slice(None), groups=groups).fit()
    options = {"groups": groups, "use_correction": False}
    plain = sm.Logit(truth.y, truth.x).fit(disp=0, cov_type="cluster", cov_kwds=options)
    expected = np.sqrt(20 / 19) * stats.t.ppf(0.975, 19) / stats.norm.ppf(0.975)
    assert_allclose(clustered.bse / plain.bse, expected, rtol=1e-4)


def test_copies_within_a_cluster_do_not_bring_in_useless_covariates():
    truth, rows, _ = drawn(7, others=30, rows=1500, charts=150)
    copies = np.repeat(np.arange(1500), 5)
    data = truth.seen(rows)[copies], truth.x[copies], truth.flag[copies]
    model = SurrogateLogit(*data, groups=copies, sampling=np.ones(7500))
    assert model._fit.nuisance.imputation.chosen.sum() < 1


def test_charts_that_defy_the_imputation_widen_a_thin_interval():
    """Among the exposed, the flag is either as good as elsewhere or reversed."""
    truth, rows, _ = drawn(8, 0.06, effect=1, rows=6000, charts=600)
    exposed = truth.x[:, 1] == 1
    reversed_flag = replace(truth, flag=np.where(exposed, 1 - truth.y, truth.flag))
    honest = replace(truth, flag=np.where(exposed, truth.y, truth.flag))
    widths = [np.ptp(t.model(rows).fit().conf_int()[1]) for t in (reversed_flag, honest)]
    assert widths[0] > 1.4 * widths[1]


def test_predict_warns_only_when_it_is_mostly_noise():
    rng = np.random.default_rng(9)
    truth = cohorts.talk(rng, nobs=3000, covariates=60)
    results = truth.model(truth.random(rng, 100)).fit()
    with pytest.warns(PredictionWarning, match="shrunk=True"):
        plain = results.predict(which="linear")
    assert_allclose(plain, truth.x @ results.params)
    shrunk = results.predict(which="linear", shrunk=True)
    assert_allclose(shrunk, truth.x @ results.predict_params)
    assert np.std(shrunk - truth.x @ truth.beta) < 0.6 * np.std(plain - truth.x @ truth.beta)
    truth.model(truth.random(rng, 2500)).fit().predict()


@pytest.mark.parametrize("charts", [300, 4000])
def test_separation_warns_and_is_in_the_summary(charts):
    truth, rows, rng = drawn(10, charts=charts)
    y = 1.0 * (truth.x[:, 2] > 0.3)
    separated = replace(truth, y=y, flag=cohorts.flags(rng, y, 0.9, 0.9))
    with pytest.warns(SeparationWarning):
        assert "Separation" in str(separated.model(rows).fit().summary())


def test_a_level_without_a_case_in_a_full_review_is_no_discovery():
    truth, _, _ = drawn(11, 0.002)
    with pytest.warns(SeparationWarning):
        results = replace(truth, y=truth.y * (1 - truth.x[:, 1])).model(slice(None)).fit()
    assert results.pvalues[1] == 1 and results.pvalues[2] < 1e-6


def test_solvers_say_when_they_stop_early(monkeypatch):
    truth, rows, rng = drawn(12)
    x = rng.standard_normal((2, 50))
    y = 1.0 * (rng.random(50) < expit(x[0]))
    assert newton.newton(BINOMIAL, x, y, 0).converged and truth.model(rows).fit().converged
    monkeypatch.setattr(quasi_newton, "REFRESH", 1)
    monkeypatch.setattr(quasi_newton, "MAX_ROUNDS", 1)
    with pytest.warns(ConvergenceWarning):
        results = truth.model(rows).fit()
    assert not results.converged and "did not converge" in str(results.summary())
    monkeypatch.setattr(newton, "MAX_ITERATIONS", 1)
    assert not newton.newton(BINOMIAL, x, y, 0).converged


def test_an_added_covariate_has_longer_far_tails_when_cases_are_few():
    """The flag is useless, and x1 has an effect that only the charts can find."""
    truth, rows, rng = drawn(13, effect=1.2, intercept=-3, charts=250)
    model = truth.model(rows, rng.integers(0, 2, 4000))
    results = model.fit()
    assert model._fit.nuisance.imputation.chosen[1] == 1
    ratio = np.ptp(results.conf_int(0.001), axis=1) / np.ptp(results.conf_int(0.05), axis=1)
    normal = stats.norm.isf(0.0005) / stats.norm.isf(0.025)
    assert ratio[1] > 1.1 * normal and np.median(ratio) == pytest.approx(normal, rel=0.03)
