"""Refusing an outcome or a surrogate that has found its way into the covariates."""

from __future__ import annotations

import numpy as np

from .._estimation.requirements import MIN_OF_EACH, MIN_REVIEWS
from .._estimation.sample import Sample
from .._matrix.design_matrix import DesignMatrix
from .._typing import Array
from .checks import outcome_error, surrogate_error


def check(sample: Sample, outcome: str) -> None:
    """Refuse a surrogate, or the outcome, that is among the covariates under another name."""
    cohort, s = sample.cohort, sample.surrogates
    sums = cohort.column_sums(s.scores)
    coef = sums @ cohort.inverse_gram
    squares = np.einsum("qn,qn->q", s.scores, s.scores)
    for i in np.flatnonzero((coef * sums).sum(axis=1) > (1 - 1e-3) * squares).tolist():
        column = np.argmax(np.abs(coef[i]) * ~cohort.scaling.flat)
        if s.binary[i] and np.abs(cohort.dot(coef[i]) - s.scores[i]).max() < 0.01:
            raise surrogate_error(s.names[i], sample.names[column])
    for i, (codes, distinct) in s.ranks.items():
        head = cohort.take(np.arange(cohort.n) < 200)
        for j in _copies(head, distinct[codes[:200]]):
            if abs(np.corrcoef(cohort.columns([j])[0], distinct[codes])[0, 1]) > 1 - 1e-9:
                raise surrogate_error(s.names[i], sample.names[j])
    y = sample.y[sample.rows]
    if len(y) >= MIN_REVIEWS and MIN_OF_EACH <= y.sum() <= len(y) - MIN_OF_EACH:
        for j in _copies(sample.charts, y):
            raise outcome_error(outcome, sample.names[j])


def _copies(cohort: DesignMatrix, values: Array) -> Array:
    """Columns that are perfectly correlated with the values."""
    centred, ones = values - values.mean(), np.ones(cohort.n)
    cross, total = cohort.column_sums(np.array([centred, ones]))
    spread = cohort.column_sums_of(np.square, ones) - total**2 / cohort.n
    return np.flatnonzero((spread > 1e-6) & (cross**2 > (1 - 1e-9) * spread * (centred @ centred)))
