"""Reads studies of earlier formats as records of the present one.

Format 1 searched by successive halving. Each record was an attribute of its Optuna trial, and a trial had a result for
each *rung* of equal work that it reached. Its checkpoints had no checksums, and are taken over in `resume`.
"""

from typing import Any

from optuna.storages import BaseStorage

from autosub.tuning.study.optuna_studies import OUTER_STUDY
from autosub.tuning.study.records import Measurement, SamplerRecord, StudyRecord, TrialRecord
from autosub.tuning.study.store import KEY, stored_attributes
from autosub.tuning.study.study import Study

type Fields = dict[str, Any]

FORMER_DEFAULTS = {"search.tolerance": 0.003, "search.explore": 0.45, "search.predictors": 3}
"""Format 1 wrote these into every study. They are unset now, so that only a user's own choice has an effect."""
_COSTS = ("latency_ms", "peak_memory_mb", "parameters")


def read_format_1(storage: BaseStorage) -> Study:
    """A trial's gain is its lead over the first trial after equal work, which is how format 1 compared them."""
    old = stored_attributes(storage)[KEY]
    samplers, trials = _records(storage)
    objective, winner = old["objective"], old["winner"]
    scored = [trial for trial in trials if trial["results"] and not trial["error"]]
    gains = {trial["id"]: _opening_score(trial, trials, objective) for trial in scored}
    gains = {number: score - gains[scored[0]["id"]] for number, score in gains.items()}
    top_rung = max((max(map(int, trial["results"])) for trial in scored), default=0)

    leader = old["finishing"] or winner
    on_top = [trial for trial in scored if str(top_rung) in trial["results"]]
    best = max(on_top, key=lambda trial: trial["results"][str(top_rung)]["metrics"][objective], default=None)
    incumbent = leader["trial"] if leader else (best or {}).get("id")
    is_default_space = old["space"]["task"] == "link"  # format 1 did not record it, and only `kg` has changed
    record = StudyRecord(
        **{key: old[key] for key in ("uid", "fingerprint", "objective", "notes", "message", "used", "explore_from")},
        space=_space(old["space"]),
        fitted=_space(old["fitted"]),
        shipped="kg" if is_default_space else None,
        sample=old["rungs"][-1]["sample"],
        grid_queries=next((result["schedule"]["queries"] for t in scored for result in t["results"].values()), None),
        status="exploring" if old["status"] == "finishing" else old["status"],
        incumbents=[] if incumbent is None else [incumbent],
        winner=winner,
        is_migrated=True,
    )
    return Study(
        record,
        [_sampler(sampler, scored, gains) for sampler in samplers],
        [
            _trial(trial, objective, gains.get(trial["id"]), trial in on_top or trial["id"] == incumbent)
            for trial in trials
        ],
    )


def _records(storage: BaseStorage) -> tuple[list[Fields], list[Fields]]:
    samplers: list[Fields] = []
    trials: list[Fields] = []
    for study in storage.get_all_studies():
        frozen = storage.get_all_trials(storage.get_study_id_from_name(study.study_name), deepcopy=False)
        found = [each.user_attrs[KEY] for each in frozen if KEY in each.user_attrs]
        (samplers if study.study_name == OUTER_STUDY else trials).extend(found)
    trials.sort(key=lambda trial: trial["id"])
    return samplers, [trial for index, trial in enumerate(trials) if trial["id"] == index]


def _space(document: Fields) -> Fields:
    unset = {key: None for key, value in document["search"].items() if FORMER_DEFAULTS.get(f"search.{key}") == value}
    return document | {"search": document["search"] | unset}


def _opening_score(trial: Fields, trials: list[Fields], objective: str) -> float:
    """The score on the first rung. One that took another's weights has that one's, plus its lead where they met."""
    rung = min(trial["results"], key=int)
    score = trial["results"][rung]["metrics"][objective]
    if trial["parent"] is None:
        return score
    parent = trials[trial["parent"]]
    return score - parent["results"][rung]["metrics"][objective] + _opening_score(parent, trials, objective)


def _sampler(old: Fields, scored: list[Fields], gains: dict[int, float]) -> SamplerRecord:
    gain = max((gains[trial["id"]] for trial in scored if trial["sampler"] == old["id"]), default=None)
    return SamplerRecord(**old).changed(gain=gain, closed=True)


def _trial(old: Fields, objective: str, gain: float | None, is_complete: bool) -> TrialRecord:
    results = [old["results"][rung] for rung in sorted(old["results"], key=int)]
    measurements = [
        Measurement(
            queries=result["schedule"]["queries"],
            score=result["metrics"][objective],
            metrics=result["metrics"],
            schedule=result["schedule"],
            at=result["at"],
        )
        for result in results
    ]
    trial = TrialRecord(
        **{key: old[key] for key in ("id", "sampler", "params", "origin", "parent", "error")},
        state="failed" if old["error"] else "complete" if is_complete else "pruned",
        gain=gain,
        measurements=measurements,
        curve=[point for result in results for point in result["curve"]],
    )
    if not measurements:
        return trial
    last = measurements[-1]
    costs = {key: last.metrics[key] for key in _COSTS}
    return trial.changed(best=last, queries=last.queries, train_seconds=last.metrics["train_seconds"], costs=costs)
