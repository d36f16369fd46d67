"""Power and sample size, from the model variance as a function of the review probabilities."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from .._estimation import link
from .._estimation.regression import Linearisation
from .._typing import Array
from .allocation import Outlook


class PowerCurve:
    """The two-sided power for one coefficient, against the number of charts in all."""

    def __init__(
        self, now: Outlook, column: int, effect: float, critical: float, planned: bool
    ) -> None:
        cohort, which = now.cohort, np.array([column])
        pilot = Linearisation.at(
            cohort, now.pilot.moved(cohort.scaling.contrasts(which)[0], effect)
        )
        # The surrogate errs as before, so Bayes' rule gives the new imputation, and says how much
        # more or less common each row's surrogate value becomes.
        before, m = np.clip(now.pilot.mean, 1e-12, 1 - 1e-12), now.imputed
        as_case = m * pilot.mean / before
        frequency = np.maximum(as_case + (1 - m) * (1 - pilot.mean) / (1 - before), 1e-300)
        self._then = then = replace(now, pilot=pilot, imputed=as_case / frequency)
        self._usefulness = then.usefulness(which) if planned else None
        squares = now.design_effect[column] * frequency * cohort.dot(then.directions(which))[0] ** 2
        self._known = squares @ (then.imputed - pilot.mean) ** 2
        self._unknown = squares * link.variance(then.imputed) / now.response
        self._effect, self._critical = abs(effect), critical
        self.done, self.most = int(now.picked.sum()), cohort.n

    def __call__(self, n: int) -> float:
        if n <= self.done:
            prob = self._then.prob * n / self.done
        else:
            prob = self._then.allocate(n - self.done, self._usefulness)[1]
        z = self._effect / np.sqrt(self._known + self._unknown @ (1 / prob))
        return float(ndtr(z - self._critical) + ndtr(-z - self._critical))

    def span(self, most: int | None) -> Array:
        """Numbers of charts for a plot: up to ``most``, or until the power is 90%."""
        if most is None:
            enough = self.charts_for(min(0.9, self(self.most)), self.done)
            most = min(max(enough, 2 * self.done), self.most)
        return np.unique(np.linspace(min(self.done, most), most, 30).round().astype(int))

    def charts_for(self, power: float, fewest: int) -> int:
        if (best := self(self.most)) < power:
            raise ValueError(
                f"Even a review of all {self.most:,} rows gives a power of only {best:.0%}, short "
                f"of {power:.0%}. This cohort is too small to detect that odds ratio: ask for a "
                "stronger effect or a lower power."
            )
        low, high = fewest - 1, self.most
        while high - low > 1:
            middle = max(int(np.sqrt(low * high)), low + 1)
            low, high = (low, middle) if self(middle) >= power else (middle, high)
        return high
