"""Attention logits, from one linear part for each node and one for each (query, relation)."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from autosub.models.gpu.tiles import (
    MOST_COPIES,
    add_to,
    cells,
    copies_for,
    kernel,
    launch,
    merged,
    own_copy,
    tile,
    within,
)


class Attend(torch.autograd.Function):
    """Takes (projected, context, direction, source, slot, live). Backward gathers the hidden values again."""

    @staticmethod
    def forward(ctx: Any, *operands: Tensor) -> Tensor:
        _, _, direction, source, *_ = operands
        logits = direction.new_zeros(len(source))
        launch(_forward, len(source), len(direction), logits, *operands)
        ctx.save_for_backward(*operands)
        return logits

    @staticmethod
    def backward(ctx: Any, *grad: Tensor) -> tuple[Tensor | None, ...]:
        projected, context, direction, source, *_ = operands = ctx.saved_tensors
        copies = copies_for(context, len(source))
        shapes = (projected.shape, (copies, *context.shape), (MOST_COPIES, len(direction)))
        grad_projected, grad_context, grad_direction = grads = [direction.new_zeros(shape) for shape in shapes]
        launch(_backward, len(source), len(direction), *grads, *grad, *operands, copies, len(context))
        return grad_projected, merged(grad_context), merged(grad_direction), None, None, None


@triton.jit
def _hidden(of_node: tl.tensor, of_slot: tl.tensor, mask: tl.tensor) -> tl.tensor:
    total = tl.load(of_node, mask, 0) + tl.load(of_slot, mask, 0)
    return tl.where(total < 0, 0.0, total)  # `tl.maximum` would turn NaN into zero


@kernel
def _forward(
    logits: tl.tensor,
    projected: tl.tensor,
    context: tl.tensor,
    direction: tl.tensor,
    source: tl.tensor,
    slot: tl.tensor,
    live: tl.tensor,
    count: tl.tensor,
    DIM: tl.constexpr,
    ITEMS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    edge, lane, exists, mask = tile(within(count, live), DIM, ITEMS, LANES)
    x = cells(tl.load(source + edge, exists, 0), lane, DIM)
    s = cells(tl.load(slot + edge, exists, 0), lane, DIM)
    terms = _hidden(projected + x, context + s, mask) * tl.load(direction + lane, lane < DIM, 0)
    tl.store(logits + edge, tl.sum(terms, 1)[:, None], exists)


@kernel
def _backward(
    grad_projected: tl.tensor,
    grad_context: tl.tensor,
    grad_direction: tl.tensor,
    grad: tl.tensor,
    projected: tl.tensor,
    context: tl.tensor,
    direction: tl.tensor,
    source: tl.tensor,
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
    row, g = tl.load(slot + edge, exists, 0), tl.load(grad + edge, exists, 0)
    x = cells(tl.load(source + edge, exists, 0), lane, DIM)
    hidden = _hidden(projected + x, context + cells(row, lane, DIM), mask)
    add_to(grad_direction + own_copy() * DIM + lane, tl.sum(hidden * g, 0)[None, :], lane < DIM)
    g = tl.where(hidden == 0, 0.0, g * tl.load(direction + lane, lane < DIM, 0))
    add_to(grad_projected + x, g, mask)
    add_to(grad_context + cells(edge % copies * slots + row, lane, DIM), g, mask)
