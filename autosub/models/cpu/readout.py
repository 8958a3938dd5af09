"""The readout MLP over state, sparse features and query, with no [nodes, hidden] tensor."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from autosub.jit import kernel
from autosub.models.cpu.matmul import BLOCK, add_outer, multiply
from autosub.models.cpu.simd import LANES, add_to, fma, if_less, item, load, relu, splat, store, total
from autosub.models.cpu.tensors import empty, transposed, view, views, zeros


class Readout(torch.autograd.Function):
    """Takes (query, ptr, column, value), then the state and the fields of an `Mlp`."""

    @staticmethod
    def forward(ctx: Any, nodes: tuple[Tensor, ...], *operands: Any) -> Tensor:
        ctx.nodes, ctx.hidden = views(*nodes), empty(BLOCK, len(operands[4]))
        ctx.operands = views(*operands[:-1], None if operands[-1] is None else operands[-1].flatten(1))
        _forward(scores := empty(len(nodes[0])), ctx.nodes, ctx.operands, ctx.hidden)
        return torch.from_numpy(scores)

    @staticmethod
    def backward(ctx: Any, *grad: Tensor) -> tuple[Tensor | None, ...]:
        state, *weights = ctx.operands
        grads = (empty(*state.shape), *(zeros(*weight.shape) for weight in weights))
        _backward(grads, view(grad[0]), ctx.nodes, ctx.operands, transposed(weights[0]), ctx.hidden)
        *tensors, evidence, from_evidence = map(torch.from_numpy, grads)
        if not evidence.numel():
            return None, *tensors, None, None
        return None, *tensors, evidence, from_evidence.unflatten(1, (evidence.shape[1], -1))


@kernel
def _hidden(hidden: np.ndarray, nodes: tuple, operands: tuple, first: int, rows: int) -> None:
    """A block's hidden layer, before the ReLU."""
    query, ptr, column, value = nodes
    state, from_state, from_features, by_query, direction, evidence, from_evidence = operands
    width, pieces = len(direction), evidence.shape[1]
    for row in range(rows):
        node = first + row
        for left in range(0, width, 2 * LANES):
            right = min(left + LANES, width - LANES)
            p, q = (load(by_query, item(query, node) * width + left), load(by_query, item(query, node) * width + right))
            for entry in range(item(ptr, node), item(ptr, node + 1)):
                at, amount = item(column, entry) * width, item(value, entry)
                p, q = (fma(amount, load(from_features, at + left), p), fma(amount, load(from_features, at + right), q))
            for piece in range(pieces):
                at, amount = (item(query, node) * pieces + piece) * width, item(evidence, node * pieces + piece)
                p, q = (fma(amount, load(from_evidence, at + left), p), fma(amount, load(from_evidence, at + right), q))
            store(hidden, row * width + left, p)
            store(hidden, row * width + right, q)
    multiply(hidden, state[first : first + rows], from_state, True)


@kernel
def _forward(scores: np.ndarray, nodes: tuple, operands: tuple, hidden: np.ndarray) -> None:
    direction = operands[4]
    width = len(direction)
    for first in range(0, len(scores), BLOCK):
        rows = min(BLOCK, len(scores) - first)
        _hidden(hidden, nodes, operands, first, rows)
        for row in range(rows):
            score = splat(0)
            for lane in range(0, width, LANES):
                score = fma(relu(load(hidden, row * width + lane)), load(direction, lane), score)
            scores[first + row] = total(score)


@kernel
def _backward(
    grads: tuple, grad: np.ndarray, nodes: tuple, operands: tuple, to_state: np.ndarray, hidden: np.ndarray
) -> None:
    (
        grad_state,
        grad_from_state,
        grad_from_features,
        grad_by_query,
        grad_direction,
        grad_evidence,
        grad_from_evidence,
    ) = grads
    query, ptr, column, value = nodes
    state, direction, evidence, from_evidence = operands[0], operands[4], operands[5], operands[6]
    width, pieces = len(direction), evidence.shape[1]
    for first in range(0, len(grad), BLOCK):
        rows = min(BLOCK, len(grad) - first)
        _hidden(hidden, nodes, operands, first, rows)
        for lane in range(0, width, LANES):
            along = splat(0)
            for row in range(rows):
                x, upstream = relu(load(hidden, row * width + lane)), item(grad, first + row)
                along, g = fma(x, upstream, along), if_less(0, x, load(direction, lane) * upstream, 0)
                store(hidden, row * width + lane, g)
                add_to(grad_by_query, item(query, first + row) * width + lane, g)
            add_to(grad_direction, lane, along)
        for row in range(rows):
            for entry in range(item(ptr, first + row), item(ptr, first + row + 1)):
                at, amount = item(column, entry) * width, item(value, entry)
                for lane in range(0, width, LANES):
                    g = fma(amount, load(hidden, row * width + lane), load(grad_from_features, at + lane))
                    store(grad_from_features, at + lane, g)
            for piece in range(pieces):
                at, along = (item(query, first + row) * pieces + piece) * width, splat(0)
                amount = item(evidence, (first + row) * pieces + piece)
                for lane in range(0, width, LANES):
                    g = load(hidden, row * width + lane)
                    along = fma(g, load(from_evidence, at + lane), along)
                    store(grad_from_evidence, at + lane, fma(amount, g, load(grad_from_evidence, at + lane)))
                grad_evidence[first + row, piece] = total(along)
        if first < len(state):
            add_outer(grad_from_state, state[first : first + rows], hidden)
            multiply(grad_state[first:], hidden[: min(rows, len(state) - first)], to_state, False)
