"""decorrelated_score_test, against the four steps written out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit
from statsmodels.stats.multitest import multipletests

from statsmodels_surrogate._estimation.clusters import small_sample_factor
from statsmodels_surrogate._matrix.design_matrix import DesignMatrix

from . import cohorts, literal

ACCURACY = {"sensitivity": 0.8, "specificity": 0.75}


def fitted(seed, equal, **options):
    rng = np.random.default_rng(seed)
    truth = cohorts.talk(rng, nobs=1500, covariates=8, effects=[1, -0.8, 0.5], differential=0.5)
    prob = np.full(1500, 0.15) if equal else np.where(truth.flag, 0.25, 0.08)
    rows = rng.random(1500) < prob
    model = truth.model(rows, selected=rows, sampling_prob=prob, **options)
    return truth, prob, model.fit()


def residual(z, s):
    return s - expit(z @ literal.logistic(z, s, ridge=1))


@pytest.mark.parametrize("equal", [True, False])
@pytest.mark.parametrize(
    "choice", ["none", "linear", "residual", "corrected", "imputation", "g", "array", "callable"]
)
def test_each_h_matches_the_literal_steps(choice, equal):
    truth, prob, fit = fitted(1, equal)
    s, m = truth.flag, fit.model._fit.nuisance.imputation.mean
    own = np.column_stack([s * truth.x[:, 6], s])
    options = {
        "corrected": {"augmentation": choice, **ACCURACY},
        "g": {"g": ["x1", "x6"]},
        "array": {"augmentation": own},
        "callable": {"augmentation": lambda flag, x: np.column_stack([flag * x[:, 6], flag])},
    }.get(choice, {"augmentation": choice})
    ours = fit.decorrelated_score_test(**options).statistic
    for j in 1, 2, 6, 8:  # two that the lasso keeps, two that it is likely to zero

        def h(z, r, mu, j=j):
            return {
                "none": [0 * r],
                "linear": [s, z[:, j]],
                "residual": [residual(z, s) * r],
                "corrected": [residual(z, (s - 0.25) / 0.55) * r],
                "imputation": [(m - mu) * r],
                "g": [residual(z, s) * z[:, 1], residual(z, s) * z[:, 6]],
            }.get(choice, own.T)

        expected = literal.score_test(fit.model.endog, truth.x, prob, j, h)
        assert ours.iloc[j] == pytest.approx(expected, abs=2e-3)


@given(st.integers(0, 10**6), st.floats(0, 0.2), st.integers(1, 8), st.booleans())
def test_any_penalty_and_clusters_match_the_literal_steps(seed, penalty, j, clustered):
    groups = np.arange(1500) // 3 if clustered else None
    truth, prob, fit = fitted(seed, False, groups=groups)
    ours = fit.decorrelated_score_test(j, penalty=penalty).statistic.iloc[0]

    def h(z, r, mu):
        return [residual(z, truth.flag) * r]

    expected = literal.score_test(fit.model.endog, truth.x, prob, j, h, penalty, groups)
    assert ours * small_sample_factor(fit.model._study) ** 0.5 == pytest.approx(expected, abs=3e-3)


def test_the_intercept_is_tested_on_the_users_scale():
    rng, z = np.random.default_rng(2), []
    for _ in range(60):
        truth = cohorts.exposure(rng, 0.5, 1.0, rows=1500, others=2, intercept=0)
        z.append(truth.model(truth.random(rng, 300)).fit().decorrelated_score_test(0).statistic)
    assert abs(np.mean(z)) < 0.4
    assert 0.7 < np.std(z) < 1.3


def test_redundant_and_constant_columns_are_harmless():
    truth, _, fit = fitted(3, True)
    h = truth.flag * truth.x[:, 6]
    padded = np.column_stack([1e9 * h, np.full(1500, 0.1), h + 5, 0 * h])
    tests = [fit.decorrelated_score_test(augmentation=a).statistic for a in (h, padded)]
    assert_allclose(*tests, atol=1e-6)


def test_the_gram_matrices_do_not_grow_with_the_coefficients(monkeypatch):
    fit, calls, gram = fitted(4, True)[2], [], DesignMatrix._gram
    monkeypatch.setattr(DesignMatrix, "_gram", lambda *args: calls.append(1) or gram(*args))
    fit.decorrelated_score_test(penalty=0.001)
    assert len(calls) == 1


def test_the_result_explains_itself(results):
    test = results.decorrelated_score_test(["site", "x1", "Intercept"], "corrected", **ACCURACY)
    frame = test.summary_frame(adjust="holm")
    assert list(frame.index) == ["site[T.north]", "site[T.west]", "x1", "Intercept"]
    assert_allclose(frame["z"], frame["score"] / frame["variance_after"] ** 0.5)
    assert_allclose(frame["variance_saved"], 1 - frame["variance_after"] / frame["variance_before"])
    holm = multipletests(test.pvalues[:3], method="holm")[1]
    assert_allclose(frame["pvalue_adjusted"], [*holm, np.nan])
    text = str(test.summary(adjust="holm"))
    assert all(part in text for part in ("Null hypothesis", "corrected", "No Estimates", "Holm"))
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"augmentation": "corrected"}, "sensitivity must be"),
        ({"augmentation": "corrected", "sensitivity": 85, "specificity": 0.9}, "at most 1"),
        ({"augmentation": "corrected", "sensitivity": 0.4, "specificity": 0.5}, "must exceed 1"),
        ({"sensitivity": 0.8}, "only to augmentation='corrected'"),
        ({"augmentation": "residuals"}, "must be one of"),
        ({"augmentation": "none", "g": "x1"}, "g applies only"),
        ({"augmentation": np.ones(7)}, "7 rows"),
        ({"augmentation": np.full(3000, np.nan)}, "missing or infinite"),
        ({"penalty": -1}, "penalty must be"),
        ({"terms": "x9"}, "'x9' is not a term"),
    ],
)
def test_bad_requests_are_explained(results, options, message):
    with pytest.raises(ValueError, match=message):
        results.decorrelated_score_test(**options)
