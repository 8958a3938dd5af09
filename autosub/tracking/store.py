"""Where MLflow keeps a study's runs: `<studies>/mlflow.db`, or the store that MLFLOW_TRACKING_URI names."""

import itertools
import os
import sqlite3
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import filelock
from sqlalchemy import URL

from autosub.environment import variables
from autosub.offline import silence_mlflow
from autosub.privacy import is_public, make_private
from autosub.tuning.study.folder import StudyFolder

if TYPE_CHECKING:
    from mlflow import MlflowClient

_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # MLflow would retry for minutes, and could create a run twice
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",  # a kept connection would follow a file that is moved or deleted
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
}
PATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "4", "MLFLOW_HTTP_REQUEST_TIMEOUT": "300"}
"""For uploads, which take long and are safe to repeat. MLflow's pauses between the tries add up to half a minute."""
BRIEF = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_ARTIFACT_UPLOAD_DOWNLOAD_TIMEOUT": "30",  # for Google's and Azure's storage
}
"""For the uploads at the end of a search, whose result waits for them."""
_OPENED_DIRECTLY = {"", "file", "sqlite", "postgresql", "mysql", "mssql"}
"""The schemes of stores that are a folder or a database. Any other names a service, perhaps through a plugin."""
_ARTIFACTS = "mlflow-artifacts"
_PATH_COLUMNS = {"experiments": "artifact_location", "runs": "artifact_uri"}


def mlflow_settings(patience: Mapping[str, str] | None = None) -> AbstractContextManager[Any]:
    """Inside it, MLflow is offline, quiet and, unless given `patience`, quick to give up. The user's variables win."""
    silence_mlflow()
    settings = {**_DEFAULTS, **(patience or {})}
    return variables({key: value for key, value in settings.items() if key not in os.environ})


class MlflowStore:
    """Use it inside `mlflow_settings`."""

    def __init__(self, folder: StudyFolder) -> None:
        studies = Path(os.path.abspath(folder.path)).parent  # noqa: PTH100 (`resolve` would leave a linked study's folder)
        self.database, self.artifacts = studies / "mlflow.db", studies / _ARTIFACTS
        self._study_database = folder.database
        named = os.environ.get("MLFLOW_TRACKING_URI", "")
        self.is_local = not named or Path(named.removeprefix("sqlite:///")).resolve() == self.database.resolve()
        self.uri = _sqlite_uri(self.database) if self.is_local else named
        self.scheme = "databricks" if named == "databricks" else urlsplit(self.uri).scheme.partition("+")[0]
        self.is_server = self.scheme not in _OPENED_DIRECTLY

    def __str__(self) -> str:
        """Its address, without any password."""
        if self.is_local:
            return str(self.database)
        host = urlsplit(self.uri).netloc
        return self.uri.replace(host, host.rpartition("@")[2]).partition("?")[0]

    @property
    def is_private(self) -> bool:
        """Whether the study is, and so all that is logged of it."""
        return not is_public(self._study_database)

    def turn(self) -> AbstractContextManager[Any]:
        """Be the local store's only writer."""
        return filelock.FileLock(self.database.with_name(".mlflow.lock")) if self.is_local else nullcontext()

    def connect(self) -> MlflowClient:
        """A client. The local store is made if it is missing, and mended if it was moved; hold the `turn`."""
        from mlflow import MlflowClient

        if self.is_local:
            if not self.database.exists():
                self._create()
            if self.is_private:  # the store may have been made for a study on public data
                make_private(self.database)
            self._follow_move()
        return MlflowClient(self.uri, self.uri)

    def experiment(self, client: MlflowClient, name: str) -> str:
        """The experiment's id. A deleted one keeps its name, and stays deleted: `name (2)` stands in."""
        from mlflow.exceptions import MlflowException

        from autosub.tracking import databricks

        if self.scheme == "databricks":
            name = databricks.experiment_path(self.uri, name)
        base = name
        names = (base if number == 1 else f"{base} ({number})" for number in itertools.count(1))
        name = next(names)
        while (found := client.get_experiment_by_name(name)) and found.lifecycle_stage != "active":
            name = next(names)
        if found:
            return found.experiment_id
        # Without a server, MLflow would put artifacts in the working directory. The tag opens its pages on the runs.
        location = None if self.is_server else self.artifacts.as_uri()
        try:
            return client.create_experiment(name, location, {"mlflow.experimentKind": "custom_model_development"})
        except MlflowException:
            if found := client.get_experiment_by_name(name):  # another search was quicker
                return found.experiment_id
            raise

    def _create(self) -> None:
        """Under another name, since MLflow cannot open a store whose making was cut short."""
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        with tempfile.TemporaryDirectory(dir=self.database.parent, prefix=".creating-") as scratch:
            draft = Path(scratch, "mlflow.db")
            SqlAlchemyStore(_sqlite_uri(draft), self.artifacts.as_uri()).engine.dispose()
            draft.rename(self.database)

    def _follow_move(self) -> None:
        """MLflow stores the artifacts' absolute paths, and has no call that changes them."""
        here = self.artifacts.as_uri()
        with closing(sqlite3.connect(self.database, timeout=20)) as database, database:
            query = "SELECT artifact_location FROM experiments WHERE artifact_location LIKE ?"
            for (there,) in set(database.execute(query, [f"file:%/{_ARTIFACTS}"])) - {(here,)}:
                for table, column in _PATH_COLUMNS.items():
                    database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", [there, here])


def _sqlite_uri(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()
