"""LABOR's inclusion probabilities (Balin and Çatalyürek, NeurIPS 2023), for both tasks.

A row s of degree d keeps its edge from unit t with probability p = min(1, c_s π_t). A unit is whatever shares
one random number. For fan-out k < d, the row's scale c_s gives it the variance of neighbour sampling:

    Σ_t 1 / p = d² / k.    (1)

LABOR-0 has π = 1. Each further round lowers the expected number of units kept:

    π_t ← π_t max_s c_s, and (1) is solved again.    (2)

After (2), π_t is at least every earlier p of t, so π and c stay at most 1 and (1) needs no solver.
"""

import numpy as np

from autosub.jit import kernel, step
from autosub.sampling.spans import span

CONVERGED = 32
"""The rounds of LABOR-*: a cap, since the iteration stops once a round gains less than `_TOLERANCE`."""

_TOLERANCE = 1e-4
_INVERSE, _LARGEST = 0, 1  # a unit's 1/π and max c, side by side to share a cache line


@step
def row_scale(inverse_sum: float, degree: int, fanout: int) -> np.float32:
    """The root c of (1), given Σ 1/π over the row, for π = 1 or a π that (2) produced."""
    return np.float32(1.0 if degree <= fanout else min(1.0, inverse_sum * fanout / (degree * degree)))


@step
def _sweep(
    row_ptr: np.ndarray, unit: np.ndarray, fanout: int, state: np.ndarray, first: bool, last: bool
) -> np.ndarray:
    """Solve (1) for every row and, while the row is in cache, take the maxima that (2) needs."""
    scale = np.empty(len(row_ptr) - 1, np.float32)
    for row in range(len(scale)):
        start, stop = row_ptr[row], row_ptr[row + 1]
        total = float(stop - start) if first else 0.0
        if not first:
            for edge in span(start, stop):
                total += state[unit[edge], _INVERSE]
        scale[row] = c = row_scale(total, stop - start, fanout)
        if not last:
            for edge in span(start, stop):
                state[unit[edge], _LARGEST] = max(state[unit[edge], _LARGEST], c)
    return scale


@kernel
def labor_factors(
    row_ptr: np.ndarray, unit: np.ndarray, units: int, fanout: int, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's c and each unit's 1/π under LABOR-`rounds`. A unit without edges may get infinity."""
    state = np.ones((units, 2), np.float32)
    state[:, _LARGEST] = 0
    expected = np.inf
    done, last = 0, rounds == 0
    while True:
        scale = _sweep(row_ptr, unit, fanout, state, done == 0, last)
        if last:
            return scale, state[:, _INVERSE].copy()
        before, expected = expected, 0.0
        for t in range(units):
            state[t, _INVERSE] /= state[t, _LARGEST]
            state[t, _LARGEST] = 0
            expected += 1 / state[t, _INVERSE]
        done += 1
        last = done == rounds or expected >= (1 - _TOLERANCE) * before


@kernel
def labor_probabilities(row_ptr: np.ndarray, unit: np.ndarray, units: int, fanout: int, rounds: int) -> np.ndarray:
    """Each edge's probability under LABOR-`rounds`. Edges are grouped by row; `unit` is `[edges]`."""
    scale, inverse = labor_factors(row_ptr, unit, units, fanout, rounds)
    probability = np.empty(len(unit), np.float32)
    for row in range(len(scale)):
        for edge in span(row_ptr[row], row_ptr[row + 1]):
            probability[edge] = scale[row] / inverse[unit[edge]]
    return probability


@kernel
def importance_probabilities(
    row: np.ndarray, importance: np.ndarray, count: np.ndarray, degree: np.ndarray, fanout: int
) -> np.ndarray:
    """The probability under (1) of each bundle of `count` edges that share a `row` and a positive π.

    Bundles come in any order, and `degree` adds up their counts by row. Each root is approached from below, as
    more edges saturate.
    """
    scale, saturated, is_solved = np.zeros(len(degree)), np.full(len(degree), -1.0), False
    while not is_solved:
        full, inverse_sum, is_solved = np.zeros(len(degree)), np.zeros(len(degree)), True
        for bundle in range(len(row)):
            s = np.uint32(row[bundle])
            is_full = scale[s] * importance[bundle] >= 1
            full[s] += count[bundle] * is_full
            inverse_sum[s] += count[bundle] * (not is_full) / np.float64(importance[bundle])
        for t in range(len(degree)):
            if degree[t] > fanout and full[t] > saturated[t]:
                scale[t], saturated[t], is_solved = inverse_sum[t] / (degree[t] ** 2 / fanout - full[t]), full[t], False
    probability = np.empty(len(row), np.float32)
    for bundle in range(len(row)):
        s = np.uint32(row[bundle])
        probability[bundle] = 1 if degree[s] <= fanout else min(1.0, scale[s] * importance[bundle])
    return probability
