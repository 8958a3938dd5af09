"""Trains one config outside a search, once for each seed."""

import math
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from joblib.externals.loky import ProcessPoolExecutor
from pydantic import BaseModel, SerializeAsAny

from autosub.config.settings import Config
from autosub.errors import InputError
from autosub.models.backends import fault_of, find_device
from autosub.tasks.costs import latency_ms, measure_costs, rehearse
from autosub.tasks.fit import Fit, TrainingSegment, training_metrics
from autosub.tasks.memory import MemoryMeter, within_memory
from autosub.tasks.registry import load_task
from autosub.tasks.saved import check_vacant, save_model
from autosub.tasks.schedule import QuerySchedule, Schedule, TimedSchedule
from autosub.tasks.scorer_budget import (
    COMBINING_SECONDS,
    TRAINING_SHARE,
    USUAL_SLOWDOWN,
    ScorerBudget,
    ScorerReport,
    outcomes,
)
from autosub.tasks.task import Evaluation, Learner, Task
from autosub.tasks.threads import available_cores
from autosub.tuning.budget import sample_size
from autosub.tuning.hardware import device_name, device_notes, gpu_ids
from autosub.tuning.progress import Progress, Watcher

LATENCY_QUERIES = 256
VALID_SHARE = 0.1
"""The most of a budget that goes to validation, which takes a sample if need be."""
_SAVING_SECONDS = 1

type Seed = tuple[Config, Path]
"""One seed's config, and the folder for its model."""


class Run(BaseModel):
    """One seed's model."""

    seed: int
    model_path: Path
    metrics: dict[str, float]
    valid: SerializeAsAny[Evaluation]
    scorers: list[ScorerReport] = []
    """What became of each scorer that was tried."""
    device: str = ""
    """The make of the GPU or CPU that trained it."""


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


class _Scoring:
    """A trained model, which outlives running out of memory in the work that follows its training."""

    def __init__(self, fit: Fit, checkpoint: bytes) -> None:
        self._fit: Fit | None = fit
        self._device = fit.learner.device
        self._restore = partial(Fit, fit.task, fit.learner.config, self._device, fit.threads, checkpoint)
        self._scorers: bytes | None = None

    @property
    def learner(self) -> Learner:
        return self._current().learner

    def run[Result](self, work: Callable[[Fit], Result]) -> Result:
        """Do `work` `within_memory`. A learner sizes its passes when it is made, so each further try gets a new one."""
        self._scorers = self.learner.scorer_state()

        def attempt() -> Result:
            fit, self._fit = self._current(), None
            result = work(fit)
            self._fit = fit  # only if it has not failed
            return result

        return within_memory(self._device, attempt)

    def _current(self) -> Fit:
        if self._fit is None:
            fit = self._restore()
            fit.learner.restore_scorers(self._scorers)
            self._fit = fit
        return self._fit


def _latency_ms(fit: Fit) -> float:
    return latency_ms(fit.learner, LATENCY_QUERIES)


@dataclass
class TrainingRunner:
    """One command's training. It `started` at that time on `time.monotonic`, and may have a `budget`."""

    device: torch.device
    started: float
    budget: float | None
    watch: Watcher
    cores: int = field(default_factory=available_cores)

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
        device, cores, sample = self.device, self.cores, sample_size(seconds)
        budget = seconds or math.inf
        scorer_budget = ScorerBudget(sample, budget, TRAINING_SHARE * budget, threads=cores)
        new_schedule, validated = within_memory(device, lambda: self._plan(task, config, scorer_budget, cores))
        fit, segment, schedule, peak_mb = within_memory(device, lambda: self._train(task, config, new_schedule()))
        metrics = training_metrics(config, segment.last, segment.seconds) | {"peak_memory_mb": peak_mb}

        model, reports, assessment = _Scoring(fit, segment.checkpoint), [], None
        del fit  # so that `model` can free it
        if config.scorers:
            costs = metrics | {"latency_ms": model.run(_latency_ms)}
            scorer_budget = scorer_budget.within(config.limits, costs)._replace(queries=2 * validated)
            reports = model.run(lambda fit: fit.learner.train_scorers(scorer_budget, cores))
            assessment = model.run(lambda fit: fit.combine_scorers(validated)[0])
            reports = outcomes(reports, model.learner.scorers)
        model.learner.config = saved_as or config.replace("training", **schedule.as_trained(segment.last))
        save_model(model.learner, folder)
        self.tell("validating")
        if assessment:
            valid = assessment.evaluate()
        else:
            valid = model.run(lambda fit: fit.learner.evaluate("valid", validated, cores))
        metrics |= {"latency_ms": model.run(_latency_ms), "parameters": model.learner.parameters}
        metrics, make = valid.metrics() | metrics, device_name(device)
        return Run(seed=config.seed, model_path=folder, metrics=metrics, valid=valid, scorers=reports, device=make)

    def run_each(self, task: Task, seeds: list[Seed]) -> list[Run]:
        """Train the `seeds` in turn, each with an equal share of what is left of the budget."""
        return [
            self.run(task, config, folder, self.seconds_each(len(seeds) - index))
            for index, (config, folder) in enumerate(seeds)
        ]

    def _train(self, task: Task, config: Config, schedule: Schedule) -> tuple[Fit, TrainingSegment, Schedule, float]:
        """The trained model, the schedule as it has run, and the peak memory in MB."""
        meter = MemoryMeter(self.device)
        fit = Fit(task, config, self.device, self.cores, meter=meter)
        segment = fit.train(schedule, report=lambda point: self.tell("training", training=point))
        return fit, segment, schedule, meter.peak_mb

    def _plan(
        self, task: Task, config: Config, scorer_budget: ScorerBudget, cores: int
    ) -> tuple[Callable[[], Schedule], int]:
        """A maker of the schedule, and how many validation queries there is time for after it.

        Each try needs a new schedule, since a timed one starts its warm-up when it is made.
        """
        training, seconds = config.training, scorer_budget.budget
        if math.isinf(seconds):
            return partial(QuerySchedule, training, training.queries or task.default_queries), task.size("valid")
        end = time.monotonic() + seconds
        speed, costs = measure_costs(task, config, self.device, cores)
        validated = int(min(task.size("valid"), max(512, VALID_SHARE * seconds / speed.scoring)))
        validating = task.distinct_queries("valid", slice(validated)) * speed.scoring
        reserve = _SAVING_SECONDS + validating + LATENCY_QUERIES * costs["latency_ms"] / 1000
        if config.scorers:
            # One more validation fits the combiners, and scorers slow both.
            validations = (2 * (1 + USUAL_SLOWDOWN) - 1) * validating
            reserve += scorer_budget.expected_seconds(speed.scoring) + COMBINING_SECONDS + validations

        def new_schedule() -> Schedule:
            deadline = max(end - reserve, time.monotonic() + 0.2)
            return TimedSchedule(training, deadline, speed.full / speed.small, most=2**62)

        return new_schedule, validated


def train_configs(
    configs: list[Config],
    out: Path,
    folders: list[Path],
    device: str | None,
    started: float,
    watch: Watcher,
) -> Trained:
    """Train `configs`, which differ in their seed alone, into `folders` under `out`.

    Unless `device` names one GPU or the CPU, each GPU takes some of the seeds.
    """
    first, found = configs[0], find_device(device)
    training = TrainingRunner(found, started, None if first.training.queries else first.budget, watch)
    check_vacant(out)
    find_device(first.limits.device)
    training.tell("preparing")
    task = load_task(first)
    for note in task.as_read() + task.notes() + device_notes(found, is_named=device not in (None, "auto")):
        training.tell("preparing", note=note)
    rehearse(task, first, found)
    learner = task.learner(first, found)
    learner.evaluate("valid", 2)
    learner.prepare_scorers(training.budget or math.inf)
    gpus = _other_gpus(found, most=min(len(configs), training.cores) - 1)
    training.check_time(math.ceil(len(configs) / (1 + len(gpus))))
    if found.type == "cuda":
        others = f", and {len(gpus)} more for the other seeds" if gpus else ""
        training.tell("preparing", note=f"Training on a GPU ({device_name(found)}){others}.")

    runs = _run_spread(training, task, list(zip(configs, folders, strict=True)), gpus)
    columns = {key: [run.metrics[key] for run in runs] for key in runs[0].metrics}
    deviation = {key: statistics.stdev(column) for key, column in columns.items()} if len(runs) > 1 else None
    means = {key: statistics.fmean(column) for key, column in columns.items()}
    return Trained(model_path=out, objective=task.objective, metrics=means, deviation=deviation, runs=runs)


def _other_gpus(device: torch.device, most: int) -> list[str]:
    """Up to `most` GPUs that work, besides the first; none if `device` is a particular GPU or no GPU."""
    if device.type != "cuda" or device.index is not None:
        return []
    working = (gpu for index, gpu in enumerate(gpu_ids()) if index and not fault_of(f"cuda:{index}"))
    return list(islice(working, most))


def _run_spread(training: TrainingRunner, task: Task, seeds: list[Seed], gpus: list[str]) -> list[Run]:
    """Deal the `seeds` to this process, which alone reports its progress, and to a process on each of the `gpus`."""
    count = 1 + len(gpus)
    own = replace(training, cores=training.cores // count)
    with ExitStack() as stack:
        elsewhere = []
        for index, gpu in enumerate(gpus, start=1):
            # Python's own executor would run the user's script again in each process.
            process = ProcessPoolExecutor(1, env={"CUDA_VISIBLE_DEVICES": gpu})
            stack.callback(process.shutdown, kill_workers=True)
            silent = replace(own, watch=lambda progress: None)
            elsewhere.append(process.submit(_rehearse_and_run, silent, task, seeds[index::count]))
        runs = own.run_each(task, seeds[::count]) + [run for future in elsewhere for run in future.result()]
    by_folder = {run.model_path: run for run in runs}
    return [by_folder[folder] for _, folder in seeds]


def _rehearse_and_run(training: TrainingRunner, task: Task, seeds: list[Seed]) -> list[Run]:
    rehearse(task, seeds[0][0], training.device)
    return training.run_each(task, seeds)
