"""The order of training examples: a new shuffle for each epoch, computed on demand and never stored."""

import numpy as np

from autosub.jit import kernel
from autosub.sampling.hashing import mix


@kernel
def shuffled(first: int, count: int, examples: int, seed: int) -> np.ndarray:
    """The examples at positions `first` to `first + count` of the endless sequence of epochs.

    A Feistel network permutes a range of 4**n numbers; those past the last example are permuted again.
    """
    bits = 1
    while 4**bits < examples:
        bits += 1
    mask, out = (1 << bits) - 1, np.empty(count, np.int64)
    for i in range(count):
        key, value = mix(seed, (first + i) // examples), (first + i) % examples
        while True:
            left, right = value >> bits, value & mask
            for stage in range(6):
                left, right = right, left ^ (np.int64(mix(key, 8 * right + stage)) & mask)  # type: ignore[assignment]
            value = (left << bits) | right
            if value < examples:
                break
        out[i] = value
    return out
