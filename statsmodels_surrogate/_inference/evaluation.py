"""From a fit to the confidence curve of any contrast."""

from dataclasses import dataclass, replace

import numpy as np

from .._estimation.covariance import COLLAPSED
from .._estimation.fit import Fit
from .._estimation.subsample import subsample
from .._numerics.ramp import ramp
from .._typing import Array
from .contrasts import Contrasts
from .curves import LEVELS, Curves
from .groups import unbounded
from .influence import ASYMMETRY_RAMP, Moments, Rows
from .tilt import Influential, tilt

#: With this many degrees of freedom the tilt is close to Wald's limits, and not worth its cost.
DF_RAMP = 120, 60
#: About what Student's t on 9 degrees of freedom adds between the 95% and 99.9% limits.
#: Without this much more room in the far tail, a rare outcome's null covariates pass z = 3.8 five
#: times as often as they should. It fades in beyond the 95% limits, as most folds add the
#: covariate, and as its degrees of freedom fall.
FAR_TAIL_STRETCH = 0.25
FAR_TAIL_RAMP, ADDED_RAMP, ADDED_DF_RAMP = (2.25, 3.0), (0.4, 0.9), (40, 20)
CELLS_AT_ONCE = 2**19  # of the rows x contrasts matrix of influences, to stay in the cache
FEWEST_AT_ONCE = 32
#: A contrast gets a subsample of its own if the common one has fewer of the rows that matter.
FEWEST_ROWS = 25
ROWS_EACH = 32
PROJECTIONS = 16  # random combinations that measure a sum of many squares to within 35%


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    curves: Curves
    sandwich_weight: Array
    full_review_variance: Array  # had every chart been read

    @classmethod
    def joined(cls, parts: list[Evaluation], order: Array) -> Evaluation:
        return cls(
            curves=Curves.joined([part.curves for part in parts])[order],
            sandwich_weight=np.concatenate([part.sandwich_weight for part in parts])[order],
            full_review_variance=np.concatenate([p.full_review_variance for p in parts])[order],
        )


def evaluate(fit: Fit, matrix: Array | None = None) -> Evaluation:
    """The curves of contrasts (k x coefficients) in the user's units, or of every column."""
    contrasts = Contrasts.of(fit, matrix)
    if fit.study.fully_reviewed:
        return _ordinary(contrasts)
    parts: list[Evaluation] = []
    done: list[Array] = []

    def run(rows: Rows, which: Array, is_final: bool) -> Array:
        """Evaluate the contrasts that these rows can stand for, and return the others."""
        left = [which[:0]]
        step = max(CELLS_AT_ONCE // len(rows.count), FEWEST_AT_ONCE)
        for start in range(0, len(which), step):
            some = which[start : start + step]
            directions = contrasts.directions[some]
            u = rows.influence(directions)
            moments = rows.moments(u, directions)
            if not is_final and not (fair := _is_fair(moments, rows)).all():
                left.append(some[~fair])
                some, u, moments = some[fair], u[:, fair], moments[fair]
            done.append(some)
            parts.append(_curves(fit, contrasts[some], rows, u, moments))
        return np.concatenate(left)

    is_whole = len(fit.subsample.rows) == fit.study.exog.n
    left = run(Rows.of(fit, fit.subsample), np.arange(len(contrasts)), is_whole)
    if len(left):
        importance = _importance(fit, contrasts.directions[left])
        focused = subsample(fit.nuisance, fit.pilot, importance, ROWS_EACH * len(left))
        run(Rows.of(fit, focused), left, True)
    if len(parts) == 1:
        return parts[0]
    return Evaluation.joined(parts, np.argsort(np.concatenate(done)))


def _ordinary(contrasts: Contrasts) -> Evaluation:
    """With every chart read this is the usual fit, with robust standard errors."""
    variances = contrasts.variances
    separated = variances.sandwich < COLLAPSED * variances.model
    weight = 1.0 * ~separated
    curves = Curves.wald(contrasts.one_step, np.sqrt(variances.blend(weight)))
    curves = curves.not_estimable(separated)
    return Evaluation(curves=curves, sandwich_weight=weight, full_review_variance=curves.se**2)


def _is_fair(moments: Moments, rows: Rows) -> Array:
    """Whether an even subsample has enough rows that matter, and about the right variance."""
    effective_rows = moments.u2**2 / (moments.u4 * rows.count[0] + 1e-300)
    return (effective_rows > FEWEST_ROWS) & (np.abs(np.log(moments.total)) < np.log(1.5))


def _importance(fit: Fit, directions: Array) -> Array:
    """Each row's sum of squared influences."""
    if len(directions) > PROJECTIONS:
        directions = (
            np.random.default_rng(0).standard_normal((PROJECTIONS, len(directions))) @ directions
        )
    squares = fit.study.exog.apply(
        lambda x: np.square(directions @ x.T).sum(axis=0), width=len(directions)
    )
    return fit.study.weighted(fit.study.weighted(squares))


def _wald(contrasts: Contrasts, variance: Array, df: Array) -> Curves:
    """Wald's curves, with longer far tails for a covariate that the imputation added.

    The pilot then sits where the same few charts put it, and the variance measured there makes a
    large z larger still.
    """
    curves = Curves.wald(contrasts.one_step, np.sqrt(variance))
    added = ramp(contrasts.added, *ADDED_RAMP) * ramp(df, *ADDED_DF_RAMP)
    arm = curves.below * (1 + FAR_TAIL_STRETCH * np.outer(added, ramp(LEVELS, *FAR_TAIL_RAMP)))
    return replace(curves, below=arm, above=arm)


def _curves(fit: Fit, contrasts: Contrasts, rows: Rows, u: Array, moments: Moments) -> Evaluation:
    """Wald's curves, blended level by level with the tilt's where a contrast is thin."""
    variances = contrasts.variances
    sandwich_weight = variances.sandwich_weight(moments.df)
    curves = _wald(contrasts, variances.blend(sandwich_weight), moments.df)
    full_review_share = (moments.cohort + moments.full_review) / moments.total
    evaluation = Evaluation(
        curves=curves,
        sandwich_weight=sandwich_weight,
        full_review_variance=variances.model * full_review_share,
    )
    thinness = ramp(moments.asymmetry, *ASYMMETRY_RAMP) * ramp(moments.df, *DF_RAMP)
    thinness *= fit.nuisance.imputation.dispersion > 0
    if not len(thin := np.flatnonzero(thinness)):
        return evaluation

    contrasts, moments, weight = contrasts[thin], moments[thin], thinness[thin]
    variances = contrasts.variances
    on_cohort = Influential.of(rows, u if len(thin) == len(thinness) else u[:, thin], moments)
    charts = Rows.charts(fit)
    on_charts = Influential.of(charts, charts.influence(contrasts.directions), moments)
    tilted = tilt(fit, contrasts, on_cohort, on_charts, moments)
    limits = unbounded(fit, on_cohort, on_charts, moments)
    unit = np.sqrt(variances.model)
    # The tilt knows the charts' noise. The cohort's, and that of estimating m, are added to it.
    other_noise = variances.design_effect * variances.model * moments.cohort / moments.total
    other_noise = np.outer(np.sqrt(other_noise + variances.imputation), LEVELS)

    def blended(wald: Array, arm: Array, is_open: Array) -> Array:
        arm = np.hypot(unit[:, None] * arm, other_noise)
        arm = wald[thin] + weight[:, None] * (arm - wald[thin])
        arms = wald.copy()
        arms[thin] = np.where((is_open | limits.uninformed)[:, None] & (LEVELS > 0), np.inf, arm)
        return arms

    estimate = curves.estimate.copy()
    estimate[thin] += weight * unit * tilted.correction
    curves = replace(
        curves,
        estimate=estimate,
        below=blended(curves.below, tilted.below, limits.below),
        above=blended(curves.above, tilted.above, limits.above),
        thinness=thinness,
    )
    return replace(evaluation, curves=curves)
