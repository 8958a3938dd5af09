"""The arrays that kernels work on."""

import math

import numba
import numpy as np
from torch import Tensor
from torch.nn import functional as F

from autosub.models.cpu.simd import LANES

ABSENT = np.empty((0, 0), np.float32)
"""Stands for None, so that one compiled kernel serves with and without an operand."""


def view(tensor: Tensor | None) -> np.ndarray:
    """A tensor's memory as a contiguous array."""
    return ABSENT if tensor is None else np.ascontiguousarray(tensor.numpy(force=True))


def views(*tensors: Tensor | None) -> tuple[np.ndarray, ...]:
    return tuple(map(view, tensors))


def empty(*shape: int) -> np.ndarray:
    """A float32 array that starts on a cache line; otherwise each vector would straddle two."""
    size = math.prod(shape)
    memory = np.empty(size + 16, np.float32)
    return np.ndarray(shape, np.float32, memory, -_address(memory) % 64)


def zeros(*shape: int) -> np.ndarray:
    array = empty(*shape)
    array.fill(0)
    return array


def transposed(array: np.ndarray) -> np.ndarray:
    """A contiguous copy with the last two axes swapped."""
    out = empty(*array.mT.shape)
    out[:] = array.mT
    return out


def padded(tensor: Tensor) -> Tensor:
    """With zero columns added, up to a whole number of vectors."""
    return F.pad(tensor, (0, -tensor.shape[-1] % LANES)) if tensor.shape[-1] % LANES else tensor


@numba.njit(cache=True)  # not a kernel: it is too brief to give up the GIL for
def _address(array: np.ndarray) -> int:
    return array.ctypes.data
