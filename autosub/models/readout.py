"""Turns each node's state, its features and its query into a score."""

import numpy as np
import torch
from torch import Tensor, nn

from autosub.config.link import LinkPredictor
from autosub.models.evidence import Evidence
from autosub.models.operands import Bags, Mlp
from autosub.models.plain import PlainBackend, grown
from autosub.models.weights import linear_weight
from autosub.sampling.subgraph.batch import Batch
from autosub.sampling.subgraph.features import SCALARS, Features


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

    def forward(self, state: Tensor, query: Tensor, batch: Batch, backend: PlainBackend) -> Tensor:
        """`[nodes]` scores. `state` may lack the rows of unreached nodes; `query` is `[queries, dim]`."""
        owner = backend.indices(batch.query)
        if self.kind == "mlp":
            return self._mlp(state, query, owner, batch, backend)
        state = grown(state, len(owner))
        if self.kind == "linear":
            scores = state @ self.linear
        else:
            heads = state.index_select(0, backend.indices(batch.head))
            scores = torch.linalg.vecdot(state, heads.index_select(0, owner))
        return scores + self._mlp(state.new_zeros(0, 0), query, owner, batch, backend) if self.has_mlp else scores

    def _mlp(self, state: Tensor, query: Tensor, owner: Tensor, batch: Batch, backend: PlainBackend) -> Tensor:
        ptr, column, value = batch.features or Features(
            np.zeros(len(owner) + 1, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32)
        )
        by_query = torch.addmm(self.bias, query, self.from_query)
        evidence = self.evidence(query, batch, backend) if self.evidence else ()
        mlp = Mlp(self.from_state, self.from_features, by_query, self.direction, *evidence)
        return backend.readout(
            state, owner, Bags(backend.indices(ptr), backend.indices(column), backend.tensor(value)), mlp
        )
