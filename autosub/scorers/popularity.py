"""The scorer `popularity`: how often an entity answers the relation."""

import numpy as np

from autosub.sampling.subgraph.lookup import popularity
from autosub.scorers.scorer import NOBODY, Asked, Opinion, Scorer

PROPOSED = 16


class PopularityScorer(Scorer):
    """Proposes a relation's commonest answers. Having it also turns on `tasks/link/leaning.py`."""

    def consult(self, asked: Asked) -> Opinion:
        graph = self.graph
        place = graph.answer_ptr[asked.relation, None].astype(np.int64) + np.arange(PROPOSED)
        is_answer = place < graph.answer_ptr[asked.relation + 1, None]
        proposals = np.where(is_answer, graph.answer.take(place, mode="clip").astype(np.int64), NOBODY)

        def figures(candidates: np.ndarray) -> np.ndarray:
            keys = popularity(graph, candidates.clip(0).ravel(), np.repeat(asked.relation, candidates.shape[1]))
            return np.log1p(keys >> 32).reshape(*candidates.shape, 1)

        return Opinion(proposals, figures)
