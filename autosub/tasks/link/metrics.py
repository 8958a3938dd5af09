"""Ranks become MRR, Hits, AUROC and average precision: in all, by relation, and by how well entities are connected."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from pydantic import BaseModel

from autosub.errors import InputError
from autosub.sampling.subgraph.sizes import SIDES
from autosub.tasks.intervals import Scores, estimate, too_small
from autosub.tasks.link.heldout import query_keys
from autosub.tasks.task import Evaluation

DEGREE_BANDS = (0, 1, 4, 16, 64, 256)
"""The least degree of each band. The last has no end."""


@dataclass(frozen=True)
class Ranked:
    """Each query's rank, with what is needed to group the results. All arrays are `[queries]`; see `HeldOut`."""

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
    answer: np.ndarray
    rivals: np.ndarray
    """The entities that the answer was ranked against."""
    known_answers: np.ndarray
    """The answers that training holds for the query."""
    head_degree: np.ndarray
    answer_degree: np.ndarray
    """The training triples that the entity is in."""

    def scores(self) -> Scores:
        """Each query's reciprocal rank."""
        return Scores(1 / self.rank, self.head, self.row)

    def corrected_scores(self) -> Scores:
        """Reciprocal ranks that allow for true answers which validation does not know.

        A query with m answers in validation has about as many in the test, and those count as its rivals. So its
        rank is poor whatever the model does, and plain MRR barely notices if its answers leave the subgraph. Counting
        the rivals ahead in units of m restores that. With one answer, this is the plain reciprocal rank.

        That holds where a query's answers were dealt among the splits, and training then has the most. If training
        has fewer, as for an entity that was held out whole, the test is taken to have as few.
        """
        unit = np.minimum(self.held_answers, self.known_answers + 1)
        return Scores(1 / (1 + (self.rank - 1) / unit), self.head, self.row)

    def metrics(self) -> dict[str, np.ndarray]:
        """By metric, each query's value. The metric is their mean."""
        return {
            "mrr": 1 / self.rank,
            **{f"hits_at_{k}": self.rank <= k for k in (1, 3, 10)},
            "coverage": self.covered,
            "popularity_mrr": 1 / self.popularity_rank,
        }

    def auroc(self) -> float:
        """The share of its rivals that an answer stands ahead of, a tie counting half, as a mean over the queries."""
        return float(np.mean(1 - (self.rank - 1) / np.maximum(self.rivals, 1)))

    def average_precision(self) -> float:
        """The mean, over the distinct (entity, relation) that are asked, of the average precision of their answers.

        The k-th best of a list's held-out answers has k of them and `rank - 1` rivals at or ahead of it. In a sample
        that holds only some of a list's answers, k is its expected place among them all.
        """
        keys = query_keys(self.head, self.relation)
        order = np.lexsort((self.rank, keys))
        _, first, same_list, sampled = np.unique(keys[order], True, True, True)
        rank, held = self.rank[order], self.held_answers[order]
        place_in_sample = np.arange(len(order)) - first[same_list] + 1
        place = place_in_sample * (held + 1) / (sampled[same_list] + 1)
        return float(np.average(place / (place + rank - 1), weights=1 / held))


class GroupResult(BaseModel):
    """The results for some of a split's queries."""

    queries: int
    mrr: float
    mrr_interval: tuple[float, float]
    hits_at_1: float
    hits_at_3: float
    hits_at_10: float
    coverage: float
    popularity_mrr: float


class _Relation(BaseModel):
    relation: str
    relation_label: str | None = None
    asks: str


class RelationResult(GroupResult, _Relation):
    """The results for one relation, asked for one of its ends."""


class _Band(BaseModel):
    least_degree: int
    most_degree: int | None


class DegreeResult(GroupResult, _Band):
    """The results where an entity is in so many training triples."""


class LinkEvaluation(Evaluation):
    """Ranking metrics."""

    mrr: float
    mrr_interval: tuple[float, float]
    """A 95% interval, over the entities that the queries ask about."""
    hits_at_1: float
    hits_at_3: float
    hits_at_10: float
    auroc: float | None = None
    average_precision: float | None = None
    """See `Ranked`. Evaluations that earlier releases stored lack these two, and the groups after `by_relation`."""
    coverage: float
    """The share of answers that were in their subgraph, or that a scorer proposed."""
    popularity_mrr: float
    """The baseline that needs no model: entities by how often they answer the relation."""
    by_relation: list[RelationResult]
    no_known_answer: GroupResult | None = None
    """The queries for which training holds no answer at all, if there are any."""
    by_entity_degree: list[DegreeResult] = []
    by_answer_degree: list[DegreeResult] = []
    """By the degree of the entity that is asked about, and by that of the answer."""


def summarise(
    ranked: Ranked, relations: list[str], split: str, protocol: str, labels: list[str | None] | None = None
) -> LinkEvaluation:
    """The metrics of `ranked`, whose relations have the names `relations`, and perhaps `labels`.

    Raises `InputError` if it has no query.
    """
    if not len(ranked.rank):
        raise InputError(f"The {split} split is empty, so there is nothing to score.")
    metrics, scores = ranked.metrics(), ranked.scores()

    def results(members: np.ndarray | slice) -> dict[str, object]:
        own = scores.where(members)
        means = {name: values[members].mean() for name, values in metrics.items()}
        return means | {"queries": len(own.value), "mrr_interval": estimate(own).interval(0.0)}

    def by_degree(degree: np.ndarray) -> list[dict[str, object]]:
        bands = [(least, above - 1) for least, above in pairwise(DEGREE_BANDS)] + [(DEGREE_BANDS[-1], None)]
        groups = _groups(np.digitize(degree, DEGREE_BANDS) - 1)
        return [
            {"least_degree": bands[band][0], "most_degree": bands[band][1]} | results(members)
            for band, members in groups.items()
        ]

    by_relation = [
        {"relation": relations[asked >> 1], "asks": SIDES[asked & 1]}
        | {"relation_label": labels[asked >> 1] if labels else None}
        | results(members)
        for asked, members in _groups(ranked.relation).items()
    ]
    cold = np.flatnonzero(ranked.known_answers == 0)
    return LinkEvaluation.model_validate(
        results(slice(None))
        | {
            "split": split,
            "protocol": protocol,
            "warning": too_small(scores, estimate(scores).interval(0.0), split),
            "auroc": ranked.auroc(),
            "average_precision": ranked.average_precision(),
            "by_relation": by_relation,
            "no_known_answer": results(cold) if len(cold) else None,
            "by_entity_degree": by_degree(ranked.head_degree),
            "by_answer_degree": by_degree(ranked.answer_degree),
        }
    )


def _groups(labels: np.ndarray) -> dict[int, np.ndarray]:
    """By rising label, the positions that hold it."""
    distinct, counts = np.unique(labels, return_counts=True)
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(counts)[:-1])
    return dict(zip(distinct.tolist(), members, strict=True))
