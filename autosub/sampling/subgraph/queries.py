"""A batch's queries, and the training edges that each of them must not see.

An ordinary training query hides the edges to its answer. A *cold* one hides those to all the answers that the graph
holds for it, so that its head looks like an entity for which no answer is known.
"""

from typing import NamedTuple

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel, leaf, step
from autosub.sampling.subgraph.gaps import first_from
from autosub.sampling.subgraph.lookup import find, find_pair, source_span

LEAVE_OUT = ("edge", "mirror", "pair")
_MIRROR, _PAIR = LEAVE_OUT.index("mirror"), LEAVE_OUT.index("pair")


class Queries(NamedTuple):
    """Queries (head, relation, ?), with directed relations. The first five arrays are `[queries]`."""

    head: np.ndarray
    relation: np.ndarray
    answer: np.ndarray
    """A training query's answer; -1 where nothing is left out."""
    is_cold: np.ndarray
    unlinked: np.ndarray
    """The answer, if leaving out cuts its last link to the head; else -1."""

    all_unlinked_ptr: np.ndarray
    all_unlinked: np.ndarray
    """By query, all the entities that lose their last link to the head, sorted."""

    hidden_ptr: np.ndarray
    """Counts the triples that each query hides. A triple is two edges, so the arrays below have twice these bounds."""
    hidden: np.ndarray
    """By query, each hidden edge as `target << 32 | relation`, sorted."""
    hidden_source: np.ndarray
    gap: np.ndarray
    """The entity that each of those edges comes from, and its position in the graph's `source`."""


def make_queries(
    graph: Graph,
    head: np.ndarray,
    relation: np.ndarray,
    answer: np.ndarray | None = None,
    leave_out: str = "edge",
    is_cold: np.ndarray | None = None,
) -> Queries:
    """Queries on the whole graph or, given their `answer`s, training queries.

    A query that `is_cold` leaves out, for each answer that the graph holds, what `leave_out` would for that answer.
    """
    answer = np.full(len(head), -1) if answer is None else answer
    columns = [np.array(column, np.int64) for column in (head, relation, answer)]
    columns.append(np.zeros(len(head), np.bool_) if is_cold is None else np.array(is_cold, np.bool_))
    return Queries(*columns, *_hide(graph, *columns, LEAVE_OUT.index(leave_out)))


def example_queries(triples: np.ndarray, examples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Heads, directed relations and answers. Example 2i asks for the tail of triple i, and 2i + 1 for its head."""
    chosen, is_backwards = triples[examples >> 1].astype(np.int64), examples & 1
    head, answer = np.where(is_backwards, chosen[:, ::-2].T, chosen[:, ::2].T)
    return head, 2 * chosen[:, 1] + is_backwards, answer


@step
def _answers_to_hide(graph: Graph, head: int, relation: int, answer: int, is_cold: bool) -> np.ndarray:
    """Sorted."""
    if not is_cold:
        return np.full(int(answer >= 0), answer, np.int64)
    start, stop = source_span(graph, head, relation ^ 1)
    return graph.source[start:stop].astype(np.int64)


@leaf
def _write_edge(graph: Graph, source: int, relation: int, target: int, edges: tuple, at: int) -> None:
    (hidden, gap), (start, stop) = edges, source_span(graph, target, relation)
    hidden[at], gap[at] = target << 32 | relation, find(graph.source, start, stop, source)


@leaf
def _hide_links(graph: Graph, head: int, relation: int, answer: int, mode: int, edges: tuple, size: int) -> tuple:
    """Append the hidden triples between two entities. Gives their new number, and whether the two are now unlinked."""
    pair, flip = find_pair(graph.partner_ptr, graph.partner, head, answer)
    if pair < 0:
        return size, False
    either_way, before = mode == _MIRROR or head == answer, size  # a self-loop is stored one way only
    for position in range(graph.link_ptr[pair], graph.link_ptr[pair + 1]):
        link = np.int64(graph.link[position]) ^ flip
        if mode == _PAIR or link == relation or (either_way and link ^ 1 == relation):
            _write_edge(graph, head, link, answer, edges, 2 * size)
            _write_edge(graph, answer, link ^ 1, head, edges, 2 * size + 1)
            size += 1
    return size, size - before == graph.link_ptr[pair + 1] - graph.link_ptr[pair] and head != answer


@kernel
def _hide(
    graph: Graph, head: np.ndarray, relation: np.ndarray, answer: np.ndarray, is_cold: np.ndarray, mode: int
) -> tuple:
    count, room = len(head), 0
    for i in range(count):
        room += graph.degree[head[i]] if is_cold[i] else len(graph.frequency) if mode == _PAIR else 2
    unlinked, all_unlinked = np.full(count, -1, np.int64), np.empty(room, np.int64)
    all_unlinked_ptr, hidden_ptr = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64)
    hidden, gap = np.empty(2 * room, np.int64), np.empty(2 * room, np.int64)
    triples = cut = np.int64(0)
    for i in range(count):
        for other in _answers_to_hide(graph, head[i], relation[i], answer[i], is_cold[i]):
            triples, is_unlinked = _hide_links(graph, head[i], relation[i], other, mode, (hidden, gap), triples)
            if is_unlinked:
                all_unlinked[cut] = other
                cut += 1
                if other == answer[i]:
                    unlinked[i] = other
        all_unlinked_ptr[i + 1], hidden_ptr[i + 1] = cut, triples
        # `graph.source` is ordered by target and relation, so the two arrays stay in step.
        hidden[2 * hidden_ptr[i] : 2 * triples].sort()
        gap[2 * hidden_ptr[i] : 2 * triples].sort()
    hidden_source = np.empty(2 * triples, np.int64)
    for j in range(len(hidden_source)):
        hidden_source[j] = graph.source[gap[j]]
    edges = len(hidden_source)
    return unlinked, all_unlinked_ptr, all_unlinked[:cut], hidden_ptr, hidden[:edges], hidden_source, gap[:edges]


@leaf
def _hidden_between(queries: Queries, i: int, entity: int, low: int, high: int) -> tuple[int, int]:
    """The first and the number of the hidden edges that lead to `entity` under a relation in `range(low, high)`."""
    if not ((entity == queries.head[i]) | (entity == queries.answer[i]) | queries.is_cold[i]):
        return 0, 0
    target, stop = np.int64(entity) << 32, 2 * queries.hidden_ptr[i + 1]
    first = first_from(queries.hidden, 2 * queries.hidden_ptr[i], stop, target + low)
    return first, first_from(queries.hidden, first, stop, target + high) - first


@leaf
def hidden_into(queries: Queries, i: int, entity: int, relation: int) -> tuple[int, int]:
    """Of the edges that lead to `entity` under `relation`, the first that query `i` leaves out, and their number."""
    return _hidden_between(queries, np.int64(i), np.int64(entity), np.int64(relation), np.int64(relation) + 1)


@leaf
def lost(queries: Queries, i: int, entity: int, relation: int) -> int:
    """How many of the edges that lead to `entity` under `relation` query `i` leaves out."""
    return hidden_into(queries, i, entity, relation)[1]


@leaf
def lost_degree(queries: Queries, i: int, entity: int) -> int:
    """How many of all the edges that lead to `entity` query `i` leaves out."""
    return _hidden_between(queries, np.int64(i), np.int64(entity), np.int64(0), np.int64(2**32))[1]


@leaf
def lost_frequency(queries: Queries, i: int, relation: int) -> int:
    """How many of all the edges of `relation` query `i` leaves out."""
    count = 0
    for j in range(2 * queries.hidden_ptr[i], 2 * queries.hidden_ptr[i + 1]):
        count += queries.hidden[j] & 0xFFFFFFFF == relation
    return count


@leaf
def hides_edge(queries: Queries, i: int, relation: int, target: int) -> bool:
    """Whether query `i` leaves out the edge from its head to `target` under `relation`."""
    first, count = hidden_into(queries, i, target, relation)
    return find(queries.hidden_source, first, first + count, queries.head[i]) >= 0


@leaf
def is_hidden(queries: Queries, i: int, relation: int) -> bool:
    """Whether query `i` leaves out the edge from its head to its answer under `relation`."""
    return hides_edge(queries, i, relation, queries.answer[i])
