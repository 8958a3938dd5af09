"""The report's charts. A dot is a trial, with the figures that the tables give it.

A chart whose data a study lacks has no marks, and the page leaves it out.
"""

from collections.abc import Callable
from dataclasses import dataclass

from autosub.results.report.chart import Chart, Mark, Series
from autosub.results.report.words import metric_name, readable, score, signed
from autosub.results.summary import Summary, Trial
from autosub.tracking.history import history
from autosub.tuning.study.study import Study

MOST_CURVES = 10


@dataclass
class Plots:
    study: Study
    summary: Summary

    def fronts(self) -> list[Chart]:
        """Gain against each cost."""
        limits = self.study.space.base.limits
        return [
            self._front("latency_ms", "latency", "ms a query", limits.latency_ms),
            self._front("peak_memory_mb", "memory", "MB at the peak of training", limits.memory_mb),
        ]

    def course(self) -> list[Chart]:
        """How the search went."""
        return [self._gains(), self._coverage(), self._scores(), self._losses()]

    def _front(self, key: str, name: str, unit: str, limit: float | None) -> Chart:
        def mark(trial: Trial) -> Mark:
            return self._mark(trial, trial.metrics[key], trial.gain or 0)

        front = {point.id for point in self.summary.pareto.trials}
        series = self._dots(self._valued(), mark, stressed=front, name="on the front")
        caption = f"Higher is better, and further left takes less {'time' if name == 'latency' else name}."
        return Chart(f"Gain against {name}", caption, unit, "gain", series, log_x=True, limit=limit)

    def _gains(self) -> Chart:
        """The line follows the incumbent's gain, which more training does not raise."""
        trials, record = self._valued(), self.study.record
        incumbents = [] if record.is_migrated else [trial for trial in trials if trial.id in record.incumbents]
        incumbents.sort(key=lambda trial: trial.id)
        ends = [trial.id for trial in incumbents[1:]] + [len(self.study.trials) - 1]
        steps = [
            Mark(x, trial.gain or 0) for trial, end in zip(incumbents, ends, strict=False) for x in (trial.id, end)
        ]
        dots = self._dots(trials, lambda trial: self._mark(trial, trial.id, trial.gain or 0))
        return Chart(
            "What the search added",
            "Each trial's gain over the first config, in the order tried. Longer training is not counted in it.",
            "trial",
            "gain",
            [Series("the incumbent", "main", steps, line=True, dots=False), *dots],
            whole_x=True,
        )

    def _coverage(self) -> Chart:
        def mark(trial: Trial) -> Mark:
            return self._mark(trial, trial.sampler["r_V"], trial.metrics["coverage"])

        leading: dict[int, Trial] = {}
        if "sampler.r_V" in self.summary.searched:
            for trial in self._scored():
                if "coverage" in trial.metrics and isinstance(trial.sampler["r_V"], float):
                    leading.setdefault(trial.sampler_id, trial)
        return Chart(
            "Coverage against r_V",
            "How often the right answer is in a query's subgraph. Each sampler is shown by its leading trial.",
            "r_V, the share of entities kept",
            "coverage",
            self._dots([*leading.values()], mark),
            log_x=True,
        )

    def _scores(self) -> Chart:
        objective, series = self.summary.objective, []
        for trial in reversed(self._scored()[:MOST_CURVES]):
            scorings = history(self.study, self.study.trials[trial.id])
            marks = [Mark(each.queries, each.metrics[objective]) for each in scorings]
            name, style = self._role(trial)
            end = self._mark(trial, marks[-1].x, marks[-1].y)
            series += [Series(name, style, marks, line=True, dots=False), Series(name, style, [end])]
        caption = "These rise through training, not through the search: compare trials at the same number of queries."
        if self.study.record.winner:
            caption += " The winner's last score is on a larger sample, so it may lie a little off its curve."
        y_label = f"validation {metric_name(objective)}"
        return Chart("What training added", caption, "queries trained", y_label, series, log_x=True)

    def _losses(self) -> Chart:
        winner, series = self.study.record.winner, []
        for trial in reversed(self._scored()[:MOST_CURVES]):
            curve = winner.result.curve if winner and trial.winner else self.study.trials[trial.id].curve
            series.append(Series(*self._role(trial), [Mark(*point) for point in curve], line=True, dots=False))
        caption = (
            "A loss depends on the size of the subgraphs, so compare the curves' shapes rather than their heights."
        )
        return Chart("Training loss", caption, "queries trained", "loss", series, log_x=True)

    def _scored(self) -> list[Trial]:
        """In the order of the leaderboard."""
        return [trial for trial in self.summary.trials if trial.metrics]

    def _valued(self) -> list[Trial]:
        return [trial for trial in self._scored() if trial.gain is not None]

    def _role(self, trial: Trial) -> tuple[str, str]:
        """Its entry in a legend, and its style."""
        if self.summary.best and trial.id == self.summary.best.id:
            return "the winner" if trial.winner else "the incumbent", "winner"
        return "other trials", "faint"

    def _dots(
        self, trials: list[Trial], mark: Callable[[Trial], Mark], stressed: set[int] | None = None, name: str = ""
    ) -> list[Series]:
        """A series for each role, the most important last. The `stressed` trials get one of their own, `name`."""
        by_role: dict[tuple[str, str], list[Mark]] = {("other trials", "faint"): [], (name, "main"): []}
        for trial in trials:
            role = self._role(trial)
            if role[1] == "faint" and trial.id in (stressed or ()):
                role = name, "main"
            by_role.setdefault(role, []).append(mark(trial))
        return [Series(*role, marks) for role, marks in by_role.items()]

    def _mark(self, trial: Trial, x: float, y: float) -> Mark:
        metrics, objective = trial.metrics, self.summary.objective
        tip = (
            f"trial {trial.id}: gain {signed(trial.gain)}, {metric_name(objective)} {score(metrics[objective])}, "
            f"{readable(metrics['latency_ms'])} ms, {readable(metrics['peak_memory_mb'])} MB"
        )
        return Mark(x, y, str(trial.id), tip)
