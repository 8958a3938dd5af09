"""The three ways in which a trainer gets a gradient: by torch's autograd, by a CUDA graph, and by one CPU kernel.

A step's queries are sampled in *parts*. A *lane* is the share of the step's gradient that one thread computes.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from autosub.models.cpu.by_query.passes import QueryPasses, Staged, arrays_of, stage
from autosub.models.cpu.by_query.softmax import Softmax
from autosub.models.gpu.replay import Replayer
from autosub.models.optimiser import FlatAdam
from autosub.tasks.link.learner import LinkLearner
from autosub.tasks.memory import MemoryMeter
from autosub.tasks.task import Learner

type Share = tuple[Tensor, Tensor]
"""The summed loss of some of a step's queries, and their share of the gradient of the step's mean loss."""

MOST_PARTS = 4
"""Each part costs about a millisecond of Python, so more threads with a part each would wait for the GIL."""


class Layout(NamedTuple):
    """How threads share the work of training."""

    parts: int
    """A step is sampled in a multiple of this many."""
    lanes: int
    parts_ahead: int
    """While a step is computed, later ones are sampled until they have so many parts. That bounds their memory."""

    def lanes_for(self, parts: int) -> int:
        """For a step that came to so many parts. Where lanes share parts, each part gets as many."""
        if parts >= self.lanes:
            return self.lanes
        return parts if parts < self.parts else self.lanes - self.lanes % parts


class Step(NamedTuple):
    samples: list[Callable[[], Any]]
    """For each part, a function that gives its staged sample."""
    key: int
    """The dropout of part p is seeded with `key + p`."""
    lanes: int


class AutogradGradients:
    """For any learner."""

    def __init__(self, learner: Learner, adam: FlatAdam) -> None:
        self._learner, self._adam, self._batch_size = learner, adam, learner.config.training.batch_size

    def layout(self, threads: int) -> Layout:
        """On a GPU one lane takes all parts, and the threads only sample."""
        if self._learner.device.type != "cpu":
            return Layout(parts=1, lanes=1, parts_ahead=threads)
        lanes = min(threads, MOST_PARTS, self._batch_size)
        return Layout(parts=lanes, lanes=lanes, parts_ahead=1)

    def stage(self, sample: Any, key: int, small: bool) -> Any:
        """What `of_lane` takes for a sample. This runs on the thread that sampled it."""
        return sample

    def of_lane(self, step: Step, lane: int, meter: MemoryMeter | None) -> Share:
        """The caller may add to the gradient, and is done with it before it asks for the same lane again."""
        return total(
            self._differentiate(partial(self._learner.loss, key=step.key + part), step.samples[part](), meter)
            for part in range(lane, len(step.samples), step.lanes)
        )

    def _differentiate(self, loss_of: Callable[[Any], Tensor], sample: Any, meter: MemoryMeter | None = None) -> Share:
        with torch.enable_grad():
            loss = loss_of(sample)
        if meter:
            meter.look()
        share = torch.full_like(loss, 1 / self._batch_size)
        gradients = torch.autograd.grad(loss, self._adam.weights, share, allow_unused=True, materialize_grads=True)
        if meter:
            meter.look()
        return loss.detach(), self._adam.flatten(gradients)


class ReplayedGradients(AutogradGradients):
    """Records autograd's work on a GPU once, and replays it."""

    def __init__(self, learner: LinkLearner, adam: FlatAdam) -> None:
        super().__init__(learner, adam)
        self._inputs = learner.inputs
        self.replayer = Replayer(partial(self._differentiate, learner.model.loss), learner.device)

    def stage(self, sample: Any, key: int, small: bool) -> Any:
        return self.replayer.stage(self._inputs(sample, key), small)

    def of_lane(self, step: Step, lane: int, meter: MemoryMeter | None) -> Share:
        return total(self.replayer.run(sample()) for sample in step.samples)


class KernelGradients(AutogradGradients):
    """For a predictor that `runs_by_query`. Each lane adds into one vector of its own.

    Lanes can share a part, by taking its queries in turn. So with many threads, half of them each sample a whole later
    step and half are lanes, and a step holds the GIL hardly longer than it does with one thread.
    """

    def __init__(self, learner: LinkLearner, adam: FlatAdam) -> None:
        super().__init__(learner, adam)
        self._model = learner.model
        self._by_lane: dict[int, tuple[Tensor, QueryPasses]] = {}

    def layout(self, threads: int) -> Layout:
        if threads <= MOST_PARTS:
            return super().layout(threads)
        samplers = threads // 2
        return Layout(parts=1, lanes=min(threads - samplers, self._batch_size), parts_ahead=samplers)

    def stage(self, sample: Any, key: int, small: bool) -> tuple[Staged, Softmax]:
        batch, table, target = sample
        return stage(self._model, batch, key), Softmax(table, target, batch.position, 1 / self._batch_size)

    def of_lane(self, step: Step, lane: int, meter: MemoryMeter | None) -> Share:
        if lane not in self._by_lane:
            vector = torch.empty_like(self._adam.state["weights"])
            grads = arrays_of(self._model, self._adam.pieces(vector).__getitem__)
            self._by_lane[lane] = vector, QueryPasses(self._model, grads)
        (vector, passes), loss = self._by_lane[lane], 0.0
        vector.zero_()
        sharers = max(step.lanes // len(step.samples), 1)  # the lanes for each part
        group, turn = divmod(lane, sharers)
        for part in range(group, len(step.samples), step.lanes // sharers):
            batch, softmax = step.samples[part]()
            loss += passes.add_gradient(batch, softmax, first=turn, stride=sharers)
            if meter:
                meter.look()
        return torch.tensor(loss), vector


def gradients_for(learner: Learner, adam: FlatAdam) -> AutogradGradients:
    """The fastest way that the learner's model and device allow."""
    if isinstance(learner, LinkLearner) and learner.model.can_replay:
        return ReplayedGradients(learner, adam)
    if isinstance(learner, LinkLearner) and learner.model.runs_by_query:
        return KernelGradients(learner, adam)
    return AutogradGradients(learner, adam)


def total(shares: Iterator[Share]) -> Share:
    """The sum of some shares, in the first one's gradient."""
    loss, gradient = next(shares)
    for more_loss, more_gradient in shares:
        loss, gradient = loss + more_loss, gradient.add_(more_gradient)
    return loss, gradient
