"""A vector times some columns of a matrix, and the gradients of that product."""

import numpy as np

from autosub.jit import leaf
from autosub.models.cpu.simd import LANES, fma, load, splat, store, total


@leaf
def project(out: np.ndarray, vector: np.ndarray, matrix: np.ndarray, first: int) -> None:
    """out += vector @ matrix[:, first : first + len(out)]."""
    width, stride = len(out), matrix.shape[1]
    in_vectors = width - width % LANES
    for row in range(len(vector)):
        factor, at = vector[row], row * stride + first
        for lane in range(0, in_vectors, LANES):
            store(out, lane, fma(factor, load(matrix, at + lane), load(out, lane)))
        for column in range(in_vectors, width):
            out[column] += factor * matrix[row, first + column]


@leaf
def project_back(
    grad_vector: np.ndarray,
    grad_matrix: np.ndarray,
    grad: np.ndarray,
    vector: np.ndarray,
    matrix: np.ndarray,
    first: int,
) -> None:
    """Add the gradients of `project`, given `grad`, that of its `out`."""
    width, stride = len(grad), matrix.shape[1]
    in_vectors = width - width % LANES
    for row in range(len(vector)):
        factor, at, along = vector[row], row * stride + first, splat(0)
        for lane in range(0, in_vectors, LANES):
            along = fma(load(grad, lane), load(matrix, at + lane), along)
            store(grad_matrix, at + lane, fma(factor, load(grad, lane), load(grad_matrix, at + lane)))
        grad_vector[row] += total(along)
        for column in range(in_vectors, width):
            grad_vector[row] += grad[column] * matrix[row, first + column]
            grad_matrix[row, first + column] += factor * grad[column]


@leaf
def copy_vectors(out: np.ndarray, to: int, values: np.ndarray, start: int, count: int) -> None:
    """Copy `count` elements, a multiple of LANES. The places count elements, whatever the arrays' shapes."""
    for lane in range(0, count, LANES):
        store(out, to + lane, load(values, start + lane))


@leaf
def add_vectors(out: np.ndarray, to: int, values: np.ndarray, start: int, count: int) -> None:
    """As `copy_vectors`, but adding."""
    for lane in range(0, count, LANES):
        store(out, to + lane, load(out, to + lane) + load(values, start + lane))


@leaf
def clear_vectors(out: np.ndarray, start: int, count: int) -> None:
    """As `copy_vectors`, but writing zeros."""
    for lane in range(0, count, LANES):
        store(out, start + lane, splat(0))
