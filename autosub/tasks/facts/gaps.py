"""Where a graph lacks facts, by counting alone.

A query's *gap* is the number of its answers that one expects to be held out. A model says which entity a missing
answer is, and the gap says whether any is missing, which lets probabilities compare across queries.

Every estimate leaves one edge out, as Good and Turing's does: the queries with n + 1 answers show how often a query
with n answers lacks one.
"""

from functools import cached_property, partial

import numpy as np
from scipy.sparse import coo_array, csr_array, vstack

from autosub.data.dataset import Dataset
from autosub.data.graph import Graph
from autosub.data.keys import spans
from autosub.tasks.facts.counting import cooccurrence, largest_in_rows, values_at
from autosub.tasks.facts.pairs import Pairs
from autosub.tasks.facts.remembering import remembered
from autosub.tasks.link.cold_start import known_answers
from autosub.tasks.threads import available_cores, thread_pool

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
_MOST_THREADS = 4
"""Each may take hundreds of megabytes for its block."""


class Gaps:
    """The gaps of a graph's queries. `rates` has, by directed relation, the held-out facts for each known one."""

    def __init__(self, dataset: Dataset, pairs: Pairs, rates: np.ndarray) -> None:
        self._dataset, self._graph, self._pairs, self._rates = dataset, dataset.graph, pairs, rates
        self._shape = len(self._graph.degree), self._graph.relations
        self._sizes, self._queries_before = _query_sizes(self._graph)
        self._singles = self._queries_with(np.arange(self._graph.relations), 1)

    def answers(self, entity: np.ndarray, relation: np.ndarray) -> np.ndarray:
        """How many answers the graph holds for each query."""
        return known_answers(self._graph, entity, relation)

    def of(self, entity: np.ndarray, relation: np.ndarray, is_hiding: np.ndarray | bool = False) -> np.ndarray:
        """The gap of each query, above zero. One that `is_hiding` a known answer is counted without it throughout."""
        hidden = np.broadcast_to(is_hiding, entity.shape).astype(np.int64)
        answers = self.answers(entity, relation) - hidden
        odds = self._odds_of_more(relation, answers, hidden)
        for hides, suggested_by in enumerate(self._suggested_by):
            empty = np.flatnonzero((answers == 0) & (hidden == hides))
            for block in np.split(empty, range(_BLOCK, len(empty), _BLOCK)):
                has = _as_flags(self._answers_of(entity[block]))
                others = np.maximum(np.diff(has.indptr) - hides, 1)
                odds[block] = has.multiply(suggested_by[relation[block]]).sum(axis=1) / others
        floor = _UNFORESEEN * (self._singles[relation] + 1) / self._graph.entities
        return np.minimum(self._rates[relation] * (odds + floor), np.maximum(answers, 1))

    @cached_property
    def listed(self) -> csr_array:
        """`[entities, directed relations]`: the gaps that are not negligible.

        They also count the answers that an edge of another relation implies, which `of` leaves to the pair.
        """
        return self.listed_for(np.arange(self._shape[0]))

    def listed_for(self, entities: np.ndarray) -> csr_array:
        """`listed`, with the rows of all but some distinct, sorted `entities` left empty."""
        is_wanted = np.zeros(self._shape[0], bool)
        is_wanted[entities] = True
        blocks = np.split(entities, range(_BLOCK, len(entities), _BLOCK))
        with thread_pool(min(available_cores(), len(blocks), _MOST_THREADS)) as pool:
            rows = vstack(list(pool.map(partial(self._listed, self._suggested_by[0]), blocks)), format="csr")
        row_bounds = rows.indptr[np.r_[0, is_wanted.cumsum()]]
        gaps = csr_array((rows.data, rows.indices, row_bounds), self._shape)
        gaps = gaps + self._implied(is_wanted, is_flipped=False) + self._implied(is_wanted, is_flipped=True)
        gaps.sum_duplicates()
        return gaps

    def _answers_of(self, entities: np.ndarray) -> csr_array:
        """`[entities, directed relations]`: how many answers each query has."""
        graph = self._graph
        start = graph.incoming_ptr[entities]
        width = graph.incoming_ptr[entities + 1] - start
        items = spans(start, width)
        asked, row_bounds = graph.incoming[items].astype(np.int64) ^ 1, np.r_[0, width.cumsum()]
        answers = csr_array((graph.incoming_count[items], asked, row_bounds), (len(entities), graph.relations))
        answers.sort_indices()
        return answers

    def _listed(self, suggested_by: csr_array, entities: np.ndarray) -> csr_array:
        answers = self._answers_of(entities)
        has, more = _as_flags(answers), answers.astype(np.float64)
        more.data = self._odds_of_more(more.indices.astype(np.int64), more.data.astype(np.int64))
        first = (has @ suggested_by.T).multiply(1 / np.maximum(np.diff(has.indptr), 1)[:, None]).tocsr()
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
        return csr_array((values, (end[pairs[lacking.row]], lacking.col)), self._shape)

    def _odds_of_more(self, relation: np.ndarray, answers: np.ndarray, hidden: np.ndarray | int = 0) -> np.ndarray:
        """For queries with some answers: the edges that would leave such a query if hidden, for each such query."""
        among_several = 1 - (self._singles + 0.5) / (self._graph.frequency + 1)
        prior = _PRIOR_QUERIES * answers * among_several[relation]
        larger = self._queries_with(relation, answers + 1) - hidden
        alike = self._queries_with(relation, answers) + hidden
        return ((answers + 1) * larger + prior) / (alike + _PRIOR_QUERIES)

    def _queries_with(self, relation: np.ndarray, answers: np.ndarray | int) -> np.ndarray:
        """How many queries of each directed relation have just so many answers. Those with none are not counted."""
        size = relation << 32 | answers
        start, stop = np.searchsorted(self._sizes, size), np.searchsorted(self._sizes, size + 1)
        return self._queries_before[stop] - self._queries_before[start]

    @cached_property
    def _suggested_by(self) -> list[csr_array]:
        """Row q, column p: among entities that have relation p, those with one answer to q for each with none.

        The second matrix is for an entity that hides its one answer, and so changes sides.
        """
        return remembered(self._dataset, "suggested by", self._count_suggestions)

    def _count_suggestions(self) -> list[csr_array]:
        answers = self._answers_of(np.arange(self._shape[0]))
        has = _as_flags(answers)
        single = cooccurrence(has, (answers == 1).astype(np.float32))
        given, suggested = single.coords
        both = values_at(cooccurrence(has, has).tocsr(), given, suggested)
        lacking = np.maximum(np.bincount(has.indices, minlength=self._graph.relations)[given] - both, 0)
        matrices = []
        for hidden in (0, 1):
            odds = (single.data - hidden) * (given != suggested) / (lacking + hidden + _SMOOTHING)
            matrix = largest_in_rows(coo_array((odds, (given, suggested)), single.shape), _SUGGESTED_RELATIONS)
            matrices.append(matrix.T.tocsr())
        return matrices


def _as_flags(answers: csr_array) -> csr_array:
    """1 for each query that has an answer."""
    return (answers > 0).astype(np.float32)


def _query_sizes(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """The sorted *sizes* of a graph's queries, and how many queries come before each size and after the last.

    A size is `directed relation << 32 | number of answers`. The graph has each relation's counts sorted already.
    """
    count = graph.answer_count
    run_bounds = np.union1d(graph.answer_ptr, np.flatnonzero(count[1:] != count[:-1]) + 1)
    answered = np.searchsorted(graph.answer_ptr, run_bounds[:-1], "right") - 1
    sizes = (answered ^ 1) << 32 | count[run_bounds[:-1]]
    order = np.argsort(sizes)
    return sizes[order], np.r_[0, np.diff(run_bounds)[order].cumsum()]
