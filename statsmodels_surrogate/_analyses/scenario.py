"""What is believed about the cohort before the next charts are read: the basis of every plan."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._equations.equation import Pilot
from .._equations.families import BINOMIAL, GAUSSIAN, SMALLEST_MEAN, Family
from .._equations.glm import GLMScores
from .._equations.regression import Regression
from .._estimation import clusters
from .._estimation.nuisance import Nuisance
from .._estimation.review import ReviewModel
from .._study.study import Study
from .._typing import Array

#: A linear or log-linear risk can leave (0, 1). It is held to this share of the average risk,
#: and its complement likewise.
LEAST_RISK = 0.2


@dataclass(frozen=True, kw_only=True)
class DesignEffects:
    """What clusters and strata do to the two parts of each coefficient's variance."""

    cohort: Array  # on the variance of a full review
    charts: Array  # on what is added by reading only some charts


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """An imputation and a pilot that are taken to be right, and the review so far."""

    nuisance: Nuisance
    pilot: Pilot
    family: Family  # of the model, not of the imputation
    review: ReviewModel
    #: p: the factor on each variance from Cox's baseline hazards, which absorb some information.
    absorbed: Array
    #: How much more common rows like each one are than in the data, once an effect is supposed.
    frequency: Array | float = 1.0

    @classmethod
    def of(cls, nuisance: Nuisance, pilot: Pilot, family: Family, review: ReviewModel) -> Scenario:
        """Cox's model is planned as the Poisson regression that has its expected events."""
        study = nuisance.study
        absorbed = np.ones(study.exog.p)
        if study.follow_up is not None:
            offset = family.link(pilot.mean)
            regression = Regression(study.exog, family, study.weights, offset)
            poisson = regression.linearised(np.zeros(study.exog.p))
            absorbed = np.diag(pilot.inverse) / np.diag(poisson.inverse)
            pilot = replace(poisson, coef=pilot.coef)
            if study.follow_up.surrogate_time is not None:
                nuisance = _with_uncertain_times(nuisance, pilot)
        return cls(nuisance=nuisance, pilot=pilot, family=family, review=review, absorbed=absorbed)

    @property
    def study(self) -> Study:
        return self.nuisance.study

    @property
    def is_binary(self) -> bool:
        return self.nuisance.imputation.family is BINOMIAL

    @property
    def eligible(self) -> Array:
        return self.study.eligible

    @cached_property
    def requested(self) -> Array:
        return self.review.picked & self.eligible

    @cached_property
    def left(self) -> Array:
        """The rows that the next wave may pick."""
        return self.eligible & ~self.requested

    @cached_property
    def prob_so_far(self) -> Array:
        """Each row's chance of having been requested."""
        return np.where(self.eligible & self.requested.any(), self.review.picking.prob, 0)

    @cached_property
    def response(self) -> float:
        """The share of requests that give a verdict, which is expected to hold."""
        verdicts = np.count_nonzero(self.study.reviewed & self.requested)
        return float(verdicts / np.count_nonzero(self.requested)) if verdicts else 1.0

    @cached_property
    def outcome_variance(self) -> Array:
        return self.nuisance.outcome_variance()

    @cached_property
    def full_variance(self) -> Array:
        """Each row's expected squared residual, were every chart read."""
        return self.nuisance.cohort_variance(self.pilot.mean) + self.outcome_variance

    def directions(self, which: Array) -> Array:
        """Return c'H^-1 for some coefficients (k x p). Times z, it is their u."""
        return self.study.exog.scaling.contrasts(which) @ self.pilot.inverse

    def variances(self, which: Array, probs: list[Array]) -> list[Array]:
        """Return sum u^2 w^2 [(m - mu)^2 + v / pi], for each of some chances of being requested."""
        exog = self.study.exog
        directions = self.directions(which)
        independent = []
        for prob in probs:
            pi = np.where(self.eligible, prob * self.response, 1)
            squares = self.full_variance + self.outcome_variance * (1 / pi - 1)
            independent.append(exog.sums_of_squares(directions, squares))
        if self.study.groups is None:
            return [self.absorbed[which] * variance for variance in independent]
        full = exog.sums_of_squares(directions, self.full_variance)
        effects = self.design_effects(which)
        return [effects.cohort * full + effects.charts * (total - full) for total in independent]

    def design_effects(self, which: Array) -> DesignEffects:
        """Measure the first on m - mu over the cohort, and the second on Y - m over the charts.

        They differ widely: a few hundred charts seldom share a patient, though the rows do. The
        surrogate's errors dilute the correlation of m - mu by the share of Y's variance that it
        has, so that is undone, up to the design effect of identical rows.
        """
        study = self.study
        absorbed = self.absorbed[which]
        if study.groups is None:
            return DesignEffects(cohort=absorbed, charts=absorbed)
        directions = self.directions(which)
        codes = clusters.pooled_codes(study)
        few_clusters = clusters.small_sample_factor(replace(study, y=np.zeros(study.exog.n)))

        def effect(residual: Array) -> Array:
            residual = study.weighted(residual)
            totals = GLMScores(study, residual).by_cluster(codes) @ directions.T
            independent = study.exog.sums_of_squares(directions, residual**2)
            ratio = np.square(totals).sum(axis=0) / np.where(independent > 0, independent, 1)
            return np.maximum(ratio, 1)

        imputed = self.nuisance.imputation.mean
        rows = study.rows
        surprise = np.zeros(len(imputed))
        surprise[rows] = (study.verdicts - imputed[rows]) / self.nuisance.prob[rows]
        known = study.scaled_up(np.where(study.reviewed, study.y, imputed)) - self.pilot.mean
        share = np.square(study.weighted(known)).sum() / self.full_variance.sum()
        undiluted = 1 + (effect(known) - 1) / np.clip(share, SMALLEST_MEAN, 1)
        sizes = np.bincount(study.groups)
        return DesignEffects(
            cohort=absorbed * few_clusters * np.minimum(undiluted, sizes @ sizes / sizes.sum()),
            charts=absorbed * few_clusters * effect(study.scaled_up(surprise)),
        )

    def supposing(self, column: int, value: float) -> Scenario:
        """The same cohort, had one coefficient this value and the surrogate erred as it does now.

        The other coefficients move as little as they can, which keeps the mean outcome.
        """
        study = self.study
        before = self.pilot.mean
        contrast = study.exog.scaling.contrasts(np.array([column]))[0]
        coef = self.pilot.moved(contrast, value)
        change = coef - self.pilot.coef
        regression = Regression(study.exog, self.family, study.weights, self.family.link(before))
        after = regression.mean(change)

        imputed = self.nuisance.imputation.mean
        frequency: Array | float = 1.0
        if self.is_binary:
            as_case, as_other = self._likelihood_ratios(after)
            if study.sensitivity is not None:
                missed = before.clip(0, 1) * (1 - study.sensitivity)
                imputed = np.where(self.eligible, imputed, missed)
            cases = imputed * as_case
            frequency = np.maximum(cases + (1 - imputed) * as_other, SMALLEST_MEAN)
            imputed = cases / frequency  # Bayes' rule
        elif self.family is GAUSSIAN:
            imputed = imputed + after - before
        else:
            imputed = imputed * after / np.maximum(before, SMALLEST_MEAN)

        if study.follow_up is not None:  # the follow-up times are reweighted too
            regression = replace(regression, weights=study.weighted(np.asarray(frequency)))
        imputation = replace(self.nuisance.imputation, mean=imputed)
        return replace(
            self,
            nuisance=replace(self.nuisance, imputation=imputation),
            pilot=replace(regression.linearised(change), coef=coef),
            frequency=frequency,
        )

    def _likelihood_ratios(self, after: Array) -> tuple[Array, Array]:
        """How much likelier a case and a non-case become on each row, as mu moves to ``after``."""
        before = self.pilot.mean
        if self.study.follow_up is not None:
            survival = np.exp(before - after)
            return survival * after / np.maximum(before, SMALLEST_MEAN), survival
        average = before.mean()
        lowest = LEAST_RISK * average if self.family is GAUSSIAN else SMALLEST_MEAN
        highest = 1 - (SMALLEST_MEAN if self.family is BINOMIAL else LEAST_RISK * (1 - average))
        risk = before.clip(lowest, highest)
        moved = (risk + after - before).clip(0, 1)
        return moved / risk, (1 - moved) / (1 - risk)


def _with_uncertain_times(nuisance: Nuisance, pilot: Pilot) -> Nuisance:
    """Scale v by (1 + L / 2)^2, where L is the cumulative hazard of a patient with no event.

    An event found also takes away the rest of the follow-up, which is half of it on average. So a
    verdict moves the martingale residual by more than 1.
    """
    imputation = nuisance.imputation
    hazard = np.average(pilot.mean, weights=1 - imputation.mean)
    imputation = replace(imputation, dispersion=(1 + hazard / 2) ** 2)
    return replace(nuisance, imputation=imputation, jump=None, timing=None)
