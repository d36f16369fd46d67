"""Wider intervals where one or two reviewed cases carry a coefficient.

There the score's variance depends on the coefficient, and a surrogate that misfires for a rare
exposure drags the point at which it is measured. So the score test is inverted, with its variance
taken at each candidate value, and the interval grows to hold that one too.
"""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from .._cohort.cohort import Cohort
from .._typing import Array, Block
from . import link
from .covariance import Covariance
from .working import Working, model_variance

Z = float(ndtri(0.975))
GRID = np.linspace(-6, 6, 17)  # in standard errors
# A few extreme rows of a skewed amount can keep the score from ever rejecting.
AMOUNT_REACH = 3.5
DECISIVE = 5.0  # a score statistic beyond this is not in doubt


def _ramp(values: Array, start: float, end: float) -> Array:
    return np.clip((values - start) / (end - start), 0, 1)


def widen(
    working: Working, step: Array, covariance: Covariance, subset: Cohort, kept: Array
) -> tuple[Array, Array]:
    """How far each standardised coefficient moves, and the variance that it gains."""
    moves, gains = np.zeros((2, subset.p))
    # The rule applies to a covariate that predicts the surrogate, has few degrees of freedom and
    # is rare or skewed. It fades in, so that a small change in the data makes a small change here.
    weight = _ramp(working.imputation.association, 1, 3) * _ramp(covariance.df, 40, 20)
    weight[subset.scaling.flat] = 0
    if weight.any():
        weight *= _ramp(subset.kurtosis(), 5, 7)
    if not len(which := np.flatnonzero(weight)):
        return moves, gains
    pilot, step = working.pilot.coef[which], step[which]
    estimate, se = pilot + step, np.sqrt(np.diag(covariance.matrix)[which])
    shifts = np.vstack([step + GRID[:, None] * se, -pilot])
    drift, spread = _profile(working, which, shifts, subset, kept)
    z = (step - drift) / np.sqrt(covariance.model[which] * spread + covariance.imputation[which])

    reach = np.where(subset.scaling.binary[which], GRID[-1], AMOUNT_REACH)
    lower, upper = -se * _edge(-z[-2::-1], reach), se * _edge(z[:-1], reach)
    middle, wide = estimate + (lower + upper) / 2, (upper - lower) / (2 * Z)
    # Nor may the test reject zero more firmly than the score at zero does.
    at_zero = np.abs(z[-1])
    doubtful = np.abs(middle) / np.maximum(at_zero, Z)
    wide = np.where(at_zero < DECISIVE, np.maximum(wide, doubtful), wide)
    moves[which] = weight[which] * (middle - estimate)
    gains[which] = (se + weight[which] * (wide - se)) ** 2 - se**2
    return moves, gains


def _edge(z: Array, reach: Array) -> Array:
    """Standard errors above the estimate at which z first falls below -Z; Wald's at least."""
    above = GRID >= 0
    grid, z = GRID[above], np.minimum.accumulate(z[above], axis=0)
    return np.clip([np.interp(Z, -column, grid) for column in z.T], Z, reach)


def _profile(
    working: Working, which: Array, shifts: Array, subset: Cohort, kept: Array
) -> tuple[Array, Array]:
    """The fall in the score, and the factor on its variance, as each coefficient is shifted.

    The other coefficients follow along the least favourable direction. Only rows that are extreme
    in the decorrelated covariate are moved; the rest stay in the linear regime.
    """
    inverse = working.pilot.inverse_hessian
    raw = subset.scaling.to_raw(inverse[which] / np.diag(inverse)[which, None])

    def sums(x: Block, mu: Array, m: Array, prob: Array) -> tuple[Array, Array, Array, Array]:
        r = raw @ x.T
        squares = r * r
        j, i = np.nonzero(squares > 1)
        base, r, mu_i, m_i, prob_i = model_variance(m, mu, prob), r[j, i], mu[i], m[i], prob[i]
        logit_mu, logit_m = link.logit(mu_i), link.logit(m_i)
        bend, change = np.zeros((2, *shifts.shape))
        for g, shift in enumerate(shifts):
            by = shift[j] * r
            mu0, m0 = link.expit(logit_mu + by), link.expit(logit_m + by)
            variance = model_variance(m0, mu0, prob_i) + (1 / prob_i - 1) * (m0 - m_i) ** 2
            bend[g] = np.bincount(j, (mu0 - mu_i - by * link.variance(mu_i)) * r, len(raw))
            change[g] = np.bincount(j, (variance - base[i]) * r * r, len(raw))
        return bend, change, squares @ link.variance(mu), squares @ base

    rows = working.pilot.mean[kept], working.imputation.mean[kept], working.prob[kept]
    bend, change, information, variance = subset.sum(sums, *rows, width=len(which))
    return shifts + bend / information, 1 + change / variance
