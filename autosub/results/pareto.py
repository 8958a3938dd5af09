"""The trials that no other beats on gain, latency and memory at once."""

from typing import Any

from pydantic import BaseModel

from autosub.tuning.study.fronts import comparable, front
from autosub.tuning.study.study import Study


class FrontTrial(BaseModel):
    """A trial on the front, with the same figures as on the leaderboard."""

    id: int
    gain: float
    metrics: dict[str, float]
    within_limits: bool
    winner: bool
    settings: dict[str, Any]
    """Its searched settings."""


class Front(BaseModel):
    compared: int
    """How many trials have a gain, and so could be on the front."""
    trials: list[FrontTrial]
    """The highest gain first."""


def pareto_front(study: Study) -> Front:
    winner = study.record.winner
    trials = [
        FrontTrial(
            id=trial.id,
            gain=trial.gain or 0,
            metrics=study.metrics(trial),
            within_limits=study.within_limits(study.metrics(trial)),
            winner=winner is not None and winner.trial == trial.id,
            settings=study.params(trial),
        )
        for trial in front(study)
    ]
    return Front(compared=len(comparable(study)), trials=trials)
