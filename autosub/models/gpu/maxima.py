"""A maximum and the edge that won it, in one atomic: an int64 holds the value above the edge's number.

So the last of tied edges wins, as on the CPU, whatever order the programs run in.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from autosub.models.gpu.tiles import cells, kernel, launch, tile

_MAGNITUDE = tl.constexpr(0x7FFFFFFF)
_NO_BID = (-0x7F800000 << 32) + 0xFFFFFFFF
"""Minus infinity, from edge -1."""


def no_bids(rows: int, like: Tensor) -> Tensor:
    """`[rows, dim]` maxima that no edge has reached."""
    return like.new_full((rows, like.shape[1]), _NO_BID, dtype=torch.int64)


def settled(bids: Tensor) -> tuple[Tensor, Tensor]:
    """The maxima and their edges; 0 and -1 where none arrived."""
    out, winner = torch.empty_like(bids, dtype=torch.float32), torch.empty_like(bids, dtype=torch.int32)
    launch(_settle, len(bids), bids.shape[1], out, winner, bids)
    return out, winner


@triton.jit
def bid(pointers: tl.tensor, value: tl.tensor, edge: tl.tensor, mask: tl.tensor) -> None:
    """Offer edges' values. Both zeros tie, and NaN beats everything, so that divergence shows."""
    magnitude = value.to(tl.int32, bitcast=True) & _MAGNITUDE
    order = tl.where(value < 0, -magnitude, magnitude)
    tl.atomic_max(pointers, (order.to(tl.int64) << 32) | edge.to(tl.int64), mask, sem="relaxed")


@kernel
def _settle(
    out: tl.tensor,
    winner: tl.tensor,
    bids: tl.tensor,
    count: tl.tensor,
    DIM: tl.constexpr,
    ITEMS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    row, lane, _, mask = tile(count, DIM, ITEMS, LANES)
    at = cells(row, lane, DIM)
    best = tl.load(bids + at, mask, 0)
    order, edge = (best >> 32).to(tl.int32), best.to(tl.int32)
    magnitude = tl.abs(order).to(tl.float32, bitcast=True)
    tl.store(out + at, tl.where(edge < 0, 0.0, tl.where(order < 0, -magnitude, magnitude)), mask)
    tl.store(winner + at, edge, mask)
