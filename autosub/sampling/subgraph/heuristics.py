"""The four heuristics that the one-shot paper compares with PPR, and all five by name."""

import numpy as np
import scipy.sparse

from autosub.data.graph import Graph
from autosub.jit import kernel
from autosub.plugins import load_plugin
from autosub.sampling.hashing import mix, uniform
from autosub.sampling.subgraph.gaps import is_among, neighbour_gaps, step_over
from autosub.sampling.subgraph.ppr import PprRanker
from autosub.sampling.subgraph.ranker import Query, Ranker

STEPS_PER_ENTITY = 20
"""A walk gives up after this many steps for each entity wanted, as it must in a small component."""


def _in_order(entities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return entities, 1 / np.arange(1, len(entities) + 1, dtype=np.float32)


def _for_kernel(query: Query) -> tuple[Query, np.ndarray]:
    """With the unlinked entities apart: a kernel would compile again for each length of their tuple."""
    return query._replace(all_unlinked=()), np.array(query.all_unlinked, np.int64)


class BfsRanker(Ranker):
    """Entities by their distance from the head, and at random within one distance, as in the paper."""

    def __init__(self, graph: Graph, restart: float) -> None:
        super().__init__(graph, restart)
        self._seen = np.zeros(len(graph.degree), np.bool_)

    def rank(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        return _search(self.graph.neighbour_ptr, self.graph.neighbour, self._seen, *_for_kernel(query))


class WalkRanker(BfsRanker):
    """Entities in the order that one random walk from the head first visits them."""

    def rank(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        return _in_order(_walk(self.graph.neighbour_ptr, self.graph.neighbour, self._seen, *_for_kernel(query)))


class PagerankRanker(Ranker):
    """The same entities for every query. It is the one ranking that sees the edges that a query leaves out."""

    def __init__(self, graph: Graph, restart: float) -> None:
        super().__init__(graph, restart)
        size = graph.entities
        ptr = graph.neighbour_ptr[: size + 1]
        adjacency = scipy.sparse.csr_array((np.ones(ptr[-1], np.float32), graph.neighbour, ptr), (size, size))
        width = np.maximum(np.diff(ptr), 1).astype(np.float32)
        scores = np.full(size, 1 / size, np.float32)
        for _ in range(int(np.log(1e-4) / np.log1p(-restart)) + 1):
            scores = (1 - restart) * (adjacency @ (scores / width))
            scores += (1 - scores.sum()) / size
        self._order = np.argsort(-scores, kind="stable")
        self._scores = scores[self._order]

    def rank(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        return self._order[: query.size], self._scores[: query.size]


class RandomRanker(Ranker):
    """Entities drawn uniformly."""

    def rank(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        generator = np.random.default_rng([query.key, query.head, query.relation])
        return _in_order(generator.choice(self.graph.entities, min(query.size, self.graph.entities), replace=False))


RANKERS: dict[str, type[Ranker]] = {
    "ppr": PprRanker,
    "bfs": BfsRanker,
    "random_walk": WalkRanker,
    "pagerank": PagerankRanker,
    "random": RandomRanker,
}


def ranker_class(name: str) -> type[Ranker]:
    """A built-in heuristic, or a user's `module:Class`."""
    return RANKERS.get(name) or load_plugin(name, Ranker)


@kernel
def _search(ptr: np.ndarray, neighbour: np.ndarray, seen: np.ndarray, query: Query, unlinked: np.ndarray) -> tuple:
    """Whole levels until there are enough entities. A score is one over a random place within its level."""
    found, score = np.empty(len(seen), np.uint32), np.empty(len(seen), np.float32)
    found[0], score[0], seen[query.head] = query.head, 1, True
    size, done, key = 1, 0, mix(query.key, query.head)
    while done < size < query.size:
        nearer = size
        for entity in found[done:nearer]:
            for edge in range(ptr[entity], ptr[entity + 1]):
                other = neighbour[edge]
                if not seen[other] and (done > 0 or not is_among(unlinked, other)):
                    found[size], seen[other] = other, True
                    size += 1
        for j in range(nearer, size):
            score[j] = 1 / (nearer + 1 + (size - nearer - 1) * uniform(key, found[j]))
        done = nearer
    for j in range(size):
        seen[found[j]] = False
    return found[:size].copy(), score[:size].copy()


@kernel
def _walk(ptr: np.ndarray, neighbour: np.ndarray, seen: np.ndarray, query: Query, unlinked: np.ndarray) -> np.ndarray:
    found = np.empty(query.size, np.uint32)
    found[0], seen[query.head] = query.head, True
    size, entity, key = 1, np.int64(query.head), mix(mix(query.key, query.head), query.relation)
    gap = neighbour_gaps(ptr, neighbour, query.head, unlinked)
    for move in range(STEPS_PER_ENTITY * query.size):
        gaps, skips_head = len(gap) * (entity == query.head), is_among(unlinked, entity)
        width = ptr[entity + 1] - ptr[entity] - gaps - skips_head
        if size == query.size or width == 0:
            break
        edge = ptr[entity] + (np.int64(mix(key, move) >> np.uint64(33)) * width >> 31)
        edge = step_over(gap, 0, gaps, edge)
        entity = np.int64(neighbour[edge + (skips_head and query.head <= neighbour[edge])])
        if not seen[entity]:
            found[size], seen[entity] = entity, True
            size += 1
    for j in range(size):
        seen[found[j]] = False
    return found[:size]
