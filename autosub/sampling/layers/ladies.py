"""LADIES and its Poisson form, PLADIES: choose a layer's nodes, then keep all their edges into the seeds."""

from abc import abstractmethod

import numpy as np

from autosub.jit import kernel
from autosub.sampling.layers.rows import Edges, Neighbourhood, Rows, draws
from autosub.sampling.layers.sampler import LayerSampler
from autosub.sampling.spans import span


class _LayerSizeSampler(LayerSampler):
    def _select(self, rows: Rows, size: int, key: int) -> Edges:
        edges = Neighbourhood.of(rows)
        chosen, probability = self._choose(_scores(*edges), draws(key, edges.nodes), size)
        ticket, inverse = (~chosen).astype(np.float32), (1 / probability).astype(np.float32)
        return edges.keep(ticket, inverse, np.ones(len(rows.seeds), np.float32), self._hajek)

    @abstractmethod
    def _choose(self, score: np.ndarray, draw: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        """By candidate: whether it is chosen, and the probability that its weight is to use."""


class LadiesSampler(_LayerSizeSampler):
    """LADIES: draws a layer's nodes one after another, favouring those with edges to many seeds.

    Args:
        sizes: For each layer, exactly how many nodes are drawn.
        weights, layer_dependency: As for `LayerSampler`.

    Example:
        >>> star = autosub.Adjacency.from_edges(range(1, 101), [0] * 100)  # node 0 receives from 100 others
        >>> [block] = autosub.LadiesSampler([10]).sample(star, seeds=[0], key=0)
        >>> block.edges
        10
    """

    def _choose(self, score: np.ndarray, draw: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        # The first arrivals of an exponential race are such draws. The offset keeps every time above zero.
        arrival = -np.log1p(-(draw.astype(np.float64) + 2.0**-25)) / score
        chosen, cutoff = np.ones(len(score), bool), np.inf
        if len(score) > size:
            order = np.argpartition(arrival, size)
            chosen[order[size:]], cutoff = False, arrival[order[size]]
        if self._hajek:
            return chosen, score  # as published, although a score is not a probability
        # Given the others' times, a chosen node had to beat the first loser. That chance gives no bias.
        return chosen, -np.expm1(-score * cutoff)


class PladiesSampler(_LayerSizeSampler):
    """PLADIES: tosses a coin for each node, weighted towards those with edges to many seeds.

    Args:
        sizes: For each layer, how many nodes are drawn on average.
        weights, layer_dependency: As for `LayerSampler`.

    Example:
        >>> star = autosub.Adjacency.from_edges(range(1, 101), [0] * 100)  # node 0 receives from 100 others
        >>> [block] = autosub.PladiesSampler([10]).sample(star, seeds=[0], key=0)
        >>> 0 < block.edges < 30
        True
    """

    def _choose(self, score: np.ndarray, draw: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        probability = np.ones(len(score))
        if len(score) > size:
            # Each guess at how many of the top scores reach 1 gives a lower bound on the factor that makes
            # the probabilities sum to the size. The right guess gives the factor itself.
            rest = np.cumsum(np.sort(score))[-size:]
            probability = np.minimum(1, score * (np.arange(1, size + 1) / rest).max())
        return draw < probability, probability


@kernel
def _scores(row_ptr: np.ndarray, unit: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """By candidate, the squared norm of its column in the row-normalised adjacency."""
    score = np.zeros(len(nodes))
    for row in range(len(row_ptr) - 1):
        share = 1 / (row_ptr[row + 1] - row_ptr[row]) ** 2
        for edge in span(row_ptr[row], row_ptr[row + 1]):
            score[unit[edge]] += share
    return score
