"""Trains a query's vector to lie nearer to its answer's than to those of other entities."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from autosub.data.entities.table import EntityTable
from autosub.jit import kernel
from autosub.sampling.subgraph.queries import example_queries
from autosub.scorers.scorer import Scorer, State

BATCH = 512
NEGATIVES = 512
"""The other entities, drawn evenly, against which all queries of a step rank their answers."""
LOWEST = -16.0
"""A log-probability counts as no lower than this, so that one scorer's certainty cannot rule an answer out."""
RESUMED_PACE = 0.2
"""Adagrad's sums are not saved, and without them its first steps at the full rate would undo what was learnt."""
RESUMED_EPOCHS, RESUMED_EXAMPLES_A_TRIPLE = 2, 40
"""Resumed training takes so many examples for each added triple, but at least so many epochs."""


class Step(NamedTuple):
    """Training queries, whose first three arrays are `[BATCH]`."""

    head: np.ndarray
    relation: np.ndarray
    answer: np.ndarray
    negatives: np.ndarray


class ContrastiveScorer(Scorer):
    """Subclasses use Adagrad, which needs no schedule, so training may end at any step.

    Attributes:
        members: The entities that can be negatives, sorted.
        pace: The factor on its learning rate.
    """

    pace = 1.0
    epochs: int
    members: np.ndarray

    def __init__(self, table: EntityTable, seed: int, state: State | None = None) -> None:
        super().__init__(table, seed, state)
        self.most_examples = self.epochs * 2 * len(table.dataset.train)
        self.random = np.random.default_rng(seed)

    @abstractmethod
    def learn(self, step: Step) -> None:
        """Take one step."""

    def resume_from(self, trained: "ContrastiveScorer") -> None:
        """Train briefly and gently, as it has the weights that `trained` learnt on a part of this graph."""
        triples, before = len(self.table.dataset.train), len(trained.table.dataset.train)
        self.pace = RESUMED_PACE
        if self.graph.relations == trained.graph.relations:
            wanted = max(RESUMED_EXAMPLES_A_TRIPLE * (triples - before), RESUMED_EPOCHS * 2 * triples)
            self.most_examples = min(wanted, self.most_examples)

    def train(self, examples: int) -> None:
        train = self.table.dataset.train
        for _ in range(-(-examples // BATCH)):
            queries = example_queries(train, self.random.integers(2 * len(train), size=BATCH))
            self.learn(Step(*queries, self.random.choice(self.members, NEGATIVES)))


@torch.no_grad()
def softmax_slopes(queries: Tensor, answers: Tensor, negatives: Tensor, entities: int) -> tuple[Tensor, Tensor]:
    """The summed cross-entropy's gradient by the `queries`, and by the `answers` and then the `negatives`.

    The negatives stand for all `entities`, so each counts as many.
    """
    right = torch.linalg.vecdot(queries, answers)[:, None] - np.log(max(entities / len(negatives), 1))
    chances = torch.cat([right, queries @ negatives.T], dim=1).softmax(dim=1)
    missed, wrong = 1 - chances[:, :1], chances[:, 1:]
    return wrong @ negatives - missed * answers, torch.cat([-missed * queries, wrong.T @ queries])


def log_probabilities(queries: Tensor, candidates: Tensor, normaliser: Tensor) -> np.ndarray:
    """`[queries, n]`, from `[queries, width]` and `[queries, n, width]` vectors."""
    scores = torch.bmm(candidates, queries[:, :, None])[:, :, 0]
    return (scores - normaliser).clamp(LOWEST, 0).numpy()


@kernel
def adagrad(table: np.ndarray, squares: np.ndarray, rows: np.ndarray, gradients: np.ndarray, rate: float) -> None:
    """One step on some distinct `rows`. `squares` sums each weight's squared gradients so far."""
    for i, row in enumerate(rows):
        weights, summed, gradient = table[row], squares[row], gradients[i]
        for j in range(len(weights)):
            summed[j] += gradient[j] * gradient[j]
            weights[j] -= np.float32(rate) * gradient[j] / (np.sqrt(summed[j]) + np.float32(1e-8))
