"""Picks one query's nodes and edges out of a batch, and numbers them from zero."""

from typing import NamedTuple

import numpy as np

from autosub.jit import leaf
from autosub.sampling.spans import span
from autosub.sampling.subgraph.batch import Batch
from autosub.sampling.subgraph.gaps import first_from


class Levels(NamedTuple):
    """A batch's nodes and edges. A *level* holds those at one distance from their heads, query after query."""

    query: np.ndarray
    source: np.ndarray
    target: np.ndarray
    relation: np.ndarray
    node_ptr: np.ndarray
    """`[layers + 3]`: the bounds of the levels of nodes. The last level holds those that no layer reaches."""
    edge_ptr: np.ndarray
    """`[layers + 1]`. An edge is in the level of its source."""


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
    number: np.ndarray
    """By node of the batch: its number, if it is this query's."""
    slot_of: np.ndarray
    """By relation; -1 outside `take_edges`."""


def levels_of(batch: Batch, layers: int) -> Levels:
    nodes, edges = len(batch.entity), len(batch.weight)
    node_ptr = np.array([0, *(batch.nodes_within or [nodes] * (layers + 1)), nodes])
    return Levels(batch.query, *batch.edges, node_ptr, np.array([0, *(batch.edges_within or [edges] * layers)]))


def new_subgraph(nodes: int, batch_nodes: int, edges: int, layers: int, relations: int) -> Subgraph:
    sizes = [nodes, *[edges] * 4, relations, layers + 2, layers, layers, batch_nodes]
    return Subgraph._make([*(np.empty(size, np.int32) for size in sizes), np.full(relations, -1, np.int32)])


@leaf
def take_nodes(own: Subgraph, batch: Levels, query: int) -> None:
    count = 0
    for level in range(len(own.rows)):
        end = batch.node_ptr[level + 1]
        first = first_from(batch.query, batch.node_ptr[level], end, query)
        for node in range(first, first_from(batch.query, first, end, query + 1)):
            own.node[count], own.number[node] = node, count
            count += 1
        own.rows[level] = count


@leaf
def _first_edge(batch: Levels, start: int, stop: int, query: int) -> int:
    """The first of some edges of one level that belongs to `query` or a later one."""
    while start < stop:
        middle = (start + stop) >> 1
        if batch.query[batch.source[middle]] < query:
            start = middle + 1
        else:
            stop = middle
    return start


@leaf
def take_edges(own: Subgraph, batch: Levels, query: int) -> None:
    """Call `take_nodes` first."""
    count, slots = np.uint64(0), 0
    for level in range(len(own.edges)):
        end = batch.edge_ptr[level + 1]
        first = _first_edge(batch, batch.edge_ptr[level], end, query)
        for edge in span(first, _first_edge(batch, first, end, query + 1)):
            relation = np.uint32(batch.relation[edge])
            if own.slot_of[relation] < 0:
                own.slot_of[relation], own.relation[slots] = slots, relation
                slots += 1
            own.edge[count], own.slot[count] = edge, own.slot_of[relation]
            own.source[count] = own.number[np.uint32(batch.source[edge])]
            own.target[count] = own.number[np.uint32(batch.target[edge])]
            count += np.uint64(1)
        own.edges[level], own.slots[level] = count, slots
    for slot in range(slots):
        own.slot_of[own.relation[slot]] = -1
