"""Stops one search again and again at random moments, checks after each stop that nothing is lost, and lets it end."""

import argparse
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import optuna
import psutil
from timing import print_table

import autosub
from autosub.offline import silence_mlflow
from autosub.tuning.study.folder import StudyFolder
from autosub.tuning.study.study import Study

SIGNALS = [signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM]


def results(study: Study | None) -> list[tuple[int, object]]:
    """Every score and every race, each with its trial."""
    trials = study.trials if study else []
    return [(trial.id, result) for trial in trials for result in (*trial.measurements, *trial.races)]


def check_nothing_lost(before: Study | None, study: Study | None) -> None:
    """The later `study` holds each earlier result as it was, and no training has gone back."""
    kept = results(study)
    assert all(result in kept for result in results(before)), "a result was lost or repeated"
    if before is None:
        return
    for earlier in before.trials:
        later = study.trials[earlier.id]
        assert before.params(earlier) == study.params(later), f"trial {earlier.id} changed its config"
        assert later.queries >= earlier.queries, f"trial {earlier.id} lost training"
    for earlier, later in zip(before.record.finalists, study.record.finalists, strict=False):
        assert later.seconds >= earlier.seconds, f"trial {earlier.trial} lost a part of its last stretch"
    assert study.record.incumbents[: len(before.record.incumbents)] == before.record.incumbents


def stop(command: list[str], delay: float, how: signal.Signals, log: Path) -> tuple[float, int]:
    """Gives the seconds that the command lived, and how many of its processes are alive 10 s later."""
    start = time.monotonic()
    with log.open("w") as errors, psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=errors) as search:
        time.sleep(delay)
        family = search.children(recursive=True)
        search.send_signal(how)
    lived = time.monotonic() - start
    assert search.returncode in (-how, -signal.SIGINT, 130), f"exit status {search.returncode}: {log.read_text()}"
    alive = psutil.wait_procs(family, timeout=10)[1]
    return lived, sum(process.status() != psutil.STATUS_ZOMBIE for process in alive)


def rows(studies: Path, kills: int, budget: int, longest: float, seed: int) -> Iterator[tuple[object, ...]]:
    command = [sys.executable, "-m", "autosub", "search", "--budget", f"{budget}s", "--studies", str(studies)]
    folder, draw, before = StudyFolder(studies / "kg"), random.Random(seed), None
    for number in range(1, kills + 1):
        delay, how = draw.uniform(0.5, longest), draw.choice(SIGNALS)
        lived, left = stop(command, delay, how, studies / "log")
        study = folder.read() if folder.exists() else None
        used = [each.record.used if each else 0 for each in (before, study)]
        check_nothing_lost(before, study)
        assert 0 <= used[1] - used[0] <= lived and not left
        yield number, how.name, delay, study.record.status if study else "no study yet", len(results(study)), used[1]
        before = study
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    study = folder.read()
    check_nothing_lost(before, study)
    check_agreement(folder, study)
    yield "end", "", "", study.record.status, len(results(study)), study.record.used


def check_agreement(folder: StudyFolder, study: Study) -> None:
    """Optuna and MLflow hold each sampler and each trial, Optuna with its gain, and none as running."""
    silence_mlflow()
    from mlflow import MlflowClient

    url, records = f"sqlite:///{folder.database}", [*study.samplers, *study.trials]
    in_optuna = {
        (name, frozen.number): frozen
        for name in optuna.get_all_study_names(url)
        for frozen in optuna.load_study(study_name=name, storage=url).trials
    }
    assert all(frozen.state.is_finished() for frozen in in_optuna.values())
    assert len({record.ticket for record in records}) == len(records)
    assert all(in_optuna[record.ticket].value == record.gain for record in records)

    client = MlflowClient(f"sqlite:///{folder.path.parent}/mlflow.db")
    runs = client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
    assert len(runs) == len(records) + 2, "there is one more run for the search, and one for the winner"
    assert all(run.info.status != "RUNNING" for run in runs)
    assert autosub.evaluate(folder.model).mrr == autosub.show(folder.path).test["mrr"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"kills": 20, "budget": 270, "longest": 22.0, "seed": 0}.items():
        parser.add_argument(f"--{option}", type=type(default), default=default)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and its children would
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Stop", "Signal", "After, s", "Stage", "Results kept", "Budget used, s"]
        print_table(header, rows(Path(scratch), **vars(parser.parse_args())))
