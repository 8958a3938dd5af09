"""Message passing over one batch: for each layer, the states in and the aggregated messages out."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from autosub.config.link import LinkPredictor
from autosub.models.messages import MESSAGES, Message
from autosub.models.operands import Wiring
from autosub.models.plain import PlainBackend, grown
from autosub.plugins import load_plugin
from autosub.sampling.batch import Batch

Aggregator = Callable[[int, Tensor], Tensor]
"""Takes a layer's number and the states before it, and gives each node's aggregate."""


class Passing(nn.Module):
    """The message function of every layer, and the aggregation."""

    def __init__(self, settings: LinkPredictor, relations: int) -> None:
        super().__init__()
        self.relations, self.aggregation = relations, settings.aggregation
        self.message: Any
        if settings.message in MESSAGES:
            self.message = MESSAGES[settings.message](settings, relations)
        else:
            plugin = load_plugin(settings.message, Message)
            self.message = nn.ModuleList(plugin(relations, settings.dim) for _ in range(settings.layers))

    def forward(self, batch: Batch, query: Tensor, backend: PlainBackend, gate: Tensor | None) -> Aggregator:
        """`query` is `[queries, dim]`. A `gate` multiplies each edge's messages, to explain a score."""
        is_max = self.aggregation == "max"
        weight = batch.weight / batch.in_degree.take(batch.edges.target) if self.aggregation == "mean" else batch.weight
        weights = backend.tensor(weight * 0 + 1 if is_max else weight)
        weights = weights if gate is None else weights * gate
        owner = batch.query.take(batch.edges.source)
        columns = [*map(backend.indices, (*batch.edges, owner * self.relations + batch.edges.relation)), weights]
        is_plugin = isinstance(self.message, nn.ModuleList)
        tables = [] if is_plugin else self.message(backend.indices(batch.relation), query)

        def aggregate(layer: int, state: Tensor) -> Tensor:
            edges, rows = batch.sizes(layer)[1], batch.sizes(layer + 1)[0]
            source, target, relation, slot, weight = columns if edges == len(owner) else (c[:edges] for c in columns)
            if is_plugin:
                asked = query.index_select(0, slot // self.relations)
                ends = state.index_select(0, source), grown(state, rows).index_select(0, target)
                messages = self.message[layer](*ends, relation.long(), asked)
                return backend.reduce(messages * weight[:, None], target, rows, is_max)
            scale, shift, attention = tables[layer]
            if attention is not None:
                weight = weight * backend.attend(state, attention, source, slot).sigmoid()
            wiring = Wiring(source, target, slot if self.message.by_query else relation, rows)
            return backend.aggregate(state, scale, shift, weight, wiring, is_max)

        return aggregate
