"""The covariance of the one-step estimate: a sandwich and a model, blended by coefficient."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._matrix.design_matrix import DesignMatrix
from .._typing import Array, Block
from . import clusters, link
from .working import Working, fourth_moment, model_variance

MINOR_SHARE = 0.02  # a part of the variance this small may come from a subset of the rows


@dataclass(frozen=True)
class Covariance:
    """In standardised coordinates. All but ``matrix`` have one entry for each coefficient."""

    matrix: Array
    model: Array
    imputation: Array
    design_effect: Array
    df: Array


def covariance(working: Working, residual: Array, subset: DesignMatrix, kept: Array) -> Covariance:
    """The sandwich fails for rare covariates, and the model where the imputation is wrong."""
    sample, inverse = working.sample, working.pilot.inverse_hessian
    expected = model_variance(working.imputation.mean, working.pilot.mean, working.prob)
    sandwich = inverse @ _meat(working, residual**2, subset, kept) @ inverse
    model = inverse @ sample.cohort.gram(expected) @ inverse
    df = _degrees_of_freedom(working, np.diag(model), expected, subset, kept)
    effect, factor = np.ones(len(df)), clusters.small_sample_factor(sample)
    if sample.groups is not None:
        totals = clusters.score_totals(sample, residual) @ inverse
        independent, sandwich = np.diag(sandwich), totals.T @ totals
        effect = np.maximum(np.diag(sandwich) / np.maximum(independent, 1e-300), 1)
        df, effect = df / effect, effect * factor
        sandwich, model = sandwich * factor, model * np.sqrt(np.outer(effect, effect))
    trust = (df + 10) / (df + 20)
    moves = working.imputation.noise @ inverse
    noise = (1 - 1 / len(moves)) * moves.T @ moves
    a, b = np.sqrt(trust), np.sqrt(1 - trust)
    matrix = np.outer(a, a) * sandwich + np.outer(b, b) * model + noise
    return Covariance(matrix, np.diag(model), np.diag(noise), effect, df)


def _meat(working: Working, squares: Array, subset: DesignMatrix, kept: Array) -> Array:
    """The Gram matrix of the squared residuals, nearly all of which is often the charts'."""
    sample = working.sample
    rest = squares * ~sample.reviewed
    share = working.prob.max() * rest.sum() / link.variance(working.imputation.mean).sum()
    if subset is sample.cohort or share > MINOR_SHARE:
        return sample.cohort.gram(squares)
    return sample.charts.gram(squares[sample.rows], exact=True) + subset.gram(
        rest[kept] / kept.mean()
    )


def _degrees_of_freedom(
    working: Working, model: Array, expected: Array, subset: DesignMatrix, kept: Array
) -> Array:
    """Satterthwaite's degrees of freedom of the sandwich, roughly, from a subset of the rows."""
    tails = fourth_moment(working.imputation.mean[kept], working.prob[kept])
    # Scaled to unit variance, the fourth powers stay within single precision's range.
    dtype, sd = subset.precision, np.sqrt(model)[:, None]
    raw = subset.scaling.to_raw(working.pilot.inverse_hessian / sd).astype(dtype)

    def moments(x: Block, second: Array, fourth: Array) -> Array:
        u = x.astype(dtype, copy=False) @ raw.T
        return np.array([w.astype(dtype) @ np.square(u, out=u) for w in (second, fourth)], float)

    sums = subset.sum(moments, expected[kept], tails, width=subset.p)
    second, fourth = sums / kept.mean()
    # A subset that misses the few rows behind a coefficient would flatter it.
    shortfall = np.minimum(second, 1)
    return 2 * (second * shortfall) ** 2 / np.maximum(fourth, 1e-300)
