"""The test that a surrogate errs differently for some patients than for others."""

import numpy as np
from scipy.special import ndtr

from .._estimation.clusters import design_effect
from .._study.study import Study, pick
from .._typing import Array

NO_VARIATION = 1e-9  # of a standardised covariate among the charts, apart from rounding


def error_test(study: Study, prob: Array, column: int) -> tuple[float, str | None]:
    """Test that, given a binary outcome, no covariate predicts the surrogate.

    Returns Simes' combination of the score tests among cases and among non-cases, and the covariate
    with the strongest one. There is no test for another outcome, where a curved relation to the
    surrogate would pass for an effect of every covariate that predicts the outcome.
    """
    if not study.is_binary:
        return np.nan, None
    surrogates = study.surrogates
    values = surrogates.given[column][study.rows]
    name = surrogates.given_names[column]
    if name in surrogates.names:
        scores = surrogates.scores[surrogates.names.index(name)][study.rows]
        values = np.where(np.isnan(values), np.nan, scores)
    pvalues = np.array([_score_tests(study, values, prob, outcome) for outcome in (0, 1)])
    ranked = np.sort(pvalues[~np.isnan(pvalues)])
    if not len(ranked):
        return np.nan, None
    simes = (ranked * len(ranked) / np.arange(1, len(ranked) + 1)).min()
    return float(simes), study.names[np.nanargmin(pvalues) % study.exog.p]


def _score_tests(study: Study, values: Array, prob: Array, outcome: int) -> Array:
    """Each covariate's p-value for sum (S - mean S) z / pi, over the charts with this outcome."""
    charts = study.charts
    pvalues = np.full(charts.p, np.nan)
    inside = (study.verdicts == outcome) & ~np.isnan(values)
    if inside.sum() < 2 or np.ptp(values[inside]) == 0:
        return pvalues
    weights = inside / prob[study.rows]
    shares = weights / weights.sum()
    known = np.where(inside, values, 0)
    residual = weights * (known - shares @ known)
    # Each chart's variance, in two ways: the sandwich collapses for a rare code, and the model
    # ignores unequal variances. Both have the same total.
    total = residual @ residual
    variances = np.array([residual**2, shares * total])
    mean, score = charts.column_sums(np.array([shares, residual]))
    squares = charts.column_sums_of(np.square, variances)
    centred = squares - 2 * mean * charts.column_sums(variances) + mean**2 * total
    variance = centred.max(axis=0) * design_effect(residual, pick(study.groups, study.rows))
    varies = variance > NO_VARIATION * total
    pvalues[varies] = 2 * ndtr(-np.abs(score[varies]) / np.sqrt(variance[varies]))
    return pvalues
