"""A Ray of our own: on loopback, contacting no other host, and gone when we are."""

import logging
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import psutil

SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this binds everything to loopback
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_worker_niceness": "0",  # at Ray's 15, any other busy program starves the trials while the budget runs
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_AIR_NEW_OUTPUT": "0",  # the other kind prints to standard output even when told to be quiet
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",  # Optuna's file is the record, so Tune need save nothing
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "1000000",
}
_TOKEN = secrets.token_hex(32)  # Ray reads it once a process; without one it writes a token under ~/.ray
_SOCKET_ROOM = 43
"""The longest folder under which Ray's socket paths stay within the system's limit."""


@contextmanager
def local_ray(cores: int, gpus: int) -> Iterator[Path]:
    """Start Ray, and yield a scratch folder that goes away with it."""
    short = len(os.fsencode(tempfile.gettempdir())) + len("/autosub-12345678/r") <= _SOCKET_ROOM
    scratch = tempfile.mkdtemp(prefix="autosub-", dir=None if short else "/tmp")
    inner = Path(scratch, "r")  # Ray opens its own folder to everyone, so that lies inside a private one
    sweeper = subprocess.Popen(
        [sys.executable, "-P", str(Path(__file__).with_name("sweeper.py")), scratch],
        stdin=subprocess.PIPE,
        start_new_session=True,
    )
    search_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    settings = {**SETTINGS, "RAY_AUTH_TOKEN": _TOKEN, "PYTHONPATH": search_path}
    with sweeper, mock.patch.dict(os.environ, settings):
        import ray
        from ray._private import node, ray_constants

        try:
            # Ray's dashboard process asks cloud metadata servers who it is, whatever the settings: never start it.
            # The constant stands for the first setting, in case the program imported Ray before us.
            with (
                mock.patch.object(node.Node, "start_api_server"),
                mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
                own_signals(),
            ):
                ray.init(
                    address="local",
                    num_cpus=cores,
                    num_gpus=gpus,
                    object_store_memory=min(2**30, psutil.virtual_memory().total // 8),
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.CRITICAL,
                    _temp_dir=str(inner),
                )
            yield Path(scratch)
        finally:
            with own_signals():
                ray.shutdown()


@contextmanager
def own_signals() -> Iterator[None]:
    """Put back the SIGTERM handler, which Ray replaces as it starts and as it stops."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
