"""Neighbour sampling (NS): a uniform subset of a row, drawn without reading the row."""

import numpy as np

from autosub.jit import step
from autosub.sampling.hashing import mix


@step
def _below(key: int | np.integer, counter: int, bound: int) -> np.int64:
    """A uniform integer in [0, bound), for a bound below 2**32."""
    return np.int64(((mix(key, counter) >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@step
def choose(key: int | np.integer, degree: int, fanout: int, out: np.ndarray) -> None:
    """Write a uniform `fanout`-subset of `range(degree)` into `out[:fanout]`. Needs `degree > fanout`."""
    degree, fanout = np.int64(degree), np.int64(fanout)  # type: ignore[assignment]
    if fanout * fanout <= 16 * degree:  # Floyd's algorithm, quadratic in the fan-out
        for count in range(fanout):
            out[np.uint64(count)] = _below(key, count, degree - fanout + count + 1)
        seen = 0  # a bit for each pick modulo 64, which spares most searches
        for count in range(fanout):
            pick = out[np.uint64(count)]
            repeated = (seen >> (pick & 63)) & 1 == 1
            if degree > 64 and repeated:
                repeated = False
                for earlier in range(count):
                    repeated |= out[np.uint64(earlier)] == pick
            out[np.uint64(count)] = pick = degree - fanout + count if repeated else pick
            seen |= 1 << (pick & 63)
    else:  # selection sampling, linear in the degree
        count = position = 0
        while count < fanout:
            out[np.uint64(count)] = position
            count += int(_below(key, position, degree - position) < fanout - count)
            position += 1
