"""The two working models: who was reviewed, and what a review would have found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._study.study import Study
from .._typing import Array
from .imputation import Imputation

ALL = slice(None)


@dataclass(frozen=True, kw_only=True)
class Nuisance:
    """Each method gives a moment of the weighted pseudo-outcome, if the imputation is right."""

    study: Study
    prob: Array  # pi, each row's chance of a verdict
    imputation: Imputation

    def gain(self, rows: Any = ALL) -> Array | float:
        """How much a row's score moves for each unit of its outcome: w, times any S / Se."""
        study = self.study
        gain = 1.0 if study.weights is None else study.weights[rows]
        if study.sensitivity is None:
            return gain
        return gain * study.flagged[rows] / study.sensitivity[rows]

    def cohort_variance(self, mean: Array, rows: Any = ALL) -> Array:
        """Return w^2 (m - mu)^2, the part that is there whatever is reviewed."""
        weights = self.study.weights
        fitted = mean[rows] if weights is None else weights[rows] * mean[rows]
        return (self.gain(rows) * self.imputation.mean[rows] - fitted) ** 2

    def outcome_variance(self, rows: Any = ALL) -> Array:
        """Return w^2 v. Divided by pi, it is the part that rests on the charts."""
        return self.gain(rows) ** 2 * self.imputation.variance(rows)

    def model_variance(self, mean: Array, rows: Any = ALL) -> Array:
        """Return w^2 [(m - mu)^2 + v / pi], the expected square of a row's residual."""
        return self.cohort_variance(mean, rows) + self.outcome_variance(rows) / self.prob[rows]

    def fourth_moment(self, rows: Any = ALL) -> Array:
        """The leading term of the residual's fourth moment."""
        return self.gain(rows) ** 4 * self.imputation.fourth_moment(rows) / self.prob[rows] ** 3
