"""The time and memory that a model's scorers may take, and the report of what each did take."""

import math
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from autosub.config.settings import Limits

TRAINING_SHARE = 0.2
"""Scorers train for this share of the time that is free for training."""
USUAL_SLOWDOWN = 0.4
"""The share by which scorers are expected to lengthen a query, until that is measured."""
JUDGING_PASSES = 4
"""Choosing among the scorers takes about as long as scoring the sample this many times."""
PARTS_QUERIES = 1000
"""On this many test queries, the predictor and each scorer are also scored alone."""
COMBINING_SECONDS = 3
"""The time to fit the combiners, which take a fixed number of steps."""


class ScorerBudget(NamedTuple):
    """What all of a model's scorers together may cost."""

    sample: int
    """The number of validation queries on which a scorer is kept or dropped."""
    budget: float = math.inf
    """The seconds of the whole command."""
    training_seconds: float = math.inf
    """The time that the scorers which need training share."""
    queries: int = 0
    threads: int = 1
    """How many queries the finished model must still score within that budget, and on how many threads."""
    latency_ms: float = math.inf
    memory_mb: float = math.inf
    """What the predictor leaves of the user's limits."""
    most_seconds: float = math.inf
    """After this long, `scorers: auto` tries no further scorer."""

    def expected_seconds(self, seconds_a_query: float) -> float:
        """The most that training and judging the scorers should take, where the predictor scores at this pace."""
        return self.training_seconds + JUDGING_PASSES * self.sample * seconds_a_query

    def within(self, limits: Limits, costs: dict[str, float]) -> "ScorerBudget":
        """A copy whose latency and memory are what a predictor of these `costs` leaves of the `limits`."""
        return self._replace(
            latency_ms=(limits.latency_ms or math.inf) - costs["latency_ms"],
            memory_mb=(limits.memory_mb or math.inf) - costs["peak_memory_mb"],
        )


class ScorerReport(BaseModel):
    """Whether one scorer was kept, and what it cost."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    dropped: str | None = None
    """Why it was dropped; None if it was kept."""
    train_seconds: float = 0
    latency_ms: float
    memory_mb: float
    """What it adds to a query's time on one thread, and to the memory of training."""


def outcomes(reports: list[ScorerReport], kept: tuple[str, ...]) -> list[ScorerReport]:
    """The final `reports`: a scorer that passed at first, but was not `kept` in the end, is marked as dropped."""
    ending = {"dropped": "no gain within the limits, once the predictor was finished"}
    return [each if each.name in kept or each.dropped else each.model_copy(update=ending) for each in reports]
