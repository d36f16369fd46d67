"""The cross-fitted m = E(Y | covariates, surrogates), for every row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._equations.families import BINOMIAL, GAUSSIAN, Family
from .._matrix.design_matrix import DesignMatrix
from .._numerics.lasso import lasso
from .._numerics.newton import newton
from .._study.study import Study
from .._typing import Array
from .anchors import Anchors, light_ridge
from .clusters import design_effect, effective_size
from .folds import FOLDS, assign_folds
from .imputer import cross_fit

LASSO_LEVEL = 0.25  # per tail: in about half of the folds, some useless covariate gets in
REFIT_RIDGE = 0.9  # a prior SD of about 1 logit for each SD of a covariate that the lasso added
NORMAL_KURTOSIS = 3.0
LOGIT_MARGIN = 0.5  # how far beyond its range on the charts an imputed logit may go


@dataclass(frozen=True, kw_only=True)
class Imputation:
    """The mean and spread of Y on each row, had it not been reviewed."""

    mean: Array  # m
    family: Family
    dispersion: float = 1.0  # v = dispersion * V(m)
    kurtosis: float = NORMAL_KURTOSIS  # of Y given m, unless Y is binary
    noise: Array  # folds x p: how each fold's model would move the score
    chosen: Array  # p: the share of folds whose lasso added each covariate
    converged: bool = True

    def variance(self, rows: Any = slice(None)) -> Array:
        """Return v, the variance of Y given the covariates and surrogates."""
        return self.dispersion * self.family.variance(self.mean[rows])

    def fourth_moment(self, rows: Any = slice(None)) -> Array:
        v = self.variance(rows)
        return v * (1 - 3 * v) if self.family is BINOMIAL else self.kurtosis * v**2


@dataclass(frozen=True, kw_only=True)
class _FoldModel:
    """One fold's linear predictor, as a function of its inputs."""

    constant: float
    covariates: Array
    surrogates: Array
    extras: Array
    added: Array  # the covariates that the lasso chose
    bounds: tuple[float, float]  # on the linear predictor
    converged: bool


def imputation_family(study: Study, target: Family) -> Family:
    """A binary outcome is imputed by logistic regression, whatever effect is being estimated."""
    return BINOMIAL if study.is_binary else target


def impute(study: Study, prob: Array, family: Family, imputer: Any = None) -> Imputation:
    """Regress Y on the anchors within each fold, and predict every row that a fold did not see.

    A reviewed row gets its held-out prediction, and any other the mean of the folds' predictions.
    """
    rows = study.rows
    anchors = Anchors(study, family)
    folds = assign_folds(study)
    # An amount is fitted in units of its own size, for which the penalties are set.
    shift = study.verdicts.mean() if family is GAUSSIAN else 0.0
    unit = 1.0 if family is BINOMIAL else np.sqrt(np.mean((study.verdicts - shift) ** 2))
    y = (study.verdicts - shift) / unit
    weights = _chart_weights(study, prob, anchors, family, y)

    extras = [np.tile(column[rows], (FOLDS, 1)) for column in anchors.extras]  # k x folds x n
    on_cohort = None
    if imputer is not None:
        on_charts, on_cohort = cross_fit(imputer, study, folds, family, y)
        extras.append(on_charts)
    models = [
        _train(study.charts, anchors, family, y, weights * (folds.of_chart != k), extras, k)
        for k in range(FOLDS)
    ]
    means = _predict(study.exog, anchors, family, models, on_cohort)  # folds x N
    if family is not BINOMIAL:
        means = shift + unit * means

    mean = means.mean(axis=0)
    held_out = means[folds.of_chart, rows]
    # The pseudo-outcome moves by 1 - R / pi for each unit of m.
    means -= mean
    means[:, rows] *= 1 - 1 / prob[rows]
    mean[rows] = held_out
    added = np.concatenate([model.added for model in models])
    return Imputation(
        mean=mean,
        family=family,
        **residual_shape(study.verdicts, held_out, family, 1 / prob[rows]),
        noise=study.exog.column_sums(study.weighted(study.scaled_up(means))),
        chosen=np.bincount(added, minlength=study.exog.p) / FOLDS,
        converged=all(model.converged for model in models),
    )


def residual_shape(y: Array, mean: Array, family: Family, weights: Array) -> dict[str, Any]:
    """The dispersion and kurtosis of a count or an amount about its imputation."""
    if family is BINOMIAL:
        return {}
    squares = weights * (y - mean) ** 2
    variances = weights * family.variance(mean)
    if not squares.any():  # a perfect surrogate
        return {"dispersion": 0.0}
    dispersion = squares.sum() / variances.sum()
    kurtosis = (squares @ squares) / (dispersion**2 * variances @ variances)
    return {"dispersion": float(dispersion), "kurtosis": max(float(kurtosis), NORMAL_KURTOSIS)}


def _chart_weights(study: Study, prob: Array, anchors: Anchors, family: Family, y: Array) -> Array:
    """Weights under which the charts' likelihood says how much they know, as the lasso assumes."""
    weights = np.ones(len(y))
    if not len(anchors.columns):  # nothing in the model explains who was reviewed, so weight for it
        weights = 1 / prob[study.rows]
        weights *= effective_size(weights) / weights.sum()
    if study.groups is None and family is BINOMIAL:
        return weights
    terms = np.vstack([np.ones(len(y)), anchors.on_charts])
    mean = newton(family, terms, y, light_ridge(len(terms) - 1), weights=weights).mean
    if study.groups is not None:
        weights /= design_effect(y - mean, study.groups[study.rows])
    return weights / residual_shape(y, mean, family, weights).get("dispersion", 1)


def _train(
    charts: DesignMatrix,
    anchors: Anchors,
    family: Family,
    y: Array,
    weights: Array,
    extras: list[Array],
    fold: int,
) -> _FoldModel:
    """The anchors, plus the covariates that a lasso adds to them, refitted."""
    chosen = anchors.choose(y, weights)
    indexes = np.array([anchors.index(i) for i in chosen]).reshape(len(chosen), charts.p)
    on_charts = charts.dot(indexes)
    sd = on_charts.std(axis=1, keepdims=True)
    sd[sd < 1e-9] = np.inf
    own = [extra[fold] for extra in extras]
    free = np.vstack([np.ones(len(y)), anchors.on_charts[chosen], on_charts / sd, *own])
    centers = free.mean(axis=1)
    centers[0] = 0
    free -= centers[:, None]
    ridge = light_ridge(len(free) - 1)
    solution = newton(family, free, y, ridge, weights=weights)

    penalty = _lasso_penalty(charts, family, y, solution.mean, weights)
    sparse = lasso(
        family, charts, y, weights=weights, penalty=penalty, free=free, ridge=ridge, start=solution
    )
    added = np.flatnonzero(sparse.coef[len(free) :])
    if len(added):
        # Left shrunken, the coefficients bias the estimate enough to spoil its coverage.
        solution = newton(
            family,
            np.vstack([free, charts.columns(added)]),
            y,
            np.concatenate([ridge, np.full(len(added), REFIT_RIDGE)]),
            weights=weights,
            start=np.concatenate([solution.coef, np.zeros(len(added))]),
        )

    coef, k = solution.coef, len(chosen)
    covariates = coef[1 + k : 1 + 2 * k] @ (indexes / sd)
    covariates[added] += coef[len(free) :]
    return _FoldModel(
        constant=coef[0] - coef[: len(free)] @ centers,
        covariates=covariates,
        surrogates=coef[1 : 1 + k] @ anchors.loadings[chosen],
        extras=coef[1 + 2 * k : len(free)],
        added=added,
        bounds=_bounds(family, family.link(solution.mean)),
        converged=solution.converged,
    )


def _bounds(family: Family, eta: Array) -> tuple[float, float]:
    """Hold the imputation near what it says of the charts.

    A code that always sets the flag has a huge index, and no chart to show what that means.
    Counts and amounts have tails that a few hundred charts do not reach, so they get more room.
    """
    margin = LOGIT_MARGIN if family is BINOMIAL else np.ptp(eta)
    return eta.min() - margin, eta.max() + margin


def _lasso_penalty(
    charts: DesignMatrix, family: Family, y: Array, mean: Array, weights: Array
) -> Array:
    """Each covariate's critical score: the normal quantile for p tests, times the score's SD."""
    curvature = weights * family.variance(mean)
    both = charts.column_sums_of(np.square, np.array([curvature, weights * (y - mean) ** 2]))
    # A rare code with a chart or two has almost no variance, and would get in on nothing.
    variance = both.max(axis=0).clip(curvature.sum() / 2)
    penalty = -ndtri(LASSO_LEVEL / charts.p) * np.sqrt(variance)
    penalty[charts.scaling.flat] = np.inf
    return penalty


def _predict(
    exog: DesignMatrix,
    anchors: Anchors,
    family: Family,
    models: list[_FoldModel],
    external: Array | None,
) -> Array:
    """Every fold's prediction for every row. ``external`` has each fold's own imputer."""
    constants = np.array([[model.constant] for model in models])
    lowest, highest = np.array([model.bounds for model in models]).T[:, :, None]
    slopes = np.array([[*m.surrogates, *m.extras[: len(anchors.extras)]] for m in models])
    inputs = np.vstack([anchors.columns, *anchors.extras]) if anchors.extras else anchors.columns
    if external is not None:
        slopes = np.hstack([slopes, np.diag([model.extras[-1] for model in models])])
        inputs = np.vstack([inputs, external])

    def mean(eta: Array, anchored: Array) -> Array:
        eta += constants
        eta += np.dot(slopes, anchored)
        return family.mean(np.clip(eta, lowest, highest, out=eta))

    return exog.dot(np.array([model.covariates for model in models]), mean, inputs)
