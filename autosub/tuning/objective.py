"""A trial's *gain*, which is the value that Optuna is told; and the rule that decides a race.

Trials are scored after very different amounts of training, so their scores cannot be compared directly. A trial's gain
estimates the validation score by which it would beat the study's first config, had each been trained for the whole
budget. It is the sum of two parts, both read off the first config's `LearningCurve`:

- Its *lead*: its score, less the first config's score after as many training queries.
- What its speed is worth: a quicker config would train on more queries within the budget, and a slower one on fewer.

`Standings.gain`, in `strategies/standings.py`, adds them up.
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
"""How much a doubling of training is assumed to add to the score, until that is measured. Early ones add as much."""


@dataclass(frozen=True)
class LearningCurve:
    """The first config's best score so far, as a function of the queries trained.

    Once it is replaced, each later incumbent extends the curve with its own scores, less its gain.
    """

    doublings: list[float]
    """log2 of the queries."""
    scores: list[float]

    @classmethod
    def of(cls, study: Study) -> LearningCurve:
        """The curve from the scores of the study's incumbents, of which it must have at least one."""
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
        """What doubling the training should add to the score: half of what the last two doublings added on average."""
        span = min(self.doublings[-1] - self.doublings[0], 2)
        if span < 0.5:
            return STEEP
        earlier = float(np.interp(self.doublings[-1] - span, self.doublings, self.scores))
        return (self.scores[-1] - earlier) / span / 2

    def reaches(self, queries: int) -> bool:
        """Whether it has been measured after so much training."""
        return math.log2(queries) <= self.doublings[-1] + 0.1  # batch sizes round a length differently

    def __call__(self, queries: float) -> float:
        """The score after so many training `queries`: interpolated between measurements, and extrapolated beyond."""
        place = math.log2(max(queries, 1))
        if place < self.doublings[0]:
            return self.scores[0] - STEEP * (self.doublings[0] - place)
        beyond = max(place - self.doublings[-1], 0)
        still_to_come = 2 * self.doubling_improvement * (1 - 0.5**beyond)  # each further doubling adds half of the last
        return float(np.interp(place, self.doublings, self.scores)) + still_to_come


def lead(study: Study, trial: TrialRecord, curve: LearningCurve) -> float:
    """By how much a scored trial beats the first config after the same number of training queries.

    A trial that took its parent's weights is compared with the parent on those weights, and adds the parent's gain.
    """
    assert trial.best is not None
    if trial.parent is None:
        return trial.best.score - curve(trial.measurements[-1].queries)
    parent = study.trials[trial.parent]
    same_weights = next(each for each in reversed(parent.measurements) if each.queries == trial.best.queries)
    return trial.best.score - same_weights.score + (parent.gain or 0)


def decide(difference: Estimate, handicap: float, is_final: bool) -> Literal["won", "lost", "undecided"] | None:
    """Decide a race, or ask for more queries.

    A challenger's *advantage* is its lead less its handicap. The race is decided as soon as the 95% interval of that
    excludes zero. If the queries run out first, or the interval is negligibly narrow, an advantage of about one
    standard error wins: weaker evidence is enough, because the challenger was already ahead on the sample.

    Args:
        difference: The challenger's score less the incumbent's, on the queries so far.
        handicap: The lead that the challenger needs to break even. See `Standings.handicap`.
        is_final: Whether no more queries are left.

    Returns:
        The outcome for the challenger, or None if the race should go on with more queries.
    """
    advantage = difference.mean - handicap
    if abs(advantage) > difference.margin:
        return "won" if advantage > 0 else "lost"
    if not is_final and difference.margin > NEGLIGIBLE:
        return None
    return "won" if advantage > difference.margin / 2 else "undecided"
