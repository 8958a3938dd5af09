"""A study as lines of text."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from autosub.cli.evaluation_view import evaluation_lines
from autosub.cli.figures import counted, duration, figure, label, metric_columns, setting
from autosub.cli.output import Heading, commands, fitted, paragraph

if TYPE_CHECKING:
    from autosub.results.summary import Summary, Trial

ROWS = 10
_MARKS = {"*": "the winner, fully trained", "!": "over the limits", ">": "still training"}
_COMPARED, _ERRORS = 5, 3


def study_lines(summary: Summary, rows: int = ROWS) -> Iterator[str]:
    """Where it stands, the first `rows` of its leaderboard with their settings, its front, failures and test."""
    yield from _status(summary)
    if scored := [trial for trial in summary.trials if trial.metrics and trial.state != "failed"]:
        yield from _leaderboard(summary, scored[:rows], len(scored))
        yield from _settings(summary, scored[:_COMPARED])
        yield from _front(summary)
    yield from _failures(summary)
    if summary.test:
        yield ""
        yield from evaluation_lines(summary.test)


def next_steps(summary: Summary) -> list[str]:
    """What to try on a study that has ended."""
    path = f"./{summary.path}" if str(summary.path).startswith("-") else summary.path
    steps = [(["show", path], "this page again"), (["ui", path], "MLflow's dashboard"), (["report", path], "plots")]
    if summary.best:
        steps.append((["export", path], "the best config"))
    if summary.model_path and summary.task == "link":
        steps.append((["predict", f"{path}/model", "--relation", "R", "--head", "H"], "answers by name"))
    elif summary.model_path:
        steps.append((["predict", f"{path}/model", "--node", "ID"], "a node's classes"))
    return commands(*steps)


def _status(summary: Summary) -> Iterator[str]:
    budget = f" of {duration(summary.budget)}" if summary.budget else ""
    yield Heading(f"Study {summary.name}: {summary.status}, {duration(summary.seconds)}{budget} used")
    yield f"Data: {summary.data}"
    states = ", ".join(f"{count:,} {state}" for state, count in Counter(t.state for t in summary.trials).items())
    samplers = counted(len({trial.sampler_id for trial in summary.trials}), "sampler")
    yield f"{counted(len(summary.trials), 'trial')} on {samplers}: {states}" if states else "No trials yet"
    if limits := [f"{key} {value:g}" for key, value in summary.limits.items() if isinstance(value, float)]:
        yield f"Limits: {', '.join(limits)}"
    if summary.message:
        yield from paragraph(summary.message)
    if summary.status == "interrupted":
        yield "The same search command carries on where it stopped."


def _leaderboard(summary: Summary, trials: list[Trial], scored: int) -> Iterator[str]:
    keys = metric_columns(summary.objective, trials[0].metrics)
    marks = ["*" if t.winner else "!" if not t.within_limits else ">" if t.state == "running" else " " for t in trials]
    rows = [
        [f"{trial.id}{mark}", "final" if trial.winner else trial.rung, *(figure(k, trial.metrics.get(k)) for k in keys)]
        for trial, mark in zip(trials, marks, strict=True)
    ]
    yield from ("", Heading("Leaderboard" + (f", the first {len(trials)} of {scored:,}" * (scored > len(trials)))))
    yield from fitted(["trial ", "rung", *map(label, keys)], rows, least=5, left=())
    legend = "".join(f"{mark} {meaning}. " for mark, meaning in _MARKS.items() if mark in marks)
    yield from paragraph(f"{legend}Scores compare within a rung only.")


def _settings(summary: Summary, trials: list[Trial]) -> Iterator[str]:
    if summary.searched:
        rows = [[key, *(setting(trial.setting(key)) for trial in trials)] for key in summary.searched]
        yield ""
        yield from fitted(["Settings of trial", *(f"{t.id}{'*' * t.winner}" for t in trials)], rows, least=2)


def _front(summary: Summary) -> Iterator[str]:
    front, keys = summary.pareto, metric_columns(summary.objective, ())
    rows = [
        [
            f"{point.id}{'*' if point.winner else ' ' if point.within_limits else '!'}{'~' * point.estimated}",
            *(figure(key, point.metrics[key]) for key in keys),
            *(setting(point.settings.get(key)) for key in summary.searched),
        ]
        for point in front.trials
    ]
    yield from ("", Heading(f"Pareto front of the {counted(front.compared, 'trial')} scored on rung {front.rung}"))
    header = ["trial ", *map(label, keys), *(key.split(".")[1] for key in summary.searched)]
    yield from fitted(header, rows, least=4, left=())
    if any(point.estimated for point in front.trials):
        yield "~ inherited weights on a higher rung, so its score here is an estimate."
    if summary.best and summary.best.winner and not any(point.winner for point in front.trials):
        yield f"The winner, trial {summary.best.id}, is not on the front at this rung."


def _failures(summary: Summary) -> Iterator[str]:
    errors = Counter(trial.error.split("\n")[0][:300] for trial in summary.trials if trial.error)
    if errors:
        yield from ("", Heading("Failures"))
        for error, count in errors.most_common(_ERRORS):
            yield from paragraph(error, f"{counted(count, 'trial')}: ")
        if len(errors) > _ERRORS:
            yield f"--json has {counted(len(errors) - _ERRORS, 'other cause')}."
