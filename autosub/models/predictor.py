"""The GNN that scores a subgraph's entities. It has no parameter for any entity, so it runs on any graph."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from autosub.config.link import LinkPredictor
from autosub.models.cpu.backend import NumbaBackend
from autosub.models.cpu.by_query.passes import QueryPasses, is_standard, stage
from autosub.models.inputs import Inputs
from autosub.models.messages import MESSAGES, message_function
from autosub.models.operands import Flow, Gate, Stack, Transform
from autosub.models.plain import PlainBackend, grown
from autosub.models.readout import Readout
from autosub.models.scaling import DegreeScaling
from autosub.models.weights import embedding, linear_weight
from autosub.sampling.hashing import derive_key
from autosub.sampling.subgraph.batch import Batch
from autosub.sampling.subgraph.features import Features, scalars_of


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
        self.minus_infinity = nn.Buffer(torch.full((1,), -torch.inf), persistent=False)

    @property
    def can_replay(self) -> bool:
        """Whether `loss` may run as a CUDA graph. A user's message function could do anything on the host."""
        return self.backend.can_replay and self.settings.message in MESSAGES

    @property
    def runs_by_query(self) -> bool:
        """Whether one kernel can take each query from its edges to its gradient, with no torch call."""
        return isinstance(self.backend, NumbaBackend) and is_standard(self.settings)

    @torch.no_grad()
    def infer(self, batch: Batch) -> Tensor:
        """`forward` where no gradient is wanted, by the fastest way."""
        return torch.from_numpy(QueryPasses(self).scores(stage(self, batch))) if self.runs_by_query else self(batch)

    def forward(self, batch: Batch, key: int | None = None, gate: Tensor | None = None) -> Tensor:
        """`[nodes]` scores.

        Training passes a `key`, which seeds dropout. A `gate` multiplies each edge's messages, to explain a score.
        """
        return self.scores(self.backend.send(self.inputs(batch, key)), gate)

    def inputs(self, batch: Batch, key: int | None = None) -> Inputs:
        """What the model reads of `batch`, still on the host."""
        settings, layers, nodes = self.settings, self.settings.layers, len(batch.entity)
        features = batch.features or Features(
            np.zeros(nodes + 1, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32)
        )
        rule_target, rule_slot, rule_confidence = batch.rules or (None, None, None)
        return Inputs(
            relation=batch.relation,
            head=batch.head,
            query=batch.query,
            source=batch.edges.source,
            target=batch.edges.target,
            edge_relation=batch.edges.relation,
            slot=(batch.query * self.relations).take(batch.edges.source) + batch.edges.relation,
            weight=self.edge_weights(batch),
            degrees=batch.degrees,
            feature_ptr=features.ptr,
            feature_column=features.column,
            feature_value=features.value,
            scalars=scalars_of(features) if settings.has_rules else None,
            rule_target=rule_target,
            rule_slot=rule_slot,
            rule_confidence=rule_confidence,
            rows=list(batch.nodes_within or [nodes] * (layers + 1)),
            edges=list(batch.edges_within or [len(batch.weight)] * layers),
            dropout_keys=self.dropout_keys(key),
        )

    def scores(self, inputs: Inputs, gate: Tensor | None = None) -> Tensor:
        """`forward`, for `inputs` on the device."""
        settings, backend, relation = self.settings, self.backend, inputs.relation
        query = self.query.index_select(0, relation)
        start = query if settings.start == "relational" else torch.ones_like(query)
        weight = inputs.weight * self.scaling(inputs) if self.scaling else inputs.weight
        transform = Transform(self.from_state, self.from_incoming, self.bias, self.norm)
        stack = Stack(self.message(relation, query), transform, Gate(*self.gate) if self.gate else None)

        states = backend.propagate(settings, stack, self.flow(inputs), start, weight if gate is None else weight * gate)
        state = torch.cat([grown(item, len(states[-1])) for item in states], 1) if len(states) > 1 else states[0]
        return self.readout(state, query, inputs, backend)

    def loss(self, inputs: Inputs) -> Tensor:
        """The summed cross-entropy of the queries' softmaxes, for training `inputs` on the device."""
        outside = inputs.outside if self.outside is None else self.outside.index_select(0, inputs.relation)
        logits = torch.cat([self.scores(inputs), outside, self.minus_infinity]).take(inputs.softmax_table)
        return F.cross_entropy(logits, inputs.softmax_target, reduction="sum")

    def dropout_keys(self, key: int | None) -> list[int] | None:
        """One for each layer, if dropout applies."""
        if key is None or not self.settings.dropout:
            return None
        return [derive_key(key, layer) for layer in range(self.settings.layers)]

    def edge_weights(self, batch: Batch) -> np.ndarray:
        """`[edges]`: the factor of each message, before any degree scaling."""
        if self.settings.aggregation == "mean":
            return batch.weight / batch.in_degree.take(batch.edges.target)
        return batch.weight if self.settings.aggregation == "sum" else np.ones_like(batch.weight)

    def flow(self, inputs: Inputs) -> Flow:
        dim, rate, keys = self.settings.dim, self.settings.dropout, inputs.dropout_keys
        keep = [
            None if keys is None else self.backend.dropout_mask((count, dim), rate, keys[layer])
            for layer, count in enumerate(inputs.rows[1:])
        ]
        indices = inputs.head, inputs.source, inputs.target, inputs.edge_relation, inputs.slot
        return Flow(*indices, inputs.rows, inputs.edges, keep, inputs.live_rows, inputs.live_edges)
