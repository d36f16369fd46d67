"""Regressions on all p columns over the whole cohort, at O(Np) an iteration."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._matrix import symmetric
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
            exog=self.exog.filter(keep),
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
        on_block, rows = self._by_block(_mean_and_curvature)
        mean, information = self.exog.dot_and_gram(coef, on_block, *rows, exact=exact)
        curvature = self.weighted(self.family.variance(mean)).mean()
        information.flat[:: self.exog.p + 1] += TINY_RIDGE * curvature
        return Pilot(
            coef=coef,
            mean=mean,
            information=information,
            inverse=symmetric.inverse(information),
            converged=converged,
        )

    def fit(self, y: Array, tol: float, *, exact: bool = False) -> Pilot:
        solution = self.solve(y, tol)
        return self.linearised(solution.coef, exact=exact, converged=solution.converged)

    def solve(
        self, y: Array, tol: float, ridge: float | None = None, sums: Array | None = None
    ) -> Minimum:
        """``tol`` is the root mean square error left in the linear predictor.

        For the Gaussian family it is in standard deviations of y. ``sums`` is sum y z, if known.
        """
        exog, family = self.exog, self.family
        start, curvature = self._null_model(y)
        penalty = TINY_RIDGE * curvature if ridge is None else ridge
        on_block, rows = self._by_block(_loss_and_slopes, y=y)

        def penalised(coef: Array, loss: float, gradient: Array) -> tuple[float, Array]:
            return loss + penalty * (coef @ coef) / 2, gradient + penalty * coef

        def evaluate(coef: Array) -> tuple[float, Array]:
            return penalised(coef, *exog.sweep(coef, on_block, *rows))

        def inverse_hessian(coef: Array) -> Array:
            information = self.linearised(coef, exact=True).information
            return symmetric.inverse(information + penalty * np.eye(exog.p))

        unit = float(y.var()) or 1.0 if family is GAUSSIAN else 1.0
        is_plain = self.weights is None and self.offset is None
        return minimise(
            evaluate,
            start,
            preconditioner=exog.inverse_gram / curvature,
            inverse_hessian=inverse_hessian,
            goal=tol**2 * exog.n * curvature * unit,
            at_start=penalised(start, *self._at_null(y, start, sums)) if is_plain else None,
        )

    def _by_block(
        self, function: Callable[..., Any], **more: Array
    ) -> tuple[Callable[..., Any], list[Array]]:
        """Bind ``function(family, eta, ...)`` to the vectors that there are, for a pass to cut."""
        rows = {"weights": self.weights, "offset": self.offset, **more}
        given = {name: values for name, values in rows.items() if values is not None}
        family, names = self.family, list(given)

        def on_block(eta: Array, *cut: Array) -> Any:
            named = dict(zip(names, cut, strict=True))
            return function(
                family, eta + named.pop("offset") if "offset" in named else eta, **named
            )

        return on_block, list(given.values())

    def _at_null(self, y: Array, coef: Array, sums: Array | None) -> tuple[float, Array]:
        """The loss and its gradient where all rows have one mean, so that totals are enough."""
        exog = self.exog
        eta = np.array([coef.sum()])  # only the constant's coefficient is not 0
        loss, mean = self.family.loss_and_mean(eta, y.mean(keepdims=True))
        if self.family is GAUSSIAN:  # the other losses are linear in y
            loss += y.var() / 2
        sums = exog.column_sums(y) if sums is None else sums
        return exog.n * loss.item(), mean * exog.totals - sums

    def _null_model(self, y: Array) -> tuple[Array, float]:
        """Coefficients that give every row the average of y, and the curvature there."""
        coef = np.zeros(self.exog.p)
        average = np.array(
            [y.mean() if self.weights is None else self.weights @ y / self.weights.sum()]
        )
        if self.family is BINOMIAL:
            average = average.clip(SMALLEST_RISK, 1 - SMALLEST_RISK)
        if (constant := self.exog.scaling.constant) is not None:
            coef[constant] = self.family.link(average)[0]
            coef[constant] -= 0 if self.offset is None else self.offset.mean()
        return coef, float(self.family.variance(average)[0])


def _mean_and_curvature(
    family: Family, eta: Array, weights: Array | None = None
) -> tuple[Array, Array]:
    mean = family.mean(eta)
    variance = family.variance(mean)
    return mean, variance if weights is None else weights * variance


def _loss_and_slopes(
    family: Family, eta: Array, y: Array, weights: Array | None = None
) -> tuple[float, Array]:
    loss, mean = family.loss_and_mean(eta, y)
    if weights is None:
        return float(loss.sum()), mean - y
    return float(weights @ loss), weights * (mean - y)


def surrogate_index(
    exog: DesignMatrix, values: Array, binary: bool, tol: float, sums: Array | None = None
) -> Array:
    """Regress a surrogate on the covariates: logistic if binary, else by least squares.

    ``sums`` is the sum of ``values * z``, if that is known.
    """
    sums = exog.column_sums(values) if sums is None else sums
    if binary:
        return Regression(exog).solve(values, tol, INDEX_RIDGE, sums).coef
    return sums @ exog.inverse_gram


def surrogate_fit(exog: DesignMatrix, values: Array, binary: bool, tol: float) -> Array:
    """The fitted values of `surrogate_index`."""
    coef = surrogate_index(exog, values, binary, tol)
    return Regression(exog, BINOMIAL if binary else GAUSSIAN).mean(coef)
