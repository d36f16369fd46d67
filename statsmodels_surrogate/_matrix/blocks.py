"""The few kernels that differ between a dense and a sparse block of rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._typing import Array, Block
from . import threads
from .partitions import cut

DENSE_CELLS = 2**19  # stays in cache, yet is large enough for threaded BLAS
SPARSE_CELLS = 2**20  # likewise, but SciPy takes longer to set up each product
MIN_ROWS = 1024
#: With fewer blocks, starting threads costs more than it saves, and BLAS uses its own.
THREADED_BLOCKS = 6
FEW_VECTORS = 3  # up to this many matrix-vector products are quicker than one matrix product
#: A sum of squares that is this many times its deviations' has lost too many digits to them.
CANCELLATION = 1e3


def run(
    function: Callable[..., Any],
    piece: Block,
    rows: Sequence[Any],
    combine: Callable[[Iterator[Any]], Any],
    *,
    width: int = 1,
    cells: int = 0,
    threaded: bool = True,
) -> Any:
    """Combine ``function(block, *rows)`` over the blocks of a piece, in order and in float64.

    The function makes ``width`` numbers for each row, and returns ``cells`` if it sums them.
    """
    n, step = piece.shape[0], _step(piece, width, cells)
    if n <= step:
        return function(piece if piece.dtype == float else piece.astype(float), *rows)
    step = -(-n // -(-n // step))  # equal blocks keep the threads equally busy

    def on_block(start: int) -> Any:
        stop = min(start + step, n)
        return function(_rows(piece, start, stop), *(cut(r, start, stop) for r in rows))

    starts = range(0, n, step)
    if threaded and (len(starts) >= THREADED_BLOCKS or sparse.issparse(piece)):
        return threads.run(on_block, starts, combine, cells)
    return combine(map(on_block, starts))


def _step(piece: Block, width: int, cells: int) -> int:
    """Rows in a block: enough, too, that adding up the results does not rival computing them."""
    n, p = piece.shape
    if isinstance(piece, np.ndarray):
        return max(DENSE_CELLS // max(p, width, 16), MIN_ROWS, min(4 * cells, 2**22) // p)
    filled = piece.nnz // max(n, 1)
    return max(SPARSE_CELLS // max(filled, width, 8), MIN_ROWS, cells // max(filled, width, 8))


def _rows(piece: Block, start: int, stop: int) -> Block:
    if isinstance(piece, np.ndarray):
        return piece[start:stop].astype(float, copy=False)
    indptr = piece.indptr[start : stop + 1]
    # SciPy copies a slice that it knows to be a small part of an array.
    data, indices = (
        np.asarray(v[indptr[0] : indptr[-1]].data) for v in (piece.data, piece.indices)
    )
    parts = data.astype(float, copy=False), indices, indptr - indptr[0]
    return sparse.csr_array(parts, (stop - start, piece.shape[1]))


def predictors(coef: Array, block: Block) -> Array:
    """Return ``coef @ block.T``."""
    if isinstance(block, np.ndarray):
        return weighted_sums(coef, block.T)
    return block @ coef if coef.ndim == 1 else np.ascontiguousarray((block @ coef.T).T)


def weighted_sums(weights: Array, block: Block) -> Array:
    """Return ``weights @ block``."""
    if weights.ndim == 2 and len(weights) <= FEW_VECTORS and isinstance(block, np.ndarray):
        return (weights[:, None] @ block)[:, 0]
    return weights @ block


def group_sums(piece: Block, weights: Any) -> Array:
    """Return ``weights @ piece`` for sparse weights, without a copy of the piece."""
    if sparse.issparse(piece):
        return (weights.tocsr() @ piece).toarray()
    if piece.flags.c_contiguous and piece.dtype == float:
        return weights @ piece
    sums = np.empty((weights.shape[0], piece.shape[1]), order="F")
    for j, column in enumerate(piece.T):
        sums[:, j] = weights @ column
    return sums


def dense(block: Block) -> Array:
    return block.toarray() if sparse.issparse(block) else block


def columns(block: Block, which: Any) -> Array:
    """A copy of some columns, as k x rows."""
    return np.ascontiguousarray(dense(block[:, which]).T)


def take(piece: Block, keep: Array) -> Block:
    """A copy of the marked rows, in float64 so that no pass has to convert them."""
    return piece[np.flatnonzero(keep)].astype(float, copy=False)


def stack(pieces: Sequence[Block]) -> Block:
    if len(pieces) == 1:
        return pieces[0]
    return sparse.vstack(pieces, format="csr") if sparse.issparse(pieces[0]) else np.vstack(pieces)


def mapped_sum(block: Block, weights: Array, shift: Array, function: Callable[..., Array]) -> Array:
    """Return ``weights @ function(block - shift)``, for a ufunc."""
    if isinstance(block, np.ndarray):
        shifted = block - shift
        return weighted_sums(weights, function(shifted, out=shifted))
    at_zero = function(-shift)
    if (block.data == 1).all():
        change = (weights @ block) * (function(1 - shift) - at_zero)
    else:
        values = block.data - shift[block.indices]
        function(values, out=values)
        values -= at_zero[block.indices]
        change = weights @ _with_values(block, values)
    return change + np.multiply.outer(weights.sum(axis=-1), at_zero)


def _with_values(block: Block, values: Array) -> Block:
    return sparse.csr_array((values, block.indices, block.indptr), block.shape)


def moments(block: Block) -> tuple[int, Array, Array]:
    """Rows, column means and sums of squared deviations; exact for a constant column."""
    n, p = block.shape
    if n == 0:
        return 0, np.zeros(p), np.zeros(p)
    ones = np.ones(n)
    with np.errstate(invalid="ignore", over="ignore"):  # the caller reports non-finite columns
        mean = ones @ block / n
        if isinstance(block, np.ndarray):
            squares = np.einsum("ij,ij->j", block, block)
        else:
            squares = ones @ _with_values(block, np.square(block.data))
        deviations = squares - n * mean**2
        if len(far := np.flatnonzero(~(squares <= CANCELLATION * deviations))):
            shifted = columns(block, far)
            first = shifted[:, 0].copy()
            shifted -= first[:, None]
            offset = shifted @ ones / n
            mean[far] = first + offset
            deviations[far] = np.einsum("ji,ji->j", shifted, shifted) - n * offset**2
    return n, mean, deviations


def gram(block: Array, weights: Array | None, center: Array | None, dtype: Any) -> Array:
    """Weighted cross-product of dense rows, less ``center``."""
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
    hits = _with_values(block, test(block.data) * 1) if sparse.issparse(block) else test(block)
    return hits.sum(axis=1) > 0, hits.sum(axis=0)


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
