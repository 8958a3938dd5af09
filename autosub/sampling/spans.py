"""Looping over a row of a CSR array in a kernel."""

import numpy as np

from autosub.jit import step


@step
def span(start: int, stop: int) -> range:
    """An unsigned range. Indexing with it needs no test for negatives, nor a slice's reference count."""
    return range(np.uint64(start), np.uint64(stop))
