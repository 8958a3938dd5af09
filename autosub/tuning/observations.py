"""What each surrogate learns from: the study's trials, as values that can be compared."""

from collections import defaultdict
from functools import cached_property
from statistics import fmean

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsqr

from autosub.tuning.fronts import Losses, log_costs
from autosub.tuning.records import TrialRecord
from autosub.tuning.study import Study
from autosub.tuning.surrogate import Observation

DAMPING = 0.3
"""Shrinks the effects of samplers and predictors, which settles those that share no trial with the others."""


class Evidence:
    """A study as it stands. `losses` has each sound trial's negated value and, for a front, its log costs."""

    def __init__(self, study: Study) -> None:
        self.study, is_front = study, study.space.base.search.aim == "front"
        self.ended = [trial for trial in study.trials if trial.results or trial.error]
        self.losses: Losses = {
            trial: (-value, *(log_costs(study.trials[trial].first.metrics) if is_front else ()))
            for trial, value in _values(study).items()
        }

    def feasible(self) -> Losses:
        """The losses of the trials that are within the limits."""
        return {trial: losses for trial, losses in self.losses.items() if not self._excess(self.study.trials[trial])}

    def of_samplers(self) -> list[Observation]:
        """Each sampler with its effect. One that broke a limit, or whose trials all failed, is a failure."""
        observations, ended = [], defaultdict(list)
        for trial in self.ended:
            ended[trial.sampler].append(trial)
        for sampler in self.study.samplers:
            own = sampler.id if sampler.twin is None else sampler.twin
            if ended[own] or (sampler.skipped and sampler.twin is None):
                is_sound = any(trial.id in self.losses for trial in ended[own])
                excess = min(map(self._excess, ended[own]), default=0)
                observations.append(Observation(sampler.params, self._effects[own] if is_sound else None, excess))
        return observations

    def of_predictors(self) -> list[Observation]:
        """The trials of all inner studies, each less the effect of its sampler, so that they can be pooled."""
        observations: dict[tuple[object, ...], Observation] = {}
        for trial in self.ended:
            losses = self.losses.get(trial.id)
            if losses:
                losses = tuple(own - effect for own, effect in zip(losses, self._effects[trial.sampler], strict=True))
            # A predictor that every new sampler is tried with would otherwise crowd out the others.
            observations.setdefault(_predictor(trial), Observation(trial.params, losses, self._excess(trial)))
        return list(observations.values())

    def of_configs(self) -> list[Observation]:
        """Each trial as a point of the flat space."""
        params = self.study.params
        return [Observation(params(trial), self.losses.get(trial.id), self._excess(trial)) for trial in self.ended]

    @cached_property
    def _effects(self) -> list[tuple[float, ...]]:
        """By sampler, its part in a least-squares fit of each loss as a sampler's part plus a predictor's."""
        trials, samplers = [self.study.trials[trial] for trial in self.losses], len(self.study.samplers)
        places: dict[tuple[object, ...], int] = {}
        columns = [(trial.sampler, samplers + places.setdefault(_predictor(trial), len(places))) for trial in trials]
        design = csr_array(
            (np.ones(2 * len(trials)), np.ravel(columns), 2 * np.arange(len(trials) + 1)),
            (len(trials), samplers + len(places)),
        )
        fits = [lsqr(design, loss - loss.mean(), DAMPING)[0] for loss in np.array(list(self.losses.values())).T]
        return list(zip(*(fit[:samplers].tolist() for fit in fits), strict=True))

    def _excess(self, trial: TrialRecord) -> float:
        return max(0, 0, *self.study.excess(trial.latest.metrics).values()) if trial.latest else 0


def _values(study: Study) -> dict[int, float]:
    """By trial: its promise on the first rung, plus what it gained on later ones beyond the others there.

    An heir has its parent's value, plus its lead on the highest rung that both reached.
    """
    trials = [trial for trial in study.trials if trial.results]
    own = [trial for trial in trials if trial.parent is None]
    promise = study.promise(0)
    values = {trial.id: promise[trial.id] for trial in own}
    for rung in range(1, len(study.record.rungs)):
        gains = {t.id: study.score(t, rung) - study.score(t, rung - 1) for t in own if rung in t.results}
        usual = fmean(gains.values()) if gains else 0
        for trial, gain in gains.items():
            values[trial] += gain - usual
    for heir in trials:
        if heir.parent is not None:
            parent = study.trials[heir.parent]
            rung = max(heir.results.keys() & parent.results.keys())
            values[heir.id] = values[parent.id] + study.score(heir, rung) - study.score(parent, rung)
    return {trial: value for trial, value in values.items() if not study.trials[trial].error}


def _predictor(trial: TrialRecord) -> tuple[object, ...]:
    return tuple(sorted(trial.params.items()))
