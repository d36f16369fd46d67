"""A table or matrix as consecutive runs of rows, held in memory or by Dask."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from .._typing import Array

FAN_IN = 4  # partial sums that one Dask task adds


def is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def in_memory(data: Any) -> Any:
    """Compute a Dask vector; anything else passes through."""
    return data.compute() if is_dask(data) else data


def add(left: Any, right: Any) -> Any:
    """Add two arrays, or two tuples of them."""
    return tuple(map(add, left, right)) if isinstance(left, tuple) else left + right


def _total(*values: Any) -> Any:
    return reduce(add, values)


def _call(function: Callable[..., Any], rows: Sequence[Any], piece: Any) -> Any:
    return function(piece, *rows)


class Partitions:
    """Pieces in memory.

    Each method calls ``function(piece, *rows)``, with the per-row arrays cut to the piece.
    """

    def __init__(self, pieces: Sequence[Any], sizes: Sequence[int] | None = None) -> None:
        self.pieces = list(pieces)
        self._sizes = sizes

    @property
    def sizes(self) -> Sequence[int]:
        if self._sizes is None:
            self._sizes = self.map(lambda piece: piece.shape[0])
        return self._sizes

    def _jobs(self, function: Callable[..., Any], rows: Sequence[Any]) -> list[Any]:
        if len(self.pieces) == 1 or not rows:
            return [partial(_call, function, rows)] * len(self.pieces)
        spans = pairwise(np.cumsum([0, *self.sizes]))
        return [partial(_call, function, [cut(r, a, b) for r in rows]) for a, b in spans]

    def _apply(self, function: Callable[..., Any], rows: Sequence[Any]) -> list[Any]:
        return [job(p) for job, p in zip(self._jobs(function, rows), self.pieces, strict=True)]

    def map(self, function: Callable[..., Any], *rows: Any) -> list[Any]:
        return self._apply(function, rows)

    def sum(self, function: Callable[..., Any], *rows: Any) -> Any:
        return _total(*self._apply(function, rows))

    def transform(self, function: Callable[..., Any], *rows: Any) -> Partitions:
        """Replace each piece by a function of it that keeps its rows."""
        return type(self)(self._apply(function, rows), self._sizes)

    def head(self) -> Partitions:
        return type(self)(self.pieces[:1])

    def filter(self, keep: Array) -> Partitions:
        if keep.all():
            return self
        sizes = [int(k.sum()) for k in np.split(keep, np.cumsum(self.sizes)[:-1])]
        return type(self)(self._apply(lambda piece, k: piece[k], [keep]), sizes)

    def matrix(self, width: int) -> Any:
        """The whole design matrix in its own storage, for ``model.exog``."""
        (piece,) = self.pieces
        return piece


class DaskPartitions(Partitions):
    """Delayed pieces. Nothing is persisted or scattered, so a lost worker loses nothing."""

    def _apply(self, function: Callable[..., Any], rows: Sequence[Any]) -> list[Any]:
        from dask import delayed

        # Bound into the callable, the arguments are neither traversed nor hashed by Dask.
        jobs = zip(self._jobs(function, rows), self.pieces, strict=True)
        return [delayed(job, pure=False)(piece) for job, piece in jobs]

    def map(self, function: Callable[..., Any], *rows: Any) -> list[Any]:
        return _compute(self._apply(function, rows))

    def sum(self, function: Callable[..., Any], *rows: Any) -> Any:
        from dask import delayed

        tasks = self._apply(function, rows)
        while len(tasks) > 1:
            tasks = [delayed(_total)(*tasks[i : i + FAN_IN]) for i in range(0, len(tasks), FAN_IN)]
        return _compute(tasks)[0]

    def matrix(self, width: int) -> Any:
        import dask.array as da

        shapes = zip(self.pieces, self.sizes, strict=True)
        return da.concatenate([da.from_delayed(p, (n, width), float) for p, n in shapes])


def _compute(tasks: list[Any]) -> list[Any]:
    import dask

    with warnings.catch_warnings():
        # The per-row vectors travel in the graph by design; see DaskPartitions.
        warnings.filterwarnings("ignore", "Sending large graph")
        # Unfused, a task that reads a partition is cheap to retry and needs no optimising.
        return list(dask.compute(*tasks, optimize_graph=False))


def cut(rows: Any, start: int, stop: int) -> Any:
    return rows[start:stop] if rows.ndim == 1 else rows[:, start:stop]


def partition(data: Any) -> Partitions:
    """Wrap a frame or matrix of any supported storage, without copying it."""
    if not is_dask(data):
        return Partitions([data], [data.shape[0]])
    if hasattr(data, "columns"):
        return DaskPartitions(data.to_delayed())
    sizes = data.chunks[0]
    whole_rows = data.rechunk({1: -1}) if data.numblocks[1] > 1 else data
    return DaskPartitions(whole_rows.to_delayed().ravel(), None if np.isnan(sizes).any() else sizes)
