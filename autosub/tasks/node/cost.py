"""The work of a training step, as a formula in its blocks' sizes and the classifier's settings.

The constants are nanoseconds, fitted by `benchmarks/node_cost_model.py` on one core with AVX-512.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from autosub.config.node import NodeConfig
from autosub.data.nodes.dataset import NodeDataset
from autosub.sampling.layers import Block

NANOSECONDS = {
    "step": 710000.0, "layer": 110000.0, "edge": 16.0, "scanned": 1.6, "pushed": 720.0, "input": 1.1,
    "product": 0.052, "message": 0.16, "value": 2.2, "parameter": 2.4,
}  # fmt: skip
_PASSES = {"ns": 0, "labor0": 0.4, "labor1": 2, "labor2": 3, "labor_star": 10, "ladies": 2, "pladies": 2, "ppr": 0}
"""How often a sampler reads every edge of its seeds, roughly."""
_SAMPLING = ("edge", "scanned", "pushed", "input")
_SCORING_SHARE = 0.35
"""What a forward pass costs, against a training step."""


class Shape(NamedTuple):
    """A mean batch, from its seeds outwards."""

    vertices: np.ndarray
    """`[layers + 1]`."""
    edges: np.ndarray
    """`[layers]`."""
    scanned: float
    """The edges that the layers had to choose from."""


def shape_of(batches: list[list[Block]], degree: np.ndarray) -> Shape:
    """The mean of some batches' blocks."""
    vertices = [[blocks[0].targets, *(len(block.nodes) for block in blocks)] for blocks in batches]
    edges = [[block.edges for block in blocks] for blocks in batches]
    scanned = sum(degree[block.nodes[: block.targets]].sum(dtype=float) for blocks in batches for block in blocks)
    return Shape(np.mean(vertices, 0), np.mean(edges, 0), scanned / len(batches))


def work_terms(config: NodeConfig, shape: Shape, dataset: NodeDataset) -> dict[str, float]:
    """How much of each kind of work a training step takes."""
    sampler, predictor, report = config.sampler, config.predictor, dataset.report
    is_sage = predictor.model == "sage"
    is_max, stored = is_sage and predictor.aggregation == "max", dataset.x.size / report.nodes
    terms = dict.fromkeys(NANOSECONDS, 0.0) | {
        "step": 1,
        "layer": predictor.layers,
        "edge": shape.edges.sum(),
        "scanned": shape.scanned * _PASSES[sampler.method],
        "pushed": shape.vertices[0] * (16 + sampler.subgraph_nodes) * (sampler.method == "ppr"),
        "input": shape.vertices[-1]
        * stored
        * (1 + (predictor.input_dropout > 0) + predictor.level_features)
        * (8 if issparse(dataset.x) else 1),
    }
    widths = [report.features, *[predictor.dim] * (predictor.layers - 1), report.classes]
    for layer, edges in enumerate(shape.edges[::-1]):
        (inputs, outputs), (sources, rows) = widths[layer : layer + 2], shape.vertices[::-1][layer : layer + 2]
        is_sparse = not layer and issparse(dataset.x)
        sums_first = not (is_sparse or is_max) and rows * 2 * inputs < sources * (inputs + outputs)
        multiplied = ((rows if sums_first else sources) + rows * is_sage) * (inputs if layer else stored) * outputs
        terms["message" if is_sparse else "product"] += multiplied
        terms["message"] += edges * (inputs if sums_first else outputs) * (1 + is_max)
        terms["value"] += (rows * (2 + predictor.norm) + sources * (not sums_first) / 2) * outputs
        terms["parameter"] += inputs * outputs * (1 + is_sage) * (1.7 if config.training.l2 else 1)
    return terms


def step_cost(config: NodeConfig, shape: Shape, dataset: NodeDataset, training: bool) -> float:
    """Nominal seconds to train on one batch, or to score it."""
    terms = work_terms(config, shape, dataset)
    share = {name: 1 if training or name in _SAMPLING else _SCORING_SHARE for name in terms}
    return float(sum(NANOSECONDS[name] * amount * share[name] for name, amount in terms.items())) * 1e-9
