"""The training graph, as the arrays that the sampler reads."""

from concurrent.futures import ThreadPoolExecutor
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
    head, relation, tail = (triples[:, column].astype(np.uint32) for column in range(3))
    relation *= 2
    with ThreadPoolExecutor(1) as other_core:  # NumPy sorts without the GIL
        counts = other_core.submit(_counts, head, relation, tail, rows, 2 * relations)
        neighbour_ptr, neighbour = _simple_graph(head, tail, rows)
        pairs = _pairs(head, relation, tail, np.diff(neighbour_ptr).astype(np.int32), 2 * relations)
    arrays = (neighbour_ptr, neighbour, *pairs, *counts.result())
    for array in arrays:
        array.flags.writeable = False  # as when memory-mapped, so that kernels compile for one type
    return Graph(entities, *arrays)


def _sorted_keys(first: np.ndarray, *others: tuple[np.ndarray, int]) -> np.ndarray:
    """Columns packed into one number a row, and sorted. Each of the `others` comes with a bound on its values.

    That is many times faster than sorting rows. Within `data.limits`, two entities and a relation fit into 64 bits.
    """
    keys = first.astype(np.uint64)
    for column, bound in others:
        keys *= bound
        keys += column
    keys.sort()
    return keys


def _pop(keys: np.ndarray, bound: int) -> np.ndarray:
    """Take the last column out of packed `keys`."""
    column = keys.astype(np.uint32)
    keys //= bound
    column -= keys.astype(np.uint32) * np.uint32(bound)  # the remainder, which the lower 32 bits suffice for
    return column


def _pointers(sorted_rows: np.ndarray, rows: int) -> np.ndarray:
    return np.r_[0, np.cumsum(np.bincount(sorted_rows.view(np.int64), minlength=rows))].astype(np.int64)


def _runs(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts, and then where the last ends."""
    is_border = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_border[1:-1])
    return np.flatnonzero(is_border)


def _simple_graph(head: np.ndarray, tail: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray]:
    is_link = head != tail
    head, tail = head[is_link], tail[is_link]
    keys = _sorted_keys(np.r_[head, tail], (np.r_[tail, head], rows))
    keys = keys[_runs(keys)[:-1]]
    neighbour = _pop(keys, rows)
    return _pointers(keys, rows), neighbour


def _pairs(
    head: np.ndarray, relation: np.ndarray, tail: np.ndarray, width: np.ndarray, relations: int
) -> list[np.ndarray]:
    rows = len(width)
    excess = width[head] - width[tail]
    flip = (excess > 0) | ((excess == 0) & (head > tail))
    owner, other = np.where(flip, tail, head), np.where(flip, head, tail)
    keys = _sorted_keys(owner, (other, rows), (relation + flip, relations))
    link = _pop(keys, relations)
    link_ptr = _runs(keys)
    keys = keys[link_ptr[:-1]]
    partner = _pop(keys, rows)
    return [_pointers(keys, rows), partner, link_ptr, link]


def _counts(head: np.ndarray, relation: np.ndarray, tail: np.ndarray, rows: int, relations: int) -> list[np.ndarray]:
    """The arrays of `Graph` from `incoming_ptr` on."""
    directed = np.r_[relation, relation + 1]
    keys = _sorted_keys(np.r_[tail, head], (directed, relations), (np.r_[head, tail], rows))
    source = _pop(keys, rows)
    source_ptr = _runs(keys)
    entity, count = keys[source_ptr[:-1]], np.diff(source_ptr).astype(np.int32)
    incoming = _pop(entity, relations)
    incoming_ptr = _pointers(entity, rows)

    shortfall = (rows - count).astype(np.uint32)  # rises as the count falls
    keys = _sorted_keys(incoming, (shortfall, rows), (entity, rows))
    answer = _pop(keys, rows)
    answer_count = (rows - _pop(keys, rows)).astype(np.int32)
    answers = [_pointers(keys, relations), answer, answer_count]

    degree = np.diff(source_ptr[incoming_ptr]).astype(np.int32)
    frequency = np.bincount(incoming, count, relations).astype(np.int32)
    return [incoming_ptr, incoming, count, source_ptr, source, *answers, degree, frequency]
