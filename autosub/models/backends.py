"""Chooses a device, and the fastest back end for it. A GPU and Triton are trusted only once they have computed."""

from functools import cache

import torch

from autosub.errors import InputError
from autosub.models.cpu.backend import NumbaBackend
from autosub.models.operands import Wiring
from autosub.models.plain import PlainBackend


def find_device(name: str | None) -> torch.device:
    """The device called `name`; by default the first GPU that works, or else the CPU.

    Raises:
        InputError: The named device cannot be used.
    """
    if name is None or name == "auto":
        gpus = (f"cuda:{index}" if index else "cuda" for index in range(torch.cuda.device_count()))
        return torch.device(next((gpu for gpu in gpus if not fault_of(gpu)), "cpu"))
    if name != "cpu" and (fault := fault_of(name)):
        raise InputError(f"The device {name!r} cannot be used here: {fault}")
    return torch.device(name)


def fault_of(device: str | torch.device) -> str | None:
    """Why this process cannot compute on `device` now; None if it can.

    Torch counts a GPU for which it has no kernels, one whose driver is too old, and one that a fault has made useless.
    """
    try:
        with torch.enable_grad():
            weight = torch.ones(8, 8, device=device, requires_grad=True)
            torch.autograd.grad((weight @ weight).relu().sum(), weight)[0].sum().item()
    except (RuntimeError, AssertionError, ImportError) as error:
        return _first_line(error)
    return None


@cache
def triton_fault(device: torch.device) -> str | None:
    """Why Triton cannot run our kernels on `device`; None if it can. It imports even where it has no C compiler."""
    try:
        from autosub.models.gpu.backend import TritonBackend

        fused = TritonBackend(device)
        fused.dropout_mask((8, 8), 0.5, 0).sum().item()
        if _pass_messages(fused) != _pass_messages(PlainBackend(device, scatter=False)):
            return "Its results differ from torch's."
    except Exception as error:  # its compilers fail in many ways
        return _first_line(error)
    return None


def backend_for(device: torch.device) -> PlainBackend:
    """Numba on the CPU, Triton on CUDA where it works, and the plain definition elsewhere."""
    if device.type == "cpu":
        return NumbaBackend(device)
    if device.type == "cuda" and not triton_fault(device):
        from autosub.models.gpu.backend import TritonBackend

        return TritonBackend(device)
    return PlainBackend(device)


def _pass_messages(backend: PlainBackend) -> list[list[list[float]]]:
    """The sums of a few messages, and their gradients. All are small whole numbers, so no back end rounds them."""
    rows, dim = 4, 16
    with torch.inference_mode(False), torch.enable_grad():
        edge = torch.arange(2 * rows, dtype=backend.index_type, device=backend.device)
        wiring = Wiring(edge % rows, edge // 2, edge % 3, rows)
        values = torch.arange(rows * dim, dtype=torch.float32, device=backend.device).reshape(rows, dim)
        state, scale, shift = operands = [values.clone().requires_grad_() for _ in range(3)]
        sums = backend.aggregate(state, scale, shift, edge.float(), wiring, False)
        return [each.tolist() for each in (sums, *torch.autograd.grad(sums.sum(), operands))]


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]
