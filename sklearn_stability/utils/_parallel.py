"""Cutting work in pieces, sharing them among threads, and keeping BLAS and OpenMP from adding any.

Threads share out work in ways that cannot change its result. BLAS is held to one thread
meanwhile, because the order of its sums does.
"""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from joblib import cpu_count, effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from ._validation import check_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_blas_lock = threading.Lock()
_blas_limit: Any = None
_blas_holders = 0

# How often the remaining tasks are sent again after a cluster has lost their data.
MAX_RESENDS = 3
# Enough values to hide the cost of a call, and few enough to take no memory to speak of.
VALUES_PER_PIECE = 2**20


def slices_of(n_rows: int, size: int) -> list[slice]:
    """As scikit-learn's `gen_batches`, whose check of its arguments outlasts a small task."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def pieces_of(n_rows: int, values_per_row: float) -> list[slice]:
    """Slices of so few rows that their values take constant memory."""
    return slices_of(n_rows, int(VALUES_PER_PIECE / max(values_per_row, 1)) + 1)


@functools.cache
def _pools(user_api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=user_api)


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`. None means as many as scikit-learn's own compiled code may use.

    That honours OMP_NUM_THREADS, threadpoolctl, and the limits set in joblib's workers.
    """
    if n_jobs is None:
        limit = min((pool["num_threads"] for pool in _pools("openmp").info()), default=None)
        return 1 if limit == 1 else min(cpu_count(), limit or cpu_count())  # counting reads files
    if check_count(n_jobs, "n_jobs", minimum=-(2**31)) == 0:
        raise ValueError("n_jobs must be None, positive or negative; got 0.")
    return effective_n_jobs(n_jobs)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. Its limit is process-wide, so the last holder restores it."""
    global _blas_holders, _blas_limit
    with _blas_lock:
        if _blas_holders == 0:
            _blas_limit = _pools("blas").limit(limits=1)
            _hand_over_blas()
        _blas_holders += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_holders -= 1
            if _blas_holders == 0:
                _blas_limit.restore_original_limits()
                _hand_over_blas()


def _hand_over_blas() -> None:
    """Let any thread set the limit next, which threadpoolctl allows after a `with` block."""
    with _pools("blas").limit(limits=None):
        pass


@contextmanager
def serial_worker() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread, so that `thread_count(None)` is 1 inside a task."""
    with serial_blas(), _pools("openmp").limit(limits=1):
        yield


def map_in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> list[Result]:
    """Apply `work` to each item, in threads that share this process's arrays.

    The work is often too short for joblib, which looks for results only every 10 ms.
    """
    with serial_blas():
        if min(n_threads, len(items)) < 2:
            return [work(item) for item in items]
        executor = ThreadPoolExecutor(n_threads)
        try:
            return list(executor.map(work, items))
        finally:
            executor.shutdown(wait=False, cancel_futures=True)  # Ctrl-C waits for no thread


def run_tasks(
    task: Callable[..., Result],
    arguments: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    prefer: str | None = None,
    on_done: Callable[[], object] = lambda: None,
) -> list[Result]:
    """Call `task` with each tuple, in any joblib backend, and return the results in order.

    `task` holds the data. It goes as an argument, because Dask sends those to a worker once.
    `prefer` is "threads" for a task that is compiled code of this package, and for no other.
    """

    def run_here(values: tuple[Any, ...]) -> Result:
        result = task(*values)
        on_done()
        return result

    backend = get_active_backend(**{"prefer": prefer} if prefer else {})[0]
    if prefer and n_jobs and getattr(backend, "supports_sharedmem", False):
        return map_in_threads(run_here, arguments, n_jobs)

    results: list[Result] = []
    return_as = "generator" if backend.supports_return_generator else "list"
    for resends_left in range(MAX_RESENDS, -1, -1):
        calls = (delayed(_call)(task, values) for values in arguments[len(results) :])
        try:
            for result in Parallel(n_jobs, return_as=return_as)(calls):
                results.append(result)
                on_done()
            break
        except CancelledError:  # a Dask worker left, with the only copy of the data
            if not resends_left:
                raise
    return results


def _call(task: Callable[..., Result], values: tuple[Any, ...]) -> Result:
    with serial_worker():
        return task(*values)
