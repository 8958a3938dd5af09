"""The back end's interface on the Triton kernels."""

import torch
from torch import Tensor

from autosub.models.gpu.aggregate import Aggregate
from autosub.models.gpu.attention import Attend
from autosub.models.operands import Attention, Wiring
from autosub.models.plain import PlainBackend


class TritonBackend(PlainBackend):
    """For CUDA, or for the CPU under Triton's interpreter. Edge ops are fused; node ops are left to torch."""

    index_type = torch.int32

    def aggregate(
        self, state: Tensor, scale: Tensor | None, shift: Tensor | None, weight: Tensor, wiring: Wiring, is_max: bool
    ) -> Tensor:
        return Aggregate.apply(state, scale, shift, weight, wiring, is_max)

    def attend(self, state: Tensor, attention: Attention, source: Tensor, slot: Tensor) -> Tensor:
        return Attend.apply(state @ attention.projection, attention.context, attention.direction, source, slot)
