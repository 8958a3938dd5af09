"""Finishing on a cluster: spare nodes train the runners-up, and the best model on validation wins."""

import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import ray
from optuna.storages import InMemoryStorage
from ray.exceptions import RayError, RayTaskError

from autosub.errors import DivergedError
from autosub.tasks.task import Evaluation, Learner
from autosub.tuning.cluster import Cluster, on_node
from autosub.tuning.finishing import MARGIN, MOST_CONTENDERS, Finisher, finishing_checkpoint
from autosub.tuning.folder import Checkpoints
from autosub.tuning.records import Finishing, Result, TrialRecord
from autosub.tuning.resources import Resources
from autosub.tuning.shipment import Shipment
from autosub.tuning.store import Store
from autosub.tuning.study import Study

PULSE_SECONDS = 2
SILENT_PULSES = 30
"""A training that sends nothing for this many pulses is lost, or waits for resources that others hold."""
_MOST_DELAY = 30
"""The longest start that we believe, since the clocks of two machines may disagree."""


class _Order(NamedTuple):
    study: Study
    trial: int
    checkpoints: dict[str, bytes]
    resources: Resources
    used: float
    sent_at: float
    """On `time.time`."""
    is_leader: bool
    """Only the leader's training is shown and saved as it goes."""


@dataclass
class ClusterFinisher(Finisher):
    """The leader trains here, unless only the cluster has GPUs. If its node is lost, it carries on here."""

    _away: dict[int, ray.ObjectRefGenerator] = field(default_factory=dict)

    def train(self) -> tuple[TrialRecord, Learner, Result, Evaluation]:
        cluster, study = self.resources.cluster, self.store.study
        assert cluster is not None
        contenders = self._contenders()[: min(MOST_CONTENDERS, cluster.workers) if self._left() > 0 else 0]
        leads_here = not cluster.gpus_per_trial or self.resources.device.type == "cuda"
        for trial, place in zip(contenders[leads_here:], cluster.places(with_ours=not leads_here), strict=False):
            self._away[trial.id] = self._send(cluster, trial, *place, is_leader=trial is contenders[0])
        finalists = [super().train()]
        testing = self._testing_seconds(finalists[0][0])
        for trial in (study.trials[number] for number in list(self._away)):
            with suppress(DivergedError):
                trained = self._receive(trial, testing)
                # It must be as safe a choice as the leader: well inside the limits, and with time for its test.
                is_in_time = self._testing_seconds(trial) <= max(self._left(), testing)
                if (
                    trained
                    and is_in_time
                    and all(over <= -MARGIN for over in study.excess(trained[1].metrics).values())
                ):
                    finalists.append((trial, *trained))
        return max(finalists, key=lambda finalist: finalist[2].metrics[study.record.objective])

    def _train(self, trial: TrialRecord) -> tuple[Learner, Result, Evaluation]:
        return (self._receive(trial) if trial.id in self._away else None) or super()._train(trial)

    def _send(
        self, cluster: Cluster, trial: TrialRecord, node: str, cores: int, is_leader: bool
    ) -> ray.ObjectRefGenerator:
        there = Resources(cluster.device, cores, int(bool(cluster.gpus_per_trial)), 1)
        # It keeps back time for a test on its own cores, but the test will run on ours.
        slower = max(0, self._testing_seconds(trial) - replace(self, resources=there)._testing_seconds(trial))
        names = str(trial.id), finishing_checkpoint(trial.id)
        saved = {name: self.checkpoints[name] for name in names if name in self.checkpoints}
        order = _Order(self.store.study, trial.id, saved, there, self.clock() + slower, time.time(), is_leader)
        return on_node(_train_away, node, cores, there.gpus).remote(cluster.shipment, order)

    def _receive(self, trial: TrialRecord, reserve: float | None = None) -> tuple[Learner, Result, Evaluation] | None:
        """Follow a training to its end. None if it is lost, or if only the `reserve` of the budget is left."""
        messages, silent, cause = self._away.pop(trial.id), 0, "it did not answer in time"
        try:
            while silent < SILENT_PULSES:
                is_late = reserve is not None and self._left() < reserve
                if not ray.wait([messages], timeout=0 if is_late else PULSE_SECONDS)[0]:
                    silent = SILENT_PULSES if is_late else silent + 1
                    continue
                match ray.get(next(messages)):
                    case "progress", stage, news:
                        self.report(stage, **news)
                    case "saved", finishing, checkpoint:
                        self._save(finishing, checkpoint)
                    case "diverged", why:
                        raise DivergedError(why)
                    case "trained", config, weights, result, valid, checkpoint:
                        self.checkpoints[finishing_checkpoint(trial.id)] = checkpoint
                        learner = self.task.learner(config, self.resources.device)
                        learner.model.load_state_dict(weights)
                        return learner, result.model_copy(update={"at": self.clock()}), valid
                silent = 0
        except RayError as error:
            cause = repr(error.cause)[:300] if isinstance(error, RayTaskError) else "its worker or node died"
        ray.cancel(messages, force=True)
        fate = "It continues on this machine." if reserve is None else "This runner-up is dropped."
        self.report("training", note=f"The cluster did not finish training trial {trial.id}: {cause}. {fate}")
        return None

    def _save(self, finishing: Finishing, checkpoint: bytes | None) -> None:
        name = finishing_checkpoint(finishing.trial)
        if checkpoint:
            self.checkpoints[name] = checkpoint
        else:
            del self.checkpoints[name]
        self.store.update(finishing=finishing, used=self.clock())


def _train_away(shipment: Shipment, order: _Order) -> Iterator[tuple[Any, ...]]:
    """Runs on a node: a `Finisher` on a copy of the study, whose news goes home as messages."""
    started = time.monotonic() - order.used - min(max(time.time() - order.sent_at, 0), _MOST_DELAY)
    store, told = Store(InMemoryStorage(), order.study.record), order.study.record.finishing
    store.study, outbox = order.study, SimpleQueue[tuple[Any, ...]]()
    name = finishing_checkpoint(order.trial)

    def report(stage: str, **news: Any) -> None:
        nonlocal told
        if order.is_leader:
            if store.study.record.finishing is not told:
                told = store.study.record.finishing
                outbox.put(("saved", told, checkpoints.get(name)))
            outbox.put(("progress", stage, news))

    def train() -> None:
        task, trial = shipment.open(), store.study.trials[order.trial]
        finisher = Finisher(store, task, checkpoints, order.resources, lambda: time.monotonic() - started, report)
        try:
            learner, result, valid = finisher._train(trial)
            outbox.put(("trained", learner.config, learner.model.cpu().state_dict(), result, valid, checkpoints[name]))
        except DivergedError as error:
            outbox.put(("diverged", str(error)))

    with tempfile.TemporaryDirectory(prefix="autosub-") as scratch, ThreadPoolExecutor(1) as pool:
        checkpoints = Checkpoints(Path(scratch))
        checkpoints.update(order.checkpoints)
        training = pool.submit(train)
        while not (training.done() and outbox.empty()):
            try:
                yield outbox.get(timeout=PULSE_SECONDS)
            except Empty:
                yield ("pulse",)
        training.result()
