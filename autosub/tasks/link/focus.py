"""Draws training triples so that relations come as often as they do in validation."""

import numpy as np

from autosub.data.dataset import Dataset


class Focus:
    """With `share` of the draws following validation's relations, and the rest training's."""

    def __init__(self, dataset: Dataset, share: float) -> None:
        relations = dataset.graph.relations // 2
        self._counts = np.bincount(dataset.train[:, 1], minlength=relations)
        wanted = np.bincount(dataset.valid[:, 1], minlength=relations)[:relations]
        self._chance = (1 - share) * self._counts / self._counts.sum() + share * wanted / wanted.sum()
        self._order = np.argsort(dataset.train[:, 1], kind="stable").astype(np.uint32)

    def triples(self, places: np.ndarray, key: int) -> np.ndarray:
        """The rows of training that stand at `places`. Over all places, each comes as often as is due, within one."""
        spot = (places + key % 2**20 / 2**20) / len(self._order)
        rank = np.interp(spot, np.r_[0, self._chance.cumsum()], np.r_[0, self._counts.cumsum()])
        return self._order[np.minimum(rank.astype(np.int64), len(self._order) - 1)]
