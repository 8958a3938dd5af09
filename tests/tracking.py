"""Reads MLflow as a user would, and copies an empty store, since making one takes seconds."""

import functools
import tempfile
from pathlib import Path

from autosub.tracking.mirror import mirrored
from autosub.tracking.store import MlflowStore, mlflow_settings
from autosub.tuning.study.folder import StudyFolder


@functools.cache
def _empty_store():
    with tempfile.TemporaryDirectory() as scratch, mlflow_settings():
        store = MlflowStore(StudyFolder(Path(scratch, "study")))
        store._create()
        return store.database.read_bytes()


def with_store(studies):
    studies.mkdir(exist_ok=True)
    (studies / "mlflow.db").write_bytes(_empty_store())
    return studies


def mirror(folder):
    """Mirror a study once, and give the warnings."""
    warnings = []
    with mirrored(folder, folder.read(), warnings.append):
        pass
    return warnings


def client_of(folder):
    from mlflow import MlflowClient

    return MlflowClient(MlflowStore(folder).uri)


def runs_of(folder):
    """The study's runs, by their names up to any colon; the search's own is `search`. Names must not repeat."""
    client = client_of(folder)
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    runs = client.search_runs(experiments, f"tags.`autosub.study` = '{folder.read().record.uid}'")
    named = {
        run.info.run_name.split(":")[0] if "mlflow.parentRunId" in run.data.tags else "search": run for run in runs
    }
    assert len(named) == len(runs)
    return named


def artifacts_of(folder, name="search"):
    return {item.path for item in client_of(folder).list_artifacts(runs_of(folder)[name].info.run_id)}


def points_of(folder, name, key):
    """A metric of a run, by step."""
    points = client_of(folder).get_metric_history(runs_of(folder)[name].info.run_id, key)
    return sorted(points, key=lambda point: (point.step, point.timestamp))
