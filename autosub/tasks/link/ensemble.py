"""A model's scorers, together with the combiners that turn their figures into changes of the predictor's scores.

`ScorerEnsemble.describe` gathers each query's candidates and their figures, and `revise` then adjusts their scores.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from autosub.data.graph import Graph
from autosub.errors import InputError
from autosub.jit import kernel
from autosub.sampling.subgraph.lookup import has_edge, popularity
from autosub.scorers.combiner import Combiner
from autosub.scorers.lists import insert, new_lists
from autosub.scorers.scorer import NOBODY, Asked, Opinion, Scorer
from autosub.tasks.link.answer_distribution import AnswerDistribution
from autosub.tasks.link.leaning import leaned
from autosub.tasks.link.ranking import Scored

SHORTLIST = 40
"""This many of the predictor's best answers are shown to the scorers. Those below them keep their scores."""
_LEAST_PROBABILITY = 1e-7

type AskPredictor = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class DescribedCandidates(NamedTuple):
    """What the scorers say of the candidates of some queries."""

    candidates: np.ndarray
    """`[queries, n]`: the shortlist, and then the proposals."""
    figures: np.ndarray
    prior: np.ndarray
    """As in the combiner's `Examples`."""
    columns: dict[str, slice]
    """By scorer, where its figures stand."""


@dataclass(frozen=True, eq=False)
class ScorerEnsemble:
    """Scorers, and one combiner for each *fold* of validation's facts, which was fitted without that fold.

    A validation query gets the combiner that never saw it, and any other query gets the mean of all. There are no
    combiners until `combining.fit_ensemble` has run.
    """

    scorers: dict[str, Scorer]
    combiners: list[Combiner] = field(default_factory=list)
    fitted_on: str = ""
    """The fingerprint of the data whose validation fitted the combiners."""
    columns: dict[str, slice] = field(default_factory=dict)
    """By scorer, where the combiners expect its figures."""

    def for_fold(self, fold: int) -> "ScorerEnsemble":
        """The ensemble with only the combiner that was fitted without `fold`."""
        return replace(self, combiners=[self.combiners[fold]])

    def ask(
        self, distribution: AnswerDistribution, entities: int, ask_predictor: AskPredictor
    ) -> tuple[Asked, dict[str, Opinion]]:
        """Each scorer's opinion of the queries of `distribution`, whose answers must have an id below `entities`."""
        asked = Asked(
            distribution.queries.head, distribution.queries.relation, _shortlist(distribution), entities, ask_predictor
        )
        opinions = {name: scorer.consult(asked) for name, scorer in self.scorers.items()}
        for name, opinion in opinions.items():
            if opinion.proposals.ndim != 2 or len(opinion.proposals) != len(asked.head):
                raise InputError(f"The scorer {name} must propose a row of entities for each query.")
        return asked, opinions

    def describe(
        self, distribution: AnswerDistribution, entities: int, ask_predictor: AskPredictor
    ) -> DescribedCandidates:
        """The candidates of each query, with the predictor's figures and every scorer's. Arguments are as for `ask`."""
        asked, opinions = self.ask(distribution, entities, ask_predictor)
        proposals = np.concatenate([asked.shortlist[:, :0], *(each.proposals for each in opinions.values())], axis=1)
        candidates = np.concatenate([asked.shortlist, proposals], axis=1, dtype=np.int64, casting="unsafe")
        width = _sift_proposals(distribution.graph, asked.head, asked.relation, entities, candidates)
        candidates = candidates[:, :width].copy()
        # A scorer may have seen the edge that a query hides, so such a query gets the predictor's answer alone.
        candidates[np.diff(distribution.queries.hidden_ptr) > 0] = NOBODY
        is_real = candidates != NOBODY

        blocks, columns = [_predictor_figures(distribution, np.where(is_real, candidates, asked.head[:, None]))], {}
        for name, opinion in opinions.items():
            block, first = opinion.figures(candidates), sum(each.shape[2] for each in blocks)
            if block.ndim != 3 or block.shape[:2] != candidates.shape or not np.isfinite(block[is_real]).all():
                raise InputError(f"The scorer {name} must give finite figures, shaped [queries, candidates, figures].")
            blocks.append(block)
            columns[name] = slice(first, first + block.shape[2])
        figures = np.concatenate(blocks, axis=2, dtype=np.float32)
        figures[~is_real] = 0

        own = np.where(is_real, figures[:, :, 0], -np.inf)
        others = np.log(np.maximum(1 - np.exp(own).sum(axis=1, keepdims=True), _LEAST_PROBABILITY))
        prior = np.concatenate([own, others], axis=1, dtype=np.float32)
        return DescribedCandidates(candidates, figures, prior, columns)

    def revise(
        self, distribution: AnswerDistribution, described: DescribedCandidates, explain: bool = False
    ) -> AnswerDistribution:
        """`distribution` with the scorers' evidence taken in. With `explain`, also what each scorer adds."""
        query, place = np.nonzero(described.candidates != NOBODY)
        entity, (nodes_query, nodes_entity, nodes_score) = described.candidates[query, place], distribution.scored
        position = distribution.positions(query, entity)
        is_new = position < 0
        position[is_new] = len(nodes_entity) + np.arange(np.count_nonzero(is_new))
        new_score = described.prior[query, place][is_new] + distribution.normaliser[query[is_new]]

        def shifts(without: slice = slice(0)) -> np.ndarray:
            each = [one.shifts(described.figures, distribution.queries.relation, without) for one in self.combiners]
            result = np.zeros(len(nodes_entity) + len(new_score), np.float32)
            result[position] = np.mean(each, axis=0)[query, place]
            return result

        whole = shifts()
        scored = Scored(
            np.concatenate([nodes_query, query[is_new]], dtype=np.int32),
            np.concatenate([nodes_entity, entity[is_new]], dtype=np.uint32, casting="unsafe"),
            np.concatenate([nodes_score, new_score], dtype=np.float32) + whole,
        )
        taken = np.bincount(query[is_new], np.exp(new_score - distribution.rest[query[is_new]]), len(distribution.rest))
        rest = distribution.rest + np.log(np.maximum(1 - taken, _LEAST_PROBABILITY))
        parts = {name: whole - shifts(own) for name, own in described.columns.items()} if explain else {}
        revised = replace(distribution, scored=scored, rest=rest, parts=parts)
        leans = [one.lean for one in self.combiners if one.lean is not None]
        return leaned(revised, np.mean(leans, axis=0)) if leans else revised


def _shortlist(distribution: AnswerDistribution) -> np.ndarray:
    query, entity, score = distribution.scored
    return _best_unknown(query, entity, score, distribution.known, len(distribution.rest))


@kernel
def _best_unknown(
    query: np.ndarray, entity: np.ndarray, score: np.ndarray, known: np.ndarray, count: int
) -> np.ndarray:
    """Each query's best entities that are not `known`. Equal scores go by id."""
    best = new_lists(count, SHORTLIST, -np.inf)
    for node in range(len(query)):
        if not known[node]:
            insert(best, query[node], np.int64(entity[node]), score[node])
    return best.item


@kernel
def _sift_proposals(graph: Graph, head: np.ndarray, relation: np.ndarray, entities: int, candidates: np.ndarray) -> int:
    """After each row's shortlist, keep the proposals that could be a new answer, once each. Gives the longest row."""
    widest = SHORTLIST
    for i, row in enumerate(candidates):
        size = SHORTLIST
        for j in range(SHORTLIST, len(row)):
            entity, row[j] = row[j], NOBODY
            is_new = 0 <= entity < entities and entity not in row[:size]
            if is_new and not has_edge(graph, head[i], relation[i], entity):
                row[size] = entity
                size += 1
        widest = max(widest, size)
    return widest


def _predictor_figures(distribution: AnswerDistribution, candidates: np.ndarray) -> np.ndarray:
    """`[queries, n, figures]` that need no scorer. The first is the predictor's log-probability."""
    graph, (queries, width) = distribution.graph, candidates.shape
    query, entity = np.repeat(np.arange(queries), width), candidates.ravel()
    head, relation = distribution.queries.head[query], distribution.queries.relation[query]

    def log_count(entity: np.ndarray, relation: np.ndarray) -> np.ndarray:
        return np.log1p(popularity(graph, entity, relation) >> 32)

    log_probability = distribution.log_probability(query, entity)
    columns = [
        log_probability,
        np.repeat(log_probability[::width], width),  # of the predictor's first answer
        distribution.positions(query, entity) >= 0,
        entity == head,
        log_count(entity, relation),
        log_count(entity, relation ^ 1),
        log_count(head, relation ^ 1),
        np.log1p(graph.degree[entity]),
        np.log1p(graph.degree[head]),
    ]
    return np.stack(columns, axis=1, dtype=np.float32).reshape(queries, width, -1)
