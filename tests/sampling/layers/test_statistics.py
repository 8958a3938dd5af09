"""What holds on average. The keys are fixed, so the outcome is too."""

from functools import cache
from itertools import combinations, pairwise, permutations

import numpy as np
import pytest
from scipy.stats import binom, chisquare

from tests.sampling.layers.definitions import (
    ALL,
    BY_FANOUT,
    ROUNDS,
    assert_mean,
    by_source,
    graph_of,
    make,
    probabilities,
    scores,
)

ROWS = [[0, 1, 2, 3, 4, 5, 6, 7], [1, 2, 3], [2, 4, 5, 6, 8], [9], [0, 3, 6, 7, 8, 9]]
EDGES = [(t, s) for s, row in enumerate(ROWS) for t in row]
SOURCE, TARGET = np.array(EDGES).T
DEGREE = np.array([len(row) for row in ROWS])
GRAPH = graph_of(ROWS, 10)
MESSAGE = np.random.default_rng(0).normal(1, 1, 10)
MEAN = np.array([MESSAGE[row].mean() for row in ROWS])
FANOUT, BUDGET, KEYS = 2, 4, 3000
INDEPENDENT_SOURCES = [*ROUNDS, "PLADIES"]


def size_of(name):
    return FANOUT if name in BY_FANOUT else BUDGET


def matrix(block):
    """[target, source], in the graph's ids."""
    dense = np.zeros((GRAPH.nodes, GRAPH.nodes))
    dense[block.nodes[block.target], block.nodes[block.source]] = block.weight
    return dense


@cache
def sampled(name, weights="horvitz_thompson"):
    """[key, seed, source]: the weights, zero where an edge is dropped."""
    sampler, seeds = make(name, [size_of(name)], weights=weights), np.arange(len(ROWS))
    return np.array([matrix(sampler.sample(GRAPH, seeds, key)[0])[seeds] for key in range(KEYS)])


def kept(name):
    return sampled(name)[:, TARGET, SOURCE] > 0


def reached(name):
    return sampled(name).any(axis=1)


def defined(name):
    probability = probabilities(name, ROWS, size_of(name))
    return np.array([probability[edge] for edge in EDGES])


@pytest.mark.parametrize("name", ["NS", *INDEPENDENT_SOURCES])
def test_edges_are_kept_with_their_probabilities(name):
    assert_mean(kept(name), defined(name))


def test_ladies_draws_without_replacement_in_proportion_to_scores():
    q, expected = scores(ROWS), np.zeros(10)
    for order in permutations(q, BUDGET):
        drawn = np.array([q[t] for t in order])
        expected[list(order)] += np.prod(drawn / (sum(q.values()) - drawn.cumsum() + drawn))
    assert_mean(reached("LADIES"), expected)


def test_ns_makes_all_subsets_equally_likely():
    _, counts = np.unique(sampled("NS")[:, 0] > 0, axis=0, return_counts=True)
    assert len(counts) == 28
    assert chisquare(counts).pvalue > 1e-4


def test_a_labor_0_row_keeps_a_binomial_number():
    count = (sampled("LABOR-0")[:, 0] > 0).sum(axis=1)
    assert_mean(count[:, None] == np.arange(6), binom.pmf(np.arange(6), 8, FANOUT / 8))


@pytest.mark.parametrize("name", ["NS", *INDEPENDENT_SOURCES])
def test_only_edges_of_one_source_are_coupled_and_ns_couples_none_across_seeds(name):
    a, b = np.array(list(combinations(range(len(EDGES)), 2))).T
    if name == "NS":
        a, b = a[TARGET[a] != TARGET[b]], b[TARGET[a] != TARGET[b]]
    p, coupled = defined(name), (SOURCE[a] == SOURCE[b]) & (name != "NS")
    assert_mean(kept(name)[:, a] & kept(name)[:, b], np.where(coupled, np.minimum(p[a], p[b]), p[a] * p[b]))


@pytest.mark.parametrize("name", INDEPENDENT_SOURCES)
def test_the_number_of_sources_is_a_sum_of_independent_coins(name):
    chance = np.array(list(by_source(probabilities(name, ROWS, size_of(name))).values()))
    count = reached(name).sum(axis=1)
    assert_mean(count, BUDGET if name == "PLADIES" else chance.sum())
    assert_mean((count - chance.sum()) ** 2, (chance * (1 - chance)).sum())


def test_ns_reaches_the_most_sources_and_labor_fewer_with_each_round():
    p = defined("NS")
    assert_mean(reached("NS").sum(axis=1), sum(1 - np.prod(1 - p[t == SOURCE]) for t in range(10)))
    assert all(reached(a).sum() > reached(b).sum() for a, b in pairwise(BY_FANOUT))


@pytest.mark.parametrize("name", ALL)
def test_horvitz_thompson_is_unbiased(name):
    assert_mean(sampled(name) @ MESSAGE, MEAN)
    assert_mean(sampled(name)[:, TARGET, SOURCE], 1 / DEGREE[TARGET])


@pytest.mark.parametrize("name", INDEPENDENT_SOURCES)
def test_horvitz_thompson_has_the_variance_of_poisson_sampling(name):
    variance = np.bincount(TARGET, (1 / defined(name) - 1) * MESSAGE[SOURCE] ** 2) / DEGREE**2
    assert_mean((sampled(name) @ MESSAGE - MEAN) ** 2, variance)


@pytest.mark.parametrize("name", ROUNDS)
def test_labor_has_the_variance_of_ns_for_messages_of_unit_size(name):
    signs = (-1.0) ** np.arange(10)
    error = sampled(name) @ signs - [signs[row].mean() for row in ROWS]
    assert_mean(error**2, 1 / np.minimum(FANOUT, DEGREE) - 1 / DEGREE)


@pytest.mark.parametrize("name", ["NS", "LABOR-0"])
def test_a_plain_mean_of_a_row_is_unbiased_with_the_variance_of_a_uniform_subset(name):
    weights = sampled(name, "hajek")
    for s in np.flatnonzero(DEGREE > FANOUT):
        counts = np.arange(1, DEGREE[s] + 1)
        law = counts == FANOUT if name == "NS" else binom.pmf(counts, DEGREE[s], FANOUT / DEGREE[s])
        variance = (np.average(1 / counts, weights=law) - 1 / DEGREE[s]) * MESSAGE[ROWS[s]].var(ddof=1)
        error = weights[weights[:, s].any(axis=1), s] @ MESSAGE - MEAN[s]
        assert_mean(np.c_[error, error**2], [0, variance])


@pytest.mark.parametrize("name", ["NS", "LABOR-0", "LABOR-1", "PLADIES"])
def test_a_product_of_independent_layers_is_unbiased(name):
    exact = np.zeros((10, 10))
    exact[TARGET, SOURCE] = 1 / DEGREE[TARGET]
    sampler, seeds = make(name, [size_of(name)] * 2, weights="horvitz_thompson"), np.arange(3)
    samples = [sampler.sample(GRAPH, seeds, key) for key in range(KEYS // 2)]
    assert_mean([(matrix(a) @ matrix(b) @ MESSAGE)[seeds] for a, b in samples], (exact @ exact @ MESSAGE)[seeds])


def test_consecutive_nodes_layers_and_batches_are_uncorrelated():
    graph, sampler = graph_of([range(1000)], 1000), make("LABOR-0", [500, 500])
    coins = -np.ones((200, 2, 1000))
    for key in range(200):
        for layer, block in enumerate(sampler.sample(graph, [0], key)):
            coins[key, layer, block.nodes[block.source]] = 1
    assert_mean(coins.ravel(), 0)
    for a, b in [
        (coins[..., 1:], coins[..., :-1]),
        (coins[:, 0], coins[:, 1]),
        (coins[1:], coins[:-1]),
        (coins[1:, 0], coins[:-1, 1]),
    ]:
        assert_mean((a * b).ravel(), 0)
