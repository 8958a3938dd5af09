"""Hands out a study's jobs and takes their outcomes, knowing nothing of what runs them."""

from collections.abc import Callable
from typing import Any

from autosub.tasks.trainer import Point
from autosub.tuning.finishing import Finisher
from autosub.tuning.jobs import Decayed, Job, Model, Outcome, Test, Validate
from autosub.tuning.ledger import Ledger
from autosub.tuning.strategies import STRATEGIES
from autosub.tuning.strategies.judging import Standings


class Coordinator:
    """First the strategy explores, and then the finisher finishes.

    `save` stores the winner's model. `report` takes the stage, and any other fields of a `Progress`.
    """

    def __init__(self, ledger: Ledger, save: Callable[[Model], object], report: Callable[..., Any]) -> None:
        self.ledger, self.study, self.task = ledger, ledger.study, ledger.budget.task
        self.running: dict[int, Job] = {}
        self._strategy = STRATEGIES[self.study.space.base.search.strategy](ledger)
        self._finisher = Finisher(ledger, save, lambda note: report("validating", note=note))
        self._report = report

    def ask(self, slots: int) -> Job | None:
        """The next job, given `slots` in all. None means wait for one that is running, or else the study has ended."""
        free = slots - sum(job.slots for job in self.running.values())
        if free <= 0:
            return None
        job = None
        if self.study.record.status == "exploring":
            job = self._strategy.next_job(self.running, free)
            if job is None and not self.running:
                self._end_exploring()
        if self.study.record.status == "finishing":
            job = self._finisher.next_job(self.running, free)
            if job:
                self._report({Validate: "validating", Test: "testing"}.get(type(job.work), "training"))
        if job:
            self.running[job.trial] = job
        return job

    def tell(self, job: Job, outcome: Outcome) -> None:
        """Record how a job ended."""
        del self.running[job.trial]
        if self.study.record.status == "exploring":
            self._strategy.tell(job, outcome)
            self._report("exploring", trial=self.study.trials[job.trial])
            return
        self._finisher.tell(job, outcome)
        if isinstance(decayed := outcome.result, Decayed) and decayed.stint.curve:
            self._report("training", training=Point(*decayed.stint.curve[-1], decayed.progress))

    def _end_exploring(self) -> None:
        finalists = self._strategy.finalists()
        finishing = {finalist.trial for finalist in finalists}
        for trial in self.study.trials:
            if trial.state == "running" and trial.id not in finishing:
                has_value = trial.best is not None and self.study.incumbent is not None
                gain = Standings(self.study, self.ledger.budget).gain(trial) if has_value else None
                self.ledger.judge(trial, "pruned", gain=gain)
        self.ledger.store.update(status="finishing", finalists=finalists, used=self.ledger.budget.clock())
        for remark in self._strategy.remarks():
            self._report("exploring", note=remark)
