"""The training loop that every task shares."""

import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor
from torch.optim.adam import adam

from autosub.errors import DivergedError
from autosub.sampling.hashing import derive_key
from autosub.tasks.memory import MemoryMeter, keep_freed_memory
from autosub.tasks.order import shuffled
from autosub.tasks.schedule import Phase, Schedule
from autosub.tasks.task import Learner
from autosub.tasks.threads import Immediate, thread_pool

REPORT_SECONDS = 0.25
_CHECK_STEPS = 16


class Point(NamedTuple):
    """A point of a learning curve."""

    queries: int
    loss: float
    """The mean since the last point."""
    progress: float


class _Step(NamedTuple):
    phase: Phase
    key: int
    samples: list[Future[Any]]


class Trainer:
    """Adam on a learner. Data order and randomness depend on the seed and on `queries` alone, so a
    restored checkpoint continues exactly as the run that wrote it would have."""

    def __init__(self, learner: Learner, threads: int = 1, meter: MemoryMeter | None = None) -> None:
        self.learner, self.threads, self.meter = learner, threads, meter
        self.queries = 0
        self._names, self._weights = map(list, zip(*learner.model.named_parameters(), strict=True))
        self._means, self._squares = ([torch.zeros_like(item) for item in self._weights] for _ in range(2))
        self._steps = [torch.zeros((), device=learner.device) for _ in self._weights]
        self._losses: list[Tensor] = []

    def run(
        self, schedule: Schedule, until: float = float("inf"), report: Callable[[Point], object] | None = None
    ) -> None:
        """Train to the end of `schedule`, or for `until` queries in all. `report` is called now and then."""
        keep_freed_memory()
        self.learner.model.train()
        size, reported = self.learner.config.training.batch_size, time.monotonic()
        with thread_pool(self.threads) as pool:
            step = self._prepare(pool, schedule, self.queries, until)
            while step:
                # Threads share a step on the CPU. A GPU takes its parts in turn, while they sample ahead.
                compute = (pool if self.learner.device.type == "cpu" else Immediate()).submit
                lanes = min(self.threads, len(step.samples))
                shares = [
                    compute(self._gradients, step, range(lane, len(step.samples), lanes)) for lane in range(lanes)
                ]
                phase, step = step.phase, self._prepare(pool, schedule, self.queries + size, until)
                self._descend([share.result() for share in shares], phase.rate)
                self.queries += size
                if not step or time.monotonic() - reported > REPORT_SECONDS:
                    point, reported = Point(self.queries, self._mean_loss(), phase.progress), time.monotonic()
                    if report:
                        report(point)

    def checkpoint(self) -> bytes:
        """The weights, the optimiser's state and the place in the data."""
        return safetensors.torch.save({**self._state(), "queries": torch.tensor(self.queries)})

    @torch.no_grad()
    def restore(self, checkpoint: bytes) -> None:
        """Continue from a `checkpoint` of the same predictor, under any sampler."""
        saved = safetensors.torch.load(checkpoint)
        self.queries = int(saved["queries"])
        for name, tensor in self._state().items():
            tensor.copy_(saved[name])

    def _state(self) -> dict[str, Tensor]:
        groups = {"weight": self._weights, "mean": self._means, "square": self._squares, "step": self._steps}
        return {
            f"{kind}.{name}": tensor.detach()
            for kind, tensors in groups.items()
            for name, tensor in zip(self._names, tensors, strict=True)
        }

    def _prepare(self, pool: Executor, schedule: Schedule, done: int, until: float) -> _Step | None:
        """Start sampling the step that follows `done` queries."""
        learner, config = self.learner, self.learner.config
        if done >= until or not (phase := schedule.at(done)):
            return None
        key = derive_key(config.seed, done)
        examples = shuffled(done, config.training.batch_size, learner.task.examples, config.seed)
        parts = learner.parts(examples, self.threads, phase.small)
        return _Step(phase, key, [pool.submit(learner.sample, part, key, phase.small) for part in parts])

    def _gradients(self, step: _Step, parts: range) -> list[Tensor]:
        """The gradients of some of a step's parts, added up, with their loss last."""
        size = self.learner.config.training.batch_size
        total: list[Tensor] = []
        for part in parts:
            with torch.enable_grad():
                loss = self.learner.loss(step.samples[part].result(), step.key + part) / size
            if self.meter and self.queries // size % _CHECK_STEPS == 0:
                self.meter.look()
            gradients = torch.autograd.grad(loss, self._weights, allow_unused=True, materialize_grads=True)
            total = _added(total, [*(gradient.contiguous() for gradient in gradients), loss.detach()])
        return total

    @torch.no_grad()
    def _descend(self, shares: list[list[Tensor]], rate: float) -> None:
        total, training = shares[0], self.learner.config.training
        for share in shares[1:]:
            total = _added(total, share)
        self._losses.append(total.pop())
        # The function, because making a torch optimiser imports its compiler, which takes seconds.
        adam(
            *(self._weights, total, self._means, self._squares, [], self._steps),
            fused=True, decoupled_weight_decay=True, amsgrad=False, maximize=False,
            beta1=0.9, beta2=0.999, eps=1e-8, lr=rate * training.lr, weight_decay=training.weight_decay,
        )  # fmt: skip

    def _mean_loss(self) -> float:
        loss, self._losses = torch.stack(self._losses).mean(), []
        if not loss.isfinite():
            raise DivergedError(f"Training diverged: the loss is {float(loss)} after {self.queries:,} queries.")
        return float(loss)


def _added(total: list[Tensor], more: list[Tensor]) -> list[Tensor]:
    return list(torch._foreach_add(total, more)) if total else more
