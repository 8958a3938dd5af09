"""The probabilities of triples."""

from functools import cached_property

import numpy as np

from autosub.tasks.facts.calibration import Calibration
from autosub.tasks.facts.evidence import QUICK, WHOLE, Evidence
from autosub.tasks.facts.meanings import Meaning, with_newcomers
from autosub.tasks.facts.newcomers import from_newcomer, has_newcomer
from autosub.tasks.facts.pairs import forwards, reverse
from autosub.tasks.facts.telling import Tell, ignore
from autosub.tasks.link.learner import LinkLearner

SHORTLIST = 16
"""The fewest relations between two entities that the model is asked about."""


class ProbabilityModel:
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
        return self.wording.sentence

    @cached_property
    def wording(self) -> Meaning:
        """What its probabilities mean, as a phrase and as a sentence."""
        meaning = self.calibration.meaning
        if self.evidence.graph.degree.all():
            return meaning
        return with_newcomers(meaning, len(self.calibration.newcomers.facts))

    @cached_property
    def evidence(self) -> Evidence:
        """Over the graph to reason over."""
        return self.calibration.evidence_on(self._reasoning)

    def known(self, triples: np.ndarray) -> np.ndarray:
        """Whether the graph holds each triple."""
        return self.evidence.pairs.holds(forwards(triples))

    def probabilities(self, triples: np.ndarray, tell: Tell = ignore, quick: bool = False) -> np.ndarray:
        """`[n]`. A triple that the graph holds is judged as if it were missing.

        Such a triple hides its own edge and so shares no query, which is why it gets the view `QUICK`. With `quick`,
        all triples do but those of an entity with no edge.
        """
        calibration, evidence, found = self.calibration, self.evidence, np.empty(len(triples))
        is_new = has_newcomer(evidence.graph, triples)
        is_quick = ~is_new & (quick | self.known(triples))
        if (is_whole := ~is_new & ~is_quick).any():
            found[is_whole] = calibration.whole(evidence.features(triples[is_whole], WHOLE, tell))
        if is_quick.any():
            found[is_quick] = calibration.quick(evidence.features(triples[is_quick], QUICK, tell))
        if is_new.any():
            claims = from_newcomer(evidence.graph, triples[is_new])
            said = evidence.ask(claims, WHOLE, tell)
            found[is_new] = calibration.newcomer(calibration.newcomers.features(evidence, claims, said))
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
