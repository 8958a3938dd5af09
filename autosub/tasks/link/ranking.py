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


def filtered_ranks(graph: Graph, held: HeldOut, rows: np.ndarray, scored: Scored, by_popularity: bool) -> tuple:
    """For the queries `rows` of `held`: the answer's rank, ties taking their mean, and whether it was scored."""
    answer, relation = held.answer[rows], held.relation[rows]
    node = np.flatnonzero(scored.entity == answer.take(scored.query))
    own_score, covered = np.zeros(len(rows), np.float32), np.zeros(len(rows), np.bool_)
    own_score[scored.query[node]], covered[scored.query[node]] = scored.score[node], True

    # An answer outside starts at its rank with no subgraph. Each rival inside then moves ahead of it.
    unaided = held.more_popular[rows] + held.as_popular[rows] / 2 if by_popularity else held.rivals[rows] / 2
    ranks = 1 + np.where(covered, 0.0, unaided)
    answers = _Answers(relation, covered, own_score, popularity(graph, answer, relation))
    _count_leads(
        ranks, graph, answers, (held.known, held.known_start[rows], held.known_stop[rows]), scored, by_popularity
    )
    return ranks, covered


class _Answers(NamedTuple):
    relation: np.ndarray
    covered: np.ndarray
    score: np.ndarray
    popularity: np.ndarray


@kernel
def _count_leads(
    ranks: np.ndarray, graph: Graph, answers: _Answers, true_answers: tuple, scored: Scored, by_popularity: bool
) -> None:
    """Add to each answer's rank the scored entities that overtake it, unless they are true answers too."""
    (query, entity, score), (known, start, stop) = scored, true_answers
    for node in range(len(query)):
        i, rival = query[node], np.int64(entity[node])
        if answers.covered[i]:
            lead = (score[node] > answers.score[i]) + (score[node] == answers.score[i]) / 2
        elif by_popularity:
            count = count_of(graph.incoming_ptr, graph.incoming, graph.incoming_count, rival, answers.relation[i])
            key = (count << 32) + graph.degree[rival]
            lead = (key < answers.popularity[i]) + (key == answers.popularity[i]) / 2
        else:
            lead = 0.5
        if lead > 0 and find(known, start[i], stop[i], rival) < 0:
            ranks[i] += lead


def order_candidates(
    graph: Graph, relation: np.ndarray, candidates: np.ndarray, scored: Scored, by_popularity: bool
) -> tuple:
    """For `[queries, k]` candidates: whole numbers that order each row as the model does, and who was scored."""
    keys = scored.query.astype(np.int64) << 32 | scored.entity
    order = np.argsort(keys)
    wanted = np.arange(len(candidates))[:, None] << 32 | candidates
    inside = np.isin(wanted, keys)
    score = scored.score[order[np.searchsorted(keys, wanted[inside], sorter=order)]]
    popular = popularity(graph, candidates.astype(np.int64).ravel(), np.repeat(relation, candidates.shape[1]))
    result = np.unique(popular * by_popularity, return_inverse=True)[1].reshape(candidates.shape)
    result[inside] = candidates.size + np.unique(score, return_inverse=True)[1]
    return result, inside
