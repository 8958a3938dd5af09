"""The one-shot sampler against networkx, brute force, and graphs that never had the left-out edge."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autosub
from autosub.config.link import LinkSampler
from autosub.sampling.subgraph import features
from autosub.sampling.subgraph import thinning as thinning_module
from autosub.sampling.subgraph.heuristics import RANKERS
from autosub.sampling.subgraph.ppr import PprRanker
from autosub.sampling.subgraph.queries import make_queries
from autosub.sampling.subgraph.sampler import SubgraphSampler
from autosub.sampling.subgraph.selection import cutoff
from autosub.sampling.subgraph.sizes import Sizes, sizes_of
from tests.graphs import directed, graph_of, random_triples
from tests.plugins import TwoHops
from tests.sampling.test_analogies import defined

HEURISTICS = [*RANKERS, "tests.plugins:TwoHops"]
THINNINGS = ["labor0", "labor1", "labor_star", "labor_ppr", "ns"]
TRIPLES = random_triples(0)
GRAPH = graph_of(TRIPLES)


def sample(graph, queries, entities=15, edges=10**6, key=0, depth=None, **settings):
    head, relation, *answer = np.array(queries).T
    leave_out, is_cold = settings.pop("leave_out", "edge"), settings.pop("is_cold", None)
    sizes = Sizes(np.full(graph.relations, entities), np.full(graph.relations, edges))
    queries = make_queries(graph, head, relation, *answer, leave_out=leave_out, is_cold=is_cold)
    return SubgraphSampler(graph, LinkSampler(**settings)).sample(
        queries, sizes, key, rules=True, degrees=True, depth=depth
    )


def edges_of(batch, query=0):
    """By (source entity, relation, target entity), the edge's weight."""
    source, target, relation = batch.edges
    rows = zip(batch.entity[source].tolist(), relation.tolist(), batch.entity[target].tolist(), strict=True)
    pairs = [
        (row, weight)
        for row, weight, owner in zip(rows, batch.weight, batch.query[source], strict=True)
        if owner == query
    ]
    assert len(pairs) == len(dict(pairs))
    return dict(pairs)


def features_of(batch, query=0):
    ptr, column, value = batch.features
    return {
        (int(batch.entity[node]), int(column[entry])): float(value[entry])
        for node in np.flatnonzero(batch.query == query)
        for entry in range(ptr[node], ptr[node + 1])
    }


def rules_of(batch, query=0, relations=6):
    """By (entity, kind, relation), the confidence."""
    return {
        (int(batch.entity[target // 2]), int(target % 2), int(slot % relations)): float(confidence)
        for target, slot, confidence in zip(*batch.rules, strict=True)
        if slot // relations == 2 * query + target % 2
    }


def degrees_of(batch):
    """By (source entity, relation, target entity), the degrees of the two ends."""
    source, target, relation = batch.edges
    rows = np.c_[batch.entity[source], relation, batch.entity[target]].tolist()
    return dict(zip(map(tuple, rows), np.exp(batch.degrees.T).round().tolist(), strict=True))


def exact_ppr(triples, head, restart=0.15):
    graph = nx.Graph((h, t) for h, _, t in triples.tolist() if h != t)
    return nx.pagerank(graph, 1 - restart, {head: 1}, max_iter=1000, tol=1e-12)


@pytest.mark.parametrize("restart", [0.15, 0.85])
@pytest.mark.parametrize("head", [0, 7, 23])
def test_the_push_converges_to_networkx_pagerank(restart, head):
    entities, scores = PprRanker(GRAPH, restart).push(head, 1e-8, 1000)
    assert dict(zip(entities.tolist(), scores, strict=True)) == pytest.approx(
        exact_ppr(TRIPLES, head, restart), abs=2e-6
    )


def test_the_default_threshold_keeps_nearly_all_the_mass_of_the_exact_best():
    triples = random_triples(1, entities=2000, count=3500)
    graph = graph_of(triples, 2000)
    for head in triples[::700, 0].tolist():
        exact = exact_ppr(triples, head)
        kept = sample(graph, [(head, 0)], entities=100).entity
        assert sum(exact[entity] for entity in kept) >= 0.99 * sum(sorted(exact.values())[-100:])


def test_fill_tops_up_a_small_component_with_other_entities():
    graph = graph_of(np.array([[8, 0, 9], [0, 0, 1]]), 10, 1)
    assert sample(graph, [(8, 0)], entities=5).entity.tolist() == [8, 9]
    assert sample(graph, [(8, 0)], entities=5, fill=True).entity.tolist() == [8, 9, 0, 1, 2]


def test_a_hub_costs_a_bounded_push():
    star = graph_of(np.c_[np.zeros(5000, int), np.zeros(5000, int), np.arange(1, 5001)], 5001, 1)
    assert len(PprRanker(star, 0.15).push(0, 1e-9, 100)[0]) == 101
    assert set(PprRanker(star, 0.15).push(7, 1e-9, 100)[0]) == {0, 7}


@pytest.mark.parametrize("heuristic", HEURISTICS)
class TestEverySampler:
    def test_keeps_the_head_and_exactly_the_edges_among_its_entities(self, heuristic):
        queries = [(3, 0), (9, 5), (3, 2)]
        batch = sample(GRAPH, queries, heuristic=heuristic, prior=0.5)
        for index, (head, _) in enumerate(queries):
            kept = batch.entity[batch.query == index].tolist()
            assert batch.entity[batch.head[index]] == head and len(kept) == len(set(kept)) == 15
            assert set(edges_of(batch, index)) == {
                (s, r, t) for s, r, t in directed(TRIPLES).tolist() if {s, t} <= set(kept)
            }

    def test_a_subgraph_does_not_depend_on_its_batch(self, heuristic):
        options = {"heuristic": heuristic, "prior": 0.5, "analogy": 0.5, "fanout": 2, "edges": 40}
        alone, together = sample(GRAPH, [(9, 5)], **options), sample(GRAPH, [(3, 0), (9, 5)], **options)
        assert edges_of(alone) == edges_of(together, 1) and features_of(alone) == features_of(together, 1)
        assert rules_of(alone) == rules_of(together, 1) != {}

    def test_an_entity_with_no_edges_is_its_own_subgraph_or_has_no_edge_in_it(self, heuristic):
        batch = sample(graph_of(TRIPLES, entities=41), [(40, 0)], heuristic=heuristic)
        assert batch.entity[0] == 40 and 0 not in batch.edges.source

    def test_a_training_query_never_sees_its_edge(self, heuristic):
        queries = directed(TRIPLES)[::9].tolist()
        batch = sample(GRAPH, queries, entities=40, heuristic=heuristic)
        for index, (head, relation, answer) in enumerate(queries):
            assert not {(head, relation, answer), (answer, relation ^ 1, head)} & set(edges_of(batch, index))


def without_edges(triples, query, leave_out, is_cold):
    """The triples that a training query may see."""
    head, asked, answer = query
    answers = {t for s, r, t in directed(triples).tolist() if (s, r) == (head, asked)} if is_cold else {answer}
    stated = {(other, head) if asked % 2 else (head, other) for other in answers}
    ends = stated if leave_out == "edge" else stated | {pair[::-1] for pair in stated}
    return triples[[not ((h, t) in ends and (r == asked // 2 or leave_out == "pair")) for h, r, t in triples.tolist()]]


def assert_sees_none_of_its_edges(triples, query, leave_out, is_cold, rows=40, **options):
    hidden = sample(graph_of(triples, rows), [query], leave_out=leave_out, is_cold=[is_cold], **options)
    never = sample(graph_of(without_edges(triples, query, leave_out, is_cold), rows), [query[:2]], **options)
    assert features_of(hidden) == pytest.approx(features_of(never), abs=1e-6)
    assert rules_of(hidden) == pytest.approx(rules_of(never))
    assert degrees_of(hidden) == degrees_of(never)
    assert edges_of(hidden) == pytest.approx(edges_of(never), rel=1e-4)


@settings(max_examples=400)
@given(
    seed=st.integers(0, 50),
    row=st.integers(0, 10**6),
    leave_out=st.sampled_from(["edge", "mirror", "pair"]),
    is_cold=st.booleans(),
    options=st.fixed_dictionaries(
        {
            "heuristic": st.sampled_from([name for name in HEURISTICS if name != "pagerank"]),
            "entities": st.sampled_from([2, 6, 20, 40]),
            "edges": st.sampled_from([2, 14, 10**6]),
            "prior": st.sampled_from([0.0, 1.0]),
            "analogy": st.sampled_from([0.0, 0.5]),
            "fill": st.booleans(),
            "mass": st.sampled_from([1.0, 0.6]),
            "fanout": st.sampled_from(["all", 2]),
            "thinning": st.sampled_from(THINNINGS),
        }
    ),
)
def test_a_left_out_query_sees_a_graph_that_never_had_its_edges(seed, row, leave_out, is_cold, options):
    # On few entities, a query has several answers, and mirrors and self-loops among them.
    triples = random_triples(seed, entities=14 if seed % 2 else 40, count=80)
    for query in directed(triples[[row % len(triples)]]).tolist():
        assert_sees_none_of_its_edges(triples, query, leave_out, is_cold, **options)


@pytest.mark.parametrize("heuristic", ["ppr", "bfs", "random_walk"])
@pytest.mark.parametrize("leave_out", ["edge", "pair"])
def test_a_cold_hub_sees_a_graph_that_never_had_its_edges(heuristic, leave_out):
    """It has more neighbours than PPR pushes to, and its answers are the relation's most frequent."""
    spokes = [(0, relation, other) for other in range(900) for relation in range(3) if other % (relation + 2) == 0]
    triples = np.unique(np.r_[random_triples(0, entities=900, count=1200), spokes], axis=0)
    options = {"heuristic": heuristic, "entities": 20, "prior": 1.0, "analogy": 0.5}
    assert_sees_none_of_its_edges(triples, [0, 2, 3], leave_out, True, 900, **options)


def test_cold_and_ordinary_queries_share_a_batch():
    queries, options = directed(TRIPLES)[::11].tolist(), {"prior": 0.5, "analogy": 0.5, "leave_out": "mirror"}
    is_cold = np.arange(len(queries)) % 2 == 0
    together = sample(GRAPH, queries, is_cold=is_cold, **options)
    for index, query in enumerate(queries):
        alone = sample(GRAPH, [query], is_cold=is_cold[[index]], **options)
        assert edges_of(alone) == edges_of(together, index) and features_of(alone) == features_of(together, index)
        assert rules_of(alone) == rules_of(together, index)


def test_each_node_s_features_hold_its_own_votes():
    batch = sample(GRAPH, [(9, 5), (3, 0)], depth=2, analogy=0.5, prior=0.5)
    expected = {
        (entity, 4 + kind): np.log1p(1e4 * vote) / 4
        for kind, votes in enumerate(defined(TRIPLES, 3, 0))
        for entity, vote in votes.items()
        if entity in batch.entity[batch.query == 1]
    }
    assert {key: value for key, value in features_of(batch, 1).items() if key[1] in (4, 5)} == pytest.approx(expected)
    assert {column for _, column in expected} == {4, 5}


def test_an_edge_knows_the_degrees_of_its_ends_in_the_whole_graph():
    batch, edges = sample(GRAPH, [(9, 5)], depth=3), directed(TRIPLES).tolist()
    leaving, reaching = Counter((s, r) for s, r, _ in edges), Counter((r, t) for _, r, t in edges)
    whole = 1 + np.bincount(directed(TRIPLES)[:, 0])
    expected = {(s, r, t): [leaving[s, r], reaching[r, t], whole[s], whole[t]] for s, r, t in edges_of(batch)}
    assert degrees_of(batch) == expected != {}


def test_features_are_the_log_counts_of_the_training_graph():
    edges = directed(TRIPLES)
    counts = Counter(zip(edges[:, 2].tolist(), edges[:, 1].tolist(), strict=True))
    batch = sample(GRAPH, [(3, 4)])
    expected = {(e, features.SCALARS + r): n for (e, r), n in counts.items() if e in batch.entity}
    for entity in batch.entity.tolist():
        expected |= {
            (entity, 1): (edges[:, 2] == entity).sum(),
            (entity, 2): counts[entity, 4],
            (entity, 3): counts[entity, 5],
        }
    found = {key: value for key, value in features_of(batch).items() if key[1]}
    assert found == pytest.approx({key: np.log1p(count) for key, count in expected.items()})


@pytest.mark.parametrize(("entities", "count", "size"), [(40, 160, 12), (3000, 2500, 5)])
@pytest.mark.parametrize("weight", [0.3, 1.0])
def test_the_prior_ranks_by_its_formula(weight, entities, count, size):
    triples = random_triples(2, entities, count=count)
    graph, answers = graph_of(triples, entities), triples[triples[:, 1] == 1, 2]
    for head in triples[::20, 0].tolist()[:12]:
        touched, scores = PprRanker(graph, 0.15).rank(autosub.Query(head, 2, size, -1, 0))
        ppr, share = np.bincount(touched, scores, entities), np.bincount(answers, minlength=entities) / len(answers)
        value = (ppr + 1e-6) * (share + 1 / entities) ** weight
        kept = sample(graph, [(head, 2)], entities=size, prior=weight).entity
        assert np.sort(value[kept[1:]]) == pytest.approx(np.sort(np.delete(value, head))[1 - size :], rel=1e-5)


def test_the_edge_cap_keeps_the_largest_products_of_scores():
    whole, capped = sample(GRAPH, [(3, 0)]), sample(GRAPH, [(3, 0)], edges=20)
    score = dict(zip(*PprRanker(GRAPH, 0.15).rank(autosub.Query(3, 0, 15, -1, 0)), strict=True))
    products = [sorted(score[s] * score[t] for s, _, t in edges_of(batch)) for batch in (whole, capped)]
    assert 16 <= len(products[1]) <= 20 and products[1] == pytest.approx(products[0][-len(products[1]) :])


@pytest.mark.parametrize("mass", [0.3, 0.6, 0.999])
def test_mass_keeps_the_fewest_entities_that_hold_it(mass):
    scores = np.sort(PprRanker(GRAPH, 0.15).rank(autosub.Query(3, 0, 30, -1, 0))[1])[::-1]
    assert len(sample(GRAPH, [(3, 0)], entities=30, mass=mass).entity) == min(30, (np.cumsum(scores) < mass).sum() + 1)


@pytest.mark.parametrize("thinning", THINNINGS)
def test_thinning_is_unbiased_and_spares_the_head(thinning):
    whole, totals, sizes = edges_of(sample(GRAPH, [(3, 0)], entities=40)), Counter(), []
    for key in range(300):
        kept = edges_of(sample(GRAPH, [(3, 0)], 40, key=key, fanout=4, thinning=thinning, estimator="horvitz_thompson"))
        assert all(kept[edge] == 1 for edge in whole if edge[0] == 3)
        totals.update(kept)
        sizes.append(len(kept))
    assert np.mean([totals[edge] / 300 for edge in whole]) == pytest.approx(1, abs=0.02)
    assert all(totals[edge] / 300 == pytest.approx(1, abs=0.5) for edge in whole)
    wanted = sum(min(4, n) for n in Counter(t for s, _, t in whole if s != 3).values()) + sum(
        s == 3 for s, _, _ in whole
    )
    assert wanted - 3 < np.mean(sizes) < (wanted + 3 if thinning in ("labor0", "ns") else len(whole))


def test_labor_draws_once_for_each_source_and_relation():
    dense = np.array([(s, r, t) for s in range(12) for r in range(3) for t in range(12) if s != t])
    kept = edges_of(sample(graph_of(dense, 12), [(0, 0)], entities=12, fanout=20, thinning="labor0"))
    reached = Counter((s, r) for s, r, t in kept if s and t)
    assert set(reached.values()) == {10}
    assert any(0 < sum(s == source for s, _ in reached) < 6 for source in range(1, 12))


@pytest.mark.parametrize("fanout", [1, 8, 60])
def test_looking_up_many_parallel_edges_gives_what_reading_them_gives(fanout, monkeypatch):
    triples = random_triples(0, entities=20, relations=60, count=14_000)
    graph, query = graph_of(triples, 20, 60), directed(triples)[5]
    looked_up = sample(graph, [query], entities=18, edges=12_000, fanout=fanout, thinning="labor0")
    monkeypatch.setitem(thinning_module._ROUNDS, "labor1", 0)
    read = sample(graph, [query], entities=18, edges=12_000, fanout=fanout, thinning="labor1")
    assert edges_of(looked_up) == pytest.approx(edges_of(read), rel=1e-4)


def test_ppr_weighted_labor_has_the_variance_of_neighbour_sampling():
    triples = random_triples(0, entities=20, relations=60, count=6000)
    graph, options = (
        graph_of(triples, 20, 60),
        {"entities": 18, "thinning": "labor_ppr", "estimator": "horvitz_thompson"},
    )
    whole, inverse = edges_of(sample(graph, [(0, 0)], **options)), {}
    for key in range(30):
        inverse |= {
            (s, t): w for (s, _, t), w in edges_of(sample(graph, [(0, 0)], key=key, fanout=20, **options)).items()
        }
    for target in {t for _, _, t in whole}:
        row = [inverse[s, t] for s, _, t in whole if t == target and s != 0]
        assert sum(row) == pytest.approx(len(row) ** 2 / 20, rel=1e-3)


@pytest.mark.parametrize("estimator", ["hajek", "none"])
def test_a_mean_of_ones_is_one(estimator):
    batch = sample(GRAPH, [(3, 0)], entities=40, fanout=5, estimator=estimator)
    rows = np.unique(batch.edges.target[batch.edges.source != 0])
    assert np.bincount(batch.edges.target, batch.weight)[rows] == pytest.approx(batch.in_degree[rows], rel=1e-5)


def test_depth_order_matches_a_breadth_first_search():
    options = {"entities": 30, "edges": 70, "fanout": 2}
    plain, ordered = sample(GRAPH, [(3, 0), (9, 1)], **options), sample(GRAPH, [(3, 0), (9, 1)], depth=2, **options)
    for index, head in enumerate((3, 9)):
        edges = edges_of(plain, index)
        hops = nx.single_source_shortest_path_length(nx.DiGraph((s, t) for s, _, t in edges), head)
        assert features_of(ordered, index) == features_of(plain, index)
        assert edges_of(ordered, index) == {edge: w for edge, w in edges.items() if hops.get(edge[0], 9) < 2}
        for depth, count in enumerate(ordered.nodes_within):
            within = ordered.entity[:count][ordered.query[:count] == index]
            assert set(within) == {entity for entity, distance in hops.items() if distance <= depth}


@given(st.dictionaries(st.integers(0, 2**62) | st.integers(0, 40), st.integers(0, 5), max_size=40), st.integers(0, 60))
def test_the_cutoff_agrees_with_sorting(items, budget):
    keys = sorted(items, reverse=True)
    fitting = [key for key, total in zip(keys, np.cumsum([items[key] for key in keys]), strict=True) if total <= budget]
    last = cutoff(np.array(list(items), np.int64), np.array(list(items.values()), np.float32), float(budget))
    assert [key for key in keys if key > last] == fitting


def test_ratios_become_counts_and_never_round_to_nothing():
    chosen = LinkSampler(r_V=0.25, r_E=1e-9, per_relation={"b": {"head": {"r_V": 0.5}}})
    sizes = sizes_of(chosen, GRAPH, list("abc"))
    assert sizes.entities.tolist() == [10, 10, 10, 20, 10, 10] and set(sizes.edges) == {2}
    with pytest.raises(autosub.InputError, match="'b', which is no relation"):
        sizes_of(chosen, GRAPH, list("xyz"))


@pytest.mark.parametrize(
    ("heuristic", "cause"),
    [
        ("tests.plugins:OutOfRange", "distinct entity ids"),
        ("os:getcwd", "subclass of autosub.Ranker"),
        ("absent:X", "Cannot load"),
    ],
)
def test_a_faulty_plugin_gets_a_clear_error(heuristic, cause):
    with pytest.raises(autosub.InputError, match=cause):
        sample(GRAPH, [(3, 0)], heuristic=heuristic)


def test_a_ranker_that_reads_the_arrays_is_told_all_that_it_must_not_see(monkeypatch):
    told = []
    monkeypatch.setattr(TwoHops, "rank", lambda self, query: told.append(query) or ([], []))
    graph = graph_of(np.array([[0, 0, 1], [0, 0, 2], [0, 0, 3], [3, 1, 0], [0, 1, 4]]))
    sample(graph, [(0, 0, 2), (0, 0, 2)], heuristic="tests.plugins:TwoHops", is_cold=[False, True])
    assert [(query.unlinked, query.all_unlinked) for query in told] == [(2, (2,)), (2, (1, 2))]
