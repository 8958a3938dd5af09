"""Short weighted lists of entities or terms, one for each query, and their products with sparse matrices.

No cost here grows with the size of the graph.
"""

from typing import NamedTuple

import numpy as np

from autosub.data.graph import Graph
from autosub.jit import kernel
from autosub.sampling.subgraph.lookup import find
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


@kernel
def _drain(tally: Tally, limit: int, item: np.ndarray, weight: np.ndarray) -> None:
    """Move the tally's largest items with an id below `limit` into one list, largest first and ties by id."""
    size = 0
    for found in tally.touched[: tally.size[0]]:
        value, at = tally.value[found], size
        while found < limit and at > 0 and (value, item[at - 1]) > (weight[at - 1], np.int64(found)):
            if at < len(item):
                item[at], weight[at] = item[at - 1], weight[at - 1]
            at -= 1
        if found < limit and at < len(item):
            item[at], weight[at] = found, value
            size = min(size + 1, len(item))
    clear(tally)


@kernel
def multiply(lists: Lists, matrix: Sparse, tally: Tally, width: int, limit: int) -> Lists:
    """For each list, the `width` largest items below `limit` of the weighted sum of its rows of `matrix`."""
    result = Lists(np.full((len(lists.item), width), NOBODY, np.int64), np.zeros((len(lists.item), width), np.float32))
    for i in range(len(lists.item)):
        for j, row in enumerate(lists.item[i]):
            if row != NOBODY and lists.weight[i, j] > 0:
                for entry in range(matrix.ptr[row], matrix.ptr[row + 1]):
                    add(tally, matrix.column[entry], lists.weight[i, j] * matrix.value[entry])
        _drain(tally, limit, result.item[i], result.weight[i])
    return result


@kernel
def dot_rows(lists: Lists, matrix: Sparse, rows: np.ndarray, zeros: np.ndarray) -> np.ndarray:
    """`[queries, n]`: each list's dot product with its `[queries, n]` `rows` of `matrix`.

    `zeros` is scratch space with a zero for each column, before and after.
    """
    result = np.zeros(rows.shape, np.float32)
    for i in range(len(rows)):
        listed = lists.item[i][lists.item[i] != NOBODY]
        zeros[listed] = lists.weight[i][lists.item[i] != NOBODY]
        for j, row in enumerate(rows[i]):
            if row != NOBODY:
                for entry in range(matrix.ptr[row], matrix.ptr[row + 1]):
                    result[i, j] += zeros[matrix.column[entry]] * matrix.value[entry]
        zeros[listed] = 0
    return result


@kernel
def linked(graph: Graph, entity: np.ndarray, relation: np.ndarray, width: int) -> Lists:
    """The known answers of each (entity, relation, ?) or, where the relation is `NOBODY`, the entity's neighbours.

    If there are more than `width`, evenly spaced ones stand for all. Each list has length one.
    """
    result = Lists(np.full((len(entity), width), NOBODY, np.int64), np.zeros((len(entity), width), np.float32))
    for i, own in enumerate(entity):
        if own == NOBODY:
            continue
        if relation[i] == NOBODY:
            others = graph.neighbour[graph.neighbour_ptr[own] : graph.neighbour_ptr[own + 1]]
        else:
            row = find(graph.incoming, graph.incoming_ptr[own], graph.incoming_ptr[own + 1], relation[i] ^ 1)
            others = graph.source[graph.source_ptr[row] : graph.source_ptr[row + 1]] if row >= 0 else graph.source[:0]
        taken = min(len(others), width)
        for j in range(taken):
            result.item[i, j], result.weight[i, j] = others[j * len(others) // taken], len(others) ** -0.5
    return result


@kernel
def add_up(lists: Lists, tally: Tally, width: int) -> Lists:
    """For each list, in which an item may stand many times, the `width` items with the largest total weight."""
    result = Lists(np.full((len(lists.item), width), NOBODY, np.int64), np.zeros((len(lists.item), width), np.float32))
    for i in range(len(lists.item)):
        for j, item in enumerate(lists.item[i]):
            if lists.weight[i, j] > 0:
                add(tally, item, lists.weight[i, j])
        _drain(tally, len(tally.value), result.item[i], result.weight[i])
    return result


def weights_of(lists: Lists, items: np.ndarray) -> np.ndarray:
    """`[queries, n]`: the weight that each list gives its `[queries, n]` `items`."""
    return np.einsum("qnw,qw->qn", items[:, :, None] == lists.item[:, None], lists.weight)
