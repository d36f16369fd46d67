"""What the surrogates, on every row of the cohort, say about each coefficient."""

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
TINY = 1e-200  # stands for a variance of 0, as of a surrogate that the covariates determine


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
    expected = study.filled(fit.nuisance.imputation.mean)
    level, null_mean = _null_model(fit, expected)
    curvature = study.weighted(family.variance(null_mean))
    if np.ptp(curvature) == 0:
        inverse = exog.inverse_gram / curvature[0]
    else:
        inverse = np.linalg.pinv(exog.gram(curvature), hermitian=True)

    gap = study.weighted(_stand_in(fit, expected) - null_mean)
    gamma = inverse @ exog.column_sums(gap + curvature * level)
    residual = gap - curvature * (exog.dot(gamma) - level)
    variance, covariance, of_test = _moments(fit, curves, residual, inverse, curvature.sum())

    slope = covariance / of_test
    guess = exog.scaling.to_raw(gamma)[: len(curves)] - slope * curves.one_step
    own_variance = np.maximum(variance - slope * covariance, LEAST_VARIANCE * variance)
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


def _moments(fit: Fit, curves: Curves, residual: Array, inverse: Array, size: float) -> Array:
    """Each Var(gamma), Cov(gamma, b) and Var(b), in the user's units (3 x k).

    For independent rows the first two are multiples of the diagonal of gamma's inverse information;
    the covariance exactly so if the surrogates err alike everywhere. With clusters all three come
    from one sandwich, since the fit's allowance for few clusters would understate their ratio.
    """
    study = fit.study
    scaling = study.exog.scaling
    shown = slice(len(curves))  # not the hidden constant of Cox's model
    outcome = pseudo_outcome(study, fit.nuisance.imputation.mean, fit.nuisance.prob)
    curvature = fit.equation.family.variance(fit.pilot.mean)
    test_residual = study.weighted(outcome - fit.pilot.mean - curvature * study.exog.dot(fit.step))
    if study.groups is None:
        diagonal = np.diag(scaling.covariance_to_raw(inverse))[shown]
        information = study.weighted(curvature).sum()
        variance = diagonal * (residual @ residual) / size
        covariance = diagonal * (residual @ test_residual) / information
        return np.array([variance + TINY, covariance, curves.se**2 + TINY])
    codes = pooled_codes(study)
    on_guide = GLMScores(study, residual).by_cluster(codes) @ inverse
    on_test = GLMScores(study, test_residual).by_cluster(codes) @ fit.pilot.inverse
    on_guide = scaling.to_raw(on_guide)[:, shown]  # clusters x k
    on_test = scaling.to_raw(on_test)[:, shown]
    return np.sum([on_guide**2 + TINY, on_guide * on_test, on_test**2 + TINY], axis=1)
