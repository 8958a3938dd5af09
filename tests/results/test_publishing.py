import json
import os
import shutil
import socket
import tempfile
from pathlib import Path
from urllib.request import urlopen

import pandas as pd
import psutil
import pytest

import autosub
from autosub.results import publishing
from autosub.tracking import mirror as mirror_module
from autosub.tuning.study.folder import StudyFolder
from tests.studies import write_study
from tests.tracking import artifacts_of, client_of, mirror, runs_of, with_store


@pytest.fixture
def study(real_study, tmp_path):
    return StudyFolder(shutil.copytree(real_study.path, with_store(tmp_path / "studies") / "kg"))


def test_the_logged_winner_answers_like_the_model(study):
    from mlflow.pyfunc import load_model

    warnings = mirror(study)
    publishing.publish_at_end(study, warnings.append)
    assert not warnings and artifacts_of(study) == {"best.yaml", "space.yaml", "report.html", "model"}
    assert artifacts_of(study, "winner") == {"best.yaml", "test.json", "report.html", "model"}
    runs = runs_of(study)
    for run in (runs["search"], runs["winner"]):
        assert run.data.tags["model_uri"] == f"runs:/{run.info.run_id}/model"
        assert run.data.tags["verdict"] == autosub.show(study.path).verdict.text
    logged = study.path.parent / "mlflow-artifacts" / runs["search"].info.run_id / "artifacts" / "model"
    assert not list(logged.rglob("*.pkl")) and "autosub" not in (logged / "requirements.txt").read_text()
    relation = study.read().record.winner.test["by_relation"][0]["relation"]
    entity = json.loads((study.model / "data" / "entities.json").read_text())[0]
    queries = pd.DataFrame({"head": [entity, None], "relation": relation, "tail": [None, entity]})
    answers = load_model(str(logged)).predict(queries, params={"top": 3})
    assert len(answers) == 6
    pd.testing.assert_frame_equal(answers, autosub.load(study.model).predict(queries=queries, top=3))


@pytest.mark.parametrize("was_public", [False, True])
def test_all_that_is_logged_of_a_private_study_is_private(real_study, was_public):
    def open_files():
        logged = [studies / "mlflow.db", *studies.glob("mlflow-artifacts/**/*")]
        return [path for path in logged if path.is_file() and path.stat().st_mode & 0o077]

    umask = os.umask(0o022)
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:  # pytest's own folder is private
        Path(scratch).chmod(0o755)
        studies = with_store(Path(scratch, "studies"))
        study = StudyFolder(shutil.copytree(real_study.path, studies / "kg"))
        study.path.chmod(0o755)
        if was_public:
            study.database.chmod(0o644)
            autosub.report(study.path, warn=pytest.fail)
            assert len(open_files()) > 10
        study.database.chmod(0o600)
        autosub.report(study.path, warn=pytest.fail)
        assert "model" in artifacts_of(study, "winner") and not open_files()
    os.umask(umask)


def test_a_failure_to_publish_is_only_a_warning(tmp_path, monkeypatch):
    folder, warnings = write_study(tmp_path / "kg"), []
    (tmp_path / "mlflow.db").write_text("not a database" * 100)
    monkeypatch.setattr(mirror_module, "complete", {"kg"})
    publishing.publish_at_end(folder, warnings.append)
    assert len(warnings) == 1 and "mlflow.db" in warnings[0] and (folder.path / "report.html").exists()


def test_ui_refuses_a_busy_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(autosub.InputError, match="Choose another"):
        autosub.ui(write_study(tmp_path / "kg").path, port=busy.getsockname()[1])


def test_ui_is_a_real_server_that_gets_a_model_only_on_request(study, tmp_path, monkeypatch):
    host = write_study(with_store(tmp_path / "team") / "host")
    earlier, servers = set(psutil.Process().children()), []

    def visit(address):
        site = address.partition("/#")[0]
        servers.extend(set(psutil.Process().children()) - earlier)
        assert {link.laddr.ip for link in servers[0].net_connections()} == {"127.0.0.1"}
        assert f"/experiments/{runs_of(host)['search'].info.experiment_id}/" in address
        with urlopen(site) as page:
            assert b"MLflow" in page.read()

        monkeypatch.setenv("MLFLOW_TRACKING_URI", site)
        autosub.report(study.path, warn=pytest.fail)
        assert artifacts_of(study) == {"best.yaml", "space.yaml", "report.html"}
        assert artifacts_of(study, "winner") == {"best.yaml", "test.json", "report.html"}
        store = study.open()
        store.update(fitted=store.study.record.fitted | {"tracking": {"upload_model": True}})
        autosub.ui(study.path, ready=servers.append)
        assert servers.pop().startswith(site) and "model" in artifacts_of(study)
        assert client_of(study).tracking_uri == site
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        autosub.ui(host.path, port=0, ready=visit)
    assert not psutil.wait_procs(servers, timeout=60)[1]
