"""The entities that lead to an entity under one relation, as a query may see them: without its hidden edges."""

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import leaf
from autosub.sampling.subgraph.gaps import step_over
from autosub.sampling.subgraph.lookup import find
from autosub.sampling.subgraph.queries import Queries, hidden_into

Sources = tuple[int, int, int, int]
"""A start in the graph's `source` and a count; then a start and a count in the queries' `gap`, to step over."""


@leaf
def sources_at(graph: Graph, queries: Queries, i: int, entity: int, position: int) -> Sources:
    """Who leads to `entity` under its `incoming[position]`."""
    start = graph.source_ptr[position]
    first_gap, gaps = hidden_into(queries, i, entity, graph.incoming[position])
    return start, graph.source_ptr[position + 1] - start - gaps, first_gap, gaps


@leaf
def sources_of(graph: Graph, queries: Queries, i: int, entity: int, relation: int) -> Sources:
    position = find(graph.incoming, graph.incoming_ptr[entity], graph.incoming_ptr[entity + 1], relation)
    return sources_at(graph, queries, i, entity, position) if position >= 0 else (0, 0, 0, 0)


@leaf
def source_at(graph: Graph, queries: Queries, row: Sources, j: int) -> np.int64:
    """The `j`th member of `row`."""
    return np.int64(graph.source[np.uint64(step_over(queries.gap, row[2], row[3], row[0] + j))])


@leaf
def spaced(graph: Graph, queries: Queries, row: Sources, j: int, taken: int) -> np.int64:
    """The `j`th of `taken` evenly spaced members."""
    return source_at(graph, queries, row, j * row[1] // taken)
