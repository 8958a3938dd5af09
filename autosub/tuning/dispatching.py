"""Assigns jobs to slot groups, and tells a failing job from a failing GPU or node. It knows nothing of Ray."""

from collections import Counter
from dataclasses import dataclass, replace

from autosub.tuning.coordinator import Coordinator
from autosub.tuning.jobs import Job, Outcome
from autosub.tuning.slots import Address, SlotGroup

STRIKES = 2
"""A slot group is no longer used once this many failures in a row were its own fault."""


@dataclass(eq=False)
class Assignment:
    """A job that is waiting, running, or to be tried again."""

    job: Job
    dated: float
    """The time on the budget's clock from which the job's own deadline counts."""
    group: SlotGroup | None = None
    """Where it runs; None while it waits."""
    failed_at: SlotGroup | None = None
    failure: str | None = None
    """Where it has failed once, and how."""


class Dispatcher:
    """A job that fails is tried once more if another group can take it, or if its worker was lost.

    If it then succeeds elsewhere, the failure was the first group's fault.
    """

    def __init__(self, coordinator: Coordinator) -> None:
        self.coordinator, self.resources = coordinator, coordinator.recorder.budget.resources
        self._clock = coordinator.recorder.budget.clock
        self._open: list[Assignment] = []
        self._strikes: Counter[Address] = Counter()

    def next(self) -> Assignment | None:
        """A job with its group, where there is room for it now.

        None means wait for one that is running; if there is none, the study has ended.
        """
        waiting = [each for each in self._open if each.group is None]
        for assignment in waiting:
            if self._place(assignment):
                return assignment
        free = self._free_slots()
        room = min(max(free.values()), sum(free.values()) - len(waiting), self.resources.widest)
        if room <= 0 or (job := self.coordinator.ask(room)) is None:
            return None
        self._open.append(assignment := Assignment(job, self._clock()))
        self._place(assignment)
        return assignment

    def withdraw(self, assignment: Assignment) -> None:
        """Take back a job that never began."""
        assignment.group = None

    def end(self, assignment: Assignment, outcome: Outcome) -> None:
        """Take the outcome of one try. Only a job's last reaches the coordinator."""
        group, first_group = assignment.group, assignment.failed_at
        assert group is not None
        assignment.group = None
        if outcome.is_group_unfit:
            self._strike(group, outcome.error)
            return
        if outcome.error is None:
            if first_group and first_group.address != group.address:
                self._strike(first_group, assignment.failure)
            self._strikes[group.address] = 0
        elif first_group is None and (outcome.is_worker_lost or self._other_than(group)):
            assignment.failed_at, assignment.failure = group, outcome.error
            return
        self._open.remove(assignment)
        self.coordinator.tell(assignment.job, outcome)

    def _strike(self, group: SlotGroup, cause: str | None) -> None:
        """Count a failure against `group`."""
        self._strikes[group.address] += 1
        is_present = any(each.address == group.address for each in self.resources.slot_groups)
        if is_present and self._strikes[group.address] >= STRIKES:
            why = f"Jobs keep failing on {group.name}, so it is retired. {cause}"
            self.resources.retire(group, why)
            self.coordinator.say(why)

    def _other_than(self, group: SlotGroup) -> list[SlotGroup]:
        return [each for each in self.resources.slot_groups if each.address != group.address]

    def _free_slots(self) -> dict[SlotGroup, int]:
        taken: Counter[Address] = Counter()
        for assignment in self._open:
            if assignment.group:
                taken[assignment.group.address] += assignment.job.slots
        return {group: max(group.slots - taken[group.address], 0) for group in self.resources.slot_groups}

    def _place(self, assignment: Assignment) -> bool:
        """Give a job the group that suits it, if one has room."""
        job, free, incumbent = assignment.job, self._free_slots(), self.coordinator.study.incumbent
        allowed = (assignment.failed_at and self._other_than(assignment.failed_at)) or list(free)
        # The incumbent takes the best group. The others begin at the far end, which keeps slots together for it.
        is_leader = job.trial == (incumbent.id if incumbent else 0)
        candidates = [group for group in allowed[:: 1 if is_leader else -1] if free[group]]
        if not candidates:
            return False

        def drawbacks(group: SlotGroup) -> tuple[int, int, int]:
            neighbours = 0 if group.gpu is None else group.slots - free[group]
            return max(job.slots - free[group], 0), self._strikes[group.address], neighbours

        group, now = min(candidates, key=drawbacks), self._clock()
        assignment.job = replace(job.delayed(now - assignment.dated), slots=min(job.slots, free[group]))
        assignment.group, assignment.dated = group, now
        return True
