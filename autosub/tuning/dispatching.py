"""Puts the coordinator's jobs on stations, and tells a failing job from a failing station. It knows nothing of Ray."""

from collections import Counter
from dataclasses import dataclass, replace

from autosub.tuning.coordinator import Coordinator
from autosub.tuning.jobs import Job, Outcome
from autosub.tuning.slots import Address, Station

STRIKES = 2
"""A station is retired once so many failures in a row were its own fault."""


@dataclass(eq=False)
class Assignment:
    """A job that has not ended for good."""

    job: Job
    dated: float
    """The time on the budget's clock from which the job's own deadline counts."""
    station: Station | None = None
    """Where it runs; None while it waits."""
    failed_at: Station | None = None
    failure: str | None = None
    """Where it has failed once, and how."""


class Dispatcher:
    """A job that fails is tried once more if another station can take it, or if its worker was lost.

    If it then succeeds elsewhere, the failure was the first station's fault.
    """

    def __init__(self, coordinator: Coordinator) -> None:
        self.coordinator, self.resources = coordinator, coordinator.ledger.budget.resources
        self._clock = coordinator.ledger.budget.clock
        self._open: list[Assignment] = []
        self._strikes: Counter[Address] = Counter()

    def next(self) -> Assignment | None:
        """A job with its station, where there is room for it now.

        None means wait for one that is running; if there is none, the study has ended.
        """
        waiting = [each for each in self._open if each.station is None]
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
        assignment.station = None

    def end(self, assignment: Assignment, outcome: Outcome) -> None:
        """Take the outcome of one try. Only a job's last reaches the coordinator."""
        station, first_station = assignment.station, assignment.failed_at
        assert station is not None
        assignment.station = None
        if outcome.is_station_unfit:
            self._strike(station, outcome.error)
            return
        if outcome.error is None:
            if first_station and first_station.address != station.address:
                self._strike(first_station, assignment.failure)
            self._strikes[station.address] = 0
        elif first_station is None and (outcome.is_worker_lost or self._other_than(station)):
            assignment.failed_at, assignment.failure = station, outcome.error
            return
        self._open.remove(assignment)
        self.coordinator.tell(assignment.job, outcome)

    def _strike(self, station: Station, cause: str | None) -> None:
        """Count a failure against `station`."""
        self._strikes[station.address] += 1
        is_present = any(each.address == station.address for each in self.resources.stations)
        if is_present and self._strikes[station.address] >= STRIKES:
            why = f"Jobs keep failing on {station.name}, so it is retired. {cause}"
            self.resources.retire(station, why)
            self.coordinator.say(why)

    def _other_than(self, station: Station) -> list[Station]:
        return [each for each in self.resources.stations if each.address != station.address]

    def _free_slots(self) -> dict[Station, int]:
        taken: Counter[Address] = Counter()
        for assignment in self._open:
            if assignment.station:
                taken[assignment.station.address] += assignment.job.slots
        return {station: max(station.slots - taken[station.address], 0) for station in self.resources.stations}

    def _place(self, assignment: Assignment) -> bool:
        """Give a job the station that suits it, if one has room."""
        job, free, incumbent = assignment.job, self._free_slots(), self.coordinator.study.incumbent
        allowed = (assignment.failed_at and self._other_than(assignment.failed_at)) or list(free)
        # The incumbent takes the best station. The others begin at the far end, which keeps slots together for it.
        is_leader = job.trial == (incumbent.id if incumbent else 0)
        candidates = [station for station in allowed[:: 1 if is_leader else -1] if free[station]]
        if not candidates:
            return False

        def drawbacks(station: Station) -> tuple[int, int, int]:
            neighbours = 0 if station.gpu is None else station.slots - free[station]
            return max(job.slots - free[station], 0), self._strikes[station.address], neighbours

        station, now = min(candidates, key=drawbacks), self._clock()
        assignment.job = replace(job.delayed(now - assignment.dated), slots=min(job.slots, free[station]))
        assignment.station, assignment.dated = station, now
        return True
