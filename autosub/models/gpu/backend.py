"""The back end's interface on the Triton kernels."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import torch
from torch import Tensor

from autosub.config.link import LinkPredictor
from autosub.models.gpu.aggregate import Aggregate
from autosub.models.gpu.attention import Attend
from autosub.models.gpu.dropout import draw_mask
from autosub.models.gpu.readout import Readout
from autosub.models.gpu.update import Update
from autosub.models.operands import Attention, Bags, Flow, Gate, Mlp, Stack, Tables, Wiring, by_layer
from autosub.models.plain import PlainBackend, grown


def _on_own_gpu[Method: Callable[..., Any]](method: Method) -> Method:
    """Triton launches on the thread's current GPU, whichever holds the tensors. Autograd sets it for gradients."""

    @wraps(method)
    def launch(backend: "TritonBackend", *arguments: Any, **keywords: Any) -> Any:
        if not backend.device.index:
            return method(backend, *arguments, **keywords)
        with torch.cuda.device(backend.device):
            return method(backend, *arguments, **keywords)

    return cast(Method, launch)


class TritonBackend(PlainBackend):
    """For CUDA, or for the CPU under Triton's interpreter. Matrix products are left to torch."""

    index_type = torch.int32

    def __init__(self, device: str | torch.device = "cpu") -> None:
        super().__init__(device)
        self.can_replay = self.device.type == "cuda"

    @_on_own_gpu
    def propagate(
        self, settings: LinkPredictor, stack: Stack, flow: Flow, start: Tensor, weight: Tensor
    ) -> list[Tensor]:
        if not isinstance(stack.message, Tables):
            return super().propagate(settings, stack, flow, start, weight)
        state = start.new_zeros(flow.rows[0], settings.dim).index_add_(0, flow.head, start)
        states: list[Tensor] = []
        messages, transforms = by_layer(stack.message, settings.layers), by_layer(stack.transform, settings.layers)
        for layer, (from_state, from_incoming, bias, norm) in enumerate(transforms):
            live = None if flow.live_rows is None else flow.live_rows[layer + 1]
            incoming = self._received(layer, state, messages[layer], flow, weight, settings.aggregation == "max")
            of_incoming = incoming.index_add_(0, flow.head, start) @ from_incoming
            of_state = None if from_state is None else state @ from_state
            shortcut = state if settings.shortcut and not stack.gate else None
            x = Update.apply(of_incoming, of_state, bias, norm, shortcut, flow.keep[layer], live, settings.activation)
            state = self._gated(x, state, stack.gate, settings.shortcut, live) if stack.gate else x
            states = [*states, state] if settings.concatenate else [state]
        return states

    def _received(self, layer: int, state: Tensor, tables: Tables, flow: Flow, weight: Tensor, is_max: bool) -> Tensor:
        """The aggregated messages of a layer's live edges."""
        count, live = flow.edges[layer], None if flow.live_edges is None else flow.live_edges[layer]
        source, target, relation, slot, weight = (column[:count] for column in (*flow[1:5], weight))
        if tables.attention:
            weight = weight * self.attend(state, tables.attention, source, slot, live).sigmoid()
        wiring = Wiring(source, target, slot if tables.by_query else relation, flow.rows[layer + 1])
        return Aggregate.apply(state, tables.scale, tables.shift, weight, wiring, is_max, live)

    def _gated(self, x: Tensor, state: Tensor, gate: Gate, shortcut: bool, live: Tensor | None) -> Tensor:
        state = grown(state, len(x))
        x = torch.gru_cell(x, state, gate.from_x.T, gate.from_state.T, gate.bias_x, gate.bias_state)
        x = state + x if shortcut else x
        return x if live is None else x * (torch.arange(len(x), device=x.device) < live)[:, None]

    @_on_own_gpu
    def aggregate(
        self, state: Tensor, scale: Tensor | None, shift: Tensor | None, weight: Tensor, wiring: Wiring, is_max: bool
    ) -> Tensor:
        return Aggregate.apply(state, scale, shift, weight, wiring, is_max, None)

    @_on_own_gpu
    def attend(
        self, state: Tensor, attention: Attention, source: Tensor, slot: Tensor, live: Tensor | None = None
    ) -> Tensor:
        return Attend.apply(state @ attention.projection, attention.context, attention.direction, source, slot, live)

    @_on_own_gpu
    def readout(self, state: Tensor, query: Tensor, features: Bags, mlp: Mlp) -> Tensor:
        return Readout.apply(state @ mlp.from_state, *mlp[1:], query, features)

    @_on_own_gpu
    def dropout_mask(self, shape: tuple[int, ...], rate: float, key: int | Tensor) -> Tensor:
        return draw_mask(shape, rate, key if isinstance(key, Tensor) else torch.full((), key, device=self.device))
