"""What a study remembers. These are stored as JSON in Optuna's file, so a change here is a change of format."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from autosub.config.reading import parse_space
from autosub.config.settings import Config
from autosub.config.space import Params, Space

FORMAT = 1

Origin = Literal["default", "random", "surrogate", "grid", "warm_start"]
"""What proposed a sampler or a predictor."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Result(Record):
    """A measured model."""

    schedule: dict[str, Any]
    """The training settings that the search chose for it, such as `queries`."""
    metrics: dict[str, float]
    curve: list[tuple[int, float]]
    """(queries, training loss), for the part of training that this result added."""
    at: float
    """The budget used when it arrived, in seconds."""
    work: float = 0
    seconds: float = 0
    """What its job took, nominally and by the clock."""


class SamplerRecord(Record):
    """A trial of the outer study."""

    id: int
    params: Params
    origin: Origin
    fingerprint: str = ""
    metrics: dict[str, float] = {}
    """Its profile."""
    skipped: str | None = None
    """Why no predictor was trained on it."""
    twin: int | None = None
    """An earlier sampler that yields the same subgraphs."""
    closed: bool = False


class TrialRecord(Record):
    """A trial of an inner study."""

    id: int
    sampler: int
    params: Params
    origin: Origin
    state: Literal["running", "paused", "pruned", "complete", "failed"] = "running"
    """A paused trial may still be promoted. When exploring ends, it is complete or pruned."""
    rung: int = 0
    """The rung that it is working on, or else the last that it worked on."""
    results: dict[int, Result] = {}
    """By rung."""
    parent: int | None = None
    """The trial whose weights it started from, on the rung that they had reached. `two_stage` leaves them frozen."""
    error: str | None = None

    @property
    def first(self) -> Result:
        return self.results[min(self.results)]

    @property
    def latest(self) -> Result | None:
        return self.results[max(self.results)] if self.results else None


class Rung(Record):
    """One level of successive halving."""

    work: float
    """In nominal seconds of training, counted from the start of a trial."""
    sample: int
    """The validation queries that score it."""


class Finishing(Record):
    """How far the winner's training has come, so that it can carry on after a crash."""

    trial: int
    seconds: float = 0
    full_from: int | None = None
    curve: list[tuple[int, float]] = []


class Winner(Record):
    """The fully trained model."""

    trial: int
    config: dict[str, Any]
    """As `Space.document` gives it, with the whole schedule and any ratios by relation."""
    result: Result
    valid: dict[str, Any]
    test: dict[str, Any]
    """Its two evaluations."""


class StudyRecord(Record):
    """The study as a whole."""

    format: int = FORMAT
    uid: str
    """Tells apart studies of the same name."""
    space: dict[str, Any]
    """The space as it was asked for, as `Space.document` gives it."""
    fitted: dict[str, Any]
    """The same, fitted to the data."""
    fingerprint: str
    """Of the data."""
    objective: str
    rungs: list[Rung]
    notes: list[str] = []
    status: Literal["exploring", "finishing", "finished", "failed"] = "exploring"
    message: str | None = None
    """Why it failed."""
    used: float = 0
    """Seconds of the budget."""
    explore_from: float = 0
    """The budget used when this round of exploring began; a larger budget starts another."""
    finishing: Finishing | None = None
    winner: Winner | None = None


@dataclass
class Study:
    """All records of a study. The lists are indexed by id."""

    record: StudyRecord
    samplers: list[SamplerRecord] = field(default_factory=list)
    trials: list[TrialRecord] = field(default_factory=list)

    @cached_property
    def space(self) -> Space:
        """The space that is searched."""
        return parse_space(self.record.fitted, "the study")

    def snapshot(self) -> "Study":
        """A copy that later changes leave alone."""
        trials = list(self.trials)  # first, so that every trial's sampler is in the copy
        return Study(self.record, list(self.samplers), trials)

    def params(self, trial: TrialRecord) -> Params:
        return self.samplers[trial.sampler].params | trial.params

    def config(self, trial: TrialRecord) -> Config:
        """The trial's config, with the schedule of its latest result: `train` rebuilds that result from it."""
        return self.space.config(self.params(trial)).replace(
            "training", **(trial.latest.schedule if trial.latest else {})
        )

    def score(self, trial: TrialRecord, rung: int) -> float:
        return trial.results[rung].metrics[self.record.objective]

    def promise(self, rung: int) -> dict[int, float]:
        """By trial, its score on `rung` with credit for the queries that it has seen fewer of than others.

        For equal work a cheap config sees more queries, a lead that the winner's long training wipes out.
        What a factor of queries is worth is measured on the promoted trials, so it fades where curves flatten.
        """
        climbs = [(trial, level) for trial in self.trials for level in trial.results if level - 1 in trial.results]
        gain = sum(self.score(trial, level) - self.score(trial, level - 1) for trial, level in climbs)
        growth = sum(math.log(_queries(trial, level) / _queries(trial, level - 1)) for trial, level in climbs)
        slope = max(gain, 0) / max(growth, 1)
        scored = [trial for trial in self.trials if rung in trial.results]
        return {trial.id: self.score(trial, rung) - slope * math.log(_queries(trial, rung)) for trial in scored}

    def excess(self, metrics: dict[str, float]) -> dict[str, float]:
        """By limit, the share by which `metrics` exceed it. Zero or less is within the limit."""
        limits = self.space.base.limits
        bounds = {"latency_ms": limits.latency_ms, "peak_memory_mb": limits.memory_mb}
        return {key: metrics[key] / bound - 1 for key, bound in bounds.items() if bound}

    def within_limits(self, metrics: dict[str, float]) -> bool:
        return all(share <= 0 for share in self.excess(metrics).values())

    def ranking(self, rung: int) -> list[TrialRecord]:
        """The trials that are within the limits at `rung`, the most promising first."""
        scored = [
            trial for trial in self.trials if rung in trial.results and self.within_limits(trial.results[rung].metrics)
        ]
        promise = self.promise(rung)
        return sorted(scored, key=lambda trial: -promise[trial.id])

    def contenders(self) -> list[TrialRecord]:
        """The trials that could win, best first: by the rung that they reached, then by their promise on it."""
        rungs = reversed(range(len(self.record.rungs)))
        return [
            trial for rung in rungs for trial in self.ranking(rung) if max(trial.results) == rung and not trial.error
        ]

    def value(self, sampler: int) -> float | None:
        """An outer trial's value: the best score of its inner study on the first rung."""
        scored = [trial for trial in self.trials if trial.sampler == sampler and trial.results]
        feasible = [trial for trial in scored if self.within_limits(trial.first.metrics)]
        return max(map(self.opening_score, feasible or scored), default=None)

    def opening_score(self, trial: TrialRecord) -> float:
        """The score on the first rung. An heir that started higher gets its parent's, plus its lead where they met."""
        lead = 0.0
        while trial.parent is not None:
            rung, parent = min(trial.results), self.trials[trial.parent]
            lead, trial = lead + self.score(trial, rung) - self.score(parent, rung), parent
        return self.score(trial, 0) + lead


def _queries(trial: TrialRecord, rung: int) -> int:
    return trial.results[rung].schedule["queries"]
