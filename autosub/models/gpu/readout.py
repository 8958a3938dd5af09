"""The readout's MLP in one pass over the nodes, after the product of the states with their weights."""

from typing import Any

import torch
import triton.language as tl
from torch import Tensor

from autosub.models.gpu.tiles import MOST_COPIES, add_to, cells, copies_for, kernel, launch, merged, own_copy, tile
from autosub.models.operands import Bags


class Readout(torch.autograd.Function):
    """The scores that `Mlp` defines. `of_state` is state @ from_state, and may lack the rows of unreached nodes."""

    @staticmethod
    def forward(
        ctx: Any,
        of_state: Tensor,
        from_features: Tensor,
        by_query: Tensor,
        direction: Tensor,
        evidence: Tensor | None,
        from_evidence: Tensor | None,
        query: Tensor,
        features: Bags,
    ) -> Tensor:
        nodes, width = len(query), len(direction)
        ctx.held, ctx.pieces = len(of_state), 0 if evidence is None else evidence.shape[1]
        scores, hidden = direction.new_empty(nodes), direction.new_empty(nodes, width)
        operands = (from_features, by_query, direction, evidence, from_evidence, query, *features)
        launch(_forward, nodes, width, scores, hidden, of_state, *operands, ctx.held, ctx.pieces)
        ctx.save_for_backward(hidden, *operands)
        return scores

    @staticmethod
    def backward(ctx: Any, *grad: Tensor) -> tuple[Tensor | None, ...]:
        hidden, from_features, by_query, direction, evidence, from_evidence, *indices = ctx.saved_tensors
        nodes, width = hidden.shape
        # Every node adds to its query and to the first few features. The copies must not outgrow the nodes' own values.
        copies = max(1, min(copies_for(by_query, nodes), nodes // max(1, len(from_features))))
        tables = [
            None if table is None else table.new_zeros(copies, *table.shape)
            for table in (from_features, by_query, from_evidence)
        ]
        grad_of_state, grad_direction = hidden.new_empty(ctx.held, width), hidden.new_zeros(MOST_COPIES, width)
        grad_evidence = None if evidence is None else evidence.new_empty(evidence.shape)
        grads = (grad_of_state, grad_direction, grad_evidence, *tables)
        operands = (hidden, direction, evidence, from_evidence, *indices)
        counts = (copies, len(from_features), len(by_query), ctx.held, ctx.pieces)
        launch(_backward, nodes, width, *grads, *grad, *operands, *counts)
        of_features, of_query, of_evidence = (None if table is None else merged(table) for table in tables)
        return grad_of_state, of_features, of_query, merged(grad_direction), grad_evidence, of_evidence, None, None


@kernel
def _forward(
    scores: tl.tensor,
    hidden: tl.tensor,
    of_state: tl.tensor,
    from_features: tl.tensor,
    by_query: tl.tensor,
    direction: tl.tensor,
    evidence: tl.tensor,
    from_evidence: tl.tensor,
    query: tl.tensor,
    ptr: tl.tensor,
    column: tl.tensor,
    value: tl.tensor,
    held: tl.tensor,
    PIECES: tl.constexpr,
    count: tl.tensor,
    DIM: tl.constexpr,
    ITEMS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    node, lane, exists, mask = tile(count, DIM, ITEMS, LANES)
    at, owner = cells(node, lane, DIM), tl.load(query + node, exists, 0)
    x = tl.load(of_state + at, mask & (node < held), 0) + tl.load(by_query + cells(owner, lane, DIM), mask, 0)
    for piece in tl.static_range(PIECES):
        weights = tl.load(from_evidence + cells(owner * PIECES + piece, lane, DIM), mask, 0)
        x += weights * tl.load(evidence + cells(node, piece, PIECES), exists, 0)
    entry, stop = tl.load(ptr + node, exists, 0), tl.load(ptr + node + 1, exists, 0)
    left = tl.max(stop - entry)
    while left > 0:
        has_entry = entry < stop
        feature = cells(tl.load(column + entry, has_entry, 0), lane, DIM)
        x += tl.load(from_features + feature, mask & has_entry, 0) * tl.load(value + entry, has_entry, 0)
        entry, left = entry + 1, left - 1
    x = tl.where(x < 0, 0.0, x)  # `tl.maximum` would turn NaN into zero
    tl.store(hidden + at, x, mask)
    tl.store(scores + node, tl.sum(x * tl.load(direction + lane, lane < DIM, 0), 1)[:, None], exists)


@kernel
def _backward(
    grad_of_state: tl.tensor,
    grad_direction: tl.tensor,
    grad_evidence: tl.tensor,
    grad_from_features: tl.tensor,
    grad_by_query: tl.tensor,
    grad_from_evidence: tl.tensor,
    grad: tl.tensor,
    hidden: tl.tensor,
    direction: tl.tensor,
    evidence: tl.tensor,
    from_evidence: tl.tensor,
    query: tl.tensor,
    ptr: tl.tensor,
    column: tl.tensor,
    value: tl.tensor,
    copies: tl.tensor,
    slots: tl.tensor,
    queries: tl.tensor,
    held: tl.tensor,
    PIECES: tl.constexpr,
    count: tl.tensor,
    DIM: tl.constexpr,
    ITEMS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """`slots` counts the features."""
    node, lane, exists, mask = tile(count, DIM, ITEMS, LANES)
    at, owner, copy = cells(node, lane, DIM), tl.load(query + node, exists, 0), node % copies
    x, g = tl.load(hidden + at, mask, 0), tl.load(grad + node, exists, 0)
    add_to(grad_direction + own_copy() * DIM + lane, tl.sum(x * g, 0)[None, :], lane < DIM)
    g = tl.where(x == 0, 0.0, g * tl.load(direction + lane, lane < DIM, 0))
    tl.store(grad_of_state + at, g, mask & (node < held))
    add_to(grad_by_query + cells(copy * queries + owner, lane, DIM), g, mask)
    for piece in tl.static_range(PIECES):
        figure = cells(node, piece, PIECES)
        weights = tl.load(from_evidence + cells(owner * PIECES + piece, lane, DIM), mask, 0)
        tl.store(grad_evidence + figure, tl.sum(g * weights, 1)[:, None], exists)
        row = (copy * queries + owner) * PIECES + piece
        add_to(grad_from_evidence + cells(row, lane, DIM), g * tl.load(evidence + figure, exists, 0), mask)
    entry, stop = tl.load(ptr + node, exists, 0), tl.load(ptr + node + 1, exists, 0)
    left = tl.max(stop - entry)
    while left > 0:
        has_entry = entry < stop
        feature = cells(copy * slots + tl.load(column + entry, has_entry, 0), lane, DIM)
        add_to(grad_from_features + feature, g * tl.load(value + entry, has_entry, 0), mask & has_entry)
        entry, left = entry + 1, left - 1
