"""A sampler and a predictor on one graph: their loss and their results."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from autosub.config.link import LinkConfig
from autosub.config.settings import Config
from autosub.config.space import Space
from autosub.data.dataset import read_json
from autosub.models.backends import backend_for
from autosub.models.inputs import Inputs
from autosub.models.predictor import Predictor
from autosub.sampling.hashing import EVALUATION_KEY
from autosub.sampling.subgraph.batch import Batch
from autosub.sampling.subgraph.queries import Queries, make_queries
from autosub.sampling.subgraph.sampler import SubgraphSampler
from autosub.sampling.subgraph.sizes import Sizes, sizes_of
from autosub.tasks.link.beliefs import Beliefs
from autosub.tasks.link.evaluation import protocol, rank_split
from autosub.tasks.link.metrics import Ranked, summarise
from autosub.tasks.link.ranking import Scored
from autosub.tasks.link.ratios import tune_ratios
from autosub.tasks.link.targets import softmax_table
from autosub.tasks.memory import free_bytes
from autosub.tasks.task import Assessment, Learner, as_metrics, finite
from autosub.tasks.threads import MOST_THREADS

if TYPE_CHECKING:
    from autosub.tasks.link.task import LinkTask

SCORING_BATCH = 16
PASS_VALUES = {"cpu": 2**18, "cuda": 2**24}
"""A pass takes as many queries as give states of this many values: on the CPU, what its cache holds."""
PASS_EDGES = 2**22
PASS_SHARE = 1 / 8
"""Of the free memory, which other threads and trials draw on too."""
_STATE_BYTES, _MESSAGE_BYTES, _EDGE_BYTES = 64, 32, 64
"""The most that training holds for a value of a layer's state, for one of its unfused messages, and for an edge."""


class Sample(NamedTuple):
    """Training subgraphs, and the softmax that each query takes."""

    batch: Batch
    table: np.ndarray
    """`[queries, width]` indices into: each node's score, then each query's "outside", then minus infinity."""
    target: np.ndarray
    """`[queries]`: the column of the answer; the last, for "outside", if the subgraph lacks it."""


class LinkLearner(Learner):
    task: "LinkTask"
    config: LinkConfig
    model: Predictor

    def __init__(self, task: "LinkTask", config: LinkConfig, device: torch.device, sizes: Sizes | None = None) -> None:
        self.task, self.config, self.device, self.dataset = task, config, device, task.dataset
        graph = self.dataset.graph
        self.sampler = SubgraphSampler(graph, config.sampler)
        self.sizes = sizes or sizes_of(config.sampler, graph, self.dataset.relations)
        self._room = PASS_SHARE * free_bytes(device)
        self._small = self.sizes.shrunk(config.training.small_entities)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)
            self.model = Predictor(config.predictor, graph.relations, backend_for(device)).to(device)

    def examples(self, done: int, left: float, key: int) -> np.ndarray:
        examples, training = super().examples(done, left, key), self.config.training
        if not (training.focus or training.matching):
            return examples
        focus = self.task.focus(training.focus, training.matching, self.task.leave_out(self.config.sampler))
        is_focused = focus.applies(done, left)
        if not (is_focused or training.matching):
            return examples
        return 2 * focus.triples(examples >> 1, key, is_focused).astype(np.int64) + (examples & 1)

    def parts(self, examples: np.ndarray, threads: int, small: bool) -> list[np.ndarray]:
        threads = min(threads, MOST_THREADS) if self.device.type == "cpu" else 1
        rounds = -(-len(examples) // (threads * self._pass_size(self._small if small else self.sizes)))
        count = min(rounds * threads, len(examples))
        return [examples[first::count] for first in range(count)]

    def sample(self, examples: np.ndarray, key: int, small: bool) -> Sample:
        queries = self.task.training_queries(examples, self.config.sampler, key)
        batch = self.subgraphs(queries, self._small if small else self.sizes, key)
        return Sample(batch, *softmax_table(self.dataset.graph, queries, batch.entity, batch.query, batch.position))

    def loss(self, sample: Sample, key: int) -> Tensor:
        """Softmax cross-entropy over a subgraph's entities and "outside", with other true answers masked."""
        return self.model.loss(self.model.backend.send(self.inputs(sample, key)))

    def inputs(self, sample: Sample, key: int) -> Inputs:
        """What `Predictor.loss` reads of `sample`, still on the host."""
        batch, table, target = sample
        outside = self._tied_outside(batch) if self.model.outside is None else None
        return self.model.inputs(batch, key)._replace(softmax_table=table, softmax_target=target, outside=outside)

    def subgraphs(self, queries: Queries, sizes: Sizes, key: int = EVALUATION_KEY) -> Batch:
        """The batch, as this predictor needs it."""
        predictor = self.config.predictor
        depth = predictor.layers if predictor.mask_unreached else None
        features, degrees = predictor.features, predictor.degree_scaling
        return self.sampler.sample(
            queries, sizes, key, features=features, rules=predictor.has_rules, degrees=degrees, depth=depth
        )

    @torch.no_grad()
    def believe_alone(self, queries: Queries, sizes: Sizes | None = None) -> Beliefs:
        """What the predictor makes of some queries, with no scorer. It sees none of the edges that they hide."""
        graph, batch = self.dataset.graph, self.subgraphs(queries, sizes or self.sizes)
        scores = finite((self.model.eval() if self.model.training else self.model)(batch))
        if self.model.outside is None:
            rest = self._tied_outside(batch)
        else:
            rest = self.model.outside.numpy(force=True)[queries.relation]
        return Beliefs(graph, queries, batch, Scored(batch.query, batch.entity, scores), rest)

    def believe(self, queries: Queries, sizes: Sizes | None = None, explain: bool = False) -> Beliefs:
        """What the whole model makes of some queries. With `explain`, also how much each scorer adds."""
        return self.believe_alone(queries, sizes)

    def score(self, head: np.ndarray, relation: np.ndarray, sizes: Sizes | None = None) -> tuple[Scored, np.ndarray]:
        """The scored candidates of some queries, and each one's number of edges."""
        beliefs = self.believe(make_queries(self.dataset.graph, head, relation), sizes)
        return beliefs.scored, np.bincount(beliefs.batch.query, beliefs.batch.in_degree, len(head))

    def rank(self, split: str, queries: slice, threads: int, sizes: Sizes | None = None) -> Ranked:
        """The ranks of some `queries` of `split`, under the model's own sizes or others."""
        held, batch = self.task.held_out(split, queries.start, queries.stop), self.scoring_batch(sizes or self.sizes)
        score = partial(self.score, sizes=sizes)
        return rank_split(self.dataset, split, held, score, self.model.outside is not None, batch, threads)

    def assess(self, split: str, queries: slice, threads: int = 1) -> Assessment:
        ranked, words = self.rank(split, queries, threads), protocol(self.dataset, split)
        if len(ranked.rank) < self.task.size(split):
            words += f"; a fixed sample of the {self.task.size(split):,} queries"
        # OGB's negatives hold no true answers to correct for.
        scores = ranked.scores() if self.dataset.evaluator else ranked.corrected_scores()
        means = {name: float(values.mean()) for name, values in ranked.figures().items()}
        evaluate = partial(summarise, ranked, self.dataset.relations, split, words)
        return Assessment(scores, evaluate, as_metrics(means, split))

    def infer(self, queries: int) -> int:
        head, relation = self.task.probe(queries)[:2]
        batch = self.scoring_batch(self.sizes)
        for first in range(0, len(head), batch):
            self.score(head[first : first + batch], relation[first : first + batch])
        return len(head)

    def refine(self, space: Space, limit: int, threads: int) -> None:
        rank = partial(self.rank, "valid", slice(limit), threads)
        sampler = tune_ratios(self.dataset, self.config.sampler, space, rank)
        self.config = self.config.model_copy(update={"sampler": sampler})
        self.sizes = sizes_of(sampler, self.dataset.graph, self.dataset.relations)

    def store(self, folder: Path) -> None:
        self.task.store(folder)
        counts = {"entities": self.sizes.entities.tolist(), "edges": self.sizes.edges.tolist()}
        (folder / "sizes.json").write_text(json.dumps(counts), encoding="utf-8")

    @classmethod
    def reopen(cls, folder: Path, config: Config, data: str | None, device: torch.device) -> "LinkLearner":
        from autosub.tasks.link.task import LinkTask

        assert isinstance(config, LinkConfig)
        task = LinkTask.reopen(folder, config, data)
        counts = read_json(folder / "sizes.json")
        return cls(task, config, device, Sizes(np.array(counts["entities"]), np.array(counts["edges"])))

    def on(self, task: "LinkTask") -> "LinkLearner":
        """This trained model, reasoning over another graph whose first relations are the same."""
        learner = LinkLearner(task, self.config, self.device, self.sizes)
        learner.model = self.model
        return learner

    def _tied_outside(self, batch: Batch) -> np.ndarray:
        """`[queries]`: one score for all the entities outside each subgraph, if each of them scores zero."""
        others = np.maximum(self.dataset.graph.entities - np.bincount(batch.query), 1)
        return np.log(others, dtype=np.float32)

    def scoring_batch(self, sizes: Sizes) -> int:
        """How many queries to score at once."""
        return min(SCORING_BATCH, 2 * self._pass_size(sizes))

    def _pass_size(self, sizes: Sizes) -> int:
        """The queries that go through the model at once. A step adds up its passes' gradients."""
        predictor, edges = self.config.predictor, int(sizes.edges.max())
        values, unfused = int(sizes.entities.max()) * predictor.dim, edges * predictor.dim * (":" in predictor.message)
        needed = predictor.layers * (_STATE_BYTES * values + _MESSAGE_BYTES * unfused) + _EDGE_BYTES * edges
        most_values = PASS_VALUES.get(self.device.type, PASS_VALUES["cuda"])
        cached = int(most_values / (sizes.entities.mean() * predictor.dim))
        return max(1, min(cached, PASS_EDGES // edges, int(self._room / needed)))
