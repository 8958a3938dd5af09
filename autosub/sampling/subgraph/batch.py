"""What a sampler hands to a predictor."""

from dataclasses import dataclass

import numpy as np

from autosub.sampling.subgraph.edges import Edges
from autosub.sampling.subgraph.features import Features
from autosub.sampling.subgraph.rules import Rules


@dataclass(frozen=True)
class Batch:
    """The subgraphs of several queries, as one graph whose nodes are (query, entity) pairs."""

    relation: np.ndarray
    """`[queries]`: each query's directed relation."""
    head: np.ndarray
    """`[queries]`: the node of its head."""

    entity: np.ndarray
    """`[nodes]`: each node's entity."""
    query: np.ndarray
    """`[nodes]`: its query."""
    position: np.ndarray
    """`[nodes]`: its place among that query's nodes."""
    in_degree: np.ndarray
    """`[nodes]`: what a mean over its weighted edges divides by."""
    features: Features | None
    rules: Rules | None

    edges: Edges
    weight: np.ndarray
    """`[edges]`: the estimator's weights."""
    degrees: np.ndarray | None
    """`[DEGREES, edges]`: the log degrees of an edge's two ends in the whole graph."""

    nodes_within: tuple[int, ...] | None = None
    """In a batch ordered by depth, the first `nodes_within[l]` nodes lie within l hops of their head."""
    edges_within: tuple[int, ...] | None = None
    """And the first `edges_within[l]` edges leave them."""
