"""Scales messages by degree, since a hub looks like any other entity in a subgraph that holds few of its edges."""

import torch
from torch import Tensor, nn

from autosub.models.inputs import Inputs
from autosub.sampling.subgraph.features import DEGREES

OWN_RATE = 0.3
"""A relation's powers depart slowly from the shared ones."""


class DegreeScaling(nn.Module):
    def __init__(self, relations: int) -> None:
        super().__init__()
        self.shared = nn.Parameter(torch.tensor([-0.3, -0.3, 0, 0]))
        self.own = nn.Parameter(torch.zeros(DEGREES, relations))

    def forward(self, inputs: Inputs) -> Tensor:
        """`[edges]` factors: the product of an edge's degrees, each to a power that its relation learns."""
        powers = torch.add(self.shared[:, None], self.own, alpha=OWN_RATE)
        relation = inputs.edge_relation.long().expand(DEGREES, -1)
        return (powers.gather(1, relation) * inputs.degrees).sum(0).exp()
