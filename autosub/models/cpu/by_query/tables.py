"""`NbfnetMessage` for one query: a vector for each layer and each relation that speaks in it."""

from typing import NamedTuple

import numpy as np

from autosub.jit import leaf
from autosub.models.cpu.by_query.projection import add_vectors, copy_vectors, project, project_back
from autosub.models.cpu.by_query.subgraph import Subgraph


class MessageWeights(NamedTuple):
    """As in `NbfnetMessage`."""

    mixture: np.ndarray
    weight: np.ndarray
    bias: np.ndarray


@leaf
def mix_query(mixed: np.ndarray, weights: MessageWeights, layer: int, query: np.ndarray) -> None:
    """The `[rank]` shares in which a layer mixes its tables for this `query` vector."""
    has_mixture = len(weights.mixture) > 0
    for j in range(len(mixed)):
        mixed[j] = 0 if has_mixture else query[j]
    if has_mixture:
        project(mixed, query, weights.mixture[layer], 0)
        for j in range(len(mixed)):
            mixed[j] /= np.sqrt(np.float32(len(query)))


@leaf
def mix_query_back(
    grad_query: np.ndarray,
    grads: MessageWeights,
    grad_mixed: np.ndarray,
    weights: MessageWeights,
    layer: int,
    query: np.ndarray,
) -> None:
    """It overwrites `grad_mixed`."""
    if not len(weights.mixture):
        add_vectors(grad_query, 0, grad_mixed, 0, len(query))
        return
    for j in range(len(grad_mixed)):
        grad_mixed[j] /= np.sqrt(np.float32(len(query)))
    project_back(grad_query, grads.mixture[layer], grad_mixed, query, weights.mixture[layer], 0)


@leaf
def fill_table(table: np.ndarray, weights: MessageWeights, layer: int, mixed: np.ndarray, own: Subgraph) -> None:
    """`table` is `[slots, dim]`."""
    dim, weight, bias = table.shape[1], weights.weight[layer], weights.bias[layer]
    for slot in range(own.slots[layer]):
        first = own.relation[slot] * dim
        copy_vectors(table, slot * dim, bias, first, dim)
        project(table[slot], mixed, weight, first)


@leaf
def fill_table_back(
    grad_mixed: np.ndarray,
    grads: MessageWeights,
    grad_table: np.ndarray,
    weights: MessageWeights,
    layer: int,
    mixed: np.ndarray,
    own: Subgraph,
) -> None:
    dim, weight, grad_weight = grad_table.shape[1], weights.weight[layer], grads.weight[layer]
    for j in range(len(grad_mixed)):
        grad_mixed[j] = 0
    for slot in range(own.slots[layer]):
        first = own.relation[slot] * dim
        add_vectors(grads.bias[layer], first, grad_table, slot * dim, dim)
        project_back(grad_mixed, grad_weight, grad_table[slot], mixed, weight, first)
