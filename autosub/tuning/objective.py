"""A trial's one value, and the paired comparison that decides who leads.

Trials are scored after very different amounts of training, so their scores do not compare. Their *gains* do. A trial's
gain is the validation score by which it would beat the study's first config, had each been trained for the whole
budget. It has two parts: the lead at equal training, and what the queries are worth that a quicker config gains, or a
slower one loses, in that time. Both are read off the first config's learning curve.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from autosub.tuning.study.records import TrialRecord
from autosub.tuning.study.study import Study

if TYPE_CHECKING:
    from autosub.tasks.intervals import Estimate

NEGLIGIBLE = 0.002
"""A difference in score that is too small to matter: about what another seed changes."""
SCORE_NOISE = 0.005
"""The standard error of a difference between two trained models, on a sample of one or two thousand queries."""
STEEP = 0.02
"""The gain from doubling the training that is assumed until it is measured. Early doublings give this or more."""


@dataclass(frozen=True)
class LearningCurve:
    """The best score of the first config, by the queries trained. Each later incumbent continues it, less its gain."""

    doublings: list[float]
    """log2 of the queries."""
    scores: list[float]

    @classmethod
    def of(cls, study: Study) -> LearningCurve:
        """The study must have an incumbent."""
        doublings: list[float] = []
        scores: list[float] = []
        for incumbent in (study.trials[number] for number in study.record.incumbents):
            for measurement in incumbent.measurements:
                place = math.log2(measurement.queries)
                if not doublings or place > doublings[-1]:
                    doublings.append(place)
                    scores.append(max([measurement.score - (incumbent.gain or 0), *scores[-1:]]))
        return cls(doublings, scores)

    @property
    def doubling_improvement(self) -> float:
        """What twice the training would add. A doubling adds about half as much as the mean of the two before it."""
        span = min(self.doublings[-1] - self.doublings[0], 2)
        if span < 0.5:
            return STEEP
        earlier = float(np.interp(self.doublings[-1] - span, self.doublings, self.scores))
        return (self.scores[-1] - earlier) / span / 2

    def reaches(self, queries: int) -> bool:
        """Whether it has been measured after so much training."""
        return math.log2(queries) <= self.doublings[-1] + 0.1  # batch sizes round a length differently

    def __call__(self, queries: float) -> float:
        place = math.log2(max(queries, 1))
        if place < self.doublings[0]:
            return self.scores[0] - STEEP * (self.doublings[0] - place)
        beyond = max(place - self.doublings[-1], 0)
        still_to_come = 2 * self.doubling_improvement * (1 - 0.5**beyond)  # each further doubling adds half of the last
        return float(np.interp(place, self.doublings, self.scores)) + still_to_come


def lead(study: Study, trial: TrialRecord, curve: LearningCurve) -> float:
    """By how much a scored trial beats the first config at equal training."""
    assert trial.best is not None
    if trial.parent is None:
        return trial.best.score - curve(trial.measurements[-1].queries)
    parent = study.trials[trial.parent]
    same_weights = next(each for each in reversed(parent.measurements) if each.queries == trial.best.queries)
    return trial.best.score - same_weights.score + (parent.gain or 0)


def decide(difference: Estimate, handicap: float, is_final: bool) -> Literal["won", "lost", "undecided"] | None:
    """The outcome of a race, from the challenger's paired `difference` so far. None asks for more queries.

    `handicap` is what the challenger must make up, since it has less training ahead of it. Once the sample cannot grow,
    or need not, a lead of one standard error wins: the challenger was already ahead on the queries that screened it.
    """
    advantage = difference.mean - handicap
    if abs(advantage) > difference.margin:
        return "won" if advantage > 0 else "lost"
    if not is_final and difference.margin > NEGLIGIBLE:
        return None
    return "won" if advantage > difference.margin / 2 else "undecided"
