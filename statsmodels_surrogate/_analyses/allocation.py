"""Spreading a budget of charts over the rows that are left."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._equations.equation import Pilot
from .._equations.families import BINOMIAL, expit, logit
from .._equations.glm import PILOT_TOL
from .._equations.regression import Regression, surrogate_fit
from .._estimation.fit import Fit
from .._estimation.review import ReviewModel
from .._matrix.design_matrix import FEW, DesignMatrix
from .._study.study import Study
from .._typing import Array
from ..exceptions import InputError

FLOOR = 0.15  # of the average usefulness: caps the weight of a row that the model misjudges
DOUBT = 0.25  # of the average variance, added to every row: a small pilot is overconfident


def model_variance(imputed: Array, mean: Array, prob: Array) -> Array:
    return (imputed - mean) ** 2 + imputed * (1 - imputed) / prob


@dataclass(frozen=True)
class Outlook:
    """What is believed about the cohort before the next charts are read."""

    cohort: DesignMatrix
    imputed: Array
    pilot: Pilot
    picked: Array  # rows already requested
    prob: Array  # with which they were
    response: float  # the share of requests that give a verdict
    design_effect: Array

    def directions(self, which: Array) -> Array:
        """Coefficients of each term's decorrelated covariate, in the user's units."""
        return self.cohort.scaling.contrasts(which) @ self.pilot.inverse

    def variances(self, which: Array, prob: Array) -> Array:
        weights = model_variance(self.imputed, self.pilot.mean, prob * self.response)
        effect = self.design_effect[which]
        return effect * self.cohort.sums_of_squares(self.directions(which), weights)

    def usefulness(self, which: Array) -> Array:
        """Neyman's allocation: the standard deviation of what each chart would tell."""
        directions, v = self.directions(which), BINOMIAL.variance(self.imputed)
        directions /= np.sqrt(self.cohort.sums_of_squares(directions, v))[:, None]
        if len(which) > FEW:  # a few random combinations measure a sum of many squares
            directions = np.random.default_rng(0).standard_normal((FEW, len(which))) @ directions
        raw = self.cohort.scaling.to_raw(directions)
        squares = self.cohort.apply(lambda x: np.square(raw @ x.T).sum(axis=0), width=len(raw))
        size = np.sqrt((v + DOUBT * v.mean()) * squares)
        return np.maximum(size / size.mean(), FLOOR)

    def allocate(self, n: float, usefulness: Array | None) -> tuple[Array, Array]:
        """Each row's chance in a wave of n, and over all waves. No ``usefulness``: at random."""
        left, room = ~self.picked, np.maximum(1 - self.prob, 1e-9)
        if usefulness is None:
            wave = np.full(len(left), n / left.sum())
        else:
            slope, offset = usefulness / room, self.prob / room
            scale = _fill(slope[left], offset[left], n)
            wave = np.clip(scale * slope - offset, 0, 1)
        return wave * left, np.minimum(self.prob + room * wave, 1)


def _fill(slope: Array, offset: Array, n: float) -> float:
    """The c at which clip(c * slope - offset, 0, 1) sums to n, by safeguarded Newton steps."""
    low, high = 0.0, float(((1 + offset) / slope).max())
    scale = min((n + offset.sum()) / slope.sum(), high)
    for _ in range(200):
        values = scale * slope - offset
        excess = np.clip(values, 0, 1).sum() - n
        if abs(excess) < 1e-7:
            break
        low, high = (low, scale) if excess > 0 else (scale, high)
        scale -= excess / max(slope @ ((values > 0) & (values < 1)), 1e-100)
        scale = scale if low < scale < high else (low + high) / 2
    return scale


def draw(wave: Array, n: int, rng: np.random.Generator) -> Array:
    """Exactly n positions with these inclusion probabilities: a shuffled systematic sample."""
    certain = np.flatnonzero(wave > 1 - 1e-6)[:n]
    order = rng.permutation(np.flatnonzero((wave > 0) & (wave <= 1 - 1e-6)))
    if (rest := n - len(certain)) == 0:
        return certain
    edges = np.cumsum(wave[order])
    points = (rng.random() + np.arange(rest)) * edges[-1] / rest
    return np.sort(np.r_[certain, order[np.searchsorted(edges, points)]])


def assumed(
    cohort: DesignMatrix, flag: Array, sensitivity: float, specificity: float
) -> tuple[Array, Pilot]:
    """The imputation and pilot that an assumed accuracy implies, with no chart read."""
    false_rate, youden = 1 - specificity, sensitivity + specificity - 1
    share = float(np.nanmean(flag))
    if not false_rate < share < sensitivity:
        raise InputError(
            f"{share:.1%} of the cohort is flagged, but sensitivity={sensitivity} and "
            f"specificity={specificity} allow only {false_rate:.1%} to {sensitivity:.1%}. "
            f"Assume a higher {'specificity' if share <= false_rate else 'sensitivity'}."
        )
    prevalence = (share - false_rate) / youden
    flagged = surrogate_fit(cohort, np.where(np.isnan(flag), share, flag), True, PILOT_TOL)
    # The accuracy is a guess, so no row is taken to be beyond doubt.
    risk = np.clip((flagged - false_rate) / youden, prevalence / 5, 1 - (1 - prevalence) / 5)
    sure = np.minimum([sensitivity, specificity], 0.999)
    evidence = np.log([sure[0] / (1 - sure[1]), (1 - sure[0]) / sure[1]])
    imputed = expit(logit(risk) + np.select([flag == 1, flag == 0], evidence))
    return imputed, Regression(cohort).fit(imputed, PILOT_TOL)


def outlook(study: Study, review: ReviewModel, basis: Fit | tuple[float, float]) -> Outlook:
    """From a fit, or from an assumed sensitivity and specificity."""
    exog, surrogates = study.exog, study.surrogates
    if isinstance(basis, Fit):
        imputed, pilot = basis.nuisance.imputation.mean, basis.pilot
        effect = basis.covariance.variances().design_effect
    elif surrogates.flags:
        imputed, pilot = assumed(exog, surrogates.given[surrogates.flags[0]], *basis)
        effect = np.ones(exog.p)
    else:
        raise InputError(
            "Planning from a sensitivity and specificity needs a 0/1 surrogate. Add one, as in "
            "surrogate='score + I(score > 0.5)'."
        )
    reviewed = len(study.rows)
    response = reviewed / review.picked.sum() if reviewed else 1.0
    return Outlook(exog, imputed, pilot, review.picked, review.picking.prob, response, effect)
