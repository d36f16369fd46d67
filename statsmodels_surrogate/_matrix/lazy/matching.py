"""Recognising rows by their contents."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ..._typing import Array
from ...exceptions import InputError

ODD = np.uint64(0x9E3779B97F4A7C15)  # 2 ** 64 over the golden ratio, which spreads bits well
HALF = np.uint64(32)


def row_hashes(piece: Any, start: Array | None = None) -> Array:
    """64 bits for each row, from its values and from ``start``."""
    hashes = np.zeros(piece.shape[0], np.uint64) if start is None else start.copy()
    for column in _bits(piece):
        hashes += column
        hashes ^= hashes >> HALF
        hashes *= ODD
        hashes += ODD
    return hashes


def _bits(piece: Any) -> Iterator[Array]:
    if sparse.issparse(piece):
        piece = piece @ np.random.default_rng(0).standard_normal((piece.shape[1], 2))
    if isinstance(piece, np.ndarray):
        columns = iter(piece.T)
    else:
        columns = (column for _, column in piece.items())
        if any(piece.index.names):  # unnamed labels may only count the rows as they came
            yield _hashed(piece.index)
    for column in columns:
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
            yield np.asarray(column, float).view(np.uint64)
        else:
            yield _hashed(column)


def _hashed(column: Any) -> Array:
    from dask.dataframe.dispatch import hash_object_dispatch

    try:
        return np.asarray(hash_object_dispatch(column, index=False))
    except TypeError, NotImplementedError:  # cells that are lists, which are refused later
        return np.zeros(len(column), np.uint64)


def order(found: Array, wanted: Array) -> Array:
    """The positions that turn the hashes found into those wanted."""
    if len(found) == len(wanted):
        positions = np.empty(len(found), np.intp)
        positions[np.argsort(wanted, kind="stable")] = np.argsort(found, kind="stable")
        if np.array_equal(found[positions], wanted):
            return positions
    raise InputError(
        "The Dask data had to be computed again, and its rows are not those that the model was "
        "built from: its files have changed, or one of its steps is random. Write it to Parquet, "
        "and build the model from those files."
    )


def restore(wanted: Array, piece: Any) -> Any:
    """A partition that was computed again, with its rows in their first order."""
    positions = order(row_hashes(piece), wanted)
    return piece.iloc[positions] if hasattr(piece, "iloc") else piece[positions]
