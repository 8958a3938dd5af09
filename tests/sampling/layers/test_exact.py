"""What holds for every key."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosub.sampling.layers import Adjacency
from tests.sampling.layers.definitions import (
    ALL,
    BY_BUDGET,
    BY_FANOUT,
    ROUNDS,
    edges_of,
    graph_of,
    make,
    probabilities,
    scores,
)

NODES = 14
ROWS = st.lists(st.lists(st.integers(0, NODES - 1), unique=True), min_size=1, max_size=NODES)
SIZE = st.integers(1, 6)
KEY = st.integers(0, 2**64 - 1)
quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def layer(name, rows, size, key, seeds=None, **options):
    seeds = range(len(rows)) if seeds is None else seeds
    return edges_of(make(name, [size], **options).sample(graph_of(rows, NODES), seeds, key)[0])


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(0)
    return Adjacency.from_edges(*(3000 * rng.random((2, 40_000)) ** 3).astype(int), undirected=True)


def assert_blocks(graph, seeds, blocks):
    for block in blocks:
        assert block.nodes[: block.targets].tolist() == list(seeds)
        assert len(set(block.nodes)) == len(block.nodes)
        assert set(block.source) >= set(range(block.targets, len(block.nodes)))
        assert len(edges_of(block)) == block.edges == block.row_ptr[-1]
        for s, (start, stop) in zip(seeds, pairwise(block.row_ptr), strict=True):
            row = graph.source[graph.row_ptr[s] : graph.row_ptr[s + 1]]
            assert set(block.nodes[block.source[start:stop]].tolist()) <= set(row.tolist())
            assert start == stop or abs(block.weight[start:stop].sum() - 1) < 1e-5
        seeds = block.nodes


@pytest.mark.parametrize("name", ALL)
@quick
@given(ROWS, st.lists(st.integers(0, NODES - 1), unique=True), st.lists(SIZE | st.none(), min_size=1), KEY)
def test_blocks_chain_real_edges_with_weights_that_sum_to_one(name, rows, seeds, sizes, key):
    graph = graph_of(rows, NODES)
    blocks = make(name, sizes).sample(graph, seeds, key)
    assert len(blocks) == len(sizes)
    assert_blocks(graph, seeds, blocks)


@pytest.mark.parametrize("name", ALL)
def test_blocks_are_sound_on_a_graph_with_hubs(name, large):
    assert_blocks(large, range(40), make(name, [100, 3]).sample(large, range(40), 1))


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("weights", ["hajek", "horvitz_thompson"])
def test_no_limit_gives_the_exact_mean(name, weights):
    rows = [[1, 2, 3], [], [0, 2]]
    exact = pytest.approx({(t, s): 1 / len(row) for s, row in enumerate(rows) for t in row})
    assert layer(name, rows, None, 0, weights=weights) == exact
    if (name, weights) != ("LADIES", "hajek"):
        assert layer(name, rows, 2**31 - 1, 0, weights=weights) == exact


@pytest.mark.parametrize("name", ALL)
def test_a_graph_without_edges_gives_the_seeds(name):
    for block in make(name, [2, 2]).sample(graph_of([], 3), [2, 0], 0):
        assert (block.nodes.tolist(), block.row_ptr.tolist()) == ([2, 0], [0, 0, 0])


@pytest.mark.parametrize("name", BY_FANOUT)
@quick
@given(ROWS, SIZE, KEY)
def test_short_rows_are_whole_and_ns_keeps_the_fanout(name, rows, fanout, key):
    kept = layer(name, rows, fanout, key)
    for s, row in enumerate(rows):
        if name == "NS" or len(row) <= fanout:
            assert sum((t, s) in kept for t in row) == min(fanout, len(row))


@pytest.mark.parametrize("name", ALL)
@quick
@given(ROWS, SIZE, KEY)
def test_the_order_of_seeds_changes_nothing(name, rows, size, key):
    assert layer(name, rows, size, key, range(len(rows))[::-1]) == pytest.approx(layer(name, rows, size, key), 1e-4)


@quick
@given(ROWS, SIZE, KEY)
def test_a_labor_0_row_ignores_other_seeds_and_grows_with_the_fanout(rows, fanout, key):
    kept = layer("LABOR-0", rows, fanout, key)
    assert set(layer("LABOR-0", rows, fanout, key, [0])) == {(t, s) for t, s in kept if s == 0}
    assert set(kept) <= set(layer("LABOR-0", rows, fanout + 1, key))


@pytest.mark.parametrize("name", [*ROUNDS, *BY_BUDGET])
@quick
@given(ROWS, SIZE, KEY)
def test_a_kept_source_keeps_its_likelier_edges(name, rows, size, key):
    kept = layer(name, rows, size, key)
    p = probabilities("PLADIES" if name in BY_BUDGET else name, rows, size)
    for t, s in kept:
        assert all((u, other) in kept for u, other in p if u == t and p[u, other] >= p[t, s])


@pytest.mark.parametrize("name", [*BY_FANOUT, "PLADIES"])
@quick
@given(ROWS, SIZE, KEY)
def test_weights_follow_from_the_defined_probabilities(name, rows, size, key):
    p = probabilities(name, rows, size)
    kept = layer(name, rows, size, key, weights="horvitz_thompson")
    assert kept == pytest.approx({(t, s): 1 / (len(rows[s]) * p[t, s]) for t, s in kept}, 1e-3)
    total = [sum(1 / p[t, s] for t in row if (t, s) in kept) for s, row in enumerate(rows)]
    assert layer(name, rows, size, key) == pytest.approx({(t, s): 1 / p[t, s] / total[s] for t, s in kept}, 1e-3)


@quick
@given(ROWS, SIZE, KEY)
def test_ladies_meets_its_budget_and_weighs_by_score(rows, budget, key):
    kept, q = layer("LADIES", rows, budget, key), scores(rows)
    assert len({t for t, _ in kept}) == min(budget, len(q))
    total = [sum(1 / q[t] for t in row if (t, s) in kept) for s, row in enumerate(rows)]
    assert kept == pytest.approx({(t, s): 1 / q[t] / total[s] for t, s in kept}, 1e-5)


@pytest.mark.parametrize("name", ["NS", "LABOR-0"])
@pytest.mark.parametrize("dependent", [True, False])
def test_edges_recur_in_deeper_layers_only_with_layer_dependency(name, dependent, large):
    blocks = make(name, [3, 3, 3], layer_dependency=dependent).sample(large, range(100, 130), 5)
    for inner, outer in pairwise(map(edges_of, blocks)):
        assert (set(inner) <= set(outer)) == dependent


@pytest.mark.parametrize("name", ALL)
def test_a_key_gives_the_same_blocks_in_any_thread_or_copy(name, large):
    def sample(sampler, graph, key):
        return [astuple(block) for block in sampler.sample(graph, range(200), key)]

    sampler = make(name, [50, 50])
    copies = pickle.loads(pickle.dumps((sampler, large)))
    alone = [sample(*copies, key) for key in range(16)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(lambda key: sample(sampler, large, key), range(16))), alone)
    assert len({blocks[1][0].tobytes() for blocks in alone}) == 16
