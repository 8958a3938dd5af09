"""Made-up errors of the kinds that graphs hold."""

import numpy as np

from autosub.tasks.facts.evidence import Evidence
from autosub.tasks.facts.pairs import as_triples, forwards, reverse

KINDS = {"usual answer": 0.53, "rare answer": 0.41, "only answer": 0.04, "any answer": 0.012, "relation": 0.008}
"""The share of each kind of error. An end of a fact is replaced by one that the relation has there, drawn as often as
it occurs or else evenly; such an end is given to an entity that should have one and has none; an end is replaced by any
entity; or the relation is replaced."""


def made_up_errors(evidence: Evidence, count: int, generator: np.random.RandomState) -> np.ndarray:
    """Up to `count` triples that the graph of `evidence` lacks. A few may be true by chance."""
    train = evidence.learner.dataset.train
    kind = generator.choice(list(KINDS), count, p=list(KINDS.values()))
    claims = forwards(train[generator.randint(len(train), size=count)])
    claims = np.where(generator.randint(2, size=(count, 1)), reverse(claims), claims)

    listed = evidence.gaps.listed.tocoo()
    weight = listed.data.astype(np.float64) * (evidence.gaps.answers(listed.row, listed.col) == 0)
    if weight.any():
        rows = np.flatnonzero(kind == "only answer")
        empty = generator.choice(len(weight), len(rows), p=weight / weight.sum())
        claims[rows, 0], claims[rows, 1] = listed.row[empty], listed.col[empty]

    graph = evidence.graph
    first, last = graph.answer_ptr[claims[:, 1]], graph.answer_ptr[claims[:, 1] + 1]
    edges_before = np.r_[0, np.cumsum(graph.answer_count)]
    usual = np.searchsorted(edges_before, generator.randint(edges_before[first], edges_before[last]), "right") - 1
    answer = graph.answer[np.where(kind == "rare answer", generator.randint(first, last), usual)]
    anyone = train[generator.randint(len(train), size=count), 2 * generator.randint(2, size=count)]
    claims[:, 2] = np.select([kind == "any answer", kind == "relation"], [anyone, claims[:, 2]], answer)
    claims[:, 1] = np.where(kind == "relation", generator.randint(graph.relations, size=count), claims[:, 1])
    return as_triples(claims[~evidence.pairs.holds(claims)])
