"""Decides which job comes next, and records how each ended. It does not run them, so tests need no Ray."""

from collections.abc import Callable
from typing import Any

from autosub.tasks.costs import Speed
from autosub.tasks.trainer import LossPoint
from autosub.tuning.budget import SEGMENT_SECONDS
from autosub.tuning.finishing import Finisher
from autosub.tuning.jobs import Decayed, Job, MeasureSpeed, Model, Outcome, Test, TrainScorers, Validate
from autosub.tuning.recorder import Recorder
from autosub.tuning.strategies import STRATEGIES
from autosub.tuning.strategies.standings import Standings
from autosub.tuning.study.records import TrialRecord


class Coordinator:
    """Takes jobs from the strategy while the study is exploring, and from the `Finisher` after that.

    `save` stores the winner's model. `report` takes the stage, and any other fields of a `Progress`.
    """

    def __init__(self, recorder: Recorder, save: Callable[[Model], object], report: Callable[..., Any]) -> None:
        self.recorder, self.study, self.task = recorder, recorder.study, recorder.budget.task
        self.running: dict[int, Job] = {}
        self._strategy = STRATEGIES[self.study.space.base.search.strategy](recorder)
        self._finisher = Finisher(recorder, save, self.say)
        self._report, self._stage = report, "preparing"
        resources = recorder.budget.resources
        self._device = resources.describe()
        for note in (*resources.notes, f"Running {self._device}."):
            self.say(note)

    def say(self, note: str) -> None:
        """Tell the user something."""
        self._report(self._stage, note=note)

    def ask(self, free: int) -> Job | None:
        """The next job, for up to `free` slots.

        None means that a running job must end first or, if no job is running, that the search is over.
        """
        job = self._speed_job()
        if job and self.running:
            return None
        if job is None and self.study.record.status == "exploring":
            self._stage, job = "exploring", self._exploring_job(free)
            # The scorers' job may run on beside the last stretch.
            if job is None and all(isinstance(each.work, TrainScorers) for each in self.running.values()):
                self._end_exploring()
        if job is None and self.study.record.status == "finishing":
            job = self._finisher.next_job(self.running, free)
            if job:
                self._stage = {Validate: "validating", Test: "testing"}.get(type(job.work), "training")
                self._report(self._stage)
        if job:
            self.running[job.trial] = job
        return job

    def tell(self, job: Job, outcome: Outcome) -> None:
        """Record how a job ended."""
        del self.running[job.trial]
        if isinstance(job.work, MeasureSpeed):
            self._record_speed(self.study.trials[job.trial], outcome.result)
        elif self.study.record.status == "exploring" and not isinstance(job.work, TrainScorers):
            self._strategy.tell(job, outcome)
            self._report("exploring", trial=self.study.trials[job.trial])
        else:
            self._finisher.tell(job, outcome)
        if isinstance(decayed := outcome.result, Decayed) and decayed.segment.curve:
            self._report("training", training=LossPoint(*decayed.segment.curve[-1], decayed.progress))

    def _exploring_job(self, free: int) -> Job | None:
        early = self._finisher.scorers_job(self.running) if self._strategy.wants_scorers_now() else None
        return early or self._strategy.next_job(self.running, free)

    def _speed_job(self) -> Job | None:
        """A job that times one trial again, if the study is resumed on another device than its speeds came from."""
        if self.study.record.device == self._device:
            return None
        trials = [self.study.incumbent, *self.study.trials]
        if trial := next((each for each in trials if each and each.speeds), None):
            return Job(trial.id, MeasureSpeed(self.study.config(trial)), 1, SEGMENT_SECONDS)
        self.recorder.store.update(device=self._device)
        return None

    def _record_speed(self, trial: TrialRecord, speed: Speed | None) -> None:
        """Scale all recorded speeds by as much as this trial's has changed. If the timing failed, change none."""
        before, slowdown = self.recorder.budget.speed(trial, 1), self.study.record.slowdown
        changed = tuple(each * new / old for each, new, old in zip(slowdown, speed or before, before, strict=True))
        self.recorder.store.update(device=self._device, slowdown=changed)

    def _end_exploring(self) -> None:
        """Choose the finalists, prune all other challengers, and move the study on to finishing."""
        finalists = self._strategy.finalists()
        finishing = {finalist.trial for finalist in finalists}
        for trial in self.study.trials:
            if trial.state == "running" and trial.id not in finishing:
                has_value = trial.best is not None and self.study.incumbent is not None
                gain = Standings(self.study, self.recorder.budget).gain(trial) if has_value else None
                self.recorder.end_trial(trial, "pruned", gain=gain)
        self.recorder.store.update(status="finishing", finalists=finalists, used=self.recorder.budget.clock())
        for remark in self._strategy.remarks():
            self.say(remark)
