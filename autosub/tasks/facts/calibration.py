"""The classifiers of one model, each fitted when it is first needed and then kept in the user's cache."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from autosub.data.cache import cached, digest, is_cached
from autosub.sampling.subgraph.queries import make_queries
from autosub.tasks.facts.calibration_sample import CalibrationSample, draw_sample
from autosub.tasks.facts.classifier import Classifier, Examples, Prior
from autosub.tasks.facts.evidence import QUICK, WHOLE, Evidence, Features
from autosub.tasks.facts.meanings import HELD_OUT, LEAST_VALID, UNCALIBRATED
from autosub.tasks.facts.newcomers import Newcomers, from_newcomer
from autosub.tasks.facts.pairs import forwards, reverse
from autosub.tasks.facts.remembering import SOURCE
from autosub.tasks.link.learner import LinkLearner

_PRIOR_FACTS = 5
"""The weight, in held-out facts, of the overall rate in a relation's own."""
_TELLING_FACTS = 7
"""Validation leaves a relation out on purpose if it has none of its facts where chance would give so many."""
_PROBES = 4
_SAMPLE_PRIOR = Prior(linear=20, inner=15, outer=12, by_relation=15, guess=1)
"""The guess is nearly right, and any freedom to leave it makes the best candidates promise too much."""


class Curve(NamedTuple):
    """A classifier, and what turns its log-odds into the probability that is reported."""

    classifier: Classifier
    shift: float = 0.0

    def __call__(self, features: Features) -> np.ndarray:
        return expit(self.classifier.log_odds(features) + self.shift)


class Calibration:
    """Learns from the training graph and the validation triples of `learner`, as it was saved.

    A triple that training lacks may be in validation, in the test split, or in neither. Only the first is looked at.
    Since the two splits are alike, their sizes tell how many test facts pass for negatives. What is reported is the
    chance of being a test fact, for a triple that is known not to be in validation.
    """

    def __init__(self, learner: LinkLearner) -> None:
        self._learner, dataset = learner, learner.dataset
        relations, entities = dataset.graph.relations // 2, dataset.graph.entities
        self.valid = dataset.valid[(dataset.valid < [entities, relations, entities]).all(axis=1)]
        """The validation triples whose names training has."""
        self.meaning = HELD_OUT if len(self.valid) >= LEAST_VALID else UNCALIBRATED
        self._valid_share = max(len(dataset.valid), 1) / (max(len(dataset.valid), 1) + len(dataset.test))
        self.test_share = 1 - self._valid_share or 1.0
        """Of the held-out facts, the share that a probability speaks of: the test's or, without one, all."""

        known, held_out = dataset.graph.frequency[::2], np.bincount(self.valid[:, 1], minlength=relations)
        if has_facts := len(self.valid) > 0:
            rate = (len(self.valid) + 1) / (known[held_out > 0].sum() + 1)
        else:  # no relation is covered, so the sample is empty and a probability is the `guess` under this rate
            rate = (len(dataset.valid) + 1) / (known.sum() + 1)
        targets = learner.config.target_relations
        is_target = np.isin(dataset.relations[:relations], targets) if targets else True
        self.is_covered = (held_out > 0) | (is_target & has_facts & (rate * known < _TELLING_FACTS))
        """By relation, whether validation says how often its facts are missing."""
        own_rate = (held_out + _PRIOR_FACTS) / (known + _PRIOR_FACTS / rate)
        self._rates = np.repeat(np.where(self.is_covered, own_rate, rate), 2)
        self.evidence = self.evidence_on(learner)

    def evidence_on(self, learner: LinkLearner) -> Evidence:
        """For the same model over any graph.

        A graph that has taken in held-out facts lacks no more than before, so it lacks fewer for each fact it has.
        """
        own, now = (each.dataset.graph.frequency + 1 for each in (self._learner, learner))
        growth = np.clip(now / own, 1, 1 + self._rates / self._valid_share)
        return Evidence(learner, self._rates / growth, self._learner.task.leave_out(self._learner.config.sampler))

    @cached_property
    def whole(self) -> Curve:
        """For the view `WHOLE`."""
        return self.held_out_curve(self.classifier("whole", self.whole_examples))

    @cached_property
    def one_end(self) -> Curve:
        """For the whole model's opinion from either end alone."""

        def examples() -> Examples:
            sample, claims = self.sample, forwards(self.sample.triples)
            said = np.r_[sample.from_head, sample.from_tail]
            return self._examples(self.evidence.combine(np.r_[claims, reverse(claims)], WHOLE, said), copies=2)

        return self.held_out_curve(self.classifier("one end", examples))

    @cached_property
    def quick(self) -> Curve:
        """For the view `QUICK`."""

        def examples() -> Examples:
            return self._examples(self.evidence.features(self.sample.triples, QUICK))

        return self.held_out_curve(self.classifier("quick", examples))

    @cached_property
    def newcomers(self) -> Newcomers:
        return Newcomers(self.evidence)

    @cached_property
    def newcomer(self) -> Curve:
        """For the features that `newcomers` gives. A newcomer's facts all fall into one split, so none is hidden."""

        def examples() -> Examples:
            sample = self.newcomers.sample()
            claims = from_newcomer(self.evidence.graph, sample.triples)
            features = self.newcomers.features(self.evidence, claims, sample.said_about(claims)[0])
            bias = np.log(sample.chance_if_held_out / sample.chance)
            return Examples(features, sample.is_held_out, bias, prior=_SAMPLE_PRIOR)

        return Curve(self.classifier("newcomer", examples))

    def whole_examples(self) -> Examples:
        """The sample, in the view `WHOLE`."""
        sample = self.sample
        claims = self.evidence.oriented(sample.triples)
        return self._examples(self.evidence.combine(claims, WHOLE, *sample.said_about(claims)))

    def held_out_curve(self, classifier: Classifier) -> Curve:
        """The chance of being a test fact, from a classifier that was fitted on the sample."""
        return Curve(classifier, float(np.log(self.test_share)))

    def classifier(self, name: str, examples: Callable[[], Examples]) -> Classifier:
        """The classifier that the cache has under `name`, which is fitted on `examples()` if there is none."""

        def fill(folder: Path) -> None:
            Classifier.fit(examples(), self.evidence.graph.relations).save(folder / "weights.npz")

        return Classifier.load(cached("calibrations", digest(self._key, name), fill) / "weights.npz")

    @property
    def is_sampled(self) -> bool:
        """Whether the cache has the `sample`, which takes nearly all of a calibration's time."""
        return "sample" in vars(self) or is_cached("calibrations", self._key)

    @cached_property
    def sample(self) -> CalibrationSample:
        """Triples between entities that training has, of the relations that validation covers."""

        def covered_gaps(entities: np.ndarray) -> csr_array:
            gaps = self.evidence.gaps.listed_for(entities)
            gaps.data *= self.is_covered[gaps.indices >> 1]
            return gaps

        def fill(folder: Path) -> None:
            entities = self.evidence.graph.entities
            drawn = draw_sample(self.evidence, self.valid, np.arange(entities), covered_gaps, entities)
            np.savez(folder / "sample.npz", **drawn._asdict())

        with np.load(cached("calibrations", self._key, fill) / "sample.npz") as arrays:
            return CalibrationSample(**arrays)

    def _examples(self, features: Features, copies: int = 1) -> Examples:
        sample = self.sample
        bias = np.tile(np.log(sample.chance_if_held_out / sample.chance), copies)
        return Examples(features, np.tile(sample.is_held_out, copies), bias, self._valid_share, _SAMPLE_PRIOR)

    @cached_property
    def _key(self) -> str:
        """A hash of the model and of the code. A few answers stand for any scorers and plugins."""
        learner, answers = self._learner, None
        if learner.scorer_state() or learner.config.plugins():
            head, relation, _ = forwards(learner.dataset.train[:_PROBES]).T
            answers = learner.predict(make_queries(learner.dataset.graph, head, relation)).normaliser.round(3)
        weights = [weight.numpy(force=True) for weight in learner.model.state_dict().values()]
        settings = learner.config.model_dump_json(), learner.dataset.fingerprint
        return digest(*SOURCE, settings, learner.sizes.entities, learner.sizes.edges, answers, *weights)
