"""Trains a saved model on, on its graph with more triples."""

from pathlib import Path

import torch

from autosub.config.settings import Config
from autosub.tasks.link.updating import UpdateTask
from autosub.tuning.progress import Watcher
from autosub.tuning.single import Trained, TrainingRunner


def train_on(
    task: UpdateTask, config: Config, out: Path, device: torch.device, started: float, watch: Watcher
) -> Trained:
    """Train for `config.budget`, counted from `started`, or else for `config.training.queries`; then save in `out`."""
    training = TrainingRunner(device, started, config.budget, watch)
    task.grow_scorers(config.seed)
    training.check_time(runs=1)
    # The scorers are restored with the seed that they were fitted with.
    saved_as = task.config.model_copy(update={"seed": config.seed})
    run = training.run(task, config, out, training.seconds_each(runs=1), saved_as)
    return Trained(model_path=out, objective=task.objective, metrics=run.metrics, deviation=None, runs=[run])
