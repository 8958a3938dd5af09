"""The three ways in which a trainer gets a gradient: by torch's autograd, by a CUDA graph, and by one CPU kernel.

A step's queries are cut into *parts*. A *lane* is the parts that one thread takes, one after the other.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, Protocol, runtime_checkable

import torch
from torch import Tensor

from autosub.models.cpu.by_query.kernel import Weights
from autosub.models.cpu.by_query.passes import QueryPasses, arrays_of
from autosub.models.cpu.by_query.softmax import Softmax
from autosub.models.gpu.replay import Replayer
from autosub.models.inputs import Inputs
from autosub.models.optimiser import FlatAdam
from autosub.models.predictor import Predictor
from autosub.tasks.memory import MemoryMeter
from autosub.tasks.task import Learner

type Share = tuple[Tensor, Tensor]
"""The summed loss of some of a step's queries, and their share of the gradient of the step's mean loss."""
type Parts = Iterable[tuple[Any, int]]
"""Each one's sample, and the key of its dropout."""


@runtime_checkable
class PredictorLearner(Protocol):
    """A learner that keeps the host's share of its loss apart from the model's."""

    model: Predictor

    def inputs(self, sample: Any, key: int) -> Inputs:
        """What the model's `loss` reads of a sample."""


class AutogradGradients:
    """For any learner."""

    def __init__(self, learner: Learner, adam: FlatAdam) -> None:
        self._learner, self._adam, self._batch_size = learner, adam, learner.config.training.batch_size

    def stage(self, sample: Any, key: int, small: bool) -> Any:
        """What `of_lane` takes for a sample. This runs on the thread that sampled it."""
        return sample

    def of_lane(self, lane: int, parts: Parts, meter: MemoryMeter | None) -> Share:
        """The caller may add to the gradient, and is done with it before it asks for the same lane again."""
        return total(self._differentiate(partial(self._learner.loss, key=key), each, meter) for each, key in parts)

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

    def __init__(self, learner: Learner, adam: FlatAdam) -> None:
        assert isinstance(learner, PredictorLearner)
        super().__init__(learner, adam)
        self._inputs = learner.inputs
        self.replayer = Replayer(partial(self._differentiate, learner.model.loss), learner.device)

    def stage(self, sample: Any, key: int, small: bool) -> Any:
        return self.replayer.stage(self._inputs(sample, key), small)

    def of_lane(self, lane: int, parts: Parts, meter: MemoryMeter | None) -> Share:
        return total(self.replayer.run(staged) for staged, _ in parts)


class KernelGradients(AutogradGradients):
    """For a predictor that `runs_by_query`. Each lane adds into one vector of its own."""

    def __init__(self, learner: Learner, adam: FlatAdam) -> None:
        assert isinstance(learner, PredictorLearner)
        super().__init__(learner, adam)
        self._model, self._passes = learner.model, QueryPasses(learner.model)
        self._by_lane: dict[int, tuple[Tensor, Weights]] = {}

    def of_lane(self, lane: int, parts: Parts, meter: MemoryMeter | None) -> Share:
        if lane not in self._by_lane:
            vector = torch.empty_like(self._adam.state["weights"])
            self._by_lane[lane] = vector, arrays_of(self._model, self._adam.pieces(vector).__getitem__)
        (vector, grads), loss = self._by_lane[lane], 0.0
        vector.zero_()
        for (batch, table, target), key in parts:
            softmax = Softmax(table, target, batch.position, 1 / self._batch_size)
            loss += self._passes.add_gradient(grads, batch, softmax, key)
            if meter:
                meter.look()
        return torch.tensor(loss), vector


def gradients_for(learner: Learner, adam: FlatAdam) -> AutogradGradients:
    """The fastest way that the learner's model and device allow."""
    if isinstance(learner, PredictorLearner) and learner.model.can_replay:
        return ReplayedGradients(learner, adam)
    if isinstance(learner, PredictorLearner) and learner.model.runs_by_query:
        return KernelGradients(learner, adam)
    return AutogradGradients(learner, adam)


def total(shares: Iterator[Share]) -> Share:
    """The sum of some shares, in the first one's gradient."""
    loss, gradient = next(shares)
    for more_loss, more_gradient in shares:
        loss, gradient = loss + more_loss, gradient.add_(more_gradient)
    return loss, gradient
