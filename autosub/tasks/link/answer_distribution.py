"""A model's output for a batch of queries: for each query, every entity's probability of being its missing answer."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel
from autosub.sampling.subgraph.batch import Batch
from autosub.sampling.subgraph.edges import Edges
from autosub.sampling.subgraph.lookup import count_of, has_edge
from autosub.sampling.subgraph.queries import Queries, is_hidden, lost
from autosub.tasks.link.ranking import Scored

DEGREE_WEIGHT = 0.5
"""The most that its degree adds to an entity's popularity. Below 1, it only orders entities of equal counts."""
_LEAST_WEIGHT = 1e-3


@dataclass(frozen=True, eq=False)
class AnswerDistribution:
    """A query's *candidates* are the entities of its subgraph, and those that a scorer proposed.

    Each has a score of its own. All other entities share one score, `rest`, in proportion to their popularity.
    Probabilities are the softmax of these scores, without the answers that the graph holds already.
    """

    graph: Graph
    queries: Queries
    batch: Batch
    """The subgraphs. Their nodes are the first candidates, in the same order."""
    scored: Scored
    rest: np.ndarray
    """`[queries]`: one score for all the entities that are not candidates, taken together."""
    parts: dict[str, np.ndarray] = field(default_factory=dict)
    """By scorer, `[candidates]`: how much it adds to each score. Empty unless it was asked for."""

    def without_edges(self) -> "AnswerDistribution":
        """A copy that takes far less memory, and cannot be explained."""
        batch = self.batch
        edges = Edges(*(column[:0].copy() for column in batch.edges))
        bare = replace(batch, features=None, rules=None, edges=edges, weight=batch.weight[:0].copy(), degrees=None)
        return replace(self, batch=bare)

    @property
    def inside(self) -> np.ndarray:
        """`[candidates]`: whether each is in its query's subgraph."""
        return np.arange(len(self.scored.entity)) < len(self.batch.entity)

    @cached_property
    def known(self) -> np.ndarray:
        """`[candidates]`: whether the graph, as the query sees it, holds this answer already."""
        return _known(self.graph, self.queries, self.scored.query, self.scored.entity.astype(np.int64))

    @cached_property
    def normaliser(self) -> np.ndarray:
        """`[queries]`: what to subtract from a score to make it a log-probability."""
        query, score = self.scored.query[~self.known], self.scored.score[~self.known]
        highest = self.rest.astype(np.float32)
        np.maximum.at(highest, query, score)
        total = np.bincount(query, np.exp(score - highest[query]), len(highest)) + np.exp(self.rest - highest)
        return highest + np.log(total)

    def positions(self, query: np.ndarray, entity: np.ndarray) -> np.ndarray:
        """For pairs of a query's number and an entity: the place among the candidates, or -1."""
        keys, order = self._sorted_keys
        wanted = query.astype(np.int64) << 32 | entity
        found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[found] == wanted, order[found], -1)

    def score(self, query: np.ndarray, entity: np.ndarray) -> np.ndarray:
        """The scores of any pairs of a query's number and an entity."""
        position = self.positions(query, entity)
        return np.where(position >= 0, self.scored.score[position], self.rest_score(query, entity))

    def log_probability(self, query: np.ndarray, entity: np.ndarray) -> np.ndarray:
        """For any pairs of a query's number and an entity."""
        return self.score(query, entity) - self.normaliser[query]

    def rest_score(self, query: np.ndarray, entity: np.ndarray) -> np.ndarray:
        """The share of `rest` that goes to each of some entities which are no candidates, as a score."""
        return self.rest[query] + np.log(self.popularity(query, entity) / self._rest_popularity[query])

    def popularity(self, query: np.ndarray, entity: np.ndarray) -> np.ndarray:
        """How often each entity answers its query's relation, plus a little for its degree. It is above zero."""
        entity = entity.astype(np.int64)
        return _answer_counts(self.graph, self.queries, query, entity) + self.degree_part(self.graph.degree[entity])

    def degree_part(self, degree: np.ndarray) -> np.ndarray:
        """What each of some degrees adds to an entity's popularity."""
        return DEGREE_WEIGHT * (degree + 1) / (degree + 1 + 10 * self.graph.edges / self.graph.entities)

    @cached_property
    def _rest_popularity(self) -> np.ndarray:
        """`[queries]`: about the summed popularity of the entities that are no candidates."""
        graph, (query, entity, _) = self.graph, self.scored
        counts = _answer_counts(graph, self.queries, query, entity.astype(np.int64))
        answers = graph.frequency[self.queries.relation] - np.bincount(query, counts)
        others = np.maximum(graph.entities - np.bincount(query), 1)
        return np.maximum(answers + others * self.degree_part(np.array(graph.edges / graph.entities)), _LEAST_WEIGHT)

    @cached_property
    def _sorted_keys(self) -> tuple[np.ndarray, np.ndarray]:
        keys = self.scored.query.astype(np.int64) << 32 | self.scored.entity
        order = np.argsort(keys)
        return keys[order], order


@kernel
def _answer_counts(graph: Graph, queries: Queries, query: np.ndarray, entity: np.ndarray) -> np.ndarray:
    counts = np.empty(len(entity), np.float32)
    for j in range(len(entity)):
        i, relation = query[j], queries.relation[query[j]]
        count = count_of(graph.incoming_ptr, graph.incoming, graph.incoming_count, entity[j], relation)
        counts[j] = count - lost(queries, i, entity[j], relation)
    return counts


@kernel
def _known(graph: Graph, queries: Queries, query: np.ndarray, entity: np.ndarray) -> np.ndarray:
    known = np.zeros(len(entity), np.bool_)
    for j in range(len(entity)):
        i, relation = query[j], queries.relation[query[j]]
        if has_edge(graph, queries.head[i], relation, entity[j]):
            known[j] = entity[j] != queries.answer[i] or not is_hidden(queries, i, relation)
    return known
