"""Where files are kept and jobs on them are run: this machine, or a cluster's workers.

A cluster could hold the pieces itself, but it would write and read the whole of a large cohort on
every pass as it spilled them. A mapped file costs nothing while the system has room to cache it.
"""

import asyncio
import os
import shutil
import tempfile
import warnings
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

from .. import threads
from ..partitions import Job
from .files import File

PREFIX = "statsmodels-surrogate-"
LEASE_CHECK = 1.0  # seconds between a worker's checks that its files are still wanted

Task = tuple[Job, File]


class Lost:
    """Stands for the result of a job whose file was not there."""


def attempt(task: Task) -> Any:
    job, file = task
    try:
        piece = file.read()
    except FileNotFoundError:
        return Lost
    return job(piece)


class Local:
    """A folder that only this user can open. It goes when this object does, or at exit."""

    alive = True

    def __init__(self) -> None:
        import dask

        if parent := dask.config.get("temporary-directory", None):
            os.makedirs(parent, exist_ok=True)
        folder = tempfile.mkdtemp(prefix=PREFIX, dir=parent)
        weakref.finalize(self, _remove, folder, os.getpid())
        self.write: Callable[[Any], File] = partial(File.write, folder=folder)

    def run(self, tasks: Sequence[Task], threaded: bool) -> list[Any]:
        # With few pieces, the threads are better spent on the blocks within each.
        many = len(tasks) >= threads.count()
        return threads.run(attempt, tasks) if threaded and many else _attempt_all(tasks)

    def compute(self, delayed: Sequence[Any]) -> list[Any]:
        import dask

        # A client that was started since cannot reach this folder.
        scheduler = None if active_client() is None else "threads"
        return list(dask.compute(*delayed, scheduler=scheduler))

    def another(self) -> Local:
        return Local()


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # not in a forked child
        shutil.rmtree(folder, ignore_errors=True)


class Cluster:
    """A private folder on each worker. They go when this object does, or its client."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._lease = client.submit(int, key=PREFIX + uuid4().hex)
        self.write: Callable[[Any], File] = partial(_write_on_worker, self._lease.key)

    @property
    def alive(self) -> bool:
        return self._client.status == "running" and not self._lease.cancelled()

    def run(self, tasks: Sequence[Task], threaded: bool) -> list[Any]:
        """One Dask task for each thread of each worker: a task for each piece costs too much."""
        slots = self._client.nthreads()
        held = defaultdict(list)
        for i, (_, file) in enumerate(tasks):
            held[file.worker].append(i)
        batches = []
        with _large_graphs():
            for worker in held.keys() & slots.keys():
                for first in range(min(slots[worker], len(held[worker]))):
                    batch = held[worker][first :: slots[worker]]
                    # Bound into the callable, the arguments are neither traversed nor hashed.
                    future = self._client.submit(
                        partial(_attempt_all, [tasks[i] for i in batch]),
                        key=f"pass-{uuid4().hex}",
                        workers=[worker],
                        allow_other_workers=True,  # or it would wait for ever for a dead one
                    )
                    batches.append((batch, future))
        results = [Lost] * len(tasks)
        for batch, future in batches:
            for i, result in zip(batch, future.result(), strict=True):
                results[i] = result
        return results

    def compute(self, delayed: Sequence[Any]) -> list[Any]:
        with _large_graphs():
            return self._client.gather(self._client.compute(list(delayed)))

    def another(self) -> Cluster:
        return Cluster(self._client)


def _attempt_all(tasks: Sequence[Task]) -> list[Any]:
    return list(map(attempt, tasks))


@contextmanager
def _large_graphs() -> Iterator[None]:
    """The per-row vectors travel with the tasks, so that a lost worker takes none with it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


def _write_on_worker(lease: str, piece: Any) -> File:
    from distributed import get_worker

    worker = get_worker()
    folder = os.path.join(worker.local_directory, lease)
    try:
        os.mkdir(folder, 0o700)
        worker.loop.add_callback(_remove_after, lease, folder, worker)
    except FileExistsError:
        pass
    return File.write(piece, folder, worker.address)


async def _remove_after(lease: str, folder: str, worker: Any) -> None:
    """The scheduler forgets the lease even if its client crashes."""
    try:
        while (await worker.scheduler.get_task_status(keys=[lease]))[lease]:
            await asyncio.sleep(LEASE_CHECK)
    except OSError, RuntimeError:  # the worker or the scheduler is closing
        pass
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def active_client() -> Any:
    from dask.base import get_scheduler

    owner = getattr(get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "scheduler_info") else None


def new_site() -> Local | Cluster:
    """An empty place on whichever scheduler is active."""
    client = active_client()
    return Local() if client is None else Cluster(client)
