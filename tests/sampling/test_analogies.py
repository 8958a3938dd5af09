"""Analogies against their definition in sets."""

from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autosub.sampling.subgraph import analogies
from autosub.sampling.subgraph.queries import make_queries
from tests.graphs import directed, graph_of, random_triples


def votes(graph, queries, share=0.5):
    """For each query, by entity: its score and its two votes, where the ranking gave all to the head."""
    head, relation = np.array(queries).T
    ranked = np.arange(len(head) + 1), head.astype(np.uint32), np.ones(len(head), np.float32)
    scratch = analogies.new_tallies(len(graph.degree)), np.full(len(graph.degree), -1, np.int32)
    (ptr, entity, score), cast = analogies.with_analogies(
        graph, make_queries(graph, head, relation), ranked, share, *scratch
    )
    rows = np.c_[score, cast[:-1]].tolist()
    return [{entity[j]: rows[j] for j in range(ptr[i], ptr[i + 1])} for i in range(len(head))]


def defined(triples, head, relation):
    targets = defaultdict(set)
    for source, kind, target in directed(triples).tolist():
        targets[source, kind].add(target)

    def alike(entity):
        likeness = Counter()
        for kind, other in [(r, t) for (s, r), ends in targets.items() if s == entity for t in ends]:
            likeness.update({each: 1 / len(targets[other, kind ^ 1]) for each in targets[other, kind ^ 1] - {entity}})
        return likeness

    peers = Counter()
    for peer, likeness in alike(head).items():
        peers.update({answer: likeness / len(targets[peer, relation]) ** 0.5 for answer in targets[peer, relation]})
    lookalikes = sum(map(alike, targets[head, relation]), Counter())
    return [Counter({entity: value / kind.total() for entity, value in kind.items()}) for kind in (peers, lookalikes)]


@given(st.integers(0, 100), st.lists(st.tuples(st.integers(0, 39), st.integers(0, 5)), min_size=1, max_size=3))
def test_votes_follow_their_definition(seed, queries):
    triples = random_triples(seed)
    for (head, relation), found in zip(queries, votes(graph_of(triples), queries), strict=True):
        peers, lookalikes = defined(triples, head, relation)
        assert found.keys() == {head, *peers, *lookalikes}
        for entity, row in found.items():
            score = (entity == head) / 2 + (peers[entity] + lookalikes[entity]) / 4
            assert row == pytest.approx([score, peers[entity], lookalikes[entity]], rel=1e-4)


def test_what_everyone_shares_makes_no_one_alike():
    crowd = analogies.MOST_PEERS + 1
    triples = [(person, 0, 999) for person in range(crowd)] + [(0, 1, 998), (1, 1, 998), (1, 2, 900), (2, 2, 901)]
    assert votes(graph_of(np.array(triples), 1000), [(0, 4)]) == [{0: [0.5, 0, 0], 900: [0.25, 1, 0]}]


def test_a_hub_among_hubs_stays_within_the_room_for_its_votes():
    relation, pair, member = np.mgrid[:200, :8, :60].reshape(3, -1)
    shared = 1 + relation * 8 + pair
    triples = np.c_[2000 + np.arange(len(shared)), relation, shared][member > 0]
    triples = np.r_[triples, np.c_[0 * shared, relation, shared][member == 0], [[1999, 0, 0]]]
    (found,) = votes(graph_of(triples, 2000 + len(shared), 200), [(1999, 0)])
    assert analogies.MOST_VISITS / 2 < len(found) < analogies.MOST_VISITS + 100
