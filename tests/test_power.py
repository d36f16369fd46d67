"""power, sample_size and plot_power, from a fit and from a guess, for every model."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.stats import norm

from statsmodels_surrogate import SurrogateGLM, SurrogateLogit, SurrogatePHReg
from statsmodels_surrogate._analyses import power

from . import cohorts

Z = norm.ppf(0.975)
GUESS = {"sensitivity": 0.85, "specificity": 0.92}
POISSON = sm.families.Poisson()


@pytest.fixture(scope="module")
def pilot():
    rng = np.random.default_rng(0)
    truth = cohorts.exposure(rng, 0.08, 0.5, rows=3000, intercept=-1.5)
    return truth.model(truth.random(rng, 200)).fit()


@pytest.fixture(scope="module")
def arms():
    """Two unreviewed arms of 5,000, each with exactly 20% flagged."""
    rows = np.arange(10_000)
    return pd.DataFrame({"y": np.nan, "x": rows % 2, "flag": rows // 2 % 5 == 0})


def test_power_at_a_full_review_is_that_of_logit():
    truth = cohorts.exposure(np.random.default_rng(4), None, 0.1, rows=5000, intercept=-1)
    logit = sm.Logit(truth.y, truth.x).fit(disp=0)
    forecast = truth.model(slice(200)).fit().power("x1", odds_ratio=1.1, n=5000)
    assert forecast == pytest.approx(norm.cdf(np.log(1.1) / logit.bse[1] - Z), abs=0.05)


@pytest.mark.parametrize(
    ("family", "slope"),
    [(sm.families.Binomial(), 0.15 * 0.85), (POISSON, 0.15), (sm.families.Gaussian(), 1)],
)
def test_a_width_follows_the_two_phase_formula_with_a_fitted_imputation(arms, family, slope):
    """A PPV of 0.6 and a sensitivity of 0.8 mean a risk of 0.15, and of 0.0375 if unflagged."""
    n, within = 200, 0.2 * 0.6 * 0.4 + 0.8 * 0.0375 * 0.9625
    inflation = 1 + 3 / (n * within)
    variance = 4 * (0.15 * 0.85 / 10_000 + inflation * within * (1 / n - 1 / 10_000)) / slope**2
    model = SurrogateGLM.from_formula("y ~ x", arms, "flag", family=family)
    needed = model.sample_size("x", width=2 * Z * variance**0.5, sensitivity=0.8, ppv=0.6)
    assert needed == pytest.approx(n, abs=1)


def test_a_useless_surrogate_needs_the_charts_of_a_t_test(arms):
    model = SurrogateGLM.from_formula("y ~ x", arms, "flag")
    each = sm.stats.NormalIndPower().solve_power(0.25, power=0.8, alpha=0.05)
    needed = model.sample_size("x", mean_difference=1, correlation=0, sd=4)
    assert needed == pytest.approx(2 * each, abs=5)
    better = model.sample_size("x", mean_difference=1, correlation=0.6, sd=4)
    assert better / needed == pytest.approx(1 - 0.6**2, abs=0.02)


def _study(kind, rng, rows=6000):
    """A cohort with a true effect of 0.2, its model's options, and the guess that is right."""
    x = 1.0 * (rng.random(rows) < 0.4)
    z, options = rng.standard_normal((2, rows))[0], {}
    if kind == "clusters":
        options["groups"] = np.arange(rows) // 4
        x, z = x[options["groups"]], z[options["groups"]]
    if kind == "weights":
        options["weights"] = rng.lognormal(0, 0.6, rows)
    if kind == "count":
        options |= {"family": POISSON, "exposure": rng.uniform(0.5, 2, rows)}
        y = rng.poisson(options["exposure"] * np.exp(0.2 * x + 0.2 * z))
        surrogate = rng.binomial(y, 0.8) + rng.poisson(0.5, rows)
    elif kind == "amount":
        y = 0.2 * x + 0.3 * z + rng.standard_normal(rows)
        surrogate = y + rng.normal(0, 0.7, rows)
    else:
        options["family"] = POISSON
        chance = rng.random(rows)[options.get("groups", slice(None))]
        y = 1.0 * (chance < np.exp(-1.6 + 0.2 * x + 0.2 * z))
        surrogate = cohorts.flags(rng, y, **GUESS)
    guess = GUESS
    if kind in ("count", "amount"):
        guess = {"correlation": np.corrcoef(y, surrogate)[0, 1], "sd": y.std(), "mean": y.mean()}
    if kind == "flagged only":
        options["sensitivity"], guess = 0.85, {"ppv": y[surrogate == 1].mean()}
    exog = np.column_stack([np.ones(rows), x, z])

    def model(read, **more):
        seen = np.where(np.isin(np.arange(rows), read), y, np.nan)
        return SurrogateGLM(seen, exog, surrogate, **options, **more)

    return model, guess, np.flatnonzero(surrogate == 1 if kind == "flagged only" else x < 2)


KINDS = ["risk ratio", "weights", "clusters", "count", "amount", "flagged only"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("planned", [False, True])
def test_the_charts_asked_for_give_the_width(kind, planned):
    rng = np.random.default_rng(5)
    model, guess, eligible = _study(kind, rng)
    width = 0.2 if kind in ("count", "amount") else 0.4
    n = model([]).sample_size("x1", width=width, planned=planned, **guess)
    fits = []
    for _ in range(4):
        if planned:
            plan = model([]).plan_review(n, "x1", seed=rng, **guess)
            assert set(plan.selected) <= set(eligible)
            fits.append(model(plan.selected, sampling_prob=plan.prob.to_numpy()).fit())
        else:
            fits.append(model(rng.choice(eligible, n, replace=False)).fit())
    assert np.mean([np.ptp(fit.conf_int()[1]) for fit in fits]) == pytest.approx(width, rel=0.12)
    again = [fit.sample_size("x1", width=width, planned=planned) for fit in fits]
    assert np.mean(again) == pytest.approx(n, rel=0.3)


@pytest.mark.parametrize(("rate", "stratified"), [(0.15, False), (0.15, True), (0.8, False)])
def test_the_charts_asked_for_give_the_power_of_coxs_model(rate, stratified):
    rng, rows, ratio = np.random.default_rng(6), 5000, 1.25 if rate > 0.5 else 1.6
    site = rng.integers(4, size=rows)
    x = 1.0 * (rng.random(rows) < 0.1 + 0.25 * site)
    time = rng.exponential(1 / (rate * ratio**x)).clip(max=1)
    event = time < 1
    flag = cohorts.flags(rng, event, **GUESS)
    coded = np.where(flag == 0, 1, np.where(event, time, rng.random(rows)))

    def model(read):
        unread = np.where(np.isin(np.arange(rows), read), 0, np.nan)
        options = {"surrogate_time": coded, "strata": site if stratified else None}
        return SurrogatePHReg(time + unread, x[:, None], flag, status=event + unread, **options)

    n = model([]).sample_size("x1", hazard_ratio=ratio, **GUESS)
    fits = [model(rng.choice(rows, n, replace=False)).fit() for _ in range(6)]
    needed = np.log(ratio) / (Z + norm.ppf(0.8))
    assert np.mean([fit.bse[0] for fit in fits]) == pytest.approx(needed, rel=0.12)
    assert np.mean([fit.power("x1", ratio, n) for fit in fits]) == pytest.approx(0.8, abs=0.07)


def test_a_rare_exposure_gets_the_charts_that_its_tilted_interval_needs():
    rng = np.random.default_rng(7)
    truth = cohorts.exposure(rng, 0.04, 0.5, rows=4000, others=2, intercept=-2)
    n = truth.model([]).sample_size("x1", width=2.5, **GUESS)
    widths = [np.ptp(truth.model(truth.random(rng, n)).fit().conf_int()[1]) for _ in range(60)]
    assert np.median(widths) == pytest.approx(2.5, rel=0.1)


@given(st.floats(0.6, 0.9), st.booleans())
def test_sample_size_inverts_power(pilot, wanted, planned):
    n = pilot.sample_size("x1", 2.0, wanted, planned=planned)
    below, at = pilot.power("x1", 2.0, [n - 1, n], planned=planned)
    assert below < wanted <= at


def test_a_plan_saves_charts_and_no_effect_has_the_tests_level(pilot):
    assert pilot.sample_size("x1", 2.0, planned=True) < pilot.sample_size("x1", 2.0) / 1.5
    assert pilot.power("x1", 1.0, 500, alpha=0.01) == pytest.approx(0.01)


def test_a_power_and_a_width_are_both_met(pilot):
    for width in 0.7, 2.0:
        each = pilot.sample_size("x1", 2.0), pilot.sample_size("x1", 2.0, width=width)
        assert pilot.sample_size("x1", 2.0, 0.8, width=width) == max(each)


def test_pooling_rows_into_strata_changes_little(pilot, monkeypatch):
    pooled = pilot.power("x1", 1.8, [250, 600, 2000], planned=True)
    monkeypatch.setattr(power, "STRATUM_WIDTH", 2e-3)
    assert pooled == pytest.approx(pilot.power("x1", 1.8, [250, 600, 2000], planned=True), abs=1e-3)


def test_requests_without_a_verdict_cost_charts(cohort, results):
    asked = cohort["y"].notna() | (cohort.index % 9 == 0)
    lossy = SurrogateLogit.from_formula(results.model.formula, cohort, "flag", selected=asked).fit()
    ratio = results.sample_size("x1", 1.4) / lossy.sample_size("x1", 1.4)
    assert ratio == pytest.approx(300 / asked.sum(), rel=0.1)


def test_a_plot_before_any_review_names_its_effect(arms):
    model = SurrogateGLM.from_formula("y ~ x", arms, "flag", family=POISSON)
    ax = Figure().subplots()
    model.plot_power("x", risk_ratio=1.5, ax=ax, **GUESS)
    sizes, powers = ax.lines[0].get_data()
    assert ax.get_title() == "x: risk ratio 1.5"
    assert powers == pytest.approx(model.power("x", 1.5, sizes, **GUESS))
    assert powers[-2] < 0.9 <= powers[-1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.power("site", 2, 500), "2 coefficients"),
        (lambda r: r.power("x1", -1, 500), "odds_ratio must be"),
        (lambda r: r.power("x1", 2, 3001), "rows in the cohort"),
        (lambda r: r.power("x1", 2), "n must be"),
        (lambda r: r.power("x1", n=500), "Give odds_ratio="),
        (lambda r: r.power("x1", risk_ratio=2, n=500), "odds_ratio=, not risk_ratio="),
        (lambda r: r.power("x1", 500, odds_ratio=2), "given twice"),
        (lambda r: r.sample_size("x1", 1.01), "Even a review of all 3,000 rows"),
        (lambda r: r.sample_size("x1", width=0.01), "wide on the log scale"),
        (lambda r: r.sample_size("x1", 2, power=80), "power must be"),
        (lambda r: r.model.power("x1", 2, 500), "specificity= or ppv="),
        (lambda r: r.model.power("x1", 2, 500, ppv=0.7, **GUESS), "specificity= or ppv="),
        (lambda r: r.model.power("x1", 2, 500, sensitivity=0.8, ppv=70), "ppv must be"),
        (lambda r: r.model.power("x1", 2, 500, sensitivity=0.2, ppv=0.7), "higher sensitivity"),
        (lambda r: r.model.power("x1", 2, 500, correlation=0.8, sd=1), "outcome is binary"),
    ],
)
def test_bad_requests_are_explained(results, call, message):
    with pytest.raises(ValueError, match=message):
        call(results)


def test_an_amount_needs_its_own_guess(cohort):
    model = SurrogateGLM.from_formula("np.exp(x3) ~ x1", cohort, "x4", family=POISSON)
    with pytest.raises(ValueError, match="correlation="):
        model.plan_review(10, **GUESS)
    with pytest.raises(ValueError, match="mean= and sd="):
        model.plan_review(10, correlation=0.5, sd=1)
