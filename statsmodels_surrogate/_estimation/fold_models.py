"""The imputation's regressions on the charts: one for each fold, all solved together."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from .._equations.families import BINOMIAL, Family
from .._matrix.design_matrix import DesignMatrix
from .._numerics.newton import Solution, newton
from .._typing import Array
from .anchors import Anchors, light_ridge

ENTRY_LEVEL = 0.25  # per tail: in about half of the folds, some useless covariate gets in
#: How many covariates may join in each round. One at a time at first, so that a covariate does not
#: bring its correlates with it.
ENTRANTS = 1, 1, 2, 4, 8, 16
COVARIATE_RIDGE = 0.9  # a prior SD of about 1 logit for each SD of a covariate
LEFT_OUT = 1e15  # the ridge on a column that is another fold's
TOL = 1e-5  # in log-likelihood: a three-hundredth of a standard error
LOGIT_MARGIN = 0.5  # how far beyond its range on the charts an imputed logit may go


@dataclass(frozen=True, kw_only=True)
class FoldModels:
    """Each fold's linear predictor, as a function of its inputs. Folds are on the first axis."""

    constant: Array
    covariates: Array  # coefficients of z
    anchors: Array  # of the anchors' columns, their extras, and each fold's imputer
    added: Array  # marks the covariates that joined on their own
    lowest: Array
    highest: Array
    converged: bool


def train(
    charts: DesignMatrix,
    anchors: Anchors,
    family: Family,
    y: Array,
    weights: Array,
    imputers: Array | None,
) -> FoldModels:
    """Regress y on the anchors and their indexes, then add the covariates that clearly help.

    ``weights`` (folds x n) is 0 on a fold's own charts. ``imputers`` (folds x n) has each fold's
    prediction from the user's imputer.
    """
    folds = len(weights)
    choices = [anchors.choose(y, fold_weights) for fold_weights in weights]
    chosen = sorted({i for choice in choices for i in choice})
    indexes = np.array([anchors.index(i) for i in chosen]).reshape(len(chosen), charts.p)
    on_charts = charts.dot(indexes)
    sd = on_charts.std(axis=1, keepdims=True)
    sd[sd < 1e-9] = np.inf

    own = [] if imputers is None else [imputers]
    x = np.vstack(
        [
            np.ones(len(y)),
            on_charts / sd,
            anchors.on_charts[chosen],
            *anchors.extras_on_charts,
            *own,
        ]
    )
    centers = x.mean(axis=1)
    centers[0] = 0
    x -= centers[:, None]
    ridge = np.array([light_ridge(len(x) - 1)] * folds)
    unused = np.array([[i not in choice for i in 2 * chosen] for choice in choices], bool)
    ridge[:, 1 : 1 + 2 * len(chosen)][unused] = LEFT_OUT
    if imputers is not None:
        ridge[:, -folds:][~np.eye(folds, dtype=bool)] = LEFT_OUT
    solution = newton(family, x, y, ridge, weights=weights, tol=TOL)
    solution, added, columns = _add_covariates(charts, family, x, y, ridge, weights, solution)

    ends = pairwise([0, 1, 1 + len(chosen), 1 + 2 * len(chosen), len(x), None])
    constant, of_indexes, of_surrogates, of_extras, of_added = (
        solution.coef[:, start:stop] for start, stop in ends
    )
    covariates = of_indexes @ (indexes / sd)
    covariates[:, columns] += of_added
    lowest, highest = _bounds(family, family.link(solution.mean))
    return FoldModels(
        constant=constant[:, 0] - solution.coef[:, : len(x)] @ centers,
        covariates=covariates,
        anchors=np.hstack([of_surrogates @ anchors.loadings[chosen], of_extras]),
        added=added,
        lowest=lowest,
        highest=highest,
        converged=solution.converged,
    )


def _add_covariates(
    charts: DesignMatrix,
    family: Family,
    x: Array,
    y: Array,
    ridge: Array,
    weights: Array,
    solution: Solution,
) -> tuple[Solution, Array, list[int]]:
    """Forward selection by score tests. Returns the fit, each fold's choices, and their union.

    A covariate that gets in is barely shrunk. A lasso's shrinkage would leave enough of a
    differential error in m to spoil that covariate's coverage.
    """
    critical = _critical_scores(charts, family, y, solution.mean, weights)
    added = np.zeros(critical.shape, bool)
    columns: list[int] = []
    for most in ENTRANTS:
        excess = np.abs(charts.column_sums(weights * (y - solution.mean))) / critical * ~added
        if not excess.max() > 1:
            break
        bar = np.sort(excess, axis=1)[:, -min(most, charts.p), None]
        entering = (excess > 1) & (excess >= bar)
        added |= entering
        new = [j for j in np.flatnonzero(entering.any(axis=0)).tolist() if j not in columns]
        columns += new
        x = np.vstack([x, charts.columns(np.array(new, int))])
        solution = newton(
            family,
            x,
            y,
            np.hstack([ridge, np.where(added[:, columns], COVARIATE_RIDGE, LEFT_OUT)]),
            weights=weights,
            start=np.hstack([solution.coef, np.zeros((len(weights), len(new)))]),
            tol=TOL,
        )
    return solution, added, columns


def _critical_scores(
    charts: DesignMatrix, family: Family, y: Array, mean: Array, weights: Array
) -> Array:
    """The normal quantile for p tests times each score's SD, by the model or the data if larger."""
    curvature = weights * family.variance(mean)
    both = charts.column_sums_of(np.square, np.vstack([curvature, weights * (y - mean) ** 2]))
    variance = np.maximum(both[: len(weights)], both[len(weights) :])
    # A rare code with a chart or two has almost no variance, and would get in on nothing.
    variance = np.maximum(variance, curvature.sum(axis=1, keepdims=True) / 2)
    critical = -ndtri(ENTRY_LEVEL / charts.p) * np.sqrt(variance)
    critical[:, charts.scaling.flat] = np.inf
    return critical


def _bounds(family: Family, eta: Array) -> tuple[Array, Array]:
    """Hold the imputation near what it says of the charts.

    A code that always sets the flag has a huge index, and no chart to show what that means.
    Counts and amounts have tails that a few hundred charts do not reach, so they get more room.
    """
    margin = LOGIT_MARGIN if family is BINOMIAL else np.ptp(eta, axis=1)
    return eta.min(axis=1) - margin, eta.max(axis=1) + margin
