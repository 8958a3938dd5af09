"""The entities that lead to an entity under one relation, as a query may see them: without its hidden edges."""

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import leaf
from autosub.sampling.subgraph.lookup import find
from autosub.sampling.subgraph.queries import Queries, lost

Sources = tuple[int, int, int]
"""A start in the graph's `source`, a count, and an entity to step over."""


@leaf
def sources_at(graph: Graph, queries: Queries, i: int, entity: int, position: int) -> Sources:
    """Who leads to `entity` under its `incoming[position]`."""
    start, is_end = graph.source_ptr[position], entity == queries.head[i] or entity == queries.answer[i]
    count = graph.source_ptr[position + 1] - start
    if is_end and lost(queries, i, entity, graph.incoming[position]):
        return start, count - 1, queries.head[i] + queries.answer[i] - entity
    return start, count, 2**32


@leaf
def sources_of(graph: Graph, queries: Queries, i: int, entity: int, relation: int) -> Sources:
    position = find(graph.incoming, graph.incoming_ptr[entity], graph.incoming_ptr[entity + 1], relation)
    return sources_at(graph, queries, i, entity, position) if position >= 0 else (0, 0, 0)


@leaf
def source_at(source: np.ndarray, row: Sources, j: int) -> np.int64:
    at = np.uint64(row[0] + j)
    return np.int64(source[at + np.uint64(source[at] >= row[2])])


@leaf
def spaced(source: np.ndarray, row: Sources, j: int, taken: int) -> np.int64:
    """The `j`th of `taken` evenly spaced members."""
    return source_at(source, row, j * row[1] // taken)
