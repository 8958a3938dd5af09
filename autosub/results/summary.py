"""A study as `search` and `show` present it. Nothing here depends on the task."""

import math
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from autosub.results.pareto import Front, pareto_front
from autosub.results.verdict import Verdict, verdict
from autosub.tuning.study.folder import StudyFolder
from autosub.tuning.study.records import Origin, Race, TrialRecord
from autosub.tuning.study.study import Study

Status = Literal["finished", "failed", "running", "interrupted"]


class Trial(BaseModel):
    """One config, with the figures of its best weights; the winner, with those of its finished model."""

    id: int
    state: Literal["complete", "pruned", "failed", "running"]
    winner: bool
    within_limits: bool
    gain: float | None
    """By how much it would beat the first config after the whole budget. Unlike scores, gains compare across trials."""
    sampler_id: int
    sampler: dict[str, Any]
    predictor: dict[str, Any]
    training: dict[str, Any]
    metrics: dict[str, float]
    """Empty until it has been scored."""
    history: list[tuple[int, float]]
    """(queries trained, objective) each time that it was scored."""
    races: list[Race]
    origin: Origin
    parent: int | None
    """The trial whose weights it took."""
    error: str | None

    def setting(self, key: str) -> Any:
        """The value of a dotted key such as `sampler.r_V`; None where it has no effect."""
        section, name = key.split(".")
        return getattr(self, section).get(name)


class Sampler(BaseModel):
    """A sampler that the search tried."""

    id: int
    settings: dict[str, Any]
    origin: Origin
    gain: float | None
    """Its own part in the gain of its first trial, which the outer Optuna study learns from."""
    profile: dict[str, float]
    """What is known of it without any training, such as its coverage and its time for a query."""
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
    """The time used so far."""
    budget: float | None
    device: str | None
    """What its jobs last ran on, in words; None if the study does not say."""
    limits: dict[str, Any]
    searched: list[str]
    """The settings that the space leaves open, as dotted keys."""
    notes: list[str]
    verdict: Verdict | None
    """None until there is a model."""
    best: Trial | None
    """The winner; until there is one, the leading trial within the limits."""
    test: dict[str, Any] | None
    """The winner's one test, as `evaluate` gives it."""
    trials: list[Trial]
    """The leaderboard: the best, then the others by gain; failed trials come last."""
    pareto: Front
    samplers: list[Sampler]


def summarise(folder: StudyFolder) -> Summary:
    """The study as it stands now, also while a search runs."""
    return read_with_summary(folder)[1]


def read_with_summary(folder: StudyFolder) -> tuple[Study, Summary]:
    """The study's records and their summary, both of one moment."""
    running = folder.exists() and folder.is_running()  # asked first, or a search that ends meanwhile looks interrupted
    study = folder.read()
    return study, _summary(folder, study, running)


def _summary(folder: StudyFolder, study: Study, running: bool) -> Summary:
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
        device=record.device,
        limits=base.limits.model_dump(),
        searched=list(study.space.dimensions),
        notes=record.notes,
        verdict=verdict(study),
        best=None if record.status == "failed" else next(filter(is_contender, trials), None),
        test=record.winner.test if record.winner else None,
        trials=trials,
        pareto=pareto_front(study),
        samplers=[
            Sampler(
                id=sampler.id,
                settings=study.space.config(sampler.params).section("sampler"),
                origin=sampler.origin,
                gain=sampler.gain,
                profile=sampler.metrics,
                skipped=sampler.skipped,
            )
            for sampler in study.samplers
        ],
    )


def leaderboard(study: Study, running: bool = False) -> list[Trial]:
    """Every trial: the winner or else the incumbent, and then the others by gain. Failed ones come last."""
    winner, incumbent = study.record.winner, study.incumbent
    leader = winner.trial if winner else incumbent.id if incumbent else None

    def place(trial: Trial) -> tuple[bool, bool, float]:
        leads = trial.id == leader and trial.within_limits
        return trial.state == "failed", not leads, math.inf if trial.gain is None else -trial.gain

    return sorted((_trial(study, trial, running) for trial in study.trials), key=place)


def is_contender(trial: Trial) -> bool:
    """Whether `trial` was scored, is sound and meets the limits."""
    return bool(trial.metrics) and trial.within_limits and trial.state != "failed"


def _trial(study: Study, trial: TrialRecord, running: bool) -> Trial:
    """The leaderboard's row for `trial`. One that was under way counts as pruned, unless the search is `running`."""
    config, metrics, winner = study.measured_config(trial), study.metrics(trial), study.record.winner
    return Trial(
        id=trial.id,
        state="pruned" if trial.state == "running" and not running else trial.state,
        winner=winner is not None and winner.trial == trial.id,
        within_limits=study.within_limits(metrics or trial.costs),
        gain=trial.gain,
        sampler_id=trial.sampler,
        sampler=config.section("sampler"),
        predictor=config.section("predictor"),
        training=config.section("training"),
        metrics=metrics,
        history=[(each.queries, each.metrics[study.record.objective]) for each in trial.measurements],
        races=trial.races,
        origin=trial.origin,
        parent=trial.parent,
        error=trial.error,
    )
