"""Minimising a smooth convex function whose gradient costs a pass over the cohort."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .._typing import Array
from .newton import ROUNDING

REFRESH = 25  # iterations before the preconditioner is replaced by the true inverse Hessian
MAX_ROUNDS = 8
MAX_BACKTRACKS = 40
ARMIJO = 1e-4  # the share of the promised fall that a step must deliver

#: Past steps, each with the change in the gradient that it brought.
History = list[tuple[Array, Array]]


@dataclass(frozen=True)
class Minimum:
    coef: Array
    converged: bool


def minimise(
    evaluate: Callable[[Array], tuple[float, Array]],
    start: Array,
    *,
    preconditioner: Array,
    inverse_hessian: Callable[[Array], Array],
    goal: float,
) -> Minimum:
    """Preconditioned L-BFGS, until a step promises a fall in the objective below ``goal``.

    ``evaluate`` gives the objective and its gradient. ``preconditioner`` is a guess at the inverse
    Hessian, and ``inverse_hessian`` computes the real one, should the guess prove poor.
    """
    coef = start
    objective, gradient = evaluate(coef)
    for _ in range(MAX_ROUNDS):
        history: History = []
        for _ in range(REFRESH):
            step = -_two_loop(preconditioner, history, gradient)
            if -(gradient @ step) < goal:
                return Minimum(coef=coef + step, converged=True)
            for _ in range(MAX_BACKTRACKS):
                new_objective, new_gradient = evaluate(coef + step)
                allowed = objective + ARMIJO * (gradient @ step) + ROUNDING * abs(objective)
                if new_objective <= allowed:
                    break
                step /= 3
            if step @ (new_gradient - gradient) > 0:
                history.append((step, new_gradient - gradient))
            coef, objective, gradient = coef + step, new_objective, new_gradient
        preconditioner = inverse_hessian(coef)
    return Minimum(coef=coef, converged=False)


def _two_loop(inverse: Array, history: History, gradient: Array) -> Array:
    """The inverse Hessian as the history has revised it, times the gradient."""
    direction = gradient.copy()
    weights = []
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
