"""Estimates how each trial compares with the incumbent, from the study's records and the incumbents' learning curve.

A trial's *lead* and *gain* compare it with the first config (see `objective.py`). Its *advantage* and *handicap*
compare it with the incumbent, and allow for the time that is left.
"""

import math
from dataclasses import dataclass

from autosub.tuning.budget import DECAY_SHARE, Budget
from autosub.tuning.objective import NEGLIGIBLE, SCORE_NOISE, LearningCurve, lead
from autosub.tuning.study.fronts import front
from autosub.tuning.study.records import TrialRecord
from autosub.tuning.study.study import Study

PATIENCE = 3.9
"""A trial has stalled once it has trained this many times as long as it had at its best score: two doublings."""


def has_stalled(trial: TrialRecord) -> bool:
    """Whether more training is of no use to a trial: it has failed, stopped improving, or got clearly worse."""
    if trial.error is not None or trial.best is None:
        return trial.error is not None
    latest = trial.measurements[-1]
    return latest.queries >= PATIENCE * trial.best.queries or latest.score < trial.best.score - SCORE_NOISE


def hold_limit(budget: Budget) -> int:
    """The most queries that a trial may train on at a constant rate, so that room is left for its decay."""
    return math.ceil((1 - DECAY_SHARE) * budget.longest)


@dataclass
class Standings:
    """The comparisons at one moment. The study must have an incumbent; make a new instance after each change to it."""

    study: Study
    budget: Budget

    def __post_init__(self) -> None:
        assert self.study.incumbent is not None
        self.incumbent: TrialRecord = self.study.incumbent
        self.curve = LearningCurve.of(self.study)

    @property
    def incumbent_is_feasible(self) -> bool:
        """Whether the incumbent is within the limits on latency and memory."""
        return self.study.within_limits(self.incumbent.costs)

    @property
    def incumbent_trains_on(self) -> bool:
        """Whether the incumbent should train further before its decay."""
        incumbent, is_fixed = self.incumbent, self.study.space.base.training.queries is not None
        if incumbent.best is None:  # its weights come from an earlier round
            return incumbent.error is None
        has_stopped = incumbent.error is not None if is_fixed else has_stalled(incumbent)
        return self.incumbent_is_feasible and not has_stopped and incumbent.queries < hold_limit(self.budget)

    def can_judge(self, trial: TrialRecord) -> bool:
        """Whether a scored trial can be compared yet: the incumbent must have trained as much, or have stopped."""
        if self.incumbent.best is None and self.incumbent.error is None:
            return False
        return not self.incumbent_trains_on or self.curve.reaches(trial.measurements[-1].queries)

    def gain(self, trial: TrialRecord) -> float:
        """A scored trial's gain. If it has raced at equal training, the race stands in for its lead on the sample."""
        race = trial.races[-1] if trial.races else None
        if race and race.trained == trial.queries and not self._training_deficit(trial):
            opponent = self.study.trials[race.against]
            return (opponent.gain or 0) + race.lead + self._worth_of_speed(trial, opponent)
        return lead(self.study, trial, self.curve) + self._worth_of_speed(trial, self._first)

    def advantage(self, trial: TrialRecord) -> float:
        """By how much a scored challenger should end ahead, if it took the incumbent's place now."""
        incumbent_lead = (self.incumbent.gain or 0) - self._worth_of_speed(self.incumbent, self._first)
        return lead(self.study, trial, self.curve) - incumbent_lead - self._shortfall(trial)

    def handicap(self, trial: TrialRecord) -> float:
        """The lead that a challenger needs in a race, to make up for training less than the incumbent from now on."""
        return max(self._shortfall(trial) - self._training_deficit(trial), 0)

    def is_ready_to_race(self, trial: TrialRecord) -> bool:
        """Whether a challenger has trained about as much as the incumbent, scores better with less, or has stalled.

        Racing sooner would reward configs that start quickly and end behind.
        """
        best = self.incumbent.best
        if best is None or trial.best is None or trial.parent is not None or trial.best.score > best.score:
            return True
        return has_stalled(trial) or trial.queries >= min(0.9 * best.queries, hold_limit(self.budget))

    def is_promising(self, trial: TrialRecord) -> bool:
        """Whether a scored challenger might end ahead of the incumbent, and so deserves more time."""
        if not self.study.within_limits(trial.costs):
            return False
        if self.is_ready_to_race(trial):
            return self.advantage(trial) > NEGLIGIBLE / 2
        is_wanted = self.study.space.base.search.aim == "front" and trial.id in {t.id for t in front(self.study)}
        return self.advantage(trial) > -SCORE_NOISE or is_wanted

    @property
    def _first(self) -> TrialRecord:
        return self.study.trials[self.study.record.incumbents[0]]

    def _training_deficit(self, trial: TrialRecord) -> float:
        """How much of the incumbent's best score comes from having trained longer than `trial`."""
        if trial.parent is not None or self.incumbent.best is None:
            return 0
        return max(self.curve(self.incumbent.best.queries) - self.curve(trial.queries), 0)

    def _shortfall(self, trial: TrialRecord) -> float:
        """How much lower on the learning curve a challenger would end than the incumbent.

        Speed never counts in a challenger's favour here: only a better score may replace the incumbent.
        """
        trained = self.incumbent.queries if trial.parent is not None else trial.queries
        return max(self._final_score(self.incumbent, self.incumbent.queries) - self._final_score(trial, trained), 0)

    def _final_score(self, trial: TrialRecord, trained: int) -> float:
        """The learning curve's score at the length that `trial` would reach, if it had the rest of the budget."""
        return self.curve(self.budget.reach(trial, self.budget.left, trained))

    def _worth_of_speed(self, trial: TrialRecord, other: TrialRecord) -> float:
        """By how much `trial` would beat `other` just by training on more queries within the whole budget."""
        seconds = self.budget.total
        return self.curve(self.budget.reach(trial, seconds)) - self.curve(self.budget.reach(other, seconds))
