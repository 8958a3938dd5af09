"""Random numbers for training examples, which do not depend on how threads divide a step."""

from enum import IntEnum

import numpy as np

from autosub.sampling.hashing import derive_key
from autosub.sampling.layers.rows import draws as uniforms


class Purpose(IntEnum):
    """What a draw decides. Draws for different purposes are independent."""

    COLD_START = -1
    DIRECTION = -2
    ADDED = -3


def draws(key: int, purpose: Purpose, examples: np.ndarray) -> np.ndarray:
    """A number in [0, 1) for each of `examples`, in the step that has `key`."""
    return uniforms(derive_key(key, purpose), examples.astype(np.int64))
