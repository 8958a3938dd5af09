import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import optuna
import pytest

import autosub
from autosub.results.publishing import publish
from autosub.tracking import mirror as mirror_module
from autosub.tracking.mirror import caught_up, mirrored
from autosub.tracking.store import mlflow_settings
from autosub.tuning.study.folder import StudyFolder
from autosub.tuning.study.records import Finalist
from tests.studies import MadeUpTrial, write_study
from tests.tracking import artifacts_of, client_of, mirror, points_of, runs_of, with_store

FEW = [MadeUpTrial(0.0, [0.3]), MadeUpTrial(0.2, [0.5, 0.55])]
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def studies(tmp_path, monkeypatch):
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")
    yield with_store(tmp_path / "my studies?%41")
    assert not list((tmp_path / "cwd").iterdir())


def history(folder, name, key):
    return [(point.step, point.value) for point in points_of(folder, name, key)]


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
    assert history(folder, "trial 1", "valid_mrr") == [(32, 0.32), (64, 0.42), (128, 0.47)]
    assert history(folder, "winner", "train_loss") == [(16, 2.0), (128, 1.0), (864, 0.5)]
    assert runs["sampler 1"].data.metrics == {"gain": 0.02, "coverage": 0.9, "sampling_ms": 0.5}
    assert runs["winner"].data.metrics["test_mrr"] == runs["search"].data.metrics["test_mrr"] == 0.6875
    assert (runs["trial 4"].info.status, runs["trial 4"].data.tags["error"]) == (
        "FAILED",
        folder.read().trials[4].error,
    )
    with caught_up(folder) as writer:
        publish(writer, folder)
    assert {file.read_text() for file in studies.glob("mlflow-artifacts/*/*/best.yaml")} == {folder.best.read_text()}
    assert artifacts_of(folder, "winner") >= {"best.yaml", "test.json", "report.html"}


def test_a_trial_shows_one_set_of_figures_in_every_run(studies):
    overfitted = MadeUpTrial(-0.1, [0.2, 0.3, 0.25])
    mirror(folder := write_study(studies / "kg", [*FEW, overfitted]))
    runs, study = runs_of(folder), folder.read()
    for trial in study.trials:
        assert runs[f"trial {trial.id}"].data.metrics.items() >= study.metrics(trial).items()
    assert runs["trial 2"].data.metrics["valid_mrr"] == 0.3
    assert {runs[name].data.metrics["valid_mrr"] for name in ("search", "winner", "trial 1")} == {0.7}
    assert history(folder, "search", "best_valid_mrr") == [(32, 0.3), (64, 0.55), (864, 0.7)]
    assert all(run.data.tags["mlflow.note.content"] for run in runs.values())


def test_a_real_search_has_optuna_s_values_and_points_that_go_forward(studies, real_study):
    mirror(folder := StudyFolder(shutil.copytree(real_study.path, studies / "kg")))
    runs, study = runs_of(folder), folder.read()
    storage = optuna.storages.RDBStorage(f"sqlite:///{real_study.database}")
    for kind, records in (("trial", study.trials), ("sampler", study.samplers)):
        for record in records:
            held = optuna.load_study(study_name=record.ticket.study, storage=storage).trials[record.ticket.number]
            run = runs.get(f"{kind} {record.id}") or runs[f"{kind} {record.id} (skipped)"]
            assert run.data.metrics.get("gain") == held.value
    for name, run in runs.items():
        for key in run.data.metrics.keys() & {"train_loss", "valid_mrr", "best_valid_mrr"}:
            times = [point.timestamp for point in points_of(folder, name, key)]
            assert times == sorted(set(times)) and run.info.start_time <= times[0]
        assert all(point.step == point.value for point in points_of(folder, name, "queries"))
    assert len(points_of(folder, "winner", "train_loss")) > 3


def test_follows_a_search_through_an_interrupt_to_its_end(studies, tmp_path, monkeypatch):
    monkeypatch.setattr(mirror_module, "INTERVAL_SECONDS", 0.02)
    folder, warnings = write_study(studies / "kg", FEW, "finishing"), []
    store, winner = folder.open(), write_study(tmp_path / "done", FEW).read().record.winner
    store.update(finalists=[Finalist(trial=1, checkpoint="", first=64, most=864, curve=[(400, 0.75)])])
    for ending, status, state in ((KeyboardInterrupt, "KILLED", "interrupted"), (SystemExit, "FINISHED", "finished")):
        with pytest.raises(ending), mirrored(folder, store.study, warnings.append):
            wait_for(lambda: statuses(folder).get("trial 1") == "RUNNING")
            if ending is SystemExit:
                store.update(status="finished", finalists=[], winner=winner)
            raise ending
        found = statuses(folder)
        assert found["search"] == found["trial 1"] == status and "RUNNING" not in found.values()
        assert runs_of(folder)["search"].data.tags["state"] == state
    assert history(folder, "trial 1", "train_loss") == [(16, 2.0), (64, 1.0), (400, 0.75), (864, 0.5)]
    assert history(folder, "trial 1", "valid_mrr") == [(32, 0.5), (64, 0.55), (864, 0.7)] and not warnings


def test_the_runs_that_format_1_logged_are_kept_and_not_repeated(studies):
    folder = StudyFolder(shutil.copytree(STORED / "link-1", studies / "kg"))
    study = folder.read()
    released_keys = ["search", "sampler 0 4fba48ca", "sampler 1 7d8c2a48", "trial 0 8727b22b", "trial 1 effcca1c"]
    released_keys += ["trial 2 8727b22b", f"training 1 {study.record.explore_from}"]  # killed in its final training
    client = client_of(folder)
    experiment = client.create_experiment(study.space.base.name, (studies / "mlflow-artifacts").as_uri())
    tags = [{"autosub.study": study.record.uid, "autosub.run": key} for key in released_keys]
    logged = {client.create_run(experiment, tags=each).info.run_id for each in tags}
    for _ in range(2):
        assert mirror(folder) == []
        assert {run.info.run_id for run in runs_of(folder).values()} == logged
        folder.open()  # rewrites it in the present format
    assert set(statuses(folder).values()) == {"FINISHED"}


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
    autosub.report((original := write_study(studies / "kg", FEW)).path, warn=pytest.fail)
    copy = type(original)(shutil.copytree(studies, tmp_path / "copy") / "kg")
    assert mirror(copy) == []
    before = runs_of(copy)["search"].info
    assert before.artifact_uri.startswith((tmp_path / "copy").as_uri())
    client_of(copy).delete_experiment(before.experiment_id)
    assert mirror(copy) == [] and runs_of(copy).keys() == runs_of(original).keys()
    assert len(list(studies.rglob("best.yaml"))) == 3  # the study's own, and those of the search and the winner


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
