"""The interface between a task, such as link prediction, and the training loop and the search.

A `Task` holds the data. A `Learner` is one config's sampler and model on that data.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn

from autosub.config.settings import Config
from autosub.config.space import Space
from autosub.errors import DivergedError
from autosub.tasks.intervals import Scores
from autosub.tasks.order import shuffled
from autosub.tasks.scorer_budget import ScorerBudget, ScorerReport


class Evaluation(BaseModel):
    """A model's results on one split. Each task adds its metrics."""

    model_config = ConfigDict(frozen=True, extra="allow")

    split: str
    queries: int
    protocol: str
    warning: str | None = None
    """Says so if the split is too small to tell anything."""

    def metrics(self) -> dict[str, float]:
        """The metrics under the names that trials and MLflow use, such as `valid_mrr`."""
        return as_metrics({key: value for key, value in self if isinstance(value, float)}, self.split)


def as_metrics(metrics: dict[str, float], split: str) -> dict[str, float]:
    """A split's `metrics` under the names that trials and MLflow use."""
    return {key if key == "coverage" else f"{split}_{key}": value for key, value in metrics.items()}


@dataclass(frozen=True)
class Profile:
    """What a sampler yields, measured on a fixed sample of validation queries with no training."""

    fingerprint: str
    """Equal for samplers that yield the same subgraphs."""
    metrics: dict[str, float]
    """Sizes and coverage; and `sampling_ms`, the least that a query's latency can be."""


@dataclass(frozen=True)
class Assessment:
    """A model's results on some held-out queries."""

    scores: Scores
    """What a search compares models by, for each query."""
    evaluate: Callable[[], Evaluation]
    """Works out the full `Evaluation`. It is deferred, since it is slow where there are thousands of relations."""
    metrics: dict[str, float]
    """As `Evaluation.metrics` gives them."""


class Learner(ABC):
    """One config's sampler and model on one task's data."""

    task: "Task"
    config: Config
    model: nn.Module
    device: torch.device

    @property
    def parameters(self) -> int:
        """The number of weights."""
        return sum(weight.numel() for weight in self.model.parameters())

    def examples(self, done: int, left: float, key: int) -> np.ndarray:
        """The training examples of the step that follows `done` queries, with `left` to come."""
        return shuffled(done, self.config.training.batch_size, self.task.examples, self.config.seed)

    @abstractmethod
    def parts(self, examples: np.ndarray, threads: int, small: bool) -> list[np.ndarray]:
        """A step's examples, cut into parts that threads can take and that fit in memory."""

    @abstractmethod
    def sample(self, examples: np.ndarray, key: int, small: bool) -> Any:
        """What `loss` needs for some training examples. Several threads may call this at once."""

    @abstractmethod
    def loss(self, sample: Any, key: int) -> Tensor:
        """The sum of the examples' losses. Several threads may call this at once."""

    @abstractmethod
    def assess(self, split: str, queries: slice, threads: int = 1) -> Assessment:
        """The results on some `queries` of `split`. Queries stand in a fixed shuffled order, so any part is fair."""

    def evaluate(self, split: str, limit: int | None = None, threads: int = 1) -> Evaluation:
        """The results on `split`, or on a fixed sample of `limit` of its queries."""
        return self.assess(split, slice(limit), threads).evaluate()

    @abstractmethod
    def infer(self, queries: int) -> int:
        """Sample and score up to this many validation queries, to be timed. Returns how many there were."""

    def refine(self, space: Space, limit: int, threads: int) -> None:  # noqa: B027 (optional)
        """Make `config.sampler` cheaper within `search.tolerance`, judged on up to `limit` validation queries."""

    @property
    def remarks(self) -> list[str]:
        """What it must do without on this data, in sentences."""
        return []

    @property
    def scorers(self) -> tuple[str, ...]:
        """The names of its scorers. A task without scorers overrides neither this nor the next seven methods."""
        return ()

    def prepare_scorers(self, seconds: float) -> None:  # noqa: B027 (optional)
        """Fill the caches that the config's scorers need, and refuse those that the data or `seconds` do not allow."""

    def train_scorers(self, scorer_budget: ScorerBudget, threads: int) -> list[ScorerReport]:
        """Train the config's scorers, and keep those that are to stay. `combine_scorers` must follow before any use."""
        return []

    def combine_scorers(self, limit: int, threads: int) -> Scores | None:
        """Fit the scorers to the present weights on up to `limit` validation queries, the first in their fixed order.

        Gives the scores of the predictor alone on those queries; or None, if there are no scorers.
        """
        return None

    def keep_scorers(self, names: Sequence[str]) -> None:  # noqa: B027 (optional)
        """Drop all its other scorers. `combine_scorers` must follow before any use."""

    def scorer_state(self) -> bytes | None:
        """What `restore_scorers` takes; None if there are no scorers."""
        return None

    def restore_scorers(self, state: bytes | None) -> None:  # noqa: B027 (optional)
        """Take on the scorers of another learner, or with None, drop its own."""

    def parts_alone(self, split: str, limit: int, threads: int) -> dict[str, float]:
        """By name, the objective on the same `limit` queries of the whole `model`, of its parts and of baselines."""
        return {}

    @abstractmethod
    def store(self, folder: Path) -> None:
        """Write what a saved model needs besides its config and weights."""


class Task(ABC):
    """A task's data. It pickles to something small, to travel to workers."""

    objective: ClassVar[str]
    """The key of `Evaluation.metrics` that the search maximises."""
    profile_each_trial: ClassVar[bool] = False
    """Whether what a sampler yields depends on inner settings too, such as the depth or the batch size."""
    can_inherit: ClassVar[bool] = False
    """Whether a sampler can be tried on weights that were trained with another. Not if only training uses it."""
    training_threads: ClassVar[int] = 2
    """The most threads that one training keeps busy. Where a step is one part, one computes and one samples ahead."""

    fingerprint: str
    """A hash of the data."""
    examples: int
    """The training examples, or queries, of one epoch."""
    most_epochs: int
    """Training for longer than this gains nothing, so a budget is better spent on trials."""

    @classmethod
    @abstractmethod
    def load(cls, config: Config) -> "Task":
        """Read the data that `config` names."""

    @classmethod
    @abstractmethod
    def stage(cls, data: Any, config: Config) -> str:
        """Store data that a program holds in memory, and give a path that `load` reads."""

    @abstractmethod
    def size(self, split: str) -> int:
        """The queries of a held-out split."""

    def distinct_queries(self, split: str, queries: slice) -> int:
        """How many of some `queries` differ, and so take a pass through the model."""
        return len(range(self.size(split))[queries])

    def as_read(self) -> list[str]:
        """How the data was read, in sentences. They quote the data, so they are shown and never stored."""
        return []

    @abstractmethod
    def notes(self) -> list[str]:
        """What a user should know about the data, in sentences."""

    @abstractmethod
    def mismatches(self) -> list[str]:
        """What had to change in the data for a model that trained on other data, in sentences."""

    @classmethod
    @abstractmethod
    def check_stored(cls, folder: Path) -> None:
        """Refuse the data that `Learner.store` wrote into `folder`, if it no longer hashes to its fingerprint."""

    @classmethod
    @abstractmethod
    def reopen_learner(cls, folder: Path, config: Config, data: str | None, device: torch.device) -> Learner:
        """The learner that `Learner.store` wrote into `folder`, untrained, on its own data or on other `data`."""

    def with_stored_split(self, config: Config, folder: Path) -> "Task":
        """This data under the split that `write_splits` left in `folder`; or as it is, if that holds other facts."""
        return self

    def write_splits(self, folder: Path) -> None:  # noqa: B027 (optional)
        """If autosub made the data's split, write it into `folder` for people to read."""

    def can_refine(self, space: Space, queries: int) -> bool:
        """Whether `Learner.refine` has anything to tune in `space`, on so many validation queries."""
        return False

    def fit(self, space: Space) -> Space:
        """The space, fitted to this data."""
        return space

    @abstractmethod
    def profile(self, config: Config) -> Profile:
        """Measure `config.sampler`."""

    def shrunk(self, config: Config, space: Space, factor: float) -> Config:
        """`config` with subgraphs `factor` times as large, as far as `space` allows."""
        return config

    def totals(self) -> dict[str, int]:
        """By the dotted key of each setting that is a share of the data, the count that it is a share of."""
        return {}

    @abstractmethod
    def learner(self, config: Config, device: torch.device) -> Learner:
        """A new learner, whose first weights depend on `config.seed` alone."""

    @property
    def default_queries(self) -> int:
        """The training length where neither a config nor a budget sets one."""
        return min(300_000, self.most_epochs * self.examples // 2)


def finite(scores: Tensor) -> np.ndarray:
    """A model's scores as an array. One that is not finite would be ranked first or last, so it is an error."""
    array = scores.numpy(force=True)
    if not np.isfinite(array).all():
        raise DivergedError("The model gives scores that are not finite.")
    return array
