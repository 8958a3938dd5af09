"""How well each part of a model does alone, so that a user sees what the others add."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from autosub.sampling.subgraph.queries import make_queries
from autosub.scorers.scorer import NOBODY
from autosub.tasks.link.answer_distribution import AnswerDistribution
from autosub.tasks.link.ensemble import ScorerEnsemble
from autosub.tasks.link.ranking import Scored

if TYPE_CHECKING:
    from autosub.tasks.link.learner import LinkLearner

LONGEST_PATH = 3
HOP_WEIGHT = 0.1
"""A path counts so much less than one that is an edge shorter."""


def parts_alone(learner: "LinkLearner", split: str, limit: int, threads: int) -> dict[str, float]:
    """MRRs on the same `limit` queries of `split`: of the `model`, of `paths`, and of each part that the model has."""
    held, ensemble = learner.task.held_out(split, None, limit), learner.ensemble
    entities = learner.entities_of(split)
    remembered: dict[tuple[int, int], tuple[AnswerDistribution, Scored]] = {}

    def mrr(change: Callable[[AnswerDistribution, Scored], AnswerDistribution]) -> float:
        def predict(head: np.ndarray, relation: np.ndarray) -> AnswerDistribution:
            if (key := (head[0], relation[0])) not in remembered:
                distribution = learner.predict_alone(make_queries(learner.dataset.graph, head, relation))
                remembered[key] = distribution.without_edges(), _path_counts(distribution)
            return change(*remembered[key])

        return float(np.mean(1 / learner.rank_by(predict, split, held, threads).rank))

    results = {"predictor": mrr(lambda distribution, _: distribution)}
    by_paths = mrr(lambda distribution, paths: replace(distribution, scored=paths))
    if ensemble is None:
        return {"model": results["predictor"], "paths": by_paths}
    for name, scorer in ensemble.scorers.items():
        # `reverse` has no ranking of its own, and every evaluation gives popularity's MRR already.
        if name not in ("reverse", "popularity"):
            results[name] = mrr(partial(_scorer_alone, learner, ScorerEnsemble({name: scorer}), entities))
    whole = mrr(
        lambda distribution, _: ensemble.revise(
            distribution, ensemble.describe(distribution, entities, learner.ask_predictor)
        )
    )
    return {"model": whole, **results, "paths": by_paths}


def _path_counts(distribution: AnswerDistribution) -> Scored:
    """The entities that short paths in the subgraph lead to, by the number of those paths, whatever their relations."""
    batch = distribution.batch
    reached, counts = np.bincount(batch.head, minlength=len(batch.entity)).astype(float), np.zeros(len(batch.entity))
    for _ in range(LONGEST_PATH):
        reached = HOP_WEIGHT * np.bincount(batch.edges.target, reached[batch.edges.source], len(batch.entity))
        counts += reached
    counts[batch.head] = 0
    is_reached = counts > 0
    return Scored(batch.query[is_reached], batch.entity[is_reached], counts[is_reached].astype(np.float32))


def _scorer_alone(
    learner: "LinkLearner", ensemble: ScorerEnsemble, entities: int, distribution: AnswerDistribution, _: Scored
) -> AnswerDistribution:
    """Only the proposals of the ensemble's one scorer, by its first figure."""
    [opinion] = ensemble.ask(distribution, entities, learner.ask_predictor)[1].values()
    proposals = np.sort(opinion.proposals, axis=1)
    proposals[(proposals >= entities) | (np.diff(proposals, axis=1, prepend=NOBODY) == 0)] = NOBODY
    query, place = np.nonzero(proposals != NOBODY)
    score = opinion.figures(proposals)[query, place, 0].astype(np.float32)
    return replace(
        distribution, scored=Scored(query.astype(np.int32), proposals[query, place].astype(np.uint32), score)
    )
