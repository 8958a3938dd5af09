"""What a model's scorers may cost, and what each turned out to cost."""

import math
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from autosub.config.settings import Limits

TRAINING_SHARE = 0.2
"""Scorers train for this share of the time that is free for training."""
USUAL_SLOWDOWN = 0.4
"""The share by which scorers are expected to lengthen a query, until that is measured."""
JUDGING_PASSES = 4
"""Judging the scorers takes about as long as scoring the sample so many times."""
PARTS_QUERIES = 1000
"""The test queries on which each part of the model is also scored alone."""
COMBINING_SECONDS = 3
"""To fit the combiners, which take a fixed number of steps."""


class ScorerBudget(NamedTuple):
    sample: int
    """The validation queries that judge a scorer."""
    budget: float = math.inf
    """The seconds of the whole command."""
    training_seconds: float = math.inf
    """For all the scorers that need training."""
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
        """With the room that a predictor of these `costs` leaves."""
        return self._replace(
            latency_ms=(limits.latency_ms or math.inf) - costs["latency_ms"],
            memory_mb=(limits.memory_mb or math.inf) - costs["peak_memory_mb"],
        )


class ScorerReport(BaseModel):
    """What became of one scorer."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    dropped: str | None = None
    """Why the model does without it."""
    train_seconds: float = 0
    latency_ms: float
    memory_mb: float
    """What it adds to a query's time on one thread, and to the memory of training."""


def outcomes(reports: list[ScorerReport], kept: tuple[str, ...]) -> list[ScorerReport]:
    """The `reports` as they ended. The finished model has `kept` only some, or none, of the scorers that passed."""
    ending = {"dropped": "no gain within the limits, once the predictor was finished"}
    return [each if each.name in kept or each.dropped else each.model_copy(update=ending) for each in reports]
