"""Hands a predictor and a batch to the kernel."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from torch import Tensor

from autosub.config.link import LinkPredictor
from autosub.models.cpu.by_query import layers, readout
from autosub.models.cpu.by_query.edge_weights import BatchWeights, ScalingWeights, new_edge_weights
from autosub.models.cpu.by_query.kernel import Backward, Forward, Queries, Weights, run
from autosub.models.cpu.by_query.rule_figures import TrustWeights
from autosub.models.cpu.by_query.softmax import Softmax
from autosub.models.cpu.by_query.subgraph import levels_of, new_subgraph
from autosub.models.cpu.by_query.tables import MessageWeights
from autosub.models.cpu.simd import LANES
from autosub.models.cpu.tensors import ABSENT, empty, view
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
_NO_LOSS = Softmax(np.empty((0, 0), np.int64), np.empty(0, np.int64), np.empty(0, np.int64), 0.0)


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
        part(model, query=2)[0],
        part(model, outside=1)[0],
        MessageWeights(*part(model.message, mixture=3, weight=3, bias=3)),
        ScalingWeights(*part(model.scaling, shared=1, own=2)),
        layer if model.settings.norm else layer._replace(norm=np.empty((len(layer.bias), 0, 0), np.float32)),
        TrustWeights(*part(evidence, trust=1, trust_by_query=2)),
        readout.ReadoutWeights(
            *part(model.readout, from_state=2, from_features=2, from_query=2, bias=1, direction=1),
            *part(evidence, weight=1, weight_by_query=2),
        ),
    )


class Staged(NamedTuple):
    """A batch as the kernel reads it. Several threads may share it."""

    queries: Queries
    options: layers.Options
    needs: tuple[int, int, int, int]
    """The room that it takes: the most nodes of a query; and the nodes, edges and features of the batch."""


def stage(model: "Predictor", batch: Batch, key: int | None = None) -> Staged:
    """Training passes a `key`, which seeds dropout."""
    assert batch.features is not None
    settings, rules = model.settings, batch.rules or _NO_RULES
    first_slots = np.arange(len(batch.relation) + 1, dtype=np.int32) * (KINDS * model.relations)
    edges = BatchWeights(model.edge_weights(batch), ABSENT if batch.degrees is None else batch.degrees)
    levels, rule_ptr = levels_of(batch, settings.layers), np.searchsorted(rules.slot, first_slots)
    keys = np.array(model.dropout_keys(key) or [], np.int64)
    return Staged(
        Queries(batch.relation, levels, edges, batch.features, rules, rule_ptr),
        layers.Options(ACTIVATIONS.index(settings.activation), settings.shortcut, float(settings.dropout), keys),
        (int(batch.position.max()) + 1, len(batch.entity), len(batch.weight), len(batch.features.value)),
    )


class QueryPasses:
    """One thread's way into the kernel, which keeps its working memory from batch to batch.

    It reads the model's weights where they lie, so it follows changes made in place. For training, give it the
    `grads` to add to.
    """

    def __init__(self, model: "Predictor", grads: Weights | None = None) -> None:
        self._settings, self._weights, self._grads = model.settings, arrays_of(model), grads
        self._room: tuple[int, ...] = (0, 0, 0, 0)

    def scores(self, batch: Staged) -> np.ndarray:
        """`[nodes]`, as the model gives them."""
        self._make_room(batch.needs)
        run(self._scores, self._weights, batch.options, batch.queries, (0, 1), self._forward, self._backward, _NO_LOSS)
        return self._scores[: len(batch.queries.levels.query)].copy()

    def add_gradient(self, batch: Staged, softmax: Softmax, first: int = 0, stride: int = 1) -> float:
        """Add the gradient of the losses of every `stride`th query from `first` on, and give the sum of those."""
        self._make_room(batch.needs)
        for swapped, weight in zip(self._backward.transposed, self._weights.layer[:2], strict=True):
            swapped[:] = weight.mT
        arguments = batch.options, batch.queries, (first, stride), self._forward, self._backward, softmax
        return run(self._scores, self._weights, *arguments)

    def _make_room(self, needs: tuple[int, ...]) -> None:
        if all(map(operator.le, needs, self._room)):
            return
        # An odd number of rows keeps the layers' states from competing for the same cache lines.
        self._room = nodes, batch_nodes, edges, features = tuple(size | 1 for size in map(max, needs, self._room))
        settings, weights, is_training = self._settings, self._weights, self._grads is not None
        dim, rank, hidden = settings.dim, weights.message.weight.shape[1], len(weights.readout.bias)
        slots = min(len(weights.query), edges)
        self._scores = empty(batch_nodes)
        self._forward = Forward(
            new_subgraph(nodes, batch_nodes, edges, settings.layers, len(weights.query)),
            new_edge_weights(edges, slots),
            layers.new_tape(settings, nodes, slots, rank, is_training),
            readout.new_operands(nodes, dim, hidden, keeps_hidden=is_training),
            readout.new_counts(nodes, features),
            scaled_query=empty(dim),
        )
        nodes, edges, slots = (nodes, edges, slots) if is_training else (0, 0, 0)
        self._backward = Backward(
            self._grads or weights,  # scoring never touches it, but one compiled kernel serves both
            transposed=(empty(settings.layers, dim, dim), empty(settings.layers, dim, dim)),
            layer=layers.new_gradients(dim, nodes, edges, slots, rank),
            mlp=readout.new_operands(nodes, dim, hidden),
            to_dense=empty(*self._forward.mlp.from_dense.T.shape),
            scaled_query=empty(dim),
        )
