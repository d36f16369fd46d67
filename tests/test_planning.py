"""plan_review, power and sample_size."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm

from statsmodels_surrogate import SurrogateLogit, datasets
from statsmodels_surrogate._analyses.allocation import draw

from . import cohorts


@pytest.fixture(scope="module")
def pilot():
    rng = np.random.default_rng(0)
    truth = cohorts.exposure(rng, 0.08, 0.5, rows=3000, intercept=-1.5)
    first = truth.random(rng, 200)
    return truth, first, truth.model(first).fit()


@given(st.integers(1, 2800), st.integers(0, 10**6), st.sampled_from([None, "x1", ["x1", "x2"]]))
def test_a_plan_has_exactly_n_new_rows(pilot, n, seed, terms):
    _, first, fit = pilot
    plan = fit.plan_review(n, terms, seed=seed)
    assert len(plan.selected.difference(first)) == len(plan.selected) == n
    assert np.all((plan.prob >= fit.model._review.prob - 1e-12) & (plan.prob <= 1))
    assert plan.selected.equals(fit.plan_review(n, terms, seed=seed).selected)


def test_the_draw_has_the_stated_inclusion_probabilities():
    rng, wave = np.random.default_rng(1), np.array([0, 0.05, 0.15, 0.3, 0.6, 0.9, 1])
    counts = np.bincount(np.concatenate([draw(wave, 3, rng) for _ in range(4000)]))
    assert_allclose(counts / 4000, wave, atol=0.025)


def test_the_promised_gain_arrives(pilot):
    truth, first, fit = pilot
    plans = [fit.plan_review(300, "x1", seed=seed) for seed in range(10)]
    promised = plans[0].summary_frame().loc["x1"]
    models = [truth.model(np.r_[first, p.selected], sampling_prob=p.prob) for p in plans]
    assert np.mean([m.fit().bse[1] for m in models]) == pytest.approx(
        promised["se_planned"], rel=0.25
    )
    assert promised["efficiency"] > 2
    assert np.mean([(1 / p.prob[np.r_[first, p.selected]]).sum() for p in plans]) == pytest.approx(
        3000, rel=0.1
    )


def test_three_waves_through_saved_files():
    study = datasets.simulate(4000, 4, 0, effects=[0.8], intercept=-2, specificity=0.95, seed=2)
    labels = pd.Index([f"p{i}" for i in range(4000)], name="patient")
    data, truth = study.data.set_axis(labels), study.outcome.set_axis(labels)
    data.loc[labels[:40], "x2"] = np.nan
    model = SurrogateLogit.from_formula("y ~ x1 + x2", data, "flag")
    plan, asked = model.plan_review(200, sensitivity=0.8, specificity=0.9, seed=0), set()
    for wave in range(3):
        assert asked.isdisjoint(plan.selected)
        asked |= set(plan.selected)
        saved = pd.read_csv(io.StringIO(plan.to_frame().to_csv()), index_col="patient")
        answered = plan.selected[20:]
        data.loc[answered, "y"] = truth[answered]
        merged = data.sample(frac=1, random_state=wave).join(saved)
        sides = {"sampling_prob": "prob", "selected": "requested"}
        fit = SurrogateLogit.from_formula("y ~ x1 + x2", merged, "flag", **sides).fit()
        plan = fit.plan_review(200, "x1", seed=wave)
    assert (fit.nobs_reviewed, len(asked)) == (540, 600)
    assert asked.isdisjoint(labels[:40])
    assert abs(fit.params["x1"] - 0.8) < 3 * fit.bse["x1"]


def test_a_review_of_flagged_rows_only_is_rescued():
    rng = np.random.default_rng(3)
    truth = cohorts.exposure(rng, 0.3, 0.5)
    first = rng.choice(np.flatnonzero(truth.flag), 200, replace=False)
    plan = truth.model(first).plan_review(300, sensitivity=0.85, specificity=0.92, seed=0)
    assert (truth.flag[plan.selected] == 0).mean() > 0.7
    fit = truth.model(np.r_[first, plan.selected], sampling_prob=plan.prob).fit()
    assert np.all(np.abs(fit.params - truth.beta) < 3.5 * fit.bse)


def test_power_at_a_full_review_is_that_of_logit():
    truth = cohorts.exposure(np.random.default_rng(4), None, 0.1, rows=5000, intercept=-1)
    fit = truth.model(slice(None)).fit()
    z = abs(fit.params[1]) / fit.bse[1]
    assert fit.power("x1", np.exp(fit.params[1]), 5000) == pytest.approx(
        norm.cdf(z - 1.96), abs=0.02
    )


def test_sample_size_inverts_power(pilot):
    fit = pilot[2]
    sizes = [fit.sample_size("x1", 2.0, planned=planned) for planned in (False, True)]
    for n, planned in zip(sizes, (False, True), strict=True):
        below, at = fit.power("x1", 2.0, [n - 1, n], planned=planned)
        assert below < 0.8 <= at
    assert sizes[1] < sizes[0] / 1.5
    assert fit.power("x1", 1.0, 500, alpha=0.01) == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.plan_review(2701), "1 to 2,700"),
        (lambda r: r.plan_review(10.5), "whole number"),
        (lambda r: r.plan_review(10, "x7"), "'x7' is not a term"),
        (lambda r: r.power("site", 2, 500), "2 coefficients"),
        (lambda r: r.power("x1", -1, 500), "odds_ratio must be"),
        (lambda r: r.power("x1", 2, 3001), "rows in the cohort"),
        (lambda r: r.sample_size("x1", 1.01), "Even a review of all 3,000 rows"),
        (lambda r: r.sample_size("x1", 2, power=80), "power must be"),
        (lambda r: r.model.plan_review(9, sensitivity=0.9, specificity=0.3), "higher specificity"),
    ],
)
def test_bad_requests_are_explained(results, call, message):
    with pytest.raises(ValueError, match=message):
        call(results)


def test_repeated_labels_cannot_key_a_plan(cohort):
    fit = SurrogateLogit.from_formula("y ~ x1", cohort.set_axis(cohort.index // 2), "flag").fit()
    with pytest.raises(ValueError, match="reset_index"):
        fit.plan_review(10)


def test_a_plans_own_column_cannot_slip_in_through_the_dot(cohort, results):
    plan = results.plan_review(100, seed=0)
    cohort.loc[plan.selected, "y"] = cohort["flag"]
    merged = cohort.join(plan.to_frame())
    with pytest.raises(ValueError, match="'selected.*describes the review"):
        SurrogateLogit.from_formula(
            "y ~ .", merged, "flag", sampling_prob="prob", selected="requested"
        )
