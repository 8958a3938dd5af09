"""Finds zeroed stretches in weights that were stored without a checksum."""

from collections.abc import Mapping

import numpy as np
from torch import Tensor

from autosub.config.settings import Training

SECTOR_VALUES = 128
"""The weights in 512 bytes, the least that a disk loses."""


def has_zeroed_weights(stored: Mapping[str, Tensor], untrained: Mapping[str, Tensor], training: Training) -> bool:
    """Whether `stored` has zeros that training cannot have put there.

    A weight that starts at random never lands on exactly zero, unless a penalty pulls an unused one there. So without
    a penalty a sector of zeros is damage, and with one only a whole tensor of them is.
    """
    has_penalty = training.weight_decay > 0 or getattr(training, "l2", 0) > 0
    for name in stored.keys() & untrained.keys():
        if stored[name].shape != untrained[name].shape or not untrained[name].numel():
            continue
        became_zero = ((stored[name] == 0) & (untrained[name].cpu() != 0)).numpy().ravel()
        if became_zero.all() or (not has_penalty and _longest_run(became_zero) >= SECTOR_VALUES):
            return True
    return False


def _longest_run(marks: np.ndarray) -> int:
    gaps = np.flatnonzero(~np.r_[False, marks, False])
    return int(np.diff(gaps).max()) - 1
