"""A trial's scores over its training, as MLflow and the report's curves show them."""

from typing import NamedTuple

from autosub.tuning.study.records import TrialRecord
from autosub.tuning.study.study import Study


class Scoring(NamedTuple):
    """A trial's weights at one moment, and their metrics."""

    queries: int
    """How many they had trained on."""
    at: float
    """The budget used by then, in seconds."""
    metrics: dict[str, float]


def history(study: Study, trial: TrialRecord) -> list[Scoring]:
    """Each scoring up to that of `study.metrics(trial)`, so that a curve ends on the figure that tables show.

    Later weights scored worse, and the search has no use for them. A trial with no metrics has no history.
    """
    scorings = [Scoring(each.queries, each.at, each.metrics) for each in trial.measurements]
    if (winner := study.record.winner) and winner.trial == trial.id:
        scorings.append(Scoring(winner.result.schedule["queries"], winner.result.at, winner.result.metrics))
    metrics = study.metrics(trial)
    last = next((each for each in reversed(scorings) if each.metrics == metrics), None)
    if last is None:
        return []
    return [*(each for each in scorings if _precedes(each, last)), last]


def joined_history(study: Study, numbers: list[int]) -> list[Scoring]:
    """The histories of trials that took over from one another, as one that only goes forward in queries and time."""
    joined: list[Scoring] = []
    for own in filter(None, (history(study, study.trials[number]) for number in numbers)):
        joined = [each for each in joined if _precedes(each, own[-1])]
        joined += [each for each in own if not joined or _precedes(joined[-1], each)]
    return joined


def _precedes(earlier: Scoring, later: Scoring) -> bool:
    return earlier.queries < later.queries and earlier.at < later.at
