"""Plans the time of a search: how long each piece of work will take, and how much must be kept for the end.

Every speed in it was measured on the device that does the work.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from autosub.config.settings import Config
from autosub.errors import InputError
from autosub.tasks.costs import Speed, scoring_seconds
from autosub.tasks.scorer_budget import COMBINING_SECONDS, PARTS_QUERIES, TRAINING_SHARE, USUAL_SLOWDOWN, ScorerBudget
from autosub.tasks.task import Task
from autosub.tasks.threads import expected_speedup
from autosub.tuning.resources import Resources
from autosub.tuning.study.records import TrialRecord
from autosub.tuning.study.study import Study

START_SECONDS = 12
"""The time to import the libraries and start Ray, on a quick machine. No budget can be shorter."""
CLOSING_SECONDS = 4.5
"""The time to save the model, stop Ray, and log the model and the report."""
SEGMENT_SECONDS = 15
"""The longest that a job trains, and so the most that a crash can lose."""
LEAST_JOB_SECONDS = 1
"""The shortest job that is worth sending to a worker."""
DECAY_SHARE = 0.4
"""The last share of the winner's queries, over which its learning rate falls to zero."""
FINAL_SAMPLES = 3
"""A finished model is validated on so many times the sample that scores a trial."""
FINAL_LATENCY_QUERIES = 384
"""A finished model's latency is timed on so many queries."""
REFINE_PASSES = 6
"""Tuning the ratios by relation takes about as long as so many validations."""
AFTER_SCORERS_SECONDS = 3
"""A decay gets at least this long once the scorers are trained, in which it also times the scoring that is to come."""
MOST_SCORER_SHARE = 0.5
"""`scorers: auto` does without scorers if judging and running them would take over this share of the training time."""
OVERRUN = 0.02
"""The share of the budget by which a search may be late, rather than do without its scorers."""


def sample_size(budget: float | None) -> int:
    """How many validation queries score a trial: ten for each second of `budget`, which takes 1 or 2% of it."""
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
        enough = 2 * needed  # the next attempt times the scoring anew, and a short timing can be off by that much
        raise InputError(
            f"A budget of {config.budget:g}s cannot cover the start, the trials and the test on this data. "
            f"Give --budget {math.ceil(enough / 5) * 5}s or more."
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
        """How many queries validate a finished model. An extended study uses as many as before, to compare fairly."""
        record = self.study.record
        return record.winner.valid["queries"] if record.winner else FINAL_SAMPLES * record.sample

    @property
    def most_training_slots(self) -> int:
        """The most slots that one training of this task can keep busy."""
        return min(self.resources.widest, max(self.task.training_threads // self.resources.threads, 1))

    def training_slots(self, trial: TrialRecord) -> int:
        """The most slots that the trial may train on. Memory grows with each, so a memory limit bounds them."""
        limit = self.study.space.base.limits.memory_mb or math.inf
        affordable = limit / max(trial.costs.get("peak_memory_mb", 1), 1)
        return int(max(1, min(self.most_training_slots, affordable)))

    def speed(self, trial: TrialRecord, slots: int) -> Speed:
        """The trial's speed on this many `slots`. If that was never measured, it is scaled from the most that were."""
        measured = slots if slots in trial.speeds else max(trial.speeds)
        threads = self.resources.threads_of
        factor = expected_speedup(threads(slots)) / expected_speedup(threads(measured))
        return Speed(*map(operator.mul, trial.speeds[measured], self.study.record.slowdown, strict=True)).faster(factor)

    def speeds_with(self, trial: TrialRecord, slots: int, speed: Speed) -> dict[int, tuple[float, float, float]]:
        """The trial's `speeds`, with one that was just measured on so many slots."""
        return {**trial.speeds, slots: Speed(*map(operator.truediv, speed, self.study.record.slowdown, strict=True))}

    def may_overfit(self, queries: float) -> bool:
        """Whether a training of so many queries sees examples again."""
        return queries >= self.task.examples

    def scoring_seconds(self, speed: Speed, split: str, limit: int | None) -> float:
        """The time to score the first `limit` queries of `split`, or all of them."""
        return speed.scoring * self._distinct(split, limit)

    def for_scorers(self, trial: TrialRecord) -> ScorerBudget:
        """What the scorers may cost beside the trial's predictor."""
        record = self.study.record
        queries = 2 * self._distinct("valid", self.final_sample) + self._distinct("test", None)
        seconds, reserve = self.total - record.explore_from, self.reserve(trial)
        spare = self.left - reserve - self._judging_seconds(trial) - AFTER_SCORERS_SECONDS
        training = max(min(TRAINING_SHARE * (seconds - reserve), spare), 0)
        threads = self.resources.threads_of(self.resources.widest)
        scorer_budget = ScorerBudget(
            record.sample, seconds, training, queries, threads, most_seconds=self.left - reserve
        )
        return scorer_budget.within(self.study.space.base.limits, trial.costs)

    @property
    def awaits_scorers(self) -> bool:
        """Whether scorers are still to be trained."""
        return bool(self.study.space.base.scorers) and self.study.record.auditions is None

    def affords_scorers(self, trial: TrialRecord) -> bool:
        """Whether there is time for scorers, even with no training.

        There is not if choosing and running them would take too much from the predictor, or make the search late.
        Scorers that the user named are always kept.
        """
        if self.study.space.base.scorers != "auto" or math.isinf(self.total):
            return True
        speed = self.speed(trial, self.resources.widest)
        alone, running = self._reserve_alone(trial, speed), self._scorer_seconds(trial, speed)
        judging = self._judging_seconds(trial) if self.awaits_scorers else 0
        training = self.total - self.study.record.explore_from - alone
        starves = self.awaits_scorers and running + judging / self.resources.workers > MOST_SCORER_SHARE * training
        return not starves and alone + running + judging <= self.left + self._leeway(running)

    def scorers_job_seconds(self, trial: TrialRecord) -> float:
        """The longest that one slot takes to train and choose the scorers; 0 if none are due, or with no budget."""
        if not (self.awaits_scorers and math.isfinite(self.total) and self.affords_scorers(trial)):
            return 0
        return self.for_scorers(trial).training_seconds + self._judging_seconds(trial)

    def reserve(self, trial: TrialRecord, speed: Speed | None = None) -> float:
        """The time that must be left when the trial's training ends, for it to be validated, tested and saved."""
        speed = speed or self.speed(trial, self.resources.widest)
        is_settled = not self.awaits_scorers or self.study.record.status == "finishing"
        has_scorers = is_settled or self.affords_scorers(trial)
        return self._reserve_alone(trial, speed) + (self._scorer_seconds(trial, speed) if has_scorers else 0)

    def check_seconds(self, trial: TrialRecord, length: float) -> float:
        """The time to score a model of this `length` once more after its decay, to see that it has not overfitted.

        It is 0 where there is no reason to fear that, or the length is fixed.
        """
        has_declined = trial.best is not None and trial.best.queries < trial.measurements[-1].queries
        if self.study.space.base.training.queries or not (has_declined or self.may_overfit(length)):
            return 0
        return self.scoring_seconds(self.speed(trial, self.training_slots(trial)), "valid", self.study.record.sample)

    def decay_seconds(self, trial: TrialRecord, trained: int) -> float:
        """The time for the decay of a model that has `trained` on so many queries."""
        training = self.study.config(trial).training
        length = training.queries or trained / (1 - DECAY_SHARE)
        speed, at_full_size = self.speed(trial, self.training_slots(trial)), training.full_size * length
        decay = max(min(length - trained, trained * DECAY_SHARE / (1 - DECAY_SHARE)), 1)
        seconds = decay * speed.training(min(at_full_size / decay, 1))
        if training.queries:  # the clock would cut a fixed length short, so allow for a slow spell
            seconds = 1.2 * seconds + 2 * LEAST_JOB_SECONDS
        return seconds + self.check_seconds(trial, length)

    def finishing_seconds(self, trial: TrialRecord, trained: int) -> float:
        """The time to finish a trial that has `trained` on so many queries: its decay, the scorers and `reserve`."""
        scorers = self.scorers_job_seconds(trial)
        shared = self.decay_seconds(trial, trained) + scorers / self.resources.workers
        return max(shared, scorers + AFTER_SCORERS_SECONDS if scorers else 0) + self.reserve(trial)

    def reach(self, trial: TrialRecord, seconds: float, trained: int = 0) -> float:
        """The trial's total of training queries, if it has `trained` on so many and gets all of the next `seconds`.

        It is scaled from the speed on one slot, which every trial has measured, so that trials compare fairly.
        """
        slots, alone = self.most_training_slots, self.speed(trial, 1)
        threads = self.resources.threads_of
        speed = alone.faster(expected_speedup(threads(slots)) / expected_speedup(threads(1)))
        training = max(seconds - self.reserve(trial, speed), 0)
        return min(self.longest, trained + training / speed.training(self.study.config(trial).training.full_size))

    def _reserve_alone(self, trial: TrialRecord, speed: Speed) -> float:
        """The `reserve` of a model that has no scorers."""
        validating = self.scoring_seconds(speed, "valid", self.final_sample)
        refining = validating * REFINE_PASSES * self.task.can_refine(self.study.space, self.final_sample)
        timing = self._timed_queries * trial.costs["latency_ms"] / 1000 * self._contention(trial, speed)
        return refining + timing + self._final_queries * speed.scoring + CLOSING_SECONDS

    def _scorer_seconds(self, trial: TrialRecord, speed: Speed) -> float:
        """What scorers add to the `reserve`: a validation to fit the combiners, a second timing, and slower queries."""
        latency_ms = trial.costs["latency_ms"]
        kept_ms = sum(each.latency_ms for each in self.study.record.auditions or () if not each.dropped)
        scorer_ms = USUAL_SLOWDOWN * latency_ms if self.awaits_scorers else kept_ms
        if not scorer_ms:
            return 0
        if self.resources.trial_device.type == "cpu":
            a_query = speed.scoring * scorer_ms / latency_ms
        else:  # scorers run on the slot's cores, however quick its GPU is
            a_query = scorer_ms / 1000 / expected_speedup(self.resources.threads)
        fitting = self._distinct("valid", self.final_sample) * (speed.scoring + a_query)
        on_one_core = self._timed_queries * (latency_ms + scorer_ms) / 1000 + COMBINING_SECONDS
        return self._final_queries * a_query + fitting + on_one_core * self._contention(trial, speed)

    def _judging_seconds(self, trial: TrialRecord) -> float:
        """The time of the scorers' job, apart from their training. It is mostly the CPU's."""
        on_cores = trial.costs["latency_ms"] / 1000 / expected_speedup(self.resources.threads)
        is_on_cpu = self.resources.trial_device.type == "cpu"
        a_query = self.speed(trial, 1).scoring if is_on_cpu else on_cores
        return ScorerBudget(self.study.record.sample, training_seconds=0).expected_seconds(a_query)

    def _contention(self, trial: TrialRecord, speed: Speed) -> int:
        """An estimate of how many busy programs share a core, which slows all work by that factor.

        Scoring is timed by the wall clock and latency by the thread's own, so their ratio shows it.
        """
        if self.resources.trial_device.type != "cpu":
            return 1
        on_one_thread = speed.scoring * expected_speedup(self.resources.threads_of(self.resources.widest))
        return max(round(1000 * on_one_thread / trial.costs["latency_ms"]), 1)

    def _leeway(self, scorer_seconds: float) -> float:
        """How many seconds late scorers may be expected to make the search, and still be kept. Estimates are rough."""
        return max(OVERRUN * self.total, scorer_seconds / 3)

    @property
    def _final_queries(self) -> int:
        """The distinct queries of a finished model's validation and test."""
        tested = self._distinct("test", None) + self._distinct("test", PARTS_QUERIES)
        return self._distinct("valid", self.final_sample) + tested

    @property
    def _timed_queries(self) -> int:
        return min(FINAL_LATENCY_QUERIES, self.task.size("valid"))
