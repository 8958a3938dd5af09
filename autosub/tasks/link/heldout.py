"""A split's queries, and all that filtered ranking needs of them that no model changes."""

from typing import Literal, NamedTuple

import numpy as np

from autosub.data.dataset import Dataset
from autosub.data.graph import Graph
from autosub.jit import kernel
from autosub.sampling.subgraph.lookup import popularity

Direction = Literal["tail", "head", "both"]
"""The end of a triple that is asked for."""


class HeldOut(NamedTuple):
    """Queries in a fixed shuffled order, so that any prefix is a fair sample."""

    head: np.ndarray
    relation: np.ndarray
    answer: np.ndarray
    row: np.ndarray
    """The query's triple in its split."""
    known_start: np.ndarray
    known_stop: np.ndarray
    known: np.ndarray
    """`known[known_start[i]:known_stop[i]]` are query i's true answers, sorted, its own among them."""
    rivals: np.ndarray
    """The entities that are no true answer."""
    more_popular: np.ndarray
    as_popular: np.ndarray
    """How many rivals come before the answer by popularity, and how many tie with it."""
    held_answers: np.ndarray
    """How many answers the whole split holds for the query, its own among them."""


def directed(triples: np.ndarray) -> np.ndarray:
    """`[2n, 3]` of (head, directed relation, answer): all triples forwards, then all backwards."""
    head, relation, tail = triples.astype(np.int64).T
    return np.r_[np.c_[head, 2 * relation, tail], np.c_[tail, 2 * relation + 1, head]]


def query_order(triples: np.ndarray, direction: Direction = "both") -> np.ndarray:
    """The fixed shuffle of those rows of `directed(triples)` that ask for `direction`."""
    order = np.random.RandomState(0).permutation(2 * len(triples))  # a stream that NumPy never changes
    return order if direction == "both" else order[(order < len(triples)) == (direction == "tail")]


def query_keys(head: np.ndarray, relation: np.ndarray) -> np.ndarray:
    """One number for each (head, relation)."""
    return head << 24 | relation


def hold_out(
    dataset: Dataset, split: str, first: int | None = None, last: int | None = None, direction: Direction = "both"
) -> HeldOut:
    """The queries from `first` to `last` in the fixed order.

    Validation knows the entities and triples of train and valid only; the test knows all.
    """
    triples, graph = getattr(dataset, split), dataset.graph
    others = [dataset.train, dataset.valid] + ([dataset.test] if split == "test" else [])
    entities = dataset.entity_count if split == "test" else dataset.valid_entities
    queries, order = directed(triples), query_order(triples, direction)[first:last]
    head, relation, answer = (column.copy() for column in queries[order].T)
    _, same_query, answers = np.unique(query_keys(*queries.T[:2]), return_inverse=True, return_counts=True)

    asked, group = np.unique(query_keys(head, relation), return_inverse=True)
    known_group, known = np.divmod(_true_answers(asked, others, dataset.entity_count), 2**32)
    ptr = np.searchsorted(known_group, np.arange(len(asked) + 1))
    start, stop = ptr[group], ptr[group + 1]

    own = popularity(graph, answer, relation)
    more, level = _among_all(graph, entities, relation, own)
    _discount(more, level, own, start, stop, popularity(graph, known, asked[known_group] & (2**24 - 1)))
    row, rivals, held_answers = order % len(triples), entities - stop + start, answers[same_query[order]]
    return HeldOut(head, relation, answer, row, start, stop, known, rivals, more, level, held_answers)


def _true_answers(asked: np.ndarray, splits: list[np.ndarray], entities: int) -> np.ndarray:
    """Sorted `index << 32 | answer`, for each true answer of each of the sorted queries `asked`."""
    is_head = np.zeros(entities, np.bool_)
    is_head[asked >> 24] = True
    found = []
    for triples in splits:
        for first in range(0, len(triples), 2**20):
            block = triples[first : first + 2**20]
            head, relation, answer = directed(block[is_head[block[:, 0]] | is_head[block[:, 2]]]).T
            keys = query_keys(head, relation)
            index = np.searchsorted(asked, keys).clip(max=len(asked) - 1)
            found.append((index << 32 | answer)[asked[index] == keys])
    keys = np.sort(np.concatenate(found))
    return keys[np.diff(keys, prepend=-1) > 0]


def _among_all(graph: Graph, entities: int, relation: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many entities have a popularity above each of `own`, and how many have the same."""

    def counts(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        after = np.searchsorted(keys, wanted, "right")
        return np.stack([len(keys) - after, after - np.searchsorted(keys, wanted)])

    # Count as if no entity were an answer, then put each relation's answers in their true places.
    more, level = result = counts(np.sort(graph.degree[:entities].astype(np.int64)), own)
    for asked in np.unique(relation[relation < graph.relations]):
        rows, span = np.flatnonzero(relation == asked), slice(*graph.answer_ptr[asked : asked + 2])
        degree = graph.degree[graph.answer[span]].astype(np.int64)
        keys = (graph.answer_count[span].astype(np.int64) << 32) + degree
        result[:, rows] += counts(np.sort(keys), own[rows]) - counts(np.sort(degree), own[rows])
    return more, level


@kernel
def _discount(
    more: np.ndarray, level: np.ndarray, own: np.ndarray, start: np.ndarray, stop: np.ndarray, known: np.ndarray
) -> None:
    """Take each query's true answers, whose popularities are `known`, out of its counts."""
    for i in range(len(own)):
        for key in known[start[i] : stop[i]]:
            more[i] -= key > own[i]
            level[i] -= key == own[i]
