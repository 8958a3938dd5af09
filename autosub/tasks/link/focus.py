"""Draws training queries so that their relations, directions and kinds come as often as they do in validation.

`matching.py` defines the kinds. Only counts are taken from validation, and none of its triples is trained on.
"""

import numpy as np

from autosub.data.dataset import Dataset, LeaveOut
from autosub.data.graph import Graph
from autosub.sampling.subgraph.sizes import SIDES
from autosub.tasks.link.cold_start import MOST_RAISED, wanted_shares
from autosub.tasks.link.draws import Purpose, draws
from autosub.tasks.link.heldout import Direction, directed
from autosub.tasks.link.matching import KINDS, kind_weights, kinds_of

FIRST_PASSES, LAST_PASSES = 1, 4
"""Relations are matched for this many passes over the favoured triples, at the start and at the end of training.

Over many more passes, the model would learn those triples by heart.
"""
LEAST_PASS = 8000
"""A pass counts as at least this many queries, since even a handful of triples needs some hundreds of steps."""


class Focus:
    """Reweights the training triples of `dataset`.

    Args:
        share: The share of the draws that follow validation's relations and `direction`: `training.focus`.
        matching: The share that follow its kinds of triple: `training.matching`.
        leave_out: What a training query hides, on which a triple's kind depends.
    """

    def __init__(
        self, dataset: Dataset, share: float, matching: float, leave_out: LeaveOut, direction: Direction = "both"
    ) -> None:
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
        following = share * like_validation / wanted.sum()
        focused = (1 - share) * counts / counts.sum() + following
        chances = {False: counts, True: focused}
        if matching:
            is_matched = (wanted > 0) & ~_is_asked_cold(graph, valid)
            found = np.bincount(kinds_of(graph, valid[is_matched[valid[:, 1]]]), minlength=kinds)
            weights = 1 - matching + matching * kind_weights(like_validation[is_matched].sum(0), found)
            chances = {key: _reweighted(each, is_matched, weights) for key, each in chances.items()}
        self._chances = {key: _cumulative(each) for key, each in chances.items()}

        self._relation, self._direction = train[:, 1], direction
        # By relation, the share of its focused draws that follow validation.
        self._following = following.sum(1) / np.maximum(focused.sum(1), np.finfo(float).tiny)

        # Unevenly drawn triples repeat as soon as this many evenly drawn ones would.
        favoured = 1 / np.sum((wanted / wanted.sum()) ** 2 / trained)
        queries_a_triple = 2 if direction == "both" else 1
        self._pass = max(queries_a_triple * favoured / share, LEAST_PASS) if share else 0

    def applies(self, done: int, left: float) -> bool:
        """Whether the step after `done` queries, with `left` to come, follows validation's relations."""
        return bool(done < FIRST_PASSES * self._pass or left <= LAST_PASSES * self._pass)

    def examples(self, even: np.ndarray, key: int, is_focused: bool) -> np.ndarray:
        """The reweighted training examples that replace the `even` ones, which were drawn uniformly."""
        rows, side = self.triples(even >> 1, key, is_focused).astype(np.int64), even & 1
        if is_focused and self._direction != "both":
            follows = draws(key, Purpose.DIRECTION, even) < self._following[self._relation[rows]]
            side = np.where(follows, SIDES.index(self._direction), side)
        return 2 * rows + side

    def triples(self, places: np.ndarray, key: int, is_focused: bool) -> np.ndarray:
        """Map uniformly drawn `places` to rows of training. Over all places, each row comes as often as its weight
        asks.
        """
        spot = (places + key % 2**20 / 2**20) / len(self._order)
        rank = np.interp(spot, self._chances[is_focused], self._ends)
        return self._order[np.minimum(rank.astype(np.int64), len(self._order) - 1)]


def _is_asked_cold(graph: Graph, valid: np.ndarray) -> np.ndarray:
    """By relation, whether validation mostly asks about entities with no known answer, where training's have some.

    Such triples resemble no kind of training triple. Cold queries stand for them instead.
    """
    head, relation, _ = directed(valid).T
    return (wanted_shares(graph, head, relation) >= MOST_RAISED).reshape(-1, 2).any(axis=1)


def _reweighted(chances: np.ndarray, is_matched: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`[relations, kinds]` chances under `weights` by kind. Together, the matched relations keep their share."""
    result, weighted = chances.astype(np.float64), chances[is_matched] * weights
    if weighted.any():
        result[is_matched] = weighted * chances[is_matched].sum() / weighted.sum()
    return result


def _cumulative(weights: np.ndarray) -> np.ndarray:
    return np.r_[0, weights.cumsum() / weights.sum()]
