"""For each tested coefficient, the model without it and its decorrelated covariate."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from .._equations.families import BINOMIAL, expit
from .._equations.regression import TINY_RIDGE, Regression
from .._estimation.clusters import effective_size
from .._matrix.design_matrix import DesignMatrix
from .._numerics.lasso import lasso
from .._numerics.newton import newton
from .._study.study import Study
from .._typing import Array, Block
from .augmentation import Rows

LASSO_LEVEL = 0.25  # per tail, shared among the p scores: it sets the size of the largest noise
PENALTY_SHARE = 0.5  # of that size, since a penalty that removed all noise would bias the null
LEAST_PENALTY = 1e-9  # stands for 0, at which p > n has no unique solution
SOLVE_TOL = 1e-7  # of the squared residual at the start; z then moves in its fourth decimal
MAX_ITERATIONS = 100  # the preconditioner is close, so a handful is usual
LARGEST_CURVATURE = 0.25  # of a logit: the scale of the ridge that keeps H invertible


@dataclass(frozen=True, kw_only=True)
class Nulls:
    """Coefficients of the user's columns x, for k tests."""

    which: Array  # k: the tested columns
    logits: Array  # (k, or 1 if they share it) x p: the null models
    decorrelated: Array  # k x p: of r = x_j less its projection on the other columns

    def rows(self, x: Block) -> Rows:
        return Rows(
            x=x,
            which=self.which,
            decorrelated=self.decorrelated @ x.T,
            mean=lambda: expit(self.logits @ x.T),
        )


def default_penalty(study: Study, weights: Array) -> float:
    """A share of the largest of p mean scores that noise would give: no cross-validation."""
    size = effective_size(weights)
    prevalence = _rescaled(weights) @ study.verdicts / size
    score_sd = np.sqrt(BINOMIAL.variance(prevalence) / size)
    return float(score_sd * -ndtri(LASSO_LEVEL / study.exog.p) * PENALTY_SHARE)


def lasso_on_charts(study: Study, weights: Array, penalty: float) -> Array:
    """Minimise the charts' weighted mean logistic loss + penalty * sum |b_j| sd(x_j)."""
    scaling = study.exog.scaling
    y = study.verdicts
    on_sum = max(penalty, LEAST_PENALTY) * effective_size(weights) * scaling.sd / scaling.scale
    constant = np.ones((scaling.flat.sum(), len(y)))  # no rows if the model has no intercept
    rescaled = _rescaled(weights)
    solution = lasso(
        BINOMIAL,
        study.charts,
        y,
        weights=rescaled,
        penalty=np.where(scaling.flat, np.inf, on_sum),
        free=constant,
        start=newton(BINOMIAL, constant, y, 0, weights=rescaled),
    )
    coef = solution.coef[len(constant) :]
    coef[scaling.flat] = solution.coef[: len(constant)]
    return coef


def _rescaled(weights: Array) -> Array:
    """Weights that add up to the effective number of charts."""
    return weights * effective_size(weights) / weights.sum()


def null_models(exog: DesignMatrix, coef: Array, which: Array, batch: int) -> Iterator[Nulls]:
    """Set each tested coefficient of the lasso to 0, and find r = x'H^-1 c / c'H^-1 c there.

    H is the whole cohort's information at that null, and c picks out the coefficient. Those that
    the lasso left at 0 share one null and one H, which also preconditions the others.
    """
    scaling = exog.scaling
    at_lasso = Regression(exog).linearised(coef)

    def nulls(tested: Array, logits: Array, directions: Array) -> Nulls:
        scale = (directions * scaling.contrasts(tested)).sum(axis=1, keepdims=True)
        return Nulls(
            which=tested,
            logits=scaling.to_raw(logits),
            decorrelated=scaling.to_raw(directions / scale),
        )

    kept = (coef[which] != 0) | scaling.flat[which]
    for tested in _batches(which[~kept], batch):
        yield nulls(tested, coef[None], scaling.contrasts(tested) @ at_lasso.inverse)
    for tested in _batches(which[kept], batch):
        contrasts = scaling.contrasts(tested)
        logits = coef * (contrasts == 0)
        for i in np.flatnonzero(scaling.flat[tested]):  # the intercept is no coordinate of z
            logits[i] = at_lasso.moved(contrasts[i], 0)
        yield nulls(tested, logits, _solve(exog, logits, contrasts, at_lasso.inverse))


def _batches(which: Array, size: int) -> list[Array]:
    return [which[start : start + size] for start in range(0, len(which), size)]


def _solve(exog: DesignMatrix, logits: Array, targets: Array, preconditioner: Array) -> Array:
    """Solve H(logits) d = target for each of k rows at once, by conjugate gradients.

    An iteration is one pass over the cohort, where forming each H would cost p of them.
    """

    def times_curvature(predictors: Array) -> tuple[float, Array]:
        eta, change = np.split(predictors, 2)
        return 0.0, BINOMIAL.variance(expit(eta)) * change

    solution = np.zeros_like(targets)
    residual = targets.copy()
    direction = residual @ preconditioner
    error = (direction * residual).sum(axis=1)  # k: squared residuals, as preconditioned
    goal = SOLVE_TOL * error
    for _ in range(MAX_ITERATIONS):
        unsolved = np.flatnonzero(error > goal)
        if not len(unsolved):
            break
        search = direction[unsolved]
        product = exog.sweep(np.vstack([logits[unsolved], search]), times_curvature)[1]
        product += TINY_RIDGE * LARGEST_CURVATURE * search
        step = (error[unsolved] / (search * product).sum(axis=1))[:, None]
        solution[unsolved] += step * search
        residual[unsolved] -= step * product
        preconditioned = residual[unsolved] @ preconditioner
        new_error = (preconditioned * residual[unsolved]).sum(axis=1)
        direction[unsolved] = preconditioned + (new_error / error[unsolved])[:, None] * search
        error[unsolved] = new_error
    return solution
