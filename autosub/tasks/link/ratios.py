"""Tunes r_V and r_E for each relation and direction, under a frozen model.

MRR is a sum over relations, so one validation pass for each size serves them all. Losses are in corrected MRR (see
`Ranked.corrected_scores`), which sees the loss of a query that has many answers.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from autosub.config.link import LinkSampler
from autosub.config.space import Space
from autosub.data.dataset import Dataset
from autosub.sampling.subgraph.sizes import SIDES, Sizes, sizes_of
from autosub.tasks.link.metrics import Ranked

PRIOR_QUERIES = 30
"""At this many validation queries, a relation's own loss weighs as much as the mean loss of all relations.

A relation with fewer keeps the shared ratio.
"""
ENTITY_FACTORS = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32)
EDGE_FACTORS = (1 / 2, 1 / 4)
_EDGE_COST = 0.05  # in entities


def tune_ratios(dataset: Dataset, sampler: LinkSampler, space: Space, rank: Callable[[Sizes], Ranked]) -> LinkSampler:
    """`sampler` with the cheapest ratios that lose at most `search.tolerance`. Those that `space` fixes stay."""
    graph, tolerance = dataset.graph, space.base.search.tolerance or 0.0
    sizes = sizes_of(sampler, graph, dataset.relations)
    if sampler.per_relation:
        return sampler
    own: dict[str, np.ndarray] = {}
    shared: dict[str, float] = {}
    by_entities, edge_tolerance = None, tolerance
    if "sampler.r_V" in space.dimensions:
        counts = np.unique(np.maximum(np.multiply(ENTITY_FACTORS, sizes.entities[0]).round().astype(np.int64), 2))
        passes = [rank(Sizes(np.full(graph.relations, count), sizes.edges)) for count in counts]
        by_entities = partial(choose_levels, passes, graph.relations)
        # Edges may use as much of the tolerance as they make of the cost, and entities get all that they leave.
        edge_tolerance *= 1 - passes[-1].entities.sum() / _cost(passes[-1]).sum()
        sizes = Sizes(counts[by_entities(tolerance - edge_tolerance)[0]], sizes.edges)
    if "sampler.r_E" in space.dimensions:
        whole = rank(sizes)
        seen = np.bincount(whole.relation, minlength=graph.relations)[: graph.relations]
        typical = np.bincount(whole.relation, whole.edges, graph.relations)[: graph.relations] / np.maximum(seen, 1)
        caps = np.array(
            [*(np.maximum(2, typical * factor).round() for factor in EDGE_FACTORS[::-1]), sizes.edges], np.int64
        )
        passes = [*(rank(Sizes(sizes.entities, cap)) for cap in caps[:-1]), whole]
        chosen, lost = choose_levels(passes, graph.relations, edge_tolerance)
        shared["r_E"], own["r_E"] = sizes.edges[0] / graph.edges, caps[chosen, np.arange(graph.relations)] / graph.edges
        tolerance -= lost
    if by_entities:
        shared["r_V"], own["r_V"] = counts[-1] / graph.entities, counts[by_entities(tolerance)[0]] / graph.entities

    shared = {key: min(float(ratio), 1.0) for key, ratio in shared.items()}
    per_relation: dict[str, dict[str, dict[str, float]]] = {}
    for key, ratios in own.items():
        ratios = np.minimum(ratios, 1.0)
        for relation in np.flatnonzero(ratios != shared[key]):
            sides = per_relation.setdefault(dataset.relations[relation >> 1], {})
            sides.setdefault(SIDES[relation & 1], {})[key] = float(ratios[relation])
    return LinkSampler.model_validate({**dict(sampler), **shared, "per_relation": per_relation or None})


def choose_levels(passes: list[Ranked], relations: int, tolerance: float) -> tuple[np.ndarray, float]:
    """For each relation, the index of the cheapest of `passes` that `tolerance` allows; and the MRR that this loses.

    `passes` are the same queries, ranked at sizes from the smallest to the largest. A rare relation keeps the largest.
    """
    best = len(passes) - 1
    relation = np.minimum(passes[0].relation, relations)
    reciprocal = np.array([ranked.corrected_scores().value for ranked in passes])

    def sums(values: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(relation, row, relations + 1)[:relations] for row in values])

    # What each level loses against the best one: shrunk towards the mean of all relations, and at least zero.
    losses = reciprocal[best] - reciprocal
    queries = sums(np.ones_like(losses))[0]
    shrunk = (sums(losses) + PRIOR_QUERIES * losses.mean(1, keepdims=True)) / (queries + PRIOR_QUERIES)
    loss = np.maximum(shrunk, 0) * queries / len(relation)
    loss[(np.arange(len(passes)) != best)[:, None] & (queries < PRIOR_QUERIES)] = np.inf
    cost = sums(np.array([_cost(ranked) for ranked in passes]))

    chosen = np.full(relations, best)
    for price in np.r_[0, np.geomspace(1e-5, 1, 200)] / max(cost[best].sum(), 1):
        candidate = (loss + price * cost).argmin(0)
        if loss[candidate, np.arange(relations)].sum() > tolerance:
            break
        chosen = candidate
    return chosen, float(loss[chosen, np.arange(relations)].sum())


def _cost(ranked: Ranked) -> np.ndarray:
    return ranked.entities + _EDGE_COST * ranked.edges
