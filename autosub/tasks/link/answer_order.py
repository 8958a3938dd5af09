"""Puts the answers of one query in order, as evaluation does: its candidates by score, then all other entities."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from autosub.data.graph import Graph
from autosub.sampling.subgraph.lookup import popularity
from autosub.tasks.link.answer_distribution import AnswerDistribution
from autosub.tasks.link.known import sources


class Allowed(NamedTuple):
    """The entities that may be answers."""

    mask: np.ndarray
    """By entity."""
    total: int


class SortedAnswers(NamedTuple):
    """The chosen answers of a query, best first. Arrays are `[answers]`."""

    entity: np.ndarray
    score: np.ndarray
    known: np.ndarray
    first_rank: int
    ranked: int
    """How many entities competed."""
    tied: int | None
    """For a given answer, how many others have its score."""


class AnswerSorter:
    """Sorts answers on `graph`. Entities that are not candidates come last: `by_popularity`, or else all tied."""

    def __init__(self, graph: Graph, by_popularity: bool) -> None:
        self._graph, self._by_popularity = graph, by_popularity
        self._all_below = lru_cache(8)(self._below_candidates)

    def of(
        self,
        distribution: AnswerDistribution,
        query: int,
        allowed: Allowed,
        top: int,
        include_known: bool,
        target: int | None,
    ) -> SortedAnswers:
        """The `top` answers of one `query`. With a `target`, the place of that entity instead, allowed or not."""
        queries, mask = distribution.queries, allowed.mask
        relation = int(queries.relation[query])
        known = sources(self._graph, int(queries.head[query]), relation ^ 1)
        given = -1 if target is None else target
        hidden = known[:0] if include_known else known[mask[known] & (known != given)]
        total = allowed.total + int(target is not None and not mask[target]) - len(hidden)

        def competing(entity: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            kept = (mask[entity] & ~np.isin(entity, hidden)) | (entity == given)
            return entity[kept], score[kept]

        own = distribution.scored.query == query
        candidates, scores = (
            distribution.scored.entity[own].astype(np.int64),
            distribution.scored.score[own].astype(np.float64),
        )
        entity, score = competing(candidates, scores)
        needs_the_rest = len(entity) < min(top, total) if target is None else target not in entity
        if needs_the_rest:
            everyone = scores.min() + self._all_below(relation)
            if left_out := int(queries.hidden_ptr[query + 1] - queries.hidden_ptr[query]):
                everyone[[given]] = scores.min() + self._below_candidates(relation, np.array([given]), left_out)
            everyone[candidates] = scores
            entity, score = competing(np.arange(len(mask)), everyone)

        chosen, first_rank, tied = _best(entity, score, top) if target is None else _place(entity, score, target)
        return SortedAnswers(entity[chosen], score[chosen], np.isin(entity[chosen], known), first_rank, total, tied)

    def _below_candidates(self, relation: int, entity: np.ndarray | None = None, left_out: int = 0) -> np.ndarray:
        """How far below the lowest candidate each other entity stands, having lost `left_out` edges."""
        graph = self._graph
        entity = np.arange(len(graph.degree)) if entity is None else entity
        if not self._by_popularity:
            return np.full(len(entity), -1.0)
        count, degree = np.divmod(popularity(graph, entity, np.full(len(entity), relation)), 2**32)
        weight = count - (left_out > 0) + (degree - left_out) / (graph.degree.max() + 1)
        return np.log1p(weight) - np.log(graph.frequency[relation] + 2) - 1


def _best(entity: np.ndarray, score: np.ndarray, top: int) -> tuple[np.ndarray, int, None]:
    """The positions of the `top` scores, best first. Equal scores go by id."""
    near = np.flatnonzero(score >= np.partition(score, -top)[-top]) if len(score) > top else np.arange(len(score))
    return near[np.lexsort((entity[near], -score[near]))[:top]], 1, None


def _place(entity: np.ndarray, score: np.ndarray, target: int) -> tuple[np.ndarray, int, int]:
    """The position of `target`, its rank in the order of `_best`, and how many others have its score."""
    own = np.flatnonzero(entity == target)
    level = score == score[own]
    return own, 1 + int(((score > score[own]) | (level & (entity < target))).sum()), int(level.sum()) - 1
