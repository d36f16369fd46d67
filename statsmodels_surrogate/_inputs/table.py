"""The user's frame, in memory or in Dask, read a few columns at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._matrix.lazy.source import join
from .._matrix.partitions import Partitions, is_dask, partition
from .._typing import Array
from ..exceptions import InputError
from . import cells, foreign, misread
from .snapshot import Snapshot, in_order
from .wording import unknown

BATCH = 8  # columns of a Dask frame that come to the client at once


def as_frame(data: Any) -> Any:
    """A frame with text labels, safe from later changes to the caller's rows and columns."""
    data = foreign.to_pandas(data)
    if isinstance(data, Mapping | np.recarray):
        data = pd.DataFrame(dict(data) if isinstance(data, Mapping) else data)
    if not hasattr(data, "columns") or not hasattr(data, "index"):
        raise TypeError(
            f"data must be a pandas, Polars, Arrow or Dask DataFrame, not {type(data).__name__}."
        )
    data = data.copy() if is_dask(data) else data.copy(deep=False)
    if not all(isinstance(c, str) for c in data.columns):
        data.columns = list(map(str, data.columns))
    return data


class Table:
    """Call `evaluate` before reading any rows."""

    def __init__(self, data: Any) -> None:
        self.data = as_frame(data)
        misread.check(self.data)
        self.dtypes = dict(zip(self.data.columns, self.data.dtypes, strict=True))
        self._repeated = {c for c, count in Counter(self.data.columns).items() if count > 1}
        self._snapshot: Snapshot | None = None

    def add(self, name: str, values: pd.Series) -> None:
        self.data = self.data.assign(**{name: values.array})
        self.dtypes[name] = values.dtype

    def evaluate(self, columns: Iterable[str], vectors: Mapping[str, Any]) -> dict[str, Any]:
        """Fix the rows, of a Dask frame only in these columns, and bring the vectors to memory."""
        if is_dask(self.data):
            self._snapshot = Snapshot(self.data, self._checked(columns), vectors)
            self._parts, vectors = self._snapshot.hand_over()
            index = self._snapshot.index
        else:
            index = self.data.index
            vectors = in_order(vectors, index)
        return foreign.by_position(vectors, index)

    @property
    def frame(self) -> pd.DataFrame | Snapshot:
        """For later: ``frame[name]`` is any of ``frame.columns``, in the order of these rows."""
        return self.data if self._snapshot is None else self._snapshot

    def _checked(self, columns: Iterable[str]) -> list[str]:
        columns = list(dict.fromkeys(columns))
        for column in columns:
            if column not in self.dtypes:
                raise unknown(column, "a column of the data", self.dtypes)
            if column in self._repeated:
                raise InputError(f"The data has two columns named {column!r}. Rename or drop one.")
        return columns

    def fetch(self, columns: Sequence[str], keep: Array | None = None) -> pd.DataFrame:
        if self._snapshot is None:
            (frame,) = self.partitions(columns).pieces
        else:
            frame = join(self._parts.map(partial(_copied, self._checked(columns)), threaded=True))
            frame = frame.set_axis(self._snapshot.index)
        return frame if keep is None or keep.all() else frame[keep]

    def batches(self, needs: Sequence[Sequence[str]], keep: Array) -> Iterator[pd.DataFrame]:
        """For each list of columns, a local frame that has them."""
        step = BATCH if is_dask(self.data) else max(len(needs), 1)
        for start in range(0, len(needs), step):
            batch = needs[start : start + step]
            yield from [self.fetch([c for need in batch for c in need], keep)] * len(batch)

    def partitions(self, columns: Sequence[str]) -> Partitions:
        """Pieces that have these columns, and perhaps others."""
        columns = self._checked(columns)
        if self._snapshot is not None:
            return self._parts
        return partition(self.data[columns] if len(columns) < len(self.dtypes) / 2 else self.data)


def lined_up(frame: Any, index: pd.Index, values: Any, argument: str) -> Any:
    """Values given after the model was built, in memory, unless their order is left to chance.

    ``frame`` is the dataset's, and ``index`` has the labels of the rows supplied.
    """
    values = in_order({argument: values}, index)[argument]
    if isinstance(frame, Snapshot):
        frame.check_order(values, argument)
    return foreign.by_position(values, index)


def _copied(columns: list[str], frame: pd.DataFrame) -> pd.DataFrame:
    """A view would hold the partition's file open."""
    return frame[columns].copy().set_axis(pd.RangeIndex(len(frame)))


def missing_cells(frame: pd.DataFrame, among: Array, columns: Sequence[str]) -> tuple[Array, Array]:
    """Which rows lack a value, and each column's gaps within each row mask of ``among``."""
    rows, counts = np.zeros(len(frame), bool), np.zeros((len(among), len(columns)), int)
    for j, name in enumerate(columns):
        column = frame[name]
        if (
            getattr(column.dtype, "fill_value", 1) == 0
            and not pd.isna(column.array.sp_values).any()
        ):
            continue
        if (gaps := cells.missing(column)).any():
            rows |= gaps
            counts[:, j] = (among & gaps).sum(axis=1)
    return rows, counts
