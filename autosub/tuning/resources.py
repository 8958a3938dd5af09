"""What a search runs on: the slots of this machine or of a cluster, as they stand now."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import torch

from autosub.config.settings import Limits
from autosub.errors import AutosubError, InputError
from autosub.models.backends import find_device
from autosub.tasks.host_memory import available_bytes
from autosub.tasks.threads import available_cores
from autosub.tuning.hardware import device_name, device_notes, gpu_ids
from autosub.tuning.slots import WORKER_BYTES, Address, Node, SlotGroup, check_fit, lay_out

if TYPE_CHECKING:
    from autosub.tuning.execution.cluster import Cluster

RAY_BYTES = 400e6
"""The memory of Ray's own processes."""
_STORE_BYTES = 80 * 2**20, 2**30
"""The least that Ray allows its object store, and the most that jobs need."""


@dataclass
class Resources:
    device: torch.device
    machine: Node
    """This machine's, also where the trials run on a `cluster`."""
    wanted: int | None = None
    gpus_per_trial: float | None = 0
    """The user's wishes, as `lay_out` takes them."""
    cluster: Cluster | None = None
    notes: list[str] = field(default_factory=list)
    """What the user should know of this machine."""
    refusal: str | None = None
    """Why no worker may start on this machine. It stops only a search that needs one."""

    def __post_init__(self) -> None:
        self._retired: dict[Address, str] = {}
        self._nodes: list[Node] = []
        self._slot_groups: list[SlotGroup] = []

    @property
    def cores(self) -> int:
        """The number of this machine's cores."""
        return self.machine.cores

    @property
    def gpus(self) -> int:
        """The number of this machine's GPUs."""
        return len(self.machine.gpus)

    @property
    def trial_device(self) -> torch.device:
        """The device of a job, as its worker names it."""
        return torch.device((self.cluster or self).device.type)

    @property
    def slot_groups(self) -> list[SlotGroup]:
        """The best first. They change as nodes come and go, and as some are retired.

        Raises:
            InputError: There is a `refusal`.
            AutosubError: None is left.
        """
        if self.refusal:
            raise InputError(self.refusal)
        nodes = self.cluster.nodes if self.cluster else [self.machine]
        if nodes != self._nodes:
            sound = [self._without_retired(node) for node in nodes if (node.id, None) not in self._retired]
            self._nodes, self._slot_groups = nodes, lay_out(sound, self.wanted, self.gpus_per_trial)
        if not self._slot_groups:
            cause = "".join(f" {each}" for each in list(self._retired.values())[-1:])
            raise AutosubError(f"No worker is left that can run a trial.{cause} The same command carries on.")
        return self._slot_groups

    @property
    def workers(self) -> int:
        """The slots: how many jobs can run at once."""
        return sum(group.slots for group in self.slot_groups)

    @property
    def threads(self) -> int:
        """The number of threads of one slot."""
        return self.threads_of(1)

    @property
    def widest(self) -> int:
        """The most slots that one job can use: those of one machine, unless it has a GPU to do its work."""
        best = self.slot_groups[0]
        return best.slots if best.gpu is None else 1

    def threads_of(self, slots: int) -> int:
        """The threads of a job with so many slots of the best group, which is where the incumbent trains."""
        return self.slot_groups[0].threads_of(slots)

    def retire(self, group: SlotGroup, why: str) -> None:
        """Use `group` no more. Its node's other GPUs get its cores."""
        self._retired[group.address], self._nodes = why, []

    def describe(self) -> str:
        """Such as "4 workers on 4 GPUs (NVIDIA H100), 32 cores"."""
        slot_groups = self.slot_groups
        makes = ", ".join(sorted({group.node.make for group in slot_groups}))
        devices = _counted(len(slot_groups), "GPU") if self.trial_device.type == "cuda" else "the CPU"
        cores = _counted(sum(group.cores for group in slot_groups), "core")
        nodes = f" of {_counted(len({group.node.id for group in slot_groups}), 'node')}" if self.cluster else ""
        return f"{_counted(self.workers, 'worker')} on {devices} ({makes}), {cores}{nodes}"

    def _without_retired(self, node: Node) -> Node:
        return node._replace(gpus=tuple(gpu for gpu in node.gpus if (node.id, gpu) not in self._retired))


def find_resources(
    device: str | None, workers: int | None, limits: Limits, gpus_per_trial: float | None = None
) -> Resources:
    """This machine's: by default a trial on each GPU, or else on each core, as far as its memory allows.

    Raises:
        InputError: The machine does not have what is asked for.
    """
    found, is_named = find_device(device), device not in (None, "auto")
    if found.type not in ("cpu", "cuda") or (is_named and found.index):
        raise InputError("A search runs on --device cpu or cuda. Choose among GPUs with CUDA_VISIBLE_DEVICES.")
    if limits.device == "cuda" and found.type != "cuda":
        raise InputError("limits.device is cuda, but this search has no GPU to measure latency on.")
    gpus = () if found.type != "cuda" else tuple(gpu_ids()[: 1 if device == "cuda:0" else None])
    available = available_bytes()
    memory = available - RAY_BYTES - object_store_bytes()
    machine = Node(available_cores(), gpus, memory, make=device_name(found))
    gpus_per_trial = gpus_per_trial if gpus else gpus_per_trial or 0
    check_fit([machine], workers, gpus_per_trial, "this machine")
    resources = Resources(found, machine, workers, gpus_per_trial, notes=device_notes(found, is_named))
    unbounded = Resources(found, Node(machine.cores, gpus), workers, gpus_per_trial).workers
    if available < WORKER_BYTES and workers is None:
        resources.refusal = (
            f"Only {available / 1e6:.0f} MB of memory are free here, within any container's limit. "
            f"A search needs about {(RAY_BYTES + WORKER_BYTES) / 1e6:.0f} MB more than this command has taken. "
            "--workers 1 tries anyway."
        )
    elif resources.workers < unbounded:
        held = f"The {available / 1e9:.1f} GB of free memory hold {resources.workers} of {unbounded} workers."
        resources.notes.append(f"{held} --workers sets another number.")
    return resources


def object_store_bytes() -> int:
    """The size for the object store of a Ray on this machine, which carries checkpoints."""
    least, most = _STORE_BYTES
    return min(max(available_bytes() // 8, least), most)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
