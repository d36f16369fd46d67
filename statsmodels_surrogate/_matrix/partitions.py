"""A table or matrix as consecutive runs of rows."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any

from .._typing import Array

#: A function of one piece.
Job = Callable[[Any], Any]


def is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def in_memory(data: Any) -> Any:
    """Compute a Dask vector; anything else passes through."""
    return data.compute() if is_dask(data) else data


def add(left: Any, right: Any) -> Any:
    """Add two arrays, or two tuples of them."""
    return tuple(map(add, left, right, strict=True)) if isinstance(left, tuple) else left + right


def total(values: Iterable[Any]) -> Any:
    return reduce(add, values)


def cut(rows: Any, start: int, stop: int) -> Any:
    return rows[start:stop] if rows.ndim == 1 else rows[:, start:stop]


def marked(piece: Any, keep: Array) -> Any:
    return piece[keep]


def _call(function: Callable[..., Any], rows: Sequence[Any], piece: Any) -> Any:
    return function(piece, *rows)


class Partitions:
    """One piece, in memory. `StoredPartitions` has many, on disk.

    Each method calls ``function(piece, *rows)``, with the per-row arrays cut to the piece.
    """

    def __init__(self, pieces: Sequence[Any], sizes: Sequence[int]) -> None:
        self.pieces = list(pieces)
        self.sizes = sizes

    def _jobs(self, function: Callable[..., Any], rows: Sequence[Any]) -> list[Job]:
        spans = pairwise(accumulate(self.sizes, initial=0))
        return [partial(_call, function, [cut(r, a, b) for r in rows]) for a, b in spans]

    def map(self, function: Callable[..., Any], *rows: Any, threaded: bool = False) -> list[Any]:
        """Each piece's result. ``threaded`` says that the function is safe on threads."""
        return [function(self.pieces[0], *rows)]

    def sum(self, function: Callable[..., Any], *rows: Any, cells: int = 0) -> Any:
        """Add up a thread-safe function, whose result has about ``cells`` numbers."""
        return function(self.pieces[0], *rows)

    def transform(self, function: Job) -> Partitions:
        """Replace each piece by a function of it that keeps its rows."""
        return Partitions(self.map(function), self.sizes)

    def head(self) -> Partitions:
        """The first piece that has rows."""
        return self

    def filter(self, keep: Array) -> Partitions:
        return self if keep.all() else partition(marked(self.pieces[0], keep))

    def matrix(self, width: int) -> Any:
        """The whole design matrix in its own storage, for ``model.exog``."""
        return self.pieces[0]


def partition(data: Any) -> Partitions:
    """Wrap a frame or matrix that is in memory, without copying it."""
    return Partitions([data], [data.shape[0]])
