"""Attention weights, from one linear part for each node and one for each (query, relation)."""

import numpy as np

from autosub.jit import kernel
from autosub.models.cpu.matmul import BLOCK, add_outer, multiply
from autosub.models.cpu.simd import LANES, add_to, fma, if_less, load, relu, sigmoid, splat, store, total


@kernel
def forward(
    alpha: np.ndarray,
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
    for edge in range(len(alpha)):
        logit = splat(0)
        for lane in range(0, width, LANES):
            hidden = relu(load(projected, source[edge] * width + lane) + load(context, slot[edge] * width + lane))
            logit = fma(hidden, load(direction, lane), logit)
        alpha[edge] = total(logit)
    whole = len(alpha) - len(alpha) % LANES
    for at in range(0, whole, LANES):
        store(alpha, at, sigmoid(load(alpha, at)))
    for edge in range(whole, len(alpha)):
        alpha[edge] = total(sigmoid(splat(alpha[edge]))) / LANES


@kernel
def backward(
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
    """Adds to `grads`, given the gradient of each edge's logit."""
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
        multiply(grad_state[first:], block, transposed, True)
        add_outer(grad_projection, state[first : first + BLOCK], block)
