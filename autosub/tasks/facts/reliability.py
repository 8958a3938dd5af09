"""How well a model's probabilities keep their promise on validation triples that did not fit them."""

from dataclasses import dataclass

import numpy as np

from autosub.tasks.facts.calibration import Calibration
from autosub.tasks.facts.classifier import Classifier
from autosub.tasks.facts.meanings import UNCALIBRATED
from autosub.tasks.link.learner import LinkLearner

FOLDS = 4
EDGES = (0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 1.0)
"""Of the bins. Below the first lie nearly all triples, and nothing that anyone would act on."""
LEAST_SAMPLED = 20
_Z = 1.96


@dataclass(frozen=True)
class Bin:
    """The triples whose probabilities lie in one range. Shares are on the scale of the probabilities."""

    promised: float
    """Their mean probability."""
    observed: float
    """The share of held-out facts among them."""
    low: float
    high: float
    """A 95% interval for `observed`."""
    sampled: int
    """How many of them were looked at."""


@dataclass(frozen=True)
class Reliability:
    bins: list[Bin]
    """By rising probability. A bin with fewer than `LEAST_SAMPLED` triples is left out, so there may be none."""
    meaning: str


def reliability(learner: LinkLearner) -> Reliability:
    """The data of a reliability plot for a saved model. Each triple is judged by a classifier fitted without it.

    It shares its cost, and the cache, with the model's first use of probabilities.
    """
    calibration = Calibration(learner)
    if calibration.meaning == UNCALIBRATED:
        return Reliability([], UNCALIBRATED.sentence)
    sample, examples = calibration.sample, calibration.whole_examples()
    fold = np.random.RandomState(0).permutation(len(sample.triples)) % FOLDS
    probability = np.empty(len(fold))
    for part in range(FOLDS):
        classifier = Classifier.fit(examples.take(fold != part), learner.dataset.graph.relations)
        probability[fold == part] = calibration.held_out_curve(classifier)(examples.features.take(fold == part))

    weight = 1 / np.where(sample.is_held_out, sample.chance_if_held_out, sample.chance)
    has_test = examples.labelled_share < 1
    place, bins = np.searchsorted(EDGES, probability), []
    for rows in (place == number for number in range(1, len(EDGES))):
        # With a test split, the candidates are the triples outside validation, whose facts stand for the test's.
        candidates = rows & ~(sample.is_held_out & has_test)
        if rows.sum() >= LEAST_SAMPLED and candidates.any():
            facts, others = weight[rows & sample.is_held_out], weight[candidates]
            promised = np.average(probability[candidates], weights=others)
            observed = calibration.test_share / examples.labelled_share * facts.sum() / others.sum()
            bins.append(Bin(float(promised), *_with_interval(observed, facts, others), int(rows.sum())))
    return Reliability(bins, calibration.meaning.sentence)


def _with_interval(ratio: float, facts: np.ndarray, others: np.ndarray) -> tuple[float, float, float]:
    """A `ratio` of two sums of weights, and its interval, each at most 1."""
    if not len(facts):
        return 0.0, 0.0, min(_Z**2 / len(others), 1.0)
    spread = np.exp(_Z * np.sqrt(sum(weights @ weights / weights.sum() ** 2 for weights in (facts, others))))
    observed, low, high = np.minimum([ratio, ratio / spread, ratio * spread], 1).tolist()
    return observed, low, high
