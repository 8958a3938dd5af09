"""The confidence of rules about each candidate, counted on the whole graph as the query is asked.

A *trait* is a (relation, entity) pair, such as "born in Oslo". For (u, q, ?) and a candidate v, there are two kinds:

0. For a trait of u: the share of its other holders that answer q with v, among those that answer it at all.
1. For a trait of v that does not name u: the share of its holders that are known answers. Only KNOWN of
   those count, so the shares are smaller for a query with more.

A candidate gets one figure for each kind and each trait's relation: the root of the sum of the squared shares.
"""

from typing import NamedTuple

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel, leaf
from autosub.sampling.lookup import group
from autosub.sampling.queries import Queries
from autosub.sampling.sources import Sources, source_at, sources_at, sources_of, spaced

KINDS = 2
DOUBT = 2
"""Added to the holders, so that one of one is no certainty."""
TRAITS, KNOWN, PEERS = 16, 64, 128
"""The most that count, evenly spaced: an entity's traits under one relation, known answers, and a trait's holders."""
MOST_ANSWERS, MOST_HOLDERS = 64, 1024
"""In kind 0, a holder with more answers supports none of them. In kind 1, a trait with more holders is skipped."""
MOST_TRAITS, MOST_VISITS, MOST_RULES = 2**13, 2**17, 64
"""Bound a query's traits, its steps of each kind, and its mean figures a node. The last relations by id lose."""


class Rules(NamedTuple):
    """All are `[figures]`."""

    target: np.ndarray
    """node · KINDS + kind."""
    slot: np.ndarray
    """(query · KINDS + kind) · relations + relation."""
    confidence: np.ndarray


def find_rules(graph: Graph, queries: Queries, entity: np.ndarray, query: np.ndarray, slot: np.ndarray) -> Rules:
    """The rules about each node. `slot` is scratch: -1 for every entity, before and after."""
    traits, holders = np.unique(_traits(graph, queries), return_counts=True)
    return _count(graph, queries, traits, holders, entity, group(query, len(queries.head)), slot)


@leaf
def _list(graph: Graph, queries: Queries, i: int, kind: int, entity: int, keys: np.ndarray, size: int, end: int) -> int:
    """Append the traits of `entity`, each as its rule's slot and its other entity."""
    for position in range(graph.incoming_ptr[entity], graph.incoming_ptr[entity + 1]):
        row = sources_at(graph, queries, i, entity, position)
        slot, taken = (i * KINDS + kind) * len(graph.frequency) + graph.incoming[position], min(row[1], TRAITS)
        for j in range(min(taken, end - size)):
            keys[size] = slot << 32 | spaced(graph.source, row, j, taken)
            size += 1
    return size


@kernel
def _traits(graph: Graph, queries: Queries) -> np.ndarray:
    """Those of each query's head and of its known answers, with repeats."""
    keys, size = np.empty(len(queries.head) * MOST_TRAITS, np.int64), np.int64(0)
    for i in range(len(queries.head)):
        end, known = size + MOST_TRAITS, sources_of(graph, queries, i, queries.head[i], queries.relation[i] ^ 1)
        size = _list(graph, queries, i, np.int64(0), queries.head[i], keys, size, end - MOST_TRAITS // 2)
        taken = min(known[1], KNOWN)
        for j in range(taken):
            size = _list(graph, queries, i, np.int64(1), spaced(graph.source, known, j, taken), keys, size, end)
    return keys[:size]


@leaf
def _add(sums: tuple, size: int, node: int, amount: float) -> int:
    """`sums` holds values by node and a list of the `size` nodes that have one. Gives the new size."""
    value, touched = sums
    touched[np.uint64(size)], is_new = node, value[np.uint64(node)] == 0
    value[np.uint64(node)] += np.float32(amount)
    return size + is_new


@leaf
def _add_row(source: np.ndarray, row: Sources, slot: np.ndarray, sums: tuple, size: int, amount: float) -> int:
    for j in range(row[1]):
        node = slot[np.uint64(source_at(source, row, j))]
        if node >= 0:
            size = _add(sums, size, node, amount)
    return size


@leaf
def _poll(graph: Graph, queries: Queries, i: int, holders: Sources, slot: np.ndarray, hits: tuple) -> tuple:
    """Count the answers of a trait's holders. Gives the size of `hits`, the holders that answer, and the steps."""
    taken, size, voters, visits = min(holders[1], PEERS), np.int64(0), 0, 0
    for j in range(taken):
        peer = spaced(graph.source, holders, j, taken)
        if peer != queries.head[i]:
            answers = sources_of(graph, queries, i, peer, queries.relation[i] ^ 1)
            voters += answers[1] > 0
            if answers[1] <= MOST_ANSWERS:
                size, visits = _add_row(graph.source, answers, slot, hits, size, 1.0), visits + answers[1]
    return size, voters, visits + taken


@kernel
def _count(
    graph: Graph,
    queries: Queries,
    traits: np.ndarray,
    known: np.ndarray,
    entity: np.ndarray,
    by_query: tuple,
    slot: np.ndarray,
) -> Rules:
    (ptr, order), relations, room = by_query, len(graph.frequency), MOST_RULES * len(entity)
    rules = Rules(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32))
    hits = np.zeros(len(entity), np.float32), np.empty(len(entity) + 1, np.int32)
    squares = np.zeros(len(entity), np.float32), np.empty(len(entity) + 1, np.int32)
    size = at = 0
    for i in range(len(queries.head)):
        own, visits = order[ptr[i] : ptr[i + 1]], np.zeros(KINDS, np.int64)
        end, found = size + MOST_RULES * len(own), np.int64(0)
        for node in own:
            slot[entity[node]] = node
        while at < len(traits) and traits[at] >> 32 < (i + 1) * KINDS * relations:
            rule, other = traits[at] >> 32, traits[at] & 0xFFFFFFFF
            kind, holders = rule // relations % KINDS, sources_of(graph, queries, i, other, rule % relations ^ 1)
            if visits[kind] < MOST_VISITS and kind == 0:
                polled, voters, steps = _poll(graph, queries, i, holders, slot, hits)
                visits[kind] += steps
                for j in range(polled):
                    node = hits[1][j]
                    found, hits[0][node] = _add(squares, found, node, (hits[0][node] / (voters + DOUBT)) ** 2), 0
            elif visits[kind] < MOST_VISITS and other != queries.head[i] and holders[1] <= MOST_HOLDERS:
                found = _add_row(graph.source, holders, slot, squares, found, (known[at] / (holders[1] + DOUBT)) ** 2)
                visits[kind] += holders[1]
            at += 1
            if at == len(traits) or traits[at] >> 32 != rule:
                for j in range(found):
                    node = squares[1][j]
                    if size < end:
                        rules.target[size], rules.slot[size] = node * KINDS + kind, rule
                        rules.confidence[size] = np.sqrt(squares[0][node])
                        size += 1
                    squares[0][node] = 0
                found = np.int64(0)
        for node in own:
            slot[entity[node]] = -1
    return Rules(rules.target[:size], rules.slot[:size], rules.confidence[:size])
