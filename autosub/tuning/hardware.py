"""This machine's devices, as a user is told of them."""

import os
import platform
from functools import cache
from pathlib import Path

import torch

from autosub.models.backends import fault_of, triton_fault


def device_name(device: torch.device) -> str:
    """The make of a GPU, or else of the CPU."""
    return torch.cuda.get_device_name(device) if device.type == "cuda" else _cpu_make()


def device_notes(device: torch.device, is_named: bool) -> list[str]:
    """Why work on `device` is slower than this machine allows, in sentences. `is_named`: the user chose it."""
    if device.type == "cuda":
        fault = triton_fault(device)
        return [f"Triton cannot run, so the GPU uses the slower plain back end: {fault}"] if fault else []
    if not is_named and torch.cuda.device_count() and (fault := fault_of("cuda")):
        return [f"This machine has a GPU, but torch cannot use it: {fault}"]
    return []


def gpu_ids() -> list[str]:
    """For each GPU that torch counts, the value of `CUDA_VISIBLE_DEVICES` under which a new process sees it alone."""
    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return [each.strip() for each in visible.split(",")][:count] if visible else list(map(str, range(count)))


@cache
def _cpu_make() -> str:
    """On Linux, Python itself knows only the architecture."""
    facts = Path("/proc/cpuinfo")
    lines = facts.read_text().splitlines() if facts.exists() else []
    makes = (" ".join(line.partition(":")[2].split()) for line in lines if line.startswith("model name"))
    return next(makes, platform.machine())
