"""Picks one query's nodes and edges out of a batch, and numbers them from zero."""

from typing import NamedTuple

import numpy as np

from autosub.jit import leaf
from autosub.sampling.subgraph.batch import Batch


class Levels(NamedTuple):
    """A batch's nodes and edges. A *level* holds those at one distance from their heads, query after query."""

    query: np.ndarray
    source: np.ndarray
    target: np.ndarray
    relation: np.ndarray
    node_end: np.ndarray
    """`[layers + 2]`: where each level of nodes ends. The last holds those that no layer reaches."""
    edge_end: np.ndarray
    """`[layers]`."""
    next_node: np.ndarray
    next_edge: np.ndarray
    """By level, the first that belongs to a query still to come."""
    number: np.ndarray
    """By node, its number within its query, once that has come."""
    slot: np.ndarray
    """By relation; -1 between queries."""


class Subgraph(NamedTuple):
    """Room for one query, whose head is node 0. A *slot* numbers a relation that occurs among its edges."""

    node: np.ndarray
    edge: np.ndarray
    """The place of each in the batch."""
    source: np.ndarray
    target: np.ndarray
    slot: np.ndarray
    """By edge."""
    relation: np.ndarray
    """By slot."""
    rows: np.ndarray
    """`[layers + 2]`: the nodes that hold a state before each layer, and after the last; then all nodes."""
    edges: np.ndarray
    slots: np.ndarray
    """`[layers]`: the first so many speak in each layer."""


def levels_of(batch: Batch, layers: int, relations: int) -> Levels:
    nodes, edges = len(batch.entity), len(batch.weight)
    node_bounds = np.array([0, *(batch.nodes_within or [nodes] * (layers + 1)), nodes])
    edge_bounds = np.array([0, *(batch.edges_within or [edges] * layers)])
    return Levels(
        batch.query,
        *batch.edges,
        node_end=node_bounds[1:],
        edge_end=edge_bounds[1:],
        next_node=node_bounds[:-1].copy(),
        next_edge=edge_bounds[:-1].copy(),
        number=np.empty(nodes, np.int32),
        slot=np.full(relations, -1, np.int32),
    )


def new_subgraph(nodes: int, edges: int, layers: int) -> Subgraph:
    sizes = [nodes, *[edges] * 5, layers + 2, layers, layers]
    return Subgraph(*(np.empty(size, np.int32) for size in sizes))


@leaf
def take_nodes(own: Subgraph, batch: Levels, query: int) -> None:
    """The queries must be taken in their order."""
    count = 0
    for level in range(len(batch.node_end)):
        node = batch.next_node[level]
        while node < batch.node_end[level] and batch.query[node] == query:
            own.node[count], batch.number[node] = node, count
            node, count = node + 1, count + 1
        batch.next_node[level], own.rows[level] = node, count


@leaf
def take_edges(own: Subgraph, batch: Levels, query: int) -> None:
    """Call `take_nodes` first."""
    count, slots, one = np.uint64(0), np.int32(0), np.uint64(1)
    for level in range(len(batch.edge_end)):
        edge, end = np.uint64(batch.next_edge[level]), np.uint64(batch.edge_end[level])
        while edge < end and batch.query[np.uint32(batch.source[edge])] == query:
            relation = np.uint32(batch.relation[edge])
            if batch.slot[relation] < 0:
                batch.slot[relation], own.relation[slots] = slots, relation
                slots += np.int32(1)
            own.edge[count], own.slot[count] = edge, batch.slot[relation]
            own.source[count] = batch.number[np.uint32(batch.source[edge])]
            own.target[count] = batch.number[np.uint32(batch.target[edge])]
            edge, count = edge + one, count + one
        batch.next_edge[level], own.edges[level], own.slots[level] = edge, count, slots
    for slot in range(slots):
        batch.slot[own.relation[slot]] = -1
