"""LABOR-0 and PPR-weighted LABOR, straight from the linked pairs, so that dropped edges are never made.

Where a pair has many parallel edges and few will stay, they are not even read: the source's relations with the
smallest draws are looked up among them instead. The result is the same.
"""

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel, leaf
from autosub.sampling.hashing import uniform
from autosub.sampling.labor import importance_probabilities
from autosub.sampling.spans import span
from autosub.sampling.subgraph.edges import Edges, Pairs
from autosub.sampling.subgraph.entities import FLOOR, Nodes
from autosub.sampling.subgraph.lookup import find

LOOKUP_COST = 6
"""One binary search costs about as much as this many draws."""


@leaf
def draw(key: int, entity: int, relation: int) -> np.float32:
    """LABOR's random number. One for each (source, relation), or parallel edges would all share a fate."""
    return uniform(key, (np.int64(entity) << 31) + np.int64(relation))


@kernel
def in_degrees(pairs: Pairs, is_head: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By node, the edges that lead to it: all of them, and those that do not come from the head."""
    every, free = np.zeros(len(is_head), np.float32), np.zeros(len(is_head), np.int64)
    for j in range(len(pairs.one)):
        one, other, links = np.uint32(pairs.one[j]), np.uint32(pairs.other[j]), pairs.links[j]
        every[one] += links
        every[other] += links
        free[one] += links * (not is_head[other])
        free[other] += links * (not is_head[one])
    return every, free


def labor_by_pairs(
    graph: Graph,
    nodes: Nodes,
    is_head: np.ndarray,
    pairs: Pairs,
    free: np.ndarray,
    fanout: int,
    by_score: bool,
    key: int,
) -> tuple[Edges, np.ndarray]:
    """The edges that stay, and the probability of each. A source's importance is its score, or else 1."""
    source, target = np.concatenate([pairs.one, pairs.other]), np.concatenate([pairs.other, pairs.one])
    is_free = ~is_head.take(source)
    importance = (nodes.score + FLOOR).take(source) if by_score else np.ones(len(source), np.float32)
    chance = importance_probabilities(target, importance, np.tile(pairs.links, 2) * is_free, free, fanout)
    chance = np.where(is_free, chance, np.float32(1)).reshape(2, -1)
    lucky = _luckiest(graph, nodes.entity, pairs, chance, key)
    room = 4 * int(np.minimum(free, fanout).sum()) + graph.relations
    while True:
        edges, probability = Edges(*np.empty((3, room), np.int32)), np.empty(room, np.float32)
        size = _emit(graph.link, nodes.entity, pairs, chance, lucky, key, edges, probability)
        if size >= 0:
            return Edges(*(column[:size] for column in edges)), probability[:size]
        room *= 2


@leaf
def _is_looked_up(links: int, relations: int, probability: float) -> bool:
    return (1 + relations * probability) * LOOKUP_COST < links and probability < 1


@kernel
def _luckiest(graph: Graph, entity: np.ndarray, pairs: Pairs, chance: np.ndarray, key: int) -> tuple:
    """Each node's count of relations and, as far as lookups will need them, those relations by rising draw."""
    nodes, rows, incoming = len(entity), graph.incoming_ptr, graph.incoming
    relations, bar = np.empty(nodes, np.int64), np.zeros(nodes, np.float32)
    for node in range(nodes):
        relations[node] = rows[entity[node] + 1] - rows[entity[node]]
    for j in range(len(pairs.one)):
        if pairs.links[j] > LOOKUP_COST:
            for flip, source in ((0, pairs.one[j]), (1, pairs.other[j])):
                if _is_looked_up(pairs.links[j], relations[source], chance[flip, j]):
                    bar[source] = max(bar[source], chance[flip, j])

    ptr, keys = np.zeros(nodes + 1, np.int64), np.empty((relations * (bar > 0)).sum() + 1, np.int64)
    for node in range(nodes):
        size = ptr[node]
        for position in span(rows[entity[node]], rows[entity[node]] + relations[node] * (bar[node] > 0)):
            relation = incoming[position] ^ 1
            value = draw(key, entity[node], relation)
            key_at = size  # insertion keeps the few that pass in order
            if value < bar[node]:
                packed = np.int64(np.float32(value).view(np.int32)) << 32 | relation
                while key_at > ptr[node] and keys[key_at - 1] > packed:
                    keys[key_at] = keys[key_at - 1]
                    key_at -= 1
                keys[key_at] = packed
                size += 1
        ptr[node + 1] = size
    return relations, ptr, keys


@kernel
def _emit(
    link: np.ndarray,
    entity: np.ndarray,
    pairs: Pairs,
    chances: np.ndarray,
    lucky: tuple,
    key: int,
    edges: Edges,
    probability: np.ndarray,
) -> int:
    """Fill `edges` and give their number; -1 if there is no room."""
    (relations, ptr, keys), (sources, targets, kinds), size = lucky, edges, np.uint64(0)
    for j in range(len(pairs.one)):
        start, links, one, other = pairs.start[j], pairs.links[j], np.uint32(pairs.one[j]), np.uint32(pairs.other[j])
        if size + 2 * links >= len(probability):
            return -1
        for flip, source, target in ((0, one, other), (1, other, one)):
            chance = chances[flip, j]
            if links > LOOKUP_COST and _is_looked_up(links, relations[source], chance):
                for place in span(ptr[source], ptr[source + 1]):
                    if keys[place] >> 32 >= np.float32(chance).view(np.int32):
                        break
                    relation = keys[place] & 0xFFFFFFFF
                    sources[size], targets[size], kinds[size], probability[size] = source, target, relation, chance
                    size += np.uint64(find(link, start, start + links, relation ^ flip) >= 0)
            else:
                for position in span(start, start + links):
                    relation = link[position] ^ flip
                    sources[size], targets[size], kinds[size], probability[size] = source, target, relation, chance
                    size += np.uint64(draw(key, entity[source], relation) < chance)
    return np.int64(size)  # type: ignore[return-value]
