"""Finds things in a graph's sorted rows."""

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel, leaf


@leaf
def find(values: np.ndarray, start: int, stop: int, wanted: int) -> int:
    """The position of `wanted` in the sorted `values[start:stop]`, or -1."""
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * (values[np.uint64(start + half)] <= wanted)
        size -= half
    return start if size == 1 and values[np.uint64(start)] == wanted else -1


@leaf
def find_pair(partner_ptr: np.ndarray, partner: np.ndarray, head: int, tail: int) -> tuple[int, int]:
    """The pair of two entities, or -1; and 1 if its links are stored as seen from `tail`."""
    pair = find(partner, partner_ptr[head], partner_ptr[head + 1], tail)
    if pair >= 0:
        return pair, 0
    return find(partner, partner_ptr[tail], partner_ptr[tail + 1], head), 1


@leaf
def has_edge(graph: Graph, head: int, relation: int, tail: int) -> bool:
    """Whether the graph holds this edge, whose relation is directed."""
    pair, flip = find_pair(graph.partner_ptr, graph.partner, head, tail)
    wanted = relation & ~1 if head == tail else relation ^ flip  # a self-loop is stored one way only
    return pair >= 0 and find(graph.link, graph.link_ptr[pair], graph.link_ptr[pair + 1], wanted) >= 0


@leaf
def count_of(ptr: np.ndarray, incoming: np.ndarray, counts: np.ndarray, entity: int, relation: int) -> int:
    """How often `entity` answers `relation` in training, given the graph's `incoming` arrays."""
    position = find(incoming, ptr[entity], ptr[entity + 1], relation)
    return np.int64(counts[position]) if position >= 0 else 0  # type: ignore[return-value]


@leaf
def source_span(graph: Graph, entity: int, relation: int) -> tuple[int, int]:
    """The part of `graph.source` that leads to `entity` under `relation`: the answers of (entity, relation ^ 1, ?)."""
    row = find(graph.incoming, graph.incoming_ptr[entity], graph.incoming_ptr[entity + 1], relation)
    return (graph.source_ptr[row], graph.source_ptr[row + 1]) if row >= 0 else (0, 0)


@kernel
def popularity(graph: Graph, entity: np.ndarray, relation: np.ndarray) -> np.ndarray:
    """Keys that order entities by how often they answer a relation, then by degree."""
    keys = np.empty(len(entity), np.int64)
    for i in range(len(keys)):
        count = count_of(graph.incoming_ptr, graph.incoming, graph.incoming_count, entity[i], relation[i])
        keys[i] = (count << 32) + graph.degree[entity[i]]
    return keys


@kernel
def group(keys: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """A stable counting sort: the row pointers, and the positions of each row's members."""
    ptr = np.zeros(groups + 2, np.int64)
    for key in keys:
        ptr[np.uint32(key + 2)] += 1
    for row in range(groups):
        ptr[row + 2] += ptr[row + 1]
    order = np.empty(len(keys), np.int32)
    for position in range(len(keys)):
        after = np.uint32(keys[position] + 1)
        order[np.uint64(ptr[after])] = position
        ptr[after] += 1
    return ptr[: groups + 1], order
