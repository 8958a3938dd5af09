"""Thins each entity's incoming edges to a fan-out. Edges out of a query's head are never dropped."""

from typing import NamedTuple

import numpy as np

from autosub.jit import kernel
from autosub.sampling.edges import Edges
from autosub.sampling.entities import FLOOR, Nodes
from autosub.sampling.hashing import mix, uniform
from autosub.sampling.labor import CONVERGED, importance_probabilities, labor_probabilities, row_scale
from autosub.sampling.lookup import group
from autosub.sampling.neighbours import choose

_ROUNDS = {"labor1": 1, "labor_star": CONVERGED}
_ESTIMATORS = ("none", "horvitz_thompson", "hajek")


class Thinned(NamedTuple):
    """The edges that remain. A sum weighs them by `weight`, and a mean divides that by `in_degree`."""

    edges: Edges
    weight: np.ndarray
    in_degree: np.ndarray


def thin(nodes: Nodes, edges: Edges, fanout: int | None, method: str, estimator: str, key: int) -> Thinned:
    """Keep `fanout` edges a node in expectation, besides those from the head; all of them for None."""
    size = len(nodes.entity)
    if fanout is None:
        in_degree = np.bincount(edges.target, minlength=size).astype(np.float32)
        return Thinned(edges, np.ones(len(edges.source), np.float32), in_degree)
    is_head = np.zeros(size, np.bool_)
    is_head[nodes.ptr[:-1]] = True
    probability, draw = _labor0(nodes.entity, is_head, edges, fanout, key)
    if method != "labor0":
        free = np.flatnonzero(~is_head[edges.source])
        if method == "ns":  # in a fixed order, so that the choice depends on the row's content alone
            free = free[np.lexsort((edges.relation[free], nodes.entity[edges.source[free]]))]
        row_ptr, order = group(edges.target[free], size)
        rows = free[order]
        if method == "ns":
            draw[rows] = _dropped(row_ptr, nodes.entity, fanout, key)
        elif method == "labor_ppr":
            probability[rows] = importance_probabilities(row_ptr, nodes.score[edges.source[rows]] + FLOOR, fanout)
        else:
            unit, units = _units(*group(edges.source[rows], size), edges.relation[rows])
            probability[rows] = labor_probabilities(row_ptr, unit, units, fanout, _ROUNDS[method])
    return _keep(edges, is_head, probability, draw, _ESTIMATORS.index(estimator))


@kernel
def _labor0(entity: np.ndarray, is_head: np.ndarray, edges: Edges, fanout: int, key: int) -> tuple:
    """Each edge's probability, and its draw: one for each (source, relation), so parallel edges differ."""
    source, target, relation = edges
    degree = np.zeros(len(entity), np.int32)
    for edge in range(len(source)):
        degree[np.uint32(target[edge])] += not is_head[np.uint32(source[edge])]
    scale = np.empty(len(entity), np.float32)
    for node in range(len(entity)):
        scale[node] = row_scale(degree[node], np.int64(degree[node]), fanout)
    probability, draw = np.empty(len(source), np.float32), np.empty(len(source), np.float32)
    for edge in range(len(source)):
        sender = np.uint32(source[edge])
        probability[edge] = np.float32(1) if is_head[sender] else scale[np.uint32(target[edge])]
        draw[edge] = uniform(key, (np.int64(entity[sender]) << 31) + relation[edge])
    return probability, draw


@kernel
def _units(source_ptr: np.ndarray, order: np.ndarray, relation: np.ndarray) -> tuple:
    """A compact id for each edge's (source, relation), given the edges grouped by source."""
    unit = np.empty(len(relation), np.uint32)
    latest = np.full(relation.max() + 1 if len(relation) else 0, -1, np.int64)
    units = 0
    for node in range(len(source_ptr) - 1):
        first = units
        for edge in order[source_ptr[node] : source_ptr[node + 1]]:
            if latest[relation[edge]] < first:
                latest[relation[edge]] = units
                units += 1
            unit[edge] = latest[relation[edge]]
    return unit, units


@kernel
def _dropped(row_ptr: np.ndarray, entity: np.ndarray, fanout: int, key: int) -> np.ndarray:
    """Neighbour sampling as draws: 0 for the edges that it keeps, 1 for the others."""
    draw, chosen = np.zeros(row_ptr[-1], np.float32), np.empty(min(fanout, row_ptr[-1]), np.int64)
    for node in range(len(entity)):
        start, stop = row_ptr[node], row_ptr[node + 1]
        if stop - start > fanout:
            choose(mix(key, entity[node]), stop - start, fanout, chosen)
            draw[start:stop] = 1
            for position in chosen:
                draw[start + position] = 0
    return draw


@kernel
def _keep(edges: Edges, is_head: np.ndarray, probability: np.ndarray, draw: np.ndarray, estimator: int) -> Thinned:
    room = len(draw) + 1
    source, target, relation = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.int32)
    weight, in_degree = np.empty(room, np.float32), np.zeros(len(is_head), np.float32)
    size = np.uint64(0)
    for edge in range(len(draw)):
        source[size], target[size], relation[size] = (edges.source[edge], edges.target[edge], edges.relation[edge])
        weight[size] = probability[edge]
        kept = draw[edge] < probability[edge]
        in_degree[np.uint32(edges.target[edge])] += kept | (estimator > 0)
        size += np.uint64(kept)
    for edge in range(size):
        weight[edge] = np.float32(1) / weight[edge] if estimator > 0 else np.float32(1)
    if estimator == 2:  # Hájek: rescale the weights of each row's thinned edges to add up to their number
        wanted, total = in_degree.copy(), np.zeros(len(is_head), np.float32)
        for edge in range(size):
            certain = is_head[np.uint32(source[edge])]
            wanted[np.uint32(target[edge])] -= certain
            total[np.uint32(target[edge])] += np.float32(0) if certain else weight[edge]
        for edge in range(size):
            if not is_head[np.uint32(source[edge])]:
                weight[edge] *= wanted[np.uint32(target[edge])] / total[np.uint32(target[edge])]
    return Thinned(Edges(source[:size], target[:size], relation[:size]), weight[:size], in_degree)
