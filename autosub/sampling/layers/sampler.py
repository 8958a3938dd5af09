"""What all layer samplers share: their settings, and the walk from a batch outwards."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from autosub.errors import InputError
from autosub.jit import kernel
from autosub.sampling.hashing import derive_key
from autosub.sampling.layers.adjacency import Adjacency
from autosub.sampling.layers.arguments import indices, whole_number
from autosub.sampling.layers.numbering import renumber
from autosub.sampling.layers.rows import Edges, Rows, gather

Weights = Literal["hajek", "horvitz_thompson"]


@dataclass(frozen=True, eq=False)
class Block:
    """One layer's edges in CSR form. A row's sum of `weight * h[source]` estimates the neighbours' mean.

    Example:
        >>> graph = autosub.Adjacency.from_edges([5, 6], [2, 2])
        >>> [block] = autosub.NeighbourSampler([None]).sample(graph, seeds=[2], key=0)
        >>> isinstance(block, autosub.Block), block.nodes[block.source].tolist(), block.weight.tolist()
        (True, [5, 6], [0.5, 0.5])
    """

    nodes: np.ndarray
    """int32: the graph's ids of the layer's inputs. The targets come first, in their order."""
    row_ptr: np.ndarray
    """int64 [targets + 1]: target i has the edges `row_ptr[i]:row_ptr[i + 1]`."""
    source: np.ndarray
    """int32 [edges]: places in `nodes`."""
    weight: np.ndarray
    """float32 [edges]."""

    @property
    def targets(self) -> int:
        return len(self.row_ptr) - 1

    @property
    def edges(self) -> int:
        return len(self.source)

    @property
    def target(self) -> np.ndarray:
        """int32 [edges]: each edge's row, as a place in `nodes`."""
        return np.repeat(np.arange(self.targets, dtype=np.int32), np.diff(self.row_ptr))


@dataclass(frozen=True)
class LayerSampler(ABC):
    """The base class of the samplers that draw one `Block` for each layer of a GNN. Threads can share one.

    Raises:
        InputError: A field has a value that it cannot take.

    Example:
        >>> star = autosub.Adjacency.from_edges(range(1, 101), [0] * 100)  # node 0 receives from 100 others
        >>> sampler: autosub.LayerSampler = autosub.NeighbourSampler([5, 5])
        >>> len(sampler.sample(star, seeds=[0], key=0))
        2
    """

    sizes: Sequence[int | None]
    """Each layer's fan-out or number of nodes, from the batch outwards. None keeps every edge."""
    _: KW_ONLY
    weights: Weights = "hajek"
    """Hájek's sum to 1 in a row; Horvitz and Thompson's are unbiased."""
    layer_dependency: bool = False
    """Whether the layers of a batch use the same random numbers, which makes them share more nodes."""

    def __post_init__(self) -> None:
        if isinstance(self.sizes, str) or not isinstance(self.sizes, Sequence) or not self.sizes:
            raise InputError(f"sizes must be a list with one entry for each layer, not {self.sizes!r}.")
        sizes = tuple(
            None if size is None else whole_number(f"Unless None (every edge), sizes[{layer}]", size, 1)
            for layer, size in enumerate(self.sizes)
        )
        object.__setattr__(self, "sizes", sizes)
        if self.weights not in get_args(Weights):
            raise InputError(f"weights must be 'hajek' or 'horvitz_thompson', not {self.weights!r}.")
        if not isinstance(self.layer_dependency, bool):
            raise InputError(f"layer_dependency must be True or False, not {self.layer_dependency!r}.")

    def sample(self, graph: Adjacency, seeds: ArrayLike, key: int) -> list[Block]:
        """Sample the neighbourhood of a batch of nodes.

        Args:
            graph: The whole graph.
            seeds: The batch: distinct nodes.
            key: The same key gives the same blocks, so give each batch its own, such as the number of the step.

        Returns:
            A block for each layer, from the batch outwards. A model applies them in reverse.

        Raises:
            InputError: A seed is repeated or is no node of `graph`, or `key` is negative.
        """
        if not isinstance(graph, Adjacency):
            raise InputError(f"graph must be an Adjacency, not {type(graph).__name__}.")
        key = whole_number("key", key, 0, 2**64 - 1)
        seeds = indices("seeds", seeds, graph.nodes).astype(np.uint32)
        ordered = np.sort(seeds)
        if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
            raise InputError(f"seeds must be distinct, but node {repeated[0]} is there more than once.")
        blocks = []
        for layer, size in enumerate(self.sizes):
            rows = Rows(graph, seeds, *_locate(graph.row_ptr, seeds))
            layer_key = derive_key(key, 0 if self.layer_dependency else layer)
            if size is None:
                row_ptr, source, weight = Edges.even(*gather(graph.source, rows.start, rows.degree))
            else:
                row_ptr, source, weight = self._select(rows, size, layer_key)
            seeds = renumber(seeds, source, graph.nodes)
            blocks.append(Block(seeds.view(np.int32), row_ptr, source.view(np.int32), weight))
        return blocks

    @property
    def _hajek(self) -> bool:
        return self.weights == "hajek"

    @abstractmethod
    def _select(self, rows: Rows, size: int, key: int) -> Edges:
        """Draw one layer's edges."""


@kernel
def _locate(row_ptr: np.ndarray, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    start, degree = np.empty(len(seeds), np.int64), np.empty(len(seeds), np.int64)
    for i, seed in enumerate(seeds):
        start[i], degree[i] = row_ptr[seed], row_ptr[seed + 1] - row_ptr[seed]
    return start, degree
