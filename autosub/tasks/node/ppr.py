"""The one-shot sampler for node classification: each node is classified on its own PPR subgraph."""

import threading
from dataclasses import replace

import numpy as np

from autosub.data.graph import Graph
from autosub.data.nodes.dataset import NodeDataset
from autosub.jit import kernel
from autosub.sampling.layers import Adjacency, Block, NeighbourSampler
from autosub.sampling.spans import span
from autosub.sampling.subgraph.ppr import PprRanker
from autosub.sampling.subgraph.ranker import Query

_SEARCH_FROM = 16
"""A row this many times longer than the subgraph is searched, not read."""


class PprSampler(threading.local):
    """Keeps a seed and its best `size - 1` nodes by PPR, with all edges between them. Any thread may call it."""

    def __init__(self, dataset: NodeDataset, size: int, restart: float, layers: int) -> None:
        self._size, self._hops = size, NeighbourSampler([None] * layers)
        arrays = dict.fromkeys(Graph._fields[1:], np.empty(0))  # there are no relations, and PPR reads none
        arrays |= {"neighbour_ptr": dataset.neighbour_ptr, "neighbour": dataset.neighbour, "degree": dataset.degree}
        self._ranker = PprRanker(Graph(dataset.report.nodes, **arrays), restart)
        self._slot = np.full(dataset.report.nodes, -1, np.int32)

    def nodes(self, seed: int) -> np.ndarray:
        """The subgraph's nodes, the seed first and then by falling score."""
        nodes, score = self._ranker.rank(Query(seed, 0, self._size, -1, 0))
        score[0] = np.inf
        if len(nodes) > self._size:
            near = score >= np.partition(score, -self._size)[-self._size]
            nodes, score = nodes[near], score[near]
        return nodes[np.lexsort((nodes, -score))[: self._size]]

    def sample(self, graph: Adjacency, seeds: np.ndarray, key: int) -> list[Block]:
        """Blocks as a layer sampler gives them, except that a node stands once for each subgraph that has it."""
        kept = [self.nodes(seed) for seed in seeds.tolist()]
        ptr, nodes = np.cumsum([0, *map(len, kept)]), np.concatenate(kept).view(np.int32)
        union = Adjacency(*_induce(graph.row_ptr, graph.source, ptr, nodes, self._slot))
        return [replace(block, nodes=nodes[block.nodes]) for block in self._hops.sample(union, ptr[:-1], key)]


@kernel
def _induce(row_ptr: np.ndarray, source: np.ndarray, ptr: np.ndarray, nodes: np.ndarray, slot: np.ndarray) -> tuple:
    """The edges within each `nodes[ptr[i]:ptr[i + 1]]`, as CSR over places in `nodes`. `slot` is -1 between calls."""
    room = 0
    for i in range(len(ptr) - 1):
        for node in nodes[ptr[i] : ptr[i + 1]]:
            room += min(row_ptr[node + 1] - row_ptr[node], ptr[i + 1] - ptr[i])
    kept_ptr, kept, count = np.zeros(len(nodes) + 1, np.int64), np.empty(room + 1, np.int32), 0
    for i in range(len(ptr) - 1):
        places = span(ptr[i], ptr[i + 1])
        for place in places:
            slot[nodes[place]] = place
        for place in places:
            row = source[row_ptr[nodes[place]] : row_ptr[nodes[place] + 1]]
            if len(row) < _SEARCH_FROM * (ptr[i + 1] - ptr[i]):
                for other in row:
                    kept[count] = slot[other]
                    count += slot[other] >= 0
            else:
                for candidate in places:
                    kept[count] = candidate
                    count += row[np.searchsorted(row[:-1], nodes[candidate])] == nodes[candidate]
            kept_ptr[np.int64(place) + 1] = count
        for place in places:
            slot[nodes[place]] = -1
    return kept_ptr, kept[:count]
