"""Runs the coordinator's jobs as Ray Tune trials, on workers that are reused. Import it once Ray runs."""

import faulthandler
import logging
import os
import pickle
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

from ray import tune
from ray.tune.execution import tune_controller
from ray.tune.progress_reporter import TrialProgressCallback
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher
from ray.tune.utils.object_cache import _ObjectCache

from autosub.models.backends import fault_of
from autosub.tasks.task import Task
from autosub.tuning.coordinator import Coordinator
from autosub.tuning.dispatching import Assignment, Dispatcher
from autosub.tuning.execution.cluster import NODE_LABEL
from autosub.tuning.execution.shipment import Shipment
from autosub.tuning.jobs import Outcome, Worker, error_text, run_job
from autosub.tuning.resources import Resources
from autosub.tuning.slots import SlotGroup

IDLE_SECONDS = 2
"""After the coordinator had no job, it is asked again when one ends, or after this long."""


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

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        return _request(config["group"].content)

    def setup(self, config: dict[str, Any]) -> None:
        if (gpu := config["group"].content.gpu) is not None:
            os.environ["CUDA_VISIBLE_DEVICES"] = gpu  # CUDA reads it at its first use, which is still to come
        self.task: Task | None = None
        self.must_end = False

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        """Run one job. A worker that must not be reused raises instead, since that is what makes Tune discard it."""
        if self.must_end:
            raise RuntimeError("This worker is of no more use.")
        job = self.config["job"].take()  # Tune sends the config back with the result
        threads, device = self.config["group"].content.threads_of(job.slots), self.config["setting"].content[1]
        faulthandler.dump_traceback_later(job.timeout, exit=True)  # ends the process even from inside a kernel
        try:
            fault = None if self.task else self._start()
            if self.task:
                outcome = run_job(job, Worker(self.task, device, threads))
            else:
                outcome = Outcome(error=fault, is_group_unfit=True)
        finally:
            faulthandler.cancel_dump_traceback_later()
        self.must_end = outcome.is_worker_lost or outcome.is_group_unfit
        return {"done": not self.must_end, "outcome": _Parcel(outcome)}

    def _start(self) -> str | None:
        """Try the GPU and open the task; or give what prevents that."""
        packed, device = self.config["setting"].content
        if device.type == "cuda" and (fault := fault_of(device)):
            return fault
        try:
            self.task = packed.open() if isinstance(packed, Shipment) else pickle.loads(packed)
        except Exception as error:
            return error_text(error)
        return None


@cache
def _request(group: SlotGroup) -> tune.PlacementGroupFactory:
    """What a worker of `group` holds in Ray's accounts: one slot's cores. A wider job leaves other workers idle.

    Tune reuses a worker for any equal request. To differ, each excludes its own value of a label that no node has.
    """
    selector = {NODE_LABEL: group.node.id} if group.node.id else {}
    selector["autosub-slot-group"] = f"!s{zlib.crc32(repr((group.gpu, group.slots)).encode())}"
    return tune.PlacementGroupFactory([{"CPU": group.threads_of(1)}], bundle_label_selector=[selector])


class _IdleWorkers(_ObjectCache):
    """Keeps the idle workers of every present group. Tune would keep one, and a new one takes seconds to start."""

    def __init__(self, resources: Resources) -> None:
        super().__init__()
        self._resources = resources

    def cache_object(self, key: Any, obj: Any) -> bool:
        self._cached_objects[key].append(obj)
        self._num_cached_objects += 1
        return True

    def flush_cached_objects(self, force_all: bool = False) -> Iterator[Any]:  # type: ignore[override]
        wanted = set() if force_all else set(map(_request, self._resources.slot_groups))
        for key in self._cached_objects.keys() - wanted:
            while self.has_cached_object(key):
                yield self.pop_cached_object(key)


class _JobSearcher(Searcher):
    """Suggests a trial only when a group has room for its job, so Ray's autoscaler never sees one waiting."""

    def __init__(self, coordinator: Coordinator, resources: Resources, heartbeat: Callable[[], None]) -> None:
        super().__init__()
        self.dispatcher, self.resources, self.heartbeat = Dispatcher(coordinator), resources, heartbeat
        cluster = resources.cluster
        # The task goes as bytes, since Ray unpickles each job's config, which would open the graph again.
        task = cluster.shipment if cluster else pickle.dumps(coordinator.task)
        self.setting = _Parcel((task, resources.trial_device))
        self.sent: dict[str, tuple[Assignment, _Parcel]] = {}
        self.last_words: dict[str, Outcome] = {}
        self.clock = coordinator.recorder.budget.clock
        self.failure: Exception | None = None
        self.idle_until = 0.0

    def suggest(self, trial_id: str) -> Any:
        if self.failure:
            raise self.failure
        self.heartbeat()
        for note in self.resources.cluster.refresh() if self.resources.cluster else ():
            self.dispatcher.coordinator.say(note)
        if self.sent and time.monotonic() < self.idle_until:
            return None
        if (assignment := self.dispatcher.next()) is None:
            self.idle_until = time.monotonic() + IDLE_SECONDS
            return None if self.sent else Searcher.FINISHED
        self.sent[trial_id] = assignment, (parcel := _Parcel(assignment.job))
        return {"setting": self.setting, "group": _Parcel(assignment.group), "job": parcel}

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        """Only a worker that is about to fail sends a result that is not its last."""
        self.last_words[trial_id] = result["outcome"].take()

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        if trial_id not in self.sent:
            return
        assignment, parcel = self.sent.pop(trial_id)
        timeout, self.idle_until = parcel.take().timeout, 0.0
        if not (result or error):
            self.dispatcher.withdraw(assignment)
            return
        if result and not error:
            outcome = result["outcome"].take()
        elif trial_id in self.last_words:
            outcome = self.last_words.pop(trial_id)
        elif self.clock() - assignment.dated > timeout:
            outcome = Outcome(error=f"It hung: there was no result after {timeout:.0f}s.")
        else:
            how_often = " twice" if assignment.failed_at else ""
            outcome = Outcome(error=f"Its worker died{how_often}, most likely for lack of memory.", is_worker_lost=True)
        try:
            self.dispatcher.end(assignment, outcome)
        except Exception as failure:  # raised from here, it would reach the user as the text of a TuneError
            self.failure = failure

    def is_stranded(self, trial_id: str) -> bool:
        """Whether a trial was meant for a group that is gone, or has been cut into other slots."""
        if trial_id not in self.sent:
            return False
        group = self.sent[trial_id][0].group
        return group is not None and _request(group) not in map(_request, self.resources.slot_groups)

    def save(self, checkpoint_path: str) -> None:
        """Nothing: a search resumes from Optuna's file."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _Scheduler(FIFOScheduler):
    """Stops the trials that would wait for ever."""

    def __init__(self, searcher: _JobSearcher) -> None:
        super().__init__()
        self._searcher = searcher

    def choose_trial_to_run(self, tune_controller: Any) -> Any:
        for trial in list(tune_controller.get_live_trials()):
            if trial.status == trial.PENDING and self._searcher.is_stranded(trial.trial_id):
                tune_controller.stop_trial(trial)
        return super().choose_trial_to_run(tune_controller)


def run_jobs(coordinator: Coordinator, resources: Resources, scratch: Path, heartbeat: Callable[[], None]) -> None:
    """Run the coordinator's jobs until there are no more. `heartbeat` is called often meanwhile."""
    searcher = _JobSearcher(coordinator, resources, heartbeat)
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    with (
        # Tune stops calling us at this limit, and we must still notice time pass and nodes come and go.
        mock.patch.dict(os.environ, TUNE_MAX_PENDING_TRIALS_PG=str(sys.maxsize)),
        mock.patch.object(tune_controller, "_ObjectCache", lambda may_keep_one: _IdleWorkers(resources)),
        mock.patch.object(TrialProgressCallback, "_print"),  # it tells of a stopped trial even when told to be quiet
    ):
        tune.Tuner(
            _Worker,
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                scheduler=_Scheduler(searcher),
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
