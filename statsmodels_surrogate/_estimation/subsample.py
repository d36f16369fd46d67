"""A few thousand rows that stand for the cohort, in sums that need only be rough."""

import numpy as np

from .._equations.equation import Pilot, Subsample
from .._typing import Array
from .nuisance import Nuisance

FEWEST_ROWS = 4096  # measures a kurtosis of 3 to within 0.1
ROWS_PER_COLUMN = 10
GOLDEN_RATIO = 0.618  # unlike 1 or 1/2, it makes no accidental ties between m and mu
TIE_BREAK = 1e-6


def subsample(
    nuisance: Nuisance, pilot: Pilot, importance: Array | None = None, size: int = 0
) -> Subsample:
    """A systematic sample in the order of m and mu, so that the order of the rows plays no part.

    With ``importance``, half of the sample is drawn in proportion to it.
    """
    exog = nuisance.study.exog
    size = max(FEWEST_ROWS, size or ROWS_PER_COLUMN * exog.p)
    if exog.n < 2 * size:
        return Subsample(exog.take(np.ones(exog.n, bool)), np.arange(exog.n), np.ones(exog.n))
    key = nuisance.imputation.mean + GOLDEN_RATIO * pilot.mean
    key += TIE_BREAK * key.std() * (nuisance.prob + nuisance.gain())
    if importance is None:
        midpoints = (np.arange(size) + 0.5) * exog.n / size
        rows = np.sort(_rows_at(key, midpoints.astype(np.intp)))
        count = np.full(size, exog.n / size)
    else:
        prob = np.minimum(size / 2 * (1 / exog.n + importance / importance.sum()), 1)
        order = np.lexsort([prob, key])
        passed = np.floor(np.cumsum(prob[order]) + 0.5)
        rows = np.sort(order[np.diff(passed, prepend=0) > 0])
        count = 1 / prob[rows]
    keep = np.zeros(exog.n, bool)
    keep[rows] = True
    return Subsample(exog.take(keep), rows, count)


def _rows_at(key: Array, ranks: Array) -> Array:
    """Return ``np.argsort(key)[ranks]``. Sorting keys that carry their row is 3 times quicker."""
    bits = len(key).bit_length()
    packed = (key * (2.0 ** (62 - bits) / np.abs(key).max())).astype(np.int64)
    packed <<= bits
    packed |= np.arange(len(key))
    packed.sort()
    return packed[ranks] & (2**bits - 1)
