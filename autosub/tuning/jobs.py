"""The kinds of work that a worker can be sent, and their results. None of them knows of the study or of Ray.

While a search explores, the work is `Train` and `Compare`. To finish, it is `TrainScorers`, `Decay`, `Validate` and
`Test`. Each has a method `run`, and the type of its result stands just above it.
"""

import math
import time
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch

from autosub.config.settings import Config
from autosub.config.space import Space
from autosub.models.backends import fault_of
from autosub.tasks.costs import Costs, Speed, latency_ms, measure_costs
from autosub.tasks.fit import Fit, TrainingSegment
from autosub.tasks.intervals import Estimate, Scores, paired_difference
from autosub.tasks.memory import release_cached, within_memory
from autosub.tasks.schedule import QuerySchedule, TimedSchedule
from autosub.tasks.scorer_budget import PARTS_QUERIES, ScorerBudget, ScorerReport
from autosub.tasks.task import Evaluation, Task
from autosub.tasks.trainer import LossPoint
from autosub.tuning.budget import FINAL_LATENCY_QUERIES, SEGMENT_SECONDS
from autosub.tuning.limits import load, shrink_to_fit
from autosub.tuning.objective import decide
from autosub.tuning.study.records import Race

TIMING_QUERIES = 256
"""How many queries are scored after a segment of a decay, to learn how long the test will take."""
PROVISIONAL_SECONDS = 5
"""The longest segment of a decay while the scorers train. It is short, so that their slot is soon taken up again."""
GRACE_SECONDS = 60
PATIENCE = 10
"""A job hangs once it has taken PATIENCE times as long as expected, and GRACE_SECONDS more."""


class Worker(NamedTuple):
    """What a job has to work with."""

    task: Task
    device: torch.device
    threads: int

    def fit(self, model: Model) -> Fit:
        fit = Fit(self.task, model.config, self.device, self.threads, model.checkpoint)
        if model.scorers:
            fit.learner.restore_scorers(model.scorers)
        return fit


@dataclass(frozen=True)
class Model:
    """A config and its weights, as they travel to a worker."""

    config: Config
    checkpoint: bytes | None = field(repr=False)
    """None for new weights."""
    scorers: bytes | None = field(default=None, repr=False)
    """Only a model whose training has ended can have any."""


class Work(Protocol):
    def run(self, worker: Worker) -> Any: ...


@dataclass(frozen=True)
class Job:
    """Some `work` for the trial with this id, and the number of `slots` that it takes."""

    trial: int
    work: Work
    slots: int
    seconds: float
    """How long it should take, roughly."""

    @property
    def timeout(self) -> float:
        """The seconds after which it is taken to hang."""
        return GRACE_SECONDS + PATIENCE * self.seconds

    def delayed(self, seconds: float) -> Job:
        """The job if it starts `seconds` later than planned. Only a decay changes, so that its deadline holds."""
        if not isinstance(self.work, Decay):
            return self
        return replace(self, work=replace(self.work, left=max(self.work.left - seconds, 0)))


@dataclass(frozen=True)
class Outcome:
    """How a job ended: with the `result` of its work, or with an `error`."""

    result: Any = None
    error: str | None = None
    seconds: float = 0
    is_worker_lost: bool = False
    """Whether the worker's process died, or can never use its GPU again."""
    is_group_unfit: bool = False
    """Whether the job never began, since a new worker could not use its GPU or open the data."""


def run_job(job: Job, worker: Worker) -> Outcome:
    """Whatever goes wrong comes back as the outcome's `error`. If memory runs out, it tries with smaller passes."""
    start, device = time.monotonic(), worker.device
    try:
        outcome = Outcome(within_memory(device, lambda: job.delayed(time.monotonic() - start).work.run(worker)))
        release_cached(device)
    except Exception as error:
        outcome = Outcome(error=error_text(error))
    if outcome.error and fault_of(device):
        outcome = replace(outcome, is_worker_lost=True)
    elif outcome.error:
        release_cached(device)
    return replace(outcome, seconds=time.monotonic() - start)


def error_text(error: Exception) -> str:
    """An error as an outcome carries it."""
    return f"{type(error).__name__}: {error}"[:2000]


@dataclass(frozen=True)
class MeasureSpeed:
    """Time a config anew, on other devices than the study had."""

    config: Config

    def run(self, worker: Worker) -> Speed:
        return measure_costs(worker.task, self.config, worker.device, worker.threads).speed


class SampleScore(NamedTuple):
    """A trial's results on the sample of validation queries."""

    score: float
    metrics: dict[str, float]
    seconds_a_query: float


class TrialTrained(NamedTuple):
    costs: Costs | None
    segment: TrainingSegment | None
    """None if it was too slow to begin."""
    scored: SampleScore | None


@dataclass(frozen=True)
class Train:
    """One segment of the schedule in the model's config. The model is scored once that schedule ends."""

    model: Model
    sample: int
    seconds: float
    needs_costs: bool
    needs_score: bool = False
    """Score it after this segment in any case."""
    most_seconds: float = math.inf
    """The job gives up before training if scoring the sample alone would take longer than this."""

    def run(self, worker: Worker) -> TrialTrained:
        config = self.model.config
        costs = measure_costs(worker.task, config, worker.device, worker.threads) if self.needs_costs else None
        if costs and costs.speed.scoring * self.sample > self.most_seconds:
            return TrialTrained(costs, None, None)
        length, fit = config.training.queries or 0, worker.fit(self.model)
        segment = fit.train(QuerySchedule(config.training, length), seconds=self.seconds)
        if segment.last < length and not self.needs_score:
            return TrialTrained(costs, segment, None)
        validation = fit.validate(slice(self.sample))
        return TrialTrained(
            costs, segment, SampleScore(validation.score, validation.assessment.metrics, validation.seconds_a_query)
        )


class Raced(NamedTuple):
    """A race's result: the challenger's `difference` to the trial that it ran `against`, on `sample` queries."""

    against: int
    sample: int
    difference: Estimate
    outcome: Any

    def record(self, trained: int) -> Race:
        """For a challenger that has `trained` on so many queries."""
        lead, margin = self.difference
        return Race(
            against=self.against, trained=trained, sample=self.sample, lead=lead, margin=margin, outcome=self.outcome
        )


@dataclass(frozen=True)
class Compare:
    """A race: score two models on the same validation queries, and double their number until `decide` decides."""

    challenger: Model
    incumbent: Model
    incumbent_id: int
    queries: range
    first_sample: int
    handicap: float

    def run(self, worker: Worker) -> Raced:
        fits = worker.fit(self.challenger), worker.fit(self.incumbent)
        parts: tuple[list[Scores], ...] = [], []
        done, outcome = 0, None
        while outcome is None:
            more = self.queries[done : done + max(done, self.first_sample)]
            for fit, scores in zip(fits, parts, strict=True):
                scores.append(fit.validate(slice(more.start, more.stop)).assessment.scores)
            done += len(more)
            difference = paired_difference(*map(_joined, parts))
            outcome = decide(difference, self.handicap, is_final=done == len(self.queries))
        return Raced(self.incumbent_id, done, difference, outcome)


def _joined(parts: list[Scores]) -> Scores:
    return Scores(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


class Decayed(NamedTuple):
    segment: TrainingSegment
    progress: float
    full_from: int | None
    scoring_seconds: float
    schedule: dict[str, float] | None
    """Once the decay has ended, the settings that repeat the whole training."""
    score: float | None = None
    """And its score then, if that was asked for."""


@dataclass(frozen=True)
class Decay:
    """One segment of a finalist's decay, which `elapsed` seconds have gone into and which must end in `left` more."""

    model: Model
    schedule: TimedSchedule
    """Its start and its deadline are set when the work begins."""
    elapsed: float
    left: float
    is_provisional: bool = False
    """Whether the deadline may yet move out. If so, the segment is short and stops well before it."""
    sample: int = 0
    """The validation queries on which to score the model once its decay has ended."""
    needs_timing: bool = False
    """Whether the deadline rests on a guess at the speed of scoring. If so, it stops halfway to measure that."""

    @property
    def segment_seconds(self) -> float:
        """Infinite if it goes on to the deadline."""
        if self.is_provisional:
            return min(self.left / 2, PROVISIONAL_SECONDS)
        if self.needs_timing:
            return min(self.left / 2, SEGMENT_SECONDS)
        is_last = self.left < 1.2 * SEGMENT_SECONDS  # a segment of a moment would cost more to hand over than it gives
        return math.inf if is_last else SEGMENT_SECONDS

    def run(self, worker: Worker) -> Decayed:
        now = time.monotonic()
        schedule = replace(self.schedule, start=now - self.elapsed, deadline=now + self.left)
        fit = worker.fit(self.model)
        points: list[LossPoint] = []
        segment = fit.train(schedule, seconds=self.segment_seconds, report=points.append)
        if schedule.at(segment.last) is None:
            score = fit.validate(slice(self.sample)).score if self.sample else None
            return Decayed(segment, 1.0, schedule.full_from, 0.0, schedule.as_trained(segment.last), score)
        scoring = 0.0
        if not self.is_provisional:
            fit.validate(slice(TIMING_QUERIES))  # the first time, this also prepares those queries
            scoring = fit.validate(slice(TIMING_QUERIES)).seconds_a_query
        return Decayed(segment, points[-1].progress, schedule.full_from, scoring, None)


class ScorersTrained(NamedTuple):
    reports: list[ScorerReport]
    scorers: bytes | None


@dataclass(frozen=True)
class TrainScorers:
    """Train the scorers, and judge them beside the model as it stands."""

    model: Model
    scorer_budget: ScorerBudget

    def run(self, worker: Worker) -> ScorersTrained:
        learner = worker.fit(self.model).learner
        return ScorersTrained(learner.train_scorers(self.scorer_budget, worker.threads), learner.scorer_state())


class Validated(NamedTuple):
    config: Config
    evaluation: Evaluation
    scores: Scores
    metrics: dict[str, float]
    scorers: bytes | None = None
    scorer_gain: Estimate | None = None


@dataclass(frozen=True)
class Validate:
    """Settle a finished model's subgraph sizes, fit its scorers to it, and measure it."""

    model: Model
    space: Space
    sample: int
    costs: dict[str, float]
    """Those of its trial."""
    scorer_costs: dict[str, float]
    """What its scorers add to those."""

    def run(self, worker: Worker) -> Validated:
        config, checkpoint = self.model.config, self.model.checkpoint
        if worker.task.can_refine(self.space, self.sample):
            learner = worker.fit(Model(config, checkpoint)).learner
            learner.refine(self.space, self.sample, worker.threads)
            config = learner.config

        def measure(config: Config) -> dict[str, float]:
            learner = worker.fit(Model(config, checkpoint)).learner
            own = self.costs | {"latency_ms": latency_ms(learner, FINAL_LATENCY_QUERIES)}
            # Scorers that the user named must fit beside it. Those of `auto` get only the room that it leaves.
            return own if config.scorers == "auto" else self._with_scorers(own)

        config, costs = shrink_to_fit(worker.task, self.space, config, measure, most_load=1.0)
        fit = worker.fit(replace(self.model, config=config))
        assessment, scorer_gain = fit.combine_scorers(self.sample)
        if scorer_gain is not None:
            whole = self._with_scorers(self.costs) | {"latency_ms": latency_ms(fit.learner, FINAL_LATENCY_QUERIES)}
            if config.scorers == "auto" and load(config, whole) > 1:
                assessment, scorer_gain = fit.drop_scorers(self.sample), None
            else:
                costs = whole
        metrics = worker.task.profile(config).metrics | assessment.metrics | costs
        config = config.model_copy(update={"scorers": fit.learner.scorers})
        return Validated(
            config, assessment.evaluate(), assessment.scores, metrics, fit.learner.scorer_state(), scorer_gain
        )

    def _with_scorers(self, costs: dict[str, float]) -> dict[str, float]:
        return {key: value + self.scorer_costs.get(key, 0) for key, value in costs.items()}


class Tested(NamedTuple):
    evaluation: Evaluation | None
    """None if the data has no test split."""
    parts: dict[str, float]
    """See `Learner.parts_alone`."""
    scorers: tuple[str, ...]
    """The names of those that the model has."""


@dataclass(frozen=True)
class Test:
    """The one pass over the test split."""

    model: Model

    def run(self, worker: Worker) -> Tested:
        learner = worker.fit(self.model).learner
        if not worker.task.size("test"):
            return Tested(None, {}, learner.scorers)
        evaluation = learner.evaluate("test", threads=worker.threads)
        return Tested(evaluation, learner.parts_alone("test", PARTS_QUERIES, worker.threads), learner.scorers)
