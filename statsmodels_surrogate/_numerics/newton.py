"""Penalised regression on a few columns, by Newton's method."""

from dataclasses import dataclass

import numpy as np

from .._typing import Array
from .loss import Loss

MAX_ITERATIONS = 200  # a lasso's step stops at each change of sign, so it may take many
MAX_HALVINGS = 30
JITTER = 1e-10  # keeps the Hessian invertible when a column is constant
ROUNDING = 1e-13  # a relative rise in the objective that is no rise


@dataclass(frozen=True)
class Solution:
    coef: Array
    mean: Array
    converged: bool


def newton(
    loss: Loss,
    x: Array,
    y: Array,
    ridge: Array | float,
    *,
    weights: Array | None = None,
    l1: Array | None = None,
    start: Array | None = None,
    tol: float = 1e-9,
) -> Solution:
    """Minimise the summed loss + ridge * b^2 / 2 + l1 * |b|, for columns ``x`` (k x n).

    Without ``l1``, several problems on the same columns are solved at once if ``ridge`` and
    ``weights`` have a row for each. ``tol`` bounds the fall that one more step would bring.
    """
    ridges = np.zeros(len(x)) + ridge
    half_ridges = ridges / 2
    diagonal = (ridges + JITTER)[..., None] * np.eye(len(x))

    def evaluate(coef: Array, eta: Array) -> tuple[Array, Array]:
        losses, mean = loss.loss_and_mean(eta, y)
        if weights is not None:
            losses *= weights
        penalty = half_ridges * coef * coef
        if l1 is not None:
            penalty += l1 * np.abs(coef)
        return losses.sum(axis=-1) + penalty.sum(axis=-1), mean

    coef = np.zeros(ridges.shape) if start is None else start
    eta = coef @ x
    objective, mean = evaluate(coef, eta)
    for _ in range(MAX_ITERATIONS):
        residual = mean - y
        curvature = loss.variance(mean)
        if weights is not None:
            residual *= weights
            curvature *= weights
        gradient = residual @ x.T + ridges * coef
        hessian = (x * curvature[..., None, :]) @ x.T + diagonal
        if l1 is None:
            step = -np.linalg.solve(hessian, gradient[..., None])[..., 0]
        else:
            step, gradient = _orthant_step(coef, gradient, hessian, l1)
        if (gradient * step).sum(axis=-1).min() > -tol:
            return Solution(coef=coef, mean=mean, converged=True)
        change = step @ x
        size = np.minimum(loss.max_step / (np.abs(change).max(axis=-1, keepdims=True) + JITTER), 1)
        allowed = objective + ROUNDING * abs(objective)
        for _ in range(MAX_HALVINGS):
            new_coef = coef + size * step
            new_eta = eta + size * change
            new_objective, mean = evaluate(new_coef, new_eta)
            if (fell := new_objective <= allowed).all():
                break
            size = size / (2 - fell[..., None])
        coef, eta, objective = new_coef, new_eta, new_objective
    return Solution(coef=coef, mean=mean, converged=False)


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
