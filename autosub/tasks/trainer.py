"""The training loop that every task shares."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from functools import partial
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from autosub.errors import DivergedError
from autosub.models.optimiser import FlatAdam
from autosub.sampling.hashing import derive_key
from autosub.tasks.gradients import Share, Step, gradients_for, total
from autosub.tasks.memory import MemoryMeter, keep_freed_memory
from autosub.tasks.schedule import Phase, Schedule
from autosub.tasks.task import Learner
from autosub.tasks.threads import thread_pool

REPORT_SECONDS = 0.25
_CHECK_STEPS = 16

type _Prepared = tuple[Phase, Step] | None


class LossPoint(NamedTuple):
    """A point of a learning curve."""

    queries: int
    loss: float
    """The mean since the last point."""
    progress: float


class Trainer:
    """Adam on a learner.

    Data order and randomness depend on the seed and on `queries`, and dropout on a step's parts too. So with as many
    threads, a restored checkpoint continues as the run that wrote it would have: on the CPU, exactly.
    """

    def __init__(self, learner: Learner, threads: int = 1, meter: MemoryMeter | None = None) -> None:
        self.learner, self.threads, self.meter = learner, threads, meter
        self.queries = 0
        self._adam = FlatAdam(learner.model)
        self._average = self._adam.state["weights"].clone()
        self._losses: list[Tensor] = []
        self._iterations = 0
        self._gradients = gradients_for(learner, self._adam)

    def run(
        self,
        schedule: Schedule,
        until: float = math.inf,
        report: Callable[[LossPoint], object] | None = None,
        seconds: float = math.inf,
    ) -> None:
        """Train to the end of `schedule`, or to `until` queries in all, or for `seconds`, whichever comes first.

        `report` is called now and then.
        """
        keep_freed_memory()
        self.learner.model.train()
        training, reported = self.learner.config.training, time.monotonic()
        size = training.batch_size
        pause_at = reported + seconds
        with thread_pool(self.threads, caller_works=True) as pool:
            upcoming = (self._prepare(pool, schedule, done, until) for done in count(self.queries, size))
            ahead: deque[_Prepared] = deque()
            self._look_ahead(ahead, upcoming)
            while prepared := ahead.popleft():
                phase, step = prepared
                # This thread takes the first lane, so it never waits to be woken. The others sample during Adam.
                first_lane = self._start_lanes(pool, step)
                self._look_ahead(ahead, upcoming if time.monotonic() < pause_at else iter([None]))
                loss, gradient = first_lane()
                self._adam.step(gradient, phase.rate * training.lr, training.weight_decay)
                self._losses.append(loss)
                self._update_average()
                self.queries += size
                self._iterations += 1
                if not ahead[0] or time.monotonic() - reported > REPORT_SECONDS:
                    point, reported = LossPoint(self.queries, self._mean_loss(), phase.progress), time.monotonic()
                    if report:
                        report(point)

    def checkpoint(self) -> bytes:
        """The weights, their average, the optimiser's state and the place in the data."""
        average = self._average if self.learner.config.training.averaging else self._adam.state["weights"].clone()
        state = {**self._adam.state, "average": average, "queries": torch.tensor(self.queries)}
        return safetensors.torch.save(state)

    @torch.no_grad()
    def restore(self, checkpoint: bytes) -> None:
        """Continue from a `checkpoint` of the same predictor, under any sampler."""
        saved = safetensors.torch.load(checkpoint)
        self.queries = int(saved["queries"])
        self._average.copy_(saved["average"])
        for name, tensor in self._adam.state.items():
            tensor.copy_(saved[name])

    @torch.no_grad()
    def finish(self) -> Learner:
        """The learner, with the averaged weights if its config asks for them. Take any checkpoint first."""
        if self.learner.config.training.averaging:
            self._adam.state["weights"].copy_(self._average)
        return self.learner

    def _update_average(self) -> None:
        """Each step weighs so much that the average looks back over a fixed share of all the steps so far."""
        training = self.learner.config.training
        if not training.averaging:
            return
        steps_in_view = training.averaging * self.queries / training.batch_size
        self._average.lerp_(self._adam.state["weights"], 1 / (1 + steps_in_view))

    def _look_ahead(self, ahead: deque[_Prepared], upcoming: Iterator[_Prepared]) -> None:
        """Prepare steps until enough parts are being sampled, or until the None that ends the training."""
        wanted = self._gradients.layout(self.threads).parts_ahead
        while all(ahead) and sum(len(step.samples) for _, step in filter(None, ahead)) < wanted:
            ahead.append(next(upcoming))

    def _prepare(self, pool: Executor, schedule: Schedule, done: int, until: float) -> _Prepared:
        """Start sampling the step that follows `done` queries."""
        learner, config = self.learner, self.learner.config
        if done >= until or not (phase := schedule.at(done)):
            return None
        key = derive_key(config.seed, done)
        layout = self._gradients.layout(self.threads)
        parts = learner.parts(learner.examples(done, phase.left, key), layout.parts, phase.small)
        lanes = layout.lanes_for(len(parts))
        samples: list[Callable[[], Any]] = [
            partial(self._sample, examples, key, part, phase.small) for part, examples in enumerate(parts)
        ]
        for index, sample in enumerate(samples):
            if index % lanes or lanes < self.threads:  # otherwise no other thread has time to spare for it
                samples[index] = pool.submit(sample).result
        return phase, Step(samples, key, lanes)

    def _sample(self, examples: np.ndarray, key: int, part: int, small: bool) -> Any:
        return self._gradients.stage(self.learner.sample(examples, key, small), key + part, small)

    def _start_lanes(self, pool: Executor, step: Step) -> Callable[[], Share]:
        """Start every lane but the first, and give the function that runs that one and totals them all.

        The lanes form a binary tree in which each adds in its children, so that no thread adds up all of them.
        Children start first, and so no lane waits for one that has no thread.
        """
        started: dict[int, Future[Share]] = {}

        def with_children(lane: int) -> Callable[[], Share]:
            children = [started[child] for child in (2 * lane + 1, 2 * lane + 2) if child < step.lanes]
            return lambda: total(chain([self._run_lane(step, lane)], (child.result() for child in children)))

        for lane in reversed(range(1, step.lanes)):
            started[lane] = pool.submit(with_children(lane))
        return with_children(0)

    def _run_lane(self, step: Step, lane: int) -> Share:
        return self._gradients.of_lane(step, lane, self.meter if self._iterations % _CHECK_STEPS == 0 else None)

    def _mean_loss(self) -> float:
        loss, self._losses = torch.stack(self._losses).mean() / self.learner.config.training.batch_size, []
        if not loss.isfinite():
            raise DivergedError(f"Training diverged: the loss is {float(loss)} after {self.queries:,} queries.")
        return float(loss)
