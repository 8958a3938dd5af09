"""Fits the combiners of a `ScorerEnsemble` on validation queries.

Validation's facts are dealt into `FOLDS` *folds*, and one combiner is fitted without each fold. A validation query can
then be scored by a combiner that never saw it.
"""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from autosub.sampling.subgraph.queries import make_queries
from autosub.scorers.combiner import STEPS, Combiner, Examples
from autosub.tasks.link import leaning
from autosub.tasks.link.answer_distribution import AnswerDistribution
from autosub.tasks.link.cold_start import known_answers
from autosub.tasks.link.ensemble import ScorerEnsemble
from autosub.tasks.link.heldout import HeldOut, query_keys
from autosub.tasks.link.metrics import Ranked
from autosub.tasks.threads import thread_pool

if TYPE_CHECKING:
    from autosub.tasks.link.learner import LinkLearner
    from autosub.tasks.link.task import LinkTask

FOLDS = 4
MOST_EXAMPLES = 16_000
"""The most queries to fit on. More would take memory, and teach so small a model nothing new."""
MOST_COLD_QUERIES = 2000
"""The most validation queries with no known answer on which the lean is chosen (see `leaning.py`)."""


class CombinerData(NamedTuple):
    """Validation queries, as a combiner learns from them. All arrays begin with `[queries]`."""

    examples: Examples
    row: np.ndarray
    """The query's place in its `HeldOut`."""
    prior: np.ndarray
    """The log-probability that the predictor gives its answer."""
    columns: dict[str, slice]
    """By scorer, the columns of `examples.figures` that hold its figures."""


def survey[T](
    learner: "LinkLearner", held: HeldOut, threads: int, read: Callable[[AnswerDistribution], T]
) -> tuple[Ranked, list[T]]:
    """Run the predictor on `held`. Gives its ranks, and what `read` makes of each batch, in a fixed order."""
    found: dict[int, T] = {}

    def predict(head: np.ndarray, relation: np.ndarray) -> AnswerDistribution:
        distribution = learner.predict_alone(make_queries(learner.dataset.graph, head, relation))
        found[int(query_keys(head, relation)[0])] = read(distribution)
        return distribution

    ranked = learner.rank_by(predict, "valid", held, threads)
    return ranked, [found[key] for key in sorted(found)]


def combiner_data(
    learner: "LinkLearner", ensemble: ScorerEnsemble, held: HeldOut, distribution: AnswerDistribution
) -> CombinerData:
    """Examples for a combiner, from the rows of `held` that ask one of the queries in `distribution`.

    Each row's other true answers are masked, as they are in filtered ranking.
    """
    keys = query_keys(distribution.queries.head, distribution.queries.relation)
    rows, query = np.nonzero(query_keys(held.head, held.relation)[:, None] == keys)
    described = ensemble.describe(distribution, learner.dataset.valid_entities, learner.ask_predictor)
    candidates, prior = described.candidates[query], described.prior[query]
    is_answer = candidates == held.answer[rows, None]
    for i, row in enumerate(rows):
        true_answers = held.known[held.known_start[row] : held.known_stop[row]]
        if len(true_answers) > 1:
            prior[i, :-1][np.isin(candidates[i], true_answers) & ~is_answer[i]] = -np.inf
    target = np.where(is_answer.any(axis=1), is_answer.argmax(axis=1), -1)
    examples = Examples(described.figures[query], prior, held.relation[rows], target)
    return CombinerData(examples, rows, distribution.log_probability(query, held.answer[rows]), described.columns)


def joined(parts: Sequence[CombinerData]) -> CombinerData:
    """All `parts` as one, padded to the most candidates that any has."""
    width, figures = np.max([part.examples.figures.shape[1:] for part in parts], axis=0)
    row, own_prior = (
        np.concatenate(arrays) for arrays in zip(*((part.row, part.prior) for part in parts), strict=True)
    )
    all_figures = np.zeros((len(row), width, figures), np.float32)
    prior, first = np.full((len(row), width + 1), -np.inf, np.float32), 0
    for part in (each.examples for each in parts):
        rows, candidates = slice(first, first + len(part.target)), part.figures.shape[1]
        all_figures[rows, :candidates], prior[rows, :candidates] = part.figures, part.prior[:, :-1]
        prior[rows, -1], first = part.prior[:, -1], rows.stop
    relation, target = (np.concatenate(arrays) for arrays in zip(*(part.examples[2:] for part in parts), strict=True))
    examples = Examples(all_figures, prior, relation, np.where(target < 0, width, target))
    return CombinerData(examples, row, own_prior, parts[0].columns)


def fit_folds(
    learner: "LinkLearner", examples: Examples, fold: np.ndarray, folds: int, threads: int, steps: int = STEPS
) -> list[Combiner]:
    """For each fold, a combiner fitted on the `examples` of the other folds."""

    def fit(left_out: int) -> Combiner:
        return Combiner.fitted(
            examples.where(fold != left_out), learner.dataset.graph.relations, learner.config.seed + left_out, steps
        )

    with thread_pool(threads) as pool:
        return list(pool.map(fit, range(folds)))


def fit_ensemble(
    learner: "LinkLearner", ensemble: ScorerEnsemble, limit: int, threads: int
) -> tuple[ScorerEnsemble, Ranked]:
    """`ensemble`, fitted on up to `limit` validation queries; and the ranks that the predictor alone gives those."""
    held = learner.task.held_out("valid", None, min(limit, MOST_EXAMPLES))
    ranked, parts = survey(
        learner, held, threads, lambda distribution: combiner_data(learner, ensemble, held, distribution)
    )
    data = joined(parts)
    combiners = fit_folds(learner, data.examples, held.row[data.row] % FOLDS, FOLDS, threads)
    ensemble = ScorerEnsemble(ensemble.scorers, combiners, learner.dataset.fingerprint, data.columns)
    return (_with_leans(learner, ensemble, held, threads) if leaning.SCORER in ensemble.scorers else ensemble), ranked


def relations_to_lean(task: "LinkTask") -> np.ndarray:
    """By directed relation, whether a model of `task` should lean towards popularity."""
    head, relation, _ = task.probe(task.size("valid"))
    return leaning.leaning_relations(task.dataset.graph, head, relation)


def _with_leans(learner: "LinkLearner", ensemble: ScorerEnsemble, held: HeldOut, threads: int) -> ScorerEnsemble:
    """`ensemble`, in which each fold's combiner has the lean that the other folds' queries favour."""
    graph, is_leaning = learner.dataset.graph, relations_to_lean(learner.task)
    is_cold = np.isin(held.relation, np.flatnonzero(is_leaning)) & (known_answers(graph, held.head, held.relation) == 0)
    cold = _some(held, np.flatnonzero(is_cold)[:MOST_COLD_QUERIES])
    revised: dict[tuple[int, int, int], AnswerDistribution] = {}

    def rank(lean: float, part: HeldOut, fold: int) -> Ranked:
        def predict(head: np.ndarray, relation: np.ndarray) -> AnswerDistribution:
            if (key := (fold, head[0], relation[0])) not in revised:
                alone = learner.predict_alone(make_queries(graph, head, relation)).without_edges()
                described = ensemble.describe(alone, learner.dataset.valid_entities, learner.ask_predictor)
                revised[key] = ensemble.for_fold(fold).revise(alone, described)
            return leaning.leaned(revised[key], lean * is_leaning)

        return learner.rank_by(predict, "valid", part, threads)

    scores = {lean: rank_by_fold(cold, FOLDS, partial(rank, lean)).scores() for lean in leaning.LEANS}
    combiners = []
    for fold, combiner in enumerate(ensemble.combiners):
        evidence = {lean: own.where(own.fact % FOLDS != fold) for lean, own in scores.items()}
        combiners.append(combiner.with_lean(leaning.best_lean(evidence) * is_leaning))
    return replace(ensemble, combiners=combiners)


def _some(held: HeldOut, rows: np.ndarray) -> HeldOut:
    return HeldOut(*(array if array is held.known else array[rows] for array in held))


def rank_by_fold(held: HeldOut, folds: int, rank: Callable[[HeldOut, int], Ranked]) -> Ranked:
    """The ranks of `held`, from a function that ranks the queries of one fold. Both queries of a fact share a fold."""
    rows = [np.flatnonzero(held.row % folds == fold) for fold in range(folds)]
    parts = [rank(_some(held, own), fold) for fold, own in enumerate(rows)]
    order = np.argsort(np.concatenate(rows))
    names = [field.name for field in fields(Ranked)]
    return Ranked(**{name: np.concatenate([getattr(part, name) for part in parts])[order] for name in names})
