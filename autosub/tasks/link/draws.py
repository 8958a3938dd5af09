"""Random numbers for training examples, which do not depend on how threads divide a step."""

from enum import IntEnum

import numpy as np

from autosub.jit import kernel
from autosub.sampling.hashing import derive_key, uniform


class Purpose(IntEnum):
    """What a draw decides. Draws for different purposes are independent."""

    COLD_START = -1
    DIRECTION = -2
    ADDED = -3


def draws(key: int, purpose: Purpose, examples: np.ndarray) -> np.ndarray:
    """A number in [0, 1) for each of `examples`, in the step that has `key`."""
    return _uniforms(derive_key(key, purpose), examples.astype(np.int64))


@kernel
def _uniforms(key: int, values: np.ndarray) -> np.ndarray:
    numbers = np.empty(len(values), np.float32)
    for i in range(len(values)):
        numbers[i] = uniform(key, values[i])
    return numbers
