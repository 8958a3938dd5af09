"""Random numbers as hashes of (key, counter), so that order and threads cannot change a sample.

Saved models depend on these values: they must never change.
"""

import hashlib
import operator

import numpy as np

from autosub.jit import step

EVALUATION_KEY = 0
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@step
def _scramble(bits: np.uint64) -> np.uint64:
    """SplitMix64's output function, a bijection."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@step
def mix(key: int | np.integer, value: int | np.integer) -> np.uint64:
    """Sixty-four random bits, which can serve as the next key: `mix(mix(key, a), b)`."""
    # Scrambling the key keeps the streams of nearby keys apart. The compiler lifts it out of loops.
    return _scramble(_scramble(np.uint64(key) + _GOLDEN_RATIO) + np.uint64(value) * _GOLDEN_RATIO)


@step
def uniform(key: int | np.integer, value: int | np.integer) -> np.float32:
    """A multiple of 2**-24 in [0, 1)."""
    return np.float32(np.int32(mix(key, value) >> np.uint64(40))) * np.float32(2.0**-24)


def derive_key(*parts: int) -> int:
    """A key in [0, 2**63) for a sequence of integers, such as (seed, epoch, batch)."""
    text = ",".join(str(operator.index(part)) for part in parts)
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1
