"""The two working models: who was reviewed, and what a review would have found."""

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
    jump: Array | None = None  # see `Pilot.jump`
    timing: Array | None = None  # see `Pilot.timing_variance`

    def gain(self, rows: Any = ALL) -> Array | float:
        """How much a row's score moves for each unit of its outcome."""
        weight = self.weight(rows)
        return weight if self.jump is None else weight * self.jump[rows]

    def weight(self, rows: Any = ALL) -> Array | float:
        """What multiplies a row's outcome in the equation: w, times any S / Se."""
        study = self.study
        gain = 1.0 if study.weights is None else study.weights[rows]
        if study.sensitivity is None:
            return gain
        return gain * study.flagged[rows] / study.sensitivity[rows]

    def cohort_variance(self, mean: Array, rows: Any = ALL) -> Array:
        """Return w^2 (m - mu)^2, the part that is there whatever is reviewed."""
        weights = self.study.weights
        fitted = mean[rows] if weights is None else weights[rows] * mean[rows]
        return (self.weight(rows) * self.imputation.mean[rows] - fitted) ** 2

    def outcome_variance(self, rows: Any = ALL) -> Array:
        """Return w^2 v. Divided by pi, it is the part that rests on the charts."""
        return self.gain(rows) ** 2 * self.imputation.variance(rows)

    def timing_variance(self, rows: Any = ALL) -> Array | float:
        """Return w^2 times the variance due to a reviewed time. It is divided by pi, as v is."""
        return 0.0 if self.timing is None else self.weight(rows) ** 2 * self.timing[rows]

    def model_variance(self, mean: Array, rows: Any = ALL) -> Array:
        """Return w^2 [(m - mu)^2 + v / pi], the expected square of a row's residual."""
        on_charts = self.outcome_variance(rows) + self.timing_variance(rows)
        return self.cohort_variance(mean, rows) + on_charts / self.prob[rows]

    def fourth_moment(self, rows: Any = ALL) -> Array:
        """The leading term of the residual's fourth moment."""
        return self.gain(rows) ** 4 * self.imputation.fourth_moment(rows) / self.prob[rows] ** 3
