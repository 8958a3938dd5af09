"""Serves MLflow's dashboard on loopback."""

import contextlib
import http.client
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from autosub.errors import AutosubError, InputError
from autosub.offline import silence_mlflow
from autosub.privacy import no_more_open_than
from autosub.results.dashboard_view import View, view_of
from autosub.results.publishing import publish
from autosub.tracking.failures import UploadError
from autosub.tracking.mirror import caught_up
from autosub.tracking.store import MlflowStore
from autosub.tuning.study.folder import StudyFolder

HOST, USUAL_PORT = "127.0.0.1", 5000
_WEB = ("http", "https")

type Say = Callable[[str], object]


def serve(folder: StudyFolder, port: int | None, ready: Say, warn: Say) -> None:
    """Give `ready` the address of the study's experiment, and serve it until interrupted, unless a server does."""
    folder.read()
    store = MlflowStore(folder)
    if store.is_server:
        ready(_address_on_server(store, _prepare(folder, warn)))
        return
    with _listen(port) as listener, no_more_open_than(folder.database):
        port, server = listener.getsockname()[1], _start(store, listener)
    with server:  # leaving closes its input, which ends it
        view = _prepare(folder, warn)
        with contextlib.closing(http.client.HTTPConnection(HOST, port)) as probe, contextlib.suppress(OSError):
            assert server.stdin is not None
            server.stdin.write(f"{view.script()}\n".encode())
            probe.request("GET", f"/api/2.0/mlflow/experiments/get?experiment_id={view.experiment}")
            if probe.getresponse().status == http.HTTPStatus.OK:
                ready(view.address(f"http://{HOST}:{port}"))
                server.wait()
        raise AutosubError(f"MLflow's server on {store} stopped.")


def _prepare(folder: StudyFolder, warn: Say) -> View:
    """Bring MLflow up to date, and save the view there. The runs are worth seeing even without their files."""
    try:
        with no_more_open_than(folder.database), caught_up(folder) as writer:
            view = view_of(folder.read(), writer.experiment)
            if not writer.store.is_server or writer.store.scheme in _WEB:  # other services have pages of their own
                writer.client.set_experiment_tag(writer.experiment, *view.shared_tag())
            publish(writer, folder)
    except UploadError as error:
        warn(str(error))
    return view


def _address_on_server(store: MlflowStore, view: View) -> str:
    if store.scheme in _WEB:
        return view.shared_address(str(store))
    if store.scheme == "databricks":
        from autosub.tracking.databricks import experiment_address

        return experiment_address(store.uri, view.experiment)
    raise AutosubError(
        f"The study is logged to experiment {view.experiment} at {store}, which is no web address. "
        "Open it in that service's own console, or unset MLFLOW_TRACKING_URI for a dashboard on this machine."
    )


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with contextlib.suppress(OSError):
            return socket.create_server((HOST, USUAL_PORT))
    if not 0 <= (port or 0) < 2**16:
        raise InputError(f"The port is {port}: should be from 1 to 65535, or 0 for any that is free.")
    try:
        return socket.create_server((HOST, port or 0))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Cannot listen on port {port}: {reason}. Choose another --port, or leave it out.") from None


def _start(store: MlflowStore, listener: socket.socket) -> subprocess.Popen[bytes]:
    """The variables are those by which `mlflow server` configures its application."""
    silence_mlflow()
    settings = {
        "_MLFLOW_SERVER_FILE_STORE": store.uri,
        "_MLFLOW_SERVER_ARTIFACT_ROOT": store.artifacts.as_uri(),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "MLFLOW_LOGGING_LEVEL": "CRITICAL",  # its own pages cause harmless errors
    }
    command = [
        sys.executable,
        "-P",
        "-Wignore",
        str(Path(__file__).with_name("dashboard_server.py")),
        str(listener.fileno()),
    ]
    return subprocess.Popen(
        command,
        bufsize=0,
        stdin=subprocess.PIPE,
        env=os.environ | settings,
        pass_fds=[listener.fileno()],
        start_new_session=True,
    )
