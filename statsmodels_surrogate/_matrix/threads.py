"""Running independent jobs on threads, with results in a fixed order.

Results are combined in the order of the jobs, so the number of threads does not change them.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

#: Numbers in the results that may await their turn. Past this, BLAS does the threading.
WAITING_CELLS = 2**25

# The limit on BLAS holds for the whole process, so only one pass at a time may set it.
_busy = Lock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def count() -> int:
    """As many as BLAS may use now, which follows the environment and ``threadpool_limits``."""
    limits = [library.num_threads for library in _blas().lib_controllers]
    for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
        if (value := os.environ.get(name, "")).isdecimal():
            limits.append(int(value))
    return min(filter(None, limits), default=os.cpu_count() or 1)


def run(
    function: Callable[[Any], Any],
    items: Sequence[Any],
    combine: Callable[[Iterator[Any]], Any] = list,
    cells: int = 0,
) -> Any:
    """Return ``combine(map(function, items))``, where each result holds about ``cells`` numbers."""
    threads = min(count(), len(items)) if len(items) > 1 else 1
    if threads == 1 or threads * cells > WAITING_CELLS or not _busy.acquire(blocking=False):
        return combine(map(function, items))
    try:
        with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
            return combine(_in_order(pool, function, items, 2 * threads))
    finally:
        _busy.release()


def _in_order(
    pool: ThreadPoolExecutor, function: Callable[[Any], Any], items: Sequence[Any], ahead: int
) -> Iterator[Any]:
    waiting = deque[Future[Any]]()
    for item in items:
        waiting.append(pool.submit(copy_context().run, function, item))  # with np.errstate
        if len(waiting) == ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
