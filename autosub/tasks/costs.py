"""Measures what a config costs. It takes no trained weights, so all trials are measured alike."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import torch

from autosub.config.settings import Config
from autosub.tasks.memory import MemoryMeter
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.task import Learner, Task
from autosub.tasks.threads import expected_speedup, thread_pool
from autosub.tasks.trainer import Trainer

LATENCY_QUERIES = 96
"""Enough to tell configs apart. A model that is kept is timed on more."""
TIMED_STEPS = 3
GPU_SECONDS = 0.25
"""About how long one timing of a GPU's steps takes."""


class Speed(NamedTuple):
    """Wall-clock seconds for one query, on the device and the threads that were measured."""

    small: float
    """To train on it, on a small subgraph."""
    full: float
    """To train on it, at full size."""
    scoring: float

    def training(self, full_size: float) -> float:
        """To train on it, on average, where that share of the queries have full size."""
        return (1 - full_size) * self.small + full_size * self.full

    def faster(self, factor: float) -> "Speed":
        return Speed(self.small / factor, self.full / factor, self.scoring / factor)


class Costs(NamedTuple):
    speed: Speed
    metrics: dict[str, float]
    """`latency_ms`, `peak_memory_mb` and `parameters`."""


def rehearse(task: Task, config: Config, device: torch.device) -> None:
    """Take one tiny step, so that compiling and loading code count towards no measurement."""
    tiny = config.replace("training", batch_size=1)
    Trainer(task.learner(tiny, device)).run(QuerySchedule(tiny.training, 1))


def measure_costs(task: Task, config: Config, device: torch.device, threads: int) -> Costs:
    """Train a throwaway model for a few steps at each size, and score a few queries with it."""
    rehearse(task, config, device)
    with ThreadPoolExecutor(1) as beside:
        # A GPU would idle while the latency is timed on the CPU, so that is done while the GPU's own steps are timed.
        is_on_other_device = device.type != "cpu" and config.limits.device == "cpu"
        on_cpu = task.learner(config, torch.device("cpu")) if is_on_other_device else None
        timing = beside.submit(latency_ms, on_cpu, LATENCY_QUERIES) if on_cpu else None
        meter = MemoryMeter(device)
        learner = task.learner(config, device)
        trainer = Trainer(learner, threads, meter)
        _time_steps(trainer, steps=1, full_size=1.0)  # the first step is the one that takes the memory, and so is slow
        full = _training_seconds(trainer, TIMED_STEPS - 1, full_size=1.0)
        peak_mb = meter.peak_mb
        small = _training_seconds(trainer, TIMED_STEPS, full_size=0.0)
        latency = timing.result() if timing else latency_ms(learner, LATENCY_QUERIES)

    scoring = latency / 1000 / (expected_speedup(threads) if device.type == "cpu" else 1)
    if device.type != config.limits.device:
        scoring = scoring_seconds(learner, LATENCY_QUERIES)
    metrics = {"latency_ms": latency, "peak_memory_mb": peak_mb, "parameters": float(learner.parameters)}
    return Costs(Speed(small, full, scoring), metrics)


def latency_ms(learner: Learner, queries: int) -> float:
    """The mean time to sample and score a validation query on one thread, on the device that the limits name."""
    device = torch.device(learner.config.limits.device)
    if device.type != learner.device.type:
        original, learner = learner, learner.task.learner(learner.config, device)
        learner.model.load_state_dict(original.model.state_dict())
        learner.restore_scorers(original.scorer_state())
    return 1000 * scoring_seconds(learner, queries)


def scoring_seconds(learner: Learner, queries: int) -> float:
    """The mean time to sample and score a validation query on one thread, on the learner's device."""
    # The thread's own clock, where it does all the work: other trials on the machine then do not count.
    clock = time.thread_time if learner.device.type == "cpu" else time.perf_counter
    with thread_pool(1):
        learner.infer(1)
        start = clock()
        scored = learner.infer(queries)
        return (clock() - start) / scored


def _training_seconds(trainer: Trainer, steps: int, full_size: float) -> float:
    """The seconds to train on a query: on the CPU, over so many `steps`.

    A GPU needs longer runs, since it starts by waiting for the sampling threads. The fastest counts, since
    any may have had to record a CUDA graph.
    """
    seconds = _time_steps(trainer, steps, full_size)
    if trainer.learner.device.type == "cpu":
        return seconds
    for _ in range(3):
        step_seconds = seconds * trainer.learner.config.training.batch_size
        seconds = min(seconds, _time_steps(trainer, math.ceil(GPU_SECONDS / step_seconds), full_size))
    return seconds


def _time_steps(trainer: Trainer, steps: int, full_size: float) -> float:
    """The seconds for a query over so many more steps, at a rate too low to diverge."""
    training = trainer.learner.config.training.model_copy(update={"full_size": full_size, "warmup": 1.0})
    queries, start = steps * training.batch_size, time.monotonic()
    trainer.run(QuerySchedule(training, queries=2**50), until=trainer.queries + queries)
    return (time.monotonic() - start) / queries
