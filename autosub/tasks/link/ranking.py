"""Ranks among all entities from the scores of a subgraph alone: the rest come after it, by popularity."""

from typing import NamedTuple

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel
from autosub.sampling.subgraph.lookup import count_of, find, popularity
from autosub.tasks.link.heldout import HeldOut


class Scored(NamedTuple):
    """The nodes of a batch: each one's query within it, its entity and its score."""

    query: np.ndarray
    entity: np.ndarray
    score: np.ndarray


@kernel
def filtered_ranks(graph: Graph, held: HeldOut, rows: np.ndarray, scored: Scored, by_popularity: bool) -> tuple:
    """For the queries `rows` of `held`: the answer's rank, ties taking their mean, and whether it was scored."""
    query, entity, score = scored
    answer, relation, start, stop = (
        held.answer[rows],
        held.relation[rows],
        held.known_start[rows],
        held.known_stop[rows],
    )
    own_score, covered = np.zeros(len(rows), np.float32), np.zeros(len(rows), np.bool_)
    for node in range(len(query)):
        if entity[node] == answer[query[node]]:
            own_score[query[node]], covered[query[node]] = score[node], True

    # An answer outside starts at its rank with no subgraph. Each rival inside then moves ahead of it.
    unaided = held.more_popular[rows] + held.as_popular[rows] / 2 if by_popularity else held.rivals[rows] / 2
    ranks, own_key = 1 + np.where(covered, 0.0, unaided), popularity(graph, answer, relation)
    known, degree, ptr, incoming, counts = (
        held.known,
        graph.degree,
        graph.incoming_ptr,
        graph.incoming,
        graph.incoming_count,
    )
    for node in range(len(query)):
        i, rival = query[node], np.int64(entity[node])
        if covered[i]:
            lead = (score[node] > own_score[i]) + (score[node] == own_score[i]) / 2
        elif by_popularity:
            key = (count_of(ptr, incoming, counts, rival, relation[i]) << 32) + degree[rival]
            lead = (key < own_key[i]) + (key == own_key[i]) / 2
        else:
            lead = 0.5
        if lead > 0 and find(known, start[i], stop[i], rival) < 0:
            ranks[i] += lead
    return ranks, covered


def standing(graph: Graph, relation: np.ndarray, candidates: np.ndarray, scored: Scored, by_popularity: bool) -> tuple:
    """For `[queries, k]` candidates: whole numbers that order each row as the model does, and who was scored."""
    keys = scored.query.astype(np.int64) << 32 | scored.entity
    order = np.argsort(keys)
    wanted = np.arange(len(candidates))[:, None] << 32 | candidates
    inside = np.isin(wanted, keys)
    score = scored.score[order[np.searchsorted(keys, wanted[inside], sorter=order)]]
    fame = popularity(graph, candidates.astype(np.int64).ravel(), np.repeat(relation, candidates.shape[1]))
    result = np.unique(fame * by_popularity, return_inverse=True)[1].reshape(candidates.shape)
    result[inside] = candidates.size + np.unique(score, return_inverse=True)[1]
    return result, inside
