"""Inverting and factorising a p x p matrix of sums of squares and products."""

from contextlib import suppress

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from .._typing import Array

#: From here Cholesky's method saves more than it costs to wake the threads of SciPy's own BLAS.
CHOLESKY_COLUMNS = 500


def inverse(matrix: Array) -> Array:
    """As ``np.linalg.inv``, and three times quicker for a large positive definite matrix."""
    if len(matrix) >= CHOLESKY_COLUMNS:
        with suppress(np.linalg.LinAlgError):
            root = linalg.cholesky(matrix.T, check_finite=False)
            upper = lapack.dpotri(root, overwrite_c=True)[0]
            whole = upper + upper.T
            np.fill_diagonal(whole, upper.diagonal())
            return whole
    return np.linalg.inv(matrix)


def pivots(matrix: Array) -> Array:
    """What the earlier columns leave of each one's sum of squares, until one is left with none."""
    root, failed = lapack.dpotrf(matrix)
    return np.diag(root)[: failed - 1 if failed else None] ** 2
