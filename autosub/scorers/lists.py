"""Short weighted lists of entities or terms, one for each query, and their products with sparse matrices.

No cost here grows with the size of the graph.
"""

from typing import NamedTuple

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel, leaf, step
from autosub.sampling.subgraph.lookup import source_span
from autosub.sampling.subgraph.tally import Tally, add, clear
from autosub.scorers.scorer import NOBODY


class Lists(NamedTuple):
    """Both arrays are `[queries, width]`. A short list ends in `NOBODY`, with weights of zero."""

    item: np.ndarray
    weight: np.ndarray

    @classmethod
    def single(cls, item: np.ndarray) -> "Lists":
        """Lists of one item each."""
        return cls(item.astype(np.int64).reshape(-1, 1), np.ones((len(item), 1), np.float32))

    def unit(self) -> "Lists":
        """Each list scaled to length one."""
        length = np.linalg.norm(self.weight, axis=1, keepdims=True)
        return Lists(self.item, self.weight / np.maximum(length, np.float32(1e-9)))


class Sparse(NamedTuple):
    """A CSR matrix whose rows are sorted."""

    ptr: np.ndarray
    column: np.ndarray
    value: np.ndarray


@step
def new_lists(count: int, width: int, weight: float = 0.0) -> Lists:
    """Empty lists. Only an item that weighs more than `weight` can be inserted."""
    return Lists(np.full((count, width), NOBODY, np.int64), np.full((count, width), weight, np.float32))


@leaf
def insert(lists: Lists, i: int, item: int, weight: float) -> None:
    """Put `item` into list `i`, which stays sorted by falling weight and then by id. Its last item drops out."""
    items, weights = lists
    at = width = items.shape[1]
    while at > 0 and (weight, items[i, at - 1]) > (weights[i, at - 1], item):
        if at < width:
            items[i, at], weights[i, at] = items[i, at - 1], weights[i, at - 1]
        at -= 1
    if at < width:
        items[i, at], weights[i, at] = item, weight


@leaf
def _drain(tally: Tally, limit: int, lists: Lists, i: int) -> None:
    """Move the tally's largest items with an id below `limit` into list `i`."""
    for j in range(tally.size[0]):
        item = np.int64(tally.touched[j])
        if item < limit:
            insert(lists, i, item, tally.value[item])
    clear(tally)


@kernel
def multiply(lists: Lists, matrix: Sparse, tally: Tally, width: int, limit: int) -> Lists:
    """For each list, the `width` largest items below `limit` of the weighted sum of its rows of `matrix`."""
    result = new_lists(len(lists.item), width)
    for i in range(len(lists.item)):
        for j, row in enumerate(lists.item[i]):
            if row != NOBODY and lists.weight[i, j] > 0:
                for entry in range(matrix.ptr[row], matrix.ptr[row + 1]):
                    add(tally, matrix.column[entry], lists.weight[i, j] * matrix.value[entry])
        _drain(tally, limit, result, i)
    return result


@leaf
def _spread(lists: Lists, i: int, factor: float, dense: np.ndarray) -> None:
    """Write the weights of list `i`, times `factor`, at their items' places in `dense`."""
    for j in range(lists.item.shape[1]):
        if lists.item[i, j] != NOBODY:
            dense[lists.item[i, j]] = factor * lists.weight[i, j]


@kernel
def dot_rows(lists: Lists, matrix: Sparse, rows: np.ndarray, zeros: np.ndarray) -> np.ndarray:
    """`[queries, n]`: each list's dot product with its `[queries, n]` `rows` of `matrix`.

    `zeros` is scratch space with a zero for each column, before and after.
    """
    result = np.zeros(rows.shape, np.float32)
    for i in range(len(rows)):
        _spread(lists, i, 1.0, zeros)
        for j, row in enumerate(rows[i]):
            if row != NOBODY:
                for entry in range(matrix.ptr[row], matrix.ptr[row + 1]):
                    result[i, j] += zeros[matrix.column[entry]] * matrix.value[entry]
        _spread(lists, i, 0.0, zeros)
    return result


@kernel
def linked(graph: Graph, entity: np.ndarray, relation: np.ndarray, width: int) -> Lists:
    """The known answers of each (entity, relation, ?) or, where the relation is `NOBODY`, the entity's neighbours.

    If there are more than `width`, evenly spaced ones stand for all. Each list has length one.
    """
    result = new_lists(len(entity), width)
    for i, own in enumerate(entity):
        if own == NOBODY:
            continue
        if relation[i] == NOBODY:
            others = graph.neighbour[graph.neighbour_ptr[own] : graph.neighbour_ptr[own + 1]]
        else:
            start, stop = source_span(graph, own, relation[i] ^ 1)
            others = graph.source[start:stop]
        taken = min(len(others), width)
        for j in range(taken):
            result.item[i, j], result.weight[i, j] = others[j * len(others) // taken], len(others) ** -0.5
    return result


@kernel
def add_up(lists: Lists, tally: Tally, width: int) -> Lists:
    """For each list, in which an item may stand many times, the `width` items with the largest total weight."""
    result = new_lists(len(lists.item), width)
    for i in range(len(lists.item)):
        for j, item in enumerate(lists.item[i]):
            if lists.weight[i, j] > 0:
                add(tally, item, lists.weight[i, j])
        _drain(tally, len(tally.value), result, i)
    return result


def weights_of(lists: Lists, items: np.ndarray) -> np.ndarray:
    """`[queries, n]`: the weight that each list gives its `[queries, n]` `items`."""
    return np.einsum("qnw,qw->qn", items[:, :, None] == lists.item[:, None], lists.weight)
