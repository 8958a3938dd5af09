"""Chooses the training queries that are asked as if their entity had no known answer.

An ordinary query hides one edge, so a drug with fifty targets is always seen with forty-nine. A predictor trained on
those alone learns to rely on them, and is lost when a drug has none.
"""

import numpy as np

from autosub.data.graph import Graph
from autosub.sampling.subgraph.lookup import popularity
from autosub.tasks.link.draws import Purpose, draws

MOST_HIDDEN = 1000
"""A query with more answers is never cold. Hiding takes time for each, and such a hub is like no new entity."""


def known_answers(graph: Graph, head: np.ndarray, relation: np.ndarray) -> np.ndarray:
    """How many answers the graph holds for each query."""
    return popularity(graph, head.astype(np.int64), relation.astype(np.int64) ^ 1) >> 32


def choose_cold(
    graph: Graph, examples: np.ndarray, head: np.ndarray, relation: np.ndarray, share: float, key: int
) -> np.ndarray:
    """Whether each of the training `examples`, which ask (head, relation, ?), is cold in the step that has `key`."""
    is_drawn = draws(key, Purpose.COLD_START, examples) < share
    return is_drawn & (known_answers(graph, head, relation) <= MOST_HIDDEN)
