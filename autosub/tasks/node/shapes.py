"""The sizes of the blocks that a sampler yields."""

from typing import NamedTuple

import numpy as np

from autosub.sampling.layers import Block


class Shape(NamedTuple):
    """A mean batch, from its seeds outwards."""

    vertices: np.ndarray
    """`[layers + 1]`."""
    edges: np.ndarray
    """`[layers]`."""


def shape_of(batches: list[list[Block]]) -> Shape:
    """The mean of some batches' blocks."""
    vertices = [[blocks[0].targets, *(len(block.nodes) for block in blocks)] for blocks in batches]
    edges = [[block.edges for block in blocks] for blocks in batches]
    return Shape(np.mean(vertices, 0), np.mean(edges, 0))
