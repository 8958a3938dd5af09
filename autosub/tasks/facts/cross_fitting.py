"""Embeddings that judge a graph's own facts, none of them by one that has seen it.

The pairs of entities are divided into *folds*. Each fold has an embedding that trains on the facts of all other folds.
So neither a fact nor any restatement of it can vouch for itself.
"""

import math
from dataclasses import replace

import numpy as np

from autosub.config.entities import Entities
from autosub.data.dataset import Dataset
from autosub.data.entities.table import EntityTable
from autosub.data.graph import build_graph
from autosub.jit import kernel
from autosub.sampling.hashing import mix
from autosub.scorers.complex_steps import query_vectors
from autosub.scorers.embedding import EmbeddingScorer
from autosub.tasks.facts.pairs import reverse
from autosub.tasks.facts.telling import Tell
from autosub.tasks.threads import available_cores, thread_pool

FOLDS = 4
EPOCHS, MOST_EPOCHS = 4, 20
LEAST_EXAMPLES, MOST_EXAMPLES = 1_000_000, 5_000_000
"""An embedding trains for `EPOCHS`, within these bounds, but never for more than `MOST_EPOCHS`."""
_EXAMPLES_A_ROUND = 2**15


class CrossFitted:
    """Trains an embedding for each fold of the training triples of `dataset`. `tell` is told of progress."""

    def __init__(self, dataset: Dataset, tell: Tell) -> None:
        fold = folds_of(dataset.train.astype(np.int64))
        others = {number: dataset.train[fold != number] for number in range(FOLDS)}
        self._embeddings = {number: _untrained(dataset, facts) for number, facts in others.items() if len(facts)}

        epoch = 2 * len(dataset.train) * (FOLDS - 1) / FOLDS
        examples = min(np.clip(EPOCHS * epoch, LEAST_EXAMPLES, MOST_EXAMPLES), MOST_EPOCHS * epoch)
        rounds = math.ceil(examples / _EXAMPLES_A_ROUND)
        with thread_pool(min(available_cores(), FOLDS)) as pool:
            for done in range(rounds):
                tell(f"Learning what is usual for each entity: {done / rounds:.0%}")
                list(pool.map(lambda each: each.train(math.ceil(examples / rounds)), self._embeddings.values()))

    def scores(self, claims: np.ndarray) -> np.ndarray:
        """`[claims, 2]`: how well each claim fits, from its own end and from the other."""
        scores, fold = np.zeros((len(claims), 2)), folds_of(claims)
        for number, embedding in self._embeddings.items():
            own = claims[fold == number]
            scores[fold == number] = np.column_stack([embedding.scores(own), embedding.scores(reverse(own))])
        return scores


@kernel
def folds_of(triples: np.ndarray) -> np.ndarray:
    """The fold of each triple or claim, which depends only on its two entities, in either order."""
    fold = np.empty(len(triples), np.int64)
    for row in range(len(triples)):
        head, tail = triples[row, 0], triples[row, 2]
        fold[row] = mix(min(head, tail), max(head, tail)) % np.uint64(FOLDS)
    return fold


class _Embedding(EmbeddingScorer):
    def scores(self, claims: np.ndarray) -> np.ndarray:
        """`[claims]`. Normalising them would cost a pass over all entities, and finds no more errors."""
        entity, relation, answer = claims.T
        queries, _ = query_vectors(self.weights, self.query_rows(entity, relation))
        return np.vecdot(queries, self._lookup(answer).numpy())


def _untrained(dataset: Dataset, facts: np.ndarray) -> _Embedding:
    """An embedding that knows only some `facts` of `dataset`."""
    whole = dataset.graph
    graph = build_graph(facts, whole.entities, whole.relations // 2, len(whole.degree))
    return _Embedding(EntityTable(replace(dataset, train=facts, graph=graph), Entities()), seed=0)
