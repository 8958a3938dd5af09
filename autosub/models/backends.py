"""Chooses a device, and the fastest back end for it."""

from contextlib import suppress

import torch

from autosub.errors import InputError
from autosub.models.cpu.backend import NumbaBackend
from autosub.models.plain import PlainBackend


def find_device(name: str | None) -> torch.device:
    """The device called `name`; by default a GPU, if there is one."""
    if name in (None, "auto"):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"The device {name!r} cannot be used here: {str(error).splitlines()[0]:.200}") from None
    return device


def backend_for(device: torch.device) -> PlainBackend:
    """Numba on the CPU, Triton on CUDA where it can be imported, and the plain definition elsewhere."""
    if device.type == "cpu":
        return NumbaBackend(device)
    if device.type == "cuda":
        with suppress(ImportError):
            from autosub.models.gpu.backend import TritonBackend

            return TritonBackend(device)
    return PlainBackend(device)
