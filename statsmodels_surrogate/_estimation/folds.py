"""Folds for cross-fitting that need no seed and ignore the order of the rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._study.study import Study
from .._typing import Array

FOLDS = 5  # each model sees 80% of the charts; more folds cost time and gain little


@dataclass(frozen=True)
class Folds:
    of_chart: Array
    order: Array  # the charts, sorted by their contents


def assign_folds(study: Study) -> Folds:
    """Sort the charts by outcome, surrogates and covariates, and deal them out in turn."""
    charts, rows = study.charts, study.rows
    scores, y = study.surrogates.scores[:, rows], study.verdicts
    scores = np.sign((scores @ (y - y.mean())).round(8)) @ scores  # whichever way each is coded
    keys = np.array([charts.fingerprint(), charts.row_squares(), scores, y])
    order = np.lexsort(keys.round(8))
    if study.groups is None:
        return Folds(of_chart=np.argsort(order) % FOLDS, order=order)
    _, cluster, sizes = np.unique(study.groups[rows], return_inverse=True, return_counts=True)
    keys = np.array([np.bincount(cluster, key) / sizes for key in keys])
    return Folds(of_chart=np.argsort(np.lexsort(keys.round(8)))[cluster] % FOLDS, order=order)
