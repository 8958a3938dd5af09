"""Measures the memory of one piece of work, and keeps the allocator from slowing it down."""

import ctypes
import platform

import psutil
import torch

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3


def keep_freed_memory() -> None:
    """Have glibc reuse freed tensors. Returned to the system, each step would fault their pages in again."""
    if _GLIBC:
        for option, size in ((_MMAP_THRESHOLD, 2**25), (_TRIM_THRESHOLD, 2**30), (_TOP_PAD, 2**26)):
            _GLIBC.mallopt(option, size)


def free_bytes(device: torch.device) -> int:
    """The memory that this process could still take on `device`."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    return int(psutil.virtual_memory().available)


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
