"""The graph that layer samplers read."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from autosub.errors import InputError
from autosub.sampling.layers.arguments import LIMIT, indices, whole_number


class Adjacency:
    """A directed graph in CSR form: node s receives from `source[row_ptr[s]:row_ptr[s + 1]]`.

    An int64 `row_ptr` and a 32-bit `source` are not copied, so they can be memory-mapped, and must not
    change afterwards.

    Args:
        row_ptr: `[nodes + 1]`: where each node's row starts, and where the last one ends.
        source: `[edges]`: the node that each edge comes from. A source that a row lists twice is two edges.

    Raises:
        InputError: The arrays are not whole numbers, or describe no graph.

    Example:
        >>> autosub.Adjacency(row_ptr=[0, 2, 2, 3], source=[1, 2, 0])
        Adjacency(nodes=3, edges=3)
        >>> autosub.Adjacency.from_edges([0, 1], [1, 2], undirected=True)
        Adjacency(nodes=3, edges=4)
    """

    def __init__(self, row_ptr: ArrayLike, source: ArrayLike) -> None:
        row_ptr = indices("row_ptr", row_ptr, 2**63).astype(np.int64, copy=False)
        if len(row_ptr) == 0 or row_ptr[0] != 0 or (np.diff(row_ptr) < 0).any():
            raise InputError("row_ptr must start at 0 and never decrease.")
        self.nodes = whole_number("The number of nodes", len(row_ptr) - 1, 0)
        source = indices("source", source, self.nodes)
        if row_ptr[-1] != len(source):
            raise InputError(f"row_ptr ends at {row_ptr[-1]:,}, but source has {len(source):,} entries.")
        self.edges = len(source)
        if source.dtype != np.int32:
            source = source.astype(np.uint32, copy=False)
        self.row_ptr, self.source = row_ptr.view(), source.view(np.uint32)
        # As when memory-mapped, so that kernels compile for one type.
        self.row_ptr.flags.writeable = self.source.flags.writeable = False

    @classmethod
    def from_edges(
        cls, source: ArrayLike, target: ArrayLike, nodes: int | None = None, *, undirected: bool = False
    ) -> Self:
        """Build a graph from a list of edges.

        Args:
            source, target: `[edges]`: the ends of each edge. A repeated edge counts once, and self-loops stay.
            nodes: How many there are. By default the largest id plus one.
            undirected: Add each edge's reverse.

        Returns:
            The graph.

        Raises:
            InputError: An id is no whole number or is out of range, or the two vectors differ in length.
        """
        bound = LIMIT if nodes is None else whole_number("nodes", nodes, 0)
        source = indices("source", source, bound).astype(np.int32, copy=False)
        target = indices("target", target, bound).astype(np.int32, copy=False)
        if len(source) != len(target):
            raise InputError(f"source has {len(source):,} entries, but target has {len(target):,}.")
        if nodes is None:
            nodes = int(max(source.max(initial=-1), target.max(initial=-1))) + 1
        matrix = csr_array((np.ones(len(source), bool), (target, source)), shape=(nodes, nodes))
        if undirected:
            matrix = matrix + matrix.T
        return cls(matrix.indptr, matrix.indices)

    def __reduce__(self) -> tuple:
        return type(self), (self.row_ptr, self.source)  # so that a copy is read-only too

    def __repr__(self) -> str:
        return f"Adjacency(nodes={self.nodes}, edges={self.edges})"
