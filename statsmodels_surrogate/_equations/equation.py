"""What the estimator needs from a model. The GLMs and Cox's model each supply it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._matrix.design_matrix import DesignMatrix
from .._study.study import Study
from .._typing import Array
from .effects import Effect
from .families import Family


@dataclass(frozen=True)
class Pilot:
    """The point at which an equation is linearised, in standardised coordinates."""

    coef: Array  # p
    mean: Array  # N: mu, the outcome that the model expects of each row
    information: Array  # p x p: H
    inverse: Array
    converged: bool = True

    def moved(self, contrast: Array, value: float) -> Array:
        """The nearest coefficients, in the metric of H, whose contrast has this value."""
        direction = self.inverse @ contrast
        return self.coef + direction * (value - contrast @ self.coef) / (contrast @ direction)

    def jump(self) -> Array | None:
        """How far each row's residual moves for a unit of its outcome, if that is not by 1."""
        return None

    def timing_variance(self, study: Study, imputed: Array) -> Array | None:
        """The variance of each row's residual that is left once its outcome is known, if any."""
        return None

    def drift(self, rows: Array, directions: Array) -> Array | None:
        """What to take from z'd (rows x k), if a row is compared only with some of the others."""
        return None

    def drift_sums(self, weights: Array) -> Array:
        """The weighted sums of that `drift` over the cohort, for each column (k x p)."""
        return np.zeros((len(weights), len(self.coef)))

    def outer_products(self, exog: DesignMatrix, weights: Array) -> Array:
        """The weighted sum of zz' over the cohort, with z net of its `drift`."""
        return exog.gram(weights)


@dataclass(frozen=True)
class Subsample:
    """Some rows of the cohort in local memory, for sums that need only be rough."""

    exog: DesignMatrix
    rows: Array  # their positions
    count: Array  # the rows of the cohort that each stands for


class Scores(Protocol):
    """Each row's augmented contribution to the score, h + R (psi - h) / pi.

    psi is the row's score, known only after review, and h is its imputed version, known for all.
    """

    def total(self) -> Array:
        """Their sum (p)."""

    def meat(self, subsample: Subsample) -> Array:
        """The sum of their outer products (p x p)."""

    def by_cluster(self, codes: Array) -> Array:
        """Their sum within each cluster (clusters x p)."""


class Equation(Protocol):
    @property
    def family(self) -> Family:
        """Says how a row's expected outcome moves with its linear predictor."""

    def effect(self, study: Study) -> Effect:
        """What a coefficient measures."""

    def pilot(self, study: Study, expected: Array) -> Pilot:
        """Solve the equation with each row's outcome, or its imputation, taken as known."""

    def scores(self, study: Study, pilot: Pilot, imputed: Array, prob: Array) -> Scores:
        """The contributions at the pilot, given m and pi."""

    def naive(self, study: Study, values: Array) -> tuple[Array, Array]:
        """The coefficients and covariance, in the user's units, with a surrogate as the outcome."""
