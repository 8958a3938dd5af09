"""What a study remembers. These are stored as JSON in Optuna's file, so a change here is a change of format."""

from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict

from autosub.config.reading import parse_space
from autosub.config.settings import Config
from autosub.config.space import Params
from autosub.tasks.scorer_budget import ScorerReport

FORMAT = 2

type Origin = Literal["portfolio", "default", "random", "surrogate", "grid", "warm_start"]
"""What proposed a sampler or a predictor."""
type Curve = list[tuple[int, float]]
"""(queries trained, training loss)."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


class Ticket(NamedTuple):
    """Names a trial of an Optuna study."""

    study: str
    number: int


class Measurement(Record):
    """A trial's weights, scored on the study's sample of validation queries."""

    queries: int
    """How many it had trained on."""
    score: float
    """What the search compares: corrected MRR, or micro-F1."""
    metrics: dict[str, float]
    schedule: dict[str, Any]
    """The training settings under which `train` repeats these weights."""
    at: float
    """The budget used when it arrived, in seconds."""


class Race(Record):
    """A challenger and the incumbent, compared on the same validation queries."""

    against: int
    trained: int
    """The queries that the challenger had trained on."""
    sample: int
    lead: float
    margin: float
    """The challenger's lead, and half the width of its 95% interval."""
    outcome: Literal["won", "lost", "undecided"]


class SamplerRecord(Record):
    """A trial of the outer study."""

    id: int
    params: Params
    origin: Origin
    ticket: Ticket | None = None
    fingerprint: str = ""
    metrics: dict[str, float] = {}
    """Its profile, which takes no training."""
    skipped: str | None = None
    """Why it has no trial."""
    twin: int | None = None
    """An earlier sampler that yields the same subgraphs."""
    gain: float | None = None
    """Its value in the outer study: its part in the gain of its first trial."""
    closed: bool = False
    """Whether that value is final."""


class TrialRecord(Record):
    """A sampler with a predictor."""

    id: int
    sampler: int
    params: Params
    """Those of the predictor and its training."""
    origin: Origin
    ticket: Ticket | None = None
    state: Literal["running", "pruned", "complete", "failed"] = "running"
    """A challenger is `running`. It ends as `complete` if it became the incumbent, or had its turn in a grid."""
    gain: float | None = None
    """See `objective.py`. It is final once the trial is no longer `running`."""
    error: str | None = None
    rival: int | None = None
    """The id of the trial that was the incumbent when this one began."""
    parent: int | None = None
    """The trial whose weights it took."""

    queries: int = 0
    train_seconds: float = 0
    curve: Curve = []
    checkpoint: str | None = None
    """How far it has trained, and the name of the weights that this left."""
    measurements: list[Measurement] = []
    best: Measurement | None = None
    best_checkpoint: str | None = None
    races: list[Race] = []

    costs: dict[str, float] = {}
    """`latency_ms`, `peak_memory_mb` and `parameters`."""
    speeds: dict[int, tuple[float, float, float]] = {}
    """By number of slots, its latest `Speed`, divided by the study's `slowdown` at that time."""
    spent: float = 0
    """The seconds that its jobs as a challenger took, times their slots."""


class Result(Record):
    """A model whose training has ended."""

    schedule: dict[str, Any]
    metrics: dict[str, float]
    curve: Curve
    at: float


class Finalist(Record):
    """A trial in its last stretch of training, over which the learning rate falls to zero."""

    trial: int
    checkpoint: str
    first: int
    most: int
    """The queries trained in all: before this stretch, and at most after it."""
    warmed: int = 0
    """The queries of its warm-up."""
    seconds: float = 0
    """The time of this stretch so far."""
    full_from: int | None = None
    curve: Curve = []
    schedule: dict[str, Any] | None = None
    """Once training has ended, the settings under which `train` repeats it."""

    config: dict[str, Any] | None = None
    result: Result | None = None
    valid: dict[str, Any] | None = None
    scorer_gain: tuple[float, float] | None = None
    """Once it is validated: as in `Winner`."""
    error: str | None = None


class Winner(Record):
    """The study's model."""

    trial: int
    config: dict[str, Any]
    """As `Space.document` gives it, with the whole schedule and any ratios by relation."""
    result: Result
    valid: dict[str, Any]
    test: dict[str, Any] | None
    """Its two evaluations. The data may have no test split."""
    auditions: list[ScorerReport] = []
    """For each scorer that was tried, whether it was kept and what it cost."""
    scorer_gain: tuple[float, float] | None = None
    """What its scorers, if it has any, add to the validation score; and half the width of that amount's 95% interval.
    """
    parts: dict[str, float] = {}
    """On a sample of the test: the objective of the whole `model`, of each of its parts alone, and of baselines."""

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
    shipped: str | None = None
    """The name of the shipped space that it came from, if any."""
    fingerprint: str
    table_fingerprint: str | None = None
    """Of the data, and of its entities' texts and vectors if it has any."""
    objective: str
    notes: list[str] = []
    is_migrated: bool = False
    """Whether it began in format 1, whose trials never raced."""

    sample: int
    """The validation queries that score a trial."""
    openings: list[tuple[Params, Origin]] = []
    """The configs to try before any other: those of a warm start, and then the portfolio's."""
    grid_queries: int | None = None
    """What each config of a grid trains on, unless it sets its own length."""

    device: str | None = None
    """What its jobs last ran on, in words; None if that was not recorded."""
    slowdown: tuple[float, float, float] = (1, 1, 1)
    """For each part of a `Speed`, how many times longer it takes there than on the study's first device."""

    status: Literal["exploring", "finishing", "finished", "failed"] = "exploring"
    message: str | None = None
    """Why it failed."""
    used: float = 0
    """Seconds of the budget."""
    explore_from: float = 0
    """The budget used when this round of exploring began; a larger budget starts another."""
    incumbents: list[int] = []
    """The trials that have been the incumbent, in order."""
    finalists: list[Finalist] = []
    auditions: list[ScorerReport] | None = None
    """For each scorer, whether it was kept and what it cost. None until this round's scorers are trained."""
    winner: Winner | None = None
