"""A Ray cluster that we have joined. Its nodes may come and go, and each runs trials only once it has shown it can.

Ray would pack parts of GPUs onto as few as it can, and cannot be told to avoid one. So the search reserves each of its
GPUs whole, and puts workers on them itself.
"""

import math
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import ray
import torch
from ray.exceptions import RayError, RayTaskError
from ray.util.placement_group import PlacementGroup
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy, PlacementGroupSchedulingStrategy

from autosub.data.cache import digest
from autosub.errors import InputError
from autosub.models.backends import fault_of
from autosub.tasks.task import Task
from autosub.tuning.execution.shipment import Shipment
from autosub.tuning.hardware import device_name, device_notes
from autosub.tuning.slots import Node, check_fit

CENSUS_SECONDS = 1
RESERVING_SECONDS = 3
"""A GPU that is not ours after this long is held by another job. Others are tried meanwhile."""
NODE_LABEL = "ray.io/node-id"
Rehearsal = Callable[[Task, torch.device], str | None]
"""Trains a little on a device, and gives that device's fault if it has one."""
_CPU, _GPU = torch.device("cpu"), torch.device("cuda")


class _Report(NamedTuple):
    """What a visit found."""

    gpu: str | None
    gpu_fault: str | None
    make: str
    notes: list[str]


@dataclass
class _Visit:
    """The trying out of one GPU of a node or, in a search on CPUs, of the node."""

    node: Node
    reply: ray.ObjectRef
    reservation: PlacementGroup | None
    granted: ray.ObjectRef | None
    """It is ready once the GPU is ours."""
    sent: float = field(default_factory=time.monotonic)
    is_over: bool = False
    report: _Report | None = None
    refusal: str | None = None
    """Why the node can run no trial. A visit that is over has neither this nor a report if the node died."""

    @property
    def is_held_up(self) -> bool:
        is_late = self.reservation is not None and time.monotonic() > self.sent + RESERVING_SECONDS
        return is_late and not self.is_over and not _is_ready(self.granted)

    def collect(self) -> bool:
        """Take the reply if it has just come, and give whether it has."""
        if self.is_over or not _is_ready(self.reply):
            return False
        self.is_over = True
        try:
            self.report = ray.get(self.reply)
        except RayTaskError as error:
            self.refusal = f"{self.node.name} cannot run trials. {str(error.cause).strip().splitlines()[-1]}"
        except RayError:
            pass
        return True


class Cluster:
    """`device` is each trial's. `nodes` are those that can run trials, with their GPUs that work.

    Until `prepare`, they are the nodes as declared.
    """

    def __init__(self, workers: int | None, gpus_per_trial: float | None, needs_cuda: bool) -> None:
        self.nodes = _declared_nodes()
        has_gpus = any(node.gpus for node in self.nodes)
        if needs_cuda and not has_gpus:
            raise InputError("This search needs cuda, but no node of the cluster declares a GPU.")
        self._lacks_gpus = gpus_per_trial is None and not has_gpus
        self.gpus_per_trial = 0 if self._lacks_gpus else gpus_per_trial
        check_fit(self.nodes, workers, self.gpus_per_trial, "the cluster")
        self.device = torch.device("cpu" if self.gpus_per_trial == 0 else "cuda")
        self.shipment: Shipment | None = None
        self._most_gpus, self._needs_cuda = workers or math.inf, needs_cuda
        self._visits: dict[tuple[str, str | None], _Visit] = {}
        self._errand: tuple[Any, ...] = ()
        self._counted = -math.inf

    def prepare(self, task: Task, rehearse: Rehearsal, say: Callable[[str], object]) -> None:
        """Send each node the data and have it `rehearse`, once. `say` takes what the user should know.

        No trial's time then goes on compiling the CPU's kernels.

        Raises:
            InputError: A node cannot run trials, or cuda is needed and no GPU works.
        """
        if self.shipment:
            return
        self.shipment = Shipment(task)
        self._errand = _source(), self.shipment, rehearse
        self._wait_for_visits(say)
        visits = list(self._visits.values())
        if refusal := next((visit.refusal for visit in visits if visit.refusal), None):
            raise InputError(f"The {refusal}")
        notes = [note for visit in visits for note in self._notes(visit)]
        if self.device.type == "cuda" and not any(map(self._is_usable, visits)):
            if self._needs_cuda:
                raise InputError(" ".join(["This search needs cuda, but no GPU of the cluster works.", *notes[:1]]))
            self.device = _CPU
            notes = [*notes[:1], "No GPU of the cluster works, so trials run on the CPU."]
        if self._lacks_gpus:
            notes.append("No node declares a GPU. If GPU nodes are still to join, stop and run the command again then.")
        self.nodes = self._usable_nodes(_declared_nodes())
        for note in notes:
            say(note)

    def refresh(self) -> list[str]:
        """Take in the nodes that have joined or died, and return what the user should know. Call it often."""
        if time.monotonic() < self._counted + CENSUS_SECONDS:
            return []
        self._counted, declared = time.monotonic(), _declared_nodes()
        self._send_visits(declared)
        notes = [note for visit in self._collect(declared) for note in self._notes(visit)]
        self.nodes = self._usable_nodes(declared)
        return notes

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for Tune, which only this machine uses."""
        with tempfile.TemporaryDirectory(prefix="autosub-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def _wait_for_visits(self, say: Callable[[str], object]) -> None:
        """Until all are over, but for those that another job holds up. If it holds up all, until the first is over."""
        has_said = False
        while True:
            declared = _declared_nodes()
            self._send_visits(declared)
            visits = self._visits_to(declared)
            awaited = [visit for visit in visits if not visit.is_over]
            is_held_up = all(visit.is_held_up for visit in awaited)
            if not awaited or (is_held_up and any(map(self._is_usable, visits))):
                return
            if is_held_up and not has_said:
                say("Other Ray jobs hold every GPU that might work. The search waits for one, on its budget's time.")
                has_said = True
            ray.wait([visit.reply for visit in awaited], timeout=CENSUS_SECONDS)
            self._collect(declared)

    def _visits_to(self, nodes: list[Node]) -> list[_Visit]:
        ids = {node.id for node in nodes}
        return [visit for visit in self._visits.values() if visit.node.id in ids]

    def _collect(self, declared: list[Node]) -> list[_Visit]:
        """The visits that have just ended. Once each worker has a GPU, the reservations of the rest are given up."""

        def has_enough_gpus() -> bool:
            usable = sum(map(self._is_usable, self._visits_to(declared)))
            return self.gpus_per_trial != 0 and usable >= self._most_gpus

        ended = [visit for visit in self._visits.values() if not has_enough_gpus() and visit.collect()]
        if has_enough_gpus():
            for key, visit in list(self._visits.items()):
                if visit.reservation and not visit.is_over:
                    ray.util.remove_placement_group(visit.reservation)
                    del self._visits[key]  # so that it is tried again if a node dies
        return ended

    def _send_visits(self, declared: list[Node]) -> None:
        """To each new node; or to new GPUs, one of each node in turn, until each worker can have its own."""
        if self.gpus_per_trial == 0:
            for node in declared:
                if node.cores and (node.id, None) not in self._visits:
                    self._visits[node.id, None] = self._send(node, reserves_gpu=False)
            return
        visits = self._visits_to(declared)
        held = sum(self._is_usable(visit) or not (visit.is_over or visit.is_held_up) for visit in visits)
        gpus = [(node, gpu) for node in declared for gpu in node.gpus[: node.cores]]
        for node, gpu in sorted(gpus, key=lambda pair: (int(pair[1]), -pair[0].cores)):
            if held < self._most_gpus and (node.id, gpu) not in self._visits:
                self._visits[node.id, gpu] = self._send(node, reserves_gpu=True)
                held += 1

    def _send(self, node: Node, reserves_gpu: bool) -> _Visit:
        """The visit's process then ends: one that has seen a GPU ignores those it is given later."""
        place: Any = NodeAffinitySchedulingStrategy(node.id, soft=False)
        group = granted = None
        if reserves_gpu:  # until we leave the cluster, even if it is faulty: Ray would only offer it again
            group = ray.util.placement_group([{"GPU": 1}], bundle_label_selector=[{NODE_LABEL: node.id}])
            place, granted = PlacementGroupSchedulingStrategy(group), group.ready()
        options: dict[str, Any] = {"scheduling_strategy": place, "max_calls": 1, "max_retries": 0}
        remote: Any = ray.remote(num_cpus=0, num_gpus=int(reserves_gpu), **options)(_visit)
        return _Visit(node, remote.remote(*self._errand, reserves_gpu), group, granted)

    def _is_usable(self, visit: _Visit) -> bool:
        return visit.report is not None and (visit.report.gpu_fault is None or self.device.type == "cpu")

    def _usable_nodes(self, declared: list[Node]) -> list[Node]:
        reports: dict[str, list[_Report]] = {}
        for visit in filter(self._is_usable, self._visits.values()):
            assert visit.report is not None
            reports.setdefault(visit.node.id, []).append(visit.report)
        return [
            node._replace(gpus=tuple(report.gpu for report in own if report.gpu), make=own[0].make)
            for node in declared
            if (own := reports.get(node.id))
        ]

    def _notes(self, visit: _Visit) -> list[str]:
        report, name = visit.report, visit.node.name
        if report is None:
            return [f"The {visit.refusal}"] if visit.refusal else []
        if not self._is_usable(visit):
            return [f"GPU {report.gpu} of {name} cannot be used: {report.gpu_fault}"]
        if self._lacks_gpus and visit.node.gpus:
            return [f"The {name} has joined with a GPU. To use it, stop and run the same command again."]
        return [f"On {name}: {note}" for note in report.notes]


def _is_ready(reference: Any) -> bool:
    return bool(ray.wait([reference], timeout=0)[0])


def _declared_nodes() -> list[Node]:
    """The living nodes. Their GPUs are only numbered, since Ray does not tell their names."""
    return [
        Node(
            cores=int(node["Resources"].get("CPU", 0)),
            gpus=tuple(map(str, range(int(node["Resources"].get("GPU", 0))))),
            memory=node["Resources"].get("memory", math.inf),
            id=node["NodeID"],
            name=f"node {node['NodeManagerHostname']} ({node['NodeID'][:8]})",
        )
        for node in sorted(ray.nodes(), key=lambda node: node["NodeID"])
        if node["Alive"]
    ]


def _source() -> str:
    return digest(*sorted(Path(__file__).parents[2].rglob("*.py")))


def _visit(source: str, shipment: Shipment, rehearse: Rehearsal, has_gpu: bool) -> _Report:
    """Runs on a node, where it sees only the GPU that was reserved for it."""
    if source != _source():
        raise InputError("Its autosub differs from this machine's. Install the same on every node.")
    task, gpu, fault = shipment.open(), None, None
    rehearse(task, _CPU)
    if has_gpu:
        gpu, fault = os.environ["CUDA_VISIBLE_DEVICES"], fault_of(_GPU) or rehearse(task, _GPU)
    device = _GPU if has_gpu and not fault else _CPU
    return _Report(gpu, fault, device_name(device), device_notes(device, is_named=True))
