"""A sampler and a classifier on one graph: their loss and their results."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from autosub.config.node import NodeConfig
from autosub.data.nodes.dataset import UNKNOWN
from autosub.models.backends import backend_for
from autosub.models.node import NodeBatch, NodeClassifier
from autosub.sampling.hashing import EVALUATION_KEY
from autosub.tasks.intervals import Scores, estimate, too_small
from autosub.tasks.memory import turn_on
from autosub.tasks.node.metrics import NodeEvaluation, decide, f1_by_node, f1_scores, majority
from autosub.tasks.node.samplers import Sampler, scoring_sampler, training_sampler
from autosub.tasks.task import Assessment, Learner, finite
from autosub.tasks.threads import thread_pool

if TYPE_CHECKING:
    from autosub.tasks.node.task import NodeTask

LATENCY_BATCH = 16
"""The batch size that `limits.latency_ms` states."""
PASS_VALUES = 2**25
"""A scoring pass takes as many nodes as surely keep its inputs below this many values."""
MOST_PASS = 2048


class Sample(NamedTuple):
    batch: NodeBatch
    y: np.ndarray
    repeats: np.ndarray
    """How often each node stands in the step: one that runs into the next epoch may draw a node again."""


class NodeLearner(Learner):
    task: "NodeTask"
    config: NodeConfig
    model: NodeClassifier

    def __init__(self, task: "NodeTask", config: NodeConfig, device: torch.device) -> None:
        self.task, self.config, self.device, self.dataset = task, config, device, task.dataset
        self.sampler = training_sampler(config.sampler, config.predictor.layers, self.dataset)
        self.scoring_sampler = scoring_sampler(config.sampler, config.predictor.layers, self.dataset)
        report = self.dataset.report
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)
            self.model = NodeClassifier(config.predictor, report.features, report.classes, backend_for(device)).to(
                device
            )

    def parts(self, examples: np.ndarray, threads: int, small: bool) -> list[np.ndarray]:
        """One part, whatever the threads: LABOR and LADIES save by what a whole batch shares."""
        return [examples]

    def sample(self, examples: np.ndarray, key: int, small: bool) -> Sample:
        seeds, repeats = np.unique(self.dataset.splits["train"][examples], return_counts=True)
        return Sample(self._batch(self.sampler, seeds, key), self.dataset.y[seeds], repeats.astype(np.float32))

    def loss(self, sample: Sample, key: int) -> Tensor:
        """Softmax cross-entropy; or, with several labels a node, the mean binary cross-entropy of its classes."""
        logits, tensor = self.model(sample.batch, key), self.model.backend.tensor
        if self.dataset.report.multi_label:
            target = tensor(sample.y, torch.float32)
            losses = F.binary_cross_entropy_with_logits(logits, target, reduction="none").mean(1)
        else:
            losses = F.cross_entropy(logits, tensor(sample.y, torch.int64), reduction="none")
        if l2 := self.config.training.l2:
            matrices = (matrix.view(-1) for matrix in (*self.model.from_neighbour, *self.model.from_self))
            losses = losses + l2 / 2 * sum(matrix @ matrix for matrix in matrices)
        return losses @ tensor(sample.repeats)

    def logits(self, nodes: np.ndarray, threads: int = 1, batch: int | None = None) -> np.ndarray:
        """`[nodes, classes]` for distinct `nodes`. A node's row does not depend on the others."""
        size = batch or self._pass_size()
        with thread_pool(threads) as pool:
            return np.concatenate([*pool.map(self._score, np.split(nodes, range(size, len(nodes), size)))])

    def assess(self, split: str, queries: slice, threads: int = 1) -> Assessment:
        nodes, y, report = np.sort(self.task.probe(split, queries.stop)[queries]), self.dataset.y, self.dataset.report
        predicted = decide(self.logits(nodes, threads), report.multi_label)
        micro, macro = f1_scores(predicted, y[nodes], report.classes)
        scores = Scores(f1_by_node(predicted, y[nodes]), entity=nodes, fact=nodes)
        interval = estimate(scores).interval(0.0)
        trained = y[self.dataset.splits["train"]]
        trained = trained if report.multi_label else trained[trained != UNKNOWN]
        baseline = f1_scores(majority(trained, len(nodes)), y[nodes], report.classes)[0] if len(trained) else 0.0
        settings = self.config.sampler
        words = "every label with a probability above one half" if report.multi_label else "one class a node"
        words += (
            f"; PPR subgraphs of up to {settings.subgraph_nodes} nodes"
            if settings.method == "ppr"
            else f"; fan-out {settings.scoring_fanout}"
        )
        if len(nodes) < self.task.size(split):
            words += f"; a fixed sample of the {self.task.size(split):,} nodes"
        evaluation = NodeEvaluation(
            split=split,
            queries=len(nodes),
            protocol=words,
            warning=too_small(scores, interval, split),
            micro_f1=micro,
            micro_f1_interval=interval,
            macro_f1=macro,
            majority_micro_f1=baseline,
        )
        return Assessment(scores, lambda: evaluation, evaluation.metrics())

    def infer(self, queries: int) -> int:
        return len(self.logits(self.task.probe("valid", queries), batch=LATENCY_BATCH))

    def store(self, folder: Path) -> None:
        self.dataset.save(folder / "data")

    def _batch(self, sampler: Sampler, seeds: np.ndarray, key: int) -> NodeBatch:
        blocks = sampler.sample(self.task.graph, seeds, key)
        return NodeBatch(blocks, self.dataset.x[blocks[-1].nodes], self.dataset.degree[blocks[-1].nodes])

    @torch.no_grad()
    def _score(self, nodes: np.ndarray) -> np.ndarray:
        batch = self._batch(self.scoring_sampler, nodes, EVALUATION_KEY)
        with turn_on(self.device):
            return finite(self.model(batch))

    def _pass_size(self) -> int:
        settings, predictor, nodes = self.config.sampler, self.config.predictor, self.dataset.report.nodes
        room = PASS_VALUES // max(predictor.dim, self.dataset.x.size // nodes)
        if settings.method == "ppr":
            reach = settings.subgraph_nodes * max(1, settings.subgraph_nodes // 16)  # its edges take room too
        elif nodes <= room:
            reach = 1
        else:
            reach = nodes if settings.scoring_fanout == "all" else (settings.scoring_fanout + 1) ** predictor.layers
        return min(max(room // reach, LATENCY_BATCH), MOST_PASS)
