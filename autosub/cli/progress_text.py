"""Progress in words."""

from typing import TYPE_CHECKING

from autosub.cli.formatting import counted, label, metric_columns, metric_text, setting, signed
from autosub.cli.output import fitted

if TYPE_CHECKING:
    from autosub.tuning.progress import Progress
    from autosub.tuning.study.study import Study

LEADERS = 5


def detail(progress: Progress) -> str:
    """How the stage stands, in a few words; empty if there is nothing to add."""
    study = progress.study
    if study and progress.stage == "exploring":
        return _trials(study)
    parts = []
    if study and study.record.finalists:
        parts.append(f"trial {study.record.finalists[0].trial}")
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
            signed(trial.gain),
            *(metric_text(key, study.metrics(trial).get(key)) for key in keys),
            *(setting(study.params(trial).get(key)) for key in searched),
        ]
        for trial in study.contenders()[:LEADERS]
    ]
    header = ["trial", "gain", *map(label, keys), *(key.split(".")[1] for key in searched)]
    return fitted(header, rows, least=3, left=()) if rows else []


def _trials(study: Study) -> str:
    scored = sum(bool(study.metrics(trial)) for trial in study.trials)
    failed = sum(trial.state == "failed" for trial in study.trials)
    if not (scored or failed):
        return "starting trials"
    text = f"{counted(scored, 'trial')} scored" + f", {failed:,} failed" * bool(failed)
    for best in study.contenders()[:1]:
        objective = study.record.objective
        score = metric_text(objective, study.metrics(best).get(objective))
        return f"{text}, trial {best.id} leads with {objective} {score}"
    return f"{text}, none within the limits" if study.incumbent else text
