"""Reads a sorted row as if some of its members, the *gaps*, were not there."""

import numpy as np

from autosub.jit import leaf, step
from autosub.sampling.subgraph.lookup import find


@leaf
def first_from(values: np.ndarray, start: int, stop: int, least: int) -> int:
    """The first position in the sorted `values[start:stop]` that holds `least` or more; else `stop`."""
    while start < stop:
        middle = (start + stop) >> 1
        if values[np.uint64(middle)] < least:
            start = middle + 1
        else:
            stop = middle
    return start


@leaf
def step_over(gap: np.ndarray, first: int, gaps: int, position: int) -> int:
    """Where the member that would stand at `position` does stand. `gap[first:first + gaps]` are sorted positions."""
    passed, most = np.int64(0), np.int64(gaps)
    while passed < most:
        middle = (passed + most) >> 1
        if gap[np.uint64(first + middle)] - middle <= position:
            passed = middle + 1
        else:
            most = middle
    return position + passed  # type: ignore[return-value]


@step
def neighbour_gaps(ptr: np.ndarray, neighbour: np.ndarray, head: int, unlinked: np.ndarray) -> np.ndarray:
    """The positions in `neighbour` of the sorted `unlinked`, which are all in the row of `head`."""
    gap = np.empty(len(unlinked), np.int64)
    for j in range(len(gap)):
        gap[j] = find(neighbour, ptr[head], ptr[head + 1], unlinked[j])
    return gap


@leaf
def is_among(values: np.ndarray, wanted: int) -> bool:
    """Whether the sorted `values` hold `wanted`."""
    return find(values, np.int64(0), len(values), wanted) >= 0
