"""Ranks a split's queries, by the filtered protocol or by OGB's."""

from collections.abc import Callable

import numpy as np

from autosub.data.dataset import Dataset
from autosub.tasks.link.heldout import HeldOut
from autosub.tasks.link.metrics import Ranked
from autosub.tasks.link.ogb_metrics import ogb_metrics
from autosub.tasks.link.ranking import Scored, filtered_ranks, standing
from autosub.tasks.threads import thread_pool

Scorer = Callable[[np.ndarray, np.ndarray], tuple[Scored, np.ndarray]]
"""Takes heads and relations; gives their scored nodes, and each query's number of edges."""

NOTHING = Scored(np.zeros(0, np.int32), np.zeros(0, np.uint32), np.zeros(0, np.float32))


def protocol(dataset: Dataset, split: str) -> str:
    """How `split` is ranked, in words."""
    if dataset.evaluator:
        negatives = dataset.negatives[split].shape[2]
        return f"{dataset.evaluator}: OGB's Evaluator on its {negatives} negatives, both directions"
    known = "train, valid and test" if split == "test" else "train and valid"
    return f"filtered by {known}, against all their entities, both directions, mean rank for ties"


def rank_split(
    dataset: Dataset, split: str, held: HeldOut, score: Scorer, by_popularity: bool, batch: int, threads: int
) -> Ranked:
    """Rank every query of `held`. One whose relation training never saw gets no subgraph."""
    count = len(held.head)
    rank, covered = np.zeros(count), np.zeros(count, np.bool_)
    entities, edges = np.zeros((2, count), np.int64)
    baseline = 1 + held.more_popular + held.as_popular / 2

    def run(rows: np.ndarray) -> None:
        scored = NOTHING
        if held.relation[rows[0]] < dataset.graph.relations:
            scored, edges[rows] = score(held.head[rows], held.relation[rows])
        entities[rows] = np.bincount(scored.query, minlength=len(rows))
        if dataset.evaluator:
            rank[rows], covered[rows] = _against_negatives(dataset, split, held, rows, scored, by_popularity)
            baseline[rows] = _against_negatives(dataset, split, held, rows, NOTHING, True)[0]
        else:
            rank[rows], covered[rows] = filtered_ranks(dataset.graph, held, rows, scored, by_popularity)

    is_seen = held.relation < dataset.graph.relations
    kinds = np.flatnonzero(is_seen), np.flatnonzero(~is_seen)
    with thread_pool(threads) as pool:
        list(pool.map(run, (rows[first : first + batch] for rows in kinds for first in range(0, len(rows), batch))))
    return Ranked(held.head, held.relation, held.row, rank, covered, baseline, entities, edges)


def _against_negatives(
    dataset: Dataset, split: str, held: HeldOut, rows: np.ndarray, scored: Scored, by_popularity: bool
) -> tuple[np.ndarray, np.ndarray]:
    relation = held.relation[rows]
    candidates = np.c_[held.answer[rows], dataset.negatives[split][held.row[rows], relation & 1]]
    order, inside = standing(dataset.graph, relation, candidates, scored, by_popularity)
    reciprocal = ogb_metrics(str(dataset.evaluator), order[:, 0], order[:, 1:])["mrr"]
    return np.round(2 / reciprocal) / 2, inside[:, 0]
