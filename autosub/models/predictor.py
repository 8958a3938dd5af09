"""The GNN that scores a subgraph's entities. It has no parameter for any entity, so it runs on any graph."""

import numpy as np
import torch
from torch import Tensor, nn

from autosub.config.link import LinkPredictor
from autosub.models.messages import message_function
from autosub.models.operands import Flow, Gate, Stack, Transform
from autosub.models.plain import PlainBackend, grown
from autosub.models.readout import Readout
from autosub.models.scaling import DegreeScaling
from autosub.models.weights import embedding, linear_weight
from autosub.sampling.hashing import derive_key
from autosub.sampling.subgraph.batch import Batch


class Predictor(nn.Module):
    """Holds the weights. `PlainBackend.propagate` spells out the layers."""

    def __init__(self, settings: LinkPredictor, relations: int, backend: PlainBackend) -> None:
        super().__init__()
        self.settings, self.relations, self.backend = settings, relations, backend
        layers, dim, is_gru = settings.layers, settings.dim, settings.update == "gru"
        inputs = dim if is_gru else 2 * dim
        self.query = embedding(relations, dim)
        self.message = message_function(settings, relations)
        self.from_state = None if is_gru else linear_weight(inputs, layers, dim, dim)
        self.from_incoming = linear_weight(inputs, layers, dim, dim)
        self.bias = linear_weight(inputs, layers, dim)
        self.norm = nn.Parameter(torch.eye(2)[0, :, None].repeat(layers, 1, dim)) if settings.norm else None
        gate_shapes = [(dim, 3 * dim), (dim, 3 * dim), (3 * dim,), (3 * dim,)] if is_gru else []
        self.gate = nn.ParameterList(linear_weight(dim, *shape) for shape in gate_shapes)
        self.readout = Readout(settings, relations)
        self.scaling = DegreeScaling(relations) if settings.degree_scaling else None
        # In the loss, one logit for each relation stands for all the entities outside the subgraph.
        self.outside = nn.Parameter(torch.zeros(relations)) if settings.outside == "popularity" else None

    def forward(self, batch: Batch, key: int | None = None, gate: Tensor | None = None) -> Tensor:
        """`[nodes]` scores.

        Training passes a `key`, which seeds dropout. A `gate` multiplies each edge's messages, to explain a score.
        """
        settings, backend = self.settings, self.backend
        relation = backend.indices(batch.relation)
        query = self.query.index_select(0, relation)
        start = query if settings.start == "relational" else torch.ones_like(query)
        weight = backend.tensor(self._edge_weights(batch))
        weight = weight * self.scaling(batch, backend) if self.scaling else weight
        transform = Transform(self.from_state, self.from_incoming, self.bias, self.norm)
        stack = Stack(self.message(relation, query), transform, Gate(*self.gate) if self.gate else None)

        states = backend.propagate(
            settings, stack, self._flow(batch, key), start, weight if gate is None else weight * gate
        )
        state = torch.cat([grown(item, len(states[-1])) for item in states], 1) if len(states) > 1 else states[0]
        return self.readout(state, query, batch, backend)

    def _edge_weights(self, batch: Batch) -> np.ndarray:
        if self.settings.aggregation == "mean":
            return batch.weight / batch.in_degree.take(batch.edges.target)
        return batch.weight if self.settings.aggregation == "sum" else np.ones_like(batch.weight)

    def _flow(self, batch: Batch, key: int | None) -> Flow:
        layers, dim, dropout = self.settings.layers, self.settings.dim, self.settings.dropout
        rows = list(batch.nodes_within or [len(batch.entity)] * (layers + 1))
        edges = list(batch.edges_within or [len(batch.weight)] * layers)
        keep = [
            self.backend.dropout_mask((count, dim), dropout, derive_key(key, layer))
            if dropout and key is not None
            else None
            for layer, count in enumerate(rows[1:])
        ]
        slot = (batch.query * self.relations).take(batch.edges.source) + batch.edges.relation
        return Flow._make((*map(self.backend.indices, (batch.head, *batch.edges, slot)), rows, edges, keep))
