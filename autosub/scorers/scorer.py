"""The interface of every scorer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from autosub.data.entities.table import EntityTable
from autosub.data.graph import Graph

NOBODY = -1
"""Fills a row of entities that is shorter than the others."""

type State = dict[str, np.ndarray]


class Asked(NamedTuple):
    """A batch of queries (head, relation, ?).

    Example:
        >>> asked = autosub.Asked(np.array([7]), np.array([3]), np.array([[4, 2]]), entities=10, ask_predictor=None)
        >>> divmod(int(asked.relation[0]), 2)  # relation 1, asked for its heads
        (1, 1)
    """

    head: np.ndarray
    """`[queries]`: the entity that each asks about."""
    relation: np.ndarray
    """`[queries]`. A relation is 2r for the tails of relation r, and 2r + 1 for its heads."""
    shortlist: np.ndarray
    """`[queries, n]`: the predictor's best answers that the graph does not hold yet, best first."""
    entities: int
    """Only entities with an id below this can be answers."""
    ask_predictor: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    """Takes any heads, relations and answers, and gives the predictor's log-probability of each answer."""


class Opinion(NamedTuple):
    """What a scorer makes of a batch of queries.

    Example:
        >>> opinion = autosub.Opinion(np.array([[4, 2]]), lambda candidates: (candidates == 4)[:, :, None])
        >>> opinion.figures(np.array([[2, 4, 9]])).shape
        (1, 3, 1)
    """

    proposals: np.ndarray
    """`[queries, n]`: entities worth a look, the most promising first."""
    figures: Callable[[np.ndarray], np.ndarray]
    """Takes `[queries, candidates]` entities, and gives `[queries, candidates, figures]` finite numbers.

    The first figure should be higher for a likelier answer, and the combiner learns what the others mean.
    Those of `NOBODY` are ignored.
    """


class Scorer(ABC):
    """Subclass this for a scorer of your own. Several threads may call `consult` at once.

    Args:
        table: The entities' names, texts and vectors, and the graph. autosub passes it.
        seed: Seeds anything random.
        state: What `state()` gave when the model was saved; None for a new scorer.

    Attributes:
        graph: The known triples. It has a row for every entity that can be asked about.
        table: The entities' names, texts and vectors; and, as `table.dataset.train`, the triples as an array.

    Example:
        >>> class WellConnected(autosub.Scorer):
        ...     def consult(self, asked):
        ...         degree = np.diff(self.graph.neighbour_ptr)[: asked.entities]
        ...         proposals = np.tile(np.argsort(-degree)[:10], (len(asked.head), 1))
        ...         return autosub.Opinion(proposals, lambda candidates: np.log1p(degree[candidates])[:, :, None])
        >>> WellConnected.most_examples  # it needs no training
        0
    """

    most_examples = 0
    """The number of examples after which more training does not help. Zero for a scorer that needs no training."""
    most_share = 0.3
    """Under `scorers: auto`, the largest share of the budget that consulting it for validation and the test may take.
    """

    def __init__(self, table: EntityTable, seed: int, state: State | None = None) -> None:
        """A new scorer; or, with the `state` of a trained one, that scorer on a graph that may be another."""
        self.table, self.seed = table, seed
        self.graph: Graph = table.dataset.graph

    @classmethod
    def lacks(cls, table: EntityTable, state: State | None = None) -> str | None:
        """What it needs and this data does not have, in words that can follow "It needs"; or None."""
        return None

    def train(self, examples: int) -> None:  # noqa: B027 (optional)
        """Train on so many more examples."""

    def grown(self, table: EntityTable, seed: int) -> "Scorer":
        """The scorer that `update` trains, on a graph with more triples and perhaps more entities and relations.

        By default it starts from nothing. One that keeps what it has learnt should lower its `most_examples`.
        """
        return type(self)(table, seed)

    def state(self) -> State:
        """What a saved model must keep of it. Ids may differ on another graph, so keep entities by name."""
        return {}

    @abstractmethod
    def consult(self, asked: Asked) -> Opinion:
        """Propose answers to some queries, and describe candidates.

        Args:
            asked: A batch of queries, with the predictor's best answers.

        Returns:
            The entities that it proposes, and a function that describes any candidates.
        """
