"""Initial weights."""

import torch
from torch import nn


def linear_weight(inputs: int, *shape: int) -> nn.Parameter:
    """A weight or bias of `shape`, drawn as torch's linear layer draws it for that many `inputs`."""
    return nn.Parameter((2 * torch.rand(shape) - 1) / inputs**0.5)


def embedding(*shape: int) -> nn.Parameter:
    """Standard normal vectors."""
    return nn.Parameter(torch.randn(shape))
