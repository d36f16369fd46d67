"""What the charts say about a tilt t of the imputation: link(m_t) = link(m) + t g."""

from dataclasses import dataclass

import numpy as np

from .._typing import Array
from .cells import Cells

PRIOR_SCALE = 2.5  # of a Cauchy prior: Gelman and others' default for a logistic coefficient
ITERATIONS = 25
LONGEST_STEP = 2.0
TOLERANCE = 1e-4  # in standard errors


@dataclass(frozen=True, kw_only=True)
class TiltLikelihood:
    """The charts' log-likelihood for each of k contrasts. Those outside the cells are normal."""

    cells: Cells
    linear_score: Array
    linear_information: Array
    dispersion: Array  # it divides the log-likelihood; with clusters it has their design effect

    def _slopes(self, t: Array) -> tuple[Array, Array]:
        """The score, sum g (Y - m_t), and the information, sum g^2 V(m_t), for t (k x points)."""
        cells = self.cells
        assert cells.outcome is not None
        at_zero = cells.total(cells.mass * (cells.outcome - cells.mean)) + self.linear_score
        change, derivative = cells.change(t)
        linear, dispersion = self.linear_information[:, None], self.dispersion[:, None]
        score = at_zero[:, None] - change - linear * t
        return score / dispersion, (derivative + linear) / dispersion

    def _value(self, t: Array) -> Array:
        cells = self.cells
        assert cells.outcome is not None
        loss, _ = cells.family.loss_and_mean(cells.eta(t), cells.outcome[:, None])
        charts = np.divide(cells.mass, cells.slope, np.zeros(len(loss)), where=cells.slope != 0)
        linear = t * (self.linear_score[:, None] - self.linear_information[:, None] * t / 2)
        return (linear - cells.total(charts[:, None] * loss)) / self.dispersion[:, None]

    def estimate(self) -> tuple[Array, Array]:
        """The posterior mode, which is finite whatever the charts say, and its standard error."""
        t = np.zeros((self.cells.contrasts, 1))
        for _ in range(ITERATIONS):
            score, information = self._slopes(t)
            precision = 2 / (PRIOR_SCALE**2 + t**2)  # the log prior's slope is -precision * t
            curvature = information + precision * np.maximum(1 - precision * t**2, 0.1)
            step = (score - precision * t) / curvature
            reach = np.maximum(LONGEST_STEP, np.abs(t) / 2)
            t = t + step.clip(-reach, reach)
            if np.max(step**2 * curvature) < TOLERANCE:
                break
        return t[:, 0], curvature[:, 0] ** -0.5

    def z(self, t: Array) -> Array:
        """The evidence that the tilt is above each t (k x points), which should span the maximum.

        It is the smaller in size of the score statistic and the signed root of the likelihood
        ratio. The first is too bold when one case turns up where hardly any was expected, and the
        second when none does.
        """
        score, information = self._slopes(t)
        score_squared = score**2 / np.maximum(information, 1e-300)
        value = self._value(t)
        # From the best of the points, the rest of the way to the maximum is a parabola.
        best = value.argmax(axis=1)[:, None]
        maximum = np.take_along_axis(value + np.minimum(score_squared, 1) / 2, best, axis=1)
        return np.sign(score) * np.sqrt(np.minimum(score_squared, 2 * (maximum - value)))
