"""The analyses that users would otherwise run. Each gives estimates and standard errors."""

import warnings

import numpy as np
import statsmodels.api as sm
from ppi_py import ppi_logistic_ci


def _guarded(analysis):
    def run(truth, rows):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                return analysis(truth, rows)
            except (np.linalg.LinAlgError, ValueError):
                return np.full((2, len(truth.beta)), np.nan)

    return run


def _logit(y, x):
    fit = sm.Logit(y, x).fit(disp=0)
    return np.array([fit.params, fit.bse]) * (1 if fit.mle_retvals["converged"] else np.nan)


@_guarded
def surrogate_as_truth(truth, rows):
    return _logit(truth.flag, truth.x)


@_guarded
def reviewed_rows(truth, rows):
    return _logit(truth.y[rows], truth.x[rows])


@_guarded
def ppi(truth, rows):
    rest = np.ones(len(truth.y), bool)
    rest[rows] = False
    labelled = truth.x[rows], truth.y[rows], truth.flag[rows]
    lower, upper = ppi_logistic_ci(*labelled, truth.x[rest], truth.flag[rest], alpha=0.05)
    return np.array([(lower + upper) / 2, (upper - lower) / 3.92])


@_guarded
def ours(truth, rows):
    fit = truth.model(rows).fit(disp=0)
    return np.array([fit.params, fit.bse])
