"""How often a sampler keeps a query's answer, with no training and without torch."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numba
import numpy as np
from pydantic import BaseModel

from autosub.config.link import LinkSampler
from autosub.data.dataset import Dataset
from autosub.errors import InputError
from autosub.sampling.subgraph.lookup import group
from autosub.sampling.subgraph.queries import make_queries
from autosub.sampling.subgraph.sampler import SubgraphSampler
from autosub.sampling.subgraph.sizes import SIDES, Sizes, sizes_of
from autosub.tasks.link.heldout import Direction, directed, query_order

_BY_HEAD_ALONE = ("ppr", "bfs", "pagerank")
_NODES_A_PASS = 2**18


class RelationCoverage(BaseModel):
    """The coverage of the queries that ask for one end of one relation."""

    relation: str
    asks: str
    queries: int
    coverage: float


class Coverage(BaseModel):
    """The share of a split's queries whose answer one heuristic keeps at one ratio."""

    heuristic: str
    r_V: float
    coverage: float
    entities: int
    """The most entities that r_V keeps."""
    mean_entities: float
    queries: int
    by_relation: list[RelationCoverage] | None = None


class Places(NamedTuple):
    """For each query of a split: its directed relation, and how many entities must be kept to hold its answer."""

    relation: np.ndarray
    needed: np.ndarray
    """Infinite where the ranking lacks the answer."""
    ranked: np.ndarray
    """How many entities the ranking has."""


def entities_at(dataset: Dataset, r_V: float) -> int:
    """How many entities a ratio keeps."""
    return int(sizes_of(LinkSampler(r_V=r_V), dataset.graph, dataset.relations).entities[0])


def find_places(
    dataset: Dataset, split: str, settings: LinkSampler, size: int, direction: Direction = "both"
) -> Places:
    """Rank `size` entities for each query that asks for `direction`. As in evaluation, an unseen relation gets none."""
    graph, triples = dataset.graph, getattr(dataset, split)
    if not len(triples):
        raise InputError(f"The {split} split of {dataset.name} is empty. Pass --split valid.")
    head, relation, answer = directed(triples)[np.sort(query_order(triples, direction))].T
    needed, ranked = np.full(len(head), np.inf), np.zeros(len(head), np.int64)
    seen = np.flatnonzero(relation < graph.relations)
    by_relation = settings.prior > 0 or settings.heuristic not in _BY_HEAD_ALONE
    keys = head[seen] * graph.relations + relation[seen] * by_relation
    distinct, ranking = np.unique(keys, return_inverse=True)
    ptr, members = group(ranking, len(distinct))
    sampler, most = SubgraphSampler(graph, settings), np.full(graph.relations, size)

    def place(rankings: np.ndarray) -> None:
        nodes = sampler.nodes(make_queries(graph, *np.divmod(distinct[rankings], graph.relations)), Sizes(most, most))
        for index, start, stop in zip(rankings, nodes.ptr, nodes.ptr[1:], strict=False):
            entity, key = nodes.entity[start:stop], nodes.key[start:stop]
            for query in seen[members[ptr[index] : ptr[index + 1]]]:
                ranked[query] = len(entity)
                for own in key[entity == int(answer[query])]:
                    needed[query] = np.count_nonzero(key >= own)

    passes = np.array_split(np.arange(len(distinct)), len(distinct) * size // _NODES_A_PASS + 1)
    with ThreadPoolExecutor(numba.config.NUMBA_DEFAULT_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        list(pool.map(place, filter(len, passes)))
    return Places(relation, needed, ranked)


def tabulate(
    dataset: Dataset, heuristic: str, places: Places, ratios: Sequence[float], by_relation: bool
) -> list[Coverage]:
    """One heuristic's coverage at each of `ratios`."""
    queries, rows = np.bincount(places.relation), []
    for r_V in ratios:
        entities = entities_at(dataset, r_V)
        covered = places.needed <= entities
        hits = np.bincount(places.relation, covered)
        parts = [
            RelationCoverage(
                relation=dataset.relations[r >> 1],
                asks=SIDES[r & 1],
                queries=queries[r],
                coverage=hits[r] / queries[r],
            )
            for r in np.flatnonzero(queries * by_relation)
        ]
        kept = np.minimum(places.ranked, entities)
        rows.append(
            Coverage(
                heuristic=heuristic,
                r_V=r_V,
                coverage=covered.mean(),
                entities=entities,
                mean_entities=kept.mean(),
                queries=len(covered),
                by_relation=parts or None,
            )
        )
    return rows
