"""A GRU cell, a block of rows at a time. Backward computes the gates again instead of keeping them.

The operands are (x, state, from_x, from_state, bias_x, bias_state). `carry` is 1 with a shortcut, and else 0.
"""

from typing import Any

import numpy as np

from autosub.jit import kernel, leaf
from autosub.models.cpu.matmul import BLOCK, add_outer, add_rows, affine, live_end, multiply
from autosub.models.cpu.simd import LANES, fma, if_equal, load, sigmoid, splat, store, tanh, total


@kernel
def _gates(own: np.ndarray, old: np.ndarray, operands: tuple, first: int, rows: int) -> None:
    """`own` gets a block's reset, update and candidate values; `old` the state's linear parts of them."""
    x, state, from_x, from_state, bias_x, bias_state = operands
    dim = x.shape[1]
    affine(own, rows, x[first : first + rows], from_x, bias_x)
    affine(old, rows, state[first : live_end(state, first, rows)], from_state, bias_state)
    for row in range(0, rows * 3 * dim, 3 * dim):
        for at in range(row, row + 2 * dim, LANES):
            store(own, at, sigmoid(load(own, at) + load(old, at)))
    for row in range(0, rows * 3 * dim, 3 * dim):
        for at in range(row + 2 * dim, row + 3 * dim, LANES):
            store(own, at, tanh(fma(load(own, at - 2 * dim), load(old, at), load(own, at))))


@leaf
def _or_zero(array: np.ndarray, at: int) -> Any:
    return load(array, at) if at < array.size else splat(0)


@leaf
def _repeats(array: np.ndarray, first: int, rows: int) -> bool:
    """Whether a block equals the one before it, as most of a first layer's do."""
    dim = array.shape[1]
    for at in range(first * dim, (first + rows) * dim, LANES):
        if total(if_equal(_or_zero(array, at), _or_zero(array, at - BLOCK * dim), 0, 1)):
            return False
    return True


@kernel
def forward(out: np.ndarray, operands: tuple, carry: float, own: np.ndarray, old: np.ndarray) -> None:
    state, dim = operands[1], out.shape[1]
    for first in range(0, len(out), BLOCK):
        rows = min(BLOCK, len(out) - first)
        if not (first and _repeats(operands[0], first, rows) and _repeats(state, first, rows)):
            _gates(own, old, operands, first, rows)
        for row in range(rows):
            for lane in range(0, dim, LANES):
                at, gate = (first + row) * dim + lane, row * 3 * dim + lane
                h, update, candidate = _or_zero(state, at), load(own, gate + dim), load(own, gate + 2 * dim)
                store(out, at, fma(h, carry, fma(update, h - candidate, candidate)))


@kernel
def backward(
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
                d_update = mixed * update * (_or_zero(state, at) - candidate)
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
            add_outer(grad_from_state, state[first : live_end(state, first, rows)], old)
            multiply(grad_state[first:], old[: min(rows, len(state) - first)], transposed[1], True)
