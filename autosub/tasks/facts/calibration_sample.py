"""A sample of the triples that training lacks, each marked by whether validation holds it.

Nearly all such triples are absurd, and a uniform sample would hold none that matters. So a triple gets in by one of
three routes, and its chance of each is recorded:

1. It is among the best answers of a query that was drawn by its gap.
2. It was drawn from the model's answers to such a query, by their probabilities.
3. It was drawn from validation.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from autosub.data.keys import distinct, occur_in
from autosub.sampling.subgraph.queries import make_queries
from autosub.tasks.facts.counting import values_at
from autosub.tasks.facts.evidence import OPINION, WHOLE, Evidence, opinions
from autosub.tasks.facts.pairs import as_triples, forwards, reverse
from autosub.tasks.link.answer_distribution import AnswerDistribution

QUERIES, BEST, DRAWN, FACTS = 1200, 1000, 500, 600
"""About how many queries are drawn, and how many triples come by each route."""
_USUAL_EDGES, _OVERHEAD_EDGES, _MOST_GROWTH = 20_000, 6000, 2.5
"""A sample grows where subgraphs have fewer edges than usual. Besides its edges, a query costs about so many more."""
MOST_ASKING = 100_000
"""On a larger graph, queries are drawn from about so many random entities: listing all gaps would take gigabytes."""
_PROBES = 16
_LEAST_BEST = 0.01
"""An answer that is expected to be held out less often than this is not among the best."""


class CalibrationSample(NamedTuple):
    """All arrays have a row for each sampled triple."""

    triples: np.ndarray
    is_held_out: np.ndarray
    chance: np.ndarray
    """Of being sampled, for such a triple outside validation."""
    chance_if_held_out: np.ndarray
    from_head: np.ndarray
    from_tail: np.ndarray
    """The whole model's `opinions`."""

    def said_about(self, claims: np.ndarray) -> np.ndarray:
        """`[2, triples, OPINION]`: the opinions from the own end of each triple's claim, and then from the other."""
        ends = np.array([self.from_head, self.from_tail])
        return np.where(claims[:, 1:2] & 1, ends[::-1], ends)


def draw_sample(
    evidence: Evidence, valid: np.ndarray, askers: np.ndarray, gaps_of: Callable[[np.ndarray], csr_array], entities: int
) -> CalibrationSample:
    """Sample over the training graph of `evidence`.

    Args:
        evidence: Of a saved model, on its own splits.
        valid: The held-out facts.
        askers: The sorted entities whose queries may be drawn.
        gaps_of: Gives `[entities, directed relations]` with only the rows of some sorted entities filled. Only a
            query with a gap is drawn.
        entities: Only ids below this can be answers, since `valid` has no facts about others.
    """
    generator = np.random.RandomState(0)  # a stream that NumPy never changes
    growth = _growth(evidence)
    facts = valid[generator.permutation(len(valid))[:FACTS]].astype(np.int64)
    asking_share = min(MOST_ASKING / max(len(askers), 1), 1)
    gaps = gaps_of(askers[np.random.RandomState(1).random_sample(len(askers)) < asking_share])
    listed = gaps.tocoo()
    query_scale, draw_scale = _scale_for(listed.data, round(growth * QUERIES)), DRAWN / max(listed.data.sum(), 1e-9)
    design = _Design(evidence, gaps, entities, query_scale, draw_scale)
    is_drawn = generator.random_sample(len(listed.data)) < query_scale * listed.data
    queries = np.column_stack([listed.row[is_drawn], listed.col[is_drawn]]).astype(np.int64)

    def read(distribution: AnswerDistribution, first: int) -> tuple[np.ndarray, ...]:
        return design.answers(distribution, np.random.RandomState(first))

    empty = np.zeros((0, 3), np.int64), np.zeros((0, OPINION)), np.zeros(0, bool)
    claims, said, is_chosen = map(np.concatenate, zip(empty, *evidence.each_batch(queries, WHOLE, read), strict=True))
    merit = design.merit(claims, said)
    best_scale = _scale_for(merit, round(growth * BEST))
    is_chosen |= generator.random_sample(len(claims)) < best_scale * merit
    triples = distinct(np.r_[as_triples(claims[is_chosen]), facts]).astype(np.int64)
    triples = triples[(triples[:, ::2] < entities).all(axis=1)]  # a scorer may propose any entity
    triples = triples[~evidence.pairs.holds(forwards(triples))]

    both_ends = np.r_[forwards(triples), reverse(forwards(triples))]
    said = _complete(evidence, both_ends, claims, said)
    if asking_share < 1:
        design = design._replace(gaps=gaps_of(np.unique(both_ends[:, 0])))
    from_head, from_tail = np.split(asking_share * design.chance(both_ends, said, best_scale), 2)
    chance = from_head + from_tail - from_head * from_tail
    fact_chance = len(facts) / max(len(valid), 1)
    arrays = triples, occur_in(triples, valid), chance, chance + fact_chance * (1 - chance), *np.split(said, 2)
    # A fact that no rival could stand beside says nothing.
    return CalibrationSample(*(array[chance > 0] for array in arrays))


def _growth(evidence: Evidence) -> float:
    """Sparse graphs need a larger sample, since their gaps are spread evenly. Their queries cost less, too."""
    learner, train = evidence.learner, evidence.learner.dataset.train
    head, relation, _ = forwards(train[:: len(train) // _PROBES + 1]).T
    edges = len(learner.subgraphs(make_queries(evidence.graph, head, relation), learner.sizes).weight) / len(head)
    return float(np.clip((_USUAL_EDGES + _OVERHEAD_EDGES) / (edges + _OVERHEAD_EDGES), 1, _MOST_GROWTH))


class _Design(NamedTuple):
    """The chances of the first two routes."""

    evidence: Evidence
    gaps: csr_array
    entities: int
    query_scale: float
    """A query is drawn with its gap times this as its chance."""
    draw_scale: float
    """The draws of the second route for each unit of gap."""

    def answers(self, distribution: AnswerDistribution, generator: np.random.RandomState) -> tuple[np.ndarray, ...]:
        """The claims of a batch that may be sampled, their `opinions`, and whether the second route drew each."""
        asked = np.column_stack([distribution.queries.head, distribution.queries.relation])
        gap, scored = self._gap(asked), distribution.scored
        draws = self._draws(gap)
        probability = np.exp(
            scored.score - distribution.normaliser[scored.query], where=~distribution.known, out=0 * scored.score
        )
        is_drawn = generator.poisson(draws[scored.query] * probability) > 0
        is_kept = is_drawn | (gap[scored.query] * probability >= _LEAST_BEST)
        query, answer = [scored.query[is_kept]], [scored.entity[is_kept]]

        outside = generator.poisson(draws * np.exp(distribution.rest - distribution.normaliser))
        for number, weight in _popularities(distribution, np.flatnonzero(outside), self.entities):
            weight[scored.entity[(scored.query == number) & (scored.entity < self.entities)]] = 0
            if weight.any():
                answer.append(generator.choice(self.entities, outside[number], p=weight / weight.sum()))
                query.append(np.full(outside[number], number))
        numbers, entity = np.concatenate(query), np.concatenate(answer, dtype=np.int64)
        is_chosen = np.r_[is_drawn[is_kept], np.ones(len(entity) - is_kept.sum(), bool)]
        return np.c_[asked[numbers], entity], opinions(distribution, numbers, entity), is_chosen

    def merit(self, claims: np.ndarray, said: np.ndarray) -> np.ndarray:
        """The first route takes claims in proportion to this. It leaves out what `discover` leaves out."""
        expected = self._gap(claims) * np.exp(said[:, 0])
        is_best = (expected >= _LEAST_BEST) & (said[:, -1] > 0) & ~self.evidence.pairs.states(claims)
        return is_best * expected**2

    def chance(self, claims: np.ndarray, said: np.ndarray, best_scale: float) -> np.ndarray:
        """That each claim is sampled from its own end."""
        gap = self._gap(claims)
        as_best = np.minimum(best_scale * self.merit(claims, said), 1)
        as_drawn = -np.expm1(-self._draws(gap) * np.exp(said[:, 0]))
        return np.minimum(self.query_scale * gap, 1) * (as_best + as_drawn - as_best * as_drawn)

    def _gap(self, queries: np.ndarray) -> np.ndarray:
        return values_at(self.gaps, queries[:, 0], queries[:, 1])

    def _draws(self, gap: np.ndarray) -> np.ndarray:
        """A query that is seldom drawn makes up for it with more answers."""
        return self.draw_scale * np.maximum(gap, 1 / self.query_scale)


def _popularities(
    distribution: AnswerDistribution, queries: np.ndarray, entities: int
) -> Iterator[tuple[int, np.ndarray]]:
    """The number of each of some `queries`, with the `popularity` of all ids below `entities` as its answers.

    Only the answers of its relation are looked up, since any other entity's popularity comes from its degree alone.
    """
    if not len(queries):
        return
    graph = distribution.graph
    by_degree = distribution.degree_part(graph.degree[:entities])
    for query in queries.tolist():
        relation = distribution.queries.relation[query]
        answers = graph.answer[graph.answer_ptr[relation] : graph.answer_ptr[relation + 1]]
        popularity = by_degree.copy()
        popularity[answers] = distribution.popularity(np.full(len(answers), query), answers)
        yield query, popularity


def _scale_for(weights: np.ndarray, count: int) -> float:
    """The factor at which `minimum(factor * weights, 1)` sums to `count`, or else is 1 for every positive weight."""
    falling = np.sort(weights[weights > 0].astype(np.float64))[::-1]
    if len(falling) <= count:
        return 1 / falling.min(initial=1)
    rest = np.cumsum(falling[::-1])[::-1]
    return float(((count - np.arange(count)) / rest[:count]).max())


def _complete(evidence: Evidence, claims: np.ndarray, asked: np.ndarray, said: np.ndarray) -> np.ndarray:
    """The opinions about `claims`, of which those that were `asked` already are taken from what was `said`."""
    _, number = np.unique(np.r_[asked, claims], axis=0, return_inverse=True)
    row = np.full(len(number), -1)
    row[number[: len(asked)]] = np.arange(len(asked))
    row = row[number[len(asked) :]]
    found = np.empty((len(claims), OPINION))
    found[row >= 0], found[row < 0] = said[row[row >= 0]], evidence.ask(claims[row < 0], WHOLE)
    return found
