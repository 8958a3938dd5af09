"""Ranks become MRR and Hits, in all and by relation."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from autosub.sampling.sizes import SIDES
from autosub.tasks.task import Evaluation

RESAMPLES = 500


@dataclass(frozen=True)
class Ranked:
    """What became of each query of a split."""

    relation: np.ndarray
    row: np.ndarray
    rank: np.ndarray
    covered: np.ndarray
    popularity_rank: np.ndarray
    entities: np.ndarray
    edges: np.ndarray
    """The size of its subgraph."""


class RelationResult(BaseModel):
    """The results for one relation, asked for one of its ends."""

    relation: str
    asks: str
    queries: int
    mrr: float
    hits_at_1: float
    hits_at_3: float
    hits_at_10: float
    coverage: float
    popularity_mrr: float


class LinkEvaluation(Evaluation):
    """Ranking metrics."""

    mrr: float
    mrr_interval: tuple[float, float]
    """A 95% bootstrap interval over the split's triples."""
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
    figures = {
        "mrr": 1 / ranked.rank,
        **{f"hits_at_{k}": ranked.rank <= k for k in (1, 3, 10)},
        "coverage": ranked.covered,
        "popularity_mrr": 1 / ranked.popularity_rank,
    }
    asked, group, counts = np.unique(ranked.relation, return_inverse=True, return_counts=True)
    means = {name: np.bincount(group, values) / counts for name, values in figures.items()}
    by_relation = [
        {"relation": relations[q >> 1], "asks": SIDES[q & 1], "queries": counts[i]}
        | {name: means[name][i] for name in means}
        for i, q in enumerate(asked)
    ]
    return LinkEvaluation.model_validate(
        {"split": split, "queries": len(group), "protocol": protocol, "by_relation": by_relation}
        | {name: values.mean() for name, values in figures.items()}
        | {"mrr_interval": _interval(figures["mrr"], ranked.row)}
    )


def _interval(values: np.ndarray, triple: np.ndarray) -> tuple[float, float]:
    """A triple's two queries are drawn together, since they tend to succeed together."""
    group = np.unique(triple, return_inverse=True)[1]
    sums, counts, generator = np.bincount(group, values), np.bincount(group), np.random.default_rng(0)
    draws = (generator.integers(len(sums), size=len(sums)) for _ in range(RESAMPLES))
    low, high = np.quantile([sums[draw].sum() / counts[draw].sum() for draw in draws], [0.025, 0.975])
    return float(low), float(high)
