"""Answers by analogy: entities that resemble a query's head, its *peers*, vote for what they are linked to."""

import threading

import numpy as np

from autosub.data.graph import Graph
from autosub.sampling.subgraph.tally import new_tally
from autosub.scorers.lists import Lists, add_up, linked
from autosub.scorers.scorer import NOBODY, Asked

PEERS = 64
MOST_LINKS = 32
"""At most this many of an entity's links are used."""
VOTED = 96
"""Only this many of the entities with the most votes are kept."""
SHARPNESS = 3
"""A peer's vote is its similarity to this power, so that a few close peers outweigh many distant ones."""


class Surroundings(threading.local):
    """What lies around a query's head and its peers. Each thread gets scratch space of its own."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._tally = graph, new_tally(len(graph.degree))

    def neighbours(self, asked: Asked) -> Lists:
        """The entities that each head is linked to."""
        return linked(self._graph, asked.head, np.full(len(asked.head), NOBODY), MOST_LINKS)

    def known_answers(self, asked: Asked) -> Lists:
        """The answers that the graph holds for each query."""
        return linked(self._graph, asked.head, asked.relation, MOST_LINKS)

    def votes(self, asked: Asked, peers: Lists) -> tuple[Lists, Lists]:
        """The votes of `peers`, weighed by their similarity: for their answers to the query, and for any neighbour."""
        strength = np.where(peers.item == asked.head[:, None], 0, np.maximum(peers.weight, 0)) ** SHARPNESS
        relation = np.repeat(asked.relation, peers.item.shape[1])
        return self._tallied(peers, strength, relation), self._tallied(peers, strength, np.full_like(relation, NOBODY))

    def _tallied(self, peers: Lists, strength: np.ndarray, relation: np.ndarray) -> Lists:
        links, queries = linked(self._graph, peers.item.ravel(), relation, MOST_LINKS), len(strength)
        weight = links.weight * strength.reshape(-1, 1)
        return add_up(Lists(links.item.reshape(queries, -1), weight.reshape(queries, -1)), self._tally, VOTED)


def with_logs(figures: list[np.ndarray]) -> np.ndarray:
    """Similarities and votes as `[queries, candidates, figures]`, and then their logs, which tell small ones apart."""
    plain = np.stack(figures, axis=2)
    return np.concatenate([plain, np.log(np.maximum(plain, 0) + np.float32(0.02))], axis=2)
