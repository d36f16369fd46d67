"""Cohorts with known coefficients, for the tests and the studies."""

from dataclasses import dataclass, replace

import numpy as np
import patsy
import statsmodels.api as sm
from scipy.special import expit, logit, ndtr

from statsmodels_surrogate import SurrogateLogit, datasets


@dataclass(frozen=True)
class Truth:
    """Every row's outcome, and the column that is under study."""

    y: np.ndarray
    x: np.ndarray
    flag: np.ndarray
    beta: np.ndarray
    target: int = 1

    def seen(self, rows):
        outcome = np.full(len(self.y), np.nan)
        outcome[rows] = self.y[rows]
        return outcome

    def random(self, rng, n):
        return rng.choice(len(self.y), n, replace=False)

    def by_flag(self, rng, n):
        sides = (np.flatnonzero(self.flag == value) for value in (0, 1))
        return np.concatenate([rng.choice(side, n // 2, replace=False) for side in sides])

    def model(self, rows, surrogate=None, **options):
        surrogate = self.flag if surrogate is None else surrogate
        return SurrogateLogit(self.seen(rows), self.x, surrogate, **options)

    def judge(self, fit):
        """The target's error and standard error, whether its interval covers, and its p-value."""
        error, se = fit.params[self.target] - self.beta[self.target], fit.bse[self.target]
        lower, upper = fit.conf_int()[self.target]
        covers = lower <= self.beta[self.target] <= upper
        return {"error": error, "se": se, "covers": covers, "p": fit.pvalues[self.target]}


def flags(rng, y, sensitivity, specificity, false_flags=0.0):
    odds = np.where(y == 1, logit(sensitivity), logit(1 - specificity) + false_flags)
    return 1.0 * (rng.random(len(y)) < expit(odds))


def exposure(rng, share, effect=0.0, *, misfire=0.0, rows=8000, others=7, intercept=-2.5):
    """An exposure held by ``share`` of the rows (None: normal) that adds to the false flags."""
    x = rng.standard_normal((rows, others + 2))
    x[:, 0] = 1
    if share is not None:
        x[:, 1] = rng.random(rows) < share
    beta = np.r_[intercept, effect, 0.7, -0.4, np.zeros(others - 2)]
    y = 1.0 * (rng.random(rows) < expit(x @ beta))
    return Truth(y, x, flags(rng, y, 0.85, 0.92, misfire * x[:, 1]), beta)


def talk(rng, **design):
    """The design of the talk, with x6 under study."""
    study = datasets.simulate(seed=rng, **design)
    x = np.column_stack([np.ones(len(study.data)), study.data.drop(columns=["y", "flag"])])
    flag = study.data["flag"].to_numpy(float)
    return Truth(study.outcome.to_numpy(float), x, flag, study.params.to_numpy(), 6)


_EXTRACTS = {}
COVARIATES = "age + female + race + insured + veteran + smoker + arthritis + trouble_walking"


def nhanes(rng, outcome, surrogate, term):
    """A bootstrap of the bundled extract, whose truth is the fit with every gold standard known."""
    if outcome not in _EXTRACTS:
        data = datasets.load_nhanes().dropna(subset=surrogate)
        x = patsy.dmatrix(COVARIATES, data, return_type="dataframe")
        y, flag = data.loc[x.index, [outcome, surrogate]].to_numpy(float).T
        beta = sm.Logit(y, x.to_numpy()).fit(disp=0).params
        _EXTRACTS[outcome] = Truth(y, x.to_numpy(), flag, beta), list(x)
    whole, names = _EXTRACTS[outcome]
    rows = rng.integers(len(whole.y), size=len(whole.y))
    resampled = {"y": whole.y[rows], "x": whole.x[rows], "flag": whole.flag[rows]}
    return replace(whole, **resampled, target=names.index(term))


def clustered(rng, clusters=1500, mean_size=4):
    """Clusters of unequal size that share an exposure and most of their latent risk."""
    groups = np.repeat(np.arange(clusters), rng.geometric(1 / mean_size, clusters))

    def correlated():
        shared = rng.standard_normal(clusters)[groups]
        return 0.8 * shared + 0.6 * rng.standard_normal(len(groups))

    exposed = (rng.random(clusters) < 0.4)[groups]
    x = np.column_stack([np.ones(len(groups)), exposed, correlated(), correlated()])
    beta = np.array([-1.0, 0.4, 0.6, 0.0])
    y = 1.0 * (ndtr(correlated()) < expit(x @ beta))
    flag = 1.0 * (ndtr(correlated()) < np.where(y == 1, 0.85, 0.1))
    return Truth(y, x, flag, beta), groups
