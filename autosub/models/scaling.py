"""Scales messages by degree, since a hub looks like any other entity in a subgraph that holds few of its edges."""

import torch
from torch import Tensor, nn

from autosub.models.plain import PlainBackend
from autosub.sampling.subgraph.batch import Batch
from autosub.sampling.subgraph.features import DEGREES

_OWN_RATE = 0.3
"""A relation's powers depart slowly from the shared ones."""


class DegreeScaling(nn.Module):
    def __init__(self, relations: int) -> None:
        super().__init__()
        self.shared = nn.Parameter(torch.tensor([-0.3, -0.3, 0, 0]))
        self.own = nn.Parameter(torch.zeros(DEGREES, relations))

    def forward(self, batch: Batch, backend: PlainBackend) -> Tensor:
        """`[edges]` factors: the product of an edge's degrees, each to a power that its relation learns."""
        assert batch.degrees is not None
        powers = torch.add(self.shared[:, None], self.own, alpha=_OWN_RATE)
        relation = backend.tensor(batch.edges.relation, torch.int64).expand(DEGREES, -1)
        return (powers.gather(1, relation) * backend.tensor(batch.degrees)).sum(0).exp()
