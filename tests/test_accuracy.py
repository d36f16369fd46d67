"""surrogate_accuracy, against Bayes' rule and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from statsmodels_surrogate import SurrogateLogit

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
