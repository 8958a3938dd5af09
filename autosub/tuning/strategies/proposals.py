"""Turns Optuna's suggestions into trials. It skips configs that were tried already, and useless samplers."""

import math
from collections.abc import Callable, Collection, Iterator

from autosub.config.space import OUTER, Params
from autosub.tasks.task import Task
from autosub.tuning.study.optuna_studies import Suggestion
from autosub.tuning.study.records import Origin, SamplerRecord, TrialRecord
from autosub.tuning.study.store import Store

ASKS = 4
"""Optuna may suggest a config again. After this many such repeats in a row, a study is taken to have nothing new."""
MOST_LISTED = 2000
"""A space of at most this many configs is enumerated, to find those that random draws keep missing."""


class Proposals:
    """Each method that returns a trial has added it to the study. None means that no untried config was found."""

    def __init__(self, store: Store, task: Task, skip_twins: bool = True) -> None:
        """With `skip_twins`, samplers that yield the same subgraphs count as one."""
        self._store, self._study, self._task, self._skip_twins = store, store.study, task, skip_twins

    def given(self, params: Params, origin: Origin, is_flat: bool = False) -> TrialRecord | None:
        """A trial with exactly these `params`. With `is_flat`, Optuna's study of whole configs records it."""
        outer, inner = _split(params)
        sampler = self._sampler(Suggestion(outer, origin))
        if not self._is_new(sampler, inner):
            return None
        ticket = self._store.optuna.enter_config(params) if is_flat else None
        return self._trial(sampler, Suggestion(inner, origin, ticket))

    def new_sampler(self, incumbent: TrialRecord, inherit: bool) -> TrialRecord | None:
        """Ask the outer study for a sampler to go with the `incumbent`'s predictor and, if `inherit`, its weights."""
        space = self._study.space
        for _ in self._asks(space.within(OUTER), lambda point: _split(point)[1] == incumbent.params):
            suggestion = self._store.optuna.ask_sampler()
            sampler = self._sampler(suggestion)
            if self._is_new(sampler, incumbent.params):
                predictor = Suggestion(incumbent.params, suggestion.origin)
                return self._trial(sampler, predictor, parent=incumbent if inherit else None)
        return None

    def new_predictor(self, sampler: SamplerRecord) -> TrialRecord | None:
        """Ask a sampler's inner study for a predictor."""
        inner = self._study.space.dimensions.keys() - self._study.space.within(OUTER).keys()
        for _ in self._asks(inner, lambda point: _split(point)[0] == sampler.params):
            suggestion = self._store.optuna.ask_predictor(sampler)
            if self._is_new(sampler, suggestion.params):
                return self._trial(sampler, suggestion)
            self._store.optuna.discard(suggestion)
        return None

    def new_pair(self) -> TrialRecord | None:
        """Ask the outer study for an untried sampler, and then that sampler's inner study for a predictor.

        If the outer study suggests only samplers that were tried, the last of them gets another predictor.
        """
        tried, repeat = {trial.sampler for trial in self._study.trials}, None
        for _ in self._asks(self._study.space.within(OUTER), lambda point: True):
            sampler = self._sampler(self._store.optuna.ask_sampler())
            if sampler.id in tried:
                repeat = sampler
            elif not sampler.skipped and (trial := self.new_predictor(sampler)):
                return trial
        return self.new_predictor(repeat) if repeat else None

    def new_config(self, at_random: bool) -> TrialRecord | None:
        """Ask the flat study for a sampler and a predictor at once."""
        for _ in self._asks(self._study.space.dimensions, lambda point: True):
            suggestion = self._store.optuna.ask_config(at_random)
            outer, inner = _split(suggestion.params)
            sampler = self._sampler(Suggestion(outer, suggestion.origin))
            if self._is_new(sampler, inner):
                return self._trial(sampler, suggestion._replace(params=inner))
            self._store.optuna.discard(suggestion)
        return None

    def leftover(self, is_flat: bool = False) -> TrialRecord | None:
        """The first config of a small space that is still untried."""
        trials = (self.given(point, "grid", is_flat) for point in self._untried() or ())
        return next(filter(None, trials), None)

    @property
    def is_exhausted(self) -> bool:
        """Whether the space is known to hold no untried config."""
        untried = self._untried()
        return untried is not None and next(untried, None) is None

    def _asks(self, keys: Collection[str], is_wanted: Callable[[Params], bool]) -> range:
        """The attempts to make at Optuna: none if there are no `keys` to vary, or no wanted config is untried."""
        untried = self._untried()
        is_exhausted = not keys or (untried is not None and not any(map(is_wanted, untried)))
        return range(0 if is_exhausted else ASKS)

    def _untried(self) -> Iterator[Params] | None:
        """The configs that no trial has had; None if the space is too large to enumerate."""
        space = self._study.space
        if math.prod(dimension.count for dimension in space.dimensions.values()) > MOST_LISTED:
            return None

        def is_untried(point: Params) -> bool:
            outer, inner = _split(point)
            sampler = self._known_sampler(outer)
            return sampler is None or self._is_new(sampler, inner)

        return filter(is_untried, space.points())

    def _is_new(self, sampler: SamplerRecord, params: Params) -> bool:
        is_tried = any(trial.sampler == sampler.id and trial.params == params for trial in self._study.trials)
        return not (sampler.skipped or is_tried)

    def _trial(self, sampler: SamplerRecord, predictor: Suggestion, parent: TrialRecord | None = None) -> TrialRecord:
        """Add a trial to the study. With a `parent`, it starts from that trial's best weights."""
        incumbent = self._study.incumbent
        trial = TrialRecord(
            id=len(self._study.trials),
            sampler=sampler.id,
            rival=incumbent.id if incumbent else None,
            **predictor._asdict(),
        )
        if parent and parent.best:
            seconds = parent.best.metrics["train_seconds"]
            weights = {"checkpoint": parent.best_checkpoint, "queries": parent.best.queries, "train_seconds": seconds}
            trial = trial.changed(parent=parent.id, **weights)
        return self._store.put_trial(trial)

    def _known_sampler(self, params: Params) -> SamplerRecord | None:
        """The sampler that has these `params`; or its *twin*, an earlier one that yields the same subgraphs."""
        samplers = self._study.samplers
        found = next((sampler for sampler in samplers if sampler.params == params), None)
        return samplers[found.twin] if found and found.twin is not None else found

    def _sampler(self, suggestion: Suggestion) -> SamplerRecord:
        """The record of a suggested sampler.

        A new one is first *profiled*: run on a few queries, with no model. It is marked as skipped if that fails, if it
        is far too slow for the latency limit, or if it has a twin, which is then returned in its place.
        """
        study = self._study
        if known := self._known_sampler(suggestion.params):
            self._store.optuna.discard(suggestion)
            return known
        sampler = SamplerRecord(id=len(study.samplers), **suggestion._asdict())
        config = study.space.config(suggestion.params)
        try:
            profile = self._task.profile(config)
        except Exception as error:
            return self._skip(sampler, f"{type(error).__name__}: {error}")
        sampler = sampler.changed(fingerprint=profile.fingerprint, metrics=profile.metrics)
        twins = (other for other in study.samplers if other.fingerprint == profile.fingerprint and not other.skipped)
        if self._skip_twins and (twin := next(twins, None)):
            self._skip(sampler.changed(twin=twin.id), f"the same subgraphs as sampler {twin.id}")
            return twin
        # This machine's cores may be slower than a worker's, so only a wide miss is trusted.
        if study.trials and profile.metrics["sampling_ms"] > 1.5 * (config.limits.latency_ms or math.inf):
            return self._skip(sampler, "sampling alone breaks the latency limit")
        return self._store.put_sampler(sampler)

    def _skip(self, sampler: SamplerRecord, reason: str) -> SamplerRecord:
        return self._store.put_sampler(sampler.changed(skipped=reason, closed=True))


def _split(params: Params) -> tuple[Params, Params]:
    """A point of the flat space, as its sampler's part and its predictor's."""
    outer = {key: value for key, value in params.items() if key.split(".")[0] in OUTER}
    return outer, {key: value for key, value in params.items() if key not in outer}
