"""What became of each trial, in a few words."""

from autosub.results.summary import Trial
from autosub.tuning.study.study import Study

_RACES = {"won": "won a race", "lost": "lost its race", "undecided": "drew its race"}


def outcome(study: Study, trial: Trial) -> str:
    """Such as `winner` or `lost its race`."""
    record = study.record
    has_ended = record.status in ("finished", "failed")
    if trial.winner:
        return "winner"
    if trial.state == "failed":
        return "failed"
    if not trial.within_limits:
        return "over a limit"
    if trial.id in record.incumbents:
        return "incumbent" if trial.id == record.incumbents[-1] and not has_ended else "former incumbent"
    if study.trials[trial.id].state == "running":
        return "training" if trial.state == "running" else "interrupted"
    if trial.races:
        return _RACES[trial.races[-1].outcome]
    return "never raced"
