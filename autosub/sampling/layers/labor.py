"""Layer-neighbour sampling (LABOR). The mathematics is in `autosub.sampling.labor`."""

from dataclasses import dataclass

import numpy as np

from autosub.jit import kernel
from autosub.sampling.hashing import uniform
from autosub.sampling.labor import labor_factors, row_scale
from autosub.sampling.layers.arguments import whole_number
from autosub.sampling.layers.rows import Edges, Neighbourhood, Rows, draws, read_row
from autosub.sampling.layers.sampler import LayerSampler


@dataclass(frozen=True, kw_only=True)
class LaborSampler(LayerSampler):
    """Seeds share one random number for each source, so they pick the same neighbours. `sizes` are fan-outs."""

    rounds: int = 0
    """The i of LABOR-i: more rounds give fewer nodes and more edges. `CONVERGED` gives LABOR-*."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "rounds", whole_number("rounds", self.rounds, 0))

    def _select(self, rows: Rows, size: int, key: int) -> Edges:
        if self.rounds == 0:
            return Edges(*_thin(rows.graph.source, rows.start, rows.degree, size, key))
        edges = Neighbourhood.of(rows)
        scale, inverse = labor_factors(edges.row_ptr, edges.unit, len(edges.nodes), size, self.rounds)
        return edges.keep(draws(key, edges.nodes) * inverse, inverse, scale)


@kernel
def _thin(source: np.ndarray, start: np.ndarray, degree: np.ndarray, fanout: int, key: int) -> tuple:
    """LABOR-0 in one pass over the graph's own rows: with π = 1, no row depends on another."""
    row_ptr = np.zeros(len(start) + 1, np.int64)
    kept = np.empty(degree.sum(), np.uint32)
    weight = np.empty(len(kept), np.float32)
    count = 0
    for row in range(len(start)):
        scale = row_scale(degree[row], degree[row], fanout)
        for t in read_row(source, start, degree, row):
            kept[np.uint64(count)] = t
            count += uniform(key, t) < scale
        row_ptr[row + 1] = count
        weight[row_ptr[row] : count] = 1 / scale
    return row_ptr, kept[:count].copy(), weight[:count].copy()
