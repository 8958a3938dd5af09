"""Threads for training and evaluation. Kernels release the GIL, so each takes whole subgraphs."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import joblib
import torch

SERIAL_SHARE = 0.13
"""About how much of a training step threads cannot share. `benchmarks/many_cores.py` measures it."""


def available_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    return int(joblib.cpu_count())


class _Immediate(Executor):
    """Runs work where it is submitted."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*args, **keywords))
        return future


@contextmanager
def thread_pool(threads: int, caller_works: bool = False) -> Iterator[Executor]:
    """A pool in which torch starts no threads of its own. If the caller works too, it counts among `threads`."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    pool = (
        ThreadPoolExecutor(threads - caller_works, initializer=torch.set_num_threads, initargs=(1,))
        if threads > 1
        else _Immediate()
    )
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)


def expected_speedup(threads: float) -> float:
    """How many times faster so many threads should be than one, until that is measured: Amdahl's law."""
    return 1 / (SERIAL_SHARE + (1 - SERIAL_SHARE) / threads)
