"""Dropout masks whose key lies on the device, so that each replay of a CUDA graph can bring its own."""

import torch
import triton.language as tl
from torch import Tensor

from autosub.models.gpu.tiles import kernel, launch, tile


def draw_mask(shape: tuple[int, ...], rate: float, key: Tensor) -> Tensor:
    """A value depends on `key` and on its offset alone, so rows of padding change no other row."""
    keep = torch.empty(shape, device=key.device)
    launch(_draw, keep.numel(), 1, keep, key, rate)
    return keep


@kernel
def _draw(
    keep: tl.tensor,
    key: tl.tensor,
    rate: tl.tensor,
    count: tl.tensor,
    DIM: tl.constexpr,
    ITEMS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    offset, _, exists, _mask = tile(count, DIM, ITEMS, LANES)
    tl.store(keep + offset, tl.where(tl.rand(tl.load(key), offset) < rate, 0.0, 1 / (1 - rate)), exists)
