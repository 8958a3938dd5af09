"""Finds the paths in a subgraph that most support an answer.

The gradient of the answer's score with respect to each edge suggests some paths. Each is then measured, by how far the
score falls when its edges carry no message.
"""

import heapq
from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch

from autosub.models.predictor import Predictor
from autosub.sampling.subgraph.batch import Batch
from autosub.sampling.subgraph.lookup import group

PATHS = 3
PROPOSALS = 10
_MOST_EXPANSIONS = 2000
_HOP = 0.5
"""What each step costs, so that of two paths with equal gradients the shorter comes first."""


class Explainer:
    """Explains the scores of a batch of one query."""

    def __init__(self, model: Predictor, batch: Batch) -> None:
        self._model, self._batch = model, batch
        source, target, relation = (column.astype(np.int64) for column in batch.edges)
        start, end = np.where(relation & 1, (target, source), (source, target))
        # An edge and its inverse are one triple, and count and fall silent together.
        self._triple = np.unique(np.c_[start, relation >> 1, end], axis=0, return_inverse=True)[1].ravel()
        self._ptr, self._leaving = group(batch.edges.source, len(batch.entity))
        self._gate = model.backend.tensor(np.ones(len(source), np.float32)).requires_grad_()
        with torch.enable_grad():
            self._scores = model(batch, gate=self._gate)

    def paths(self, node: int) -> list[tuple[float, list[int]]]:
        """Up to `PATHS` of (fall in score, edges from the head to `node`), the largest fall first."""
        if not len(self._triple) or node == self._batch.head[0]:
            return []
        with torch.enable_grad():
            (gradient,) = torch.autograd.grad(self._scores[node], self._gate, retain_graph=True)
        effect = np.bincount(self._triple, gradient.numpy(force=True))[self._triple]
        share = np.abs(effect) * np.where(effect > 0, 1, 0.1) / max(np.abs(effect).max(), 1e-30)
        proposed = list(islice(self._cheapest(_HOP - np.log(share + 1e-4), node), PROPOSALS))
        measured = sorted(((self._fall(edges, node), edges) for edges in proposed), key=lambda item: -item[0])[:PATHS]
        needed = [(fall, edges) for fall, edges in measured if fall > 0]
        # Under max, paths may stand in for one another, so that they matter only together.
        return needed or (measured if self._fall([edge for _, edges in measured for edge in edges], node) > 0 else [])

    @torch.no_grad()
    def _fall(self, edges: list[int], node: int) -> float:
        """How far `node`'s score falls when `edges` and their inverses carry no message."""
        gate = self._model.backend.tensor(np.isin(self._triple, self._triple[edges], invert=True).astype(np.float32))
        return float(self._scores[node] - self._model(self._batch, gate=gate)[node]) if edges else 0.0

    def _cheapest(self, cost: np.ndarray, goal: int) -> Iterator[list[int]]:
        """Paths to `goal` that repeat no node and that the layers can span, cheapest first, by A*."""
        (source, target, _), layers = self._batch.edges, self._model.settings.layers
        to_goal = np.full((layers, len(self._batch.entity)), np.inf)  # by the steps that are left
        to_goal[:, goal] = 0
        for left in range(1, layers):
            np.minimum.at(to_goal[left], source, cost + to_goal[left - 1, target])

        heap: list[tuple[float, float, list[int], list[int]]] = [(0.0, 0.0, [int(self._batch.head[0])], [])]
        for _ in range(_MOST_EXPANSIONS):
            if not heap:
                return
            _, spent, nodes, path = heapq.heappop(heap)
            if nodes[-1] == goal:
                yield path
                continue
            edges = self._leaving[self._ptr[nodes[-1]] : self._ptr[nodes[-1] + 1]]
            edges = edges[~np.isin(target[edges], nodes)]
            bound = spent + cost[edges] + to_goal[layers - len(nodes), target[edges]]
            for best in np.argsort(bound)[: min(PROPOSALS, np.isfinite(bound).sum())]:
                edge = int(edges[best])
                heapq.heappush(heap, (bound[best], spent + cost[edge], [*nodes, int(target[edge])], [*path, edge]))
