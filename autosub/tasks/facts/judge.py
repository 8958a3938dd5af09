"""The probabilities of triples."""

from functools import cached_property

import numpy as np

from autosub.tasks.facts.calibration import Calibration
from autosub.tasks.facts.evidence import QUICK, WHOLE, Evidence
from autosub.tasks.facts.pairs import forwards, reverse
from autosub.tasks.link.learner import LinkLearner

SHORTLIST = 16
"""The fewest relations between two entities that the model is asked about."""


class Judge:
    """Gives each triple one probability, whichever end was asked for and whatever else was asked.

    `saved` is a model on its own splits, which calibrate it on first use. `reasoning` is the same model on the graph
    to reason over. Triples are `[n, 3]` arrays of (head, relation, tail), in the ids of `reasoning`.
    """

    def __init__(self, saved: LinkLearner, reasoning: LinkLearner) -> None:
        self._saved, self._reasoning = saved, reasoning

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration(self._saved)

    @property
    def meaning(self) -> str:
        """What its probabilities mean, in a sentence."""
        return self.calibration.meaning.sentence

    @cached_property
    def evidence(self) -> Evidence:
        """Over the graph to reason over."""
        return self.calibration.evidence_on(self._reasoning)

    def known(self, triples: np.ndarray) -> np.ndarray:
        """Whether the graph holds each triple."""
        return self.evidence.pairs.holds(forwards(triples))

    def probabilities(self, triples: np.ndarray) -> np.ndarray:
        """`[n]`. A triple that the graph holds is judged as if it were missing."""
        found, is_known = np.empty(len(triples)), self.known(triples)
        if not is_known.all():
            found[~is_known] = self.calibration.whole(self.evidence.features(triples[~is_known], WHOLE))
        if is_known.any():  # these share no queries, since each hides its own edge
            found[is_known] = self.calibration.quick(self.evidence.features(triples[is_known], QUICK))
        return found

    def rank_relations(self, head: int, tail: int, top: int, include_known: bool = False) -> tuple[np.ndarray, ...]:
        """The `top` most probable relations from `head` to `tail`, best first, and their probabilities.

        Counts choose a shortlist, of the relations that both entities are likeliest to lack.
        """
        graph, gaps = self.evidence.graph, self.evidence.gaps
        triples = np.array([(head, relation, tail) for relation in range(graph.relations // 2)], np.int64)
        claims, is_known = forwards(triples), self.known(triples)
        fit = 1 / (graph.frequency[::2] + 1)
        for entity, relation, _ in (claims.T, reverse(claims).T):
            fit = fit * gaps.of(entity, relation)
        edges = self.evidence.pairs.between(claims)
        fit += np.bincount(edges.claim, self.evidence.pairs.odds(edges.relation, claims[edges.claim, 1]), len(fit))

        order = np.argsort(-fit, kind="stable")
        chosen = np.r_[np.flatnonzero(is_known & include_known), order[~is_known[order]][: max(top, SHORTLIST)]]
        probability = self.probabilities(triples[chosen])
        best = np.argsort(-probability, kind="stable")[:top]
        return chosen[best], probability[best]
