"""PyTorch Geometric, whose `get_ppr` is the peer of our push in `speed.py`."""

from importlib import import_module
from types import ModuleType
from unittest.mock import patch

import torch


def import_geometric() -> ModuleType:
    """The installed package, unchanged.

    Release 2.8.1 passes two classes of its pooling layers to `torch.jit.script` as it is imported, and torch 2.16 has
    no such function. Here those classes stay plain Python. `get_ppr` uses neither: Numba compiles it.
    """
    with patch.object(torch.jit, "script", lambda definition: definition, create=True):
        return import_module("torch_geometric")
