"""Fits a panel's combiners on validation, one for each fold."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from autosub.sampling.subgraph.queries import make_queries
from autosub.scorers.combiner import STEPS, Combiner, Examples
from autosub.tasks.link import leaning
from autosub.tasks.link.beliefs import Beliefs
from autosub.tasks.link.cold_start import known_answers
from autosub.tasks.link.heldout import HeldOut, query_keys
from autosub.tasks.link.metrics import Ranked
from autosub.tasks.link.panel import Panel
from autosub.tasks.threads import thread_pool

if TYPE_CHECKING:
    from autosub.tasks.link.learner import LinkLearner
    from autosub.tasks.link.task import LinkTask

FOLDS = 4
MOST_EXAMPLES = 16_000
"""More would take memory, and teach so small a model nothing new."""
MOST_COLD_QUERIES = 2000
"""So many validation queries with no known answer choose the lean."""


class Lessons(NamedTuple):
    """Validation queries, as a combiner learns from them. All arrays begin with `[queries]`."""

    examples: Examples
    row: np.ndarray
    """The query's place in its `HeldOut`."""
    prior: np.ndarray
    """The log-probability that the predictor gives its answer."""
    columns: dict[str, slice]
    """As in a `Hearing`."""


def survey[T](
    learner: "LinkLearner", held: HeldOut, threads: int, read: Callable[[Beliefs], T]
) -> tuple[Ranked, list[T]]:
    """The predictor's own ranks for `held`; and what `read` makes of its beliefs, batch by batch in a fixed order."""
    found: dict[int, T] = {}

    def believe(head: np.ndarray, relation: np.ndarray) -> Beliefs:
        beliefs = learner.believe_alone(make_queries(learner.dataset.graph, head, relation))
        found[int(query_keys(head, relation)[0])] = read(beliefs)
        return beliefs

    ranked = learner.rank_by(believe, "valid", held, threads)
    return ranked, [found[key] for key in sorted(found)]


def lessons_of(learner: "LinkLearner", panel: Panel, held: HeldOut, beliefs: Beliefs) -> Lessons:
    """For the rows of `held` whose queries `beliefs` answers. A query's other true answers are no candidates."""
    keys = query_keys(beliefs.queries.head, beliefs.queries.relation)
    rows, query = np.nonzero(query_keys(held.head, held.relation)[:, None] == keys)
    hearing = panel.hear(beliefs, learner.dataset.valid_entities, learner.ask_predictor)
    candidates, prior = hearing.candidates[query], hearing.prior[query]
    is_answer = candidates == held.answer[rows, None]
    for i, row in enumerate(rows):
        true_answers = held.known[held.known_start[row] : held.known_stop[row]]
        if len(true_answers) > 1:
            prior[i, :-1][np.isin(candidates[i], true_answers) & ~is_answer[i]] = -np.inf
    target = np.where(is_answer.any(axis=1), is_answer.argmax(axis=1), -1)
    examples = Examples(hearing.figures[query], prior, held.relation[rows], target)
    return Lessons(examples, rows, beliefs.log_probability(query, held.answer[rows]), hearing.columns)


def joined(parts: Sequence[Lessons]) -> Lessons:
    """One set of lessons, padded to the most candidates that any part has."""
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
    return Lessons(examples, row, own_prior, parts[0].columns)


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


def fit_panel(learner: "LinkLearner", panel: Panel, limit: int, threads: int) -> tuple[Panel, Ranked]:
    """`panel`, fitted on up to `limit` validation queries; and the ranks that the predictor alone gives those."""
    held = learner.task.held_out("valid", None, min(limit, MOST_EXAMPLES))
    ranked, parts = survey(learner, held, threads, lambda beliefs: lessons_of(learner, panel, held, beliefs))
    lessons = joined(parts)
    combiners = fit_folds(learner, lessons.examples, held.row[lessons.row] % FOLDS, FOLDS, threads)
    panel = Panel(panel.scorers, combiners, learner.dataset.fingerprint, lessons.columns)
    return (_with_leans(learner, panel, held, threads) if leaning.SCORER in panel.scorers else panel), ranked


def relations_to_lean(task: "LinkTask") -> np.ndarray:
    """By directed relation, whether a model of `task` should lean towards popularity."""
    head, relation, _ = task.probe(task.size("valid"))
    return leaning.leaning_relations(task.dataset.graph, head, relation)


def _with_leans(learner: "LinkLearner", panel: Panel, held: HeldOut, threads: int) -> Panel:
    """`panel`, in which each fold's combiner has the lean that the other folds' queries favour."""
    graph, is_leaning = learner.dataset.graph, relations_to_lean(learner.task)
    is_cold = np.isin(held.relation, np.flatnonzero(is_leaning)) & (known_answers(graph, held.head, held.relation) == 0)
    cold = _some(held, np.flatnonzero(is_cold)[:MOST_COLD_QUERIES])
    revised: dict[tuple[int, int, int], Beliefs] = {}

    def rank(lean: float, part: HeldOut, fold: int) -> Ranked:
        def believe(head: np.ndarray, relation: np.ndarray) -> Beliefs:
            if (key := (fold, head[0], relation[0])) not in revised:
                alone = learner.believe_alone(make_queries(graph, head, relation)).without_edges()
                hearing = panel.hear(alone, learner.dataset.valid_entities, learner.ask_predictor)
                revised[key] = panel.for_fold(fold).revise(alone, hearing)
            return leaning.leaned(revised[key], lean * is_leaning)

        return learner.rank_by(believe, "valid", part, threads)

    scores = {lean: rank_by_fold(cold, FOLDS, partial(rank, lean)).scores() for lean in leaning.LEANS}
    combiners = []
    for fold, combiner in enumerate(panel.combiners):
        evidence = {lean: own.where(own.fact % FOLDS != fold) for lean, own in scores.items()}
        combiners.append(combiner.with_lean(leaning.best_lean(evidence) * is_leaning))
    return replace(panel, combiners=combiners)


def _some(held: HeldOut, rows: np.ndarray) -> HeldOut:
    return HeldOut(*(array if array is held.known else array[rows] for array in held))


def rank_by_fold(held: HeldOut, folds: int, rank: Callable[[HeldOut, int], Ranked]) -> Ranked:
    """The ranks of `held`, from a function that ranks the queries of one fold. Both queries of a fact share a fold."""
    rows = [np.flatnonzero(held.row % folds == fold) for fold in range(folds)]
    parts = [rank(_some(held, own), fold) for fold, own in enumerate(rows)]
    order = np.argsort(np.concatenate(rows))
    names = [field.name for field in fields(Ranked)]
    return Ranked(**{name: np.concatenate([getattr(part, name) for part in parts])[order] for name in names})
