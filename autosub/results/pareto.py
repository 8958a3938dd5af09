"""The trials that no other beats on score, latency and memory at once."""

from collections import Counter
from typing import Any

from pydantic import BaseModel

from autosub.tuning.fronts import COSTS, front
from autosub.tuning.study import Study


class Point(BaseModel):
    """A trial, with its figures on the front's rung."""

    id: int
    metrics: dict[str, float]
    estimated: bool
    """It inherited weights on a higher rung, so its score here is its parent's plus its lead over it there."""
    within_limits: bool
    winner: bool
    settings: dict[str, Any]
    """The searched settings behind these figures: the winner's ratios may have been tuned since."""


class Front(BaseModel):
    """Scores of different rungs are not comparable, so a front holds the figures of one."""

    rung: int
    compared: int
    """The trials that were scored on that rung."""
    trials: list[Point]
    """Best score first."""


def comparable(study: Study) -> tuple[int, dict[int, dict[str, float]]]:
    """The rung that scored the most trials, and their figures: halving leaves quick but weaker ones off the others."""
    sound = [trial for trial in study.trials if not trial.error]
    counts = Counter(rung for trial in sound for rung in trial.results)
    counts[0] = sum(bool(trial.results) for trial in sound)
    rung = max(counts, key=lambda rung: (counts[rung], rung))
    measured = {trial.id: trial.results[rung].metrics for trial in sound if rung in trial.results}
    heirs = [trial for trial in sound if rung == 0 and trial.results and 0 not in trial.results]
    measured |= {heir.id: heir.first.metrics | {study.record.objective: study.opening_score(heir)} for heir in heirs}
    return rung, measured


def pareto_front(study: Study) -> Front:
    rung, measured = comparable(study)
    winner = study.record.winner.trial if study.record.winner else None
    losses = {
        number: (-metrics[study.record.objective], *(metrics[key] for key in COSTS))
        for number, metrics in measured.items()
    }
    points = [
        Point(
            id=each,
            metrics=measured[each],
            estimated=rung not in study.trials[each].results,
            within_limits=study.within_limits(measured[each]),
            winner=each == winner,
            settings=study.params(study.trials[each]),
        )
        for each in front(losses)
    ]
    return Front(rung=rung, compared=len(measured), trials=points)
