"""The *default path* is `fixed.yaml`: like a default search, it has the prior, analogies, rules and scaling."""

import os
from pathlib import Path
from typing import Any

import torch

from autosub.config.reading import read_config
from autosub.tasks.registry import load_task
from autosub.tasks.schedule import Schedule
from autosub.tasks.trainer import Trainer

FIXED = Path(__file__).with_name("fixed.yaml")
GRAPHS = ("WN18RR", "NELL-995", "FB15k-237", "YAGO3-10-quarter")


def usual_graphs() -> list[str]:
    """The folders of GRAPHS. Set AUTOSUB_DATA to the folder that holds them."""
    return [str(Path(os.environ["AUTOSUB_DATA"], name)) for name in GRAPHS]


def default_learner(data: str, overrides: dict[str, Any] | None = None) -> Any:
    config = read_config(FIXED, {"data": data, **(overrides or {})})
    return load_task(config).learner(config, torch.device("cpu"))


def train_on(trainer: Trainer, schedule: Schedule, queries: int) -> None:
    """For so many more queries."""
    trainer.run(schedule, trainer.queries + queries)
