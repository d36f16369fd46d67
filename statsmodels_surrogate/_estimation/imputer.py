"""Cross-fitting a user's classifier or regressor, whose prediction becomes one more anchor."""

from copy import deepcopy
from itertools import combinations
from typing import Any

import numpy as np

from .._equations.families import BINOMIAL, POISSON, Family
from .._matrix import blocks
from .._study.study import Study
from .._typing import Array, Block
from ..exceptions import InputError
from .folds import FOLDS, Folds

SUREST = 0.005  # trees predict 0 and 1, whose logits are infinite


class TakesNames:
    """An imputer that is told the names of its features before it is fitted."""

    names: list[str]


def feature_names(study: Study) -> list[str]:
    """The surrogates' scores, then the design's columns. Cox's constant has no name of its own."""
    constant = ["Intercept"] * (study.exog.p - len(study.names))
    return [*study.surrogates.names, *study.names, *constant]


def cross_fit(
    imputer: Any, study: Study, folds: Folds, family: Family, y: Array
) -> tuple[Array, Array]:
    """Each fold's linear predictor, on the charts and on the cohort, from models blind to it.

    The charts in other folds get held-out predictions too. In-sample ones would make an
    overfitting imputer look perfect, and it would be trusted in full.
    """
    center, scale = study.exog.scaling.center, study.exog.scaling.scale
    scores, fold = study.surrogates.scores, folds.of_chart
    (charts,) = study.charts.parts.pieces
    features = blocks.features(charts, scores[:, study.rows], center, scale)

    def fit(*left_out: int) -> Any:
        rows = folds.order[~np.isin(fold[folds.order], left_out)]
        model = deepcopy(imputer)
        if isinstance(model, TakesNames):
            model.names = feature_names(study)
        model.fit(features[rows], y[rows].astype(int) if family is BINOMIAL else y[rows])
        return model

    on_charts = np.zeros((FOLDS, len(y)))
    for a, b in combinations(range(FOLDS), 2):
        eta = _linear_predictor(fit(a, b), features, family)
        on_charts[a, fold == b] = eta[fold == b]
        on_charts[b, fold == a] = eta[fold == a]
    models = [fit(a) for a in range(FOLDS)]

    def predict(x: Block, s: Array) -> Array:
        rows = blocks.features(x, s, center, scale)
        return np.array([_linear_predictor(model, rows, family) for model in models])

    return on_charts, study.exog.apply(predict, scores, width=FOLDS)


def _linear_predictor(model: Any, features: Block, family: Family) -> Array:
    if family is BINOMIAL:
        prob = np.asarray(model.predict_proba(features), float)[:, -1]
        if not np.all((prob >= 0) & (prob <= 1)):
            raise InputError("imputer.predict_proba gave values that are not probabilities.")
        return family.link(np.clip(prob, SUREST, 1 - SUREST))
    mean = np.asarray(model.predict(features), float).ravel()
    if not np.isfinite(mean).all():
        raise InputError("imputer.predict gave missing or infinite values.")
    return family.link(np.maximum(mean, SUREST) if family is POISSON else mean)
