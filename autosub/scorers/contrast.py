"""Trains a query's vector to lie nearer to its answer's than to those of other entities."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from autosub.data.entities.table import EntityTable
from autosub.scorers.scorer import Scorer, State

BATCH = 512
NEGATIVES = 512
"""The other entities, drawn evenly, against which all queries of a step rank their answers."""
LOWEST = -16.0
"""A log-probability counts as no lower than this, so that one scorer's certainty cannot rule an answer out."""


class ContrastiveScorer(Scorer):
    """A subclass sets `weights`, and gives the vectors. Adagrad needs no schedule, so training may end at any step.

    Attributes:
        members: The entities that training may draw, sorted.
    """

    rate: float
    epochs: int
    weights: nn.ParameterDict
    members: np.ndarray

    def __init__(self, table: EntityTable, seed: int, state: State | None = None) -> None:
        super().__init__(table, seed, state)
        self.most_examples = self.epochs * 2 * len(table.dataset.train)
        self.random = torch.Generator().manual_seed(seed)
        self._optimiser: torch.optim.Optimizer | None = None

    @abstractmethod
    def training_vectors(
        self, head: np.ndarray, relation: np.ndarray, answer: np.ndarray, negatives: np.ndarray
    ) -> tuple[Tensor, Tensor, Tensor | float]:
        """The queries' vectors; those of `answer` and then of `negatives`; and the summed penalty on them."""

    def train(self, examples: int) -> None:
        optimiser = self._optimiser = self._optimiser or torch.optim.Adagrad(self.weights.parameters(), self.rate)
        for _ in range(-(-examples // BATCH)):
            optimiser.zero_grad()
            with torch.enable_grad():
                self._loss().backward()
            with torch.sparse.check_sparse_tensor_invariants(enable=False):  # torch warns unless it is told
                optimiser.step()

    def state(self) -> State:
        return {name: weight.numpy(force=True) for name, weight in self.weights.items()}

    def _loss(self) -> Tensor:
        train = self.table.dataset.train
        example = self._draw(2 * len(train), BATCH)
        triples, is_backwards = train[example >> 1].astype(np.int64), example & 1
        head, answer = np.where(is_backwards, triples[:, ::-2].T, triples[:, ::2].T)
        negatives = self.members[self._draw(len(self.members), NEGATIVES)]
        queries, entities, penalty = self.training_vectors(head, 2 * triples[:, 1] + is_backwards, answer, negatives)

        # The negatives stand for all entities, so each counts as many.
        right = torch.linalg.vecdot(queries, entities[:BATCH]) - np.log(max(len(self.members) / NEGATIVES, 1))
        wrong = torch.logsumexp(queries @ entities[BATCH:].T, 1)
        return (F.softplus(wrong - right).sum() + penalty) / BATCH

    def _draw(self, below: int, count: int) -> np.ndarray:
        return torch.randint(below, (count,), generator=self.random).numpy()


def log_probabilities(queries: Tensor, candidates: Tensor, normaliser: Tensor) -> np.ndarray:
    """`[queries, n]`, from `[queries, width]` and `[queries, n, width]` vectors."""
    scores = torch.bmm(candidates, queries[:, :, None])[:, :, 0]
    return (scores - normaliser).clamp(LOWEST, 0).numpy()
