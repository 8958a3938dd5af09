"""The entities among which a scorer with vectors looks for answers."""

import numpy as np
import torch
from torch import Tensor

from autosub.data.graph import Graph
from autosub.jit import kernel
from autosub.sampling.subgraph.lookup import find, source_span
from autosub.scorers.lists import Lists
from autosub.scorers.scorer import NOBODY, Asked

POOL_SIZE = 2**17
"""Every query is compared with the whole pool. On a larger graph, only so many of the best-connected are in it."""


def best_connected(graph: Graph) -> np.ndarray:
    """Up to `POOL_SIZE` entities of the training triples, sorted."""
    return np.sort(np.argsort(-graph.degree[: graph.entities], kind="stable")[:POOL_SIZE])


class Pool:
    """Sorted `entities` and their `[entities, width]` `vectors`."""

    def __init__(self, graph: Graph, entities: np.ndarray, vectors: Tensor) -> None:
        self._graph, self._entities, self._vectors = graph, entities, vectors

    def compare(self, asked: Asked, probes: Tensor) -> Tensor:
        """The dot products of `[queries, width]` `probes` with the pool's entities that can be answers."""
        return probes @ self._vectors[: np.searchsorted(self._entities, asked.entities)].T

    def best(self, scores: Tensor, count: int) -> Lists:
        """The entities with the highest of the `scores` that `compare` gave."""
        value, place = scores.topk(min(count, scores.shape[1]), dim=1)
        is_found = value.isfinite().numpy()
        return Lists(np.where(is_found, self._entities[place], NOBODY), np.where(is_found, value.numpy(), 0))

    def without_known(self, asked: Asked, scores: Tensor) -> Tensor:
        """`scores`, changed in place: minus infinity for the answers that the graph holds."""
        _strike_known(self._graph, asked.head, asked.relation, self._entities[: scores.shape[1]], scores.numpy())
        return scores

    def normaliser(self, scores: Tensor) -> Tensor:
        """`[queries, 1]`: what to take from a score to make it a log-probability."""
        return torch.logsumexp(scores, 1, keepdim=True).nan_to_num(neginf=0.0)


@kernel
def _strike_known(graph: Graph, head: np.ndarray, relation: np.ndarray, pool: np.ndarray, scores: np.ndarray) -> None:
    for i in range(len(head)):
        start, stop = source_span(graph, head[i], relation[i] ^ 1)
        for answer in graph.source[start:stop]:
            place = find(pool, 0, len(pool), np.int64(answer))
            if place >= 0:
                scores[i, place] = -np.inf
