"""Choosing a subgraph size for each relation."""

import numpy as np
import pytest
import torch

import autosub
from autosub.config.reading import read_space
from autosub.config.source import Source
from autosub.data.loading.load import load_dataset
from autosub.sampling.subgraph.sizes import sizes_of
from autosub.tasks.link.metrics import Ranked
from autosub.tasks.link.ratios import tune_ratios
from autosub.tasks.link.task import LinkTask
from autosub.tasks.saved import open_model

NEEDS = {0: (20000, 10), 1: (20000, 100), 2: (5, 10)}
"""By directed relation: its validation queries, and the entities that it takes to answer them."""


def ranked_of(relation, held_answers, ranks, covered, entities, edges):
    unread = dict.fromkeys(["answer", "rivals", "head_degree", "answer_degree"])
    counts = unread | {"known_answers": 18 * held_answers}
    return Ranked(relation, relation, relation, held_answers, ranks, covered, ranks, entities, edges, **counts)


def rank(sizes):
    relation = np.repeat(list(NEEDS), [count for count, _ in NEEDS.values()])
    entities, needed = sizes.entities[relation], np.array([need for _, need in NEEDS.values()])[relation]
    edges = np.minimum(4 * entities, sizes.edges[relation])
    ranks = np.where((entities >= needed) & (edges >= 2 * needed), 1.0, 50.0)
    return ranked_of(relation, np.ones(len(ranks)), ranks, ranks == 1, entities, edges)


def tuned(family, **sampler):
    dataset, space = (
        load_dataset(Source(data=str(family))),
        read_space({"sampler": sampler, "search": {"tolerance": 0.003}}),
    )
    chosen = tune_ratios(dataset, space.base.sampler, space, rank)
    return sizes_of(chosen, dataset.graph, dataset.relations), chosen


def test_each_relation_gets_the_smallest_size_that_answers_it_and_rare_ones_the_shared_size(family):
    sizes, chosen = tuned(family, r_V=[200 / 420, 1.0], r_E=[1.0, 0.5])
    assert sizes.entities[:4].tolist() == [12, 100, 200, 200] and sizes.edges[:2].tolist() == [24, 200]
    assert list(chosen.per_relation) == ["grandparent"]


@pytest.mark.parametrize(("tolerance", "entities"), [(0, 100), (0.0015, 100), (0.0022, 12)])
def test_entities_may_use_all_the_tolerance_that_edges_leave(family, tolerance, entities):
    def graded(sizes):
        """Below 100 entities, one query in 500 fails; below 10, or with any edge cut, all do."""
        relation = np.zeros(20000, np.int64)
        kept = sizes.entities[relation]
        found = (kept >= np.where(np.arange(20000) % 500, 10, 100)) & (sizes.edges[relation] >= 4 * kept)
        ranks = np.where(found, 1, np.inf)
        edges = np.minimum(4 * kept, sizes.edges[relation])
        return ranked_of(relation, np.ones(len(ranks)), ranks, found, kept, edges)

    dataset = load_dataset(Source(data=str(family)))
    space = read_space({"sampler": {"r_V": [200 / 420, 1.0], "r_E": [1.0, 0.5]}, "search": {"tolerance": tolerance}})
    chosen = tune_ratios(dataset, space.base.sampler, space, graded)
    assert sizes_of(chosen, dataset.graph, dataset.relations).entities[0] == entities


def test_a_query_with_many_answers_keeps_its_subgraph_though_plain_mrr_would_not_miss_it(family):
    def crowded(sizes):
        """Relation 0 has 200 answers a query, half of them unknown, which rank ahead of the known ones."""
        relation, held = np.repeat([0, 1], [2000, 20000]), np.repeat([200, 1], [2000, 20000])
        kept = sizes.entities[relation]
        ranks = np.where(relation == 1, 1.0, np.where(kept >= 200, 100.0, 5000.0))
        return ranked_of(relation, held, ranks, ranks < 5000, kept, kept)

    dataset = load_dataset(Source(data=str(family)))
    space = read_space({"sampler": {"r_V": [200 / 420, 1.0]}, "search": {"tolerance": 0.003}})
    assert 2000 / 22000 * (1 / 100 - 1 / 5000) < 0.003  # what plain MRR would lose
    chosen = tune_ratios(dataset, space.base.sampler, space, crowded)
    assert sizes_of(chosen, dataset.graph, dataset.relations).entities[:2].tolist() == [200, 6]


@pytest.mark.parametrize(
    ("overrides", "queries", "expected"),
    [
        ({"sampler.r_V": [0.5, 1]}, 500, True),
        ({"sampler.r_E": [0.5, 1]}, 500, True),
        ({"sampler.r_V": [0.5, 1]}, 499, False),
        ({"sampler.r_V": [0.5, 1], "search.refine": False}, 500, False),
        ({"sampler.r_V": [0.5, 1], "search.tolerance": None}, 500, False),
        ({"sampler.prior": [0.5, 1]}, 500, False),
    ],
)
def test_only_searched_ratios_are_tuned_and_only_on_enough_queries(family, overrides, queries, expected):
    space = read_space({"data": str(family), "search": {"tolerance": 0.003}}, overrides)
    assert LinkTask.load(space.base).can_refine(space, queries) is expected


def test_a_ratio_that_the_space_fixes_is_left_alone(family):
    assert tuned(family, r_V=0.5, r_E=1.0)[1].per_relation is None


def test_a_model_keeps_its_counts_by_relation(family, tmp_path):
    sampler = {"r_V": 0.1, "per_relation": {"value": {"grandparent": {"head": {"r_V": 0.01}}}}}
    autosub.train({"data": str(family), "sampler": sampler, "training": {"queries": 16}}, tmp_path / "model")
    ranked = open_model(tmp_path / "model", None, torch.device("cpu")).rank("test", slice(None), 1)
    assert set(ranked.entities[ranked.relation == 1]) == {4} and ranked.entities[ranked.relation == 0].min() > 4
