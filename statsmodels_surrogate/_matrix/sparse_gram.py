"""The weighted cross-product of sparse rows.

Each pair of entries in a row adds to one cell of the result. Rows with equally many entries form a
dense table of column numbers, so NumPy can add their pairs in long runs. This visits each pair
once, where a general sparse product visits it four times, and it needs no transposed copy.
"""

from __future__ import annotations

import numpy as np

from .._typing import Array, Block

#: A row with more than this share of its cells filled is quicker through BLAS.
FULL_ROW = 1 / 8
RUN = 2**16  # entries in one table, so that it stays in cache
FULL_CELLS = 2**21  # of rows made dense at once


def half_gram(block: Block, weights: Array | None) -> Array:
    """A matrix h such that ``h + h.T`` is the sum of ``weights * x x'``."""
    n, p = block.shape
    weights = np.ones(n) if weights is None else weights
    lengths = np.diff(block.indptr) * (weights != 0)
    full = lengths > FULL_ROW * p
    lengths[full] = 0
    half = np.zeros((p, p))
    # NumPy sorts 16-bit integers in linear time.
    by_length = np.argsort(lengths.astype(np.min_scalar_type(p)), kind="stable")
    ends = np.cumsum(counts := np.bincount(lengths, minlength=1))
    for length in (np.flatnonzero(counts[1:]) + 1).tolist():
        rows = by_length[ends[length - 1] : ends[length]]
        for some in _runs(rows, RUN // length):
            _add_pairs(half.reshape(-1), block, some, length, weights[some])
    half[np.diag_indices(p)] /= 2
    for some in _runs(np.flatnonzero(full), FULL_CELLS // p):
        scaled = block[some].toarray()
        scaled *= np.sqrt(weights[some] / 2)[:, None]
        half += scaled.T @ scaled
    return half


def _runs(rows: Array, size: int) -> list[Array]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _add_pairs(cells: Array, block: Block, rows: Array, length: int, weights: Array) -> None:
    entries = block.indptr[rows] + np.arange(length)[:, None]  # length x rows
    columns = block.indices[entries].astype(np.intp, copy=False)
    values = block.data[entries]
    starts = columns * block.shape[1]
    weighted = values * weights
    ones = bool((values == 1).all())  # as codes are, which spares the products
    for k in range(length):
        products = weighted[k:] if ones else weighted[k] * values[k:]
        np.add.at(cells, (starts[k] + columns[k:]).ravel(), products.ravel())
