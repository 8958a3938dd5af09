"""Where a graph lacks facts, by counting alone.

A query's *gap* is the number of its answers that one expects to be held out. A model says which entity a missing
answer is, and the gap says whether any is missing, which lets probabilities compare across queries.

Every estimate leaves one edge out, as Good and Turing's does: the queries with n + 1 answers show how often a query
with n answers lacks one.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import coo_array, csr_array, vstack

from autosub.data.graph import Graph
from autosub.tasks.facts.counting import cooccurrence, largest_in_rows, values_at
from autosub.tasks.facts.pairs import Pairs

_PRIOR_QUERIES = 10
"""The weight of a relation's overall figure, against that of its queries with just so many answers."""
_SMOOTHING = 2
_SUGGESTED_RELATIONS = 128
"""The most relations that an entity is expected to have because it has one other."""
_LEAST_ODDS = 2e-3
"""A query with lower odds of lacking an answer is not listed."""
_UNFORESEEN = 0.02
"""The share of first answers that go to entities which nothing points to."""
_BLOCK = 2**14


class Gaps:
    """The gaps of a graph's queries. `rates` has, by directed relation, the held-out facts for each known one."""

    def __init__(self, graph: Graph, pairs: Pairs, rates: np.ndarray) -> None:
        self._graph, self._pairs, self._rates = graph, pairs, rates
        asked, shape = graph.incoming.astype(np.int64) ^ 1, (len(graph.degree), graph.relations)
        self._answers = csr_array((graph.incoming_count.copy(), asked, graph.incoming_ptr.copy()), shape)
        self._answers.sort_indices()
        self._has = (self._answers > 0).astype(np.float32)
        relation, count = self._answers.indices.astype(np.int64), self._answers.data
        self._sorted_counts = np.sort(relation << 32 | count)
        self._singles = np.bincount(relation[count == 1], minlength=graph.relations)

    def answers(self, entity: np.ndarray, relation: np.ndarray) -> np.ndarray:
        """How many answers the graph holds for each query."""
        return values_at(self._answers, entity, relation).astype(np.int64)

    def of(self, entity: np.ndarray, relation: np.ndarray, is_hiding: np.ndarray | bool = False) -> np.ndarray:
        """The gap of each query, above zero. One that `is_hiding` a known answer is counted without it throughout."""
        hidden = np.broadcast_to(is_hiding, entity.shape).astype(np.int64)
        answers = self.answers(entity, relation) - hidden
        odds = self._odds_of_more(relation, answers, hidden)
        for hides, suggested_by in enumerate(self._suggested_by):
            empty = np.flatnonzero((answers == 0) & (hidden == hides))
            for block in np.split(empty, range(_BLOCK, len(empty), _BLOCK)):
                has = self._has[entity[block]]
                others = np.maximum(np.diff(has.indptr) - hides, 1)
                odds[block] = has.multiply(suggested_by[relation[block]]).sum(axis=1) / others
        floor = _UNFORESEEN * (self._singles[relation] + 1) / self._graph.entities
        return np.minimum(self._rates[relation] * (odds + floor), np.maximum(answers, 1))

    @cached_property
    def listed(self) -> csr_array:
        """`[entities, directed relations]`: the gaps that are not negligible.

        They also count the answers that an edge of another relation implies, which `of` leaves to the pair.
        """
        return self.listed_for(np.arange(self._has.shape[0]))

    def listed_for(self, entities: np.ndarray) -> csr_array:
        """`listed`, with the rows of all but some distinct, sorted `entities` left empty."""
        is_wanted = np.zeros(self._has.shape[0], bool)
        is_wanted[entities] = True
        rows = vstack(list(map(self._listed, np.split(entities, range(_BLOCK, len(entities), _BLOCK)))), format="csr")
        row_bounds = rows.indptr[np.r_[0, is_wanted.cumsum()]]
        gaps = csr_array((rows.data, rows.indices, row_bounds), self._has.shape)
        gaps = gaps + self._implied(is_wanted, is_flipped=False) + self._implied(is_wanted, is_flipped=True)
        gaps.sum_duplicates()
        return gaps

    def _listed(self, rows: np.ndarray) -> csr_array:
        has, more = self._has[rows], self._answers[rows].astype(np.float64)
        more.data = self._odds_of_more(more.indices.astype(np.int64), more.data.astype(np.int64))
        first = (has @ self._suggested_by[0].T).multiply(1 / np.maximum(np.diff(has.indptr), 1)[:, None]).tocsr()
        first = first - first.multiply(has)
        first.data = np.minimum(first.data, 1 / self._rates[first.indices]) * (first.data >= _LEAST_ODDS)
        gaps = first + more
        gaps.data *= self._rates[gaps.indices]
        gaps.eliminate_zeros()
        return gaps.astype(np.float32)

    def _implied(self, is_wanted: np.ndarray, is_flipped: bool) -> csr_array:
        """The answers that are missing although another edge to them implies them, from one end of each pair."""
        rules = self._pairs.implications.tocoo()
        is_new = ~self._pairs.restates(rules.row, rules.col)
        chance = np.minimum(rules.data * self._rates[rules.col], 1)
        chances = csr_array((chance[is_new], (rules.row[is_new], rules.col[is_new])), rules.shape)
        end = self._graph.partner if is_flipped else self._pairs.owner
        pairs = np.flatnonzero(is_wanted[end])
        links = self._pairs.links(is_flipped)[pairs]
        implied = links @ chances
        lacking = (implied - implied.multiply(links)).tocoo()
        values = np.minimum(lacking.data, 1).astype(np.float32)
        return csr_array((values, (end[pairs[lacking.row]], lacking.col)), self._has.shape)

    def _odds_of_more(self, relation: np.ndarray, answers: np.ndarray, hidden: np.ndarray | int = 0) -> np.ndarray:
        """For queries with some answers: the edges that would leave such a query if hidden, for each such query."""

        def queries_with(count: np.ndarray) -> np.ndarray:
            keys = relation << 32 | count
            return np.searchsorted(self._sorted_counts, keys + 1) - np.searchsorted(self._sorted_counts, keys)

        among_several = 1 - (self._singles + 0.5) / (self._graph.frequency + 1)
        prior = _PRIOR_QUERIES * answers * among_several[relation]
        larger, alike = queries_with(answers + 1) - hidden, queries_with(answers) + hidden
        return ((answers + 1) * larger + prior) / (alike + _PRIOR_QUERIES)

    @cached_property
    def _suggested_by(self) -> list[csr_array]:
        """Row q, column p: among entities that have relation p, those with one answer to q for each with none.

        The second matrix is for an entity that hides its one answer, and so changes sides.
        """
        single = cooccurrence(self._has, (self._answers == 1).astype(np.float32))
        given, suggested = single.coords
        both = values_at(cooccurrence(self._has, self._has).tocsr(), given, suggested)
        lacking = np.maximum(np.bincount(self._has.indices, minlength=self._graph.relations)[given] - both, 0)
        matrices = []
        for hidden in (0, 1):
            odds = (single.data - hidden) * (given != suggested) / (lacking + hidden + _SMOOTHING)
            matrix = largest_in_rows(coo_array((odds, (given, suggested)), single.shape), _SUGGESTED_RELATIONS)
            matrices.append(matrix.T.tocsr())
        return matrices
