"""What each surrogate learns from: the study's trials, as values that can be compared."""

from collections import defaultdict
from statistics import fmean

from autosub.tuning.records import Study, TrialRecord
from autosub.tuning.surrogate import Observation

CONTEXT_TRIALS = 3
"""A sampler's effect is estimated as if it also had this many trials of average score."""


def of_samplers(study: Study) -> list[Observation]:
    """Each sampler with its value. One that broke a limit, or whose trials all failed, is a failure."""
    observations, ended = [], defaultdict(list)
    for trial in study.trials:
        if trial.results or trial.error:
            ended[trial.sampler].append(trial)
    for sampler in study.samplers:
        trials = ended[sampler.id if sampler.twin is None else sampler.twin]
        if trials or (sampler.skipped and sampler.twin is None):
            excess = min((_excess(study, trial) for trial in trials), default=0)
            observations.append(Observation(sampler.params, study.best_score(trials), excess))
    return observations


def of_predictors(study: Study) -> list[Observation]:
    """The trials of all inner studies, each less the effect of its sampler, so that they can be pooled."""
    values = _values(study)
    by_sampler = defaultdict(list)
    for trial, value in values.items():
        by_sampler[study.trials[trial].sampler].append(value)
    mean = fmean(values.values()) if values else 0
    effect = {
        sampler: (sum(own) - mean * len(own)) / (len(own) + CONTEXT_TRIALS) for sampler, own in by_sampler.items()
    }
    return [
        Observation(
            trial.params,
            values[trial.id] - effect[trial.sampler] if trial.id in values else None,
            _excess(study, trial),
        )
        for trial in study.trials
        if trial.id in values or trial.error
    ]


def of_configs(study: Study) -> list[Observation]:
    """Each trial as a point of the flat space."""
    values = _values(study)
    ended = [trial for trial in study.trials if trial.id in values or trial.error]
    return [Observation(study.params(trial), values.get(trial.id), _excess(study, trial)) for trial in ended]


def _values(study: Study) -> dict[int, float]:
    """By trial: its promise on the first rung, plus what it gained on later ones beyond the others there."""
    trials = [trial for trial in study.trials if 0 in trial.results and not trial.error]
    promise = study.promise(0)
    values = {trial.id: promise[trial.id] for trial in trials}
    for rung in range(1, len(study.record.rungs)):
        gains = {
            trial.id: study.score(trial, rung) - study.score(trial, rung - 1)
            for trial in trials
            if rung in trial.results
        }
        usual = fmean(gains.values()) if gains else 0
        for trial, gain in gains.items():
            values[trial] += gain - usual
    return values


def _excess(study: Study, trial: TrialRecord) -> float:
    return max(0, 0, *study.excess(trial.latest.metrics).values()) if trial.latest else 0
