"""A study's records, and what can be looked up in them."""

from dataclasses import dataclass, field
from functools import cached_property

from autosub.config.reading import parse_space
from autosub.config.settings import Config
from autosub.config.space import Params, Space
from autosub.tuning.study.records import SamplerRecord, StudyRecord, TrialRecord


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

    @property
    def incumbent(self) -> TrialRecord | None:
        """None until a trial has been scored."""
        return self.trials[self.record.incumbents[-1]] if self.record.incumbents else None

    def snapshot(self) -> Study:
        """A copy that later changes leave alone."""
        record, trials = self.record, list(self.trials)  # in this order, all that they refer to is in the copy
        return Study(record, list(self.samplers), trials)

    def params(self, trial: TrialRecord) -> Params:
        return self.samplers[trial.sampler].params | trial.params

    def config(self, trial: TrialRecord) -> Config:
        """The trial's point of the space."""
        return self.space.config(self.params(trial))

    def measured_config(self, trial: TrialRecord) -> Config:
        """The config behind `metrics(trial)`, its schedule included."""
        if (winner := self.record.winner) and winner.trial == trial.id:
            return winner.parsed_config()
        return self.config(trial).replace("training", **(trial.best.schedule if trial.best else {}))

    def metrics(self, trial: TrialRecord) -> dict[str, float]:
        """The figures that stand for a trial everywhere: the winner's final ones, or those of its best weights."""
        if (winner := self.record.winner) and winner.trial == trial.id:
            return winner.result.metrics
        shown = trial.best or (trial.measurements[-1] if trial.measurements else None)
        return shown.metrics if shown and trial.state != "failed" else {}

    def excess(self, costs: dict[str, float]) -> dict[str, float]:
        """By limit, the share by which `costs` exceed it. Zero or less is within the limit."""
        return self.space.base.limits.excess(costs)

    def within_limits(self, costs: dict[str, float]) -> bool:
        return all(share <= 0 for share in self.excess(costs).values())

    def contenders(self) -> list[TrialRecord]:
        """The trials that are judged sound and within the limits: the incumbent, and then the others by gain."""
        judged = [trial for trial in self.trials if trial.gain is not None and trial.state != "failed"]
        feasible = [trial for trial in judged if self.within_limits(trial.costs)]
        return sorted(feasible, key=lambda trial: (trial is not self.incumbent, -(trial.gain or 0)))
