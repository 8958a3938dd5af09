"""A trial's work on one rung, as it travels to a worker and back."""

import time
from dataclasses import dataclass, field

import torch

from autosub.config.settings import Config
from autosub.tasks.latency import latency_ms
from autosub.tasks.memory import MemoryMeter
from autosub.tasks.schedule import QuerySchedule
from autosub.tasks.task import Task
from autosub.tasks.trainer import Point, Trainer

LATENCY_QUERIES = 96


@dataclass(frozen=True)
class Job:
    trial: int
    rung: int
    config: Config
    """With the whole schedule of this rung."""
    sample: int
    """The validation queries to score it on."""
    work: float
    """Nominal seconds, scoring included."""
    checkpoint: bytes | None = field(default=None, repr=False)
    scored_as: Config | None = None
    """Score the weights under this config's sampler instead."""


@dataclass(frozen=True)
class Outcome:
    metrics: dict[str, float] = field(default_factory=dict)
    curve: list[tuple[int, float]] = field(default_factory=list)
    checkpoint: bytes = field(default=b"", repr=False)
    """From where the learning rate starts to fall, so that a promotion can carry on at the full rate."""
    seconds: float = 0
    error: str | None = None


def run_job(task: Task, job: Job, device: torch.device, threads: int = 1) -> Outcome:
    """Train and score. Whatever goes wrong comes back as the outcome's `error`."""
    start = time.monotonic()
    try:
        return _run(task, job, device, threads, start)
    except Exception as error:
        return Outcome(seconds=time.monotonic() - start, error=f"{type(error).__name__}: {error}"[:2000])


def rehearse(task: Task, config: Config, device: torch.device) -> None:
    """Take one tiny step, so that compiling and loading code count towards no measurement."""
    tiny = config.replace("training", batch_size=1)
    Trainer(task.learner(tiny, device)).run(QuerySchedule(tiny.training, 1))


def _run(task: Task, job: Job, device: torch.device, threads: int, start: float) -> Outcome:
    training = job.config.training
    assert training.queries is not None
    rehearse(task, job.config, device)
    meter, schedule = MemoryMeter(device), QuerySchedule(training, training.queries)
    learner = task.learner(job.config, device)
    trainer = Trainer(learner, threads, meter)
    if job.checkpoint:
        trainer.restore(job.checkpoint)
    points: list[Point] = []
    began = time.monotonic()
    trainer.run(schedule, round(training.hold * training.queries) or training.queries, points.append)
    trainer.try_full_size()  # the winner ends at full size, so that is the memory which a limit must allow
    peak_mb, checkpoint = meter.peak_mb, trainer.checkpoint()
    trainer.run(schedule, report=points.append)
    measured = {"train_seconds": time.monotonic() - began, "peak_memory_mb": peak_mb, "queries": trainer.queries}

    if job.scored_as:
        weights, learner = learner.model.state_dict(), task.learner(job.scored_as, device)
        learner.model.load_state_dict(weights)
    metrics = learner.evaluate("valid", job.sample, threads).metrics() | measured | trainer.speed()
    metrics |= {"latency_ms": latency_ms(learner, LATENCY_QUERIES), "parameters": learner.parameters}
    return Outcome(metrics, thinned_curve(points), checkpoint, time.monotonic() - start)


def thinned_curve(points: list[Point], most: int = 40) -> list[tuple[int, float]]:
    """At most `most` points, each the mean of its neighbours."""
    size = -(-len(points) // most) or 1
    groups = [points[first : first + size] for first in range(0, len(points), size)]
    return [(group[-1].queries, round(sum(point.loss for point in group) / len(group), 4)) for group in groups]
