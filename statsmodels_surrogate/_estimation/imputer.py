"""Cross-fitting a user's classifier, whose logit becomes one more anchor."""

from __future__ import annotations

from copy import deepcopy
from itertools import combinations
from typing import Any

import numpy as np

from .._matrix import blocks
from .._typing import Array, Block
from ..exceptions import InputError
from . import link
from .sample import Sample


def cross_fit(imputer: Any, sample: Sample, folds: Array, order: Array) -> tuple[Array, Array]:
    """Each fold's logits, on the charts and on the cohort, from models blind to that fold.

    The charts in other folds get held-out logits too. In-sample ones would make an overfitting
    classifier look perfect, and it would be trusted in full.
    """
    center, scale = sample.cohort.scaling.center, sample.cohort.scaling.scale
    scores, y, k = sample.surrogates.scores, sample.y[sample.rows], folds.max() + 1
    (charts,) = sample.charts.parts.pieces
    features = blocks.features(charts, scores[:, sample.rows], center, scale)

    def fit(*left_out: int) -> Any:
        model, rows = deepcopy(imputer), order[~np.isin(folds[order], left_out)]
        model.fit(features[rows], y[rows].astype(int))
        return model

    on_charts = np.zeros((k, len(y)))
    for a, b in combinations(range(k), 2):
        logits = _logits(fit(a, b), features)
        on_charts[a, folds == b], on_charts[b, folds == a] = logits[folds == b], logits[folds == a]
    models = [fit(a) for a in range(k)]

    def predict(x: Block, s: Array) -> Array:
        rows = blocks.features(x, s, center, scale)
        return np.array([_logits(model, rows) for model in models])

    return on_charts, sample.cohort.apply(predict, scores, width=k)


def _logits(model: Any, features: Block) -> Array:
    prob = np.asarray(model.predict_proba(features), float)[:, -1]
    if not np.all((prob >= 0) & (prob <= 1)):
        raise InputError("imputer.predict_proba gave values that are not probabilities.")
    return link.logit(np.clip(prob, 0.005, 0.995))
