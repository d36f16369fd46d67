"""surrogate_accuracy, against Bayes' rule and scikit-learn."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score
from statsmodels.stats.weightstats import DescrStatsW

from statsmodels_surrogate import SurrogateGLM, SurrogateLogit
from statsmodels_surrogate._analyses.accuracy import measure

from . import cohorts


def bayes(y, flag):
    share, (ppv, missed) = flag.mean(), (np.nanmean(y[flag == s]) for s in (1, 0))
    prevalence = share * ppv + (1 - share) * missed
    specificity = (1 - share) * (1 - missed) / (1 - prevalence)
    return [share * ppv / prevalence, specificity, ppv, 1 - missed, prevalence]


@given(st.integers(0, 10**6), st.floats(0.001, 0.5), st.booleans())
def test_verification_bias_is_corrected_within_bounds(seed, alpha, perfect):
    rng = np.random.default_rng(seed)
    truth = cohorts.exposure(rng, 0.3, rows=2000, intercept=-1.5)
    flag, y = truth.y if perfect else truth.flag, truth.seen(truth.by_flag(rng, 200))
    fit = SurrogateLogit(y, truth.x, flag, sampling=flag).fit()
    frame = fit.surrogate_accuracy(alpha=alpha).summary_frame()
    assert_allclose(frame["estimate"], bayes(y, flag))
    ordered = np.column_stack(
        [np.zeros(5), frame[["ci_lower", "estimate", "ci_upper"]], np.ones(5)]
    )
    assert np.all(np.diff(ordered) >= 0)
    assert np.all(frame["ci_lower"] < frame["ci_upper"])


def test_groups_and_the_two_by_two_table(cohort, results):
    accuracy = results.surrogate_accuracy(by="site")
    for site, rows in cohort.groupby("site"):
        expected = bayes(rows["y"].to_numpy(), rows["flag"].to_numpy())
        assert_allclose(accuracy.summary_frame().loc[site, "estimate"], expected)
        missed = ((rows["y"] == 1) & (rows["flag"] == 0)).sum()
        assert accuracy.table.loc[(site, "not flagged"), "cases"] == missed
    by_values = results.surrogate_accuracy(by=cohort["site"].sample(frac=1, random_state=0))
    assert by_values.summary_frame().equals(accuracy.summary_frame())
    assert "east, 1" in str(results.surrogate_accuracy(by=["site", "exposed"]))


def test_a_group_without_charts_gets_no_estimate(cohort, results):
    unread = np.where(cohort["y"].isna() & (cohort["x1"] > 2), "unread", "rest")
    assert results.surrogate_accuracy(by=unread).summary_frame().loc["unread"].isna().all(axis=None)


def test_a_score_gets_the_weighted_auc():
    rng = np.random.default_rng(0)
    truth = cohorts.exposure(rng, 0.3, intercept=-1)
    count = rng.poisson(1 + 2 * truth.y)
    prob = np.where(count > 1, 0.1, 0.03)
    rows = rng.random(8000) < prob
    accuracy = truth.model(rows, count, sampling_prob=prob).fit().surrogate_accuracy()
    estimate, lower, upper = accuracy.summary_frame().loc["auc"]
    expected = roc_auc_score(truth.y[rows], count[rows], sample_weight=1 / prob[rows])
    assert estimate == pytest.approx(expected)
    assert lower < roc_auc_score(truth.y, count) < upper < lower + 0.15
    assert accuracy.table is None


@pytest.mark.parametrize("misfire", [0.0, 2.0])
def test_differential_error_is_detected_only_when_present(misfire):
    rng, found = np.random.default_rng(1), []
    for _ in range(30):
        truth = cohorts.exposure(rng, 0.3, 1.0, misfire=misfire, rows=3000, intercept=-1.5)
        accuracy = truth.model(truth.by_flag(rng, 400)).fit().surrogate_accuracy()
        found.append(accuracy.differential_term if accuracy.differential_pvalue < 0.05 else None)
    assert found.count("x1" if misfire else None) >= 26


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "x1"}, "more than 100 groups"),
        ({"by": "sit"}, "'site'"),
        ({"surrogate": "f"}, "'flag'"),
    ],
)
def test_bad_requests_are_explained(results, options, message):
    with pytest.raises(ValueError, match=message):
        results.surrogate_accuracy(**options)


@pytest.mark.parametrize("surrogate", ["flag", "x4"])
def test_weights_act_as_repeated_rows(cohort, surrogate):
    cohort["w"] = np.where(cohort["x1"] > 0, 3, cohort.index % 2)
    cohort["p"], cohort["asked"] = 0.1, cohort["y"].notna()
    copies = cohort.loc[cohort.index.repeat(cohort["w"])].reset_index(drop=True)

    def estimates(data, **options):
        design = {"sampling_prob": "p", "selected": "asked"}
        fit = SurrogateLogit.from_formula("y ~ x2", data, surrogate, **design, **options).fit()
        return fit.surrogate_accuracy().summary_frame()["estimate"]

    assert_allclose(estimates(cohort, weights="w"), estimates(copies))
    assert estimates(cohort, weights="w")["prevalence"] > estimates(cohort)["prevalence"] + 0.03


def measured(rng, rows=3000):
    """An amount, a self-report that understates it, and a review of mostly high reports."""
    x = rng.standard_normal(rows)
    y = 28 + 3 * x + 4 * rng.standard_normal(rows)
    report = 2 + 0.9 * y + 2 * rng.standard_normal(rows)
    prob = np.where(report > 30, 0.15, 0.06)
    seen = np.where(rng.random(rows) < prob, y, np.nan)
    exog = np.column_stack([np.ones(rows), x])
    return SurrogateGLM(seen, exog, report, sampling_prob=prob, selected=~np.isnan(seen))


def test_agreement_matches_the_weighted_moments():
    model = measured(np.random.default_rng(0))
    study, accuracy = model._study, model.fit().surrogate_accuracy()
    s, y = study.surrogates.given[0][study.rows], study.verdicts
    weights = 1 / study.design.prob[study.rows]
    both, gap = DescrStatsW(np.c_[s, y], weights), DescrStatsW(s - y, weights)
    concordance = 2 * both.cov[0, 1] / (both.var.sum() + gap.mean**2)
    line = sm.WLS(y, sm.add_constant(s), weights).fit()
    mean = line.params @ [1, study.surrogates.given[0].mean()]
    limits = gap.mean + 1.959964 * gap.std * np.array([0, -1, 1])
    expected = [both.corrcoef[0, 1], concordance, *limits, mean]
    assert_allclose(accuracy.summary_frame()["estimate"], expected, rtol=1e-6)
    assert accuracy.table is None
    assert accuracy.differential_term is None


def test_agreement_intervals_cover():
    s_variance, gap_sd = 0.81 * 25 + 4, np.sqrt(0.01 * 25 + 4)
    truth = [22.5 / np.sqrt(25 * s_variance), 45 / (25 + s_variance + 0.64)]
    truth += [-0.8, -0.8 - 1.96 * gap_sd, -0.8 + 1.96 * gap_sd, 28]
    rng, covers = np.random.default_rng(1), []
    for _ in range(300):
        model = measured(rng)
        found = np.array(list(measure(model._study, model._review.prob, 0, 0.1).values()))
        covers.append((found[:, 1] < truth) & (truth < found[:, 2]))
    assert_allclose(np.mean(covers, axis=0), 0.9, atol=0.05)


def test_agreement_of_a_flag_a_perfect_surrogate_and_a_tiny_group(cohort):
    cohort["amount"] = cohort["x4"].where(cohort["y"].notna())
    fit = SurrogateGLM.from_formula("amount ~ x1", cohort, "x4 + flag").fit()
    perfect = fit.surrogate_accuracy().summary_frame()
    assert_allclose(perfect.iloc[:5].T, np.tile([1, 1, 0, 0, 0], (3, 1)), atol=1e-3)
    assert list(fit.surrogate_accuracy("flag").summary_frame().index) == ["correlation", "mean"]
    tiny = fit.surrogate_accuracy(by=np.where(cohort.index < 5, "tiny", "rest")).summary_frame()
    assert tiny.loc["tiny"].isna().all(axis=None)


def test_no_missed_case_is_not_printed_as_a_perfect_flag(cohort):
    cohort["y"] *= cohort["flag"]
    accuracy = SurrogateLogit.from_formula("y ~ x1", cohort, "flag").fit().surrogate_accuracy()
    assert accuracy.summary().tables[1].data[1][:2] == ["sensitivity", "none missed"]


def test_flagged_charts_give_the_ppv_alone(cohort):
    cohort["y"] = cohort["y"].where(cohort["flag"] == 1)
    fit = SurrogateLogit.from_formula("y ~ x1", cohort, "flag + x4", sensitivity=0.9).fit()
    accuracy = fit.surrogate_accuracy()
    expected = {"ppv": cohort["y"].mean(), "assumed_sensitivity": 0.9}
    assert accuracy.summary_frame()["estimate"].to_dict() == pytest.approx(expected, rel=0.02)
    assert list(accuracy.table.index) == ["flagged"]
    assert "errors depend" not in str(accuracy)
    with pytest.raises(ValueError, match="cannot show how accurate 'x4'"):
        fit.surrogate_accuracy("x4")
