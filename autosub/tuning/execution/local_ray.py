"""A Ray of our own: on loopback, contacting no other host, and gone when we are."""

import logging
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from autosub.environment import variables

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
ROLL_VARIABLE = "AUTOSUB_WORKER_ROLL"
"""Names the *roll*: a folder in which each process leaves a file once it has imported the workers' code."""
_ROLL = "ready"
_IMPORT_SECONDS = 60


@contextmanager
def local_ray(cores: int, gpus: int, workers: int = 0) -> Iterator[Path]:
    """Start Ray, and yield a scratch folder that goes away with it.

    Ray starts a process for each core. If all of them are to be `workers`, they spend their first seconds on imports
    while the caller goes on: `wait_for_workers` before the first job.
    """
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
    with sweeper, variables(settings):
        import ray
        from ray._private import node, ray_constants

        from autosub.tuning.resources import object_store_bytes  # it brings torch, and `preload.py` imports this file

        try:
            # Ray's dashboard process asks cloud metadata servers who it is, whatever the settings: never start it.
            # The two monitors serve an autoscaler and forward logs, and would each take a second to start.
            # The constant stands for the first setting, in case the program imported Ray before us.
            with (
                mock.patch.object(node.Node, "start_api_server"),
                mock.patch.object(node.Node, "start_monitor"),
                mock.patch.object(node.Node, "start_log_monitor"),
                variables(_preloading(Path(scratch, _ROLL), workers) if workers == cores else {}),
                mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
                own_signals(),
            ):
                ray.init(
                    address="local",
                    num_cpus=cores,
                    num_gpus=gpus,
                    object_store_memory=object_store_bytes(),
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.CRITICAL,
                    _temp_dir=str(inner),
                )
            with _without_worker_settings():
                yield Path(scratch)
        finally:
            # Ray would give its processes a second or two to end, though they hold nothing to save.
            kill_all = node.Node.kill_all_processes

            def kill_at_once(self: node.Node, **options: Any) -> None:
                kill_all(self, **options | {"allow_graceful": False})

            with mock.patch.object(node.Node, "kill_all_processes", kill_at_once), own_signals():
                ray.shutdown()


def wait_for_workers(scratch: Path, workers: int) -> None:
    """Return once they have imported their code. Ray would pass over a busy process, and start another."""
    roll, deadline = scratch / _ROLL, time.monotonic() + _IMPORT_SECONDS
    while roll.exists() and len(list(roll.iterdir())) < workers and time.monotonic() < deadline:
        time.sleep(0.02)
    shutil.rmtree(roll, ignore_errors=True)


def _preloading(roll: Path, workers: int) -> dict[str, str]:
    """Make the `roll`, and give the variables under which Ray's processes run `preload.py`."""
    roll.mkdir()
    return {
        "RAY_preload_python_modules": f"{__package__}.preload",
        "RAY_num_workers_soft_limit": str(workers),  # or Ray ends idle processes as soon as Tune reserves their cores
        ROLL_VARIABLE: str(roll),
        "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1"),  # Ray would set it only with the first job
    }


def _without_worker_settings() -> AbstractContextManager[Any]:
    """Keep Tune from asking for variables that our workers inherit anyway. Ray would start new processes for them."""
    from ray.tune.execution import class_cache

    return mock.patch.multiple(class_cache, DEFAULT_ENV_VARS={}, ENV_VARS_TO_PROPAGATE=set())


@contextmanager
def own_signals() -> Iterator[None]:
    """Put back the SIGTERM handler, which Ray replaces as it starts and as it stops."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
