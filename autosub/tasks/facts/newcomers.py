"""Evidence about *newcomers*: entities that have no edge, so that no count says which facts they lack.

Validation's own newcomers stand in. All their facts are held out, so they show how many facts of each relation a
newcomer has, and how far the model's answers for one can be trusted.
"""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from autosub.data.graph import Graph
from autosub.tasks.facts.calibration_sample import CalibrationSample, draw_sample
from autosub.tasks.facts.evidence import WHOLE, Evidence, Features
from autosub.tasks.facts.pairs import forwards, reverse

MOST_SAMPLED = 512
"""The most newcomers of validation that calibration learns from."""
_PRIOR_FACTS = 20
"""The weight, in held-out facts, of the assumption that a newcomer's relations are as common as in the graph."""
_LEAST_GAP = 1e-3
"""A query with a smaller gap is not listed."""


def has_newcomer(graph: Graph, triples: np.ndarray) -> np.ndarray:
    """Whether each triple or claim has an entity with no edge in `graph`."""
    return (graph.degree[triples[:, ::2]] == 0).any(axis=1)


def from_newcomer(graph: Graph, triples: np.ndarray) -> np.ndarray:
    """Each triple as a claim from its newcomer; from the head, if both ends are such."""
    claims = forwards(triples)
    return np.where(graph.degree[claims[:, :1]] == 0, claims, reverse(claims))


class Newcomers:
    """Learns from the validation triples of the saved model whose `evidence` it is given.

    Attributes:
        facts: The validation triples that have a newcomer.
        gaps: By directed relation, how many answers a newcomer is expected to lack.
    """

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, graph, valid = evidence, evidence.graph, evidence.learner.dataset.valid
        self.facts = valid[(valid[:, 1] < graph.relations // 2) & has_newcomer(graph, valid)]
        claims = np.r_[forwards(self.facts), reverse(forwards(self.facts))]
        entity, relation, _ = claims[graph.degree[claims[:, 0]] == 0].T
        self._entities = np.unique(entity)
        facts_each = (len(entity) + 1) / (len(self._entities) + 1)
        prior = _PRIOR_FACTS * (graph.frequency + 1) / (graph.frequency + 1).sum()
        shares = (np.bincount(relation, minlength=graph.relations) + prior) / (len(relation) + _PRIOR_FACTS)
        self.gaps = facts_each * shares

    def listed(self, entities: np.ndarray, rows: int) -> csr_array:
        """`[rows, directed relations]`: the `gaps` of some distinct `entities`, as in `Gaps.listed`."""
        relations = np.flatnonzero(self.gaps >= _LEAST_GAP)
        row, column = np.repeat(entities, len(relations)), np.tile(relations, len(entities))
        return csr_array((self.gaps[column], (row, column)), (rows, len(self.gaps)))

    def sample(self) -> CalibrationSample:
        """Triples about validation's newcomers."""
        evidence = self._evidence
        entities = np.random.RandomState(0).permutation(self._entities)[:MOST_SAMPLED]
        facts = self.facts[np.isin(self.facts[:, ::2], entities).any(axis=1)]
        gaps_of = partial(self.listed, rows=len(evidence.graph.degree))
        return draw_sample(evidence, facts, np.sort(entities), gaps_of, evidence.learner.dataset.valid_entities)

    def features(self, evidence: Evidence, claims: np.ndarray, said: np.ndarray) -> Features:
        """Of `claims` from newcomers in the graph of `evidence`, given what the model `said` from that end."""
        counted = evidence.combine(claims, WHOLE, said)
        log_gap = np.log(self.gaps[claims[:, 1]])
        return counted._replace(values=np.column_stack([counted.values, log_gap]), guess=log_gap + said[:, 0])
