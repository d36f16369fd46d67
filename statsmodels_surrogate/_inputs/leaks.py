"""Refusing an outcome or a surrogate that has found its way into the covariates."""

import numpy as np

from .._estimation.requirements import MIN_OF_EACH, MIN_REVIEWS
from .._matrix.design_matrix import DesignMatrix
from .._study.study import Study
from .._typing import Array
from .checks import outcome_error, surrogate_error


def check(study: Study) -> None:
    """Refuse a surrogate, or the outcome, that is among the covariates under another name."""
    exog, s = study.exog, study.surrogates
    sums = study.surrogate_sums
    coef = sums @ exog.inverse_gram
    squares = np.einsum("qn,qn->q", s.scores, s.scores)
    for i in np.flatnonzero((coef * sums).sum(axis=1) > (1 - 1e-3) * squares).tolist():
        column = np.argmax(np.abs(coef[i]) * ~exog.scaling.flat)
        if s.binary[i] and np.abs(exog.dot(coef[i]) - s.scores[i]).max() < 0.01:
            raise surrogate_error(s.names[i], study.names[column])
    for i, (codes, distinct) in s.ranks.items():
        head = exog.take(np.arange(exog.n) < 200)
        for j in _copies(head, distinct[codes[:200]]):
            if abs(np.corrcoef(exog.columns([j])[0], distinct[codes])[0, 1]) > 1 - 1e-9:
                raise surrogate_error(s.names[i], study.names[j])
    y = study.verdicts
    if len(y) >= MIN_REVIEWS and min(np.sum(y > y.min()), np.sum(y < y.max())) >= MIN_OF_EACH:
        for j in _copies(study.charts, y):
            raise outcome_error(study.outcome, study.names[j])


def _copies(exog: DesignMatrix, values: Array) -> Array:
    """Columns that are perfectly correlated with the values."""
    centred, ones = values - values.mean(), np.ones(exog.n)
    cross, total = exog.column_sums(np.array([centred, ones]))
    spread = exog.column_sums_of(np.square, ones) - total**2 / exog.n
    return np.flatnonzero((spread > 1e-6) & (cross**2 > (1 - 1e-9) * spread * (centred @ centred)))
