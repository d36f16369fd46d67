"""Sums that spare a pass over the cohort, against that pass."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from statsmodels_surrogate import SurrogateLogit
from statsmodels_surrogate._equations.families import FAMILIES
from statsmodels_surrogate._equations.regression import Regression
from statsmodels_surrogate._estimation import review_candidates, selection
from statsmodels_surrogate._estimation.review_regression import ReviewRegression


@pytest.fixture(params=["with a constant", "without"])
def study(request):
    rng = np.random.default_rng(0)
    x = rng.normal(2, 3, (1500, 4))
    if request.param == "with a constant":
        x[:, 2] = 5
    flag = 1.0 * (x[:, 0] + rng.standard_normal(1500) > 4)
    y = np.where(rng.random(1500) < 0.1 + 0.3 * flag, rng.integers(2, size=1500), np.nan)
    return SurrogateLogit(y, x, flag)._study


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_the_null_model_needs_only_totals(study, family):
    regression, y = Regression(study.exog, family), study.surrogates.scores[0]
    start = regression._null_model(y)[0]
    z = study.exog.columns(np.arange(4))
    loss, mean = family.loss_and_mean(start @ z, y)
    for sums in None, study.surrogate_sums[0]:
        ours, gradient = regression._at_null(y, start, sums)
        assert_allclose(ours, loss.sum())
        assert_allclose(gradient, z @ (mean - y), atol=1e-8)


def test_a_review_by_the_flag_needs_only_the_flags_sums(study):
    flags = selection._surrogate_terms(study)
    regression = ReviewRegression.constant(study.reviewed).with_terms(flags)
    weights = np.array([regression.prob, regression.prob * flags[0].values])
    ours = review_candidates._expected_sums(study.exog, regression, flags)
    assert_allclose(ours, weights @ study.exog.columns(np.arange(4)).T, atol=1e-8)
