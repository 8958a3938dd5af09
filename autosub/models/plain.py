"""The plain back end: the definition of every op, on any torch device."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from autosub.config.link import LinkPredictor
from autosub.models.inputs import INDEX_FIELDS, Inputs
from autosub.models.operands import (
    NORM_EPSILON,
    Attention,
    Bags,
    Custom,
    Flow,
    Mlp,
    Stack,
    Tables,
    Transform,
    Wiring,
    by_layer,
)

_ACTIVATIONS = {"identity": lambda x: x, "relu": torch.relu, "tanh": torch.tanh}


def grown(state: Tensor, rows: int) -> Tensor:
    """`state` with zero rows for the nodes that hold none yet."""
    return state if len(state) == rows else F.pad(state, (0, 0, 0, rows - len(state)))


class PlainBackend:
    """Scatters with torch-scatter where that is installed and `scatter` allows it, and else with torch."""

    index_type = torch.int64
    can_replay = False
    """Whether its ops take padded inputs, so that a training pass can be replayed as a CUDA graph."""

    def __init__(self, device: str | torch.device = "cpu", scatter: bool = True) -> None:
        self.device = torch.device(device)
        self._use_scatter = scatter and find_spec("torch_scatter") is not None

    def tensor(self, array: np.ndarray, dtype: torch.dtype | None = None) -> Tensor:
        """An array on the device. It travels through pinned memory, so that the host need not wait."""
        tensor = torch.from_numpy(array)
        if self.device.type != "cpu":
            tensor = (tensor.pin_memory() if self.device.type == "cuda" else tensor).to(self.device, non_blocking=True)
        return tensor if dtype in (None, tensor.dtype) else tensor.to(dtype)

    def indices(self, array: np.ndarray) -> Tensor:
        """Indices as this back end's ops take them."""
        return self.tensor(array, self.index_type)

    def send(self, inputs: Inputs) -> Inputs:
        """`inputs` with each array on the device."""
        return Inputs._make(
            self.tensor(field, self.index_type if name in INDEX_FIELDS else None)
            if isinstance(field, np.ndarray)
            else field
            for name, field in zip(Inputs._fields, inputs, strict=True)
        )

    def propagate(
        self, settings: LinkPredictor, stack: Stack, flow: Flow, start: Tensor, weight: Tensor
    ) -> list[Tensor]:
        """The `[nodes, dim]` states after the last layer, or after each if they are concatenated.

        h⁰ is `start` at each query's head and zero elsewhere; h ← h + ReLU(LayerNorm(W[h, AGG(MESS(h)) + h⁰])).
        """
        state = start.new_zeros(flow.rows[0], settings.dim).index_add_(0, flow.head, start)
        states: list[Tensor] = []
        messages, transforms = by_layer(stack.message, settings.layers), by_layer(stack.transform, settings.layers)
        for layer, keep in enumerate(flow.keep):
            incoming = self._incoming(layer, state, messages[layer], flow, weight, settings.aggregation == "max")
            x = self.transform(state, incoming.index_add_(0, flow.head, start), transforms[layer])
            x = _ACTIVATIONS[settings.activation](x)
            x = x if keep is None else x * keep
            state = grown(state, len(x))
            if gate := stack.gate:
                x = torch.gru_cell(x, state, gate.from_x.T, gate.from_state.T, gate.bias_x, gate.bias_state)
            state = state + x if settings.shortcut else x
            states = [*states, state] if settings.concatenate else [state]
        return states

    def _incoming(
        self, layer: int, state: Tensor, message: Tables | Custom, flow: Flow, weight: Tensor, is_max: bool
    ) -> Tensor:
        count, rows = flow.edges[layer], flow.rows[layer + 1]
        source, target, relation, slot, weight = (column[:count] for column in (*flow[1:5], weight))
        if not isinstance(message, Tables):
            messages = message(layer, state.index_select(0, source), grown(state, rows).index_select(0, target), slot)
            return self.reduce(messages * weight[:, None], target, rows, is_max)
        if message.attention:
            weight = weight * self.attend(state, message.attention, source, slot).sigmoid()
        wiring = Wiring(source, target, slot if message.by_query else relation, rows)
        return self.aggregate(state, message.scale, message.shift, weight, wiring, is_max)

    def reduce(self, messages: Tensor, target: Tensor, rows: int, is_max: bool) -> Tensor:
        """The sum or maximum of `[edges, dim]` messages at their targets; zero where none arrives."""
        target = target.long()
        if self._use_scatter:
            return import_module("torch_scatter").scatter(messages, target, 0, None, rows, "max" if is_max else "sum")
        out = messages.new_zeros(rows, messages.shape[1])
        if not is_max:
            return out.index_add(0, target, messages)
        # Starting from zero, torch would count that zero among tied maxima when it shares out the gradient.
        out = (out - torch.inf).scatter_reduce(0, target[:, None].expand_as(messages), messages, "amax")
        return out.masked_fill(out == -torch.inf, 0)

    def aggregate(
        self, state: Tensor, scale: Tensor | None, shift: Tensor | None, weight: Tensor, wiring: Wiring, is_max: bool
    ) -> Tensor:
        """`[rows, dim]`: reduces the messages weight · (state[source] ⊙ scale[slot] + shift[slot])."""
        messages = state.index_select(0, wiring.source)
        if scale is not None:
            messages = messages * scale.index_select(0, wiring.slot)
        if shift is not None:
            messages = messages + shift.index_select(0, wiring.slot)
        return self.reduce(messages * weight[:, None], wiring.target, wiring.rows, is_max)

    def attend(self, state: Tensor, attention: Attention, source: Tensor, slot: Tensor) -> Tensor:
        """`[edges]` attention logits."""
        hidden = (state @ attention.projection).index_select(0, source) + attention.context.index_select(0, slot)
        return hidden.relu() @ attention.direction

    def transform(self, state: Tensor, incoming: Tensor, weights: Transform) -> Tensor:
        """norm(W[state, incoming])."""
        x = torch.addmm(weights.bias, incoming, weights.from_incoming)
        if weights.from_state is not None:
            x = torch.addmm(x, grown(state, len(x)), weights.from_state)
        if weights.norm is None:
            return x
        gain, offset = weights.norm.unbind()
        return F.layer_norm(x, x.shape[1:], gain, offset, NORM_EPSILON)

    def readout(self, state: Tensor, query: Tensor, features: Bags, mlp: Mlp) -> Tensor:
        """`[nodes]` scores."""
        hidden = F.embedding_bag(
            features.column, mlp.from_features, features.ptr[:-1], mode="sum", per_sample_weights=features.value
        )
        if mlp.evidence is not None and mlp.from_evidence is not None:
            width = mlp.evidence.shape[1]
            rows = width * query[:, None] + torch.arange(width, dtype=query.dtype, device=query.device)
            weights = mlp.from_evidence.flatten(0, 1)
            hidden = hidden + F.embedding_bag(rows, weights, mode="sum", per_sample_weights=mlp.evidence)
        hidden = torch.addmm(hidden + mlp.by_query.index_select(0, query), grown(state, len(query)), mlp.from_state)
        return hidden.relu() @ mlp.direction

    def dropout_mask(self, shape: tuple[int, ...], rate: float, key: int) -> Tensor:
        """0 with probability `rate`, and else 1 / (1 - rate). It depends on `key` alone, whatever the thread."""
        generator = torch.Generator(self.device).manual_seed(key)
        return torch.empty(shape, device=self.device).bernoulli_(1 - rate, generator=generator) / (1 - rate)
