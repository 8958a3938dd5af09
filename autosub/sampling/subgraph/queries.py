"""A batch's queries, and the training edges that each of them must not see."""

from typing import NamedTuple

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel, leaf
from autosub.sampling.subgraph.lookup import find_pair

LEAVE_OUT = ("edge", "mirror", "pair")


class Queries(NamedTuple):
    """Queries (head, relation, ?), with directed relations. All arrays but the last two are `[queries]`."""

    head: np.ndarray
    relation: np.ndarray
    answer: np.ndarray
    """A training query's answer; -1 where nothing is left out."""
    unlinked: np.ndarray
    """The answer, if leaving out cuts its last link to the head; else -1."""
    hidden_ptr: np.ndarray
    hidden: np.ndarray
    """By query, the relations of the edges from head to answer that are left out, with their inverses."""


def make_queries(
    graph: Graph, head: np.ndarray, relation: np.ndarray, answer: np.ndarray | None = None, leave_out: str = "edge"
) -> Queries:
    """Queries on the whole graph or, given their `answer`s, training queries."""
    answer = np.full(len(head), -1) if answer is None else answer
    columns = [np.array(column, np.int64) for column in (head, relation, answer)]
    return Queries(*columns, *_hide(graph, *columns, LEAVE_OUT.index(leave_out)))


@kernel
def _hide(graph: Graph, head: np.ndarray, relation: np.ndarray, answer: np.ndarray, mode: int) -> tuple:
    unlinked = np.full(len(head), -1, np.int64)
    hidden_ptr = np.zeros(len(head) + 1, np.int64)
    hidden = np.empty(len(head) * (len(graph.frequency) if mode == 2 else 2), np.int64)
    size = 0
    for i in range(len(head)):
        pair, flip = find_pair(graph.partner_ptr, graph.partner, head[i], answer[i]) if answer[i] >= 0 else (-1, 0)
        if pair >= 0:
            either_way = mode == 1 or head[i] == answer[i]  # a self-loop is stored one way only
            for position in range(graph.link_ptr[pair], graph.link_ptr[pair + 1]):
                link = graph.link[position] ^ flip
                if mode == 2 or link == relation[i] or (either_way and link ^ 1 == relation[i]):
                    hidden[size] = link
                    size += 1
            if size - hidden_ptr[i] == graph.link_ptr[pair + 1] - graph.link_ptr[pair] and head[i] != answer[i]:
                unlinked[i] = answer[i]
        hidden_ptr[i + 1] = size
    return unlinked, hidden_ptr, hidden


@leaf
def is_hidden(queries: Queries, i: int, relation: int) -> bool:
    """Whether query `i` leaves out the edge from its head to its answer under `relation`."""
    found = False
    for position in range(queries.hidden_ptr[i], queries.hidden_ptr[i + 1]):
        found |= queries.hidden[position] == relation
    return found


@leaf
def lost(queries: Queries, i: int, entity: int, relation: int) -> int:
    """How many of the edges that lead to `entity` under `relation` query `i` leaves out."""
    at_answer = entity == queries.answer[i] and is_hidden(queries, i, relation)
    at_head = entity == queries.head[i] and is_hidden(queries, i, relation ^ 1)
    return int(at_answer) + int(at_head)
