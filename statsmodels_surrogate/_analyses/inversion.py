"""Checks on the linearised score, where a few reviewed cases carry a coefficient.

There the score's variance depends on the coefficient, and chance or a misfiring surrogate drags
the point at which it is measured. So the score test is redone with its variance taken at other
values. Each rule fades in, so that a small change in the data makes a small change in the result.
"""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from .._analyses.allocation import model_variance
from .._analyses.power import null_variance, rarity, thinness
from .._equations.families import BINOMIAL, expit, logit
from .._estimation.covariance import Covariance
from .._estimation.fit import Fit
from .._matrix.design_matrix import DesignMatrix
from .._typing import Array, Block

Z = float(ndtri(0.975))
GRID = np.linspace(-6, 6, 17)  # in standard errors
# A few extreme rows of a skewed amount can keep the score from ever rejecting.
AMOUNT_REACH = 3.5
FAR_TAIL = 3.0  # a z up to this is not checked against the score at zero
DECISIVE = 6.0  # a score statistic beyond this is not in doubt


def _ramp(values: Array, start: float, end: float) -> Array:
    return np.clip((values - start) / (end - start), 0, 1)


def widen(
    working: Fit, step: Array, covariance: Covariance, subset: DesignMatrix, kept: Array
) -> tuple[Array, Array]:
    """How far each standardised coefficient moves, and the variance that it gains."""

    def statistic(which: Array, shifts: Array) -> Array:
        drift, spread = _profile(working, which, shifts, subset, kept)
        variance = covariance.model[which] * spread + covariance.imputation[which]
        return (step[which] - drift) / np.sqrt(variance)

    pilot, wald = working.pilot.coef, np.sqrt(np.diag(covariance.matrix))
    thin = thinness(covariance.df) * ~subset.scaling.flat * (working.nuisance.prob.min() < 1)
    # A rare or skewed covariate that predicts the surrogate gets the whole interval redone.
    risky = thin * _ramp(working.nuisance.imputation.association, 1, 3)
    rare, two_valued = rarity(subset, risky > 0)
    risky *= rare
    moves, se = np.zeros(subset.p), wald.copy()
    if len(which := np.flatnonzero(risky)):
        z = statistic(which, step[which] + GRID[:, None] * wald[which])
        reach = np.where(two_valued[which], GRID[-1], AMOUNT_REACH)
        below, above = _edge(-z[::-1], reach), _edge(z, reach)
        moves[which] = risky[which] * wald[which] * (above - below) / 2
        se[which] *= 1 + risky[which] * ((above + below) / (2 * Z) - 1)

    # Neither these, nor a covariate that the imputation picked on the strength of the same charts,
    # may reject zero more firmly than the score at zero does.
    checked = np.maximum(risky, thin * _ramp(working.nuisance.imputation.chosen, 0, 0.6))
    size, limit = np.abs(pilot + step + moves), FAR_TAIL + risky * (Z - FAR_TAIL)
    if len(which := np.flatnonzero((size > limit * se) & (checked > 0))):
        at_zero = np.abs(statistic(which, -pilot[None, which])[0])
        excess = np.maximum(size[which] / np.maximum(at_zero, limit[which]) - se[which], 0)
        se[which] += checked[which] * _ramp(at_zero, DECISIVE, DECISIVE - 2) * excess
    return moves, se**2 - wald**2


def _edge(z: Array, reach: Array) -> Array:
    """Standard errors above the estimate at which z first falls below -Z; Wald's at least."""
    above = GRID >= 0
    grid, z = GRID[above], np.minimum.accumulate(z[above], axis=0)
    return np.clip([np.interp(Z, -column, grid) for column in z.T], Z, reach)


def _profile(
    working: Fit, which: Array, shifts: Array, subset: DesignMatrix, kept: Array
) -> tuple[Array, Array]:
    """The fall in the score, and the factor on its variance, as each coefficient is shifted.

    The other coefficients follow along the least favourable direction. Only rows that are extreme
    in the decorrelated covariate are moved; the rest stay in the linear regime.
    """
    inverse = working.pilot.inverse
    raw = subset.scaling.to_raw(inverse[which] / np.diag(inverse)[which, None])

    def sums(x: Block, mu: Array, m: Array, prob: Array) -> tuple[Array, Array, Array, Array]:
        r = raw @ x.T
        squares = r * r
        j, i = np.nonzero(squares > 1)
        base, r, mu_i, m_i, prob_i = model_variance(m, mu, prob), r[j, i], mu[i], m[i], prob[i]
        logit_mu, logit_m = logit(mu_i), logit(m_i)
        bend, change = np.zeros((2, *shifts.shape))
        for g, shift in enumerate(shifts):
            by = shift[j] * r
            mu0, m0 = expit(logit_mu + by), expit(logit_m + by)
            variance = null_variance(m_i, m0, mu0, prob_i)
            bend[g] = np.bincount(j, (mu0 - mu_i - by * BINOMIAL.variance(mu_i)) * r, len(raw))
            change[g] = np.bincount(j, (variance - base[i]) * r * r, len(raw))
        return bend, change, squares @ BINOMIAL.variance(mu), squares @ base

    rows = (
        working.pilot.mean[kept],
        working.nuisance.imputation.mean[kept],
        working.nuisance.prob[kept],
    )
    bend, change, information, variance = subset.sum(sums, *rows, width=len(which))
    return shifts + bend / information, 1 + change / variance
