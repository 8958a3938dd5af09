"""Studies for tests: one with made-up figures, which takes no training, and a real one that needs no Ray."""

import sys
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest

import autosub
from autosub.config.reading import read_space
from autosub.config.space import Space
from autosub.tuning.study.best_file import best_yaml
from autosub.tuning.study.folder import StudyFolder
from autosub.tuning.study.records import Result, Rung, SamplerRecord, StudyRecord, TrialRecord, Winner

SPACE = {
    "sampler": {"r_V": [0.05, 0.1, 0.2], "fanout": [5, "all"]},
    "predictor": {"layers": [2, 3], "dim": 16},
    "training": {"lr": {"low": 5e-3, "high": 1e-2, "log": True}, "queries": 960},
    "search": {"trials": 6, "predictors": 2},
}
TRIALS = [
    [(0.30, 1.0, 10)],
    [(0.50, 2.0, 20), (0.55, 2.1, 20)],
    [(0.45, 3.0, 30), (0.60, 3.1, 30)],
    [(0.20, 1.5, 15)],
    "=RuntimeError: [red]out of \x1b[2Jmemory",
    [(0.40, 4.0, 5)],
]
"""For each trial its error, or by rung its (score, latency, memory). Trial 2 leads; 0, 1 and 5 are the first front."""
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


def write_study(path, trials=TRIALS, status="finished", objective="valid_mrr", **settings):
    """A study folder with made-up figures and no model. If it is finished, its leading trial wins with 0.7."""
    space, folder = read_space(SPACE, {"budget": "1m", **settings}), StudyFolder(path)
    rungs = [Rung(work=3**rung, sample=10) for rung in range(3)]
    documents = {"space": space.document(), "fitted": space.document()}
    folder.create(StudyRecord(uid=path.name, fingerprint="", objective=objective, rungs=rungs, used=42, **documents))
    store = folder.open()
    profile = {"sampling_ms": 0.5} | ({"coverage": 0.9} if objective == "valid_mrr" else {})

    def result(rung, score, latency, memory):
        measured = {objective: score, "latency_ms": latency, "peak_memory_mb": memory, "parameters": 1234}
        schedule = {"queries": 32 * 3**rung, "warmup": 0.25, "hold": 0.75, "full_size": 0.0}
        metrics = profile | measured | {"train_seconds": 3**rung, "queries": schedule["queries"]}
        return Result(schedule=schedule, metrics=metrics, curve=[(16, 2.0), (32 * 3**rung, 1.0)], at=5 + 3**rung)

    for number, ratio in enumerate((0.05, 0.1, 0.2)):
        params, skipped = {"sampler.r_V": ratio, "sampler.fanout": "all"}, "too slow" if number == 2 else None
        store.put_sampler(SamplerRecord(id=number, params=params, origin="random", metrics=profile, skipped=skipped))
    for number, outcome in enumerate(trials):
        params = {"predictor.layers": 2 + number % 2, "training.lr": 1e-2 - number * 1e-4}
        if isinstance(outcome, str):
            fields = {"state": "failed", "error": outcome}
        else:
            results = {rung: result(rung, *figures) for rung, figures in enumerate(outcome)}
            fields = {"state": "paused" if results else "running", "results": results, "rung": max(results, default=0)}
        store.put_trial(TrialRecord(id=number, sampler=number % 2, params=params, origin="random", **fields))
    store.update(status=status, message="No config meets the limits." if status == "failed" else None)
    if status == "finished":
        leader, final = store.study.contenders()[0], result(3, 0.7, 2.5, 40)
        config = Space(store.study.config(leader).replace("training", **final.schedule), {}, "").document()
        evaluations = {split: EVALUATION | {"split": split} for split in ("valid", "test")}
        store.update(winner=Winner(trial=leader.id, config=config, result=final, **evaluations))
        folder.best.write_text(best_yaml(store.study))
    return folder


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
        patch.setattr(mirror, "mirrored", lambda *arguments: nullcontext())
        patch.setitem(sys.modules, "autosub.tuning.execution.tune", SimpleNamespace(run_jobs=run_jobs))
        yield


def search_study(studies, data):
    """A real finished study of `SPACE`, with its model."""
    with in_process():
        return StudyFolder(autosub.search(SPACE, data=data, studies=studies, workers=1, device="cpu").path)
