"""A study as MLflow should show it: a search's run, over its samplers' runs, over their trials' runs."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from autosub.config.settings import Config
from autosub.config.space import INNER, OUTER, in_words
from autosub.config.yaml_file import format_yaml
from autosub.tracking import descriptions
from autosub.tracking.history import Scoring, history, joined_history
from autosub.tuning.study.best_file import best_yaml
from autosub.tuning.study.records import Curve, SamplerRecord, TrialRecord, Winner
from autosub.tuning.study.study import Study

SEARCH = "search"
"""The key of the run at the top."""
_DESCRIPTION = "mlflow.note.content"


class MetricPoint(NamedTuple):
    """One value of a metric."""

    key: str
    value: float
    queries: int
    """How many the model had trained on. This is MLflow's step, in every run."""
    at: float


@dataclass(frozen=True)
class MlflowRun:
    """Times are seconds of the budget."""

    key: str
    """Tells it from the study's other runs. Stores hold these keys, so another spelling would log each run again."""
    parent: str | None
    name: str
    status: str
    start: float
    end: float
    params: dict[str, Any]
    tags: dict[str, Any]
    points: list[MetricPoint] = field(default_factory=list)
    losses: list[MetricPoint] = field(default_factory=list)
    """The training loss. A record thins out its curve as it grows, so only points beyond the last are new."""
    files: dict[str, str] = field(default_factory=dict)
    formerly: str | None = None
    """The key of a run that a study of format 1 may have opened for it."""


def runs(study: Study, since: Study | None) -> Iterator[MlflowRun]:
    """The runs that are open, or may differ from those of an earlier snapshot. Parents come first."""
    trials = _changed(study.trials, since.trials if since else []) | _open_trials(study)
    samplers = _changed(study.samplers, since.samplers if since else [])
    if since:
        trials |= _open_trials(since) | {each.record.winner.trial for each in (study, since) if each.record.winner}
    samplers |= {sampler.id for sampler in study.samplers if not sampler.closed}
    samplers |= {study.trials[number].sampler for number in trials}

    yield _search(study)
    yield from (_sampler(study, study.samplers[number]) for number in sorted(samplers))
    yield from (_trial(study, study.trials[number]) for number in sorted(trials))
    if study.record.winner:
        yield _winner(study, study.record.winner)


def winner_key(winner: Winner) -> str:
    """Each winner of a study that was extended has a run of its own."""
    return f"winner {winner.result.at}"


def _search(study: Study) -> MlflowRun:
    record, base = study.record, study.space.base
    params = {"task": base.task, "seed": base.seed} | _settings(base, ("search", "limits", *OUTER, *INNER))
    params |= {key: json.dumps(dimension.document()) for key, dimension in study.space.dimensions.items()}
    tags: dict[str, Any] = {
        "level": "search",
        "state": record.status,
        "error": record.message,
        "data": base.data,
        "device": record.device,
        "budget_seconds": base.budget,
        "trials": len(study.trials),
        "search.trials": params.pop("search.trials", None),  # a resumed search may change it, and a parameter cannot
        "winner": record.winner.trial if record.winner else None,
    }
    points, files = _leading_scores(study), {}
    if record.winner:
        points += _final_points(record.winner)
        files = {"best.yaml": best_yaml(study), "space.yaml": format_yaml(record.fitted)}
    return MlflowRun(
        key=SEARCH,
        parent=None,
        name=base.name,
        status={"finished": "FINISHED", "failed": "FAILED"}.get(record.status, "RUNNING"),
        start=0,
        end=record.used,
        params=params,
        tags={_DESCRIPTION: descriptions.SEARCH} | base.tracking.tags | _given(tags),
        points=points,
        files=files,
    )


def _sampler(study: Study, sampler: SamplerRecord) -> MlflowRun:
    trials = [trial for trial in study.trials if trial.sampler == sampler.id]
    start, end = _span(study, trials)
    points = [MetricPoint(key, value, 0, 0) for key, value in sampler.metrics.items()]
    if sampler.closed and sampler.gain is not None:
        first = next((trial.measurements[0] for trial in trials if trial.measurements), None)
        points.append(MetricPoint("gain", sampler.gain, first.queries if first else 0, first.at if first else 0))
    tags = {"level": "sampler", "origin": sampler.origin, "skipped": sampler.skipped}
    return MlflowRun(
        key=_key(sampler),
        parent=SEARCH,
        name=f"sampler {sampler.id}{' (skipped)' if sampler.skipped else ''}: {in_words(sampler.params)}",
        status="FINISHED" if sampler.closed else "RUNNING",
        start=start,
        end=end,
        params=_settings(study.space.config(sampler.params), OUTER),
        tags={_DESCRIPTION: descriptions.SAMPLER} | _given(tags),
        points=points,
    )


def _trial(study: Study, trial: TrialRecord) -> MlflowRun:
    scorings = history(study, trial)
    points = [
        MetricPoint(key, value, each.queries, each.at) for each in scorings for key, value in each.metrics.items()
    ]
    ended = "FAILED" if trial.state == "failed" else "FINISHED"
    start, end = _span(study, [trial])
    tags = {
        "level": "trial",
        "trial": trial.id,
        "state": trial.state,
        "origin": trial.origin,
        "weights_from": trial.parent,
        "within_limits": study.within_limits(study.metrics(trial) or trial.costs),
        "error": trial.error,
    }
    return MlflowRun(
        key=_key(trial),
        parent=_key(study.samplers[trial.sampler]),
        name=f"trial {trial.id}: {in_words(trial.params if trial.parent is None else study.params(trial))}",
        status="RUNNING" if trial.id in _open_trials(study) else ended,
        start=start,
        end=end,
        params=_settings(study.config(trial), OUTER + INNER),
        tags={_DESCRIPTION: descriptions.TRIAL} | _given(tags),
        points=points + _gain(trial, scorings),
        losses=[point for point in _losses(study, trial, _whole_curve(study, trial)) if point.at >= start],
    )


def _winner(study: Study, winner: Winner) -> MlflowRun:
    trial = study.trials[winner.trial]
    start, _ = _span(study, _lineage(study, trial))
    is_of_this_round = winner.result.at > study.record.explore_from
    tags = {
        "level": "winner",
        "trial": trial.id,
        "state": "complete",
        "protocol": (winner.test or winner.valid)["protocol"],
    }
    files = {"best.yaml": best_yaml(study)}
    if winner.test:
        files["test.json"] = json.dumps(winner.test, indent=1, ensure_ascii=False)
    return MlflowRun(
        key=winner_key(winner),
        parent=SEARCH,
        name=f"winner: trial {trial.id}",
        status="FINISHED",
        start=start,
        end=winner.result.at,
        params=_settings(winner.parsed_config(), OUTER + INNER),
        tags={_DESCRIPTION: descriptions.WINNER} | tags,
        points=_final_points(winner) + _gain(trial, history(study, trial)),
        losses=_losses(study, trial, winner.result.curve),
        files=files,
        formerly=f"training {trial.id} {study.record.explore_from}" if is_of_this_round else None,
    )


def _leading_scores(study: Study) -> list[MetricPoint]:
    """The objective of the incumbents in turn, each from where the one before it left off."""
    record = study.record
    leaders = [*record.incumbents, *([record.winner.trial] if record.winner else [])]
    scorings = joined_history(study, leaders)
    return [
        MetricPoint(f"best_{record.objective}", metrics[record.objective], queries, at)
        for queries, at, metrics in scorings
    ]


def _final_points(winner: Winner) -> list[MetricPoint]:
    result = winner.result
    tested = {f"test_{key}": value for key, value in (winner.test or {}).items() if isinstance(value, float)}
    return [
        MetricPoint(key, value, result.schedule["queries"], result.at)
        for key, value in (result.metrics | tested).items()
    ]


def _gain(trial: TrialRecord, scorings: list[Scoring]) -> list[MetricPoint]:
    """Once the trial is judged, which is when Optuna is told."""
    if trial.state == "running" or trial.gain is None or not scorings:
        return []
    return [MetricPoint("gain", trial.gain, scorings[-1].queries, scorings[-1].at)]


def _whole_curve(study: Study, trial: TrialRecord) -> Curve:
    """With the trial's last stretch, if it has begun one."""
    record, winner = study.record, study.record.winner
    for finalist in record.finalists:
        if finalist.trial == trial.id:
            return [point for point in trial.curve if point[0] <= finalist.first] + finalist.curve
    if winner and winner.trial == trial.id and record.status == "finished":
        return winner.result.curve
    return trial.curve


def _lineage(study: Study, trial: TrialRecord) -> list[TrialRecord]:
    """The trials that have trained this one's weights, in order."""
    return [trial] if trial.parent is None else [*_lineage(study, study.trials[trial.parent]), trial]


def _losses(study: Study, trial: TrialRecord, curve: Curve) -> list[MetricPoint]:
    """A curve has no times of its own, so they are spread between the scorings, and go on at their pace after them."""
    lineage = _lineage(study, trial)
    scorings = joined_history(study, [each.id for each in lineage])
    if not (curve and scorings):
        return []
    start, _ = _span(study, lineage)
    last = scorings[-1]
    beyond = max(curve[-1][0] - last.queries, 1)
    seconds_a_query = last.metrics["train_seconds"] / last.queries
    known_queries = [0, *(each.queries for each in scorings), last.queries + beyond]
    known_times = [start, *(each.at for each in scorings), last.at + beyond * seconds_a_query]
    times = np.interp([queries for queries, _ in curve], known_queries, known_times)
    return [
        MetricPoint("train_loss", loss, queries, float(at)) for (queries, loss), at in zip(curve, times, strict=True)
    ]


def _span(study: Study, trials: list[TrialRecord]) -> tuple[float, float]:
    """From when the first of some trials began to work, to their last score; the present, until they have one."""
    starts, ends = [], []
    for trial in trials:
        if trial.measurements:
            first = trial.measurements[0]
            trained = first.metrics["train_seconds"] if trial.parent is None else 0
            starts.append(max(first.at - trained, 0))
            ends += [trial.measurements[-1].at, *(each.at for each in history(study, trial))]
    return min(starts, default=study.record.used), max(ends, default=study.record.used)


def _open_trials(study: Study) -> set[int]:
    """The challengers, and the incumbent, which trains for as long as the search goes on."""
    if study.record.status in ("finished", "failed"):
        return set()
    return {trial.id for trial in study.trials if trial.state == "running"} | set(study.record.incumbents[-1:])


def _settings(config: Config, sections: tuple[str, ...]) -> dict[str, Any]:
    """Those that have an effect. Collections are left to the YAML files, as they can outgrow a parameter."""
    settings = {f"{name}.{key}": value for name in sections for key, value in config.section(name).items()}
    return {key: value for key, value in _given(settings).items() if not isinstance(value, dict)}


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _key(record: SamplerRecord | TrialRecord) -> str:
    """With the parameters in it, since two copies of a study may be extended apart and share a server."""
    kind = "sampler" if isinstance(record, SamplerRecord) else "trial"
    return f"{kind} {record.id} {zlib.crc32(json.dumps(record.params, sort_keys=True).encode()):08x}"


def _changed(records: list[Any], earlier: list[Any]) -> set[int]:
    return {record.id for record in records if record.id >= len(earlier) or record is not earlier[record.id]}
