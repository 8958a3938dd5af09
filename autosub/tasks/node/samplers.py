"""The samplers that a config names: one to train with, and one to score with."""

from collections.abc import Callable
from functools import partial

from autosub.config.node import LAYER_SIZE_METHODS, NodeSampler
from autosub.data.nodes.dataset import NodeDataset
from autosub.sampling.layers import (
    CONVERGED,
    LaborSampler,
    LadiesSampler,
    LayerSampler,
    NeighbourSampler,
    PladiesSampler,
)
from autosub.tasks.node.ppr import PprSampler

Sampler = LayerSampler | PprSampler

LAYER_SAMPLERS: dict[str, Callable[..., LayerSampler]] = {
    "ns": NeighbourSampler,
    "labor0": LaborSampler,
    "labor1": partial(LaborSampler, rounds=1),
    "labor2": partial(LaborSampler, rounds=2),
    "labor_star": partial(LaborSampler, rounds=CONVERGED),
    "ladies": LadiesSampler,
    "pladies": PladiesSampler,
}


def training_sampler(settings: NodeSampler, layers: int, dataset: NodeDataset) -> Sampler:
    if settings.method == "ppr":
        return PprSampler(dataset, settings.subgraph_nodes, settings.restart, layers)
    sizes = _by_layer(settings.layer_nodes if settings.method in LAYER_SIZE_METHODS else settings.fanout, layers)
    return LAYER_SAMPLERS[settings.method](
        sizes, weights=settings.estimator, layer_dependency=settings.layer_dependency
    )


def scoring_sampler(settings: NodeSampler, layers: int, dataset: NodeDataset) -> Sampler:
    """Under NS and a fixed key a node's result does not depend on its batch, as it would under LADIES or LABOR-i."""
    if settings.method == "ppr":
        return training_sampler(settings, layers, dataset)
    return NeighbourSampler(_by_layer(settings.scoring_fanout, layers))


def identity(settings: NodeSampler, dataset: NodeDataset) -> list[object]:
    """Equal for settings that yield the same blocks at any depth: those too large to drop anything are alike."""
    if settings.method == "ppr":
        return [min(settings.subgraph_nodes, dataset.report.nodes), settings.restart]
    widest = int(dataset.degree.max())
    written, enough = (
        (settings.layer_nodes, dataset.report.nodes)
        if settings.method in LAYER_SIZE_METHODS
        else (settings.fanout, widest)
    )
    sizes = [min(size or enough, enough) for size in _by_layer(written, 16)]
    estimator = "hajek" if settings.method == "ns" else settings.estimator
    thinning = [settings.method, sizes, estimator, settings.layer_dependency] if min(sizes) < enough else []
    return [thinning, min(_by_layer(settings.scoring_fanout, 1)[0] or widest, widest)]


def _by_layer(written: int | str | tuple[int | str, ...], layers: int) -> list[int | None]:
    sizes = written if isinstance(written, tuple) else (written,)
    return [None if isinstance(size, str) else size for size in (*sizes, *sizes[-1:] * layers)[:layers]]
