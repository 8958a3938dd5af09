"""One layer of message passing for one query, on the kernels that every predictor shares."""

from typing import NamedTuple

import numpy as np

from autosub.config.link import LinkPredictor
from autosub.jit import leaf
from autosub.models.cpu import aggregate, update
from autosub.models.cpu.by_query.projection import add_vectors, clear_vectors
from autosub.models.cpu.by_query.subgraph import Subgraph
from autosub.models.cpu.dropout import keep_factor
from autosub.models.cpu.matmul import BLOCK
from autosub.models.cpu.tensors import empty


class LayerWeights(NamedTuple):
    """As in `Predictor`."""

    from_state: np.ndarray
    from_incoming: np.ndarray
    bias: np.ndarray
    norm: np.ndarray


class Options(NamedTuple):
    activation: int
    shortcut: bool
    dropout: float
    dropout_keys: np.ndarray
    """`[layers]`; empty where no dropout applies."""


class Tape(NamedTuple):
    """What the layers compute, by layer. Without a backward pass, each layer writes over an earlier one's."""

    state: np.ndarray
    incoming: np.ndarray
    winner: np.ndarray
    keep: np.ndarray
    linear: np.ndarray
    spread: np.ndarray
    table: np.ndarray
    mixed: np.ndarray


class Gradients(NamedTuple):
    """Room for one layer's backward pass."""

    state: np.ndarray
    """`[2, nodes, dim]`: the layers take turns."""
    incoming: np.ndarray
    table: np.ndarray
    mixed: np.ndarray
    by_edge: np.ndarray
    blocks: np.ndarray


def new_tape(settings: LinkPredictor, nodes: int, slots: int, rank: int, is_training: bool) -> Tape:
    kept, dim = settings.layers if is_training else 1, settings.dim
    linear_rows = nodes if is_training else BLOCK
    return Tape(
        state=empty(kept + 1, nodes, dim),
        incoming=empty(kept, nodes, dim),
        winner=empty(kept, nodes if settings.aggregation == "max" else 0, dim),
        keep=empty(kept, nodes if is_training and settings.dropout else 0, dim),
        linear=empty(kept, linear_rows, dim),
        spread=empty(kept, linear_rows),
        table=empty(kept, slots, dim),
        mixed=empty(kept, rank),
    )


def new_gradients(dim: int, nodes: int, edges: int, slots: int, rank: int) -> Gradients:
    return Gradients(
        empty(2, nodes, dim), empty(nodes, dim), empty(slots, dim), empty(rank), empty(edges), empty(2, BLOCK, dim)
    )


@leaf
def _draw_dropout(keep: np.ndarray, options: Options, layer: int, own: Subgraph) -> None:
    """The rows of this query's nodes in the mask that `dropout_mask` draws for the whole batch."""
    dim = keep.shape[1]
    for row in range(len(keep)):
        for j in range(dim):
            keep[row, j] = keep_factor(options.dropout, options.dropout_keys[layer], own.node[row] * dim + j)


@leaf
def forward(
    tape: Tape,
    weights: LayerWeights,
    options: Options,
    layer: int,
    start: np.ndarray,
    weight: np.ndarray,
    own: Subgraph,
) -> None:
    """The state after `layer`, whose table must be filled. `weight` has a factor for each edge."""
    place, rows, states = layer % len(tape.incoming), own.rows[layer + 1], len(tape.state)
    state, out = tape.state[layer % states][: own.rows[layer]], tape.state[(layer + 1) % states][:rows]
    incoming, winner, keep = tape.incoming[place][:rows], tape.winner[place][:rows], tape.keep[place][:rows]
    no_shift, speaking = incoming[:0], weight[: own.edges[layer]]
    aggregate.forward(incoming, winner, state, tape.table[place], no_shift, speaking, own.source, own.target, own.slot)
    add_vectors(incoming, 0, start, 0, len(start))

    _draw_dropout(keep, options, layer, own)
    from_state, from_incoming = weights.from_state[layer], weights.from_incoming[layer]
    operands = state, incoming, from_state, from_incoming, weights.bias[layer], weights.norm[layer], keep
    update.forward(out, operands, options.activation, options.shortcut, (tape.linear[place], tape.spread[place]))


@leaf
def update_back(
    work: Gradients,
    grads: LayerWeights,
    tape: Tape,
    weights: LayerWeights,
    transposed: tuple,
    options: Options,
    layer: int,
    own: Subgraph,
) -> None:
    """From the gradient of the state after `layer`: those of its weights, of what came in, and of the shortcut."""
    rows, rows_before = own.rows[layer + 1], own.rows[layer]
    state, incoming, keep = tape.state[layer][:rows_before], tape.incoming[layer][:rows], tape.keep[layer][:rows]
    from_state, from_incoming = weights.from_state[layer], weights.from_incoming[layer]
    update.backward(
        (
            work.state[layer % 2][:rows_before],
            work.incoming[:rows],
            grads.from_state[layer],
            grads.from_incoming[layer],
            grads.bias[layer],
            grads.norm[layer],
        ),
        work.state[(layer + 1) % 2][:rows],
        (state, incoming, from_state, from_incoming, weights.bias[layer], weights.norm[layer], keep),
        (transposed[0][layer], transposed[1][layer]),
        options.activation,
        options.shortcut,
        (tape.linear[layer], tape.spread[layer]),
        (work.blocks[0], work.blocks[1]),
    )


@leaf
def aggregate_back(
    work: Gradients, grad_weight: np.ndarray, tape: Tape, layer: int, weight: np.ndarray, own: Subgraph
) -> None:
    """From the gradient of what came in: that of the table, and what it adds to the state's and to `grad_weight`."""
    edges, no_shift = own.edges[layer], work.table[:0]
    by_edge = work.by_edge[: edges if len(grad_weight) else 0]
    clear_vectors(work.table, 0, own.slots[layer] * work.table.shape[1])
    outputs = work.state[layer % 2], work.table, no_shift, by_edge
    inputs = work.incoming, tape.winner[layer], tape.state[layer], tape.table[layer], no_shift, weight[:edges]
    aggregate.backward(*(outputs + inputs + (own.source, own.target, own.slot)))
    for edge in range(len(by_edge)):
        grad_weight[edge] += by_edge[edge]
