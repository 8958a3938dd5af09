"""Neighbour sampling (NS), as in GraphSAGE."""

import numpy as np

from autosub.jit import kernel
from autosub.sampling.hashing import mix
from autosub.sampling.layers.prefetch import prefetch
from autosub.sampling.layers.rows import Edges, Rows
from autosub.sampling.layers.sampler import LayerSampler
from autosub.sampling.neighbours import choose


class NeighbourSampler(LayerSampler):
    """Each seed keeps a uniform subset of its neighbours, on its own. `sizes` are fan-outs."""

    def _select(self, rows: Rows, size: int, key: int) -> Edges:
        return Edges(*_draw(rows.graph.source, rows.seeds, rows.start, rows.degree, size, key))


@kernel
def _draw(
    source: np.ndarray, seeds: np.ndarray, start: np.ndarray, degree: np.ndarray, fanout: int, key: int
) -> tuple:
    row_ptr = np.zeros(len(seeds) + 1, np.int64)
    for row in range(len(seeds)):
        row_ptr[row + 1] = row_ptr[row] + min(degree[row], fanout)
    edges = row_ptr[-1]
    position, weight = np.empty(edges, np.int64), np.empty(edges, np.float32)
    for row in range(len(seeds)):
        picks = position[row_ptr[row] : row_ptr[row + 1]]
        thinned = degree[row] > fanout
        if thinned:
            choose(mix(key, seeds[row]), degree[row], fanout, picks)
        for i in range(len(picks)):
            picks[i] = start[row] + (picks[i] if thinned else i)
            weight[np.uint64(row_ptr[row] + i)] = degree[row] / len(picks)
    kept = np.empty(edges, np.uint32)
    for edge in range(edges):
        prefetch(source, position[np.uint64(min(edge + 128, edges - 1))])
        kept[edge] = source[np.uint64(position[edge])]
    return row_ptr, kept, weight
