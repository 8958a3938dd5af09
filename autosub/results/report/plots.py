"""The report's charts. One whose data a study lacks has no marks, and is left out."""

from autosub.config.space import in_words
from autosub.results.pareto import Front, comparable
from autosub.results.report.chart import Chart, Mark, Series
from autosub.results.report.words import figure, metric_name, time_unit
from autosub.tuning.study.records import TrialRecord
from autosub.tuning.study.study import Study

MOST_CURVES = 60


def charts(study: Study, front: Front) -> list[Chart]:
    limits = study.space.base.limits
    found = [
        _front(study, front, "latency_ms", "latency", "ms a query", limits.latency_ms),
        _front(study, front, "peak_memory_mb", "memory", "MB at the peak of training", limits.memory_mb),
        _over_time(study),
        _coverage(study),
        _scores(study),
        _losses(study),
    ]
    return [chart for chart in found if chart.marks]


def _front(study: Study, front: Front, key: str, name: str, unit: str, limit: float | None) -> Chart:
    marks = {
        number: _mark(study, study.trials[number], metrics, metrics[key])
        for number, metrics in comparable(study)[1].items()
    }
    best, winner = {point.id for point in front.trials}, study.record.winner
    return Chart(
        f"Pareto front: {name}",
        f"All trials after the same work (rung {front.rung}). No trial beats one on the front in score, "
        "latency and memory at once. The score of a trial that inherited weights on a higher rung is an estimate.",
        unit,
        _objective(study),
        [
            Series("other trials", "faint", [mark for number, mark in marks.items() if number not in best]),
            Series("on the front", "main", [mark for number, mark in marks.items() if number in best]),
            Series(
                "the winner, as a trial", "winner", [marks[winner.trial]] if winner and winner.trial in marks else []
            ),
        ],
        log_x=True,
        limit=limit,
    )


def _over_time(study: Study) -> Chart:
    (unit, name), winner = time_unit(study.record.used), study.record.winner
    results = [(trial, result) for trial in study.trials for result in trial.results.values()]
    steps = study.best_so_far()
    ends = [*(at for at, _ in steps[1:]), study.record.used] if steps else []
    stairs = [Mark(x / unit, score) for (at, score), end in zip(steps, ends, strict=True) for x in (at, max(at, end))]
    return Chart(
        f"Best {metric_name(study.record.objective)} over time",
        "Trials train briefly and are scored on a sample of the validation split. The winner trains for the rest "
        "of the budget.",
        f"budget used ({name})",
        _objective(study),
        [
            Series(
                "trials", "faint", [_mark(study, trial, result.metrics, result.at / unit) for trial, result in results]
            ),
            Series("best so far", "main", stairs, line=True, dots=False),
            Series("the winner, fully trained", "winner", _final(study, winner.result.at / unit) if winner else []),
        ],
    )


def _coverage(study: Study) -> Chart:
    marks, winner = {}, study.record.winner
    for sampler in study.samplers:
        ratio = study.space.config(sampler.params).section("sampler").get("r_V")
        if isinstance(ratio, float) and (coverage := sampler.metrics.get("coverage")) is not None:
            marks[sampler.id] = Mark(
                ratio, coverage, f"sampler {sampler.id}: {in_words(sampler.params)}\n{coverage:.1%}"
            )
    chosen = marks.pop(study.trials[winner.trial].sampler, None) if winner else None
    return Chart(
        "Coverage against r_V",
        "The share of validation answers that lie in their query's subgraph. The predictor sees no others.",
        "r_V, the share of entities kept",
        "coverage",
        [
            Series("samplers", "main", [*marks.values()]),
            Series("the winner's, as a trial", "winner", [chosen] if chosen else []),
        ],
        log_x=True,
    )


def _scores(study: Study) -> Chart:
    def curve(trial: TrialRecord) -> list[Mark]:
        return [_mark(study, trial, result.metrics, result.schedule["queries"]) for result in trial.results.values()]

    series = [Series("leading trials", "faint", curve(trial), line=True) for trial in _leaders(study)]
    if winner := study.record.winner:
        marks = curve(study.trials[winner.trial]) + _final(study, winner.result.schedule["queries"])
        series.append(Series("the winner", "winner", sorted(marks), line=True))
    caption = "Successive halving trains only the best further. For the same work, a cheaper config sees more queries."
    return Chart("Learning curves: validation", caption, "training queries", _objective(study), series, log_x=True)


def _losses(study: Study) -> Chart:
    def series(name: str, style: str, curve: list[tuple[int, float]]) -> Series:
        return Series(name, style, [Mark(*point) for point in curve[:: len(curve) // 200 + 1]], line=True, dots=False)

    def curve(trial: TrialRecord) -> list[tuple[int, float]]:
        return [point for result in trial.results.values() for point in result.curve]

    lines = [series("leading trials", "faint", curve(trial)) for trial in _leaders(study)]
    if winner := study.record.winner:
        final = winner.result.curve
        inherited = [point for point in curve(study.trials[winner.trial]) if not final or point[0] < final[0][0]]
        lines.append(series("the winner", "winner", inherited + final))
    caption = "A loss depends on the size of the subgraphs, so compare the curves' shapes rather than their heights."
    return Chart("Learning curves: training", caption, "training queries", "loss", lines, log_x=True)


def _leaders(study: Study) -> list[TrialRecord]:
    scored = [trial for trial in study.trials if trial.results]
    return sorted(scored, key=lambda t: (rung := max(t.results), study.score(t, rung)))[-MOST_CURVES:]


def _final(study: Study, x: float) -> list[Mark]:
    winner = study.record.winner
    return [_mark(study, study.trials[winner.trial], winner.result.metrics, x)] if winner else []


def _mark(study: Study, trial: TrialRecord, metrics: dict[str, float], x: float) -> Mark:
    score, latency = metrics[study.record.objective], figure(metrics["latency_ms"])
    return Mark(x, score, f"trial {trial.id}: {in_words(trial.params)}\n{_objective(study)} {score:.3f}, {latency} ms")


def _objective(study: Study) -> str:
    return f"validation {metric_name(study.record.objective)}"
