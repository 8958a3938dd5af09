"""`Readout` for one query.

All that every node has, its state, scalar features and rule figures, forms one row of a *dense* matrix, which a
single product takes into the hidden layer. Only the counts by relation stay sparse.
"""

from typing import NamedTuple

import numpy as np

from autosub.jit import leaf
from autosub.models.cpu import readout
from autosub.models.cpu.by_query.projection import add_vectors, clear_vectors, copy_vectors, project, project_back
from autosub.models.cpu.by_query.subgraph import Subgraph
from autosub.models.cpu.matmul import BLOCK
from autosub.models.cpu.simd import LANES
from autosub.models.cpu.tensors import empty
from autosub.models.evidence import PIECES
from autosub.sampling.spans import span
from autosub.sampling.subgraph.features import SCALARS, Features

FIGURE_COLUMNS = -(-PIECES // LANES) * LANES
"""The columns that follow the state, rounded up to whole vectors."""


class ReadoutWeights(NamedTuple):
    """As in `Readout`. The last two are `weight` and `weight_by_query` of its `Evidence`."""

    from_state: np.ndarray
    from_features: np.ndarray
    from_query: np.ndarray
    bias: np.ndarray
    direction: np.ndarray
    evidence: np.ndarray
    evidence_by_query: np.ndarray


class Operands(NamedTuple):
    """Room for the operands of one query's MLP; or for their gradients."""

    dense: np.ndarray
    """`[nodes, dim + FIGURE_COLUMNS]`."""
    from_dense: np.ndarray
    by_query: np.ndarray
    """`[1, hidden]`."""
    evidence: np.ndarray
    """`[PIECES · hidden]`: the query's weights for the figures."""
    hidden: np.ndarray
    scores: np.ndarray


class Counts(NamedTuple):
    """Room for the sparse features of one query, as the shared kernels take them."""

    query: np.ndarray
    ptr: np.ndarray
    column: np.ndarray
    value: np.ndarray


def new_operands(nodes: int, dim: int, hidden: int, keeps_hidden: bool = False) -> Operands:
    width = dim + FIGURE_COLUMNS
    return Operands(
        dense=empty(nodes, width),
        from_dense=empty(width, hidden),
        by_query=empty(1, hidden),
        evidence=empty(PIECES * hidden),
        hidden=empty(nodes if keeps_hidden else BLOCK, hidden),
        scores=empty(nodes),
    )


def new_counts(nodes: int, entries: int) -> Counts:
    return Counts(np.zeros(nodes, np.int32), np.zeros(nodes + 1, np.int32), np.empty(entries, np.int32), empty(entries))


@leaf
def gather_nodes(dense: np.ndarray, counts: Counts, state: np.ndarray, features: Features, own: Subgraph) -> None:
    """Fill the rows of `dense`, with zeros for the rule figures; and `counts`."""
    dim, width, size = state.shape[1], dense.shape[1], np.uint64(0)
    clear_vectors(dense, 0, dense.size)
    for row in range(len(state)):
        copy_vectors(dense, row * width, state, row * dim, dim)
    for row in range(len(dense)):
        node = own.node[row]
        for entry in span(features.ptr[node], features.ptr[node + 1]):
            column, value = np.uint32(features.column[entry]), features.value[entry]
            if column < SCALARS:
                dense[row, dim + column] = value
            else:
                counts.column[size], counts.value[size] = column, value
                size += np.uint64(1)
        counts.ptr[row + 1] = size


@leaf
def gather_weights(mlp: Operands, weights: ReadoutWeights, query: np.ndarray, scaled_query: np.ndarray) -> None:
    hidden, after_state = len(weights.bias), weights.from_state.size
    copy_vectors(mlp.by_query, 0, weights.bias, 0, hidden)
    project(mlp.by_query[0], query, weights.from_query, 0)
    copy_vectors(mlp.from_dense, 0, weights.from_state, 0, after_state)
    clear_vectors(mlp.from_dense, after_state, FIGURE_COLUMNS * hidden)
    copy_vectors(mlp.from_dense, after_state, weights.from_features, 0, SCALARS * hidden)
    if len(weights.evidence):
        copy_vectors(mlp.evidence, 0, weights.evidence, 0, PIECES * hidden)
        project(mlp.evidence, scaled_query, weights.evidence_by_query, 0)
        add_vectors(mlp.from_dense, after_state, mlp.evidence, 0, PIECES * hidden)


@leaf
def gather_weights_back(
    grad_query: np.ndarray,
    grad_scaled_query: np.ndarray,
    grads: ReadoutWeights,
    grad_mlp: Operands,
    weights: ReadoutWeights,
    query: np.ndarray,
    scaled_query: np.ndarray,
) -> None:
    hidden, after_state = len(weights.bias), weights.from_state.size
    add_vectors(grads.bias, 0, grad_mlp.by_query, 0, hidden)
    project_back(grad_query, grads.from_query, grad_mlp.by_query[0], query, weights.from_query, 0)
    add_vectors(grads.from_state, 0, grad_mlp.from_dense, 0, after_state)
    add_vectors(grads.from_features, 0, grad_mlp.from_dense, after_state, SCALARS * hidden)
    if len(weights.evidence):
        grad = grad_mlp.evidence
        copy_vectors(grad, 0, grad_mlp.from_dense, after_state, PIECES * hidden)
        add_vectors(grads.evidence, 0, grad, 0, PIECES * hidden)
        project_back(grad_scaled_query, grads.evidence_by_query, grad, scaled_query, weights.evidence_by_query, 0)


@leaf
def forward(mlp: Operands, weights: ReadoutWeights, counts: Counts, nodes: int) -> None:
    """Fill `mlp.scores`."""
    absent = mlp.hidden[:0]
    operands = mlp.dense[:nodes], mlp.from_dense, weights.from_features, mlp.by_query, weights.direction, absent, absent
    readout.forward(mlp.scores[:nodes], counts[:], operands, mlp.hidden)


@leaf
def backward(
    grad_mlp: Operands,
    grads: ReadoutWeights,
    mlp: Operands,
    weights: ReadoutWeights,
    to_dense: np.ndarray,
    counts: Counts,
    nodes: int,
) -> None:
    """From `grad_mlp.scores`, the rest of `grad_mlp`. `to_dense` is room for the transpose of `mlp.from_dense`."""
    for row in range(to_dense.shape[0]):
        for column in range(to_dense.shape[1]):
            to_dense[row, column] = mlp.from_dense[column, row]
    clear_vectors(grad_mlp.from_dense, 0, grad_mlp.from_dense.size)
    clear_vectors(grad_mlp.by_query, 0, grad_mlp.by_query.size)
    absent = mlp.hidden[:0]
    operands = mlp.dense[:nodes], mlp.from_dense, weights.from_features, mlp.by_query, weights.direction, absent, absent
    outputs = (
        grad_mlp.dense,
        grad_mlp.from_dense,
        grads.from_features,
        grad_mlp.by_query,
        grads.direction,
        absent,
        absent,
    )
    readout.backward(outputs, grad_mlp.scores[:nodes], counts[:], operands, to_dense, mlp.hidden, grad_mlp.hidden)
