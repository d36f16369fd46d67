"""Power and precision, from the model variance as a function of the review probabilities."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from .._equations.families import expit, logit
from .._estimation.imputation import NORMAL_KURTOSIS
from .._inference.influence import ASYMMETRY_RAMP
from .._numerics.ramp import ramp
from .._typing import Array
from .allocation import CERTAIN, fill, overall_prob, priority, wave_prob
from .scenario import Scenario

#: The imputation's constant, surrogate and index, whose noise adds to the estimate's.
IMPUTATION_TERMS = 3
#: Rows whose priorities and chances so far agree within this, on the log scale, are pooled.
#: It moves a variance by well under 1%.
STRATUM_WIDTH = 0.04
#: How much wider a tilted interval is than Wald's. Measured: see width_before_review among the
#: planning studies, where without it the width for a 4% exposure is a quarter too small.
WIDENING = 0.06
LEAST_PROB = 1e-8  # stands in for a chance of 0
LARGEST_TILT = 8.0  # logits on a typical chart: by then m is as good as 0 or 1
TILT_TOL = 0.01  # logits


@dataclass(frozen=True, kw_only=True)
class Strata:
    """Sums over rows that would get the same chance of review, so that a curve needs no rows."""

    priority: Array | None  # None for a random review
    so_far: Array
    left: Array  # rows that can still be picked
    information: Array  # about the imputation, were they all read
    variance: Array  # sum u^2 w^2 v
    null_variance: Array  # the same, where the test takes v to be under the null
    skew: Array  # sum u^3 w^3 v
    absolute_skew: Array  # sum |u|^3 w^3 v


@dataclass(frozen=True, kw_only=True)
class PowerCurve:
    """One coefficient's test and interval, against the number of charts requested in all."""

    strata: Strata
    done: int  # charts requested so far
    most: int  # that there are
    response: float
    effect: float  # the coefficient's distance from zero
    drift: float  # the mean of the score at zero, in the same units
    full_variance: float  # were every chart read
    design_effect: float  # on the rest
    heavy_tails: float | None  # 1 - 3 / kurtosis(u); None unless the outcome is binary

    def power(self, n: int, critical: float) -> float:
        """The chance that the two-sided test rejects.

        Where a few charts carry the coefficient, the fit needs both the score test, with its
        variance at zero, and the likelihood ratio, whose variance is a third of the way from there
        to the truth. Elsewhere it uses Wald's test.
        """
        prob = self._prob(n)
        variance = self._variance(prob, self.strata.variance)

        def rejects(mean: float, assumed_variance: float) -> float:
            margins = np.array([mean, -mean]) - critical * np.sqrt(assumed_variance)
            return float(ndtr(margins / np.sqrt(variance)).sum())

        wald = rejects(self.effect, variance)
        if self.heavy_tails is None:
            return wald
        at_zero = self._variance(prob, self.strata.null_variance)
        tilted = rejects(self.drift, max(at_zero, (2 * at_zero + variance) / 3))
        weight = self._thinness(prob)
        return weight * tilted + (1 - weight) * wald

    def width(self, n: int, critical: float) -> float:
        """The interval's median width: Wald's, times 1 + c z^2 / K as far as the fit tilts it.

        K is the information in the charts that carry the coefficient, about their number of cases.
        """
        strata = self.strata
        prob = self._prob(n)
        wald = 2 * critical * np.sqrt(self._variance(prob, strata.variance))
        if self.heavy_tails is None:
            return float(wald)
        cases = (strata.variance @ prob**-1) ** 3 / (strata.absolute_skew @ prob**-2) ** 2
        return float(wald * (1 + self._thinness(prob) * WIDENING * critical**2 / cases))

    def fewest(self, suffices: Callable[[int], bool], at_least: int) -> int:
        """The smallest number of charts that suffices, or all of them."""
        return bisect_left(range(self.most), True, min(at_least, self.most), key=suffices)

    def _prob(self, n: int) -> Array:
        """Each stratum's chance of a verdict."""
        strata = self.strata
        more = n - self.done
        if more <= 0:
            requested = strata.so_far * n / self.done
        elif strata.priority is None:
            requested = overall_prob(strata.so_far, more / (self.most - self.done))
        else:
            target = strata.priority * fill(strata.priority, strata.so_far, strata.left, more)
            requested = overall_prob(strata.so_far, wave_prob(target, strata.so_far))
        return np.maximum(requested * self.response, LEAST_PROB)

    def _variance(self, prob: Array, on_charts: Array) -> float:
        """Return the full review's variance, plus (1 + k / I) sum u^2 w^2 v (1 / pi - 1).

        The imputation's k coefficients are estimated from the information I in the same charts.
        """
        inflation = 1 + IMPUTATION_TERMS / (prob @ self.strata.information)
        sampling = on_charts @ (1 / prob - 1)
        return float(self.full_variance + self.design_effect * inflation * sampling)

    def _thinness(self, prob: Array) -> float:
        """The weight that the fit will give to its tilted test."""
        assert self.heavy_tails is not None
        if prob.min() > CERTAIN:
            return 0.0
        lopsided = (self.strata.skew @ prob**-2) / (self.strata.absolute_skew @ prob**-2)
        return float(ramp(np.maximum(lopsided**2, self.heavy_tails), *ASYMMETRY_RAMP))


class Forecast:
    """One coefficient's part in each row, were its true value ``effect`` (None: the pilot's)."""

    def __init__(self, scenario: Scenario, column: int, effect: float | None) -> None:
        self._which = np.array([column])
        self._design_effects = scenario.design_effects(self._which)
        exog = scenario.study.exog
        contrast = exog.scaling.contrasts(self._which)[0]
        if effect is not None:
            scenario = scenario.supposing(column, effect)
        self._scenario = scenario
        self._effect = float(contrast @ scenario.pilot.coef)

        direction = scenario.directions(self._which)[0]
        self._u = exog.dot(direction)
        shift = self._u * (self._effect / (contrast @ direction))
        mean = scenario.pilot.mean
        null_mean = scenario.family.mean(scenario.family.link(mean) - shift)
        self._drift = float(self._u @ scenario.study.weighted(mean - null_mean))

    def curve(self, planned: bool) -> PowerCurve:
        """For further charts that come from a plan for this coefficient, or at random."""
        scenario = self._scenario
        squares = self._u**2
        full_variance = (scenario.frequency * squares) @ scenario.full_variance
        weighted = scenario.study.weighted(scenario.study.weighted(squares))
        kurtosis = len(weighted) * (weighted @ weighted) / weighted.sum() ** 2
        return PowerCurve(
            strata=self._strata(priority(scenario, self._which) if planned else None),
            done=int(scenario.requested.sum()),
            most=int(scenario.eligible.sum()),
            response=scenario.response,
            effect=abs(self._effect),
            drift=abs(self._drift),
            full_variance=float(self._design_effects.cohort[0] * full_variance),
            design_effect=float(self._design_effects.charts[0]),
            heavy_tails=float(1 - NORMAL_KURTOSIS / kurtosis) if scenario.is_binary else None,
        )

    def _strata(self, priorities: Array | None) -> Strata:
        scenario = self._scenario
        codes = _log_bins(scenario.prob_so_far)
        if priorities is not None:
            codes = codes + (codes.max() + 1) * _log_bins(priorities)
        rows = np.bincount(codes, scenario.eligible)
        kept = rows > 0

        def total(values: Array) -> Array:
            return np.bincount(codes, values)[kept]

        def average(values: Array) -> Array:
            return total(values) / rows[kept]

        influence = self._u * scenario.nuisance.gain()
        frequency = scenario.frequency * scenario.eligible
        squares = frequency * influence**2
        v = scenario.nuisance.imputation.variance()
        null_v = self._null_variance(influence, priorities) if scenario.is_binary else v
        variance = squares * v
        cubes = variance * influence
        left = total(frequency * scenario.left)
        return Strata(
            priority=None if priorities is None else average(priorities),
            so_far=average(scenario.prob_so_far),
            left=left * scenario.left.sum() / (left.sum() or 1),
            information=total(frequency * v if scenario.is_binary else frequency),
            variance=total(variance),
            null_variance=total(squares * null_v),
            skew=total(cubes),
            absolute_skew=total(np.abs(cubes)),
        )

    def _null_variance(self, influence: Array, priorities: Array | None) -> Array:
        """Return v once logit m is tilted along u / pi, as the fit does, to cancel the effect."""
        scenario = self._scenario
        imputed = scenario.nuisance.imputation.mean
        along = influence if priorities is None else influence / (priorities + ~scenario.eligible)
        weights = scenario.frequency * influence * np.sign(self._drift)
        typical = (np.abs(influence) @ np.abs(along)) / np.abs(influence).sum()
        along = along * (np.sign(self._drift) / typical)
        logits = logit(imputed)
        goal = weights @ imputed - abs(self._drift)

        def excess(tilt: float) -> float:
            return float(weights @ expit(logits - tilt * along) - goal)

        tilt = LARGEST_TILT
        if excess(0) <= 0:  # no effect
            tilt = 0
        elif excess(LARGEST_TILT) < 0:
            tilt = brentq(excess, 0, LARGEST_TILT, xtol=TILT_TOL)
        return replace(scenario.nuisance.imputation, mean=expit(logits - tilt * along)).variance()


def _log_bins(values: Array) -> Array:
    bins = np.rint(np.log(np.maximum(values, LEAST_PROB)) / STRATUM_WIDTH)
    return (bins - bins.min()).astype(np.intp)
