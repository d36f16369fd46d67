"""The score equation of a generalised linear model with its canonical link."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._study.study import Study
from .._typing import Array
from . import effects
from .equation import Pilot, Subsample
from .families import BINOMIAL, GAUSSIAN, POISSON, Family
from .regression import Regression

PILOT_TOL = 0.01  # in logits: the one step removes all but the square of what is left
EXACT_TOL = 1e-7  # for a fit that is reported as it stands
MINOR_SHARE = 0.02  # a part of the variance this small may come from a subsample of the rows


def pseudo_outcome(study: Study, imputed: Array, prob: Array) -> Array:
    """Return m + R (Y - m) / pi, whose mean is that of Y however wrong m is.

    With an assumed sensitivity, it is multiplied by S / Se.
    """
    rows = study.rows
    outcome = imputed.copy()
    outcome[rows] += (study.verdicts - imputed[rows]) / prob[rows]
    return study.scaled_up(outcome)


@dataclass(frozen=True)
class GLMScores:
    """Row i contributes residual_i z_i, with residual = w (pseudo-outcome - mu)."""

    study: Study
    residual: Array

    def total(self) -> Array:
        return self.study.exog.column_sums(self.residual)

    def meat(self, subsample: Subsample) -> Array:
        study = self.study
        squares = self.residual**2
        on_charts = squares[study.rows]
        elsewhere = squares * ~study.reviewed
        # The charts often carry nearly all of it, which spares a pass over the cohort.
        if len(subsample.rows) == study.exog.n or elsewhere.sum() > MINOR_SHARE * on_charts.sum():
            return study.exog.gram(squares, exact=study.fully_reviewed)
        rest = subsample.exog.gram(elsewhere[subsample.rows] * subsample.count)
        return study.charts.gram(on_charts, exact=True) + rest

    def by_cluster(self, codes: Array) -> Array:
        members = sparse.csc_array((self.residual, codes, np.arange(len(codes) + 1)))
        return self.study.exog.column_sums(members)


@dataclass(frozen=True)
class GLM:
    """The equation sum w x (Y - mu) = 0, with information H = sum w V(mu) xx'."""

    family: Family

    def effect(self, study: Study) -> effects.Effect:
        if self.family is BINOMIAL:
            return effects.ODDS_RATIO
        if self.family is GAUSSIAN:
            return effects.RISK_DIFFERENCE if study.is_binary else effects.MEAN_DIFFERENCE
        if study.offset is None and study.is_binary:
            return effects.RISK_RATIO
        is_count = not np.any(study.verdicts % 1)
        return effects.RATE_RATIO if is_count else effects.MEAN_RATIO

    def regression(self, study: Study) -> Regression:
        return Regression(study.exog, self.family, study.weights, study.offset)

    def pilot(self, study: Study, expected: Array) -> Pilot:
        exact = study.fully_reviewed
        return self.regression(study).fit(expected, EXACT_TOL if exact else PILOT_TOL, exact=exact)

    def scores(self, study: Study, pilot: Pilot, imputed: Array, prob: Array) -> GLMScores:
        residual = pseudo_outcome(study, imputed, prob) - pilot.mean
        return GLMScores(study, study.weighted(residual))

    def naive(self, study: Study, values: Array) -> tuple[Array, Array]:
        """As an analyst would run it: `Logit`'s own errors, and robust ones for anything else."""
        regression = self.regression(study)
        if not (known := ~np.isnan(values)).all():
            regression = regression.on_rows(known)
        exog, values = regression.exog, values[known]
        if not exog.full_rank or (self.family is POISSON and values.min() < 0):
            return np.full(exog.p, np.nan), np.full((exog.p, exog.p), np.nan)
        fit = regression.fit(values, 10 * EXACT_TOL)
        cov = fit.inverse
        if self.family is not BINOMIAL or study.weights is not None:
            cov = cov @ exog.gram(regression.weighted(values - fit.mean) ** 2) @ cov
        return exog.scaling.to_raw(fit.coef), exog.scaling.covariance_to_raw(cov)
