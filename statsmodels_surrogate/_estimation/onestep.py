"""The default estimate: one Newton step on the augmented score, from the pilot."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._typing import Array
from . import link
from .covariance import covariance
from .inversion import widen
from .working import Working


@dataclass(frozen=True)
class Estimates:
    """In the user's units."""

    params: Array
    cov: Array
    predict_params: Array
    equivalent_reviews: Array
    design_effect: Array
    widened: Array  # whether the interval was moved and widened for want of reviewed cases


def estimate(working: Working) -> Estimates:
    sample, pilot = working.sample, working.pilot
    cohort, scaling, inverse = sample.cohort, sample.cohort.scaling, pilot.inverse_hessian
    residual = working.pseudo_outcome() - pilot.mean
    score = cohort.column_sums(residual)
    step = inverse @ score  # iterating would not help: with p near n there is no root
    subset, kept = cohort.sample(residual + 0.37 * working.prob)
    spread = covariance(working, residual, subset, kept)
    moves, gains = widen(working, step, spread, subset, kept)
    cov = scaling.covariance_to_raw(spread.matrix) + np.diag(gains / scaling.scale**2)

    # James and Stein's factor: with many covariates the step is mostly noise, and predicts badly.
    noise = np.vdot(pilot.hessian, spread.matrix)
    trust = 1.0 if sample.reviewed.all() else max(0.0, 1 - noise / max(step @ score, 1e-300))
    return Estimates(
        scaling.to_raw(pilot.coef + step) + moves / scaling.scale,
        cov,
        scaling.to_raw(pilot.coef + trust * step),
        cohort.n * np.diag(scaling.covariance_to_raw(inverse)) / np.diag(cov),
        spread.design_effect,
        np.abs(moves) > 0.1 * np.sqrt(np.diag(spread.matrix)),
    )


class PseudoLikelihood:
    """The logistic log-likelihood of the pseudo-outcome, in the user's units."""

    def __init__(self, working: Working) -> None:
        self._cohort, self._outcome = working.sample.cohort, working.pseudo_outcome()

    def _terms(self, params: Array) -> tuple[Array, Array]:
        eta = self._cohort.dot(self._cohort.scaling.from_raw(params))
        return link.loss_and_mean(eta, self._outcome)

    def value(self, params: Array) -> float:
        return -float(self._terms(params)[0].sum())

    def score(self, params: Array) -> Array:
        residual = self._outcome - self._terms(params)[1]
        return self._cohort.scaling.sums_to_raw(self._cohort.column_sums(residual))

    def hessian(self, params: Array) -> Array:
        to_raw = self._cohort.scaling.sums_to_raw
        gram = self._cohort.gram(link.variance(self._terms(params)[1]), exact=True)
        return -to_raw(to_raw(gram).T)
