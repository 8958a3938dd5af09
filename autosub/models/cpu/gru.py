"""A GRU cell, a block of rows at a time. Backward computes the gates again instead of keeping them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from autosub.jit import kernel, step
from autosub.models.cpu.matmul import BLOCK, add_outer, add_rows, fill_rows, multiply
from autosub.models.cpu.simd import LANES, fma, load, sigmoid, splat, store, tanh
from autosub.models.cpu.tensors import view, views


class Gru(torch.autograd.Function):
    """Takes the shortcut, then (x, state, from_x, from_state, bias_x, bias_state)."""

    @staticmethod
    def forward(ctx: Any, shortcut: bool, *operands: Tensor) -> Tensor:
        out = torch.empty(operands[0].shape)
        ctx.carry = float(shortcut)
        ctx.save_for_backward(*operands)
        _forward(view(out), views(*operands), ctx.carry, *views(*torch.empty(2, BLOCK, 3 * out.shape[1])))
        return out

    @staticmethod
    def backward(ctx: Any, *grad: Tensor) -> tuple[Tensor | None, ...]:
        x, state, *weights = operands = ctx.saved_tensors
        grads = (torch.empty(x.shape), torch.empty(state.shape), *(torch.zeros(item.shape) for item in weights))
        scratch = views(*torch.empty(2, BLOCK, 3 * x.shape[1]))
        transposed = views(weights[0].T, weights[1].T)
        _backward(views(*grads), view(grad[0]), views(*operands), transposed, ctx.carry, *scratch)
        return None, *grads


@kernel
def _gates(own: np.ndarray, old: np.ndarray, operands: tuple, first: int, rows: int) -> None:
    """`own` gets a block's reset, update and candidate values; `old` the state's linear parts of them."""
    x, state, from_x, from_state, bias_x, bias_state = operands
    dim = x.shape[1]
    fill_rows(own, rows, bias_x)
    multiply(own, x[first : first + rows], from_x, True)
    fill_rows(old, rows, bias_state)
    multiply(old, state[first : first + rows], from_state, True)
    for row in range(0, rows * 3 * dim, 3 * dim):
        for at in range(row, row + 2 * dim, LANES):
            store(own, at, sigmoid(load(own, at) + load(old, at)))
    for row in range(0, rows * 3 * dim, 3 * dim):
        for at in range(row + 2 * dim, row + 3 * dim, LANES):
            store(own, at, tanh(fma(load(own, at - 2 * dim), load(old, at), load(own, at))))


@step
def _previous(state: np.ndarray, at: int) -> Any:
    return load(state, at) if at < state.size else splat(0)


@kernel
def _forward(out: np.ndarray, operands: tuple, carry: float, own: np.ndarray, old: np.ndarray) -> None:
    state, dim = operands[1], out.shape[1]
    for first in range(0, len(out), BLOCK):
        rows = min(BLOCK, len(out) - first)
        _gates(own, old, operands, first, rows)
        for row in range(rows):
            for lane in range(0, dim, LANES):
                at, gate = (first + row) * dim + lane, row * 3 * dim + lane
                h, update, candidate = _previous(state, at), load(own, gate + dim), load(own, gate + 2 * dim)
                store(out, at, fma(h, carry, fma(update, h - candidate, candidate)))


@kernel
def _backward(
    grads: tuple, grad: np.ndarray, operands: tuple, transposed: tuple, carry: float, own: np.ndarray, old: np.ndarray
) -> None:
    grad_x, grad_state, grad_from_x, grad_from_state, grad_bias_x, grad_bias_state = grads
    x, state, dim = operands[0], operands[1], grad.shape[1]
    for first in range(0, len(grad), BLOCK):
        rows = min(BLOCK, len(grad) - first)
        _gates(own, old, operands, first, rows)
        for row in range(rows):
            for lane in range(0, dim, LANES):
                at, gate = (first + row) * dim + lane, row * 3 * dim + lane
                reset, update, candidate = load(own, gate), load(own, gate + dim), load(own, gate + 2 * dim)
                g = load(grad, at)
                mixed = g - g * update
                d_candidate = mixed - mixed * candidate * candidate
                d_update = mixed * update * (_previous(state, at) - candidate)
                d_old = d_candidate * reset
                d_reset = (d_old - d_old * reset) * load(old, gate + 2 * dim)
                for part, of_x, of_state in ((0, d_reset, d_reset), (1, d_update, d_update), (2, d_candidate, d_old)):
                    store(own, gate + part * dim, of_x)
                    store(old, gate + part * dim, of_state)
                if at < state.size:
                    store(grad_state, at, g * (update + carry))
        add_rows(grad_bias_x, own, rows)
        add_rows(grad_bias_state, old, rows)
        add_outer(grad_from_x, x[first : first + rows], own)
        multiply(grad_x[first:], own[:rows], transposed[0], False)
        if first < len(state):
            add_outer(grad_from_state, state[first : first + rows], old)
            multiply(grad_state[first:], old[: min(rows, len(state) - first)], transposed[1], True)
