"""The readout MLP over state, sparse features and query, a block of rows at a time."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from autosub.jit import kernel, leaf
from autosub.models.cpu.matmul import BLOCK, add_outer, multiply
from autosub.models.cpu.simd import LANES, add_to, fma, if_less, item, load, relu, splat, store, total
from autosub.models.cpu.tensors import empty, transposed, view, views, zeros


class Readout(torch.autograd.Function):
    """Takes (query, ptr, column, value), then the state and the fields of an `Mlp`."""

    @staticmethod
    def forward(ctx: Any, nodes: tuple[Tensor, ...], *operands: Any) -> Tensor:
        rows = len(nodes[0]) if any(ctx.needs_input_grad) else BLOCK
        ctx.nodes, ctx.hidden = views(*nodes), empty(rows, len(operands[4]))
        ctx.operands = views(*operands[:-1], None if operands[-1] is None else operands[-1].flatten(1))
        forward(scores := empty(len(nodes[0])), ctx.nodes, ctx.operands, ctx.hidden)
        return torch.from_numpy(scores)

    @staticmethod
    def backward(ctx: Any, *grad: Tensor) -> tuple[Tensor | None, ...]:
        state, *weights = ctx.operands
        grads = (empty(*state.shape), *(zeros(*weight.shape) for weight in weights))
        scratch = empty(BLOCK, ctx.hidden.shape[1])
        backward(grads, view(grad[0]), ctx.nodes, ctx.operands, transposed(weights[0]), ctx.hidden, scratch)
        *tensors, evidence, from_evidence = map(torch.from_numpy, grads)
        if not evidence.numel():
            return None, *tensors, None, None
        return None, *tensors, evidence, from_evidence.unflatten(1, (evidence.shape[1], -1))


@leaf
def _add_row(out: np.ndarray, to: int, amount: float, rows: np.ndarray, start: int, width: int) -> None:
    """Add `amount` times the `width` elements of `rows` from `start` on."""
    for lane in range(0, width, LANES):
        store(out, to + lane, fma(amount, load(rows, start + lane), load(out, to + lane)))


@leaf
def _hidden(hidden: np.ndarray, nodes: tuple, operands: tuple, first: int, rows: int) -> None:
    """A block's hidden layer, before the ReLU."""
    query, ptr, column, value = nodes
    state, from_state, from_features, by_query, direction, evidence, from_evidence = operands
    width, pieces = len(direction), evidence.shape[1] if len(evidence) else 0
    for row in range(rows):
        node, to = first + row, row * width
        for lane in range(0, width, LANES):
            store(hidden, to + lane, load(by_query, item(query, node) * width + lane))
        for entry in range(item(ptr, node), item(ptr, node + 1)):
            _add_row(hidden, to, item(value, entry), from_features, item(column, entry) * width, width)
        for piece in range(pieces):
            start = (item(query, node) * pieces + piece) * width
            _add_row(hidden, to, item(evidence, node * pieces + piece), from_evidence, start, width)
    multiply(hidden, state[first : first + rows], from_state, True)


@kernel
def forward(scores: np.ndarray, nodes: tuple, operands: tuple, kept: np.ndarray) -> None:
    """`kept` gets the hidden layer, for `backward`. With only BLOCK rows, it is scratch."""
    direction = operands[4]
    width = len(direction)
    for first in range(0, len(scores), BLOCK):
        rows, hidden = min(BLOCK, len(scores) - first), kept[first if len(kept) >= len(scores) else 0 :]
        _hidden(hidden, nodes, operands, first, rows)
        for row in range(rows):
            score = splat(0)
            for lane in range(0, width, LANES):
                score = fma(relu(load(hidden, row * width + lane)), load(direction, lane), score)
            scores[first + row] = total(score)


@kernel
def backward(
    grads: tuple,
    grad: np.ndarray,
    nodes: tuple,
    operands: tuple,
    to_state: np.ndarray,
    hidden: np.ndarray,
    grad_hidden: np.ndarray,
) -> None:
    """`grad_hidden` is scratch, with BLOCK rows."""
    grad_state, grad_from_state, grad_from_features, grad_by_query, grad_direction = grads[:5]
    grad_evidence, grad_from_evidence = grads[5:]
    query, ptr, column, value = nodes
    state, direction, evidence, from_evidence = operands[0], operands[4], operands[5], operands[6]
    width, pieces = len(direction), evidence.shape[1] if len(evidence) else 0
    for first in range(0, len(grad), BLOCK):
        rows = min(BLOCK, len(grad) - first)
        for row in range(rows):
            node, at = first + row, row * width
            upstream, own_query = item(grad, node), item(query, node)
            for lane in range(0, width, LANES):
                x = relu(load(hidden, node * width + lane))
                g = if_less(0, x, load(direction, lane) * upstream, 0)
                store(grad_hidden, at + lane, g)
                add_to(grad_by_query, own_query * width + lane, g)
                add_to(grad_direction, lane, x * upstream)
            for entry in range(item(ptr, node), item(ptr, node + 1)):
                _add_row(grad_from_features, item(column, entry) * width, item(value, entry), grad_hidden, at, width)
            for piece in range(pieces):
                start, along = (own_query * pieces + piece) * width, splat(0)
                _add_row(grad_from_evidence, start, item(evidence, node * pieces + piece), grad_hidden, at, width)
                for lane in range(0, width, LANES):
                    along = fma(load(grad_hidden, at + lane), load(from_evidence, start + lane), along)
                grad_evidence[node, piece] = total(along)
        if first < len(state):
            add_outer(grad_from_state, state[first : first + rows], grad_hidden)
            multiply(grad_state[first:], grad_hidden[: min(rows, len(state) - first)], to_state, False)
