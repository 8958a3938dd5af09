"""What a study remembers. These are stored as JSON in Optuna's file, so a change here is a change of format."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from autosub.config.reading import parse_space
from autosub.config.settings import Config
from autosub.config.space import Params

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

    def parsed_config(self) -> Config:
        return parse_space(self.config, "the study").base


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
