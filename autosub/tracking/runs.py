"""A study as MLflow should show it: a search's run, over its samplers' runs, over their predictors' runs."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from autosub.config.settings import Config
from autosub.config.space import INNER, OUTER, in_words
from autosub.config.yaml_file import format_yaml
from autosub.tuning.study.best_file import best_yaml
from autosub.tuning.study.records import Result, SamplerRecord, TrialRecord, Winner
from autosub.tuning.study.study import Study

SEARCH = "search"
"""The key of the run at the top."""


class Point(NamedTuple):
    key: str
    value: float
    step: int
    at: float


@dataclass(frozen=True)
class Run:
    """Times are seconds of the budget."""

    key: str
    """Tells it from the study's other runs."""
    parent: str | None
    name: str
    status: str
    start: float
    end: float
    params: dict[str, Any]
    tags: dict[str, Any]
    points: list[Point] = field(default_factory=list)
    curve: list[tuple[int, float]] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    formerly: str | None = None
    """The key that it had while it ran."""


def runs(study: Study, since: Study | None) -> Iterator[Run]:
    """The runs that may differ from those of an earlier snapshot, parents first."""
    trials = _changed(study.trials, since.trials if since else [])
    samplers = {sampler.id for sampler in _changed(study.samplers, since.samplers if since else [])}
    yield _search(study)
    for sampler in sorted(samplers | {trial.sampler for trial in trials}):
        yield _sampler(study, study.samplers[sampler])
    yield from (_trial(study, trial) for trial in trials)
    if study.record.winner:
        yield _winner(study, study.record.winner)
    if finishing := study.record.finishing:
        now, name = study.record.used, f"winner: trial {finishing.trial}"
        key, tags = _training_key(study, finishing.trial), {"level": "winner", "trial": finishing.trial}
        yield Run(key, SEARCH, name, "RUNNING", now - finishing.seconds, now, {}, tags, curve=finishing.curve)


def _search(study: Study) -> Run:
    record, base = study.record, study.space.base
    status = {"finished": "FINISHED", "failed": "FAILED"}.get(record.status, "RUNNING")
    params = {"task": base.task, "seed": base.seed} | _settings(base, ("search", "limits", *OUTER, *INNER))
    params |= {key: json.dumps(dimension.document()) for key, dimension in study.space.dimensions.items()}
    tags: dict[str, Any] = {"level": "search", "state": record.status, "error": record.message, "data": base.data}
    tags |= {"budget_seconds": base.budget, "trials": len(study.trials)}
    tags |= {"search.trials": params.pop("search.trials", None)}
    points = [Point(f"best_{record.objective}", score, round(at), at) for at, score in study.best_so_far()]
    files = {}
    if winner := record.winner:
        points += _final_points(winner, round(winner.result.at))
        files = {"best.yaml": best_yaml(study), "space.yaml": format_yaml(record.fitted)}
    tags = base.tracking.tags | {key: value for key, value in tags.items() if value is not None}
    return Run(SEARCH, None, base.name, status, 0, record.used, params, tags, points, files=files)


def _sampler(study: Study, sampler: SamplerRecord) -> Run:
    results = [result for trial in study.trials if trial.sampler == sampler.id for result in trial.results.values()]
    start, end = _span(study, results)
    points = [Point(key, value, 0, 0) for key, value in sampler.metrics.items()]
    if (value := study.value(sampler.id)) is not None:
        points.append(Point(study.record.objective, value, len(results), end))
    name = f"sampler {sampler.id}{' (skipped)' * bool(sampler.skipped)}: {in_words(sampler.params)}"
    params = _settings(study.space.config(sampler.params), OUTER)
    tags = {"level": "sampler", "origin": sampler.origin, "skipped": sampler.skipped}
    return Run(
        _key(sampler), SEARCH, name, "FINISHED" if sampler.closed else "RUNNING", start, end, params, tags, points
    )


def _trial(study: Study, trial: TrialRecord) -> Run:
    results = [trial.results[rung] for rung in sorted(trial.results)]
    tags = {"level": "trial", "trial": trial.id, "state": trial.state, "rung": trial.rung, "origin": trial.origin}
    return Run(
        _key(trial),
        _key(study.samplers[trial.sampler]),
        f"trial {trial.id}: {in_words(trial.params)}",
        {"running": "RUNNING", "failed": "FAILED"}.get(trial.state, "FINISHED"),
        *_span(study, results),
        params=_settings(study.space.config(study.params(trial)), OUTER + INNER),
        tags=tags | {"error": trial.error},
        points=[
            Point(key, value, result.schedule["queries"], result.at)
            for result in results
            for key, value in result.metrics.items()
        ],
        curve=[point for result in results for point in result.curve],
    )


def _winner(study: Study, winner: Winner) -> Run:
    result = winner.result
    return Run(
        f"winner {result.at}",
        SEARCH,
        f"winner: trial {winner.trial}",
        "FINISHED",
        *_span(study, [result]),
        params=_settings(winner.parsed_config(), OUTER + INNER),
        tags={"level": "winner", "trial": winner.trial, "protocol": winner.test["protocol"]},
        points=_final_points(winner, result.schedule["queries"]),
        curve=result.curve,
        formerly=_training_key(study, winner.trial) if result.at > study.record.explore_from else None,
    )


def _final_points(winner: Winner, step: int) -> list[Point]:
    tested = {f"test_{key}": value for key, value in winner.test.items() if isinstance(value, float)}
    return [Point(key, value, step, winner.result.at) for key, value in (winner.result.metrics | tested).items()]


def _span(study: Study, results: list[Result]) -> tuple[float, float]:
    starts = [max(result.at - result.metrics["train_seconds"], 0) for result in results]
    now = study.record.used
    return min(starts, default=now), max((result.at for result in results), default=now)


def _settings(config: Config, sections: tuple[str, ...]) -> dict[str, Any]:
    """Those that have an effect. Collections are left to the YAML files, as they can outgrow a parameter."""
    settings = {f"{name}.{key}": value for name in sections for key, value in config.section(name).items()}
    return {key: value for key, value in settings.items() if value is not None and not isinstance(value, dict)}


def _key(record: SamplerRecord | TrialRecord) -> str:
    """With the parameters in it, since two copies of a study may be extended apart and share a server."""
    kind = "sampler" if isinstance(record, SamplerRecord) else "trial"
    return f"{kind} {record.id} {zlib.crc32(json.dumps(record.params, sort_keys=True).encode()):08x}"


def _training_key(study: Study, trial: int) -> str:
    return f"training {trial} {study.record.explore_from}"


def _changed(records: list[Any], earlier: list[Any]) -> list[Any]:
    return [record for record in records if record.id >= len(earlier) or record is not earlier[record.id]]
