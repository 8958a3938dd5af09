"""What a running search or training tells whoever watches it."""

from collections.abc import Callable
from dataclasses import dataclass

from autosub.tuning.study.records import TrialRecord
from autosub.tuning.study.study import Study


@dataclass(frozen=True)
class Progress:
    stage: str
    """`preparing`, `exploring`, `training`, `validating` or `testing`."""
    seconds: float
    """Of the budget, used so far."""
    budget: float | None
    study: Study | None = None
    trial: TrialRecord | None = None
    """A trial that has just reported."""
    note: str | None = None
    """A sentence for the user, said once."""
    training: tuple[int, float, float] | None = None
    """Queries, loss, and the share of training that is done."""


Watcher = Callable[[Progress], object]
