"""Matrix products on blocks that stay in the cache, for the kernels that fuse work around them."""

import numpy as np

from autosub.jit import kernel, leaf
from autosub.models.cpu.simd import LANES, add_to, fma, item, load, splat, store

BLOCK = 64
"""The rows that a kernel takes through all its stages at once."""


@kernel
def _product(out: np.ndarray, a: np.ndarray, b: np.ndarray, shape: tuple, strides: tuple, add: bool) -> None:
    """Tiles of 4 rows by 2 vectors in registers. At an edge, the last row or vector is computed twice."""
    rows, inner, width = shape
    down, along = strides
    for column in range(0, width, 2 * LANES):
        left, right = column, min(column + LANES, width - LANES)
        for r0 in range(0, rows, 4):
            r1, r2, r3 = min(r0 + 1, rows - 1), min(r0 + 2, rows - 1), min(r0 + 3, rows - 1)
            p0 = p1 = p2 = p3 = q0 = q1 = q2 = q3 = splat(0)
            if add:
                p0, q0 = load(out, r0 * width + left), load(out, r0 * width + right)
                p1, q1 = load(out, r1 * width + left), load(out, r1 * width + right)
                p2, q2 = load(out, r2 * width + left), load(out, r2 * width + right)
                p3, q3 = load(out, r3 * width + left), load(out, r3 * width + right)
            for k in range(inner):
                p, q = load(b, k * width + left), load(b, k * width + right)
                x0, x1 = item(a, r0 * down + k * along), item(a, r1 * down + k * along)
                x2, x3 = item(a, r2 * down + k * along), item(a, r3 * down + k * along)
                p0, p1, p2, p3 = fma(x0, p, p0), fma(x1, p, p1), fma(x2, p, p2), fma(x3, p, p3)
                q0, q1, q2, q3 = fma(x0, q, q0), fma(x1, q, q1), fma(x2, q, q2), fma(x3, q, q3)
            for row, p, q in ((r0, p0, q0), (r1, p1, q1), (r2, p2, q2), (r3, p3, q3)):
                store(out, row * width + left, p)
                store(out, row * width + right, q)


@leaf
def multiply(out: np.ndarray, a: np.ndarray, b: np.ndarray, add: bool) -> None:
    """out[:len(a)] = a @ b, or += with `add`. The width of `b` is a multiple of LANES."""
    _product(out, a, b, (a.shape[0], a.shape[1], b.shape[1]), (a.shape[1], np.int64(1)), bool(add))


@leaf
def add_outer(out: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """out += a.T @ b[:len(a)]: the gradient of a weight."""
    _product(out, a, b, (a.shape[1], a.shape[0], b.shape[1]), (np.int64(1), a.shape[1]), out.size > 0)


@leaf
def fill_rows(out: np.ndarray, rows: int, values: np.ndarray) -> None:
    """out[:rows] = values."""
    for row in range(rows):
        for lane in range(0, len(values), LANES):
            store(out, row * len(values) + lane, load(values, lane))


@leaf
def add_rows(out: np.ndarray, a: np.ndarray, rows: int) -> None:
    """out += a[:rows].sum(0): the gradient of a bias."""
    for lane in range(0, len(out), LANES):
        running = splat(0)
        for row in range(rows):
            running = running + load(a, row * len(out) + lane)
        add_to(out, lane, running)
