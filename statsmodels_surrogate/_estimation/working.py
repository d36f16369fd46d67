"""The working models that the estimate, its variance and every plan are built on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._typing import Array
from .imputation import Imputation, impute
from .regression import Linearisation, linearise
from .sample import Sample

PILOT_TOL = 1e-3  # the one step removes what is left


@dataclass(frozen=True)
class Working:
    sample: Sample
    prob: Array
    imputation: Imputation
    pilot: Linearisation

    @classmethod
    def of(cls, sample: Sample, prob: Array, imputer: Any = None) -> Working:
        cohort = sample.cohort
        if sample.reviewed.all():
            pilot = linearise(cohort, sample.y, 1e-7, exact=True)
            nothing = Imputation(pilot.mean, np.zeros((1, cohort.p)), *np.zeros((2, cohort.p)))
            return cls(sample, np.ones(cohort.n), nothing, pilot)
        imputation = impute(sample, prob, imputer)
        filled = np.where(sample.reviewed, sample.y, imputation.mean)
        return cls(sample, prob, imputation, linearise(cohort, filled, PILOT_TOL))

    def pseudo_outcome(self) -> Array:
        """M + R (Y - m) / pi, which is unbiased for Y however wrong m is."""
        rows, outcome = self.sample.rows, self.imputation.mean.copy()
        outcome[rows] += (self.sample.y[rows] - outcome[rows]) / self.prob[rows]
        return outcome


def fourth_moment(imputed: Array, prob: Array) -> Array:
    """The leading term of the pseudo-outcome's fourth central moment."""
    v = imputed * (1 - imputed)
    return v * (1 - 3 * v) / prob**3


def model_variance(imputed: Array, mean: Array, prob: Array) -> Array:
    """Each row's expected squared residual of the pseudo-outcome, if the imputation is right."""
    return (imputed - mean) ** 2 + imputed * (1 - imputed) / prob
