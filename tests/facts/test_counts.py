"""The parts that need no trained model, against plain definitions."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from autosub.tasks.facts.calibration_sample import _scale_for
from autosub.tasks.facts.classifier import Classifier, Examples
from autosub.tasks.facts.discovering import choose
from autosub.tasks.facts.evidence import Features
from autosub.tasks.facts.gaps import Gaps
from autosub.tasks.facts.pairs import Pairs, as_triples, forwards, reverse
from tests.data.triples import from_triples
from tests.graphs import random_triples


def dataset_of(triples):
    return from_triples([(f"e{head:03}", f"r{relation}", f"e{tail:03}") for head, relation, tail in triples], [], [])


def gaps_of(dataset):
    return Gaps(dataset, Pairs(dataset), np.full(dataset.graph.relations, 0.1))


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_a_claim_is_held_from_both_ends_exactly_if_its_triple_is(seed):
    dataset = dataset_of(random_triples(seed))
    pairs, known = Pairs(dataset), set(map(tuple, dataset.train.tolist()))
    every = np.indices((dataset.entity_count, 3, dataset.entity_count)).reshape(3, -1).T
    expected = [tuple(triple) in known for triple in every.tolist()]
    for claims in (forwards(every), reverse(forwards(every))):
        assert pairs.holds(claims).tolist() == expected
        assert (as_triples(claims) == every).all()


def test_hiding_an_answer_gives_the_gap_of_a_graph_without_it():
    """Otherwise `audit` could tell a graph's facts from made-up errors by the counts alone."""
    triples = random_triples(0, count=200)
    whole = gaps_of(dataset_of(triples))
    answers = whole.answers(triples[:, 0], 2 * triples[:, 1])
    for row in [*np.flatnonzero(answers == 1)[:3], *np.argsort(answers)[-12::4]]:
        entity, relation = triples[row, :1], 2 * triples[row, 1:2]
        without = gaps_of(dataset_of(np.delete(triples, row, axis=0)))
        assert whole.of(entity, relation, True) == pytest.approx(without.of(entity, relation), rel=0.03)


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_answers_and_queries_of_each_size_are_counted(seed):
    dataset = dataset_of(random_triples(seed))
    gaps, claims = gaps_of(dataset), np.r_[forwards(dataset.train), reverse(forwards(dataset.train))]
    answers = Counter(map(tuple, claims[:, :2].tolist()))
    queries = np.indices((dataset.entity_count, dataset.graph.relations)).reshape(2, -1)
    assert gaps.answers(*queries).tolist() == [answers[query] for query in zip(*queries.tolist(), strict=True)]
    with_size = Counter((relation, count) for (_, relation), count in answers.items())
    sizes = np.indices((dataset.graph.relations, max(answers.values()) + 2)).reshape(2, -1)
    assert gaps._queries_with(*sizes).tolist() == [with_size[size] for size in zip(*sizes.tolist(), strict=True)]


def test_another_process_reads_the_counts_of_a_graph_from_the_cache(monkeypatch):
    dataset = dataset_of(random_triples(0))
    counted = gaps_of(dataset).listed.toarray()
    monkeypatch.setattr(Gaps, "_count_suggestions", None)
    monkeypatch.setattr(Pairs, "_count_implications", None)
    assert (gaps_of(dataset).listed.toarray() == counted).all()


def test_gaps_sum_to_about_the_held_out_answers():
    dataset = dataset_of(np.random.default_rng(0).integers(0, [300, 3, 300], (2000, 3)))
    assert gaps_of(dataset).listed.sum() == pytest.approx(0.1 * 2 * len(dataset.train), rel=0.25)


@settings(max_examples=5)
@given(st.sets(st.integers(0, 29)))
def test_the_gaps_of_some_entities_are_their_rows_of_all_gaps(entities):
    gaps, entities = gaps_of(dataset_of(random_triples(0))), np.array(sorted(entities), int)
    expected = gaps.listed.toarray() * np.isin(np.arange(gaps.listed.shape[0]), entities)[:, None]
    assert gaps.listed_for(entities).toarray() == pytest.approx(expected)


@pytest.fixture(scope="module")
def restated():
    """Relation 0 is symmetric, 1 and 2 are inverses, and 3 is neither."""
    triples = [(n, 3, (7 * n + 3) % 100) for n in range(100)]
    for n in range(60):
        triples += [(n, 0, n + 1), (n + 1, 0, n), (n, 1, n + 40), (n + 40, 2, n)]
    return Pairs(dataset_of([*triples, (70, 0, 80), (71, 1, 81)]))


def test_restatements_of_known_facts_are_stated(restated):
    triples = np.array([(80, 0, 70), (81, 2, 71), (3, 3, 0), (70, 3, 80)])
    assert restated.states(forwards(triples)).tolist() == [True, True, False, False]


def test_a_fact_and_its_restatement_are_chosen_once(restated):
    triples = np.array([(90, 0, 95), (95, 0, 90), (91, 1, 96), (96, 2, 91), (92, 3, 97), (97, 3, 92)])
    assert choose(restated, triples, 10, None) == ([0, 2, 4, 5], [1, 3])


@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.integers(0, 6), st.just(3), st.integers(0, 6)), min_size=1, unique=True), st.integers(1, 3)
)
def test_the_limit_by_entity_holds_and_drops_no_more_than_it_must(restated, triples, limit):
    chosen, _ = choose(restated, np.array(triples), 100, limit)
    uses = Counter(entity for row in chosen for entity in set(triples[row][::2]))
    assert max(uses.values()) <= limit
    dropped = set(range(len(triples))) - set(chosen)
    assert all(limit in (uses[triples[row][0]], uses[triples[row][2]]) for row in dropped)


@given(st.lists(st.floats(1e-3, 1e3), min_size=1, max_size=40), st.integers(1, 50))
def test_sampling_chances_sum_to_the_size_of_the_sample(weights, count):
    chances = np.minimum(_scale_for(np.array(weights), count) * np.array(weights), 1)
    assert chances.sum() == pytest.approx(min(count, len(weights)))


def test_the_classifier_recovers_probabilities_from_a_biased_and_half_marked_sample(tmp_path):
    generator = np.random.default_rng(0)
    values, relation = generator.normal(size=(9000, 2)), generator.integers(2, size=9000)
    truth = expit(2 * values[:, 0] - np.abs(values[:, 1]) + relation)
    is_marked = generator.random(9000) < truth / 2
    kept = np.flatnonzero(is_marked | (generator.random(9000) < 0.4))
    features = Features(values, relation, np.zeros(9000))
    Classifier.fit(Examples(features, is_marked, np.log(1 / 0.4), 0.5).take(kept), 2).save(tmp_path / "weights.npz")
    assert np.abs(expit(Classifier.load(tmp_path / "weights.npz").log_odds(features)) - truth).mean() < 0.06
