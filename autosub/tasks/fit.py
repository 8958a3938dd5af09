"""The one path that trains a config and measures it: for a trial, for the winner and for `train`."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import torch

from autosub.config.settings import Config
from autosub.tasks.intervals import Estimate, paired_difference
from autosub.tasks.memory import MemoryMeter
from autosub.tasks.schedule import Schedule
from autosub.tasks.task import Assessment, Learner, Task
from autosub.tasks.trainer import LossPoint, Trainer

Curve = list[tuple[int, float]]
"""(queries trained, training loss)."""


class TrainingSegment(NamedTuple):
    """What one call of `Fit.train` did. A search trains in many short segments, and saves a checkpoint after each."""

    first: int
    last: int
    """The queries trained in all, before it and after it."""
    seconds: float
    curve: Curve
    checkpoint: bytes

    @property
    def queries(self) -> int:
        return self.last - self.first


class Validation(NamedTuple):
    assessment: Assessment
    seconds_a_query: float

    @property
    def score(self) -> float:
        """What a search compares models by."""
        return float(self.assessment.scores.value.mean())


class Fit:
    """A config's model, new or as a `checkpoint` left it. Train it first: scoring ends its training."""

    def __init__(
        self,
        task: Task,
        config: Config,
        device: torch.device,
        threads: int,
        checkpoint: bytes | None = None,
        meter: MemoryMeter | None = None,
    ) -> None:
        self.task, self.threads = task, threads
        self._trainer = Trainer(task.learner(config, device), threads, meter)
        if checkpoint:
            self._trainer.restore(checkpoint)

    def train(
        self,
        schedule: Schedule,
        seconds: float = math.inf,
        report: Callable[[LossPoint], object] = lambda point: None,
    ) -> TrainingSegment:
        """Train to the end of `schedule` or for `seconds`, whichever comes first. `report` is told the loss."""
        points: list[LossPoint] = []

        def observe(point: LossPoint) -> None:
            points.append(point)
            report(point)

        first, start = self._trainer.queries, time.monotonic()
        self._trainer.run(schedule, report=observe, seconds=seconds)
        took, curve = time.monotonic() - start, [(point.queries, point.loss) for point in points]
        return TrainingSegment(first, self._trainer.queries, took, curve, self._trainer.checkpoint())

    @property
    def learner(self) -> Learner:
        """The model as it is scored and saved."""
        return self._trainer.finish()

    def validate(self, queries: slice) -> Validation:
        """Score some validation queries."""
        start = time.monotonic()
        assessment = self.learner.assess("valid", queries, self.threads)
        return Validation(assessment, (time.monotonic() - start) / self.task.distinct_queries("valid", queries))

    def combine_scorers(self, limit: int) -> tuple[Assessment, Estimate | None]:
        """Fit the learner's scorers, if it has any, to the finished predictor on `limit` validation queries.

        Gives the model's results on those queries, and how much better they are than the predictor's alone. Under
        `scorers: auto`, scorers that do not improve them are dropped.
        """
        learner = self.learner
        alone = learner.combine_scorers(limit, self.threads)
        assessment = learner.assess("valid", slice(limit), self.threads)
        if alone is None:
            return assessment, None
        improvement = paired_difference(assessment.scores.where(slice(len(alone.value))), alone)
        # `popularity` serves entities with no known answer, of which validation has too few to overrule it.
        if improvement.mean > 0 or learner.config.scorers != "auto" or learner.scorers == ("popularity",):
            return assessment, improvement
        if "popularity" in learner.scorers:
            learner.keep_scorers(["popularity"])
            return self.combine_scorers(limit)
        return self.drop_scorers(limit), None

    def drop_scorers(self, limit: int) -> Assessment:
        """Remove all scorers, and give the predictor's own results on `limit` validation queries."""
        self.learner.restore_scorers(None)
        return self.validate(slice(limit)).assessment


def training_metrics(config: Config, queries: int, seconds: float) -> dict[str, float]:
    """The metrics of a training that took `seconds` for so many `queries`."""
    steps = queries / config.training.batch_size
    return {"train_seconds": seconds, "queries": queries, "iterations_per_second": steps / max(seconds, 1e-9)}


def thinned(curve: Curve, most: int) -> Curve:
    """At most `most` points, each the mean of its neighbours."""
    size = max(math.ceil(len(curve) / most), 1)
    groups = [curve[first : first + size] for first in range(0, len(curve), size)]
    return [(group[-1][0], round(sum(loss for _, loss in group) / len(group), 4)) for group in groups]
