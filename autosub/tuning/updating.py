"""Trains a saved model on, on its graph with more triples."""

import time
from pathlib import Path

import torch

from autosub.config.settings import Config
from autosub.errors import InputError
from autosub.tasks.costs import latency_ms
from autosub.tasks.fit import Fit, training_metrics
from autosub.tasks.link.updating import UpdateTask
from autosub.tasks.memory import MemoryMeter
from autosub.tasks.saved import save_model
from autosub.tasks.threads import available_cores
from autosub.tuning.progress import Progress, Watcher
from autosub.tuning.single import LATENCY_QUERIES, Run, Trained, _plan


def train_on(
    task: UpdateTask, config: Config, out: Path, device: torch.device, started: float, watch: Watcher
) -> Trained:
    """Train for `config.budget`, counted from `started`, or else for `config.training.queries`; then save in `out`."""

    def tell(stage: str, **news: object) -> None:
        watch(Progress(stage, time.monotonic() - started, config.budget, **news))  # type: ignore[arg-type]

    seconds, cores = None, available_cores()
    if config.budget and (seconds := started + config.budget - time.monotonic()) <= 1:
        raise InputError(f"A budget of {config.budget:g}s is too short: starting took {config.budget - seconds:.0f}s.")
    schedule, validated = _plan(task, config, device, seconds, cores)
    meter = MemoryMeter(device)
    fit = Fit(task, config, device, cores, meter=meter)
    stint = fit.train(schedule, report=lambda point: tell("training", training=point))
    metrics = training_metrics(config, stint.last, stint.seconds) | {"peak_memory_mb": meter.peak_mb}
    learner = fit.learner
    learner.config = task.config
    save_model(learner, out)
    tell("validating")
    valid = learner.evaluate("valid", validated, cores)
    metrics |= {"latency_ms": latency_ms(learner, LATENCY_QUERIES), "parameters": learner.parameters}
    run = Run(seed=config.seed, model_path=out, metrics=valid.metrics() | metrics, valid=valid)
    return Trained(model_path=out, objective=task.objective, metrics=run.metrics, deviation=None, runs=[run])
