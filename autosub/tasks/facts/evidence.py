"""The features from which a triple's probability is made: the model's scores from both of its ends, and counts."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from autosub.data.dataset import LeaveOut
from autosub.sampling.subgraph.queries import make_queries
from autosub.tasks.facts.gaps import Gaps
from autosub.tasks.facts.pairs import Pairs, forwards, reverse
from autosub.tasks.facts.telling import Tell, ignore
from autosub.tasks.link.answer_distribution import AnswerDistribution
from autosub.tasks.link.learner import LinkLearner
from autosub.tasks.threads import available_cores, thread_pool

OPINION = 5
"""How many figures `opinions` gives for a claim."""
QUICK_ENTITIES = 128
"""The size of the subgraphs of a quick view."""
_QUICK_BATCH = 64
_BATCHES_A_ROUND = 64
_LEAST_LOG = -25.0


class View(NamedTuple):
    """One way to ask the model about a triple. Each needs a calibration of its own."""

    is_alone: bool
    """Ask the predictor without the scorers, which may have memorised the triple, and hide the triple's edge."""
    ends: int = 2
    """Ask from so many ends of the triple."""
    is_quick: bool = False
    """Ask on a small subgraph."""


WHOLE, ALONE = View(is_alone=False), View(is_alone=True)
ONE_ENDED = View(is_alone=True, ends=1)
QUICK = View(is_alone=True, ends=1, is_quick=True)
COUNTS = View(is_alone=True, ends=0)


class Features(NamedTuple):
    """What a classifier reads of some claims."""

    values: np.ndarray
    """`[claims, figures]`."""
    relation: np.ndarray
    """`[claims]`: directed."""
    guess: np.ndarray
    """`[claims]`: the log of how often such a claim would be held out, if the model and the gaps were exact."""

    def take(self, rows: np.ndarray) -> "Features":
        """Those of some claims."""
        return Features(*(array[rows] for array in self))


def opinions(distribution: AnswerDistribution, query: np.ndarray, answer: np.ndarray) -> np.ndarray:
    """`[pairs, OPINION]`, for pairs of a query's number and an entity. The first column is the log-probability."""
    scored, position = distribution.scored, distribution.positions(query, answer)
    best = np.full(len(distribution.rest), _LEAST_LOG, scored.score.dtype)
    np.maximum.at(best, scored.query[~distribution.known], scored.score[~distribution.known])
    own, best, rest = np.maximum(
        [distribution.score(query, answer), best[query], distribution.rest[query]] - distribution.normaliser[query],
        _LEAST_LOG,
    )
    return np.column_stack([own, np.exp(own), best, rest, (position >= 0) & distribution.inside[position]])


class Evidence:
    """Gathers features over the graph of `learner`. `rates` is as for `Gaps`."""

    def __init__(self, learner: LinkLearner, rates: np.ndarray, leave_out: LeaveOut) -> None:
        self.learner, self.graph, self._rates, self._leave_out = learner, learner.dataset.graph, rates, leave_out

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(self.learner.dataset)

    @cached_property
    def gaps(self) -> Gaps:
        return Gaps(self.learner.dataset, self.pairs, self._rates)

    def features(self, triples: np.ndarray, view: View, tell: Tell = ignore) -> Features:
        """Of `[n, 3]` triples. A triple's features do not depend on the other triples."""
        claims = self.oriented(triples)
        said = self.ask(np.r_[claims, reverse(claims)][: view.ends * len(claims)], view, tell)
        return self.combine(claims, view, *said.reshape(view.ends, len(claims), OPINION))

    def oriented(self, triples: np.ndarray) -> np.ndarray:
        """Each triple as a claim from the end that has fewer known answers, where a query says most."""
        claims = forwards(triples)
        from_head, from_tail = (self.gaps.answers(end[:, 0], end[:, 1]) for end in (claims, reverse(claims)))
        return np.where((from_tail < from_head)[:, None], reverse(claims), claims)

    def ask(self, claims: np.ndarray, view: View, tell: Tell = ignore) -> np.ndarray:
        """The `opinions` about `claims`. Those that share a query and hide nothing share its cost."""
        left_out = np.full(len(claims), -1)
        if view.is_alone:
            edges = self.pairs.between(claims)
            hiding = edges.claim[edges.hidden(claims, self._leave_out)]
            left_out[hiding] = claims[hiding, 2]
        queries, query = np.unique(np.c_[claims[:, :2], left_out], axis=0, return_inverse=True)
        order = np.argsort(query, kind="stable")
        starts = np.searchsorted(query[order], np.arange(len(queries) + 1))

        found = np.empty((len(claims), OPINION))

        def read(distribution: AnswerDistribution, first: int) -> int:
            last = first + len(distribution.rest)
            rows = order[starts[first] : starts[last]]
            found[rows] = opinions(distribution, query[rows] - first, claims[rows, 2])
            return last

        for asked in self.each_batch(queries, view, read):
            tell(f"Asked {asked:,} of {len(queries):,} queries")
        return found

    def each_batch[T](
        self, queries: np.ndarray, view: View, read: Callable[[AnswerDistribution, int], T]
    ) -> Iterator[T]:
        """What `read` makes of each batch's distribution and the number of its first query, in order, on all cores.

        `queries` has rows (entity, directed relation), and in a third column perhaps an answer to hide, or -1.
        """
        learner = self.learner
        sizes = learner.sizes.shrunk(QUICK_ENTITIES) if view.is_quick else learner.sizes
        size = _QUICK_BATCH if view.is_quick else learner.scoring_batch(sizes)
        predict = learner.predict_alone if view.is_alone else learner.predict

        def one(first: int) -> T:
            entity, relation, *left_out = queries[first : first + size].T
            answer = left_out[0] if left_out else None
            return read(predict(make_queries(self.graph, entity, relation, answer, self._leave_out), sizes), first)

        firsts = range(0, len(queries), size)
        with thread_pool(min(available_cores(), len(firsts))) as pool:
            for start in range(0, len(firsts), _BATCHES_A_ROUND):
                yield from pool.map(one, firsts[start : start + _BATCHES_A_ROUND])

    def combine(self, claims: np.ndarray, view: View, *ends: np.ndarray) -> Features:
        """The features of `claims`, given any `opinions`: from their own end, and then from the other."""
        edges, count = self.pairs.between(claims), len(claims)
        is_hidden = edges.hidden(claims, self._leave_out) & view.is_alone
        hidden, own = (np.bincount(edges.claim, weights, count) for weights in (is_hidden, edges.is_own & is_hidden))
        odds = self.pairs.odds(edges.relation, claims[edges.claim, 1]) * ~is_hidden
        implied = np.bincount(edges.claim, odds, count) * self._rates[claims[:, 1]]
        is_linked = np.bincount(edges.claim, ~is_hidden, count) > 0
        edges_of_relation = self.graph.frequency[claims[:, 1]]
        columns = [np.log1p(100 * implied), is_linked, claims[:, 0] == claims[:, 2], np.log1p(edges_of_relation)]

        log_gaps = []
        for entity, relation, _ in (claims.T, reverse(claims).T):
            answers = self.gaps.answers(entity, relation) - own.astype(np.int64)
            log_gaps.append(np.log(self.gaps.of(entity, relation, own > 0) + np.minimum(implied, 1)))
            columns += [log_gaps[-1], np.log1p(answers), answers == 0, np.log1p(self.graph.degree[entity] - hidden)]
        guesses = [log_gap + end[:, 0] for log_gap, end in zip(log_gaps, ends, strict=False)]
        guess = np.mean(guesses or log_gaps, axis=0)
        return Features(np.column_stack([guess, *columns, *ends]), claims[:, 1], guess)
