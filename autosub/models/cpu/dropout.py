"""Dropout whose mask depends on a key alone, whatever the thread."""

import numpy as np

from autosub.jit import kernel, leaf
from autosub.sampling.hashing import uniform


@leaf
def keep_factor(rate: float, key: int, place: int) -> np.float32:
    """0 with probability `rate`, and else 1 / (1 - rate)."""
    return np.float32(0) if uniform(key, place) < np.float32(rate) else np.float32(1 / (1 - rate))


@kernel
def draw_mask(keep: np.ndarray, rate: float, key: int) -> None:
    for place in range(len(keep)):
        keep[place] = keep_factor(rate, key, place)
