"""The cross-fitted m = P(Y = 1 | covariates, surrogates), for every row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._typing import Array
from . import link
from .anchors import Anchors, ridge
from .clusters import design_effect
from .imputer import cross_fit
from .penalized import lasso, newton
from .review import effective_size
from .sample import Sample

FOLDS = 5
REFIT_RIDGE = 0.9


@dataclass(frozen=True)
class Imputation:
    mean: Array
    noise: Array  # folds x p: how each fold's model would move the score
    association: Array  # each covariate's |z| as a predictor of the surrogates
    chosen: Array  # the share of folds whose lasso added each covariate


@dataclass(frozen=True)
class _Model:
    """One fold's logit, as a linear function of its inputs."""

    constant: float
    covariates: Array
    surrogates: Array
    external: float
    added: Array


def impute(sample: Sample, prob: Array, imputer: Any = None) -> Imputation:
    anchors, rows, scores = Anchors(sample), sample.rows, sample.surrogates.scores
    folds, order = deal(sample)
    weights = np.ones(len(rows))
    if not len(scores):  # nothing in the model explains who was reviewed, so weight for it
        weights = 1 / prob[rows]
        weights *= effective_size(weights) / weights.sum()
    if sample.groups is not None:
        y, terms = sample.y[rows], np.vstack([np.ones(len(rows)), anchors.on_charts])
        _, mean = newton(terms, y, ridge(len(terms) - 1), weights=weights)
        weights /= design_effect(y - mean, sample.groups[rows])
    on_charts, on_cohort = np.zeros((FOLDS, len(rows))), None
    if imputer is not None:
        on_charts, on_cohort = cross_fit(imputer, sample, folds, order)
    models = [_train(sample, anchors, weights * (folds != k), on_charts[k]) for k in range(FOLDS)]

    constants = np.array([[m.constant] for m in models])
    slopes = np.array([m.surrogates for m in models])
    if on_cohort is not None:
        slopes = np.hstack([slopes, np.diag([m.external for m in models])])
        scores = np.vstack([scores, on_cohort])

    def predict(eta: Array, anchored: Array) -> Array:
        return link.expit(eta + constants + np.dot(slopes, anchored))

    means = sample.cohort.dot(np.array([m.covariates for m in models]), predict, scores)
    mean, held_out = means.mean(axis=0), means[folds, rows]
    means -= mean
    means[:, rows] *= 1 - 1 / prob[rows]
    mean[rows] = held_out
    chosen = np.bincount(np.concatenate([m.added for m in models]), minlength=sample.cohort.p)
    return Imputation(mean, sample.cohort.column_sums(means), anchors.association, chosen / FOLDS)


def deal(sample: Sample) -> tuple[Array, Array]:
    """Balanced folds, and the sort behind them, that need no seed and ignore the row order."""
    charts, rows = sample.charts, sample.rows
    scores, y = sample.surrogates.scores[:, rows], sample.y[rows]
    scores = np.sign((scores @ (y - y.mean())).round(8)) @ scores  # whichever way each is coded
    keys = np.array([charts.fingerprint(), charts.row_squares(), scores, y])
    order = np.lexsort(keys.round(8))
    if sample.groups is None:
        return np.argsort(order) % FOLDS, order
    _, cluster, sizes = np.unique(sample.groups[rows], return_inverse=True, return_counts=True)
    keys = np.array([np.bincount(cluster, key) / sizes for key in keys])
    return np.argsort(np.lexsort(keys.round(8)))[cluster] % FOLDS, order


def _train(sample: Sample, anchors: Anchors, weights: Array, external: Array) -> _Model:
    """The anchors, plus the covariates that a lasso adds to them, refitted."""
    charts, y = sample.charts, sample.y[sample.rows]
    chosen = anchors.choose(y, weights)
    indexes = np.array([anchors.index(i) for i in chosen]).reshape(len(chosen), charts.p)
    on_charts = charts.dot(indexes)
    spread = on_charts.std(axis=1, keepdims=True)
    spread[spread < 1e-9] = np.inf
    free = np.vstack([np.ones(len(y)), external, anchors.on_charts[chosen], on_charts / spread])
    centers = np.r_[0, free[1:].mean(axis=1)]
    free -= centers[:, None]
    light = ridge(len(free) - 1)
    coef, mean = start = newton(free, y, light, weights=weights)

    curvature = weights * link.variance(mean)
    variances = charts.column_sums_of(np.square, np.array([curvature, weights * (y - mean) ** 2]))
    penalty = -ndtri(0.25 / charts.p) * np.sqrt(variances.max(axis=0).clip(curvature.sum() / 2))
    penalty[charts.scaling.flat] = np.inf
    _, covariates = lasso(charts, y, weights, penalty, free, light, start)
    if len(added := np.flatnonzero(covariates)):
        # Left shrunken, the coefficients bias the estimate enough to spoil its coverage.
        ridges = np.r_[light, np.full(len(added), REFIT_RIDGE)]
        x, first = np.vstack([free, charts.columns(added)]), np.r_[coef, np.zeros(len(added))]
        coef, _ = newton(x, y, ridges, weights=weights, start=first)
        coef, covariates[added] = np.split(coef, [len(free)])
    of_surrogates, of_indexes = np.split(coef[2:], 2)
    return _Model(
        coef[0] - coef @ centers,
        covariates + of_indexes @ (indexes / spread),
        of_surrogates @ anchors.loadings[chosen],
        coef[1],
        added,
    )
