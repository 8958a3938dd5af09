"""Turns a graph's node ids into the consecutive ids of a block."""

import threading

import numpy as np

from autosub.jit import kernel
from autosub.sampling.layers.prefetch import prefetch

_thread = threading.local()


def renumber(seeds: np.ndarray, ids: np.ndarray, nodes: int) -> np.ndarray:
    """The distinct nodes of `seeds` and then `ids`. Each of `ids` is overwritten with its place there."""
    if not hasattr(_thread, "place") or len(_thread.place) < nodes:
        _thread.place = np.zeros(nodes, np.uint32)
    return _renumber(seeds, ids, _thread.place)


@kernel
def _renumber(seeds: np.ndarray, ids: np.ndarray, place: np.ndarray) -> np.ndarray:
    """`place` is by node: its place plus one, or zero if unseen. It is all zero between calls."""
    found = np.empty(min(len(seeds) + len(ids), len(place)) + 1, np.uint32)
    for i, seed in enumerate(seeds):
        found[i] = seed
        place[seed] = i + 1
    count = len(seeds)
    for i in range(len(ids)):
        if i + 32 < len(ids):
            prefetch(place, ids[np.uint64(i + 32)])
        # Whether a node is new cannot be predicted, so no branch depends on it.
        node = ids[i]
        new = int(place[node] == 0)
        found[np.uint64(count)] = node
        count += new
        place[node] = number = place[node] | (count & -new)
        ids[i] = number - 1
    for node in found[:count]:
        place[node] = 0
    return found[:count]
