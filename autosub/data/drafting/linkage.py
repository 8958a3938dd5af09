"""How the two ends of a triple are otherwise linked in training, and what follows for `sampler.leave_out`.

A triple (h, r, t) can have two kinds of other link: its *mirror* (t, r, h), and a triple of another relation between h
and t, in either direction.
"""

import numpy as np

from autosub.data.dataset import LeaveOut
from autosub.data.keys import pair_keys, rows_by_relation, spans
from autosub.data.limits import RELATIONS

_SAMPLE = 500
"""The most training triples of one relation that are examined."""
_MIRRORED = 0.8
"""A relation is reported as mirrored if this share of its triples also run the other way."""
_FEWEST_MIRRORED = 5
"""A relation with fewer triples is never reported as mirrored."""
_SHORTCUT_SHARE = 0.02
"""A kind of link can be a shortcut only if more than this share of training's triples have it."""


class Linkage:
    """The training triples by pair. Figures about training come from an even sample of each relation."""

    def __init__(self, train: np.ndarray) -> None:
        self._keys = pair_keys(train[:, 0], train[:, 2]) + train[:, 1]
        self._keys.sort()
        self._samples = [train[rows[:: len(rows) // _SAMPLE + 1]] for rows in rows_by_relation(train[:, 1])]

    def links(self, triples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By triple: whether its exact mirror is in training, and whether another relation links its ends."""
        head, relation, tail = triples.T
        forward, backward = pair_keys(head, tail), pair_keys(tail, head)
        itself, mirror = self._count(forward + relation, 1), self._count(backward + relation, 1)
        other = self._count(forward, RELATIONS) + self._count(backward, RELATIONS) - itself - mirror
        return (mirror > 0) & (head != tail), other > 0

    def mirrors(self) -> list[tuple[int, int, float]]:
        """For each relation whose triples mostly run the other way too: (itself, under which relation, their share)."""
        found = []
        for relation, sample in enumerate(self._samples):
            sample = sample[sample[:, 0] != sample[:, 2]]
            backward = pair_keys(sample[:, 2], sample[:, 0])
            start, width = np.searchsorted(self._keys, backward), self._count(backward, RELATIONS)
            counts = np.bincount(self._keys[spans(start, width)] % RELATIONS, minlength=relation + 1)
            best = relation if counts[relation] == counts.max() else int(counts.argmax())
            if len(sample) >= _FEWEST_MIRRORED and counts[best] >= _MIRRORED * len(sample):
                found.append((relation, best, counts[best] / len(sample)))
        return found

    def shares(self, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shares of triples that have (a mirror, another relation between their ends): in `valid`, and in training.

        For training, each relation is weighted by how often validation has it, so that the two compare.
        """
        valid = valid[valid[:, 1] < len(self._samples)]
        weights = np.bincount(valid[:, 1])
        in_training = np.zeros(2)
        for relation in np.flatnonzero(weights):
            sample = self._samples[relation]
            in_training += weights[relation] * np.sum(self.links(sample), axis=1) / max(len(sample), 1)
        size = max(len(valid), 1)
        return np.sum(self.links(valid), axis=1) / size, in_training / size

    def leave_out(self, valid: np.ndarray, restated: float) -> LeaveOut:
        """Hide a kind of link that training often offers and validation mostly lacks: it is a shortcut.

        `restated` is the share of triples that were split together with a restatement, which validation therefore
        never offers. Even a few are hidden, unless that would hide ten times as many links that validation does offer.
        """
        in_validation, in_training = self.shares(valid)
        mirror_is_shortcut, other_is_shortcut = (in_training > _SHORTCUT_SHARE) & (in_validation < in_training / 3)
        _, other_in_validation = in_validation
        if other_is_shortcut or restated > other_in_validation / 10:
            return "pair"
        return "mirror" if mirror_is_shortcut else "edge"

    def _count(self, start: np.ndarray, width: int) -> np.ndarray:
        """For each of `start`, how many training triples have a key from there to below `start + width`."""
        return np.searchsorted(self._keys, start + width) - np.searchsorted(self._keys, start)
