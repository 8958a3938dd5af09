"""Sums over a few of many items, which can be read and cleared without a pass over all."""

from typing import NamedTuple

import numpy as np

from autosub.jit import leaf


class Tally(NamedTuple):
    """`value` is zero for all but the first `size[0]` of `touched`."""

    value: np.ndarray
    touched: np.ndarray
    size: np.ndarray


def new_tally(items: int) -> Tally:
    return Tally(np.zeros(items, np.float32), np.empty(items + 1, np.uint32), np.zeros(1, np.uint64))


@leaf
def add(tally: Tally, item: int, amount: float) -> None:
    """`amount` must be positive, or the item would be listed again."""
    at, size = np.uint32(item), tally.size[0]
    tally.touched[size], tally.size[0] = at, size + np.uint64(tally.value[at] == 0)
    tally.value[at] += np.float32(amount)


@leaf
def add_each(tally: Tally, items: np.ndarray, amount: float) -> None:
    """`add` for several items."""
    value, touched, size = tally.value, tally.touched, tally.size[0]
    for j in range(len(items)):
        touched[size] = at = np.uint32(items[j])
        size += np.uint64(value[at] == 0)
        value[at] += np.float32(amount)
    tally.size[0] = size


@leaf
def clear(tally: Tally) -> None:
    for j in range(tally.size[0]):
        tally.value[tally.touched[j]] = 0
    tally.size[0] = 0
