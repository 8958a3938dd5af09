"""Keeps the best edges among each query's entities."""

from typing import NamedTuple

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel, step
from autosub.sampling.hashing import mix
from autosub.sampling.spans import span
from autosub.sampling.subgraph.entities import FLOOR, Nodes
from autosub.sampling.subgraph.queries import Queries, hides_edge, lost_degree
from autosub.sampling.subgraph.selection import cutoff, order_key


class Edges(NamedTuple):
    """Directed edges between a batch's nodes, as int32 `[edges]`."""

    source: np.ndarray
    target: np.ndarray
    relation: np.ndarray


class Pairs(NamedTuple):
    """Linked pairs of nodes. `links` of the graph's links from `start` on are kept, from `one` to `other`."""

    one: np.ndarray
    other: np.ndarray
    start: np.ndarray
    links: np.ndarray


@step
def _scan(graph: Graph, nodes: Nodes, i: int, slot: np.ndarray, pairs: Pairs, size: int) -> int:
    """Append the pairs among query `i`'s entities, and return the new length."""
    entity, ptr, partner, link_ptr = nodes.entity, graph.partner_ptr, graph.partner, graph.link_ptr
    one, other, start, count = pairs
    first, stop, end = np.uint64(nodes.ptr[i]), np.uint64(nodes.ptr[i + 1]), np.uint64(size)
    for node in range(first, stop):
        slot[entity[node]] = node
    for node in range(first, stop):
        for pair in span(ptr[entity[node]], ptr[entity[node] + np.uint32(1)]):
            found = slot[partner[pair]]
            one[end], other[end], start[end] = node, found, pair
            end += np.uint64(found >= 0)
    for node in range(first, stop):
        slot[entity[node]] = -1
    for j in range(np.uint64(size), end):
        at = np.uint64(start[j])
        start[j], count[j] = link_ptr[at], link_ptr[at + np.uint64(1)] - link_ptr[at]
    return np.int64(end)  # type: ignore[return-value]


@step
def _leave_out(graph: Graph, queries: Queries, i: int, nodes: Nodes, pairs: Pairs, first: int, size: int) -> int:
    """Replace each pair of the head and a hidden answer by one entry for each link that is not hidden."""
    head, is_cold = nodes.ptr[i], queries.is_cold[i]
    for j in range(first, size):
        flip = pairs.other[j] == head and pairs.one[j] != head
        if not (flip or pairs.one[j] == head):
            continue
        far = nodes.entity[pairs.one[j] if flip else pairs.other[j]]
        if lost_degree(queries, i, far) > 0 if is_cold else far == queries.answer[i]:
            for position in range(pairs.start[j], pairs.start[j] + pairs.links[j]):
                if not hides_edge(queries, i, graph.link[position] ^ flip, far):
                    pairs.one[size], pairs.other[size] = pairs.one[j], pairs.other[j]
                    pairs.start[size], pairs.links[size] = position, 1
                    size += 1
            pairs.links[j] = 0
            if not is_cold:
                break
    return size


@step
def _cap(nodes: Nodes, pairs: Pairs, first: int, size: int, triples: int) -> None:
    """Keep the pairs with the largest product of scores, up to `triples` links."""
    keys, weights = np.empty(size - first, np.int64), np.empty(size - first, np.float32)
    for j in range(len(keys)):
        one, other = np.uint32(pairs.one[first + j]), np.uint32(pairs.other[first + j])
        tie_break = mix(0, nodes.entity[one]) + mix(0, nodes.entity[other])
        keys[j] = order_key((nodes.score[one] + FLOOR) * (nodes.score[other] + FLOOR), tie_break)
        weights[j] = pairs.links[first + j]
    last = cutoff(keys, weights, float(triples))
    for j in range(len(keys)):
        pairs.links[first + j] *= keys[j] > last


@kernel
def keep_pairs(graph: Graph, queries: Queries, nodes: Nodes, sizes: np.ndarray, slot: np.ndarray) -> Pairs:
    """The links behind up to `sizes[i]` edges a query. The edges between two entities stay or go together."""
    room = 1
    for i in range(len(sizes)):  # for the entries that leaving out adds
        room += graph.degree[queries.head[i]] if queries.is_cold[i] else len(graph.frequency)
    for entity in nodes.entity:
        room += graph.partner_ptr[entity + np.uint32(1)] - graph.partner_ptr[entity]
    pairs = Pairs(
        np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.int64), np.empty(room, np.int32)
    )
    size = np.int64(0)
    for i in range(len(sizes)):
        first, size = size, _scan(graph, nodes, i, slot, pairs, size)
        if queries.answer[i] >= 0 or queries.is_cold[i]:
            size = _leave_out(graph, queries, i, nodes, pairs, first, size)
        if pairs.links[first:size].sum() > sizes[i] // 2:
            _cap(nodes, pairs, first, size, sizes[i] // 2)
    return Pairs(pairs.one[:size], pairs.other[:size], pairs.start[:size], pairs.links[:size])


@kernel
def expand(link: np.ndarray, pairs: Pairs) -> Edges:
    """Each kept link as an edge and its inverse."""
    total = 2 * pairs.links.sum()
    source, target, relation = np.empty(total, np.int32), np.empty(total, np.int32), np.empty(total, np.int32)
    edge = np.uint64(0)
    for j in range(len(pairs.one)):
        for position in span(pairs.start[j], pairs.start[j] + pairs.links[j]):
            back = edge + np.uint64(1)
            source[edge] = target[back] = pairs.one[j]
            target[edge] = source[back] = pairs.other[j]
            relation[edge], relation[back] = link[position], link[position] ^ 1
            edge += np.uint64(2)
    return Edges(source, target, relation)
