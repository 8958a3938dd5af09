"""Draws training triples so that relations come as often as they do in validation."""

import numpy as np

from autosub.data.dataset import Dataset

FIRST_PASSES, LAST_PASSES = 1, 4
"""Over the favoured triples, at the two ends of training. Many more would have them learnt by heart."""
LEAST_PASS = 8000
"""In queries: a handful of triples still needs some hundreds of steps."""


class Focus:
    """With `share` of the draws following validation's relations, and the rest training's."""

    def __init__(self, dataset: Dataset, share: float) -> None:
        relations = dataset.graph.relations // 2
        self._counts = np.bincount(dataset.train[:, 1], minlength=relations)
        wanted = np.bincount(dataset.valid[:, 1], minlength=relations)[:relations]
        self._chance = (1 - share) * self._counts / self._counts.sum() + share * wanted / wanted.sum()
        self._order = np.argsort(dataset.train[:, 1], kind="stable").astype(np.uint32)
        # Unevenly drawn triples repeat as soon as this many evenly drawn ones would.
        favoured = 1 / np.sum((wanted / wanted.sum()) ** 2 / np.maximum(self._counts, 1))
        self._pass = max(2 * favoured / share, LEAST_PASS)

    def applies(self, done: int, left: float) -> bool:
        """Whether the step after `done` queries, with `left` to come, is focused."""
        return bool(done < FIRST_PASSES * self._pass or left <= LAST_PASSES * self._pass)

    def triples(self, places: np.ndarray, key: int) -> np.ndarray:
        """The rows of training that stand at `places`. Over all places, each comes as often as is due, within one."""
        spot = (places + key % 2**20 / 2**20) / len(self._order)
        rank = np.interp(spot, np.r_[0, self._chance.cumsum()], np.r_[0, self._counts.cumsum()])
        return self._order[np.minimum(rank.astype(np.int64), len(self._order) - 1)]
