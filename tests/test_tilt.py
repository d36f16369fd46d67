"""Contrasts that rest on a few charts: against a literal version, closed forms and invariances."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from statsmodels.stats.proportion import proportion_confint

from statsmodels_surrogate import SurrogateGLM, SurrogateLogit, pool
from statsmodels_surrogate._estimation import subsample
from statsmodels_surrogate._inference.curves import LEVELS, Curves
from statsmodels_surrogate._inference.evaluation import evaluate
from statsmodels_surrogate.exceptions import ApproximationWarning

from . import cohorts, literal

seeds = st.integers(0, 2**32 - 1)


def rare(seed, share=0.05, effect=1.0, rows=4000, charts=400):
    rng = np.random.default_rng(seed)
    truth = cohorts.exposure(rng, share, effect, misfire=2, rows=rows, others=3, intercept=-1.5)
    return truth, truth.random(rng, charts)


def sites(seed, rows=5000, share=0.03):
    """Three sites, of which the rare one raises the risk and the false flags."""
    rng = np.random.default_rng(seed)
    site = rng.choice(["a", "b", "rare"], rows, p=[0.5, 0.5 - share, share])
    age = rng.normal(50, 10, rows)
    y = 1.0 * (rng.random(rows) < expit(-1 + (age - 50) / 20 + 0.7 * (site == "rare")))
    flag = cohorts.flags(rng, y, 0.85, 0.92, 2 * (site == "rare"))
    seen = np.where(rng.permutation(rows) < 400, y, np.nan)
    return pd.DataFrame({"y": seen, "flag": flag, "site": site, "age": age})


def fit(formula, data, **options):
    return SurrogateLogit.from_formula(formula, data, "flag", **options).fit()


@settings(max_examples=12)
@given(seeds, st.booleans())
def test_the_tilt_matches_the_literal_version(seed, by_flag):
    truth, _ = rare(seed)
    prob = np.where(truth.flag == 1, 0.25, 0.08) if by_flag else np.full(4000, 0.1)
    rows = np.random.default_rng(seed + 1).random(4000) < prob
    model = truth.model(rows, sampling_prob=prob)
    assume(2 <= truth.y[rows] @ truth.x[rows, 1] <= truth.x[rows, 1].sum() - 2)
    ours, inner = model.fit(), model._fit
    assume(ours._curves.thinness[1] == 1)
    weight = evaluate(inner).sandwich_weight[1]
    noise = inner.covariance.variances().imputation[1]
    nuisance = inner.nuisance
    expected = literal.tilt(
        model.endog, truth.x, nuisance.prob, nuisance.imputation.mean, 1, weight, noise
    )
    found = ours.params[1], *ours.conf_int()[1]
    assert_allclose(found, expected, atol=0.02 * (expected[2] - expected[1]))


def test_a_few_cases_give_about_wilsons_interval():
    """With a useless flag and no covariate, the charts are a binomial sample."""
    y = np.full(50_000, np.nan)
    y[:120] = np.arange(120) < 6
    results = SurrogateLogit(y, np.ones(50_000), np.arange(50_000) % 2, sampling=np.ones(50_000))
    lower, upper = results.fit().conf_int()[0]
    wilson = logit(proportion_confint(6, 120, method="wilson"))
    assert upper == pytest.approx(wilson[1], abs=0.04)
    assert wilson[0] - 0.2 < lower < wilson[0] - 0.05  # the likelihood ratio's side


def test_symmetric_contrasts_keep_walds_limits():
    truth, rows = rare(0, share=0.5, effect=0)
    results = truth.model(rows).fit()
    lower, upper = results.conf_int()[[1, 4]].T
    assert_allclose((lower + upper) / 2, results.params[[1, 4]])
    assert_allclose(results.tvalues[[1, 4]], (results.params / results.bse)[[1, 4]])


def test_a_rare_exposure_that_drives_false_flags_is_not_biased():
    errors = []
    for seed in range(80):
        truth, rows = rare(seed, effect=0, rows=3000, charts=300)
        errors.append(truth.judge(truth.model(rows).fit())["error"])
    assert abs(np.mean(errors)) < 0.2


@pytest.mark.parametrize("seed", range(8))
def test_the_coding_does_not_matter(seed):
    data = sites(seed)
    usual = fit("y ~ site + age", data)
    for term, contrast in [
        ("C(site, Treatment('rare'))", [0, -1, 0, 0]),
        ("C(site, Sum)", [0, -2, -1, 0]),
    ]:
        other = fit(f"y ~ {term} + I(age - 50)", data)
        test = other.t_test(contrast)
        assert test.effect.item() == pytest.approx(usual.params["site[T.rare]"], abs=0.2)
        assert test.tvalue.item() == pytest.approx(usual.tvalues["site[T.rare]"], abs=0.25)
        joint = [np.sqrt(r.wald_test_terms().table["statistic"].iloc[1]) for r in (usual, other)]
        assert joint[0] == pytest.approx(joint[1], abs=0.25)


@settings(max_examples=8)
@given(seeds, st.sampled_from([4000, 12_000]))
def test_reversing_the_outcome_mirrors_every_curve(seed, rows):
    data = sites(seed, rows)
    one, other = (fit("y ~ site + age", d) for d in (data, data.assign(y=1 - data["y"])))
    assert_allclose(one.conf_int(0.01), -other.conf_int(0.01).to_numpy()[:, ::-1], atol=0.02)


def test_predictions_survive_a_skewed_covariate_far_from_zero():
    """The intercept and the slope are then corrected separately, by amounts that must cancel."""
    for seed in range(5):
        data = sites(seed).assign(year=2020 - np.random.default_rng(seed).exponential(3, 5000))
        far, near = (fit(f"y ~ {term}", data) for term in ("year", "I(year - 2017)"))
        assert far._curves.thinness.min() > 0.3
        assert_allclose(far.predict(which="linear"), near.predict(which="linear"), atol=0.1)


@pytest.mark.parametrize("share", [0.05, 0.002])
def test_a_subsample_gives_what_the_whole_cohort_does(share, monkeypatch):
    """The rare level is the reference, so no column points to its rows."""
    data = sites(1, 40_000, share)
    asked = np.where(data["site"] == "rare", 20 / (40_000 * share), 0.01)
    rng = np.random.default_rng(2)
    truth = np.where(rng.random(40_000) < 0.8, data["flag"], 0)
    data["y"] = np.where(rng.random(40_000) < asked, truth, np.nan)
    formula = "y ~ C(site, Treatment('rare')) + age"
    quick = fit(formula, data, sampling_prob=asked)
    monkeypatch.setattr(subsample, "FEWEST_ROWS", 10**6)
    whole = fit(formula, data, sampling_prob=asked)
    assert not quick.params.equals(whole.params)
    gaps = (quick.conf_int() - whole.conf_int()).abs().max(axis=1)
    assert (gaps < 0.15 * whole.bse).all()


def with_exposed_charts(verdicts):
    truth, rows = rare(3, share=0.02)
    y, exposed = truth.seen(rows), np.flatnonzero(truth.x[:, 1])
    y[exposed] = np.nan
    y[exposed[: len(verdicts)]] = verdicts
    return y, truth.x, truth.flag


@pytest.mark.parametrize(("verdict", "side"), [(0, 0), (1, 1)])
def test_charts_that_all_agree_leave_one_end_open(verdict, side):
    results = SurrogateLogit(*with_exposed_charts([verdict] * 8)).fit()
    limits = results.conf_int()[1]
    assert np.isinf(limits[side]) and np.isfinite([limits[1 - side], results.params[1]]).all()
    assert results.bse[1] >= abs(limits[1 - side] - results.params[1]) / 1.9601
    assert "inf" in str(results.summary()) and "set none: x1" in " ".join(results.summary().notes)
    mixed = SurrogateLogit(*with_exposed_charts([verdict] * 7 + [1 - verdict])).fit()
    assert np.isfinite(mixed.conf_int()).all()


def test_a_difference_in_risks_is_never_open():
    results = SurrogateGLM(*with_exposed_charts([0] * 8), family="gaussian").fit()
    assert np.all(np.abs(results.conf_int()[1]) < 1)


@pytest.mark.parametrize("family", ["binomial", "poisson", "gaussian"])
def test_a_code_without_a_chart_is_not_estimable_and_never_a_discovery(family):
    y, x, flag = with_exposed_charts([])
    flag = np.maximum(flag, x[:, 1])
    results = SurrogateGLM(y, x, flag, family=family, sampling=np.ones(4000)).fit()
    row = results.summary_frame(alpha=0.5, adjust="fdr_bh").loc["x1"]
    assert list(row[["ci_lower", "ci_upper", "pvalue"]]) == [-np.inf, np.inf, 1]
    assert row["pvalue_adjusted"] == 1 and abs(row["coef"]) <= row["std_err"] < 8
    assert "not estimable" in str(results.summary(exponentiate=True))
    shifted = SurrogateGLM(y, x + 1e-3 * np.eye(5)[4], flag, family=family, sampling=np.ones(4000))
    assert "Not estimable" in str(pool([results, shifted.fit()]).summary())
    assert results.wald_test(np.eye(5)[[1, 4]]).pvalue > 0.01
    assert results.wald_test(np.eye(5)[[1, 2]]).pvalue < 0.01


def test_one_extreme_row_cannot_pin_a_slope_at_zero():
    truth, rows = rare(4, share=0.3)
    x = truth.x.copy()
    x[np.setdiff1d(np.flatnonzero(truth.flag == 0), rows)[0], 2] = 400
    lower, upper = SurrogateLogit(truth.seen(rows), x, truth.flag).fit().conf_int()[2]
    assert lower < truth.beta[2] < upper


def test_a_cluster_of_copies_counts_as_one_chart():
    truth, rows = rare(5, rows=2000, charts=300)
    copies = np.repeat(np.arange(2000), 4)
    data = truth.seen(rows)[copies], truth.x[copies], truth.flag[copies]
    clustered = SurrogateLogit(*data, groups=copies).fit().conf_int()[1]
    assert_allclose(clustered, truth.model(rows).fit().conf_int()[1], atol=0.15)


def test_the_curves_of_coefficients_outlive_the_rows():
    results = fit("y ~ site + age", sites(6, share=0.012))
    assert list(results._inference.thin) == [False, False, True, False]
    own = results.t_test("site[T.rare] - site[T.b]").conf_int()
    assert_allclose(pickle.loads(pickle.dumps(results)).t_test([0, -1, 1, 0]).conf_int(), own)
    before = results.conf_int(0.003), results.t_test("-2 * site[T.rare] = 1").pvalue
    results.remove_data()
    bare = pickle.loads(pickle.dumps(results))
    assert bare.conf_int(0.003).equals(before[0])
    assert bare.t_test("-2 * site[T.rare] = 1").pvalue == before[1]
    bare.t_test("site[T.b] - age")
    with pytest.warns(ApproximationWarning, match="remove_data"):
        bare.t_test("site[T.rare] - site[T.b]")


@given(seeds, st.integers(2, len(LEVELS)), st.floats(-3, 3))
def test_an_interval_at_its_own_pvalue_touches_the_null(seed, closed, null):
    rng = np.random.default_rng(seed)
    below, above = np.cumsum(rng.exponential(0.4, (2, 1, len(LEVELS))) * (LEVELS > 0), axis=2)
    below[:, closed:] = np.inf
    one = np.ones(1)
    curves = Curves(estimate=one, below=below, above=above, one_step=one, se=one, thinness=one)
    assume(1e-12 < (pvalue := curves.pvalues(null).item()) < 1)
    assert np.abs(curves.limits(pvalue) - null).min() < 1e-6
    assert_allclose(curves.times(-2 * one).z(-2 * null), -curves.z(null))


def test_a_skewed_amount_is_not_a_group():
    """None of the costliest charts is a case, but the cheaper ones still bound the slope."""
    truth, rows = rare(7, share=None, effect=0)
    x = truth.x.copy()
    x[:, 1] = np.exp(x[:, 1])
    y = truth.seen(rows)
    y[rows[x[rows, 1] > 3]] = 0
    assert np.isfinite(SurrogateLogit(y, x, truth.flag).fit().conf_int()).all()
