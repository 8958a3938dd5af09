"""Chooses the *cold* training queries: those that are asked as if their entity had no known answer.

An ordinary query hides one edge, so a drug with fifty targets is always seen with forty-nine. A predictor trained on
those alone learns to rely on them, and is lost when a drug has none.
"""

import numpy as np

from autosub.data.graph import Graph
from autosub.sampling.subgraph.lookup import popularity
from autosub.tasks.link.draws import Purpose, draws

MOST_HIDDEN = 1000
"""A query with more answers is never cold. Hiding takes time for each, and such a hub is like no new entity."""
MOST_RAISED = 0.5
"""Validation raises a relation's share of cold queries no higher than this."""
PRIOR_QUERIES = 10
"""Imagined queries with known answers, added so that a handful of validation queries raises a share only a little."""


def known_answers(graph: Graph, head: np.ndarray, relation: np.ndarray) -> np.ndarray:
    """How many answers the graph holds for each query."""
    return popularity(graph, head.astype(np.int64), relation.astype(np.int64) ^ 1) >> 32


def wanted_shares(graph: Graph, head: np.ndarray, relation: np.ndarray) -> np.ndarray:
    """By directed relation, the share of cold queries with which training resembles the held-out (head, relation, ?).

    A training query that has one answer lacks a known answer already, so only the excess over those counts.
    """
    asked = np.bincount(relation, minlength=graph.relations)
    lacking = np.bincount(relation, known_answers(graph, head, relation) == 0, graph.relations)
    held_out = lacking / (asked + PRIOR_QUERIES)
    single = np.bincount(graph.incoming[graph.incoming_count == 1] ^ 1, minlength=graph.relations)
    natural = single / (graph.frequency + 1)
    return np.clip((held_out - natural) / (1 - natural), 0, MOST_RAISED)


def choose_cold(
    graph: Graph, examples: np.ndarray, head: np.ndarray, relation: np.ndarray, share: np.ndarray, key: int
) -> np.ndarray:
    """Whether each of the training `examples` is cold in the step that has `key`.

    Each asks (head, relation, ?), and is cold with the chance `share`.
    """
    is_drawn = draws(key, Purpose.COLD_START, examples) < share
    return is_drawn & (known_answers(graph, head, relation) <= MOST_HIDDEN)
