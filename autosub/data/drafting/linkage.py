"""How the two ends of a triple are otherwise linked in training, and what follows for `leave_out`."""

import numpy as np

from autosub.data.dataset import LeaveOut
from autosub.data.keys import pair_keys, rows_by_relation, spans
from autosub.data.limits import RELATIONS

_SAMPLE = 500  # training triples a relation
_MIRRORED = 0.8  # the share from which a relation is reported as mirrored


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
        """(relation, the relation that most often runs the other way, how often), where that is usual."""
        found = []
        for relation, sample in enumerate(self._samples):
            sample = sample[sample[:, 0] != sample[:, 2]]
            backward = pair_keys(sample[:, 2], sample[:, 0])
            start, width = np.searchsorted(self._keys, backward), self._count(backward, RELATIONS)
            counts = np.bincount(self._keys[spans(start, width)] % RELATIONS, minlength=relation + 1)
            best = relation if counts[relation] == counts.max() else int(counts.argmax())
            if len(sample) >= 5 and counts[best] >= _MIRRORED * len(sample):
                found.append((relation, best, counts[best] / len(sample)))
        return found

    def shares(self, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shares (mirror, other) of `links` in validation, and in training under the same relations."""
        valid = valid[valid[:, 1] < len(self._samples)]
        weights = np.bincount(valid[:, 1])
        expected = sum(
            (weights[r] * np.sum(self.links(self._samples[r]), 1) / max(len(self._samples[r]), 1))
            for r in np.flatnonzero(weights)
        )
        size = max(len(valid), 1)
        return np.sum(self.links(valid), 1) / size, (np.zeros(2) + expected) / size

    def leave_out(self, valid: np.ndarray, restated: float) -> LeaveOut:
        """Hide a kind of link that training often offers and validation mostly lacks: it is a shortcut.

        `restated` is the share of triples that were split together with a restatement, which validation therefore
        never offers. Even a few are hidden, unless that would hide ten times as many links that validation does offer.
        """
        seen, expected = self.shares(valid)
        mirror, other = (expected > 0.02) & (seen < expected / 3)
        other |= restated > seen[1] / 10
        return "pair" if other else "mirror" if mirror else "edge"

    def _count(self, start: np.ndarray, width: int) -> np.ndarray:
        return np.searchsorted(self._keys, start + width) - np.searchsorted(self._keys, start)
