"""From a fit to the confidence curve of any contrast."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._estimation.covariance import COLLAPSED, Variances
from .._estimation.fit import Fit
from .._estimation.subsample import subsample
from .._typing import Array
from .curves import LEVELS, Curves
from .groups import unbounded
from .influence import Moments, Rows
from .tilt import Influential, tilt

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


def evaluate(fit: Fit, contrasts: Array | None = None) -> Evaluation:
    """The curves of contrasts (k x coefficients) in the user's units, or of every column."""
    exog, inverse = fit.study.exog, fit.covariance.inverse
    one_step = exog.scaling.to_raw(fit.pilot.coef + fit.step)
    if contrasts is not None:
        contrasts = np.pad(contrasts, [(0, 0), (0, exog.p - contrasts.shape[1])])
        one_step, inverse = contrasts @ one_step, contrasts @ inverse
    variances = fit.covariance.variances(contrasts)
    if fit.study.fully_reviewed:
        return _ordinary(one_step, variances)
    directions = inverse / np.sqrt(variances.model)[:, None]

    parts: list[Evaluation] = []
    done: list[Array] = []
    charts = Rows.charts(fit)

    def run(rows: Rows, which: Array, is_final: bool) -> Array:
        """Evaluate the contrasts that these rows can stand for, and return the others."""
        left = []
        step = max(CELLS_AT_ONCE // len(rows.count), FEWEST_AT_ONCE)
        for start in range(0, len(which), step):
            some = which[start : start + step]
            u = rows.influence(directions[some])
            moments = rows.moments(u)
            if not is_final and not (fair := _is_fair(moments, rows)).all():
                left.append(some[~fair])
                some, u, moments = some[fair], u[:, fair], moments[fair]
            done.append(some)
            parts.append(
                _curves(
                    fit, rows, charts, u, moments, directions[some], one_step[some], variances[some]
                )
            )
        return np.concatenate(left) if left else which[:0]

    is_whole = len(fit.subsample.rows) == exog.n
    left = run(Rows.of(fit, fit.subsample), np.arange(len(one_step)), is_whole)
    if len(left):
        importance = _importance(fit, directions[left])
        focused = subsample(fit.nuisance, fit.pilot, importance, ROWS_EACH * len(left))
        run(Rows.of(fit, focused), left, True)
    return Evaluation.joined(parts, np.argsort(np.concatenate(done)))


def _ordinary(estimate: Array, variances: Variances) -> Evaluation:
    """With every chart read this is the usual fit, with robust standard errors."""
    separated = variances.sandwich < COLLAPSED * variances.model
    weight = 1.0 * ~separated
    curves = Curves.wald(estimate, np.sqrt(variances.blend(weight))).not_estimable(separated)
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


def _curves(
    fit: Fit,
    rows: Rows,
    charts: Rows,
    u: Array,
    moments: Moments,
    directions: Array,
    one_step: Array,
    variances: Variances,
) -> Evaluation:
    """Wald's curves, blended level by level with the tilt's where a contrast is thin."""
    sandwich_weight = variances.sandwich_weight(moments.df)
    curves = Curves.wald(one_step, np.sqrt(variances.blend(sandwich_weight)))
    evaluation = Evaluation(
        curves=curves,
        sandwich_weight=sandwich_weight,
        full_review_variance=variances.model
        * (moments.cohort + moments.full_review)
        / moments.total,
    )
    thinness = moments.thinness * (fit.nuisance.imputation.dispersion > 0)
    if not len(thin := np.flatnonzero(thinness)):
        return evaluation

    moments, variances, weight = moments[thin], variances[thin], thinness[thin]
    on_cohort = Influential.of(rows, u if len(thin) == len(thinness) else u[:, thin], moments)
    on_charts = Influential.of(charts, charts.influence(directions[thin]), moments)
    tilted = tilt(
        fit,
        on_cohort,
        on_charts,
        moments,
        sandwich_weight=sandwich_weight[thin],
        design_effect=variances.design_effect,
    )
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

    estimate = one_step.copy()
    estimate[thin] += weight * unit * tilted.correction
    curves = replace(
        curves,
        estimate=estimate,
        below=blended(curves.below, tilted.below, limits.below),
        above=blended(curves.above, tilted.above, limits.above),
        thinness=thinness,
    )
    return replace(evaluation, curves=curves)
