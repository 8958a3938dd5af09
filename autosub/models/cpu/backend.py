"""The back end's interface on the fused kernels."""

import torch
from torch import Tensor

from autosub.config.link import LinkPredictor
from autosub.models.cpu.aggregate import Aggregate
from autosub.models.cpu.dropout import draw_mask
from autosub.models.cpu.readout import Readout
from autosub.models.cpu.simd import LANES
from autosub.models.cpu.stack import Propagate
from autosub.models.cpu.tensors import padded
from autosub.models.operands import Bags, Flow, Mlp, Stack, Tables, Wiring
from autosub.models.plain import PlainBackend


class NumbaBackend(PlainBackend):
    """For the CPU. Where a dimension fills no whole vectors, `aggregate` pads it and torch does the rest."""

    index_type = torch.int32

    def propagate(
        self, settings: LinkPredictor, stack: Stack, flow: Flow, start: Tensor, weight: Tensor
    ) -> list[Tensor]:
        if settings.dim % LANES or not isinstance(stack.message, Tables):
            return super().propagate(settings, stack, flow, start, weight)
        scale, shift, attention, by_query = stack.message
        attended, gate = map(padded, attention) if attention else [None] * 3, stack.gate or [None] * 4
        options = settings, flow, by_query, torch.is_grad_enabled()
        return list(Propagate.apply(options, start, weight, scale, shift, *attended, *stack.transform, *gate))

    def aggregate(
        self, state: Tensor, scale: Tensor | None, shift: Tensor | None, weight: Tensor, wiring: Wiring, is_max: bool
    ) -> Tensor:
        tables = (None if table is None else padded(table) for table in (scale, shift))
        out = Aggregate.apply(padded(state), *tables, weight, wiring, is_max)
        return out[:, : state.shape[1]] if state.shape[1] % LANES else out

    def readout(self, state: Tensor, query: Tensor, features: Bags, mlp: Mlp) -> Tensor:
        if state.shape[1] % LANES or len(mlp.direction) % LANES:
            return super().readout(state, query, features, mlp)
        return Readout.apply((query, *features), state, *mlp)

    def dropout_mask(self, shape: tuple[int, ...], rate: float, key: int) -> Tensor:
        keep = torch.empty(shape)
        draw_mask(keep.numpy().reshape(-1), rate, key)
        return keep
