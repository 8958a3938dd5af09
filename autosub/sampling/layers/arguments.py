"""Checks on what callers pass in. The kernels check no bounds, so nothing reaches them unchecked."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from autosub.errors import InputError

LIMIT = 2**31 - 1
"""The most nodes, and the largest fan-out or layer size."""


def whole_number(name: str, value: object, low: int, high: int = LIMIT) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be an integer from {low} to {high:,}, not {value!r}.")
    return int(value)


def indices(name: str, values: ArrayLike, bound: int) -> np.ndarray:
    """`values` as a contiguous vector of integers in [0, bound)."""
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a vector of integers: {error}") from error
    if array.shape == (0,):
        return np.empty(0, np.int64)
    if array.ndim != 1 or array.dtype.kind not in "iu":
        raise InputError(f"{name} must be a vector of integers, not {array.dtype} of shape {array.shape}.")
    if array.min() < 0 or array.max() >= bound:
        at = np.argmax((array < 0) | (array >= bound))
        raise InputError(f"{name}[{at}] is {array[at]}, but must be at least 0 and below {bound:,}.")
    return np.ascontiguousarray(array)
