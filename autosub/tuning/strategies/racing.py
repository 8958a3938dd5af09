"""The schedule of every strategy but the grid: train the best known config, and replace it only on evidence.

The incumbent trains from the start, at a constant learning rate, and is scored at least each time that its training
doubles. Challengers do the same, for as long as they might end ahead of it. One that has caught up races it, and takes
its place if it wins.

`RacingStrategy.next_job` is the loop's body. It first promotes or prunes the challengers that have new results, and
then gives the free slots to the incumbent or to a challenger.
"""

import math
from abc import abstractmethod
from typing import Any, ClassVar

from autosub.config.space import Space
from autosub.errors import InputError
from autosub.tasks.task import Task
from autosub.tasks.threads import expected_speedup
from autosub.tuning import portfolio
from autosub.tuning.budget import LEAST_JOB_SECONDS, SEGMENT_SECONDS, check_budget, sample_size
from autosub.tuning.jobs import Job, Outcome, Raced, TrialTrained
from autosub.tuning.objective import SCORE_NOISE
from autosub.tuning.resources import Resources
from autosub.tuning.strategies.standings import Standings, has_stalled, hold_limit
from autosub.tuning.strategies.strategy import Running, Strategy
from autosub.tuning.strategies.trial_jobs import last_stretch, race_job, training_job
from autosub.tuning.study.records import Finalist, Race, TrialRecord

EXPLORING_PHASE = 0.5
"""Exploring gets about this share of a budget. The rest goes to starting, the decay and the test."""
EXPLORING_IMPROVEMENT = 0.001
"""What doubling the challengers' time is assumed to add to the final score.

On the benchmark suite, one two-minute search in eight found a challenger that was 0.005 better on validation.
"""
SMALL_LOSS = 0.2
"""The incumbent gives half its slots to challengers if that slows it by less than this share.

A fifth less training is a third of a doubling, which in a search of minutes costs about 0.001.
"""


class RacingStrategy(Strategy):
    """A subclass only says, in `propose`, which config is the next challenger."""

    is_flat: ClassVar[bool] = False
    """Whether one Optuna study holds whole configs."""

    @abstractmethod
    def propose(self) -> TrialRecord | None:
        """Add a new challenger to the study, if any config is left. The first trial is not chosen here."""

    @classmethod
    def check(cls, space: Space) -> None:
        for key in ("training.queries", "training.hold", "training.full_size"):
            if key in space.dimensions:
                raise InputError(
                    f"{space.origin}: {key} has no effect on a trial, whose length the search sets. "
                    "Fix it, or compare its values with `strategy: grid`."
                )

    @classmethod
    def plan(cls, space: Space, task: Task, resources: Resources) -> dict[str, Any]:
        points = portfolio.openings(space, task, resources)
        sample = space.base.search.sample or sample_size(space.base.budget)
        check_budget(space.config(points[0]), task, resources, min(sample, task.size("valid")))
        return {"sample": min(sample, task.size("valid")), "openings": [(point, "portfolio") for point in points]}

    def next_job(self, running: Running, free: int) -> Job | None:
        self._review_trials(running)
        if self.study.incumbent is None:
            return self._first_job(running)
        standings = Standings(self.study, self.budget)
        if self._seconds_to_explore() < LEAST_JOB_SECONDS and standings.incumbent.best:
            return None  # it is time to finish
        is_incumbent_free = standings.incumbent.id not in running
        incumbent_wants_job = is_incumbent_free and standings.incumbent_trains_on and not self._has_winner_waiting()
        if not incumbent_wants_job:
            return self._challenger_job(standings, running) if self._may_challenge(standings, running) else None
        if self._must_wait_its_turn(standings) and (job := self._challenger_job(standings, running)):
            return job
        slots = min(self._incumbent_slots(standings), free)
        return training_job(self.recorder, standings.incumbent, slots, self._seconds_to_explore())

    def tell(self, job: Job, outcome: Outcome) -> None:
        trial = self.study.trials[job.trial]
        if trial.state == "running":
            trial = trial.changed(spent=trial.spent + outcome.seconds * job.slots)
        match outcome.result:
            case TrialTrained(segment=None) as trained:
                trial = self.recorder.record_training(trial, job, trained)
                self.recorder.end_trial(trial, "pruned")  # it is too slow for the time that is left
            case TrialTrained() as trained:
                self.recorder.record_training(trial, job, trained)
            case Raced() as raced:
                self.recorder.store.put_trial(trial.changed(races=[*trial.races, raced.record(trial.queries)]))
            case _ if trial.state == "running":
                self.recorder.end_trial(trial, "failed", error=outcome.error, gain=None, spent=trial.spent)
            case _:  # an incumbent keeps its best weights
                self.recorder.change(trial, error=outcome.error)

    def finalists(self) -> list[Finalist]:
        """The incumbent; and the best challengers too, if there are more slots than its training can use."""
        if self.study.incumbent is None:
            return []
        standings, resources = Standings(self.study, self.budget), self.budget.resources
        if not standings.incumbent_is_feasible:
            return []
        promising = [trial for trial in self._challengers() if trial.best and trial.parent is None]
        promising = sorted(filter(standings.is_promising, promising), key=standings.gain, reverse=True)
        room = resources.workers // self.budget.most_training_slots - 1
        stretches = [last_stretch(self.recorder, trial) for trial in (standings.incumbent, *promising[:room])]
        return list(filter(None, stretches))

    def wants_scorers_now(self) -> bool:
        """True near the end of exploring, if the incumbent has stopped training.

        Scorers may finish early. A stopped incumbent has no use for the time that this frees, but challengers do.
        """
        incumbent = self.study.incumbent
        if not (incumbent and incumbent.best and self.budget.awaits_scorers):
            return False
        standings = Standings(self.study, self.budget)
        if standings.incumbent_trains_on or not standings.incumbent_is_feasible:
            return False
        return self._seconds_to_explore() < self.budget.scorers_job_seconds(incumbent) + SEGMENT_SECONDS

    def next_opening(self) -> TrialRecord | None:
        """A trial for the next untried *opening*: a config of a warm start or of the portfolio."""
        trials = (self.proposals.given(*opening, self.is_flat) for opening in self.study.record.openings)
        return next(filter(None, trials), None)

    def next_warm_start(self) -> TrialRecord | None:
        """As `next_opening`, but only among the configs of an earlier study."""
        openings = (opening for opening in self.study.record.openings if opening[1] == "warm_start")
        return next(filter(None, (self.proposals.given(*opening, self.is_flat) for opening in openings)), None)

    def progress(self) -> float:
        """The share of exploring that has passed."""
        by_count = len(self.study.trials) / (self.search.trials or math.inf)
        if self.study.incumbent is None or not self.study.space.base.budget:
            return by_count
        by_time = self._challenger_seconds_used() / max(
            self._challenger_seconds_allowed(Standings(self.study, self.budget)), LEAST_JOB_SECONDS
        )
        return max(by_count, by_time)

    # Promoting and pruning

    def _review_trials(self, running: Running) -> None:
        """Promote or prune each idle challenger that has a fresh score. The first trial becomes the first incumbent."""
        if self.study.incumbent is None:
            first = next(iter(self._challengers()), None)
            if first is None or first.best is None or first.id in running:
                return
            self.recorder.promote(first, gain=0.0)
        for challenger in self._challengers():
            standings = Standings(self.study, self.budget)
            if challenger.id not in running and self._is_scored(challenger) and standings.can_judge(challenger):
                self._review_challenger(challenger, standings, running)

    def _review_challenger(self, trial: TrialRecord, standings: Standings, running: Running) -> None:
        """Update a challenger's gain. Then prune it, promote it, or leave it to train or race on."""
        incumbent, gain, race = standings.incumbent, standings.gain(trial), self._current_race(trial)
        if trial.gain != gain:
            trial = self.recorder.change(trial, gain=gain)
        # A trial that took an incumbent's weights says nothing once that incumbent has been replaced.
        is_outdated = trial.parent is not None and trial.parent != incumbent.id
        has_won = race is not None and race.outcome == "won"
        is_incumbent_unusable = not standings.incumbent_is_feasible or incumbent.best is None
        if is_outdated or not self.study.within_limits(trial.costs):
            self.recorder.end_trial(trial, "pruned", gain=gain)
        elif has_won or is_incumbent_unusable:
            if incumbent.id not in running:
                self._replace(incumbent, trial, gain)
        elif race:
            can_improve = trial.parent is None and not has_stalled(trial) and trial.queries < hold_limit(self.budget)
            if race.outcome == "lost" or not can_improve:
                self.recorder.end_trial(trial, "pruned", gain=gain)
        elif not standings.is_promising(trial):
            self.recorder.end_trial(trial, "pruned", gain=gain)

    def _replace(self, incumbent: TrialRecord, trial: TrialRecord, gain: float) -> None:
        """Make `trial` the incumbent, and free the old incumbent's checkpoints."""
        inherited = _inherited_fields(incumbent, trial) if trial.parent is not None else {}
        self.recorder.promote(trial, gain=gain, **inherited)
        self.recorder.change(incumbent, checkpoint=None, best_checkpoint=None)

    def _challengers(self) -> list[TrialRecord]:
        return [trial for trial in self.study.trials if trial.state == "running"]

    def _is_scored(self, trial: TrialRecord) -> bool:
        """Whether the trial has been scored since it last trained."""
        return trial.best is not None and trial.measurements[-1].queries == trial.queries

    def _current_race(self, trial: TrialRecord) -> Race | None:
        """The trial's race against the current incumbent, if it has run one since it last trained."""
        now = trial.queries, self.study.record.incumbents[-1]
        return next((race for race in trial.races if (race.trained, race.against) == now), None)

    def _has_winner_waiting(self) -> bool:
        """Whether a challenger has won its race, and will be promoted as soon as the incumbent's job ends."""
        return any((race := self._current_race(trial)) and race.outcome == "won" for trial in self._challengers())

    # Choosing jobs

    def _first_job(self, running: Running) -> Job | None:
        """A job for a study with no incumbent yet. It is given even if time is short, since a search needs a result."""
        unscored = [trial for trial in self._challengers() if trial.id not in running and trial.best is None]
        trial = unscored[0] if unscored else self._new_trial()
        return training_job(self.recorder, trial, 1, self.budget.left / 4) if trial else None

    def _challenger_job(self, standings: Standings, running: Running) -> Job | None:
        """Train or race the idle challenger with the highest gain that can go on; or else start a new challenger."""
        seconds = self._seconds_to_explore()
        idle = [trial for trial in self._challengers() if trial.id not in running]
        for trial in sorted(idle, key=lambda trial: -(trial.gain or 0)):
            race = self._current_race(trial)
            if not self._is_scored(trial):
                return training_job(self.recorder, trial, 1, seconds)
            if not standings.can_judge(trial) or (race and race.outcome == "won"):
                continue
            if race or not standings.is_ready_to_race(trial):
                return training_job(self.recorder, trial, 1, seconds)
            if job := race_job(self.recorder, trial, standings.handicap(trial), seconds):
                return job
        one_score = self.budget.scoring_seconds(self.budget.speed(standings.incumbent, 1), "valid", self._sample)
        has_time = seconds > 2 * one_score + LEAST_JOB_SECONDS or not standings.incumbent_is_feasible
        new = self._new_trial() if has_time else None
        return training_job(self.recorder, new, 1, seconds) if new else None

    def _new_trial(self) -> TrialRecord | None:
        if not self.may_add_trial():
            return None
        return self.propose() if self.study.trials else self.next_opening()

    # Sharing out the time

    @property
    def _sample(self) -> int:
        return self.study.record.sample

    def _seconds_to_explore(self) -> float:
        """The time until the incumbent must begin its decay. If it has stopped, that includes the scorers' training."""
        incumbent = self.study.incumbent
        assert incumbent is not None
        trained = incumbent.best.queries if incumbent.best and has_stalled(incumbent) else incumbent.queries
        if Standings(self.study, self.budget).incumbent_trains_on:
            return self.budget.left - self.budget.finishing_seconds(incumbent, trained)
        return self.budget.left - self.budget.decay_seconds(incumbent, trained) - self.budget.reserve(incumbent)

    def _challenger_share(self, standings: Standings) -> float:
        """The share of the time that challengers get. It grows as the incumbent's learning curve flattens.

        Each doubling of the incumbent's time adds about a fixed amount to the score, and so does each doubling of the
        challengers' time. The best split is then in proportion to those two amounts. The first is measured, and the
        second is assumed.
        """
        least = self.search.explore or (0.5 if self.search.aim == "front" else 0)
        return max(least, EXPLORING_IMPROVEMENT / (EXPLORING_IMPROVEMENT + standings.curve.doubling_improvement))

    def _challenger_seconds_allowed(self, standings: Standings) -> float:
        """The seconds, summed over slots, that challengers may take away from the incumbent in the whole search."""
        return self._challenger_share(standings) * self.budget.total * self.budget.resources.workers * EXPLORING_PHASE

    def _challenger_seconds_used(self) -> float:
        return sum(trial.spent for trial in self.study.trials[1:])

    def _incumbent_slots(self, standings: Standings) -> int:
        """The slots for the incumbent's next job: as many as it can use.

        If that is all of them, it leaves half to challengers while they deserve time, or if that costs it little.
        """
        resources, usable = self.budget.resources, self.budget.training_slots(standings.incumbent)
        if usable < resources.workers:
            return usable
        half = max(usable // 2, 1)
        loss = 1 - expected_speedup(resources.threads_of(half)) / expected_speedup(resources.threads_of(usable))
        is_cheap = loss < SMALL_LOSS and self._has_work_for_challengers()
        return half if is_cheap or self._challengers_deserve_time(standings) else usable

    def _has_work_for_challengers(self) -> bool:
        return bool(self._challengers()) or (self.may_add_trial() and not self.proposals.is_exhausted)

    def _challengers_deserve_time(self, standings: Standings) -> bool:
        """Whether they have time left of their share, or one of them is clearly on course to win."""
        judged = [trial for trial in self._challengers() if trial.best and trial.gain is not None]
        if any(standings.advantage(trial) > SCORE_NOISE for trial in judged):
            return True
        return self._has_work_for_challengers() and self._challenger_seconds_used() < self._challenger_seconds_allowed(
            standings
        )

    def _may_challenge(self, standings: Standings, running: Running) -> bool:
        """Whether a slot is left for one more challenger, after those that the incumbent's next job needs."""
        challenging = sum(job.slots for job in running.values() if job.trial != standings.incumbent.id)
        kept = self._incumbent_slots(standings) if standings.incumbent_trains_on else 0
        return challenging + kept < self.budget.resources.workers

    def _must_wait_its_turn(self, standings: Standings) -> bool:
        """Whether the incumbent must give up the only slot, because challengers have had less than their share."""
        if self.budget.resources.workers > 1 or not self.study.space.base.budget:
            return False
        return self._challenger_seconds_used() < self._challenger_share(standings) * self.budget.clock()


def _inherited_fields(parent: TrialRecord, child: TrialRecord) -> dict[str, Any]:
    """The record fields that give a promoted `child` its `parent`'s latest weights.

    The child is a new sampler, which was scored on the parent's weights, and the parent may have trained on since. If
    the parent has meanwhile peaked and stalled, the child gets its best weights instead, and must be scored again.
    """
    best = parent.best
    if best and best.queries > child.queries and has_stalled(parent):
        weights = {"checkpoint": parent.best_checkpoint, "queries": best.queries}
        return weights | {"train_seconds": best.metrics["train_seconds"], "best": None, "best_checkpoint": None}
    return {field: getattr(parent, field) for field in ("checkpoint", "queries", "train_seconds", "curve")}
