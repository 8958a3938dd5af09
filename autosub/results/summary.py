"""A study as `search` and `show` present it. Nothing here depends on the task."""

import math
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from autosub.config.settings import Config
from autosub.results.pareto import Front, pareto_front
from autosub.tuning.folder import StudyFolder
from autosub.tuning.records import Origin, TrialRecord
from autosub.tuning.study import Study

Status = Literal["finished", "failed", "running", "interrupted"]


class Trial(BaseModel):
    """One config, as it stood on the highest rung that scored it."""

    id: int
    rung: int
    state: Literal["complete", "pruned", "failed", "running"]
    winner: bool
    """The winner is shown fully trained, one rung above the study's highest."""
    within_limits: bool
    sampler_id: int
    sampler: dict[str, Any]
    predictor: dict[str, Any]
    training: dict[str, Any]
    metrics: dict[str, float]
    """Empty until it has been scored."""
    scores: dict[int, float]
    """The objective, by rung."""
    origin: Origin
    parent: int | None
    """The trial whose weights it inherited."""
    error: str | None

    def setting(self, key: str) -> Any:
        """The value of a dotted key such as `sampler.r_V`; None where it has no effect."""
        section, name = key.split(".")
        return getattr(self, section).get(name)


class Sampler(BaseModel):
    """A trial of the outer study."""

    id: int
    settings: dict[str, Any]
    origin: Origin
    profile: dict[str, float]
    """Measured with no training."""
    skipped: str | None
    """Why no predictor was trained on it."""


class Summary(BaseModel):
    """A study, finished or not."""

    status: Status
    message: str | None
    """Why it failed."""
    name: str
    path: Path
    model_path: Path | None
    task: str
    data: str
    objective: str
    """The metric that the search maximises."""
    seconds: float
    """Of the budget, used so far."""
    budget: float | None
    limits: dict[str, Any]
    searched: list[str]
    """The settings that the space leaves open, as dotted keys."""
    notes: list[str]
    best: Trial | None
    """The winner; until there is one, the leading trial within the limits."""
    test: dict[str, Any] | None
    """The winner's one test, as `evaluate` gives it."""
    trials: list[Trial]
    """The leaderboard: by rung, then by score; failed trials come last."""
    pareto: Front
    samplers: list[Sampler]


def summarise(folder: StudyFolder) -> Summary:
    """The study as it stands now, also while a search runs."""
    running = folder.exists() and folder.is_running()  # asked first, or a search that ends meanwhile looks interrupted
    study = folder.read()
    record, base, trials = study.record, study.space.base, leaderboard(study, running)
    unended: Status = "running" if running else "interrupted"
    return Summary(
        status=record.status if record.status == "finished" or record.status == "failed" else unended,
        message=record.message,
        name=folder.path.resolve().name,
        path=folder.path,
        model_path=folder.model if record.winner else None,
        task=base.task,
        data=base.data,
        objective=record.objective,
        seconds=record.used,
        budget=base.budget,
        limits=base.limits.model_dump(),
        searched=list(study.space.dimensions),
        notes=record.notes,
        best=None if record.status == "failed" else next(filter(is_contender, trials), None),
        test=record.winner.test if record.winner else None,
        trials=trials,
        pareto=pareto_front(study),
        samplers=[
            Sampler(
                id=sampler.id,
                settings=study.space.config(sampler.params).section("sampler"),
                origin=sampler.origin,
                profile=sampler.metrics,
                skipped=sampler.skipped,
            )
            for sampler in study.samplers
        ],
    )


def leaderboard(study: Study, running: bool = False) -> list[Trial]:
    """Every trial, by rung and then by score. Unless a search is `running`, no trial is."""
    top = study.top_rung()
    trials, objective = [_trial(study, trial, top, running) for trial in study.trials], study.record.objective
    return sorted(trials, key=lambda t: (t.state == "failed", -t.rung, -t.metrics.get(objective, -math.inf)))


def is_contender(trial: Trial) -> bool:
    """Whether `trial` was scored, is sound and meets the limits."""
    return bool(trial.metrics) and trial.within_limits and trial.state != "failed"


def config_of(study: Study, trial: int) -> Config:
    """The config behind a trial's figures on the leaderboard."""
    winner = study.record.winner
    if winner and winner.trial == trial:
        return winner.parsed_config()
    return study.config(study.trials[trial])


def _trial(study: Study, trial: TrialRecord, top: int, running: bool) -> Trial:
    results, winner, config = dict(trial.results), study.record.winner, config_of(study, trial.id)
    state: Any = trial.state
    if state == "paused" or (state == "running" and not running):
        state = "complete" if top in results else "pruned"
    if winner and winner.trial == trial.id:
        results[len(study.record.rungs)], state = winner.result, "complete"
    rung = max(results, default=0)
    return Trial(
        id=trial.id,
        rung=rung,
        state=state,
        winner=rung == len(study.record.rungs),
        within_limits=not results or study.within_limits(results[rung].metrics),
        sampler_id=trial.sampler,
        sampler=config.section("sampler"),
        predictor=config.section("predictor"),
        training=config.section("training"),
        metrics=results[rung].metrics if results else {},
        scores={level: result.metrics[study.record.objective] for level, result in results.items()},
        origin=trial.origin,
        parent=trial.parent,
        error=trial.error,
    )
