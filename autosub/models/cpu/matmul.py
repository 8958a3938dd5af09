"""Matrix products on blocks that stay in the cache, for the kernels that fuse work around them."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from autosub.jit import kernel, leaf
from autosub.models.cpu.simd import (
    LANES,
    add_to,
    emit_fma,
    emit_splat,
    if_equal,
    intrinsic,
    load,
    splat,
    total,
    vector_pointer,
)

BLOCK = 64
"""The rows that a kernel takes through all its stages at once."""
TILE_ROWS = 8 if LANES == 16 else 6
"""With two vectors a row, a tile's sums fill half of AVX-512's registers, or three quarters of AVX2's."""


def _tile(vectors: int) -> Any:
    """out = start + a @ b on TILE_ROWS rows and some `vectors`, unrolled so that the sums stay in registers.

    `sizes` is (row, column, last row, inner, width, a's strides down and along, start's stride down or -1 for
    zeros). Rows past the last repeat it.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        out, start, a, b = (
            context.make_array(kind)(context, builder, x).data
            for kind, x in zip(signature.args[:4], args, strict=False)
        )
        row, column, last, inner, width, down, along, start_down = cgutils.unpack_tuple(builder, args[4])

        def at(array: Any, index: Any, stride: Any, offset: Any) -> Any:
            return builder.gep(array, [builder.add(builder.mul(index, stride), offset)])

        rows = [builder.add(row, row.type(i)) for i in range(TILE_ROWS)]
        rows = [builder.select(builder.icmp_signed("<", each, last), each, last) for each in rows]
        lanes = [builder.add(column, column.type(j * LANES)) for j in range(vectors)]
        zero = emit_splat(builder, context.get_constant(types.float32, 0))
        sums = {(i, j): cgutils.alloca_once_value(builder, zero) for i in range(TILE_ROWS) for j in range(vectors)}
        with builder.if_then(builder.icmp_signed(">=", start_down, start_down.type(0))):
            for (i, j), running in sums.items():
                builder.store(
                    builder.load(vector_pointer(builder, at(start, rows[i], start_down, lanes[j])), align=4), running
                )
        with cgutils.for_range(builder, inner) as k:
            right = [builder.load(vector_pointer(builder, at(b, k.index, width, lane)), align=4) for lane in lanes]
            left = [emit_splat(builder, builder.load(at(a, each, down, builder.mul(k.index, along)))) for each in rows]
            for (i, j), running in sums.items():
                builder.store(emit_fma(builder, left[i], right[j], builder.load(running)), running)
        for (i, j), running in sums.items():
            builder.store(builder.load(running), vector_pointer(builder, at(out, rows[i], width, lanes[j])), align=4)

    return intrinsic(lambda _, out, start, a, b, sizes: (types.void(out, start, a, b, sizes), emit))


_wide_tile, _narrow_tile = _tile(2), _tile(1)


@kernel
def _product(out: np.ndarray, start: np.ndarray, a: np.ndarray, b: np.ndarray, rows: int, sizes: tuple) -> None:
    width = sizes[1]
    for column in range(0, width - LANES, 2 * LANES):
        for row in range(0, rows, TILE_ROWS):
            _wide_tile(out, start, a, b, (row, column, rows - 1, *sizes))
    if width % (2 * LANES):
        for row in range(0, rows, TILE_ROWS):
            _narrow_tile(out, start, a, b, (row, width - LANES, rows - 1, *sizes))


@leaf
def multiply(out: np.ndarray, a: np.ndarray, b: np.ndarray, add: bool) -> None:
    """out[:len(a)] = a @ b, or += with `add`. The width of `b` is a multiple of LANES."""
    _product(out, out, a, b, len(a), (a.shape[1], b.shape[1], a.shape[1], np.int64(1), b.shape[1] if add else -1))


@leaf
def affine(out: np.ndarray, rows: int, a: np.ndarray, b: np.ndarray, bias: np.ndarray) -> None:
    """out[:rows] = a @ b + bias, where rows that `a` lacks count as zeros."""
    _product(out, bias, a, b, len(a), (a.shape[1], b.shape[1], a.shape[1], np.int64(1), np.int64(0)))
    _product(out[len(a) :], bias, a, b, rows - len(a), (np.int64(0), b.shape[1], np.int64(0), np.int64(0), np.int64(0)))


@leaf
def add_outer(out: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """out += a.T @ b[:len(a)]: the gradient of a weight."""
    _product(out, out, a, b, a.shape[1], (len(a), b.shape[1], np.int64(1), a.shape[1], b.shape[1]))


@leaf
def add_rows(out: np.ndarray, a: np.ndarray, rows: int) -> None:
    """out += a[:rows].sum(0): the gradient of a bias."""
    for lane in range(0, len(out), LANES):
        running = splat(0)
        for row in range(rows):
            running = running + load(a, row * len(out) + lane)
        add_to(out, lane, running)


@leaf
def live_end(state: np.ndarray, first: int, rows: int) -> int:
    """Where a block of `state` ends; at its start if it is all zeros, as most of a first layer's are."""
    stop = min(first + rows, len(state))
    for at in range(first * state.shape[1], stop * state.shape[1], LANES):
        if total(if_equal(load(state, at), 0, 0, 1)):
            return stop
    return first
