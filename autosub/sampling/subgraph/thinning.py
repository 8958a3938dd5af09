"""Thins each entity's incoming edges to a fan-out. Edges out of a query's head are never dropped."""

from typing import NamedTuple

import numpy as np

from autosub.config.link import LinkSampler
from autosub.data.graph import Graph
from autosub.jit import kernel
from autosub.sampling.hashing import mix
from autosub.sampling.labor import CONVERGED, labor_probabilities
from autosub.sampling.neighbours import choose
from autosub.sampling.subgraph.edges import Edges, Pairs, expand
from autosub.sampling.subgraph.entities import Nodes
from autosub.sampling.subgraph.fanout import draw, in_degrees, labor_by_pairs
from autosub.sampling.subgraph.lookup import group

_ROUNDS = {"labor1": 1, "labor_star": CONVERGED}


class Thinned(NamedTuple):
    """The edges that remain. A sum weighs them by `weight`, and a mean divides that by `in_degree`."""

    edges: Edges
    weight: np.ndarray
    in_degree: np.ndarray


def thin(graph: Graph, nodes: Nodes, pairs: Pairs, settings: LinkSampler, key: int) -> Thinned:
    """Keep `fanout` edges a node in expectation, besides those from the head."""
    is_head = np.zeros(len(nodes.entity), np.bool_)
    is_head[nodes.ptr[:-1]] = True
    in_degree, free = in_degrees(pairs, is_head)
    if settings.fanout == "all":
        edges = expand(graph.link, pairs)
        return Thinned(edges, np.ones(len(edges.source), np.float32), in_degree)
    if settings.thinning in ("labor0", "labor_ppr"):
        by_score = settings.thinning == "labor_ppr"
        edges, probability = labor_by_pairs(graph, nodes, is_head, pairs, free, settings.fanout, by_score, key)
    else:
        edges, probability = _by_rows(
            nodes, expand(graph.link, pairs), is_head, settings.thinning, settings.fanout, key
        )
    if settings.estimator == "none":
        kept = np.bincount(edges.target, minlength=len(is_head)).astype(np.float32)
        return Thinned(edges, np.ones_like(probability), kept)
    weight = 1 / probability
    if settings.estimator == "hajek":
        _rescale(weight, edges, is_head, free)
    return Thinned(edges, weight, in_degree)


def _by_rows(nodes: Nodes, edges: Edges, is_head: np.ndarray, method: str, fanout: int, key: int) -> tuple:
    """The methods that need each node's whole row of edges."""
    size, free = len(is_head), np.flatnonzero(~is_head[edges.source])
    if method == "ns":  # in a fixed order, so that the choice depends on the row's content alone
        free = free[np.lexsort((edges.relation[free], nodes.entity[edges.source[free]]))]
    row_ptr, order = group(edges.target[free], size)
    rows, probability = free[order], np.ones(len(edges.source), np.float32)
    draws = _draws(nodes.entity[edges.source], edges.relation, key)
    if method == "ns":
        lengths = np.diff(row_ptr)
        probability[rows] = np.minimum(1, fanout / np.repeat(lengths, lengths))
        draws[rows] = _dropped(row_ptr, nodes.entity, fanout, key)
    else:
        unit, units = _units(*group(edges.source[rows], size), edges.relation[rows])
        probability[rows] = labor_probabilities(row_ptr, unit, units, fanout, _ROUNDS[method])
    kept = np.flatnonzero(draws < probability)
    return Edges(*(column[kept] for column in edges)), probability[kept]


@kernel
def _draws(entity: np.ndarray, relation: np.ndarray, key: int) -> np.ndarray:
    draws = np.empty(len(entity), np.float32)
    for edge in range(len(draws)):
        draws[edge] = draw(key, entity[edge], relation[edge])
    return draws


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
    draws, chosen = np.zeros(row_ptr[-1], np.float32), np.empty(min(fanout, row_ptr[-1]), np.int64)
    for node in range(len(entity)):
        start, stop = row_ptr[node], row_ptr[node + 1]
        if stop - start > fanout:
            choose(mix(key, entity[node]), stop - start, fanout, chosen)
            draws[start:stop] = 1
            for position in chosen:
                draws[start + position] = 0
    return draws


@kernel
def _rescale(weight: np.ndarray, edges: Edges, is_head: np.ndarray, free: np.ndarray) -> None:
    """Hájek's estimator: make the weights of a row's thinned edges add up to their number before thinning."""
    total = np.zeros(len(is_head), np.float32)
    for edge in range(len(weight)):
        total[np.uint32(edges.target[edge])] += (
            np.float32(0) if is_head[np.uint32(edges.source[edge])] else weight[edge]
        )
    for edge in range(len(weight)):
        if not is_head[np.uint32(edges.source[edge])]:
            weight[edge] *= np.float32(free[np.uint32(edges.target[edge])]) / total[np.uint32(edges.target[edge])]
