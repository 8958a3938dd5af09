"""Sparse counts, with bounds on their cost."""

import numpy as np
from scipy.sparse import coo_array, csr_array

MOST_PRODUCTS = 3e7
"""Beyond so many multiplications, co-occurrence is counted on an even sample of the rows."""


def cooccurrence(first: csr_array, second: csr_array) -> coo_array:
    """About `first.T @ second`."""
    products = np.diff(first.indptr).astype(float) @ np.diff(second.indptr)
    stride = int(products // MOST_PRODUCTS) + 1
    return (stride * (first[::stride].T @ second[::stride])).tocoo()


def places_in_groups(group: np.ndarray) -> np.ndarray:
    """For each item, how many earlier items have its `group`."""
    order = np.argsort(group, kind="stable")
    places = np.empty(len(group), np.int64)
    places[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return places


def largest_in_rows(matrix: coo_array, count: int) -> csr_array:
    """`matrix` with only the `count` largest values of each row."""
    order = np.argsort(-matrix.data, kind="stable")
    kept = order[places_in_groups(matrix.row[order]) < count]
    return csr_array((matrix.data[kept], (matrix.row[kept], matrix.col[kept])), matrix.shape)


def values_at(matrix: csr_array, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    """`matrix[row, column]`, which SciPy makes sparse where there are no indices."""
    return np.asarray(matrix[row, column], np.float64) if len(row) else np.zeros(0)
