"""Progress in words."""

from collections import Counter
from typing import TYPE_CHECKING

from autosub.cli.figures import counted, figure, label, metric_columns, setting
from autosub.cli.output import fitted

if TYPE_CHECKING:
    from autosub.tuning.progress import Progress
    from autosub.tuning.study import Study

LEADERS = 5


def detail(progress: Progress) -> str:
    """How the stage stands, in a few words; empty if there is nothing to add."""
    study = progress.study
    if study and progress.stage == "exploring":
        return _trials(study)
    parts = []
    if study and study.record.finishing:
        parts.append(f"the winner, trial {study.record.finishing.trial}")
    if progress.training:
        queries, loss, share = progress.training
        parts.append(f"{share:.0%} done, {queries:,} queries, loss {loss:.3f}")
    return ", ".join(parts)


def leaders(study: Study) -> list[str]:
    """The trials that could win, with as many of their settings as there is room for."""
    keys, searched = metric_columns(study.record.objective, ()), list(study.space.dimensions)
    rows = [
        [
            trial.id,
            max(trial.results),
            *(figure(key, trial.results[max(trial.results)].metrics[key]) for key in keys),
            *(setting(study.params(trial).get(key)) for key in searched),
        ]
        for trial in study.contenders()[:LEADERS]
    ]
    header = ["trial", "rung", *map(label, keys), *(key.split(".")[1] for key in searched)]
    return fitted(header, rows, least=3, left=()) if rows else []


def _trials(study: Study) -> str:
    states = Counter("scored" if trial.results and not trial.error else trial.state for trial in study.trials)
    text = f"{counted(states['scored'], 'trial')} scored" + f", {states['failed']:,} failed" * bool(states["failed"])
    for best in study.contenders()[:1]:
        rung, objective = max(best.results), study.record.objective
        return f"{text}, best {objective} {figure(objective, study.score(best, rung))} on rung {rung}"
    return f"{text}, none within the limits" if states["scored"] else text if states["failed"] else "starting trials"
