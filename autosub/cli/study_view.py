"""A study as lines of text."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from autosub.cli.evaluation_view import evaluation_lines
from autosub.cli.formatting import counted, duration, label, metric_columns, metric_text, setting, signed
from autosub.cli.output import Heading, commands, fitted, paragraph

if TYPE_CHECKING:
    from autosub.results.summary import Summary, Trial
    from autosub.results.verdict import Verdict

ROWS = 10
_MARKS = {"*": "the winner, fully trained", "!": "over the limits", ">": "still training"}
_GAIN = (
    "Trials train for different lengths, so compare their gains, not their scores. A gain estimates by how much a "
    "trial would beat the first config on validation, if each had the whole budget."
)
_COMPARED, _ERRORS = 5, 3


def study_lines(summary: Summary, rows: int = ROWS) -> Iterator[str]:
    """Where it stands, the first `rows` of its leaderboard with their settings, its front, test and verdict."""
    yield from _status(summary)
    if scored := [trial for trial in summary.trials if trial.metrics and trial.state != "failed"]:
        yield from _leaderboard(summary, scored[:rows], len(scored))
        yield from _settings(summary, scored[:_COMPARED])
        yield from _front(summary)
    yield from _failures(summary)
    if summary.test:
        yield ""
        yield from evaluation_lines(summary.test | {"warning": None})  # the verdict has it
    if summary.verdict:
        yield from _verdict(summary.verdict)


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
    if summary.device:
        yield from paragraph(f"Device: {summary.device}")
    states = ", ".join(f"{count:,} {state}" for state, count in Counter(t.state for t in summary.trials).items())
    samplers = counted(len({trial.sampler_id for trial in summary.trials}), "sampler")
    yield f"{counted(len(summary.trials), 'trial')} on {samplers}: {states}" if states else "No trials yet"
    if limits := [f"{key} {value:g}" for key, value in summary.limits.items() if isinstance(value, float)]:
        yield f"Limits: {', '.join(limits)}"
    if summary.message:
        yield from paragraph(summary.message)
    if summary.status == "interrupted":
        yield "The same search command carries on where it stopped."


def _verdict(verdict: Verdict) -> Iterator[str]:
    yield from ("", Heading("Verdict"))
    yield from paragraph(verdict.text)
    for warning in verdict.warnings:
        yield from paragraph(warning, "! ")


def _leaderboard(summary: Summary, trials: list[Trial], scored: int) -> Iterator[str]:
    keys = metric_columns(summary.objective, trials[0].metrics)
    marks = list(map(_mark, trials))
    rows = [
        [f"{trial.id}{mark}", signed(trial.gain), *(metric_text(key, trial.metrics.get(key)) for key in keys)]
        for trial, mark in zip(trials, marks, strict=True)
    ]
    yield from ("", Heading("Leaderboard" + (f", the first {len(trials)} of {scored:,}" * (scored > len(trials)))))
    yield from fitted(["trial ", "gain", *map(label, keys)], rows, least=5, left=())
    legend = "".join(f"{mark} {meaning}. " for mark, meaning in _MARKS.items() if mark in marks)
    yield from paragraph(legend + _GAIN)


def _mark(trial: Trial) -> str:
    if trial.winner:
        return "*"
    if not trial.within_limits:
        return "!"
    return ">" if trial.state == "running" else " "


def _settings(summary: Summary, trials: list[Trial]) -> Iterator[str]:
    if summary.searched:
        rows = [[key, *(setting(trial.setting(key)) for trial in trials)] for key in summary.searched]
        yield ""
        yield from fitted(["Settings of trial", *(f"{t.id}{'*' * t.winner}" for t in trials)], rows, least=2)


def _front(summary: Summary) -> Iterator[str]:
    front, keys = summary.pareto, metric_columns(summary.objective, ())
    marks = {trial.id: _mark(trial) for trial in summary.trials}
    rows = [
        [
            f"{trial.id}{marks[trial.id]}",
            signed(trial.gain),
            *(metric_text(key, trial.metrics[key]) for key in keys),
            *(setting(trial.settings.get(key)) for key in summary.searched),
        ]
        for trial in front.trials
    ]
    if not rows:
        return
    yield from ("", Heading(f"Pareto front of {counted(front.compared, 'trial')}"))
    header = ["trial ", "gain", *map(label, keys), *(key.split(".")[1] for key in summary.searched)]
    yield from fitted(header, rows, least=5, left=())
    yield from paragraph("No trial beats these on gain, latency and memory at once. `export --trial N` gives a config.")


def _failures(summary: Summary) -> Iterator[str]:
    errors = Counter(trial.error.split("\n")[0][:300] for trial in summary.trials if trial.error)
    if errors:
        yield from ("", Heading("Failures"))
        for error, count in errors.most_common(_ERRORS):
            yield from paragraph(error, f"{counted(count, 'trial')}: ")
        if len(errors) > _ERRORS:
            yield f"--json has {counted(len(errors) - _ERRORS, 'other cause')}."
