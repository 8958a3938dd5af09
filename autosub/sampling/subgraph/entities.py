"""Keeps each query's best entities, by heuristic score and relation prior."""

from typing import NamedTuple

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel, step
from autosub.sampling.subgraph.queries import Queries, lost, lost_degree, lost_frequency
from autosub.sampling.subgraph.selection import cutoff, order_key
from autosub.sampling.subgraph.sources import sources_of

FLOOR = np.float32(1e-6)
"""Added to every score, so that the prior can order entities that the heuristic never reached."""


class Nodes(NamedTuple):
    """The entities of each query's subgraph, query after query. Each query's head comes first."""

    ptr: np.ndarray
    entity: np.ndarray
    score: np.ndarray
    """The heuristic's score."""
    key: np.ndarray
    """Larger for an entity that ranks higher, the prior included."""
    place: np.ndarray
    """Its index in the ranking that it was kept from; -1 if it was not there."""


@kernel
def answer_counts(graph: Graph, queries: Queries, i: int, slot: np.ndarray, found: np.ndarray, size: int) -> tuple:
    """The `found` entities and enough frequent answers to fill `size`, with how often each is an answer.

    `slot` is scratch: -1 for every entity, before and after.
    """
    relation, answer, answer_count = queries.relation[i], graph.answer, graph.answer_count
    start, stop = graph.answer_ptr[relation], graph.answer_ptr[relation + 1]
    # Leaving out can demote the head and each answer that it hides.
    frequent = size + (1 + lost_frequency(queries, i, relation) if queries.is_cold[i] else 2)
    entity = np.empty(len(found) + frequent, np.uint32)
    count = np.zeros(len(entity), np.int64)
    for j in range(len(found)):
        entity[j], slot[found[j]] = found[j], j
    total = len(found)
    read_all = stop - start <= 8 * len(entity)  # or else it is cheaper to look each entity up
    for position in range(start, stop if read_all else start + frequent):
        other = answer[position]
        if position < start + frequent and slot[other] < 0:
            if answer_count[position] > lost(queries, i, other, relation):
                entity[total], count[total] = other, answer_count[position]
                total += 1
        elif slot[other] >= 0:
            count[slot[other]] = answer_count[position]
    for j in range(total):
        slot[entity[j]] = -1
        if not read_all or lost_degree(queries, i, entity[j]):
            count[j] = sources_of(graph, queries, i, np.int64(entity[j]), relation)[1]
    return entity[:total], count[:total]


@step
def _prior(count: np.ndarray, answers: int, entities: int, weight: float) -> np.ndarray:
    """(f + 1/|V|)^w for each count. Most counts are small, and a power is slow."""
    share, factor = 1 / max(answers, 1), np.empty(len(count), np.float32)
    table = np.empty(32, np.float32)
    for value in range(len(table)):
        table[value] = (value * share + 1 / entities) ** weight
    for j in range(len(count)):
        factor[j] = table[count[j]] if count[j] < len(table) else (count[j] * share + 1 / entities) ** weight
    return factor


@step
def _size_for_mass(score: np.ndarray, mass: float) -> int:
    """The fewest entities whose scores add up to `mass`; more than there are if all of them do not."""
    keys = np.empty(len(score), np.int64)
    for j in range(len(score)):
        keys[j] = order_key(score[j], j)
    last = cutoff(keys, score, mass)
    size = 0
    for key in keys:
        size += key >= last
    return size if last >= 0 else 2**31


@kernel
def keep_entities(
    graph: Graph, queries: Queries, ranked: tuple, sizes: np.ndarray, prior: float, mass: float, slot: np.ndarray
) -> Nodes:
    """Each query's head, and the best of its `ranked` (ptr, entity, score), up to `sizes[i]` in all."""
    ranked_ptr, ranked_entity, ranked_score = ranked
    room = sizes.sum() + 1
    nodes = Nodes(
        np.zeros(len(sizes) + 1, np.int64),
        np.empty(room, np.uint32),
        np.empty(room, np.float32),
        np.empty(room, np.int64),
        np.empty(room, np.int32),
    )
    for i in range(len(sizes)):
        head, relation, first = queries.head[i], queries.relation[i], nodes.ptr[i]
        entity, score = (
            ranked_entity[ranked_ptr[i] : ranked_ptr[i + 1]],
            ranked_score[ranked_ptr[i] : ranked_ptr[i + 1]],
        )
        size = min(sizes[i], _size_for_mass(score, mass)) if mass < 1 else sizes[i]
        factor = np.ones(len(entity), np.float32)
        if prior > 0:
            entity, count = answer_counts(graph, queries, i, slot, entity, size)
            answers = graph.frequency[relation] - lost_frequency(queries, i, relation)
            factor = _prior(count, answers, graph.entities, prior)

        nodes.entity[first], nodes.score[first], nodes.key[first] = head, 0, np.iinfo(np.int64).max
        nodes.place[first] = -1
        keys, weights = np.empty(len(entity), np.int64), np.ones(len(entity), np.float32)
        for j in range(len(entity)):
            own = score[j] if j < len(score) else np.float32(0)
            keys[j] = order_key((own + FLOOR) * factor[j], -1 - np.int64(entity[j]))
            if entity[j] == head:
                nodes.score[first], weights[j] = own, 0
                nodes.place[first] = ranked_ptr[i] + j if j < len(score) else -1
        last = cutoff(keys, weights, size - 1.0)
        kept = np.uint64(first + 1)
        for j in range(len(entity)):
            nodes.entity[kept], nodes.key[kept] = entity[j], keys[j]
            nodes.score[kept] = score[j] if j < len(score) else np.float32(0)
            nodes.place[kept] = ranked_ptr[i] + j if j < len(score) else -1
            kept += np.uint64((keys[j] > last) & (entity[j] != head))
        nodes.ptr[i + 1] = kept
    total = nodes.ptr[-1]
    return Nodes(nodes.ptr, nodes.entity[:total], nodes.score[:total], nodes.key[:total], nodes.place[:total])
