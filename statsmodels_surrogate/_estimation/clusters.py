"""How much less is known when rows share a patient or a site, or have unequal weights."""

import numpy as np
from scipy.special import ndtri, stdtrit

from .._study.study import Study
from .._typing import Array

POOLED_CLUSTERS = 8192  # enough that pooling adds about 1% of noise to the cohort's variance
FEWEST_CLUSTERS = 3.0  # below this a t quantile is absurd


def effective_size(weights: Array) -> float:
    """Kish's number of equally weighted rows that would be as informative."""
    return float(weights.sum() ** 2 / (weights @ weights))


def sum_of_squares(values: Array, groups: Array | None) -> float:
    """Sum of squared cluster totals; without groups each row is its own cluster."""
    totals = values if groups is None else np.bincount(groups, values)
    return float(totals @ totals)


def design_effect(residual: Array, groups: Array | None) -> float:
    """The variance of a sum with clusters over its variance without, and at least 1."""
    if groups is None or not residual.any():
        return 1.0
    return max(1.0, sum_of_squares(residual, groups) / sum_of_squares(residual, None))


def small_sample_factor(study: Study) -> float:
    """Inflate a clustered variance so that z intervals are as wide as t intervals at 95%."""
    if study.groups is None:
        return 1.0
    clusters = max(effective_size(np.bincount(study.groups[study.rows])), FEWEST_CLUSTERS)
    t_over_z = stdtrit(clusters - 1, 0.975) / ndtri(0.975)
    return float(clusters / (clusters - 1) * t_over_z**2)


def pooled_codes(study: Study) -> Array:
    """Cluster codes under which the many clusters without a review are pooled into larger ones.

    Unions of independent clusters are independent, so the variance stays valid, and the matrix of
    cluster totals stays small.
    """
    assert study.groups is not None
    reviewed = np.bincount(study.groups, study.reviewed) > 0
    pooled = reviewed.sum() + (np.cumsum(~reviewed) - 1) % POOLED_CLUSTERS
    return np.where(reviewed, np.cumsum(reviewed) - 1, pooled)[study.groups]
