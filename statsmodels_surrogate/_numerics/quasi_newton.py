"""Minimising a smooth convex function whose gradient costs a pass over the cohort."""

from collections.abc import Callable
from dataclasses import dataclass

from .._typing import Array
from .newton import ROUNDING

REFRESH = 25  # iterations before the preconditioner is replaced by the true inverse Hessian
MAX_ROUNDS = 8
MAX_BACKTRACKS = 40
ARMIJO = 1e-4  # the share of the promised fall that a step must deliver

#: Past steps, each with the change in the gradient that it brought, and the product of the two.
History = list[tuple[Array, Array, float]]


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
    at_start: tuple[float, Array] | None = None,
) -> Minimum:
    """Preconditioned L-BFGS, until a step promises a fall in the objective below ``goal``.

    ``evaluate`` gives the objective and its gradient. ``preconditioner`` is a guess at the inverse
    Hessian, and ``inverse_hessian`` computes the real one, should the guess prove poor.
    ``at_start`` spares the first evaluation.
    """
    coef = start
    objective, gradient = at_start or evaluate(coef)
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
            change = new_gradient - gradient
            if (curvature := step @ change) > 0:
                history.append((step, change, curvature))
            coef, objective, gradient = coef + step, new_objective, new_gradient
        preconditioner = inverse_hessian(coef)
    return Minimum(coef=coef, converged=False)


def _two_loop(inverse: Array, history: History, gradient: Array) -> Array:
    """The inverse Hessian as the history has revised it, times the gradient."""
    direction = gradient.copy()
    weights = []
    for step, change, curvature in reversed(history):
        weights.append(step @ direction / curvature)
        direction -= weights[-1] * change
    direction = inverse @ direction
    if history:
        _, change, curvature = history[-1]
        direction *= curvature / (change @ inverse @ change)
    for (step, change, curvature), weight in zip(history, reversed(weights), strict=True):
        direction += (weight - change @ direction / curvature) * step
    return direction
