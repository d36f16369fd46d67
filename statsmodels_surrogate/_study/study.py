"""What is observed, and what the user has said about it: the input of every estimator."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .._matrix.design_matrix import DesignMatrix
from .._typing import Array
from .follow_up import FollowUp
from .surrogates import Surrogates


@dataclass(frozen=True)
class ReviewDesign:
    """What the user has said about how the charts were picked."""

    selected: Array | None = None
    prob: Array | None = None
    terms: tuple[list[str], Array] | None = None
    #: Reference levels of factors, each with the dummy columns of its other levels.
    baselines: list[tuple[str, Array]] = field(default_factory=list)

    def take(self, keep: Array) -> ReviewDesign:
        return ReviewDesign(
            selected=pick(self.selected, keep),
            prob=pick(self.prob, keep),
            terms=self.terms and (self.terms[0], self.terms[1][:, keep]),
            baselines=self.baselines,
        )


@dataclass(frozen=True, kw_only=True)
class Study:
    """Every array has one entry for each of the cohort's N rows."""

    exog: DesignMatrix
    names: list[str]  # of its columns, but for the last of Cox's model, which is a hidden constant
    outcome: str
    y: Array  # NaN where the chart has no verdict
    surrogates: Surrogates
    design: ReviewDesign = field(default_factory=ReviewDesign)
    groups: Array | None = None  # cluster codes 0, 1, ...
    weights: Array | None = None  # analysis weights w, scaled to a mean of 1
    offset: Array | None = None  # with the logarithm of any exposure
    sensitivity: Array | None = None  # assumed, of the first flag, when only it was followed up
    follow_up: FollowUp | None = None  # of Cox's model, whose y marks the events

    @cached_property
    def reviewed(self) -> Array:
        return ~np.isnan(self.y)

    @cached_property
    def rows(self) -> Array:
        """Positions of the reviewed rows."""
        return np.flatnonzero(self.reviewed)

    @cached_property
    def verdicts(self) -> Array:
        """The outcome on the reviewed rows."""
        return self.y[self.rows]

    @cached_property
    def charts(self) -> DesignMatrix:
        """The reviewed rows of the design matrix, in local memory."""
        return self.exog.take(self.reviewed)

    @cached_property
    def surrogate_sums(self) -> Array:
        """The sum of s z for each of the surrogates' scores s (q x p), which several steps need."""
        return self.exog.column_sums(self.surrogates.scores)

    @property
    def fully_reviewed(self) -> bool:
        return len(self.rows) == len(self.y)

    @cached_property
    def is_binary(self) -> bool:
        return bool(np.all((self.verdicts == 0) | (self.verdicts == 1)))

    @cached_property
    def flagged(self) -> Array:
        """The rows on which the first 0/1 surrogate is 1."""
        return self.surrogates.given[self.surrogates.flags[0]] == 1

    @cached_property
    def eligible(self) -> Array:
        """The rows whose charts a fit would use: only the flagged, given a sensitivity."""
        return np.ones(self.exog.n, bool) if self.sensitivity is None else self.flagged

    @cached_property
    def anchors(self) -> list[Array]:
        """Vectors that the imputation always uses, besides the surrogates and their indexes."""
        if self.follow_up is None:
            return [] if self.offset is None else [self.offset]
        if not self.surrogates.flags:
            return [self.follow_up.log_exposure(None)]
        # A long wait for a code and a long follow-up without one are different evidence.
        exposure = self.follow_up.log_exposure(self.flagged)
        sides = [side for side in (self.flagged, ~self.flagged) if side.any()]
        varying = [side for side in sides if np.ptp(exposure[side]) > 1e-9]
        return [side * (exposure - exposure[side].mean()) for side in varying]

    def weighted(self, values: Array) -> Array:
        return values if self.weights is None else self.weights * values

    def scaled_up(self, values: Array) -> Array:
        """Multiply by S / Se if a sensitivity is assumed: a flagged case stands for 1 / Se."""
        return values if self.sensitivity is None else values * self.flagged / self.sensitivity

    def filled(self, imputed: Array) -> Array:
        """The outcome that a pilot is fitted to: each verdict, and m where there is none."""
        return self.scaled_up(np.where(self.reviewed, self.y, imputed))

    def take(self, keep: Array) -> Study:
        """The marked rows, in local memory."""
        return Study(
            exog=self.exog.take(keep),
            names=self.names,
            outcome=self.outcome,
            y=self.y[keep],
            surrogates=self.surrogates.take(keep),
            design=self.design.take(keep),
            groups=pick(self.groups, keep),
            weights=pick(self.weights, keep),
            offset=pick(self.offset, keep),
            sensitivity=pick(self.sensitivity, keep),
            follow_up=self.follow_up and self.follow_up.take(keep),
        )


def pick(values: Array | None, rows: Array) -> Array | None:
    """Some rows of an optional vector."""
    return None if values is None else values[rows]
