"""MLflow's own web application on loopback, behind a front that can refuse requests or pass for Databricks."""

import json
import threading
from collections import Counter
from unittest import mock

import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server

import autosub
from autosub.results.publishing import publish_at_end
from autosub.tracking import mirror as mirror_module
from autosub.tracking.store import PATIENT, MlflowStore, mlflow_settings
from autosub.tuning.study.folder import StudyFolder
from tests.studies import MadeUpTrial, write_study
from tests.tracking import artifacts_of, client_of, mirror, runs_of, with_store

FILES = {"best.yaml", "space.yaml", "report.html"}
AZURE = "azureml://region.invalid/mlflow/v1.0/subscriptions/s/resourceGroups/g/workspaces/w"
SAGEMAKER = "arn:aws:sagemaker:eu-west-1:123456789012:mlflow-tracking-server/team"


class Front:
    def __init__(self, application):
        self.application, self.refusals = application, Counter()
        self.is_databricks = False

    def __call__(self, environment, start):
        request = Request(environment, shallow=True)
        answer = self.application
        if part := next((part for part in +self.refusals if part in request.path), None):
            self.refusals[part] -= 1
            Request(environment).get_data()
            answer = Response("Too many requests", 429)
        elif request.path.endswith("/scim/v2/Me"):
            answer = Response(json.dumps({"userName": "ann@example.com"}))
        elif self.is_databricks and not request.args.get("experiment_name", "/").startswith("/"):
            answer = Response(json.dumps({"error_code": "INVALID_PARAMETER_VALUE", "message": "not a path"}), 400)
        return answer(environment, start)


@pytest.fixture
def front(tmp_path, monkeypatch):
    from mlflow.server import app, handlers
    from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    database = with_store(tmp_path / "server") / "mlflow.db"
    monkeypatch.setattr(handlers, "_tracking_store", SqlAlchemyStore(f"sqlite:///{database}", "mlflow-artifacts:/"))
    monkeypatch.setattr(handlers, "_artifact_repo", LocalArtifactRepository(str(tmp_path / "server" / "files")))
    monkeypatch.setenv("_MLFLOW_SERVER_SERVE_ARTIFACTS", "true")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_JITTER", "0")
    monkeypatch.setattr(mirror_module, "RETRY_SECONDS", (0, 0, 0))
    monkeypatch.setattr(mirror_module, "PATIENCE_SECONDS", 300)
    server = make_server("127.0.0.1", 0, front := Front(app), threaded=True)
    front.site = f"http://127.0.0.1:{server.port}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", front.site)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield front
    server.shutdown()


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path / "kg", [MadeUpTrial(0.0, [0.3])])


def end_search(study):
    """Log it as a search does, and give the warnings."""
    warnings = mirror(study)
    publish_at_end(study, warnings.append)
    return [warning for warning in warnings if "Uploading" not in warning]


def without_files(monkeypatch):
    """As when an artifact store's package is missing."""
    missing = ModuleNotFoundError("No module named 'boto3'")
    monkeypatch.setattr("autosub.tracking.writer.get_artifact_repository", mock.Mock(side_effect=missing))


@pytest.mark.parametrize("refused", ["mlflow-artifacts", "runs/create", "runs/log-batch"])
def test_a_busy_server_loses_nothing(front, study, refused):
    front.refusals[refused] = 2
    assert end_search(study) == [] and not +front.refusals
    assert artifacts_of(study) == FILES and "test_mrr" in runs_of(study)["winner"].data.metrics
    run = runs_of(study)["search"].info.run_id
    with open(client_of(study).download_artifacts(run, "best.yaml", str(study.path.parent))) as file:  # noqa: PTH123
        assert "sampler:" in file.read()


def test_failed_uploads_block_no_metric_and_are_made_up_for(front, study, monkeypatch):
    with monkeypatch.context() as patch:
        without_files(patch)
        (warning,) = end_search(study)
        autosub.ui(study.path, ready=(told := []).append, warn=told.append)
    assert "not all files" in warning and "boto3" in warning and "lost" not in warning
    assert told[0] == warning and told[1].startswith(front.site)
    runs = runs_of(study)
    assert {run.info.status for run in runs.values()} == {"FINISHED"} and "verdict" in runs["search"].data.tags
    assert "test_mrr" in runs["winner"].data.metrics and artifacts_of(study) == set()
    autosub.report(study.path, warn=pytest.fail)
    assert artifacts_of(study) == FILES


def test_a_search_says_that_it_uploads_and_gives_up_sooner_than_report(front, study, monkeypatch):
    from mlflow.environment_variables import MLFLOW_HTTP_REQUEST_MAX_RETRIES, MLFLOW_HTTP_REQUEST_TIMEOUT

    def stall(*arguments, **options):
        events.append((MLFLOW_HTTP_REQUEST_MAX_RETRIES.get(), MLFLOW_HTTP_REQUEST_TIMEOUT.get()))
        raise TimeoutError("timed out")

    monkeypatch.setattr("autosub.tracking.writer.get_artifact_repository", stall)
    events = mirror(study)
    publish_at_end(study, events.append)
    autosub.report(study.path, warn=events.append)
    note, at_end, warning, in_report, _ = events
    assert "Uploading" in note and front.site in note and "`autosub report` uploads them" in warning
    assert (at_end, in_report) == ((2, 30), (4, 300))


@pytest.mark.parametrize(("uri", "tries"), [("", 1), ("sqlite:///other.db", 1), ("http://127.0.0.1:1", 4)])
def test_only_a_server_s_errors_are_tried_again(study, monkeypatch, uri, tries):
    from mlflow.exceptions import MlflowException

    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    monkeypatch.setattr(mirror_module, "RETRY_SECONDS", (0, 0, 0))
    monkeypatch.setattr(MlflowStore, "connect", connect := mock.Mock(side_effect=MlflowException("An old schema")))
    (warning,) = mirror(study)
    assert "An old schema" in warning and connect.call_count == tries


def test_uploads_get_more_time_unless_the_user_has_set_it(monkeypatch):
    from mlflow.environment_variables import MLFLOW_HTTP_REQUEST_TIMEOUT as TIMEOUT

    with mlflow_settings(PATIENT):
        assert TIMEOUT.get() > 60
    monkeypatch.setenv(TIMEOUT.name, "7")
    with mlflow_settings(PATIENT):
        assert TIMEOUT.get() == 7


@pytest.mark.parametrize(
    ("tracking", "path"), [({}, "/Users/ann@example.com/kg"), ({"experiment": "/Shared/team"}, "/Shared/team")]
)
def test_databricks_gets_a_path_and_ui_gives_its_page(front, tmp_path, monkeypatch, tracking, path):
    front.is_databricks = True
    settings = {"MLFLOW_TRACKING_URI": "databricks", "DATABRICKS_HOST": front.site, "DATABRICKS_TOKEN": "test"}
    for name, value in (settings | {"MLFLOW_ENABLE_DB_SDK": "false", "HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("autosub.tracking.writer.get_artifact_repository", mock.Mock())
    study = write_study(tmp_path / "kg", [MadeUpTrial(0.0, [0.3])], tracking=tracking)
    assert mirror(study) == []
    autosub.ui(study.path, ready=(addresses := []).append, warn=pytest.fail)
    experiment = client_of(study).get_experiment_by_name(path).experiment_id
    assert addresses == [f"{front.site}/ml/experiments/{experiment}"]


@pytest.mark.parametrize("uri", [AZURE, SAGEMAKER])
def test_a_plugin_s_service_keeps_its_own_artifacts_and_gets_no_local_dashboard(front, study, monkeypatch, uri):
    from mlflow.tracking._tracking_service import utils

    plugin = {uri.partition(":")[0]: lambda store_uri, **_: utils._get_rest_store(front.site)}
    monkeypatch.setattr("autosub.tracking.writer.get_artifact_repository", mock.Mock())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    installed = mock.patch.dict(utils._tracking_store_registry._registry, plugin)
    with installed, pytest.raises(autosub.AutosubError, match="own console"):
        autosub.ui(study.path, ready=pytest.fail)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", front.site)
    assert runs_of(study)["search"].info.artifact_uri.startswith("mlflow-artifacts:")


@pytest.mark.parametrize(
    ("uri", "is_server"),
    [
        *((uri, True) for uri in ("databricks", "databricks://team", "https://host.invalid", AZURE, SAGEMAKER)),
        *((uri, False) for uri in ("", "databricks-runs", "file:///runs", "postgresql+psycopg://host.invalid/db")),
    ],
)
def test_only_folders_and_databases_are_opened_directly(tmp_path, monkeypatch, uri, is_server):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert MlflowStore(StudyFolder(tmp_path / "kg")).is_server == is_server
