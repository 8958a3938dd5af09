"""How the cores, GPUs and memory of some machines are cut into slots."""

import math
from collections import Counter
from typing import NamedTuple

from autosub.errors import InputError

WORKER_BYTES = 600e6
"""The memory of a worker: 460 MB of Python and libraries, and a usual trial."""

type Address = tuple[str, str | None]
"""A node's id, and one of its GPUs or none."""


class Node(NamedTuple):
    """A machine."""

    cores: int
    gpus: tuple[str, ...] = ()
    """Each as `CUDA_VISIBLE_DEVICES` names it there."""
    memory: float = math.inf
    """The bytes that are free for workers."""
    id: str = ""
    """Ray's id; empty without a cluster."""
    name: str = "this machine"
    make: str = ""
    """The name of its devices."""


class SlotGroup(NamedTuple):
    """Slots that are alike, and that fail together: those of one GPU or, in a search on CPUs, those of one node."""

    node: Node
    gpu: str | None
    slots: int
    cores: int

    @property
    def address(self) -> Address:
        """What stays the same when its slots change."""
        return self.node.id, self.gpu

    @property
    def name(self) -> str:
        return self.node.name if self.gpu is None else f"GPU {self.gpu} of {self.node.name}"

    def threads_of(self, slots: int) -> int:
        """The threads of a job with so many slots. One that has them all also gets the cores that they leave over."""
        return self.cores if slots == self.slots else slots * (self.cores // self.slots)


def lay_out(nodes: list[Node], workers: int | None, gpus_per_trial: float | None) -> list[SlotGroup]:
    """Spread `workers` slots evenly over the GPUs, or else the nodes. The group where a job runs best comes first.

    By default there are as many slots as fit, in memory too. A `gpus_per_trial` of 0 keeps to the CPU. If it is None,
    GPUs are shared only as far as `workers` needs. Each node's cores go to its own slots.
    """
    most_on_gpu = _most_on_gpu(workers, gpus_per_trial)
    wanted = workers or sum(min(_capacity(node, most_on_gpu), _in_memory(node)) for node in nodes)
    places = [(number, gpu) for number, node in enumerate(nodes) for gpu in (node.gpus if most_on_gpu else [None])]
    on_place: Counter[tuple[int, str | None]] = Counter()
    on_node: Counter[int] = Counter()

    def has_room(place: tuple[int, str | None]) -> bool:
        return on_node[place[0]] < nodes[place[0]].cores and on_place[place] < (most_on_gpu or math.inf)

    def crowding(place: tuple[int, str | None]) -> tuple[bool, int, float]:
        node, taken = nodes[place[0]], on_node[place[0]]
        return taken >= _in_memory(node), on_place[place] if most_on_gpu else 0, (taken + 1) / node.cores

    while on_node.total() < wanted and (place := min(filter(has_room, places), key=crowding, default=None)):
        on_place[place] += 1
        on_node[place[0]] += 1
    slot_groups = []
    for (number, gpu), slots in on_place.items():
        node = nodes[number]
        cores = node.cores if gpu is None else slots * (node.cores // on_node[number])
        slot_groups.append(SlotGroup(node, gpu, slots, cores))
    return sorted(slot_groups, key=lambda group: (group.slots if most_on_gpu else 0, -group.cores))


def check_fit(nodes: list[Node], workers: int | None, gpus_per_trial: float | None, owner: str) -> None:
    """Refuse what `nodes` cannot hold. The arguments are those of `lay_out`, and messages name the nodes' `owner`."""
    if gpus_per_trial and not 0.01 <= gpus_per_trial <= 1:
        raise InputError(f"--gpus-per-trial is {gpus_per_trial:g}: give 0, or from 0.01 to 1. A trial uses one GPU.")
    has = f"{owner} has {sum(node.cores for node in nodes)} cores and {sum(len(node.gpus) for node in nodes)} GPUs"
    part = f"{gpus_per_trial:g} of a GPU" if gpus_per_trial else "a GPU"
    needs = "a core" if gpus_per_trial == 0 else f"a core and {part} on one machine"
    most = sum(_capacity(node, _most_on_gpu(workers, gpus_per_trial)) for node in nodes)
    if not most:
        raise InputError(f"No trial can run: it needs {needs}, and {has}.")
    if workers is not None and not 1 <= workers <= most:
        raise InputError(f"--workers is {workers}: give from 1 to {most}. A trial needs {needs}, and {has}.")


def _most_on_gpu(workers: int | None, gpus_per_trial: float | None) -> int:
    """The most slots of one GPU; 0 in a search on CPUs."""
    if gpus_per_trial is None:
        return 1 if workers is None else 100
    return int(1 / gpus_per_trial + 1e-9) if gpus_per_trial else 0


def _capacity(node: Node, most_on_gpu: int) -> int:
    return min(node.cores, len(node.gpus) * most_on_gpu) if most_on_gpu else node.cores


def _in_memory(node: Node) -> int:
    """The workers that its memory holds. One is always tried."""
    return max(int(min(node.memory / WORKER_BYTES, node.cores)), 1)
