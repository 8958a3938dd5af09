"""Reading whole rows of the graph, and keeping the edges whose source drew a low number."""

from typing import NamedTuple

import numpy as np

from autosub.jit import kernel, step
from autosub.sampling.hashing import uniform
from autosub.sampling.layers.adjacency import Adjacency
from autosub.sampling.layers.numbering import renumber
from autosub.sampling.layers.prefetch import prefetch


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
    """1/p, or a multiple of it where only Hájek weights are wanted."""


class Neighbourhood(NamedTuple):
    """All edges into a layer's seeds. Edge e comes from `nodes[unit[e]]`."""

    row_ptr: np.ndarray
    unit: np.ndarray
    nodes: np.ndarray

    @classmethod
    def of(cls, rows: Rows) -> "Neighbourhood":
        row_ptr, unit = gather(rows.graph.source, rows.start, rows.degree)
        return cls(row_ptr, unit, renumber(rows.seeds[:0], unit, rows.graph.nodes))

    def keep(self, ticket: np.ndarray, inverse: np.ndarray, scale: np.ndarray) -> Edges:
        """The edges t → s with `ticket[t] < scale[s]`, weighted by `inverse[t] / scale[s]`."""
        return Edges(*_keep(self, ticket, inverse, scale))


@step
def read_row(source: np.ndarray, start: np.ndarray, degree: np.ndarray, row: int) -> np.ndarray:
    """One row's sources, for a loop that goes on to the rows after it."""
    ahead = min(row + 8, len(start) - 1)
    for offset in range(0, 96, 16):  # the hardware takes over on longer rows
        prefetch(source, start[ahead] + min(offset, degree[ahead]))
    return source[start[row] : start[row] + degree[row]]


@kernel
def gather(source: np.ndarray, start: np.ndarray, degree: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The given rows as a CSR pair of their own."""
    row_ptr = np.zeros(len(start) + 1, np.int64)
    gathered = np.empty(degree.sum(), np.uint32)
    for row in range(len(start)):
        members, out = read_row(source, start, degree, row), gathered[row_ptr[row] :]
        for i in range(len(members)):
            out[i] = members[i]
        row_ptr[row + 1] = row_ptr[row] + len(members)
    return row_ptr, gathered


@kernel
def draws(key: int, nodes: np.ndarray) -> np.ndarray:
    """Each node's random number r."""
    numbers = np.empty(len(nodes), np.float32)
    for i in range(len(nodes)):
        numbers[i] = uniform(key, nodes[i])
    return numbers


@kernel
def _keep(edges: Neighbourhood, ticket: np.ndarray, inverse: np.ndarray, scale: np.ndarray) -> tuple:
    row_ptr = np.zeros(len(scale) + 1, np.int64)
    kept = np.empty(len(edges.unit), np.uint32)
    count = 0
    for row, c in enumerate(scale):
        for t in edges.unit[edges.row_ptr[row] : edges.row_ptr[row + 1]]:
            kept[np.uint64(count)] = t
            count += ticket[t] < c
        row_ptr[row + 1] = count
    source, weight = np.empty(count, np.uint32), np.empty(count, np.float32)
    for row, c in enumerate(scale):
        for edge in range(np.uint64(row_ptr[row]), np.uint64(row_ptr[row + 1])):
            source[edge] = edges.nodes[kept[edge]]
            weight[edge] = inverse[kept[edge]] / c
    return row_ptr, source, weight
