"""One run of the search command. If the study exists already, the run carries on where the last one stopped.

1. *Prepare* (`preparing.py`): load the data, fit the space to it, and create the study if it is new.
2. *Explore* (`strategies/`): train the first config, and try others against it.
3. *Finish* (`finishing.py`): end the best trial's training, add the scorers, validate, test and save.

In the last two, the `Coordinator` decides which job comes next, and Ray Tune runs the jobs on workers.
"""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch

from autosub.compiling.background import compiling
from autosub.config.space import Space
from autosub.errors import AutosubError
from autosub.tasks.saved import save_model
from autosub.tasks.task import Task
from autosub.tuning import preparing
from autosub.tuning.budget import Budget
from autosub.tuning.coordinator import Coordinator
from autosub.tuning.execution.local_ray import local_ray, wait_for_workers
from autosub.tuning.jobs import Model, Worker
from autosub.tuning.progress import Progress, Watcher
from autosub.tuning.recorder import Recorder
from autosub.tuning.resources import Resources
from autosub.tuning.study import resume
from autosub.tuning.study.folder import StudyFolder
from autosub.tuning.study.store import Store
from autosub.tuning.study.study import Study
from autosub.tuning.study.weights import restore_incumbent

HEARTBEAT_SECONDS = 2
"""How often the time used is saved, so that a search that is killed and resumed knows how much budget is left."""

type Mirror = Callable[[StudyFolder, Study, Callable[[str], object]], AbstractContextManager[Any]]
"""Copies a study to MLflow while its context is open. It takes the folder, the study and a function for warnings."""


@dataclass
class Search:
    """A search of `space` on `resources`, which keeps its study in `folder` and reports its progress to `watch`."""

    space: Space
    folder: StudyFolder
    resources: Resources
    watch: Watcher
    mirror: Mirror
    started: float
    """When the command began, on `time.monotonic`."""
    _store: Store | None = field(default=None, init=False)
    _stage: str = field(default="preparing", init=False)
    _ray: ExitStack = field(default_factory=ExitStack, init=False)
    """Closing it stops Ray, if that has started."""

    def run(self) -> None:
        """Search until the study has a model.

        Raises:
            InputError: The data, the space or the budget is refused, or does not match the existing study.
            AutosubError: The study ends with no model, because every trial failed or none met the limits.
        """
        self._report("preparing")
        with self._ray:
            task, fitted = self._prepare()
            self._carry_on(task, fitted)

    def _prepare(self) -> tuple[Task, Space]:
        """Load the data, and create the study if it is new. Gives the task, and the space with ranges fitted to it."""
        if self.folder.exists():
            return preparing.load_data(self.space, self.folder, self._say)
        self.folder.check_vacant()
        with compiling(preparing.kernel_groups(self.space), self._say) as wait_for_kernels:
            task, fitted = preparing.load_data(self.space, self.folder, self._say)
            _ = self._scratch  # Ray's workers start now, while this process does the rest
            wait_for_kernels()
        record = preparing.new_record(self.space, fitted, task, self.resources, self._say)
        self.folder.create(record.changed(explore_from=self.clock()), task.write_splits)
        return task, fitted

    @cached_property
    def _scratch(self) -> Path:
        """The folder for Ray Tune. Asking for it starts this machine's Ray, unless the search has a cluster."""
        resources = self.resources
        if resources.cluster:
            return self._ray.enter_context(resources.cluster.scratch())
        return self._ray.enter_context(local_ray(resources.cores, resources.gpus, resources.workers))

    def _carry_on(self, task: Task, fitted: Space) -> None:
        """Do whatever the study still needs. The lock keeps a second search out of its folder meanwhile."""
        with self.folder.lock():
            store = self._resume(task, fitted)
            with self.mirror(self.folder, store.study, self._say):
                try:
                    if store.study.record.status in ("exploring", "finishing"):
                        self._explore_and_finish(store, task)
                finally:
                    self.folder.install(store.study)
            if store.study.record.status == "failed":
                raise AutosubError(store.study.record.message)

    def clock(self) -> float:
        """The seconds of the budget that are used."""
        return time.monotonic() - self.started

    def _resume(self, task: Task, fitted: Space) -> Store:
        """Open the study, and check that it is of this space and data. A larger budget extends it."""
        resume.check_same(
            self.folder.read(), self.space, task.fingerprint, preparing.table_fingerprint(task), self.folder.path
        )
        store = self.folder.open()
        self.started -= store.study.record.used
        self.folder.install(store.study)
        changes, note = resume.carry_on(store.study, self.space, fitted, self.clock(), self.folder.path)
        if changes.get("status", store.study.record.status) == "exploring":
            restore_incumbent(store, self.folder, task)
        if store.study.record.used and changes.get("status", store.study.record.status) in ("exploring", "finishing"):
            if store.study.record.auditions is None:
                preparing.prepare_scorers(fitted, task, self.resources, self.clock())
            changes["table_fingerprint"] = preparing.table_fingerprint(task)
        store.update(**changes)
        self.space = self.space.with_base(budget=store.study.space.base.budget)
        if note:
            self._say(note)
        self._store = store
        return store

    def _explore_and_finish(self, store: Store, task: Task) -> None:
        """The coordinator decides on the jobs, and Ray Tune runs them."""
        resources = self.resources
        recorder = Recorder(store, self.folder.checkpoints, Budget(store.study, task, resources, self.clock))
        recorder.catch_up()
        preparing.prepare_cluster(store.study.space, task, resources, self._say)
        coordinator = Coordinator(recorder, partial(self._save, task), self._report)
        self._report("exploring" if store.study.record.status == "exploring" else "training")
        with self._ray:
            scratch = self._scratch
            from autosub.tuning.execution.tune import run_jobs  # Ray is imported only under our settings

            wait_for_workers(scratch, resources.workers)
            run_jobs(coordinator, resources, scratch, self._heartbeat)

    def _save(self, task: Task, model: Model) -> None:
        """Save the winner in a staging folder. `StudyFolder.install` moves it into place once the record names it."""
        self.folder.discard_staged()
        save_model(Worker(task, torch.device("cpu"), 1).fit(model).learner, self.folder.staged)

    def _say(self, note: str) -> None:
        self.watch(Progress(self._stage, self.clock(), self.space.base.budget, note=note))

    def _heartbeat(self) -> None:
        if self._store and self.clock() > self._store.study.record.used + HEARTBEAT_SECONDS:
            self._store.update(used=self.clock())
            if self._stage == "exploring":
                self._report("exploring")

    def _report(self, stage: str, **news: Any) -> None:
        self._stage = stage
        study = self._store.study if self._store else None
        self.watch(Progress(stage, self.clock(), self.space.base.budget, study, **news))
