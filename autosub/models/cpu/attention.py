"""Attention logits, from one linear part for each node and one for each (query, relation)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from autosub.jit import kernel
from autosub.models.cpu.matmul import BLOCK, add_outer, multiply
from autosub.models.cpu.simd import LANES, add_to, fma, if_less, load, relu, splat, total
from autosub.models.cpu.tensors import views


class Attend(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, state: Tensor, projection: Tensor, context: Tensor, direction: Tensor, source: Tensor, slot: Tensor
    ) -> Tensor:
        logits, projected = torch.empty(len(source)), torch.empty(len(state), len(direction))
        ctx.save_for_backward(projected, state, projection, context, direction, source, slot)
        _forward(*views(logits, projected, state, projection, context, direction, source, slot))
        return logits

    @staticmethod
    def backward(ctx: Any, *grad: Tensor) -> tuple[Tensor | None, ...]:
        projected, state, projection, context, direction, source, slot = ctx.saved_tensors
        grads = (torch.empty(state.shape), *(torch.zeros(tensor.shape) for tensor in (projection, context, direction)))
        inputs = views(*grad, projected, state, projection.T, context, direction, source, slot)
        _backward(views(*grads, torch.zeros(projected.shape)), *inputs)
        return *grads, None, None


@kernel
def _forward(
    logits: np.ndarray,
    projected: np.ndarray,
    state: np.ndarray,
    projection: np.ndarray,
    context: np.ndarray,
    direction: np.ndarray,
    source: np.ndarray,
    slot: np.ndarray,
) -> None:
    width = len(direction)
    multiply(projected, state, projection, False)
    for edge in range(len(logits)):
        logit = splat(0)
        for lane in range(0, width, LANES):
            hidden = relu(load(projected, source[edge] * width + lane) + load(context, slot[edge] * width + lane))
            logit = fma(hidden, load(direction, lane), logit)
        logits[edge] = total(logit)


@kernel
def _backward(
    grads: tuple,
    grad: np.ndarray,
    projected: np.ndarray,
    state: np.ndarray,
    transposed: np.ndarray,
    context: np.ndarray,
    direction: np.ndarray,
    source: np.ndarray,
    slot: np.ndarray,
) -> None:
    grad_state, grad_projection, grad_context, grad_direction, grad_projected = grads
    width = len(direction)
    for lane in range(0, width, LANES):
        along = splat(0)
        for edge in range(len(grad)):
            x, s = source[edge] * width + lane, slot[edge] * width + lane
            hidden = relu(load(projected, x) + load(context, s))
            along = fma(hidden, grad[edge], along)
            g = if_less(0, hidden, load(direction, lane) * grad[edge], 0)
            add_to(grad_projected, x, g)
            add_to(grad_context, s, g)
        add_to(grad_direction, lane, along)
    for first in range(0, len(state), BLOCK):
        block = grad_projected[first : first + BLOCK]
        multiply(grad_state[first:], block, transposed, False)
        add_outer(grad_projection, state[first : first + BLOCK], block)
