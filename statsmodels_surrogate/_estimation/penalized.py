"""Penalised logistic regression on a few columns, and the lasso built on it."""

from __future__ import annotations

import numpy as np

from .._matrix.design_matrix import DesignMatrix
from .._typing import Array
from . import link

MAX_STEP = 4.0  # on the linear predictor; uncapped, Newton diverges on nearly separated groups
ENTRANTS = 20  # columns that may join the lasso's working set at once


def newton(
    x: Array,
    y: Array,
    ridge: Array | float,
    *,
    weights: Array | None = None,
    l1: Array | None = None,
    start: Array | None = None,
    tol: float = 1e-9,
) -> tuple[Array, Array]:
    """Minimise the summed loss + ridge * b^2 / 2 + l1 * |b|, for columns ``x`` (k x n).

    Returns the coefficients and the fitted means. ``tol`` bounds the objective's last fall.
    """
    ridges = np.zeros(len(x)) + ridge

    def evaluate(coef: Array, eta: Array) -> tuple[float, Array]:
        loss, mean = link.loss_and_mean(eta, y)
        total = (loss.sum() if weights is None else weights @ loss) + ridges @ coef**2 / 2
        return total + (0 if l1 is None else l1 @ np.abs(coef)), mean

    coef = np.zeros(len(x)) if start is None else start
    eta = coef @ x
    objective, mean = evaluate(coef, eta)
    for _ in range(200):
        residual, curvature = mean - y, link.variance(mean)
        if weights is not None:
            residual *= weights
            curvature *= weights
        gradient = x @ residual + ridges * coef
        hessian = (x * curvature) @ x.T + np.diag(ridges + 1e-10)
        if l1 is None:
            step = -np.linalg.solve(hessian, gradient)
        else:
            step, gradient = _orthant_step(coef, gradient, hessian, l1)
        if -(gradient @ step) < tol:
            break
        change = step @ x
        size = min(1.0, MAX_STEP / max(change.max(), -change.min(), 1e-300))
        for _ in range(30):
            new_objective, mean = evaluate(coef + size * step, eta + size * change)
            if new_objective <= objective + 1e-13 * abs(objective):
                break
            size /= 2
        coef, eta, objective = coef + size * step, eta + size * change, new_objective
    return coef, mean


def _orthant_step(coef: Array, gradient: Array, hessian: Array, l1: Array) -> tuple[Array, Array]:
    """A Newton step with the signs held, stopped where a coefficient would cross zero."""
    sign = np.where(coef == 0, -np.sign(gradient), np.sign(coef))
    slope = gradient + l1 * sign
    free = (coef != 0) | (np.abs(gradient) > l1)
    while True:
        step = np.zeros(len(coef))
        step[free] = -np.linalg.solve(hessian[np.ix_(free, free)], slope[free])
        backwards = (coef == 0) & (l1 > 0) & (step * sign < 0)
        if not backwards.any():
            break
        free &= ~backwards
    crossing = np.flatnonzero((l1 > 0) & (coef * (coef + step) < 0))
    if len(crossing):
        first = crossing[np.argmin(-coef[crossing] / step[crossing])]
        step *= -coef[first] / step[first]
        step[first] = -coef[first]
    return step, slope


def lasso(
    cohort: DesignMatrix,
    y: Array,
    weights: Array,
    penalty: Array,
    free: Array,
    ridge: Array,
    start: tuple[Array, Array],
) -> tuple[Array, Array]:
    """Logistic lasso on the cohort's columns beside the ``free`` ones, by a working set.

    ``start`` is what `newton` gives for the free columns alone. Returns their coefficients, and
    the cohort's p.
    """
    (coef, mean), k = start, len(free)
    working, x = np.zeros(0, int), free
    while True:
        excess = np.abs(cohort.column_sums(weights * (y - mean))) / penalty
        excess[working] = 0
        entrants = np.argsort(-excess)[: min(ENTRANTS, int((excess > 1).sum()))]
        if not len(entrants):
            break
        working, x = np.r_[working, entrants], np.vstack([x, cohort.columns(entrants)])
        coef, mean = newton(
            x,
            y,
            np.r_[ridge, np.zeros(len(working))],
            weights=weights,
            l1=np.r_[np.zeros(k), penalty[working]],
            start=np.r_[coef, np.zeros(len(entrants))],
            tol=1e-12,
        )
    penalised = np.zeros(cohort.p)
    penalised[working] = coef[k:]
    return coef[:k], penalised


def entry_statistics(
    candidates: Array, terms: Array, residual: Array, curvature: Array, groups: Array | None = None
) -> Array:
    """The |score z| for adding each candidate column to a fitted logistic regression.

    The variance is the model's, projected on the terms, and scaled up where the empirical one is
    larger. A candidate that the terms already span scores 0.
    """
    weighted = terms * curvature
    inverse = np.linalg.pinv(weighted @ terms.T, hermitian=True)
    statistics = np.zeros(len(candidates))
    for i, column in enumerate(candidates):
        scores, cross, model = column * residual, weighted @ column, column**2 @ curvature
        projected = model - cross @ inverse @ cross
        if projected > 1e-6 * model and projected > 1e-8:
            scores = scores if groups is None else np.bincount(groups, scores)
            statistics[i] = abs(scores.sum()) / np.sqrt(projected * max(1, scores @ scores / model))
    return statistics
