"""Partitions in files, any of which can be made again from its source if it is lost."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np

from ..._typing import Array
from ...exceptions import InputError
from .. import blocks, threads
from ..partitions import Job, Partitions, marked, total
from .files import File
from .sites import Cluster, Local, Lost, new_site

ATTEMPTS = 4  # losses of one file within one pass, before giving up
FEWEST_AT_ONCE = 4  # pieces at work together, however large their results


@dataclass(frozen=True)
class Steps:
    """Jobs, each done to the result of the last."""

    jobs: tuple[Job, ...] = ()

    def then(self, job: Job) -> Steps:
        return Steps((*self.jobs, job))

    def __call__(self, piece: Any) -> Any:
        for job in self.jobs:
            piece = job(piece)
        return piece


@dataclass
class Store:
    """File i holds ``recipes[i](sources[i])``, where the source is a delayed partition."""

    site: Local | Cluster
    files: list[File]
    sources: Sequence[Any]
    recipes: Sequence[Steps]

    def run(self, jobs: dict[int, Job], threaded: bool) -> list[Any]:
        """Do each job to the piece with its number."""
        self._revive()
        results = dict.fromkeys(jobs, Lost)
        todo = list(jobs)
        for _ in range(ATTEMPTS):
            found = self.site.run([(jobs[i], self.files[i]) for i in todo], threaded)
            results.update(zip(todo, found, strict=True))
            todo = [i for i in todo if results[i] is Lost]
            if not todo:
                return list(results.values())
            self._remake(todo)
        raise InputError(
            "Dask's workers keep losing the cohort. Give them more memory, or use smaller "
            "partitions."
        )

    def derive(self, steps: Sequence[Steps]) -> Store:
        """A store of what the steps make of each piece, which does not need this one."""
        self._revive()
        site = self.site.another()
        files = self.run({i: step.then(site.write) for i, step in enumerate(steps)}, False)
        recipes = [recipe.then(step) for recipe, step in zip(self.recipes, steps, strict=True)]
        return Store(site, files, self.sources, recipes)

    def _revive(self) -> None:
        """Results outlive the cluster that they were fitted on."""
        if not self.site.alive:
            site, self.site = self.site, new_site()
            try:
                self._remake(range(len(self.files)))
            except BaseException:
                self.site = site
                raise

    def _remake(self, lost: Sequence[int]) -> None:
        tasks = [later(self.recipes[i].then(self.site.write), self.sources[i]) for i in lost]
        for i, file in zip(lost, self.site.compute(tasks), strict=True):
            self.files[i] = file


def later(function: Callable[..., Any], *delayed: Any) -> Any:
    """A Dask task. Whatever is bound into the function is neither traversed nor hashed."""
    import dask

    return dask.delayed(partial(function), name=f"cohort-{uuid4().hex}", pure=False)(*delayed)


class StoredPartitions(Partitions):
    """Each of ``pieces`` is the steps, such as a choice of rows, from a file to that piece."""

    def __init__(self, store: Store, sizes: Sequence[int], views: Sequence[Steps] = ()) -> None:
        super().__init__(views or [Steps()] * len(sizes), sizes)
        self._store = store

    def _then(self, function: Callable[..., Any], rows: Sequence[Any]) -> list[Steps]:
        jobs = self._jobs(function, rows)
        return [view.then(job) for view, job in zip(self.pieces, jobs, strict=True)]

    def _filled(self, function: Callable[..., Any], rows: Sequence[Any]) -> list[tuple[int, Job]]:
        """The jobs of the pieces that have rows, or else of the first."""
        jobs: list[tuple[int, Job]] = list(enumerate(self._then(function, rows)))
        return [(i, job) for i, job in jobs if self.sizes[i]] or jobs[:1]

    def map(self, function: Callable[..., Any], *rows: Any, threaded: bool = False) -> list[Any]:
        return self._store.run(dict(self._filled(function, rows)), threaded)

    def sum(self, function: Callable[..., Any], *rows: Any, cells: int = 0) -> Any:
        """The terms are added here, in order, so the sum does not depend on where files are."""
        jobs = self._filled(function, rows)
        step = max(FEWEST_AT_ONCE, threads.WAITING_CELLS // max(cells, 1))

        def terms() -> Iterator[Any]:
            for start in range(0, len(jobs), step):
                yield from self._store.run(dict(jobs[start : start + step]), True)

        return total(terms())

    def transform(self, function: Job) -> Partitions:
        return StoredPartitions(self._store.derive(self._then(function, ())), self.sizes)

    def head(self) -> Partitions:
        first = int(np.argmax(np.greater(self.sizes, 0)))
        return StoredPartitions(self._store, self.sizes[: first + 1], self.pieces[: first + 1])

    def filter(self, keep: Array) -> Partitions:
        if keep.all():
            return self
        sizes = [int(k.sum()) for k in np.split(keep, np.cumsum(self.sizes)[:-1])]
        # A copy, because the caller may go on to change its mask.
        return StoredPartitions(self._store, sizes, self._then(marked, [keep.copy()]))

    def matrix(self, width: int) -> Any:
        """From the source, so that it works on any worker; the recipes put its rows in order."""
        import dask.array as da

        store, name = self._store, f"exog-{uuid4().hex}"
        graph = dict(store.sources[0].dask)  # which all the sources share
        for i, view in enumerate(self.pieces):
            job = (
                store.recipes[i].then(view).then(blocks.dense).then(partial(np.array, dtype=float))
            )
            graph[name, i, 0] = (job, store.sources[i].key)
        return da.Array(graph, name, (tuple(self.sizes), (width,)), meta=np.empty((0, 0)))
