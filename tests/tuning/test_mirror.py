import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from autosub.tracking import mirror as mirror_module
from autosub.tracking.mirror import mirrored
from autosub.tracking.store import mlflow_settings
from autosub.tuning.study.records import Finishing
from tests.studies import write_study
from tests.tracking import client_of, mirror, runs_of, with_store

FEW = [[(0.3, 1.0, 10)], [(0.5, 2.0, 20), (0.55, 2.1, 20)]]


@pytest.fixture
def studies(tmp_path, monkeypatch):
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")
    yield with_store(tmp_path / "my studies?%41")
    assert not list((tmp_path / "cwd").iterdir())


def history(folder, name, key):
    points = client_of(folder).get_metric_history(runs_of(folder)[name].info.run_id, key)
    return sorted((point.step, point.value) for point in points)


def statuses(folder):
    return {name: run.info.status for name, run in runs_of(folder).items()}


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_runs_are_nested_and_hold_the_study(studies):
    folder = write_study(studies / "kg", tracking={"experiment": "team", "tags": {"owner": "ann", "a=b": "c"}})
    assert mirror(folder) == mirror(folder) == []
    runs = runs_of(folder)
    names = {run.info.run_id: name for name, run in runs.items()}
    assert {name: names.get(run.data.tags.get("mlflow.parentRunId")) for name, run in runs.items()} == {
        "search": None,
        **dict.fromkeys(["winner", "sampler 0", "sampler 1", "sampler 2 (skipped)"], "search"),
        **{f"trial {number}": f"sampler {number % 2}" for number in range(6)},
    }
    assert client_of(folder).get_experiment(runs["search"].info.experiment_id).name == "team"
    assert runs["search"].data.tags.items() >= {"owner": "ann", "a_b": "c"}.items()
    assert runs["trial 1"].data.params.items() >= {"sampler.r_V": "0.1", "predictor.dim": "16"}.items()
    assert runs["trial 1"].data.metrics.items() >= folder.read().trials[1].latest.metrics.items()
    assert history(folder, "trial 2", "valid_mrr") == [(32, 0.45), (96, 0.6)]
    assert history(folder, "winner", "train_loss") == [(16, 2.0), (864, 1.0)]
    assert runs["sampler 0"].data.metrics["valid_mrr"] == 0.45
    assert runs["winner"].data.metrics["test_mrr"] == runs["search"].data.metrics["test_mrr"] == 0.6875
    assert (runs["trial 4"].info.status, runs["trial 4"].data.tags["error"]) == (
        "FAILED",
        folder.read().trials[4].error,
    )
    assert next((studies / "mlflow-artifacts").glob("*/artifacts/best.yaml")).read_text() == folder.best.read_text()


def test_follows_a_search_through_an_interrupt_to_its_end(studies, tmp_path, monkeypatch):
    monkeypatch.setattr(mirror_module, "INTERVAL_SECONDS", 0.02)
    folder, warnings = write_study(studies / "kg", FEW, "finishing"), []
    store, winner = folder.open(), write_study(tmp_path / "done", FEW).read().record.winner
    store.update(finishing=Finishing(trial=1, curve=[(16, 2.0)]))
    for ending in (KeyboardInterrupt, SystemExit):
        with pytest.raises(ending), mirrored(folder, store.study, warnings.append):
            wait_for(lambda: statuses(folder).get("winner") == "RUNNING")
            if ending is SystemExit:
                store.update(status="finished", finishing=None, winner=winner)
            raise ending
        found, expected = statuses(folder), "KILLED" if ending is KeyboardInterrupt else "FINISHED"
        assert found["search"] == found["winner"] == expected and "RUNNING" not in found.values()
    assert history(folder, "winner", "train_loss") == winner.result.curve and not warnings


@pytest.mark.parametrize("call", ["create_run", "log_batch", "set_terminated"])
def test_catches_up_after_an_answer_is_lost(studies, monkeypatch, call):
    from mlflow import MlflowClient

    folder, real, calls = write_study(studies / "kg", FEW), getattr(MlflowClient, call), []

    def cut_short(*arguments, **options):
        calls.append(real(*arguments, **options))
        if len(calls) == 5:
            raise ConnectionError("cut short")
        return calls[-1]

    monkeypatch.setattr(MlflowClient, call, cut_short)
    assert len(mirror(folder)) == 1 and mirror(folder) == []
    assert len(found := statuses(folder)) == 7 and "RUNNING" not in found.values()
    assert history(folder, "trial 0", "train_loss") == [(16, 2.0), (32, 1.0)]


def test_studies_of_one_name_start_at_once_on_a_new_store_and_never_mix(tmp_path):
    folders = [write_study(tmp_path / owner, FEW[:count], name="kg") for count, owner in enumerate(("ann", "bob"), 1)]
    with mlflow_settings(), ThreadPoolExecutor() as pool:
        assert list(pool.map(mirror, folders)) == [[], []]
    ann, bob = map(runs_of, folders)
    assert (len(ann), len(bob)) == (6, 7) and ann["search"].info.experiment_id == bob["search"].info.experiment_id


def test_a_copy_keeps_its_own_artifacts_and_survives_a_deleted_experiment(studies, tmp_path):
    mirror(original := write_study(studies / "kg", FEW))
    copy = type(original)(shutil.copytree(studies, tmp_path / "copy") / "kg")
    assert mirror(copy) == []
    before = runs_of(copy)["search"].info
    assert before.artifact_uri.startswith((tmp_path / "copy").as_uri())
    client_of(copy).delete_experiment(before.experiment_id)
    assert mirror(copy) == [] and runs_of(copy).keys() == runs_of(original).keys()
    assert len(list(studies.rglob("best.yaml"))) == 2  # the study's own, and one artifact


@pytest.mark.parametrize("listens", [False, True])
def test_an_unreachable_server_costs_one_warning(tmp_path, monkeypatch, listens):
    monkeypatch.setattr(mirror_module, "PATIENCE_SECONDS", 0.2)
    folder = write_study(tmp_path / "kg", FEW)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        address = f"127.0.0.1:{server.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:secret@{address}")
        (warning,) = mirror(folder)
    assert address in warning and "secret" not in warning
    assert folder.read().record.uid not in mirror_module.complete and not (tmp_path / "mlflow.db").exists()
