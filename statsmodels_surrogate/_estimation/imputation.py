"""The cross-fitted m = E(Y | covariates, surrogates), for every row."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from .._equations.families import BINOMIAL, GAUSSIAN, Family
from .._numerics.newton import newton
from .._study.study import Study
from .._typing import Array
from .anchors import Anchors, light_ridge
from .clusters import design_effect, effective_size
from .fold_models import FoldModels, train
from .folds import FOLDS, assign_folds
from .imputer import cross_fit

NORMAL_KURTOSIS = 3.0


@dataclass(frozen=True, kw_only=True)
class Imputation:
    """The mean and spread of Y on each row, had it not been reviewed."""

    mean: Array  # m
    family: Family
    dispersion: float = 1.0  # v = dispersion * V(m)
    kurtosis: float = NORMAL_KURTOSIS  # of Y given m, unless Y is binary
    noise: Array  # folds x p: how each fold's model would move the score
    chosen: Array  # p: the share of folds that added each covariate
    #: The coefficients of each surrogate's regression on z.
    indexes: list[Array] = field(default_factory=list)
    converged: bool = True

    def variance(self, rows: Any = slice(None)) -> Array:
        """Return v, the variance of Y given the covariates and surrogates."""
        return self.dispersion * self.family.variance(self.mean[rows])

    def fourth_moment(self, rows: Any = slice(None)) -> Array:
        v = self.variance(rows)
        return v * (1 - 3 * v) if self.family is BINOMIAL else self.kurtosis * v**2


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

    inputs = [anchors.columns, *anchors.extras]
    imputers = None
    if imputer is not None:
        imputers, on_cohort = cross_fit(imputer, study, folds, family, y)
        inputs.append(on_cohort)
    training = weights * np.not_equal.outer(np.arange(FOLDS), folds.of_chart)
    models = train(study.charts, anchors, family, y, training, imputers)
    predict = partial(_fold_means, family, models, shift, unit)
    anchored = np.vstack(inputs) if len(inputs) > 1 else inputs[0]

    # One pass gives the folds' average, and how each fold's departure from it moves the score.
    gain = study.weighted(study.scaled_up(np.broadcast_to(1.0, study.exog.n)))
    mean, noise = study.exog.dot_and_sums(
        models.covariates, partial(_average_and_departures, predict), anchored, gain
    )
    # The pseudo-outcome moves by 1 - R / pi for each unit of m, and that was the 1.
    on_charts = study.charts.dot(models.covariates, predict, anchored[:, rows])  # folds x n
    noise -= study.charts.column_sums((on_charts - mean[rows]) * (gain[rows] / prob[rows]))
    held_out = on_charts[folds.of_chart, np.arange(len(rows))]
    mean[rows] = held_out
    return Imputation(
        mean=mean,
        family=family,
        **residual_shape(study.verdicts, held_out, family, 1 / prob[rows]),
        noise=noise,
        chosen=models.added.mean(axis=0),
        indexes=list(anchors.indexes.values()),
        converged=models.converged,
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
    """Weights under which the charts' likelihood says how much they know, as selection assumes."""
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


def _fold_means(
    family: Family, models: FoldModels, shift: float, unit: float, eta: Array, anchored: Array
) -> Array:
    """Each fold's m (folds x rows), from the covariates' part of its linear predictor."""
    eta += models.constant[:, None]
    eta += np.dot(models.anchors, anchored)
    np.clip(eta, models.lowest[:, None], models.highest[:, None], out=eta)
    return family.mean(eta) if family is BINOMIAL else shift + unit * family.mean(eta)


def _average_and_departures(
    predict: Callable[[Array, Array], Array], eta: Array, anchored: Array, gain: Array
) -> tuple[Array, Array]:
    means = predict(eta, anchored)
    average = means.mean(axis=0)
    means -= average
    means *= gain
    return average, means
