"""Studies for tests: one with made-up figures, which takes no training, and a real one that needs no Ray."""

import sys
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from typing import NamedTuple

import pytest

import autosub
from autosub.config.reading import read_space
from autosub.config.space import Space
from autosub.tuning.study.best_file import best_yaml
from autosub.tuning.study.folder import StudyFolder
from autosub.tuning.study.records import Measurement, Race, Result, SamplerRecord, StudyRecord, TrialRecord, Winner

SPACE = {
    "sampler": {"r_V": [0.05, 0.1, 0.2], "fanout": [5, "all"]},
    "predictor": {"layers": [2, 3], "dim": 16},
    "training": {"lr": {"low": 5e-3, "high": 1e-2, "log": True}, "queries": 960},
    "search": {"trials": 6, "predictors": 2},
}


class MadeUpTrial(NamedTuple):
    """A made-up trial. Its `scores` are after 32, 64, 128... queries, and with no gain it is still running."""

    gain: float | None
    scores: list[float]
    latency: float = 1.0
    memory: float = 10


UNSCORED = MadeUpTrial(None, [])
TRIALS = [
    MadeUpTrial(0.0, [0.30, 0.40, 0.45], 1.0, 10),
    MadeUpTrial(0.02, [0.32, 0.42, 0.47], 2.0, 20),
    MadeUpTrial(0.05, [0.35, 0.45, 0.50], 3.0, 30),
    MadeUpTrial(-0.1, [0.20], 1.5, 15),
    "=RuntimeError: [red]out of \x1b[2Jmemory",
    MadeUpTrial(-0.01, [0.29], 4.0, 5),
]
"""For each trial its figures or its error. Trials 0, 1 and 2 lead in turn, and the front is these and trial 5."""
MARGIN = 0.01
"""Of every race."""
EVALUATION = {
    "queries": 20,
    "protocol": "made up",
    "mrr": 0.6875,
    "mrr_interval": [0.5125, 0.8125],
    "hits_at_1": 0.6,
    "hits_at_3": 0.7,
    "hits_at_10": 0.8,
    "coverage": 0.9,
    "popularity_mrr": 0.0625,
    "by_relation": [],
}


def relation_result(relation, mrr, popularity=0.1, queries=50, asks="tail"):
    """An item of an evaluation's `by_relation`."""
    figures = {"mrr": mrr, "mrr_interval": [mrr / 2, (1 + mrr) / 2], "popularity_mrr": popularity, "coverage": 0.75}
    hits = {f"hits_at_{rank}": mrr for rank in (1, 3, 10)}
    return {"relation": relation, "asks": asks, "queries": queries} | figures | hits


def write_study(path, trials=TRIALS, status="finished", objective="valid_mrr", test=EVALUATION, **settings):
    """A study folder with made-up figures and no model. If it is finished, its incumbent wins with 0.7."""
    space, folder = read_space(SPACE, {"budget": "1m", **settings}), StudyFolder(path)
    documents = {"space": space.document(), "fitted": space.document()}
    folder.create(StudyRecord(uid=path.name, fingerprint="", objective=objective, sample=10, used=58, **documents))
    store = folder.open()
    profile = {"sampling_ms": 0.5} | ({"coverage": 0.9} if objective == "valid_mrr" else {})

    def measurement(score, latency, memory, queries, at):
        costs = {"latency_ms": latency, "peak_memory_mb": memory, "parameters": 1234}
        metrics = profile | costs | {objective: score, "train_seconds": queries / 32, "queries": queries}
        schedule = {"queries": queries, "warmup": 0.25, "hold": 0.75, "full_size": 0.0}
        return Measurement(queries=queries, score=score, metrics=metrics, schedule=schedule, at=at)

    for number, ratio in enumerate((0.05, 0.1, 0.2)):
        params, skipped = {"sampler.r_V": ratio, "sampler.fanout": "all"}, "too slow" if number == 2 else None
        store.put_sampler(SamplerRecord(id=number, params=params, origin="random", metrics=profile, skipped=skipped))
    for number, outcome in enumerate(trials):
        params = {"predictor.layers": 2 + number % 2, "training.lr": 1e-2 - number * 1e-4}
        trial = TrialRecord(id=number, sampler=number % 2, params=params, origin="random")
        if isinstance(outcome, str):
            store.put_trial(trial.changed(state="failed", error=outcome))
            continue
        start = 5 + 40 * number / len(trials)
        measurements = [
            measurement(score, outcome.latency, outcome.memory, queries=32 * 2**index, at=start + 2**index)
            for index, score in enumerate(outcome.scores)
        ]
        _record_trial(store, trial.changed(gain=outcome.gain), measurements)
    for sampler in store.study.samplers:
        gains = [trial.gain for trial in store.study.trials if trial.sampler == sampler.id]
        store.put_sampler(sampler.changed(gain=next(iter(gains), None), closed=True))
    store.update(status=status, message="No config meets the limits." if status == "failed" else None)
    if status == "finished":
        _record_winner(store, measurement(0.7, 2.5, 40, queries=864, at=55), test)
        folder.best.write_text(best_yaml(store.study))
    return folder


def _record_trial(store, trial, measurements):
    """A trial becomes the incumbent if it is the first, or is within the limits and beats or outlasts the last."""
    study, incumbent = store.study, store.study.incumbent
    if measurements:
        last = measurements[-1]
        trial = trial.changed(
            measurements=measurements,
            best=max(measurements, key=lambda each: each.score),
            costs={key: last.metrics[key] for key in ("latency_ms", "peak_memory_mb", "parameters")},
            queries=last.queries,
            train_seconds=last.metrics["train_seconds"],
            curve=[(16, 2.0), (last.queries, 1.0)],
            rival=incumbent and incumbent.id,
        )
    if trial.gain is None:
        store.put_trial(trial)
        return
    leads = incumbent is None or (study.within_limits(trial.costs) and not study.within_limits(incumbent.costs))
    if not leads and study.within_limits(trial.costs) and (lead := trial.gain - incumbent.gain) > 0:
        race = Race(against=incumbent.id, trained=trial.queries, sample=20, lead=lead, margin=MARGIN, outcome="won")
        trial, leads = trial.changed(races=[race]), True
    store.put_trial(trial.changed(state="complete" if leads else "pruned"))
    if leads:
        store.update(incumbents=[*study.record.incumbents, trial.id])


def _record_winner(store, final, test):
    trial = store.study.incumbent
    curve = [*trial.curve, (final.queries, 0.5)]
    result = Result(schedule=final.schedule, metrics=final.metrics, curve=curve, at=final.at)
    config = Space(store.study.config(trial).replace("training", **final.schedule), {}, "").document()
    evaluations = {split: test | {"split": split} for split in ("valid", "test")}
    store.update(winner=Winner(trial=trial.id, config=config, result=result, **evaluations))


@contextmanager
def in_process():
    """While this is open, `autosub.search` runs its jobs one by one in this process, with no Ray and no MLflow."""
    from autosub.tracking import mirror
    from autosub.tuning import search
    from autosub.tuning.jobs import Worker, run_job

    def run_jobs(coordinator, resources, scratch, heartbeat):
        while job := coordinator.ask(resources.workers):
            coordinator.tell(job, run_job(job, Worker(coordinator.task, resources.device, threads=1)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "local_ray", lambda *arguments: nullcontext())
        patch.setattr(search, "wait_for_workers", lambda *arguments: None)
        patch.setattr(mirror, "mirrored", lambda *arguments: nullcontext())
        patch.setitem(sys.modules, "autosub.tuning.execution.tune", SimpleNamespace(run_jobs=run_jobs))
        yield


def search_study(studies, data):
    """A real finished study of `SPACE`, with its model."""
    with in_process():
        return StudyFolder(autosub.search(SPACE, data=data, studies=studies, workers=1, device="cpu").path)
