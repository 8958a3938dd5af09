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
from autosub.tuning.jobs import Job, Outcome, run_job
from autosub.tuning.records import TrialRecord
from autosub.tuning.resources import Resources
from autosub.tuning.shipment import Shipment

GRACE_SECONDS = 60
PATIENCE = 10
"""A job hangs once it has taken PATIENCE times as long as expected, and GRACE_SECONDS more."""


class _Parcel:
    """Carries a job or an outcome through Tune, which would otherwise copy checkpoints and keep them."""

    def __init__(self, content: Any) -> None:
        self.content = content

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
        _, device, threads = self.config["setting"].content
        job, timeout = self.config["job"].content
        faulthandler.dump_traceback_later(timeout, exit=True)  # ends the process even from inside a kernel
        try:
            return {"done": True, "outcome": _Parcel(run_job(self.task, job, torch.device(device), threads))}
        finally:
            faulthandler.cancel_dump_traceback_later()


class _Dispatcher(Searcher):
    def __init__(
        self, coordinator: Coordinator, resources: Resources, notify: Callable[[TrialRecord | None], None]
    ) -> None:
        super().__init__()
        self.coordinator, self.notify = coordinator, notify
        self.cluster = resources.cluster
        # The task goes as bytes, since Ray unpickles each job's config, which would open the graph again.
        task, each = (
            self.cluster.shipment if self.cluster else pickle.dumps(coordinator.task),
            self.cluster or resources,
        )
        self.setting = _Parcel((task, each.device.type, each.threads))
        self.needs = {"cpu": each.threads, "gpu": each.gpus_per_trial}
        # A job waits for the next free worker, so that none idles while the surrogate thinks. With one worker,
        # each job is chosen knowing all before it, which makes a search repeatable.
        self.room = resources.workers + (resources.workers > 1)
        self.sent: dict[str, tuple[_Parcel, float]] = {}
        self.retries: list[Job] = []
        self.retried: set[tuple[int, int]] = set()
        self.is_waiting = False
        self.failure: Exception | None = None

    def suggest(self, trial_id: str) -> Any:
        if self.failure:
            raise self.failure
        self.notify(None)
        if len(self.sent) >= (self.cluster.room() if self.cluster else self.room) or self.is_waiting:
            return None
        job = self.retries.pop() if self.retries else self.coordinator.ask()
        if job is None:
            self.is_waiting = True
            return None if self.sent else Searcher.FINISHED
        parcel = _Parcel((job, GRACE_SECONDS + PATIENCE * job.work * self.coordinator.pace))
        self.sent[trial_id] = parcel, time.monotonic()
        return {"setting": self.setting, "job": parcel}

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        if trial_id not in self.sent:
            return
        parcel, sent_at = self.sent.pop(trial_id)
        (job, timeout), parcel.content, self.is_waiting = parcel.content, None, False
        if result and not error:
            outcome, result["outcome"].content = result["outcome"].content, None
        elif time.monotonic() - sent_at > timeout:
            outcome = Outcome(error=f"It hung: there was no result after {timeout:.0f}s.")
        elif (job.trial, job.rung) in self.retried:
            outcome = Outcome(error="Its worker died twice, most likely for lack of memory.")
        else:
            self.retried.add((job.trial, job.rung))
            self.retries.append(job)
            return
        try:
            self.notify(self.coordinator.tell(job.trial, outcome))
        except Exception as failure:  # raised from here, it would reach the user as the text of a TuneError
            self.failure = failure

    def save(self, checkpoint_path: str) -> None:
        """Nothing: a search resumes from Optuna's file."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


def explore(
    coordinator: Coordinator, resources: Resources, scratch: Path, notify: Callable[[TrialRecord | None], None]
) -> None:
    """Run jobs until there are no more. `notify` gets each trial that reports, and None in between."""
    dispatcher = _Dispatcher(coordinator, resources, notify)
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    # Tune stops calling us at this limit, and on a cluster we must still notice that nodes come and go.
    most_pending = sys.maxsize if resources.cluster else dispatcher.room
    with mock.patch.dict(os.environ, TUNE_MAX_PENDING_TRIALS_PG=str(most_pending)):
        tune.Tuner(
            tune.with_resources(_Worker, dispatcher.needs),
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
