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
from autosub.sampling.subgraph.lookup import group
from autosub.sampling.subgraph.queries import Queries
from autosub.sampling.subgraph.sources import Sources, source_at, sources_at, sources_of, spaced
from autosub.sampling.subgraph.tally import Tally, add, add_each, clear, new_tally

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


class _Scratch(NamedTuple):
    slot: np.ndarray
    """By entity, its node in the present query's subgraph, or -1."""
    hits: Tally
    """By node, the holders of one trait that answer with it."""
    squares: Tally
    """By node, the squared shares under one rule."""
    found: np.ndarray
    """Room for the nodes among one row of entities."""


def find_rules(graph: Graph, queries: Queries, entity: np.ndarray, query: np.ndarray, slot: np.ndarray) -> Rules:
    """The rules about each node. `slot` is scratch: -1 for every entity, before and after."""
    traits = np.unique(_traits(graph, queries), return_counts=True)
    scratch = _Scratch(slot, new_tally(len(entity)), new_tally(len(entity)), np.empty(MOST_HOLDERS, np.int32))
    return _count(graph, queries, traits, entity, group(query, len(queries.head)), scratch)


@leaf
def _list(graph: Graph, queries: Queries, i: int, kind: int, entity: int, keys: np.ndarray, size: int, end: int) -> int:
    """Append the traits of `entity`, each as its rule's slot and its other entity."""
    for position in range(graph.incoming_ptr[entity], graph.incoming_ptr[entity + 1]):
        row = sources_at(graph, queries, i, entity, position)
        slot, taken = (i * KINDS + kind) * len(graph.frequency) + graph.incoming[position], min(row[1], TRAITS)
        for j in range(min(taken, end - size)):
            keys[size] = slot << 32 | spaced(graph, queries, row, j, taken)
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
            size = _list(graph, queries, i, np.int64(1), spaced(graph, queries, known, j, taken), keys, size, end)
    return keys[:size]


@leaf
def _add_row(graph: Graph, queries: Queries, row: Sources, scratch: _Scratch, tally: Tally, amount: float) -> None:
    """Add `amount` for each member that is in the subgraph. They are listed first, which needs no branch."""
    slot, found, count = scratch.slot, scratch.found, np.uint64(0)
    for j in range(row[1]):
        found[count] = node = slot[np.uint64(source_at(graph, queries, row, j))]
        count += np.uint64(node >= 0)
    add_each(tally, found[:count], amount)


@leaf
def _poll(graph: Graph, queries: Queries, i: int, holders: Sources, scratch: _Scratch) -> int:
    """Add the squared share of a trait's holders that give each answer. Gives the steps that it took."""
    hits, squares = scratch.hits, scratch.squares
    taken, voters, visits = min(holders[1], PEERS), 0, 0
    for j in range(taken):
        peer = spaced(graph, queries, holders, j, taken)
        if peer != queries.head[i]:
            answers = sources_of(graph, queries, i, peer, queries.relation[i] ^ 1)
            voters += answers[1] > 0
            if answers[1] <= MOST_ANSWERS:
                _add_row(graph, queries, answers, scratch, hits, 1.0)
                visits += answers[1]
    for j in range(hits.size[0]):
        add(squares, hits.touched[j], (hits.value[hits.touched[j]] / (voters + DOUBT)) ** 2)
    clear(hits)
    return visits + taken


@leaf
def _write(squares: Tally, rule: int, kind: int, rules: Rules, size: int, end: int) -> int:
    """Move one rule's figures to `rules`, from `size` up to `end`. Gives the new size."""
    for j in range(squares.size[0]):
        if size < end:
            node = squares.touched[j]
            rules.target[size], rules.slot[size] = node * KINDS + kind, rule
            rules.confidence[size] = np.sqrt(squares.value[node])
            size += 1
    clear(squares)
    return size


@kernel
def _count(
    graph: Graph, queries: Queries, traits: tuple, entity: np.ndarray, by_query: tuple, scratch: _Scratch
) -> Rules:
    """`traits` holds their sorted keys and, for kind 1, how many known answers have each."""
    (keys, known), (ptr, order), slot, squares = traits, by_query, scratch.slot, scratch.squares
    relations, room = len(graph.frequency), MOST_RULES * len(entity)
    rules = Rules(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32))
    size = at = np.int64(0)
    for i in range(len(queries.head)):
        own, visits = order[ptr[i] : ptr[i + 1]], np.zeros(KINDS, np.int64)
        end = size + MOST_RULES * len(own)
        for node in own:
            slot[entity[node]] = node
        while at < len(keys) and keys[at] >> 32 < (i + 1) * KINDS * relations:
            rule, other = keys[at] >> 32, keys[at] & 0xFFFFFFFF
            kind, holders = rule // relations % KINDS, sources_of(graph, queries, i, other, rule % relations ^ 1)
            if visits[kind] < MOST_VISITS and kind == 0:
                visits[kind] += _poll(graph, queries, i, holders, scratch)
            elif visits[kind] < MOST_VISITS and other != queries.head[i] and holders[1] <= MOST_HOLDERS:
                _add_row(graph, queries, holders, scratch, squares, (known[at] / (holders[1] + DOUBT)) ** 2)
                visits[kind] += holders[1]
            at += 1
            if at == len(keys) or keys[at] >> 32 != rule:
                size = _write(squares, rule, kind, rules, size, end)
        for node in own:
            slot[entity[node]] = -1
    return Rules(rules.target[:size], rules.slot[:size], rules.confidence[:size])
