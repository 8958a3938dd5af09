"""The GNN that scores a subgraph's entities. It has no parameter for any entity, so it runs on any graph."""

import torch
from torch import Tensor, nn

from autosub.config.link import LinkPredictor
from autosub.models.operands import Gate, Transform
from autosub.models.passing import Passing
from autosub.models.plain import PlainBackend, grown
from autosub.models.readout import Readout
from autosub.models.weights import embedding, linear_weight
from autosub.sampling.batch import Batch
from autosub.sampling.hashing import derive_key


class Predictor(nn.Module):
    """h⁰ is the query's vector at its head and zero elsewhere; h ← h + ReLU(LayerNorm(W[h, AGG(MESS) + h⁰]))."""

    def __init__(self, settings: LinkPredictor, relations: int, backend: PlainBackend) -> None:
        super().__init__()
        self.settings, self.backend = settings, backend
        layers, dim, is_gru = settings.layers, settings.dim, settings.update == "gru"
        inputs = dim if is_gru else 2 * dim
        self.query = embedding(relations, dim)
        self.passing = Passing(settings, relations)
        self.from_state = None if is_gru else linear_weight(inputs, layers, dim, dim)
        self.from_incoming = linear_weight(inputs, layers, dim, dim)
        self.bias = linear_weight(inputs, layers, dim)
        self.norm = nn.Parameter(torch.eye(2)[0, :, None].repeat(layers, 1, dim)) if settings.norm else None
        gate_shapes = [(dim, 3 * dim), (dim, 3 * dim), (3 * dim,), (3 * dim,)] if is_gru else []
        self.gate = nn.ParameterList(linear_weight(dim, *shape) for shape in gate_shapes)
        self.readout = Readout(settings, relations)
        # In the loss, one logit for each relation stands for all the entities outside the subgraph.
        self.outside = nn.Parameter(torch.zeros(relations)) if settings.outside == "popularity" else None

    def forward(self, batch: Batch, key: int | None = None, gate: Tensor | None = None) -> Tensor:
        """`[nodes]` scores. Training passes a `key`, which seeds dropout. See `Passing` for `gate`."""
        settings, backend = self.settings, self.backend
        head = backend.indices(batch.head)
        query = self.query.index_select(0, backend.indices(batch.relation))
        start = query if settings.start == "relational" else torch.ones_like(query)
        aggregate = self.passing(batch, query, backend, gate)

        state = query.new_zeros(batch.sizes(0)[0], settings.dim).index_add_(0, head, start)
        states = []
        for layer, weights in enumerate(self._transforms()):
            incoming = aggregate(layer, state).index_add_(0, head, start)
            keep = None
            if key is not None and settings.dropout:
                keep = backend.dropout_mask(incoming, settings.dropout, derive_key(key, layer))
            if settings.update == "gru":
                x = backend.update(None, incoming, weights, settings.activation, keep, False)
                state = backend.gru(x, state, Gate(*self.gate), settings.shortcut)
            else:
                state = backend.update(state, incoming, weights, settings.activation, keep, settings.shortcut)
            states += [state] if settings.concatenate else []
        if settings.concatenate:
            state = torch.cat([grown(item, len(state)) for item in states], dim=1)
        return self.readout(state, query, batch, backend)

    def _transforms(self) -> list[Transform]:
        absent = [None] * self.settings.layers
        stacks = (self.from_state, self.from_incoming, self.bias, self.norm)
        return list(map(Transform, *(absent if stack is None else stack.unbind() for stack in stacks)))
