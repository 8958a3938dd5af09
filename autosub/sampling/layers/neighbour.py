"""Neighbour sampling (NS), as in GraphSAGE."""

import numpy as np

from autosub.jit import kernel
from autosub.sampling.hashing import mix
from autosub.sampling.layers.prefetch import prefetch
from autosub.sampling.layers.rows import Edges, Rows
from autosub.sampling.layers.sampler import LayerSampler
from autosub.sampling.neighbours import choose

_LAG = 128  # edges between asking for a source and reading it


class NeighbourSampler(LayerSampler):
    """Neighbour sampling: each seed keeps a uniform subset of its neighbours, whatever the other seeds keep.

    Args:
        sizes: For each layer, the fan-out: how many neighbours a seed keeps.
        weights, layer_dependency: As for `LayerSampler`.

    Example:
        >>> star = autosub.Adjacency.from_edges(range(1, 101), [0] * 100)  # node 0 receives from 100 others
        >>> [block] = autosub.NeighbourSampler([10]).sample(star, seeds=[0], key=0)
        >>> block.edges
        10
    """

    def _select(self, rows: Rows, size: int, key: int) -> Edges:
        return Edges.even(*_draw(rows.graph.source, rows.seeds, rows.start, rows.degree, size, key))


@kernel
def _draw(source: np.ndarray, seeds: np.ndarray, start: np.ndarray, degree: np.ndarray, fanout: int, key: int) -> tuple:
    row_ptr = np.zeros(len(seeds) + 1, np.int64)
    for row in range(len(seeds)):
        row_ptr[row + 1] = row_ptr[row] + min(degree[row], fanout)
    # Reading lags behind drawing, so the first `_LAG` entries of `kept` are padding.
    kept, waiting = np.empty(_LAG + row_ptr[-1], np.uint32), np.zeros(_LAG, np.int64)
    picks = np.empty(min(fanout, len(kept)), np.int64)
    for row in range(len(seeds)):
        thinned = degree[row] > fanout
        if thinned:
            choose(mix(key, seeds[row]), degree[row], fanout, picks)
        for i in range(row_ptr[row + 1] - row_ptr[row]):
            edge, position = row_ptr[row] + i, start[row] + (picks[i] if thinned else i)
            prefetch(source, position)
            slot = np.uint64(edge % _LAG)
            kept[np.uint64(edge)] = source[np.uint64(waiting[slot])]
            waiting[slot] = position
    for edge in range(max(_LAG, row_ptr[-1]), len(kept)):
        kept[edge] = source[waiting[edge % _LAG]]
    return row_ptr, kept[_LAG:]
