"""The variance of the one-step estimate: a sandwich and a model, blended contrast by contrast."""

from dataclasses import dataclass

import numpy as np

from .._equations.equation import Pilot, Scores, Subsample
from .._typing import Array
from . import clusters
from .nuisance import Nuisance

#: The sandwich gets half of the weight with no degrees of freedom, and three quarters with this
#: many. With the sandwich alone, intervals for rare codes cover too seldom; with the model alone,
#: those for a covariate that changes how the surrogate errs.
MODEL_DF = 20.0
COLLAPSED = 1e-3  # a sandwich this far below the model has no residuals left to measure


@dataclass(frozen=True, kw_only=True)
class Variances:
    """The parts of the variance of k contrasts."""

    sandwich: Array
    model: Array  # without clusters
    imputation: Array
    design_effect: Array  # what clusters multiply the model by

    def __getitem__(self, which: Array) -> Variances:
        return Variances(**{name: values[which] for name, values in vars(self).items()})

    def sandwich_weight(self, df: Array) -> Array:
        """Return (df + 10) / (df + 20). With clusters, df counts them rather than the charts."""
        df = df / self.design_effect
        return (df + MODEL_DF / 2) / (df + MODEL_DF)

    def blend(self, weight: Array) -> Array:
        """Return a sandwich + (1 - a) model + imputation, for the weight a on the sandwich."""
        model = self.design_effect * self.model
        return weight * self.sandwich + (1 - weight) * model + self.imputation


@dataclass(frozen=True, kw_only=True)
class Covariance:
    """Matrices (p x p) in the user's units, with u = H^-1 x for each row.

    The sandwich is the sum of the outer products of H^-1 times the rows' scores, or the clusters'.
    The model is its expectation if m is right: the sum of w^2 [(m - mu)^2 + v / pi] uu'.
    """

    inverse: Array  # H^-1
    sandwich: Array
    unclustered: Array | None  # the sandwich that ignores clusters, if there are any
    model: Array
    jackknife: Array  # folds x p, whose cross-product is the variance due to estimating m
    small_sample: float

    def variances(self, contrasts: Array | None = None) -> Variances:
        """For the rows of ``contrasts``, or for the coefficients."""

        def diagonal(matrix: Array) -> Array:
            if contrasts is None:
                return np.diag(matrix)
            return np.einsum("kp,kp->k", contrasts @ matrix, contrasts)

        moves = self.jackknife if contrasts is None else self.jackknife @ contrasts.T
        sandwich = diagonal(self.sandwich)
        effect = np.ones(len(sandwich))
        if self.unclustered is not None:
            effect = np.maximum(sandwich / np.maximum(diagonal(self.unclustered), 1e-300), 1)
        return Variances(
            sandwich=self.small_sample * sandwich,
            model=diagonal(self.model),
            imputation=np.square(moves).sum(axis=0),
            design_effect=self.small_sample * effect,
        )

    def blended(self, weight: Array) -> Array:
        """The matrix whose diagonal is the coefficients' `Variances.blend`."""
        on_sandwich = np.sqrt(weight * self.small_sample)
        on_model = np.sqrt((1 - weight) * self.variances().design_effect)
        matrix = np.outer(on_sandwich, on_sandwich) * self.sandwich
        matrix += np.outer(on_model, on_model) * self.model
        matrix += self.jackknife.T @ self.jackknife
        return matrix


def covariance(
    nuisance: Nuisance, pilot: Pilot, scores: Scores, subsample: Subsample
) -> Covariance:
    study = nuisance.study
    scaling = study.exog.scaling
    # From a score in standardised coordinates, to the coefficients in the user's units.
    bread = scaling.to_raw(pilot.inverse)

    def sandwich(meat: Array) -> Array:
        return bread.T @ meat @ bread

    independent = clustered = sandwich(scores.meat(subsample))
    if study.groups is not None:
        totals = scores.by_cluster(clusters.pooled_codes(study)) @ bread
        clustered = totals.T @ totals
    moves = nuisance.imputation.noise @ bread
    return Covariance(
        inverse=scaling.to_raw(bread.T),
        sandwich=clustered,
        unclustered=None if study.groups is None else independent,
        model=sandwich(pilot.outer_products(study.exog, nuisance.model_variance(pilot.mean))),
        jackknife=np.sqrt(1 - 1 / len(moves)) * moves,
        small_sample=clusters.small_sample_factor(study),
    )
