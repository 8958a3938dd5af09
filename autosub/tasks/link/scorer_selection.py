"""Trains a config's scorers and, under `scorers: auto`, keeps those that improve the answers on validation."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import torch

from autosub.config.link import LinkConfig
from autosub.errors import AutosubError, InputError
from autosub.sampling.subgraph.queries import make_queries
from autosub.scorers.combiner import log_likelihoods
from autosub.scorers.encoding import prepare_encoder
from autosub.scorers.registry import SCORERS, scorer_class
from autosub.scorers.scorer import Scorer
from autosub.tasks.intervals import Scores
from autosub.tasks.link import leaning
from autosub.tasks.link.answer_distribution import AnswerDistribution
from autosub.tasks.link.combining import combiner_data, fit_folds, joined, relations_to_lean, survey
from autosub.tasks.link.ensemble import ScorerEnsemble
from autosub.tasks.memory import MemoryMeter
from autosub.tasks.scorer_budget import ScorerBudget, ScorerReport
from autosub.tasks.threads import expected_speedup, thread_pool

if TYPE_CHECKING:
    from autosub.tasks.link.learner import LinkLearner
    from autosub.tasks.link.task import LinkTask

MOST_QUERIES = 3000
"""The most validation queries on which a scorer is tried. The predictor's output for them is kept in memory."""
QUICK_FOLDS, QUICK_STEPS = 2, 50
"""A rough combiner is enough to tell whether a scorer helps."""
PROBABILITY_FLOOR = 0.02
"""A scorer is judged by the log of this plus the answer's probability: like MRR, that ignores moves far down a list."""
FIRST_SHARE = 0.4
"""A scorer gets the rest of its training only if it helps at all after this share."""
DEFAULT_EXAMPLES = 1_000_000
"""How many examples a scorer trains on, if no budget sets its time."""
ENCODING_SHARE = 0.65
"""The most of a budget that may go to encoding texts."""
_CHUNK_EXAMPLES = 8192
_TIMED_BATCHES = 4
_COPIES_IN_TRAINING = 2
"""Training holds a scorer's weights, and as much again for the optimiser."""


def wanted_scorers(config: LinkConfig, task: "LinkTask") -> list[str]:
    """The scorers that `config` names; under `auto`, all that this data allows and has a use for.

    Raises:
        InputError: The data lacks what a named scorer needs.
    """
    table = task.table
    if config.scorers == "auto":
        useful = [name for name in SCORERS if name != leaning.SCORER or relations_to_lean(task).any()]
        return [name for name in useful if not scorer_class(name).lacks(table)]
    for name in config.scorers:
        if need := scorer_class(name).lacks(table):
            raise InputError(f"The scorer {name} needs {need}.")
    return list(config.scorers)


def prepare_scorers(learner: "LinkLearner", seconds: float) -> None:
    """See `Learner.prepare_scorers`."""
    table = learner.task.table
    names = wanted_scorers(learner.config, learner.task)
    if not names:
        return
    if "encoder" in names and (needed := prepare_encoder(table)) > ENCODING_SHARE * max(seconds, 0):
        raise InputError(
            f"Encoding the texts would take about {needed:.0f}s, once. Give at least "
            f"--budget {math.ceil(1.2 * needed / ENCODING_SHARE / 60)}m, or leave `entities.encoder` out."
        )
    ensemble = ScorerEnsemble({name: scorer_class(name)(table, learner.config.seed) for name in names})
    distribution = learner.predict_alone(make_queries(learner.dataset.graph, *learner.task.probe(2)[:2]))
    ensemble.describe(distribution, learner.dataset.valid_entities, learner.ask_predictor)
    for scorer in ensemble.scorers.values():
        scorer.train(1)


class ScorerSelector:
    """Tries the scorers in turn. Under `auto`, each must fit `scorer_budget` and add to those kept before it."""

    def __init__(self, learner: "LinkLearner", scorer_budget: ScorerBudget, threads: int) -> None:
        self._learner, self._scorer_budget, self._threads = learner, scorer_budget, threads
        self._is_choosing = learner.config.scorers == "auto"
        self._deadline = time.monotonic() + (scorer_budget.most_seconds if self._is_choosing else math.inf)
        queries = min(scorer_budget.sample, MOST_QUERIES) if self._is_choosing else _TIMED_BATCHES * 16
        self._held = learner.task.held_out("valid", None, queries)
        self._distributions = survey(learner, self._held, threads, AnswerDistribution.without_edges)[1]
        self._kept: dict[str, Scorer] = {}
        self._results: list[ScorerReport] = []

    def run(self) -> tuple[ScorerEnsemble, list[ScorerReport]]:
        """The scorers to keep, trained but with no combiners yet; and a report for every scorer that was tried."""
        waiting = wanted_scorers(self._learner.config, self._learner.task)
        training_seconds = self._scorer_budget.training_seconds
        while waiting:
            to_train = sum(scorer_class(name).train is not Scorer.train for name in waiting)
            name = waiting.pop(0)
            try:
                result = self._try(name, training_seconds / max(to_train, 1))
            except AutosubError as error:
                if not self._is_choosing:
                    raise
                result = ScorerReport(name=name, dropped=str(error).rstrip("."), latency_ms=0, memory_mb=0)
            self._results.append(result)
            training_seconds -= result.train_seconds
        return ScorerEnsemble(self._kept), self._results

    def _try(self, name: str, seconds: float) -> ScorerReport:
        """Time a scorer, train it for up to `seconds`, and keep it unless it costs too much or does not help."""
        if time.monotonic() > self._deadline:
            return ScorerReport(name=name, dropped="no time was left", latency_ms=0, memory_mb=0)
        meter = MemoryMeter(torch.device("cpu"))
        scorer = scorer_class(name)(self._learner.task.table, self._learner.config.seed)
        megabytes = max(
            meter.peak_mb, _COPIES_IN_TRAINING * sum(array.nbytes for array in scorer.state().values()) / 1e6
        )
        result = ScorerReport(name=name, latency_ms=self._latency_ms(name, scorer), memory_mb=megabytes)
        if self._is_choosing and (obstacle := self._obstacle(result, scorer)):
            return result.model_copy(update={"dropped": obstacle})

        trainer = ScorerTrainer(scorer, min(seconds, self._deadline - time.monotonic()), self._threads)
        trainer.run(FIRST_SHARE if self._is_choosing else 1.0)
        if self._is_choosing and name == leaning.SCORER:  # too few queries concern it to prove its worth
            self._value = self._judge(self._kept | {name: scorer})
        elif self._is_choosing:
            before, value = self._value, self._judge(self._kept | {name: scorer})
            if value.value.mean() > before.value.mean() and trainer.run(1.0):
                value = self._judge(self._kept | {name: scorer})
            if not is_better(value, before):
                return result.model_copy(update={"dropped": "no gain", "train_seconds": trainer.seconds})
            self._value = value
        self._kept[name] = scorer
        return result.model_copy(update={"train_seconds": trainer.seconds})

    def _obstacle(self, result: ScorerReport, scorer: Scorer) -> str | None:
        """The reason why a scorer costs too much on top of those that are kept already; None if it does not."""
        scorer_budget, kept = self._scorer_budget, [each for each in self._results if not each.dropped]
        latency_ms = result.latency_ms + sum(each.latency_ms for each in kept)
        if latency_ms > scorer_budget.latency_ms:
            return "over the latency limit"
        if result.memory_mb + sum(each.memory_mb for each in kept) > scorer_budget.memory_mb:
            return "over the memory limit"
        share_a_ms = scorer_budget.queries / 1000 / expected_speedup(scorer_budget.threads) / scorer_budget.budget
        is_slow = result.latency_ms * share_a_ms > scorer.most_share or latency_ms * share_a_ms > Scorer.most_share
        return "too slow for the budget" if is_slow else None

    def _latency_ms(self, name: str, scorer: Scorer) -> float:
        """What a scorer adds to a query. The first to be kept also pays for choosing the candidates."""
        whole = self._describing_ms({name: scorer})
        return max(whole - self._describing_ms({}), 0) if self._kept else whole

    def _describing_ms(self, scorers: dict[str, Scorer]) -> float:
        learner, batches = self._learner, self._distributions[:: math.ceil(len(self._distributions) / _TIMED_BATCHES)]
        describe = partial(
            ScorerEnsemble(scorers).describe,
            entities=learner.dataset.valid_entities,
            ask_predictor=learner.ask_predictor,
        )
        with thread_pool(1):
            describe(batches[0])  # the first time, this also loads code
            start = time.thread_time()
            for distribution in batches:
                describe(replace(distribution))  # a copy has no cached values
            return 1000 * (time.thread_time() - start) / sum(len(distribution.rest) for distribution in batches)

    @cached_property
    def _value(self) -> Scores:
        """The result of `_judge` for the scorers kept so far. At first there are none, and the combiner works alone."""
        return self._judge({})

    def _judge(self, scorers: dict[str, Scorer]) -> Scores:
        """The floored log-probability of each validation answer with these `scorers`.

        Each query gets a quick combiner that was fitted without its fact.
        """
        read: Callable = partial(combiner_data, self._learner, ScorerEnsemble(scorers), self._held)
        with thread_pool(self._threads) as pool:
            examples, row, prior, _ = joined(list(pool.map(read, self._distributions)))
        fold = self._held.row[row] % QUICK_FOLDS
        combiners = fit_folds(self._learner, examples, fold, QUICK_FOLDS, self._threads, QUICK_STEPS)
        revised = np.choose(fold, [combiner.log_likelihoods(examples) for combiner in combiners])
        change = revised - log_likelihoods(examples.prior, examples.target)
        floored = np.log(np.exp(np.minimum(prior + change, 0)) + PROBABILITY_FLOOR)
        return Scores(floored, self._held.head[row], self._held.row[row])


def is_better(scores: Scores, others: Scores) -> bool:
    """Whether `scores` lead `others` by more than a standard error.

    The queries about one entity gain or lose together, so they count as one. The error is the spread that the total
    lead would have if each entity's lead had a random sign.
    """
    lead_by_entity = np.bincount(scores.entity, scores.value - others.value)
    return bool(lead_by_entity.sum() > np.linalg.norm(lead_by_entity))


class ScorerTrainer:
    """Trains a scorer for some seconds in all or, if they are infinite, on a fixed number of examples."""

    def __init__(self, scorer: Scorer, seconds: float, threads: int) -> None:
        self._scorer, self._most_seconds, self._threads = scorer, seconds, threads
        self._most_examples = min(scorer.most_examples, math.inf if math.isfinite(seconds) else DEFAULT_EXAMPLES)
        self.seconds, self._examples = 0.0, 0

    def run(self, share: float) -> bool:
        """Go on until this `share` of the training is done. Gives whether there was any to do."""
        first, threads_before = self._examples, torch.get_num_threads()
        torch.set_num_threads(self._threads)
        try:
            while self._examples < share * self._most_examples and self.seconds <= share * self._most_seconds:
                start = time.monotonic()
                self._scorer.train(_CHUNK_EXAMPLES)
                self._examples, self.seconds = self._examples + _CHUNK_EXAMPLES, self.seconds + time.monotonic() - start
        finally:
            torch.set_num_threads(threads_before)
        return self._examples > first
