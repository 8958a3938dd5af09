"""The factor of each edge's messages in one query, with `DegreeScaling` if the predictor has it."""

from typing import NamedTuple

import numpy as np

from autosub.jit import leaf
from autosub.models.cpu.by_query.subgraph import Subgraph
from autosub.models.cpu.simd import LANES, exp, item, load, store
from autosub.models.cpu.tensors import empty
from autosub.models.scaling import OWN_RATE
from autosub.sampling.subgraph.features import DEGREES


class ScalingWeights(NamedTuple):
    """As in `DegreeScaling`."""

    shared: np.ndarray
    own: np.ndarray


class BatchWeights(NamedTuple):
    unscaled: np.ndarray
    """`[edges]`, from `Predictor.edge_weights`."""
    degrees: np.ndarray
    """As in a `Batch`."""


class EdgeWeights(NamedTuple):
    weight: np.ndarray
    grad_weight: np.ndarray
    """By edge of the query."""
    powers: np.ndarray
    """`[slots, DEGREES]`; in the backward pass, their gradients."""


def new_edge_weights(edges: int, slots: int) -> EdgeWeights:
    room = edges + LANES  # the last vector reaches past the last edge
    return EdgeWeights(empty(room), empty(room), empty(slots, DEGREES))


@leaf
def weigh_edges(work: EdgeWeights, weights: ScalingWeights, batch: BatchWeights, own: Subgraph) -> None:
    edges, weight, batch_edges = own.edges[-1], work.weight, len(batch.unscaled)
    if not len(weights.shared):
        for edge in range(edges):
            weight[edge] = item(batch.unscaled, own.edge[edge])
        return
    for slot in range(own.slots[-1]):
        for j in range(DEGREES):
            work.powers[slot, j] = weights.shared[j] + np.float32(OWN_RATE) * weights.own[j, own.relation[slot]]
    for edge in range(edges):
        exponent, slot, place = np.float32(0), own.slot[edge], own.edge[edge]
        for j in range(DEGREES):
            exponent += item(work.powers, slot * DEGREES + j) * item(batch.degrees, j * batch_edges + place)
        weight[edge] = exponent
    for edge in range(0, edges, LANES):
        store(weight, edge, exp(load(weight, edge)))
    for edge in range(edges):
        weight[edge] *= item(batch.unscaled, own.edge[edge])


@leaf
def weigh_edges_back(grads: ScalingWeights, work: EdgeWeights, batch: BatchWeights, own: Subgraph) -> None:
    """For a predictor with degree scaling."""
    grad_powers, batch_edges = work.powers, len(batch.unscaled)
    for slot in range(own.slots[-1]):
        for j in range(DEGREES):
            grad_powers[slot, j] = 0
    for edge in range(own.edges[-1]):
        grad_exponent, row = work.grad_weight[edge] * work.weight[edge], np.uint32(own.slot[edge])
        for j in range(DEGREES):
            grad_powers[row, j] += grad_exponent * item(batch.degrees, j * batch_edges + own.edge[edge])
    for slot in range(own.slots[-1]):
        for j in range(DEGREES):
            grads.shared[j] += grad_powers[slot, j]
            grads.own[j, own.relation[slot]] += np.float32(OWN_RATE) * grad_powers[slot, j]
