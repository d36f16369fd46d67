"""The predictors that an imputation always keeps: the surrogates, and an index for each."""

import numpy as np
from scipy.special import ndtri

from .._equations.families import BINOMIAL, POISSON, Family
from .._equations.regression import surrogate_index
from .._numerics.newton import newton
from .._study.study import Study
from .._typing import Array
from .entry import entry_statistics

ALWAYS_IN = 3  # with more surrogate columns than this, each has to earn its place
MOST_CHOSEN = 6  # a few hundred charts support no more, as each brings its index
ENTRY_LEVEL = 0.1  # the chance that some useless surrogate is chosen
INDEX_TOL = 0.03  # in logits: any index is valid, so a rough one will do
# Priors with SDs of 10 and 3.7 logits: too light to bias, enough to keep m off 0 and 1.
CONSTANT_RIDGE, ANCHOR_RIDGE = 0.01, 0.075


def light_ridge(anchors: int) -> Array:
    """The penalties of a constant followed by this many anchors."""
    return np.array([CONSTANT_RIDGE, *[ANCHOR_RIDGE] * anchors])


class Anchors:
    """Candidate surrogates. An index is a candidate's regression on the covariates.

    The N rows pin down the direction of the coefficients, which the n verdicts cannot.
    """

    def __init__(self, study: Study, family: Family) -> None:
        self._exog, self._family = study.exog, family
        self._binary = list(study.surrogates.binary)
        #: The surrogate columns (q x N), on the scale of the imputation's linear predictor.
        self.columns = study.surrogates.scores
        #: Further predictors (k x N), which have no index.
        self.extras = [_standardised(column) for column in study.anchors]
        self._sums = dict(enumerate(study.surrogate_sums))
        if family is not BINOMIAL:
            self.columns = self.columns.copy()
            for i, (codes, distinct) in study.surrogates.ranks.items():
                if len(self.columns) <= ALWAYS_IN:
                    self.extras.append(study.surrogates.scores[i])
                self.columns[i] = _standardised(_own_scale(distinct, family)[codes])
                del self._sums[i]
        #: Each candidate as a combination of the columns.
        self.loadings = np.eye(len(self.columns))
        if len(self.columns) > ALWAYS_IN:
            # Proxies too weak to be chosen one by one share the outcome as their first component.
            covariance = np.cov(self.columns)
            sd = np.sqrt(np.diag(covariance))
            sizes, components = np.linalg.eigh(covariance / np.outer(sd, sd))
            self.loadings = np.vstack([self.loadings, components[:, -1] / sd / np.sqrt(sizes[-1])])
            self._binary.append(False)
        self.on_charts = self.loadings @ self.columns[:, study.rows]
        self.extras_on_charts = [extra[study.rows] for extra in self.extras]
        #: The coefficients of each index that has been needed.
        self.indexes: dict[int, Array] = {}

    def index(self, i: int) -> Array:
        if i not in self.indexes:
            values = self.columns[i] if i < len(self.columns) else self.loadings[i] @ self.columns
            self.indexes[i] = surrogate_index(
                self._exog, values, self._binary[i], INDEX_TOL, self._sums.get(i)
            )
        return self.indexes[i]

    def choose(self, y: Array, weights: Array) -> list[int]:
        """Forward selection on the charts that have weight."""
        if len(self.loadings) <= ALWAYS_IN:
            return list(range(len(self.loadings)))
        candidates = self.on_charts - self.on_charts.mean(axis=1, keepdims=True)
        chosen: list[int] = []
        while len(chosen) < MOST_CHOSEN:
            terms = np.vstack([np.ones(len(y)), candidates[chosen]])
            mean = newton(self._family, terms, y, light_ridge(len(chosen)), weights=weights).mean
            curvature = weights * self._family.variance(mean)
            z = entry_statistics(candidates, terms, weights * (y - mean), curvature)
            z[chosen] = 0
            if chosen and z.max() < -ndtri(ENTRY_LEVEL / len(candidates)):
                break
            chosen.append(int(np.argmax(z.round(8))))
        return chosen


def _standardised(values: Array) -> Array:
    return (values - values.mean()) / (values.std() or 1)


def _own_scale(distinct: Array, family: Family) -> Array:
    """A reported amount is roughly proportional to the true one, which its ranks would hide."""
    if family is not POISSON or distinct[0] < 0:
        return distinct
    # Zeros are shifted by half of a small value, as 0.5 is added to a count.
    shift = 0 if distinct[0] > 0 else np.quantile(distinct[1:], 0.05, method="lower") / 2
    return np.log(distinct + shift)
