"""A row of three ids as one integer, so that NumPy sorts, compares and finds whole triples."""

import numpy as np

from autosub.data.limits import ENTITIES, RELATIONS


def keys_of(triples: np.ndarray) -> np.ndarray:
    """Keys that order [n, 3] rows by head, relation and tail."""
    return (triples[:, 0].astype(np.int64) * RELATIONS + triples[:, 1]) * ENTITIES + triples[:, 2]


def distinct(triples: np.ndarray) -> np.ndarray:
    """The distinct rows, sorted."""
    keys = keys_of(triples)
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) != 0]
    rows = np.empty((len(keys), 3), np.int32)
    keys, rows[:, 2] = np.divmod(keys, ENTITIES)
    rows[:, 0], rows[:, 1] = np.divmod(keys, RELATIONS)
    return rows


def occur_in(triples: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each row of `triples` is a row of `others`."""
    keys, known = keys_of(triples), np.sort(keys_of(others))
    return np.searchsorted(known, keys, "right") > np.searchsorted(known, keys)


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Keys that order pairs of entities, with room to add a relation to each."""
    return (first.astype(np.int64) * ENTITIES + second) * RELATIONS


def spans(starts: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The ranges `start, ..., start + width - 1`, one after another."""
    return np.repeat(starts - np.cumsum(widths) + widths, widths) + np.arange(widths.sum())


def rows_by_relation(relation: np.ndarray) -> list[np.ndarray]:
    """For each id up to the largest in `relation`, the positions that hold it, in order."""
    order = np.argsort(relation.astype(np.int16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(relation))[:-1])
