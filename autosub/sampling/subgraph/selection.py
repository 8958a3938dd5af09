"""Picks the best items within a budget, without sorting them."""

import math

import numpy as np

from autosub.jit import kernel, step

_BINS = 512


@step
def order_key(score: float, tie_break: int) -> np.int64:
    """An integer that orders by a non-negative `score`, then by 32 bits of `tie_break`."""
    return (np.int64(np.float32(score).view(np.int32)) << 32) | (np.int64(tie_break) & 0xFFFFFFFF)


@kernel
def cutoff(keys: np.ndarray, weights: np.ndarray, budget: float) -> int:
    """Taking items by falling key: the key of the first that overruns `budget`.

    The key is -1 if all items fit. A radix selection: each pass narrows the keys to one histogram bin.
    """
    rest_keys, rest_weights = np.empty(len(keys) + 1, np.int64), np.empty(len(keys) + 1, np.float32)
    size = len(keys)
    while size:
        low = high = keys[0]
        for j in range(size):
            low, high = min(low, keys[j]), max(high, keys[j])
        shift = max(0, int(math.log2((high - low) / _BINS + 0.5) + 1.01))
        totals = np.zeros(_BINS, np.float64)
        for j in range(size):
            totals[np.uint64((keys[j] - low) >> shift)] += weights[j]
        chosen = (high - low) >> shift
        while chosen >= 0 and totals[chosen] <= budget:
            budget -= totals[chosen]
            chosen -= 1
        if chosen < 0:
            return low - 1 if size < len(rest_keys) - 1 else -1
        if low == high:
            return low
        kept = np.uint64(0)
        for j in range(size):
            key = keys[j]
            rest_keys[kept], rest_weights[kept] = key, weights[j]
            kept += np.uint64((key - low) >> shift == chosen)
        keys, weights, size = rest_keys, rest_weights, np.int64(kept)  # type: ignore[assignment]
    return -1
