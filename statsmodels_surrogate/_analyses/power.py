"""Power and sample size, from the model variance as a function of the review probabilities."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from .._equations.families import BINOMIAL, expit, logit
from .._equations.regression import Regression
from .._matrix.design_matrix import DesignMatrix
from .._numerics.ramp import ramp
from .._typing import Array
from ..exceptions import InputError
from .allocation import Outlook, model_variance

ANCHORS = 3  # the imputation's constant, surrogate and index


def thinness(df: Array) -> Array:
    return ramp(df, 40, 20)


def null_variance(imputed: Array, imputed0: Array, mean0: Array, prob: Array) -> Array:
    """As `model_variance`, were the truth ``imputed0`` while the score still uses ``imputed``."""
    return model_variance(imputed0, mean0, prob) + (1 / prob - 1) * (imputed0 - imputed) ** 2


def rarity(cohort: DesignMatrix, wanted: Array) -> tuple[Array, Array]:
    """How rare or skewed the wanted columns are, 0 to 1, and which are indicators in any units."""
    scaling, two_valued = cohort.scaling, cohort.scaling.binary.copy()
    kurtosis = np.where(two_valued, scaling.sd, 1) ** -2.0 - 3
    if len(others := np.flatnonzero(wanted & ~two_valued)):
        z = cohort.columns(others)
        if scaling.constant is None:  # then the columns come uncentred
            scale, mean, sd = (v[others, None] for v in (scaling.scale, scaling.mean, scaling.sd))
            z = (z * scale - mean) / sd
        low, high = z.min(axis=1), z.max(axis=1)
        two_valued[others] = ((z == low[:, None]) | (z == high[:, None])).all(axis=1)
        fourth = np.einsum("kn,kn->k", np.square(z, out=z), z) / cohort.n
        kurtosis[others] = np.where(two_valued[others], low**2 + high**2 - 1, fourth)
    return ramp(kurtosis, 5, 7), two_valued


def fourth_moment(imputed: Array, prob: Array) -> Array:
    v = imputed * (1 - imputed)
    return v * (1 - 3 * v) / prob**3


class PowerCurve:
    """The two-sided power for one coefficient, against the number of charts in all."""

    def __init__(
        self, now: Outlook, column: int, effect: float, critical: float, planned: bool
    ) -> None:
        cohort, which = now.cohort, np.array([column])
        pilot = Regression(cohort).linearised(
            now.pilot.moved(cohort.scaling.contrasts(which)[0], effect)
        )
        # The surrogate errs as before, so Bayes' rule gives the new imputation, and says how much
        # more or less common each row's surrogate value becomes.
        before, m = np.clip(now.pilot.mean, 1e-12, 1 - 1e-12), now.imputed
        as_case = m * pilot.mean / before
        frequency = np.maximum(as_case + (1 - m) * (1 - pilot.mean) / (1 - before), 1e-300)
        self._then = then = replace(now, pilot=pilot, imputed=as_case / frequency)
        self._usefulness = then.usefulness(which) if planned else None
        self._effect, self._critical = abs(effect), critical
        self.done, self.most = int(now.picked.sum()), cohort.n

        direction = then.directions(which)[0]
        u = cohort.dot(direction)
        self._squares = now.design_effect[column] * frequency * u**2
        self._rarity = rarity(cohort, np.arange(cohort.p) == column)[0][column]
        shift = effect * u / (cohort.scaling.contrasts(which)[0] @ direction)
        self._null = [expit(logit(p) - shift) for p in (then.imputed, pilot.mean)]
        self._score = abs((pilot.mean - self._null[1]) @ u)
        self._fourth = self._squares**2 / frequency

    def __call__(self, n: int) -> float:
        then = self._then
        if n <= self.done:
            prob = then.prob * n / self.done * then.response
        else:
            prob = then.allocate(n - self.done, self._usefulness)[1] * then.response
        variance = self._squares @ model_variance(then.imputed, then.pilot.mean, prob)
        at_zero = self._squares @ null_variance(then.imputed, self._null[0], self._null[1], prob)
        df = 2 * variance**2 / (self._fourth @ fourth_moment(then.imputed, prob))
        # The imputation is estimated too, from the information in these same charts.
        inflation = 1 + ANCHORS / (prob @ BINOMIAL.variance(then.imputed))

        def beyond(mean: float, null: float) -> float:
            z = np.array([mean, -mean]) - self._critical * np.sqrt(inflation * null)
            return float(ndtr(z / np.sqrt(inflation * variance)).sum())

        # The fit's test is linearised between the truth and zero; for a rare exposure, at zero.
        wald, score = beyond(self._effect, variance), beyond(self._score, at_zero)
        return (wald + score - float(self._rarity * thinness(df)) * max(wald - score, 0)) / 2

    def span(self, most: int | None) -> Array:
        """Numbers of charts for a plot: up to ``most``, or until the power is 90%."""
        if most is None:
            enough = self.charts_for(min(0.9, self(self.most)), self.done)
            most = min(max(enough, 2 * self.done), self.most)
        return np.unique(np.linspace(min(self.done, most), most, 30).round().astype(int))

    def charts_for(self, power: float, fewest: int) -> int:
        if (best := self(self.most)) < power:
            raise InputError(
                f"Even a review of all {self.most:,} rows gives a power of only {best:.0%}, short "
                f"of {power:.0%}. This cohort is too small to detect that odds ratio: ask for a "
                "stronger effect or a lower power."
            )
        low, high = fewest - 1, self.most
        while high - low > 1:
            middle = max(int(np.sqrt(low * high)), low + 1)
            low, high = (low, middle) if self(middle) >= power else (middle, high)
        return high
