"""Triples without their direction."""

from functools import cached_property

import numpy as np

from autosub.data.keys import pair_keys, rows_by_relation
from autosub.data.limits import ENTITIES, RELATIONS


class Links:
    """The distinct undirected links of some triples: (a, r, b) and its mirror (b, r, a) count as one.

    Links are sorted by their two entities and then by relation, so those of one pair are neighbours.
    """

    def __init__(self, triples: np.ndarray) -> None:
        keys = np.sort(_keys(triples))
        self.keys = keys[np.diff(keys, prepend=-1) != 0]
        self.relation = (self.keys % RELATIONS).astype(np.int32)
        self.ends = np.empty((len(self.keys), 2), np.int32)
        self.ends[:, 0], self.ends[:, 1] = np.divmod(self.keys // RELATIONS, ENTITIES)

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def by_relation(self) -> list[np.ndarray]:
        """The positions of each relation's links."""
        return rows_by_relation(self.relation)

    def find(self, triples: np.ndarray) -> np.ndarray:
        """The position of each triple's link. The triples must be among those that the links were made from."""
        return np.searchsorted(self.keys, _keys(triples))

    def same_pair(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For the link at each position: where the links between its two entities start, and how many they are."""
        pair = self.keys[positions] - self.relation[positions]
        start = np.searchsorted(self.keys, pair)
        return start, np.searchsorted(self.keys, pair + RELATIONS) - start


def _keys(triples: np.ndarray) -> np.ndarray:
    head, relation, tail = triples.T
    return pair_keys(np.minimum(head, tail), np.maximum(head, tail)) + relation
