"""What the predictor is told about each entity and edge."""

from typing import NamedTuple

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel, leaf
from autosub.sampling.spans import span
from autosub.sampling.subgraph.edges import Edges
from autosub.sampling.subgraph.entities import FLOOR
from autosub.sampling.subgraph.lookup import group
from autosub.sampling.subgraph.queries import Queries, lost, lost_degree
from autosub.sampling.subgraph.sources import sources_of

SCALARS = 6
"""The first columns: log score, log degree, log counts for the query relation and its inverse, and two log votes."""
_DENSE = 4
"""Those that every node has."""
MAX_RELATIONS = 128
"""An entity shows its counts for at most this many relations, the first by id, which bounds a query's work."""
DEGREES = 4
"""Of an edge: its source's and its target's degree under its relation, and then one more than their whole degrees."""

_LOG1P = np.log1p(np.arange(256)).astype(np.float32)


class Features(NamedTuple):
    """A sparse `[nodes, SCALARS + relations]` matrix in CSR form."""

    ptr: np.ndarray
    column: np.ndarray
    value: np.ndarray


@leaf
def _log1p(count: int) -> np.float32:
    return _LOG1P[np.uint64(count)] if count < len(_LOG1P) else np.float32(np.log1p(count))


@leaf
def _degree(graph: Graph, queries: Queries, i: int, entity: int) -> int:
    return graph.degree[np.uint64(entity)] - lost_degree(queries, i, entity)


@kernel
def describe(
    graph: Graph, queries: Queries, entity: np.ndarray, query: np.ndarray, score: np.ndarray, votes: np.ndarray
) -> Features:
    """The features of each node, counted as if its query's hidden edges had never been in the graph."""
    rows, incoming, counts = graph.incoming_ptr, graph.incoming, graph.incoming_count
    room = SCALARS * len(entity) + 1
    for item in entity:
        room += min(rows[item + np.uint32(1)] - rows[item], MAX_RELATIONS)
    ptr, column, value = (np.empty(len(entity) + 1, np.int32), np.empty(room, np.int32), np.empty(room, np.float32))
    size = np.uint64(0)
    for node in range(len(entity)):
        item, i = entity[node], np.uint32(query[node])
        asked, degree = queries.relation[i], _degree(graph, queries, i, item)
        has_lost = degree < graph.degree[item]
        ptr[node] = first = size
        size += np.uint64(_DENSE)
        for kind in range(votes.shape[1]):
            if votes[node, kind] > 0:
                column[size], value[size] = _DENSE + kind, np.log1p(votes[node, kind] * np.float32(1e4)) / 4
                size += np.uint64(1)
        counted = size
        start, stop = rows[item], rows[item + np.uint32(1)]
        forward = backward = np.int64(0)
        if stop - start > MAX_RELATIONS:
            forward = sources_of(graph, queries, i, np.int64(item), asked)[1]
            backward = sources_of(graph, queries, i, np.int64(item), asked ^ 1)[1]
        for position in span(start, stop):
            relation, count = incoming[position], np.int64(counts[position])
            if has_lost:
                count -= lost(queries, i, item, relation)
            column[size], value[size] = SCALARS + relation, _log1p(count)
            forward = count if relation == asked else forward
            backward = count if relation == asked ^ 1 else backward
            size += np.uint64(count > 0)
            if size - counted == MAX_RELATIONS:
                break
        closeness = np.float32(1) + np.log(score[node] + FLOOR) * np.float32(0.125)
        for offset, scalar in enumerate((closeness, _log1p(degree), _log1p(forward), _log1p(backward))):
            column[first + np.uint64(offset)], value[first + np.uint64(offset)] = offset, scalar
    ptr[-1] = size
    return Features(ptr, column[:size], value[:size])


@kernel
def scalars_of(features: Features) -> np.ndarray:
    """The first SCALARS columns, as a dense matrix."""
    ptr, column, value = features
    scalars = np.zeros((len(ptr) - 1, SCALARS), np.float32)
    for node in range(len(scalars)):
        for entry in span(ptr[node], min(ptr[node + 1], ptr[node] + SCALARS)):
            if column[entry] < SCALARS:
                scalars[node, column[entry]] = value[entry]
    return scalars


@leaf
def _log_counts(graph: Graph, queries: Queries, i: int, entity: int, logs: np.ndarray) -> None:
    """For each relation that leads to `entity`, write into `logs` the logarithm of how often it does."""
    has_lost = lost_degree(queries, i, entity) > 0
    for position in span(graph.incoming_ptr[entity], graph.incoming_ptr[entity + 1]):
        relation, count = graph.incoming[position], np.int64(graph.incoming_count[position])
        if has_lost:
            count -= lost(queries, i, entity, relation)
        logs[relation] = _log1p(max(count - 1, 0))


@kernel
def edge_degrees(graph: Graph, queries: Queries, entity: np.ndarray, query: np.ndarray, edges: Edges) -> np.ndarray:
    """`[DEGREES, edges]` logs, counted in the whole graph. It goes node by node, which spares each edge a search."""
    logs = np.empty((DEGREES, len(edges.source)), np.float32)
    by_relation = np.empty(len(graph.frequency), np.float32)
    for end in range(2):
        ptr, order = group(edges.target if end else edges.source, len(entity))
        own, whole, to_this_end = logs[end], logs[2 + end], 1 - end
        for node in range(len(entity)):
            item, i = np.int64(entity[node]), np.uint32(query[node])
            log_degree = _log1p(_degree(graph, queries, i, item))
            # An entity with far more relations than it has edges here is cheaper to search after all.
            is_listed = graph.incoming_ptr[item + 1] - graph.incoming_ptr[item] <= 16 * (ptr[node + 1] - ptr[node])
            if is_listed:
                _log_counts(graph, queries, i, item, by_relation)
            for place in span(ptr[node], ptr[node + 1]):
                edge = np.uint32(order[place])
                relation = np.uint32(edges.relation[edge] ^ to_this_end)
                if not is_listed:
                    by_relation[relation] = _log1p(sources_of(graph, queries, i, item, np.int64(relation))[1] - 1)
                own[edge], whole[edge] = by_relation[relation], log_degree
    return logs
