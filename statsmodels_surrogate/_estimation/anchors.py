"""The predictors that an imputation always keeps: surrogates, and an index for each."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from .._typing import Array
from . import link
from .penalized import entry_statistics, newton
from .regression import regress
from .sample import Sample

ALWAYS_IN = 3  # with more surrogate columns than this, each has to earn its place
MOST_CHOSEN = 6
INDEX_TOL = 3e-3  # any index is valid, so a rough one will do


def ridge(anchors: int) -> Array:
    """A light penalty, for a constant and these anchors, that keeps predictions off 0 and 1."""
    return np.r_[0.01, np.full(anchors, 0.075)]


class Anchors:
    """Candidate surrogates. An index is a candidate's regression on the covariates.

    The N rows pin down the direction of the coefficients, which the n verdicts cannot.
    """

    def __init__(self, sample: Sample) -> None:
        self._sample, scores = sample, sample.surrogates.scores
        self._binary = list(sample.surrogates.binary)
        #: Each candidate as a combination of the surrogate columns.
        self.loadings = np.eye(len(scores))
        if len(scores) > ALWAYS_IN:
            # Proxies too weak to be chosen one by one share the outcome as their first component.
            covariance = np.cov(scores)
            sd = np.sqrt(np.diag(covariance))
            sizes, components = np.linalg.eigh(covariance / np.outer(sd, sd))
            self.loadings = np.vstack([self.loadings, components[:, -1] / sd / np.sqrt(sizes[-1])])
            self._binary.append(False)
        self.on_charts = self.loadings @ scores[:, sample.rows]
        self._indexes: dict[int, Array] = {}
        #: For each covariate, its largest |z| in the index regressions so far.
        self.association = np.zeros(sample.cohort.p)

    def index(self, i: int) -> Array:
        if i not in self._indexes:
            cohort, scores = self._sample.cohort, self._sample.surrogates.scores
            values = scores[i] if i < len(scores) else self.loadings[i] @ scores
            self._indexes[i] = coef = regress(cohort, values, self._binary[i], INDEX_TOL)
            spread = values.std() ** (-1 if self._binary[i] else 1)
            z = np.abs(coef) / (spread * np.sqrt(np.diag(cohort.inverse_gram)))
            self.association = np.maximum(self.association, z)
        return self._indexes[i]

    def choose(self, y: Array, weights: Array) -> list[int]:
        """Forward selection on the charts that have weight."""
        if len(self.loadings) <= ALWAYS_IN:
            return list(range(len(self.loadings)))
        candidates = self.on_charts - self.on_charts.mean(axis=1, keepdims=True)
        chosen: list[int] = []
        while len(chosen) < MOST_CHOSEN:
            terms = np.vstack([np.ones(len(y)), candidates[chosen]])
            _, mean = newton(terms, y, ridge(len(chosen)), weights=weights)
            z = entry_statistics(
                candidates, terms, weights * (y - mean), weights * link.variance(mean)
            )
            z[chosen] = 0
            if chosen and z.max() < -ndtri(0.1 / len(candidates)):
                break
            chosen.append(int(np.argmax(z.round(8))))
        return chosen
