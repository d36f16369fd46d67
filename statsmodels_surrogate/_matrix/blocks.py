"""The few kernels that differ between a dense and a sparse block of rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._typing import Array, Block
from .partitions import cut

DENSE_CELLS = 2**19  # stays in cache, yet is large enough for threaded BLAS
SPARSE_CELLS = 2**25  # slicing a sparse matrix copies it, so slice seldom
MIN_ROWS = 1024


def split(piece: Block, rows: Sequence[Any], width: int) -> Iterator[tuple[Any, ...]]:
    """Yield ``(block, *rows)`` in float64, leaving room for ``width`` results per row."""
    n, p = piece.shape
    if sparse.issparse(piece):
        step = SPARSE_CELLS // max(piece.nnz // max(n, 1), 8 * width)
    else:
        step = DENSE_CELLS // max(p, width, 16)
    # With many columns, adding up the blocks' p x p results would rival computing them.
    step = max(step, MIN_ROWS, min(4 * p, 2**22 // p))
    if n <= step:
        yield (piece.astype(float, copy=False), *rows)
        return
    for a in range(0, n, step):
        yield (piece[a : a + step].astype(float, copy=False), *(cut(r, a, a + step) for r in rows))


def dense(block: Block) -> Array:
    return block.toarray() if sparse.issparse(block) else block


def columns(block: Block, which: Any) -> Array:
    """A copy of some columns, as k x rows."""
    return np.ascontiguousarray(dense(block[:, which]).T)


def stack(pieces: Sequence[Block]) -> Block:
    if len(pieces) == 1:
        return pieces[0]
    return sparse.vstack(pieces, format="csr") if sparse.issparse(pieces[0]) else np.vstack(pieces)


def mapped_sum(block: Block, weights: Array, shift: Array, function: Callable[..., Array]) -> Array:
    """Return ``weights @ function(block - shift)``, for a ufunc."""
    if not sparse.issparse(block):
        shifted = block - shift
        return weights @ function(shifted, out=shifted)
    at_zero = function(-shift)
    change = function(block.data - shift[block.indices]) - at_zero[block.indices]
    stored = sparse.csr_array((change, block.indices, block.indptr), block.shape)
    return weights @ stored + np.multiply.outer(weights.sum(axis=-1), at_zero)


def moments(block: Block) -> tuple[int, Array, Array]:
    """Rows, column means and sums of squared deviations; exact for a constant column."""
    n, p = block.shape
    if n == 0:
        return 0, np.zeros(p), np.zeros(p)
    ones, first = np.ones(n), dense(block[:1])[0]
    with np.errstate(invalid="ignore", over="ignore"):  # the caller reports non-finite columns
        if sparse.issparse(block):
            offset, squares = ones @ block / n - first, mapped_sum(block, ones, first, np.square)
        else:
            shifted = block - first
            offset, squares = ones @ shifted / n, np.einsum("ij,ij->j", shifted, shifted)
        return n, first + offset, squares - n * offset**2


def gram(block: Block, weights: Array | None, center: Array | None, dtype: Any) -> Array:
    """Weighted cross-product of the rows, less ``center`` if they are dense."""
    if sparse.issparse(block):
        if weights is not None:
            data = block.data * np.repeat(np.sqrt(weights), np.diff(block.indptr))
            block = sparse.csr_array((data, block.indices, block.indptr), block.shape)
        return (block.T.tocsr() @ block).toarray()
    if center is not None:
        rows = np.subtract(block, center, out=np.empty_like(block, dtype), casting="same_kind")
    else:
        rows = block.astype(dtype, copy=False)
    if weights is not None:
        root = np.sqrt(weights, dtype=dtype)[:, None]
        rows = np.multiply(rows, root, out=None if rows is block else rows)
    return (rows.T @ rows).astype(float, copy=False)


def flagged_cells(block: Block, test: Callable[[Array], Array]) -> tuple[Array, Array]:
    """Which rows have a cell that passes ``test`` (false at 0), and how many each column has."""
    if sparse.issparse(block):
        hits = sparse.csr_array((test(block.data) * 1, block.indices, block.indptr), block.shape)
    else:
        hits = test(block)
    return hits.sum(axis=1) > 0, hits.sum(axis=0)


def row_squares(block: Block, center: Array, scale: Array) -> Array:
    """Each row's sum of squared standardised entries."""
    if not sparse.issparse(block):
        return np.square(block - center) @ scale**-2.0
    linear = block @ (center / scale**2)
    return block.power(2) @ scale**-2.0 - 2 * linear + np.square(center / scale).sum()


def features(block: Block, extra: Array, center: Array, scale: Array) -> Block:
    """The rows as a classifier's input, after ``extra``; sparse ones are scaled but not centred."""
    if sparse.issparse(block):
        return sparse.hstack([sparse.csr_array(extra.T), block.multiply(1 / scale)], format="csr")
    return np.hstack([extra.T, (block - center) / scale])


def assemble(columns: Iterator[Any], shape: tuple[int, int], as_sparse: bool) -> Block:
    """Build a matrix from its columns, each a vector or the (rows, values) of its non-zeros."""
    if not as_sparse:
        matrix = np.empty(shape, order="F")
        for j, column in enumerate(columns):
            matrix[:, j] = column
        return matrix
    pairs = [c if isinstance(c, tuple) else (np.flatnonzero(c), c[c != 0]) for c in columns]
    rows, values = zip(*pairs, strict=True)
    starts = np.cumsum([0, *map(len, rows)])
    index = np.int32 if max(starts[-1], shape[0]) < 2**31 else np.int64
    parts = np.concatenate(values, dtype=float), np.concatenate(rows, dtype=index)
    return sparse.csc_array((*parts, starts.astype(index)), shape).tocsr()
