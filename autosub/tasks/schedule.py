"""The learning rate and the subgraph size at each step, by a count of queries or by the clock."""

import math
import time
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from autosub.config.settings import Training


class Phase(NamedTuple):
    """One step's place in the schedule."""

    rate: float
    """The learning rate, as a share of its peak."""
    small: bool
    progress: float
    left: float
    """The queries still to come; infinite while the rate holds, since training may yet be extended from there."""


class Schedule(Protocol):
    def at(self, done: int) -> Phase | None:
        """The step after `done` queries; None once training is over."""

    def as_trained(self, done: int) -> dict[str, float]:
        """The training settings under which a `QuerySchedule` repeats the `done` queries of this one."""


@dataclass(frozen=True)
class QuerySchedule:
    """A linear warm-up, a constant rate until `hold`, then a linear fall to zero at `queries`."""

    training: Training
    queries: int

    def at(self, done: int) -> Phase | None:
        if done >= self.queries:
            return None
        shares = self.training.warmup, self.training.hold, self.training.full_size
        warmup, hold, full = (round(share * self.queries) for share in shares)
        rising = (done + self.training.batch_size) / max(warmup, 1)
        falling = (self.queries - done) / max(self.queries - max(warmup, hold), 1)
        left = self.queries - done if done >= hold else math.inf
        return Phase(min(1.0, rising, falling), done < self.queries - full, done / self.queries, left)

    def as_trained(self, done: int) -> dict[str, float]:
        return {"queries": self.queries}


@dataclass
class TimedSchedule:
    """The same shape, stretched to end at a `deadline` on `time.monotonic`, or after `most` queries.

    It may take over after `first` queries at a constant rate, of which `warmed` were the warm-up.
    """

    training: Training
    deadline: float
    slowdown: float
    """How many times longer a query should take at full size."""
    most: int
    first: int = 0
    warmed: int = 0
    start: float = field(default_factory=time.monotonic)
    full_from: int | None = None

    def at(self, done: int) -> Phase | None:
        progress = max(self._progress_by_time(), (done - self.first) / max(self.most - self.first, 1))
        if progress >= 1 and done > self.first:
            return None
        small = progress < 1 - self.training.full_size
        if not small and self.full_from is None:
            self.full_from = done
        warmup, hold = (0.0, 0.0) if self.first else (self.training.warmup, self.training.hold)
        rate = min(1.0, progress / warmup if warmup else 1.0, (1 - progress) / max(1 - max(warmup, hold), 1e-9))
        has_pace = done > self.first and progress > hold
        left = (done - self.first) * (1 - progress) / progress if has_pace else math.inf
        return Phase(max(rate, 0.0), small, min(progress, 1.0), left)

    def as_trained(self, done: int) -> dict[str, float]:
        settings = {"queries": done, "full_size": 0 if self.full_from is None else 1 - self.full_from / done}
        settings |= {"warmup": min(self.warmed / done, 1), "hold": self.first / done} if self.first else {}
        return {key: round(value, 5) for key, value in settings.items()}

    def _progress_by_time(self) -> float:
        spent = (time.monotonic() - self.start) / max(self.deadline - self.start, 1e-9)
        full = self.training.full_size
        work = spent * (1 - full + full * self.slowdown)
        return work if work < 1 - full else 1 - full + (work - 1 + full) / self.slowdown
