"""The linear map, layer norm, activation, dropout and shortcut of one layer, a block of rows at a time.

The operands are (state, incoming, from_state, from_incoming, bias, norm, keep).
"""

import numpy as np

from autosub.jit import kernel, leaf
from autosub.models.cpu.matmul import BLOCK, add_outer, add_rows, affine, live_end, multiply
from autosub.models.cpu.simd import LANES, Vector, add_to, fma, if_less, load, relu, splat, store, tanh, total
from autosub.models.operands import NORM_EPSILON

ACTIVATIONS = ("identity", "relu", "tanh")


@leaf
def _linear(z: np.ndarray, spread: np.ndarray, operands: tuple, first: int, rows: int) -> None:
    """A block's linear map into `z`. With a norm, each row is centred and `spread` gets 1/deviation."""
    state, incoming, from_state, from_incoming, bias, norm, _ = operands
    dim = len(bias)
    affine(z, rows, incoming[first : live_end(incoming, first, rows)], from_incoming, bias)
    multiply(z, state[first : live_end(state, first, rows)], from_state, True)
    if not len(norm):
        return
    share = np.float32(1 / dim)
    for row in range(rows):
        running = splat(0)
        for at in range(row * dim, row * dim + dim, LANES):
            running = running + load(z, at)
        mean, running = total(running) * share, splat(0)
        for at in range(row * dim, row * dim + dim, LANES):
            centred = load(z, at) - mean
            store(z, at, centred)
            running = fma(centred, centred, running)
        spread[row] = total(running)
    for row in range(rows):
        spread[row] = np.float32(1) / np.sqrt(spread[row] * share + np.float32(NORM_EPSILON))


@leaf
def _activate(x: Vector, activation: int) -> Vector:
    return relu(x) if activation == 1 else tanh(x) if activation == 2 else x


@leaf
def _slope(g: Vector, y: Vector, activation: int) -> Vector:
    """The gradient before the activation, given the one after it and its value `y`."""
    return if_less(0, y, g, 0) if activation == 1 else g - g * y * y if activation == 2 else g


@kernel
def forward(out: np.ndarray, operands: tuple, activation: int, shortcut: bool, kept: tuple) -> None:
    """`kept` gets the linear map and its spread, for `backward`. With only BLOCK rows, it is scratch."""
    state, norm, keep, dim = operands[0], operands[5], operands[6], out.shape[1]
    for first in range(0, len(out), BLOCK):
        rows, place = min(BLOCK, len(out) - first), first if len(kept[0]) >= len(out) else 0
        z, spread = kept[0][place:], kept[1][place:]
        _linear(z, spread, operands, first, rows)
        for lane in range(0, dim, LANES):
            gain, offset = (load(norm, lane), load(norm, dim + lane)) if len(norm) else (splat(1), splat(0))
            for row in range(rows):
                at, x = (first + row) * dim + lane, load(z, row * dim + lane)
                y = _activate(fma(x * spread[row], gain, offset) if len(norm) else x, activation)
                if len(keep):
                    y = y * load(keep, at)
                store(out, at, y + load(state, at) if shortcut and first + row < len(state) else y)


@leaf
def _through_norm(dz: np.ndarray, z: np.ndarray, spread: np.ndarray, rows: int) -> None:
    """Turn the gradient of the standardised rows `z` into that of the linear map."""
    dim = z.shape[1]
    share = np.float32(1 / dim)
    for row in range(rows):
        plain = weighted = splat(0)
        for at in range(row * dim, row * dim + dim, LANES):
            plain, weighted = plain + load(dz, at), fma(load(dz, at), load(z, at), weighted)
        mean, along = total(plain) * share, total(weighted) * share
        for at in range(row * dim, row * dim + dim, LANES):
            store(dz, at, (load(dz, at) - fma(load(z, at), along, mean)) * spread[row])


@kernel
def backward(
    grads: tuple,
    grad: np.ndarray,
    operands: tuple,
    transposed: tuple,
    activation: int,
    shortcut: bool,
    kept: tuple,
    scratch: tuple,
) -> None:
    grad_state, grad_incoming, grad_from_state, grad_from_incoming, grad_bias, grad_norm = grads
    state, incoming, norm, keep = operands[0], operands[1], operands[5], operands[6]
    (z, dz), dim = scratch, grad.shape[1]
    for first in range(0, len(grad), BLOCK):
        rows, spread = min(BLOCK, len(grad) - first), kept[1][first:]
        for lane in range(0, dim, LANES):
            gain, offset = (load(norm, lane), load(norm, dim + lane)) if len(norm) else (splat(1), splat(0))
            grad_gain = grad_offset = splat(0)
            for row in range(rows):
                at = (first + row) * dim + lane
                x, g = load(kept[0], at) * spread[row] if len(norm) else load(kept[0], at), load(grad, at)
                if shortcut and first + row < len(state):
                    store(grad_state, at, g)
                if len(keep):
                    g = g * load(keep, at)
                g = _slope(g, _activate(fma(x, gain, offset), activation), activation)
                grad_gain, grad_offset = fma(g, x, grad_gain), grad_offset + g
                store(z, row * dim + lane, x)
                store(dz, row * dim + lane, g * gain)
            if len(norm):
                add_to(grad_norm, lane, grad_gain)
                add_to(grad_norm, dim + lane, grad_offset)
        if len(norm):
            _through_norm(dz, z, spread, rows)
        add_rows(grad_bias, dz, rows)
        add_outer(grad_from_incoming, incoming[first : live_end(incoming, first, rows)], dz)
        multiply(grad_incoming[first:], dz[:rows], transposed[1], False)
        if first < len(state):
            add_outer(grad_from_state, state[first : live_end(state, first, rows)], dz)
            multiply(grad_state[first:], dz[: min(rows, len(state) - first)], transposed[0], shortcut)
