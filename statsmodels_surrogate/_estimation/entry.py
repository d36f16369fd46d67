"""Score tests for adding a column to a fitted regression, as forward selection needs."""

import numpy as np

from .._typing import Array
from .clusters import design_effect, sum_of_squares

#: The terms span a candidate that keeps less than this share of its variance beside them.
SPANNED = 1e-6
NO_VARIANCE = 1e-8  # what rounding leaves on rows whose fitted probability is 0 or 1


def entry_statistics(
    candidates: Array, terms: Array, residual: Array, curvature: Array, groups: Array | None = None
) -> Array:
    """The |score z| of each candidate column c, given the terms T.

    z = |sum c r| / sqrt(phi (c'Wc - c'WT (T'WT)^-1 T'Wc)), with residuals r and curvatures W.
    phi is the empirical variance of the score over c'Wc, since a few rows may carry it. It is at
    least the residuals' design effect, since a group without events has no empirical variance.
    """
    weighted = terms * curvature
    inverse = np.linalg.pinv(weighted @ terms.T, hermitian=True)
    least_inflation = design_effect(residual, groups)
    statistics = np.zeros(len(candidates))
    for i, column in enumerate(candidates):
        cross = weighted @ column
        model = column**2 @ curvature
        projected = model - cross @ inverse @ cross
        if projected > max(SPANNED * model, NO_VARIANCE):
            scores = column * residual
            inflation = max(least_inflation, sum_of_squares(scores, groups) / model)
            statistics[i] = abs(scores.sum()) / np.sqrt(projected * inflation)
    return statistics
