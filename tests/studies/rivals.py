"""The analyses that users would otherwise run. Each gives estimates, lower and upper limits."""

import warnings

import numpy as np
import statsmodels.api as sm
from ppi_py import ppi_logistic_ci


def _guarded(analysis):
    def run(truth, rows, prob=None):
        return or_nothing(lambda: analysis(truth, rows, prob), len(truth.beta))

    return run


def or_nothing(analysis, columns):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return analysis()
        except np.linalg.LinAlgError, ValueError:
            return np.full((3, columns), np.nan)


def ppi_limits(interval, x, y, surrogate, rows, prob=None, weights=1.0):
    """One of ppi_py's intervals, with its documented weights for the review and the analysis."""
    rest = np.ones(len(y), bool)
    rest[rows] = False
    weights = weights * np.ones(len(y))
    w, w_unlabeled = weights[rows], weights[rest]
    if prob is not None:
        w, w_unlabeled = w / prob[rows], w_unlabeled / (1 - prob[rest])
    data = x[rows], y[rows], surrogate[rows], x[rest], surrogate[rest]

    def analysis():
        lower, upper = interval(*data, alpha=0.05, w=w, w_unlabeled=w_unlabeled)
        return np.array([(lower + upper) / 2, lower, upper])

    return or_nothing(analysis, x.shape[1])


def answered(error, lower, upper):
    """Whether there is an interval, round an estimate that is not too wild to be reported."""
    return (np.abs(error) < 10) & (lower < upper)


def _table(fit):
    return np.vstack([fit.params, fit.conf_int().T])


def _logit(y, x):
    fit = sm.Logit(y, x).fit(disp=0)
    return _table(fit) * (1 if fit.mle_retvals["converged"] else np.nan)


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
