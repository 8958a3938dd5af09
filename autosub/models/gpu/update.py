"""All that follows a layer's matrix products, in one pass over the nodes: bias, norm, activation, dropout, shortcut."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from autosub.models.gpu.tiles import MOST_COPIES, add_to, cells, kernel, launch, own_copy, tile, within
from autosub.models.operands import NORM_EPSILON

_EPSILON = tl.constexpr(NORM_EPSILON)


class Update(torch.autograd.Function):
    """shortcut + keep ⊙ activation(norm(of_incoming + of_state + bias)), and zero in the rows past `live`.

    `of_state` and `shortcut` lack the rows of the nodes that held no state. Backward computes the norm again.
    """

    @staticmethod
    def forward(
        ctx: Any,
        of_incoming: Tensor,
        of_state: Tensor | None,
        bias: Tensor,
        norm: Tensor | None,
        shortcut: Tensor | None,
        keep: Tensor | None,
        live: Tensor | None,
        activation: str,
    ) -> Tensor:
        held = max((len(each) for each in (of_state, shortcut) if each is not None), default=0)
        out, operands = torch.empty_like(of_incoming), (of_incoming, of_state, bias, norm, keep, live)
        launch(_forward, len(out), len(bias), out, shortcut, *operands, held, activation)
        ctx.save_for_backward(*operands)
        ctx.held, ctx.activation, ctx.has_shortcut = held, activation, shortcut is not None
        return out

    @staticmethod
    def backward(ctx: Any, *grad: Tensor) -> tuple[Tensor | None, ...]:
        of_incoming, of_state, bias, norm, *_ = operands = ctx.saved_tensors
        grad_sum, copies = torch.empty_like(of_incoming), bias.new_zeros(MOST_COPIES, 3, len(bias))
        launch(_backward, len(grad_sum), len(bias), grad_sum, copies, *grad, *operands, ctx.held, ctx.activation)
        grad_vectors = copies.sum(0)
        grad_of_state = None if of_state is None else grad_sum[: ctx.held]
        grad_norm = None if norm is None else grad_vectors[1:]
        grad_shortcut = grad[0][: ctx.held] if ctx.has_shortcut else None
        return grad_sum, grad_of_state, grad_vectors[0], grad_norm, grad_shortcut, None, None, None


@triton.jit
def _summed(
    of_incoming: tl.tensor, of_state: tl.tensor, bias: tl.tensor, at: tl.tensor, mask: tl.tensor, is_held: tl.tensor
) -> tl.tensor:
    x = tl.load(of_incoming + at, mask, 0) + bias
    if of_state is not None:
        x += tl.load(of_state + at, mask & is_held, 0)
    return x


@triton.jit
def _standardised(x: tl.tensor, mask: tl.tensor, DIM: tl.constexpr) -> tuple:
    """Rows of mean 0 and variance 1, and the factor that gave each that variance."""
    centred = tl.where(mask, x - tl.sum(x, 1)[:, None] / DIM, 0.0)
    factor = tl.rsqrt(tl.sum(centred * centred, 1)[:, None] / DIM + _EPSILON)
    return centred * factor, factor


@triton.jit
def _activated(x: tl.tensor, ACTIVATION: tl.constexpr) -> tl.tensor:
    if ACTIVATION == "relu":
        x = tl.where(x < 0, 0.0, x)  # `tl.maximum` would turn NaN into zero
    elif ACTIVATION == "tanh":
        x = 2 * tl.sigmoid(2 * x) - 1
    return x


@kernel
def _forward(
    out: tl.tensor,
    shortcut: tl.tensor,
    of_incoming: tl.tensor,
    of_state: tl.tensor,
    bias: tl.tensor,
    norm: tl.tensor,
    keep: tl.tensor,
    live: tl.tensor,
    held: tl.tensor,
    ACTIVATION: tl.constexpr,
    count: tl.tensor,
    DIM: tl.constexpr,
    ITEMS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    row, lane, _, written = tile(count, DIM, ITEMS, LANES)
    at, mask = cells(row, lane, DIM), written & (row < within(count, live))
    x = _summed(of_incoming, of_state, tl.load(bias + lane, lane < DIM, 0), at, mask, row < held)
    if norm is not None:
        standard, _factor = _standardised(x, mask, DIM)
        x = standard * tl.load(norm + lane, lane < DIM, 0) + tl.load(norm + DIM + lane, lane < DIM, 0)
    x = _activated(x, ACTIVATION)
    if keep is not None:
        x *= tl.load(keep + at, mask, 0)
    if shortcut is not None:
        x += tl.load(shortcut + at, mask & (row < held), 0)
    tl.store(out + at, tl.where(mask, x, 0.0), written)


@kernel
def _backward(
    grad_sum: tl.tensor,
    grad_vectors: tl.tensor,
    grad: tl.tensor,
    of_incoming: tl.tensor,
    of_state: tl.tensor,
    bias: tl.tensor,
    norm: tl.tensor,
    keep: tl.tensor,
    live: tl.tensor,
    held: tl.tensor,
    ACTIVATION: tl.constexpr,
    count: tl.tensor,
    DIM: tl.constexpr,
    ITEMS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """`grad_vectors` is `[MOST_COPIES, 3, DIM]`: for the bias, the norm's gain and its offset."""
    row, lane, _, written = tile(count, DIM, ITEMS, LANES)
    at, mask = cells(row, lane, DIM), written & (row < within(count, live))
    vectors = grad_vectors + own_copy() * 3 * DIM + lane
    x = _summed(of_incoming, of_state, tl.load(bias + lane, lane < DIM, 0), at, mask, row < held)
    if norm is not None:
        standard, factor = _standardised(x, mask, DIM)
        gain = tl.load(norm + lane, lane < DIM, 0)
        x = standard * gain + tl.load(norm + DIM + lane, lane < DIM, 0)
    x, g = _activated(x, ACTIVATION), tl.load(grad + at, mask, 0)
    if keep is not None:
        g *= tl.load(keep + at, mask, 0)
    if ACTIVATION == "relu":
        g = tl.where(x == 0, 0.0, g)
    elif ACTIVATION == "tanh":
        g *= 1 - x * x
    if norm is not None:
        add_to(vectors + DIM, tl.sum(g * standard, 0)[None, :], lane < DIM)
        add_to(vectors + 2 * DIM, tl.sum(g, 0)[None, :], lane < DIM)
        g *= gain
        g = factor * (g - (tl.sum(g, 1)[:, None] + standard * tl.sum(g * standard, 1)[:, None]) / DIM)
    add_to(vectors, tl.sum(g, 0)[None, :], lane < DIM)
    tl.store(grad_sum + at, g, written)
