"""Hands a predictor and a batch to the kernel."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor

from autosub.config.link import LinkPredictor
from autosub.models.cpu.by_query import layers, readout
from autosub.models.cpu.by_query.edge_weights import ScalingWeights, new_edge_weights
from autosub.models.cpu.by_query.kernel import Backward, Forward, Queries, Weights, run
from autosub.models.cpu.by_query.rule_figures import TrustWeights
from autosub.models.cpu.by_query.softmax import Softmax
from autosub.models.cpu.by_query.subgraph import levels_of, new_subgraph
from autosub.models.cpu.by_query.tables import MessageWeights
from autosub.models.cpu.simd import LANES
from autosub.models.cpu.tensors import ABSENT, empty, transposed, view
from autosub.models.cpu.update import ACTIVATIONS
from autosub.sampling.subgraph.batch import Batch
from autosub.sampling.subgraph.rules import KINDS, Rules

if TYPE_CHECKING:
    from autosub.models.predictor import Predictor

STANDARD = {
    "message": "nbfnet",
    "update": "linear",
    "start": "relational",
    "concatenate": False,
    "readout": "mlp",
    "features": True,
    "outside": "popularity",
}
"""What makes a predictor standard, besides a dimension of whole vectors. Its other settings are free."""
_NO_RULES = Rules(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))


def is_standard(settings: LinkPredictor) -> bool:
    return settings.dim % LANES == 0 and all(getattr(settings, key) == value for key, value in STANDARD.items())


def arrays_of(model: "Predictor", like: Callable[[Tensor], Tensor] = lambda weight: weight) -> Weights:
    """Views of a standard predictor's weights; or of the tensors that `like` gives for them, such as gradients."""

    def part(module: object, **axes_by_name: int) -> list[np.ndarray]:
        found = ((getattr(module, name, None), axes) for name, axes in axes_by_name.items())
        return [np.empty((0,) * axes, np.float32) if weight is None else view(like(weight)) for weight, axes in found]

    layer = layers.LayerWeights(*part(model, from_state=3, from_incoming=3, bias=2, norm=3))
    evidence = model.readout.evidence
    return Weights(
        *part(model, query=2, outside=1),
        MessageWeights(*part(model.message, mixture=3, weight=3, bias=3)),
        ScalingWeights(*part(model.scaling, shared=1, own=2)),
        layer if model.settings.norm else layer._replace(norm=np.empty((len(layer.bias), 0, 0), np.float32)),
        TrustWeights(*part(evidence, trust=1, trust_by_query=2)),
        readout.ReadoutWeights(
            *part(model.readout, from_state=2, from_features=2, from_query=2, bias=1, direction=1),
            *part(evidence, weight=1, weight_by_query=2),
        ),
    )


class QueryPasses:
    """It reads the model's weights where they lie, so it follows changes made in place. Any thread may call it."""

    def __init__(self, model: "Predictor") -> None:
        self._model, self._settings, self._weights = model, model.settings, arrays_of(model)
        self._rank, self._hidden = self._weights.message.weight.shape[1], len(self._weights.readout.bias)

    def scores(self, batch: Batch) -> np.ndarray:
        """`[nodes]`, as the model gives them."""
        scores, work = np.empty(len(batch.entity), np.float32), self._forward_room(batch, is_training=False)
        run(scores, self._weights, self._options(None), self._queries(batch), work, None)
        return scores

    def add_gradient(self, grads: Weights, batch: Batch, softmax: Softmax, key: int) -> float:
        """Add the gradient of the queries' losses to `grads`, and give the sum of those. `key` seeds dropout."""
        scores, work = np.empty(len(batch.entity), np.float32), self._forward_room(batch, is_training=True)
        dim, layer, nodes, slots = self._settings.dim, self._weights.layer, len(work.mlp.scores), len(work.edges.powers)
        back = Backward(
            grads,
            softmax,
            transposed=(transposed(layer.from_state), transposed(layer.from_incoming)),
            layer=layers.new_gradients(dim, nodes, len(batch.weight), slots, self._rank),
            mlp=readout.new_operands(nodes, dim, self._hidden),
            to_dense=empty(*work.mlp.from_dense.T.shape),
            scaled_query=empty(dim),
        )
        return run(scores, self._weights, self._options(key), self._queries(batch), work, back)

    def _options(self, key: int | None) -> layers.Options:
        settings, keys = self._settings, np.array(self._model.dropout_keys(key) or [], np.int64)
        return layers.Options(ACTIVATIONS.index(settings.activation), settings.shortcut, float(settings.dropout), keys)

    def _queries(self, batch: Batch) -> Queries:
        assert batch.features is not None
        relations, rules = self._model.relations, batch.rules or _NO_RULES
        first_slots = np.arange(len(batch.relation) + 1, dtype=np.int32) * (KINDS * relations)
        levels = levels_of(batch, self._settings.layers, relations)
        return Queries(batch.relation, levels, batch.features, rules, np.searchsorted(rules.slot, first_slots))

    def _forward_room(self, batch: Batch, is_training: bool) -> Forward:
        assert batch.features is not None
        settings, edges = self._settings, len(batch.weight)
        nodes = (int(batch.position.max()) + 1) | 1  # odd, or the layers' states would compete for the same cache lines
        slots = min(self._model.relations, edges)
        degrees = ABSENT if batch.degrees is None else batch.degrees
        return Forward(
            new_subgraph(nodes, edges, settings.layers),
            new_edge_weights(self._model.edge_weights(batch), degrees, slots),
            layers.new_tape(settings, nodes, slots, self._rank, is_training),
            readout.new_operands(nodes, settings.dim, self._hidden, keeps_hidden=is_training),
            readout.new_counts(nodes, len(batch.features.value)),
            scaled_query=empty(settings.dim),
        )
