"""Ranks a split's queries, by the filtered protocol or by OGB's."""

from collections.abc import Callable

import numpy as np

from autosub.data.dataset import Dataset
from autosub.tasks.link.cold_start import known_answers
from autosub.tasks.link.heldout import Direction, HeldOut, query_keys
from autosub.tasks.link.metrics import Ranked
from autosub.tasks.link.ogb_metrics import ogb_metrics
from autosub.tasks.link.ranking import Scored, filtered_ranks, order_candidates
from autosub.tasks.threads import thread_pool

ScoreBatch = Callable[[np.ndarray, np.ndarray], tuple[Scored, np.ndarray]]
"""Takes heads and relations; gives their scored nodes, and each query's number of edges."""

_ROWS_AT_ONCE = 256
"""Bounds the memory that a query with thousands of held-out answers takes."""
NOTHING = Scored(np.zeros(0, np.int32), np.zeros(0, np.uint32), np.zeros(0, np.float32))
"""A batch in which no entity is scored, so that popularity alone ranks them."""


def protocol(dataset: Dataset, split: str, direction: Direction = "both") -> str:
    """How `split` is ranked, in words."""
    ends = "both directions" if direction == "both" else f"{direction}s only"
    if dataset.evaluator:
        negatives = dataset.negatives[split].shape[2]
        return f"{dataset.evaluator}: OGB's Evaluator on its {negatives} negatives, {ends}"
    known = "train, valid and test" if split == "test" else "train and valid"
    return f"filtered by {known}, against all their entities, {ends}, mean rank for ties"


def rank_split(
    dataset: Dataset, split: str, held: HeldOut, score: ScoreBatch, by_popularity: bool, batch: int, threads: int
) -> Ranked:
    """Rank every query of `held`. One whose relation training never saw gets no subgraph."""
    count = len(held.head)
    rank, covered = np.zeros(count), np.zeros(count, np.bool_)
    entities, edges = np.zeros((2, count), np.int64)
    baseline = 1 + held.more_popular + held.as_popular / 2

    def run(same: list[np.ndarray]) -> None:
        """Each item of `same` holds the rows of one (head, relation), which is scored once for all its answers."""
        firsts = np.array([rows[0] for rows in same])
        scored, edge_counts = NOTHING, np.zeros(len(same))
        if held.relation[firsts[0]] < dataset.graph.relations:
            scored, edge_counts = score(held.head[firsts], held.relation[firsts])
        rows, source = np.concatenate(same), np.repeat(np.arange(len(same)), list(map(len, same)))
        entities[rows], edges[rows] = np.bincount(scored.query, minlength=len(same))[source], edge_counts[source]
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            place(rows[part], scored if len(rows) == len(same) else _repeated(scored, source[part]))

    def place(rows: np.ndarray, scored: Scored) -> None:
        if dataset.evaluator:
            rank[rows], covered[rows] = _against_negatives(dataset, split, held, rows, scored, by_popularity)
            baseline[rows] = _against_negatives(dataset, split, held, rows, NOTHING, True)[0]
        else:
            rank[rows], covered[rows] = filtered_ranks(dataset.graph, held, rows, scored, by_popularity)

    distinct = _rows_by_query(held)
    seen = [rows for rows in distinct if held.relation[rows[0]] < dataset.graph.relations]
    unseen = [rows for rows in distinct if held.relation[rows[0]] >= dataset.graph.relations]
    with thread_pool(threads) as pool:
        list(pool.map(run, (kind[at : at + batch] for kind in (seen, unseen) for at in range(0, len(kind), batch))))
    return Ranked(
        head=held.head,
        relation=held.relation,
        row=held.row,
        held_answers=held.held_answers,
        rank=rank,
        covered=covered,
        popularity_rank=baseline,
        entities=entities,
        edges=edges,
        answer=held.answer,
        rivals=np.full(count, dataset.negatives[split].shape[2]) if dataset.evaluator else held.rivals,
        known_answers=known_answers(dataset.graph, held.head, held.relation),
        head_degree=dataset.graph.degree[held.head],
        answer_degree=dataset.graph.degree[held.answer],
    )


def _rows_by_query(held: HeldOut) -> list[np.ndarray]:
    """The rows of each distinct (head, relation)."""
    keys = query_keys(held.head, held.relation)
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order], prepend=-1)))[1:]


def _repeated(scored: Scored, source: np.ndarray) -> Scored:
    """A batch whose query i has the nodes of query `source[i]` of `scored`."""
    nodes_of = {query: np.flatnonzero(scored.query == query) for query in set(source.tolist())}
    nodes = [nodes_of[query] for query in source.tolist()]
    query, node = np.repeat(np.arange(len(source), dtype=np.int32), list(map(len, nodes))), np.concatenate(nodes)
    return Scored(query, scored.entity[node], scored.score[node])


def _against_negatives(
    dataset: Dataset, split: str, held: HeldOut, rows: np.ndarray, scored: Scored, by_popularity: bool
) -> tuple[np.ndarray, np.ndarray]:
    relation = held.relation[rows]
    candidates = np.c_[held.answer[rows], dataset.negatives[split][held.row[rows], relation & 1]]
    order, inside = order_candidates(dataset.graph, relation, candidates, scored, by_popularity)
    reciprocal = ogb_metrics(str(dataset.evaluator), order[:, 0], order[:, 1:])["mrr"]
    return np.round(2 / reciprocal) / 2, inside[:, 0]
