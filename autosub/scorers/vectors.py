"""The scorers `vectors` and `encoder`, which work from a given vector for each entity."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from autosub.data.entities.table import EntityTable
from autosub.scorers import encoding
from autosub.scorers.contrast import ContrastiveScorer, Step, adagrad, log_probabilities, softmax_slopes
from autosub.scorers.lists import Lists, weights_of
from autosub.scorers.peers import PEERS, Surroundings, with_logs
from autosub.scorers.pool import POOL_SIZE, Pool, best_connected
from autosub.scorers.scorer import Asked, Opinion, State
from autosub.scorers.terms import has_linked_text

WIDTH = 192
"""Wider vectors are cut down to their principal components, since a query's cost grows with the width."""
HIDDEN, RATE = 384, 0.03
PROPOSED = 8
"""How many entities each way of searching proposes."""
_FIRST_SCALE = 10.0
"""The tower starts out ranking by cosine, times this."""
_ROWS_AT_ONCE = 2**16


class GivenVectorsScorer(ContrastiveScorer):
    """Compares a candidate's vector with that of the head, of the head's neighbours and of its known answers.

    Entities whose vectors resemble the head's vote for what they are linked to. And a small network, the *tower*,
    learns from the training triples where the answer's vector should lie. None of it has weights for any entity.
    """

    epochs = 12

    def __init__(self, table: EntityTable, seed: int, state: State | None = None) -> None:
        super().__init__(table, seed, state)
        self.members, given = best_connected(self.graph), self.given(state)
        self._basis = _principal_axes(given[self.members]) if state is None else state["basis"]
        self._vectors = _projected(given[: len(self.graph.degree)], self._basis)
        edgeless = np.arange(self.graph.entities, len(self.graph.degree))
        pooled = np.r_[self.members, edgeless[: POOL_SIZE - len(self.members)]]
        self._pool, self._around = Pool(self.graph, pooled, self._vectors[pooled]), Surroundings(self.graph)
        weights = self._first_weights()
        self.weights = nn.ParameterDict(
            weights if state is None else {key: torch.tensor(state[key]) for key in weights}
        )

    @abstractmethod
    def given(self, state: State | None) -> np.ndarray:
        """A vector for each row of the table; zeros for an entity that has none."""

    def state(self) -> State:
        return {"basis": self._basis} | {name: weight.numpy(force=True) for name, weight in self.weights.items()}

    def grown(self, table: EntityTable, seed: int) -> "GivenVectorsScorer":
        grown = type(self)(table, seed, self.state())
        weights = grown._first_weights()  # with rows for new relations
        for name, learnt in self.weights.items():
            weights[name][: len(learnt)] = learnt.detach()
        grown.weights = nn.ParameterDict(weights)
        grown.resume_from(self)
        return grown

    @torch.enable_grad()
    def learn(self, step: Step) -> None:
        queries, vectors = self._tower(step.head, step.relation), self._vectors
        by_query, _ = softmax_slopes(queries, vectors[step.answer], vectors[step.negatives], len(self.members))
        gradients = torch.autograd.grad(queries, list(self.weights.values()), by_query)
        for (name, weight), gradient in zip(self.weights.items(), gradients, strict=True):
            rows = np.arange(len(weight))
            adagrad(weight.detach().numpy(), self._squares[name], rows, gradient.numpy(), self.pace * RATE)

    @cached_property
    def _squares(self) -> dict[str, np.ndarray]:
        return {name: np.zeros(weight.shape, np.float32) for name, weight in self.weights.items()}

    @torch.no_grad()
    def consult(self, asked: Asked) -> Opinion:
        pool, own, expected = self._pool, self._vectors[asked.head], self._tower(asked.head, asked.relation)
        neighbours, answers = self._mean(self._around.neighbours(asked)), self._mean(self._around.known_answers(asked))
        peers = pool.best(pool.compare(asked, own), PEERS)
        votes = self._around.votes(asked, peers)
        scores = pool.without_known(asked, pool.compare(asked, expected))
        found, normaliser = [pool.best(scores, PROPOSED), peers, *votes], pool.normaliser(scores)

        def figures(candidates: np.ndarray) -> np.ndarray:
            vectors = self._vectors[candidates]
            cosines = torch.bmm(vectors, torch.stack([own, neighbours, answers], dim=2)).numpy()
            alike = with_logs([*cosines.transpose(2, 0, 1), *(weights_of(each, candidates) for each in votes)])
            return np.concatenate([log_probabilities(expected, vectors, normaliser)[:, :, None], alike], axis=2)

        return Opinion(np.concatenate([each.item[:, :PROPOSED] for each in found], axis=1), figures)

    def _first_weights(self) -> dict[str, Tensor]:
        width, relations = self._vectors.shape[1], self.graph.relations
        random = torch.Generator().manual_seed(self.seed)
        return {
            "into": torch.randn(width, HIDDEN, generator=random),
            "gate": torch.randn(relations, HIDDEN, generator=random),
            "out": torch.zeros(HIDDEN, width),
            "scale": torch.ones(relations, width),
            "offset": torch.zeros(relations, width),
        }

    def _tower(self, head: np.ndarray, relation: np.ndarray) -> Tensor:
        """`[queries, width]`: where each query's answer should lie."""
        weights, own, rows = self.weights, self._vectors[head], torch.from_numpy(relation)
        gate, scale, offset = (F.embedding(rows, weights[name]) for name in ("gate", "scale", "offset"))
        hidden = (own @ weights["into"]) * gate.relu()
        return _FIRST_SCALE * (own * scale + offset) + hidden @ weights["out"]

    def _mean(self, entities: Lists) -> Tensor:
        weight = torch.from_numpy(entities.weight)[:, None]
        return F.normalize(torch.bmm(weight, self._vectors[entities.item])[:, 0])


class VectorsScorer(GivenVectorsScorer):
    """The scorer `vectors`, which uses the user's own vectors."""

    @classmethod
    def lacks(cls, table: EntityTable, state: State | None = None) -> str | None:
        has_vectors = table.vectors is not None and table.vectors[: table.dataset.graph.entities].any()
        return None if has_vectors else "`entities.vectors`"

    def given(self, state: State | None) -> np.ndarray:
        assert self.table.vectors is not None
        return self.table.vectors


class EncoderScorer(GivenVectorsScorer):
    """The scorer `encoder`, which uses a text model's vectors. They are saved, so only new texts need that model."""

    @classmethod
    def lacks(cls, table: EntityTable, state: State | None = None) -> str | None:
        has_both = table.settings.encoder and has_linked_text(table)
        return None if has_both else "texts, and a model in `entities.encoder`"

    def given(self, state: State | None) -> np.ndarray:
        saved = None if state is None else encoding.Encoded(state["text_hashes"], state["text_vectors"])
        self._encoded = encoding.encode_table(self.table, saved)
        return self._encoded.vectors

    def state(self) -> State:
        return super().state() | {"text_hashes": self._encoded.hashes, "text_vectors": self._encoded.vectors}


def _principal_axes(vectors: np.ndarray) -> np.ndarray:
    """`[1 + axes, given width]`: the mean of `vectors`, and then the directions in which they vary most."""
    present = vectors[vectors.any(axis=1)].astype(np.float32)
    mean = present.sum(axis=0, keepdims=True) / max(len(present), 1)
    centred = present - mean
    _, axes = np.linalg.eigh(centred.T @ centred)
    return np.concatenate([mean, axes.T[::-1][:WIDTH]])


def _projected(vectors: np.ndarray, basis: np.ndarray) -> Tensor:
    """Of length one, or zero for an entity that has no vector."""
    result = torch.empty(len(vectors), len(basis) - 1)
    for first in range(0, len(vectors), _ROWS_AT_ONCE):
        part = vectors[first : first + _ROWS_AT_ONCE]
        centred = (part - basis[0]) * part.any(axis=1, keepdims=True)
        result[first : first + len(part)] = F.normalize(torch.from_numpy(centred @ basis[1:].T))
    return result
