"""How much memory is free, how much one piece of work takes, and what to do when it runs out."""

import ctypes
import gc
import platform
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import psutil
import torch

from autosub.errors import AutosubError
from autosub.tasks.host_memory import available_bytes

MOST_GPU_PASSES = 2
"""One runs while the next is queued. More would be no quicker, and each takes its own memory."""
RETRY_SHARES = (1.0, 1 / 8, 1 / 64)
"""The share of the free memory that work is told of, in each of its tries."""

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3
_gpu_passes = threading.BoundedSemaphore(MOST_GPU_PASSES)
_offered_share = 1.0


def keep_freed_memory() -> None:
    """Have glibc reuse freed tensors. Returned to the system, each step would fault their pages in again."""
    if _GLIBC:
        for option, size in ((_MMAP_THRESHOLD, 2**25), (_TRIM_THRESHOLD, 2**30), (_TOP_PAD, 2**26)):
            _GLIBC.mallopt(option, size)


def free_bytes(device: torch.device) -> int:
    """The memory that this process may still take on `device`. Passes through a model are sized by it."""
    if device.type != "cuda":
        return int(_offered_share * available_bytes())
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return int(_offered_share * (torch.cuda.mem_get_info(device)[0] + cached))


def turn_on(device: torch.device) -> AbstractContextManager[object]:
    """Hold this around a scoring pass. Any number of threads may then sample, while few use a GPU's memory."""
    return _gpu_passes if device.type == "cuda" else nullcontext()


def release_cached(device: torch.device) -> None:
    """Give back the GPU memory that torch keeps for reuse, which other processes on that GPU cannot take."""
    if device.type == "cuda":
        gc.collect()  # a model and its recordings refer to each other
        torch.cuda.empty_cache()


def within_memory[Result](device: torch.device, work: Callable[[], Result]) -> Result:
    """The result of `work`. If memory runs out it starts again, with less memory on offer and so with smaller passes.

    Raises:
        AutosubError: Even the smallest passes do not fit.
    """
    global _offered_share
    for share in RETRY_SHARES:
        _offered_share = share
        try:
            return work()
        except (torch.OutOfMemoryError, MemoryError) as error:
            cause = str(error).partition("\n")[0]
        finally:
            _offered_share = 1.0
        release_cached(device)  # not before now, since the traceback holds the tensors
    raise AutosubError(f"Out of memory on {device}, even with smaller passes. {cause:.200}".strip())


class MemoryMeter:
    """The most memory that the process has added since the meter was made, so earlier work does not count.

    On the CPU this is private resident memory, which leaves out the memory-mapped graph.
    """

    def __init__(self, device: torch.device) -> None:
        self._device, self._process = device, psutil.Process()
        if device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(device)
        elif _GLIBC:
            _GLIBC.malloc_trim(0)
        self._before = self._peak = self._used()

    def look(self) -> None:
        """Call where memory is at its highest."""
        self._peak = max(self._peak, self._used())

    @property
    def peak_mb(self) -> float:
        self.look()
        return (self._peak - self._before) / 1e6

    def _used(self) -> int:
        if self._device.type == "cuda":
            return torch.cuda.max_memory_allocated(self._device)
        memory = self._process.memory_info()
        return memory.rss - getattr(memory, "shared", 0)
