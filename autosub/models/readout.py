"""Turns each node's state, its features and its query into a score."""

import torch
from torch import Tensor, nn

from autosub.config.link import LinkPredictor
from autosub.models.evidence import Evidence
from autosub.models.inputs import Inputs
from autosub.models.operands import Bags, Mlp
from autosub.models.plain import PlainBackend, grown
from autosub.models.weights import linear_weight
from autosub.sampling.subgraph.features import SCALARS


class Readout(nn.Module):
    """An MLP over everything; or the paper's linear or dot readout, to which an MLP adds the features."""

    def __init__(self, settings: LinkPredictor, relations: int) -> None:
        super().__init__()
        self.kind, self.has_mlp = settings.readout, settings.readout == "mlp" or settings.features
        dim, hidden = settings.dim, 2 * settings.dim
        width = dim * (settings.layers if settings.concatenate else 1)
        if self.kind == "linear":
            self.linear = linear_weight(width, width)
        if self.has_mlp:
            self.from_state = linear_weight(width + dim, width if self.kind == "mlp" else 0, hidden)
            self.from_features = linear_weight(hidden, SCALARS + relations if settings.features else 0, hidden)
            self.from_query = linear_weight(width + dim, dim, hidden)
            self.bias = linear_weight(width + dim, hidden)
            self.direction = linear_weight(hidden, hidden)
        self.evidence = Evidence(relations, dim, hidden) if settings.has_rules else None

    def forward(self, state: Tensor, query: Tensor, inputs: Inputs, backend: PlainBackend) -> Tensor:
        """`[nodes]` scores. `state` may lack the rows of unreached nodes; `query` is `[queries, dim]`."""
        if self.kind == "mlp":
            return self._mlp(state, query, inputs, backend)
        state = grown(state, len(inputs.query))
        if self.kind == "linear":
            scores = state @ self.linear
        else:
            heads = state.index_select(0, inputs.head)
            scores = torch.linalg.vecdot(state, heads.index_select(0, inputs.query))
        return scores + self._mlp(state.new_zeros(0, 0), query, inputs, backend) if self.has_mlp else scores

    def _mlp(self, state: Tensor, query: Tensor, inputs: Inputs, backend: PlainBackend) -> Tensor:
        by_query = torch.addmm(self.bias, query, self.from_query)
        evidence = self.evidence(query, inputs) if self.evidence else ()
        mlp = Mlp(self.from_state, self.from_features, by_query, self.direction, *evidence)
        features = Bags(inputs.feature_ptr, inputs.feature_column, inputs.feature_value)
        return backend.readout(state, inputs.query, features, mlp)
