"""How a kernel covers `[items, dim]` float32 values: each program takes a tile of whole rows.

A kernel is compiled for each `DIM`, so that its accesses become vectors, and never for a count.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

TILE_VALUES = 1024
MOST_COPIES = 64
EDGES_A_ROW = 32
"""A table's gradient gets as many copies as leave each row about this many edges."""

_MOST_COPIES = tl.constexpr(MOST_COPIES)

kernel = triton.jit(
    do_not_specialize=["count", "copies", "slots", "queries", "held"], do_not_specialize_on_alignment=["live", "key"]
)


def launch(function: Any, count: int, dim: int, *arguments: Tensor | float | str | None) -> None:
    """Queue a kernel over `count` items. The tensors that it writes must be contiguous."""
    if not count:
        return
    lanes = 1 << (dim - 1).bit_length()
    items = max(1, TILE_VALUES // lanes)
    flat = [each.contiguous() if isinstance(each, Tensor) else each for each in arguments]
    with torch.cuda.device_of(flat[0]):  # Triton launches on the current device, wherever the tensors are
        function[(-(-count // items),)](*flat, count, dim, items, lanes, enable_fp_fusion=True)


def copies_for(table: Tensor, edges: int) -> int:
    """Over how many copies to spread a table's gradient, since atomic adds to one address take turns."""
    return max(1, min(MOST_COPIES, edges // (EDGES_A_ROW * max(1, len(table)))))


def merged(copies: Tensor) -> Tensor:
    """The sum of a gradient's copies."""
    return copies.sum(0) if len(copies) > 1 else copies[0]


@triton.jit
def tile(count: tl.tensor, DIM: tl.constexpr, ITEMS: tl.constexpr, LANES: tl.constexpr) -> tuple:
    """This program's items `[ITEMS, 1]` and lanes `[1, LANES]`; which items exist, and which values."""
    item = tl.program_id(0) * ITEMS + tl.arange(0, ITEMS)[:, None]
    lane = tl.arange(0, LANES)[None, :]
    return item, lane, item < count, (item < count) & (lane < DIM)


@triton.jit
def within(count: tl.tensor, live: tl.tensor) -> tl.tensor:
    """How many of `count` items are not padding: what `live` points to, or else all."""
    if live is not None:
        count = tl.load(live)
    return count


@triton.jit
def own_copy() -> tl.tensor:
    """To which of `MOST_COPIES` copies of a vector's gradient this program adds."""
    return tl.program_id(0) % _MOST_COPIES


@triton.jit
def cells(row: tl.tensor, lane: tl.tensor, DIM: tl.constexpr) -> tl.tensor:
    """The offsets of rows' values. They outgrow 32 bits long before the rows' numbers do."""
    return row.to(tl.int64) * DIM + lane


@triton.jit
def add_to(pointers: tl.tensor, values: tl.tensor, mask: tl.tensor) -> None:
    """An atomic add with no fence: nothing reads the sum before the kernel ends."""
    tl.atomic_add(pointers, values, mask, sem="relaxed")
