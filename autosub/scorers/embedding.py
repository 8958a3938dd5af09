"""The scorer `embedding`: a learned vector for each entity, as in ComplEx with the N3 penalty (Lacroix et al., 2018).

The predictor has no weights for any entity, so it cannot remember one. This can.
"""

import json
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from autosub.data.entities.table import EntityTable
from autosub.scorers.contrast import BATCH, ContrastiveScorer, log_probabilities
from autosub.scorers.lists import linked
from autosub.scorers.pool import Pool, best_connected
from autosub.scorers.scorer import NOBODY, Asked, Opinion, State

WIDTH = 128
"""Real parts, and then as many imaginary ones."""
PENALTY = 0.05
CONTEXT = 8
"""So many of its neighbours add to a head's own vector, which says little if the head has few triples."""
PROPOSED = 16


class EmbeddingScorer(ContrastiveScorer):
    """Row 0 of the entities' weights stands for every entity that has no vector of its own."""

    rate = 0.1
    epochs = 40

    def __init__(self, table: EntityTable, seed: int, state: State | None = None) -> None:
        super().__init__(table, seed, state)
        self._row = np.zeros(len(self.graph.degree) + 1, np.int64)  # the last is `NOBODY`'s
        if state is None:
            self.members = best_connected(self.graph)
            self.names = table.names().take(self.members).to_pylist()
            self._row[self.members] = np.arange(1, len(self.members) + 1)
            weights = self._first_weights()
        else:
            self.names = _names(state)
            self._row[:-1] = _rows_by_name(table, self.names)[: len(self.graph.degree)]
            self.members = np.flatnonzero(self._row)
            weights = {name: torch.tensor(array) for name, array in state.items() if name != "names"}
        self.weights = nn.ParameterDict(weights)

    @classmethod
    def lacks(cls, table: EntityTable, state: State | None = None) -> str | None:
        if state is None:
            return None
        names = _names(state)
        is_familiar = 2 * np.count_nonzero(_rows_by_name(table, names)) >= min(len(names), table.count)
        return None if is_familiar else "the entities that it was trained on"

    @property
    def vectors(self) -> np.ndarray:
        """`[entities, WIDTH]`, in the order of `names`."""
        return self.weights["entity"].numpy(force=True)[1:]

    def state(self) -> State:
        return super().state() | {"names": np.frombuffer(json.dumps(self.names).encode(), np.uint8)}

    def train(self, examples: int) -> None:
        self.__dict__.pop("_pool", None)
        super().train(examples)

    def training_vectors(
        self, head: np.ndarray, relation: np.ndarray, answer: np.ndarray, negatives: np.ndarray
    ) -> tuple[Tensor, Tensor, Tensor]:
        queries, factors = self._queries(head, relation, answer)
        entities = self._lookup(np.r_[answer, negatives])
        cubes = _modulus_cubed(torch.cat([*factors, entities[:BATCH]]))
        return queries, entities, PENALTY * cubes.sum()

    @torch.no_grad()
    def consult(self, asked: Asked) -> Opinion:
        pool, (queries, _) = self._pool, self._queries(asked.head, asked.relation)
        scores = pool.without_known(asked, pool.compare(asked, queries))
        best, normaliser = pool.best(scores, PROPOSED), pool.normaliser(scores)
        confidence = best.weight[:, :1] - normaliser.numpy()

        @torch.no_grad()
        def figures(candidates: np.ndarray) -> np.ndarray:
            own = log_probabilities(queries, self._lookup(candidates), normaliser)
            return np.stack([own, np.broadcast_to(confidence, own.shape)], axis=2)

        return Opinion(best.item, figures)

    @cached_property
    def _pool(self) -> Pool:
        return Pool(self.graph, self.members, self._lookup(self.members).detach())

    def _first_weights(self) -> dict[str, Tensor]:
        def small(rows: int) -> Tensor:
            return 0.01 * torch.randn(rows, WIDTH, generator=self.random)

        relations = self.graph.relations
        by_relation = {name: small(relations) for name in ("relation", "context", "offset")}
        return {"entity": small(len(self.members) + 1), **by_relation}

    def _lookup(self, entity: np.ndarray) -> Tensor:
        return F.embedding(torch.from_numpy(self._row[entity]), self.weights["entity"], sparse=True)

    def _queries(self, head: np.ndarray, relation: np.ndarray, answer: np.ndarray | None = None) -> tuple:
        """`[queries, WIDTH]`, and the factors that the penalty falls on. A training query does not see its `answer`."""
        rows = torch.from_numpy(relation)
        turn, context_turn, offset = (
            F.embedding(rows, self.weights[name]) for name in ("relation", "context", "offset")
        )
        neighbours = linked(self.graph, head, np.full(len(head), NOBODY), CONTEXT).item
        is_seen = (neighbours != NOBODY) if answer is None else (neighbours != NOBODY) & (neighbours != answer[:, None])
        counts = is_seen.sum(axis=1)
        members, starts = torch.from_numpy(self._row[neighbours[is_seen]]), torch.from_numpy(counts.cumsum() - counts)
        context = F.embedding_bag(members, self.weights["entity"], starts, mode="mean", sparse=True)
        own = self._lookup(head)
        return _complex_product(own, turn) + _complex_product(context, context_turn) + offset, (own, turn)


def _complex_product(one: Tensor, other: Tensor) -> Tensor:
    (a, b), (c, d) = one.chunk(2, dim=1), other.chunk(2, dim=1)
    return torch.cat([a * c - b * d, a * d + b * c], dim=1)


def _modulus_cubed(vectors: Tensor) -> Tensor:
    real, imaginary = vectors.chunk(2, dim=1)
    squared = real * real + imaginary * imaginary + 1e-12
    return squared * squared.sqrt()


def _names(state: State) -> list[str]:
    return json.loads(state["names"].tobytes())


def _rows_by_name(table: EntityTable, names: list[str]) -> np.ndarray:
    """For each entity of `table`, one more than its place among `names`, or else zero."""
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.index_in(table.names(), pa.array(names, pa.large_string())).fill_null(-1).to_numpy() + 1
