"""How closely a surrogate follows a count or an amount, weighted back to the cohort."""

import numpy as np
from scipy.special import ndtri

from .._typing import Array
from .validation import Validation, clustered_variance, critical_t, gradients

COEFFICIENTS = ["correlation", "concordance"]
DIFFERENCES = ["mean_difference", "lower_agreement_limit", "upper_agreement_limit"]
AGREEMENT_SDS = ndtri(0.975)  # Bland and Altman's limits hold 95% of normal differences
FEWEST_CHARTS = 4  # two points are always perfectly correlated, and three nearly so
NEARLY_ONE = 1 - 1e-12  # keeps Fisher's transformation finite for a perfect surrogate


def agreement(sample: Validation, alpha: float, is_flag: bool) -> dict[str, Array]:
    """Each measure's (estimate, lower, upper). A flag has no units, so it gets no differences."""
    names = ["correlation"] if is_flag else COEFFICIENTS + DIFFERENCES
    if len(sample.y) < FEWEST_CHARTS:
        return {name: np.full(3, np.nan) for name in [*names, "mean"]}
    shares = sample.weights / sample.weights.sum()
    # The measures are smooth in five means, of Y and of the difference D = S - Y.
    y = sample.y - shares @ sample.y
    d = sample.surrogate - sample.y
    products = np.array([d, y, d**2, y**2, d * y])
    means = products @ shares
    with np.errstate(invalid="ignore", divide="ignore"):  # a group's values may all be the same
        estimates = _from_moments(*means)
        slopes = gradients(_from_moments, means)
    influences = slopes @ (products - means[:, None]) * shares
    t = critical_t(sample.weights, alpha)
    found = {}
    for i, name in enumerate(COEFFICIENTS + DIFFERENCES):
        halves = (
            t * np.sqrt(clustered_variance(influences[i], sample.groups)) * np.array([0, -1, 1])
        )
        if name in COEFFICIENTS:
            r = np.clip(estimates[i], -NEARLY_ONE, NEARLY_ONE)
            found[name] = np.tanh(np.arctanh(r) + halves / (1 - r**2))
        else:
            found[name] = estimates[i] + halves
    return {name: found[name] for name in names} | {"mean": _mean_outcome(sample, shares, t)}


def _from_moments(d: Array, y: Array, d_squared: Array, y_squared: Array, product: Array) -> Array:
    """Pearson's correlation, Lin's concordance, and the mean difference with its 95% range."""
    d_variance = d_squared - d**2
    y_variance = y_squared - y**2
    covariance = y_variance + product - d * y  # of S and Y
    s_variance = d_variance + 2 * covariance - y_variance
    correlation = covariance / np.sqrt(s_variance * y_variance)
    concordance = 2 * covariance / (s_variance + y_variance + d**2)
    reach = AGREEMENT_SDS * np.sqrt(d_variance * (d_variance.real > 0))
    return np.array([correlation, concordance, d, d - reach, d + reach])


def _mean_outcome(sample: Validation, shares: Array, t: float) -> Array:
    """The regression estimator: the charts' mean, moved by the surrogate's mean in the cohort."""
    y = sample.y - shares @ sample.y
    s = sample.surrogate - shares @ sample.surrogate
    slope = (shares @ (s * y)) / (shares @ s**2) if np.ptp(sample.surrogate) else 0.0
    cohort_shares = sample.cohort_weights / sample.cohort_weights.sum()
    cohort_mean = cohort_shares @ sample.cohort_surrogate
    mean = shares @ sample.y + slope * (cohort_mean - shares @ sample.surrogate)
    on_charts = shares * (y - slope * s)
    on_cohort = cohort_shares * slope * (sample.cohort_surrogate - cohort_mean)
    variance = clustered_variance(on_charts, sample.groups)
    variance += clustered_variance(on_cohort, sample.cohort_groups)
    return mean + t * np.sqrt(variance) * np.array([0, -1, 1])
