"""Compiles what the Triton back end would launch, for a GPU that need not exist.

`python tests/models/compile_triton.py 80 90` prints each compiled variant's architecture and name. It needs a
process of its own, since Triton chooses between compiler and interpreter when it is imported.
"""

import sys
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from autosub.models.gpu.backend import TritonBackend
from autosub.models.gpu.update import Update
from autosub.models.operands import Attention, Bags, Mlp, Wiring


def compiled(architecture, steps):
    """The distinct kernels that `steps()` launches. They pass through Triton's own specialisation, and never run."""
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_target=lambda: GPUTarget("cuda", architecture, 32),
            get_current_device=lambda: architecture,
            get_current_stream=lambda device: 0,
        )
    )
    kernels = {}

    def compile_only(function, grid):
        def call(*arguments, **options):
            kernel = function.warmup(*arguments, grid=grid, **options)
            kernels[kernel.hash] = (f"{function.fn.__module__.rpartition('.')[2]}.{kernel.name}", kernel)

        return call

    triton.JITFunction.__getitem__ = compile_only
    steps()
    return list(kernels.values())


def every_op():
    """At counts that Triton would specialise on by default: one, a multiple of 16, and neither."""
    backend = TritonBackend()
    for edges, rows in ((1, 1), (4096, 16), (999, 3)):
        state, projection, context, direction = (
            torch.zeros(shape, requires_grad=True) for shape in ((rows, 24), (24, 8), (rows, 8), (8,))
        )
        index = torch.zeros(edges, dtype=torch.int32)
        for is_max in (False, True):
            weight = backend.attend(state, Attention(projection, context, direction), index, index)
            backend.aggregate(state, state, state, weight, Wiring(index, index, index, rows), is_max).sum().backward()
        bias, norm, live = torch.zeros(24), torch.zeros(2, 24), index[-1]
        Update.apply(
            state, state, bias, norm, state, backend.dropout_mask((rows, 24), 0.1, 1), live, "tanh"
        ).sum().backward()
        mlp = Mlp(projection, context, context, direction, torch.zeros(edges, 3), torch.zeros(rows, 3, 8))
        backend.readout(state, index, Bags(index, index, weight.detach()), mlp).sum().backward()


if __name__ == "__main__":
    for architecture in map(int, sys.argv[1:]):
        for name, kernel in compiled(architecture, every_op):
            assert kernel.asm["cubin"]
            print(architecture, name)
