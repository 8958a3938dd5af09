"""One run of the search command on a study: prepare, explore, finish. Each part carries on after a crash."""

import contextlib
import itertools
import shutil
import time
import uuid
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch

from autosub.config.space import Choice, Params, Range, Space
from autosub.errors import AutosubError, InputError
from autosub.paths import as_path
from autosub.tasks.registry import load_task
from autosub.tasks.saved import save_model
from autosub.tasks.task import Task
from autosub.tuning import plan, resuming
from autosub.tuning.best_file import best_yaml
from autosub.tuning.coordinator import Coordinator
from autosub.tuning.finishing import Finisher, finishing_checkpoint
from autosub.tuning.folder import StudyFolder, write_whole
from autosub.tuning.jobs import rehearse
from autosub.tuning.local_ray import local_ray
from autosub.tuning.mirror import mirrored
from autosub.tuning.progress import Progress, Watcher
from autosub.tuning.records import StudyRecord
from autosub.tuning.resources import Resources
from autosub.tuning.store import Store

HEARTBEAT_SECONDS = 2
"""How often the time used is written down."""


@dataclass
class Search:
    space: Space
    folder: StudyFolder
    resources: Resources
    watch: Watcher
    started: float
    """When the command began, on `time.monotonic`."""
    _store: Store | None = field(default=None, init=False)
    _stage: str = field(default="preparing", init=False)

    def run(self) -> None:
        """Bring the study to its end."""
        self._tell("preparing")
        task = load_task(self.space.base)
        for note in task.notes():
            self._tell("preparing", note=note)
        fitted = task.fit(self.space)
        for key, dimension in fitted.dimensions.items():
            if isinstance(dimension, Range) and dimension != self.space.dimensions[key]:
                self._tell(
                    "preparing", note=f"On this graph {key} runs from {dimension.low:.3g} to {dimension.high:.3g}."
                )
        seeds = self._warm_start(fitted)
        if not self.folder.exists():
            self._create(task, fitted)
        with self.folder.lock():
            store = self.folder.open()
            resuming.check_same(store.study, self.space, task.fingerprint, self.folder.path)
            self._resume(store, fitted)
            with mirrored(
                self.folder,
                store.study,
                lambda note: self.watch(Progress(self._stage, self.clock(), self.space.base.budget, note=note)),
            ):
                try:
                    if store.study.record.status == "exploring":
                        self._explore(store, task, seeds)
                    if store.study.record.status == "finishing":
                        self._finish(store, task)
                finally:
                    self._install(store)
            if store.study.record.status == "failed":
                raise AutosubError(store.study.record.message)

    def clock(self) -> float:
        """The seconds of the budget that are used."""
        return time.monotonic() - self.started

    def _warm_start(self, fitted: Space) -> list[Params]:
        if not fitted.base.search.warm_start:
            return []
        earlier = StudyFolder(as_path(fitted.base.search.warm_start))
        if self.folder.exists() and not earlier.exists():
            self._tell("preparing", note=f"{earlier.path} holds no study, so this one goes on without its warm start.")
            return []
        return resuming.best_params(earlier.read(), fitted)

    def _create(self, task: Task, fitted: Space) -> None:
        """Everything that can refuse the search comes before the study exists."""
        self.folder.check_vacant()
        plan.check_budget(fitted, task, self.resources.cores, self.resources.workers)
        _rehearse_space(fitted, task, self.resources.device)
        self._prepare_cluster(task, fitted)
        record = StudyRecord(
            uid=uuid.uuid4().hex,
            space=self.space.document(),
            fitted=fitted.document(),
            fingerprint=task.fingerprint,
            objective=task.objective,
            rungs=plan.rungs(fitted, task, self.resources.workers),
            notes=task.notes(),
            explore_from=self.clock(),
        )
        self.folder.create(record)
        task.write_splits(self.folder.path / "splits")

    def _prepare_cluster(self, task: Task, fitted: Space) -> None:
        if cluster := self.resources.cluster:
            for note in cluster.prepare(task, partial(_rehearse_space, fitted)):
                self._tell("preparing", note=note)

    def _resume(self, store: Store, fitted: Space) -> None:
        self.started -= store.study.record.used
        store.catch_up()
        self._install(store)
        changes, note = resuming.carry_on(store.study, self.space, fitted, self.clock(), self.folder.path)
        store.update(**changes)
        self.space = self.space.with_base(budget=store.study.space.base.budget)
        if note:
            self._tell("preparing", note=note)
        self._store = store

    def _explore(self, store: Store, task: Task, seeds: list[Params]) -> None:
        shares = 1 if self.resources.gpus else self.resources.cores // self.resources.threads
        space, deadline = store.study.space, partial(plan.deadline, store.study, task, shares)
        coordinator = Coordinator(store, task, self.folder.checkpoints, self.clock, deadline, seeds)
        if self.clock() < coordinator.deadline or not store.study.contenders():
            self._prepare_cluster(task, space)
            self._tell("exploring")
            cluster = self.resources.cluster
            with cluster.scratch() if cluster else local_ray(self.resources.cores, self.resources.gpus) as scratch:
                from autosub.tuning.executor import explore

                explore(coordinator, self.resources, scratch, lambda trial: self._tell("exploring", trial=trial))
        coordinator.close()
        tried = len(store.study.trials)
        if space.base.search.strategy == "grid" and tried < (whole := len(plan.grid_configs(space))):
            self._tell("exploring", note=f"The grid ran {tried} of {whole} configs.")
        store.update(status="finishing", used=self.clock())

    def _finish(self, store: Store, task: Task) -> None:
        folder, record = self.folder, store.study.record
        self._prepare_cluster(task, store.study.space)
        finisher = self._finisher_type()(store, task, folder.checkpoints, self.resources, self.clock, self._tell)
        ended: dict[str, Any] = {"status": "finished"}
        try:
            trial, learner, result, valid = finisher.train()
            if record.winner and result.metrics[record.objective] <= record.winner.result.metrics[record.objective]:
                self._tell("validating", note="The new winner is no better than the study's model, which stays.")
            else:
                ended["winner"] = finisher.test(trial, learner, result, valid)
                save_model(learner, folder.staged)
        except AutosubError as error:
            ended = ended if record.winner else {"status": "failed", "message": str(error)}
            if record.winner:
                self._tell("validating", note=f"{error} The study's model stays.")
        store.update(**ended, finishing=None, used=self.clock())

    def _finisher_type(self) -> type[Finisher]:
        if not self.resources.cluster:
            return Finisher
        from autosub.tuning.cluster_finishing import ClusterFinisher  # Ray is imported only under our settings

        return ClusterFinisher

    def _install(self, store: Store) -> None:
        """Make the folder agree with the record. A model that a better one replaces is kept beside it."""
        folder, record, staged = self.folder, store.study.record, self.folder.staged
        if record.status not in ("finished", "failed"):
            shutil.rmtree(staged, ignore_errors=True)
            return
        if staged.exists():
            if folder.model.exists():
                places = (folder.path / f"earlier-model-{number}" for number in itertools.count(1))
                folder.model.rename(next(place for place in places if not place.exists()))
            write_whole(folder.best, best_yaml(store.study).encode())
            staged.rename(folder.model)
        # A larger budget carries on from the winner's last weights, which become its trial's checkpoint.
        kept = {str(record.winner.trial)} if record.winner else set()
        if record.winner and (last := folder.checkpoints.get(finishing_checkpoint(record.winner.trial))):
            folder.checkpoints[str(record.winner.trial)] = last
        for name in set(folder.checkpoints) - kept:
            del folder.checkpoints[name]

    def _tell(self, stage: str, **news: Any) -> None:
        store, study, self._stage = self._store, None, stage
        if store:
            study = store.study
            if stage != "preparing" and self.clock() > study.record.used + HEARTBEAT_SECONDS:
                store.update(used=self.clock())
        self.watch(Progress(stage, self.clock(), self.space.base.budget, study, **news))


def _rehearse_space(space: Space, task: Task, device: torch.device) -> None:
    """Take a step with every named option: kernels compile once, not in each worker, and a bad plugin shows now."""
    typical = plan.reference(space)
    configs = [typical]
    for key, dimension in space.dimensions.items():
        section, name = key.split(".")
        if isinstance(dimension, Choice):
            named = [value for value in dimension.values if isinstance(value, str | bool) or section == "sampler"]
            configs += [typical.replace(section, **{name: value}) for value in named]
    for config in configs:
        try:
            rehearse(task, config, device)
        except InputError:
            raise
        except Exception:  # the trial that meets it records the cause
            continue
    with contextlib.suppress(Exception):
        task.learner(typical, device).evaluate("valid", 2)
