"""Personalised PageRank by forward push. Its cost follows the subgraph's size, not the graph's."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from autosub.data.graph import Graph
from autosub.jit import kernel, leaf, step
from autosub.sampling.spans import span
from autosub.sampling.subgraph.gaps import is_among, neighbour_gaps, step_over
from autosub.sampling.subgraph.queries import Queries
from autosub.sampling.subgraph.ranker import Query, Ranker

PRECISION = {6: 0.024, 12: 0.012, math.inf: 0.006}
"""An entity pushes while its residual a neighbour is above this, over the number of entities to keep.

By the graph's mean number of neighbours: on a denser graph the same mass is spread thinner.
"""
HUB = 4
"""An entity with HUB times more neighbours than entities are kept could only give each a crumb: it never pushes."""

_RESIDUAL, _WIDTH = 0, 1
_SPENT = np.float32(1e-30)  # not zero, which marks an entity as untouched


class _Scratch(NamedTuple):
    cell: np.ndarray  # [entities, 2]: residual and neighbour count, side by side for the cache's sake
    estimate: np.ndarray
    touched: np.ndarray
    frontier: np.ndarray
    upcoming: np.ndarray


class PprRanker(Ranker):
    """PPR from the query's head, on the undirected simple graph."""

    def __init__(self, graph: Graph, restart: float) -> None:
        super().__init__(graph, restart)
        rows = len(graph.degree)
        cell = np.zeros((rows, 2), np.float32)
        cell[:, _WIDTH] = np.diff(graph.neighbour_ptr)
        density = len(graph.neighbour) / graph.entities
        self._precision = next(value for most, value in PRECISION.items() if density < most)
        lists = (np.empty(rows + 1, np.uint32) for _ in range(3))
        self._scratch = _Scratch(cell, np.zeros(rows, np.float32), *lists)

    def rank(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        return self.push(query.head, *self._bounds(np.array(query.size)), query.all_unlinked)

    def rank_all(self, queries: Queries, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What `rank` gives for each query, as (ptr, entities, scores), in one call of the kernel."""
        return self._push_all(queries.head, *self._bounds(sizes), queries.all_unlinked_ptr, queries.all_unlinked)

    def push(
        self, head: int, threshold: ArrayLike, hub: ArrayLike, unlinked: Sequence[int] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        """Every touched entity, and its score p + restart · residual. `unlinked` are sorted neighbours of `head`."""
        one = np.array([head], np.int64), np.array([threshold], np.float64), np.array([hub], np.int64)
        return self._push_all(*one, np.array([0, len(unlinked)]), np.array(unlinked, np.int64))[1:]

    def _bounds(self, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The threshold of a push, and the most neighbours of an entity that pushes."""
        return self._precision / size, HUB * np.maximum(size, 64)

    def _push_all(self, *by_query: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _push_all(self.graph.neighbour_ptr, self.graph.neighbour, self._scratch, self.restart, *by_query)


@leaf
def _give(
    cell: np.ndarray, touched: np.ndarray, queue: np.ndarray, sizes: tuple, entity: int, share: float, threshold: float
) -> tuple:
    """Add to a residual, and list the entity if it is new or has just crossed its bar. No branches."""
    seen, waiting = sizes
    old, bar = cell[entity, _RESIDUAL], threshold * cell[entity, _WIDTH]
    cell[entity, _RESIDUAL] = old + share
    touched[seen] = entity
    queue[waiting] = entity
    return seen + np.uint64(old == 0), waiting + np.uint64((old <= bar) & (old + share > bar))


@leaf
def _widen(cell: np.ndarray, head: int, unlinked: np.ndarray, change: int) -> None:
    """Change the neighbour counts at both ends of each link from `head` to one of `unlinked`."""
    for j in range(len(unlinked)):
        cell[head, _WIDTH] += change
        cell[unlinked[j], _WIDTH] += change


@step
def _push(
    ptr: np.ndarray,
    neighbour: np.ndarray,
    scratch: _Scratch,
    head: int,
    unlinked: np.ndarray,
    restart: float,
    threshold: float,
    hub: int,
) -> int:
    """Gives the number of entities that it touched. The caller reads them from `scratch`, and clears them there."""
    cell, estimate, touched, frontier, upcoming = scratch
    stay, bar = np.float32(restart), np.float32(threshold)
    onward = np.float32(1) - stay
    gap = neighbour_gaps(ptr, neighbour, head, unlinked)
    _widen(cell, head, unlinked, -1)

    # The head always pushes; if it is a hub, to evenly spaced neighbours only.
    width = np.int64(cell[head, _WIDTH])
    touched[0], cell[head, _RESIDUAL], estimate[head] = head, _SPENT, stay if width else 1
    sizes = (np.uint64(1), np.uint64(0))
    reached = width if width < hub else hub
    for j in range(reached):
        position = step_over(gap, 0, len(gap), ptr[head] + j * width // reached)
        sizes = _give(cell, touched, frontier, sizes, neighbour[position], onward / np.float32(width), bar)

    while sizes[1]:
        waiting, sizes = sizes[1], (sizes[0], np.uint64(0))
        for j in range(waiting):
            entity = frontier[j]
            if cell[entity, _WIDTH] > hub:
                continue
            residual, cell[entity, _RESIDUAL] = cell[entity, _RESIDUAL], _SPENT
            estimate[entity] += stay * residual
            share = onward * residual / cell[entity, _WIDTH]
            if entity == head:
                for place in range(ptr[head], ptr[head] + width):
                    other = neighbour[step_over(gap, 0, len(gap), place)]
                    sizes = _give(cell, touched, upcoming, sizes, other, share, bar)
                continue
            skipped = head if is_among(unlinked, entity) else -1
            for edge in span(ptr[entity], ptr[entity + np.uint32(1)]):
                if neighbour[edge] != skipped:
                    sizes = _give(cell, touched, upcoming, sizes, neighbour[edge], share, bar)
        frontier, upcoming = upcoming, frontier

    _widen(cell, head, unlinked, 1)
    return np.int64(sizes[0])  # type: ignore[return-value]


@step
def _with_room(values: np.ndarray, used: int, needed: int) -> np.ndarray:
    """`values`, or a longer array that starts with its first `used`."""
    if needed <= len(values):
        return values
    longer = np.empty(2 * needed, values.dtype)
    for j in range(used):
        longer[j] = values[j]
    return longer


@kernel
def _push_all(
    ptr: np.ndarray,
    neighbour: np.ndarray,
    scratch: _Scratch,
    restart: float,
    head: np.ndarray,
    threshold: np.ndarray,
    hub: np.ndarray,
    unlinked_ptr: np.ndarray,
    unlinked: np.ndarray,
) -> tuple:
    """A query that differs from the one before it only in its relation gets a copy of that one's result."""
    bounds = np.zeros(len(head) + 1, np.int64)
    entities, scores = np.empty(hub.sum(), np.uint32), np.empty(hub.sum(), np.float32)
    cell, estimate, touched = scratch[:3]
    count = 0
    for i in range(len(head)):
        is_repeat = i > 0 and head[i] == head[i - 1] and threshold[i] == threshold[i - 1] and hub[i] == hub[i - 1]
        is_repeat = is_repeat and unlinked_ptr[i - 1] == unlinked_ptr[i + 1]
        if not is_repeat:
            cut = unlinked[unlinked_ptr[i] : unlinked_ptr[i + 1]]
            count = _push(ptr, neighbour, scratch, head[i], cut, restart, threshold[i], hub[i])
        first, bounds[i + 1] = bounds[i], bounds[i] + count
        entities, scores = _with_room(entities, first, first + count), _with_room(scores, first, first + count)
        if is_repeat:
            for j in range(first, first + count):
                entities[j], scores[j] = entities[j - count], scores[j - count]
            continue
        for j in range(count):
            at = np.uint64(first + j)
            entities[at] = entity = touched[j]
            scores[at] = estimate[entity] + np.float32(restart) * cell[entity, _RESIDUAL]
            estimate[entity] = cell[entity, _RESIDUAL] = 0
    return bounds, entities[: bounds[-1]], scores[: bounds[-1]]
