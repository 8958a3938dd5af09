"""Trains one config outside a search, once for each seed."""

import math
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel, SerializeAsAny

from autosub.config.settings import Config
from autosub.errors import InputError
from autosub.models.backends import find_device
from autosub.tasks.allowance import COMBINING_SECONDS, TRAINING_SHARE, USUAL_SLOWDOWN, Allowance, Audition, outcomes
from autosub.tasks.costs import latency_ms, measure_costs, rehearse
from autosub.tasks.fit import Fit, training_metrics
from autosub.tasks.memory import MemoryMeter
from autosub.tasks.registry import load_task
from autosub.tasks.saved import check_vacant, save_model
from autosub.tasks.schedule import QuerySchedule, Schedule, TimedSchedule
from autosub.tasks.task import Evaluation, Task
from autosub.tasks.threads import available_cores
from autosub.tuning.budget import sample_size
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
    scorers: list[Audition] = []
    """What became of each scorer that was tried."""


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


@dataclass
class Training:
    """One command's training. It `started` at that time on `time.monotonic`, and may have a `budget`."""

    device: torch.device
    started: float
    budget: float | None
    watch: Watcher

    def tell(self, stage: str, **news: Any) -> None:
        self.watch(Progress(stage, time.monotonic() - self.started, self.budget, **news))

    def seconds_each(self, runs: int) -> float | None:
        """What is left of the budget for each of so many `runs`."""
        return (self.started + self.budget - time.monotonic()) / runs if self.budget else None

    def check_time(self, runs: int) -> None:
        """Refuse a budget of which too little is left."""
        if (seconds := self.seconds_each(runs)) is not None and seconds <= _SAVING_SECONDS:
            used = time.monotonic() - self.started
            raise InputError(f"A budget of {self.budget:g}s is too short: starting took {used:.0f}s.")

    def run(
        self, task: Task, config: Config, folder: Path, seconds: float | None, saved_as: Config | None = None
    ) -> Run:
        """Train, add the scorers, save in `folder` and validate, all within `seconds` if they are given.

        The model's config is `saved_as`, or else the one that repeats this training.
        """
        cores, sample = available_cores(), sample_size(seconds)
        budget = seconds or math.inf
        allowance = Allowance(sample, budget, TRAINING_SHARE * budget, threads=cores)
        schedule, validated = self._plan(task, config, allowance, cores)
        meter = MemoryMeter(self.device)
        fit = Fit(task, config, self.device, cores, meter=meter)
        stint = fit.train(schedule, report=lambda point: self.tell("training", training=point))
        metrics = training_metrics(config, stint.last, stint.seconds) | {"peak_memory_mb": meter.peak_mb}

        learner, auditions = fit.learner, []
        if config.scorers:
            costs = metrics | {"latency_ms": latency_ms(learner, LATENCY_QUERIES)}
            allowance = allowance.within(config.limits, costs)._replace(queries=3 * validated)
            auditions = learner.train_scorers(allowance, cores)
            auditions = outcomes(auditions, fit.combine_scorers(validated)[1])
        learner.config = saved_as or config.replace("training", **schedule.as_trained(stint.last))
        save_model(learner, folder)
        self.tell("validating")
        valid = learner.evaluate("valid", validated, cores)
        metrics |= {"latency_ms": latency_ms(learner, LATENCY_QUERIES), "parameters": learner.parameters}
        return Run(
            seed=config.seed, model_path=folder, metrics=valid.metrics() | metrics, valid=valid, scorers=auditions
        )

    def _plan(self, task: Task, config: Config, allowance: Allowance, cores: int) -> tuple[Schedule, int]:
        """The schedule, and how many validation queries there is time for after it."""
        training, seconds = config.training, allowance.budget
        if math.isinf(seconds):
            return QuerySchedule(training, training.queries or task.default_queries), task.size("valid")
        end = time.monotonic() + seconds
        speed, costs = measure_costs(task, config, self.device, cores)
        validated = int(min(task.size("valid"), max(512, VALID_SHARE * seconds / speed.scoring)))
        validating = task.distinct_queries("valid", slice(validated)) * speed.scoring
        reserve = _SAVING_SECONDS + validating + LATENCY_QUERIES * costs["latency_ms"] / 1000
        if config.scorers:
            # There are two more validations, to fit the combiners and to check them, and scorers slow all three.
            validations = (3 * (1 + USUAL_SLOWDOWN) - 1) * validating
            reserve += allowance.expected_seconds(speed.scoring) + COMBINING_SECONDS + validations
        deadline = max(end - reserve, time.monotonic() + 0.2)
        return TimedSchedule(training, deadline, speed.full / speed.small, most=2**62), validated


def train_configs(
    configs: list[Config], out: Path, folders: list[Path], device: torch.device, started: float, watch: Watcher
) -> Trained:
    """Train `configs`, which differ in their seed alone, into `folders` under `out`."""
    first = configs[0]
    training = Training(device, started, None if first.training.queries else first.budget, watch)
    check_vacant(out)
    find_device(first.limits.device)
    training.tell("preparing")
    task = load_task(first)
    for note in task.as_read() + task.notes():
        training.tell("preparing", note=note)
    rehearse(task, first, device)
    learner = task.learner(first, device)
    learner.evaluate("valid", 2)
    learner.prepare_scorers(training.budget or math.inf)
    training.check_time(len(configs))

    runs = [
        training.run(task, config, folder, training.seconds_each(len(configs) - index))
        for index, (config, folder) in enumerate(zip(configs, folders, strict=True))
    ]
    columns = {key: [run.metrics[key] for run in runs] for key in runs[0].metrics}
    deviation = {key: statistics.stdev(column) for key, column in columns.items()} if len(runs) > 1 else None
    means = {key: statistics.fmean(column) for key, column in columns.items()}
    return Trained(model_path=out, objective=task.objective, metrics=means, deviation=deviation, runs=runs)
