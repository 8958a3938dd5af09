"""Answers by analogy, from paths of three edges over the whole graph, which a small subgraph mostly lacks.

Two entities are alike by the (relation, entity) pairs that they share, and a pair shared by n entities counts 1 / n.
For (u, q, ?), *peers* are the answers to q of entities like u, and *lookalikes* are entities like u's known answers.
"""

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel, leaf
from autosub.sampling.subgraph.queries import Queries
from autosub.sampling.subgraph.sources import Sources, source_at, sources_at, sources_of, spaced
from autosub.sampling.subgraph.tally import Tally, add, clear, new_tally

PAIRS = 8
"""Of each relation, evenly spaced, that stand for an entity."""
KNOWN = 16
"""Of u's known answers, evenly spaced."""
MOST_PEERS, MOST_LOOKALIKES = 256, 64
"""A pair shared by more entities than this says little, and is skipped. So is a peer with more answers."""
MOST_VISITS = 2**14
"""Bounds the work of each of the three walks."""


def new_tallies(entities: int) -> tuple[Tally, ...]:
    """One thread's scratch space: for likeness to u, for peers and for lookalikes."""
    return tuple(new_tally(entities) for _ in range(3))


@leaf
def _spread(graph: Graph, queries: Queries, row: Sources, amount: float, but: int, tally: Tally) -> None:
    """Add `amount` for each entity of `row` but one."""
    for j in range(row[1]):
        entity = source_at(graph, queries, row, j)
        if entity != but:
            add(tally, entity, amount)


@leaf
def _alike(graph: Graph, queries: Queries, i: int, entity: int, most: int, visits: int, tally: Tally) -> None:
    """Add every other entity's likeness to `entity`."""
    for position in range(graph.incoming_ptr[entity], graph.incoming_ptr[entity + 1]):
        own = sources_at(graph, queries, i, entity, position)
        taken = min(own[1], PAIRS)
        for j in range(taken):
            other = spaced(graph, queries, own, j, taken)
            sharing = sources_of(graph, queries, i, other, graph.incoming[position] ^ 1)
            if sharing[1] <= most:
                _spread(graph, queries, sharing, 1 / sharing[1], entity, tally)
                visits -= sharing[1]
            visits -= 1
            if visits <= 0:
                return


@leaf
def _vote(graph: Graph, queries: Queries, i: int, like: Tally, peers: Tally, lookalikes: Tally) -> None:
    head, back, visits = queries.head[i], queries.relation[i] ^ 1, MOST_VISITS
    _alike(graph, queries, i, head, MOST_PEERS, MOST_VISITS, like)
    for j in range(like.size[0]):
        peer = np.int64(like.touched[j])
        answers = sources_of(graph, queries, i, peer, back)
        if 0 < answers[1] <= MOST_PEERS and visits > 0:
            _spread(graph, queries, answers, like.value[peer] / np.sqrt(answers[1]), -1, peers)
            visits -= answers[1]
    clear(like)
    known = sources_of(graph, queries, i, head, back)
    taken = min(known[1], KNOWN)
    for j in range(taken):
        answer = spaced(graph, queries, known, j, taken)
        _alike(graph, queries, i, answer, MOST_LOOKALIKES, MOST_VISITS // taken, lookalikes)


@kernel
def with_analogies(
    graph: Graph, queries: Queries, ranked: tuple, share: float, tallies: tuple, slot: np.ndarray
) -> tuple:
    """`ranked` (ptr, entity, score), with `share` of each query's score given to analogies; and their votes.

    The votes are `[entities + 1, 2]`, with a last row of zeros. Each kind sums to one for a query that has any.
    """
    ranked_ptr, ranked_entity, ranked_score = ranked
    room = len(ranked_entity) + len(queries.head) * min(3 * MOST_VISITS, len(slot)) + 1
    ptr, entity = np.zeros(len(ranked_ptr), np.int64), np.empty(room, np.uint32)
    score, votes = np.empty(room, np.float32), np.empty((room, 2), np.float32)
    size = 0
    for i in range(len(queries.head)):
        for j in range(ranked_ptr[i], ranked_ptr[i + 1]):
            entity[size], score[size], slot[ranked_entity[j]] = ranked_entity[j], (1 - share) * ranked_score[j], size
            votes[size, 0] = votes[size, 1] = 0
            size += 1
        _vote(graph, queries, i, tallies[0], tallies[1], tallies[2])
        for kind in range(2):
            value, touched, count = tallies[kind + 1]
            total = 0.0
            for item in touched[: count[0]]:
                total += value[item]
            for item in touched[: count[0]]:
                if slot[item] < 0:
                    entity[size], score[size], slot[item] = item, 0, size
                    votes[size, 0] = votes[size, 1] = 0
                    size += 1
                votes[slot[item], kind] = value[item] / total
                score[slot[item]] += share / 2 * value[item] / total
            clear(tallies[kind + 1])
        for j in range(ptr[i], size):
            slot[entity[j]] = -1
        ptr[i + 1] = size
    votes[size] = 0
    return (ptr, entity[:size], score[:size]), votes[: size + 1]
