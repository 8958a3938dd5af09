"""A Ray cluster that we have joined: its nodes, which may come and go, and what each trial gets of them."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ray
import torch
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from autosub.data.cache import digest
from autosub.errors import AutosubError, InputError
from autosub.tasks.task import Task
from autosub.tuning.execution.shipment import Shipment
from autosub.tuning.slots import Node, divide

CENSUS_SECONDS = 1
Rehearsal = Callable[[Task, torch.device], None]


class Cluster:
    """`device`, `threads` and `gpus_per_trial` are each trial's."""

    def __init__(self, workers: int | None, gpus_per_trial: float | None, needs_cuda: bool) -> None:
        nodes = list(_nodes().values())
        if needs_cuda and not any(node.gpus for node in nodes):
            raise InputError("This search needs cuda, but no node of the cluster declares a GPU.")
        self.workers, self._share = divide(nodes, workers, gpus_per_trial, "the cluster")
        self.threads, self.gpus_per_trial = self._share
        self.device = torch.device("cuda" if self.gpus_per_trial else "cpu")
        self.slots_a_node = min(filter(None, map(self._share.slots, nodes)))
        self.shipment: Shipment | None = None
        self._asked, self._needs_cuda = workers, needs_cuda
        self._slots, self._counted = self._share.slots(*nodes), time.monotonic()

    def prepare(self, task: Task, rehearse: Rehearsal) -> list[str]:
        """Send each node the data and have it `rehearse`, once. Returns what the user should know.

        A node that cannot run trials is refused now, and no trial's time goes on compiling the CPU's kernels.
        """
        if self.shipment:
            return []
        self.shipment, source = Shipment(task), _source()
        visits = {
            name: _on_node(_visit, key).remote(source, self.shipment, rehearse)
            for (key, name), node in _nodes().items()
            if self._share.slots(node)
        }
        has_cuda = {name: _answer(name, reply) for name, reply in visits.items()}
        notes = [f"Nodes: {len(visits)}. Trials at once: {self.workers}."]
        if self.gpus_per_trial and (lacking := [name for name, answer in has_cuda.items() if answer is False]):
            if self._needs_cuda or any(has_cuda.values()):
                raise InputError(f"Node {lacking[0]} declares a GPU, but torch finds none there.")
            self.device = torch.device("cpu")
            notes.append("The nodes declare GPUs, but torch finds none there: trials hold them and run on the CPU.")
        return notes

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for Tune, which only this machine uses."""
        with tempfile.TemporaryDirectory(prefix="autosub-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def slots(self) -> int:
        """How many jobs can run now: those that were asked for, or else all that the living nodes hold."""
        if time.monotonic() - self._counted > CENSUS_SECONDS:
            self._slots, self._counted = self._share.slots(*_nodes().values()), time.monotonic()
        if not self._slots:
            raise AutosubError("The cluster has lost every node that can run a trial. The same command carries on.")
        return min(self._asked or self._slots, self._slots)


def _on_node(function: Callable[..., Any], node: str) -> Any:
    """`function` as a Ray task. Its process then ends: one that has seen the GPUs ignores those it is given later."""
    place = NodeAffinitySchedulingStrategy(node, soft=False)
    options: dict[str, Any] = {"scheduling_strategy": place, "max_calls": 1, "max_retries": 0}
    return ray.remote(num_cpus=0, num_gpus=0, **options)(function)


def _nodes() -> dict[tuple[str, str], Node]:
    """The living nodes, by id and name."""
    return {
        (node["NodeID"], f"{node['NodeManagerHostname']} ({node['NodeID'][:8]})"): Node(
            int(node["Resources"].get("CPU", 0)), int(node["Resources"].get("GPU", 0))
        )
        for node in ray.nodes()
        if node["Alive"]
    }


def _source() -> str:
    return digest(*sorted(Path(__file__).parents[2].rglob("*.py")))


def _visit(source: str, shipment: Shipment, rehearse: Rehearsal) -> bool:
    """Runs on a node. Returns whether torch finds a GPU there."""
    if source != _source():
        raise InputError("Its autosub differs from this machine's. Install the same on every node.")
    rehearse(shipment.open(), torch.device("cpu"))
    return torch.cuda.is_available()


def _answer(name: str, reply: ray.ObjectRef) -> bool | None:
    """None if the node died meanwhile."""
    try:
        return ray.get(reply)
    except RayTaskError as error:
        raise InputError(f"Node {name} cannot run trials. {str(error.cause).strip().splitlines()[-1]}") from None
    except RayError:
        return None
