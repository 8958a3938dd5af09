"""Layer-neighbour sampling (LABOR). The mathematics is in `autosub.sampling.labor`."""

from dataclasses import dataclass

import numpy as np

from autosub.jit import kernel
from autosub.sampling.hashing import uniform
from autosub.sampling.labor import labor_factors, row_scale
from autosub.sampling.layers.arguments import whole_number
from autosub.sampling.layers.rows import Edges, Neighbourhood, Rows, draws, prefetch_row
from autosub.sampling.layers.sampler import LayerSampler
from autosub.sampling.spans import span


@dataclass(frozen=True, kw_only=True)
class LaborSampler(LayerSampler):
    """LABOR: all seeds use the same random number for a source, so they tend to pick the same neighbours.

    Args:
        sizes: For each layer, the fan-out: about how many neighbours a seed keeps.
        weights, layer_dependency: As for `LayerSampler`.

    Example:
        >>> star = autosub.Adjacency.from_edges(range(1, 101), [0] * 100)  # node 0 receives from 100 others
        >>> [block] = autosub.LaborSampler([10], rounds=1).sample(star, seeds=[0], key=0)
        >>> 0 < block.edges < 30
        True
    """

    rounds: int = 0
    """The i of LABOR-i: more rounds give fewer nodes and more edges. `CONVERGED` gives LABOR-*."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "rounds", whole_number("rounds (CONVERGED for LABOR-*)", self.rounds, 0))

    def _select(self, rows: Rows, size: int, key: int) -> Edges:
        if self.rounds == 0:
            row_ptr, source = _thin(rows.graph.source, rows.start, rows.degree, size, key)
            return Edges.even(row_ptr, source, None if self._hajek else np.minimum(rows.degree, size))
        edges = Neighbourhood.of(rows)
        scale, inverse = labor_factors(edges.row_ptr, edges.unit, len(edges.nodes), size, self.rounds)
        return edges.keep(draws(key, edges.nodes) * inverse, inverse, scale, self._hajek)


@kernel
def _thin(source: np.ndarray, start: np.ndarray, degree: np.ndarray, fanout: int, key: int) -> tuple:
    """LABOR-0 in one pass over the graph's own rows: with π = 1, no row depends on another."""
    row_ptr = np.zeros(len(start) + 1, np.int64)
    kept = np.empty(degree.sum(), np.uint32)
    count = 0
    for row in range(len(start)):
        scale = row_scale(degree[row], degree[row], fanout)
        prefetch_row(source, start, degree, row)
        for edge in span(start[row], start[row] + degree[row]):
            kept[np.uint64(count)] = t = source[edge]
            count += uniform(key, t) < scale
        row_ptr[row + 1] = count
    return row_ptr, kept[:count].copy()
