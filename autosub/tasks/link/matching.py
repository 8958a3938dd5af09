"""Weighs training triples so that they look like held-out ones.

A training query hides its own triple, which often leaves one end with no edge at all. Most splits never hold such a
triple out. So training on all triples alike spends time on queries that will not come, and teaches a wrong prior.

A triple's *kind* is what its two ends look like without it: how well connected each is, and whether they are linked.
"""

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel
from autosub.sampling.subgraph.lookup import find_pair

DEGREE_STEPS = np.array([1, 2, 3, 5, 9, 17, 65])
"""The degrees at which an entity counts as better connected than before."""
KINDS = 2 * (len(DEGREE_STEPS) + 1) ** 2
MOST_WEIGHT = 10
"""A few triples that were drawn more often than this would be learnt by heart."""
PRIOR_TRIPLES = 5
"""Added to both counts of a kind, so that a handful of validation triples moves its weight little."""


def kinds_of(graph: Graph, triples: np.ndarray, are_in_graph: bool) -> np.ndarray:
    """The kind of each triple, as a number below `KINDS`."""
    own_edges = int(are_in_graph)
    head, tail = (np.digitize(graph.degree[ends] - own_edges, DEGREE_STEPS) for ends in (triples[:, 0], triples[:, 2]))
    degrees = np.minimum(head, tail) * (len(DEGREE_STEPS) + 1) + np.maximum(head, tail)
    are_linked = _links(graph, triples[:, 0].astype(np.int64), triples[:, 2].astype(np.int64)) > own_edges
    return 2 * degrees + are_linked


def kind_weights(expected: np.ndarray, found: np.ndarray) -> np.ndarray:
    """By kind, how much more often it is `found` in validation than would be `expected` from training."""
    return np.minimum((found + PRIOR_TRIPLES) / (expected + PRIOR_TRIPLES), MOST_WEIGHT)


@kernel
def _links(graph: Graph, head: np.ndarray, tail: np.ndarray) -> np.ndarray:
    """For each pair of entities, the graph's triples between them."""
    links = np.zeros(len(head), np.int64)
    for i in range(len(head)):
        pair, _ = find_pair(graph.partner_ptr, graph.partner, head[i], tail[i])
        if pair >= 0:
            links[i] = graph.link_ptr[pair + 1] - graph.link_ptr[pair]
    return links
