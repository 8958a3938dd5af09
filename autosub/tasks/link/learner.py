"""A sampler and a predictor on one graph: their loss and their results."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from autosub.config.link import LinkConfig
from autosub.config.space import Space
from autosub.models.backends import backend_for
from autosub.models.inputs import Inputs
from autosub.models.predictor import Predictor
from autosub.sampling.hashing import EVALUATION_KEY
from autosub.sampling.subgraph.batch import Batch
from autosub.sampling.subgraph.queries import Queries, make_queries
from autosub.sampling.subgraph.sampler import SubgraphSampler
from autosub.sampling.subgraph.sizes import Sizes, sizes_of
from autosub.scorers.registry import SCORERS
from autosub.tasks.intervals import Scores
from autosub.tasks.link.answer_distribution import AnswerDistribution
from autosub.tasks.link.baselines import parts_alone
from autosub.tasks.link.combining import fit_ensemble, rank_by_fold
from autosub.tasks.link.ensemble import ScorerEnsemble
from autosub.tasks.link.evaluation import rank_split
from autosub.tasks.link.heldout import HeldOut
from autosub.tasks.link.metrics import Ranked
from autosub.tasks.link.ranking import Scored
from autosub.tasks.link.ratios import tune_ratios
from autosub.tasks.link.saved_ensemble import ensemble_state, restore_ensemble
from autosub.tasks.link.scorer_selection import ScorerSelector, prepare_scorers
from autosub.tasks.link.targets import softmax_table
from autosub.tasks.memory import free_bytes, turn_on
from autosub.tasks.scorer_budget import ScorerBudget, ScorerReport
from autosub.tasks.task import Assessment, Learner, as_metrics, finite
from autosub.tasks.threads import available_cores

if TYPE_CHECKING:
    from autosub.tasks.link.task import LinkTask

type Predict = Callable[[np.ndarray, np.ndarray], AnswerDistribution]

SCORING_BATCH = 16
PASS_VALUES = {"cpu": 2**18, "cuda": 2**24}
"""A pass takes as many queries as give states of this many values: on the CPU, what its cache holds."""
PASS_EDGES = 2**22
LEAST_SHARES = 8
"""A pass may take the free memory divided by this, or by twice the cores: other threads and trials need some too."""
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
    _scorer_state: bytes | None = None

    def __init__(self, task: "LinkTask", config: LinkConfig, device: torch.device, sizes: Sizes | None = None) -> None:
        self.task, self.config, self.device, self.dataset = task, config, device, task.dataset
        graph = self.dataset.graph
        self.sampler = SubgraphSampler(graph, config.sampler)
        self.sizes = sizes or sizes_of(config.sampler, graph, self.dataset.relations)
        self._room = free_bytes(device) / max(LEAST_SHARES, 2 * available_cores() if device.type == "cpu" else 0)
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
        return focus.examples(examples, key, is_focused)

    def parts(self, examples: np.ndarray, threads: int, small: bool) -> list[np.ndarray]:
        rounds = -(-len(examples) // (threads * self._pass_size(self._small if small else self.sizes)))
        count = min(rounds * threads, len(examples))
        return [examples[first::count] for first in range(count)]

    def sample(self, examples: np.ndarray, key: int, small: bool) -> Sample:
        queries = self.task.training_queries(examples, self.config.sampler, key, self.config.training.cold_start)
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
    def predict_alone(self, queries: Queries, sizes: Sizes | None = None) -> AnswerDistribution:
        """The predictor's scores for some queries, with no scorer. It sees none of the edges that the queries hide."""
        graph, batch = self.dataset.graph, self.subgraphs(queries, sizes or self.sizes)
        with turn_on(self.device):
            scores = finite((self.model.eval() if self.model.training else self.model).infer(batch))
        if self.model.outside is None:
            rest = self._tied_outside(batch)
        else:
            rest = self.model.outside.numpy(force=True)[queries.relation]
        return AnswerDistribution(graph, queries, batch, Scored(batch.query, batch.entity, scores), rest)

    def predict(self, queries: Queries, sizes: Sizes | None = None, explain: bool = False) -> AnswerDistribution:
        """The whole model's scores for some queries. With `explain`, also how much each scorer adds."""
        return self._revised(self.predict_alone(queries, sizes), self.ensemble, len(self.dataset.graph.degree), explain)

    def ask_predictor(self, head: np.ndarray, relation: np.ndarray, answer: np.ndarray) -> np.ndarray:
        """The log-probability that the predictor gives each answer, on small subgraphs."""
        distinct, query = np.unique(np.c_[head, relation], axis=0, return_inverse=True)
        result, batch = np.zeros(len(head), np.float32), self.scoring_batch(self._small)
        for first in range(0, len(distinct), batch):
            distribution = self.predict_alone(
                make_queries(self.dataset.graph, *distinct[first : first + batch].T), self._small
            )
            own = (query >= first) & (query < first + batch)
            result[own] = distribution.log_probability(query[own] - first, answer[own])
        return result

    def entities_of(self, split: str) -> int:
        """How many entities can be answers in a held-out `split`. Validation knows nothing of the test's."""
        return self.dataset.entity_count if split == "test" else self.dataset.valid_entities

    def rank(self, split: str, queries: slice, threads: int, sizes: Sizes | None = None) -> Ranked:
        """The ranks of some `queries` of `split`, under the model's own sizes or others.

        No query is judged by a combiner that was fitted on it.
        """
        held, ensemble = self.task.held_out(split, queries.start, queries.stop), self.ensemble

        def rank_with(ensemble: ScorerEnsemble | None, held: HeldOut) -> Ranked:
            def predict(head: np.ndarray, relation: np.ndarray) -> AnswerDistribution:
                alone = self.predict_alone(make_queries(self.dataset.graph, head, relation), sizes)
                return self._revised(alone, ensemble, self.entities_of(split))

            return self.rank_by(predict, split, held, threads, sizes)

        if ensemble is None or split != "valid" or ensemble.fitted_on != self.dataset.fingerprint:
            return rank_with(ensemble, held)
        return rank_by_fold(held, len(ensemble.combiners), lambda part, fold: rank_with(ensemble.for_fold(fold), part))

    def rank_by(self, predict: Predict, split: str, held: HeldOut, threads: int, sizes: Sizes | None = None) -> Ranked:
        """The ranks of the queries `held`, where `predict` scores each batch of heads and relations."""

        def score(head: np.ndarray, relation: np.ndarray) -> tuple[Scored, np.ndarray]:
            distribution = predict(head, relation)
            return distribution.scored, np.bincount(distribution.batch.query, distribution.batch.in_degree, len(head))

        batch = self.scoring_batch(sizes or self.sizes)
        return rank_split(self.dataset, split, held, score, self.model.outside is not None, batch, threads)

    def assess(self, split: str, queries: slice, threads: int = 1) -> Assessment:
        ranked = self.rank(split, queries, threads)
        means = {name: float(values.mean()) for name, values in ranked.metrics().items()}
        evaluate = partial(self.task.summarise, ranked, split)
        return Assessment(self._scores(ranked), evaluate, as_metrics(means, split))

    def infer(self, queries: int) -> int:
        head, relation = self.task.probe(queries)[:2]
        batch = self.scoring_batch(self.sizes)
        for first in range(0, len(head), batch):
            self.predict(make_queries(self.dataset.graph, head[first : first + batch], relation[first : first + batch]))
        return len(head)

    def refine(self, space: Space, limit: int, threads: int) -> None:
        rank = partial(self.rank, "valid", slice(limit), threads)
        sampler = tune_ratios(self.dataset, self.config.sampler, space, rank)
        self.config = self.config.model_copy(update={"sampler": sampler})
        self.sizes = sizes_of(sampler, self.dataset.graph, self.dataset.relations)

    def prepare_scorers(self, seconds: float) -> None:
        prepare_scorers(self, seconds)

    def train_scorers(self, scorer_budget: ScorerBudget, threads: int) -> list[ScorerReport]:
        ensemble, reports = ScorerSelector(self, scorer_budget, threads).run()
        self._adopt(ensemble)
        return reports

    def combine_scorers(self, limit: int, threads: int) -> Scores | None:
        if self.ensemble is None:
            return None
        ensemble, alone = fit_ensemble(self, self.ensemble, limit, threads)
        self._adopt(ensemble)
        return self._scores(alone)

    def keep_scorers(self, names: Sequence[str]) -> None:
        if self.ensemble:
            self._adopt(ScorerEnsemble({name: self.ensemble.scorers[name] for name in names}))

    def scorer_state(self) -> bytes | None:
        return self._scorer_state

    def restore_scorers(self, state: bytes | None) -> None:
        self._scorer_state = state
        vars(self).pop("_restored", None)

    @property
    def ensemble(self) -> ScorerEnsemble | None:
        """Its scorers and their combiners, if it has any that work on this data."""
        return self._restored[0]

    @property
    def remarks(self) -> list[str]:
        return self._restored[1]

    @property
    def scorers(self) -> tuple[str, ...]:
        return tuple(self.ensemble.scorers) if self.ensemble else ()

    @cached_property
    def _restored(self) -> tuple[ScorerEnsemble | None, list[str]]:
        """Only on first use, since a saved model is often opened just to be moved to another graph."""
        if self._scorer_state is None:
            return None, []
        named = SCORERS if self.config.scorers == "auto" else self.config.scorers
        return restore_ensemble(self._scorer_state, named, self.task.table, self.config.seed)

    def _adopt(self, ensemble: ScorerEnsemble) -> None:
        self._scorer_state = ensemble_state(ensemble) if ensemble.scorers else None
        self._restored = (ensemble if ensemble.scorers else None), []

    def parts_alone(self, split: str, limit: int, threads: int) -> dict[str, float]:
        return parts_alone(self, split, limit, threads)

    def store(self, folder: Path) -> None:
        self.task.store(folder)
        counts = {"entities": self.sizes.entities.tolist(), "edges": self.sizes.edges.tolist()}
        (folder / "sizes.json").write_text(json.dumps(counts), encoding="utf-8")

    def on(self, task: "LinkTask") -> "LinkLearner":
        """This trained model, reasoning over another graph with the same relations."""
        assert task.dataset.graph.relations == self.model.relations, "the kernels check no bounds"
        learner = LinkLearner(task, self.config, self.device, self.sizes)
        learner.model = self.model
        learner.restore_scorers(self.scorer_state())
        return learner

    def _revised(
        self, alone: AnswerDistribution, ensemble: ScorerEnsemble | None, entities: int, explain: bool = False
    ) -> AnswerDistribution:
        return (
            ensemble.revise(alone, ensemble.describe(alone, entities, self.ask_predictor), explain)
            if ensemble
            else alone
        )

    def _scores(self, ranked: Ranked) -> Scores:
        """OGB's negatives hold no true answers to correct for."""
        return ranked.scores() if self.dataset.evaluator else ranked.corrected_scores()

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
