"""Splits one set of triples by a seeded hash of their names, so that a grown file keeps most in place."""

from hashlib import blake2b

import numpy as np
import pyarrow as pa

from autosub.config.source import Split
from autosub.data.dataset import SPLITS
from autosub.data.draft import Draft
from autosub.data.keys import distinct, keys_of

_TRAIN, _VALID, _TEST = range(3)


def hash_split(triples: np.ndarray, draft: Draft, targets: np.ndarray, split: Split) -> dict[str, np.ndarray]:
    """Divide distinct `triples`, holding out only relations marked in `targets`.

    The unit is a *link*: a triple together with its exact mirror.
    """
    ends = np.sort(triples[:, [0, 2]], axis=1)
    unordered = np.column_stack([ends[:, 0], triples[:, 1], ends[:, 1]])
    links = distinct(unordered)
    draw = _draws(links, draft, split.seed)
    # Test takes the lowest draws, so that changing the validation share leaves it alone.
    part = np.full(len(links), _TRAIN, np.int8)
    part[draw < split.test + split.valid] = _VALID
    part[draw < split.test] = _TEST
    part[~targets[links[:, 1]]] = _TRAIN
    for columns in ([0, 2], [1]):
        _keep_in_training(links[:, columns], part, draw)
    _represent(links, part, draw, targets)
    by_triple = part[np.searchsorted(keys_of(links), keys_of(unordered))]
    return {name: triples[by_triple == index] for index, name in enumerate(SPLITS)}


def _draws(links: np.ndarray, draft: Draft, seed: int) -> np.ndarray:
    """By link, a number in [0, 1] that depends on its three names and the seed alone."""

    def hashes(names: pa.Array) -> np.ndarray:
        salt = seed.to_bytes(8, "little")
        digests = (blake2b(name.encode(), digest_size=8, salt=salt).digest() for name in names.to_pylist())
        return np.frombuffer(b"".join(digests), "<u8")

    entity, relation = hashes(draft.entities), hashes(draft.relations)
    return _mix(_mix(entity[links[:, 0]] + entity[links[:, 2]]) ^ relation[links[:, 1]]) / 2.0**64


def _mix(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def _keep_in_training(ids: np.ndarray, part: np.ndarray, draw: np.ndarray) -> None:
    """Give each id that training lacks its link with the highest draw. `ids` is [links, columns]."""
    trained = np.zeros(ids.max() + 1, bool)
    trained[ids[part == _TRAIN]] = True
    link, column = np.nonzero(~trained[ids])
    order = np.argsort(-draw[link], kind="stable")
    _, first = np.unique(ids[link, column][order], return_index=True)
    part[link[order][first]] = _TRAIN


def _represent(links: np.ndarray, part: np.ndarray, draw: np.ndarray, targets: np.ndarray) -> None:
    """Give each target relation a link in validation and in test, if another split can spare one."""
    relation = links[:, 1]
    sizes = np.stack([np.bincount(relation[part == p], minlength=len(targets)) for p in range(3)], axis=1)
    head, _, tail = links[part == _TRAIN].T
    degree = np.bincount(np.r_[head, tail[head != tail]])
    rows = np.flatnonzero((targets & (sizes == 0).any(1))[relation])
    for link in rows[np.argsort(draw[rows], kind="stable")]:
        size, ends = sizes[relation[link]], links[link, ::2]
        if size.all() or size[part[link]] < 2:
            continue
        if part[link] == _TRAIN:
            if degree[ends].min() < 2:
                continue
            degree[ends] -= 1  # once for a self-loop, as it was counted
        size[part[link]] -= 1
        part[link] = _VALID if not size[_VALID] else _TEST
        size[part[link]] += 1
