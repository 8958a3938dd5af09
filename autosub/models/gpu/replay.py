"""Runs a training pass as one CUDA graph. Launched one by one, its hundreds of kernels would leave the GPU idle."""

import gc
import threading
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from autosub.models.gpu.padding import Extent, Layout
from autosub.models.inputs import Inputs

MOST_QUEUED = 4
"""Passes that the GPU has yet to finish. Each holds pinned memory, so the host may not run further ahead."""

Pass = Callable[[Inputs], tuple[Tensor, Tensor]]
"""Gives the loss and the gradient."""
Kind = tuple[int, bool]
"""The number of queries, and whether their subgraphs are small. Batches of one kind share a graph."""


class Staged(NamedTuple):
    """A batch that is ready to travel to the GPU in one copy."""

    kind: Kind
    layout: Layout
    buffer: Tensor
    inputs: Inputs


class Replayer:
    """Records `compute` for each kind of batch, and again whenever a batch outgrows the recorded shapes.

    `compute` must not wait for the GPU, and may depend on nothing but tensors that keep their addresses.
    """

    def __init__(self, compute: Pass, device: torch.device) -> None:
        self._compute, self._device = compute, device
        self._layouts: dict[Kind, Layout] = {}
        self._layouts_lock = threading.Lock()
        self._recordings: dict[Kind, _Recording] = {}
        self._queued: deque[torch.cuda.Event] = deque()

    def stage(self, inputs: Inputs, small: bool) -> Staged:
        """Pad `inputs` into pinned memory. Several threads may call this at once."""
        kind = len(inputs.head), small
        layout = self._layout_for(kind, inputs)
        buffer = torch.empty(layout.size, dtype=torch.uint8, pin_memory=True)
        layout.write(inputs, buffer.numpy())
        return Staged(kind, layout, buffer, inputs)

    def run(self, staged: Staged) -> tuple[Tensor, Tensor]:
        """Queue `compute` on a batch, and give its results."""
        kind = staged.kind
        with torch.cuda.device(self._device):
            if kind not in self._recordings or self._recordings[kind].layout is not staged.layout:
                staged = self._record_latest(staged)
            results = self._recordings[kind].replay(staged.buffer)
            self._queued.append(torch.cuda.current_stream().record_event())
        if len(self._queued) > MOST_QUEUED:
            self._queued.popleft().synchronize()
        return results

    def _layout_for(self, kind: Kind, inputs: Inputs) -> Layout:
        extent = Extent.of(inputs)
        with self._layouts_lock:
            layout = self._layouts.get(kind)
            if not layout or not layout.capacity.holds(extent):
                capacity = extent.with_headroom().joined(layout.capacity if layout else extent)
                layout = self._layouts[kind] = Layout(inputs, capacity)
            return layout

    def _record_latest(self, staged: Staged) -> Staged:
        """The batch in the latest layout of its kind, which a batch that was sampled ahead may have enlarged."""
        kind = staged.kind
        staged = self.stage(staged.inputs, small=kind[1])
        if kind in self._recordings and self._recordings[kind].layout is not staged.layout:
            torch.cuda.synchronize()  # its replays must end before its memory is freed
            del self._recordings[kind]
        if kind not in self._recordings:
            self._recordings[kind] = _Recording(self._compute, staged, self._device)
        return staged


class _Recording:
    def __init__(self, compute: Pass, staged: Staged, device: torch.device) -> None:
        self.layout, self._graph = staged.layout, torch.cuda.CUDAGraph()
        self._buffer = staged.buffer.to(device, non_blocking=True)
        inputs, stream = self.layout.read(self._buffer), _recording_stream(torch.cuda.current_device())
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            compute(inputs)  # kernels compile and libraries start here, which they may not do in a recording
        was_collecting = gc.isenabled()
        gc.disable()  # freeing an abandoned graph would break this recording
        try:
            # Under the default mode, a sampling thread that pins memory would break it too.
            with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                self._loss, self._gradient = compute(inputs)
        finally:
            if was_collecting:
                gc.enable()

    def replay(self, buffer: Tensor) -> tuple[Tensor, Tensor]:
        self._buffer.copy_(buffer, non_blocking=True)
        self._graph.replay()
        return self._loss.clone(), self._gradient.clone()  # the next replay overwrites them


@cache
def _recording_stream(device: int) -> torch.cuda.Stream:
    """One for all recordings, since cuBLAS keeps a workspace for each stream that it has seen."""
    return torch.cuda.Stream(device)
