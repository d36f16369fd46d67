"""The covariance of the one-step estimate: a sandwich and a model, blended by coefficient."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._equations.equation import Pilot, Scores, Subsample
from .._typing import Array, Block
from . import clusters
from .nuisance import Nuisance


@dataclass(frozen=True)
class Covariance:
    """In standardised coordinates. All but ``matrix`` have one entry for each coefficient."""

    matrix: Array
    model: Array
    imputation: Array
    design_effect: Array
    df: Array


def covariance(
    nuisance: Nuisance, pilot: Pilot, scores: Scores, subsample: Subsample
) -> Covariance:
    """The sandwich fails for rare covariates, and the model where the imputation is wrong."""
    sample, inverse = nuisance.study, pilot.inverse
    expected = nuisance.model_variance(pilot.mean)
    sandwich = inverse @ scores.meat(subsample) @ inverse
    model = inverse @ sample.exog.gram(expected) @ inverse
    df = _degrees_of_freedom(nuisance, pilot, np.diag(model), expected, subsample)
    effect, factor = np.ones(len(df)), clusters.small_sample_factor(sample)
    if sample.groups is not None:
        totals = scores.by_cluster(clusters.pooled_codes(sample)) @ inverse
        independent, sandwich = np.diag(sandwich), totals.T @ totals
        effect = np.maximum(np.diag(sandwich) / np.maximum(independent, 1e-300), 1)
        df, effect = df / effect, effect * factor
        sandwich, model = sandwich * factor, model * np.sqrt(np.outer(effect, effect))
    trust = (df + 10) / (df + 20)
    moves = nuisance.imputation.noise @ inverse
    noise = (1 - 1 / len(moves)) * moves.T @ moves
    a, b = np.sqrt(trust), np.sqrt(1 - trust)
    matrix = np.outer(a, a) * sandwich + np.outer(b, b) * model + noise
    return Covariance(matrix, np.diag(model), np.diag(noise), effect, df)


def _degrees_of_freedom(
    nuisance: Nuisance, pilot: Pilot, model: Array, expected: Array, subsample: Subsample
) -> Array:
    """Satterthwaite's degrees of freedom of the sandwich, roughly, from a subset of the rows."""
    subset, kept = subsample.exog, subsample.rows
    tails = nuisance.fourth_moment(kept)
    # Scaled to unit variance, the fourth powers stay within single precision's range.
    dtype, sd = subset.precision, np.sqrt(model)[:, None]
    raw = subset.scaling.to_raw(pilot.inverse / sd).astype(dtype)

    def moments(x: Block, second: Array, fourth: Array) -> Array:
        u = x.astype(dtype, copy=False) @ raw.T
        return np.array([w.astype(dtype) @ np.square(u, out=u) for w in (second, fourth)], float)

    sums = subset.sum(moments, expected[kept], tails, width=subset.p)
    second, fourth = sums * subsample.count[0]
    # A subset that misses the few rows behind a coefficient would flatter it.
    shortfall = np.minimum(second, 1)
    return 2 * (second * shortfall) ** 2 / np.maximum(fourth, 1e-300)
