"""Weighs training triples so that they look like held-out ones.

A training query hides its own triple, which often leaves one end with no edge at all. Most splits never hold such a
triple out. So training on all triples alike spends time on queries that will not come, and teaches a wrong prior.

A triple's *kind* is what its two ends look like without the edges that its query hides: how well connected each is,
and whether they are still linked.
"""

import numpy as np

from autosub.data.dataset import LeaveOut
from autosub.data.graph import Graph
from autosub.jit import kernel
from autosub.sampling.subgraph.lookup import find_pair, has_edge

DEGREE_STEPS = np.array([1, 2, 3, 5, 9, 17, 65])
"""The degrees at which an entity counts as better connected than before."""
KINDS = 2 * (len(DEGREE_STEPS) + 1) ** 2
MOST_WEIGHT = 10
"""A few triples that were drawn more often than this would be learnt by heart."""
PRIOR_TRIPLES = 5
"""Added to both counts of a kind, so that a handful of validation triples moves its weight little."""


def kinds_of(graph: Graph, triples: np.ndarray, leave_out: LeaveOut | None = None) -> np.ndarray:
    """The kind of each triple, as a number below `KINDS`. Training triples need the `leave_out` of their queries."""
    head, relation, tail = (triples[:, column].astype(np.int64) for column in range(3))
    links, is_mirrored = _links(graph, head, relation, tail)
    hidden = {None: 0, "edge": 1, "mirror": 1 + is_mirrored, "pair": links}[leave_out]
    first, second = (np.digitize(graph.degree[ends] - hidden, DEGREE_STEPS) for ends in (head, tail))
    degrees = np.minimum(first, second) * (len(DEGREE_STEPS) + 1) + np.maximum(first, second)
    return 2 * degrees + (links > hidden)


def kind_weights(expected: np.ndarray, found: np.ndarray) -> np.ndarray:
    """By kind, how much more often it is `found` in validation than would be `expected` from training."""
    return np.minimum((found + PRIOR_TRIPLES) / (expected + PRIOR_TRIPLES), MOST_WEIGHT)


@kernel
def _links(graph: Graph, head: np.ndarray, relation: np.ndarray, tail: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each triple: how many of the graph's triples join its ends, and whether one of them is its mirror image."""
    links, is_mirrored = np.zeros(len(head), np.int64), np.zeros(len(head), np.bool_)
    for i in range(len(head)):
        pair, _ = find_pair(graph.partner_ptr, graph.partner, head[i], tail[i])
        if pair >= 0:
            links[i] = graph.link_ptr[pair + 1] - graph.link_ptr[pair]
            is_mirrored[i] = head[i] != tail[i] and has_edge(graph, tail[i], 2 * relation[i], head[i])
    return links, is_mirrored
