"""Inference for functions of the coefficients and of the baseline hazard up to a time tau.

The fit's hidden constant corrects the level of the whole baseline hazard, by sum M / D. Breslow's
estimate for stratum s needs its own correction, which is the augmented sum of

    integral up to tau of dM(t) / [Lambda_s(tau) S0(t)].

The difference between the two is a shape term. A function is then a contrast, whose curve the
shared machinery gives, plus some shape terms, which move that curve and add to its variance.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._equations.cox import CoxPilot, CoxScores
from .._equations.cox_spells import Exits, Spells, mixed
from .._estimation import clusters
from .._estimation.fit import Fit
from .._typing import Array
from .curves import LEVELS, Curves
from .functions import linearised, product, rescaled
from .inference import Inference

#: The weight on the sandwich in the shape terms' variance. They rest on the few charts with a
#: missed event, so it is the least that a coefficient's sandwich gets.
SANDWICH_WEIGHT = 0.5
EVENT_QUANTILES = 4  # the times over which the model-based variance spreads an unseen event
NEGLIGIBLE = 1e-3  # of the largest singular value, for a pattern of dependence on the strata
LEAST_RESCALING = 0.2  # the corrected events can be few or negative, by chance
LEAST_ARM = 0.5  # of its length: what an arm keeps if a shape term happens to cancel its noise


@dataclass(frozen=True, kw_only=True)
class Shapes:
    """For r shape terms, with the coefficients in the user's units."""

    correction: Array  # r
    slopes: Array  # r x p: how each would fall if the coefficients rose
    cov: Array  # r x r
    cross: Array  # r x p: their covariance with the coefficients


@dataclass(frozen=True, kw_only=True)
class BaselineInference:
    fit: Fit
    coefficients: Inference  # with the hidden constant

    @cached_property
    def pilot(self) -> CoxPilot:
        assert isinstance(self.fit.pilot, CoxPilot)
        return self.fit.pilot

    def cumulative_hazard(self, time: float) -> Array:
        """Where to linearise: each stratum's Lambda_s(tau), at the centre of the covariates."""
        return self._rescaling(time) * self._pilot_hazard(time)

    def _rescaling(self, time: float) -> float:
        """The share of the events that come by tau, as corrected over as the pilot has it.

        Late codes can leave the pilot far out at early times, and one step on the log scale would
        then overshoot.
        """
        baseline = self.pilot.baseline
        early = baseline.spells.line.time_at <= time
        corrected = baseline.events + self._residual_steps
        share = corrected[early].sum() / corrected.sum()
        return max(share * baseline.events.sum() / baseline.events[early].sum(), LEAST_RESCALING)

    @cached_property
    def _residual_steps(self) -> Array:
        return self.pilot.baseline.residual_steps(self._scores.spells)

    def _pilot_hazard(self, time: float) -> Array:
        baseline = self.pilot.baseline
        line = baseline.spells.line
        return np.bincount(line.stratum_at, baseline.hazard * (line.time_at <= time))

    def of(self, time: float, values: Array, gradient: Array, by_stratum: Array) -> Inference:
        """For k functions, from their values at the pilot and their derivatives.

        Those are by the coefficients (k x p), and by each stratum's log Lambda_s(tau) (k x strata).
        """
        _, sizes, patterns = np.linalg.svd(by_stratum, full_matrices=False)
        patterns = patterns[sizes > NEGLIGIBLE * sizes[0]]
        shapes = self._shapes(time, patterns)
        loadings = by_stratum @ patterns.T
        contrasts = gradient - loadings @ shapes.slopes
        pilot = self.fit.study.exog.scaling.to_raw(self.pilot.coef)
        level = linearised(self.coefficients, values, contrasts, pilot)
        cross = loadings @ shapes.cross @ contrasts.T
        added = loadings @ shapes.cov @ loadings.T + cross + cross.T
        correction = loadings @ shapes.correction

        def evaluate(matrix: Array) -> Curves:
            variance = np.einsum("kj,kj->k", product(matrix, added), matrix)
            return _widened(level.contrasts(matrix).plus(matrix @ correction), variance)

        curves = _widened(level.coefficients.plus(correction), np.diag(added))
        cov = rescaled(rescaled(level.cov, level.coefficients.se) + added, curves.bse)
        return Inference(coefficients=curves, cov=cov, evaluate=evaluate)

    @cached_property
    def _scores(self) -> CoxScores:
        fit = self.fit
        nuisance = fit.nuisance
        scores = fit.equation.scores(fit.study, fit.pilot, nuisance.imputation.mean, nuisance.prob)
        assert isinstance(scores, CoxScores)
        return scores

    @cached_property
    def _imputed(self) -> Spells:
        """Every row's history as if it had not been reviewed."""
        study = self.fit.study
        exits = Exits.of(study, EVENT_QUANTILES)
        if exits is not None and self.pilot.exits is not None:
            exits = replace(exits, without=self.pilot.exits.without)
        return mixed(study, exits, self.fit.nuisance.imputation.mean, 0.0)

    def _shapes(self, time: float, patterns: Array) -> Shapes:
        """Each pattern (r x strata) weights the strata's corrections."""
        study = self.fit.study
        scaling = study.exog.scaling
        baseline = self.pilot.baseline
        line = baseline.spells.line
        rescaling = self._rescaling(time)
        cumulative = self._pilot_hazard(time)
        cumulative = np.where(cumulative > 0, cumulative, np.inf)
        relative = (line.time_at <= time) / (cumulative[line.stratum_at] * baseline.at_risk)
        own = patterns[:, line.stratum_at] * relative
        level = patterns.sum(axis=1, keepdims=True) / baseline.events.sum()
        kernels = own / rescaling - level

        rows = np.array([baseline.residuals(self._scores.spells, kernel) for kernel in kernels])
        cov, cross = self._sandwich(rows)
        if not study.fully_reviewed:
            model_cov, model_cross = self._model(kernels)
            cov = SANDWICH_WEIGHT * cov + (1 - SANDWICH_WEIGHT) * model_cov
            cross = SANDWICH_WEIGHT * cross + (1 - SANDWICH_WEIGHT) * model_cross
        weights = np.array([baseline.mean_weights(k * baseline.events) for k in own - level])
        slopes = scaling.sums_to_raw(study.exog.column_sums(weights))
        slopes[:, -1] = 0  # a kernel averages 0 over the events
        return Shapes(
            correction=rows.sum(axis=1) - patterns.sum(axis=1) * (1 - 1 / rescaling),
            slopes=slopes,
            cov=cov,
            cross=scaling.to_raw(cross @ self.pilot.inverse),
        )

    def _sandwich(self, rows: Array) -> tuple[Array, Array]:
        """The shape terms' covariance, and theirs with the score, from their values by row."""
        study = self.fit.study
        partners = rows
        if study.groups is not None:
            codes = clusters.pooled_codes(study)
            totals = np.array([np.bincount(codes, term) for term in rows])
            partners = clusters.small_sample_factor(study) * totals[:, codes]
        return partners @ rows.T, np.array([self._scores.times(w).total() for w in partners])

    def _model(self, kernels: Array) -> tuple[Array, Array]:
        """What the sandwich would be on average, if the imputed events and times were right."""
        nuisance = self.fit.nuisance
        baseline = self.pilot.baseline
        spells = self._imputed
        imputed = nuisance.imputation.mean
        on_chart = baseline.weights**2 / nuisance.prob
        cohort = np.array([baseline.residuals(spells, kernel) for kernel in kernels])
        expected = np.array([spells.at_events(kernel) for kernel in kernels])
        second = kernels * spells.event_sums(on_chart) @ kernels.T
        cov = cohort @ cohort.T + second - on_chart * expected @ expected.T
        residual = baseline.weights * (imputed - self.pilot.mean)
        partners = cohort * residual + on_chart * expected * (1 - imputed)
        return cov, self.fit.study.exog.column_sums(partners) - self.pilot.drift_sums(partners)


def _widened(curves: Curves, variance: Array) -> Curves:
    """Add a variance, which may be negative, to each arm in quadrature."""

    def added(length: Array, extra: Array) -> Array:
        return np.sqrt(np.maximum(length**2 + extra, (LEAST_ARM * length) ** 2))

    by_level = np.outer(variance, LEVELS**2)
    return replace(
        curves,
        below=np.maximum.accumulate(added(curves.below, by_level), axis=1),
        above=np.maximum.accumulate(added(curves.above, by_level), axis=1),
        se=added(curves.se, variance),
    )
