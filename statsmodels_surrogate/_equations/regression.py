"""Regressions on all p columns over the whole cohort, at O(Np) an iteration."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._matrix.design_matrix import DesignMatrix
from .._numerics.quasi_newton import Minimum, minimise
from .._study.study import pick
from .._typing import Array
from .equation import Pilot
from .families import BINOMIAL, GAUSSIAN, Family

TINY_RIDGE = 4e-6  # in rows' worth of information: gives separated data a finite solution
INDEX_RIDGE = 1.0  # a flag's regression is only a direction, and must not chase a rare code
SMALLEST_RISK = 1e-4  # of the average, when it starts a logistic regression


@dataclass(frozen=True)
class Regression:
    """The equation sum w z (y - mean(offset + z'b)) = 0, for any real y."""

    exog: DesignMatrix
    family: Family = BINOMIAL
    weights: Array | None = None
    offset: Array | None = None

    def on_rows(self, keep: Array) -> Regression:
        """The same equation over the marked rows, which stay in their own storage."""
        return Regression(
            exog=DesignMatrix(self.exog.parts.filter(keep), self.exog.scaling),
            family=self.family,
            weights=pick(self.weights, keep),
            offset=pick(self.offset, keep),
        )

    def weighted(self, values: Array) -> Array:
        return values if self.weights is None else self.weights * values

    def mean(self, coef: Array) -> Array:
        family = self.family
        if self.offset is None:
            return self.exog.dot(coef, family.mean)
        return self.exog.dot(coef, lambda eta, offset: family.mean(eta + offset), self.offset)

    def linearised(self, coef: Array, *, exact: bool = False, converged: bool = True) -> Pilot:
        """The means, and the information H = sum w V(mean) zz', at these coefficients."""
        mean = self.mean(coef)
        curvature = self.weighted(self.family.variance(mean))
        information = self.exog.gram(curvature, exact)
        information[np.diag_indices(self.exog.p)] += TINY_RIDGE * curvature.mean()
        return Pilot(
            coef=coef,
            mean=mean,
            information=information,
            inverse=np.linalg.inv(information),
            converged=converged,
        )

    def fit(self, y: Array, tol: float, *, exact: bool = False) -> Pilot:
        solution = self.solve(y, tol)
        return self.linearised(solution.coef, exact=exact, converged=solution.converged)

    def solve(self, y: Array, tol: float, ridge: float | None = None) -> Minimum:
        """``tol`` is the root mean square error left in the linear predictor.

        For the Gaussian family it is in standard deviations of y.
        """
        exog, family = self.exog, self.family
        start, curvature = self._null_model(y)
        penalty = TINY_RIDGE * curvature if ridge is None else ridge
        rows = {"y": y, "weights": self.weights, "offset": self.offset}
        given = {name: values for name, values in rows.items() if values is not None}
        names = list(given)

        def on_block(eta: Array, *cut: Array) -> tuple[float, Array]:
            return _loss_and_slopes(family, eta, **dict(zip(names, cut, strict=True)))

        def evaluate(coef: Array) -> tuple[float, Array]:
            loss, gradient = exog.sweep(coef, on_block, *given.values())
            return loss + penalty * (coef @ coef) / 2, gradient + penalty * coef

        def inverse_hessian(coef: Array) -> Array:
            information = self.linearised(coef, exact=True).information
            return np.linalg.inv(information + penalty * np.eye(exog.p))

        unit = float(y.var()) or 1.0 if family is GAUSSIAN else 1.0
        return minimise(
            evaluate,
            start,
            preconditioner=exog.inverse_gram / curvature,
            inverse_hessian=inverse_hessian,
            goal=tol**2 * exog.n * curvature * unit,
        )

    def _null_model(self, y: Array) -> tuple[Array, float]:
        """Coefficients that give every row the average of y, and the curvature there."""
        coef = np.zeros(self.exog.p)
        average = np.array([self.weighted(y).mean() / self.weighted(np.ones(1)).mean()])
        if self.family is BINOMIAL:
            average = average.clip(SMALLEST_RISK, 1 - SMALLEST_RISK)
        if (constant := self.exog.scaling.constant) is not None:
            coef[constant] = self.family.link(average)[0]
            coef[constant] -= 0 if self.offset is None else self.offset.mean()
        return coef, float(self.family.variance(average)[0])


def _loss_and_slopes(
    family: Family, eta: Array, y: Array, weights: Array | None = None, offset: Array | None = None
) -> tuple[float, Array]:
    loss, mean = family.loss_and_mean(eta if offset is None else eta + offset, y)
    if weights is None:
        return float(loss.sum()), mean - y
    return float(weights @ loss), weights * (mean - y)


def surrogate_index(exog: DesignMatrix, values: Array, binary: bool, tol: float) -> Array:
    """Regress a surrogate on the covariates: logistic if binary, else by least squares."""
    if binary:
        return Regression(exog).solve(values, tol, INDEX_RIDGE).coef
    return exog.column_sums(values) @ exog.inverse_gram


def surrogate_fit(exog: DesignMatrix, values: Array, binary: bool, tol: float) -> Array:
    """The fitted values of `surrogate_index`."""
    coef = surrogate_index(exog, values, binary, tol)
    return Regression(exog, BINOMIAL if binary else GAUSSIAN).mean(coef)
