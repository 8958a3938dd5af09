"""The interface of the heuristics that rank a graph's entities for a query."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from autosub.data.graph import Graph


class Query(NamedTuple):
    """The query for which a `Ranker` ranks entities. autosub makes it.

    Example:
        >>> query = autosub.Query(head=7, relation=3, size=100, unlinked=-1, key=0)
        >>> divmod(query.relation, 2)  # relation 1, asked for its heads
        (1, 1)
    """

    head: int
    """The entity that the query is about, whichever end of the triple it is."""
    relation: int
    """2r for the tails of relation r, and 2r + 1 for its heads."""
    size: int
    """How many entities will be kept."""
    unlinked: int
    """In training, the answer, if it is a neighbour of the head that must count as not linked to it; else -1."""
    key: int
    """Seeds anything random. It is the same in every evaluation."""
    all_unlinked: tuple[int, ...] = ()
    """All the neighbours that must count as not linked, sorted: `unlinked`, and a cold query's other answers."""


class Ranker(ABC):
    """Subclass this for a sampler of your own, and name it in `sampler.heuristic`. Each thread has its own instance.

    Args:
        graph: The known triples.
        restart: The setting `sampler.restart`, which a subclass may ignore.

    Example:
        >>> class OneHop(autosub.Ranker):
        ...     def rank(self, query):
        ...         near = self.neighbours(query.head, query)
        ...         return near, np.ones(len(near))
        >>> from autosub.data.graph import build_graph
        >>> chain = build_graph(np.array([[0, 0, 1], [1, 0, 2]], np.int32), entities=3, relations=1, rows=3)
        >>> query = autosub.Query(head=1, relation=0, size=10, unlinked=2, key=0)  # entity 2 is the hidden answer
        >>> entities, scores = OneHop(chain, restart=0.15).rank(query)
        >>> entities.tolist()
        [0]
    """

    def __init__(self, graph: Graph, restart: float) -> None:
        self.graph = graph
        self.restart = restart

    @abstractmethod
    def rank(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        """Distinct entities and their scores, which are not negative, in any order. The best are kept."""

    def neighbours(self, entity: int, query: Query) -> np.ndarray:
        """The neighbours of `entity` in the graph as `query` may see it."""
        row = self.graph.neighbour[self.graph.neighbour_ptr[entity] : self.graph.neighbour_ptr[entity + 1]]
        unlinked = (query.unlinked, *query.all_unlinked)
        if entity == query.head:
            return row[~np.isin(row, unlinked)]
        return row[row != query.head] if int(entity) in unlinked else row.copy()
