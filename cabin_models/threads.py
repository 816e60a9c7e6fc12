"""Threads for NumPy and SciPy code. This module does not load torch."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WORKERS = 8  # more would mostly wait for Python's global interpreter lock


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Run BLAS on one thread, and restore its setting afterwards. It is also a decorator."""
    with _find_blas_libraries().limit(limits=1):
        yield


@contextmanager
def start_thread_pool(worker_count: int) -> Iterator[ThreadPoolExecutor]:
    """Start `worker_count` threads. On exit, running tasks finish and the others are cancelled."""
    # OpenBLAS has one setting per process, which only the thread that limits it first may change.
    with limit_blas_threads():
        pool = ThreadPoolExecutor(worker_count, "zetafield")
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def map_on_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Call a short `function` for each item, on one thread per core, and keep the items' order."""
    with start_thread_pool(min(os.cpu_count() or 1, MAX_WORKERS)) as pool:
        return list(pool.map(function, items))


@cache
def _find_blas_libraries() -> ThreadpoolController:
    import_module("scipy.linalg")  # SciPy has its own BLAS, and only loaded libraries are found
    return ThreadpoolController().select(user_api="blas")
