"""GraphSAGE and GCN on sampled blocks."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from autosub.config.node import NodePredictor
from autosub.models.operands import Wiring
from autosub.models.plain import PlainBackend
from autosub.models.weights import linear_weight
from autosub.sampling.hashing import derive_key
from autosub.sampling.layers import Block

LEVEL = 4
"""The length of levelled features: that of 16 ones, so that a learning rate suits them with or without."""


class NodeBatch(NamedTuple):
    """Blocks from the batch outwards. Each one's nodes are a prefix of the next one's."""

    blocks: list[Block]
    x: np.ndarray | csr_array
    """`[nodes, features]`, for the last block's nodes."""
    degree: np.ndarray
    """`[nodes]`: their degrees in the whole graph."""


class NodeClassifier(nn.Module):
    """GraphSAGE: h_s ← W' h_s + AGG_t W h_t + b. GCN: h_s ← Σ_t W h_t / √((d_s + 1)(d_t + 1)) + b.

    GCN's sum takes in s itself. ReLU and dropout stand between layers, and the last layer gives the logits.
    """

    def __init__(self, settings: NodePredictor, features: int, classes: int, backend: PlainBackend) -> None:
        super().__init__()
        self.settings, self.backend = settings, backend
        widths = [features, *[settings.dim] * (settings.layers - 1), classes]
        shapes = list(pairwise(widths))
        own = shapes if settings.model == "sage" else []
        self.from_neighbour = nn.ParameterList(linear_weight(inputs, inputs, outputs) for inputs, outputs in shapes)
        self.from_self = nn.ParameterList(linear_weight(inputs, inputs, outputs) for inputs, outputs in own)
        self.bias = nn.ParameterList(torch.zeros(outputs) for _, outputs in shapes)
        self.norm = nn.ModuleList(nn.LayerNorm(width) if settings.norm else nn.Identity() for width in widths[1:-1])

    def forward(self, batch: NodeBatch, key: int | None = None) -> Tensor:
        """`[batch, classes]` logits. Training passes a `key`, which seeds dropout."""
        x, tensor = _levelled(batch.x) if self.settings.level_features else batch.x, self.backend.tensor
        sparse = None if isinstance(x, np.ndarray) else x
        state = self._dropped(tensor(x if sparse is None else sparse.data), self.settings.input_dropout, key, 0)
        for layer, block in enumerate(reversed(batch.blocks)):
            if layer:
                state, sparse = (
                    self._dropped(self.norm[layer - 1](state).relu(), self.settings.dropout, key, layer),
                    None,
                )
            state = self._layer(layer, state, sparse, block, batch.degree) + self.bias[layer]
        return state

    def _layer(self, layer: int, state: Tensor, sparse: csr_array | None, block: Block, degree: np.ndarray) -> Tensor:
        """With `sparse`, `state` holds that matrix's values."""
        settings, backend, matrix = self.settings, self.backend, self.from_neighbour[layer]
        is_gcn, (inputs, outputs) = settings.model == "gcn", matrix.shape
        is_max, rows = not is_gcn and settings.aggregation == "max", block.targets
        source, target, weight = block.source, block.target, block.weight  # these weights estimate a mean
        if is_gcn:
            root, own = 1 / np.sqrt(degree[: len(block.nodes)] + 1), np.arange(rows, dtype=np.int32)
            weight = np.concatenate(
                [weight * (degree[:rows] * root[:rows]).take(target) * root.take(source), root[:rows] ** 2]
            )
            source, target = np.concatenate([source, own]), np.concatenate([target, own])
        elif settings.aggregation != "mean":
            weight = np.ones_like(weight) if is_max else weight * degree.take(target)

        def aggregated(values: Tensor) -> Tensor:
            return self._reduce(values, source, target, backend.tensor(weight), rows, is_max)

        # A sum commutes with W, so W goes where there are fewer values to multiply.
        if sparse is None and not is_max and rows * 2 * inputs < len(block.nodes) * (inputs + outputs):
            incoming = aggregated(state) @ matrix
        else:
            incoming = aggregated(self._product(state, sparse, len(block.nodes), matrix))
        return incoming if is_gcn else incoming + self._product(state, sparse, rows, self.from_self[layer])

    def _product(self, state: Tensor, sparse: csr_array | None, rows: int, matrix: Tensor) -> Tensor:
        """The first `rows` rows of the input, times `matrix`. A sparse row is a weighted sum of the matrix's rows."""
        if sparse is None:
            return state[:rows] @ matrix
        row = np.repeat(np.arange(rows, dtype=np.int32), np.diff(sparse.indptr[: rows + 1]))
        return self._reduce(matrix, sparse.indices[: len(row)], row, state[: len(row)], rows, False)

    def _reduce(
        self, values: Tensor, source: np.ndarray, target: np.ndarray, weight: Tensor, rows: int, is_max: bool
    ) -> Tensor:
        sources = self.backend.indices(source)
        wiring = Wiring(sources, self.backend.indices(target), slot=sources, rows=rows)  # no table reads the slot
        return self.backend.aggregate(values, None, None, weight, wiring, is_max)

    def _dropped(self, state: Tensor, rate: float, key: int | None, layer: int) -> Tensor:
        if key is None or not rate:
            return state
        return state * self.backend.dropout_mask(state.shape, rate, derive_key(key, layer))


def _levelled(x: np.ndarray | csr_array) -> np.ndarray | csr_array:
    """`x` with every row that is not zero scaled to length `LEVEL`."""
    if isinstance(x, np.ndarray):
        return x * (LEVEL / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-12))
    row = np.repeat(np.arange(x.shape[0]), np.diff(x.indptr))
    factor = (LEVEL / np.sqrt(np.bincount(row, x.data**2)).clip(1e-12)).astype(np.float32)
    return csr_array((x.data * factor.take(row), x.indices, x.indptr), shape=x.shape)
