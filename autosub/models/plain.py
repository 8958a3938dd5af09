"""The plain back end: the definition of every op, on any torch device."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from autosub.models.operands import NORM_EPSILON, Attention, Bags, Gate, Mlp, Transform, Wiring

_ACTIVATIONS = {"identity": lambda x: x, "relu": torch.relu, "tanh": torch.tanh}


def grown(state: Tensor, rows: int) -> Tensor:
    """`state` with zero rows for the nodes that hold none yet."""
    return state if len(state) == rows else F.pad(state, (0, 0, 0, rows - len(state)))


class PlainBackend:
    """Scatters with torch-scatter where that is installed and `scatter` allows it, and else with torch."""

    index_type = torch.int64

    def __init__(self, device: str | torch.device = "cpu", scatter: bool = True) -> None:
        self.device = torch.device(device)
        self._use_scatter = scatter and find_spec("torch_scatter") is not None

    def tensor(self, array: np.ndarray, dtype: torch.dtype | None = None) -> Tensor:
        """An array on the device. It travels through pinned memory, so that the host need not wait."""
        tensor = torch.from_numpy(array)
        if self.device.type == "cuda":
            tensor = tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device, dtype)

    def indices(self, array: np.ndarray) -> Tensor:
        """Indices as this back end's ops take them."""
        return self.tensor(array, self.index_type)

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

    def update(
        self,
        state: Tensor | None,
        incoming: Tensor,
        weights: Transform,
        activation: str,
        keep: Tensor | None,
        shortcut: bool,
    ) -> Tensor:
        """keep ⊙ activation(norm(W[state, incoming])), plus `state` with a shortcut."""
        x = torch.addmm(weights.bias, incoming, weights.from_incoming)
        if state is not None and weights.from_state is not None:
            state = grown(state, len(incoming))
            x = torch.addmm(x, state, weights.from_state)
        if weights.norm is not None:
            x = F.layer_norm(x, x.shape[1:], weights.norm[0], weights.norm[1], NORM_EPSILON)
        x = _ACTIVATIONS[activation](x)
        x = x if keep is None else x * keep
        return x + state if shortcut else x

    def gru(self, x: Tensor, state: Tensor, gate: Gate, shortcut: bool) -> Tensor:
        """GRU(x, state), plus `state` with a shortcut."""
        state = grown(state, len(x))
        out = torch.gru_cell(x, state, gate.from_x.T, gate.from_state.T, gate.bias_x, gate.bias_state)
        return out + state if shortcut else out

    def readout(self, state: Tensor, query: Tensor, features: Bags, mlp: Mlp) -> Tensor:
        """`[nodes]` scores."""
        hidden = F.embedding_bag(
            features.column, mlp.from_features, features.ptr[:-1], mode="sum", per_sample_weights=features.value
        )
        hidden = torch.addmm(hidden + mlp.by_query.index_select(0, query), grown(state, len(query)), mlp.from_state)
        return hidden.relu() @ mlp.direction

    def dropout_mask(self, like: Tensor, rate: float, key: int) -> Tensor:
        """0 with probability `rate`, and else 1 / (1 - rate). It depends on `key` alone, whatever the thread."""
        generator = torch.Generator(self.device).manual_seed(key)
        return like.new_empty(like.shape).bernoulli_(1 - rate, generator=generator) / (1 - rate)
