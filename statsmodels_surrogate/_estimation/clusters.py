"""Variances when rows share a patient or a site."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.special import ndtri, stdtrit

from .._typing import Array
from .sample import Sample

POOLED_CLUSTERS = 8192


def sum_of_squares(values: Array, groups: Array | None) -> float:
    """Sum of squared cluster totals; without groups each row is its own cluster."""
    totals = values if groups is None else np.bincount(groups, values)
    return float(totals @ totals)


def design_effect(residual: Array, groups: Array | None) -> float:
    if groups is None or not residual.any():
        return 1.0
    return max(1.0, sum_of_squares(residual, groups) / sum_of_squares(residual, None))


def small_sample_factor(sample: Sample) -> float:
    """Inflate a clustered variance so that z intervals are as wide as t intervals at 95%."""
    if sample.groups is None:
        return 1.0
    sizes = np.bincount(sample.groups[sample.rows])
    effective = max(sizes.sum() ** 2 / (sizes @ sizes), 3.0)
    return float(effective / (effective - 1) * (stdtrit(effective - 1, 0.975) / ndtri(0.975)) ** 2)


def score_totals(sample: Sample, residual: Array) -> Array:
    """Each cluster's sum of residual * z.

    Clusters without a review are pooled into larger ones when there are many. Unions of independent
    clusters are independent, so the variance stays valid and the result stays small.
    """
    assert sample.groups is not None
    reviewed = np.bincount(sample.groups, sample.reviewed) > 0
    pooled = reviewed.sum() + (np.cumsum(~reviewed) - 1) % POOLED_CLUSTERS
    codes = np.where(reviewed, np.cumsum(reviewed) - 1, pooled)[sample.groups]
    return sample.cohort.column_sums(sparse.csc_array((residual, codes, np.arange(len(codes) + 1))))
