"""Orders a batch by distance from the heads, so that what a layer has reached is a prefix."""

from typing import NamedTuple

import numpy as np

from autosub.jit import kernel
from autosub.sampling.spans import span
from autosub.sampling.subgraph.edges import Edges
from autosub.sampling.subgraph.lookup import group


class DepthOrder(NamedTuple):
    """Nodes in breadth-first order, the unreached last; and the edges that can carry a signal, by source."""

    old_node: np.ndarray
    edges: tuple[np.ndarray, ...]
    """The columns of an `Edges`, which a kernel cannot safely return inside another tuple."""
    weight: np.ndarray
    nodes_within: np.ndarray
    """`[layers + 1]`: how many nodes lie within each number of hops."""
    edges_within: np.ndarray
    """`[layers]`: how many edges leave those nodes."""


@kernel
def order_by_depth(heads: np.ndarray, size: int, edges: Edges, weight: np.ndarray, layers: int) -> DepthOrder:
    """Search from all `heads` at once, among `size` nodes, for `layers` hops."""
    ptr, order = group(edges.source, size)
    old_node, new_node = np.empty(size + 1, np.int32), np.full(size, -1, np.int32)
    source, target, relation = np.empty_like(order), np.empty_like(order), np.empty_like(order)
    new_weight = np.empty_like(weight)
    nodes_within, edges_within = np.empty(layers + 1, np.int64), np.empty(layers, np.int64)
    for node in range(len(heads)):
        old_node[node], new_node[heads[node]] = heads[node], node
    done, found, spoken = np.uint64(0), np.uint64(len(heads)), np.uint64(0)
    for layer in range(layers):
        nodes_within[layer] = reached = found
        for node in range(done, reached):
            old = np.uint32(old_node[node])
            for position in span(ptr[old], ptr[old + np.uint32(1)]):
                edge = np.uint32(order[position])
                other = np.uint32(edges.target[edge])
                is_new = new_node[other] < 0
                old_node[found] = other
                new_node[other] = target[spoken] = np.int32(found) if is_new else new_node[other]
                source[spoken], relation[spoken], new_weight[spoken] = (node, edges.relation[edge], weight[edge])
                found += np.uint64(is_new)
                spoken += np.uint64(1)
        done, edges_within[layer] = reached, spoken
    nodes_within[layers] = found
    for node in range(size):
        old_node[found] = node
        found += np.uint64(new_node[node] < 0)
    kept = Edges(source[:spoken], target[:spoken], relation[:spoken])
    return DepthOrder(
        old_node[:size], (kept.source, kept.target, kept.relation), new_weight[:spoken], nodes_within, edges_within
    )
