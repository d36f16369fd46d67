"""Folds for cross-fitting that need no seed and ignore the order of the rows."""

from dataclasses import dataclass

import numpy as np

from .._study.study import Study
from .._typing import Array

FOLDS = 5  # each model sees 80% of the charts; more folds cost time and gain little
DIGITS = 7  # values that agree this far differ only by rounding


@dataclass(frozen=True)
class Folds:
    of_chart: Array
    order: Array  # the charts, sorted by their contents


def assign_folds(study: Study) -> Folds:
    """Sort the charts by outcome, surrogates and leverage, and deal them out in turn.

    None of these depends on how the covariates are coded, and each fold gets its share of the
    cases, the flags and the rare levels.
    """
    charts, rows = study.charts, study.rows
    scores = study.surrogates.scores[:, rows]
    y = study.verdicts - study.verdicts.mean()
    y /= np.sqrt(y @ y / len(y))
    # Each surrogate is turned to agree with the outcome, then both so that the rarer one is high.
    surrogate = np.sign((scores @ y).round(8)) @ (scores - scores.mean(axis=1, keepdims=True))
    skews = [round(v**2 @ v / len(v), 8) for v in (y, surrogate)]
    turn = np.sign(skews[0] or skews[1] or 1)
    z = charts.columns(np.arange(charts.p))
    leverage = np.einsum("pn,pn->n", charts.dot(study.exog.inverse_gram), z)
    ties = [v[rows] for v in (study.weights, study.design.prob, *study.anchors) if v is not None]
    keys = [
        *ties,
        charts.fingerprint(),
        np.log(np.maximum(leverage, 1e-300)),
        turn * surrogate,
        turn * y,
    ]
    order = np.lexsort(np.array(keys).round(DIGITS))
    if study.groups is None:
        return Folds(of_chart=np.argsort(order) % FOLDS, order=order)
    _, cluster, sizes = np.unique(study.groups[rows], return_inverse=True, return_counts=True)
    means = [np.bincount(cluster, key) / sizes for key in keys]
    rank = np.argsort(np.lexsort(np.round(means, DIGITS)))
    return Folds(of_chart=rank[cluster] % FOLDS, order=order)
