"""The Pareto front: the trials that no other beats on gain, latency and memory at once."""

from autosub.tuning.study.records import TrialRecord
from autosub.tuning.study.study import Study

COSTS = ("latency_ms", "peak_memory_mb")


def comparable(study: Study) -> list[TrialRecord]:
    """The trials that have a gain and costs."""
    return [trial for trial in study.trials if trial.gain is not None and study.metrics(trial)]


def front(study: Study) -> list[TrialRecord]:
    """The trials on the Pareto front, the highest gain first."""
    losses = {
        trial.id: (-(trial.gain or 0), *(study.metrics(trial)[key] for key in COSTS)) for trial in comparable(study)
    }
    return [study.trials[number] for number in undominated(losses)]


def undominated(losses: dict[int, tuple[float, ...]]) -> list[int]:
    """The keys whose losses no others match or beat on every count, in the order of their losses."""
    kept: list[int] = []
    for key in sorted(losses, key=losses.__getitem__):  # in this order, only an earlier one can dominate
        if not any(_dominates(losses[other], losses[key]) for other in kept):
            kept.append(key)
    return kept


def _dominates(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    return one != other and all(mine <= theirs for mine, theirs in zip(one, other, strict=True))
