"""Draws training triples so that their relations, and their kinds, come as often as they do in validation."""

import numpy as np

from autosub.data.dataset import Dataset, LeaveOut
from autosub.tasks.link.matching import KINDS, kind_weights, kinds_of

FIRST_PASSES, LAST_PASSES = 1, 4
"""Over the favoured triples, at the two ends of training. Many more would have them learnt by heart."""
LEAST_PASS = 8000
"""In queries: a handful of triples still needs some hundreds of steps."""


class Focus:
    """With `share` of the draws following validation's relations, and `matching` of them its kinds of triple."""

    def __init__(self, dataset: Dataset, share: float, matching: float, leave_out: LeaveOut) -> None:
        graph, train, relations = dataset.graph, dataset.train, dataset.graph.relations // 2
        valid = dataset.valid[dataset.valid[:, 1] < relations]
        # Triples are grouped by relation and kind. Without matching, all count as one kind.
        kinds = KINDS if matching else 1
        group = train[:, 1] * kinds + (kinds_of(graph, train, leave_out) if matching else 0)
        self._order = np.argsort(group, kind="stable").astype(np.uint32)
        counts = np.bincount(group, minlength=relations * kinds).reshape(relations, kinds)
        self._ends = np.r_[0, counts.cumsum()]

        trained, wanted = np.maximum(counts.sum(1), 1), np.bincount(valid[:, 1], minlength=relations)
        like_validation = counts * (wanted / trained)[:, None]
        focused = (1 - share) * counts / counts.sum() + share * like_validation / wanted.sum()
        weights = np.ones(1)
        if matching:
            found = np.bincount(kinds_of(graph, valid), minlength=kinds)
            weights = 1 - matching + matching * kind_weights(like_validation.sum(0), found)
        self._chances = {False: _cumulative(counts * weights), True: _cumulative(focused * weights)}

        # Unevenly drawn triples repeat as soon as this many evenly drawn ones would.
        favoured = 1 / np.sum((wanted / wanted.sum()) ** 2 / trained)
        self._pass = max(2 * favoured / share, LEAST_PASS) if share else 0

    def applies(self, done: int, left: float) -> bool:
        """Whether the step after `done` queries, with `left` to come, follows validation's relations."""
        return bool(done < FIRST_PASSES * self._pass or left <= LAST_PASSES * self._pass)

    def triples(self, places: np.ndarray, key: int, is_focused: bool) -> np.ndarray:
        """The rows of training that stand at `places`. Over all places, each comes as often as is due, within one."""
        spot = (places + key % 2**20 / 2**20) / len(self._order)
        rank = np.interp(spot, self._chances[is_focused], self._ends)
        return self._order[np.minimum(rank.astype(np.int64), len(self._order) - 1)]


def _cumulative(weights: np.ndarray) -> np.ndarray:
    return np.r_[0, weights.cumsum() / weights.sum()]
