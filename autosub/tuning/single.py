"""Trains one config outside a search, once for each seed."""

import statistics
import time
from pathlib import Path

import torch
from pydantic import BaseModel, SerializeAsAny

from autosub.config.settings import Config
from autosub.errors import InputError
from autosub.models.backends import find_device
from autosub.tasks.costs import latency_ms, measure_costs, rehearse
from autosub.tasks.fit import Fit, training_metrics
from autosub.tasks.memory import MemoryMeter
from autosub.tasks.registry import load_task
from autosub.tasks.saved import check_vacant, save_model
from autosub.tasks.schedule import QuerySchedule, Schedule, TimedSchedule
from autosub.tasks.task import Evaluation, Task
from autosub.tasks.threads import available_cores
from autosub.tuning.progress import Progress, Watcher

LATENCY_QUERIES = 256
VALID_SHARE = 0.1
"""The most of a budget that goes to validation, which takes a sample if need be."""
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
    for note in task.as_read() + task.notes():
        tell("preparing", note=note)
    rehearse(task, first, device)
    task.learner(first, device).evaluate("valid", 2)
    if budget and time.monotonic() - started + len(configs) * _SAVING_SECONDS >= budget:
        raise InputError(f"A budget of {budget:g}s is too short: starting took {time.monotonic() - started:.0f}s.")

    runs, cores = [], available_cores()
    for index, (config, folder) in enumerate(zip(configs, folders, strict=True)):
        seconds = (started + budget - time.monotonic()) / (len(configs) - index) if budget else None
        schedule, validated = _plan(task, config, device, seconds, cores)
        meter = MemoryMeter(device)
        fit = Fit(task, config, device, cores, meter=meter)
        stint = fit.train(schedule, report=lambda point: tell("training", training=point))
        metrics = training_metrics(config, stint.last, stint.seconds) | {"peak_memory_mb": meter.peak_mb}
        learner = fit.learner
        learner.config = config.replace("training", **schedule.as_trained(stint.last))
        save_model(learner, folder)
        tell("validating")
        valid = learner.evaluate("valid", validated, cores)
        metrics |= {"latency_ms": latency_ms(learner, LATENCY_QUERIES), "parameters": learner.parameters}
        runs.append(Run(seed=config.seed, model_path=folder, metrics=valid.metrics() | metrics, valid=valid))

    columns = {key: [run.metrics[key] for run in runs] for key in runs[0].metrics}
    deviation = {key: statistics.stdev(column) for key, column in columns.items()} if len(runs) > 1 else None
    means = {key: statistics.fmean(column) for key, column in columns.items()}
    return Trained(model_path=out, objective=task.objective, metrics=means, deviation=deviation, runs=runs)


def _plan(
    task: Task, config: Config, device: torch.device, seconds: float | None, cores: int
) -> tuple[Schedule, int | None]:
    """The schedule, and how many validation queries there is time for after it."""
    training = config.training
    if seconds is None:
        return QuerySchedule(training, training.queries or task.default_queries), None
    end = time.monotonic() + seconds
    speed, costs = measure_costs(task, config, device, cores)
    validated = int(min(task.size("valid"), max(512, VALID_SHARE * seconds / speed.scoring)))
    validating = task.distinct_queries("valid", slice(validated)) * speed.scoring
    reserve = _SAVING_SECONDS + validating + LATENCY_QUERIES * costs["latency_ms"] / 1000
    deadline = max(end - reserve, time.monotonic() + 0.2)
    return TimedSchedule(training, deadline, speed.full / speed.small, most=2**62), validated
