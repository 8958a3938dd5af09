"""Weighs the rules about each node by what the query asks."""

import torch
from torch import Tensor, nn

from autosub.models.inputs import Inputs
from autosub.sampling.subgraph.features import SCALARS
from autosub.sampling.subgraph.rules import KINDS

PIECES = SCALARS + 2 * KINDS
"""A node's scalar features, and for each kind of rule the weighted sums of its confidences and of their squares."""
PLAIN_GAIN, SQUARED_GAIN = 10, 20
"""Those sums are mostly far below one, so they are magnified before their logarithms are taken."""


class Evidence(nn.Module):
    """A rule's weight follows from the query's vector, so nothing is dense in relations × relations."""

    def __init__(self, relations: int, dim: int, hidden: int) -> None:
        super().__init__()
        self.trust = nn.Parameter(torch.zeros(KINDS * relations))
        self.trust_by_query = nn.Parameter(torch.zeros(dim, KINDS * relations))
        self.weight = nn.Parameter(torch.randn(PIECES * hidden) / 8)
        self.weight_by_query = nn.Parameter(torch.zeros(dim, PIECES * hidden))

    def forward(self, query: Tensor, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """`[nodes, PIECES]` figures, and the `[queries, PIECES, hidden]` weights that take them into the readout."""
        target, slot, confidence = inputs.rule_target, inputs.rule_slot, inputs.rule_confidence
        query = query / query.shape[1] ** 0.5
        trust = torch.addmm(self.trust, query, self.trust_by_query).exp()
        weighed = trust.flatten().index_select(0, slot) * confidence
        nothing = query.new_zeros(KINDS * len(inputs.query))
        plain = nothing.index_add(0, target, weighed).view(-1, KINDS)
        squared = nothing.index_add(0, target, weighed * confidence).view(-1, KINDS)
        figures = [inputs.scalars, torch.log1p(PLAIN_GAIN * plain), torch.log1p(SQUARED_GAIN * squared)]
        return torch.cat(figures, 1), torch.addmm(self.weight, query, self.weight_by_query).unflatten(1, (PIECES, -1))
