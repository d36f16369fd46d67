"""The analyses that users would otherwise run. Each gives estimates, lower and upper limits."""

import warnings

import numpy as np
import statsmodels.api as sm
from ppi_py import ppi_logistic_ci


def _guarded(analysis):
    def run(truth, rows, prob=None):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                return analysis(truth, rows, prob)
            except (np.linalg.LinAlgError, ValueError):
                return np.full((3, len(truth.beta)), np.nan)

    return run


def _table(fit):
    return np.vstack([fit.params, fit.conf_int().T])


def _logit(y, x):
    fit = sm.Logit(y, x).fit(disp=0)
    return _table(fit) * (1 if fit.mle_retvals["converged"] else np.nan)


def ppi_limits(interval, x, y, surrogate, rows, prob=None):
    """One of ppi_py's intervals. Given the chances of review, it gets its documented weights."""
    rest = np.ones(len(y), bool)
    rest[rows] = False
    weights = {}
    if prob is not None:
        weights = {"w": 1 / prob[rows], "w_unlabeled": 1 / (1 - prob[rest])}
    labelled = x[rows], y[rows], surrogate[rows]
    lower, upper = interval(*labelled, x[rest], surrogate[rest], alpha=0.05, **weights)
    return np.array([(lower + upper) / 2, lower, upper])


@_guarded
def surrogate_as_truth(truth, rows, prob):
    return _logit(truth.flag, truth.x)


@_guarded
def reviewed_rows(truth, rows, prob):
    if prob is None:
        return _logit(truth.y[rows], truth.x[rows])
    model = sm.GLM(truth.y[rows], truth.x[rows], sm.families.Binomial(), var_weights=1 / prob[rows])
    return _table(model.fit(cov_type="HC0"))


@_guarded
def ppi(truth, rows, prob):
    return ppi_limits(ppi_logistic_ci, truth.x, truth.y, truth.flag, rows, prob)


@_guarded
def ours(truth, rows, prob):
    """It is not told the chances, and finds them for itself."""
    return _table(truth.model(rows).fit(disp=0))
