"""Gather, message and reduce in one pass over the edges, with no [edges, dim] tensor.

The loops run over edges, not rows: a subgraph's rows are so short that their ends would be mispredicted.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from autosub.jit import kernel, leaf
from autosub.models.cpu.simd import LANES, Vector, add_to, fma, if_equal, if_less, load, splat, store, total
from autosub.models.cpu.tensors import view, views
from autosub.models.operands import Wiring

USUAL_DIM = 32
"""The default dimension. Its loops are compiled apart, which makes them about twice as fast."""


class Aggregate(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        state: Tensor,
        scale: Tensor | None,
        shift: Tensor | None,
        weight: Tensor,
        wiring: Wiring,
        is_max: bool,
    ) -> Tensor:
        out = torch.empty(wiring.rows, state.shape[1])
        winner = torch.empty_like(out) if is_max else None
        ctx.edges = views(wiring.source, wiring.target, wiring.slot)
        forward(*views(out, winner, state, scale, shift, weight), *ctx.edges)
        ctx.save_for_backward(winner, state, scale, shift, weight)
        return out

    @staticmethod
    def backward(ctx: Any, *grad: Tensor) -> tuple[Tensor | None, ...]:
        _, state, scale, shift, weight = saved = ctx.saved_tensors
        grads = [None if tensor is None else torch.zeros(tensor.shape) for tensor in (state, scale, shift)]
        grad_weight = torch.empty(len(weight) * ctx.needs_input_grad[3])
        backward(*views(*grads), view(grad_weight), *views(*grad, *saved), *ctx.edges)
        return *grads, grad_weight if ctx.needs_input_grad[3] else None, None, None


@leaf
def _message(state: np.ndarray, scale: np.ndarray, shift: np.ndarray, source: int, slot: int) -> Vector:
    message = load(state, source)
    if len(scale):
        message = message * load(scale, slot)
    return message + load(shift, slot) if len(shift) else message


@leaf
def _tag(edge: int) -> np.float32:
    """A distinct positive float for each edge, to record which one won a maximum."""
    return np.int32(edge + 2**23).view(np.float32)


@leaf
def _is_usual(state: np.ndarray, scale: np.ndarray, shift: np.ndarray, winner: np.ndarray) -> bool:
    """Whether these are sums of scaled states of USUAL_DIM. With all that known, a loop is unrolled and has no test."""
    return state.shape[1] == USUAL_DIM and len(scale) > 0 and len(shift) + len(winner) == 0


@leaf
def _usual_forward(out: np.ndarray, state: np.ndarray, scale: np.ndarray, weight: np.ndarray, edges: tuple) -> None:
    source, target, slot = edges
    for edge in range(len(weight)):
        x, o, s, w = source[edge] * USUAL_DIM, target[edge] * USUAL_DIM, slot[edge] * USUAL_DIM, weight[edge]
        for lane in range(0, USUAL_DIM, LANES):
            store(out, o + lane, fma(w, load(state, x + lane) * load(scale, s + lane), load(out, o + lane)))


@leaf
def _usual_backward(
    grads: tuple, grad: np.ndarray, state: np.ndarray, scale: np.ndarray, weight: np.ndarray, edges: tuple
) -> None:
    (grad_state, grad_scale, grad_weight), (source, target, slot) = grads, edges
    for edge in range(len(weight)):
        x, o, s, w = source[edge] * USUAL_DIM, target[edge] * USUAL_DIM, slot[edge] * USUAL_DIM, weight[edge]
        along = splat(0)
        for lane in range(0, USUAL_DIM, LANES):
            g, sent = load(grad, o + lane), load(state, x + lane)
            scaled = g * load(scale, s + lane)
            along = fma(scaled, sent, along)
            store(grad_scale, s + lane, fma(w, g * sent, load(grad_scale, s + lane)))
            store(grad_state, x + lane, fma(w, scaled, load(grad_state, x + lane)))
        if len(grad_weight):
            grad_weight[edge] = total(along)


@kernel
def forward(
    out: np.ndarray,
    winner: np.ndarray,
    state: np.ndarray,
    scale: np.ndarray,
    shift: np.ndarray,
    weight: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    slot: np.ndarray,
) -> None:
    dim = state.shape[1]
    for at in range(0, out.size, LANES):
        store(out, at, splat(0))
    if _is_usual(state, scale, shift, winner):
        _usual_forward(out, state, scale, weight, (source, target, slot))
        return
    if not len(winner):
        for edge in range(len(weight)):
            x, o, s, w = source[edge] * dim, target[edge] * dim, slot[edge] * dim, weight[edge]
            for lane in range(0, dim, LANES):
                store(out, o + lane, fma(w, _message(state, scale, shift, x + lane, s + lane), load(out, o + lane)))
        return
    for at in range(0, out.size, LANES):
        store(winner, at, splat(0))
    for edge in range(len(weight)):
        x, o, s, w = source[edge] * dim, target[edge] * dim, slot[edge] * dim, weight[edge]
        for lane in range(0, dim, LANES):
            message, leader = w * _message(state, scale, shift, x + lane, s + lane), load(winner, o + lane)
            best = if_equal(leader, 0, -np.inf, load(out, o + lane))
            store(out, o + lane, if_less(message, best, best, message))
            store(winner, o + lane, if_less(message, best, leader, _tag(edge)))


@kernel
def backward(
    grad_state: np.ndarray,
    grad_scale: np.ndarray,
    grad_shift: np.ndarray,
    grad_weight: np.ndarray,
    grad: np.ndarray,
    winner: np.ndarray,
    state: np.ndarray,
    scale: np.ndarray,
    shift: np.ndarray,
    weight: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    slot: np.ndarray,
) -> None:
    if _is_usual(state, scale, shift, winner):
        _usual_backward((grad_state, grad_scale, grad_weight), grad, state, scale, weight, (source, target, slot))
        return
    dim = state.shape[1]
    for edge in range(len(weight)):
        x, o, s, w = source[edge] * dim, target[edge] * dim, slot[edge] * dim, weight[edge]
        along = splat(0)
        for lane in range(0, dim, LANES):
            g = load(grad, o + lane)
            if len(winner):
                g = if_equal(load(winner, o + lane), _tag(edge), g, 0)
            if len(grad_weight):
                along = fma(g, _message(state, scale, shift, x + lane, s + lane), along)
            g = g * w
            if len(shift):
                add_to(grad_shift, s + lane, g)
            if len(scale):
                store(grad_scale, s + lane, fma(g, load(state, x + lane), load(grad_scale, s + lane)))
                g = g * load(scale, s + lane)
            add_to(grad_state, x + lane, g)
        if len(grad_weight):
            grad_weight[edge] = total(along)
