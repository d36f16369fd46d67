"""The weighted cross-product of sparse rows.

Each pair of entries in a row adds to one cell of the result. Rows with equally many entries form a
dense table of column numbers, so NumPy can list their pairs in long runs. This visits each pair
once, where a general sparse product visits it four times, and it needs no transposed copy.
"""

import numpy as np

from .._typing import Array, Block

#: A row with more than this share of its cells filled is quicker through BLAS.
FULL_ROW = 1 / 8
RUN = 2**16  # entries in one table, so that it stays in cache
FULL_CELLS = 2**21  # of rows made dense at once
WAITING_PAIRS = 2**22  # 64 MB for each thread


def half_gram(block: Block, weights: Array | None) -> Array:
    """A matrix h such that ``h + h.T`` is the sum of ``weights * x x'``."""
    n, p = block.shape
    weights = np.ones(n) if weights is None else weights
    lengths = np.diff(block.indptr) * (weights != 0)
    full = lengths > FULL_ROW * p
    lengths[full] = 0
    # NumPy sorts 16-bit integers in linear time.
    by_length = np.argsort(lengths.astype(np.min_scalar_type(p)), kind="stable")
    ends = np.cumsum(counts := np.bincount(lengths, minlength=1))
    tally = _Tally(p * p)
    for length in (np.flatnonzero(counts[1:]) + 1).tolist():
        rows = by_length[ends[length - 1] : ends[length]]
        for some in _runs(rows, RUN // length):
            _list_pairs(tally, block, some, length, weights[some])
    half = tally.add_up().reshape(p, p)
    half[np.diag_indices(p)] /= 2
    for some in _runs(np.flatnonzero(full), FULL_CELLS // p):
        scaled = block[some].toarray()
        scaled *= np.sqrt(weights[some] / 2)[:, None]
        half += scaled.T @ scaled
    return half


class _Tally:
    """Sums by cell, of products that wait until there are enough to add up at once.

    ``bincount`` lets other threads run, which ``add.at`` does not. But it makes a whole new
    result, which is worth its cost only for about as many products as there are cells.
    """

    def __init__(self, size: int) -> None:
        room = min(max(2 * size, RUN), WAITING_PAIRS)
        self._sums = np.zeros(size)
        self._cells, self._products = np.empty(room, np.intp), np.empty(room)
        self._waiting = 0

    def room_for(self, like: Array) -> tuple[Array, Array]:
        """Two arrays for the caller to fill: the cells, and the products that add to them."""
        if self._waiting + like.size > len(self._cells):
            self.add_up()
        free = slice(self._waiting, self._waiting + like.size)
        self._waiting = free.stop
        return self._cells[free].reshape(like.shape), self._products[free].reshape(like.shape)

    def add_up(self) -> Array:
        cells, products = self._cells[: self._waiting], self._products[: self._waiting]
        if 2 * self._waiting > len(self._sums):
            self._sums += np.bincount(cells, products, len(self._sums))
        else:
            np.add.at(self._sums, cells, products)
        self._waiting = 0
        return self._sums


def _runs(rows: Array, size: int) -> list[Array]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _list_pairs(tally: _Tally, block: Block, rows: Array, length: int, weights: Array) -> None:
    entries = block.indptr[rows] + np.arange(length)[:, None]  # length x rows
    columns = block.indices[entries].astype(np.intp, copy=False)
    values = block.data[entries]
    starts = columns * block.shape[1]
    weighted = values * weights
    for k in range(length):
        cells, products = tally.room_for(values[k:])
        np.add(starts[k], columns[k:], out=cells)
        np.multiply(weighted[k], values[k:], out=products)
