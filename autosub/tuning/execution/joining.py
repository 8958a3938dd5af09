"""Finds what a search runs on: this machine, or a Ray cluster that it joins. What is missing is refused at once."""

import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock
from urllib.parse import urlsplit

from autosub.config.settings import Limits
from autosub.errors import InputError
from autosub.tuning.execution.local_ray import SETTINGS, own_signals
from autosub.tuning.resources import Resources, find_resources

ANSWER_SECONDS = 3
_ONE_TRY = {"RAY_gcs_server_port_wait_time_s": "1", "RAY_py_gcs_connect_timeout_s": str(ANSWER_SECONDS)}
"""Ray would try for ten minutes to join a port on which something else listens."""


@contextmanager
def resources_at(
    address: str | None, device: str | None, workers: int | None, gpus_per_trial: float | None, limits: Limits
) -> Iterator[Resources]:
    """The resources of the cluster at `address`, joined for as long as this is open; or else this machine's."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        raise InputError("autosub starts or joins Ray itself: call ray.shutdown() before a search.")
    kind = (device or "auto").partition(":")[0]
    if gpus_per_trial is not None and kind == ("cpu" if gpus_per_trial else "cuda"):
        raise InputError(f"--device {device} contradicts --gpus-per-trial {gpus_per_trial:g}. Leave one out.")
    if gpus_per_trial == 0:
        device = kind = "cpu"
    if address is None:
        yield find_resources(device, workers, limits, gpus_per_trial)
        return
    own = find_resources(None if device == "cuda" else device, None, limits)  # the GPUs may all be elsewhere
    with _joined(address):
        from autosub.tuning.execution.cluster import Cluster

        cluster = Cluster(workers, 0 if kind == "cpu" else gpus_per_trial, "cuda" in (kind, limits.device))
        yield Resources(own.device, own.machine, workers, cluster.gpus_per_trial, cluster)


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if address != "auto":
        _check_answers(address)
    with mock.patch.dict(os.environ, SETTINGS | _ONE_TRY):
        import ray
        from ray._private import ray_constants, services

        if not services.find_node_ids():  # Ray would look for a minute
            raise InputError(
                f"--address {address}: this machine is not a node of a Ray cluster. "
                "Run the search on a node, or join first with `ray start --address=HOST:PORT --num-cpus=0`."
            )
        try:
            # Our node tells us its address, so Ray need not look for a route to the outside to find one.
            with mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False), own_signals():
                ray.init(address=address, log_to_driver=False, logging_level=logging.CRITICAL)
        except (ray.exceptions.AuthenticationError, ConnectionError, RuntimeError) as error:
            with own_signals():
                ray.shutdown()
            cause = str(error.__cause__ or error).strip()
            cause = cause.splitlines()[-1] if "Traceback" in cause else cause
            raise InputError(f"--address {address}: cannot join the cluster. {cause}") from None
        try:
            yield
        finally:
            with own_signals():
                ray.shutdown()


def _check_answers(address: str) -> None:
    """The commonest mistakes, in plainer words than Ray's."""
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port) or parts.netloc != address:
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), ANSWER_SECONDS).close()
    except ValueError:
        raise InputError(f"--address is {address!r}: give the head's HOST:PORT, such as head:6379, or auto.") from None
    except OSError as error:
        raise InputError(f"--address {address}: no Ray cluster answers there: {error.strerror or error}.") from None
