"""A study's records, and what follows from them: rankings, limits and the values of outer trials."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from autosub.config.reading import parse_space
from autosub.config.settings import Config
from autosub.config.space import Params, Space
from autosub.tuning.records import SamplerRecord, StudyRecord, TrialRecord


@dataclass
class Study:
    """All records of a study. The lists are indexed by id."""

    record: StudyRecord
    samplers: list[SamplerRecord] = field(default_factory=list)
    trials: list[TrialRecord] = field(default_factory=list)

    @cached_property
    def space(self) -> Space:
        """The space that is searched."""
        return parse_space(self.record.fitted, "the study")

    def snapshot(self) -> Study:
        """A copy that later changes leave alone."""
        trials = list(self.trials)  # first, so that every trial's sampler is in the copy
        return Study(self.record, list(self.samplers), trials)

    def params(self, trial: TrialRecord) -> Params:
        return self.samplers[trial.sampler].params | trial.params

    def config(self, trial: TrialRecord) -> Config:
        """The trial's config, with the schedule of its latest result."""
        return self.space.config(self.params(trial)).replace(
            "training", **(trial.latest.schedule if trial.latest else {})
        )

    def top_rung(self) -> int:
        """The highest that a sound trial has reached. Trials on it are complete, and the others pruned."""
        return max((max(trial.results) for trial in self.trials if trial.results and not trial.error), default=0)

    def score(self, trial: TrialRecord, rung: int) -> float:
        return trial.results[rung].metrics[self.record.objective]

    def promise(self, rung: int) -> dict[int, float]:
        """By trial, its score on `rung` with credit for the queries that it has seen fewer of than others.

        For equal work a cheap config sees more queries, a lead that the winner's long training wipes out.
        What a factor of queries is worth is measured on the promoted trials, so it fades where curves flatten.
        """
        climbs = [(trial, level) for trial in self.trials for level in trial.results if level - 1 in trial.results]
        gain = sum(self.score(trial, level) - self.score(trial, level - 1) for trial, level in climbs)
        growth = sum(math.log(_queries(trial, level) / _queries(trial, level - 1)) for trial, level in climbs)
        slope = max(gain, 0) / max(growth, 1)
        scored = [trial for trial in self.trials if rung in trial.results]
        return {trial.id: self.score(trial, rung) - slope * math.log(_queries(trial, rung)) for trial in scored}

    def excess(self, metrics: dict[str, float]) -> dict[str, float]:
        """By limit, the share by which `metrics` exceed it. Zero or less is within the limit."""
        limits = self.space.base.limits
        bounds = {"latency_ms": limits.latency_ms, "peak_memory_mb": limits.memory_mb}
        return {key: metrics[key] / bound - 1 for key, bound in bounds.items() if bound}

    def within_limits(self, metrics: dict[str, float]) -> bool:
        return all(share <= 0 for share in self.excess(metrics).values())

    def ranking(self, rung: int) -> list[TrialRecord]:
        """The trials that are within the limits at `rung`, the most promising first."""
        scored = [
            trial for trial in self.trials if rung in trial.results and self.within_limits(trial.results[rung].metrics)
        ]
        promise = self.promise(rung)
        return sorted(scored, key=lambda trial: -promise[trial.id])

    def contenders(self) -> list[TrialRecord]:
        """The trials that could win, best first: by the rung that they reached, then by their promise on it."""
        rungs = reversed(range(len(self.record.rungs)))
        return [
            trial for rung in rungs for trial in self.ranking(rung) if max(trial.results) == rung and not trial.error
        ]

    def best_so_far(self) -> list[tuple[float, float]]:
        """(seconds, score) of each trial's result within the limits that beat all before it."""
        results = [result for trial in self.trials for result in trial.results.values()]
        steps: list[tuple[float, float]] = []
        for result in sorted(results, key=lambda result: result.at):
            score = result.metrics[self.record.objective]
            if self.within_limits(result.metrics) and (not steps or score > steps[-1][1]):
                steps.append((result.at, score))
        return steps

    def value(self, sampler: int) -> float | None:
        """An outer trial's value: the best score of its inner study on the first rung."""
        scored = [trial for trial in self.trials if trial.sampler == sampler and trial.results]
        feasible = [trial for trial in scored if self.within_limits(trial.first.metrics)]
        return max(map(self.opening_score, feasible or scored), default=None)

    def opening_score(self, trial: TrialRecord) -> float:
        """The score on the first rung. An heir that started higher gets its parent's, plus its lead where they met."""
        lead = 0.0
        while trial.parent is not None:
            rung, parent = min(trial.results), self.trials[trial.parent]
            lead, trial = lead + self.score(trial, rung) - self.score(parent, rung), parent
        return self.score(trial, 0) + lead


def _queries(trial: TrialRecord, rung: int) -> int:
    return trial.results[rung].schedule["queries"]
