"""The lasso on a design matrix, beside a few columns that are always in."""

from dataclasses import replace

import numpy as np

from .._matrix.design_matrix import DesignMatrix
from .._typing import Array
from .loss import Loss
from .newton import Solution, newton

ENTRANTS = 20  # columns that may join the working set at once


def lasso(
    loss: Loss,
    exog: DesignMatrix,
    y: Array,
    *,
    weights: Array,
    penalty: Array,
    free: Array,
    start: Solution,
) -> Solution:
    """Solve on a working set of columns, which grows until no other column wants to enter.

    ``start`` is what `newton` gives for the ``free`` columns alone. The coefficients returned are
    theirs, followed by those of ``exog``.
    """
    solution = start
    working = np.zeros(0, int)
    x = free
    while True:
        excess = np.abs(exog.column_sums(weights * (y - solution.mean))) / penalty
        excess[working] = 0
        entrants = np.argsort(-excess)[: min(ENTRANTS, int((excess > 1).sum()))]
        if not len(entrants):
            break
        working = np.concatenate([working, entrants])
        x = np.vstack([x, exog.columns(entrants)])
        solution = newton(
            loss,
            x,
            y,
            0,
            weights=weights,
            l1=np.concatenate([np.zeros(len(free)), penalty[working]]),
            start=np.concatenate([solution.coef, np.zeros(len(entrants))]),
            tol=1e-12,
        )
    coef = np.zeros(len(free) + exog.p)
    coef[: len(free)] = solution.coef[: len(free)]
    coef[len(free) + working] = solution.coef[len(free) :]
    return replace(solution, coef=coef)
