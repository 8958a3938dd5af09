"""Runs the coordinator's jobs as Ray Tune trials, on workers that are reused. Import it once Ray runs."""

import faulthandler
import logging
import os
import pickle
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from ray import tune
from ray.tune.search import Searcher

from autosub.tasks.task import Task
from autosub.tuning.coordinator import Coordinator
from autosub.tuning.execution.shipment import Shipment
from autosub.tuning.jobs import Job, Outcome, Worker, run_job
from autosub.tuning.resources import Resources

IDLE_SECONDS = 2
"""After the coordinator had no job, it is asked again when one ends, or after this long."""
GRACE_SECONDS = 60
PATIENCE = 10
"""A job hangs once it has taken PATIENCE times as long as expected, and GRACE_SECONDS more."""


class _Parcel:
    """Carries a job or an outcome through Tune, which would otherwise copy checkpoints and keep them."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def take(self) -> Any:
        """The content, which leaves the parcel empty. Tune keeps every parcel, and writes them all out at the end."""
        content, self.content = self.content, None
        return content

    def __deepcopy__(self, memo: dict[int, Any]) -> _Parcel:
        return self


class _Worker(tune.Trainable):
    """One step is one job. The task, and so the graph, stays loaded from job to job."""

    def setup(self, config: dict[str, Any]) -> None:
        task = config["setting"].content[0]
        self.task: Task = task.open() if isinstance(task, Shipment) else pickle.loads(task)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        _, device = self.config["setting"].content
        job, threads, timeout = self.config["job"].take()  # Tune sends the config back with the result
        faulthandler.dump_traceback_later(timeout, exit=True)  # ends the process even from inside a kernel
        try:
            return {"done": True, "outcome": _Parcel(run_job(job, Worker(self.task, torch.device(device), threads)))}
        finally:
            faulthandler.cancel_dump_traceback_later()


class _Dispatcher(Searcher):
    """Every worker holds one slot in Ray's accounts. A job with more slots leaves as many other workers idle."""

    def __init__(self, coordinator: Coordinator, resources: Resources, heartbeat: Callable[[], None]) -> None:
        super().__init__()
        self.coordinator, self.resources, self.heartbeat = coordinator, resources, heartbeat
        cluster = resources.cluster
        # The task goes as bytes, since Ray unpickles each job's config, which would open the graph again.
        task = cluster.shipment if cluster else pickle.dumps(coordinator.task)
        self.setting = _Parcel((task, (cluster or resources).device.type))
        self.sent: dict[str, tuple[_Parcel, float]] = {}
        self.retries: list[Job] = []
        self.retried: set[int] = set()
        self.failure: Exception | None = None
        self.idle_until = 0.0

    def suggest(self, trial_id: str) -> Any:
        if self.failure:
            raise self.failure
        self.heartbeat()
        if self.sent and time.monotonic() < self.idle_until:
            return None
        slots = self.resources.cluster.slots() if self.resources.cluster else self.resources.workers
        job = self.retries.pop() if self.retries else self.coordinator.ask(slots)
        if job is None:
            self.idle_until = time.monotonic() + IDLE_SECONDS
            return None if self.sent else Searcher.FINISHED
        parcel = _Parcel((job, self.resources.threads_of(job.slots), GRACE_SECONDS + PATIENCE * job.seconds))
        self.sent[trial_id] = parcel, time.monotonic()
        return {"setting": self.setting, "job": parcel}

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        if trial_id not in self.sent:
            return
        parcel, sent_at = self.sent.pop(trial_id)
        job, _, timeout = parcel.take()
        self.idle_until = 0.0
        if result and not error:
            outcome = result["outcome"].take()
        elif time.monotonic() - sent_at > timeout:
            outcome = Outcome(error=f"It hung: there was no result after {timeout:.0f}s.")
        elif job.trial in self.retried:
            outcome = Outcome(error="Its worker died twice, most likely for lack of memory.")
        else:
            self.retried.add(job.trial)
            self.retries.append(job)
            return
        self.retried.discard(job.trial)
        try:
            self.coordinator.tell(job, outcome)
        except Exception as failure:  # raised from here, it would reach the user as the text of a TuneError
            self.failure = failure

    def save(self, checkpoint_path: str) -> None:
        """Nothing: a search resumes from Optuna's file."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


def run_jobs(coordinator: Coordinator, resources: Resources, scratch: Path, heartbeat: Callable[[], None]) -> None:
    """Run the coordinator's jobs until there are no more. `heartbeat` is called often meanwhile."""
    dispatcher = _Dispatcher(coordinator, resources, heartbeat)
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    # Tune stops calling us at this limit, and we must still notice time pass and nodes come and go.
    with mock.patch.dict(os.environ, TUNE_MAX_PENDING_TRIALS_PG=str(sys.maxsize)):
        tune.Tuner(
            tune.with_resources(_Worker, {"cpu": resources.threads, "gpu": resources.gpus_per_trial}),
            tune_config=tune.TuneConfig(
                search_alg=dispatcher,
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name="trials",
                storage_path=str(scratch),
                verbose=0,
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
