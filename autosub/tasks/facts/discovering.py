"""The most probable missing links of a whole graph.

Queries are asked in the order of their gaps, until further ones stop reaching the top. Their answers, judged from that
end alone, fill a pool, and only the pool is judged from both ends.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from autosub.data.keys import keys_of, spans
from autosub.tasks.facts.counting import places_in_groups, values_at
from autosub.tasks.facts.evidence import OPINION, WHOLE, opinions
from autosub.tasks.facts.newcomers import has_newcomer
from autosub.tasks.facts.pairs import Pairs, as_triples, forwards, reverse
from autosub.tasks.facts.probability_model import ProbabilityModel
from autosub.tasks.facts.telling import Tell
from autosub.tasks.link.answer_distribution import AnswerDistribution
from autosub.tasks.link.type_filter import TypeFilter

LEAST_QUERIES = 3000
"""So many are asked before the search may stop. If the lists allow no more than these, all are asked."""
QUERIES_A_LINK = 30
"""With `LEAST_QUERIES`, bounds the search by the number of links that are wanted."""
_SETTLED = 0.02
"""The search stops when the last third of its queries brought less than this share of the top."""
_FIRST_ROUND, _LARGEST_ROUND = 64, 1024
_POOL, _SPARE = 3, 100
"""The pool holds so many times the links that are wanted, and so many more."""
_MARGIN = 20
"""An answer is judged if its query's gap times its probability comes within this factor of entering the pool."""
_ALWAYS_JUDGED = 2
"""A query's first answers are judged whatever its gap, which the model may know better than the counts."""
_SHORT_LIST = 5000
"""Each entity of so short a list is judged as an answer, also outside the subgraph."""
_POPULAR = 100
"""So many of a relation's most frequent answers are judged for an entity with no edge, whose subgraph may be empty."""


@dataclass(frozen=True)
class Wanted:
    """Which links to look for. Relations and entities are arrays of distinct ids.

    An entity that has no edge, or a type that `types` finds unusual at its end, is wanted only if a list names it.
    """

    top: int
    relations: np.ndarray
    types: TypeFilter
    heads: np.ndarray | None = None
    tails: np.ndarray | None = None
    per_entity: int | None = None
    """The most links that an entity may be in, at either end."""
    is_exhaustive: bool = False
    """Ask every query, however small its gap."""


class _Pool(NamedTuple):
    """Candidates, as claims from the end that found them."""

    claims: np.ndarray
    said: np.ndarray
    estimate: np.ndarray
    found_at: np.ndarray
    """How many queries had been asked before."""

    def take(self, rows: np.ndarray) -> "_Pool":
        return _Pool(*(array[rows] for array in self))


def most_probable(probability_model: ProbabilityModel, wanted: Wanted, tell: Tell) -> tuple[np.ndarray, np.ndarray]:
    """The triples that are `wanted`, best first, and their probabilities. `tell` is told of progress."""
    evidence = probability_model.evidence
    tell("Calibrating, if this model is used for the first time")
    pool = _Search(probability_model, wanted).run(tell)
    tell(f"Judging the best {len(pool.claims):,} candidates from their other ends")
    triples = as_triples(pool.claims)
    claims, ends = evidence.oriented(triples), np.array([pool.said, evidence.ask(reverse(pool.claims), WHOLE)])
    ends = np.where(claims[:, 1:2] == pool.claims[:, 1:2], ends, ends[::-1])
    probability = probability_model.calibration.whole(evidence.combine(claims, WHOLE, *ends))
    is_new = has_newcomer(evidence.graph, triples)
    probability[is_new] = pool.estimate[is_new]  # which is final for these
    order = np.argsort(-probability, kind="stable")
    best = order[choose(evidence.pairs, triples[order], wanted.top, wanted.per_entity)[0]]
    return triples[best], probability[best]


def choose(pairs: Pairs, triples: np.ndarray, top: int, per_entity: int | None) -> tuple[list[int], list[int]]:
    """The rows of the first `top` distinct facts that keep within `per_entity`; and the rows that restate those."""
    chosen: list[int] = []
    restating: list[int] = []
    uses: Counter[int] = Counter()
    stated: dict[tuple[int, int], list[int]] = defaultdict(list)
    claims = forwards(triples)
    claims = np.where(claims[:, :1] > claims[:, 2:], reverse(claims), claims)
    for row, (first, relation, second) in enumerate(claims.tolist()):
        if len(chosen) == top:
            break
        earlier = stated[first, second]
        if any(pairs.restates(other, relation) or pairs.restates(relation, other) for other in earlier):
            restating.append(row)
        elif per_entity is None or max(uses[first], uses[second]) < per_entity:
            chosen.append(row)
            earlier.append(relation)
            uses.update({first, second})
    return chosen, restating


class _Search:
    """Fills the pool."""

    def __init__(self, probability_model: ProbabilityModel, wanted: Wanted) -> None:
        self._probability_model, self._evidence, self._wanted = probability_model, probability_model.evidence, wanted
        graph, pairs = probability_model.evidence.graph, probability_model.evidence.pairs
        # With lists, queries are asked from the shorter, and their answers must be in the other.
        lists = [(ids, side) for side, ids in enumerate((wanted.heads, wanted.tails)) if ids is not None]
        lists.sort(key=lambda each: len(each[0]))
        self._askers = lists[0][0] if lists else np.flatnonzero(graph.degree)
        self._answers = lists[1][0] if len(lists) > 1 else None
        self._relations = (2 * wanted.relations[:, None] + ([lists[0][1]] if lists else [0, 1])).ravel()
        self._has_loops = pairs.has_loops()
        self._gaps = probability_model.evidence.gaps.listed
        if len(newcomers := self._askers[graph.degree[self._askers] == 0]):
            self._gaps = self._gaps + probability_model.calibration.newcomers.listed(newcomers, len(graph.degree))

        # An entity fills up with links that are later dropped, so a limit needs a deeper pool.
        self._per_entity = wanted.per_entity and _POOL * wanted.per_entity
        self._size = _POOL * wanted.top * (2 if wanted.per_entity else 1) + _SPARE
        self._pool = _Pool(np.zeros((0, 3), np.int64), np.zeros((0, OPINION)), np.zeros(0), np.zeros(0, np.int64))
        self._threshold = 0.0

    def run(self, tell: Tell) -> _Pool:
        """Ask until the top has settled."""
        every, wanted = len(self._askers) * len(self._relations), self._wanted
        asks_all = wanted.is_exhaustive or every <= LEAST_QUERIES
        promising = None if asks_all else self._promising(LEAST_QUERIES + QUERIES_A_LINK * wanted.top)
        total = every if promising is None else len(promising)
        for rows in _rounds(total):
            if promising is None:
                asker, relation = np.divmod(rows, len(self._relations))
                self._add(np.column_stack([self._askers[asker], self._relations[relation]]), rows[0])
            else:
                self._add(promising[rows], rows[0])
            asked = rows[-1] + 1
            tell(f"Asked {asked:,} of {'' if asks_all else 'at most '}{total:,} queries")
            if not asks_all and asked >= LEAST_QUERIES and self._is_settled(asked):
                break
        return self._pool

    def _promising(self, count: int) -> np.ndarray:
        """The `count` queries with the largest gaps, largest first."""
        listed = self._gaps.tocoo()
        rows = np.flatnonzero(np.isin(listed.row, self._askers) & np.isin(listed.col, self._relations))
        rows = rows[np.argsort(-listed.data[rows], kind="stable")[:count]]
        return np.column_stack([listed.row[rows], listed.col[rows]]).astype(np.int64)

    def _is_settled(self, asked: int) -> bool:
        pool, wanted = self._pool, self._wanted
        top, _ = choose(self._evidence.pairs, as_triples(pool.claims), wanted.top, wanted.per_entity)
        return len(top) == wanted.top and float(np.mean(pool.found_at[top] > 2 / 3 * asked)) < _SETTLED

    def _add(self, queries: np.ndarray, asked_before: int) -> None:
        """Ask `queries`, and keep the best of their answers and of the pool, best first."""
        evidence = self._evidence
        claims, said, number = map(np.concatenate, zip(*evidence.each_batch(queries, WHOLE, self._read), strict=True))
        is_wanted = self._are_wanted(claims)
        claims, said, number = claims[is_wanted], said[is_wanted], number[is_wanted]
        estimate = self._probability_model.calibration.one_end(evidence.combine(claims, WHOLE, said))
        is_new = has_newcomer(evidence.graph, claims)
        estimate[is_new] = self._probability_model.probabilities(as_triples(claims[is_new]))
        found = _Pool(claims, said, estimate, asked_before + number).take(estimate >= self._threshold)
        pool = _Pool(*map(np.concatenate, zip(self._pool, found, strict=True)))

        _, first, same = np.unique(keys_of(as_triples(pool.claims)), return_index=True, return_inverse=True)
        np.maximum.at(pool.estimate, first[same], pool.estimate.copy())
        pool = pool.take(first[np.argsort(-pool.estimate[first], kind="stable")])
        chosen, restating = choose(evidence.pairs, as_triples(pool.claims), self._size, self._per_entity)
        self._pool = pool.take(np.array(sorted(chosen + restating), np.int64))
        self._threshold = self._pool.estimate[-1] if len(chosen) == self._size else 0.0

    def _are_wanted(self, claims: np.ndarray) -> np.ndarray:
        """Whether each end of each claim comes from a list, or else has an edge and a usual type."""
        wanted, (head, relation, tail) = self._wanted, as_triples(claims).T
        is_wanted = np.ones(len(claims), bool)
        for listed, entity, answered in ((wanted.heads, head, 2 * relation + 1), (wanted.tails, tail, 2 * relation)):
            if listed is not None:
                continue
            is_wanted &= self._evidence.graph.degree[entity] > 0
            for directed in np.unique(answered).tolist():
                if (is_usual := wanted.types.usual(directed)) is not None:
                    is_wanted &= (answered != directed) | is_usual[entity]
        return is_wanted

    def _read(self, distribution: AnswerDistribution, first: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The new answers of a batch that might enter the pool: as claims, their opinions, and their queries."""
        asked = np.column_stack([distribution.queries.head, distribution.queries.relation])
        query, answer = self._candidates(distribution)
        probability = np.exp(distribution.log_probability(query, answer))
        gap = values_at(self._gaps, *asked.T)
        order = np.argsort(-probability, kind="stable")
        query, answer, probability = query[order], answer[order], probability[order]
        place = places_in_groups(query)
        is_near = (place < _ALWAYS_JUDGED) | (
            (_MARGIN * gap[query] * probability >= self._threshold) & (place < self._size)
        )
        query, answer = query[is_near], answer[is_near]

        claims = np.column_stack([asked[query], answer])
        is_odd_loop = (claims[:, 0] == answer) & ~self._has_loops[claims[:, 1] >> 1]
        is_new = ~self._evidence.pairs.states(claims) & ~is_odd_loop
        return claims[is_new], opinions(distribution, query[is_new], answer[is_new]), first + query[is_new]

    def _candidates(self, distribution: AnswerDistribution) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a query's number and an entity that it may have as a new answer."""
        answers, scored = self._answers, distribution.scored
        if answers is not None and len(answers) <= _SHORT_LIST:
            query, answer = (
                np.repeat(np.arange(len(distribution.rest)), len(answers)),
                np.tile(answers, len(distribution.rest)),
            )
            claims = np.column_stack([distribution.queries.head[query], distribution.queries.relation[query], answer])
            is_allowed = ~self._evidence.pairs.holds(claims)
        else:
            pairs = np.c_[scored.query, scored.entity][~distribution.known]
            query, answer = np.r_[pairs, _popular_for_newcomers(distribution)].T
            is_allowed = np.ones(len(query), bool) if answers is None else np.isin(answer, answers)
        return query[is_allowed], answer[is_allowed]


def _popular_for_newcomers(distribution: AnswerDistribution) -> np.ndarray:
    """Rows of the number of a query whose entity has no edge, and a frequent answer that is no candidate yet."""
    graph, queries = distribution.graph, distribution.queries
    first, last = graph.answer_ptr[queries.relation], graph.answer_ptr[queries.relation + 1]
    counts = np.minimum(last - first, _POPULAR) * (graph.degree[queries.head] == 0)
    query, answer = np.repeat(np.arange(len(counts)), counts), graph.answer[spans(first, counts)].astype(np.int64)
    return np.c_[query, answer][distribution.positions(query, answer) < 0]


def _rounds(total: int) -> Iterator[np.ndarray]:
    """The numbers below `total`, in runs that grow, since the first have no threshold to spare them work."""
    first = 0
    while first < total:
        last = min(first + min(max(first, _FIRST_ROUND), _LARGEST_ROUND), total)
        yield np.arange(first, last)
        first = last
