"""Breslow's baseline hazard and the risk sets' means, at given coefficients."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._typing import Array
from .cox_spells import Spells

#: Of the whole cohort's risk. A risk set this small is what rounding leaves of an empty one.
EMPTY = 1e-13


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """Functions of time have one entry for each position on the timeline."""

    spells: Spells
    weights: Array  # N: w
    relative: Array  # N: exp(eta)
    events: Array  # d(t), the weighted events

    @cached_property
    def risk(self) -> Array:
        """Return w exp(eta)."""
        return self.weights * self.relative

    @cached_property
    def at_risk(self) -> Array:
        """S0(t), the sum of w exp(eta) over the risk set, and infinite where that is empty."""
        total = self.spells.risk_sums(self.risk)
        floor = EMPTY * self.risk.sum()
        return np.where((total > floor) | (self.events > 0), np.maximum(total, floor), np.inf)

    @cached_property
    def hazard(self) -> Array:
        """The baseline hazard's steps, dLambda(t) = d(t) / S0(t)."""
        return self.events / self.at_risk

    @cached_property
    def expected(self) -> Array:
        """Each row's expected events, mu."""
        return self.relative * self.spells.while_at_risk(self.hazard)

    def mean_weights(self, steps: Array) -> Array:
        """The weights on the rows' x that give the sum over t of steps(t) xbar(t)."""
        return self.risk * self.spells.while_at_risk(steps / self.at_risk)

    def residuals(self, spells: Spells, values: Array) -> Array:
        """For each row, w times the integral of values(t) dM(t), with dM = dN - Y e^eta dLambda."""
        expected = self.risk * spells.while_at_risk(values * self.hazard)
        return self.weights * spells.at_events(values) - expected

    def residual_steps(self, spells: Spells) -> Array:
        """At each time, the sum of w dM(t) over the rows."""
        return spells.event_sums(self.weights) - spells.risk_sums(self.risk) * self.hazard
