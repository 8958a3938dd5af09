"""The least credible facts of a graph.

Credibility is learnt by telling the graph's own facts from made-up errors. The chance of being held out would not do:
it is low for every fact of a relation with many possible answers.
"""

from collections.abc import Callable

import numpy as np

from autosub.tasks.facts.calibration import Curve
from autosub.tasks.facts.classifier import Classifier, Examples
from autosub.tasks.facts.corrupting import made_up_errors
from autosub.tasks.facts.evidence import ONE_ENDED, QUICK, Evidence, View
from autosub.tasks.facts.judge import Judge
from autosub.tasks.facts.meanings import WRONG_FACTS

FACTS, ERRORS = 8000, 6000
"""The most examples of each kind that credibility is learnt from."""
_ERRORS_A_FACT = 3
"""Bounds the errors on a small graph, where more would repeat."""
_SUSPECTS, _SPARE = 6, 1000
"""A small subgraph misses many true answers, so it only screens: for so many times the rows wanted, and some more."""
_ROUND = 2**12


def least_credible(
    judge: Judge, relations: np.ndarray, top: int, tell: Callable[[str], object]
) -> tuple[np.ndarray, ...]:
    """The `top` least credible facts of some `relations`, worst first, and their probabilities."""
    facts = judge.evidence.learner.dataset.train
    suspects, count = facts[np.isin(facts[:, 1], relations)], _SUSPECTS * top + _SPARE
    if len(suspects) > count:
        suspects, _ = _worst(judge, suspects, count, QUICK, tell)
    return _worst(judge, suspects, top, ONE_ENDED, tell)


def _worst(
    judge: Judge, facts: np.ndarray, top: int, view: View, tell: Callable[[str], object]
) -> tuple[np.ndarray, np.ndarray]:
    tell("Learning what errors look like in this graph")
    curve, worst, probability = credibility(judge, view), np.zeros((0, 3), np.int64), np.zeros(0)
    for first in range(0, len(facts), _ROUND):
        triples = facts[first : first + _ROUND]
        probability = np.r_[probability, curve(judge.evidence.features(triples, view))]
        kept = np.argsort(probability, kind="stable")[:top]
        worst, probability = np.r_[worst, triples][kept], probability[kept]
        tell(f"{'Screened' if view.is_quick else 'Judged'} {first + len(triples):,} of {len(facts):,} facts")
    return worst, probability


def credibility(judge: Judge, view: View) -> Curve:
    """The chance that a fact of the judge's graph is true, from its features in `view`."""
    name = f"credibility on {judge.evidence.learner.dataset.fingerprint} in {view}"
    classifier = judge.calibration.classifier(name, lambda: _examples(judge.evidence, view))
    return Curve(classifier, shift=float(np.log(WRONG_FACTS - 1)))


def _examples(evidence: Evidence, view: View) -> Examples:
    """Facts and errors, weighed so that log-odds of zero mean that both are as likely."""
    generator = np.random.RandomState(0)  # a stream that NumPy never changes
    train = evidence.learner.dataset.train
    facts = train[generator.permutation(len(train))[:FACTS]]
    errors = made_up_errors(evidence, min(ERRORS, _ERRORS_A_FACT * len(facts)), generator)
    features = evidence.features(np.r_[facts, errors], view)
    is_fact = np.arange(len(facts) + len(errors)) < len(facts)
    examples = Examples(features, is_fact, bias=np.log(len(facts) / max(len(errors), 1)))

    # The graph's own errors pass for facts, so a first fit finds as many as are assumed, and they are left out.
    log_odds = Classifier.fit(examples, evidence.graph.relations).log_odds(features)
    return examples.take(~is_fact | (log_odds >= np.quantile(log_odds[is_fact], 1 / WRONG_FACTS)))
