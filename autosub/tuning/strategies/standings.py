"""Where each trial stands in a racing search, as far as the study's records tell."""

import math
from dataclasses import dataclass

from autosub.tuning.budget import DECAY_SHARE, Budget
from autosub.tuning.objective import NEGLIGIBLE, SCORE_NOISE, LearningCurve, lead
from autosub.tuning.study.fronts import front
from autosub.tuning.study.records import TrialRecord
from autosub.tuning.study.study import Study

PATIENCE = 3.9
"""A trial has stopped improving once it has trained so many times as long as for its best score: two doublings."""


def has_stalled(trial: TrialRecord) -> bool:
    """Whether more training is of no use to a trial: it has failed, stopped improving, or got clearly worse."""
    if trial.error is not None or trial.best is None:
        return trial.error is not None
    latest = trial.measurements[-1]
    return latest.queries >= PATIENCE * trial.best.queries or latest.score < trial.best.score - SCORE_NOISE


def hold_limit(budget: Budget) -> int:
    """The most queries at a constant rate. The rest of the longest training is for the decay."""
    return math.ceil((1 - DECAY_SHARE) * budget.longest)


@dataclass
class Standings:
    """The study must have an incumbent. Make a new one after each change."""

    study: Study
    budget: Budget

    def __post_init__(self) -> None:
        assert self.study.incumbent is not None
        self.incumbent: TrialRecord = self.study.incumbent
        self.curve = LearningCurve.of(self.study)

    @property
    def incumbent_is_feasible(self) -> bool:
        return self.study.within_limits(self.incumbent.costs)

    @property
    def incumbent_trains_on(self) -> bool:
        """Whether it is to train further at a constant rate."""
        incumbent, is_fixed = self.incumbent, self.study.space.base.training.queries is not None
        if incumbent.best is None:  # its weights come from an earlier round
            return incumbent.error is None
        has_stopped = incumbent.error is not None if is_fixed else has_stalled(incumbent)
        return self.incumbent_is_feasible and not has_stopped and incumbent.queries < hold_limit(self.budget)

    def can_judge(self, trial: TrialRecord) -> bool:
        """Whether the learning curve has come as far as a scored trial, or never will."""
        if self.incumbent.best is None and self.incumbent.error is None:
            return False
        return not self.incumbent_trains_on or self.curve.reaches(trial.measurements[-1].queries)

    def gain(self, trial: TrialRecord) -> float:
        """The trial's one value. A race at equal training replaces its score on the smaller sample."""
        race = trial.races[-1] if trial.races else None
        if race and race.trained == trial.queries and not self._training_deficit(trial):
            opponent = self.study.trials[race.against]
            return (opponent.gain or 0) + race.lead + self._speed_worth(trial, opponent)
        return lead(self.study, trial, self.curve) + self._speed_worth(trial, self._first)

    def advantage(self, trial: TrialRecord) -> float:
        """By how much a scored challenger should end ahead, if it took the incumbent's place now."""
        incumbent_lead = (self.incumbent.gain or 0) - self._speed_worth(self.incumbent, self._first)
        return lead(self.study, trial, self.curve) - incumbent_lead - self._shortfall(trial)

    def handicap(self, trial: TrialRecord) -> float:
        """What a challenger must lead by in a race, if it could gain less than the incumbent from the time left."""
        return max(self._shortfall(trial) - self._training_deficit(trial), 0)

    def is_ready_to_race(self, trial: TrialRecord) -> bool:
        """Early leads often fade. So a challenger must have trained as much, or already score better with less."""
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
        """What the incumbent's best weights owe to having trained longer than the trial's."""
        if trial.parent is not None or self.incumbent.best is None:
            return 0
        return max(self.curve(self.incumbent.best.queries) - self.curve(trial.queries), 0)

    def _shortfall(self, trial: TrialRecord) -> float:
        """How much lower on the learning curve a challenger would end than the incumbent.

        Speed never counts in a challenger's favour here: only a better score may replace the incumbent.
        """
        trained = self.incumbent.queries if trial.parent is not None else trial.queries
        return max(self._end(self.incumbent, self.incumbent.queries) - self._end(trial, trained), 0)

    def _end(self, trial: TrialRecord, trained: int) -> float:
        """Where on the learning curve the trial would end, if it had the rest of the budget."""
        return self.curve(self.budget.reach(trial, self.budget.left, trained))

    def _speed_worth(self, trial: TrialRecord, other: TrialRecord) -> float:
        """What the trial gains on `other` by its speed alone, over the whole budget."""
        seconds = self.budget.total
        return self.curve(self.budget.reach(trial, seconds)) - self.curve(self.budget.reach(other, seconds))
