"""Node classification on one dataset."""

import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from autosub.config.node import NodeConfig, NodeSampler
from autosub.config.settings import Config
from autosub.data.cache import digest
from autosub.data.nodes.dataset import NodeDataset, check_fingerprint, open_nodes
from autosub.data.nodes.load import load_nodes, stage_nodes
from autosub.sampling.hashing import EVALUATION_KEY
from autosub.sampling.layers import Adjacency
from autosub.tasks.node.learner import LATENCY_BATCH, NodeLearner
from autosub.tasks.node.samplers import identity, scoring_sampler, training_sampler
from autosub.tasks.node.shapes import Shape, shape_of
from autosub.tasks.order import shuffled
from autosub.tasks.task import Profile, Task

SHAPE_BATCHES = 3
EPOCHS, LEAST_QUERIES = 40, 30_000
"""The longest useful training: so many epochs, but enough queries for a tiny training set to get some steps."""


class NodeTask(Task):
    objective = "valid_micro_f1"
    profile_each_trial = True

    def __init__(self, dataset: NodeDataset) -> None:
        self.dataset, self.fingerprint, self.examples = dataset, dataset.manifest.fingerprint, dataset.report.train
        self.graph = Adjacency(dataset.neighbour_ptr, dataset.neighbour)
        self.most_epochs = max(EPOCHS, LEAST_QUERIES // max(self.examples, 1))
        self._shapes: Callable[[NodeSampler, int, int], tuple[Shape, float]] = lru_cache(256)(self._measure)

    def __reduce__(self) -> tuple[Any, ...]:
        return NodeTask, (self.dataset,)

    @classmethod
    def load(cls, config: Config) -> "NodeTask":
        return cls(load_nodes(config))

    @classmethod
    def reopen_learner(cls, folder: Path, config: Config, data: str | None, device: torch.device) -> NodeLearner:
        dataset = open_nodes(folder / "data")
        if data is not None:
            dataset = load_nodes(config.model_copy(update={"data": data}), like=dataset)
        return cls(dataset).learner(config, device)

    @classmethod
    def stage(cls, data: Any, config: Config) -> str:
        return stage_nodes(data)

    def size(self, split: str) -> int:
        return len(self.dataset.splits[split])

    def notes(self) -> list[str]:
        return self.dataset.report.notes

    def mismatches(self) -> list[str]:
        return self.dataset.report.mismatches()

    @classmethod
    def check_stored(cls, folder: Path) -> None:
        check_fingerprint(folder / "data")

    def learner(self, config: Config, device: torch.device) -> NodeLearner:
        assert isinstance(config, NodeConfig)
        return NodeLearner(self, config, device)

    def probe(self, split: str, count: int | None) -> np.ndarray:
        """A fixed sample of a split's nodes, of which a smaller one is a prefix."""
        nodes = self.dataset.splits[split]
        return nodes[shuffled(0, min(count or len(nodes), len(nodes)), len(nodes), 0)]

    def profile(self, config: Config) -> Profile:
        """A training batch's |V^l| and |E^l|, as `vertices_l` and `edges_l`, counted from the batch outwards."""
        assert isinstance(config, NodeConfig)
        shape, sampling_ms = self._shapes(config.sampler, config.predictor.layers, config.training.batch_size)
        metrics = {"vertices": shape.vertices[-1], "edges": shape.edges.sum(), "sampling_ms": sampling_ms}
        metrics |= {f"vertices_{layer}": count for layer, count in enumerate(shape.vertices)}
        metrics |= {f"edges_{layer}": count for layer, count in enumerate(shape.edges)}
        return Profile(digest(identity(config.sampler, self.dataset))[:16], {k: float(v) for k, v in metrics.items()})

    def _measure(self, settings: NodeSampler, layers: int, size: int) -> tuple[Shape, float]:
        """A mean training batch, and the milliseconds to sample a node that is served."""
        dataset, graph = self.dataset, self.graph
        trains, scores = training_sampler(settings, layers, dataset), scoring_sampler(settings, layers, dataset)
        steps = (shuffled(step * size, size, self.examples, 0) for step in range(SHAPE_BATCHES))
        batches = [
            trains.sample(graph, np.unique(dataset.splits["train"][step]), key) for key, step in enumerate(steps)
        ]
        served = self.probe("valid", LATENCY_BATCH)
        scores.sample(graph, served, EVALUATION_KEY)  # so that loading its kernels is not timed
        start = time.thread_time()
        scores.sample(graph, served, EVALUATION_KEY)
        sampling_ms = 1000 * (time.thread_time() - start) / len(served)
        return shape_of(batches), sampling_ms
