"""The training graph, as the arrays that the sampler reads."""

from typing import NamedTuple

import numpy as np


class Graph(NamedTuple):
    """CSR arrays: rows of `x` are `x[x_ptr[i]:x_ptr[i + 1]]`. A named tuple, so that kernels take it whole.

    Relations are *directed*: relation r read from head to tail is 2r, its inverse is 2r + 1, and `q ^ 1`
    turns one into the other. Entities that training never saw come last, and have empty rows.
    """

    entities: int
    """|V|: the entities of the training triples."""

    # The undirected simple graph, without self-loops, by entity. Rows are sorted.
    neighbour_ptr: np.ndarray
    neighbour: np.ndarray

    # Each linked pair once, in the row of the end with fewer neighbours, so that no row is long, not even
    # a hub's. Rows are sorted. By pair, `link` holds its triples as sorted relations from that end.
    partner_ptr: np.ndarray
    partner: np.ndarray
    link_ptr: np.ndarray
    link: np.ndarray

    # By entity: the relations that lead to it, sorted, and how often each does.
    incoming_ptr: np.ndarray
    incoming: np.ndarray
    incoming_count: np.ndarray

    # By item of `incoming`: the entities that those edges come from, sorted.
    source_ptr: np.ndarray
    source: np.ndarray

    # The same counts by relation: its answers, most frequent first, then by id.
    answer_ptr: np.ndarray
    answer: np.ndarray
    answer_count: np.ndarray

    degree: np.ndarray
    """By entity, the edges that lead to it, inverses counted."""
    frequency: np.ndarray
    """By relation, its edges."""

    @property
    def edges(self) -> int:
        """|E|, inverses counted."""
        return 2 * len(self.link)

    @property
    def relations(self) -> int:
        """The number of directed relations."""
        return len(self.frequency)


def build_graph(triples: np.ndarray, entities: int, relations: int, rows: int) -> Graph:
    """Index distinct `triples` [n, 3] of (head, relation, tail).

    They use ids below `entities` and `relations`. `rows` counts all entities, held-out ones included.
    """
    head, relation, tail = (triples[:, column].astype(np.int64) for column in range(3))
    relation = 2 * relation
    neighbour_ptr, neighbour = _simple_graph(head, tail, rows)
    arrays = (
        neighbour_ptr,
        neighbour,
        *_pairs(head, relation, tail, np.diff(neighbour_ptr)),
        *_counts(np.r_[head, tail], np.r_[tail, head], np.r_[relation, relation + 1], rows, 2 * relations),
    )
    for array in arrays:
        array.flags.writeable = False  # as when memory-mapped, so that kernels compile for one type
    return Graph(entities, *arrays)


def _pointers(row: np.ndarray, rows: int) -> np.ndarray:
    return np.r_[0, np.cumsum(np.bincount(row, minlength=rows))].astype(np.int64)


def _run_starts(ordered: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(ordered, prepend=-1))


def _simple_graph(head: np.ndarray, tail: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray]:
    head, tail = head[head != tail], tail[head != tail]
    keys = np.r_[head * rows + tail, tail * rows + head]
    keys.sort()
    row, column = np.divmod(keys[_run_starts(keys)], rows)
    return _pointers(row, rows), column.astype(np.uint32)


def _pairs(head: np.ndarray, relation: np.ndarray, tail: np.ndarray, width: np.ndarray) -> list[np.ndarray]:
    rows = len(width)
    flip = (width[head] > width[tail]) | ((width[head] == width[tail]) & (head > tail))
    keys = np.where(flip, tail * rows + head, head * rows + tail)
    relation = relation + flip
    order = np.lexsort((relation, keys))
    keys = keys[order]
    starts = _run_starts(keys)
    owner, partner = np.divmod(keys[starts], rows)
    link_ptr = np.r_[starts, len(keys)].astype(np.int64)
    return [_pointers(owner, rows), partner.astype(np.uint32), link_ptr, relation[order].astype(np.uint32)]


def _counts(
    source: np.ndarray, target: np.ndarray, relation: np.ndarray, rows: int, relations: int
) -> list[np.ndarray]:
    keys = target * relations + relation
    by_key = np.argsort(keys)
    keys = keys[by_key]
    source_ptr = np.r_[_run_starts(keys), len(keys)].astype(np.int64)
    count, (entity, kind) = np.diff(source_ptr), np.divmod(keys[source_ptr[:-1]], relations)
    keys = np.repeat(np.arange(len(count)) << 32, count) | source[by_key]
    keys.sort()
    order = np.lexsort((-count, kind))
    return [
        _pointers(entity, rows),
        kind.astype(np.uint32),
        count.astype(np.int32),
        source_ptr,
        keys.astype(np.uint32),
        _pointers(kind, relations),
        entity[order].astype(np.uint32),
        count[order].astype(np.int32),
        np.bincount(target, minlength=rows).astype(np.int32),
        np.bincount(relation, minlength=relations).astype(np.int32),
    ]
