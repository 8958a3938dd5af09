"""How this machine's cores and GPUs are shared among trials."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch

from autosub.config.settings import Limits
from autosub.errors import InputError
from autosub.models.backends import find_device
from autosub.tasks.threads import available_cores
from autosub.tuning.shares import Node, divide

if TYPE_CHECKING:
    from autosub.tuning.cluster import Cluster


@dataclass(frozen=True)
class Resources:
    device: torch.device
    cores: int
    gpus: int
    workers: int
    """Trials that run at once."""
    cluster: Cluster | None = None
    """Where trials run, if not on this machine. The device and the cores above are still this machine's."""

    @property
    def threads(self) -> int:
        """For each trial."""
        return max(1, self.cores // self.workers)

    @property
    def gpus_per_trial(self) -> float:
        """Ray shares a GPU only in parts that fit on one."""
        return 1 / -(-self.workers // self.gpus) if self.gpus else 0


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
