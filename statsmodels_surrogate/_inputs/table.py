"""The user's frame, pandas or Dask, read a few columns at a time."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._matrix.partitions import Partitions, in_memory, is_dask, partition
from .._typing import Array
from ..exceptions import InputError
from . import cells
from .wording import unknown

BATCH = 8  # columns of a Dask frame that come to the client at once


def as_frame(data: Any) -> Any:
    """A frame with text labels, safe from later changes to the caller's rows and columns."""
    if isinstance(data, Mapping | np.recarray):
        data = pd.DataFrame(data)
    if not hasattr(data, "columns") or not hasattr(data, "index"):
        raise TypeError(f"data must be a pandas or Dask DataFrame, not {type(data).__name__}.")
    data = data.copy() if is_dask(data) else data.copy(deep=False)
    if not all(isinstance(c, str) for c in data.columns):
        data.columns = list(map(str, data.columns))
    return data


class Table:
    def __init__(self, data: Any) -> None:
        self.data = as_frame(data)
        self.dtypes = dict(zip(self.data.columns, self.data.dtypes, strict=True))
        if len(self.dtypes) == 1 and (found := re.search("[;\t|]", *self.dtypes)):
            raise InputError(
                f"The data has just one column, {found.string!r:.60}. Read the file with "
                f"sep={found[0]!r}."
            )
        self._partitions: dict[frozenset[str], Partitions] = {}
        self._repeated = {c for c, count in Counter(self.data.columns).items() if count > 1}

    def add(self, name: str, values: pd.Series) -> None:
        self.data = self.data.assign(**{name: values.array})
        self.dtypes[name] = values.dtype

    def _select(self, columns: Sequence[str]) -> Any:
        for column in columns:
            if column not in self.dtypes:
                raise unknown(column, "a column of the data", self.dtypes)
            if column in self._repeated:
                raise InputError(f"The data has two columns named {column!r}. Rename or drop one.")
        few = is_dask(self.data) or len(columns) < len(self.dtypes) / 2
        return self.data[list(dict.fromkeys(columns))] if few else self.data

    def fetch(self, columns: Sequence[str], keep: Array | None = None) -> pd.DataFrame:
        frame = in_memory(self._select(columns))
        return frame if keep is None or keep.all() else frame[keep]

    def batches(self, needs: Sequence[Sequence[str]], keep: Array) -> Iterator[pd.DataFrame]:
        """For each list of columns, a local frame that has them."""
        step = BATCH if is_dask(self.data) else max(len(needs), 1)
        for start in range(0, len(needs), step):
            batch = needs[start : start + step]
            yield from [self.fetch([c for need in batch for c in need], keep)] * len(batch)

    def partitions(self, columns: Sequence[str]) -> Partitions:
        # Counting a Dask frame's rows takes a pass, which need not be repeated.
        if (key := frozenset(columns)) not in self._partitions:
            self._partitions[key] = partition(self._select(columns))
        return self._partitions[key]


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
