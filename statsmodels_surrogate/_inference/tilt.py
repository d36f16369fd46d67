"""Confidence curves for contrasts that rest on a few charts.

The one step is linear in the verdicts, and its variance is measured at the imputation m. Both
fail for a rare exposure, above all if it changes how the surrogate errs. So the imputation is
tilted along the contrast's least favourable direction, as in targeted maximum likelihood:

1. link(m_t) = link(m) + t g, with g = w u / pi in units that put t in logits on a chart that
   matters.
2. The charts' own likelihood gives an estimate of t, and a z for every other value.
3. Each t maps to a value of the contrast: the pilot's plus the delta that solves
   sum w u (m_t - mu_delta) = 0, where mu_delta is the pilot moved by delta along r = u / c'H^-1 c.
"""

from dataclasses import dataclass

import numpy as np

from .._equations.families import GAUSSIAN
from .._estimation.fit import Fit
from .._numerics.ramp import ramp
from .._typing import Array
from .cells import Cells, Pairs
from .contrasts import Contrasts
from .curves import LEVELS
from .influence import TINY, Moments, Rows
from .tilt_likelihood import TiltLikelihood

LINEAR = 1 / 16  # a row with less influence moves by under half a logit in a tilt of 8
#: The degrees of freedom at which half of the surrogate's help is doubted. With none, a 2%
#: exposure that multiplies the odds of a false flag by 12 is covered 91% of the time.
DOUBT_DF = 3.0
DIFFERS_RAMP = 0.5, 1.5  # logits of being flagged: less is chance, in a group of a hundred
#: Where the likelihood is read, in standard errors from the estimate. Without a reviewed case it
#: is nearly flat on one side, hence the long reach.
OFFSETS = np.array([0.5, 1, 1.5, 2, 2.6, 3.3, 4.2, 5.5, 8, 13, 25, 60])
#: Where the pilot's side of the equation is tabulated, in logits on a row that matters.
SHIFTS = np.sinh(np.linspace(-5.5, 5.5, 19))


@dataclass(frozen=True, kw_only=True)
class Tilted:
    """In model standard errors, and from the charts' noise alone."""

    correction: Array  # k: the estimate, less the one-step's
    below: Array  # k x levels
    above: Array


@dataclass(frozen=True)
class Influential:
    """The influence u (rows x k) on some rows, and the pairs for which it is large."""

    rows: Rows
    u: Array
    pairs: Pairs

    @classmethod
    def of(cls, rows: Rows, u: Array, moments: Moments) -> Influential:
        """A pair counts if either its g or its u is large, so that both sides move together."""
        size = np.abs(u)
        large = size * (rows.gain / rows.prob).astype(u.dtype)[:, None] > LINEAR * moments.g_unit
        large |= size > LINEAR * moments.u_unit
        flat = np.flatnonzero(large)
        row, contrast = np.divmod(flat, u.shape[1])
        pairs = Pairs(row=row, contrast=contrast, u=np.ravel(u)[flat], contrasts=u.shape[1])
        return cls(rows, u, pairs)

    def times(self, by_row: Array, by_contrast: Array | None = None) -> Array:
        """Each pair's u, times its row's value and its contrast's."""
        product = self.pairs.u * by_row[self.pairs.row]
        return product if by_contrast is None else product * by_contrast[self.pairs.contrast]


def tilt(
    fit: Fit, contrasts: Contrasts, cohort: Influential, charts: Influential, moments: Moments
) -> Tilted:
    design_effect = contrasts.variances.design_effect
    sandwich_weight = contrasts.variances.sandwich_weight(moments.df)
    imputation = fit.nuisance.imputation
    # An amount has no logits, so its tilt is in residual standard deviations.
    t_unit = np.sqrt(imputation.dispersion) if imputation.family is GAUSSIAN else 1.0
    g_scale = t_unit / moments.g_unit
    likelihood, linear_correction = _likelihood(fit, charts, g_scale, design_effect)
    t_hat, se = likelihood.estimate()
    overdispersion = _overdispersion(fit, charts, g_scale, t_hat, sandwich_weight)
    overdispersion = np.maximum(overdispersion, _least_overdispersion(contrasts, moments))

    offsets = np.outer(se * np.sqrt(overdispersion), [*-OFFSETS[::-1], 0, *OFFSETS])
    t = t_hat[:, None] + offsets
    z = likelihood.z(t) / np.sqrt(overdispersion)[:, None]
    delta = _contrast_at(fit, cohort, moments, g_scale, t)

    middle = len(OFFSETS)
    estimate = delta[:, [middle]]
    return Tilted(
        correction=estimate[:, 0] - linear_correction,
        below=_arm(z[:, middle::-1], estimate - delta[:, middle::-1]),
        above=_arm(-z[:, middle:], delta[:, middle:] - estimate),
    )


def _likelihood(
    fit: Fit, charts: Influential, g_scale: Array, design_effect: Array
) -> tuple[TiltLikelihood, Array]:
    """The likelihood of t, and the one step's own correction: sum w u (Y - m) / pi."""
    rows, y, imputation = charts.rows, fit.study.verdicts, fit.nuisance.imputation
    g_over_u = rows.gain / rows.prob
    g = charts.times(g_over_u, g_scale)
    cells = Cells.of(imputation.family, charts.pairs, mass=g, slope=g, mean=rows.imputed, outcome=y)
    assert cells.outcome is not None
    correction = (g_over_u * (y - rows.imputed)) @ charts.u
    variance = imputation.family.variance(rows.imputed)
    information = (g_over_u**2 * variance) @ np.square(charts.u) * g_scale**2
    likelihood = TiltLikelihood(
        cells=cells,
        linear_score=correction * g_scale - cells.total(cells.mass * (cells.outcome - cells.mean)),
        linear_information=np.maximum(information - cells.derivative, 0),
        dispersion=imputation.dispersion * design_effect,
    )
    return likelihood, correction


def _overdispersion(
    fit: Fit, charts: Influential, g_scale: Array, t: Array, sandwich_weight: Array
) -> Array:
    """Return a sum g^2 (Y - m_t)^2 / sum g^2 v_t + 1 - a, which is high where m is wrong."""
    rows, imputation = charts.rows, fit.nuisance.imputation
    family = imputation.family
    g = charts.u * np.outer(rows.gain / rows.prob, g_scale)
    tilted = family.mean(family.link(rows.imputed)[:, None] + t * g)
    g_squared = np.square(g, out=g)
    observed = np.einsum("nk,nk->k", g_squared, np.square(fit.study.verdicts[:, None] - tilted))
    expected = imputation.dispersion * np.einsum("nk,nk->k", g_squared, family.variance(tilted))
    return sandwich_weight * observed / (expected + 1e-300) + 1 - sandwich_weight


def _least_overdispersion(contrasts: Contrasts, moments: Moments) -> Array:
    """A few charts that happen to agree with m prove nothing, so the floor is 1 or more.

    Where the cohort shows the surrogate behaving differently among these rows, it may also tell
    less there than m takes it to. Were it useless, the variance that it explains would be back.
    Part of that is allowed for, until there are charts enough to show it.
    """
    explained = np.minimum(moments.cohort / (moments.full_review + TINY), 1)
    differs = ramp(contrasts.on_surrogate * moments.u_unit, *DIFFERS_RAMP)
    df = moments.df / contrasts.variances.design_effect
    return 1 + explained * differs * DOUBT_DF / (DOUBT_DF + df)


def _contrast_at(
    fit: Fit, cohort: Influential, moments: Moments, g_scale: Array, t: Array
) -> Array:
    """The delta for each t (k x points), less the linear step that the untilted m would give."""
    rows, imputation = cohort.rows, fit.nuisance.imputation
    outcome = Cells.of(
        imputation.family,
        cohort.pairs,
        mass=cohort.times(rows.count * rows.gain),
        slope=cohort.times(rows.gain / rows.prob, g_scale),
        mean=rows.imputed,
    )
    outcome_slope = moments.charts * g_scale / imputation.dispersion
    linear = np.maximum(outcome_slope - outcome.derivative, 0)
    target = moments.residual[:, None] + outcome.change(t)[0] + linear[:, None] * t

    pilot = Cells.of(
        fit.equation.family,
        cohort.pairs,
        mass=cohort.times(rows.count * rows.weights),
        slope=cohort.pairs.u / moments.u_unit[cohort.pairs.contrast],
        mean=rows.fitted,
    )
    pilot_slope = moments.information / moments.u_unit
    shift = _invert(pilot, np.maximum(pilot_slope - pilot.derivative, 1e-6 * pilot_slope), target)
    # The subsample gives the shape. The slope at zero is known from the whole cohort.
    delta = shift * pilot_slope[:, None] - moments.residual[:, None]
    return delta / moments.total[:, None]


def _invert(cells: Cells, linear: Array, target: Array) -> Array:
    """Solve cells.change(s) + linear * s = target: interpolate in a table, then step by Newton."""

    def curve(shift: Array) -> tuple[Array, Array]:
        change, derivative = cells.change(shift)
        return change + linear[:, None] * shift, derivative + linear[:, None]

    grid = np.tile(SHIFTS, (len(target), 1))
    table = curve(grid)[0]
    shift = _interpolate(target, table, grid)
    value, derivative = curve(shift)
    spacing = np.hypot(1, shift) * np.diff(np.arcsinh(SHIFTS[:2])) / 2
    return shift + np.clip((target - value) / derivative, -spacing, spacing)


def _arm(z: Array, length: Array) -> Array:
    """An arm at the `LEVELS`, from points that run outward from the estimate."""
    z = np.maximum.accumulate(np.maximum(z * (np.arange(z.shape[1]) > 0), 0), axis=1)
    z += 1e-6 * np.arange(z.shape[1])  # keeps flat stretches invertible
    length = np.maximum.accumulate(np.maximum(length, 0), axis=1)
    return _interpolate(np.tile(LEVELS, (len(z), 1)), z, length)


def _interpolate(at: Array, x: Array, y: Array) -> Array:
    """``np.interp`` for each row, continuing the end segments in a straight line."""
    start = (x[:, None, 1:-1] < at[:, :, None]).sum(axis=2)
    rows = np.arange(len(x))[:, None]
    x0, y0 = x[rows, start], y[rows, start]
    slope = (y[rows, start + 1] - y0) / np.maximum(x[rows, start + 1] - x0, 1e-300)
    return y0 + slope * (at - x0)
