"""Regressions on all p columns over the whole cohort, at O(Np) an iteration."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._matrix.design_matrix import DesignMatrix
from .._typing import Array
from . import link

REFRESH = 25  # iterations before the preconditioner is replaced by the true Hessian
MAX_ROUNDS = 8
TINY_RIDGE = 1e-6  # gives separated data a finite solution


@dataclass(frozen=True)
class Linearisation:
    """A logistic fit over the cohort, with its curvature."""

    coef: Array
    mean: Array
    hessian: Array
    inverse_hessian: Array

    @classmethod
    def at(
        cls, cohort: DesignMatrix, coef: Array, ridge: float = TINY_RIDGE, exact: bool = False
    ) -> Self:
        mean = cohort.dot(coef, link.expit)
        hessian = cohort.gram(link.variance(mean), exact)
        hessian[np.diag_indices(cohort.p)] += ridge
        return cls(coef, mean, hessian, np.linalg.inv(hessian))

    def moved(self, contrast: Array, value: float) -> Array:
        """The nearest coefficients, in the metric of the fit, whose contrast has this value."""
        direction = self.inverse_hessian @ contrast
        return self.coef + direction * (value - contrast @ self.coef) / (contrast @ direction)


def _loss_and_residual(eta: Array, y: Array) -> tuple[float, Array]:
    loss, mean = link.loss_and_mean(eta, y)
    return float(loss.sum()), mean - y


def cohort_logit(cohort: DesignMatrix, y: Array, ridge: float, tol: float) -> Array:
    """Logistic regression by L-BFGS, preconditioned with the inverse Gram matrix.

    ``y`` may be any real number. ``tol`` is the root mean square error left in the logits.
    """

    def evaluate(coef: Array) -> tuple[float, Array]:
        loss, gradient = cohort.sweep(coef, _loss_and_residual, y)
        return loss + ridge * (coef @ coef) / 2, gradient + ridge * coef

    coef, average = np.zeros(cohort.p), np.clip(y.mean(), 1e-4, 1 - 1e-4)
    if cohort.scaling.constant is None:
        average = 0.5
    else:
        coef[cohort.scaling.constant] = link.logit(average)
    preconditioner = cohort.inverse_gram / link.variance(average)
    goal = tol**2 * cohort.n * link.variance(average)
    # Every row starts at the same logit, so the first loss needs no pass.
    loss = cohort.n * _loss_and_residual(link.logit(np.array([average])), y.mean())[0]
    loss, gradient = (
        loss + ridge * float(coef @ coef) / 2,
        cohort.column_sums(average - y) + ridge * coef,
    )
    for _ in range(MAX_ROUNDS):
        history: list[tuple[Array, Array]] = []
        for _ in range(REFRESH):
            step = -_quasi_newton(preconditioner, history, gradient)
            if -(gradient @ step) < goal:
                return coef + step
            for _ in range(40):
                new_loss, new_gradient = evaluate(coef + step)
                if new_loss <= loss + 1e-4 * (gradient @ step) + 1e-13 * abs(loss):
                    break
                step /= 3
            if step @ (new_gradient - gradient) > 0:
                history.append((step, new_gradient - gradient))
            coef, loss, gradient = coef + step, new_loss, new_gradient
        preconditioner = Linearisation.at(cohort, coef, ridge, exact=True).inverse_hessian
    return coef


def _quasi_newton(inverse: Array, history: list[tuple[Array, Array]], gradient: Array) -> Array:
    """The two-loop recursion: the inverse Hessian so far, times the gradient."""
    direction, weights = gradient.copy(), []
    for step, change in reversed(history):
        weights.append(step @ direction / (step @ change))
        direction -= weights[-1] * change
    direction = inverse @ direction
    if history:
        step, change = history[-1]
        direction *= step @ change / (change @ inverse @ change)
    for (step, change), weight in zip(history, reversed(weights), strict=True):
        direction += (weight - change @ direction / (step @ change)) * step
    return direction


def linearise(cohort: DesignMatrix, y: Array, tol: float, exact: bool = False) -> Linearisation:
    return Linearisation.at(cohort, cohort_logit(cohort, y, TINY_RIDGE, tol), exact=exact)


def regress(cohort: DesignMatrix, y: Array, binary: bool, tol: float) -> Array:
    """Regress a surrogate on the covariates: logistic if binary, else least squares."""
    if binary:
        return cohort_logit(cohort, y, 1.0, tol)
    return cohort.column_sums(y) @ cohort.inverse_gram


def fitted(cohort: DesignMatrix, y: Array, binary: bool, tol: float) -> Array:
    return cohort.dot(regress(cohort, y, binary, tol), link.expit if binary else np.asarray)
