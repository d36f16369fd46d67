"""What the surrogates, on every row of the cohort, say about each coefficient."""

from __future__ import annotations

import numpy as np

from .._equations.glm import GLMScores, pseudo_outcome
from .._estimation.clusters import pooled_codes
from .._estimation.fit import Fit
from .._inference.curves import Curves
from .._inference.multiplicity import Guide
from .._typing import Array

#: A weaker surrogate is scaled as if it had this correlation with the outcome. The charts cannot
#: tell a smaller one from none, and dividing by it would blow up the surrogate's own errors.
LEAST_CORRELATION = 0.2
RIDGE = 1e-3  # of a surrogate's variance: copies of one, or of a covariate, then do no harm
LEAST_VARIANCE = 0.01  # the share of the guide's variance that is taken to be its own, at least


def guide(fit: Fit, curves: Curves) -> Guide:
    """Estimate the coefficients from the surrogates, less what that shares with the tests.

    With Y* the surrogates on the outcome's scale, gamma is one Newton step for the equation
    sum w x (Y* - mu) = 0, from the model in which no covariate matters. The guess is
    gamma - Cov(gamma, b) b / Var(b), which is uncorrelated with the fit's one-step estimate b.
    It takes a few passes over the rows, and with weights or an offset one Gram matrix.
    """
    study = fit.study
    exog = study.exog
    family = fit.equation.family
    expected = study.scaled_up(np.where(study.reviewed, study.y, fit.nuisance.imputation.mean))
    level, null_mean = _null_model(fit, expected)
    curvature = study.weighted(family.variance(null_mean))
    if np.ptp(curvature) == 0:
        inverse = exog.inverse_gram / curvature[0]
    else:
        inverse = np.linalg.pinv(exog.gram(curvature), hermitian=True)

    gap = study.weighted(_stand_in(fit, expected) - null_mean)
    gamma = inverse @ exog.column_sums(gap + curvature * level)
    residual = gap - curvature * (exog.dot(gamma) - level)
    variance, covariance = _moments(fit, residual, inverse, curvature.sum())

    shown = slice(len(curves))  # not the hidden constant of Cox's model
    slope = covariance[shown] / curves.se**2
    guess = exog.scaling.to_raw(gamma)[shown] - slope * curves.one_step
    own_share = 1 - slope * covariance[shown] / variance[shown]
    own_variance = variance[shown] * np.maximum(own_share, LEAST_VARIANCE)
    return Guide(expected_z=guess / curves.se, evidence=guess / np.sqrt(own_variance))


def _null_model(fit: Fit, expected: Array) -> tuple[float, Array]:
    """The intercept, and each row's mean, when only the offset or the time at risk matters."""
    study = fit.study
    family = fit.equation.family
    offset = np.zeros(len(expected)) if study.offset is None else study.offset
    if study.follow_up is not None:
        flagged = study.flagged if study.surrogates.flags else None
        offset = offset + study.follow_up.log_exposure(flagged)
    centred = offset - offset.mean()
    wanted = family.link(np.average(expected, weights=study.weights, keepdims=True))
    found = family.link(
        np.average(family.mean(wanted + centred), weights=study.weights, keepdims=True)
    )
    level = float(2 * wanted[0] - found[0] - offset.mean())
    return level, family.mean(level + offset)


def _stand_in(fit: Fit, expected: Array) -> Array:
    """Return Y*: the surrogates as the imputation combines them, with a slope of 1 on Y.

    For one flag this is mean(Y) + (S - mean(S)) / J, where J is Youden's index. The combination
    and its slope are found among rows with the same covariates. Otherwise a chance association
    of Y with a covariate, on the charts, would favour the surrogates that depend on it.
    """
    study = fit.study
    exog = study.exog
    scores = study.surrogates.scores - study.surrogates.scores.mean(axis=1, keepdims=True)
    departure = expected - fit.pilot.mean
    departure -= departure.mean()

    products = scores @ scores.T
    with_covariates = exog.column_sums(scores)  # q x p
    on_covariates = with_covariates @ exog.inverse_gram
    within = products - on_covariates @ with_covariates.T  # q x q
    with_outcome = scores @ departure - on_covariates @ exog.column_sums(departure)
    loadings = np.linalg.solve(within + RIDGE * np.diag(np.diag(products)), with_outcome)

    average = np.average(expected, weights=study.weights)
    explained = loadings @ with_outcome / exog.n
    if not explained > 0:
        return np.full(exog.n, average)
    total = _residual_variance(fit, expected)
    correlation = np.clip(np.sqrt(explained / total), LEAST_CORRELATION, 1)
    combination = loadings @ scores
    combination -= np.average(combination, weights=study.weights)
    return average + combination * np.sqrt(total / explained) / correlation


def _residual_variance(fit: Fit, expected: Array) -> float:
    """The cohort's mean of (Y - mu)^2."""
    if fit.study.is_binary:
        unknown = expected * (1 - expected)
    else:
        unknown = fit.nuisance.imputation.variance() * ~fit.study.reviewed
    return float(np.mean((expected - fit.pilot.mean) ** 2 + unknown))


def _moments(fit: Fit, residual: Array, inverse: Array, size: float) -> tuple[Array, Array]:
    """Each Var(gamma) and Cov(gamma, b), in the user's units.

    For independent rows both are multiples of the diagonal of gamma's inverse information; the
    covariance exactly so if the surrogates err alike everywhere. Clusters need the sandwich.
    """
    study = fit.study
    scaling = study.exog.scaling
    tested = fit.pilot.mean
    outcome = pseudo_outcome(study, fit.nuisance.imputation.mean, fit.nuisance.prob)
    of_test = study.weighted(outcome - tested)
    if study.groups is None:
        diagonal = np.diag(scaling.covariance_to_raw(inverse))
        information = study.weighted(fit.equation.family.variance(tested)).sum()
        variance = diagonal * (residual @ residual) / size
        covariance = diagonal * (residual @ of_test) / information
    else:
        codes = pooled_codes(study)
        on_guide = scaling.to_raw(GLMScores(study, residual).by_cluster(codes) @ inverse)
        on_test = scaling.to_raw(GLMScores(study, of_test).by_cluster(codes) @ fit.pilot.inverse)
        variance = np.sum(on_guide**2, axis=0)
        covariance = np.sum(on_guide * on_test, axis=0)
    return np.maximum(variance, np.finfo(float).tiny), covariance
