"""The back end's interface on the fused kernels."""

import numpy as np
import torch
from torch import Tensor

from autosub.jit import kernel
from autosub.models.cpu.aggregate import Aggregate
from autosub.models.cpu.attention import Attend
from autosub.models.cpu.gru import Gru
from autosub.models.cpu.readout import Readout
from autosub.models.cpu.simd import LANES
from autosub.models.cpu.tensors import padded
from autosub.models.cpu.update import Update
from autosub.models.operands import Attention, Bags, Gate, Mlp, Transform, Wiring
from autosub.models.plain import PlainBackend
from autosub.sampling.hashing import uniform


class NumbaBackend(PlainBackend):
    """For the CPU. Edge ops pad a dimension that fills no whole vectors; node ops leave it to torch."""

    index_type = torch.int32

    def aggregate(
        self, state: Tensor, scale: Tensor | None, shift: Tensor | None, weight: Tensor, wiring: Wiring, is_max: bool
    ) -> Tensor:
        tables = (None if table is None else padded(table) for table in (scale, shift))
        out = Aggregate.apply(padded(state), *tables, weight, wiring, is_max)
        return out[:, : state.shape[1]] if state.shape[1] % LANES else out

    def attend(self, state: Tensor, attention: Attention, source: Tensor, slot: Tensor) -> Tensor:
        if state.shape[1] % LANES:
            return super().attend(state, attention, source, slot)
        return Attend.apply(state, *map(padded, attention), source, slot)

    def update(
        self,
        state: Tensor | None,
        incoming: Tensor,
        weights: Transform,
        activation: str,
        keep: Tensor | None,
        shortcut: bool,
    ) -> Tensor:
        if incoming.shape[1] % LANES:
            return super().update(state, incoming, weights, activation, keep, shortcut)
        return Update.apply(activation, shortcut, state, incoming, *weights, keep)

    def gru(self, x: Tensor, state: Tensor, gate: Gate, shortcut: bool) -> Tensor:
        if x.shape[1] % LANES:
            return super().gru(x, state, gate, shortcut)
        return Gru.apply(shortcut, x, state, *gate)

    def readout(self, state: Tensor, query: Tensor, features: Bags, mlp: Mlp) -> Tensor:
        if state.shape[1] % LANES or len(mlp.direction) % LANES:
            return super().readout(state, query, features, mlp)
        return Readout.apply((query, *features), state, *mlp)

    def dropout_mask(self, like: Tensor, rate: float, key: int) -> Tensor:
        keep = torch.empty(like.shape)
        _draw(keep.numpy().reshape(-1), rate, key)
        return keep


@kernel
def _draw(keep: np.ndarray, rate: float, key: int) -> None:
    for i in range(len(keep)):
        keep[i] = np.float32(0) if uniform(key, i) < np.float32(rate) else np.float32(1 / (1 - rate))
