"""Trains one config outside a search, once for each seed."""

import statistics
import time
from pathlib import Path

import torch
from pydantic import BaseModel, SerializeAsAny

from autosub.config.settings import Config
from autosub.errors import InputError
from autosub.models.backends import find_device
from autosub.tasks.latency import latency_ms
from autosub.tasks.memory import MemoryMeter
from autosub.tasks.registry import load_task
from autosub.tasks.saved import check_vacant, save_model
from autosub.tasks.schedule import QuerySchedule, Schedule, TimedSchedule
from autosub.tasks.task import Evaluation, Learner, Task
from autosub.tasks.threads import available_cores, scoring_speedup
from autosub.tasks.trainer import Trainer
from autosub.tuning.jobs import rehearse
from autosub.tuning.progress import Progress, Watcher
from autosub.tuning.reserves import VALID_SHARE

LATENCY_QUERIES = 256
_SAVING_SECONDS = 1


class Run(BaseModel):
    """One seed's model."""

    seed: int
    model_path: Path
    metrics: dict[str, float]
    valid: SerializeAsAny[Evaluation]


class Trained(BaseModel):
    """What `train` made."""

    model_path: Path
    objective: str
    """The key of the main metric."""
    metrics: dict[str, float]
    """The mean over the runs."""
    deviation: dict[str, float] | None
    """Their sample standard deviation, if there are several."""
    runs: list[Run]


def train_configs(
    configs: list[Config], out: Path, folders: list[Path], device: torch.device, started: float, watch: Watcher
) -> Trained:
    """Train `configs`, which differ in their seed alone, into `folders` under `out`."""
    first = configs[0]
    budget = None if first.training.queries else first.budget

    def tell(stage: str, **news: object) -> None:
        watch(Progress(stage, time.monotonic() - started, budget, **news))  # type: ignore[arg-type]

    check_vacant(out)
    find_device(first.limits.device)
    tell("preparing")
    task = load_task(first)
    for note in task.notes():
        tell("preparing", note=note)
    rehearse(task, first, device)
    task.learner(first, device).evaluate("valid", 2)
    if budget and time.monotonic() - started + len(configs) * _SAVING_SECONDS >= budget:
        raise InputError(f"A budget of {budget:g}s is too short: starting took {time.monotonic() - started:.0f}s.")

    runs, cores = [], available_cores()
    for index, (config, folder) in enumerate(zip(configs, folders, strict=True)):
        seconds = (started + budget - time.monotonic()) / (len(configs) - index) if budget else None
        meter = MemoryMeter(device)
        learner = task.learner(config, device)
        trainer = Trainer(learner, cores, meter)
        schedule, validated = _plan(task, learner, seconds, cores)
        began = time.monotonic()
        trainer.run(schedule, report=lambda point: tell("training", training=point))
        metrics = {
            "train_seconds": time.monotonic() - began,
            "peak_memory_mb": meter.peak_mb,
            "queries": trainer.queries,
            **trainer.speed(),
        }
        learner.config = config.replace("training", **schedule.as_trained(trainer.queries))
        save_model(learner, folder)
        tell("validating")
        valid = learner.evaluate("valid", validated, cores)
        metrics |= {"latency_ms": latency_ms(learner, LATENCY_QUERIES), "parameters": learner.parameters}
        runs.append(Run(seed=config.seed, model_path=folder, metrics=valid.metrics() | metrics, valid=valid))

    columns = {key: [run.metrics[key] for run in runs] for key in runs[0].metrics}
    deviation = {key: statistics.stdev(column) for key, column in columns.items()} if len(runs) > 1 else None
    means = {key: statistics.fmean(column) for key, column in columns.items()}
    return Trained(model_path=out, objective=task.objective, metrics=means, deviation=deviation, runs=runs)


def _plan(task: Task, learner: Learner, seconds: float | None, cores: int) -> tuple[Schedule, int | None]:
    """The schedule, and how many validation queries there is time for after it."""
    training, end = learner.config.training, time.monotonic() + (seconds or 0)
    if seconds is None:
        return QuerySchedule(training, training.queries or task.default_queries), None
    cost, each = task.cost(learner.config), latency_ms(learner, 32) / 1000
    shared = each / scoring_speedup(cores)
    validated = int(min(task.size("valid"), max(512, VALID_SHARE * seconds / shared)))
    reserve = _SAVING_SECONDS + validated * shared + LATENCY_QUERIES * each
    return TimedSchedule(training, max(end - reserve, time.monotonic() + 0.2), cost.full / cost.small, 2**62), validated
