"""The scorer `embedding`: a learned vector for each entity, as in ComplEx with the N3 penalty (Lacroix et al., 2018).

The predictor has no weights for particular entities, so it cannot remember facts about one. An embedding can. A head's
own vector says little if it has few triples, so its neighbours' vectors are added to it.
"""

import json
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from autosub.data.entities.table import EntityTable
from autosub.scorers import complex_steps
from autosub.scorers.contrast import BATCH, ContrastiveScorer, Step, adagrad, log_probabilities, softmax_slopes
from autosub.scorers.lists import linked
from autosub.scorers.pool import Pool, best_connected
from autosub.scorers.scorer import NOBODY, Asked, Opinion, State

WIDTH = 128
RATE, PENALTY = 0.1, 0.025
FEW_NEIGHBOURS = 16
"""A head with at most this many neighbours gets their vectors and its relation's offset. With more, both do harm."""
PROPOSED = 16


class EmbeddingScorer(ContrastiveScorer):
    """Its weights have three rows for each relation, one for all unknown entities, and one for each known entity."""

    epochs = 60

    def __init__(self, table: EntityTable, seed: int, state: State | None = None) -> None:
        super().__init__(table, seed, state)
        place = np.zeros(len(self.graph.degree) + 1, np.int64)  # the last is `NOBODY`'s
        self._unknown_row = 3 * self.graph.relations
        if state is None:
            self.members = best_connected(self.graph)
            self.names = table.names().take(self.members).to_pylist()
            place[self.members] = np.arange(1, len(self.members) + 1)
            shape = self._unknown_row + 1 + len(self.members), WIDTH
            self.weights = self.random.standard_normal(shape, np.float32) / 100
        else:
            self.names, self.weights = _names(state), state["weights"].copy()
            place[:-1] = _places_by_name(table, self.names)[: len(self.graph.degree)]
            self.members = np.flatnonzero(place)
        self._row = self._unknown_row + place

    @classmethod
    def lacks(cls, table: EntityTable, state: State | None = None) -> str | None:
        if state is None:
            return None
        names, trained = _names(state), table.dataset.graph.entities
        is_familiar = 2 * np.count_nonzero(_places_by_name(table, names)[:trained]) >= min(len(names), trained)
        return None if is_familiar else "the entities that it was trained on"

    @property
    def vectors(self) -> np.ndarray:
        """`[entities, WIDTH]`, in the order of `names`."""
        return self.weights[self._unknown_row + 1 :]

    def state(self) -> State:
        return {"weights": self.weights, "names": np.frombuffer(json.dumps(self.names).encode(), np.uint8)}

    def grown(self, table: EntityTable, seed: int) -> "EmbeddingScorer":
        grown = type(self)(table, seed)
        place = _places_by_name(table, self.names)[grown.members]
        grown.weights[: self._unknown_row + 1] = self.weights[: self._unknown_row + 1]
        grown.vectors[place > 0] = self.vectors[place[place > 0] - 1]
        grown.resume_from(self)
        return grown

    def learn(self, step: Step) -> None:
        vars(self).pop("_pool", None)
        rows = self.query_rows(step.head, step.relation, step.answer)
        adagrad(self.weights, self._squares, *self.gradients(step, rows), self.pace * RATE)

    def query_rows(self, head: np.ndarray, relation: np.ndarray, answer: np.ndarray | None = None) -> np.ndarray:
        """As `complex_steps` takes them. A training query's `answer` is never among its neighbours."""
        neighbours = linked(self.graph, head, np.full(len(head), NOBODY), FEW_NEIGHBOURS).item
        is_seen = neighbours != NOBODY
        if answer is not None:
            is_seen &= neighbours != answer[:, None]
        relation_rows = 3 * relation[:, None] + np.arange(3)
        rows = np.c_[self._row[head], relation_rows, np.where(is_seen, self._row[neighbours], NOBODY)]
        has_many = self.graph.neighbour_ptr[head + 1] - self.graph.neighbour_ptr[head] > FEW_NEIGHBOURS
        rows[has_many, complex_steps.OFFSET :] = NOBODY
        return rows

    def gradients(self, step: Step, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the weights that a step uses, and the gradient of its summed loss by each."""
        queries, contexts = complex_steps.query_vectors(self.weights, rows)
        by_query, by_entity = softmax_slopes(
            torch.from_numpy(queries), self._lookup(step.answer), self._lookup(step.negatives), len(self.members)
        )
        entity_rows = self._row[np.r_[step.answer, step.negatives]]
        used = np.unique(np.r_[rows[rows != NOBODY], entity_rows])
        gradients, place = np.zeros((len(used), WIDTH), np.float32), np.empty(len(self.weights), np.int64)
        place[used] = np.arange(len(used))
        out = gradients, place
        complex_steps.add_query_gradients(self.weights, rows, contexts, by_query.numpy(), PENALTY, out)
        complex_steps.add_entity_gradients(self.weights, entity_rows, by_entity.numpy(), PENALTY, BATCH, out)
        return used, gradients

    def consult(self, asked: Asked) -> Opinion:
        pool, rows = self._pool, self.query_rows(asked.head, asked.relation)
        queries = torch.from_numpy(complex_steps.query_vectors(self.weights, rows)[0])
        scores = pool.without_known(asked, pool.compare(asked, queries))
        best, normaliser = pool.best(scores, PROPOSED), pool.normaliser(scores)
        confidence = best.weight[:, :1] - normaliser.numpy()

        def figures(candidates: np.ndarray) -> np.ndarray:
            own = log_probabilities(queries, self._lookup(candidates), normaliser)
            return np.stack([own, np.broadcast_to(confidence, own.shape)], axis=2)

        return Opinion(best.item, figures)

    @cached_property
    def _pool(self) -> Pool:
        return Pool(self.graph, self.members, self._lookup(self.members))

    @cached_property
    def _squares(self) -> np.ndarray:
        return np.zeros_like(self.weights)

    def _lookup(self, entity: np.ndarray) -> Tensor:
        return torch.from_numpy(self.weights.take(self._row[entity], axis=0))


def _names(state: State) -> list[str]:
    return json.loads(state["names"].tobytes())


def _places_by_name(table: EntityTable, names: list[str]) -> np.ndarray:
    """For each entity of `table`, one more than its place among `names`, or else zero."""
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.index_in(table.names(), pa.array(names, pa.large_string())).fill_null(-1).to_numpy() + 1
