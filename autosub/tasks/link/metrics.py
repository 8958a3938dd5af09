"""Ranks become MRR and Hits, in all and by relation."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from autosub.sampling.subgraph.sizes import SIDES
from autosub.tasks.intervals import Scores, estimate, too_small
from autosub.tasks.task import Evaluation


@dataclass(frozen=True)
class Ranked:
    """What became of each query of a split."""

    head: np.ndarray
    relation: np.ndarray
    row: np.ndarray
    held_answers: np.ndarray
    rank: np.ndarray
    covered: np.ndarray
    popularity_rank: np.ndarray
    entities: np.ndarray
    edges: np.ndarray
    """The size of its subgraph."""

    def scores(self) -> Scores:
        """Each query's reciprocal rank."""
        return Scores(1 / self.rank, self.head, self.row)

    def corrected_scores(self) -> Scores:
        """Reciprocal ranks that allow for true answers which validation does not know.

        A query with m answers in validation has about as many in the test, and those count as its rivals. So its
        rank is poor whatever the model does, and plain MRR barely notices if its answers leave the subgraph. Counting
        the rivals ahead in units of m restores that. With one answer, this is the plain reciprocal rank.
        """
        return Scores(1 / (1 + (self.rank - 1) / self.held_answers), self.head, self.row)

    def figures(self) -> dict[str, np.ndarray]:
        """By metric, each query's part in it."""
        return {
            "mrr": 1 / self.rank,
            **{f"hits_at_{k}": self.rank <= k for k in (1, 3, 10)},
            "coverage": self.covered,
            "popularity_mrr": 1 / self.popularity_rank,
        }


class RelationResult(BaseModel):
    """The results for one relation, asked for one of its ends."""

    relation: str
    asks: str
    queries: int
    mrr: float
    mrr_interval: tuple[float, float]
    hits_at_1: float
    hits_at_3: float
    hits_at_10: float
    coverage: float
    popularity_mrr: float


class LinkEvaluation(Evaluation):
    """Ranking metrics."""

    mrr: float
    mrr_interval: tuple[float, float]
    """A 95% interval, over the entities that the queries ask about."""
    hits_at_1: float
    hits_at_3: float
    hits_at_10: float
    coverage: float
    """The share of answers that were in their subgraph."""
    popularity_mrr: float
    """The baseline that needs no model: entities by how often they answer the relation."""
    by_relation: list[RelationResult]


def summarise(ranked: Ranked, relations: list[str], split: str, protocol: str) -> LinkEvaluation:
    """The metrics of `ranked`, whose relations are named `relations`."""
    figures = ranked.figures()
    asked, group, counts = np.unique(ranked.relation, return_inverse=True, return_counts=True)
    means = {name: np.bincount(group, values) / counts for name, values in figures.items()}
    scores = ranked.scores()
    members = np.split(np.argsort(group, kind="stable"), np.cumsum(counts)[:-1])
    by_relation = [
        {"relation": relations[q >> 1], "asks": SIDES[q & 1], "queries": counts[i]}
        | {name: means[name][i] for name in means}
        | {"mrr_interval": estimate(scores.where(members[i])).interval(0.0)}
        for i, q in enumerate(asked)
    ]
    interval = estimate(scores).interval(0.0)
    return LinkEvaluation.model_validate(
        {"split": split, "queries": len(group), "protocol": protocol, "by_relation": by_relation}
        | {name: values.mean() for name, values in figures.items()}
        | {"mrr_interval": interval, "warning": too_small(scores, interval, split)}
    )
