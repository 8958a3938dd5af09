"""Moves the answers for an entity with no known answer towards popularity.

A predictor meets few such entities in training, and often does worse on them than popularity. So for such a query the
log-probabilities become a weighted mean of the model's and popularity's. The *lean* is popularity's weight. It is
`USUAL_LEAN` unless validation proves another to be better.
"""

from dataclasses import replace

import numpy as np

from autosub.data.graph import Graph
from autosub.tasks.intervals import Scores, paired_difference
from autosub.tasks.link.answer_distribution import AnswerDistribution
from autosub.tasks.link.cold_start import known_answers, wanted_shares

SCORER = "popularity"
"""Only a model with this scorer leans."""
USUAL_LEAN = 0.98
"""The model then only orders answers that are about equally popular. At 0.8 it would still decide most top places."""
LEANS = (USUAL_LEAN, 0.0, 0.4, 0.8)
LEAST_COLD_SHARE = 0.3


def leaning_relations(graph: Graph, head: np.ndarray, relation: np.ndarray) -> np.ndarray:
    """By directed relation, whether held-out queries lack a known answer far more often than those of training.

    Elsewhere such a query is either what the predictor usually trains on, or too rare for validation to judge.
    """
    return wanted_shares(graph, head, relation) >= LEAST_COLD_SHARE


def leaned(distribution: AnswerDistribution, lean_by_relation: np.ndarray) -> AnswerDistribution:
    """`distribution`, with its queries that have no known answer moved towards popularity by their relation's lean."""
    queries, (query, entity, score) = distribution.queries, distribution.scored
    lean = lean_by_relation[queries.relation] * (known_answers(distribution.graph, queries.head, queries.relation) == 0)
    if not lean.any():
        return distribution
    # Popularity's scores, on a scale on which all the entities that are no candidates together score zero.
    popular = distribution.rest_score(query, entity) - distribution.rest[query]
    offset = distribution.normaliser - np.log1p(np.bincount(query, np.exp(popular), len(lean)))
    shift = (lean[query] * (popular + offset[query] - score)).astype(np.float32)
    parts = {
        name: (1 - lean[query]) * part + (shift if name == SCORER else 0) for name, part in distribution.parts.items()
    }
    rest = distribution.rest + lean * (offset - distribution.rest)
    return replace(distribution, scored=distribution.scored._replace(score=score + shift), rest=rest, parts=parts)


def best_lean(scores: dict[float, Scores]) -> float:
    """`USUAL_LEAN`, unless another beats it beyond the 95% interval. `scores` are by lean, on the same queries."""
    usual = scores[USUAL_LEAN]
    if not len(usual.value):
        return USUAL_LEAN
    leads = {lean: paired_difference(own, usual) for lean, own in scores.items()}
    proven = {lean: lead.mean for lean, lead in leads.items() if lead.mean > lead.margin}
    return max(proven, key=proven.__getitem__, default=USUAL_LEAN)
