"""Takes each query of a batch through the predictor and, in training, back again."""

from typing import NamedTuple

import numpy as np

from autosub.jit import kernel
from autosub.models.cpu.by_query import layers, readout, rule_figures, tables
from autosub.models.cpu.by_query.edge_weights import (
    BatchWeights,
    EdgeWeights,
    ScalingWeights,
    weigh_edges,
    weigh_edges_back,
)
from autosub.models.cpu.by_query.projection import add_vectors, clear_vectors, copy_vectors
from autosub.models.cpu.by_query.softmax import Softmax, cross_entropy
from autosub.models.cpu.by_query.subgraph import Levels, Subgraph, take_edges, take_nodes
from autosub.sampling.subgraph.features import SCALARS, Features
from autosub.sampling.subgraph.rules import Rules


class Weights(NamedTuple):
    """A predictor's weights, or their gradients. A part that it lacks has empty arrays."""

    query: np.ndarray
    outside: np.ndarray
    message: tables.MessageWeights
    scaling: ScalingWeights
    layer: layers.LayerWeights
    trust: rule_figures.TrustWeights
    readout: readout.ReadoutWeights


class Queries(NamedTuple):
    """What the predictor reads of a batch."""

    relation: np.ndarray
    levels: Levels
    edges: BatchWeights
    features: Features
    rules: Rules
    rule_ptr: np.ndarray
    """Where each query's rules start."""


class Forward(NamedTuple):
    """Room for one query's forward pass."""

    subgraph: Subgraph
    edges: EdgeWeights
    tape: layers.Tape
    mlp: readout.Operands
    counts: readout.Counts
    scaled_query: np.ndarray


class Backward(NamedTuple):
    """The gradients to add to, and room for one query's backward pass."""

    grads: Weights
    transposed: tuple[np.ndarray, np.ndarray]
    """The layers' `from_state` and `from_incoming`, with their last two axes swapped."""
    layer: layers.Gradients
    mlp: readout.Operands
    to_dense: np.ndarray
    scaled_query: np.ndarray


@kernel
def run(
    scores: np.ndarray,
    weights: Weights,
    options: layers.Options,
    batch: Queries,
    chosen: tuple[int, int],
    work: Forward,
    back: Backward,
    softmax: Softmax,
) -> float:
    """Write `scores`, by node of the batch, for every `chosen[1]`th query from `chosen[0]` on.

    Unless `softmax` is empty, also add the gradient of those queries' losses, and give the sum of the losses.
    """
    own, edges, tape, mlp, counts, scaled_query = work
    depth, dim, loss = len(own.edges), len(scaled_query), 0.0
    number, first_figure, query_scale = own.number, dim + SCALARS, np.float32(dim**-0.5)
    for i in range(chosen[0], len(batch.relation), chosen[1]):
        relation, first, last = batch.relation[i], batch.rule_ptr[i], batch.rule_ptr[i + 1]
        rules = Rules(batch.rules.target[first:last], batch.rules.slot[first:last], batch.rules.confidence[first:last])
        query = weights.query[relation]
        for j in range(dim):
            scaled_query[j] = query_scale * query[j]
        take_nodes(own, batch.levels, i)
        take_edges(own, batch.levels, i)
        nodes, reached = own.rows[depth + 1], own.rows[depth]

        weigh_edges(edges, weights.scaling, batch.edges, own)
        clear_vectors(tape.state, 0, own.rows[0] * dim)
        copy_vectors(tape.state, 0, query, 0, dim)
        for layer in range(depth):
            place = layer % len(tape.table)
            tables.mix_query(tape.mixed[place], weights.message, layer, query)
            tables.fill_table(tape.table[place], weights.message, layer, tape.mixed[place], own)
            layers.forward(tape, weights.layer, options, layer, query, edges.weight, own)

        dense, last_state = mlp.dense[:nodes], tape.state[depth % len(tape.state)][:reached]
        readout.gather_nodes(dense, counts, last_state, batch.features, own)
        rule_figures.count_figures(dense, first_figure, weights.trust, scaled_query, rules, number)
        rule_figures.take_logarithms(dense, first_figure)
        readout.gather_weights(mlp, weights.readout, query, scaled_query)
        readout.forward(mlp, weights.readout, counts, nodes)
        for row in range(nodes):
            scores[own.node[row]] = mlp.scores[row]
        if not len(softmax.target):
            continue

        grads, grad_query, grad_scaled = back.grads, back.grads.query[relation], back.scaled_query
        own_loss, grad_outside = cross_entropy(
            back.mlp.scores, mlp.scores[:nodes], weights.outside[relation], softmax, i, own
        )
        loss += own_loss
        grads.outside[relation] += grad_outside

        clear_vectors(grad_scaled, 0, dim)
        readout.backward(back.mlp, grads.readout, mlp, weights.readout, back.to_dense, counts, nodes)
        readout.gather_weights_back(
            grad_query, grad_scaled, grads.readout, back.mlp, weights.readout, query, scaled_query
        )
        rule_figures.through_logarithm(back.mlp.dense, dense, first_figure)
        rule_figures.count_figures_back(
            grad_scaled, grads.trust, back.mlp.dense, first_figure, weights.trust, scaled_query, rules, number
        )
        for j in range(dim):
            grad_query[j] += query_scale * grad_scaled[j]

        for row in range(reached):
            copy_vectors(back.layer.state[depth % 2], row * dim, back.mlp.dense, row * dense.shape[1], dim)
        grad_weight = edges.grad_weight[: own.edges[-1] if len(weights.scaling.shared) else 0]
        clear_vectors(grad_weight, 0, len(grad_weight))
        for layer in range(depth - 1, -1, -1):
            layers.update_back(back.layer, grads.layer, tape, weights.layer, back.transposed, options, layer, own)
            add_vectors(grad_query, 0, back.layer.incoming, 0, dim)
            layers.aggregate_back(back.layer, grad_weight, tape, layer, edges.weight, own)
            grad_mixed, mixed = back.layer.mixed, tape.mixed[layer]
            tables.fill_table_back(grad_mixed, grads.message, back.layer.table, weights.message, layer, mixed, own)
            tables.mix_query_back(grad_query, grads.message, grad_mixed, weights.message, layer, query)
        add_vectors(grad_query, 0, back.layer.state, 0, dim)
        if len(grad_weight):
            weigh_edges_back(grads.scaling, edges, batch.edges, own)
    return loss
