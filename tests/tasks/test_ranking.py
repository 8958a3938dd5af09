"""Filtered ranks against brute force over all entities."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata

from autosub.config.source import Source
from autosub.data.loading.load import load_dataset
from autosub.errors import InputError
from autosub.tasks.link.evaluation import rank_split
from autosub.tasks.link.heldout import hold_out
from autosub.tasks.link.metrics import summarise
from autosub.tasks.link.ranking import Scored
from tests.data.ogb_folders import write_biokg, write_wikikg2
from tests.data.triples import from_triples
from tests.graphs import directed, random_triples


def dataset_with_strangers(seed):
    """Its held-out splits have entities and a relation that training lacks."""
    splits = random_triples(seed, 12, 2, 50), random_triples(seed + 1, 15, 3, 16), random_triples(seed + 2, 18, 3, 16)
    return from_triples(*([tuple(map(str, triple)) for triple in triples.tolist()] for triples in splits))


def coarse_scores(dataset, head, relation):
    """Some training entities and the head, with so few distinct scores that ties abound."""
    generator = np.random.default_rng([head, relation])
    entities = {head, *generator.integers(dataset.graph.entities, size=6).tolist()}
    return {entity: float(generator.integers(-1, 2)) for entity in sorted(entities)}


def ranked(dataset, split, by_popularity=True, limit=None, direction="both"):
    def score(heads, relations):
        rows = [
            (i, *pair)
            for i, query in enumerate(zip(heads, relations, strict=True))
            for pair in coarse_scores(dataset, *query).items()
        ]
        query, entity, value = np.array(rows).T
        return Scored(query.astype(np.int32), entity.astype(np.uint32), value.astype(np.float32)), np.zeros(len(heads))

    held = hold_out(dataset, split, last=limit, direction=direction)
    return held, rank_split(dataset, split, held, score, by_popularity, batch=5, threads=2)


def brute_force(dataset, head, relation, candidates, by_popularity=True, scored=True):
    """The mean rank of the first candidate."""
    edges = directed(dataset.train)
    answers, degree = Counter(edges[edges[:, 1] == relation, 2].tolist()), Counter(edges[:, 2].tolist())
    inside = coarse_scores(dataset, head, relation) if scored and relation < dataset.graph.relations else {}
    values = [1e9 + inside[e] if e in inside else by_popularity * (1000 * answers[e] + degree[e]) for e in candidates]
    return rankdata(-np.array(values, float))[0]


@settings(max_examples=25)
@given(seed=st.integers(0, 1000), split=st.sampled_from(["valid", "test"]), by_popularity=st.booleans())
def test_ranks_match_brute_force_with_ties(seed, split, by_popularity):
    dataset = dataset_with_strangers(seed)
    known = np.r_[dataset.train, dataset.valid, dataset.test[: None if split == "test" else 0]]
    true, entities = {*map(tuple, directed(known).tolist())}, set(known[:, ::2].ravel().tolist())
    held, result = ranked(dataset, split, by_popularity)

    queries = list(zip(held.head.tolist(), held.relation.tolist(), held.answer.tolist(), strict=True))
    assert sorted(queries) == sorted(map(tuple, directed(getattr(dataset, split)).tolist()))
    for i, (head, relation, answer) in enumerate(queries):
        candidates = [answer, *(e for e in entities if (head, relation, e) not in true)]
        assert result.rank[i] == brute_force(dataset, head, relation, candidates, by_popularity)
        assert result.popularity_rank[i] == brute_force(dataset, head, relation, candidates, scored=False)
        assert result.covered[i] == (
            relation < dataset.graph.relations and answer in coarse_scores(dataset, head, relation)
        )


@pytest.mark.parametrize("write", [write_biokg, write_wikikg2])
def test_ogb_sets_are_ranked_against_their_negatives(write, tmp_path):
    write(tmp_path)
    dataset = load_dataset(Source(data=str(next(tmp_path.iterdir()))))
    held, result = ranked(dataset, "test")
    for i, (head, relation, row) in enumerate(zip(held.head.tolist(), held.relation.tolist(), held.row, strict=True)):
        candidates = [held.answer[i], *dataset.negatives["test"][row, relation & 1]]
        assert result.rank[i] == brute_force(dataset, head, relation, candidates)


def test_a_sample_is_a_prefix_of_all_queries():
    dataset = dataset_with_strangers(0)
    assert ranked(dataset, "valid", limit=7)[1].rank.tolist() == ranked(dataset, "valid")[1].rank[:7].tolist()


def test_metrics_follow_from_the_ranks():
    dataset = dataset_with_strangers(3)
    result = ranked(dataset, "test")[1]
    summary = summarise(result, dataset.relations, "test", "")
    assert summary.mrr == pytest.approx(np.mean(1 / result.rank)) and summary.hits_at_3 == np.mean(result.rank <= 3)
    assert summary.mrr_interval[0] < summary.mrr < summary.mrr_interval[1]
    heads = next(row for row in summary.by_relation if (row.relation, row.asks) == (dataset.relations[1], "head"))
    assert heads.mrr == pytest.approx(np.mean(1 / result.rank[result.relation == 3]))


@pytest.mark.parametrize(("direction", "side"), [("tail", 0), ("head", 1)])
def test_one_direction_ranks_its_half_of_the_queries_alike(direction, side):
    dataset = dataset_with_strangers(1)
    both, one = ranked(dataset, "test")[1], ranked(dataset, "test", direction=direction)[1]
    half = both.relation % 2 == side
    assert len(one.rank) == len(dataset.test)
    assert (one.row.tolist(), one.rank.tolist()) == (both.row[half].tolist(), both.rank[half].tolist())


def test_an_empty_split_has_no_ranks_and_no_metrics():
    dataset = from_triples([("a", "r", "b"), ("b", "r", "c")], [("a", "r", "c")], [])
    result = ranked(dataset, "test")[1]
    assert len(result.rank) == 0
    with pytest.raises(InputError, match="test split is empty"):
        summarise(result, dataset.relations, "test", "")


def test_auroc_and_average_precision_are_those_of_each_query_s_whole_list():
    triples = np.random.default_rng(0).permutation(random_triples(0, 12, 2, 120))
    dataset = from_triples(*([tuple(map(str, row)) for row in part.tolist()] for part in np.split(triples, [60, 70])))
    scores = np.random.default_rng(1).random((12, 4, 12), np.float32)

    def score(heads, relations):
        query, entity = np.divmod(np.arange(12 * len(heads)), 12)
        scored = Scored(query.astype(np.int32), entity.astype(np.uint32), scores[heads, relations].ravel())
        return scored, np.zeros(len(heads))

    known, held = (
        {*map(tuple, directed(rows).tolist())} for rows in (np.r_[dataset.train, dataset.valid], dataset.test)
    )
    precisions, pairs_in_order = [], []
    for head, relation in {query[:2] for query in held}:
        listed = [entity for entity in np.argsort(-scores[head, relation]) if (head, relation, entity) not in known]
        is_true = np.array([(head, relation, entity) in held for entity in listed])
        places = np.flatnonzero(is_true)
        precisions.append(np.mean([is_true[: place + 1].mean() for place in places]))
        pairs_in_order += [np.mean(np.flatnonzero(~is_true) > place) for place in places]

    result = rank_split(dataset, "test", hold_out(dataset, "test"), score, True, 5, 1)
    summary = summarise(result, dataset.relations, "test", "")
    assert result.held_answers.max() > 2
    assert (summary.auroc, summary.average_precision) == pytest.approx((np.mean(pairs_in_order), np.mean(precisions)))


def test_groups_hold_the_queries_that_they_name():
    dataset = dataset_with_strangers(3)
    held, result = ranked(dataset, "test")
    summary, edges = summarise(result, dataset.relations, "test", ""), directed(dataset.train).tolist()
    answered, degree = {(head, relation) for head, relation, _ in edges}, Counter(head for head, _, _ in edges)

    cold = np.array([query not in answered for query in zip(held.head.tolist(), held.relation.tolist(), strict=True)])
    assert 0 < summary.no_known_answer.queries == cold.sum() < len(cold)
    assert summary.no_known_answer.mrr == pytest.approx(np.mean(1 / result.rank[cold]))
    assert summary.no_known_answer.popularity_mrr == pytest.approx(np.mean(1 / result.popularity_rank[cold]))
    for bands, entities in ((summary.by_entity_degree, held.head), (summary.by_answer_degree, held.answer)):
        assert bands[0].most_degree == 0 and sum(band.queries for band in bands) == summary.queries
        for band in bands:
            inside = [band.least_degree <= degree[entity] <= band.most_degree for entity in entities.tolist()]
            assert band.mrr == pytest.approx(np.mean(1 / result.rank[inside]))


@pytest.mark.parametrize(("in_training", "expected"), [(0, 1 / 5), (1, 1 / 3), (3, 1 / 2), (9, 1 / 2)])
def test_a_rank_is_corrected_only_for_answers_that_the_test_could_hold(in_training, expected):
    """Validation has four answers of one query, and ranks each behind the same four other entities."""
    wrong = [(f"wrong{i}", "other", "drug") for i in range(4)]
    held = [("drug", "binds", f"held{i}") for i in range(4)]
    known = [("drug", "binds", f"known{i}") for i in range(in_training)]
    elsewhere = [("another", "binds", tail) for _, _, tail in held]
    dataset = from_triples(wrong + known + elsewhere, held, [("another", "other", "drug")])
    leaders = np.unique(dataset.train[dataset.train[:, 1] == dataset.relations.index("other"), 0])
    candidates = np.r_[leaders, dataset.valid[:, 2]].astype(np.uint32)

    def score(heads, relations):
        query = np.repeat(np.arange(len(heads), dtype=np.int32), len(candidates))
        scores = np.tile(np.isin(candidates, leaders).astype(np.float32), len(heads))
        return Scored(query, np.tile(candidates, len(heads)), scores), np.zeros(len(heads))

    result = rank_split(dataset, "valid", hold_out(dataset, "valid", direction="tail"), score, True, 5, 1)
    assert result.corrected_scores().value == pytest.approx([expected] * 4)
