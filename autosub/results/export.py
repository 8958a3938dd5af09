"""A study's best configs as commented YAML, and all its trials as CSV."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from autosub.config.space import INNER, OUTER
from autosub.errors import AutosubError, InputError
from autosub.results.pareto import pareto_front
from autosub.results.plain_text import cell
from autosub.results.summary import Trial, is_contender, leaderboard
from autosub.tuning.study.best_file import best_yaml, config_yaml
from autosub.tuning.study.study import Study

_FACTS = ("id", "state", "winner", "within_limits", "gain", "origin", "parent", "sampler_id")


class ExportedConfig(BaseModel):
    """One trial's config, with the `metrics` that were measured for it."""

    trial: int
    winner: bool
    gain: float | None
    metrics: dict[str, float]
    config: dict[str, Any]
    """`train` and `search` take this mapping as it is."""
    yaml: str


class Export(BaseModel):
    """What `export` made."""

    text: str
    """YAML, with a document for each config; or CSV."""
    configs: list[ExportedConfig]
    """Best first; none for CSV."""
    files: list[Path]


def best_configs(study: Study, top: int | None, pareto: bool, max_latency_ms: float | None) -> list[ExportedConfig]:
    """The first `top` of the leaderboard that are within the limits. The front always comes with the winner."""
    board = leaderboard(study)
    trials = list(filter(is_contender, board))
    if not trials:
        is_scored = any(trial.metrics for trial in board)
        cause = "No trial meets the study's limits." if is_scored else "No trial has been scored yet."
        raise AutosubError(f"There is no config to export. {study.record.message or cause}")
    if pareto:
        front = {point.id for point in pareto_front(study).trials}
        trials = [trial for trial in trials if trial.winner or trial.id in front] or trials[:1]
    if max_latency_ms is not None:
        quickest = min(trials, key=lambda trial: trial.metrics["latency_ms"])
        trials = [trial for trial in trials if trial.metrics["latency_ms"] <= max_latency_ms]
        if not trials:
            raise AutosubError(
                f"No config takes {max_latency_ms:g} ms or less. "
                f"The quickest is trial {quickest.id}, at {quickest.metrics['latency_ms']:.4g} ms."
            )
    return [_exported(study, trial) for trial in trials[:top]]


def trial_config(study: Study, number: int) -> ExportedConfig:
    """One trial's config, whether or not it is within the limits."""
    if not 0 <= number < len(study.trials):
        raise InputError(f"--trial is {number}, but the study has {len(study.trials):,} trials, numbered from 0.")
    return _exported(study, next(trial for trial in leaderboard(study) if trial.id == number))


def trials_csv(trials: list[Trial]) -> str:
    """A row for each trial, with its metrics and all its settings."""
    metrics = dict.fromkeys(key for trial in trials for key in trial.metrics)
    settings = dict.fromkeys(
        f"{section}.{key}" for section in OUTER + INNER for trial in trials for key in getattr(trial, section)
    )
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*_FACTS, *metrics, *settings, "error"])
    for trial in trials:
        facts = (getattr(trial, key) for key in _FACTS)
        writer.writerow(
            map(_cell, [*facts, *map(trial.metrics.get, metrics), *map(trial.setting, settings), trial.error])
        )
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool | list | dict):
        return json.dumps(value)
    return cell(value) if isinstance(value, str) else value


def _exported(study: Study, trial: Trial) -> ExportedConfig:
    config = study.measured_config(study.trials[trial.id])
    text = best_yaml(study) if trial.winner else config_yaml(config, _title(study, trial), trial.metrics, trial.parent)
    facts = trial.model_dump(include={"winner", "gain", "metrics"})
    return ExportedConfig(trial=trial.id, config=config.document(), yaml=text, **facts)


def _title(study: Study, trial: Trial) -> str:
    """The comment above a trial's config.

    A trial's schedule suits only its short training, so the comment gives the options that restore the space's own.
    """
    if not trial.metrics:
        return f"Trial {trial.id}, which {'failed' if trial.error else 'was never scored'}."
    usual = study.config(study.trials[trial.id]).training
    keys = [key for key in ("warmup", "hold", "full_size", "averaging") if key in trial.training]
    changes = " ".join(f"--set training.{key}={getattr(usual, key):g}" for key in keys)
    return (
        f"Trial {trial.id}, with the short training that the search gave it.\n"
        f"# To train it in full, give `autosub train` a --budget and\n#   {changes}"
    )
