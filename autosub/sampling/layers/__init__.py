"""Layer samplers for mini-batch training on one large graph: NS, LABOR, LADIES and PLADIES."""

from autosub.sampling.labor import CONVERGED
from autosub.sampling.layers.adjacency import Adjacency
from autosub.sampling.layers.labor import LaborSampler
from autosub.sampling.layers.ladies import LadiesSampler, PladiesSampler
from autosub.sampling.layers.neighbour import NeighbourSampler
from autosub.sampling.layers.sampler import Block, LayerSampler

__all__ = [
    "CONVERGED",
    "Adjacency",
    "Block",
    "LaborSampler",
    "LadiesSampler",
    "LayerSampler",
    "NeighbourSampler",
    "PladiesSampler",
]
