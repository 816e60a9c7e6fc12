"""Parallel tasks that each compute on one thread.

A fit is thousands of small operations. Split among threads, each of them waits for the slowest
core, so one busy core makes the fit tens of times slower. Whole tasks need no such waiting.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import torch

from zetafield.cabin_models.threads import MAX_WORKERS, limit_blas_threads, start_thread_pool

Item = TypeVar("Item")
Result = TypeVar("Result")

POLL_TIMEOUT = 1.0  # s; on Windows, a wait without a timeout ignores Ctrl+C


class _TorchLimit:
    """The state that overlapping calls of `limit_threads` share.

    torch has one thread count per thread, but a new thread inherits the value that any thread set
    last. Only the first of the overlapping calls is therefore sure to see the caller's value.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.thread_ids: set[int] = set()
        self.original_count = 1

    def add_thread(self) -> None:
        with self.lock:
            # This first call also initializes a new thread, which would undo the limit later.
            thread_count = torch.get_num_threads()
            if not self.thread_ids:
                self.original_count = thread_count
            self.thread_ids.add(threading.get_ident())
            torch.set_num_threads(1)

    def remove_thread(self) -> None:
        with self.lock:
            torch.set_num_threads(self.original_count)
            self.thread_ids.remove(threading.get_ident())


_TORCH_LIMIT = _TorchLimit()


@contextmanager
def limit_threads() -> Iterator[None]:
    """Run torch and BLAS on the calling thread alone, and restore their settings afterwards.

    It can be nested, used by several threads at once, and applied as a decorator.
    """
    with ExitStack() as stack:
        if threading.get_ident() not in _TORCH_LIMIT.thread_ids:
            _TORCH_LIMIT.add_thread()
            stack.callback(_TORCH_LIMIT.remove_thread)
            stack.enter_context(limit_blas_threads())
        yield


def count_workers(task_count: int, device: torch.device) -> int:
    """Return how many of `task_count` tasks run at once on a `device`.

    torch's thread count is the bound, so `OMP_NUM_THREADS` and `torch.set_num_threads` apply, and
    nothing runs in parallel inside `limit_threads`. A GPU takes one task at a time.
    """
    max_count = MAX_WORKERS if device.type == "cpu" else 1
    return max(1, min(task_count, torch.get_num_threads(), max_count))


def map_in_parallel(
    function: Callable[[Item], Result], items: Sequence[Item], device: torch.device
) -> Iterator[Result]:
    """Call a function for each item, under `limit_threads`.

    Parameters
    ----------
    function : callable
    items : sequence
    device : torch.device
        On which `function` computes.

    Yields
    ------
    object
        The results, in order of completion.
    """
    run_task = limit_threads()(function)
    worker_count = count_workers(len(items), device)
    if worker_count == 1:
        yield from map(run_task, items)
        return
    with start_thread_pool(worker_count) as pool:
        futures = {pool.submit(run_task, item) for item in items}
        while futures:
            finished, futures = wait(futures, POLL_TIMEOUT, FIRST_COMPLETED)
            yield from (future.result() for future in finished)


def map_in_order(
    function: Callable[[Item], Result], items: Sequence[Item], device: torch.device
) -> list[Result]:
    """Run `map_in_parallel` with these arguments, and return the results in the items' order."""
    results = dict(
        map_in_parallel(lambda index: (index, function(items[index])), range(len(items)), device)
    )
    return [results[index] for index in range(len(items))]
