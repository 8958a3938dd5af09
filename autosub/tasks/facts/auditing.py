"""The least credible facts of a graph.

Credibility is learnt by telling the graph's own facts from made-up errors. The chance of being held out would not do:
it is low for every fact of a relation with many possible answers.

Three passes narrow the facts down. All read counts and cross-fitted embeddings. The second also asks the predictor on
small subgraphs, and the third on full ones.
"""

import numpy as np

from autosub.data.cache import digest
from autosub.tasks.facts.calibration import Curve
from autosub.tasks.facts.classifier import Classifier, Examples
from autosub.tasks.facts.corrupting import made_up_errors
from autosub.tasks.facts.cross_fitting import CrossFitted
from autosub.tasks.facts.evidence import COUNTS, ONE_ENDED, QUICK, Features, View
from autosub.tasks.facts.meanings import WRONG_FACTS
from autosub.tasks.facts.pairs import forwards
from autosub.tasks.facts.probability_model import ProbabilityModel
from autosub.tasks.facts.telling import Tell

FACTS, ERRORS = 5000, 4500
"""The most examples of each kind that credibility is learnt from."""
_ERRORS_A_FACT = 3
"""Bounds the errors on a small graph, where more would repeat."""
_ERRORS_KEPT = 0.75
"""The share of made-up errors that the first pass lets through. So it drops few facts where embeddings say little."""
_FINALISTS_A_ROW, _SPARE_FINALISTS = 3, 1000
"""The last pass judges so many times the rows that are wanted, and so many more."""
_ROUND = 2**12
_PROBES = 16


def least_credible(
    probability_model: ProbabilityModel, relations: np.ndarray, top: int, tell: Tell
) -> tuple[np.ndarray, np.ndarray]:
    """The `top` least credible facts of some `relations`, worst first, and their probabilities."""
    facts, auditor = probability_model.evidence.learner.dataset.train, Auditor(probability_model, tell)
    suspects = facts[np.isin(facts[:, 1], relations)]
    finalists = _FINALISTS_A_ROW * top + _SPARE_FINALISTS
    if len(suspects) > finalists:
        bound = np.quantile(auditor.credibility(auditor.errors, COUNTS), _ERRORS_KEPT) if len(auditor.errors) else 1
        credibility = auditor.credibility(suspects, COUNTS)
        suspects = suspects[_lowest(credibility, max(finalists, int((credibility <= bound).sum())))]
    if len(suspects) > finalists:
        suspects = suspects[_lowest(auditor.credibility(suspects, QUICK), finalists)]
    credibility = auditor.credibility(suspects, ONE_ENDED)
    worst = _lowest(credibility, top)
    return suspects[worst], credibility[worst]


def _lowest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(values, kind="stable")[:count]


class Auditor:
    """Judges triples of the graph of `probability_model`, without their own edges. `tell` is told of progress.

    Attributes:
        errors: The made-up errors that it learns from.
    """

    def __init__(self, probability_model: ProbabilityModel, tell: Tell) -> None:
        self._probability_model, self._evidence, self._tell = probability_model, probability_model.evidence, tell
        dataset = probability_model.evidence.learner.dataset
        self._embeddings = CrossFitted(dataset, tell)
        generator = np.random.RandomState(0)  # a stream that NumPy never changes
        self._facts = dataset.train[generator.permutation(len(dataset.train))[:FACTS]]
        self.errors = made_up_errors(
            probability_model.evidence, min(ERRORS, _ERRORS_A_FACT * len(self._facts)), generator
        )
        # A few scores stand for the embeddings, which a later release may train in another way.
        self._key = digest(dataset.fingerprint, self._embeddings.scores(forwards(self._facts[:_PROBES])).round(2))

    def credibility(self, triples: np.ndarray, view: View) -> np.ndarray:
        """`[n]`: the chance that each is true, if it stands in the graph."""
        classifier = self._probability_model.calibration.classifier(
            f"credibility {self._key} {view}", lambda: self._examples(view)
        )
        curve, found = Curve(classifier, shift=float(np.log(WRONG_FACTS - 1))), np.empty(len(triples))
        doing = {COUNTS: "Sifted", QUICK: "Screened"}.get(view, "Judged")
        for first in range(0, len(triples), _ROUND):
            last = min(first + _ROUND, len(triples))
            found[first:last] = curve(self._features(triples[first:last], view))
            self._tell(f"{doing} {last:,} of {len(triples):,} triples")
        return found

    def _features(self, triples: np.ndarray, view: View) -> Features:
        features = self._evidence.features(triples, view)
        scores = self._embeddings.scores(self._evidence.oriented(triples))
        return features._replace(values=np.column_stack([features.values, scores]))

    def _examples(self, view: View) -> Examples:
        """Facts and errors, weighed so that log-odds of zero mean that both are as likely."""
        self._tell("Learning what errors look like in this graph")
        facts, errors = self._facts, self.errors
        features = self._features(np.r_[facts, errors], view)
        is_fact = np.arange(len(facts) + len(errors)) < len(facts)
        examples = Examples(features, is_fact, bias=np.log(len(facts) / max(len(errors), 1)))

        # The graph's own errors pass for facts, so a first fit finds as many as are assumed, and they are left out.
        log_odds = Classifier.fit(examples, self._evidence.graph.relations).log_odds(features)
        return examples.take(~is_fact | (log_odds >= np.quantile(log_odds[is_fact], 1 / WRONG_FACTS)))
