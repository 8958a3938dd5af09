"""What every strategy does. All its state is in the study's records, so a new instance carries on after a crash."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from autosub.config.space import Space
from autosub.tasks.task import Task
from autosub.tuning.jobs import Job, Outcome
from autosub.tuning.recorder import Recorder
from autosub.tuning.resources import Resources
from autosub.tuning.strategies.proposals import Proposals
from autosub.tuning.study.records import Finalist

GIVE_UP_AFTER = 8
"""A search stops if this many trials have failed and none has been scored."""

type Running = Mapping[int, Job]
"""The jobs that are running, by their trial's id. A trial has at most one at a time."""


class Strategy(ABC):
    """Decides which trials there are, and what each is to do next, until it is time to finish."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.study, self.budget = recorder, recorder.study, recorder.budget
        self.search = self.study.space.base.search
        self.proposals = Proposals(recorder.store, self.budget.task)
        self._earlier_trials = len(self.study.trials)

    @classmethod
    @abstractmethod
    def check(cls, space: Space) -> None:
        """Refuse a space that this strategy cannot search."""

    @classmethod
    @abstractmethod
    def plan(cls, space: Space, task: Task, resources: Resources) -> dict[str, Any]:
        """The fields that this strategy adds to a new `StudyRecord`. Raises `InputError` if the budget is too short."""

    @abstractmethod
    def next_job(self, running: Running, free: int) -> Job | None:
        """A job for up to `free` slots.

        None means that a running job must end first or, if no job is running, that exploring is over.
        """

    @abstractmethod
    def tell(self, job: Job, outcome: Outcome) -> None:
        """Record how a job ended."""

    @abstractmethod
    def finalists(self) -> list[Finalist]:
        """The trials whose training is to be finished, the incumbent first. Empty if all failed or broke a limit."""

    def wants_scorers_now(self) -> bool:
        """Whether the scorers should be trained before exploring ends."""
        return False

    def remarks(self) -> list[str]:
        """What the user should know once exploring has ended."""
        return []

    def may_add_trial(self) -> bool:
        """False once the study has `search.trials` trials, or once too many have failed with none scored."""
        trials = self.study.trials
        failures = sum(trial.state == "failed" for trial in trials[self._earlier_trials :])
        is_hopeless = self.study.incumbent is None and failures >= GIVE_UP_AFTER
        return not is_hopeless and (self.search.trials is None or len(trials) < self.search.trials)
