"""Score tests for adding a column to a fitted regression, as forward selection needs."""

from __future__ import annotations

import numpy as np

from .._typing import Array


def entry_statistics(
    candidates: Array, terms: Array, residual: Array, curvature: Array, groups: Array | None = None
) -> Array:
    """The |score z| of each candidate column.

    The variance is the model's, projected on the terms, and scaled up where the empirical one is
    larger. A candidate that the terms already span scores 0.
    """
    weighted = terms * curvature
    inverse = np.linalg.pinv(weighted @ terms.T, hermitian=True)
    statistics = np.zeros(len(candidates))
    for i, column in enumerate(candidates):
        cross = weighted @ column
        model = column**2 @ curvature
        projected = model - cross @ inverse @ cross
        if projected > 1e-6 * model and projected > 1e-8:
            scores = column * residual
            scores = scores if groups is None else np.bincount(groups, scores)
            statistics[i] = abs(scores.sum()) / np.sqrt(projected * max(1, scores @ scores / model))
    return statistics
