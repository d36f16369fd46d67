"""A Dask frame or matrix and the vectors that go with it, as one graph."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np

from ..._typing import Array
from ..partitions import Job
from . import matching
from .sites import new_site
from .stored import Steps, Store, StoredPartitions, later

#: Dask's names for the steps that leave rows in no particular order.
SHUFFLE = re.compile("barrier|shuffle|broadcast-?join", re.IGNORECASE)


@dataclass(frozen=True)
class Receipt:
    """What comes back from one partition."""

    result: Any
    hashes: Array
    labels: Any  # None for a matrix
    vectors: Sequence[list[Any]]  # the pieces of each that came with this partition


class Source:
    """``prepare`` is done to each partition of the data, before anything else."""

    def __init__(self, data: Any, vectors: Sequence[Any] = (), prepare: Job | None = None) -> None:
        self._prepare = Steps(() if prepare is None else (prepare,))
        self._graph: dict[Any, Any] = {}
        self._keys = []
        for collection in data, *vectors:
            # Optimised one by one, the data and its vectors would each get a merge of their own.
            pieces = _delayed(collection, optimize=not vectors)
            self._graph.update(pieces[0].dask)
            self._keys.append([piece.key for piece in pieces])

    def shuffles(self) -> list[set[Any]]:
        """For the data and then each vector, the tasks still to be run that reorder its rows."""
        from dask.optimization import cull

        found = []
        for keys in self._keys:
            needs = cull(self._graph, keys)[1]
            found.append({key for key in needs if needs[key] and SHUFFLE.search(_name(key))})
        return found

    def store(self) -> tuple[StoredPartitions, list[Receipt]]:
        """Evaluate, and keep the partitions."""
        site = new_site()
        sources, receipts = self._evaluate(site, site.write)
        recipes = [self._prepare.then(partial(matching.restore, r.hashes)) for r in receipts]
        store = Store(site, [r.result for r in receipts], sources, recipes)
        return StoredPartitions(store, [len(r.hashes) for r in receipts]), receipts

    def scan(self, job: Job) -> list[Receipt]:
        """Evaluate, and keep only what the job makes of each partition."""
        return self._evaluate(new_site(), job)[1]

    def _evaluate(self, site: Any, job: Job) -> tuple[list[Any], list[Receipt]]:
        from dask.delayed import Delayed
        from dask.highlevelgraph import HighLevelGraph

        layer = f"source-{uuid4().hex}"
        graph = HighLevelGraph.from_collections(layer, self._graph)
        data, *vectors = ([Delayed(key, graph, layer=layer) for key in keys] for keys in self._keys)
        tasks = []
        for i, piece in enumerate(data):
            # One task takes a partition and its vectors, so a retry cannot part them.
            beside = [v[i : i + 1] if len(v) == len(data) else v * (i == 0) for v in vectors]
            tasks.append(later(partial(_receive, self._prepare, job), piece, beside))
        return data, site.compute(tasks)


def _receive(prepare: Job, job: Job, piece: Any, vectors: Sequence[list[Any]]) -> Receipt:
    piece = prepare(piece)
    return Receipt(
        result=job(piece),
        hashes=matching.row_hashes(piece),
        labels=getattr(piece, "index", None),
        vectors=[[part.copy() for part in parts] for parts in vectors],  # a view holds its frame
    )


def join(pieces: Sequence[Any]) -> Any:
    """Partitions as one array, Series or frame, as ``compute()`` would give them."""
    if isinstance(pieces[0], np.ndarray):
        return (np.ma if np.ma.isMaskedArray(pieces[0]) else np).concatenate(pieces)
    from dask.dataframe.dispatch import concat

    return concat([p for p in pieces if len(p)] or pieces[:1], uniform=True)


def _delayed(collection: Any, optimize: bool) -> list[Any]:
    """One delayed piece for each run of rows."""
    if hasattr(collection, "numblocks") and collection.ndim == 2:
        collection = collection.rechunk({1: -1}) if collection.numblocks[1] > 1 else collection
    pieces = collection.to_delayed(optimize_graph=optimize)
    return list(pieces.ravel()) if isinstance(pieces, np.ndarray) else pieces


def _name(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)
