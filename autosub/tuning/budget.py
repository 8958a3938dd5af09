"""The one model of time. Every speed in it was measured on the device that does the work."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from autosub.config.settings import Config
from autosub.errors import InputError
from autosub.tasks.allowance import COMBINING_SECONDS, PARTS_QUERIES, TRAINING_SHARE, USUAL_SLOWDOWN, Allowance
from autosub.tasks.costs import Speed, scoring_seconds
from autosub.tasks.task import Task
from autosub.tasks.threads import expected_speedup
from autosub.tuning.resources import Resources
from autosub.tuning.study.records import TrialRecord
from autosub.tuning.study.study import Study

START_SECONDS = 12
"""To import the libraries and start Ray, on a quick machine. No budget can be shorter."""
CLOSING_SECONDS = 4.5
"""To save the model, stop Ray, and log the model and the report."""
STINT_SECONDS = 15
"""The longest that a job trains, and so the most that a crash can lose."""
LEAST_JOB_SECONDS = 1
"""A shorter job would spend most of its time on being handed over."""
DECAY_SHARE = 0.4
"""The last share of the winner's queries, over which its learning rate falls to zero."""
FINAL_SAMPLES = 3
"""A finished model is validated on so many times the sample that scores a trial."""
FINAL_LATENCY_QUERIES = 384
"""A finished model's latency is timed on so many queries."""
REFINE_PASSES = 6
"""Tuning the ratios by relation takes about as long as so many validations."""


def sample_size(budget: float | None) -> int:
    """The validation queries that score a trial. Ten for each second of the budget take a hundredth or two of it."""
    return max(1000, round(10 * (budget or 0)))


def check_budget(config: Config, task: Task, resources: Resources, sample: int, training_seconds: float = 0) -> None:
    """Refuse a budget that cannot cover the start, `training_seconds`, and the scoring of `config`."""
    if config.budget is None:
        return
    needed = START_SECONDS + training_seconds
    if resources.cluster is None:  # this machine says nothing of a cluster's speed
        queries = task.distinct_queries("test", slice(None)) + sample
        seconds = scoring_seconds(task.learner(config, resources.device), queries=32)
        needed += queries * seconds / expected_speedup(resources.cores)
    if config.budget < needed:
        raise InputError(
            f"A budget of {config.budget:g}s cannot cover the start, the trials and the test on this data. "
            f"Give at least --budget {math.ceil(1.2 * needed / 5) * 5}s."
        )


@dataclass
class Budget:
    """`clock` counts the seconds of the budget that are used. Without a budget all times are infinite."""

    study: Study
    task: Task
    resources: Resources
    clock: Callable[[], float]

    def __post_init__(self) -> None:
        self._distinct = cache(lambda split, limit: self.task.distinct_queries(split, slice(limit)))

    @property
    def total(self) -> float:
        return self.study.space.base.budget or math.inf

    @property
    def left(self) -> float:
        return self.total - self.clock()

    @property
    def longest(self) -> int:
        """The most queries that a model should train on."""
        base = self.study.space.base
        usual = self.task.most_epochs * self.task.examples if base.budget else self.task.default_queries
        return base.training.queries or usual

    @property
    def final_sample(self) -> int:
        """The validation queries of a finished model: as many as the study's model had, to compare fairly."""
        record = self.study.record
        return record.winner.valid["queries"] if record.winner else FINAL_SAMPLES * record.sample

    @property
    def most_training_slots(self) -> int:
        """The most slots that one training of this task can keep busy."""
        return min(self.resources.widest, max(self.task.training_threads // self.resources.threads, 1))

    def training_slots(self, trial: TrialRecord) -> int:
        """The slots that the trial may train on. Each adds up to the trial's memory, so a limit bounds them."""
        limit = self.study.space.base.limits.memory_mb or math.inf
        affordable = limit / max(trial.costs.get("peak_memory_mb", 1), 1)
        return int(max(1, min(self.most_training_slots, affordable)))

    def speed(self, trial: TrialRecord, slots: int) -> Speed:
        """As it was last measured on so many slots; or else on the most, scaled."""
        measured = slots if slots in trial.speeds else max(trial.speeds)
        threads = self.resources.threads_of
        factor = expected_speedup(threads(slots)) / expected_speedup(threads(measured))
        return Speed(*trial.speeds[measured]).faster(factor)

    def scoring_seconds(self, speed: Speed, split: str, limit: int | None) -> float:
        return speed.scoring * self._distinct(split, limit)

    def allowance(self, trial: TrialRecord) -> Allowance:
        """What the scorers may cost beside the trial's predictor."""
        record = self.study.record
        queries = 2 * self._distinct("valid", self.final_sample) + self._distinct("test", None)
        seconds, reserve = self.total - record.explore_from, self.reserve(trial)
        training = max(min(TRAINING_SHARE * (seconds - reserve), self.left - reserve), 0)
        threads = self.resources.threads_of(self.resources.widest)
        return Allowance(record.sample, seconds, training, queries, threads).within(
            self.study.space.base.limits, trial.costs
        )

    @property
    def awaits_scorers(self) -> bool:
        """Whether scorers are still to be trained."""
        return bool(self.study.space.base.scorers) and self.study.record.auditions is None

    def reserve(self, trial: TrialRecord, speed: Speed | None = None) -> float:
        """The time that must be left when the trial's training ends, for it to be validated, tested and saved."""
        speed = speed or self.speed(trial, self.resources.widest)
        validating = self.scoring_seconds(speed, "valid", self.final_sample)
        refining = validating * REFINE_PASSES * self.task.can_refine(self.study.space, self.final_sample)
        testing = self.scoring_seconds(speed, "test", None) + self.scoring_seconds(speed, "test", PARTS_QUERIES)
        timing = min(FINAL_LATENCY_QUERIES, self.task.size("valid")) * trial.costs["latency_ms"] / 1000
        scoring = validating + testing
        if slowdown := self._scorer_slowdown(trial):  # one more validation fits the combiners, and they are timed too
            scoring = (1 + slowdown) * (scoring + validating + timing) + COMBINING_SECONDS
        return refining + timing + scoring + CLOSING_SECONDS

    def _scorer_slowdown(self, trial: TrialRecord) -> float:
        """The share by which scorers lengthen a query. They run on the CPU, however quick the predictor's device is."""
        if self.awaits_scorers:
            return USUAL_SLOWDOWN
        seconds = sum(each.latency_ms for each in self.study.record.auditions or () if not each.dropped) / 1000
        return seconds / self.speed(trial, 1).scoring

    def finishing_seconds(self, trial: TrialRecord, trained: int) -> float:
        """The time to finish a model that has `trained` on so many queries: its decay, scorers and reserve."""
        training = self.study.config(trial).training
        length = training.queries or trained / (1 - DECAY_SHARE)
        speed, at_full_size = self.speed(trial, self.training_slots(trial)), training.full_size * length
        decay = max(min(length - trained, trained * DECAY_SHARE / (1 - DECAY_SHARE)), 1)
        seconds = decay * speed.training(min(at_full_size / decay, 1))
        if training.queries:  # the clock would cut a fixed length short, so allow for a slow spell
            seconds = 1.2 * seconds + 2 * LEAST_JOB_SECONDS
        if self.awaits_scorers and math.isfinite(self.total):
            scorers = self.allowance(trial).expected_seconds(self.speed(trial, 1).scoring)
            seconds = max(seconds + scorers / self.resources.workers, scorers)  # they take one slot, beside the decay
        return seconds + self.reserve(trial)

    def reach(self, trial: TrialRecord, seconds: float, trained: int = 0) -> float:
        """The queries that the trial would have trained on in the end, if it had the next so many `seconds` to itself.

        Only its speed on one slot counts, which every trial has, so that trials compare fairly.
        """
        slots, alone = self.most_training_slots, self.speed(trial, 1)
        threads = self.resources.threads_of
        speed = alone.faster(expected_speedup(threads(slots)) / expected_speedup(threads(1)))
        training = max(seconds - self.reserve(trial, speed), 0)
        return min(self.longest, trained + training / speed.training(self.study.config(trial).training.full_size))
