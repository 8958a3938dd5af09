"""Rules against their definition in sets."""

from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autosub.sampling.subgraph import rules
from autosub.sampling.subgraph.features import SCALARS, scalars_of
from tests.graphs import directed, graph_of, random_triples
from tests.sampling.test_subgraphs import GRAPH, features_of, rules_of, sample


def defined(triples, head, asked):
    holders, answers = defaultdict(set), defaultdict(set)
    for source, relation, target in directed(triples).tolist():
        holders[relation, source].add(target)
        if relation == asked:
            answers[source].add(target)
    squares = Counter()
    for (relation, other), members in holders.items():
        if head in members:
            voters = [answers[peer] for peer in members - {head} if answers[peer]]
            for candidate in set().union(*voters):
                squares[candidate, 0, relation] += (sum(candidate in each for each in voters) / (len(voters) + 2)) ** 2
        if other != head and members & answers[head]:
            for candidate in members:
                squares[candidate, 1, relation] += (len(members & answers[head]) / (len(members) + 2)) ** 2
    return {key: value**0.5 for key, value in squares.items()}


@given(
    st.integers(0, 100),
    st.lists(st.tuples(st.integers(0, 39), st.integers(0, 5)), min_size=1, max_size=3),
    st.sampled_from([None, 2]),
)
def test_confidences_follow_their_definition(seed, queries, depth):
    triples = random_triples(seed)
    batch = sample(graph_of(triples), queries, entities=25, depth=depth)
    for index, query in enumerate(queries):
        kept = set(batch.entity[batch.query == index].tolist())
        expected = {key: value for key, value in defined(triples, *query).items() if key[0] in kept}
        assert rules_of(batch, index) == pytest.approx(expected, rel=1e-5)


def test_a_trait_of_a_crowd_is_judged_on_a_sample_of_it():
    crowd = 10 * rules.PEERS
    triples = [(person, 0, 2000) for person in range(crowd)]
    triples += [(person, 1, 2001 + (person > crowd // 4)) for person in range(1, crowd)]
    found = rules_of(sample(graph_of(np.array(triples), 2003), [(0, 2)], prior=1))
    assert [found[answer, 0, 1] for answer in (2001, 2002)] == pytest.approx([0.25, 0.75], abs=0.02)


def test_entities_linked_under_hundreds_of_relations_stay_within_the_room_for_rules():
    triples = np.mgrid[:20, :300, :20].reshape(3, -1).T
    batch = sample(graph_of(triples, 20, 300), [(0, 0), (1, 5)], entities=20, edges=100)
    assert np.bincount(batch.query[batch.rules.target // 2]).tolist() == [20 * rules.MOST_RULES] * 2


def test_the_dense_scalars_are_the_first_columns_of_the_features():
    batch = sample(GRAPH, [(9, 5)], analogy=0.5)
    sparse = features_of(batch)
    expected = [[sparse.get((entity, column), 0) for column in range(SCALARS)] for entity in batch.entity.tolist()]
    assert scalars_of(batch.features).tolist() == expected
