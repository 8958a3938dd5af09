"""Reading whole rows of the graph, and keeping the edges whose source drew a low number."""

from typing import NamedTuple

import numpy as np

from autosub.jit import kernel, step
from autosub.sampling.hashing import uniform
from autosub.sampling.layers.adjacency import Adjacency
from autosub.sampling.layers.numbering import renumber
from autosub.sampling.layers.prefetch import prefetch
from autosub.sampling.spans import span


class Rows(NamedTuple):
    """Where the rows of a layer's seeds lie in a graph."""

    graph: Adjacency
    seeds: np.ndarray
    start: np.ndarray
    degree: np.ndarray


class Edges(NamedTuple):
    """The edges that a sampler keeps, by seed."""

    row_ptr: np.ndarray
    source: np.ndarray
    """The graph's ids."""
    weight: np.ndarray

    @classmethod
    def even(cls, row_ptr: np.ndarray, source: np.ndarray, divisor: np.ndarray | None = None) -> "Edges":
        """Edges that weigh 1 / `divisor` of their row: by default, a plain mean."""
        return cls(row_ptr, source, _share(row_ptr, np.diff(row_ptr) if divisor is None else divisor))


class Neighbourhood(NamedTuple):
    """All edges into a layer's seeds. Edge e comes from `nodes[unit[e]]`."""

    row_ptr: np.ndarray
    unit: np.ndarray
    nodes: np.ndarray

    @classmethod
    def of(cls, rows: Rows) -> "Neighbourhood":
        row_ptr, unit = gather(rows.graph.source, rows.start, rows.degree)
        return cls(row_ptr, unit, renumber(rows.seeds[:0], unit, rows.graph.nodes))

    def keep(self, ticket: np.ndarray, inverse: np.ndarray, scale: np.ndarray, hajek: bool) -> Edges:
        """The edges t → s with `ticket[t] < scale[s]`, weighted for 1/p = `inverse[t] / scale[s]`."""
        return Edges(*_keep(*self, ticket, inverse, scale, hajek))


@step
def prefetch_row(source: np.ndarray, start: np.ndarray, degree: np.ndarray, row: int) -> None:
    """For a loop that is at `row`, start loading a row that it will soon read."""
    ahead = np.uint64(min(row + 4, len(start) - 1))
    for position in range(start[ahead], start[ahead] + min(degree[ahead], 1024) + 16, 16):
        prefetch(source, position)


@kernel
def gather(source: np.ndarray, start: np.ndarray, degree: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The given rows as a CSR pair of their own."""
    row_ptr = np.zeros(len(start) + 1, np.int64)
    gathered = np.empty(degree.sum(), np.uint32)
    for row in range(len(start)):
        prefetch_row(source, start, degree, row)
        old, new = np.uint64(start[row]), np.uint64(row_ptr[row])
        for i in span(0, degree[row]):
            gathered[new + i] = source[old + i]
        row_ptr[row + 1] = row_ptr[row] + degree[row]
    return row_ptr, gathered


@kernel
def draws(key: int, nodes: np.ndarray) -> np.ndarray:
    """Each node's random number r."""
    numbers = np.empty(len(nodes), np.float32)
    for i in range(len(nodes)):
        numbers[i] = uniform(key, nodes[i])
    return numbers


@kernel
def _share(row_ptr: np.ndarray, divisor: np.ndarray) -> np.ndarray:
    weight = np.empty(row_ptr[-1] + 16, np.float32)
    for row in range(len(divisor)):
        share = np.float32(1 / divisor[row])
        # Whole vectors spare a short row the loop's odd ends. The next row overwrites the excess.
        for edge in range(row_ptr[row], row_ptr[row + 1], 16):
            for lane in span(0, 16):
                weight[np.uint64(edge) + lane] = share
    return weight[: row_ptr[-1]]


@kernel
def _keep(
    row_ptr: np.ndarray,
    unit: np.ndarray,
    nodes: np.ndarray,
    ticket: np.ndarray,
    inverse: np.ndarray,
    scale: np.ndarray,
    hajek: bool,
) -> tuple:
    kept_ptr, kept = np.zeros_like(row_ptr), np.empty_like(unit)
    count = 0
    for row, c in enumerate(scale):
        for edge in span(row_ptr[row], row_ptr[row + 1]):
            kept[np.uint64(count)] = t = unit[edge]
            count += ticket[t] < c
        kept_ptr[row + 1] = count
    source, weight = np.empty(count, np.uint32), np.empty(count, np.float32)
    for row, c in enumerate(scale):
        total = 0.0
        for edge in span(kept_ptr[row], kept_ptr[row + 1]):
            source[edge] = nodes[kept[edge]]
            total += inverse[kept[edge]]
        # Horvitz and Thompson divide 1/p by the degree, Hájek by its estimate, the sum of 1/p.
        factor = 1 / (total if hajek else c * (row_ptr[row + 1] - row_ptr[row]))
        for edge in span(kept_ptr[row], kept_ptr[row + 1]):
            weight[edge] = inverse[kept[edge]] * factor
    return kept_ptr, source, weight
