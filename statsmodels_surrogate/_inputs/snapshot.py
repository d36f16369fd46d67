"""One evaluation of a Dask frame or matrix, and the vectors that are lined up with it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._matrix.lazy import matching
from .._matrix.lazy.source import Receipt, Source, join
from .._matrix.partitions import Job, Partitions, is_dask
from .._typing import Array
from ..exceptions import InputError


class Snapshot:
    """The rows of Dask data, fixed in the order in which they first came.

    Parameters
    ----------
    data : Dask DataFrame or Array
    columns : list of str, optional
        The columns to keep; by default all. Others can be looked up, at the cost of a new read.
    vectors : dict
        Arguments with a value for each row.
    prepare : callable, optional
        Done to each block of a matrix before it is stored.
    """

    def __init__(
        self,
        data: Any,
        columns: Sequence[str] | None = None,
        vectors: Mapping[str, Any] | None = None,
        prepare: Job | None = None,
    ) -> None:
        self._data = data
        self.columns = list(getattr(data, "columns", ()))
        self._kept = self.columns if columns is None else list(columns)
        given = _flat(vectors or {})
        lazy = {key: values for key, values in given.items() if is_dask(values)}
        source = Source(data if columns is None else data[self._kept], [*lazy.values()], prepare)
        own, *others = source.shuffles()
        self._shuffled = bool(own)
        self._parts, receipts = source.store()
        self._hashes = np.concatenate([r.hashes for r in receipts])
        self._found: dict[str, pd.Series] = {}
        self.index = _labels(receipts)
        for key, values in given.items():
            if key not in lazy:
                self.check_order(values, key[0])
        for k, (key, theirs) in enumerate(zip(lazy, others, strict=True)):
            given[key] = join([part for r in receipts for part in r.vectors[k]])
            if theirs != own:
                _require_labels(given[key], key[0], self.index)
        self._vectors = _nested(given)
        # Rows that agree on every column kept may still differ in these.
        self._has_vectors = any(not isinstance(v, str | None) for v in given.values())

    def __getitem__(self, name: str) -> pd.Series:
        """Any column of the frame, in the snapshot's order."""
        if name not in self._found:
            self._found[name] = self._evaluate_with(name).rename(name)
        return self._found[name]

    def _evaluate_with(self, name: str) -> pd.Series:
        """Evaluate again, and recognise each row by the columns that are already known."""
        extra = [c for c in self._found if c not in self._kept]
        needed = list(dict.fromkeys([*self._kept, *extra, name]))
        source = Source(self._data[needed])
        receipts = source.scan(partial(_look_up, self._kept, list(dict.fromkeys([*extra, name]))))
        frame = join([r.result[1] for r in receipts]).reset_index(drop=True)
        found = np.concatenate([r.result[0] for r in receipts])
        wanted = self._hashes
        if extra:
            found = matching.row_hashes(frame[extra], found)
            known = pd.DataFrame({c: self._found[c].array for c in extra})
            wanted = matching.row_hashes(known, wanted)
        column = frame[name]
        moved = self._shuffled or not np.array_equal(found, wanted)
        if moved and self._has_vectors and column.groupby(found).nunique(dropna=False).max() > 1:
            raise InputError(
                f"{name!r} cannot be matched with the model's rows: the Dask frame gives its "
                "rows in a new order each time, and some look alike. Call persist() on the "
                "frame before building the model, or index it by a patient identifier."
            )
        return column.iloc[matching.order(found, wanted)].set_axis(self.index)

    def check_order(self, values: Any, argument: str) -> None:
        """Refuse values from another evaluation, if only their positions tie them to the rows."""
        for column in _flat({argument: values}).values() if self._shuffled else ():
            _require_labels(column, argument, self.index)

    def hand_over(self) -> tuple[Partitions, dict[str, Any]]:
        """The stored pieces, whose files last as long as the caller holds them, and the vectors."""
        return vars(self).pop("_parts"), vars(self).pop("_vectors")


def in_order(vectors: Mapping[str, Any], index: pd.Index | None) -> dict[str, Any]:
    """Compute Dask vectors that go with data in memory, unless their order is left to chance."""
    given = _flat(vectors)
    for key, values in given.items():
        if is_dask(values):
            given[key] = values.compute()
            if Source(values).shuffles()[0]:
                _require_labels(given[key], key[0], index)
    return _nested(given)


def _require_labels(values: Any, argument: str, index: pd.Index | None) -> None:
    """Positions mean nothing after a shuffle, nor do the labels that a merge makes up."""
    if values is None or isinstance(values, str | slice) or np.isscalar(values):
        return
    if index is not None and any(index.names):
        if isinstance(values, pd.Series | pd.DataFrame):
            if values.index.names == index.names and index.is_unique:
                return
        elif argument == "subset" and len(values) != len(index):  # row labels
            return
    raise InputError(
        f"{argument} cannot be matched with the rows of the data: after a merge, sort or shuffle, "
        "Dask gives rows in a new order each time. Make it a column of the same Dask frame and "
        "pass that, or call persist() on the frame before taking anything from it."
    )


def _flat(vectors: Mapping[str, Any]) -> dict[tuple[Any, ...], Any]:
    """An argument may be a dict of columns."""
    flat: dict[tuple[Any, ...], Any] = {}
    for argument, values in vectors.items():
        if isinstance(values, Mapping) and values:
            flat |= {(argument, name): column for name, column in values.items()}
        else:
            flat[(argument,)] = values
    return flat


def _nested(flat: Mapping[tuple[Any, ...], Any]) -> dict[str, Any]:
    vectors: dict[str, Any] = {}
    for (argument, *name), values in flat.items():
        vectors[argument] = vectors.get(argument, {}) | {name[0]: values} if name else values
    return vectors


def _look_up(kept: list[str], wanted: list[str], frame: pd.DataFrame) -> tuple[Array, pd.DataFrame]:
    return matching.row_hashes(frame[kept]), frame[wanted].copy()


def _labels(receipts: Sequence[Receipt]) -> pd.Index | None:
    first, *rest = [r.labels for r in receipts if len(r.hashes)] or [receipts[0].labels]
    return None if first is None else first.append(rest)
