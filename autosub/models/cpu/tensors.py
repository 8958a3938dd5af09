"""Hands tensors to kernels. Torch allocates everything, since it aligns memory to cache lines."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from autosub.models.cpu.simd import LANES

_ABSENT = {rank: np.empty((0,) * rank, np.float32) for rank in (1, 2)}


def view(tensor: Tensor | None, rank: int = 2) -> np.ndarray:
    """A tensor's memory as an array. An empty array stands for None, so that one kernel serves both."""
    return _ABSENT[rank] if tensor is None else tensor.contiguous().numpy(force=True)


def views(*tensors: Tensor | None) -> tuple[np.ndarray, ...]:
    """`view` of each; absent ones count as matrices."""
    return tuple(map(view, tensors))


def zeros_like(tensor: Tensor | None) -> Tensor | None:
    return None if tensor is None else torch.zeros(tensor.shape)


def padded(tensor: Tensor) -> Tensor:
    """With zero columns added, up to a whole number of vectors."""
    return F.pad(tensor, (0, -tensor.shape[-1] % LANES)) if tensor.shape[-1] % LANES else tensor
