"""How this machine's cores and GPUs are shared among trials."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch

from autosub.config.settings import Limits
from autosub.errors import InputError
from autosub.models.backends import find_device
from autosub.tasks.threads import available_cores
from autosub.tuning.slots import Node, divide

if TYPE_CHECKING:
    from autosub.tuning.execution.cluster import Cluster


@dataclass(frozen=True)
class Resources:
    device: torch.device
    cores: int
    gpus: int
    workers: int
    """The slots: how many jobs can run at once."""
    cluster: Cluster | None = None
    """Where trials run, if not on this machine. The device and the cores above are still this machine's."""

    @property
    def threads(self) -> int:
        """Of one slot."""
        return self.cluster.threads if self.cluster else max(1, self.cores // self.workers)

    @property
    def gpus_per_trial(self) -> float:
        """Ray shares a GPU only in parts that fit on one."""
        if self.cluster:
            return self.cluster.gpus_per_trial
        return 1 / -(-self.workers // self.gpus) if self.gpus else 0

    @property
    def widest(self) -> int:
        """The most slots that one job can use: those of one machine, unless it has a GPU to do its work."""
        if self.gpus_per_trial:
            return 1
        return min(self.workers, self.cluster.slots_a_node) if self.cluster else self.workers

    def threads_of(self, slots: int) -> int:
        """The threads of a job with so many slots. One that has them all also gets the cores that they leave over."""
        return self.cores if slots == self.workers and not self.cluster else slots * self.threads


def find_resources(
    device: str | None, workers: int | None, limits: Limits, gpus_per_trial: float | None = None
) -> Resources:
    """By default a trial on each GPU, or else on each core."""
    found, cores = find_device(device), available_cores()
    if found.type not in ("cpu", "cuda") or found.index:
        raise InputError("A search runs on --device cpu or cuda. Choose among GPUs with CUDA_VISIBLE_DEVICES.")
    if limits.device == "cuda" and found.type != "cuda":
        raise InputError("limits.device is cuda, but this search has no GPU to measure latency on.")
    gpus = 0 if found.type != "cuda" else torch.cuda.device_count() if found.index is None else 1
    return Resources(found, cores, gpus, divide([Node(cores, gpus)], workers, gpus_per_trial, "this machine")[0])
