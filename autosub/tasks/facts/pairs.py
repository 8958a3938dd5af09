"""What the edges between two entities say about a further edge between them.

A *claim* is a row (entity, directed relation, answer): a triple, read from one of its ends.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from autosub.data.dataset import Dataset, LeaveOut
from autosub.data.drafting.links import Links
from autosub.data.drafting.restatements import find_restatements
from autosub.data.keys import spans
from autosub.jit import kernel
from autosub.sampling.subgraph.lookup import find_pair
from autosub.tasks.facts.counting import cooccurrence, largest_in_rows, values_at
from autosub.tasks.facts.remembering import remembered

IMPLIED_RELATIONS = 8
"""The most relations that one relation is taken to imply."""
_LEAST_ODDS = 0.05
_SMOOTHING = 2
_MOSTLY = 0.5

Ids = np.ndarray | int


def forwards(triples: np.ndarray) -> np.ndarray:
    """The claims of `triples`, read from their heads."""
    return triples.astype(np.int64) * [1, 2, 1]


def reverse(claims: np.ndarray) -> np.ndarray:
    """The same claims, read from their other ends."""
    return claims[:, ::-1] ^ [0, 1, 0]


def as_triples(claims: np.ndarray) -> np.ndarray:
    """The (head, relation, tail) of each claim."""
    return np.where(claims[:, 1:2] & 1, reverse(claims), claims) >> [0, 1, 0]


class Between(NamedTuple):
    """The edges between the two ends of some claims. All arrays are `[edges]`."""

    claim: np.ndarray
    relation: np.ndarray
    """Directed, from the claim's entity to its answer."""
    is_own: np.ndarray
    """Whether this edge is the claim itself."""

    def hidden(self, claims: np.ndarray, leave_out: LeaveOut) -> np.ndarray:
        """Whether a training query for its claim would hide each edge."""
        if leave_out == "pair":
            return np.ones(len(self.claim), bool)
        return self.relation >> 1 == claims[self.claim, 1] >> 1 if leave_out == "mirror" else self.is_own


class Pairs:
    """The linked pairs of a dataset's training graph."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._graph = dataset, dataset.graph

    @cached_property
    def owner(self) -> np.ndarray:
        """`[pairs]`: the end from which the graph stores each pair's relations."""
        return np.repeat(np.arange(len(self._graph.degree)), np.diff(self._graph.partner_ptr))

    def between(self, claims: np.ndarray) -> Between:
        """The edges that link the two ends of each claim."""
        entity, asked, answer = claims.T
        pair, is_flipped = _find_pairs(self._graph.partner_ptr, self._graph.partner, claims.astype(np.int64, order="C"))
        linked = np.flatnonzero(pair >= 0)
        start = self._graph.link_ptr[pair[linked]]
        width = self._graph.link_ptr[pair[linked] + 1] - start
        claim = np.repeat(linked, width)
        relation = self._graph.link[spans(start, width)].astype(np.int64) ^ is_flipped[claim]
        is_loop = (entity == answer)[claim]  # a self-loop is stored one way only
        return Between(claim, relation, (relation == asked[claim]) | (is_loop & (relation ^ 1 == asked[claim])))

    def holds(self, claims: np.ndarray) -> np.ndarray:
        """Whether the graph holds each claim."""
        edges = self.between(claims)
        return np.bincount(edges.claim[edges.is_own], minlength=len(claims)) > 0

    def states(self, claims: np.ndarray) -> np.ndarray:
        """Whether the graph holds each claim, or a restatement of it."""
        edges = self.between(claims)
        is_stated = edges.is_own | self.restates(edges.relation, claims[edges.claim, 1])
        return np.bincount(edges.claim[is_stated], minlength=len(claims)) > 0

    def restates(self, given: Ids, asked: Ids) -> np.ndarray:
        """For directed relations between the same two entities: whether `asked` says again what `given` says."""
        keys, wanted = self._restatements, np.int64(given >> 1) << 32 | asked >> 1
        is_restated = np.searchsorted(keys, wanted + 1) > np.searchsorted(keys, wanted)
        return is_restated | ((given ^ 1 == asked) & self._is_symmetric[asked])

    def has_loops(self) -> np.ndarray:
        """By relation, whether it links any entity to itself."""
        head, relation, tail = self._dataset.train.T
        return np.bincount(relation[head == tail], minlength=self._graph.relations // 2) > 0

    def links(self, is_flipped: bool) -> csr_array:
        """`[pairs, directed relations]`: the edges of each pair, from its owner or, if flipped, to it."""
        graph = self._graph
        columns = graph.link.astype(np.int64) ^ is_flipped
        shape = len(graph.partner), graph.relations
        return csr_array((np.ones(len(columns), np.float32), columns, graph.link_ptr.copy()), shape)

    @cached_property
    def implications(self) -> csr_array:
        """`[directed relations]` squared: the odds that a pair with the row's relation has the column's too."""
        return remembered(self._dataset, "implications", lambda: [self._count_implications()])[0]

    def _count_implications(self) -> csr_array:
        given, implied, both = self._together
        odds = both / (np.maximum(self._graph.frequency[given] - both, 0) + _SMOOTHING)
        kept = (given != implied) & (odds >= _LEAST_ODDS)
        matrix = coo_array((odds[kept], (given[kept], implied[kept])), (self._graph.relations,) * 2)
        return largest_in_rows(matrix, IMPLIED_RELATIONS)

    def odds(self, given: np.ndarray, asked: np.ndarray) -> np.ndarray:
        """The `implications` of each pair of directed relations."""
        return values_at(self.implications, given, asked)

    @cached_property
    def _together(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Two directed relations, and about how many ordered pairs have both."""
        links = self.links(is_flipped=False)
        counts = cooccurrence(links, links)
        first, second = counts.coords
        both_ways = coo_array(
            (np.r_[counts.data, counts.data], (np.r_[first, first ^ 1], np.r_[second, second ^ 1])), counts.shape
        )
        both_ways.sum_duplicates()
        return both_ways.row, both_ways.col, both_ways.data

    @cached_property
    def _is_symmetric(self) -> np.ndarray:
        given, implied, both = self._together
        mirrored = np.bincount(given, both * (given ^ 1 == implied), self._graph.relations)
        return mirrored >= _MOSTLY * np.maximum(self._graph.frequency, 1)

    @cached_property
    def _restatements(self) -> np.ndarray:
        """Sorted `relation << 32 | a relation that restates it`."""
        return np.sort(find_restatements(Links(self._dataset.train)) @ [2**32, 1])


@kernel
def _find_pairs(partner_ptr: np.ndarray, partner: np.ndarray, claims: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By claim: the pair of its two ends, or -1; and 1 if the answer is that pair's owner."""
    pair, is_flipped = np.empty(len(claims), np.int64), np.empty(len(claims), np.int64)
    for row in range(len(claims)):
        pair[row], is_flipped[row] = find_pair(partner_ptr, partner, claims[row, 0], claims[row, 2])
    return pair, is_flipped
