"""Gather, message and reduce in one pass over the edges, with no [edges, dim] tensor.

Edges come in any order and meet through atomics, so nothing is sorted and a hub stalls no program.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from autosub.models.gpu.maxima import bid, no_bids, settled
from autosub.models.gpu.tiles import add_to, cells, copies_for, kernel, launch, merged, tile, within
from autosub.models.operands import Wiring


class Aggregate(torch.autograd.Function):
    """`live`, if given, holds the number of edges that are not padding."""

    @staticmethod
    def forward(
        ctx: Any,
        state: Tensor,
        scale: Tensor | None,
        shift: Tensor | None,
        weight: Tensor,
        wiring: Wiring,
        is_max: bool,
        live: Tensor | None,
    ) -> Tensor:
        operands = (state, scale, shift, weight, wiring.source, wiring.target, wiring.slot, live)
        out = no_bids(wiring.rows, state) if is_max else state.new_zeros(wiring.rows, state.shape[1])
        launch(_forward, len(weight), state.shape[1], out, *operands)
        out, winner = settled(out) if is_max else (out, None)
        ctx.save_for_backward(winner, *operands)
        return out

    @staticmethod
    def backward(ctx: Any, *grad: Tensor) -> tuple[Tensor | None, ...]:
        _, state, scale, shift, weight, *_ = saved = ctx.saved_tensors
        table = next(each for each in (scale, shift, state) if each is not None)
        copies = copies_for(table, len(weight))
        tables = [None if each is None else each.new_zeros(copies, *each.shape) for each in (scale, shift)]
        grad_state = state.new_zeros(state.shape)
        grad_weight = weight.new_zeros(len(weight)) if ctx.needs_input_grad[3] else None
        grads = (grad_state, *tables, grad_weight)
        launch(_backward, len(weight), state.shape[1], *grads, *grad, *saved, copies, len(table))
        grad_scale, grad_shift = (None if each is None else merged(each) for each in tables)
        return grad_state, grad_scale, grad_shift, grad_weight, None, None, None


@triton.jit
def _message(h: tl.tensor, scale: tl.tensor, shift: tl.tensor, at: tl.tensor, mask: tl.tensor) -> tl.tensor:
    if scale is not None:
        h *= tl.load(scale + at, mask, 0)
    if shift is not None:
        h += tl.load(shift + at, mask, 0)
    return h


@kernel
def _forward(
    out: tl.tensor,
    state: tl.tensor,
    scale: tl.tensor,
    shift: tl.tensor,
    weight: tl.tensor,
    source: tl.tensor,
    target: tl.tensor,
    slot: tl.tensor,
    live: tl.tensor,
    count: tl.tensor,
    DIM: tl.constexpr,
    ITEMS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """`out` holds sums, or bids for maxima."""
    edge, lane, exists, mask = tile(within(count, live), DIM, ITEMS, LANES)
    x = cells(tl.load(source + edge, exists, 0), lane, DIM)
    o = cells(tl.load(target + edge, exists, 0), lane, DIM)
    s = cells(tl.load(slot + edge, exists, 0), lane, DIM)
    message = _message(tl.load(state + x, mask, 0), scale, shift, s, mask) * tl.load(weight + edge, exists, 0)
    if out.dtype.element_ty == tl.int64:
        bid(out + o, message, edge, mask)
    else:
        add_to(out + o, message, mask)


@kernel
def _backward(
    grad_state: tl.tensor,
    grad_scale: tl.tensor,
    grad_shift: tl.tensor,
    grad_weight: tl.tensor,
    grad: tl.tensor,
    winner: tl.tensor,
    state: tl.tensor,
    scale: tl.tensor,
    shift: tl.tensor,
    weight: tl.tensor,
    source: tl.tensor,
    target: tl.tensor,
    slot: tl.tensor,
    live: tl.tensor,
    copies: tl.tensor,
    slots: tl.tensor,
    count: tl.tensor,
    DIM: tl.constexpr,
    ITEMS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    edge, lane, exists, mask = tile(within(count, live), DIM, ITEMS, LANES)
    row = tl.load(slot + edge, exists, 0)
    x = cells(tl.load(source + edge, exists, 0), lane, DIM)
    o = cells(tl.load(target + edge, exists, 0), lane, DIM)
    s, copy = cells(row, lane, DIM), cells(edge % copies * slots + row, lane, DIM)
    g, h = tl.load(grad + o, mask, 0), tl.load(state + x, mask, 0)
    if winner is not None:  # losers add zeros: masking them out would break the vectors into scalars
        g = tl.where(tl.load(winner + o, mask, -1) == edge, g, 0.0)
    if grad_weight is not None:
        tl.store(grad_weight + edge, tl.sum(g * _message(h, scale, shift, s, mask), 1)[:, None], exists)
    g *= tl.load(weight + edge, exists, 0)
    if shift is not None:
        add_to(grad_shift + copy, g, mask)
    if scale is not None:
        add_to(grad_scale + copy, g * h, mask)
        g *= tl.load(scale + s, mask, 0)
    add_to(grad_state + x, g, mask)
