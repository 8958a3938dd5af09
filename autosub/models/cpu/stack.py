"""All layers as one autograd node, which calls the kernels on plain arrays.

On subgraphs of a few hundred entities, a torch call for each op would cost as much as the kernels do.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from autosub.config.link import LinkPredictor
from autosub.models.cpu import aggregate, attention, gru, update
from autosub.models.cpu.matmul import BLOCK
from autosub.models.cpu.tensors import ABSENT, empty, transposed, view, zeros
from autosub.models.operands import Flow

_MATRICES = ("projection", "from_state", "from_incoming", "from_x", "from_old")


class Weights(NamedTuple):
    """Every input that has a gradient; None where a model has no such part. The last four are the GRU's."""

    start: Any
    weight: Any
    scale: Any
    shift: Any
    projection: Any
    context: Any
    direction: Any
    from_state: Any
    from_incoming: Any
    bias: Any
    norm: Any
    from_x: Any
    from_old: Any
    bias_x: Any
    bias_old: Any

    def layer(self, layer: int) -> "Weights":
        """The arrays of one layer, absent ones as empty matrices."""
        stacked = (ABSENT if array is None else array[layer] for array in self[2:-4])
        return Weights._make((*self[:2], *stacked, *self[-4:]))


class _Tape(NamedTuple):
    """What one layer's backward pass needs of its forward pass."""

    state: np.ndarray
    projected: np.ndarray
    alpha: np.ndarray | None
    weight: np.ndarray
    winner: np.ndarray
    incoming: np.ndarray
    linear: tuple[np.ndarray, np.ndarray]
    x: np.ndarray


class _Pass:
    def __init__(self, settings: LinkPredictor, flow: Flow, by_query: bool, needs_tape: bool, weights: Weights) -> None:
        self.settings, self.weights, self.rows, self.edges = settings, weights, flow.rows, flow.edges
        self.head, self.source, self.target, self.slot = map(view, (flow.head, flow.source, flow.target, flow.slot))
        self.wiring = self.source, self.target, self.slot if by_query else view(flow.relation)
        self.keep, self.is_gru = [view(mask) for mask in flow.keep], settings.update == "gru"
        self.options = update.ACTIVATIONS.index(settings.activation), settings.shortcut and not self.is_gru
        self.needs_tape = needs_tape
        self.scratch = tuple(empty(2, BLOCK, settings.dim))
        self.gates = tuple(empty(2, BLOCK, 3 * settings.dim)) if self.is_gru else ()

    def forward(self, layer: int, state: np.ndarray) -> tuple[np.ndarray, _Tape]:
        w, shape = self.weights.layer(layer), (self.rows[layer + 1], self.settings.dim)
        weight, projected, alpha = w.weight[: self.edges[layer]], ABSENT, None
        if w.direction.size:
            projected, alpha = empty(len(state), len(w.direction)), np.empty_like(weight)
            attention.forward(alpha, projected, state, w.projection, w.context, w.direction, self.source, self.slot)
            weight = weight * alpha
        incoming, x = empty(*shape), empty(*shape)
        winner = empty(*shape) if self.settings.aggregation == "max" else ABSENT
        aggregate.forward(incoming, winner, state, w.scale, w.shift, weight, *self.wiring)
        incoming[self.head] += w.start
        rows = len(x) if self.needs_tape else BLOCK
        tape = _Tape(
            state, projected, alpha, weight, winner, incoming, (empty(rows, shape[1]), np.empty(rows, np.float32)), x
        )
        update.forward(x, self._operands(layer, w, tape), *self.options, tape.linear)
        if not self.is_gru:
            return x, tape
        gru.forward(out := empty(*shape), (x, state, *w[-4:]), float(self.settings.shortcut), *self.gates)
        return out, tape

    def backward(self, layer: int, grad: np.ndarray, tape: _Tape, grads: Weights, flipped: Weights) -> np.ndarray:
        """Add a layer's share to `grads`, and give the gradient of the state before it."""
        w, g, t = self.weights.layer(layer), grads.layer(layer), flipped.layer(layer)
        outputs: tuple[np.ndarray, ...]
        grad_state, grad_incoming = empty(*tape.state.shape), empty(*grad.shape)
        if self.is_gru:
            outputs, carry = (empty(*grad.shape), grad_state, *g[-4:]), float(self.settings.shortcut)
            gru.backward(outputs, grad, (tape.x, tape.state, *w[-4:]), (t.from_x, t.from_old), carry, *self.gates)
            grad = outputs[0]
        outputs = (grad_state, grad_incoming, g.from_state, g.from_incoming, g.bias, g.norm)
        operands = self._operands(layer, w, tape)
        update.backward(
            outputs, grad, operands, (t.from_state, t.from_incoming), *self.options, tape.linear, self.scratch
        )
        g.start[:] += grad_incoming[self.head]

        by_edge = np.empty(len(tape.weight) if tape.alpha is not None or g.weight is not None else 0, np.float32)
        inputs: tuple[np.ndarray, ...] = grad_incoming, tape.winner, tape.state, w.scale, w.shift, tape.weight
        aggregate.backward(grad_state, g.scale, g.shift, by_edge, *inputs, *self.wiring)
        if g.weight is not None:
            g.weight[: len(by_edge)] += by_edge if tape.alpha is None else by_edge * tape.alpha
        if tape.alpha is not None:
            outputs = (grad_state, g.projection, g.context, g.direction, zeros(*tape.projected.shape))
            inputs = (
                by_edge * tape.weight * (1 - tape.alpha),
                tape.projected,
                tape.state,
                t.projection,
                w.context,
                w.direction,
            )
            attention.backward(outputs, *inputs, self.source, self.slot)
        return grad_state

    def _operands(self, layer: int, w: Weights, tape: _Tape) -> tuple[np.ndarray, ...]:
        state = ABSENT if self.is_gru else tape.state
        return state, tape.incoming, w.from_state, w.from_incoming, w.bias, w.norm, self.keep[layer]


class Propagate(torch.autograd.Function):
    """Gives every layer's states if the predictor concatenates them, and else the last layer's."""

    @staticmethod
    def forward(
        ctx: Any, options: tuple[LinkPredictor, Flow, bool, bool], *inputs: Tensor | None
    ) -> tuple[Tensor, ...]:
        settings, flow, _, needs_tape = options
        ctx.run = run = _Pass(*options, Weights(*(None if x is None else view(x) for x in inputs)))
        state = zeros(flow.rows[0], settings.dim)
        state[run.head] = run.weights.start
        ctx.tapes = []
        states: list[np.ndarray] = []
        for layer in range(settings.layers):
            state, tape = run.forward(layer, state)
            ctx.tapes += [tape] if needs_tape else []
            states = [*states, state] if settings.concatenate else [state]
            del tape
        return tuple(map(torch.from_numpy, states))

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        run, weights = ctx.run, ctx.run.weights
        grads = Weights(*(None if array is None else zeros(*array.shape) for array in weights))
        grads = grads if ctx.needs_input_grad[2] else grads._replace(weight=None)
        named = zip(weights._fields, weights, strict=True)
        flipped = Weights(*(transposed(x) if name in _MATRICES and x is not None else None for name, x in named))
        grad = view(outer[-1])
        for layer in reversed(range(len(ctx.tapes))):
            grad = run.backward(layer, grad, ctx.tapes[layer], grads, flipped)
            if layer and len(outer) > 1:
                grad += view(outer[layer - 1])
        grads.start[:] += grad[run.head]
        return None, *(None if array is None else torch.from_numpy(array) for array in grads)
